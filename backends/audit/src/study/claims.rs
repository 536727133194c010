//! What must be proved of each chosen wire, and of each assertion.

use std::collections::VecDeque;
use std::rc::Rc;

use cranelift_entity::{EntityRef, EntitySet};
use llzk_eval::{Circuit, Effect, Hint, Hints, Instance, InstanceId, Job, Node, NodeId, RoutineId};
use llzk_ir::Span;
use llzk_ir::field::scalar::ScalarOp;
use llzk_rows::linear::{Var, variables};
use llzk_rows::unit::Unit;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::{Expander, Form, Reach, Role, Study, Turn};

#[derive(Clone)]
pub struct Claim {
    pub subject: Subject,
    /// What is in doubt until it is proved.
    pub reach: Reach,
    pub demand: Demand,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Signal(Var),
    Assertion(Span),
}

#[derive(Clone)]
pub enum Demand {
    Fixed(Fixed),
    /// This condition of the witness code is true in every solution.
    Holds(NodeId),
    /// No rule applies: a polynomial or a quotient that no constraint states, or an assertion in a routine.
    Unprovable,
}

/// The signals that a hint is computed from determine it.
#[derive(Clone)]
pub struct Fixed {
    pub operands: Rc<[Var]>,
    /// The hint. If it is an inverse that one row has as a factor, the rest of that row instead:
    /// where that does not determine it, nothing depends on it.
    pub goals: SmallVec<[Var; 2]>,
    /// What it divides by, if that is linear.
    pub divisor: Option<Form>,
    pub kind: HintKind,
}

/// What a hint's last operation says of the constraints that would be right for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HintKind {
    /// `x & 1`.
    Bit,
    /// `\` or `>>`, which is a division in the field too where it is exact.
    Quotient,
    /// Any other operation on integers.
    Integer,
    /// A division in the field, a choice, or the result of a routine.
    Other,
}

impl HintKind {
    fn of(node: Node) -> Self {
        match node {
            Node::Op(ScalarOp::BitAnd, NodeId::ONE, _)
            | Node::Op(ScalarOp::BitAnd, _, NodeId::ONE) => Self::Bit,
            Node::Op(ScalarOp::UintDiv | ScalarOp::Shr, ..) => Self::Quotient,
            Node::Op(op, ..) if !is_ring_op(op) && op != ScalarOp::Div => Self::Integer,
            _ => Self::Other,
        }
    }
}

/// The signals that a node of the witness code is computed from.
#[derive(Clone)]
struct Operands {
    vars: Rc<[Var]>,
    is_polynomial: bool,
}

impl Study {
    pub(super) fn find_claims(
        &mut self,
        circuit: &Circuit,
        id: InstanceId,
        unit: &Unit,
        routines: &mut RoutineAssertions,
    ) {
        let instance = &circuit.instances[id];
        let matters = |var: &Var| self.signals[*var].reach != Reach::NOTHING;
        let wires = Vec::from_iter(self.schedule.iter().copied().filter(matters));
        let chosen = Vec::from_iter(
            wires.iter().copied().filter(|&var| self.signals[var].role == Role::Chosen),
        );
        let is_quotient = |var: &Var| divisor(instance, self.signals[*var].source, 3).is_some();
        let lone_factors =
            lone_factors(unit, &Vec::from_iter(chosen.iter().copied().filter(is_quotient)));
        let given = self.signals.iter().filter(|it| it.1.role == Role::Given).map(|it| it.0);
        for var in Vec::from_iter(given).into_iter().chain(wires) {
            let source = self.signals[var].source;
            if self.aliases[source].is_none() && !lone_factors.contains_key(&var) {
                self.aliases[source] = var.into();
            }
        }

        let (expander, mut known) = (Expander::new(self, instance), FxHashMap::default());
        let of_signals = chosen.into_iter().filter_map(|var| {
            let signal = self.signals[var];
            let (core, is_cut) = self.strip(instance, signal.source, signal.turn);
            // Many bits of one sum share their operands. An earlier turn only gives fewer.
            let operands: &Operands = match self.alias_before(core, signal.turn) {
                Some(_) => &self.operands(instance, core, signal.turn),
                None => {
                    known.entry(core).or_insert_with(|| self.operands(instance, core, signal.turn))
                }
            };
            let demand = if operands.is_polynomial && !is_cut {
                let is_stated = expander.is_stated([signal.node, signal.source], signal.turn);
                (!is_stated).then_some(Demand::Unprovable)?
            } else if let Node::Op(ScalarOp::Div, dividend, divisor) = instance.graph[signal.source]
                && !lone_factors.contains_key(&var)
                && !expander.is_product_stated([signal.node, divisor], dividend, signal.turn)
            {
                Demand::Unprovable
            } else {
                let divisor = divisor(instance, signal.source, 3);
                let divisor = divisor.and_then(|it| expander.form(it, signal.turn));
                Demand::Fixed(Fixed {
                    operands: Rc::clone(&operands.vars),
                    goals: lone_factors.get(&var).cloned().unwrap_or(smallvec![var]),
                    divisor: divisor.filter(|form| form.degree() == 1),
                    kind: HintKind::of(instance.graph[signal.source]),
                })
            };
            Some(Claim { subject: Subject::Signal(var), reach: signal.reach, demand })
        });
        let mut claims = Vec::from_iter(of_signals);
        let (effects, mut seen) = (|| instance.effects.values(), FxHashSet::default());
        let mut asserted = Vec::from_iter(
            effects().filter_map(Effect::assertion).map(|it| (it.span, Demand::Holds(it.holds))),
        );
        for routine in effects().filter_map(callee) {
            let spans =
                routines.of(&circuit.hints, routine).iter().filter(|&&span| seen.insert(span));
            asserted.extend(spans.map(|&span| (span, Demand::Unprovable)));
        }
        let claim = |(span, demand)| Claim {
            subject: Subject::Assertion(span),
            reach: Reach::CHECK,
            demand,
        };
        claims.extend(asserted.into_iter().map(claim));
        self.claims = claims;
    }

