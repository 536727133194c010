//! Any circuit that `llzk build` takes, as modules that assert its unoptimised rows.
//!
//! These are the rows that `llzk audit` reads, so Picus is asked the same question.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::{ControlFlow, Range};

use cranelift_entity::{EntityRef, SecondaryMap};
use llzk_dialects::builtin::Module;
use llzk_dialects::func;
use llzk_dialects::pcl::{self, Role};
use llzk_eval::{Circuit, InstanceId, Limits, Part, Shape};
use llzk_ir::field::{Felt, Field};
use llzk_ir::{Builder, Ir, Name, Position, Span, TypeKind, Value, Verdict};
use llzk_r1cs::{Slot, System};
use llzk_rows::linear::Term;
use llzk_rows::unit::UnitId;
use rustc_hash::FxHashMap;

use super::{Lowered, Names, declare};
use crate::r1cs::compile;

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
    let term = |term: &Term| (term.var.index(), system.library.coeffs[term.coeff]);
    let (mut modules, mut module_names) = (FxHashMap::<UnitId, Name>::default(), Names::default());
    let (mut lowered, mut slot_names) = (Vec::new(), SecondaryMap::new());
    for id in circuit.used_instances() {
        let (instance, unit_id) = (&circuit.instances[id], system.units[id].expect("it is used"));
        let (unit, name) = (&units[unit_id], ir.name(&module_names.fresh(&instance.name)));
        let interface = match id == circuit.main {
            true => Interface::of_main(&circuit, &system),
            false => Interface {
                inputs: (1..unit.bound_ports).collect(),
                outputs: unit.bound_ports..unit.ports.len(),
            },
        };
        let mut own = name_slots(&circuit, &system, id, &slot_names);
        let names = unit.slots.iter().map(|slot| own.get(slot).map(String::as_str));
        let names = std::iter::repeat_n(None, unit.bound_ports).chain(names);
        let mut body = Body::new(ir, name, instance.span, circuit.field, interface, names);

        for child in &unit.children {
            let placed = &units[child.unit];
            let binding = |port| &unit.bindings[child.bindings + port];
            let args = (1..placed.bound_ports).map(|port| body.sum(binding(port).iter().map(term)));
            let (args, exposed) = (Vec::from_iter(args), placed.bound_ports..placed.ports.len());
            let callee = body.at.ir.path(&[modules[&child.unit]]);
            let call = func::Call::build(&mut body.at, &args, callee, &vec![felt; exposed.len()]);
            // An output that none of the child's rows mentions is bound to nothing, and stays free.
            for (port, result) in exposed.zip(call.results(body.at.ir).to_vec()) {
                if !binding(port).is_empty() {
                    let copy = body.sum(binding(port).iter().map(term));
                    pcl::Assert::equal(&mut body.at, copy, result);
                }
            }
        }
        unit.rows.iter().for_each(|row| body.assert(row.map(|side| side.iter().map(term))));
        lowered.push(body.finish());
        modules.insert(unit_id, name);
        slot_names[id] =
            unit.exposed_slots().iter().filter_map(|slot| own.remove_entry(slot)).collect();
    }
    Ok(Lowered { field: circuit.field, modules: lowered, warnings: circuit.warnings })
}

/// The names of an instance's signals, and of those that its children have `exposed`.
fn name_slots(
    circuit: &Circuit,
    system: &System,
    id: InstanceId,
    exposed: &SecondaryMap<InstanceId, Vec<(Slot, String)>>,
) -> BTreeMap<Slot, String> {
    let (instance, layout) = (&circuit.instances[id], &system.layouts[id]);
    let (slots, mut parts, mut names) = (layout.slots(), instance.parts.iter(), BTreeMap::new());
    let _ = instance.shape.walk(&mut String::new(), &mut |shape, path| {
        let path = path.strip_prefix('.').unwrap_or(path);
        match matches!(shape, Shape::Signal | Shape::Child).then(|| parts.next()).flatten() {
            Some(&Part::Signal(node)) => names.extend(slots[node].map(|it| (it, path.to_owned()))),
            Some(&Part::Child(child)) => {
                for (slot, name) in &exposed[instance.child(child).instance] {
                    names.insert(layout.children[child] + *slot, format!("{path}.{name}"));
                }
            }
            None => {}
        }
        ControlFlow::<Infallible>::Continue(())
    });
    names
}

