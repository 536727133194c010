//! Fusing chained additions modulo a power of two.
//!
//! A sum that always fits is split into a *word* of k digits and some *carries* that nothing reads.
//! Suppose that the word is only ever added, whole, into further such sums with words of k digits.
//! Then its digits need no checks: it can be written as the sum less its carries, which stay bits.
//!
//! A prover may now pick other carries. That changes the later sums by multiples of 2^k, too small to
//! wrap around the field, and so changes only their carries.

use dashu_int::UBig;
use dashu_int::ops::{BitTest, UnsignedAbs};
use llzk_rows::linear::{Coeff, Coeffs, Var};
use rustc_hash::FxHashMap;

use super::Literal;
use super::netlist::{Netlist, Node, NodeId, Readers, Value, coefficient};
use super::splits::{Split, signed};
use crate::ProofSystem;
use crate::draft::{Draft, Origin};
use crate::journal::Terms;
use crate::library::Library;

/// The most terms in the rows that one word is written into.
const MOST_TERMS: usize = 2048;
/// The most linear rows between a word and the sums that take it.
const MOST_LINKS: usize = 32;
/// The most terms in a sum's excess.
const MOST_EXCESS: usize = 512;

#[derive(Default)]
pub struct Fusion {
    /// How many digits its word has, if it gives or takes a fused word.
    pub word: Option<usize>,
    /// If its word is no longer checked: variables for the carries as the prover picked them.
    pub picked: Option<Vec<Var>>,
    /// What the sum gains, over 2^k, when the earlier carries are put right.
    pub excess: Terms,
    /// No less than the magnitude of that.
    slack: UBig,
}

/// Where a word goes.
#[derive(Default)]
struct Uses {
    /// The sums, each with the word's multiplier.
    sums: Vec<(NodeId, Coeff)>,
    /// The linear values on the way.
    links: Vec<NodeId>,
}

impl Netlist {
    fn split(&self, id: NodeId) -> Option<&Split> {
        if let Node::Split(split) = &self.nodes[id] { Some(split) } else { None }
    }

    pub fn fuse_sums(&mut self, library: &mut Library, draft: &mut Draft) {
        let is_sum = |id| self.split(id).is_some_and(|split| split.spelled.is_some());
        if !self.nodes.keys().any(is_sum) {
            return;
        }
        let live = self.live();
        let readers = self.readers(live.iter());
        for id in live.iter() {
            self.fuse(library, draft, &readers, id);
        }
    }

    /// How many low digits of a sum that always fits are read, or pinned.
    fn read_digits(&self, readers: &Readers, split: &Split) -> Option<usize> {
        split.spelled.as_ref()?;
        let is_read = |var| self.is_pinned(var) || readers.of(var).len() > 0;
        Some(split.digits.iter().rposition(|digit| is_read(digit.var)).map_or(0, |last| last + 1))
    }

    /// The row of a node that is one linear row, or a split.
    fn sum_row(&self, id: NodeId) -> Option<usize> {
        match &self.nodes[id] {
            Node::Value(Value { gate: Some(gate), .. }) if gate.is_rebuilt => None,
            Node::Value(Value { row, .. }) | Node::Check(row) => Some(*row),
            Node::Split(split) => Some(split.row),
            Node::Copy(_) | Node::Test(_) | Node::Child(_) | Node::Implied(_) => None,
        }
        .filter(|&row| self.is_linear(row))
    }

