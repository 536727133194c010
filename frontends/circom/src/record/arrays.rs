//! Arrays as values: their parts, and the nodes that hold them whole.

use std::borrow::Cow;
use std::rc::Rc;

use llzk_ir::Span;
use smallvec::SmallVec;

use super::Recorder;
use crate::budget::CELL_STEPS;
use crate::layout::{Part, Shape};
use crate::mistakes::too_many_indices;
use crate::operators::Operations;
use crate::syntax::Binary;
use crate::tape::{FeltOp, Node, Op};
use crate::value::{Aggregate, Cells, Number, Scalar, Value, known_offset, small};
use crate::{Result, layout, mistakes};

/// What laying one array over another gave.
pub struct Overlay {
    under: Value,
    over: Value,
    result: Value,
}

pub const NO_ELEMENTS: &str = "the array has no elements";

impl Recorder<'_, '_> {
    pub fn zeros(&mut self, shape: Shape, span: Span) -> Result<Value> {
        self.allocate(shape.extent(), span)?;
        Ok(Value::zeros(shape))
    }

    /// What a part of `whole` holds once `value` is assigned to it. Arrays of different sizes are
    /// laid over each other.
    pub fn fitted(
        &mut self,
        whole: &Value,
        indices: &[Scalar],
        value: Value,
        span: Span,
    ) -> Result<Value> {
        let Some(dims) = whole.dims().get(indices.len()..) else { return too_many_indices(span) };
        if value.is_bus() || value.dims().len() != dims.len() {
            return mistakes::mismatch(self.elaborator.ir, Part::of(dims), value.part(), span);
        }
        if value.part() == (Part::of(dims)) {
            return Ok(value);
        }
        let old = self.part_of(whole, indices, span)?;
        self.overlaid(&old, &value, span)
    }

    pub fn write_part(
        &mut self,
        array: &mut Rc<Aggregate>,
        indices: &[Scalar],
        value: &Value,
        guard: Option<Node>,
        span: Span,
    ) -> Result<()> {
        let Some(start) = self.offset(array.shape.part(), indices, span)? else { return Ok(()) };
        let new = self.cells(value, span)?;
        if let (Scalar::Known(Number::Small(start)), Cells::Each(_)) = (&start, &array.cells) {
            return self.write_cells(array, *start as usize, &new, guard, span);
        }
        let mut flat = self.flat(array, span)?;
        for (position, new) in new.iter().enumerate() {
            let index = self.index_node(&start, position, span)?;
            let tape = self.tape();
            let mut value = tape.node(new, span);
            if let Some(guard) = guard {
                let old = tape.push(Op::Get { array: flat, index }, span);
                value = tape.select(guard, value, old, span);
            }
            flat = tape.push(Op::Set { array: flat, index, value }, span);
        }
        *array = Rc::new(Aggregate { shape: array.shape.clone(), cells: Cells::Whole(flat) });
        Ok(())
    }

    /// Writes at a known place in an array whose cells are apart.
    fn write_cells(
        &mut self,
        array: &mut Rc<Aggregate>,
        start: usize,
        new: &[Scalar],
        guard: Option<Node>,
        span: Span,
    ) -> Result<()> {
        /// A shorter array is as quick to pack again as to keep up to date.
        const LONG: usize = 32;
        let (packs, address) = (&mut self.packs, Rc::as_ptr(array));
        let mut pack =
            packs.get(&address).map(|pack| pack.1).filter(|_| array.shape.cells() >= LONG);
        if pack.is_some() && Rc::strong_count(array) == 2 {
            packs.remove(&address);
        }
        if Rc::strong_count(array) > 1 {
            self.allocate(array.shape.extent(), span)?;
        }
        let Cells::Each(cells) = &mut Rc::make_mut(array).cells else {
            unreachable!("the caller matched it")
        };
        let tape = self.tape();
        for ((position, cell), new) in (start..).zip(&mut cells[start..]).zip(new) {
            *cell = match guard {
                Some(guard) => tape.choose(guard, new, cell, span),
                None => new.clone(),
            };
            pack = pack.map(|array| {
                let (index, value) = (tape.node(&small(position), span), tape.node(cell, span));
                tape.push(Op::Set { array, index, value }, span)
            });
        }
        self.packs.extend(pack.map(|pack| (Rc::as_ptr(array), (Rc::clone(array), pack))));
        Ok(())
    }

