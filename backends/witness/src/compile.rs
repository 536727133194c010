//! From an instance's graph to a procedure: what to compute, in which order, and in which registers.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use llzk_dialects::scalar::ScalarOp;
use llzk_eval::{
    Circuit, ComponentId, Effect, EffectId, Graph, Instance, InstanceId, Node, NodeId,
};
use llzk_ir::{Interner, Sources};
use llzk_r1cs::{Layout, Slot, System};

use crate::failure::Places;
use crate::program::{
    Call, Callee, Check, CheckId, Instr, List, Procedure, ProcedureId, Program, Reg,
};

impl Program {
    /// `system` is what [`llzk_r1cs::lower`] made of the circuit.
    pub fn compile(circuit: &mut Circuit, system: &System, sources: &Sources) -> Self {
        let mut ids = SecondaryMap::<InstanceId, PackedOption<ProcedureId>>::new();
        let mut procedures = PrimaryMap::<ProcedureId, Procedure>::new();
        for id in circuit.used_instances() {
            let procedure = compile_instance(&mut circuit.instances[id], &system.layouts[id], &ids);
            ids[id] = procedures.push(procedure).into();
        }
        let checked = procedures.values().flat_map(|procedure| procedure.checks.values());
        let places =
            Places::new(checked.map(|check| check.span).chain(circuit.hints.spans()), sources);
        Self {
            field: circuit.field,
            counts: system.counts,
            inputs: circuit.inputs.clone(),
            procedures,
            wires: system.wires.clone(),
            hints: circuit.hints.clone(),
            places,
        }
    }
}

/// Something to do as soon as a node has its value.
#[derive(Clone, Copy)]
enum Task {
    Store(Slot),
    /// Compare it with an earlier node. The flag says that the earlier one is the left side.
    Check(CheckId, NodeId, bool),
}

/// An instance with every wire replaced by its honest value.
struct Plan {
    /// Sorted by node.
    tasks: Vec<(NodeId, Task)>,
    checks: Interner<CheckId, Check>,
    outputs: Vec<NodeId>,
}

fn compile_instance(
    instance: &mut Instance,
    layout: &Layout,
    ids: &SecondaryMap<InstanceId, PackedOption<ProcedureId>>,
) -> Procedure {
    let plan = plan(instance, layout);
    let mut emitter = Emitter::new(instance, &plan);
    let mut tasks = plan.tasks.iter().peekable();
    for node in instance.graph.ids() {
        match instance.graph[node] {
            Node::Effect(id) => emitter.effect(node, id, &plan, layout, ids),
            _ => emitter.compute(node),
        }
        while let Some(&(_, task)) = tasks.next_if(|task| task.0 == node) {
            emitter.perform(node, task);
        }
    }
    let outputs = emitter.read_list(plan.outputs.iter().copied());
    Procedure {
        shape: instance.shape.clone(),
        outputs,
        checks: plan.checks.items().cloned().collect(),
        ..emitter.procedure
    }
}

fn plan(instance: &mut Instance, layout: &Layout) -> Plan {
    let graph = &mut instance.graph;
    let mut checks = Interner::default();
    let mut tasks: Vec<_> =
        layout.values.iter().map(|&(node, slot)| (graph.honest(node), Task::Store(slot))).collect();
    for constraint in &instance.constraints {
        let [lhs, rhs] = constraint.sides.map(|side| graph.honest(side));
        if lhs != rhs {
            let check = checks.intern(Check {
                span: constraint.span,
                component: constraint.component,
                message: None,
            });
            tasks.push((lhs.max(rhs), Task::Check(check, lhs.min(rhs), lhs < rhs)));
        }
    }
    for effect in instance.effects.values() {
        if let Effect::Require(requirement) = effect {
            checks.intern(requirement_check(requirement));
        }
    }
    tasks.sort_by_key(|task| task.0);
    let outputs = instance.outputs.iter().map(|&output| graph.honest(output)).collect();
    Plan { tasks, checks, outputs }
}

fn requirement_check(requirement: &llzk_eval::Requirement) -> Check {
    Check {
        span: requirement.span,
        component: ComponentId::ITSELF,
        message: Some((*requirement.message).into()),
    }
}