/// Which variables, by number, a module takes and gives.
struct Interface {
    inputs: Vec<usize>,
    outputs: Range<usize>,
}

impl Interface {
    /// The inputs are in the order of main's arguments, where its wires have public ones first.
    fn of_main(circuit: &Circuit, system: &System) -> Self {
        let positions = circuit.inputs_in_wire_order().into_iter().flat_map(|(_, scalars)| scalars);
        let mut inputs = vec![0; system.counts.inputs().len()];
        positions.zip(system.counts.inputs()).for_each(|(position, wire)| inputs[position] = wire);
        Self { inputs, outputs: system.counts.outputs() }
    }
}

/// A module under construction. A term is a variable's number and its coefficient.
struct Body<'a> {
    at: Builder<'a>,
    function: func::Func,
    field: Field,
    /// The first is the constant 1.
    variables: Vec<Value>,
    outputs: Range<usize>,
    constants: FxHashMap<Felt, Value>,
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
        let (at, (variables, constants)) =
            (Builder::new(ir, Position::End(block), span), Default::default());
        let mut body = Self { at, function, field, variables, outputs, constants };

        let (one, mut names) = (body.constant(Felt::ONE), Names::default());
        body.variables.push(one);
        for (number, signal) in signals.enumerate().skip(1) {
            let variable = arguments.get(&number).copied().unwrap_or_else(|| {
                let name = body.at.ir.name(&names.fresh(signal.unwrap_or("_helper")));
                let is_output = body.outputs.contains(&number);
                let role = if is_output { Role::Output } else { Role::Internal };
                pcl::Var::build(&mut body.at, name, role).result(body.at.ir)
            });
            body.variables.push(variable);
        }
        body
    }

    /// Asserts `A·B = C`.
    fn assert(&mut self, sides: [impl ExactSizeIterator<Item = (usize, Felt)>; 3]) {
        let [a, b, c] = sides;
        let product = if a.len() == 0 || b.len() == 0 {
            self.constant(Felt::ZERO)
        } else {
            let (a, b) = (self.sum(a), self.sum(b));
            pcl::Mul::build(&mut self.at, a, b).result(self.at.ir)
        };
        let c = self.sum(c);
        pcl::Assert::equal(&mut self.at, product, c);
    }

    /// Subtracts where a coefficient is negative, which keeps the numbers short.
    fn sum(&mut self, terms: impl Iterator<Item = (usize, Felt)>) -> Value {
        let total = terms.fold(None, |total, (variable, coeff)| {
            let is_negative = self.field.is_negative(coeff);
            let term = self.term(variable, if is_negative { self.field.neg(coeff) } else { coeff });
            let at = &mut self.at;
            Some(match (total, is_negative) {
                (None, false) => term,
                (None, true) => pcl::Neg::build(at, term).result(at.ir),
                (Some(total), false) => pcl::Add::build(at, total, term).result(at.ir),
                (Some(total), true) => pcl::Sub::build(at, total, term).result(at.ir),
            })
        });
        total.unwrap_or_else(|| self.constant(Felt::ZERO))
    }

    fn term(&mut self, variable: usize, coeff: Felt) -> Value {
        match (variable, coeff) {
            (_, Felt::ONE) => self.variables[variable],
            (0, _) => self.constant(coeff),
            _ => {
                let coeff = self.constant(coeff);
                pcl::Mul::build(&mut self.at, coeff, self.variables[variable]).result(self.at.ir)
            }
        }
    }

    fn constant(&mut self, value: Felt) -> Value {
        let build = || pcl::Const::build(&mut self.at, value.into()).result(self.at.ir);
        *self.constants.entry(value).or_insert_with(build)
    }

    fn finish(mut self) -> func::Func {
        func::Return::build(&mut self.at, &self.variables[self.outputs]);
        self.function
    }
}