    /// The element or sub-array that some leading indices select.
    pub fn part_of(&mut self, whole: &Value, indices: &[Scalar], span: Span) -> Result<Value> {
        let array = match whole {
            _ if indices.is_empty() => return Ok(whole.clone()),
            Value::Aggregate(array) if indices.len() <= array.shape.dims.len() => array,
            _ => return too_many_indices(span),
        };
        let part = Part { dims: &array.shape.dims[indices.len()..], ..array.shape.part() };
        let Some(start) = self.offset(array.shape.part(), indices, span)? else {
            return self.zeros(part.to_shape(), span);
        };
        self.allocate(part.cells() as u64, span)?;
        let cells = match (&start, &array.cells) {
            (Scalar::Known(Number::Small(start)), Cells::Each(cells)) => {
                cells[*start as usize..][..part.cells()].to_vec()
            }
            _ => {
                let flat = self.flat(array, span)?;
                self.get_cells(flat, &start, part.cells(), span)?
            }
        };
        Ok(Value::new(part.to_shape(), cells))
    }

    /// Where a part starts among the cells of an array. `None` as for [`Self::checked_index`].
    fn offset(
        &mut self,
        array: Part<'_>,
        indices: &[Scalar],
        span: Span,
    ) -> Result<Option<Scalar>> {
        let (mut known, mut unknown) = (0, None);
        for (axis, (index, &size)) in indices.iter().zip(array.dims).enumerate() {
            let stride = Part { dims: &array.dims[axis + 1..], ..array }.cells();
            match index {
                Scalar::Known(number) => {
                    let Some(index) = self.checked_index(number, size, span)? else {
                        return Ok(None);
                    };
                    known += stride * index;
                }
                Scalar::Unknown(_) if size == 0 => {
                    return self.fail(span, NO_ELEMENTS).map(|()| None);
                }
                Scalar::Unknown(_) => {
                    let term = self.tape().felt(FeltOp::Mul, index, &small(stride), span);
                    let sum = unknown.unwrap_or(Scalar::ZERO);
                    unknown = Some(self.tape().felt(FeltOp::Add, &sum, &term, span));
                }
            }
        }
        let Some(unknown) = unknown else { return Ok(Some(small(known))) };
        let offset = self.tape().felt(FeltOp::Add, &unknown, &small(known), span);
        Ok(Some(self.harmless(&offset, Number::ZERO, span)))
    }

    /// `None` for an index that is out of range where only some inputs lead, whose witnesses fail.
    #[inline]
    pub(super) fn checked_index(
        &mut self,
        index: &Number,
        size: u32,
        span: Span,
    ) -> Result<Option<usize>> {
        match index.to_usize() {
            Some(index) if index < size as usize => Ok(Some(index)),
            _ => self
                .fail(span, &mistakes::out_of_range(self.arithmetic, index, size))
                .map(|()| None),
        }
    }

    fn index_node(&mut self, start: &Scalar, position: usize, span: Span) -> Result<Node> {
        let index = self.binary(Binary::Add, start, &small(position), span)?;
        Ok(self.tape().node(&index, span))
    }

    pub(super) fn get_cells(
        &mut self,
        array: Node,
        start: &Scalar,
        count: usize,
        span: Span,
    ) -> Result<Vec<Scalar>> {
        let get = |position| {
            self.spend(1, span)?;
            let index = self.index_node(start, position, span)?;
            Ok(Scalar::Unknown(self.tape().push(Op::Get { array, index }, span)))
        };
        (0..count).map(get).collect()
    }

