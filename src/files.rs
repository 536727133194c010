//! Reading and writing the files of a built circuit, with errors that name them.

use std::fmt::Display;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use llzk_eval::Input;
use llzk_ir::field::Field;
use llzk_ir::{Located, Report};
use llzk_r1cs::Counts;
use llzk_r1cs::iden3::{CheckError, R1csReader, Witness};
use llzk_witness::{Inputs, Program};

fn cannot_read<E: Display>(path: &Path) -> impl Fn(E) -> Report {
    move |error| Report::message(format_args!("cannot read {}: {error}", path.display()))
}

pub fn read_file(path: &Path) -> Result<Vec<u8>, Report> {
    std::fs::read(path).map_err(cannot_read(path))
}

fn open(path: &Path) -> Result<BufReader<File>, Report> {
    Ok(BufReader::with_capacity(1 << 16, File::open(path).map_err(cannot_read(path))?))
}

/// Reads a `.wgen` file.
pub fn read_program(path: &Path) -> Result<Program, Report> {
    Program::from_bytes(&read_file(path)?).map_err(cannot_read(path))
}

/// Reads an input file for a program.
pub fn read_inputs(program: &Program, path: &Path) -> Result<Inputs, Report> {
    parse_inputs(program.inputs(), program.field(), &path.display().to_string(), &read_file(path)?)
}

/// Reads the contents of an input file, which messages call `name`, for main's arguments.
pub fn parse_inputs(
    inputs: &[Input],
    field: Field,
    name: &str,
    json: &[u8],
) -> Result<Inputs, Report> {
    llzk_witness::read_inputs(inputs, &field, json)
        .map_err(|error| Report::message(format_args!("in {name}: {error}")))
}

pub fn create_folder(path: &Path) -> Result<(), Report> {
    std::fs::create_dir_all(path)
        .map_err(|error| Report::message(format_args!("cannot create {}: {error}", path.display())))
}

/// Reads a `.wtns` file.
pub fn read_witness(path: &Path) -> Result<Witness, Report> {
    Witness::read(open(path)?).map_err(cannot_read(path))
}

/// Writes a `.wtns` file. It holds the private inputs, so only its owner can read a new one.
pub fn write_witness(witness: &Witness, path: &Path) -> Result<(), Report> {
    crate::output::write_secret(path, |out| witness.write(out))
}

/// Checks a witness against every constraint of an `.r1cs` file. `progress` gets the rows done so
/// far and their total.
pub fn check(
    r1cs: &Path,
    witness: &Witness,
    mut progress: impl FnMut(u64, u64),
) -> Result<Counts, Report> {
    let mut reader = R1csReader::open(open(r1cs)?).map_err(cannot_read(r1cs))?;
    let counts = reader.counts;
    match reader.check(witness, |rows| progress(rows, counts.constraints.into())) {
        Ok(()) => Ok(counts),
        Err(CheckError::Read(error)) => Err(cannot_read(r1cs)(error)),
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