    fn fuse(
        &mut self,
        library: &mut Library,
        draft: &mut Draft,
        readers: &Readers,
        id: NodeId,
    ) -> Option<()> {
        let (split, coeffs) = (self.split(id)?, &mut library.coeffs);
        let width = self.read_digits(readers, split).filter(|&width| width > 0)?;
        let (word, carries) = split.digits.split_at(width);
        let is_apt =
            split.fusion.word.is_none_or(|other| other == width) && !self.anchors.contains(id);
        (is_apt && word.iter().all(|digit| !self.is_pinned(digit.var))).then_some(())?;

        // Each reader must have the whole word, so that a multiple of the split's row cancels it.
        let direct = || readers.of(word[0].var);
        word.iter().all(|digit| readers.of(digit.var).eq(direct())).then_some(())?;
        let (own, mut written) = (self.linear_row(id, split.row), 0);
        let (mut uses, mut multipliers) = (Uses::default(), Vec::new());
        for reader in direct() {
            let row = self.linear_row(reader, self.sum_row(reader)?);
            let ratio =
                |coeffs: &mut Coeffs, var| coeffs.div(coefficient(row, var), coefficient(own, var));
            let first = ratio(coeffs, word[0].var);
            word.iter().all(|digit| ratio(coeffs, digit.var) == first).then_some(())?;
            multipliers.push((reader, coeffs.neg(first)));
            written += row.len() + own.len();
        }
        let added_gates = (multipliers.len() - 1) * own.len();
        let pays =
            library.prover == ProofSystem::Groth16 || added_gates < (2 + multipliers.len()) * width;
        (pays && written <= MOST_TERMS).then_some(())?;

        // Without carries the word is the sum, so it matters not where it goes.
        if !carries.is_empty() {
            multipliers.iter().try_for_each(|&(reader, by)| {
                self.follow(coeffs, readers, reader, by, &mut uses)
            })?;
        }
        let slacks = self.slacks(coeffs, readers, split, width, &uses)?;

        let (own, carries) = (own.to_vec(), carries.to_vec());
        for (reader, multiplier) in multipliers {
            let row = self.linear_row(reader, self.sum_row(reader)?).to_vec();
            self.sum.add_scaled(coeffs, &row, Coeff::ONE);
            self.sum.add_scaled(coeffs, &own, multiplier);
            self.fused_rows.insert(reader, self.sum.finish().to_vec());
        }
        let picked: Vec<Var> = carries.iter().map(|_| draft.vars.push(Origin::Proof)).collect();
        let as_picked: Vec<_> =
            carries.iter().zip(&picked).map(|(&it, &var)| Literal { var, ..it }).collect();
        let mut excess = self.split(id)?.fusion.excess.clone();
        excess = self.plus_digits(coeffs, &excess, &as_picked, Coeff::ONE);
        excess = self.plus_digits(coeffs, &excess, &carries, coeffs.minus_one);
        for (sum, multiplier) in uses.sums {
            let Node::Split(split) = &mut self.nodes[sum] else { continue };
            self.sum.add_scaled(coeffs, &split.fusion.excess, Coeff::ONE);
            self.sum.add_scaled(coeffs, &excess, multiplier);
            let (excess, slack) = (self.sum.finish().to_vec(), slacks[&sum].clone());
            split.fusion = Fusion { word: Some(width), picked: None, excess, slack };
        }
        self.redefined.extend(uses.links);
        if let Node::Split(split) = &mut self.nodes[id] {
            (split.fusion.word, split.fusion.picked) = (Some(width), Some(picked));
        }
        Some(())
    }

    /// Follows a word into a node whose row has this multiple of it.
    fn follow(
        &self,
        coeffs: &mut Coeffs,
        readers: &Readers,
        id: NodeId,
        multiplier: Coeff,
        uses: &mut Uses,
    ) -> Option<()> {
        let row = self.rows.get(self.sum_row(id)?)[2];
        let &Node::Value(Value { var, .. }) = &self.nodes[id] else {
            uses.sums.push((id, multiplier));
            return (uses.sums.len() <= MOST_LINKS).then_some(());
        };
        uses.links.push(id);
        (!self.is_pinned(var) && !self.bits.contains(var) && uses.links.len() <= MOST_LINKS)
            .then_some(())?;
        let ratio = coeffs.div(multiplier, coefficient(row, var));
        readers.of(var).try_for_each(|reader| {
            let onward = coeffs.neg(coefficient(self.rows.get(self.sum_row(reader)?)[2], var));
            let multiplier = coeffs.mul(ratio, onward);
            self.follow(coeffs, readers, reader, multiplier, uses)
        })
    }

    /// The new slack of each sum that takes the word, if all may.
    fn slacks(
        &self,
        coeffs: &Coeffs,
        readers: &Readers,
        split: &Split,
        width: usize,
        uses: &Uses,
    ) -> Option<FxHashMap<NodeId, UBig>> {
        let carries = |split: &Split| UBig::ONE << (split.digits.len() - width);
        let (own, mut slacks) = (&split.fusion.slack + (carries(split) << 1), FxHashMap::default());
        for &(id, multiplier) in &uses.sums {
            let sum = self.split(id).filter(|sum| sum.digits.len() > width)?;
            let is_apt = self.read_digits(readers, sum)? <= width
                && sum.fusion.word.is_none_or(|other| other == width)
                && sum.fusion.excess.len() + split.fusion.excess.len() <= MOST_EXCESS;
            let slack = slacks.entry(id).or_insert_with(|| sum.fusion.slack.clone());
            *slack += signed(&coeffs.field, coeffs[multiplier]).unsigned_abs() * &own;
            let cannot_wrap = (&*slack + carries(sum)).bit_len() + width < coeffs.field.bits();
            (is_apt && cannot_wrap).then_some(())?;
        }
        Some(slacks)
    }
}
