//! Constant propagation: finding the products and children that constants make simpler.
//!
//! A product with a constant factor is replaced by a linear row, and a child with constant ports by
//! a specialised one. The linear rows that imply those constants stay, so nothing is lost.

use std::collections::BTreeSet;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use llzk_rows::linear::{Coeff, Coeffs, Term, Var, variables};

use crate::draft::Draft;
use crate::library::{Library, Unsatisfiable};

#[derive(Clone, Copy, PartialEq, Eq)]
struct WatchId(u32);
entity_impl!(WatchId);

#[derive(Clone, Copy, PartialEq, Eq)]
struct LinkId(u32);
entity_impl!(LinkId);

/// A combination, and what to do when enough of its variables are known.
#[derive(Clone, Copy)]
enum Subject {
    /// Solve this linear row for its last variable.
    Linear(u32),
    /// This side of a product is a factor.
    Factor(u32),
    /// A sensitive port of this child.
    Child(u32),
}

#[derive(Default)]
struct Propagation {
    values: SecondaryMap<Var, PackedOption<Coeff>>,
    /// Each subject, with the number of variables that it still waits for.
    watches: PrimaryMap<WatchId, (Subject, u32)>,
    /// For each variable, a linked list of the watches on it.
    first_link: SecondaryMap<Var, PackedOption<LinkId>>,
    links: PrimaryMap<LinkId, (WatchId, PackedOption<LinkId>)>,
    ready: Vec<Subject>,
}

/// A child whose constants arrive in more waves than this waits for the next round.
const MAX_SPECIALISATIONS: u8 = 4;

impl Draft {
    pub fn propagate_constants(&mut self, library: &mut Library) -> Result<(), Unsatisfiable> {
        if !self.has_constant(library) {
            return Ok(());
        }
        let mut state = Propagation::default();
        state.values[Var::ONE] = Coeff::ONE.into();
        for (side, terms) in self.products.sides.iter().enumerate().filter(|(side, _)| side % 3 < 2)
        {
            state.watch(Subject::Factor(side as u32), terms);
        }
        for (child, placement) in self.children.iter().enumerate() {
            let ports = library.units[placement.unit].ports.iter().enumerate();
            for (port, _) in ports.filter(|(_, port)| port.sensitive) {
                state
                    .watch(Subject::Child(child as u32), &self.bindings[placement.bindings + port]);
            }
        }

        let mut is_linear = vec![false; self.products.len()];
        let mut specialisations = vec![0; self.children.len()];
        // Children are in the order of computation, so taking the first gives later ones all
        // their constants at once.
        let mut waiting = BTreeSet::new();
        let mut watched = 0;
        loop {
            for row in watched..self.linear.len() {
                state.watch(Subject::Linear(row as u32), &self.linear[row]);
            }
            watched = self.linear.len();
            match state.ready.pop() {
                Some(Subject::Linear(row)) => {
                    state.solve(&mut library.coeffs, &self.linear[row as usize])
                }
                Some(Subject::Factor(side)) => {
                    let (row, side) = (side as usize / 3, side as usize % 3);
                    if !std::mem::replace(&mut is_linear[row], true) {
                        let products = std::mem::take(&mut self.products);
                        let sides = products.get(row);
                        let scale = state.evaluate(&mut library.coeffs, sides[side]).0;
                        self.add_linear(library, sides[1 - side], scale, sides[2]);
                        self.products = products;
                    }
                }
                Some(Subject::Child(child)) => drop(waiting.insert(child as usize)),
                None => {
                    let Some(child) = waiting.pop_first() else { break };
                    if specialisations[child] < MAX_SPECIALISATIONS {
                        specialisations[child] += 1;
                        self.specialise_for_known(library, &state, child)?;
                    }
                }
            }
        }

        for ((row, owner), _) in std::mem::take(&mut self.products)
            .with_owners()
            .zip(is_linear)
            .filter(|(_, gone)| !gone)
        {
            self.products.push(row, owner);
        }
        Ok(())
    }

    pub fn has_constant(&self, library: &Library) -> bool {
        self.has_constant_port(library) || self.linear.iter().any(|row| variables(row).len() == 1)
    }

    pub fn has_constant_port(&self, library: &Library) -> bool {
        let mut found = false;
        self.for_each_binding(library, |binding, port| {
            found |= port.sensitive && variables(binding).is_empty()
        });
        found
    }

    fn specialise_for_known(
        &mut self,
        library: &mut Library,
        state: &Propagation,
        child: usize,
    ) -> Result<(), Unsatisfiable> {
        let placement = self.children[child];
        let ports = library.units[placement.unit].ports.iter().enumerate().skip(1);
        let constants = ports.filter(|(_, port)| port.uses > 0).filter_map(|(port, _)| {
            let binding = &self.bindings[placement.bindings + port];
            let is_known = binding.iter().all(|term| state.values[term.var].is_some());
            is_known.then(|| (Var::new(port), state.evaluate(&mut library.coeffs, binding).0))
        });
        let constants: Vec<_> = constants.collect();
        if constants.is_empty() { Ok(()) } else { self.specialise_child(library, child, constants) }
    }
}

impl Propagation {
    fn watch(&mut self, subject: Subject, terms: &[Term]) {
        let (id, mut unknown) = (self.watches.next_key(), 0u32);
        for term in terms.iter().filter(|term| self.values[term.var].is_none()) {
            self.first_link[term.var] = self.links.push((id, self.first_link[term.var])).into();
            unknown += 1;
        }
        let waits_for = unknown.saturating_sub(matches!(subject, Subject::Linear(_)).into());
        self.watches.push((subject, waits_for));
        if waits_for == 0 {
            self.ready.push(subject);
        }
    }

    /// The sum of the known terms, and an unknown one.
    fn evaluate(&self, coeffs: &mut Coeffs, terms: &[Term]) -> (Coeff, Option<Term>) {
        terms.iter().fold((Coeff::ZERO, None), |(total, unknown), &term| {
            match self.values[term.var].expand() {
                Some(value) => {
                    let product = coeffs.mul(value, term.coeff);
                    (coeffs.add(total, product), unknown)
                }
                None => (total, Some(term)),
            }
        })
    }

    fn solve(&mut self, coeffs: &mut Coeffs, row: &[Term]) {
        let (total, Some(Term { var, coeff })) = self.evaluate(coeffs, row) else { return };
        let (negated, inverse) = (coeffs.neg(total), coeffs.inv(coeff));
        self.values[var] = coeffs.mul(negated, inverse).into();
        let mut link = self.first_link[var];
        while let Some((watch, next)) = link.map(|link| self.links[link]) {
            let (subject, waits_for) = &mut self.watches[watch];
            if *waits_for == 1 {
                self.ready.push(*subject);
            }
            *waits_for = waits_for.saturating_sub(1);
            link = next;
        }
    }
}
