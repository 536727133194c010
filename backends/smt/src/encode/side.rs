//! One side of one instance: its constraints, or its witness code.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::ControlFlow;

use cranelift_entity::{EntitySet, SecondaryMap};
use llzk_dialects::func::Call;
use llzk_dialects::scalar::{MAX_INDEX, ScalarOp};
use llzk_dialects::smt;
use llzk_eval::{
    Child, Circuit, Demand, Effect, Hint, Instance, InstanceId, Job, Node, NodeId, Shape,
};
use llzk_ir::field::Felt;
use llzk_ir::{OpView, Path, Span, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::arrays::Array;
use super::integers::{Bool, Int, int_type};
use super::scalars::{Scalar, Scalars};

/// Where constraints share a long product, taking it apart for each would be quadratic.
const MOST_FACTORS: usize = 32;

/// An instance as its parents see it.
#[derive(Clone)]
pub struct Part {
    /// Takes the inputs, and then the outputs that the prover claims.
    pub constrain: Path,
    /// Takes the inputs, and gives the outputs.
    pub compute: Path,
    /// The names of the outputs.
    pub outputs: Vec<String>,
}

/// The witness code that is not encoded, and why.
pub type LeftOut = BTreeMap<Span, &'static str>;

pub type Parts = SecondaryMap<InstanceId, Option<Part>>;

/// The names of an instance's signals, of its children's outputs, and of each child at its effect.
pub type Names = SecondaryMap<NodeId, String>;

/// `a[1].b` as `a.1.b`, since a symbol has no brackets.
pub fn dotted(path: &str) -> String {
    path.replace('[', ".").replace(']', "")
}

pub fn signal_names(circuit: &Circuit, id: InstanceId, parts: &Parts) -> Names {
    let (instance, mut names) = (&circuit.instances[id], Names::new());
    let mut own = instance.parts.iter();
    let _ = instance.shape.walk(&mut String::new(), &mut |shape, path| {
        let name = || dotted(path.strip_prefix('.').unwrap_or(path));
        match matches!(shape, Shape::Signal | Shape::Child).then(|| own.next()).flatten() {
            Some(&llzk_eval::Part::Signal(node)) => names[node] = name(),
            Some(&llzk_eval::Part::Child(child)) => {
                let (child, prefix) = (instance.child(child), name() + ".");
                for (position, output) in part(parts, child).outputs.iter().enumerate() {
                    names[child.first_result.offset(position)] = format!("{prefix}{output}");
                }
                names[moment(child)] = prefix;
            }
            None => {}
        }
        ControlFlow::<Infallible>::Continue(())
    });
    names
}

fn part<'a>(parts: &'a Parts, child: &Child) -> &'a Part {
    parts[child.instance].as_ref().expect("children are encoded first")
}

fn moment(child: &Child) -> NodeId {
    NodeId::from_u32(child.first_result.as_u32() - 1)
}

#[derive(Clone)]
enum Term {
    Scalar(Scalar),
    Array(Array),
}

impl From<Int> for Term {
    fn from(int: Int) -> Self {
        Self::Scalar(Scalar::Exact(int))
    }
}

pub struct Side<'a, 'ir> {
    scalars: &'a mut Scalars<'ir>,
    circuit: &'a Circuit,
    instance: &'a Instance,
    parts: &'a Parts,
    names: &'a Names,
    /// A node has none if it is not needed, or comes from witness code that is not encoded.
    terms: SecondaryMap<NodeId, Option<Term>>,
}

impl<'a, 'ir> Side<'a, 'ir> {
    pub fn new(
        scalars: &'a mut Scalars<'ir>,
        circuit: &'a Circuit,
        id: InstanceId,
        parts: &'a Parts,
        names: &'a Names,
    ) -> Self {
        let instance = &circuit.instances[id];
        Self { scalars, circuit, instance, parts, names, terms: SecondaryMap::new() }
    }

    fn start(&mut self, inputs: &[Int]) {
        self.terms.clear();
        for (&node, input) in self.instance.inputs.iter().zip(inputs) {
            self.terms[node] = Some(input.clone().into());
        }
    }

