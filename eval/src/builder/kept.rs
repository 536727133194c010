//! Arrays that stay whole in the witness program.
//!
//! An index that depends on a signal turns into an operation on every element. In a routine, and in
//! an instance that has spent enough on that, a long array is instead *kept*: it is one node, which
//! holds all its scalars in a row, and each access is one node too.

use std::rc::Rc;

use llzk_dialects::scalar::{IntOp, ScalarOp, Width};
use llzk_ir::field::Felt;
use rustc_hash::FxHashMap;

use super::Builder;
use super::trace::Phase;
use crate::error::Result;
use crate::graph::{Node, NodeId};
use crate::types::{Ty, TyId};
use crate::value::{Aggregate, ArmId, Subscript, Value};

/// What an instance spends on single elements before it keeps arrays. Until then `@compute` and
/// `@constrain` make the same nodes, so that their constraints need no check.
const ALLOWANCE: u64 = 1 << 20;
/// Choosing among fewer cells is as quick as packing them.
const FEWEST_CELLS: u32 = 9;

/// A use of all of an array's elements, and what each then costs.
#[derive(Clone, Copy)]
pub enum Spread {
    Read = 1,
    Write = 16,
}

/// The kept arrays of one trace.
#[derive(Default)]
pub struct KeptArrays {
    spent: u64,
    packed: FxHashMap<*const Aggregate, Packed>,
    unpacked: FxHashMap<(TyId, NodeId), Rc<Aggregate>>,
    amendments: FxHashMap<NodeId, Amendment>,
}

struct Packed {
    array: NodeId,
    /// Keeps the aggregate's address, which is the key, from being used again.
    _source: Rc<Aggregate>,
}

/// Says that an array is just `earlier` whenever `arm` is not taken.
#[derive(Clone, Copy)]
struct Amendment {
    earlier: NodeId,
    arm: ArmId,
}

impl KeptArrays {
    pub fn has_packed(&self, aggregate: &Rc<Aggregate>) -> bool {
        !self.packed.is_empty() && self.packed.contains_key(&Rc::as_ptr(aggregate))
    }

    pub fn note_amendment(&mut self, array: NodeId, earlier: NodeId, arm: ArmId) {
        if arm != ArmId::default() {
            self.amendments.insert(array, Amendment { earlier, arm });
        }
    }

    /// Whether `array` is just `original` whenever `arm`, which has just ended, is not taken.
    pub fn only_amends(&self, array: NodeId, original: NodeId, arm: ArmId) -> bool {
        let earlier = |array: &NodeId| {
            self.amendments.get(array).filter(|it| it.arm.0 >= arm.0).map(|it| it.earlier)
        };
        std::iter::successors(Some(array), earlier).any(|version| version == original)
    }
}

/// Where a part of a kept array lies.
struct Part {
    position: NodeId,
    ty: TyId,
}

/// The contents of an array that is being packed.
#[derive(Default)]
struct Packing {
    scalars: Vec<NodeId>,
    /// Kept arrays inside it, by position.
    parts: Vec<(u32, NodeId)>,
}

impl Builder<'_, '_> {
    /// Whether an access at `step` goes to a kept array. One that has been packed stays up to date.
    #[inline]
    pub fn is_kept_at(&mut self, array: &Value, step: Subscript, spread: Spread) -> bool {
        match (array, step) {
            (Value::Kept(..), _) => true,
            (_, Subscript::Signal(_)) => self.starts_keeping(array, spread),
            (Value::Aggregate(aggregate), _) => {
                self.trace.kept.has_packed(aggregate) && self.trace.phase == Phase::Compute
            }
            _ => false,
        }
    }

    fn starts_keeping(&mut self, array: &Value, spread: Spread) -> bool {
        let ty = self.env.type_of(array);
        let cells = self.env.types.cells(ty).filter(|&cells| cells >= FEWEST_CELLS);
        let Some(cells) = cells.filter(|_| self.trace.phase == Phase::Compute) else {
            return false;
        };
        self.trace.kept.spent += spread as u64 * u64::from(cells);
        self.trace.is_routine() || self.trace.kept.spent > ALLOWANCE
    }

    fn position(&mut self, number: u64) -> NodeId {
        self.trace.graph.constant(Felt::from(number))
    }

    /// Follows a path, whose indices are thereby required to be in bounds.
    fn part(&mut self, mut ty: TyId, path: &[Subscript]) -> Result<Part> {
        let (mut known, mut unknown) = (0, NodeId::ZERO);
        let int = |op| ScalarOp::Int(op, Width::INDEX);
        let sum = |this: &mut Self, a, b| match (a, b) {
            (NodeId::ZERO, other) | (other, NodeId::ZERO) => other,
            _ => this.trace.graph.op(int(IntOp::Add), a, b),
        };
        for &step in path {
            match (&self.env.types[ty], step) {
                (&Ty::Array(_, element), _) => {
                    let (len, stride) = (self.env.length(ty)?, u64::from(self.env.cells(element)?));
                    match step {
                        Subscript::At(at) if at < len as u64 => known += at * stride,
                        Subscript::At(at) => return Err(self.env.out_of_bounds(at, len)),
                        Subscript::Signal(index) => {
                            let (mut term, stride) =
                                (self.bounded(index, len)?, self.position(stride));
                            if stride != NodeId::ONE {
                                term = self.trace.graph.op(int(IntOp::Mul), term, stride);
                            }
                            unknown = sum(self, unknown, term);
                        }
                    }
                    ty = element;
                }
                (Ty::Pod(records), Subscript::At(at)) if at < records.len() as u64 => {
                    for (_, earlier) in &records[..at as usize] {
                        known += u64::from(self.env.cells(*earlier)?);
                    }
                    ty = records[at as usize].1;
                }
                _ => return Err(self.env.unexpected(&Value::EMPTY, "an array or a pod")),
            }
        }
        let known = self.position(known);
        Ok(Part { position: sum(self, unknown, known), ty })
    }

