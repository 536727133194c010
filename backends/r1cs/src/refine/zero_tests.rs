//! Tests for zero: `subject·inverse = 1 − flag` and `subject·flag = 0`.
//!
//! If the subjects of some tests differ by constants, and their flags must add up to 1, the second
//! rows are enough. At most one subject is 0, so the other flags are 0, and that one's is 1.

use cranelift_entity::EntityRef;
use llzk_rows::linear::{Coeff, Coeffs, Term, Var, constant_term, variables};
use llzk_rows::occurrences::Occurrences;
use llzk_rows::rows::{Owner, Rows};
use smallvec::smallvec;

use super::Literal;
use super::lift::Builder;
use super::netlist::{Netlist, Node, NodeId};
use super::region::Region;
use crate::journal::Terms;

/// The proof that inverses exist has a term for each pair of flags.
const MOST_FLAGS: usize = 2048;

#[derive(Clone)]
pub struct ZeroTest {
    /// Its first variable has the coefficient 1.
    pub subject: Terms,
    /// No other row has its variable.
    pub inverse: Term,
    pub flag: Literal,
}

pub struct Test {
    pub parts: ZeroTest,
    pub owner: Owner,
    pub is_one_hot: bool,
}

/// A test among a region's rows.
#[derive(Clone, Copy)]
pub struct Found {
    pub inverting: usize,
    subject_side: usize,
    pub annihilating: usize,
    pub inverse: Term,
    pub flag: Literal,
}

impl Found {
    pub fn subject<'a>(&self, rows: &'a Rows) -> &'a [Term] {
        rows.get(self.inverting)[self.subject_side]
    }
}

/// The literal that a combination is a multiple of, and the multiplier.
fn multiple_of_literal(coeffs: &mut Coeffs, terms: &[Term]) -> Option<(Literal, Coeff)> {
    let &[Term { var, coeff }] = variables(terms) else { return None };
    match constant_term(terms) {
        Coeff::ZERO => Some((Literal { var, is_negated: false }, coeff)),
        constant => {
            (coeffs.neg(coeff) == constant).then_some((Literal { var, is_negated: true }, constant))
        }
    }
}

fn are_multiples(coeffs: &mut Coeffs, a: &[Term], b: &[Term]) -> bool {
    let mut cross = |x, y: &[Term]| coeffs.mul(constant_term(x), variables(y)[0].coeff);
    cross(a, b) == cross(b, a) && coeffs.are_proportional(a, b)
}

/// No two of them share a row or a flag.
pub fn find(coeffs: &mut Coeffs, region: &Region) -> Vec<Found> {
    /// A flag is a factor of few rows whose `C` is empty, but for rows that someone made to be slow.
    const MOST_TRIED: usize = 8;
    let rows = &region.rows;
    let mut annihilators = Vec::new();
    for (row, [a, b, _]) in rows.iter().enumerate().filter(|(_, row)| row[2].is_empty()) {
        for (factor, other) in [(a, b), (b, a)] {
            if let [only] = variables(factor)
                && variables(other).iter().all(|term| term.var != only.var)
            {
                annihilators.push((only.var, row));
            }
        }
    }
    if annihilators.is_empty() {
        return Vec::new();
    }
    let annihilators = Occurrences::of(region.vars, || annihilators.iter().copied());
    let mentions = region.mentions();
    let (mut is_taken, mut is_flag) = (vec![false; rows.len()], vec![false; region.vars]);
    let mut test_at = |inverting: usize| {
        let sides = rows.get(inverting);
        let (inverse, subject_side) = [(1, 0), (0, 1)].into_iter().find_map(|(side, other)| {
            let &[inverse] = sides[side] else { return None };
            (mentions[inverse.var] == 1 && inverse.var.index() >= region.pinned)
                .then_some((inverse, other))
        })?;
        let (differs, scale) =
            multiple_of_literal(coeffs, sides[2]).filter(|it| !is_flag[it.0.var.index()])?;
        let flag = !differs;
        let annihilating = annihilators.of_var(flag.var).take(MOST_TRIED).find(|&row| {
            let [a, b, _] = rows.get(row);
            let fits = |(factor, other)| {
                multiple_of_literal(coeffs, factor).is_some_and(|it| it.0 == flag)
                    && are_multiples(coeffs, other, sides[subject_side])
            };
            !is_taken[row] && [(a, b), (b, a)].into_iter().any(fits)
        })?;
        (is_taken[annihilating], is_flag[flag.var.index()]) = (true, true);
        let inverse = Term { coeff: coeffs.div(inverse.coeff, scale), ..inverse };
        Some(Found { inverting, subject_side, annihilating, inverse, flag })
    };
    (0..rows.len()).filter_map(&mut test_at).collect()
}

