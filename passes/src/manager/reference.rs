//! The reference in `docs/passes.md`.

use crate::PASSES;

/// A Markdown section for each pass.
pub fn reference() -> String {
    let mut text = String::new();
    for pass in PASSES {
        text += &format!("\n### `{}`\n\n", pass.name);
        for line in pass.doc.lines() {
            text += line.strip_prefix(' ').unwrap_or(line);
            text += "\n";
        }
        for (position, option) in (pass.options)().iter().enumerate() {
            text += &format!("{}- {option}\n", if position == 0 { "\n" } else { "" });
        }
    }
    text
}
