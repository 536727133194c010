//! `--check-output`: comparing the result with an expected one.

use std::path::Path;

use llzk_eval::Selection;
use llzk_ir::{Located, Report};
use serde_json::Value;

use crate::terminal;

const MOST_SHOWN: usize = 20;

struct Difference {
    path: String,
    expected: String,
    actual: String,
}

pub fn check(path: &Path, actual: &Value, selection: Selection) -> Result<(), Report> {
    let (name, bytes) = terminal::read_input(path)?;
    let expected =
        serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
            .map_err(|error| Report::message(format_args!("{name} is not valid JSON: {error}")))?;
    let mut differences = Vec::new();
    compare(Some(&expected), Some(actual), "$", &mut differences);
    if differences.is_empty() {
        return Ok(());
    }
    let list = |describe: fn(&Difference) -> String| {
        let shown: Vec<_> = differences.iter().take(MOST_SHOWN).map(describe).collect();
        let (count, shown) = (differences.len(), shown.join("\n  "));
        format!("the output differs from {name} in {count} of its places:\n  {shown}")
    };
    let whole =
        list(|it| format!("{}: expected {}, but it is {}", it.path, it.expected, it.actual));
    if selection == Selection::Public {
        return Err(Report::message(whole));
    }
    let mut error = Located::unquoted(None, list(|difference| difference.path.clone()));
    error.with_values = Some(whole.into());
    Err(error.into())
}

fn compare(
    expected: Option<&Value>,
    actual: Option<&Value>,
    path: &str,
    differences: &mut Vec<Difference>,
) {
    match (expected, actual) {
        (Some(Value::Object(expected)), Some(Value::Object(actual))) => {
            for key in
                expected.keys().chain(actual.keys().filter(|key| !expected.contains_key(*key)))
            {
                compare(expected.get(key), actual.get(key), &format!("{path}.{key}"), differences);
            }
        }
        (Some(Value::Array(expected)), Some(Value::Array(actual))) => {
            for position in 0..expected.len().max(actual.len()) {
                compare(
                    expected.get(position),
                    actual.get(position),
                    &format!("{path}[{position}]"),
                    differences,
                );
            }
        }
        _ if expected == actual => {}
        _ => differences.push(Difference {
            path: path.into(),
            expected: describe(expected),
            actual: describe(actual),
        }),
    }
}

fn describe(value: Option<&Value>) -> String {
    match value {
        None => "nothing".into(),
        Some(Value::Object(_)) => "an object".into(),
        Some(Value::Array(_)) => "an array".into(),
        Some(leaf) => leaf.to_string(),
    }
}
