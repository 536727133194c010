//! Any circuit that `llzk build` takes, as modules that assert its unoptimised rows.
//!
//! These are the rows that `llzk audit` reads, so Picus is asked the same question.

use std::convert::Infallible;
use std::ops::{ControlFlow, Range};

use cranelift_entity::EntityRef;
use llzk_dialects::builtin::Module;
use llzk_dialects::func;
use llzk_dialects::pcl::{self, Role};
use llzk_eval::Limits;
use llzk_ir::field::{Felt, Field};
use llzk_ir::{Builder, Ir, Name, OpView, Position, Span, TypeKind, UniqueNames, Verdict};
use llzk_rows::unit::UnitId;
use rustc_hash::FxHashMap;

use super::{Lowered, declare};
use crate::r1cs::compile;
use crate::r1cs::spelled::{Interface, NamedUnit, Polynomials, Ring, named_units, terms};

const RING: Ring = Ring {
    constant: |at, value| pcl::Const::build(at, value.into()).result(at.ir),
    add: pcl::Add::def,
    sub: pcl::Sub::def,
    mul: pcl::Mul::def,
    neg: pcl::Neg::def,
};

/// One module with every row.
pub(super) fn flat(ir: &mut Ir, module: Module, limits: Limits) -> Verdict<Lowered> {
    let (circuit, system) = compile(ir, module, None, limits)?;
    let mut names = vec![None; system.counts.wires as usize];
    let _ = system.walk_signals(&circuit, |signal| {
        if let Some(wire) = signal.wire {
            names[wire.index()] = signal.name.strip_prefix("main.").map(str::to_owned);
        }
        ControlFlow::<Infallible>::Continue(())
    });
    let main = &circuit.instances[circuit.main];
    let (name, interface) = (ir.name(&main.name), Interface::of_main(&circuit, &system));
    let names = names.iter().map(Option::as_deref);
    let mut body = Body::new(ir, name, main.span, circuit.field, interface, names);
    let Ok(()) = system.try_for_each_row(|row| {
        body.assert(row.map(|side| side.iter().map(|&(wire, coeff)| (wire.index(), coeff))));
        Ok::<_, Infallible>(())
    });
    Ok(Lowered { field: circuit.field, modules: vec![body.finish()], warnings: circuit.warnings })
}

/// One module for each distinct instance, which calls those of its children.
pub(super) fn by_instance(ir: &mut Ir, module: Module, limits: Limits) -> Verdict<Lowered> {
    let (circuit, system) = compile(ir, module, None, limits)?;
    let (units, felt) = (&system.library.units, ir.ty(TypeKind::PclFelt));
    let (mut modules, mut module_names) =
        (FxHashMap::<UnitId, Name>::default(), UniqueNames::default());
    let mut lowered = Vec::new();
    for NamedUnit { instance: id, unit: unit_id, names } in named_units(&circuit, &system) {
        let (instance, unit) = (&circuit.instances[id], &units[unit_id]);
        let name = ir.name(&module_names.fresh(&instance.name));
        let interface = match id == circuit.main {
            true => Interface::of_main(&circuit, &system),
            false => Interface {
                inputs: (1..unit.bound_ports).collect(),
                outputs: unit.bound_ports..unit.ports.len(),
            },
        };
        let names = names.iter().map(Option::as_deref);
        let mut body = Body::new(ir, name, instance.span, circuit.field, interface, names);

        for child in &unit.children {
            let (placed, sums) = (&units[child.unit], &mut body.sums);
            let binding = |port| terms(&system, &unit.bindings[child.bindings + port]);
            let args = (1..placed.bound_ports).map(|port| sums.sum(binding(port)));
            let (args, exposed) = (Vec::from_iter(args), placed.bound_ports..placed.ports.len());
            let callee = sums.at.ir.path(&[modules[&child.unit]]);
            let call = func::Call::build(&mut sums.at, &args, callee, &vec![felt; exposed.len()]);
            // An output that none of the child's rows mentions is bound to nothing, and stays free.
            for (port, result) in exposed.zip(call.results(sums.at.ir).to_vec()) {
                if binding(port).len() > 0 {
                    let copy = sums.sum(binding(port));
                    pcl::Assert::equal(&mut sums.at, copy, result);
                }
            }
        }
        unit.rows.iter().for_each(|row| body.assert(row.map(|side| terms(&system, side))));
        lowered.push(body.finish());
        modules.insert(unit_id, name);
    }
    Ok(Lowered { field: circuit.field, modules: lowered, warnings: circuit.warnings })
}

/// A module under construction.
struct Body<'a> {
    sums: Polynomials<'a>,
    function: func::Func,
    outputs: Range<usize>,
}

impl<'a> Body<'a> {
    /// `signals` has an entry for every variable: its name, unless it is a helper.
    fn new<'n>(
        ir: &'a mut Ir,
        name: Name,
        span: Span,
        field: Field,
        Interface { inputs, outputs }: Interface,
        signals: impl Iterator<Item = Option<&'n str>>,
    ) -> Self {
        let function = declare(ir, name, span, inputs.len(), outputs.len());
        let types = ir.signature(function.ty(ir)).0.to_vec();
        let block = ir.add_block(function.body(ir), &types);
        let arguments = FxHashMap::from_iter(inputs.into_iter().zip(ir.arguments(block).to_vec()));
        let mut sums = Polynomials::new(Builder::new(ir, Position::End(block), span), RING, field);
        let mut names = UniqueNames::default();
        for (number, signal) in signals.enumerate().skip(1) {
            let variable = arguments.get(&number).copied().unwrap_or_else(|| {
                let name = sums.at.ir.name(&names.fresh(signal.unwrap_or("_helper")));
                let role = if outputs.contains(&number) { Role::Output } else { Role::Internal };
                pcl::Var::build(&mut sums.at, name, role).result(sums.at.ir)
            });
            sums.variables.push(variable);
        }
        Self { sums, function, outputs }
    }

    /// Asserts `A·B = C`.
    fn assert(&mut self, sides: [impl ExactSizeIterator<Item = (usize, Felt)>; 3]) {
        let ([a, b, c], sums) = (sides, &mut self.sums);
        let product = if a.len() == 0 || b.len() == 0 {
            sums.constant(Felt::ZERO)
        } else {
            let (a, b) = (sums.sum(a), sums.sum(b));
            pcl::Mul::build(&mut sums.at, a, b).result(sums.at.ir)
        };
        let c = sums.sum(c);
        pcl::Assert::equal(&mut sums.at, product, c);
    }

    fn finish(mut self) -> func::Func {
        func::Return::build(&mut self.sums.at, &self.sums.variables[self.outputs]);
        self.function
    }
}
