//! Making and checking certificates, with errors that name files and signals.

use std::collections::HashMap;
use std::io::BufRead;
use std::ops::ControlFlow;
use std::path::Path;

use llzk_checker::Refusal;
use llzk_checker::r1cs::{R1cs, Side};
use llzk_ir::field::{Felt, Field};
use llzk_ir::{Report, stack};
use llzk_r1cs::{Claim, OptLevel, Options, System, Wire};

use crate::Build;
use crate::input::{self, cannot_read, read_file};

/// A certificate that the checker has accepted.
pub struct Certified {
    /// It is in the format of `docs/certificates.md`.
    pub certificate: Vec<u8>,
    pub constraints: usize,
    pub reference_constraints: usize,
}

/// An `.r1cs` file, and what messages call it.
struct File {
    name: String,
    bytes: Vec<u8>,
}

impl File {
    fn read(path: &Path) -> Result<Self, Report> {
        Ok(Self { name: input::name(path), bytes: read_file(path)? })
    }

    fn of(system: &System) -> Result<Self, Report> {
        let bytes = system.to_bytes().map_err(Report::message)?;
        Ok(Self { name: "the source at `-O0`".into(), bytes })
    }

    fn rows(&self) -> Result<R1cs<'_>, Report> {
        R1cs::read(&self.bytes)
            .map_err(|why| Report::message(format_args!("cannot read {}: {why}", self.name)))
    }
}

/// The names that wires have, among those that are asked for.
type Names = HashMap<usize, Option<String>>;

impl Build {
    /// Confirms that every solution of the rows in `r1cs` extends to one of this circuit's at `-O0`,
    /// with the same inputs and outputs. The file must have this build's wires. With `against`, that
    /// file takes the place of `-O0`, and its `.sym` must be beside it.
    pub fn certify(&self, r1cs: &Path, against: Option<&Path>) -> Result<Certified, Report> {
        stack::with_room(|| {
            let file = File::read(r1cs)?;
            let (optimised, plain) = (file.rows()?, self.lower_again(OptLevel::O0.into())?);
            let reference_file = against.map_or_else(|| File::of(&plain), File::read)?;
            let reference = reference_file.rows()?;
            if against.is_some() && reference_file.bytes == file.bytes {
                return Err(Report::message("`--against` has the very rows that are to be judged"));
            }
            let refusal = |refusal| {
                refuse(refusal, &file, &reference_file, &reference, |names| match against {
                    Some(path) => names_beside(path, names),
                    None => self.names(&plain, names),
                })
            };
            llzk_checker::compare_headers(&optimised, &reference).map_err(refusal)?;
            let counts = self.system.counts;
            if optimised.field != self.system.field() {
                let name = &file.name;
                return Err(Report::message(format_args!(
                    "{name} is over another field than this source; `--field` names one"
                )));
            }
            if optimised.wires != counts.wires as usize {
                return Err(Report::message(format_args!(
                    "{} has {} wires, and this source makes {}; use the source, the options and \
                     the version of `llzk` that built it, `-O` and `--for` included",
                    file.name, optimised.wires, counts.wires
                )));
            }
            let foreign = against.map(|path| self.foreign_wires(&plain, path)).transpose()?;
            let counterpart = |wire: usize| match &foreign {
                Some(wires) => wires.get(wire).copied(),
                None => Some(Wire::from_u32(wire as u32)),
            };
            let claim =
                Claim { optimised: &optimised, reference: &reference, counterpart: &counterpart };
            let certificate = self.certificate(&plain, &claim)?;
            llzk_checker::check(&optimised, &reference, &certificate).map_err(refusal)?;
            Ok(Certified {
                certificate,
                constraints: optimised.rows(),
                reference_constraints: reference.rows(),
            })
        })
    }

    /// The same circuit at other options.
    #[doc(hidden)]
    pub fn lower_again(&self, options: Options) -> Result<System, Report> {
        llzk_r1cs::lower_polynomial(&self.circuit, options, self.limits)
            .map_err(|error| Report::new([error], self.sources()))
    }

    /// It has not been checked. `plain` is this circuit at `-O0`.
    #[doc(hidden)]
    pub fn certificate(&self, plain: &System, claim: &Claim) -> Result<Vec<u8>, Report> {
        let library = &self.system.library;
        let options = Options { level: library.level, prover: library.prover, record: true };
        Ok(llzk_r1cs::certificate(&self.circuit, &self.lower_again(options)?, plain, claim))
    }

