//! The operations that depend on signals, in the order in which the program ran into them.
//!
//! The tape has no branches. Both sides of a condition are on it and [`Op::Select`] joins them;
//! whatever can fail or be seen is given the condition under which it happens. Only loops nest.
//! Arrays are flat, immutable values here; `emit` updates them in place where nothing can tell.

use std::ops::{Index, Range};

use cranelift_entity::packed_option::{PackedOption, ReservedValue};
use cranelift_entity::{PrimaryMap, entity_impl};
use llzk_dialects::boolean::Predicate;
use llzk_ir::{Attr, Name, Path, Span, Type};
use rustc_hash::FxHashMap;

use crate::circuit::ChildId;
use crate::operators::Operations;
use crate::syntax::Arrow;
use crate::value::{Number, Scalar, Truth};

/// An operation, and its result: a field element, a truth value or an array.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(u32);
entity_impl!(Node, "node");

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LoopId(u32);
entity_impl!(LoopId);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct EffectId(u32);
entity_impl!(EffectId);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ConstantId(u32);
entity_impl!(ConstantId);

/// Consecutive entries of [`Tape::lists`].
#[derive(Clone, Copy)]
pub struct List {
    start: u32,
    len: u32,
}

impl List {
    pub fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

#[derive(Clone, Copy)]
pub enum Op {
    Constant(ConstantId),
    Truth(bool),
    Input {
        cell: u32,
    },
    /// To constraints this is a signal; to the witness it is the value that it was assigned.
    Signal {
        cell: u32,
        value: Node,
        arrow: Arrow,
    },
    /// One of a subcomponent's outputs, counting through them all.
    Output {
        child: ChildId,
        cell: u32,
    },
    /// Its operand, but without tags and perhaps with another degree.
    Alias(Node),
    /// Its operand, kept apart from equal values so that the signal it goes to can be set.
    Hold(Node),
    Neg(Node),
    Complement(Node),
    Felt(FeltOp, Node, Node),
    /// Of unsigned integers.
    Compare(Predicate, Node, Node),
    Not(Node),
    And(Node, Node),
    Or(Node, Node),
    ToFelt(Node),
    Select(Node, Node, Node),
    /// An array of this type, which is flat unless it is only passed to a function.
    Pack(List, Type),
    /// One of the results of an effect, which has its dimensions.
    Result {
        call: Node,
        position: u32,
    },
    /// An element of such a result, if that is not flat.
    Element {
        array: Node,
        cell: u32,
    },
    Get {
        array: Node,
        index: Node,
    },
    Set {
        array: Node,
        index: Node,
        value: Node,
    },
    Enter(LoopId),
    Leave(LoopId),
    /// What a loop carries, as seen inside it or after it.
    Carried,
    /// Runs a subcomponent on its inputs.
    Run(ChildId, List),
    Assert(Node, Name),
    Effect(EffectId),
}

/// An operation on scalars, without its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Primitive {
    Hold,
    Neg,
    Complement,
    Felt(FeltOp),
    Compare(Predicate),
    Not,
    And,
    Or,
    ToFelt,
    Select,
    Assert(Name),
}

impl Op {
    /// [`Tape::operands`] gives the operands that go with it.
    pub fn primitive(self) -> Option<Primitive> {
        Some(match self {
            Self::Hold(_) => Primitive::Hold,
            Self::Neg(_) => Primitive::Neg,
            Self::Complement(_) => Primitive::Complement,
            Self::Felt(op, ..) => Primitive::Felt(op),
            Self::Compare(how, ..) => Primitive::Compare(how),
            Self::Not(_) => Primitive::Not,
            Self::And(..) => Primitive::And,
            Self::Or(..) => Primitive::Or,
            Self::ToFelt(_) => Primitive::ToFelt,
            Self::Select(..) => Primitive::Select,
            Self::Assert(_, message) => Primitive::Assert(message),
            _ => return None,
        })
    }
}

impl Primitive {
    pub fn has_result(self) -> bool {
        !matches!(self, Self::Assert(_))
    }
}

/// The `felt` dialect's binary operations.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum FeltOp {
    Add,
    Sub,
    Mul,
    Div,
    Quotient,
    Remainder,
    Pow,
    Shl,
    Shr,
    And,
    Or,
    Xor,
}

impl FeltOp {
    /// The operand that is the result, because the other is neutral.
    pub fn unchanged_operand<Id: Copy>(self, a: &Scalar<Id>, b: &Scalar<Id>) -> Option<Id> {
        use {Number::Small, Scalar::Known, Scalar::Unknown};
        match (self, a, b) {
            (Self::Add, Known(Small(0)), Unknown(id))
            | (Self::Add | Self::Sub, Unknown(id), Known(Small(0)))
            | (Self::Mul, Known(Small(1)), Unknown(id))
            | (Self::Mul, Unknown(id), Known(Small(1))) => Some(*id),
            _ => None,
        }
    }
}

