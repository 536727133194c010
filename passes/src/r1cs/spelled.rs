//! The rows of `llzk build -O0` as polynomials of another dialect, with a function for each instance.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::{ControlFlow, Range};

use cranelift_entity::{EntityRef, SecondaryMap};
use llzk_eval::{Circuit, InstanceId, Part, Shape};
use llzk_ir::field::{Felt, Field};
use llzk_ir::{Builder, OpDef, Value};
use llzk_r1cs::{Slot, System};
use llzk_rows::linear::Term;
use llzk_rows::unit::UnitId;
use rustc_hash::FxHashMap;

/// An instance that the circuit uses.
pub struct NamedUnit {
    pub instance: InstanceId,
    pub unit: UnitId,
    /// For each variable, the name of the signal that it is. Inputs and helpers have none.
    pub names: Vec<Option<String>>,
}

/// Children come before their parents.
pub fn named_units<'a>(
    circuit: &'a Circuit,
    system: &'a System,
) -> impl Iterator<Item = NamedUnit> {
    let mut exposed = SecondaryMap::new();
    circuit.used_instances().into_iter().map(move |instance| {
        let id = system.units[instance].expect("it is used");
        let (unit, mut own) =
            (&system.library.units[id], name_slots(circuit, system, instance, &exposed));
        let names = unit.slots.iter().map(|slot| own.get(slot).cloned());
        let names = std::iter::repeat_n(None, unit.bound_ports).chain(names).collect();
        exposed[instance] =
            unit.exposed_slots().iter().filter_map(|slot| own.remove_entry(slot)).collect();
        NamedUnit { instance, unit: id, names }
    })
}

/// The terms of a unit, as [`Polynomials::sum`] takes them.
pub fn terms<'a>(
    system: &'a System,
    terms: &'a [Term],
) -> impl ExactSizeIterator<Item = (usize, Felt)> {
    terms.iter().map(|term| (term.var.index(), system.library.coeffs[term.coeff]))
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

/// Which variables, by number, a function takes and gives.
pub struct Interface {
    pub inputs: Vec<usize>,
    pub outputs: Range<usize>,
}

impl Interface {
    /// The inputs are in the order of main's arguments, where its wires have public ones first.
    pub fn of_main(circuit: &Circuit, system: &System) -> Self {
        let positions = circuit.inputs_in_wire_order().into_iter().flat_map(|(_, scalars)| scalars);
        let mut inputs = vec![0; system.counts.inputs().len()];
        positions.zip(system.counts.inputs()).for_each(|(position, wire)| inputs[position] = wire);
        Self { inputs, outputs: system.counts.outputs() }
    }
}

/// The ops that a dialect has for polynomials.
#[derive(Clone, Copy)]
pub struct Ring {
    pub constant: fn(&mut Builder<'_>, Felt) -> Value,
    pub add: fn() -> &'static OpDef,
    pub sub: fn() -> &'static OpDef,
    pub mul: fn() -> &'static OpDef,
    pub neg: fn() -> &'static OpDef,
}

/// Builds sums at the end of a block. A term is a variable's number and its coefficient.
pub struct Polynomials<'a> {
    pub at: Builder<'a>,
    /// The first is the constant 1. The caller adds the others.
    pub variables: Vec<Value>,
    ring: Ring,
    field: Field,
    constants: FxHashMap<Felt, Value>,
}

impl<'a> Polynomials<'a> {
    pub fn new(mut at: Builder<'a>, ring: Ring, field: Field) -> Self {
        let one = (ring.constant)(&mut at, Felt::ONE);
        Self {
            at,
            variables: vec![one],
            ring,
            field,
            constants: [(Felt::ONE, one)].into_iter().collect(),
        }
    }

    /// Subtracts where a coefficient is negative, which keeps the numbers short.
    pub fn sum(&mut self, terms: impl Iterator<Item = (usize, Felt)>) -> Value {
        let total = terms.fold(None, |total, (variable, coeff)| {
            let is_negative = self.field.is_negative(coeff);
            let term = self.term(variable, if is_negative { self.field.neg(coeff) } else { coeff });
            Some(match (total, is_negative) {
                (None, false) => term,
                (None, true) => self.at.apply((self.ring.neg)(), &[term]),
                (Some(total), false) => self.at.apply((self.ring.add)(), &[total, term]),
                (Some(total), true) => self.at.apply((self.ring.sub)(), &[total, term]),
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
                self.at.apply((self.ring.mul)(), &[coeff, self.variables[variable]])
            }
        }
    }

    pub fn constant(&mut self, value: Felt) -> Value {
        let build = || (self.ring.constant)(&mut self.at, value);
        *self.constants.entry(value).or_insert_with(build)
    }
}
