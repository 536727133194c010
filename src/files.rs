//! Reading and writing the files of a built circuit, with errors that name them.

use std::path::Path;

use llzk_ir::field::Field;
use llzk_ir::suggest::did_you_mean;
use llzk_ir::{Located, Report};
use llzk_r1cs::Counts;
use llzk_r1cs::iden3::{CheckError, R1csReader, Witness};
use llzk_runtime::schema::Entry;
use llzk_runtime::{InputError, Inputs, Program};

use crate::input::{self, cannot_read, open_seekable, read_file};
use crate::output::{Medium, Readers, reserve, stage_with};

/// Reads a `.wgen` file.
pub fn read_program(path: &Path) -> Result<Program, Report> {
    parse_program(path, &read_file(path)?)
}

pub(crate) fn parse_program(path: &Path, bytes: &[u8]) -> Result<Program, Report> {
    llzk_witness::load(bytes).map_err(cannot_read(path))
}

/// Reads an input file for a program.
pub fn read_inputs(program: &Program, path: &Path) -> Result<Inputs, Report> {
    parse_inputs(program.inputs(), program.field(), &input::name(path), &read_file(path)?)
}

/// Reads the contents of an input file, which messages call `name`, for main's arguments.
pub fn parse_inputs(
    inputs: &[Entry],
    field: Field,
    name: &str,
    json: &[u8],
) -> Result<Inputs, Report> {
    llzk_runtime::read_inputs(inputs, &field, json).map_err(|error| {
        let advice = match &error {
            InputError::Unknown { name, .. } => {
                did_you_mean("", name, inputs.iter().map(|it| &*it.name))
            }
            _ => String::new(),
        };
        Report::message(format_args!("in {name}: {error}{advice}"))
    })
}

/// Reads a `.wtns` file.
pub fn read_witness(path: &Path) -> Result<Witness, Report> {
    llzk_r1cs::iden3::read_witness(open_seekable(path)?).map_err(cannot_read(path))
}

/// Writes a `.wtns` file. It holds the private inputs, so only its owner can read it.
pub fn write_witness(witness: &Witness, path: &Path) -> Result<(), Report> {
    let contents = |out: &mut std::io::BufWriter<std::fs::File>, medium| {
        if let Medium::File = medium {
            reserve(out.get_ref(), witness.file_size());
        }
        witness.write(out)
    };
    stage_with(path, Readers::Owner, contents)?.commit()
}

/// Checks a witness against every constraint of an `.r1cs` file. `progress` gets the rows done so
/// far and their total.
pub fn check(
    r1cs: &Path,
    witness: &Witness,
    progress: impl FnMut(u64, u64),
) -> Result<Counts, Report> {
    check_opened(r1cs, open_seekable(r1cs)?, witness, progress)
}

/// Like [`check`], for a `.wtns` file.
pub fn check_files(
    r1cs: &Path,
    wtns: &Path,
    progress: impl FnMut(u64, u64),
) -> Result<Counts, Report> {
    // One process may be writing two FIFOs, and in this order.
    let constraints = open_seekable(r1cs)?;
    check_opened(r1cs, constraints, &read_witness(wtns)?, progress)
}

/// Checks that a program was built together with an `.r1cs` file.
pub fn check_program(r1cs: &Path, program: &Program) -> Result<Counts, Report> {
    let Some(recorded) = program.contents().system else {
        return Err(Report::message(
            "the witness program does not record which constraints it fits",
        ));
    };
    let mut reader = R1csReader::open(open_seekable(r1cs)?).map_err(cannot_read(r1cs))?;
    let digest = reader.digest().map_err(cannot_read(r1cs))?;
    if (reader.field(), reader.counts, digest) != (program.field(), program.counts(), recorded) {
        return Err(Report::message(format_args!(
            "the witness program was built for other constraints than {}",
            input::name(r1cs)
        )));
    }
    Ok(reader.counts)
}

fn check_opened(
    path: &Path,
    constraints: impl std::io::BufRead + std::io::Seek,
    witness: &Witness,
    mut progress: impl FnMut(u64, u64),
) -> Result<Counts, Report> {
    let mut reader = R1csReader::open(constraints).map_err(cannot_read(path))?;
    let counts = reader.counts;
    match reader.check(witness, |rows| progress(rows, counts.constraints.into())) {
        Ok(()) => Ok(counts),
        Err(CheckError::Read(error)) => Err(cannot_read(path)(error)),
        Err(error) => {
            let mut located = Located::unquoted(None, error.to_string());
            if let CheckError::Violated { sides, .. } = &error {
                let [a, b, c] = ***sides;
                located.with_values = Some(format!("{error}: {a} * {b} is not {c}").into());
            }
            Err(located.into())
        }
    }
}
