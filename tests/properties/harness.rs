//! Building and running generated circuits in memory.

use std::convert::Infallible;

use llzk::witness::{Checks, Failure, Program, Runner};
use llzk::{Build, BuildOptions, Source};
use llzk_ir::field::{Felt, Field};
use llzk_r1cs::iden3::Witness;
use llzk_r1cs::{OptLevel, System, WireTerm};

pub const LEVELS: [OptLevel; 3] = [OptLevel::O0, OptLevel::O1, OptLevel::O2];

pub const MAIN: &str = "!struct.type<@Main>";

pub type Row = [Vec<WireTerm>; 3];

pub struct Built {
    pub system: System,
    pub program: Program,
    pub rows: Vec<Row>,
}

/// The seeds to try: `usual` of them, or as many as `SEEDS` says.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(usual, |count| count.parse().expect("SEEDS is a number"))
}

pub fn tiny_field(prime: u64) -> Field {
    Field::new(&prime.into()).unwrap()
}

/// A module around `body`, whose `!F` is the field and whose main struct is `main`.
pub fn module(field: Field, main: &str, body: &str) -> String {
    format!(
        "!F = !felt.type<\"test\">\nmodule attributes {{llzk.lang, llzk.main = !struct.type<{main}>, \
         llzk.fields = [#felt.field<\"test\", {}>]}} {{\n{body}}}\n",
        field.prime()
    )
}

/// The error is the build's message. The text must verify, and the rows must be certified.
pub fn compile(text: &str, level: OptLevel) -> Result<Build, String> {
    let source = Source::from_bytes("generated.llzk", text.into(), &[])
        .unwrap_or_else(|error| panic!("{error}\n{text}"));
    let built = llzk::build(source, &BuildOptions { level, ..Default::default() });
    Ok(certified(built.map_err(|error| error.to_string())?, text))
}

pub fn certified(built: Build, text: &str) -> Build {
    let level = built.system.library.level;
    crate::certificates::certify(&built).unwrap_or_else(|why| panic!("{why} at {level:?}\n{text}"));
    built
}

pub fn rows_of(system: &System) -> Vec<Row> {
    let mut rows = Vec::new();
    let Ok(()) = system.try_for_each_row(|row| {
        rows.push(row.map(<[_]>::to_vec));
        Ok::<_, Infallible>(())
    });
    rows
}

pub fn build(text: &str, level: OptLevel) -> Result<Built, String> {
    compile(text, level).map(Built::from)
}

impl From<Build> for Built {
    fn from(mut built: Build) -> Self {
        // A panic in the search for warnings shows only to one who asks for them.
        built.warnings();
        // The round trip makes every test cover the file format too.
        let program = Program::from_bytes(&built.program().to_bytes()).unwrap();
        Self { rows: rows_of(&built.system), system: built.system, program }
    }
}

impl Built {
    pub fn run(&self, inputs: &[Felt]) -> Result<Witness, Failure> {
        Runner::new(&self.program, Checks::On).run(inputs)
    }

    pub fn outputs(&self, witness: &Witness) -> Vec<Felt> {
        witness.wires[1..][..self.system.counts.public_outputs as usize].to_vec()
    }

    pub fn accepts(&self, wires: &[Felt]) -> bool {
        self.rows.iter().all(|row| holds(&self.system.field(), row, |wire| wires[wire]))
    }
}

pub fn holds(field: &Field, row: &Row, value: impl Fn(usize) -> Felt) -> bool {
    let [a, b, c] = row.each_ref().map(|terms| {
        terms.iter().fold(Felt::ZERO, |sum, &(wire, coeff)| {
            field.add(sum, field.mul(coeff, value(wire.as_u32() as usize)))
        })
    });
    field.mul(a, b) == c
}

/// Every list of `len` elements of a tiny field.
pub fn tuples(field: &Field, len: usize) -> impl Iterator<Item = Vec<Felt>> + use<> {
    let prime = field.prime().low_word();
    (0..prime.pow(len as u32))
        .map(move |code| (0..len as u32).map(|at| (code / prime.pow(at) % prime).into()).collect())
}

/// A main struct that computes nothing, and constrains its one output to equal `output`.
pub fn bare_struct(members: &str, inputs: &str, body: &str, output: &str) -> String {
    format!(
        "struct.def @Main {{\nstruct.member @out : !F {{llzk.pub}}\n{members}\
         function.def @compute({inputs}) -> {MAIN} {{\n\
         %self = struct.new : {MAIN}\nfunction.return %self : {MAIN}\n}}\n\
         function.def @constrain(%self: {MAIN}, {inputs}) \
         attributes {{function.allow_non_native_field_ops}} {{\n{body}\
         %out = struct.readm %self[@out] : {MAIN}, !F\n\
         constrain.eq %out, {output} : !F\nfunction.return\n}}\n}}\n"
    )
}
