//! What an instance must compute for an honest prover, as a list of steps with small children
//! inlined. Wires are replaced by their values, and constraints that then say `x = x` are dropped.

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use llzk_dialects::scalar::ScalarOp;
use llzk_eval::{
    Child, Circuit, ComponentId, Effect, EffectId, Graph, InlineFeatures, Instance, InstanceId,
    Node, NodeId, RoutineId,
};
use llzk_ir::Interner;
use llzk_ir::field::Felt;
use llzk_r1cs::{Layout, Slot, System};
use rustc_hash::FxHashMap;

use super::usage::{Usage, survey};
use crate::code::{Check, CheckId, List, Site, SiteId};

/// A step, and the value that it gives. Operands come before their users.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StepId(u32);
entity_impl!(StepId, "s");

#[derive(Clone, Copy)]
pub enum Step {
    /// The inputs are the first steps.
    Input,
    /// A position in `constants`.
    Const(u32),
    /// Never a division.
    Op(ScalarOp, StepId, StepId),
    Invert(StepId),
    Select {
        condition: StepId,
        if_true: StepId,
        if_false: StepId,
    },
    Pick {
        index: StepId,
        items: List,
    },
    Store(Slot, StepId),
    Check {
        check: CheckId,
        site: SiteId,
        sides: [StepId; 2],
    },
    /// A position in `calls`. Its results are the steps that follow.
    Call(u32),
    Result {
        call: StepId,
    },
}

#[derive(Clone, Copy)]
pub struct BodyCall {
    pub target: Target,
    pub site: SiteId,
    /// A hint's guard comes first.
    pub args: List,
    pub results: usize,
}

#[derive(Clone, Copy)]
pub enum Target {
    Child { instance: InstanceId, base: Slot, component: ComponentId },
    Hint(RoutineId),
}

#[derive(Clone, Default)]
pub struct Body {
    pub inputs: usize,
    pub steps: PrimaryMap<StepId, Step>,
    pub outputs: Vec<StepId>,
    pub constants: Vec<Felt>,
    pub lists: Vec<StepId>,
    pub calls: Vec<BodyCall>,
    pub sites: PrimaryMap<SiteId, Site>,
    pub runs: u64,
    /// Roughly the time of one run, children included, in additions.
    pub work: u64,
    height: u64,
}

impl Body {
    pub fn operands(&self, step: StepId) -> impl Iterator<Item = StepId> {
        let (fixed, count, list) = match self.steps[step] {
            Step::Op(_, a, b) | Step::Check { sides: [a, b], .. } => {
                ([a, b, b], 2, List::default())
            }
            Step::Invert(a) | Step::Store(_, a) | Step::Result { call: a } => {
                ([a; 3], 1, List::default())
            }
            Step::Select { condition, if_true, if_false } => {
                ([condition, if_true, if_false], 3, List::default())
            }
            Step::Pick { index, items } => ([index; 3], 1, items),
            Step::Call(call) => ([step; 3], 0, self.calls[call as usize].args),
            Step::Input | Step::Const(_) => ([step; 3], 0, List::default()),
        };
        fixed.into_iter().take(count).chain(self.lists[list.range()].iter().copied())
    }

    pub fn value(&self, step: StepId) -> Option<Felt> {
        match self.steps[step] {
            Step::Const(position) => Some(self.constants[position as usize]),
            _ => None,
        }
    }
}

pub struct Bodies {
    pub bodies: SecondaryMap<InstanceId, Body>,
    pub checks: Interner<CheckId, Check>,
}

impl Bodies {
    pub fn new(circuit: &mut Circuit, system: &System) -> Self {
        let (usage, used) = (survey(circuit, system), circuit.used_instances());
        let edges = used.iter().map(|&id| circuit.instances[id].children().count() as u64).sum();
        let graph = InlineFeatures {
            node_count: used.len() as u64,
            edge_count: edges,
            ..Default::default()
        };
        let mut this = Self { bodies: SecondaryMap::new(), checks: Interner::default() };
        for id in used {
            let (instance, layout) = (&mut circuit.instances[id], &system.layouts[id]);
            let plan = Plan::new(instance, layout, &usage[id], &mut this.checks);
            let mut builder = Builder::new(id, instance, &mut this, graph, usage[id].runs);
            builder.follow(&plan, layout);
            let body = builder.body;
            this.bodies[id] = body;
        }
        this
    }
}