    /// The scalars of any value.
    #[inline]
    pub(super) fn cells<'v>(&mut self, value: &'v Value, span: Span) -> Result<Cow<'v, [Scalar]>> {
        if let Some(cells) = value.each() {
            self.count(cells.len() as u64);
            return Ok(cells.into());
        }
        let array = self.node_of(value, span)?;
        self.get_cells(array, &Scalar::ZERO, value.part().cells(), span).map(Cow::from)
    }

    /// Any value as one node.
    pub fn node_of(&mut self, value: &Value, span: Span) -> Result<Node> {
        match value {
            Value::Scalar(scalar) => Ok(self.tape().node(scalar, span)),
            Value::Aggregate(array) => self.flat(array, span),
        }
    }

    fn flat(&mut self, array: &Rc<Aggregate>, span: Span) -> Result<Node> {
        let cells = match &array.cells {
            Cells::Whole(node) => return Ok(*node),
            Cells::Each(cells) => cells,
        };
        if let Some(&(_, node)) = self.packs.get(&Rc::as_ptr(array)) {
            return Ok(node);
        }
        let node = self.pack(cells, &[cells.len() as u32], span)?;
        self.packs.insert(Rc::as_ptr(array), (Rc::clone(array), node));
        Ok(node)
    }

    /// Any value as one node that has its dimensions.
    pub(super) fn shaped(&mut self, value: &Value, span: Span) -> Result<Node> {
        let (Value::Aggregate(array), [_, _, ..]) = (value, value.dims()) else {
            return self.node_of(value, span);
        };
        if let Some(&(_, node)) = self.shaped_packs.get(&Rc::as_ptr(array)) {
            return Ok(node);
        }
        let cells = self.cells(value, span)?;
        let node = self.pack(&cells, value.dims(), span)?;
        self.shaped_packs.insert(Rc::as_ptr(array), (Rc::clone(array), node));
        Ok(node)
    }

    fn pack(&mut self, cells: &[Scalar], dims: &[u32], span: Span) -> Result<Node> {
        self.spend(cells.len() as u64 * CELL_STEPS * 2, span)?;
        let (ty, tape) = (self.elaborator.writer.ty(self.elaborator.ir, dims), self.tape());
        let nodes: Vec<Node> = cells.iter().map(|cell| tape.node(cell, span)).collect();
        let list = tape.list(nodes);
        Ok(tape.push(Op::Pack(list, ty), span))
    }

    /// `under`, with the elements of `over` wherever both have one. Their ranks are equal.
    fn overlaid(&mut self, under: &Value, over: &Value, span: Span) -> Result<Value> {
        /// A shorter array is as quick to make again.
        const LONG: usize = 1 << 10;
        if let Some(last) = self.overlays.get(&span)
            && last.under.is_same_array(under)
            && last.over.is_same_array(over)
        {
            return Ok(last.result.clone());
        }
        self.allocate(under.shape().extent(), span)?;
        let mut cells = self.cells(under, span)?.into_owned();
        for (position, cell) in self.cells(over, span)?.iter().enumerate() {
            let indices: SmallVec<[Scalar; 3]> = layout::indices(over.dims(), position)
                .iter()
                .map(|&it| small(it as usize))
                .collect();
            if let Some(target) = known_cell(under.dims(), &indices) {
                cells[target] = cell.clone();
            }
        }
        let is_long = cells.len() >= LONG;
        let result = Value::new(under.shape(), cells);
        if is_long && result.is_known() {
            let (under, over) = (under.clone(), over.clone());
            self.overlays.insert(span, Overlay { under, over, result: result.clone() });
        }
        Ok(result)
    }

    /// The smallest shape that has room for both.
    fn common_shape(&self, shape: Shape, other: &Value, span: Span) -> Result<Shape> {
        let other = other.part();
        match layout::common_dims(&shape.dims, other.dims) {
            _ if shape.part() == other => Ok(shape),
            Some(dims) if shape.bus.is_none() && other.bus.is_none() => Ok(Shape::array(&dims)),
            _ => mistakes::mismatch(self.elaborator.ir, shape.part(), other, span),
        }
    }

    pub(super) fn padded(&mut self, value: Value, shape: &Shape, span: Span) -> Result<Value> {
        if value.part() == shape.part() {
            return Ok(value);
        }
        let zeros = self.zeros(shape.clone(), span)?;
        self.overlaid(&zeros, &value, span)
    }

    /// `a` if the condition holds, and else `b`.
    pub fn either(&mut self, condition: Node, a: Value, b: Value, span: Span) -> Result<Value> {
        let shape = self.common_shape(a.shape(), &b, span)?;
        let (a, b) = (self.padded(a, &shape, span)?, self.padded(b, &shape, span)?);
        let (false, Some(a_cells), Some(b_cells)) = (shape.is_scalar(), a.each(), b.each()) else {
            let (a, b) = (self.node_of(&a, span)?, self.node_of(&b, span)?);
            return Ok(Value::of_node(shape, self.tape().select(condition, a, b, span)));
        };
        self.allocate(shape.extent(), span)?;
        let tape = self.tape();
        let select = |(a, b): (&Scalar, &Scalar)| {
            if a == b { a.clone() } else { tape.choose(condition, a, b, span) }
        };
        Ok(Value::new(shape, a_cells.iter().zip(b_cells).map(select).collect()))
    }

    /// An array of at least one element. Elements that are shorter than others get zeros.
    pub fn array(&mut self, elements: &[Value], span: Span) -> Result<Value> {
        let mut shape = elements[0].shape();
        for element in &elements[1..] {
            shape = self.common_shape(shape, element, span)?;
        }
        let inner = shape.clone();
        shape.dims.insert(0, elements.len() as u32);
        self.allocate(shape.extent(), span)?;
        let mut cells = Vec::with_capacity(shape.cells());
        for element in elements {
            let element = self.padded(element.clone(), &inner, span)?;
            cells.extend_from_slice(&self.cells(&element, span)?);
        }
        Ok(Value::new(shape, cells))
    }
}

/// The cell that the indices name, if they are all there, known and in range.
#[inline]
pub fn known_cell(dims: &[u32], indices: &[Scalar]) -> Option<usize> {
    (dims.len() == indices.len()).then_some(())?;
    known_offset(dims, indices)
}