    pub fn read_kept(&mut self, array: &Value, path: &[Subscript]) -> Result<Value> {
        let ty = self.env.type_of(array);
        let (array, part) = (self.pack(array, ty)?, self.part(ty, path)?);
        self.value_at(array, part.position, part.ty)
    }

    /// The value of type `ty` that starts at `position` in an array's node.
    pub fn value_at(&mut self, array: NodeId, position: NodeId, ty: TyId) -> Result<Value> {
        if let Ty::Scalar(sort) = self.env.types[ty] {
            let node = self.trace.graph.array_op(Node::Read { array, position });
            return Ok(self.value(sort, node));
        }
        let len = self.env.cells(ty)?;
        Ok(Value::Kept(ty, self.trace.graph.array_op(Node::Slice { array, position, len })))
    }

    /// The array with `value` at `path`, when `condition` holds and this code runs.
    pub fn write_kept(
        &mut self,
        array: &Value,
        path: &[Subscript],
        value: &Value,
        condition: NodeId,
    ) -> Result<Value> {
        let ty = self.env.type_of(array);
        let (array, part) = (self.pack(array, ty)?, self.part(ty, path)?);
        // A write past the end changes nothing, which saves choosing between two arrays.
        let past_end = self.position(self.env.cells(ty)?.into());
        let happens = self.trace.graph.op(ScalarOp::AND, self.trace.guard, condition);
        let position = self.trace.graph.select(happens, part.position, past_end);
        let write = match self.env.types[part.ty] {
            Ty::Scalar(_) => Node::Write { array, position, value: self.stored_node(value)? },
            _ => Node::Splice { array, position, part: self.pack(value, part.ty)? },
        };
        let written = self.trace.graph.array_op(write);
        self.trace.kept.note_amendment(written, array, self.trace.arm);
        Ok(Value::Kept(ty, written))
    }

    /// A kept array with its scalars apart.
    pub fn unpack(&mut self, ty: TyId, array: NodeId) -> Result<Rc<Aggregate>> {
        if let Some(known) = self.trace.kept.unpacked.get(&(ty, array)) {
            return Ok(Rc::clone(known));
        }
        let mut positions = 0..;
        let value = self.assemble(ty, &mut |this, sort| {
            let position = this.position(positions.next().unwrap_or_default());
            let node = this.trace.graph.array_op(Node::Read { array, position });
            this.value(sort, node)
        })?;
        let aggregate = self.open(&value)?;
        self.trace.kept.unpacked.insert((ty, array), Rc::clone(&aggregate));
        Ok(aggregate)
    }

    /// A value of type `ty` that is not an object, as an array's node.
    pub fn pack(&mut self, value: &Value, ty: TyId) -> Result<NodeId> {
        let (len, found) = (self.env.cells(ty)?, self.env.type_of(value));
        if !matches!(value, Value::Blank(..)) && !self.env.fits(found, ty) {
            return Err(self.env.unexpected(value, "an array of another size"));
        }
        match value {
            Value::Kept(_, array) => return Ok(*array),
            Value::Aggregate(it)
                if let Some(known) = self.trace.kept.packed.get(&Rc::as_ptr(it)) =>
            {
                return Ok(known.array);
            }
            _ => {}
        }
        let mut packing = Packing::default();
        self.pack_into(&mut packing, value, ty, 0)?;
        let mut array = self.trace.graph.pack(len, &packing.scalars);
        for (position, part) in packing.parts {
            let position = self.position(position.into());
            array = self.trace.graph.array_op(Node::Splice { array, position, part });
        }
        if let Value::Aggregate(aggregate) = value {
            self.trace
                .kept
                .packed
                .insert(Rc::as_ptr(aggregate), Packed { array, _source: Rc::clone(aggregate) });
        }
        Ok(array)
    }

    fn pack_into(
        &mut self,
        packing: &mut Packing,
        value: &Value,
        ty: TyId,
        mut at: u32,
    ) -> Result<()> {
        match value {
            Value::Blank(..) | Value::Small(_, 0) => {}
            Value::Kept(..) => packing.parts.push((at, self.pack(value, ty)?)),
            Value::Aggregate(aggregate) => {
                self.charge(aggregate.items.len() as u64)?;
                let types: Vec<TyId> = self.env.types[ty].items().collect();
                for (item, &ty) in aggregate.items.iter().zip(types.iter().cycle()) {
                    self.pack_into(packing, item, ty, at)?;
                    at = at.saturating_add(self.env.cells(ty)?);
                }
            }
            _ => {
                packing.scalars.resize(at as usize, NodeId::ZERO);
                packing.scalars.push(self.node(value)?);
            }
        }
        Ok(())
    }

    /// A scalar that is only being moved, for which it need not have been written.
    pub fn stored_node(&mut self, value: &Value) -> Result<NodeId> {
        if matches!(value, Value::Blank(..)) { Ok(NodeId::ZERO) } else { self.node(value) }
    }
}