/// The node that holds a node's value. Effects in `@constrain` can still mention wires.
fn source(graph: &Graph, mut node: NodeId) -> NodeId {
    loop {
        match graph[node] {
            Node::Wire { honest } => node = honest,
            Node::Unwritten => return NodeId::ZERO,
            _ => return node,
        }
    }
}

/// `x` and `k`, if the node is `(x >> k) & 1`.
fn as_bit(graph: &Graph, node: NodeId) -> Option<(NodeId, u8)> {
    let Node::Op(ScalarOp::BitAnd, NodeId::ONE, shifted) = graph[node] else { return None };
    let position = |amount| u8::try_from(graph.value(amount)?.to_u64()?).ok();
    Some(match graph[shifted] {
        Node::Op(ScalarOp::Shr, value, amount) => {
            position(amount).map_or((shifted, 0), |position| (value, position))
        }
        _ => (shifted, 0),
    })
}

fn effect_operands(effect: &Effect) -> impl Iterator<Item = NodeId> {
    let (list, single) = match effect {
        Effect::Child(child) => (&child.computed_from[..], None),
        Effect::Hint(hint) if hint.guard == NodeId::ZERO => (&[][..], Some(hint.guard)),
        Effect::Hint(hint) => (&hint.args[..], Some(hint.guard)),
        Effect::Require(requirement) => (&[][..], Some(requirement.holds)),
    };
    list.iter().copied().chain(single)
}

struct Emitter<'a> {
    instance: &'a Instance,
    procedure: Procedure,
    /// How many reads of each node are still to come.
    reads: SecondaryMap<NodeId, u32>,
    registers: SecondaryMap<NodeId, Reg>,
    free: Vec<Reg>,
    /// Takes the results that nothing reads.
    discard: Reg,
}

impl<'a> Emitter<'a> {
    fn new(instance: &'a Instance, plan: &Plan) -> Self {
        let graph = &instance.graph;
        let mut reads = SecondaryMap::<NodeId, u32>::with_capacity(graph.len());
        let compared = plan.tasks.iter().filter_map(|task| match task.1 {
            Task::Check(_, other, _) => Some(other),
            Task::Store(_) => None,
        });
        let roots = plan
            .tasks
            .iter()
            .map(|task| task.0)
            .chain(compared)
            .chain(plan.outputs.iter().copied());
        for root in
            roots.chain(instance.effects.values().flat_map(effect_operands)).chain([NodeId::ONE])
        {
            reads[source(graph, root)] += 1;
        }
        for node in graph.ids().rev() {
            match (reads[node], as_bit(graph, node)) {
                (0, _) => {}
                (_, Some((value, _))) => reads[source(graph, value)] += 1,
                (_, None) => {
                    graph.operands(node).for_each(|operand| reads[source(graph, operand)] += 1)
                }
            }
        }

        let mut registers = SecondaryMap::with_capacity(graph.len());
        let mut constants = Vec::new();
        for (node, value) in graph
            .ids()
            .filter(|&node| reads[node] > 0)
            .filter_map(|node| Some((node, graph.value(node)?)))
        {
            registers[node] = Reg::new(constants.len());
            constants.push(value);
        }
        for (position, &input) in instance.inputs.iter().enumerate() {
            registers[input] = Reg::new(constants.len() + position);
        }
        let discard = Reg::new(constants.len() + instance.inputs.len());
        let procedure = Procedure {
            shape: llzk_eval::Shape::Nothing,
            constants,
            inputs: instance.inputs.len() as u32,
            registers: discard.as_u32() + 1,
            code: Vec::new(),
            outputs: List { start: 0, len: 0 },
            lists: Vec::new(),
            checks: PrimaryMap::new(),
            calls: PrimaryMap::new(),
        };
        Self { instance, procedure, reads, registers, free: Vec::new(), discard }
    }

    /// The node's register, which is free again after its last read.
    fn read(&mut self, node: NodeId) -> Reg {
        let node = source(&self.instance.graph, node);
        let reg = self.registers[node];
        self.reads[node] -= 1;
        if self.reads[node] == 0 && reg.index() >= self.procedure.constants.len() {
            self.free.push(reg);
        }
        reg
    }