/// Something to do as soon as a node has its value.
#[derive(Clone, Copy)]
enum Task {
    Store(Slot),
    /// The sides of a constraint, of which the node is the later.
    Check(CheckId, [NodeId; 2]),
}

struct Plan {
    /// Sorted by node.
    tasks: Vec<(NodeId, Task)>,
    outputs: Vec<NodeId>,
    needed: EntitySet<NodeId>,
}

impl Plan {
    fn new(
        instance: &mut Instance,
        layout: &Layout,
        usage: &Usage,
        checks: &mut Interner<CheckId, Check>,
    ) -> Self {
        let graph = &mut instance.graph;
        let stored = layout.values.iter().filter(|value| usage.stored.contains(value.1));
        let mut tasks: Vec<_> =
            stored.map(|&(node, slot)| (graph.honest(node), Task::Store(slot))).collect();
        let outputs: Vec<_> = instance.outputs.iter().map(|&output| graph.honest(output)).collect();
        let mut needed = EntitySet::new();
        for constraint in &instance.constraints {
            let sides = constraint.sides.map(|side| graph.honest(side));
            if sides[0] != sides[1] {
                let check = checks.intern(Check {
                    span: constraint.span,
                    component: constraint.component,
                    message: None,
                });
                tasks.push((sides[0].max(sides[1]), Task::Check(check, sides)));
                needed.extend(sides);
            }
        }
        tasks.sort_by_key(|task| task.0);

        needed.extend(tasks.iter().map(|task| task.0).chain(outputs.iter().copied()));
        needed.extend(instance.effects.values().flat_map(effect_operands));
        for node in graph.ids().rev() {
            match graph[node].honest_source() {
                _ if !needed.contains(node) => {}
                // Effects in `@constrain` can still mention wires.
                Some(source) => drop(needed.insert(source)),
                None => needed.extend(graph.operands(node)),
            }
        }
        Self { tasks, outputs, needed }
    }
}

fn effect_operands(effect: &Effect) -> impl Iterator<Item = NodeId> {
    let (single, list) = match effect {
        Effect::Child(child) => (None, &child.computed_from[..]),
        Effect::Hint(hint) if hint.guard == NodeId::ZERO => (Some(hint.guard), &[][..]),
        Effect::Hint(hint) => (Some(hint.guard), &hint.args[..]),
        Effect::Require(requirement) => (Some(requirement.holds), &[][..]),
    };
    single.into_iter().chain(list.iter().copied())
}

struct Builder<'a> {
    instance: &'a Instance,
    graph: &'a Graph,
    bodies: &'a SecondaryMap<InstanceId, Body>,
    checks: &'a mut Interner<CheckId, Check>,
    /// The features that all call sites share.
    call_graph: InlineFeatures,
    sites_of: FxHashMap<InstanceId, u64>,
    body: Body,
    steps: SecondaryMap<NodeId, StepId>,
    constants: FxHashMap<Felt, StepId>,
    inverses: FxHashMap<StepId, StepId>,
}

impl<'a> Builder<'a> {
    fn new(
        id: InstanceId,
        instance: &'a Instance,
        all: &'a mut Bodies,
        call_graph: InlineFeatures,
        runs: u64,
    ) -> Self {
        let mut body = Body { inputs: instance.inputs.len(), runs, ..Body::default() };
        body.sites.push(Site { instance: id, within: None });
        let mut steps = SecondaryMap::with_capacity(instance.graph.len());
        instance.inputs.iter().for_each(|&input| steps[input] = body.steps.push(Step::Input));
        let mut sites_of = FxHashMap::default();
        instance
            .children()
            .for_each(|(_, child)| *sites_of.entry(child.instance).or_default() += 1);
        let (bodies, checks) = (&all.bodies, &mut all.checks);
        let (constants, inverses) = Default::default();
        Self {
            instance,
            graph: &instance.graph,
            bodies,
            checks,
            call_graph,
            sites_of,
            body,
            steps,
            constants,
            inverses,
        }
    }

