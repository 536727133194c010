//! The state of writing one function from a tape.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use llzk_dialects::{arith, array, felt};
use llzk_ir::{BlockId, Builder, Ir, OpId, Position, Span, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Writer;
use super::stretch::Stretch;

use crate::circuit::{ChildId, Circuit};
use crate::tape::{FeltOp, Node, Op};
use crate::value::Number;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// A signal stands for the value that it was assigned.
    Compute,
    /// A signal stands for its member, and only what constraints use is written.
    Constrain,
}

#[derive(Clone, Default)]
pub struct NodeState {
    /// The node that this one is the same as, past aliases and, in `@compute`, signals.
    pub canonical: PackedOption<Node>,
    pub value: PackedOption<Value>,
    /// The uses that are not written yet. Nodes that start with none are dead.
    pub uses: u32,
    /// How many loops are around the value's definition.
    pub depth: u16,
    /// Whether it is in a stretch that has been written as a loop.
    pub is_rolled: bool,
}

pub struct Body<'a> {
    pub ir: &'a mut Ir,
    pub writer: &'a mut Writer,
    pub circuit: &'a Circuit,
    pub side: Side,
    pub span: Span,
    pub entry: BlockId,
    /// The loops that are being written, and their bodies.
    pub loops: Vec<(OpId, BlockId)>,
    pub nodes: SecondaryMap<Node, NodeState>,
    /// The argument or member that holds each of the circuit's leaves.
    pub leaves: Vec<Option<Value>>,
    pub children: SecondaryMap<ChildId, PackedOption<Value>>,
    /// The arrays among the children's outputs that have been read.
    pub outputs: FxHashMap<(ChildId, usize), Value>,

    /// The ops that have the results of calls.
    pub effects: FxHashMap<Node, OpId>,
    /// The arithmetic that loops have needed.
    pub shared: FxHashMap<(FeltOp, Value, Value), Value>,
    /// The felts that have been made indices, and in which loop's body.
    pub casts: FxHashMap<(Value, Option<BlockId>), Value>,
    zero: Option<Value>,
    indices: FxHashMap<u32, Value>,
}

impl<'a> Body<'a> {
    pub fn new(
        ir: &'a mut Ir,
        writer: &'a mut Writer,
        circuit: &'a Circuit,
        side: Side,
        entry: BlockId,
        span: Span,
    ) -> Self {
        let mut nodes = SecondaryMap::new();
        nodes.resize(circuit.tape.len());
        Self {
            ir,
            writer,
            circuit,
            side,
            span,
            entry,
            nodes,
            loops: Vec::new(),
            leaves: vec![None; circuit.leaves.len()],
            children: SecondaryMap::new(),
            outputs: FxHashMap::default(),
            effects: FxHashMap::default(),
            shared: FxHashMap::default(),
            casts: FxHashMap::default(),
            zero: None,
            indices: FxHashMap::default(),
        }
    }

    /// Writes the tape's effects, and whatever they or the `roots` need. Gives the stretches that
    /// became loops, which have stated their constraints.
    pub fn write_tape(&mut self, roots: impl IntoIterator<Item = Node>) -> Vec<Stretch> {
        let (tape, computes) = (&self.circuit.tape, self.side == Side::Compute);
        roots.into_iter().for_each(|root| self.nodes[root].uses += 1);
        for node in tape.nodes().rev() {
            self.nodes[node].uses += u32::from(match tape[node] {
                Op::Run(..) => true,
                Op::Enter(_) | Op::Leave(_) | Op::Assert(..) | Op::Effect(_) => computes,
                _ => false,
            });
            if self.nodes[node].uses > 0 && (computes || !matches!(tape[node], Op::Signal { .. })) {
                tape.operands(node, |operand| self.nodes[operand].uses += 1);
            }
        }
        let stretches = self.stretches();
        self.prepare_arrays(&stretches);
        let mut waiting = stretches.iter().peekable();
        for node in tape.nodes() {
            while let Some(stretch) = waiting.next_if(|it| it.range.start.node == node) {
                self.write_stretch(stretch);
            }
            match tape[node] {
                _ if self.nodes[node].is_rolled => {}
                Op::Alias(same) => self.nodes[node].canonical = self.canonical(same).into(),
                Op::Signal { cell, value, .. } if computes => {
                    let is_stored =
                        !stretches.is_empty() && self.fill_in_place(node, cell as usize, value);
                    self.nodes[node].canonical = (!is_stored).then(|| self.canonical(value)).into();
                }
                _ if self.nodes[node].uses > 0 => self.write_node(node),
                _ => {}
            }
        }
        // One of constraints alone may come after the last node.
        waiting.for_each(|stretch| self.write_stretch(stretch));
        stretches
    }

