//! `strip-debuginfo`.

use llzk_ir::Subject;

use crate::pass;

pass! {
    /// Removes every `loc(...)`. Messages still point into the file that was read.
    StripDebugInfo = "strip-debuginfo" {}
    local: |_, context| {
        let ir = &mut *context.ir;
        for op in ir.descendants(context.target) {
            let arguments = ir.blocks_of(op).into_iter().flat_map(|block| ir.arguments(block));
            let subjects: Vec<_> = arguments.map(|&it| Subject::Argument(it)).chain([Subject::Op(op)]).collect();
            subjects.into_iter().for_each(|subject| ir.remove_location(subject));
        }
        Ok(())
    }
}