    /// Asserts the constraints, and gives the outputs. A parent has declared those in `claimed`.
    pub fn constraints(&mut self, inputs: &[Int], claimed: &[Int]) -> Vec<Int> {
        let (instance, instances) = (self.instance, &self.circuit.instances);
        self.start(inputs);
        for (&node, output) in instance.outputs.iter().zip(claimed) {
            if let Some(Term::Scalar(Scalar::Exact(earlier))) =
                self.terms[node].replace(output.clone().into())
            {
                let same = self.scalars.ints.equal(&earlier, output);
                self.scalars.ints.assert(same);
            }
        }
        let needed = instance.constrained_nodes(instances);
        for node in instance.graph.ids() {
            let is_signal = match instance.graph[node] {
                Node::Result(effect, _) => matches!(instance.effects[effect], Effect::Child(_)),
                other => matches!(other, Node::Wire { .. }),
            };
            if self.terms[node].is_none() && is_signal {
                self.terms[node] =
                    Some(self.scalars.element(&format!("{}_c", self.names[node])).into());
            } else if self.terms[node].is_none() && needed.contains(node) {
                self.terms[node] = self.evaluate(node);
                if let Node::Condition { demand, subject } = instance.graph[node] {
                    self.enforce(demand, &self.bound(subject));
                }
            }
        }
        for constraint in &instance.constraints {
            self.scalars.ints.at.span = constraint.span;
            let holds = match constraint.sides {
                [NodeId::ZERO, other] | [other, NodeId::ZERO] => self.is_zero(other),
                [a, b] => self.scalars.equal(&self.bound(a), &self.bound(b)),
            };
            self.scalars.ints.assert(holds);
        }
        for (_, child) in instance.children() {
            let callee = &instances[child.instance];
            let mut args = vec![Int::constant(0); callee.inputs.len()];
            for (position, node) in child.constrained_args(callee) {
                args[position] = self.scalars.exact(&self.bound(node));
            }
            let outputs = (0..callee.outputs.len()).map(|at| child.first_result.offset(at));
            args.extend(outputs.map(|node| self.scalars.exact(&self.bound(node))));
            self.call(child, part(self.parts, child).constrain, &args, 0);
        }
        self.outputs()
    }

    /// The term of a node that a constraint depends on.
    fn bound(&self, node: NodeId) -> Scalar {
        self.scalar(node).expect("the evaluator refuses a constraint on anything but signals")
    }

    /// In a field a product is 0 only if a factor is. Saying so makes a check of a bit linear.
    fn is_zero(&mut self, node: NodeId) -> Bool {
        let (mut pending, mut seen, mut cases) = (vec![node], FxHashSet::default(), Vec::new());
        while let Some(node) = pending.pop() {
            match self.instance.graph[node] {
                _ if !seen.insert(node) => {}
                Node::Op(ScalarOp::Mul, a, b) if seen.len() < MOST_FACTORS => {
                    pending.extend([b, a])
                }
                _ => cases.push(self.scalars.equal(&self.bound(node), &Felt::ZERO.into())),
            }
        }
        self.scalars.ints.any(&cases)
    }

    fn enforce(&mut self, demand: Demand, subject: &Scalar) {
        let holds = match demand {
            Demand::Nonzero => self.scalars.truth(subject),
            Demand::FitsIndex => self.is_below(subject, MAX_INDEX + 1),
            Demand::Below(len) => self.is_below(subject, len.into()),
        };
        self.scalars.ints.assert(holds);
    }

    fn is_below(&mut self, subject: &Scalar, end: u64) -> Bool {
        let subject = self.scalars.exact(subject);
        self.scalars.ints.less(&subject, &Int::constant(end))
    }

    /// Defines what the witness code gives each signal, and gives the outputs.
    pub fn witness(&mut self, inputs: &[Int], left_out: &mut LeftOut) -> Vec<Int> {
        let (instance, graph) = (self.instance, &self.instance.graph);
        self.start(inputs);
        // A value is named as soon as it is made, so that later terms are written with that name.
        let mut signals = FxHashMap::<NodeId, Vec<NodeId>>::default();
        for node in graph.ids() {
            if let Node::Wire { honest } = graph[node] {
                signals.entry(honest).or_default().push(node);
            }
        }
        let mut needed = EntitySet::new();
        needed.extend(signals.keys().copied());
        needed
            .extend(instance.children().flat_map(|(_, child)| child.computed_from.iter().copied()));
        for node in graph.ids().rev() {
            if needed.contains(node) {
                needed.extend(graph.operands(node).chain(graph[node].honest_source()));
            }
        }

        for node in graph.ids() {
            match graph[node] {
                Node::Effect(effect) => {
                    if let Effect::Child(child) = &instance.effects[effect] {
                        self.compute(child);
                    }
                }
                _ if self.terms[node].is_some() || !needed.contains(node) => {}
                Node::Result(effect, _) => {
                    left_out.extend([self.describe(&instance.effects[effect])])
                }
                _ => self.terms[node] = self.evaluate(node),
            }
            for &signal in signals.get(&node).into_iter().flatten() {
                let name = format!("{}_w", self.names[signal]);
                let symbol = match self.exact(node) {
                    Some(value) => self.scalars.ints.name(&name, &value),
                    None => self.scalars.element(&name),
                };
                if symbol.known().is_none() {
                    self.terms[node] = Some(symbol.clone().into());
                }
                self.terms[signal] = Some(symbol.into());
            }
        }
        self.outputs()
    }