/// How a node may appear in a constraint, which must have the form `a * b + c` with linear parts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Degree {
    Constant,
    Linear,
    Quadratic,
    Other,
}

impl Degree {
    pub fn sum(self, other: Self) -> Self {
        if self.min(other) == Self::Quadratic { Self::Other } else { self.max(other) }
    }

    fn product(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (Self::Constant, degree) => degree,
            (Self::Linear, Self::Linear) => Self::Quadratic,
            _ => Self::Other,
        }
    }
}

/// The first value that a loop carries is whether it goes on.
#[derive(Clone, Copy)]
pub struct Carried {
    pub initial: Node,
    pub inside: Node,
    pub next: Node,
    pub after: Node,
}

/// Something that is done only if `guard` holds.
pub struct Effect {
    pub guard: Option<Node>,
    pub operands: List,
    pub deed: Deed,
}

#[derive(Clone, Copy)]
pub enum Deed {
    Log {
        format: Attr,
    },
    /// Only the results of the signature count.
    Call {
        function: Path,
        signature: Type,
    },
}

struct Entry {
    op: Op,
    span: Span,
    degree: Degree,
}

#[derive(Default)]
pub struct Tape {
    entries: PrimaryMap<Node, Entry>,
    /// The nodes of the constants from 0 up. A long loop's counter would make a table miss the cache.
    counter_nodes: Vec<PackedOption<Node>>,
    constant_nodes: FxHashMap<Number, PackedOption<Node>>,
    pub constants: PrimaryMap<ConstantId, Number>,
    pub lists: Vec<Node>,
    pub loops: PrimaryMap<LoopId, Vec<Carried>>,
    pub effects: PrimaryMap<EffectId, Effect>,
}

impl Index<Node> for Tape {
    type Output = Op;

    fn index(&self, node: Node) -> &Op {
        &self.entries[node].op
    }
}

impl Index<List> for Tape {
    type Output = [Node];

    fn index(&self, list: List) -> &[Node] {
        &self.lists[list.range()]
    }
}

/// Reading.
impl Tape {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn next_node(&self) -> Node {
        self.entries.next_key()
    }

    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node> + use<> {
        self.entries.keys()
    }

    pub fn span(&self, node: Node) -> Span {
        self.entries[node].span
    }

    pub fn degree(&self, node: Node) -> Degree {
        self.entries[node].degree
    }

    pub fn scalar(&self, node: Node) -> Scalar {
        match self[node] {
            Op::Constant(id) => Scalar::Known(self.constants[id].clone()),
            _ => Scalar::Unknown(node),
        }
    }

    /// Visits what the witness needs for a node, once for each use.
    pub fn operands(&self, node: Node, mut visit: impl FnMut(Node)) {
        match self[node] {
            Op::Constant(_) | Op::Truth(_) | Op::Input { .. } => {}
            Op::Output { .. } | Op::Enter(_) | Op::Carried => {}
            Op::Signal { value: a, .. } | Op::Alias(a) | Op::Assert(a, _) => visit(a),
            Op::Hold(a) | Op::Neg(a) | Op::Complement(a) | Op::Not(a) | Op::ToFelt(a) => visit(a),
            Op::Felt(_, a, b) | Op::Compare(_, a, b) | Op::And(a, b) | Op::Or(a, b) => {
                [a, b].into_iter().for_each(visit);
            }
            Op::Select(condition, a, b) => [condition, a, b].into_iter().for_each(visit),
            Op::Get { array, index } => [array, index].into_iter().for_each(visit),
            Op::Set { array, index, value } => [array, index, value].into_iter().for_each(visit),
            Op::Result { call: a, .. } | Op::Element { array: a, .. } => visit(a),
            Op::Pack(list, _) | Op::Run(_, list) => self[list].iter().copied().for_each(visit),
            Op::Leave(id) => {
                self.loops[id].iter().flat_map(|it| [it.initial, it.next]).for_each(visit);
            }
            Op::Effect(id) => {
                let Effect { guard, operands, .. } = &self.effects[id];
                guard.iter().chain(&self[*operands]).copied().for_each(visit);
            }
        }
    }
}

/// Writing.
impl Tape {
    pub fn push_with_degree(&mut self, op: Op, span: Span, degree: Degree) -> Node {
        self.entries.push(Entry { op, span, degree })
    }

    /// Adds a node that no constraint may use.
    pub fn push(&mut self, op: Op, span: Span) -> Node {
        self.push_with_degree(op, span, Degree::Other)
    }

    pub fn list(&mut self, nodes: impl IntoIterator<Item = Node>) -> List {
        let start = self.lists.len();
        self.lists.extend(nodes);
        List { start: start as u32, len: (self.lists.len() - start) as u32 }
    }

    /// A list to be filled in later.
    pub fn vacant_list(&mut self, len: usize) -> List {
        self.list(std::iter::repeat_n(Node::reserved_value(), len))
    }

