//! Splitting a choice between two packed words, which gives a choice between their bits.
//!
//! The split's digits are then fixed by a row each, in place of their checks, and those rows may merge
//! with the gates that feed them. The chosen word becomes the sum of its digits, so its own row goes.

use cranelift_entity::EntityRef;
use llzk_rows::linear::{Coeff, Coeffs, Term, Var, constant_term, variables};

use super::Literal;
use super::lift::Builder;
use super::netlist::{Node, NodeId, Value, coefficient};
use super::splits::Integer;
use crate::journal::Terms;

pub struct Selection {
    pub word: Var,
    /// For each digit, `selector·(if_set − if_clear) = digit − if_clear`.
    pub rows: Vec<[Terms; 3]>,
}

impl Builder {
    /// If the split is of a choice that nothing has read yet, takes that choice's node away.
    pub fn take_selection(
        &mut self,
        coeffs: &mut Coeffs,
        value: &[Term],
        digits: &[Literal],
    ) -> Option<Selection> {
        let netlist = &mut self.netlist;
        let &[Term { var: word, coeff: scale }] = variables(value) else { return None };
        let id = netlist.producers[word].expand().filter(|_| !netlist.bits.contains(word))?;
        let Node::Value(Value { row, .. }) = netlist.nodes[id] else { return None };
        (!netlist.is_linear(row)).then_some(())?;

        let [a, b, mut rest] = netlist.rows.get(row).map(<[Term]>::to_vec);
        let scale = coeffs.div(scale, coefficient(&rest, word));
        rest.retain(|term| term.var != word);
        let [a, b, rest] =
            [netlist.spell(coeffs, &a)?, netlist.spell(coeffs, &b)?, netlist.spell(coeffs, &rest)?];
        let (switch, difference) = if variables(&a).len() == 1 { (a, b) } else { (b, a) };
        let &[selector] = variables(&switch) else { return None };
        let mut bits_if = |setting: Coeff| {
            let factor = coeffs.add(constant_term(&switch), setting);
            let (factor, minus_scale) = (coeffs.mul(factor, scale), coeffs.neg(scale));
            netlist.sum.add(coeffs, Term { var: Var::ONE, coeff: constant_term(value) });
            netlist.sum.add_scaled(coeffs, &difference, factor);
            netlist.sum.add_scaled(coeffs, &rest, minus_scale);
            Integer::new(coeffs, netlist.sum.finish()).into_digits(coeffs, digits.len())
        };
        let (if_clear, if_set) = (bits_if(Coeff::ZERO)?, bits_if(selector.coeff)?);

        while self.scanned < netlist.nodes.len() {
            netlist.for_each_read(NodeId::new(self.scanned), |var| _ = self.read.insert(var));
            self.scanned += 1;
        }
        (!self.read.contains(word)).then_some(())?;
        netlist.nodes[id] = Node::Implied(Box::default());
        self.products.forget(coeffs, netlist.rows.get(row));
        let row = |((digit, if_clear), if_set): ((&Literal, Terms), Terms)| {
            let [change, result] = [&if_set[..], &digit.terms(coeffs)].map(|terms| {
                netlist.sum.add_scaled(coeffs, terms, Coeff::ONE);
                netlist.sum.add_scaled(coeffs, &if_clear, coeffs.minus_one);
                netlist.sum.finish().to_vec()
            });
            [vec![selector.var.into()], change, result]
        };
        Some(Selection { word, rows: digits.iter().zip(if_clear).zip(if_set).map(row).collect() })
    }
}
