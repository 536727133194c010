//! `canonicalize`: folds constants and removes dead code.

use llzk_ir::{Builder, Next, Rewriter};

use crate::support::dead_code;
use crate::support::fold::{self, Folder};
use crate::{Context, Outcome, pass};

pass! {
    /// Folds constants and removes dead code.
    Canonicalize = "canonicalize" {}
    local: run
}

fn run(_: &Canonicalize, context: &mut Context<'_>) -> Outcome {
    let folder = Folder::new(context.ir, context.module);
    Rewriter::default().walk(context.ir, context.target, &mut |rewriter, ir, op| {
        if let Some(attr) = folder.fold(ir, op) {
            let value = fold::build(&mut Builder::before(ir, op), attr);
            rewriter.replace_op(ir, op, &[value]);
        }
        Next::Enter
    });
    dead_code::remove(context.ir, context.target);
    Ok(())
}
