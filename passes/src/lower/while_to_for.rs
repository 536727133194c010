//! `llzk-while-to-for`: counted `scf.while` loops become `scf.for` loops.
//!
//! The first region must only compare a field element with `lt` against a bound from outside, and
//! pass its arguments on. The body must add a step from outside to that counter, whose last value
//! must be unused. The counter must fit an index, and must not be able to wrap in the field.

use llzk_dialects::function::{ALLOW_NON_NATIVE, FuncDef, PRODUCT};
use llzk_dialects::{boolean, cast, felt, scf};
use llzk_ir::{
    Attr, AttrKind, BigInt, Builder, Diagnostic, Ir, Next, OpView, Rewriter, Type, TypeKind, Value,
};
use rustc_hash::FxHashSet;

use crate::support::fold::{self, Folder};
use crate::support::{carried, control, dead_code};
use crate::{Context, Outcome, pass};

const LOOP_BOUNDS: &str = "llzk.loopbounds";

pass! {
    /// Turns each `scf.while` that counts a field element up to a bound into an `scf.for`.
    ///
    /// Bounds that are not constant come from `llzk.loopbounds`, if the loop has it. Otherwise they
    /// go through `cast.toindex`, so the loop fails if one is 2^63 or more, or if the step is 0.
    ///
    /// With such a bound or step, a counter that does not go by ones could wrap in a field below 2^64.
    /// Its loop then stays, also for a bare `!felt.type`, since a build may give that any field. Only
    /// in a `@product`, which is never built, is a bare type taken to be large, with a warning.
    WhileToFor = "llzk-while-to-for" {}
    local: run
}

fn run(_: &WhileToFor, context: &mut Context<'_>) -> Outcome {
    let (folder, mut used) = (Folder::new(context.ir, context.module), FxHashSet::default());
    let (ir, root) = (&mut *context.ir, context.target);
    ir.walk(root, &mut |op| used.extend(ir.operands(op)));
    Rewriter::default().walk(ir, root, &mut |rewriter, ir, op| {
        let recognised = ir.cast(op).and_then(|it| Counted::recognise(ir, it, &folder, &used));
        let Some(counted) = recognised else { return Next::Enter };
        if counted.may_wrap {
            let message = "this loop keeps its meaning only if the field's prime is above 2^64";
            context.warnings.push(Diagnostic::warning(ir.span(op), message));
        }
        counted.convert(rewriter, ir);
        Next::Revisit
    });
    Ok(())
}

#[derive(Clone, Copy)]
enum Bound {
    Known(i64),
    Felt(Value),
}

struct Counted {
    repeat: scf::While,
    /// The position of the counter among the carried values.
    counter: usize,
    /// The lower bound, the upper bound and the step.
    bounds: [Bound; 3],
    /// Whether the counter could wrap in some field that its type may stand for.
    may_wrap: bool,
}