    fn follow(&mut self, plan: &Plan, layout: &Layout) {
        let mut tasks = plan.tasks.iter().peekable();
        for node in self.graph.ids() {
            match self.graph[node] {
                Node::Effect(id) => self.effect(node, id, layout),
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
        self.body.outputs = plan.outputs.iter().map(|&output| self.steps[output]).collect();
    }

    fn push(&mut self, step: Step) -> StepId {
        self.body.work = self.body.work.saturating_add(match step {
            Step::Op(ScalarOp::Mul, ..) => 4,
            Step::Invert(_) => 200,
            _ => 1,
        });
        self.body.steps.push(step)
    }

    fn constant(&mut self, value: Felt) -> StepId {
        *self.constants.entry(value).or_insert_with(|| {
            self.body.constants.push(value);
            self.body.steps.push(Step::Const(self.body.constants.len() as u32 - 1))
        })
    }

    fn invert(&mut self, value: StepId) -> StepId {
        let inverse =
            self.inverses.get(&value).copied().unwrap_or_else(|| self.push(Step::Invert(value)));
        self.inverses.insert(value, inverse);
        inverse
    }

    fn compute(&mut self, node: NodeId) -> StepId {
        let step = match self.graph[node] {
            other if let Some(source) = other.honest_source() => return self.steps[source],
            Node::Op(ScalarOp::Div, NodeId::ONE, b) => return self.invert(self.steps[b]),
            Node::Op(ScalarOp::Div, a, b) => {
                Step::Op(ScalarOp::Mul, self.steps[a], self.invert(self.steps[b]))
            }
            Node::Op(op, a, b) => Step::Op(op, self.steps[a], self.steps[b]),
            Node::Select { condition, if_true, if_false } => {
                let [condition, if_true, if_false] =
                    [condition, if_true, if_false].map(|operand| self.steps[operand]);
                Step::Select { condition, if_true, if_false }
            }
            Node::Pick { index, items } => {
                let items = self.graph.list(items).iter().map(|&item| self.steps[item]);
                Step::Pick {
                    index: self.steps[index],
                    items: List::append(&mut self.body.lists, items),
                }
            }
            _ => return self.constant(self.graph.value(node).unwrap_or_default()),
        };
        self.push(step)
    }

    fn effect(&mut self, node: NodeId, id: EffectId, layout: &Layout) {
        let (effect, site) = (&self.instance.effects[id], SiteId::default());
        let args: Vec<StepId> = effect_operands(effect).map(|arg| self.steps[arg]).collect();
        let results = match effect {
            Effect::Require(requirement) => {
                let message = Some((*requirement.message).into());
                let check = self.checks.intern(Check {
                    span: requirement.span,
                    component: ComponentId::ITSELF,
                    message,
                });
                let sides = [args[0], self.constant(Felt::ONE)];
                self.push(Step::Check { check, site, sides });
                return;
            }
            Effect::Hint(hint) => {
                self.call(Target::Hint(hint.routine), site, &args, hint.results as usize)
            }
            Effect::Child(child) if self.features(child, &args).should_inline() => {
                self.inline(child, layout.children[id], &args)
            }
            Effect::Child(Child { instance, component, .. }) => {
                let target = Target::Child {
                    instance: *instance,
                    base: layout.children[id],
                    component: *component,
                };
                self.call(target, site, &args, self.bodies[*instance].outputs.len())
            }
        };
        results
            .into_iter()
            .enumerate()
            .for_each(|(position, result)| self.steps[node.offset(position + 1)] = result);
    }

    fn call(
        &mut self,
        target: Target,
        site: SiteId,
        args: &[StepId],
        results: usize,
    ) -> Vec<StepId> {
        let (work, height) = match target {
            Target::Child { instance, .. } => {
                (self.bodies[instance].work, self.bodies[instance].height + 1)
            }
            Target::Hint(_) => (1000, 0),
        };
        (self.body.work, self.body.height) =
            (self.body.work.saturating_add(work), self.body.height.max(height));
        let args = List::append(&mut self.body.lists, args.iter().copied());
        self.body.calls.push(BodyCall { target, site, args, results });
        let call = self.push(Step::Call(self.body.calls.len() as u32 - 1));
        (0..results).map(|_| self.push(Step::Result { call })).collect()
    }

    /// Inlining costs a copy of the callee to load, and saves passing its arguments and results. It
    /// also lets independent inversions share one.
    fn features(&self, child: &Child, args: &[StepId]) -> InlineFeatures {
        const CALL_OVERHEAD: u64 = 16;
        const MOST_GROWTH: u64 = 1 << 18;
        let callee = &self.bodies[child.instance];
        let callee_size = (callee.steps.len() - callee.inputs + callee.lists.len()) as u64;
        let callee_users = self.sites_of[&child.instance];
        let passing = (args.len() + callee.outputs.len()) as u64;
        let worth = if self.body.runs > 1 || callee.work > 8 * callee_size {
            2 * (passing + CALL_OVERHEAD)
        } else {
            passing
        };
        InlineFeatures {
            callee_size,
            constant_args: args.iter().filter(|&&arg| self.body.value(arg).is_some()).count()
                as u64,
            callee_users,
            height: callee.height,
            cost: callee_size,
            threshold: Some(worth.min((MOST_GROWTH / callee_users).max(passing))),
            ..self.call_graph
        }
    }

    fn inline(&mut self, child: &Child, base: Slot, args: &[StepId]) -> Vec<StepId> {
        let callee = &self.bodies[child.instance];
        let first_site = self.body.sites.len();
        let moved = |site: SiteId| SiteId::new(first_site + site.index());
        // Sites only name the place of a failure.
        if callee.steps.values().any(|step| matches!(step, Step::Check { .. } | Step::Call(_))) {
            for site in callee.sites.values() {
                let within = site
                    .within
                    .map_or((SiteId::default(), child.component), |(outer, component)| {
                        (moved(outer), component)
                    });
                self.body.sites.push(Site { within: Some(within), ..*site });
            }
        }

        let mut copies = args.to_vec();
        while let Some(&step) = callee.steps.get(StepId::new(copies.len())) {
            let copy = |step: StepId| copies[step.index()];
            let copy_list = |list: List| callee.lists[list.range()].iter().map(|&item| copy(item));
            let copied = match step {
                Step::Const(position) => self.constant(callee.constants[position as usize]),
                Step::Invert(value) => self.invert(copy(value)),
                Step::Op(op, a, b) => self.push(Step::Op(op, copy(a), copy(b))),
                Step::Select { condition, if_true, if_false } => self.push(Step::Select {
                    condition: copy(condition),
                    if_true: copy(if_true),
                    if_false: copy(if_false),
                }),
                Step::Pick { index, items } => {
                    let items = List::append(&mut self.body.lists, copy_list(items));
                    self.push(Step::Pick { index: copy(index), items })
                }
                Step::Store(slot, value) => self.push(Step::Store(base + slot, copy(value))),
                Step::Check { check, site, sides } => {
                    self.push(Step::Check { check, site: moved(site), sides: sides.map(copy) })
                }
                Step::Call(call) => {
                    let BodyCall { mut target, site, args, results } = callee.calls[call as usize];
                    if let Target::Child { base: within, .. } = &mut target {
                        *within = base + *within;
                    }
                    let results = self.call(
                        target,
                        moved(site),
                        &copy_list(args).collect::<Vec<_>>(),
                        results,
                    );
                    // Nothing uses the call's own step but its results.
                    copies.extend(std::iter::once(StepId::default()).chain(results));
                    continue;
                }
                Step::Input | Step::Result { .. } => {
                    unreachable!("inputs and results are copied with their calls")
                }
            };
            copies.push(copied);
        }
        callee.outputs.iter().map(|output| copies[output.index()]).collect()
    }
}
