//! Rows as a program: each node fixes some variables, given those of earlier nodes.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use llzk_rows::linear::{Coeff, Coeffs, Sum, Table, Term, Var, variables};
use llzk_rows::occurrences::Occurrences;
use llzk_rows::rows::{Owner, Rows};
use llzk_rows::unit::Placement;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Literal;
use super::decode::Decoding;
use super::gates::Gate;
use super::splits::Split;
use super::zero_tests::Test;
use crate::draft::Place;
use crate::journal::Terms;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);
entity_impl!(NodeId, "node");

/// A constant, or a multiple of a variable plus a constant.
pub type Alias = SmallVec<[Term; 2]>;

pub enum Node {
    /// The variable has an alias, which later nodes use in its place.
    Copy(Var),
    Value(Value),
    Test(Box<Test>),
    Split(Box<Split>),
    /// A row that fixes nothing.
    Check(usize),
    Child(Box<Child>),
    /// A row went that is the sum of these, each times the next power of two.
    Implied(Box<[[Terms; 3]]>),
}

/// A row that has its variable in `C` alone, and so accepts every value of the others.
pub struct Value {
    pub var: Var,
    pub row: usize,
    pub gate: Option<Box<Gate>>,
    /// Another row is this one plus a product, so this one must stay linear.
    pub is_difference: bool,
}

/// A child that is kept whole.
pub struct Child {
    pub placement: Placement<Place>,
    pub ports: Table,
}

#[derive(Default)]
pub struct Netlist {
    pub nodes: PrimaryMap<NodeId, Node>,
    /// They have no variable with an alias. A linear one has only `C`.
    pub rows: Rows,
    pub vars: usize,
    pub pinned: usize,
    pub aliases: SecondaryMap<Var, Option<Alias>>,
    pub bits: EntitySet<Var>,
    /// The node that fixes each variable, and that may go if none of its variables is read.
    pub producers: SecondaryMap<Var, PackedOption<NodeId>>,
    /// A linear row that gives the variable in terms of others that are nearer to being bits.
    pub spellings: SecondaryMap<Var, Option<u32>>,
    /// The linear rows of the nodes that have had a sum fused into them.
    pub fused_rows: FxHashMap<NodeId, Terms>,
    /// The linear values whose variables change when a proof puts a fused sum's carries right.
    pub redefined: EntitySet<NodeId>,
    /// Nodes that stay although nothing reads them.
    pub anchors: EntitySet<NodeId>,
    /// Groups of tests that need no inverses.
    pub one_hots: Vec<Vec<NodeId>>,
    pub decodings: Vec<Decoding>,
    /// The tests and splits whose rows a decoding has replaced.
    pub decoded: EntitySet<NodeId>,
    pub sum: Sum,
}

/// Which nodes read each variable.
pub struct Readers(Occurrences);

impl Readers {
    /// A node may come more than once.
    pub fn of(&self, var: Var) -> impl ExactSizeIterator<Item = NodeId> + '_ {
        self.0.of_var(var).map(NodeId::new)
    }
}

impl Netlist {
    pub fn add_row(&mut self, sides: [&[Term]; 3], owner: Owner) -> usize {
        self.rows.push(sides, owner);
        self.rows.len() - 1
    }

    pub fn is_linear(&self, row: usize) -> bool {
        self.rows.get(row)[0].is_empty()
    }

    pub fn is_pinned(&self, var: Var) -> bool {
        var.index() < self.pinned
    }

    /// Puts `terms` into `out`, with aliases in place of the variables that have them.
    pub fn resolve(&mut self, coeffs: &mut Coeffs, terms: &[Term], out: &mut Terms) {
        if terms.iter().all(|term| self.aliases[term.var].is_none()) {
            return terms.clone_into(out);
        }
        for &term in terms {
            match &self.aliases[term.var] {
                Some(alias) => self.sum.add_scaled(coeffs, alias, term.coeff),
                None => self.sum.add(coeffs, term),
            }
        }
        self.sum.finish().clone_into(out);
    }

    pub fn meaning(&self, var: Var) -> Alias {
        self.aliases[var].clone().unwrap_or_else(|| smallvec![var.into()])
    }

    pub fn is_bit(&self, coeffs: &Coeffs, var: Var) -> bool {
        self.is_bit_sum(coeffs, &self.meaning(var))
    }

    /// For a combination that has been resolved.
    pub fn is_bit_sum(&self, coeffs: &Coeffs, terms: &[Term]) -> bool {
        matches!(terms, [] | [Term { var: Var::ONE, coeff: Coeff::ONE }])
            || Literal::of(coeffs, terms).is_some_and(|it| self.bits.contains(it.var))
    }

