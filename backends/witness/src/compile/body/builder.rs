//! Turning the nodes of a graph into steps.

use std::collections::VecDeque;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use llzk_eval::{Effect, EffectId, Graph, Holds, Job, Node, NodeId};
use llzk_field::scalar::{ScalarOp, Sort};
use llzk_field::{Felt, Field};
use llzk_runtime::schema::{Comparison, ComponentId, GlobalId, List, Role, SiteId};
use rustc_hash::FxHashMap;

use super::plan::{Plan, Task};
use super::sums::Sum;
use super::{Bodies, Body, BodyCall, ConstantId, StateAccess, Step, StepId, Target, Unit, callee};
use crate::compile::catalog::Catalog;
use crate::compile::constants::Constants;

/// What a loop is taken to repeat, and the work of a call whose callee is not known yet.
const TURNS: u64 = 64;
const UNKNOWN_WORK: u64 = 1000;

pub struct Builder<'a, 'sources> {
    pub(super) bodies: &'a Bodies<'a>,
    catalog: &'a mut Catalog<'sources>,
    graph: &'a Graph,
    effects: &'a PrimaryMap<EffectId, Effect>,
    /// How many calls there are to each callee.
    pub(super) users: FxHashMap<Unit, u64>,
    pub(super) body: Body,
    steps: SecondaryMap<NodeId, StepId>,
    constants: Constants<Felt, StepId>,
    inverses: FxHashMap<StepId, StepId>,
    /// The latest first.
    pub(super) sums: VecDeque<(StepId, Sum)>,
}

impl<'a, 'sources> Builder<'a, 'sources> {
    pub fn new(
        bodies: &'a Bodies<'a>,
        catalog: &'a mut Catalog<'sources>,
        graph: &'a Graph,
        effects: &'a PrimaryMap<EffectId, Effect>,
        body: Body,
    ) -> Self {
        let mut users = FxHashMap::default();
        effects.values().filter_map(callee).for_each(|unit| *users.entry(unit).or_default() += 1);
        let (steps, (constants, inverses, sums)) =
            (SecondaryMap::with_capacity(graph.len()), Default::default());
        Self { bodies, catalog, graph, effects, users, body, steps, constants, inverses, sums }
    }

    pub fn follow(mut self, plan: &Plan<'_>) -> Body {
        self.body.inputs = plan.inputs.len();
        plan.inputs
            .iter()
            .for_each(|input| self.steps[input.node] = self.push(Step::Input(input.holds)));
        let mut tasks = plan.tasks.iter().peekable();
        for node in self.graph.ids() {
            match self.graph[node] {
                Node::Effect(id) => self.effect(node, id, plan),
                Node::Input(_) | Node::Result(..) => {}
                _ if plan.needed.contains(node) => self.steps[node] = self.compute(node),
                _ => {}
            }
            while let Some(&(_, task)) = tasks.next_if(|task| task.0 == node) {
                self.push(match task {
                    Task::Store(slot) => Step::Store(slot, self.steps[node]),
                    Task::Check(check, sides) => Step::Check {
                        check,
                        site: SiteId::default(),
                        sides: sides.map(|side| self.steps[side]),
                    },
                });
            }
        }
        let outputs = plan.outputs.iter().map(|&output| self.steps[output]).collect();
        let work = self.body.work.saturating_mul(if self.body.is_loop { TURNS } else { 1 });
        Body { outputs, work, constants: self.constants.values.into(), is_built: true, ..self.body }
    }

    pub(super) fn field(&self) -> Field {
        self.graph.field
    }

    pub(super) fn push(&mut self, step: Step) -> StepId {
        self.body.work = self.body.work.saturating_add(match step {
            Step::Input(_) => 0,
            Step::Op(ScalarOp::Mul, ..) => 4,
            Step::Invert(_) => 200,
            _ => 1,
        });
        let is_array = match step {
            Step::Input(holds) | Step::Result { holds, .. } => holds == Holds::Array,
            Step::Select { if_true, .. } => self.body.arrays.contains(if_true),
            Step::Pack { .. } | Step::Write { .. } | Step::Slice { .. } | Step::Splice { .. } => {
                true
            }
            _ => false,
        };
        let id = self.body.steps.push(step);
        self.body.arrays.extend(is_array.then_some(id));
        id
    }