    /// The wire of `plain` that has the name of each wire of another compiler's file.
    fn foreign_wires(&self, plain: &System, r1cs: &Path) -> Result<Vec<Wire>, Report> {
        let path = &r1cs.with_extension("sym");
        if !path.exists() {
            let path = path.display();
            return Err(Report::message(format_args!(
                "`--against` needs {path}, which `circom --sym` writes"
            )));
        }
        let text = String::from_utf8(read_file(path)?).map_err(cannot_read(path))?;
        let symbols = llzk_witness::Symbols { name: &input::name(path), text: &text };
        let slots = symbols.slots(&self.circuit, plain).map_err(|error| Report::from(*error))?;
        Ok(slots.into_iter().map(|slot| plain.wires.next_wire(slot)).collect())
    }

    fn names(&self, plain: &System, names: &mut Names) {
        let _: ControlFlow<()> = plain.walk_wires(&self.circuit, |signal| {
            if let Some(name) = signal.wire.and_then(|it| names.get_mut(&(it.as_u32() as usize))) {
                name.get_or_insert_with(|| signal.name.into());
            }
            ControlFlow::Continue(())
        });
    }
}

/// Checks a certificate that [`Build::certify`] made. It needs no source.
pub fn check_certificate(
    r1cs: &Path,
    reference: &Path,
    certificate: &Path,
) -> Result<Certified, Report> {
    let (file, reference_file) = (File::read(r1cs)?, File::read(reference)?);
    let (optimised, rows, certificate) =
        (file.rows()?, reference_file.rows()?, read_file(certificate)?);
    llzk_checker::check(&optimised, &rows, &certificate).map_err(|refusal| {
        refuse(refusal, &file, &reference_file, &rows, |names| names_beside(reference, names))
    })?;
    Ok(Certified { certificate, constraints: optimised.rows(), reference_constraints: rows.rows() })
}

/// Names are a courtesy, so a `.sym` file that is missing or damaged is no error.
fn names_beside(r1cs: &Path, names: &mut Names) {
    let path = r1cs.with_extension("sym");
    let Some(Ok(file)) = path.is_file().then(|| input::open(&path)) else { return };
    for line in file.lines().map_while(Result::ok) {
        let mut fields = line.splitn(4, ',').map(str::trim);
        if let Some(name) = fields.nth(1).and_then(|wire| names.get_mut(&wire.parse().ok()?)) {
            *name = fields.nth(1).map(Into::into);
        }
    }
}

fn refuse(
    refusal: Refusal,
    file: &File,
    reference: &File,
    rows: &R1cs,
    name: impl FnOnce(&mut Names),
) -> Report {
    let (file, reference) = (&file.name, &reference.name);
    Report::message(match refusal {
        Refusal::Headers(what) => format!("{file} and {reference} differ in their {what}"),
        Refusal::Row(row) => {
            let sides = rows.row(row);
            let mut names =
                sides.into_iter().flat_map(Side::terms).map(|it| (it.0, None)).collect();
            name(&mut names);
            let [a, b, c] = sides.map(|side| describe(&rows.field, side, &names));
            let row_text = match sides[0].terms().len() {
                0 => format!("{c} = 0"),
                _ => format!("({a}) * ({b}) = {c}"),
            };
            format!(
                "constraint {row} of {reference} is not shown to follow from {file}: {row_text}\n\
                 Either a constraint is missing, or the files do not belong together: a proof is \
                 for one source, one set of options and one reference with its `.sym`"
            )
        }
        Refusal::Certificate { .. } => format!(
            "{refusal}\nEither it is damaged, or it was not made for the reference {reference} and \
             the optimised {file}"
        ),
        Refusal::NoRandomness | Refusal::Composite => refusal.to_string(),
    })
}

fn describe(field: &Field, side: Side, names: &Names) -> String {
    const MOST_TERMS: usize = 8;
    let mut text = String::new();
    for (wire, coeff) in side.terms().take(MOST_TERMS) {
        let is_negative = field.is_negative(coeff);
        text += match (text.is_empty(), is_negative) {
            (true, false) => "",
            (true, true) => "-",
            (false, false) => " + ",
            (false, true) => " - ",
        };
        let magnitude = if is_negative { field.neg(coeff) } else { coeff };
        let name =
            names[&wire].as_ref().map_or(format!("w{wire}"), |it| it.escape_debug().to_string());
        text += &match (wire, magnitude) {
            (0, _) => magnitude.to_string(),
            (_, Felt::ONE) => name,
            _ => format!("{magnitude}*{name}"),
        };
    }
    match side.terms().len() {
        0 => "0".into(),
        1..=MOST_TERMS => text,
        terms => format!("{text} + {} more terms", terms - MOST_TERMS),
    }
}
