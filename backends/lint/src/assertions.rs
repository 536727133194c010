//! Assertions on signals that the constraints do not seem to imply.
//!
//! One that keeps a signal within constant bounds is held against the proved ranges. Any other
//! passes if some check sees all its signals: `llzk audit` asks what that check proves.

use dashu_int::IBig;
use llzk_dialects::scalar::ScalarOp;
use llzk_eval::{Effect, Graph, Instance, Node, NodeId};
use llzk_facts::range::{Range, RangeId, unsigned};
use llzk_ir::{Sources, Span};
use llzk_rows::linear::Var;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::culprits::{Tracer, Use};
use crate::finding::{Finding, Kind, Subject};
use crate::flow::{Flow, Role};
use crate::ties::{MOST_SAMPLES, Ties};

/// A larger condition is witness code that checks itself.
const MOST_NODES: usize = 64;

/// That a variable is congruent to an integer in a range.
pub struct Asserted {
    var: Var,
    range: Range,
    span: Span,
    /// Such a check can bound it in a way that gives no range, as when it must equal one of a list.
    is_checked_alone: bool,
}

#[derive(Default)]
pub struct Assertions {
    pub bounds: Vec<Asserted>,
    pub unchecked: Vec<Finding>,
}

fn finding(origin: Span) -> Finding {
    Finding { kind: Kind::Assert, origin, subject: Subject::Nothing }
}

/// Sorts the assertions in the author's own code, outside routines.
pub fn find(instance: &Instance, flow: &Flow, is_main: bool, sources: &Sources) -> Assertions {
    let own = instance.effects.values().filter_map(Effect::assertion);
    let own = own.filter(|it| !sources.is_library(it.span)).map(|it| (it.holds, it.span));
    let (mut pending, mut found) = (Vec::from_iter(own), Assertions::default());
    if pending.is_empty() {
        return found;
    }
    let ties = Ties::new(&instance.graph, flow);
    // Of the signals that have one value, the first is the original.
    let vars = flow.nodes.keys().rev().filter(|&var| flow.roles[var] != Role::Other);
    let reader =
        Reader { graph: &instance.graph, vars: vars.map(|var| (ties.value(var), var)).collect() };
    let (mut seen, mut samples) = (FxHashSet::default(), FxHashMap::<Span, usize>::default());
    let mut alone = FxHashMap::default();
    while let Some((holds, span)) = pending.pop() {
        if !seen.insert((holds, span)) {
            continue;
        }
        if let Node::Op(ScalarOp::AND, a, b) = instance.graph[holds] {
            pending.extend([(a, span), (b, span)]);
        } else if let Some((var, range)) = reader.bound(holds) {
            let is_checked_alone =
                *alone.entry(span).or_insert_with(|| ties.is_checked_alone(var) == Some(true));
            found.bounds.push(Asserted { var, range, span, is_checked_alone });
        } else if let Some(signals) = reader.signals(holds)
            && let tried @ ..MOST_SAMPLES = samples.entry(span).or_default()
        {
            *tried += 1;
            // What is asserted of arguments alone may be checked by a parent.
            let is_own = is_main || signals.iter().any(|&var| flow.roles[var] != Role::Argument);
            if is_own && ties.are_checked_together(&signals) == Some(false) {
                found.unchecked.push(finding(span));
            }
        }
    }
    found
}

pub fn unproved(tracer: &Tracer, at: Use) -> Vec<Finding> {
    let (integers, ranges) = (&tracer.bounds.integers, &tracer.bounds[at.context].ranges);
    let is_proved = |asserted: &Asserted| {
        let id = ranges[asserted.var.as_u32() as usize];
        if id == RangeId::ANY {
            return asserted.is_checked_alone;
        }
        let common = integers.overlap(&integers[id], &asserted.range);
        common.is_ok_and(|it| it.as_ref() == Some(&integers[id]))
    };
    let all = tracer.studies[at.instance].outline.asserted.iter();
    all.filter(|it| tracer.bounds.is_complete() && !is_proved(it))
        .map(|it| finding(it.span))
        .collect()
}

/// Reads conditions of the witness code.
struct Reader<'a> {
    graph: &'a Graph,
    /// By the values that the witness code gives them.
    vars: FxHashMap<NodeId, Var>,
}

impl Reader<'_> {
    fn constant(&self, node: NodeId) -> Option<IBig> {
        self.graph.value(node).map(unsigned)
    }

    fn bound(&self, holds: NodeId) -> Option<(Var, Range)> {
        let Node::Op(op, a, b) = self.graph[holds] else { return None };
        let strict = match (op, self.graph[a], self.graph[b]) {
            (ScalarOp::OR, Node::Op(ScalarOp::Eq, j, x), Node::Op(ScalarOp::Eq, k, y))
                if x == y && [j.min(k), j.max(k)] == [NodeId::ZERO, NodeId::ONE] =>
            {
                return Some((*self.vars.get(&x)?, Range::new(0, 1)));
            }
            (ScalarOp::Lt, ..) => 1,
            (ScalarOp::Le, ..) => 0,
            _ => return None,
        };
        let (subject, low, high) = match (self.constant(a), self.constant(b)) {
            (None, Some(most)) => (a, IBig::ZERO, most - strict),
            (Some(least), None) => (b, least + strict, unsigned(self.graph.field.prime()) - 1),
            _ => return None,
        };
        // Circom compares with signs, by adding half the prime to each side.
        let (subject, shift) = match self.graph[subject] {
            Node::Op(ScalarOp::Add, x, y) if !self.vars.contains_key(&subject) => {
                self.constant(x).map(|it| (y, it)).or_else(|| Some((x, self.constant(y)?)))?
            }
            _ => (subject, IBig::ZERO),
        };
        Some((*self.vars.get(&subject)?, Range::new(low - &shift, high - &shift)))
    }

    /// The signals that a condition is about, if it is about nothing else.
    fn signals(&self, holds: NodeId) -> Option<Vec<Var>> {
        let (mut signals, mut pending, mut visited) = (Vec::new(), vec![holds], 0);
        while let Some(node) = pending.pop() {
            visited += 1;
            match (self.graph[node], self.vars.get(&node)) {
                _ if visited > MOST_NODES => return None,
                (Node::Const(_), _) => {}
                (_, Some(&var)) => signals.push(var),
                (Node::Op(..) | Node::Select { .. }, _) => {
                    pending.extend(self.graph.operands(node))
                }
                _ => return None,
            }
        }
        (!signals.is_empty()).then_some(signals)
    }
}
