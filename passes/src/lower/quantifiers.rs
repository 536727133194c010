//! `llzk-lower-bool-quantifiers`: a quantifier becomes a loop that joins the verdicts on all elements.

use llzk_dialects::{array, boolean, scf};
use llzk_ir::{Builder, Ir, Next, OpId, Rewriter, Type};

use crate::pass;
use crate::support::{copies, fold};

pass! {
    /// Replaces `bool.forall` and `bool.exists` by `scf.for` loops over the array's first dimension.
    LowerBoolQuantifiers = "llzk-lower-bool-quantifiers" {}
    local: |_, context| {
        lower_quantifiers(context.ir, context.target, |_, _| true);
        Ok(())
    }
}

/// Lowers the quantifiers inside `root` that pass `test`.
pub(crate) fn lower_quantifiers(ir: &mut Ir, root: OpId, test: impl Fn(&Ir, OpId) -> bool) {
    let (mut rewriter, mut has_lowered) = (Rewriter::default(), false);
    rewriter.walk(ir, root, &mut |rewriter, ir, op| {
        if !((ir.is::<boolean::ForAll>(op) || ir.is::<boolean::Exists>(op)) && test(ir, op)) {
            return Next::Enter;
        }
        lower(rewriter, ir, op);
        has_lowered = true;
        Next::Revisit
    });
    if has_lowered {
        copies::settle(ir, root, &mut rewriter);
    }
}

fn lower(rewriter: &mut Rewriter, ir: &mut Ir, op: OpId) {
    let (array, body, is_all) =
        (ir.operands(op)[0], ir.blocks_of(op)[0], ir.is::<boolean::ForAll>(op));
    let element_type = ir.type_of(ir.arguments(body)[0]);
    let builder = &mut Builder::before(ir, op);
    // The body sees copies, whatever it writes.
    let array = copies::copy(builder, array);
    let [zero, one] = [0, 1].map(|value| fold::build_number(builder, value, Type::INDEX));
    let neutral = fold::build_number(builder, is_all.into(), Type::I1);
    let size = array::Len::build(builder, array, zero).result(builder.ir);
    let repeat = scf::For::build(builder, zero, size, one, &[neutral], &[Type::I1]);
    let block = builder.ir.add_block(repeat.body(builder.ir), &[Type::INDEX, Type::I1]);
    let [index, so_far] = [0, 1].map(|position| builder.ir.arguments(block)[position]);

    let builder = &mut builder.at_end(block);
    let element = array::build_part(builder, array, &[index], element_type);
    let element = copies::copy(builder, element);
    let element = copies::coerce(builder, element, element_type);
    let verdict = builder.clone_body(body, &[element], &mut Default::default())[0];
    let joined = match is_all {
        true => boolean::And::build(builder, so_far, verdict).result(builder.ir),
        false => boolean::Or::build(builder, so_far, verdict).result(builder.ir),
    };
    scf::Yield::build(builder, &[joined]);
    rewriter.replace_op(ir, op, &[repeat.results(ir)[0]]);
}