    pub fn constant(&mut self, number: &Number, span: Span) -> Node {
        let known = match number.to_usize().filter(|&count| count < self.entries.len() + 256) {
            Some(count) => {
                self.counter_nodes.resize(self.counter_nodes.len().max(count + 1), None.into());
                &mut self.counter_nodes[count]
            }
            None => self.constant_nodes.entry(number.clone()).or_default(),
        };
        known.expand().unwrap_or_else(|| {
            let op = Op::Constant(self.constants.push(number.clone()));
            let node = self.entries.push(Entry { op, span, degree: Degree::Constant });
            *known = node.into();
            node
        })
    }

    pub fn node(&mut self, scalar: &Scalar, span: Span) -> Node {
        match scalar {
            Scalar::Known(number) => self.constant(number, span),
            Scalar::Unknown(node) => *node,
        }
    }

    pub fn truth_node(&mut self, truth: Truth, span: Span) -> Node {
        match truth {
            Truth::Known(known) => self.push(Op::Truth(known), span),
            Truth::Unknown(node) => node,
        }
    }

    pub fn and(&mut self, a: Truth, b: Truth, span: Span) -> Truth {
        a.connect(b, true, |a, b| self.push(Op::And(a, b), span))
    }

    pub fn or(&mut self, a: Truth, b: Truth, span: Span) -> Truth {
        a.connect(b, false, |a, b| self.push(Op::Or(a, b), span))
    }

    /// A condition without its negation, and whether it had none.
    pub fn unsigned(&self, condition: Node) -> (Node, bool) {
        match self[condition] {
            Op::Not(opposite) => (opposite, false),
            _ => (condition, true),
        }
    }

    /// `a` if the condition holds, and else `b`. Always a new node.
    pub fn select(&mut self, condition: Node, a: Node, b: Node, span: Span) -> Node {
        let (condition, plain) = self.unsigned(condition);
        let (mut a, mut b) = if plain { (a, b) } else { (b, a) };
        if let Op::Select(inner, taken, _) = self[a]
            && inner == condition
        {
            a = taken;
        }
        if let Op::Select(inner, _, taken) = self[b]
            && inner == condition
        {
            b = taken;
        }
        self.push(Op::Select(condition, a, b), span)
    }
}

impl Operations for Tape {
    type Id = Node;

    fn negate(&mut self, a: Node, span: Span) -> Node {
        self.push_with_degree(Op::Neg(a), span, self.degree(a))
    }

    fn complement(&mut self, a: Node, span: Span) -> Node {
        self.push(Op::Complement(a), span)
    }

    fn felt(&mut self, op: FeltOp, a: &Scalar, b: &Scalar, span: Span) -> Scalar {
        if let Some(node) = op.unchanged_operand(a, b) {
            return Scalar::Unknown(self.push_with_degree(
                Op::Alias(node),
                span,
                self.degree(node),
            ));
        }
        let (a, b) = (self.node(a, span), self.node(b, span));
        let degree = match op {
            FeltOp::Add | FeltOp::Sub => self.degree(a).sum(self.degree(b)),
            FeltOp::Mul => self.degree(a).product(self.degree(b)),
            _ => Degree::Other,
        };
        Scalar::Unknown(self.push_with_degree(Op::Felt(op, a, b), span, degree))
    }

    fn compare(&mut self, predicate: Predicate, a: &Scalar, b: &Scalar, span: Span) -> Node {
        let (a, b) = (self.node(a, span), self.node(b, span));
        self.push(Op::Compare(predicate, a, b), span)
    }

    fn truth(&mut self, scalar: &Scalar, span: Span) -> Truth {
        match scalar {
            Scalar::Known(number) => Truth::Known(!number.is_zero()),
            Scalar::Unknown(node) => Truth::Unknown(match self[*node] {
                Op::ToFelt(condition) => condition,
                _ => self.compare(Predicate::Ne, scalar, &Scalar::ZERO, span),
            }),
        }
    }

    fn indicator(&mut self, truth: Truth, span: Span) -> Scalar {
        match truth {
            Truth::Known(known) => Scalar::Known(known.into()),
            Truth::Unknown(node) => Scalar::Unknown(self.push(Op::ToFelt(node), span)),
        }
    }

    fn not(&mut self, truth: Truth, span: Span) -> Truth {
        match truth {
            Truth::Known(known) => Truth::Known(!known),
            Truth::Unknown(node) => Truth::Unknown(match self[node] {
                Op::Not(opposite) => opposite,
                _ => self.push(Op::Not(node), span),
            }),
        }
    }

    fn choose(&mut self, condition: Node, a: &Scalar, b: &Scalar, span: Span) -> Scalar {
        let (a, b) = (self.node(a, span), self.node(b, span));
        Scalar::Unknown(self.select(condition, a, b, span))
    }
}
