//! `llzk-r1cs-lowering`: replaces the module's contents by `r1cs.circuit` ops.
//!
//! It is `llzk build -O0` with the rows spelled as ops, so it takes any circuit that `llzk build`
//! takes, and needs no other pass first. The wires are those of `llzk-witgen --output-wtns`.

pub(crate) mod spelled;

use llzk_dialects::builtin::Module;
use llzk_dialects::llzk;
use llzk_dialects::structs::StructDef;
use llzk_eval::{Circuit, Limits, Options};
use llzk_ir::{Builder, Diagnostic, Ir, OpId, OpView, Position, Type, TypeKind, Verdict};
use llzk_r1cs::{OptLevel, System, dialect};

use crate::lower::separated;
use crate::{Context, Outcome, pass};

pass! {
    /// Lowers the main struct to an `r1cs.circuit`, which replaces everything in the module.
    ///
    /// Without `llzk.main`, each struct outside a template becomes a circuit. Every signal is kept.
    /// If the result holds only in the source's field, the module records its prime as `r1cs.prime`.
    R1csLowering = "llzk-r1cs-lowering" {}
    run: lower
}

pass! {
    /// The same as `llzk-r1cs-lowering`, which needs no preparation.
    FullR1csLowering = "llzk-full-r1cs-lowering" {}
    pipeline: |_, context| context.run(&R1csLowering {})
}

/// What `llzk build -O0` makes of `main`, or else of the module's `llzk.main`.
pub(crate) fn compile(
    ir: &Ir,
    module: Module,
    main: Option<Type>,
    limits: Limits,
) -> Verdict<(Circuit, System)> {
    let options = Options { main, limits, ..Options::default() };
    let mut circuit = llzk_eval::elaborate(&*separated(ir, module.id())?, module, &options)?;
    let system = llzk_r1cs::lower(&mut circuit, OptLevel::O0, options.limits)?;
    Ok((circuit, system))
}

/// The module's `llzk.main`, or else each struct outside a template.
pub(crate) fn mains(ir: &mut Ir, module: Module) -> Vec<Type> {
    if let Some(main) = llzk::main_type(ir, module.id()) {
        return vec![main];
    }
    let structs: Vec<OpId> =
        ir.children(module.id()).filter(|&op| ir.is::<StructDef>(op)).collect();
    let own_type = |def| {
        let name = ir.path(&ir.qualified_name(def));
        ir.ty(TypeKind::Struct { name, params: None })
    };
    structs.into_iter().map(own_type).collect()
}

fn lower(_: &R1csLowering, context: &mut Context<'_>) -> Outcome {
    let (ir, module) = (&mut *context.ir, context.module);
    let replaced: Vec<OpId> =
        ir.children(module.id()).filter(|&op| !ir.is::<llzk_dialects::r1cs::Circuit>(op)).collect();
    let mains = mains(ir, module);
    if mains.is_empty() && !replaced.is_empty() {
        return Err(vec![Diagnostic::error(
            ir.span(module.id()),
            "the module needs `llzk.main` to say what to lower",
        )]);
    }

    let names_field = ir.all_types().any(|ty| matches!(ty, TypeKind::Felt { field: Some(_) }));
    for main in mains {
        let (mut circuit, system) =
            compile(ir, module, Some(main), context.limits).map_err(|error| vec![error])?;
        context.warnings.append(&mut circuit.warnings);

        let (main, end) = (&circuit.instances[circuit.main], Position::End(module.block(ir)));
        let has_large_coefficient =
            dialect::emit(&mut Builder::new(ir, end, main.span), &circuit, &system);
        if names_field || has_large_coefficient || !main.is_polynomial {
            let prime = ir.string_attr(&circuit.field.prime().to_string());
            ir.set_discardable_attr(module.id(), dialect::PRIME, Some(prime));
        }
    }

    replaced.into_iter().for_each(|op| ir.detach(op));
    let language = ir.string_attr("r1cs");
    ir.set_discardable_attr(module.id(), llzk::LANG, Some(language));
    ir.set_discardable_attr(module.id(), llzk::MAIN, None);
    Ok(())
}
