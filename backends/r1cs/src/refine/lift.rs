//! From a region's rows to a netlist.
//!
//! A node that fixes its variables from the same values as an earlier one fixes the same values. So
//! they become aliases, and its rows become those of the earlier node.

use std::collections::hash_map::Entry;

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap};
use llzk_rows::linear::{Coeff, Coeffs, Table, Term, Var, variables};
use llzk_rows::rows::{Owner, Rows, Sides, constant_factor};
use llzk_rows::unit::{Placement, UnitId};
use rustc_hash::FxHashMap;

use super::netlist::{Alias, Child, Netlist, Node, NodeId, Value, coefficient, solved};
use super::region::Region;
use super::schedule::{Schedule, Task};
use super::splits::Weighted;
use super::{Literal, Refiner};
use crate::draft::Place;
use crate::eliminate::SHORT;
use crate::journal::Terms;
use crate::library::Unsatisfiable;
use crate::share::{Products, fingerprint};

/// Adds nodes to a netlist, unless it has their like.
#[derive(Default)]
pub struct Builder {
    pub netlist: Netlist,
    pub products: Products,
    /// The variable that each sum defines, by its fingerprint.
    sums: FxHashMap<u64, Var>,
    /// By their subjects.
    pub tests: FxHashMap<Terms, NodeId>,
    pub splits: FxHashMap<Terms, NodeId>,
    /// The variables that have been spelled by a split.
    pub ranged: EntitySet<Var>,
    /// The variables that this many nodes read, which are all that anyone has asked about.
    pub read: EntitySet<Var>,
    pub scanned: usize,
}

struct Lifter<'a, 'b> {
    refiner: &'a mut Refiner<'b>,
    region: &'a Region,
    schedule: Schedule<'a>,
    builder: Builder,
    sides: [Terms; 3],
}

/// `bits` are the ports that the parent has proved to be bits.
pub fn lift(
    refiner: &mut Refiner,
    id: UnitId,
    region: &Region,
    bits: &[Var],
) -> Result<Netlist, Unsatisfiable> {
    let mut netlist = Netlist {
        nodes: PrimaryMap::with_capacity(region.rows.len()),
        rows: Rows::with_room_for(&region.rows),
        vars: region.vars,
        pinned: region.pinned,
        ..Netlist::default()
    };
    let products = Products::with_capacity(region.rows.len());
    netlist.bits.extend(bits.iter().copied());
    let inputs = refiner.library.inputs[id].clone().map(Var::new);
    let mut lifter = Lifter {
        schedule: Schedule::new(refiner.library, region),
        refiner,
        region,
        builder: Builder { netlist, products, ..Builder::default() },
        sides: Default::default(),
    };
    inputs.rev().chain(bits.iter().copied()).for_each(|var| lifter.know(var));
    while let Some(task) = lifter.schedule.next(&lifter.refiner.library.coeffs) {
        lifter.run(task)?;
    }
    (1..region.vars).map(Var::new).for_each(|var| lifter.know(var));
    Ok(lifter.builder.netlist)
}

impl Lifter<'_, '_> {
    fn run(&mut self, task: Task) -> Result<(), Unsatisfiable> {
        let (coeffs, rows) = (&mut self.refiner.library.coeffs, &self.region.rows);
        match task {
            Task::Free(vars) => vars.into_iter().for_each(|var| self.know(var)),
            Task::Child(position) => self.child(self.region.children[position])?,
            Task::Row { row, fixes } => {
                self.row(row, fixes);
                fixes.into_iter().for_each(|var| self.know(var));
            }
            Task::Split { row, digits } => self.split(row, &digits),
            Task::Test(test) if self.schedule.is_known(test.flag.var) => {
                self.know(test.inverse.var);
                [test.inverting, test.annihilating].into_iter().for_each(|row| self.row(row, None));
            }
            Task::Test(test) => {
                self.builder.test(coeffs, rows, test);
                [test.inverse.var, test.flag.var].into_iter().for_each(|var| self.know(var));
            }
        }
        Ok(())
    }

