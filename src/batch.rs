//! Many witnesses at once, on all cores.

use std::path::Path;

use llzk_ir::{LineColumn, Located, Report};
use llzk_witness::{Checks, Program, Runner};
use rayon::prelude::*;
use serde_json::Value;

use crate::files::{create_folder, read_file, write_witness};

/// What became of one line of a batch.
pub struct Outcome {
    /// Counted from 1.
    pub line: u32,
    /// What the circuit logged.
    pub log: Vec<String>,
    /// The public outputs, or an error that is placed at the line.
    pub outputs: Result<Value, Located>,
}

/// Computes a witness for each line of a JSON Lines file that is not blank, and writes it to
/// `LINE.wtns` in `folder`. A bad line affects no other. `progress` gets the number of lines each
/// time one is done.
pub fn run(
    program: &Program,
    inputs: &Path,
    folder: Option<&Path>,
    progress: impl Fn(u64) + Sync,
) -> Result<Vec<Outcome>, Report> {
    let bytes = read_file(inputs)?;
    folder.map(create_folder).transpose()?;
    let lines: Vec<(u32, &[u8])> = (1..)
        .zip(bytes.split(|&byte| byte == b'\n'))
        .filter(|line| !line.1.trim_ascii().is_empty())
        .collect();
    let outcomes = lines.par_iter().map_init(
        || Runner::new(program, Checks::On),
        |runner, &(line, json)| {
            let output = folder.map(|folder| folder.join(format!("{line}.wtns")));
            let outputs = compute(program, runner, json, output.as_deref()).map_err(|mut error| {
                error.position =
                    Some((inputs.display().to_string(), LineColumn { line, column: 1 }));
                match output.filter(|path| path.exists()) {
                    Some(stale) => error
                        .between("", &format!("; {} is left from an earlier run", stale.display())),
                    None => error,
                }
            });
            progress(lines.len() as u64);
            Outcome { line, log: runner.take_log(), outputs }
        },
    );
    Ok(outcomes.collect())
}

fn compute(
    program: &Program,
    runner: &mut Runner<'_>,
    json: &[u8],
    output: Option<&Path>,
) -> Result<Value, Located> {
    let unplaced = |message| Located::unquoted(None, message);
    let inputs = program.read_inputs(json).map_err(|error| unplaced(error.to_string()))?;
    let witness = runner.run_in_place(&inputs).map_err(|failure| {
        let place = failure.place.as_ref();
        let place = place.map(|(file, at)| format!(" ({file}:{}:{})", at.line, at.column));
        Located::from(failure).between("", &place.unwrap_or_default())
    })?;
    if let Some(path) = output {
        write_witness(witness, path).map_err(|Report(errors)| {
            unplaced(errors.into_iter().map(|error| error.message).collect())
        })?;
    }
    Ok(program.outputs(witness))
}