    /// A combination of bits that equals `terms`, by linear rows alone.
    pub fn spell(&mut self, coeffs: &mut Coeffs, terms: &[Term]) -> Option<Terms> {
        const MOST_TERMS: usize = 4096;
        let (mut pending, mut met, mut is_spelled) = (terms.to_vec(), 0, true);
        while let Some(term) = pending.pop() {
            if term.var == Var::ONE || self.bits.contains(term.var) {
                self.sum.add(coeffs, term);
                continue;
            }
            let row = self.spellings[term.var].map(|row| self.rows.get(row as usize)[2]);
            let Some(row) = row.filter(|row| met + row.len() <= MOST_TERMS) else {
                is_spelled = false;
                break;
            };
            met += row.len();
            pending.extend(solved(coeffs, row, term));
        }
        let spelled = self.sum.finish();
        is_spelled.then(|| spelled.to_vec())
    }

    /// The node's linear row, as it is now.
    pub fn linear_row(&self, id: NodeId, row: usize) -> &[Term] {
        self.fused_rows.get(&id).map_or(self.rows.get(row)[2], Vec::as_slice)
    }

    pub fn for_each_read(&self, id: NodeId, mut visit: impl FnMut(Var)) {
        let mut all = |terms: &[Term]| {
            let read = variables(terms).iter().map(|term| term.var);
            read.filter(|&var| self.producers[var] != id.into()).for_each(&mut visit);
        };
        match &self.nodes[id] {
            Node::Copy(var) => all(&self.meaning(*var)),
            Node::Value(Value { gate: Some(gate), .. }) if gate.is_rebuilt => {
                gate.cone.leaves.iter().copied().for_each(visit);
            }
            Node::Value(Value { row, .. }) | Node::Check(row) => {
                self.rows.get(*row).into_iter().for_each(all);
            }
            Node::Test(test) => all(&test.parts.subject),
            Node::Split(split) => all(self.rows.get(split.row)[2]),
            Node::Child(child) => child.ports.iter().for_each(all),
            Node::Implied(_) => {}
        }
    }

    /// The nodes that may refuse an input, and all that those and the pinned variables depend on.
    pub fn live(&self) -> EntitySet<NodeId> {
        let mut live = self.anchors.clone();
        live.extend((0..self.pinned).filter_map(|var| self.producers[Var::new(var)].expand()));
        for (id, node) in self.nodes.iter().rev() {
            let may_refuse = match node {
                Node::Check(_) | Node::Child(_) => true,
                Node::Split(split) => split.spelled.is_none(),
                Node::Copy(_) | Node::Value(_) | Node::Test(_) | Node::Implied(_) => false,
            };
            if may_refuse || live.contains(id) {
                live.insert(id);
                self.for_each_read(id, |var| live.extend(self.producers[var].expand()));
            }
        }
        live
    }

    pub fn readers(&self, among: impl Iterator<Item = NodeId>) -> Readers {
        let mut pairs = Vec::with_capacity(self.rows.sides.terms().len());
        among.for_each(|id| self.for_each_read(id, |var| pairs.push((var, id))));
        Readers(Occurrences::of(self.vars, || pairs.iter().map(|it| (it.0, it.1.index()))))
    }

    /// Anchors a product for each of these inputs that only unread nodes mention. People add such
    /// squares to bind a message to a proof.
    pub fn keep_mentioned(&mut self, inputs: impl Iterator<Item = Var>) {
        let mut unread = EntitySet::<Var>::new();
        unread.extend(inputs);
        if unread.is_empty() {
            return;
        }
        for id in self.live().iter() {
            self.for_each_read(id, |var| _ = unread.remove(var));
        }
        if unread.iter().next().is_none() {
            return;
        }
        let (readers, mut seen) = (self.readers(self.nodes.keys()), EntitySet::new());
        for input in unread.iter() {
            let mut pending: Vec<NodeId> = readers.of(input).collect();
            while let Some(id) = pending.pop() {
                match &self.nodes[id] {
                    Node::Copy(_) => {}
                    Node::Value(value) if self.is_linear(value.row) => {
                        if seen.insert(id) {
                            pending.extend(readers.of(value.var));
                        }
                    }
                    _ => {
                        self.anchors.insert(id);
                        break;
                    }
                }
            }
        }
    }
}

/// What a linear row that has a term's variable says that the term equals.
pub fn solved<'a>(
    coeffs: &'a mut Coeffs,
    row: &'a [Term],
    term: Term,
) -> impl Iterator<Item = Term> + 'a {
    let ratio = coeffs.div(term.coeff, coefficient(row, term.var));
    let scale = coeffs.neg(ratio);
    let others = row.iter().filter(move |it| it.var != term.var);
    others.map(move |&it| Term { coeff: coeffs.mul(it.coeff, scale), ..it })
}

pub fn coefficient(terms: &[Term], var: Var) -> Coeff {
    terms.binary_search_by_key(&var, |term| term.var).map_or(Coeff::ZERO, |at| terms[at].coeff)
}
