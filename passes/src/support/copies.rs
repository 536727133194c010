//! Copies of aggregates. A pass that removes an op which copied leaves a [`Duplicate`] in its
//! place, and calls [`settle`] at its end. So no pass has to reason about which copies matter.

use llzk_dialects::type_rules::{ANY, first_operand_type};
use llzk_dialects::{array, pod, poly};
use llzk_ir::{Builder, Ir, OpId, OpView, Record, Rewriter, Sizes, Type, TypeKind, Value, op};

use super::conditions::{Conditions, Rewrite};
use super::objects::{Objects, is_aggregate};

op! {
    /// A copy of an aggregate. It exists only while a pass runs.
    Duplicate = "pass.duplicate" {
        operands: [value: ANY],
        inferred: ANY = first_operand_type,
        syntax: " $value : type($value)",
    }
}

/// A value that later writes to `value` do not change, and the other way round.
pub fn copy(builder: &mut Builder<'_>, value: Value) -> Value {
    match is_aggregate(builder.ir, builder.ir.type_of(value)) {
        true => Duplicate::build(builder, value).result(builder.ir),
        false => value,
    }
}

/// `value` under a type that unifies with its own.
pub fn coerce(builder: &mut Builder<'_>, value: Value, ty: Type) -> Value {
    match builder.ir.type_of(value) == ty {
        true => value,
        false => poly::UnifiableCast::build(builder, value, ty).result(builder.ir),
    }
}

/// Removes the copies inside `root` that make no difference, and spells the others in LLZK.
pub fn settle(ir: &mut Ir, root: OpId, rewriter: &mut Rewriter) {
    let mut copies = ir.descendants(root);
    copies.retain(|&op| {
        ir.is::<Duplicate>(op) || (ir.is::<array::Extract>(op) && ir.operands(op).len() == 1)
    });
    if copies.is_empty() {
        return;
    }
    let (mut objects, mut elided) = (Objects::new(ir, root), Vec::new());
    let conditions = Conditions::new(ir, root);
    // Backwards, so that a copy is judged together with all the copies that it stands in for.
    for &op in copies.iter().rev() {
        let (original, copy) = (ir.operands(op)[0], ir.results(op)[0]);
        let is_needless = objects.can_share(copy, original)
            || (objects.dies_at(original, op)
                && !conditions.may_lose(ir, Rewrite::Unalias(original)))
            || write_back(ir, &objects, op)
                .filter(|&insert| !conditions.may_lose(ir, Rewrite::Remove(insert)))
                .map(|insert| ir.detach(insert))
                .is_some();
        if is_needless {
            objects.merge(copy, original);
            elided.push(op);
        } else if ir.is::<Duplicate>(op) {
            let spelled = spell(&mut Builder::before(ir, op), original);
            ir.detach(op);
            ir.set_results(spelled, &[copy]);
        }
    }
    for op in elided.into_iter().rev() {
        rewriter.replace_op(ir, op, &[ir.operands(op)[0]]);
    }
    rewriter.apply(ir, root);
}

/// The op that soon stores a copy back into its original, which is not looked at in between.
fn write_back(ir: &Ir, objects: &Objects, op: OpId) -> Option<OpId> {
    const WINDOW: usize = 64;
    let (original, copy) = (ir.operands(op)[0], ir.results(op)[0]);
    let is_original = |&value: &Value| objects.class(value) == objects.class(original);
    let following = std::iter::successors(ir.next_op(op), |&op| ir.next_op(op));
    let next_use = following
        .take(WINDOW)
        .find(|&op| !ir.regions(op).is_empty() || ir.operands(op).iter().any(is_original))?;
    let is_write_back =
        ir.is::<array::Insert>(next_use) && ir.operands(next_use) == [original, copy];
    (is_write_back && !objects.is_aliased(copy) && objects.dies_at(copy, next_use))
        .then_some(next_use)
}

/// Builds an op whose result is a copy of `value`.
fn spell(builder: &mut Builder<'_>, value: Value) -> OpId {
    let ty = builder.ir.type_of(value);
    if let TypeKind::Array { .. } = builder.ir[ty] {
        return array::Extract::build(builder, value, &[]).id();
    }
    let name = builder.ir.name("copy");
    let holder = builder.ir.ty(TypeKind::Pod { records: [Record { name, ty }].into() });
    let none = Sizes::new;
    let holder = pod::New::build(builder, &[value], &[], vec![name], none(), none(), holder);
    let holder = holder.result(builder.ir);
    pod::Read::build(builder, holder, name, ty).id()
}