    /// Also states the row that checks the variable to be a bit, unless that is known already.
    fn know(&mut self, var: Var) {
        if self.schedule.is_known(var) {
            return;
        }
        self.schedule.know(var);
        if let Some(row) = self.schedule.checked[var]
            && !self.builder.netlist.is_bit(&self.refiner.library.coeffs, var)
        {
            self.row(row as usize, None);
            let netlist = &mut self.builder.netlist;
            let literal = Literal::of(&self.refiner.library.coeffs, &netlist.meaning(var));
            netlist.bits.extend(literal.map(|it| it.var));
        }
    }

    fn row(&mut self, row: usize, fixes: Option<Var>) {
        self.state(self.region.rows.get(row), fixes, self.region.rows.owners[row]);
    }

    fn state(&mut self, row: Sides<'_>, fixes: Option<Var>, owner: Owner) {
        let Refiner { library, functions, .. } = self.refiner;
        let coeffs = &mut library.coeffs;
        for (side, terms) in self.sides.iter_mut().zip(row) {
            self.builder.netlist.resolve(coeffs, terms, side);
        }
        let sides = self.sides.each_ref().map(Vec::as_slice);
        if let Some(value) = self.builder.row(coeffs, sides, fixes, owner) {
            self.builder.netlist.find_gate(coeffs, functions, value);
        }
    }

    fn split(&mut self, row: usize, weighted: &Weighted) {
        let (coeffs, rows, digits) =
            (&mut self.refiner.library.coeffs, &self.region.rows, &weighted.digits);
        let value = self.builder.netlist.value_of_split(coeffs, rows.get(row)[2], weighted);
        // A linear row may have been handed up to a parent, while the digits' checks stayed put.
        let check = digits.iter().find_map(|digit| self.schedule.checked[digit.var]);
        let owner = rows.owners[check.map_or(row, |check| check as usize)];
        let Some(selection) = self.builder.take_selection(coeffs, &value, digits) else {
            self.builder.split(coeffs, value, digits, owner);
            // The split stands for its digits' checks too.
            return digits.iter().for_each(|digit| self.schedule.know(digit.var));
        };
        for (digit, sides) in digits.iter().zip(&selection.rows) {
            self.state(sides.each_ref().map(Vec::as_slice), Some(digit.var), owner);
            self.know(digit.var);
        }
        let (coeffs, netlist) = (&mut self.refiner.library.coeffs, &self.builder.netlist);
        let packing = netlist.plus_digits(coeffs, &value, digits, coeffs.minus_one);
        self.builder.linear(coeffs, &packing, Some(selection.word), owner);
        self.builder.netlist.nodes.push(Node::Implied(selection.rows.into()));
    }

    fn child(&mut self, placement: Placement<Place>) -> Result<(), Unsatisfiable> {
        let (library, netlist) = (&mut *self.refiner.library, &mut self.builder.netlist);
        let (mut ports, mut bits, terms) = (Table::default(), Vec::new(), &mut self.sides[0]);
        for (position, port) in library.units[placement.unit].ports.iter().enumerate() {
            let binding = &self.region.bindings[placement.bindings + position];
            netlist.resolve(&mut library.coeffs, binding, terms);
            ports.push(terms);
            if position > 0 && port.uses > 0 && netlist.is_bit_sum(&library.coeffs, terms) {
                bits.push(Var::new(position));
            }
        }
        let refined = self.refiner.child(placement.unit, bits)?;
        let (coeffs, netlist) = (&self.refiner.library.coeffs, &mut self.builder.netlist);
        let bits = refined.bits.iter().filter_map(|port| Literal::of(coeffs, &ports[port.index()]));
        netlist.bits.extend(bits.map(|literal| literal.var));

        let vars: Vec<Var> = ports.terms().iter().map(|term| term.var).collect();
        let placement = Placement { unit: refined.unit, ..placement };
        netlist.nodes.push(Node::Child(Box::new(Child { placement, ports })));
        vars.into_iter().rev().for_each(|var| self.know(var));
        Ok(())
    }
}

