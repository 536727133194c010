//! Making, loading and storing the leaves of dissolved values.
//!
//! A cell owns the aggregate that it holds, so whatever goes in or comes out is copied. An array in
//! a cell is written in place, and therefore never has to be carried through a region.

use std::rc::Rc;

use llzk_dialects::map_operands::{self, MapGroup, MapOperands};
use llzk_dialects::type_rules::parameters;
use llzk_dialects::{array, llzk, pod, structs};
use llzk_ir::{Attr, AttrKind, Builder, Ir, Name, OpId, OpView, Type, TypeKind, Value};

use super::{Place, Splitter};
use crate::split::cells::Cell;
use crate::split::{Layout, Leaf};
use crate::support::copies::{coerce, copy};
use crate::support::fold;

fn rank(ir: &Ir, ty: Type) -> usize {
    if let TypeKind::Array { dims, .. } = &ir[ty] { dims.len() } else { 0 }
}

fn sizes(ir: &Ir, ty: Type) -> Vec<i64> {
    parameters(ir, ty).iter().filter_map(|&dim| ir.integer(dim)).collect()
}

impl Splitter<'_> {
    pub(super) fn layout(&self, ir: &Ir, value: Value) -> Rc<Layout> {
        Rc::clone(&self.plan.layouts[&ir.type_of(value)])
    }

    pub(super) fn entry(&self, ir: &Ir, whole: Value, name: Name) -> Place {
        let (place, leaves) = (&self.places[&whole], self.layout(ir, whole).entries[&name].clone());
        let cells = place.cells.start + leaves.start..place.cells.start + leaves.end;
        Place { cells, indices: place.indices.clone() }
    }

    /// An element or a row.
    pub(super) fn element(&self, ir: &Ir, array: Value, indices: &[Value]) -> Place {
        let mut place = self.places[&array].clone();
        if self.layout(ir, array).is_parallel {
            place.indices.extend_from_slice(indices);
            return place;
        }
        for (&index, size) in indices.iter().zip(sizes(ir, ir.type_of(array))) {
            let stride = place.cells.len() / size as usize;
            let index = fold::integer(ir, index).expect("the plan has only constant indices");
            let start = place.cells.start + index as usize * stride;
            place.cells = start..start + stride;
        }
        place
    }

    /// Gives `value` leaves that nothing else holds.
    pub(super) fn define(&mut self, builder: &mut Builder<'_>, value: Value, leaves: Vec<Value>) {
        if self.plan.values.contains(&value) {
            let place = Place { cells: self.cells.add(leaves), indices: Default::default() };
            self.places.insert(value, place);
        } else {
            let whole = array::New::of(builder, &leaves, builder.ir.type_of(value));
            self.rewriter.replace(value, whole.result(builder.ir));
        }
    }

    /// The leaves of a value, dissolved or not, for an op that copies them.
    pub(super) fn leaves(&mut self, builder: &mut Builder<'_>, value: Value) -> Vec<Value> {
        let (layout, ty) = (self.layout(builder.ir, value), builder.ir.type_of(value));
        if let Some(place) = self.places.get(&value).cloned() {
            return self.load(builder, &place, &layout, false);
        }
        let mut read = |(position, leaf): (usize, &Leaf)| match leaf.member {
            Some(member) => structs::Read::of(builder, value, member.name(builder.ir), leaf.ty)
                .result(builder.ir),
            None => {
                let indices = fold::build_indices(builder, position, &sizes(builder.ir, ty));
                array::Read::build(builder, value, &indices, leaf.ty).result(builder.ir)
            }
        };
        layout.leaves.iter().enumerate().map(&mut read).collect()
    }

    pub(super) fn load(
        &mut self,
        builder: &mut Builder<'_>,
        place: &Place,
        layout: &Layout,
        copies: bool,
    ) -> Vec<Value> {
        let load = |(cell, ty)| {
            let leaf = self.load_leaf(builder, place, cell, copies);
            coerce(builder, leaf, ty)
        };
        place.cells.clone().zip(layout.types()).map(load).collect()
    }

    pub(super) fn load_leaf(
        &mut self,
        builder: &mut Builder<'_>,
        place: &Place,
        cell: Cell,
        copies: bool,
    ) -> Value {
        let held = self.cells.get(builder.ir, cell);
        let ty = builder.ir.type_of(held);
        if place.indices.is_empty() {
            return if copies { copy(builder, held) } else { held };
        }
        let part = array::selected_type(builder.ir, ty, place.indices.len()).unwrap_or(ty);
        array::build_part(builder, held, &place.indices, part)
    }

    pub(super) fn store_whole(&mut self, builder: &mut Builder<'_>, place: &Place, value: Value) {
        // An element is in its array already. Any other write may be what a branch's condition reaches.
        let is_same = |own: &Place| own.cells == place.cells && own.indices == place.indices;
        if place.indices.is_empty() || !self.places.get(&value).is_some_and(is_same) {
            let leaves = self.leaves(builder, value);
            self.store(builder, place, &leaves);
        }
    }

    pub(super) fn store(&mut self, builder: &mut Builder<'_>, place: &Place, leaves: &[Value]) {
        for (cell, &leaf) in place.cells.clone().zip(leaves) {
            let ty = builder.ir.type_of(self.cells.sample(cell));
            let (rank, indices) = (rank(builder.ir, ty), &place.indices[..]);
            if indices.is_empty() && (rank == 0 || self.cells.is_local(cell)) {
                let leaf = copy(builder, leaf);
                self.cells.set(cell, coerce(builder, leaf, ty));
                continue;
            }
            let held = self.cells.get(builder.ir, cell);
            if indices.len() == rank {
                array::Write::build(builder, held, indices, leaf);
            } else {
                let row = array::selected_type(builder.ir, ty, indices.len()).unwrap_or(ty);
                let leaf = coerce(builder, leaf, row);
                array::Insert::build(builder, held, indices, leaf);
            }
        }
    }

    /// Dissolves an `array.new`, a `pod.new`, a `struct.new` or an `llzk.nondet`.
    pub(super) fn allocate(&mut self, builder: &mut Builder<'_>, op: OpId) -> Option<()> {
        let result = Some(builder.ir.results(op)[0]).filter(|it| self.plan.values.contains(it))?;
        let (layout, ty) = (self.layout(builder.ir, result), builder.ir.type_of(result));
        let given = match builder.ir.operands(op) {
            [] => Vec::new(),
            _ => builder.ir.operand_group(op, 0).to_vec(),
        };
        let pod = builder.ir.cast::<pod::New>(op);
        let leaves = match pod.is_none() && !layout.is_parallel && !given.is_empty() {
            true => given.iter().map(|&element| copy(builder, element)).collect(),
            false => layout.leaves.iter().map(|leaf| unwritten(builder, op, leaf)).collect(),
        };
        self.define(builder, result, leaves);
        let records = pod.map(|pod| pod.records(builder.ir));
        for (position, value) in given.into_iter().enumerate() {
            if let Some(records) = &records {
                let place = self.entry(builder.ir, result, records[position]);
                match layout.nested.contains(&records[position]) {
                    true => self.store_whole(builder, &place, value),
                    false => self.store(builder, &place, &[value]),
                }
            } else if layout.is_parallel {
                let indices = fold::build_indices(builder, position, &sizes(builder.ir, ty));
                self.store_whole(builder, &self.element(builder.ir, result, &indices), value);
            }
        }
        Some(())
    }

    /// Makes an `array.len` ask an array that has the same sizes as the dissolved one.
    pub(super) fn length(&mut self, builder: &mut Builder<'_>, len: array::Len) -> Option<()> {
        let (array, ty) = (len.array(builder.ir), builder.ir.type_of(len.array(builder.ir)));
        let (place, layout) = (self.places.get(&array)?.clone(), self.layout(builder.ir, array));
        let has_same_rank = |leaf: &Leaf| rank(builder.ir, leaf.ty) == rank(builder.ir, ty);
        let shape = match layout.leaves.iter().rposition(has_same_rank) {
            Some(leaf) => self.load_leaf(builder, &place, place.cells.start + leaf, false),
            None => {
                let (dims, element) =
                    (parameters(builder.ir, ty).into(), builder.ir.ty(TypeKind::None));
                let shape = builder.ir.ty(TypeKind::Array { dims, element });
                array::New::of(builder, &[], shape).result(builder.ir)
            }
        };
        builder.ir.operands_mut(len.id())[0] = shape;
        None
    }
}

