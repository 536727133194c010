//! From a netlist back to rows, and to the proof that the region's rows follow from them.

use cranelift_entity::EntitySet;
use llzk_rows::linear::{Coeff, Coeffs, Term, Var};
use llzk_rows::rows::{Owner, Rows};

use super::Literal;
use super::functions::Functions;
use super::netlist::{Netlist, Node, NodeId, Value};
use super::splits::Split;
use crate::draft::Draft;
use crate::journal::{Cases, Digits, Entry, Multiple, owned};
use crate::library::Library;

impl Netlist {
    pub fn emit(self, library: &mut Library, functions: &Functions, draft: &mut Draft) {
        let live = self.live();
        draft.products = Rows::with_room_for(&self.rows);
        if draft.recorder.0.is_some() {
            for entry in self.proof(&mut library.coeffs, functions, draft, &live).into_iter().rev()
            {
                draft.recorder.record(|| entry);
            }
        }
        for id in live.iter().filter(|&id| !self.decoded.contains(id)) {
            self.state(library, functions, draft, id);
        }
        for decoding in &self.decodings {
            for ((_, row), &owner) in decoding.kept.iter().zip(&decoding.owners) {
                draft.add_row(library, row.each_ref().map(Vec::as_slice), owner);
            }
        }
    }

    fn state(&self, library: &mut Library, functions: &Functions, draft: &mut Draft, id: NodeId) {
        let coeffs = &mut library.coeffs;
        match &self.nodes[id] {
            &Node::Copy(var) => {
                draft.add_linear(library, &[var.into()], Coeff::ONE, &self.meaning(var));
            }
            Node::Value(Value { var, row, gate: Some(gate), .. }) if gate.is_rebuilt => {
                let sides = gate.row(coeffs, functions, *var);
                draft.add_row(library, sides.each_ref().map(Vec::as_slice), self.rows.owners[*row]);
            }
            &(Node::Value(Value { row, .. }) | Node::Check(row)) => match self.is_linear(row) {
                true => draft.add_linear(library, &[], Coeff::ZERO, self.linear_row(id, row)),
                false => draft.products.push(self.rows.get(row), self.rows.owners[row]),
            },
            Node::Test(test) => {
                let (parts, flag) = (&test.parts, test.parts.flag);
                if !test.is_one_hot {
                    let differs = (!flag).terms(coeffs);
                    draft.products.push([&parts.subject, &[parts.inverse], &differs], test.owner);
                }
                draft.products.push([&parts.subject, &flag.terms(coeffs), &[]], test.owner);
            }
            Node::Split(split) => {
                let unchecked = split.fusion.word.filter(|_| split.fusion.picked.is_some());
                for digit in &split.digits[unchecked.unwrap_or(0)..] {
                    check_bit(coeffs, draft, digit.var, self.rows.owners[split.row]);
                }
                if unchecked.is_none() {
                    draft.linear.push(self.linear_row(id, split.row));
                }
            }
            Node::Implied(_) => {}
            Node::Child(child) => {
                let (at, mut ports) = (child.placement, child.ports.clone());
                draft.place(library, at.unit, at.base, at.owner, &mut ports);
            }
        }
    }

