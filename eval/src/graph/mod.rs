//! Hash-consed scalar expressions: what is left of an instance's functions after evaluation.

mod conditions;

use std::hash::BuildHasher;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use hashbrown::HashTable;
use llzk_dialects::scalar::ScalarOp;
use llzk_ir::field::{Felt, Field};
use llzk_ir::{Interner, Span};
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use conditions::Demand;

/// A node's operands always have smaller ids than the node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);
entity_impl!(NodeId, "n");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ConstId(u32);
entity_impl!(ConstId, "const");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ListId(u32);
entity_impl!(ListId, "list");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EffectId(u32);
entity_impl!(EffectId, "effect");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Const(ConstId),
    /// The instance's scalar argument at this position.
    Input(u32),
    /// A value that the prover chooses and only constraints bind. An honest prover chooses `honest`.
    Wire {
        honest: NodeId,
    },
    /// Never fails: where the operation would, the value is 0 and an effect reports it.
    Op(ScalarOp, NodeId, NodeId),
    Select {
        condition: NodeId,
        if_true: NodeId,
        if_false: NodeId,
    },
    /// The item at `index`, or 0 past the end.
    Pick {
        index: NodeId,
        items: ListId,
    },
    /// An array of `len` scalars that starts with `items`, and goes on with zeros.
    Pack {
        len: u32,
        items: ListId,
    },
    /// Gives 0 past the end.
    Read {
        array: NodeId,
        position: NodeId,
    },
    /// The array with one scalar replaced, unless that is past the end.
    Write {
        array: NodeId,
        position: NodeId,
        value: NodeId,
    },
    Slice {
        array: NodeId,
        position: NodeId,
        len: u32,
    },
    /// The array with `part` from `position` on, if that fits.
    Splice {
        array: NodeId,
        position: NodeId,
        part: NodeId,
    },
    /// In `@constrain`, a value from witness code, which no constraint may depend on.
    Hinted(NodeId),
    /// The moment at which an effect happens. Its results follow it directly.
    Effect(EffectId),
    Result(EffectId, u32),
    /// Storage that `@constrain` reads and nothing has written.
    Unwritten,
    /// `value`, for which a constraint that depends on this node also enforces `conditions`. It is
    /// the operand of no other node.
    Provided {
        value: NodeId,
        conditions: NodeId,
    },
    /// That `subject` meets the demand. The guard is part of it: off the branch that makes the
    /// demand, `subject` selects a value that meets it.
    Condition {
        demand: Demand,
        subject: NodeId,
    },
    /// Two sets of conditions.
    Both([NodeId; 2]),
}

impl Node {
    /// The node whose value this one has for an honest prover, if it only stands for another.
    pub fn honest_source(self) -> Option<NodeId> {
        match self {
            Self::Wire { honest: source }
            | Self::Hinted(source)
            | Self::Provided { value: source, .. } => Some(source),
            _ => None,
        }
    }
}

impl NodeId {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);

    /// The node `distance` places after this one.
    pub fn offset(self, distance: usize) -> Self {
        Self::new(self.index() + distance)
    }
}

#[derive(Clone)]
pub struct Graph {
    pub field: Field,
    nodes: PrimaryMap<NodeId, Node>,
    /// For each node, the first shared node whose latest operand it is. Most have only one, so most
    /// lookups stay near the end of the graph and out of `shared`, which outgrows the cache.
    first_users: SecondaryMap<NodeId, PackedOption<NodeId>>,
    shared: HashTable<NodeId>,
    constants: Interner<ConstId, Felt>,
    constant_nodes: Vec<NodeId>,
    lists: Interner<ListId, Box<[NodeId]>>,
    /// The total length of `lists`.
    listed: usize,
    honest: SecondaryMap<NodeId, PackedOption<NodeId>>,
    /// Where the nodes of `@constrain` that are not polynomials come from.
    origins: FxHashMap<NodeId, Span>,
    /// Few graphs have any, and the others need not look for them.
    has_any_condition: bool,
}

