//! A region as the prover sees it: rows with copies merged, and rules that stand for children.
//!
//! Leaving rows out only lets more solutions in, so what is proved here holds in the whole system.

use cranelift_entity::{EntityRef, EntitySet};
use llzk_rows::linear::{Coeff, Coeffs, Sum, Term, Var, constant_term, variables};
use llzk_rows::occurrences::Occurrences;
use llzk_rows::rows::{Owner, Rows, Sides, checked_bit};

use crate::bounds::{Bounds, ContextId, Indexed};
use crate::range::RangeId;
use crate::region::{FrameId, Region, push_row, residue};

/// Once a child's arguments are determined, so are its outputs.
pub(super) struct Rule {
    pub needs: Vec<Var>,
    pub gives: Vec<Var>,
}

pub struct Problem {
    /// A linear row has empty factors.
    pub(super) rows: Rows,
    pub(super) indexed: Indexed,
    pub(super) rules: Vec<Rule>,
    /// The rules that need each variable, and those that give it.
    pub(super) needed_by: Occurrences,
    pub(super) given_by: Occurrences,
    /// What the context proves.
    pub(super) ranges: Vec<(Var, RangeId)>,
    /// What each variable is a copy of: a multiple of the constant, or a variable.
    copies: Vec<Term>,
}

impl Problem {
    /// `context` is one of the region's root. `is_function` says whether a child's arguments
    /// determine its outputs.
    pub fn new(
        region: &Region,
        bounds: &mut Bounds<'_>,
        context: ContextId,
        is_function: impl Fn(FrameId) -> bool,
    ) -> Self {
        let mut ranges = known_ranges(region, bounds, context);
        let coeffs = &mut bounds.integers.coeffs;
        let mut copies = Vec::from_iter((0..region.vars).map(|var| Term::from(Var::new(var))));
        let mut rows = merge_copies(coeffs, &region.rows, &mut copies);
        let mut bits = EntitySet::new();
        let known_bits = ranges.iter().filter(|known| known.1 == RangeId::BIT);
        bits.extend(known_bits.map(|known| copies[known.0.index()].var));
        bits.extend(rows.iter().filter_map(|row| checked_bit(coeffs, row)));
        if let Some(linearised) = linearise_squares(coeffs, &rows, &bits) {
            rows = merge_copies(coeffs, &linearised, &mut copies);
        }
        let representative = |var: Var| copies[var.index()].var;
        ranges.iter_mut().for_each(|known| known.0 = representative(known.0));
        ranges.retain(|known| known.0 != Var::ONE);

        let children = region.frames.iter().skip(1).filter(|&(id, _)| is_function(id));
        let rules = Vec::from_iter(children.map(|(id, frame)| {
            let unit = &bounds.units[frame.unit];
            let meaning = |port| region.meaning(id, Var::new(port));
            let needs = (1..unit.bound_ports).flat_map(meaning).map(|term| term.var);
            let outputs = unit.bound_ports..unit.ports.len();
            let gives = outputs.filter_map(|port| region.var(id, Var::new(port)));
            Rule {
                needs: needs.map(representative).collect(),
                gives: gives.map(representative).collect(),
            }
        }));
        let index = |vars: fn(&Rule) -> &[Var]| {
            Occurrences::of(region.vars, || {
                let rules = rules.iter().enumerate();
                rules.flat_map(move |(at, rule)| vars(rule).iter().map(move |&var| (var, at)))
            })
        };
        let (needed_by, given_by) = (index(|rule| &rule.needs), index(|rule| &rule.gives));
        let indexed = Indexed::new(&bounds.integers, &rows, region.vars);
        Self { rows, indexed, rules, needed_by, given_by, ranges, copies }
    }

    pub(super) fn vars(&self) -> usize {
        self.copies.len()
    }