    pub(super) fn constant(&mut self, value: Felt) -> StepId {
        self.constants
            .id(value, |position| self.body.steps.push(Step::Const(ConstantId::new(position))))
    }

    pub(super) fn value(&self, step: StepId) -> Option<Felt> {
        let Step::Const(constant) = self.body.steps[step] else { return None };
        Some(self.constants.values[constant.index()])
    }

    pub(super) fn invert(&mut self, value: StepId) -> StepId {
        let inverse =
            self.inverses.get(&value).copied().unwrap_or_else(|| self.push(Step::Invert(value)));
        self.inverses.insert(value, inverse);
        inverse
    }

    fn compute(&mut self, node: NodeId) -> StepId {
        let Self { graph, steps, body, .. } = self;
        let mut list = |items| {
            List::append(&mut body.lists, graph.list(items).iter().map(|&item| steps[item]))
        };
        let step = match graph[node] {
            other if let Some(source) = other.honest_source() => {
                // A signal that has been set is older than its constant.
                return if source < node { steps[source] } else { self.compute(source) };
            }
            Node::Op(op, a, b) => return self.operate(op, self.steps[a], self.steps[b]),
            Node::Select { condition, if_true, if_false } => Step::Select {
                condition: steps[condition],
                if_true: steps[if_true],
                if_false: steps[if_false],
            },
            Node::Pick { index, items } => Step::Pick { index: steps[index], items: list(items) },
            Node::Pack { len, items } => Step::Pack { len, items: list(items) },
            Node::Read { array, position } => {
                Step::Read { array: steps[array], position: steps[position] }
            }
            Node::Write { array, position, value } => {
                Step::Write { array: steps[array], position: steps[position], value: steps[value] }
            }
            Node::Slice { array, position, len } => {
                Step::Slice { array: steps[array], position: steps[position], len }
            }
            Node::Splice { array, position, part } => {
                Step::Splice { array: steps[array], position: steps[position], part: steps[part] }
            }
            _ => return self.constant(self.graph.value(node).unwrap_or_default()),
        };
        self.push(step)
    }

    /// The cheapest form of an operation.
    pub(super) fn operate(&mut self, op: ScalarOp, a: StepId, b: StepId) -> StepId {
        let (field, known) = (self.graph.field, self.value(b));
        let is_routine = matches!(self.body.role, Role::Routine { .. });
        let with = |this: &mut Self, op, b| Step::Op(op, a, this.constant(b));
        let step = match (op, known, known.and_then(Felt::exact_log2)) {
            // A component's sums are long, and those of a signed comparison must stay as they are.
            (ScalarOp::Add | ScalarOp::Sub, ..)
                if is_routine
                    && [known, self.value(a)]
                        .iter()
                        .all(|it| it.is_none_or(|it| it.bit_len() < field.bits() - 1)) =>
            {
                return self.add(a, b, op == ScalarOp::Sub);
            }
            (ScalarOp::Div, ..) if self.value(a) == Some(Felt::ONE) => return self.invert(b),
            (ScalarOp::Div, ..) => Step::Op(ScalarOp::Mul, a, self.invert(b)),
            (ScalarOp::UintDiv, _, Some(shift)) => with(self, ScalarOp::Shr, (shift as u64).into()),
            (ScalarOp::UMod, Some(power), Some(_)) => {
                with(self, ScalarOp::BitAnd, field.sub(power, Felt::ONE))
            }
            (ScalarOp::Shl, Some(shift), _) => {
                with(self, ScalarOp::Mul, field.shl(Felt::ONE, shift))
            }
            (ScalarOp::Pow, _, Some(1)) => Step::Op(ScalarOp::Mul, a, a),
            (ScalarOp::Lt | ScalarOp::Le, ..) if let Some([a, b]) = self.unbiased([a, b]) => {
                Step::Compare(
                    if op == ScalarOp::Lt { Comparison::SignedLt } else { Comparison::SignedLe },
                    a,
                    b,
                )
            }
            _ => Step::Op(op, a, b),
        };
        self.push(step)
    }

