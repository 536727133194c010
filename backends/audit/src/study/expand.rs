//! Nodes of a graph as polynomials in the unit's variables.

use std::cell::OnceCell;

use llzk_eval::{Instance, Node, NodeId};
use llzk_facts::polynomial::{Polynomial, Span};
use llzk_ir::field::Felt;
use llzk_ir::field::scalar::ScalarOp;
use llzk_ir::stack;
use llzk_rows::linear::Var;

use super::{Role, Study, Turn};

const MOST_STEPS: u32 = 4096;

pub type Form = Polynomial<Var>;

/// Whether a defined wire is an atom, or stands for its definition.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Depth {
    Shallow,
    Deep,
}

pub struct Expander<'a> {
    study: &'a Study,
    instance: &'a Instance,
    /// What the checks say is 0, at each depth.
    stated: [OnceCell<Span<Var>>; 2],
}

impl<'a> Expander<'a> {
    pub fn new(study: &'a Study, instance: &'a Instance) -> Self {
        Self { study, instance, stated: Default::default() }
    }

    /// A node of the witness code, in the signals that have their turns before `turn`.
    pub fn form(&self, node: NodeId, turn: Turn) -> Option<Form> {
        self.expand(node, turn, Depth::Shallow, &mut { MOST_STEPS })
    }

    /// Whether a combination of checks says that two nodes are equal, given that earlier signals are honest.
    pub fn is_stated(&self, [left, right]: [NodeId; 2], turn: Turn) -> bool {
        self.is_product_stated([left, NodeId::ONE], right, turn)
    }

    pub fn is_product_stated(&self, factors: [NodeId; 2], product: NodeId, turn: Turn) -> bool {
        let (field, constraints) = (&self.instance.graph.field, &self.instance.constraints);
        [Depth::Shallow, Depth::Deep].into_iter().zip(&self.stated).any(|(depth, stated)| {
            let zeros = self.study.checks.iter().filter_map(|&check| {
                let [left, right] = constraints[check].sides;
                self.excess([left, NodeId::ONE, right], Turn::FIRST, depth)
            });
            self.excess([factors[0], factors[1], product], turn, depth).is_some_and(|it| {
                it.is_zero() || stated.get_or_init(|| Span::new(field, zeros)).contains(field, it)
            })
        })
    }

    /// `A·B - C`.
    fn excess(&self, sides: [NodeId; 3], turn: Turn, depth: Depth) -> Option<Form> {
        let [a, b, c] = sides.map(|side| self.expand(side, turn, depth, &mut { MOST_STEPS }));
        let field = &self.instance.graph.field;
        a?.times(field, &b?)?.minus(field, &c?)
    }

    fn expand(&self, node: NodeId, turn: Turn, depth: Depth, steps: &mut u32) -> Option<Form> {
        *steps = steps.checked_sub(1)?;
        let (graph, study) = (&self.instance.graph, self.study);
        if let Some(value) = graph.value(node) {
            return (value < graph.field.prime()).then(|| Form::constant(value));
        }
        let own = study.var(node).filter(|&var| study.signals[var].role != Role::Helper);
        let mut below = |node, turn| stack::grow(|| self.expand(node, turn, depth, steps));
        if let Some(var) = own.or_else(|| study.alias_before(node, turn)) {
            return match study.signals[var].role {
                Role::Defined(side)
                    if depth == Depth::Deep || !matches!(graph[side], Node::Op(..)) =>
                {
                    below(side, Turn::FIRST)
                }
                _ => Some(Form::atom(var)),
            };
        }
        let Node::Op(op @ (ScalarOp::Add | ScalarOp::Sub | ScalarOp::Mul), a, b) = graph[node]
        else {
            return None;
        };
        let (a, b) = (below(a, turn)?, below(b, turn)?);
        match op {
            ScalarOp::Add => a.plus(&graph.field, &b, Felt::ONE),
            ScalarOp::Sub => a.minus(&graph.field, &b),
            _ => a.times(&graph.field, &b),
        }
    }
}
