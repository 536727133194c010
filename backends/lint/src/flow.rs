//! Which way values flow through an instance's rows.
//!
//! Rows are equations with no direction. The graph still shows which constraint gives each signal
//! its value, so a row either *defines* one variable or *checks* those that exist.

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
use indexmap::IndexMap;
use llzk_dialects::scalar::ScalarOp;
use llzk_eval::{Child, Circuit, Instance, InstanceId, Node, NodeId, Part};
use llzk_facts::bits::checked_bits;
use llzk_ir::Span;
use llzk_r1cs::System;
use llzk_rows::linear::{Term, Var, variables};
use llzk_rows::unit::{Unit, UnitId, Units};
use rustc_hash::{FxBuildHasher, FxHashMap};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    /// For main, an input.
    Argument,
    /// A signal whose value the prover chooses.
    Hint,
    Result {
        child: u32,
        output: u32,
    },
    Defined {
        row: u32,
    },
    /// The constant, or a wire of one of the compiler's own gadgets.
    #[default]
    Other,
}

/// A child, and where it is made.
#[derive(Clone, Copy)]
pub struct Made {
    pub instance: InstanceId,
    pub span: Span,
}

/// It borrows nothing from the circuit, so that a build can go on to use that up.
pub struct Flow<'a> {
    pub id: InstanceId,
    pub span: Span,
    pub unit_id: UnitId,
    pub unit: &'a Unit,
    pub units: &'a Units,
    pub nodes: PrimaryMap<Var, NodeId>,
    pub roles: SecondaryMap<Var, Role>,
    /// In the order of the unit's placements.
    pub children: Vec<Made>,
    /// The defined variables, each after those that it is defined from.
    pub order: Vec<Var>,
    /// For each row, the variable that it defines.
    pub subjects: Vec<Option<Var>>,
    /// How many times each variable is put to use, saturating. A check that it is a bit is no use,
    /// and nor is a sum or copy that is itself unused.
    pub reads: SecondaryMap<Var, u8>,
    /// The variables of the children's outputs, one child after another.
    results: Vec<Var>,
    first_results: Vec<usize>,
    spans: SecondaryMap<Var, Spans>,
}

#[derive(Clone, Copy, Default)]
struct Spans {
    definition: Span,
    first_check: Span,
}

impl<'a> Flow<'a> {
    pub fn new(circuit: &Circuit, system: &'a System, id: InstanceId) -> Self {
        let (instance, units) = (&circuit.instances[id], &system.library.units);
        let unit_id = system.units[id].expect("the instance is used");
        let made = |(_, &Child { instance, span, .. })| Made { instance, span };
        let mut flow = Self {
            id,
            span: instance.span,
            unit_id,
            unit: &units[unit_id],
            units,
            nodes: system.nodes(circuit, id),
            roles: SecondaryMap::new(),
            children: instance.children().map(made).collect(),
            order: Vec::new(),
            subjects: vec![None; units[unit_id].rows.len()],
            reads: SecondaryMap::new(),
            results: Vec::new(),
            first_results: vec![0],
            spans: SecondaryMap::new(),
        };
        let mut vars = SecondaryMap::with_default(Var::ONE);
        flow.nodes.iter().for_each(|(var, &node)| vars[node] = var);
        let definitions = Definitions::new(instance);
        flow.find_sources(instance, &vars, &definitions);
        let ranked = flow.rank(instance, &vars, &definitions);
        flow.match_rows(&ranked, &definitions);
        let public = instance.outputs.iter().filter(|_| id == circuit.main);
        flow.count_reads(system, public.map(|&node| vars[node]));
        flow
    }

    pub fn results(&self, child: usize) -> &[Var] {
        &self.results[self.first_results[child]..self.first_results[child + 1]]
    }