/// A leaf of what `op` allocates, before anything is stored in it.
fn unwritten(builder: &mut Builder<'_>, op: OpId, leaf: &Leaf) -> Value {
    let ir = &mut *builder.ir;
    let groups: Vec<MapGroup<'_>> = match ir.operands(op) {
        [] => Vec::new(),
        _ => map_operands::groups(ir, op).skip(leaf.maps.start).take(leaf.maps.len()).collect(),
    };
    let (count, maps) = (groups.len(), MapOperands::new(&groups));
    let TypeKind::Array { ref dims, element } = ir[leaf.ty] else {
        return llzk::NonDet::build(builder, leaf.ty).result(builder.ir);
    };
    // The sizes of the records in an array's elements have no operands, so they are left open.
    let is_map = |dim: &&mut Attr| matches!(ir[**dim], AttrKind::AffineMap(_));
    let mut dims = dims.clone();
    let opened =
        dims.iter_mut().filter(is_map).skip(count).map(|dim| *dim = Attr::WILDCARD).count();
    if count == 0 && (opened > 0 || !ir.is::<array::New>(op)) {
        return llzk::NonDet::build(builder, leaf.ty).result(builder.ir);
    }
    let ty = ir.ty(TypeKind::Array { dims, element });
    let new = array::New::build(
        builder,
        &[],
        &maps.operands,
        maps.num_dims_per_map,
        maps.group_sizes,
        ty,
    );
    let new = new.result(builder.ir);
    coerce(builder, new, leaf.ty)
}