impl Graph {
    pub fn new(field: Field) -> Self {
        let mut graph = Self {
            field,
            nodes: PrimaryMap::new(),
            first_users: SecondaryMap::new(),
            shared: HashTable::new(),
            constants: Interner::default(),
            constant_nodes: Vec::new(),
            lists: Interner::default(),
            listed: 0,
            honest: SecondaryMap::new(),
            origins: FxHashMap::default(),
            has_any_condition: false,
        };
        graph.constant(Felt::ZERO);
        graph.constant(Felt::ONE);
        graph
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Roughly the memory in use, in nodes.
    pub(crate) fn weight(&self) -> usize {
        self.nodes.len() + 4 * self.constant_nodes.len() + self.listed / 4
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + use<> {
        self.nodes.keys()
    }

    /// Adds a node that is distinct from every other, whatever its contents.
    pub fn push(&mut self, node: Node) -> NodeId {
        self.nodes.push(node)
    }

    pub fn wire(&mut self, honest: NodeId) -> NodeId {
        self.push(Node::Wire { honest })
    }

    /// A copy that nothing else shares. No other node has this form, since adding 0 always folds.
    pub(crate) fn hold(&mut self, value: NodeId) -> NodeId {
        self.push(Node::Op(ScalarOp::Add, NodeId::ZERO, value))
    }

    pub(crate) fn is_held(&self, node: NodeId) -> bool {
        matches!(self.nodes[node], Node::Op(ScalarOp::Add, NodeId::ZERO, _))
    }

    /// Gives a wire or a held node another value, for an honest prover.
    pub(crate) fn overwrite(&mut self, node: NodeId, value: Felt) {
        let honest = self.constant(value);
        self.nodes[node] =
            if self.is_held(node) { self.nodes[honest] } else { Node::Wire { honest } };
        self.honest.clear();
    }

    /// Adds a node exactly as given, unless it exists.
    #[inline]
    fn share(&mut self, node: Node) -> NodeId {
        let latest = match node {
            Node::Op(_, a, b) | Node::Both([a, b]) | Node::Provided { value: a, conditions: b } => {
                a.max(b)
            }
            Node::Select { condition, if_true, if_false } => condition.max(if_true).max(if_false),
            Node::Read { array, position } | Node::Write { array, position, .. } => {
                array.max(position)
            }
            _ => NodeId::ZERO,
        };
        let first = self.first_users[latest].expand().unwrap_or_else(|| self.nodes.push(node));
        self.first_users[latest] = first.into();
        if self.nodes[first] == node {
            return first;
        }
        let nodes = &self.nodes;
        let entry = self.shared.entry(
            FxBuildHasher.hash_one(node),
            |&id| nodes[id] == node,
            |&id| FxBuildHasher.hash_one(nodes[id]),
        );
        *entry.or_insert_with(|| self.nodes.push(node)).get()
    }

    pub fn constant(&mut self, value: Felt) -> NodeId {
        let id = self.constants.intern(value);
        if id.index() == self.constant_nodes.len() {
            self.constant_nodes.push(self.nodes.push(Node::Const(id)));
        }
        self.constant_nodes[id.index()]
    }

    pub fn value(&self, node: NodeId) -> Option<Felt> {
        match self.nodes[node] {
            Node::Const(id) => Some(self.constants[id]),
            _ => None,
        }
    }

    pub fn list(&self, list: ListId) -> &[NodeId] {
        &self.lists[list]
    }

    pub fn op(&mut self, op: ScalarOp, a: NodeId, b: NodeId) -> NodeId {
        self.derive([a, b], |graph, [a, b]| graph.fold_op(op, a, b))
    }

    /// Like [`Self::op`], but never folded.
    pub(crate) fn literal_op(&mut self, op: ScalarOp, a: NodeId, b: NodeId) -> NodeId {
        self.derive([a, b], |graph, [a, b]| graph.share(Node::Op(op, a, b)))
    }

    #[inline]
    fn fold_op(&mut self, op: ScalarOp, a: NodeId, b: NodeId) -> NodeId {
        const ZERO: NodeId = NodeId::ZERO;
        const ONE: NodeId = NodeId::ONE;
        // Ordering by id puts 0 and 1 first.
        let (a, b) = if op.is_commutative() && b < a { (b, a) } else { (a, b) };
        match (op, a, b) {
            (ScalarOp::Add | ScalarOp::OR | ScalarOp::XOR, ZERO, x) => x,
            (ScalarOp::Mul | ScalarOp::AND, ONE, x) => x,
            (ScalarOp::Sub | ScalarOp::Shl | ScalarOp::Shr, x, ZERO) => x,
            (ScalarOp::Mul | ScalarOp::AND, ZERO, _) => ZERO,
            (ScalarOp::OR, ONE, _) => ONE,
            _ => match (self.nodes[a], self.nodes[b]) {
                (Node::Const(x), Node::Const(y)) => {
                    let value = op.apply(&self.field, self.constants[x], self.constants[y]);
                    self.constant(value.unwrap_or_default())
                }
                (_, Node::Const(divisor)) if op == ScalarOp::Div && b != ZERO => {
                    let inverse = self.constant(self.field.inv(self.constants[divisor]));
                    self.op(ScalarOp::Mul, a, inverse)
                }
                (_, Node::Op(ScalarOp::XOR, ONE, x)) if op == ScalarOp::XOR && a == ONE => x,
                _ => self.share(Node::Op(op, a, b)),
            },
        }
    }

    pub fn not(&mut self, condition: NodeId) -> NodeId {
        self.op(ScalarOp::XOR, NodeId::ONE, condition)
    }

    /// The side that a known condition rules out is no operand, so its conditions do not count.
    pub fn select(&mut self, condition: NodeId, if_true: NodeId, if_false: NodeId) -> NodeId {
        match self.bare(condition) {
            NodeId::ONE => self.inherit(if_true, condition),
            NodeId::ZERO => self.inherit(if_false, condition),
            _ => self.derive([condition, if_true, if_false], Self::fold_select),
        }
    }

    fn fold_select(&mut self, [condition, if_true, if_false]: [NodeId; 3]) -> NodeId {
        if let Node::Op(ScalarOp::XOR, NodeId::ONE, opposite) = self.nodes[condition] {
            return self.fold_select([opposite, if_false, if_true]);
        }
        let arm = |value: NodeId, taken: bool| match self.nodes[value] {
            Node::Select { condition: inner, if_true, if_false } if inner == condition => {
                if taken {
                    if_true
                } else {
                    if_false
                }
            }
            _ => value,
        };
        match (arm(if_true, true), arm(if_false, false)) {
            (a, b) if a == b => a,
            (NodeId::ONE, NodeId::ZERO) => condition,
            (if_true, if_false) => self.share(Node::Select { condition, if_true, if_false }),
        }
    }

    pub fn pick(&mut self, index: NodeId, items: &[NodeId]) -> NodeId {
        self.derive([&[index], items].concat(), |graph, operands| {
            let items = graph.share_list(&operands[1..]);
            graph.share(Node::Pick { index: operands[0], items })
        })
    }

    fn share_list(&mut self, items: &[NodeId]) -> ListId {
        self.lists.find(items).unwrap_or_else(|| {
            self.listed += items.len();
            self.lists.intern(items.into())
        })
    }

    pub(crate) fn pack(&mut self, len: u32, items: &[NodeId]) -> NodeId {
        let items = self.share_list(items);
        self.share(Node::Pack { len, items })
    }

    /// Adds an access to an array. Arrays are in witness code alone, so conditions do not matter.
    pub(crate) fn array_op(&mut self, node: Node) -> NodeId {
        let Node::Read { array, position } = node else { return self.share(node) };
        match (self.nodes[array], self.value(position).and_then(Felt::to_usize)) {
            (Node::Pack { items, .. }, Some(at)) => {
                self.list(items).get(at).copied().unwrap_or(NodeId::ZERO)
            }
            _ => self.share(node),
        }
    }

    /// Adds to `nodes` all that they are computed from.
    pub fn close_over_operands(&self, nodes: &mut EntitySet<NodeId>) {
        for node in self.ids().rev() {
            if nodes.contains(node) {
                nodes.extend(self.operands(node));
            }
        }
    }

    /// The nodes that a node's value is computed from. A wire has none: the prover chooses it.
    pub fn operands(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let (fixed, count, list) = match self.nodes[node] {
            Node::Op(_, a, b) | Node::Both([a, b]) | Node::Provided { value: a, conditions: b } => {
                ([a, b, b], 2, &[][..])
            }
            Node::Condition { subject, .. } => ([subject; 3], 1, &[][..]),
            Node::Select { condition, if_true, if_false } => {
                ([condition, if_true, if_false], 3, &[][..])
            }
            Node::Pick { index, items } => ([index; 3], 1, self.list(items)),
            Node::Pack { items, .. } => ([node; 3], 0, self.list(items)),
            Node::Read { array, position } | Node::Slice { array, position, .. } => {
                ([array, position, position], 2, &[][..])
            }
            Node::Write { array, position, value: new }
            | Node::Splice { array, position, part: new } => ([array, position, new], 3, &[][..]),
            _ => ([node; 3], 0, &[][..]),
        };
        fixed.into_iter().take(count).chain(list.iter().copied())
    }

    /// The same node over other operands.
    fn rebuild(&mut self, node: NodeId, replace: impl Fn(NodeId) -> NodeId) -> NodeId {
        if self.operands(node).all(|operand| replace(operand) == operand) {
            return node;
        }
        match self.nodes[node] {
            Node::Op(op, a, b) => self.op(op, replace(a), replace(b)),
            Node::Select { condition, if_true, if_false } => {
                self.select(replace(condition), replace(if_true), replace(if_false))
            }
            Node::Pick { index, items } => {
                let items: Vec<NodeId> =
                    self.list(items).iter().map(|&item| replace(item)).collect();
                self.pick(replace(index), &items)
            }
            _ => node,
        }
    }

    /// The node's value for an honest prover, as an expression without wires. Two sides of a
    /// constraint with the same honest node need no check.
    pub fn honest(&mut self, root: NodeId) -> NodeId {
        if let Some(known) = self.honest[root].expand() {
            return known;
        }
        let mut memo = std::mem::take(&mut self.honest);
        let mut pending = smallvec::SmallVec::<[NodeId; 16]>::from_elem(root, 1);
        while let Some(&node) = pending.last() {
            let waiting = pending.len();
            let source = self.nodes[node].honest_source();
            match source {
                Some(source) => pending.extend(memo[source].is_none().then_some(source)),
                None => pending.extend(self.operands(node).filter(|&it| memo[it].is_none())),
            }
            if pending.len() == waiting {
                memo[node] = match source {
                    Some(source) => memo[source],
                    None => self.rebuild(node, |operand| memo[operand].unwrap()).into(),
                };
                pending.pop();
            }
        }
        self.honest = memo;
        self.honest[root].unwrap()
    }

    pub fn set_origin(&mut self, node: NodeId, span: Span) {
        self.origins.entry(node).or_insert(span);
    }

    pub fn origin(&self, node: NodeId) -> Option<Span> {
        self.origins.get(&node).copied()
    }
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node]
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_node_is_sixteen_bytes() {
        assert_eq!(size_of::<super::Node>(), 16);
    }
}
