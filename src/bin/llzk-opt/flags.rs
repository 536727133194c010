//! The command line: the tool's own flags, and one for each pass, whose order matters.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches};
use llzk_passes::{PASSES, PassDef, Pipeline};

use crate::{Arguments, terminal};

const PIPELINE: &str = "pass-pipeline";

/// Wrong usage exits with 2.
pub fn parse() -> Arguments {
    let pipeline = Arg::new(PIPELINE).long(PIPELINE).short('p').value_name("PIPELINE");
    let pipeline =
        pipeline.help("Run passes, as in `builtin.module(cse,llzk-flatten{max-iter=9})`");
    let mut command = Arguments::command()
        .args_override_self(true)
        .arg(pipeline.action(ArgAction::Append))
        .args(PASSES.iter().map(|pass| flag(pass)));
    // No short flag has a hyphen in it, so such a word is a misspelt long one.
    let words = terminal::words(&mut command).into_iter().map(|word| match word.to_str() {
        Some(text) if is_misspelt(text) => format!("-{text}").into(),
        _ => word,
    });
    let matches = command.clone().get_matches_from(words);
    let mut arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    arguments.pipeline =
        passes(&matches).unwrap_or_else(|why| command.error(ErrorKind::InvalidValue, why).exit());
    arguments
}

fn is_misspelt(word: &str) -> bool {
    let name = word.strip_prefix('-').filter(|name| name.len() > 1);
    name.is_some_and(|name| !name.starts_with(['-', 'o', 'I', 'p']))
}

fn flag(pass: &PassDef) -> Arg {
    let options = (pass.options)().into_iter().map(|option| format!("\n  {option}"));
    Arg::new(pass.name)
        .long(pass.name)
        .help_heading(if pass.is_pipeline { "Pipelines" } else { "Passes" })
        .help(pass.summary() + &options.collect::<String>())
        .value_name("OPTIONS")
        .action(ArgAction::Append)
        .num_args(0..=1)
        .require_equals(true)
        .default_missing_value("")
}

fn passes(matches: &ArgMatches) -> Result<Pipeline, String> {
    let mut given = Vec::new();
    for name in PASSES.iter().map(|pass| pass.name).chain([PIPELINE]) {
        let positions = matches.indices_of(name).into_iter().flatten();
        let texts = matches.get_many::<String>(name).into_iter().flatten();
        given.extend(positions.zip(texts).map(|(position, text)| (position, name, text)));
    }
    given.sort_unstable();
    let mut pipeline = Pipeline::default();
    for (_, name, text) in given {
        match name {
            PIPELINE => pipeline.add_text(text)?,
            _ => pipeline.add_named(name, text)?,
        }
    }
    Ok(pipeline)
}