impl Builder {
    /// Returns the new node, if that is a value.
    fn row(
        &mut self,
        coeffs: &mut Coeffs,
        sides @ [a, b, c]: [&[Term]; 3],
        fixes: Option<Var>,
        owner: Owner,
    ) -> Option<NodeId> {
        if a.is_empty() || b.is_empty() {
            return self.linear(coeffs, c, fixes, owner);
        }
        let Netlist { sum, rows, .. } = &mut self.netlist;
        if let Some((scale, factor)) = constant_factor(sides) {
            let scale = coeffs.neg(scale);
            sum.add_scaled(coeffs, c, Coeff::ONE);
            sum.add_scaled(coeffs, factor, scale);
            let row = sum.finish().to_vec();
            return self.linear(coeffs, &row, fixes, owner);
        }
        let Some(difference) = self.products.share(coeffs, sum, rows, sides) else {
            return self.add(sides, fixes, owner);
        };
        let difference = difference.to_vec();
        let id = self.linear(coeffs, &difference, fixes, owner)?;
        if let Node::Value(value) = &mut self.netlist.nodes[id] {
            value.is_difference = true;
        }
        Some(id)
    }

    pub fn linear(
        &mut self,
        coeffs: &mut Coeffs,
        row: &[Term],
        fixes: Option<Var>,
        owner: Owner,
    ) -> Option<NodeId> {
        let Some(var) = fixes else {
            return if row.is_empty() { None } else { self.add([&[], &[], row], None, owner) };
        };
        let value: Terms = solved(coeffs, row, var.into()).collect();
        if variables(row).len() <= SHORT {
            self.alias(var, value.into());
            return None;
        }
        match self.sums.entry(fingerprint(coeffs, &value)) {
            Entry::Vacant(entry) => _ = entry.insert(var),
            Entry::Occupied(entry) => {
                let earlier = *entry.get();
                if let Some(alias) = self.in_terms_of(coeffs, &value, earlier) {
                    self.alias(var, alias);
                    return None;
                }
            }
        }
        self.netlist.spellings[var] = Some(self.netlist.rows.len() as u32);
        self.add([&[], &[], row], fixes, owner)
    }

    /// A sum in terms of a variable whose own sum is the same, up to scale and a constant.
    fn in_terms_of(&mut self, coeffs: &mut Coeffs, value: &[Term], earlier: Var) -> Option<Alias> {
        let Netlist { nodes, producers, rows, sum, .. } = &mut self.netlist;
        let Node::Value(Value { row, .. }) = nodes[producers[earlier].expand()?] else {
            return None;
        };
        let (row, first) = (rows.get(row)[2], variables(value)[0]);
        let ratio = coeffs.div(first.coeff, coefficient(row, first.var));
        let scale = coeffs.neg(ratio);
        sum.add_scaled(coeffs, value, Coeff::ONE);
        sum.add_scaled(coeffs, row, scale);
        let rest = sum.finish();
        (variables(rest).len() <= 1).then(|| rest.into())
    }

    fn add(&mut self, sides: [&[Term]; 3], fixes: Option<Var>, owner: Owner) -> Option<NodeId> {
        let row = self.netlist.add_row(sides, owner);
        let Some(var) = fixes else {
            self.netlist.nodes.push(Node::Check(row));
            return None;
        };
        let id = self.netlist.nodes.push(Node::Value(Value {
            var,
            row,
            gate: None,
            is_difference: false,
        }));
        self.netlist.producers[var] = id.into();
        Some(id)
    }

    pub fn alias(&mut self, var: Var, value: Alias) {
        self.netlist.aliases[var] = Some(value);
        self.netlist.producers[var] = self.netlist.nodes.push(Node::Copy(var)).into();
    }

    /// `None` stands for the constant 0.
    pub fn alias_literal(&mut self, coeffs: &Coeffs, new: Literal, value: Option<Literal>) {
        let alias = match value {
            Some(old) => old.negated_if(new.is_negated).terms(coeffs),
            None => new.is_negated.then(|| Var::ONE.into()).into_iter().collect(),
        };
        self.alias(new.var, alias);
    }
}
