//! Warnings in SARIF 2.1.0, the format that code scanning services read.

use std::path::{Component, Path};

use llzk_ir::{Located, SourceFile};
use llzk_lint::Kind;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// All that is not unreserved in a URI.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A log of one run, with a result for each warning.
pub fn to_sarif(warnings: &[Located]) -> Value {
    let rules = Kind::ALL
        .map(|kind| json!({"id": kind.name(), "shortDescription": {"text": kind.summary()}}));
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "llzk", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": warnings.iter().map(result).collect::<Value>(),
        }],
    })
}

fn result(warning: &Located) -> Value {
    let related = warning.notes().iter().enumerate().map(|(id, note)| {
        let mut location = location(note).unwrap_or_default();
        (location["id"], location["message"]) = (id.into(), message(note));
        location
    });
    let mut result = json!({
        "level": "warning",
        "message": message(warning),
        "locations": Vec::from_iter(location(warning)),
        "relatedLocations": related.collect::<Value>(),
    });
    warning.name.into_iter().for_each(|name| result["ruleId"] = name.into());
    result
}

/// Braces would mark a placeholder, and brackets before a parenthesis a link.
fn message(diagnostic: &Located) -> Value {
    let mut text = diagnostic.message.replace('{', "{{").replace('}', "}}");
    if text.contains("](") {
        text = text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    }
    json!({"text": text})
}

fn location(diagnostic: &Located) -> Option<Value> {
    let (file, span) = diagnostic.source()?;
    let at = file.line_column(span);
    let start = file.bytes(span).start;
    let before = file.text.get(start + 1 - at.column as usize..start);
    let column = before.map_or(at.column as usize, |text| text.chars().count() + 1);
    Some(json!({"physicalLocation": {
        "artifactLocation": {"uri": uri(file)},
        "region": {"startLine": at.line, "startColumn": column},
    }}))
}

/// Relative to the working folder if the file is in that, since services look for it in a checkout.
fn uri(file: &SourceFile) -> String {
    let named = Path::new(&file.name);
    let real = named.canonicalize().unwrap_or_else(|_| named.to_owned());
    let base = Path::new(".").canonicalize().ok();
    let path: &Path = base.and_then(|base| real.strip_prefix(base).ok()).unwrap_or(&real);
    let parts = path.components().filter(|part| *part != Component::RootDir);
    let parts: Vec<String> = parts
        .map(|it| utf8_percent_encode(&it.as_os_str().to_string_lossy(), ESCAPED).collect())
        .collect();
    format!("{}{}", if path.has_root() { "file:///" } else { "" }, parts.join("/"))
}
