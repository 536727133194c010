//! `llzk-compute-constrain-to-product`: a struct gets a `@product` that runs `@compute` and then
//! `@constrain` on its result. The circuit that is built does not change.

use llzk_dialects::function::{
    ALLOW_NON_NATIVE, COMPUTE, CONSTRAIN, Call, FuncDef, PRODUCT, Return,
};
use llzk_dialects::llzk;
use llzk_dialects::structs::{self, DERIVED, StructDef};
use llzk_ir::{Attr, AttrKind, Builder, Diagnostic, Ir, OpId, OpView, Rewriter, Symbols};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{homes, is_separable, sibling};
use crate::inline::{copy_body, only_block};
use crate::support::call_graph::CallGraph;
use crate::support::conditions::PRODUCT_SOURCE;
use crate::support::copies;
use crate::support::objects::Objects;
use crate::support::symbols::{definitions, under_contract};
use crate::{Context, Outcome, pass};

pass! {
    /// Gives a struct, and those that it constrains, a `@product` made of `@compute` and `@constrain`.
    ///
    /// Each op is marked with the function that it comes from, in `product_source`. Calls to a
    /// subcomponent's two functions become one to its `@product` if both are passed the same
    /// arguments of their caller and are outside all branches and loops.
    ComputeConstrainToProduct = "llzk-compute-constrain-to-product" {
        /// The name of the struct to start from.
        root_struct "root-struct": String = "Main".into(),
        /// Remove each `@compute` and `@constrain` that nothing calls any more.
        replace "replace": bool = false,
    }
    run: run
}

fn run(options: &ComputeConstrainToProduct, context: &mut Context<'_>) -> Outcome {
    let (symbols, root, name) = (context.symbols(), context.target, &options.root_struct);
    let ir = &mut *context.ir;
    let refuse = |op, why: &str| vec![Diagnostic::error(ir.span(op), format!("{why} `@{name}`"))];
    let start =
        definitions::<StructDef>(ir, root).into_iter().rfind(|def| ir[def.name(ir)] == *name);
    let start = start.ok_or_else(|| refuse(root, "there is no struct"))?;
    let Some(constrain) = start.function(ir, CONSTRAIN) else { return Ok(()) };

    let graph = CallGraph::new(ir, &symbols, root);
    let reached: FxHashSet<FuncDef> = graph.reachable([constrain]).into_iter().collect();
    let mut products = FxHashSet::default();
    for function in graph.bottom_up().filter(|function| reached.contains(function)) {
        if let Some(def) =
            function.parent_struct(ir).filter(|it| it.function(ir, PRODUCT).is_none())
        {
            if join(ir, &symbols, def).is_none() {
                let why = "this struct gets no `@product`, because a member has that name or a function is not one block";
                context.warnings.push(Diagnostic::warning(ir.span(def.id()), why));
                continue;
            }
            products.insert(def);
        }
    }
    if options.replace {
        remove_halves(ir, root, products);
    }
    Ok(())
}

/// Makes a `@product`. `None` unless the struct has both functions, each of one block, and the name is free.
pub(super) fn join(ir: &mut Ir, symbols: &Symbols, def: StructDef) -> Option<FuncDef> {
    if def.members(ir).any(|member| ir[member.name(ir)] == *PRODUCT) {
        return None;
    }
    let product = build_product(ir, def)?;
    copies::settle(ir, product.id(), &mut Rewriter::default());
    align_calls(ir, symbols, product);
    Some(product)
}

/// Leaves these structs with only their products, where nothing needs their other functions.
pub(super) fn remove_halves(ir: &mut Ir, module: OpId, mut replaced: FxHashSet<StructDef>) {
    let module = ir.ancestors(module).last().unwrap_or(module);
    replaced
        .retain(|def| def.function(ir, PRODUCT).is_some_and(|product| is_separable(ir, product)));
    let symbols = &Symbols::new(ir, module);
    let specified = under_contract(ir, symbols, module);
    replaced.retain(|def| {
        definitions::<FuncDef>(ir, def.id()).iter().all(|it| !specified.contains(&it.id()))
            && !specified.contains(&def.id())
    });
    let half_of = |function: FuncDef| {
        function.parent_struct(ir).filter(|_| !function.is_struct_function(ir, PRODUCT))
    };
    let mut staying = definitions::<FuncDef>(ir, module);
    staying.retain(|&function| half_of(function).is_none_or(|def| !replaced.contains(&def)));
    while let Some(function) = staying.pop() {
        for call in ir.descendants(function.id()).into_iter().filter_map(|op| ir.cast::<Call>(op)) {
            // A call through a template's parameter could be to any struct.
            let Some(callee) = call.target(ir, symbols) else { return };
            if let Some(def) = half_of(callee).filter(|def| replaced.remove(def)) {
                staying
                    .extend([COMPUTE, CONSTRAIN].iter().filter_map(|name| def.function(ir, name)));
            }
        }
    }
    for function in replaced
        .into_iter()
        .flat_map(|def| definitions::<FuncDef>(ir, def.id()))
        .collect::<Vec<_>>()
    {
        match function.is_struct_function(ir, PRODUCT) {
            true => ir.set_discardable_attr(function.id(), DERIVED, None),
            false => ir.detach(function.id()),
        }
    }
}