    /// What is left without operations by constants, and whether any of those is no polynomial.
    fn strip(&self, instance: &Instance, mut node: NodeId, turn: Turn) -> (NodeId, bool) {
        const MOST_STRIPPED: usize = 4;
        let (graph, mut is_cut) = (&instance.graph, false);
        for _ in 0..MOST_STRIPPED {
            let Node::Op(op, a, b) = graph[node] else { break };
            let inner = match (graph.value(a), graph.value(b)) {
                _ if self.alias_before(node, turn).is_some() => break,
                (Some(_), _) => b,
                (_, Some(_)) => a,
                _ => break,
            };
            (node, is_cut) = (inner, is_cut || !is_ring_op(op));
        }
        (node, is_cut)
    }

    /// The nearest signals that a node reads, and some that define those.
    fn operands(&self, instance: &Instance, root: NodeId, turn: Turn) -> Operands {
        const MOST_BEHIND: usize = 256;
        let (graph, mut seen) = (&instance.graph, FxHashSet::default());
        let (mut vars, mut is_polynomial) = (Vec::new(), true);
        let (mut pending, mut behind) = (vec![root], VecDeque::new());
        while let Some(node) = pending.pop() {
            if !seen.insert(node) || graph.value(node).is_some() {
                continue;
            }
            if let Some(var) = self.alias_before(node, turn) {
                vars.push(var);
                behind.push_back(self.signals[var].node);
                continue;
            }
            is_polynomial &= matches!(graph[node], Node::Op(op, ..) if is_ring_op(op));
            pending.extend(instance.computed_from(node));
        }
        for _ in 0..behind.len() + MOST_BEHIND {
            let Some(node) = behind.pop_front() else { break };
            let var = self.var(node).filter(|&var| self.signals[var].turn < turn);
            vars.extend(var);
            match var.map(|var| self.signals[var].role) {
                Some(Role::Defined(side)) => behind.push_back(side),
                _ => behind.extend(graph.operands(node)),
            }
        }
        vars.sort_unstable();
        vars.dedup();
        Operands { vars: vars.into(), is_polynomial }
    }
}

fn is_ring_op(op: ScalarOp) -> bool {
    matches!(op, ScalarOp::Add | ScalarOp::Sub | ScalarOp::Mul)
}

fn divisor(instance: &Instance, node: NodeId, depth: u32) -> Option<NodeId> {
    match instance.graph[node] {
        Node::Op(ScalarOp::Div, _, divisor) => Some(divisor),
        _ if depth == 0 => None,
        _ => instance.graph.operands(node).take(3).find_map(|it| divisor(instance, it, depth - 1)),
    }
}

/// Those of the private variables whose only use is in one factor of a row, with its other variables.
fn lone_factors(unit: &Unit, among: &[Var]) -> FxHashMap<Var, SmallVec<[Var; 2]>> {
    if among.is_empty() {
        return FxHashMap::default();
    }
    let (mut used, mut reused) = (EntitySet::new(), EntitySet::new());
    for term in unit.rows.sides.terms().iter().chain(unit.bindings.terms()) {
        reused.extend((!used.insert(term.var)).then_some(term.var));
    }
    let mut candidates = EntitySet::new();
    candidates.extend(
        among.iter().copied().filter(|&var| var.index() >= unit.pinned && !reused.contains(var)),
    );
    let lone = unit.rows.iter().filter_map(|sides @ [a, b, _]| {
        (!variables(a).is_empty() && !variables(b).is_empty()).then_some(())?;
        let var = a.iter().chain(b).map(|term| term.var).find(|&var| candidates.contains(var))?;
        let others = sides.into_iter().flat_map(variables).map(|term| term.var);
        Some((var, others.filter(|&other| other != var).collect()))
    });
    lone.collect()
}

/// The assertions in a routine and in all that it calls.
#[derive(Default)]
pub struct RoutineAssertions(FxHashMap<RoutineId, Vec<Span>>);

impl RoutineAssertions {
    fn of(&mut self, hints: &Hints, root: RoutineId) -> &[Span] {
        self.0.entry(root).or_insert_with(|| {
            let (mut seen, mut pending, mut spans) = (EntitySet::new(), vec![root], Vec::new());
            while let Some(id) = pending.pop() {
                let is_new = seen.insert(id);
                for effect in hints.routines[id].effects.values().take_while(|_| is_new) {
                    spans.extend(effect.assertion().map(|it| it.span));
                    pending.extend(callee(effect));
                }
            }
            spans
        })
    }
}

fn callee(effect: &Effect) -> Option<RoutineId> {
    match effect {
        Effect::Hint(Hint { job: Job::Routine(id), .. }) => Some(*id),
        _ => None,
    }
}