    pub fn canonical(&self, node: Node) -> Node {
        self.nodes[node].canonical.expand().unwrap_or(node)
    }

    pub fn define(&mut self, node: Node, value: Value, depth: usize) {
        let state = &mut self.nodes[node];
        (state.value, state.depth) = (value.into(), depth as u16);
    }

    /// One use of a node. Constants, signals and packed arrays are written on their first.
    #[inline]
    pub fn value(&mut self, node: Node) -> Value {
        let node = self.canonical(node);
        let state = &mut self.nodes[node];
        state.uses = state.uses.saturating_sub(1);
        state.value.expand().unwrap_or_else(|| self.write_on_demand(node))
    }

    /// One use of a node, as an array that may be changed. It is copied if it is needed again,
    /// as one from outside the current loop always may be.
    pub fn owned(&mut self, node: Node, span: Span) -> Value {
        let value = self.value(node);
        let state = &self.nodes[node];
        let is_last_use = state.uses == 0 && state.depth as usize == self.loops.len();
        if is_last_use { value } else { self.copy(value, span) }
    }

    pub fn copy(&mut self, value: Value, span: Span) -> Value {
        if !self.is_array(value) {
            return value;
        }
        array::Extract::build(&mut self.here(span), value, &[]).result(self.ir)
    }

    pub fn is_array(&self, value: Value) -> bool {
        matches!(self.ir[self.ir.type_of(value)], llzk_ir::TypeKind::Array { .. })
    }

    /// A builder for the end of what is written inside `depth` loops.
    pub fn at_depth(&mut self, depth: usize, span: Span) -> Builder<'_> {
        let position = match (self.loops.get(depth), self.loops.last()) {
            (Some(&(inner, _)), _) => Position::Before(inner),
            (None, Some(&(_, block))) => Position::End(block),
            (None, None) => Position::End(self.entry),
        };
        Builder::new(self.ir, position, span)
    }

    pub fn here(&mut self, span: Span) -> Builder<'_> {
        self.at_depth(self.loops.len(), span)
    }

    pub fn constant(&mut self, number: &Number, span: Span) -> Value {
        let attr = self.writer.constant(self.ir, number);
        felt::Const::build(&mut self.at_depth(0, span), attr).result(self.ir)
    }

    pub fn zero(&mut self) -> Value {
        let zero = self.zero.unwrap_or_else(|| self.constant(&Number::ZERO, self.span));
        *self.zero.insert(zero)
    }

    pub fn index(&mut self, index: u32) -> Value {
        if let Some(&value) = self.indices.get(&index) {
            return value;
        }
        let (attr, span) = (self.ir.index_attr(index.into()), self.span);
        let value = arith::Constant::build(&mut self.at_depth(0, span), attr).result(self.ir);
        self.indices.insert(index, value);
        value
    }

    /// The indices of the element at a row-major position.
    pub fn indices(&mut self, dims: &[u32], position: usize) -> SmallVec<[Value; 4]> {
        crate::layout::indices(dims, position).into_iter().map(|index| self.index(index)).collect()
    }
}
