//! The whole system as rows over wires, with the order in which an honest prover computes them.

use std::convert::Infallible;
use std::ops::Range;

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use llzk_eval::{Circuit, InstanceId, Node, NodeId};
use llzk_ir::field::Felt;
use llzk_r1cs::{Slot, System};
use llzk_rows::linear::{Coeffs, Term, Var, variables};
use llzk_rows::rows::{Owner, Rows, checked_bit};

use crate::prove::Summaries;
use llzk_rows::occurrences::Occurrences;

/// Variables are wires here.
pub struct Flat {
    pub coeffs: Coeffs,
    pub rows: Rows,
    pub occurrences: Occurrences,
    pub bits: EntitySet<Var>,
    pub outputs: Range<usize>,
    pub inputs: Range<usize>,
    /// Every wire but the constant, inputs first.
    pub order: Vec<Var>,
    /// The wires that are not inside a subcomponent that has been proved.
    pub suspects: EntitySet<Var>,
}

/// A value of an instance's own, or a child, by its slot.
type Schedule = Vec<(NodeId, Slot, Option<InstanceId>)>;

impl Flat {
    pub fn new(circuit: &mut Circuit, system: &System, summaries: &Summaries) -> Self {
        let (mut coeffs, mut rows, counts) =
            (Coeffs::new(system.field()), Rows::default(), system.counts);
        let mut sides: [Vec<Term>; 3] = Default::default();
        let Ok(()) = system.try_for_each_row(|row| {
            for (side, terms) in sides.iter_mut().zip(row) {
                side.clear();
                side.extend(terms.iter().map(|&(wire, coeff)| Term {
                    var: Var::new(wire.index()),
                    coeff: coeffs.intern(coeff),
                }));
            }
            rows.push(sides.each_ref().map(Vec::as_slice), Owner::ITSELF);
            Ok::<_, Infallible>(())
        });
        let mut bits = EntitySet::new();
        bits.extend(rows.iter().filter_map(|row| checked_bit(&coeffs, row)));
        let occurrences = Occurrences::new(&rows, counts.wires as usize);
        let mut flat = Self {
            coeffs,
            rows,
            occurrences,
            bits,
            outputs: counts.outputs(),
            inputs: counts.inputs(),
            order: counts.inputs().map(Var::new).collect(),
            suspects: EntitySet::new(),
        };

        let schedules: SecondaryMap<InstanceId, Schedule> = circuit
            .used_instances()
            .into_iter()
            .map(|id| (id, schedule(circuit, system, id)))
            .collect();
        let mut pending = vec![(schedules[circuit.main].iter(), Slot::FIRST, true)];
        while let Some((items, base, is_suspect)) = pending.last_mut() {
            let (base, is_suspect) = (*base, *is_suspect);
            match items.next() {
                None => _ = pending.pop(),
                Some(&(_, slot, Some(child))) => {
                    let is_proved =
                        system.units[child].is_some_and(|unit| summaries[unit].is_proved());
                    pending.push((schedules[child].iter(), base + slot, is_suspect && !is_proved));
                }
                Some(&(_, slot, None)) => {
                    let wire = Var::new(system.wires.next_wire(base + slot).index());
                    flat.order.extend((!flat.inputs.contains(&wire.index())).then_some(wire));
                    flat.suspects.extend(is_suspect.then_some(wire));
                }
            }
        }
        flat
    }

    /// For each row that finds a suspect wire by dividing, the divisor and the dividend.
    pub fn divisions(&self) -> impl Iterator<Item = [&[Term]; 2]> {
        let rank: SecondaryMap<Var, usize> = self.order.iter().copied().zip(1..).collect();
        self.rows.iter().filter_map(move |[a, b, c]| {
            let latest =
                |side: &[Term]| variables(side).iter().map(|term| (rank[term.var], term.var)).max();
            let (divisor, quotient) =
                if latest(a) < latest(b) { (a, latest(b)?) } else { (b, latest(a)?) };
            let is_division = latest(divisor)? < quotient
                && latest(c) < Some(quotient)
                && self.suspects.contains(quotient.1);
            is_division.then_some([divisor, c])
        })
    }

    /// The last word on a finding: this trusts nothing that the search did.
    pub fn is_counterexample(&self, witnesses @ [first, second]: [&[Felt]; 2]) -> bool {
        let field = &self.coeffs.field;
        let satisfies = |wires: &[Felt]| {
            let value = |side: &[Term]| {
                side.iter().fold(Felt::ZERO, |sum, term| {
                    field.add(sum, field.mul(self.coeffs[term.coeff], wires[term.var.index()]))
                })
            };
            wires[0] == Felt::ONE
                && self.rows.iter().all(|[a, b, c]| field.mul(value(a), value(b)) == value(c))
        };
        first[self.inputs.clone()] == second[self.inputs.clone()]
            && first[self.outputs.clone()] != second[self.outputs.clone()]
            && witnesses.into_iter().all(satisfies)
    }
}

fn schedule(circuit: &mut Circuit, system: &System, id: InstanceId) -> Schedule {
    let (instance, layout) = (&mut circuit.instances[id], &system.layouts[id]);
    let mut items: Schedule = layout
        .values
        .iter()
        .map(|&(node, slot)| (instance.graph.honest(node), slot, None))
        .collect();
    // The node before a child's results is its call.
    let call = |first: NodeId| NodeId::new(first.index() - 1);
    items.extend(instance.children().map(|(effect, child)| {
        (call(child.first_result), layout.children[effect], Some(child.instance))
    }));
    // A member that `@compute` leaves constant says nothing about when it is known.
    items.sort_by_key(|item| (matches!(instance.graph[item.0], Node::Const(_)), item.0));
    items
}
