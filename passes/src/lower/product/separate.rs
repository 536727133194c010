//! Giving a struct that has only `@product` a `@compute` and a `@constrain`, so that it can be built.
//!
//! Each is a copy of the product without the effects of the other half, and without the code that is
//! then dead. If that would leave a gap, the struct is refused: no constraint is ever dropped.

use std::borrow::Cow;

use llzk_dialects::function::{
    ALLOW_CONSTRAINT, ALLOW_WITNESS, COMPUTE, CONSTRAIN, Call, FuncDef, PRODUCT, Return,
};
use llzk_dialects::structs::{self, DERIVED, StructDef};
use llzk_dialects::{boolean, cf, llzk};
use llzk_ir::{
    Attr, AttrKind, Builder, Diagnostic, Ir, OpId, OpView, Position, Rewriter, Symbols, Trait,
    Value, Verdict,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Half, half_of, homes, is_separable, sibling};
use crate::inline::only_block;
use crate::pass;
use crate::support::call_graph::CallGraph;
use crate::support::conditions::PRODUCT_SOURCE;
use crate::support::dead_code;
use crate::support::objects::written_by;
use crate::support::symbols::{definitions, main_structs};

pass! {
    /// Gives each struct that has only `@product` a `@compute` and a `@constrain`, as `llzk build` does.
    ProductToComputeConstrain = "llzk-product-to-compute-constrain" {}
    run: |_, context| separate_products(context.ir, context.target).map_err(|error| vec![error])
}

fn lone_products(ir: &Ir, module: OpId) -> Vec<FuncDef> {
    let structs = definitions::<StructDef>(ir, module).into_iter();
    structs
        .filter(|def| def.function(ir, COMPUTE).is_none())
        .filter_map(|def| def.function(ir, PRODUCT))
        .collect()
}

/// The IR after [`separate_products`], which is a copy only if there is anything to do.
pub fn separated(ir: &Ir, module: OpId) -> Verdict<Cow<'_, Ir>> {
    let (ir, refusals) = separated_where_possible(ir, module);
    refusals.into_iter().next().map_or(Ok(ir), Err)
}

/// Like [`separated`], with the reason for each struct that stays.
pub fn separated_where_possible(ir: &Ir, module: OpId) -> (Cow<'_, Ir>, Vec<Diagnostic>) {
    let mut ir = Cow::Borrowed(ir);
    let is_needless = lone_products(&ir, module).is_empty();
    let refusals = if is_needless { Vec::new() } else { separate_each(ir.to_mut(), module) };
    (ir, refusals)
}

/// A struct that cannot be separated stays. That is an error unless there is a main that needs none.
pub fn separate_products(ir: &mut Ir, module: OpId) -> Verdict {
    separate_each(ir, module).into_iter().next().map_or(Ok(()), Err)
}

fn separate_each(ir: &mut Ir, module: OpId) -> Vec<Diagnostic> {
    let (products, mut refusals) = (lone_products(ir, module), Vec::new());
    if products.is_empty() {
        return refusals;
    }
    let symbols = Symbols::new(ir, ir.ancestors(module).last().unwrap_or(module));
    let mains = main_structs(ir, &symbols, module);
    let starts = mains.iter().flat_map(|main| definitions::<FuncDef>(ir, main.id()));
    let needed = FxHashSet::from_iter(CallGraph::new(ir, &symbols, module).reachable(starts));
    for product in products {
        match halves(ir, &symbols, product) {
            Ok(()) => ir.set_discardable_attr(product.id(), DERIVED, Some(Attr::UNIT)),
            Err(error) if mains.is_empty() || needed.contains(&product) => refusals.push(error),
            Err(_) => {}
        }
    }
    refusals
}

fn halves(ir: &mut Ir, symbols: &Symbols, product: FuncDef) -> Verdict {
    if !is_separable(ir, product) {
        let message = "a `@product` must be one block that returns the result of its `struct.new`";
        return Err(Diagnostic::error(ir.span(product.id()), message));
    }
    let [compute, constrain] = [COMPUTE, CONSTRAIN].map(|name| {
        let copy =
            Builder::before(ir, product.id()).clone_op(product.id(), &mut Default::default());
        let name = ir.name(name);
        ir.set(copy, "sym_name", name);
        ir.cast::<FuncDef>(copy).expect("it is a copy of a function")
    });
    let outcome =
        keep_witness(ir, symbols, compute).and_then(|()| keep_constraints(ir, symbols, constrain));
    for function in [compute, constrain] {
        function.spell_out_permissions(ir);
        ir.descendants(function.id())
            .into_iter()
            .for_each(|op| ir.set_discardable_attr(op, PRODUCT_SOURCE, None));
        if outcome.is_err() {
            ir.detach(function.id());
        }
    }
    outcome
}

/// The function that a call names in a struct, or in a parameter that stands for one.
fn method<'a>(ir: &'a Ir, symbols: &Symbols, op: OpId) -> Option<&'a str> {
    let call = ir.cast::<Call>(op)?;
    let is_method =
        call.target(ir, symbols).is_none_or(|callee| callee.parent_struct(ir).is_some());
    is_method.then(|| &ir[ir.leaf(call.callee(ir))])
}

/// Whether `op` may only be in a function with this permission.
fn needs(ir: &Ir, symbols: &Symbols, op: OpId, permission: &str) -> bool {
    let (own, function) = match permission {
        ALLOW_WITNESS => (Trait::WitnessGen, COMPUTE),
        _ => (Trait::ConstraintGen, CONSTRAIN),
    };
    let callee = ir.cast::<Call>(op).and_then(|call| call.target(ir, symbols));
    ir.def(op).has(own)
        || method(ir, symbols, op) == Some(function)
        || callee.is_some_and(|it| it.allows(ir, permission))
}