    fn compute(&mut self, child: &Child) {
        let input =
            |&node: &NodeId| self.exact(node).unwrap_or_else(|| self.scalars.element("hint"));
        let args: Vec<Int> = child.computed_from.iter().map(input).collect();
        let part = part(self.parts, child);
        for (position, value) in
            self.call(child, part.compute, &args, part.outputs.len()).into_iter().enumerate()
        {
            self.terms[child.first_result.offset(position)] =
                Some(self.scalars.canonical(value).into());
        }
    }

    fn describe(&self, hint: &Effect) -> (Span, &'static str) {
        match hint {
            Effect::Hint(Hint { job: Job::Routine(routine), .. }) => {
                (self.circuit.hints.routines[*routine].span, "this witness code is not unrolled")
            }
            _ => (self.instance.span, "what this struct keeps in RAM or a global is not encoded"),
        }
    }

    fn call(&mut self, child: &Child, function: Path, args: &[Int], results: usize) -> Vec<Value> {
        let ints = &mut self.scalars.ints;
        let args: Vec<Value> = args.iter().map(|arg| ints.value(arg)).collect();
        let (results, at) = (vec![int_type(ints.at.ir); results], &mut ints.at);
        at.span = child.span;
        let (call, prefix) =
            (Call::build(at, &args, function, &results), &self.names[moment(child)]);
        let prefix = at.ir.string_attr(prefix);
        at.ir.set_discardable_attr(call.id(), smt::PREFIX, Some(prefix));
        call.results(at.ir).to_vec()
    }

    fn outputs(&mut self) -> Vec<Int> {
        self.exact_all(&self.instance.outputs).expect("each signal has a symbol")
    }

    fn scalar(&self, node: NodeId) -> Option<Scalar> {
        if let Some(Term::Scalar(scalar)) = &self.terms[node] { Some(scalar.clone()) } else { None }
    }

    fn array(&self, node: NodeId) -> Option<Array> {
        if let Some(Term::Array(array)) = &self.terms[node] { Some(array.clone()) } else { None }
    }

    fn exact(&mut self, node: NodeId) -> Option<Int> {
        Some(self.scalars.exact(&self.scalar(node)?))
    }

    fn exact_all(&mut self, nodes: &[NodeId]) -> Option<Vec<Int>> {
        nodes.iter().map(|&node| self.exact(node)).collect()
    }

    /// The term of a node whose operands have been evaluated.
    fn evaluate(&mut self, node: NodeId) -> Option<Term> {
        let graph = &self.instance.graph;
        Some(match graph[node] {
            Node::Const(_) => Term::Scalar(graph.value(node)?.into()),
            Node::Unwritten => Int::constant(0).into(),
            Node::Op(op, a, b) => {
                Term::Scalar(self.scalars.apply(op, &self.scalar(a)?, &self.scalar(b)?))
            }
            Node::Select { condition, if_true, if_false } => {
                let condition = self.scalars.truth(&self.scalar(condition)?);
                match self.array(if_true).zip(self.array(if_false)) {
                    Some((a, b)) => {
                        Term::Array(Array::choose(&mut self.scalars.ints, condition, &a, &b))
                    }
                    None => {
                        let (a, b) = (self.scalar(if_true)?, self.scalar(if_false)?);
                        Term::Scalar(self.scalars.select(condition, &a, &b))
                    }
                }
            }
            Node::Pick { index, items } => {
                let (index, items) = (self.exact(index)?, self.exact_all(graph.list(items))?);
                let item = |_: &mut _, position: usize| items[position].clone();
                self.scalars.ints.pick(&index, items.len(), Int::constant(0), item).into()
            }
            Node::Pack { len, items } => {
                let items = self.exact_all(graph.list(items))?;
                Term::Array(Array::pack(&mut self.scalars.ints, len, &items))
            }
            Node::Read { array, position } => {
                let (array, position) = (self.array(array)?, self.exact(position)?);
                array.read(&mut self.scalars.ints, &position).into()
            }
            Node::Slice { array, position, len } => {
                let (array, position) = (self.array(array)?, self.exact(position)?);
                let items = array.read_from(&mut self.scalars.ints, &position, len);
                Term::Array(Array::pack(&mut self.scalars.ints, len, &items))
            }
            Node::Write { array, position, value: new }
            | Node::Splice { array, position, part: new } => {
                let (array, position) = (self.array(array)?, self.exact(position)?);
                let items = match self.array(new) {
                    Some(part) => part.read_all(&mut self.scalars.ints),
                    None => vec![self.exact(new)?],
                };
                Term::Array(array.write(&mut self.scalars.ints, &position, &items))
            }
            other => self.terms[other.honest_source()?].clone()?,
        })
    }
}
