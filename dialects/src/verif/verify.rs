use llzk_ir::{Ir, Name, OpId, OpView, Property, Scope, Trait, Type, Verdict, require};

use super::{Contract, Include, Invariant, LOOP_LABEL, Old, Step, StepYield, influence};
use crate::function::syntax::{Slot, slots};
use crate::function::verify_call::Site;
use crate::function::{self, ARG_NAME, CONSTRAIN, FuncDef, PRODUCT};
use crate::poly::Template;
use crate::resolve::{self, Found};
use crate::structs::StructDef;
use crate::{checks, map_operands, scf};

pub fn contract(scope: &Scope<'_>, op: Contract) -> Verdict {
    let ir = scope.ir;
    function::verify::signature(scope, op.ty(ir), op.arg_attrs(ir), None)?;
    require!(
        scope,
        ir.discardable_attr(op.id(), ARG_NAME).is_none(),
        "has `{ARG_NAME}` in the wrong place"
    );
    let mut is_definition = |inner| inner != op.id() && ir.def(inner).has(Trait::Symbol);
    if let Some(op) = checks::find_within(ir, op.id(), &mut is_definition) {
        return Err(Scope { op, ..*scope }.error("cannot be inside a contract"));
    }

    let found = resolve::any_symbol(scope, op.target(ir))?;
    let (target, template) = (found.symbol, Template::enclosing(ir, op.id()));
    let note = "the target is defined here";
    let Some(wanted) = interface(ir, target) else {
        return Err(scope
            .error("needs a struct or a free function as its target")
            .note(ir.span(target), note));
    };
    require!(
        scope,
        template.is_none() || template == Template::enclosing(ir, target),
        "is in a template, so its target must be in the same one";
        target => note
    );
    let (inputs, results) = ir.signature(op.ty(ir));
    let own = || slots(ir, inputs, op.arg_attrs(ir));
    let mut unifier = found.unifier(ir).recording();
    require!(
        scope,
        results.is_empty()
            && inputs.len() == wanted.len()
            && own().zip(&wanted).all(|(own, wanted)| unifier.types(own.ty, wanted.ty))
            && !unifier.has_conflict(),
        "needs its arguments to have the types of its target's";
        target => note
    );
    require!(
        scope,
        own().zip(&wanted).all(|(own, wanted)| own.attributes == wanted.attributes),
        "needs its arguments to have the attributes of its target's";
        target => note
    );
    let inputs =
        ir.cast::<FuncDef>(target).map_or(inputs, |function| ir.signature(function.ty(ir)).0);
    influence::check(scope, op, inputs.len())
}

/// The arguments that a contract for `target` takes.
fn interface(ir: &Ir, target: OpId) -> Option<Vec<Slot>> {
    let parts = |function: FuncDef| {
        let (inputs, results) = ir.signature(function.ty(ir));
        (slots(ir, inputs, function.arg_attrs(ir)), slots(ir, results, function.res_attrs(ir)))
    };
    let Some(def) = ir.cast::<StructDef>(target) else {
        let (inputs, results) =
            parts(ir.cast(target).filter(|it: &FuncDef| it.parent_struct(ir).is_none())?);
        return Some(inputs.chain(results).collect());
    };
    let (inputs, results) = parts(def.function(ir, CONSTRAIN).or(def.function(ir, PRODUCT))?);
    Some(results.map(|instance| Slot { attributes: None, ..instance }).chain(inputs).collect())
}

pub fn include(scope: &Scope<'_>, op: Include) -> Verdict {
    let ir = scope.ir;
    in_contract(scope, op)?;
    map_operands::check_groups(scope)?;
    let Found { symbol: callee, prefix } = resolve::symbol::<Contract>(scope, op.callee(ir))?;
    let site = Site { args: op.args(ir), results: &[], template_args: op.template_args(ir) };
    site.check(scope, Found { symbol: callee.id(), prefix }, callee.ty(ir))
}

pub fn invariant(scope: &Scope<'_>, op: Invariant) -> Verdict {
    let (ir, label) = (scope.ir, op.loop_name(scope.ir));
    let target = resolve::any_symbol(scope, checks::inside::<Contract>(scope)?.target(ir))?.symbol;
    let mut loops = Vec::new();
    ir.walk(target, &mut |inner| {
        if Name::read(ir, ir.discardable_attr(inner, LOOP_LABEL)) == Some(label) {
            loops.extend(loop_arguments(ir, inner));
        }
    });
    require!(
        scope,
        loops.len() == 1,
        "needs one loop labelled `{}` in the target, not {}",
        ir.show(label),
        loops.len()
    );
    require!(
        scope,
        op.loop_arg_types(ir) == loops[0],
        "needs its arguments to have the types of the loop's"
    );
    checks::arguments_are(scope, op.body(ir), loops[0].iter().copied())
}

fn loop_arguments(ir: &Ir, op: OpId) -> Option<Vec<Type>> {
    let operands = ir.types_of(ir.operands(op));
    // The counter has the type of the bounds.
    let counter = ir.cast::<scf::For>(op).map(|op| ir.type_of(op.lower(ir)));
    (counter.is_some() || ir.is::<scf::While>(op))
        .then(|| counter.into_iter().chain(operands).collect())
}

pub fn step(scope: &Scope<'_>, op: Step) -> Verdict {
    in_invariant(scope, op)?;
    checks::no_arguments(scope, op)?;
    checks::ends_with::<StepYield>(scope, scope.ir.blocks(op.body(scope.ir))[0]).map(drop)
}

pub fn old(scope: &Scope<'_>, op: Old) -> Verdict {
    checks::inside::<Step>(scope)?;
    checks::all_same(scope, op)
}

pub fn in_contract(scope: &Scope<'_>, _: impl OpView) -> Verdict {
    checks::inside::<Contract>(scope).map(drop)
}

pub fn in_invariant(scope: &Scope<'_>, _: impl OpView) -> Verdict {
    checks::inside::<Invariant>(scope).map(drop)
}
