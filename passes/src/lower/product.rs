//! `llzk-compute-constrain-to-product`: a struct gets a `@product` that runs `@compute` and then
//! `@constrain` on its result. The two stay, so the circuit that is built does not change.

use llzk_dialects::function::{
    ALLOW_NON_NATIVE, COMPUTE, CONSTRAIN, Call, FuncDef, PRODUCT, Return,
};
use llzk_dialects::structs::{self, DERIVED, StructDef};
use llzk_ir::{Attr, BlockId, Builder, Diagnostic, Ir, OpView, Rewriter, Symbols, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::inline::{copy_body, only_block};
use crate::support::call_graph::CallGraph;
use crate::support::conditions::PRODUCT_SOURCE;
use crate::support::copies;
use crate::support::objects::Objects;
use crate::support::symbols::{definitions, member_name};
use crate::{Context, Outcome, pass};

pass! {
    /// Gives a struct, and those that it constrains, a `@product` made of `@compute` and `@constrain`.
    ///
    /// Each op is marked with the function that it comes from, in `product_source`. Calls to a
    /// subcomponent's two functions become one to its `@product` if they plainly have the same
    /// arguments and are outside all branches and loops.
    ComputeConstrainToProduct = "llzk-compute-constrain-to-product" {
        /// The name of the struct to start from.
        root_struct "root-struct": String = "Main".into(),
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
    let constrain = start.function(ir, CONSTRAIN);
    let constrain = constrain.ok_or_else(|| refuse(start.id(), "there is no `@constrain` in"))?;

    let graph = CallGraph::new(ir, &symbols, root);
    let reached: FxHashSet<FuncDef> = graph.reachable([constrain]).into_iter().collect();
    let (mut products, rewriter) = (FxHashMap::default(), &mut Rewriter::default());
    for function in graph.bottom_up().filter(|function| reached.contains(function)) {
        if let Some(def) =
            function.parent_struct(ir).filter(|it| it.function(ir, PRODUCT).is_none())
        {
            let Some((product, block)) = build_product(ir, def) else {
                let why = "this struct gets no `@product`, because a function is not one block";
                context.warnings.push(Diagnostic::warning(ir.span(def.id()), why));
                continue;
            };
            copies::settle(ir, product.id(), rewriter);
            align_calls(ir, &symbols, block, &products);
            products.insert(def, product);
        }
    }
    Ok(())
}

fn build_product(ir: &mut Ir, def: StructDef) -> Option<(FuncDef, BlockId)> {
    let (compute, constrain) = (def.function(ir, COMPUTE)?, def.function(ir, CONSTRAIN)?);
    let (first, second) = (only_block(ir, compute)?, only_block(ir, constrain)?);
    for (function, name) in [(compute, COMPUTE), (constrain, CONSTRAIN)] {
        let source = Some(ir.string_attr(name));
        ir.descendants(function.id())
            .into_iter()
            .for_each(|op| ir.set_discardable_attr(op, PRODUCT_SOURCE, source));
    }
    let (name, ty, attributes) = (ir.name(PRODUCT), compute.ty(ir), compute.arg_attrs(ir));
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
    Some((product, block))
}

/// Joins a call to `@compute` with the one to `@constrain` on its result and the same arguments.
fn align_calls(
    ir: &mut Ir,
    symbols: &Symbols,
    block: BlockId,
    products: &FxHashMap<StructDef, FuncDef>,
) {
    let objects = Objects::new(ir, ir.owner(ir.region_of(block)));
    let (mut members, mut reads) = (FxHashMap::default(), FxHashMap::<Value, Value>::default());
    for op in ir.ops(block).collect::<Vec<_>>() {
        let origin = |value: &Value| *reads.get(value).unwrap_or(value);
        if let Some(write) = ir.cast::<structs::Write>(op) {
            members.insert(member_name(ir, op), (write.component(ir), origin(&write.value(ir))));
        } else if let Some(read) =
            ir.cast::<structs::Read>(op).filter(|it| it.table_offset(ir).is_none())
        {
            let stored = members.get(&member_name(ir, op)).filter(|it| it.0 == read.component(ir));
            reads.extend(stored.map(|stored| (read.result(ir), stored.1)));
        } else if let Some(check) =
            ir.cast::<Call>(op).filter(|it| it.is_struct_constrain(ir, symbols))
        {
            let given: Vec<Value> = check.args(ir).iter().map(origin).collect();
            let make = ir.defining_op(given[0]).and_then(|op| ir.cast::<Call>(op));
            let def = make.and_then(|make| make.target(ir, symbols)?.parent_struct(ir));
            if let Some((make, product)) = make.zip(def.and_then(|def| products.get(&def)))
                && make.is_struct_compute(ir, symbols)
                && make.args(ir) == &given[1..]
                && !given.iter().chain(check.args(ir)).any(|&value| objects.is_written(value))
            {
                let mut path = ir[make.callee(ir)].to_vec();
                path.pop();
                path.push(product.name(ir));
                let path = ir.path(&path);
                ir.set(make.id(), "callee", path);
                ir.set_discardable_attr(make.id(), PRODUCT_SOURCE, None);
                ir.detach(op);
            }
        } else {
            for inner in ir.descendants(op).into_iter().filter(|&it| ir.is::<structs::Write>(it)) {
                members.remove(&member_name(ir, inner));
            }
        }
    }
}
