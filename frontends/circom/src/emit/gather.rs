//! Turning scalars back into arrays.
//!
//! Circom programs copy arrays element by element. Where the elements turn out to be a whole array
//! or a whole row of one, that is passed on with one op or none.

use cranelift_entity::packed_option::ReservedValue;
use llzk_dialects::array;
use llzk_ir::{Span, Value};
use smallvec::SmallVec;

use super::body::Body;
use super::members;
use super::stretch::LeafRef;
use crate::circuit::{ChildId, Leaf, leaf_at};
use crate::layout;
use crate::tape::{Node, Op};

/// Shorter rows are cheaper to list than to insert.
const SHORTEST_INSERTED_ROW: usize = 4;

/// Some consecutive cells of a leaf: this circuit's, or else an output of a child.
struct Run<'a> {
    child: Option<ChildId>,
    position: usize,
    leaf: &'a Leaf,
    offset: usize,
}

impl<'a> Body<'a> {
    /// The scalar or array whose cells are `nodes`. A reserved node stands for 0.
    pub fn gather(&mut self, dims: &[u32], nodes: &[Node], span: Span) -> Value {
        let Some((&row, outer)) = dims.split_last() else { return self.value_or_zero(nodes[0]) };
        if let Some(slice) = self.slice(dims, nodes, span) {
            return slice;
        }
        let ty = self.writer.ty(self.ir, dims);
        let rows = || nodes.chunks(row as usize);
        if outer.is_empty()
            || (row as usize) < SHORTEST_INSERTED_ROW
            || rows().all(|it| self.run(&[row], it).is_none())
        {
            let elements: SmallVec<[Value; 8]> =
                nodes.iter().map(|&node| self.value_or_zero(node)).collect();
            return array::New::of(&mut self.here(span), &elements, ty).result(self.ir);
        }
        let whole = array::New::of(&mut self.here(span), &[], ty).result(self.ir);
        for (position, cells) in rows().enumerate() {
            let (value, indices) =
                (self.gather(&[row], cells, span), self.indices(outer, position));
            array::Insert::build(&mut self.here(span), whole, &indices, value);
        }
        whole
    }

    fn value_or_zero(&mut self, node: Node) -> Value {
        if node.is_reserved_value() { self.zero() } else { self.value(node) }
    }

    /// Whose cell a node is, if it is read from a member or an argument.
    pub fn origin(&self, node: Node) -> Option<(Option<ChildId>, usize)> {
        (!node.is_reserved_value()).then_some(())?;
        match self.circuit.tape[self.canonical(node)] {
            Op::Input { cell } | Op::Signal { cell, .. } => Some((None, cell as usize)),
            Op::Output { child, cell } => Some((Some(child), cell as usize)),
            _ => None,
        }
    }

    /// Where `nodes` are, if they are an element or a sub-array of one leaf, or all of it.
    fn run(&self, dims: &[u32], nodes: &[Node]) -> Option<Run<'a>> {
        let (child, first) = self.origin(*nodes.first()?)?;
        let leaves = self.circuit.leaves_of(child);
        let position = leaf_at(leaves, first);
        let (leaf, offset) = (&leaves[position], first - leaves[position].start);
        let is_run = (dims.is_empty() || leaf.dims.ends_with(dims))
            && offset.is_multiple_of(nodes.len())
            && (first..)
                .zip(nodes)
                .skip(1)
                .all(|(cell, &node)| self.origin(node) == Some((child, cell)));
        is_run.then_some(Run { child, position, leaf, offset })
    }

    /// Reads `nodes` in one go, outside all loops, if they are a [`Run`]. It may be shared.
    pub fn slice(&mut self, dims: &[u32], nodes: &[Node], span: Span) -> Option<Value> {
        let Run { child, position, leaf, offset } = self.run(dims, nodes)?;
        let whole = self.leaf(LeafRef { child, position }, span);
        let outer = &leaf.dims[..leaf.dims.len() - dims.len()];
        if outer.is_empty() {
            return Some(whole);
        }
        let (indices, felt) = (self.indices(outer, offset / layout::count(dims)), self.writer.felt);
        let at = &mut self.at_depth(0, span);
        Some(match dims {
            [] => array::Read::build(at, whole, &indices, felt).result(at.ir),
            _ => array::Extract::build(at, whole, &indices).result(at.ir),
        })
    }

    /// The argument or member, read outside all loops.
    pub fn leaf(&mut self, LeafRef { child, position }: LeafRef, span: Span) -> Value {
        let leaf = &self.circuit.leaves_of(child)[position];
        let Some(child) = child else {
            return self.leaves[position].expect("arguments and members are read first");
        };
        if let Some(&value) = self.outputs.get(&(child, position)) {
            return value;
        }
        let component = self.children[child].expect("a child runs before its outputs are used");
        let value = members::read(&mut self.at_depth(0, span), component, leaf.name, leaf.ty);
        if !leaf.dims.is_empty() {
            self.outputs.insert((child, position), value);
        }
        value
    }
}