fn build_product(ir: &mut Ir, def: StructDef) -> Option<FuncDef> {
    let (compute, constrain) = (def.function(ir, COMPUTE)?, def.function(ir, CONSTRAIN)?);
    let (first, second) = (only_block(ir, compute)?, only_block(ir, constrain)?);
    for (function, name) in [(compute, COMPUTE), (constrain, CONSTRAIN)] {
        let source = Some(ir.string_attr(name));
        ir.descendants(function.id())
            .into_iter()
            .for_each(|op| ir.set_discardable_attr(op, PRODUCT_SOURCE, source));
    }
    let (name, ty, attributes) =
        (ir.name(PRODUCT), compute.ty(ir), argument_attributes(ir, compute, constrain));
    let inputs = ir.signature(ty).0.to_vec();
    let builder = &mut Builder::before(ir, compute.id());
    let product = FuncDef::build(builder, name, ty, attributes, None);
    let block = builder.ir.add_block(product.body(builder.ir), &inputs);
    let (arguments, builder) = (builder.ir.arguments(block).to_vec(), &mut builder.at_end(block));
    let instance = copy_body(builder, first, &arguments, &mut Default::default());
    copy_body(builder, second, &[&instance, &arguments[..]].concat(), &mut Default::default());
    Return::build(builder, &instance);

    ir.set_discardable_attr(product.id(), DERIVED, Some(Attr::UNIT));
    let is_non_native =
        compute.allows(ir, ALLOW_NON_NATIVE) || constrain.allows(ir, ALLOW_NON_NATIVE);
    ir.set_discardable_attr(product.id(), ALLOW_NON_NATIVE, is_non_native.then_some(Attr::UNIT));
    product.spell_out_permissions(ir);
    Some(product)
}

/// The attributes of the product's arguments. Only `@constrain` says which are public.
fn argument_attributes(ir: &mut Ir, compute: FuncDef, constrain: FuncDef) -> Option<Attr> {
    compute.arg_attrs(ir).or(constrain.arg_attrs(ir))?;
    let merged = (0..ir.signature(compute.ty(ir)).0.len()).map(|position| {
        let [own, other] =
            [(compute, position), (constrain, position + 1)].map(|(function, at)| {
                let entries = function.arg_attrs(ir).and_then(|all| ir.elements(all).get(at));
                entries.map_or(&[][..], |&it| ir.entries(it))
            });
        let own = own.iter().filter(|(key, _)| &ir[*key] != llzk::PUB);
        let entries: FxHashMap<_, _> = other.iter().chain(own).copied().collect();
        ir.dictionary(entries.into_iter().collect())
    });
    let merged = merged.collect();
    Some(ir.attr(AttrKind::Array(merged)))
}

/// Joins a call to `@compute` with the one to `@constrain` on the member that holds its result.
///
/// The arguments must be the very same values. A constraint on a member is not one on the value that
/// was computed for it, so a call that is passed a member stays.
fn align_calls(ir: &mut Ir, symbols: &Symbols, product: FuncDef) {
    let Some(own) = product.self_value(ir) else { return };
    let (objects, homes) = (Objects::new(ir, product.id()), homes(ir, product, own));
    let stored: FxHashMap<_, _> =
        homes.into_iter().map(|(value, it)| (it.member(ir), value)).collect();
    for check in ir.children(product.id()).filter_map(|op| ir.cast::<Call>(op)).collect::<Vec<_>>()
    {
        if let [child, args @ ..] = check.args(ir)
            && check.is_struct_constrain(ir, symbols)
            && let Some(read) = ir.defining_op(*child).and_then(|op| ir.cast::<structs::Read>(op))
            && read.component(ir) == own
            && read.table_offset(ir).is_none()
            && let Some(&made) = stored.get(&read.member(ir))
            && let Some(make) = ir.defining_op(made).and_then(|op| ir.cast::<Call>(op))
            && make.is_struct_compute(ir, symbols)
            && make
                .target(ir, symbols)
                .and_then(|it| it.parent_struct(ir))
                .is_some_and(|def| def.function(ir, PRODUCT).is_some())
            && make.args(ir) == args
            && !check.args(ir).iter().chain([&made]).any(|&value| objects.is_written(value))
        {
            let callee = sibling(ir, make.callee(ir), PRODUCT);
            ir.set(make.id(), "callee", callee);
            ir.set_discardable_attr(make.id(), PRODUCT_SOURCE, None);
            ir.detach(check.id());
        }
    }
}
