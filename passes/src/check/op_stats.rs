//! `print-op-stats` and `print-ir`, in MLIR's formats.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::{Context, Outcome, Stream, pass};

pass! {
    /// Prints how often each op occurs.
    PrintOpStats = "print-op-stats" {
        /// Print a JSON object in place of the table.
        json "json": bool = false,
    }
    local: print_counts
}

pass! {
    /// Prints the module as it is at this point, to standard error.
    PrintIr = "print-ir" {
        /// What to put in the heading.
        label "label": String = String::new(),
    }
    local: |options, context| {
        let text = llzk_parser::print(context.ir, context.target, Default::default());
        context.print(Stream::Err, &format!("// -----// IR Dump {} //----- //\n{text}", options.label));
        Ok(())
    }
}

fn print_counts(options: &PrintOpStats, context: &mut Context<'_>) -> Outcome {
    let mut counts = BTreeMap::<&str, u64>::new();
    context
        .ir
        .walk(context.target, &mut |op| *counts.entry(context.ir.def(op).name).or_default() += 1);
    let mut text = String::new();
    if options.json {
        _ = writeln!(text, "{:#}", serde_json::json!(counts));
    } else {
        text += "Operations encountered:\n-----------------------\n";
        let rows: Vec<_> = counts
            .iter()
            .filter_map(|(name, count)| Some((name.split_once('.')?, count)))
            .collect();
        let dialects = rows.iter().map(|((dialect, _), _)| dialect.len() + 2).max().unwrap_or(0);
        let names = rows.iter().map(|((_, name), _)| name.len()).max().unwrap_or(0);
        for ((dialect, name), count) in rows {
            _ = writeln!(text, "{dialect:>dialects$}.{name:<names$} , {count}");
        }
    }
    context.print(Stream::Err, &text);
    Ok(())
}