    fn define(&mut self, node: NodeId) -> Reg {
        if self.reads[node] == 0 {
            return self.discard;
        }
        self.registers[node] = self.free.pop().unwrap_or_else(|| {
            self.procedure.registers += 1;
            Reg::from_u32(self.procedure.registers - 1)
        });
        self.registers[node]
    }

    fn list(
        &mut self,
        nodes: impl Iterator<Item = NodeId>,
        register: fn(&mut Self, NodeId) -> Reg,
    ) -> List {
        let start = self.procedure.lists.len();
        for node in nodes {
            let reg = register(self, node);
            self.procedure.lists.push(reg);
        }
        List { start: start as u32, len: (self.procedure.lists.len() - start) as u32 }
    }

    fn read_list(&mut self, nodes: impl Iterator<Item = NodeId>) -> List {
        self.list(nodes, Self::read)
    }

    fn compute(&mut self, node: NodeId) {
        let graph = &self.instance.graph;
        if self.reads[node] == 0 {
            return;
        }
        let instr = match (graph[node], as_bit(graph, node)) {
            (_, Some((value, position))) => {
                Instr::Bit { src: self.read(value), dst: self.define(node), position }
            }
            (Node::Op(op, a, b), _) => {
                let (a, b, dst) = (self.read(a), self.read(b), self.define(node));
                match op {
                    ScalarOp::Add => Instr::Add { dst, a, b },
                    ScalarOp::Sub => Instr::Sub { dst, a, b },
                    ScalarOp::Mul => Instr::Mul { dst, a, b },
                    _ => Instr::Op { op, dst, a, b },
                }
            }
            (Node::Select { condition, if_true, if_false }, _) => Instr::Select {
                condition: self.read(condition),
                choices: [self.read(if_false), self.read(if_true)],
                dst: self.define(node),
            },
            (Node::Pick { index, items }, _) => Instr::Pick {
                index: self.read(index),
                items: self.read_list(graph.list(items).iter().copied()),
                dst: self.define(node),
            },
            _ => return,
        };
        self.procedure.code.push(instr);
    }

    fn perform(&mut self, node: NodeId, task: Task) {
        let src = self.read(node);
        let instr = match task {
            Task::Store(slot) => Instr::Store { slot, src },
            Task::Check(check, lhs, true) => Instr::Check { check, a: self.read(lhs), b: src },
            Task::Check(check, rhs, false) => Instr::Check { check, a: src, b: self.read(rhs) },
        };
        self.procedure.code.push(instr);
    }

    fn effect(
        &mut self,
        node: NodeId,
        id: EffectId,
        plan: &Plan,
        layout: &Layout,
        ids: &SecondaryMap<InstanceId, PackedOption<ProcedureId>>,
    ) {
        let instance = self.instance;
        let (callee, args) = match &instance.effects[id] {
            Effect::Require(requirement) => {
                let check = plan
                    .checks
                    .find(&requirement_check(requirement))
                    .expect("the plan lists every check");
                let instr = Instr::Check {
                    check,
                    a: self.read(requirement.holds),
                    b: self.registers[NodeId::ONE],
                };
                return self.procedure.code.push(instr);
            }
            Effect::Child(child) => {
                let (procedure, base) = (ids[child.instance].unwrap(), layout.children[id]);
                (
                    Callee::Child { procedure, base, component: child.component },
                    &child.computed_from[..],
                )
            }
            Effect::Hint(hint) => {
                let args = if hint.guard == NodeId::ZERO { &[][..] } else { &hint.args };
                (Callee::Hint { routine: hint.routine, guard: self.read(hint.guard) }, args)
            }
        };
        let args = self.read_list(args.iter().copied());
        let following = (node.index() + 1..instance.graph.len()).map(NodeId::new);
        let results = self.list(
            following.take_while(|&result| matches!(instance.graph[result], Node::Result(..))),
            Self::define,
        );
        let call = self.procedure.calls.push(Call { callee, args, results });
        self.procedure.code.push(Instr::Call(call));
    }
}