    pub(super) fn rows_of(&self, var: Var) -> impl ExactSizeIterator<Item = usize> + '_ {
        self.indexed.occurrences.of_var(var)
    }

    /// The variable that stands for `var` and its copies; the constant if they are constants.
    pub(super) fn representative(&self, var: Var) -> Var {
        self.copies[var.index()].var
    }

    /// A combination of the region's variables, over their representatives.
    pub(super) fn translate(
        &self,
        coeffs: &mut Coeffs,
        sum: &mut Sum,
        terms: &[Term],
    ) -> Vec<Term> {
        sum.substitute(coeffs, terms, |var| std::slice::from_ref(&self.copies[var.index()]))
            .to_vec()
    }
}

fn known_ranges(region: &Region, bounds: &Bounds<'_>, root: ContextId) -> Vec<(Var, RangeId)> {
    let (mut contexts, mut known) = (Vec::<ContextId>::new(), Vec::new());
    for (id, frame) in &region.frames {
        let context = frame
            .seat
            .map_or(root, |seat| bounds[contexts[seat.parent.index()]].children[seat.position]);
        contexts.push(context);
        let ranges = bounds[context].ranges.iter().enumerate().take_while(|_| frame.is_open);
        let telling = ranges.filter(|(_, range)| **range != RangeId::ANY);
        known.extend(telling.filter_map(|(var, &it)| Some((region.var(id, Var::new(var))?, it))));
    }
    known
}

/// A bit is its own square, so a product of two functions of one bit is linear. `None` if no row has one.
fn linearise_squares(coeffs: &mut Coeffs, rows: &Rows, bits: &EntitySet<Var>) -> Option<Rows> {
    let is_square = |coeffs: &Coeffs, sides @ [a, b, _]: Sides<'_>| {
        matches!((variables(a), variables(b)), ([x], [y]) if x.var == y.var && bits.contains(x.var))
            && checked_bit(coeffs, sides).is_none()
    };
    rows.iter().any(|row| is_square(coeffs, row)).then_some(())?;
    let (mut linearised, mut sum) = (Rows::default(), Sum::default());
    for sides @ [a, b, c] in rows.iter() {
        if !is_square(coeffs, sides) {
            linearised.push(sides, Owner::ITSELF);
            continue;
        }
        // (k + m·x)·B = k·B + m·B(1)·x
        let bit = variables(a)[0];
        let at_one = coeffs.add(constant_term(b), variables(b)[0].coeff);
        let scale = coeffs.neg(at_one);
        sum.add_scaled(coeffs, &[bit], scale);
        let linear = residue(&mut sum, coeffs, constant_term(a), b, c);
        linearised.push([&[], &[], linear], Owner::ITSELF);
    }
    Some(linearised)
}

fn merge_copies(coeffs: &mut Coeffs, rows: &Rows, copies: &mut [Term]) -> Rows {
    for [_, _, row] in rows.iter().filter(|[a, ..]| a.is_empty()) {
        let (var, original) = match *row {
            [Term { var, .. }] => (var, Term { var: Var::ONE, coeff: Coeff::ZERO }),
            [first, second] if first.var == Var::ONE || coeffs.neg(first.coeff) == second.coeff => {
                let ratio = match first.var {
                    Var::ONE => coeffs.div(first.coeff, second.coeff),
                    _ => coeffs.minus_one,
                };
                (second.var, Term { var: first.var, coeff: coeffs.neg(ratio) })
            }
            _ => continue,
        };
        let ours = find(copies, var);
        let theirs = if original.var == Var::ONE { original } else { find(copies, original.var) };
        let (earlier, later) = (ours.min(theirs), ours.max(theirs));
        if later.var != Var::ONE {
            copies[later.var.index()] = earlier;
        }
    }
    (0..copies.len()).for_each(|var| copies[var] = find(copies, Var::new(var)));

    let (mut merged, mut sum) = (Rows::default(), Sum::default());
    let original = |var: Var| std::slice::from_ref(&copies[var.index()]);
    rows.iter().for_each(|row| push_row(&mut merged, coeffs, &mut sum, row, original));
    merged
}

/// Follows copies to their end, halving the path on the way.
fn find(copies: &mut [Term], mut var: Var) -> Term {
    loop {
        let parent = copies[var.index()];
        if parent.var == var || parent.var == Var::ONE {
            return parent;
        }
        copies[var.index()] = copies[parent.var.index()];
        var = parent.var;
    }
}