/// Whether `op` is an effect of one half, which is more than a write to a local array or pod.
fn is_effect_of(ir: &Ir, op: OpId, half: Half) -> bool {
    half_of(ir, op) == Some(half)
        && ir.regions(op).is_empty()
        && dead_code::has_effect(ir, op)
        && written_by(ir, op).is_none()
}

fn keep_witness(ir: &mut Ir, symbols: &Symbols, compute: FuncDef) -> Verdict {
    let mut foreign = Vec::new();
    for op in ir.descendants(compute.id()) {
        let witnesses = needs(ir, symbols, op, ALLOW_WITNESS);
        if let Some(call) = ir.cast::<Call>(op).filter(|_| method(ir, symbols, op) == Some(PRODUCT))
        {
            let callee = sibling(ir, call.callee(ir), COMPUTE);
            ir.set(op, "callee", callee);
        } else if needs(ir, symbols, op, ALLOW_CONSTRAINT) && witnesses {
            return Err(Diagnostic::error(
                ir.span(op),
                "this both computes and constrains; inline it into the `@product`",
            ));
        } else if needs(ir, symbols, op, ALLOW_CONSTRAINT)
            || (!witnesses && is_effect_of(ir, op, Half::Constrain))
        {
            foreign.push(op);
        }
    }
    remove(ir, compute, &foreign, "the witness needs this result, which only constraint code gives")
}

fn keep_constraints(ir: &mut Ir, symbols: &Symbols, constrain: FuncDef) -> Verdict {
    let Some(block) = only_block(ir, constrain) else { return Ok(()) };
    let Some(end) = ir.last_op(block) else { return Ok(()) };
    let made = ir.operands(end)[0];
    let (own, mut rewriter) = (ir.detached_value(ir.type_of(made)), Rewriter::default());
    ir.set_arguments(block, &[&[own], ir.arguments(block)].concat());
    let inputs: Vec<_> = ir.types_of(ir.arguments(block)).collect();
    let (ty, none) = (ir.function_type(&inputs, &[]), ir.dictionary(Vec::new()));
    ir.set(constrain.id(), "function_type", ty);
    let attrs = constrain.arg_attrs(ir).map(|all| [&[none], ir.elements(all)].concat());
    let attrs = attrs.map(|all| ir.attr(AttrKind::Array(all.into())));
    ir.set(constrain.id(), "arg_attrs", attrs);
    ir.set(constrain.id(), "res_attrs", None::<Attr>);
    ir.detach(end);
    Return::build(&mut Builder::new(ir, Position::End(block), ir.span(constrain.id())), &[]);
    rewriter.replace(made, own);

    let homes = homes(ir, constrain, made);
    let mut foreign = Vec::new();
    for op in ir.descendants(constrain.id()) {
        if let Some(call) = ir.cast::<Call>(op).filter(|_| method(ir, symbols, op) == Some(PRODUCT))
        {
            constrain_child(ir, call, own, &homes, &mut rewriter)?;
            continue;
        }
        let asserts = ir.is::<boolean::Assert>(op) || ir.is::<cf::Assert>(op);
        let is_foreign = needs(ir, symbols, op, ALLOW_WITNESS)
            || is_effect_of(ir, op, Half::Compute)
            || (half_of(ir, op).is_none()
                && (asserts || ir.discardable_attr(op, llzk::LOG).is_some()));
        foreign.extend((is_foreign && !needs(ir, symbols, op, ALLOW_CONSTRAINT)).then_some(op));
    }
    rewriter.apply(ir, constrain.id());
    let why =
        "a constraint depends on this witness code; store its result in a member, and read that";
    remove(ir, constrain, &foreign, why)
}

/// Turns a call to a subcomponent's `@product` into one to the `@constrain` of the member that holds it.
fn constrain_child(
    ir: &mut Ir,
    call: Call,
    own: Value,
    homes: &FxHashMap<Value, structs::Write>,
    rewriter: &mut Rewriter,
) -> Verdict {
    let Some((&child, home)) =
        call.results(ir).first().and_then(|child| homes.get_key_value(child))
    else {
        let message = "the result of this call must be written to a member, once and outside all branches and loops";
        return Err(Diagnostic::error(ir.span(call.id()), message));
    };
    let (member, ty, args) = (ir.leaf(home.member(ir)), ir.type_of(child), call.args(ir).to_vec());
    let callee = sibling(ir, call.callee(ir), CONSTRAIN);
    let builder = &mut Builder::before(ir, call.id());
    let signals = structs::Read::of(builder, own, member, ty).result(builder.ir);
    Call::to_symbol(builder, callee, &[&[signals], &args[..]].concat(), &[], &[], &[]);
    rewriter.replace_op(ir, call.id(), &[signals]);
    Ok(())
}

/// Removes `foreign` and the code that is then dead. Nothing that stays may need their results.
fn remove(ir: &mut Ir, function: FuncDef, foreign: &[OpId], why: &str) -> Verdict {
    let mut gaps = FxHashSet::default();
    for &op in foreign {
        for result in ir.results(op).to_vec() {
            let ty = ir.type_of(result);
            let gap = llzk::NonDet::build(&mut Builder::before(ir, op), ty);
            ir.set_results(gap.id(), &[result]);
            gaps.insert(gap.id());
        }
        ir.detach(op);
    }
    dead_code::remove_with_writes(ir, function.id(), |_, _| true);
    match ir.descendants(function.id()).into_iter().find(|op| gaps.contains(op)) {
        Some(gap) => Err(Diagnostic::error(ir.span(gap), why)),
        None => Ok(()),
    }
}