impl Counted {
    fn recognise(
        ir: &Ir,
        repeat: scf::While,
        folder: &Folder,
        used: &FxHashSet<Value>,
    ) -> Option<Self> {
        let (op, &[before, body]) = (repeat.id(), &ir.blocks_of(repeat.id())[..]) else {
            return None;
        };
        let end = ir.cast::<scf::Condition>(ir.last_op(before)?)?;
        let compare = ir.cast::<boolean::Cmp>(ir.defining_op(end.condition(ir))?)?;
        let counter = ir.arguments(before).iter().position(|&it| it == compare.lhs(ir))?;
        let only_compares = compare.predicate(ir) == boolean::Predicate::Lt
            && end.values(ir) == ir.arguments(before)
            && ir.ops(before).all(|op| ir.regions(op).is_empty() && !dead_code::has_effect(ir, op));
        if !only_compares
            || control::is_labelled(ir, op)
            || used.contains(&repeat.results(ir)[counter])
        {
            return None;
        }
        let next =
            ir.cast::<felt::Add>(ir.defining_op(carried::passed(ir, ir.last_op(body)?)[counter])?)?;
        let (own, addends) = (ir.arguments(body)[counter], ir.operands(next.id()));
        let step = addends[1 - addends.iter().position(|&addend| addend == own)?];

        let bound = |value| match fold::constant(ir, value) {
            Some(attr) => Some(Bound::Known(fold::number(ir, attr)?.try_into().ok()?)),
            None => (!carried::is_defined_inside(ir, value, op)).then_some(Bound::Felt(value)),
        };
        let mut bounds = [bound(repeat.inits(ir)[counter])?, bound(compare.rhs(ir))?, bound(step)?];
        if let Some(AttrKind::LoopBounds(stated)) =
            ir.discardable_attr(op, LOOP_BOUNDS).map(|it| &ir[it])
        {
            for (bound, stated) in bounds.iter_mut().zip(stated.iter()) {
                if let Bound::Felt(_) = bound {
                    *bound = Bound::Known(stated.try_into().ok()?);
                }
            }
        }
        let [lower, upper, step] =
            bounds.map(|it| if let Bound::Known(value) = it { value } else { 1 });
        let fields = folder.fields(ir, ir.type_of(own));
        let fits = |highest: BigInt| fields.iter().all(|field| highest < field.prime().into());
        (lower >= 0 && upper >= 0 && step > 0).then_some(())?;
        fits(lower.max(upper).checked_add(step)?.into()).then_some(())?;
        // Counting by ones cannot jump over the bound. An unknown bound or step is below 2^63.
        let is_exact =
            matches!(bounds, [_, Bound::Known(_), Bound::Known(_)] | [.., Bound::Known(1)]);
        let may_wrap = !is_exact && !fits(u64::MAX.into());
        let is_taken_as_large = matches!(ir[ir.type_of(own)], TypeKind::Felt { field: None })
            && ir.enclosing(op).is_some_and(|it: FuncDef| it.is_struct_function(ir, PRODUCT));
        (!may_wrap || is_taken_as_large).then_some(Self { repeat, counter, bounds, may_wrap })
    }

    fn convert(self, rewriter: &mut Rewriter, ir: &mut Ir) {
        let Self { repeat, counter, bounds, .. } = self;
        let (op, body) = (repeat.id(), ir.blocks_of(repeat.id())[1]);
        let others = |values: &[Value]| [&values[..counter], &values[counter + 1..]].concat();
        let (inits, results) = (others(repeat.inits(ir)), others(repeat.results(ir)));
        let (counter_type, function) =
            (ir.type_of(repeat.inits(ir)[counter]), ir.enclosing::<FuncDef>(op));
        let builder = &mut Builder::before(ir, op);
        let [lower, upper, step] = bounds.map(|bound| match bound {
            Bound::Known(value) => fold::build_number(builder, value, Type::INDEX),
            Bound::Felt(value) => {
                if let Some(function) = function {
                    builder.ir.set_discardable_attr(
                        function.id(),
                        ALLOW_NON_NATIVE,
                        Some(Attr::UNIT),
                    );
                }
                cast::ToIndex::build(builder, value, None).result(builder.ir)
            }
        });
        let counted = scf::For::build(builder, lower, upper, step, &inits, &[]);
        builder.ir.set_results(counted.id(), &results);
        let types = Vec::from_iter([Type::INDEX].into_iter().chain(builder.ir.types_of(&inits)));
        let block = builder.ir.add_block(counted.body(builder.ir), &types);

        let builder = &mut builder.at_end(block);
        let mut arguments = builder.ir.arguments(block).to_vec();
        let as_felt = cast::ToFelt::build(builder, arguments.remove(0), None, counter_type);
        arguments.insert(counter, as_felt.result(builder.ir));
        for (old, new) in builder.ir.arguments(body).iter().zip(arguments) {
            rewriter.replace(*old, new);
        }
        while let Some(inner) = builder.ir.first_op(body) {
            builder.move_op(inner);
        }
        if let Some(end) = ir.last_op(block) {
            carried::set_passed(ir, end, &others(carried::passed(ir, end)));
        }
        ir.detach(op);
    }
}