    /// What a child's argument is bound to, which is nothing if the child has no use for it.
    pub fn argument(&self, child: usize, port: Var) -> &'a [Term] {
        &self.unit.bindings[self.unit.children[child].bindings + port.index()]
    }

    pub fn arguments(&self, child: usize) -> impl Iterator<Item = &'a [Term]> {
        let ports = 1..self.units[self.unit.children[child].unit].bound_ports;
        ports.map(move |port| self.argument(child, Var::new(port)))
    }

    /// Of some children, the first of each statement that makes only faulty ones. A statement that
    /// makes many often has no use for the first or the last, which is no mistake.
    pub fn faulty_statements(
        &self,
        children: impl Iterator<Item = usize>,
        is_faulty: impl Fn(usize) -> bool,
    ) -> impl Iterator<Item = usize> {
        let mut firsts = IndexMap::<Span, Option<usize>, FxBuildHasher>::default();
        for child in children {
            let first = firsts.entry(self.children[child].span).or_insert(Some(child));
            *first = first.filter(|_| is_faulty(child));
        }
        firsts.into_values().flatten()
    }

    /// The variables that a parent can read. Main has none.
    pub fn outputs(&self) -> impl Iterator<Item = Var> + 'a {
        self.unit.outputs.iter().map(|output| output[0].var)
    }

    pub fn variables(&self, row: usize) -> impl Iterator<Item = Var> + use<'a> {
        self.unit.rows.get(row).into_iter().flat_map(variables).map(|term| term.var)
    }

    /// The variables that are hints or have definitions, by their nodes.
    pub fn signals(&self) -> FxHashMap<NodeId, Var> {
        let is_signal = |var: Var| matches!(self.roles[var], Role::Hint | Role::Defined { .. });
        self.nodes.iter().filter(|it| is_signal(it.0)).map(|(var, &node)| (node, var)).collect()
    }

    pub fn is_product(&self, row: usize) -> bool {
        !self.unit.rows.get(row)[0].is_empty()
    }

    /// Where a row is stated. For a check that is a guess: the last place at which one of its
    /// variables is checked for the first time.
    pub fn span(&self, row: usize) -> Span {
        let span = match self.subjects[row] {
            Some(subject) => Some(self.spans[subject].definition),
            None => self.variables(row).map(|var| self.spans[var].first_check).max(),
        };
        span.filter(|&span| span != Span::UNKNOWN).unwrap_or(self.span)
    }

    fn find_sources(
        &mut self,
        instance: &Instance,
        vars: &SecondaryMap<NodeId, Var>,
        definitions: &Definitions,
    ) {
        instance.inputs.iter().for_each(|&input| self.roles[vars[input]] = Role::Argument);
        for part in &instance.parts {
            if let Part::Signal(signal) = *part
                && definitions.of_signal[signal].is_none()
            {
                self.roles[vars[signal]] = Role::Hint;
            }
        }
        for (position, ((_, child), placed)) in
            instance.children().zip(&self.unit.children).enumerate()
        {
            for output in 0..self.units[placed.unit].outputs.len() {
                let var = vars[child.first_result.offset(output)];
                self.roles[var] = Role::Result { child: position as u32, output: output as u32 };
                self.results.push(var);
            }
            self.first_results.push(self.results.len());
        }
        self.roles[Var::ONE] = Role::Other;
    }

    /// Lists the variables that a row may define, operands first, and notes where they are stated.
    fn rank(
        &mut self,
        instance: &Instance,
        vars: &SecondaryMap<NodeId, Var>,
        definitions: &Definitions,
    ) -> Vec<Var> {
        enum Step {
            Enter(NodeId, Span),
            Leave(Var),
        }
        let Instance { graph, constraints, .. } = instance;
        let stated = constraints.iter().flat_map(|it| it.sides.map(|side| (side, it.span)));
        let passed = instance.children().flat_map(|(_, child)| {
            child.constrained_on.iter().map(|&argument| (argument, child.span))
        });
        let (mut ranked, mut seen, mut steps) = (Vec::new(), EntitySet::new(), Vec::new());
        for (root, span) in stated.chain(passed) {
            steps.push(Step::Enter(root, span));
            while let Some(step) = steps.pop() {
                match step {
                    Step::Leave(var) => ranked.push(var),
                    Step::Enter(node, span) if seen.insert(node) => {
                        let definition = definitions.of_signal[node];
                        let span = definition.map_or(span, |it| it.span);
                        if vars[node] != Var::ONE
                            && (definition.is_some() || matches!(graph[node], Node::Op(..)))
                        {
                            self.spans[vars[node]].definition = span;
                            steps.push(Step::Leave(vars[node]));
                        }
                        let below = graph.operands(node).chain(definition.map(|it| it.value));
                        steps.extend(below.map(|operand| Step::Enter(operand, span)));
                    }
                    Step::Enter(..) => {}
                }
            }
        }

        seen.clear();
        let mut pending = Vec::new();
        for check in definitions.checks.iter().map(|&position| constraints[position]) {
            pending.extend(check.sides);
            while let Some(node) = pending.pop() {
                if seen.insert(node) {
                    self.spans[vars[node]].first_check = check.span;
                    pending.extend(graph.operands(node));
                }
            }
        }
        ranked
    }

    /// A row defines the last of its variables, if that is outside its product and still undefined.
    fn match_rows(&mut self, ranked: &[Var], definitions: &Definitions) {
        let mut ranks = SecondaryMap::<Var, u32>::new();
        (1..).zip(ranked).for_each(|(rank, &var)| ranks[var] = rank);
        for (row, [a, b, _]) in self.unit.rows.iter().enumerate() {
            let Some(last) = self.variables(row).max_by_key(|&var| ranks[var]) else { continue };
            let node = self.nodes[last];
            let value = definitions.of_signal[node].map_or(node, |it| it.value);
            if ranks[last] > 0
                && self.roles[last] == Role::Other
                && (a.is_empty() || definitions.with_product.contains(value))
                && a.iter().chain(b).all(|term| term.var != last)
            {
                self.roles[last] = Role::Defined { row: row as u32 };
                self.subjects[row] = Some(last);
            }
        }
        let is_defined = |var: &Var| self.roles[*var] != Role::Other;
        self.order = ranked.iter().copied().filter(is_defined).collect();
    }

    fn count_reads(&mut self, system: &System, public: impl Iterator<Item = Var>) {
        let rows = &self.unit.rows;
        let mut counts: Vec<bool> = (0..rows.len())
            .map(|row| self.subjects[row].is_none() || self.is_product(row))
            .collect();
        checked_bits(&system.library.coeffs, rows).for_each(|(_, row)| counts[row] = false);
        let operands = |row: usize| {
            let subject = self.subjects[row];
            self.variables(row).filter(move |&var| Some(var) != subject)
        };
        let stated = (0..rows.len()).filter(|&row| counts[row]).flat_map(operands);
        let passed = (0..self.children.len()).flat_map(|child| self.arguments(child));

        let mut reads = SecondaryMap::<Var, u8>::with_capacity(self.nodes.len());
        let all = stated.chain(passed.flatten().map(|term| term.var));
        for var in all.chain(self.outputs()).chain(public) {
            reads[var] = reads[var].saturating_add(1);
        }
        for &subject in self.order.iter().rev() {
            if let Role::Defined { row } = self.roles[subject]
                && !counts[row as usize]
            {
                let theirs = reads[subject];
                operands(row as usize)
                    .for_each(|var| reads[var] = reads[var].saturating_add(theirs));
            }
        }
        self.reads = reads;
    }
}

