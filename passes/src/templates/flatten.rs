//! `llzk-flatten`: instantiates templates and unrolls counted loops.
//!
//! It works in rounds, because each step can enable the others:
//!
//! 1. A struct type with known arguments becomes the type of an instance.
//! 2. A call with known template arguments goes to an instance of the function.
//! 3. Constants fold, known branches are taken and `scf.for` with constant bounds unrolls.
//! 4. Affine maps with constant operands become numbers, in every type that the value flows to.
//!
//! A round looks only at the definitions that are new or whose types the last one changed.
//!
//! It needs nothing, but reaches into no included file. Afterwards a template is in use only where
//! an argument depends on a signal or on `scf.while`, or where one array or member holds different
//! instances. Members, arguments and their visibility are those of the template.

use indexmap::IndexSet;
use llzk_dialects::poly::Template;
use llzk_dialects::{array, llzk};
use llzk_ir::{Diagnostic, Ir, OpId, OpView};
use rustc_hash::FxHashSet;

use super::definitions::{definitions, template_of};
use super::drop_empty::drop_empty_templates;
use super::instances::{Binds, Instances};
use super::limits::{MAX_ROUNDS, in_rounds};
use super::refine::{Open, Refiner};
use super::substitute::{Bindings, substitute};
use crate::support::dead_code;
use crate::{Context, Outcome, choice, pass};

choice! {
    /// Which structs and free functions go once nothing uses them.
    CleanupMode {
        /// What the pipeline chooses, or else `Preimage`.
        Unspecified = "unspecified",
        Disabled = "disabled",
        /// Those that an instance has replaced.
        Preimage = "preimage",
        /// All in templates.
        ConcreteAsRoot = "concrete-as-root",
        /// All but the main struct.
        MainAsRoot = "main-as-root",
    }
}

pass! {
    /// Instantiates templates, and unrolls loops with constant bounds.
    ///
    /// `@T::@S<[4, !felt.type]>` becomes `@T_4_f_S`. Where only some arguments are known, the
    /// instance keeps a template for the others. Affine maps and `poly.expr` become numbers once
    /// their operands are constant.
    ///
    /// A nest of loops that would unroll to more than 2^20 ops stays, with a warning, unless it
    /// gives operands to an affine map. So does any such loop once 2^22 ops have been made. The pass
    /// refuses to make more than 2^23 ops in all.
    Flatten = "llzk-flatten" {
        /// The most rounds of instantiation. Each level of nesting takes one or two.
        max_iter "max-iter": u32 = MAX_ROUNDS,
        /// Which unused structs and functions to erase: none, those that were instantiated (also
        /// for `unspecified`), all in templates, or all that the main struct does not lead to.
        cleanup "cleanup": CleanupMode = CleanupMode::Unspecified,
    }
    run: flatten
}

fn flatten(options: &Flatten, context: &mut Context<'_>) -> Outcome {
    let module = context.module;
    if options.cleanup == CleanupMode::MainAsRoot {
        if llzk::main_type(context.ir, module.id()).is_none() {
            let why =
                "the module has no `llzk.main`, so `main-as-root` keeps only what globals use";
            context.warnings.push(Diagnostic::warning(context.ir.span(module.id()), why));
        }
        Instances::new(context, Binds::Everything).settle(context.ir, &|_, _, _| true);
    }
    let mut instances = Instances::new(context, Binds::Everything);
    for (template, users) in instances.users_by_template(context.ir) {
        inline_constant_exprs(context.ir, &mut instances, template, &users);
    }
    instances.budget.check()?;
    drop_empty_templates(context.ir, module);

    let (mut instances, mut refiner) =
        (Instances::new(context, Binds::Everything), Refiner::default());
    let ir = &mut *context.ir;
    in_rounds(ir, definitions(ir, module.id()), options.max_iter, |ir, pending| {
        let next = round(ir, &mut instances, &mut refiner, pending);
        instances.budget.check().map(|()| next)
    })?;

    drop_unread_arrays(ir, module.id());
    match options.cleanup {
        CleanupMode::Disabled => instances.settle(ir, &|_, _, _| false),
        CleanupMode::Unspecified | CleanupMode::Preimage => {
            instances.erase_replaced(ir, &mut context.warnings);
        }
        CleanupMode::ConcreteAsRoot => {
            instances.settle(ir, &|_, ir, it| template_of(ir, it).is_some())
        }
        CleanupMode::MainAsRoot => instances.settle(ir, &|_, _, _| true),
    }
    drop_empty_templates(ir, module);
    let loops = instances.simplifier.too_long.iter().filter(|&&op| instances.owns(ir, op));
    let spans = IndexSet::<_>::from_iter(loops.map(|&op| ir.span(op))).into_iter();
    context
        .warnings
        .extend(spans.map(|span| Diagnostic::warning(span, "this loop is too long to unroll")));
    Ok(())
}

/// Returns the definitions for the next round.
fn round(
    ir: &mut Ir,
    instances: &mut Instances,
    refiner: &mut Refiner,
    mut pending: Vec<OpId>,
) -> Vec<OpId> {
    instances.instantiate_structs(ir, &pending);
    let structs = instances.fresh.len();
    pending.extend(&instances.fresh);
    pending.iter().for_each(|&definition| instances.instantiate_calls(ir, definition));
    pending.extend(&instances.fresh[structs..]);
    let mut next: IndexSet<OpId> = instances.fresh.drain(..).collect();
    for definition in pending {
        instances.simplifier.simplify(ir, definition, &mut instances.budget);
        next.extend(refiner.refine(ir, instances, definition, Open::AffineMaps));
    }
    next.into_iter().collect()
}

/// A template without parameters has no instances, so its expressions are computed in place.
fn inline_constant_exprs(
    ir: &mut Ir,
    instances: &mut Instances,
    template: Template,
    users: &[OpId],
) {
    if template.params(ir).next().is_some() || template.exprs(ir).next().is_none() {
        return;
    }
    let mut bindings = Bindings::default();
    for expr in Vec::from_iter(template.exprs(ir)) {
        let none = Bindings::default();
        if let Some(value) = instances.simplifier.evaluate(ir, expr, &none, &mut instances.budget) {
            bindings.insert(expr.name(ir), value);
            ir.detach(expr.id());
        }
    }
    users.iter().for_each(|&user| substitute(ir, user, &bindings));
}

/// Removes dead code, and with it the arrays that are only ever written.
fn drop_unread_arrays(ir: &mut Ir, module: OpId) {
    dead_code::remove(ir, module);
    let is_store = |op| ir.is::<array::Write>(op) || ir.is::<array::Insert>(op);
    let ops = ir.descendants(module);
    let reads = ops.iter().flat_map(|&op| &ir.operands(op)[usize::from(is_store(op))..]);
    let is_new = |&value: &_| ir.defining_op(value).is_some_and(|op| ir.is::<array::New>(op));
    let read: FxHashSet<_> = reads.copied().filter(is_new).collect();
    let is_unread = |array| is_new(&array) && !read.contains(&array);
    let idle =
        Vec::from_iter(ops.iter().filter(|&&op| is_store(op) && is_unread(ir.operands(op)[0])));
    if !idle.is_empty() {
        idle.into_iter().for_each(|&op| ir.detach(op));
        dead_code::remove(ir, module);
    }
}
