//! Deciding conditions of the witness code from what the rows prove of the signals in them.

use dashu_int::IBig;
use llzk_eval::{Graph, Node, NodeId};
use llzk_facts::determine::Prover;
use llzk_facts::range::Range;
use llzk_ir::field::scalar::ScalarOp;
use llzk_ir::stack;
use llzk_rows::linear::Term;
use rustc_hash::FxHashMap;

use super::attempt::View;
use crate::study::{Expander, Form, Turn};

pub struct Conditions<'a, 'problem> {
    graph: &'a Graph,
    expander: &'a Expander<'a>,
    prover: &'a mut Prover<'problem>,
    view: View<'a>,
    known: FxHashMap<NodeId, Option<bool>>,
}

impl<'a, 'problem> Conditions<'a, 'problem> {
    pub fn new(
        graph: &'a Graph,
        expander: &'a Expander<'a>,
        prover: &'a mut Prover<'problem>,
        view: View<'a>,
    ) -> Self {
        Self { graph, expander, prover, view, known: FxHashMap::default() }
    }

    /// Whether the node is nonzero, if that is the same in every solution.
    pub fn truth(&mut self, node: NodeId) -> Option<bool> {
        if let Some(&known) = self.known.get(&node) {
            return known;
        }
        let truth = stack::grow(|| self.decide(node));
        *self.known.entry(node).or_insert(truth)
    }

    fn decide(&mut self, node: NodeId) -> Option<bool> {
        match self.graph[node] {
            Node::Const(_) => Some(node != NodeId::ZERO),
            Node::Op(ScalarOp::XOR, a, b) => Some(self.truth(a)? != self.truth(b)?),
            Node::Op(op @ (ScalarOp::AND | ScalarOp::OR), a, b) => {
                let (decisive, both) = (op == ScalarOp::OR, [self.truth(a), self.truth(b)]);
                let is_either = op == ScalarOp::OR && self.is_bit_test(a, b);
                if is_either || both.contains(&Some(decisive)) {
                    Some(decisive)
                } else {
                    both[0].and(both[1])
                }
            }
            Node::Select { condition, if_true, if_false } => match self.truth(condition) {
                Some(taken) => self.truth(if taken { if_true } else { if_false }),
                None => self.truth(if_true).filter(|&it| self.truth(if_false) == Some(it)),
            },
            Node::Op(ScalarOp::Eq, a, b) => self.are_equal(a, b),
            Node::Op(ScalarOp::Ne, a, b) => self.are_equal(a, b).map(|equal| !equal),
            Node::Op(ScalarOp::Lt, a, b) => self.is_less(a, b),
            Node::Op(ScalarOp::Le, a, b) => self.is_less(b, a).map(|greater| !greater),
            _ => self.are_equal(node, NodeId::ZERO).map(|zero| !zero),
        }
    }

    /// Whether these are `x == 0` and `x == 1`, of an `x` that is a bit.
    fn is_bit_test(&mut self, a: NodeId, b: NodeId) -> bool {
        match (self.graph[a.min(b)], self.graph[a.max(b)]) {
            (Node::Op(ScalarOp::Eq, NodeId::ZERO, x), Node::Op(ScalarOp::Eq, NodeId::ONE, y))
            | (Node::Op(ScalarOp::Eq, NodeId::ONE, x), Node::Op(ScalarOp::Eq, NodeId::ZERO, y)) => {
                x == y && self.canonical(x).is_within(&Range::new(0, 1))
            }
            _ => false,
        }
    }

    fn are_equal(&mut self, a: NodeId, b: NodeId) -> Option<bool> {
        if self.expander.is_stated([a, b], Turn::LAST) {
            return Some(true);
        }
        if a == NodeId::ZERO && matches!(self.graph[b], Node::Select { .. }) {
            return self.truth(b).map(|nonzero| !nonzero);
        }
        let difference = self.difference(a, b)?;
        if self.prover.range_of(&difference) == Some(Range::new(0, 0)) {
            return Some(true);
        }
        self.prover.is_nonzero(&difference).then_some(false)
    }

    fn is_less(&mut self, a: NodeId, b: NodeId) -> Option<bool> {
        let mut excess = self.canonical(a);
        excess.add_scaled(&self.canonical(b), &IBig::NEG_ONE);
        if let Some(found) = self.difference(a, b).and_then(|it| self.prover.range_of(&it))
            && let Ok(Some(both)) = self.prover.integers().overlap(&excess, &found)
        {
            excess = both;
        }
        (excess.high < IBig::ZERO).then_some(true).or(excess.is_natural().then_some(false))
    }

    /// A range for the node's value as an integer from 0 to p - 1.
    fn canonical(&mut self, node: NodeId) -> Range {
        let terms = self.form(node).and_then(|form| self.terms(&form));
        let found = terms.and_then(|terms| self.prover.range_of(&terms));
        let integers = self.prover.integers();
        // An integer that is no field element can be larger.
        let Some(found) = found else { return Range::new(0, (IBig::ONE << 256) - 1) };
        let all = Range::new(0, &integers.prime - 1);
        integers.overlap(&all, &found).ok().flatten().unwrap_or(all)
    }

    fn form(&self, node: NodeId) -> Option<Form> {
        self.expander.form(node, Turn::LAST)
    }

    fn terms(&mut self, form: &Form) -> Option<Vec<Term>> {
        self.view.terms(&mut self.prover.integers().coeffs, form)
    }

    fn difference(&mut self, a: NodeId, b: NodeId) -> Option<Vec<Term>> {
        self.terms(&self.form(a)?.minus(&self.graph.field, &self.form(b)?)?)
    }
}