    /// In the order in which it is to be read.
    fn proof(
        &self,
        coeffs: &mut Coeffs,
        functions: &Functions,
        draft: &mut Draft,
        live: &EntitySet<NodeId>,
    ) -> Vec<Entry> {
        let parts = |id: &NodeId| match &self.nodes[*id] {
            Node::Test(test) => Some(test.parts.clone()),
            _ => None,
        };
        let one_hot = |group: &Vec<NodeId>| Entry::OneHot(group.iter().filter_map(parts).collect());
        let mut proof: Vec<Entry> = self.one_hots.iter().map(one_hot).collect();
        self.decodings.iter().for_each(|it| self.prove_decoding(coeffs, draft, it, &mut proof));
        for (id, node) in &self.nodes {
            let is_live = live.contains(id);
            match node {
                Node::Copy(_) if is_live => {}
                &Node::Copy(var) => {
                    proof.push(Entry::Define { var, value: self.meaning(var).to_vec() })
                }
                Node::Value(value) => {
                    self.prove_value(coeffs, functions, id, value, is_live, &mut proof)
                }
                Node::Test(test) => {
                    let parts = || Box::new(test.parts.clone());
                    proof.extend((!is_live).then(|| Entry::Test(parts())));
                    proof.push(Entry::FlagIsBit(parts()));
                }
                Node::Split(split) => self.prove_split(coeffs, split, is_live, &mut proof),
                Node::Check(_) => {}
                Node::Implied(rows) => proof.push(Entry::Pack(rows.to_vec())),
                Node::Child(child) => proof.push(Entry::Unit {
                    unit: child.placement.unit,
                    base: child.placement.base,
                    ports: owned(child.ports.iter()),
                }),
            }
        }
        proof
    }

    fn prove_value(
        &self,
        coeffs: &mut Coeffs,
        functions: &Functions,
        id: NodeId,
        value: &Value,
        is_live: bool,
        proof: &mut Vec<Entry>,
    ) {
        let (var, to_owned) = (value.var, |row: [&[Term]; 3]| row.map(<[Term]>::to_vec));
        let own_row = || to_owned(self.rows.get(value.row));
        if !is_live || self.redefined.contains(id) {
            proof.push(Entry::Solve { var, row: own_row() });
        }
        let Some(gate) = &value.gate else { return };
        let chain = self.chain(id, &gate.cone).into_iter().map(|(var, row)| (var, to_owned(row)));
        let (mut premises, mut conclusions): (Vec<_>, _) = (chain.collect(), Vec::new());
        if is_live && gate.is_rebuilt {
            let rebuilt = gate.row(coeffs, functions, var);
            premises.pop();
            premises.push((var, rebuilt));
            conclusions.push(own_row());
        }
        if functions[gate.function].is_bit {
            conclusions.push(to_owned([&[var.into()]; 3]));
        }
        if !conclusions.is_empty() {
            let bits = gate.cone.leaves.to_vec();
            proof.push(Entry::Cases(Box::new(Cases { bits, premises, conclusions })));
        }
    }

    fn prove_split(
        &self,
        coeffs: &mut Coeffs,
        split: &Split,
        is_live: bool,
        proof: &mut Vec<Entry>,
    ) {
        let (Some(spelled), fusion) = (&split.spelled, &split.fusion) else { return };
        if !is_live || fusion.picked.is_some() {
            let carries = &split.digits[fusion.word.unwrap_or(0)..];
            let save = |(&var, carry): (&Var, &Literal)| Entry::Define {
                var,
                value: vec![carry.var.into()],
            };
            proof.extend(fusion.picked.iter().flatten().zip(carries).map(save));
            let (digits, integer) = (split.digits.clone(), spelled.clone());
            proof.push(Entry::Split(Box::new(Digits { digits, integer, multiple: None })));
        } else if let Some(shift) = fusion.word {
            let (word, carries) = split.digits.split_at(shift);
            let integer = self.plus_digits(coeffs, &fusion.excess, carries, Coeff::ONE);
            let multiple = Multiple {
                shift,
                integer: self.plus_digits(coeffs, spelled, word, coeffs.minus_one),
            };
            proof.push(Entry::Split(Box::new(Digits {
                digits: carries.to_vec(),
                integer,
                multiple: Some(multiple),
            })));
        }
    }
}

/// `(x − 1)·x = 0`, which has fewer terms than `x·x = x` once a sum takes the place of `x`.
fn check_bit(coeffs: &Coeffs, draft: &mut Draft, var: Var, owner: Owner) {
    let less_one = [Term { var: Var::ONE, coeff: coeffs.minus_one }, var.into()];
    draft.products.push([&less_one, &[var.into()], &[]], owner);
}