    /// Front ends compare signed values by adding (p-1)/2 to both. This gives the values themselves.
    fn unbiased(&mut self, sides: [StepId; 2]) -> Option<[StepId; 2]> {
        let (field, body) = (self.graph.field, &self.body);
        let bias = field.prime().shifted_right(1);
        let unbiased = sides.map(|side| match body.steps[side] {
            Step::Op(ScalarOp::Add, a, b) if self.value(a) == Some(bias) => Some(b),
            Step::Op(ScalarOp::Add, a, b) if self.value(b) == Some(bias) => Some(a),
            _ => None,
        });
        // In the field of two elements the bias is not (p-1)/2.
        if unbiased == [None; 2] || !field.prime().bit(0) {
            return None;
        }
        let mut side = |at: usize| {
            unbiased[at]
                .or_else(|| self.value(sides[at]).map(|it| self.constant(field.sub(it, bias))))
        };
        Some([side(0)?, side(1)?])
    }

    fn effect(&mut self, node: NodeId, id: EffectId, plan: &Plan<'_>) {
        let (effect, site) = (&self.effects[id], SiteId::default());
        let args: Vec<StepId> = effect.operands().map(|arg| self.steps[arg]).collect();
        let global = |id: llzk_eval::GlobalId| GlobalId::new(id.index());
        let target = match effect {
            Effect::Require(requirement) => {
                let check = self.catalog.trap(requirement.span, &requirement.message);
                let sides = [args[0], self.constant(Felt::ONE)];
                self.push(Step::Check { check, site, sides });
                return;
            }
            Effect::Child(child) => Target::Child {
                instance: child.instance,
                base: plan.layout.expect("only an instance has children").children[id],
                component: ComponentId::new(child.component.index()),
            },
            Effect::Hint(hint) => match hint.job {
                Job::Routine(routine) => Target::Routine(routine),
                Job::LoadRam => Target::State(StateAccess::LoadRam),
                Job::StoreRam => Target::State(StateAccess::StoreRam),
                Job::LoadGlobal(id) => Target::State(StateAccess::LoadGlobal(global(id))),
                Job::StoreGlobal(id) => Target::State(StateAccess::StoreGlobal(global(id))),
                Job::Log(ref words) => Target::State(StateAccess::Log(self.catalog.format(words))),
            },
        };
        let results = self.inlined(target, &args).unwrap_or_else(|| self.call(target, site, &args));
        (1..)
            .zip(results)
            .for_each(|(position, result)| self.steps[node.offset(position)] = result);
    }

    pub(super) fn call(&mut self, target: Target, site: SiteId, args: &[StepId]) -> Vec<StepId> {
        const FELT: Holds = Holds::Scalar(Sort::Felt);
        let bodies = self.bodies;
        let results: Vec<Holds> = match target {
            Target::Child { instance, .. } => vec![FELT; bodies.instances[instance].outputs.len()],
            Target::Routine(id) => {
                bodies.hints.routines[id].outputs.iter().map(|it| it.holds).collect()
            }
            Target::State(StateAccess::LoadRam) => vec![FELT],
            Target::State(StateAccess::LoadGlobal(_)) => vec![Holds::Array],
            Target::State(_) => Vec::new(),
        };
        if let Some(callee) = target.unit().map(|unit| &bodies[unit]) {
            let work = if callee.is_built { callee.work } else { UNKNOWN_WORK };
            self.body.work = self.body.work.saturating_add(work);
            self.body.height = self.body.height.max(callee.height + 1);
        }
        self.body.has_state |= bodies.has_state(target);
        let args = List::append(&mut self.body.lists, args.iter().copied());
        let call = self.body.calls.push(BodyCall { target, site, args, results: results.len() });
        let call = self.push(Step::Call(call));
        results.into_iter().map(|holds| self.push(Step::Result { call, holds })).collect()
    }
}