#[derive(Clone, Copy)]
struct Definition {
    value: NodeId,
    span: Span,
}

/// What the graph says of direction.
struct Definitions {
    of_signal: SecondaryMap<NodeId, Option<Definition>>,
    /// The positions of the constraints that define nothing.
    checks: Vec<usize>,
    with_product: EntitySet<NodeId>,
}

impl Definitions {
    /// A signal is defined by the first constraint that has it alone on a side, unless the front
    /// end says that it got its value without one.
    fn new(instance: &Instance) -> Self {
        let graph = &instance.graph;
        let hints = instance.remarks.assignments.iter().flat_map(|it| it.signals.clone());
        let mut taken = EntitySet::new();
        taken.extend(hints.filter_map(|position| instance.signal(position)));
        let (mut of_signal, mut checks) = (SecondaryMap::new(), Vec::new());
        for (position, constraint) in instance.constraints.iter().enumerate() {
            let [lhs, rhs] = constraint.sides;
            let is_new = |side| matches!(graph[side], Node::Wire { .. }) && !taken.contains(side);
            // Circom states `<==` with the signal on the left, and `===` either way round.
            let may_turn = instance.remarks.assignments.is_empty();
            let (signal, value) = match (is_new(lhs), is_new(rhs) && may_turn) {
                (true, _) => (lhs, rhs),
                (_, true) => (rhs, lhs),
                _ => {
                    checks.push(position);
                    continue;
                }
            };
            taken.insert(signal);
            of_signal[signal] = Some(Definition { value, span: constraint.span });
        }

        let mut with_product = EntitySet::with_capacity(graph.len());
        for node in graph.ids() {
            let Node::Op(op, a, b) = graph[node] else { continue };
            let is_product = op == ScalarOp::Mul && graph.value(a).or(graph.value(b)).is_none();
            if is_product || with_product.contains(a) || with_product.contains(b) {
                with_product.insert(node);
            }
        }
        Self { of_signal, checks, with_product }
    }
}