impl Builder {
    pub fn test(&mut self, coeffs: &mut Coeffs, rows: &Rows, found: Found) {
        let (Found { mut inverse, flag, .. }, mut subject) = (found, Terms::new());
        self.netlist.resolve(coeffs, found.subject(rows), &mut subject);
        let Some(leading) = variables(&subject).first().or(subject.first()).map(|it| it.coeff)
        else {
            self.alias(inverse.var, smallvec![]);
            return self.alias_literal(coeffs, !flag, None);
        };
        subject.iter_mut().for_each(|term| term.coeff = coeffs.div(term.coeff, leading));
        inverse.coeff = coeffs.mul(inverse.coeff, leading);

        // What the inverse and the flag equal, if that is known.
        let known = match self.tests.get(&subject).map(|&id| &self.netlist.nodes[id]) {
            Some(Node::Test(earlier)) => Some((earlier.parts.inverse, Some(earlier.parts.flag))),
            _ => variables(&subject).is_empty().then(|| (Var::ONE.into(), None)),
        };
        if let Some((value, earlier_flag)) = known {
            let coeff = coeffs.div(value.coeff, inverse.coeff);
            self.alias(inverse.var, smallvec![Term { coeff, ..value }]);
            return self.alias_literal(coeffs, flag, earlier_flag);
        }
        let netlist = &mut self.netlist;
        self.tests.insert(subject.clone(), netlist.nodes.next_key());
        let (parts, owner) = (ZeroTest { subject, inverse, flag }, rows.owners[found.inverting]);
        let id = netlist.nodes.push(Node::Test(Box::new(Test { parts, owner, is_one_hot: false })));
        netlist.producers[flag.var] = id.into();
        netlist.bits.insert(flag.var);
    }
}

impl Netlist {
    pub fn drop_inverses(&mut self, coeffs: &mut Coeffs) {
        for id in self.nodes.keys() {
            let Node::Check(row) = self.nodes[id] else { continue };
            let Some(group) = self.is_linear(row).then(|| self.one_hot(coeffs, row)).flatten()
            else {
                continue;
            };
            for &id in &group {
                if let Node::Test(test) = &mut self.nodes[id] {
                    test.is_one_hot = true;
                }
            }
            self.anchors.extend(group.iter().copied());
            self.one_hots.push(group);
        }
    }

    /// The tests whose flags a linear row adds up to 1, if they are of one value.
    fn one_hot(&mut self, coeffs: &mut Coeffs, row: usize) -> Option<Vec<NodeId>> {
        let row = self.rows.get(row)[2].to_vec();
        let terms = self.spell(coeffs, &row).filter(|it| it.len() <= MOST_FLAGS)?;
        let (mut group, mut shared, mut constant) = (Vec::new(), None, constant_term(&terms));
        for term in variables(&terms) {
            let id = self.producers[term.var].expand()?;
            let Node::Test(test) = &self.nodes[id] else { return None };
            let mut scale = term.coeff;
            if test.parts.flag.is_negated {
                (constant, scale) = (coeffs.add(constant, scale), coeffs.neg(scale));
            }
            // Equal subjects were shared, so these differ in their constants.
            let own = (scale, variables(&test.parts.subject));
            (!test.is_one_hot && *shared.get_or_insert(own) == own).then(|| group.push(id))?;
        }
        (coeffs.neg(constant) == shared?.0).then_some(group)
    }
}
