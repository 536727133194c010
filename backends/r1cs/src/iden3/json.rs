//! The rows as JSON, which circom's `--json` writes.

use std::io::{self, Write};

use crate::System;

impl System {
    /// Each row is `[A, B, C]`, and each of those maps wires to coefficients, both in decimal.
    pub fn write_json(&self, mut out: impl Write) -> io::Result<()> {
        let mut before_row = "";
        write!(out, "{{\n\"constraints\": [")?;
        self.try_for_each_row(|row| {
            writeln!(out, "{}", std::mem::replace(&mut before_row, ","))?;
            for (side, before_side) in row.into_iter().zip(["[{", "},{", "},{"]) {
                write!(out, "{before_side}")?;
                for (at, (wire, coeff)) in side.iter().enumerate() {
                    write!(
                        out,
                        "{}\"{}\":\"{coeff}\"",
                        if at == 0 { "" } else { "," },
                        wire.as_u32()
                    )?;
                }
            }
            write!(out, "}}]")
        })?;
        writeln!(out, "\n]\n}}")
    }
}
