//! Rewriting the ops that make, use and pass on the values that a plan dissolves.

mod storage;

use std::ops::Range;

use llzk_dialects::function::{Call, FuncDef, Return};
use llzk_dialects::{array, constrain, llzk, pod, poly, scf, structs};
use llzk_ir::{Builder, Ir, Name, OpId, OpView, Position, Rewriter, Symbols, Value, match_op};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Plan;
use super::boundary::Positions;
use super::cells::{Cell, Cells};
use crate::support::carried::{self, Target};
use crate::support::copies::{self, Duplicate, coerce};
use crate::support::symbols::{member_name, member_of};

/// Where the leaves of a dissolved value are: in cells, or at `indices` of the arrays in them.
#[derive(Clone)]
struct Place {
    cells: Range<Cell>,
    indices: SmallVec<[Value; 2]>,
}

pub(crate) struct Splitter<'a> {
    pub plan: Plan,
    pub rewriter: Rewriter,
    symbols: &'a Symbols,
    cells: Cells,
    places: FxHashMap<Value, Place>,
}

impl<'a> Splitter<'a> {
    /// `symbols` is from before any member was split.
    pub fn new(plan: Plan, symbols: &'a Symbols) -> Self {
        let (rewriter, cells, places) = Default::default();
        Self { plan, rewriter, symbols, cells, places }
    }

    /// Rewrites the functions and other bodies inside `root`. It leaves copies to be settled.
    pub fn run(&mut self, ir: &mut Ir, root: OpId) {
        self.op(ir, root);
        self.rewriter.apply(ir, root);
        (self.cells, self.places) = Default::default();
    }

    fn op(&mut self, ir: &mut Ir, op: OpId) {
        self.rewriter.update(ir, op);
        if carried::is_source(ir, op) {
            let passed = carried::passed(ir, op).to_vec();
            self.pass_on(ir, op, ir.def(op).operands.len() - 1, &self.carried_by(ir, op), &passed);
        }
        if !ir.regions(op).is_empty() {
            self.regions(ir, op);
        } else if self.rewrite(&mut Builder::before(ir, op), op).is_some() {
            ir.detach(op);
        }
    }

    fn positions(&self, ir: &Ir, values: &[Value]) -> Box<Positions> {
        let layout = |value| self.plan.values.contains(&value).then(|| self.layout(ir, value));
        values.iter().map(|&value| layout(value)).collect()
    }

    /// The aliases of a value dissolve together, so what a source passes tells what is received.
    fn carried_by(&self, ir: &Ir, source: OpId) -> Box<Positions> {
        self.positions(ir, carried::passed(ir, source))
    }

    fn regions(&mut self, ir: &mut Ir, op: OpId) {
        let signature = ir.cast(op).and_then(|it: FuncDef| self.plan.signatures.get(&it)).cloned();
        signature.iter().for_each(|signature| signature.declare(ir, FuncDef::assume(op)));
        let (is_carrier, mut frames) = (carried::is_carrier(ir, op), Vec::new());
        for (position, block) in ir.blocks_of(op).into_iter().enumerate() {
            self.cells.enter(is_carrier && !ir.is::<scf::If>(op));
            let ops: Vec<OpId> = ir.ops(block).collect();
            let positions = match signature.as_ref().filter(|_| position == 0) {
                Some(signature) => signature.inputs.clone(),
                None => self.positions(ir, ir.arguments(block)),
            };
            self.receive(ir, op, Target::Arguments(block, 0), &positions);
            ops.into_iter().for_each(|inner| self.op(ir, inner));
            frames.extend(self.cells.leave());
        }
        self.receive(ir, op, Target::Results(op), &self.positions(ir, ir.results(op)));
        self.cells.merge(ir, &mut self.rewriter, op, &frames);
    }

    /// Puts their leaves in the place of some operands.
    fn pass_on(&mut self, ir: &mut Ir, op: OpId, group: usize, split: &Positions, old: &[Value]) {
        if split.iter().all(Option::is_none) {
            return;
        }
        let (builder, mut new) = (&mut Builder::before(ir, op), Vec::new());
        for (&value, layout) in old.iter().zip(split) {
            match layout {
                // A region would take the object itself, where a call or a return copies it.
                Some(_) if carried::is_source(builder.ir, op) => {
                    new.extend(self.copies(builder, value))
                }
                Some(_) => new.extend(self.leaves(builder, value)),
                None => new.push(value),
            }
        }
        ir.set_operand_group(op, group, &new);
    }

    /// Puts their leaves in the place of some results or arguments.
    fn receive(&mut self, ir: &mut Ir, op: OpId, target: Target, split: &Positions) {
        if split.iter().all(Option::is_none) {
            return;
        }
        let position = match target {
            Target::Results(op) => Position::after(ir, op),
            Target::Arguments(block, _) => Position::start(ir, block),
        };
        let (mut new, mut wholes, span) = (Vec::new(), Vec::new(), ir.span(op));
        for (value, layout) in target.get(ir).to_vec().into_iter().zip(split) {
            let first = new.len();
            match layout {
                Some(_) => {
                    new.extend(self.layout(ir, value).types().map(|ty| ir.detached_value(ty)))
                }
                None => new.push(value),
            }
            wholes.extend(layout.as_ref().map(|_| (value, first..new.len())));
        }
        target.set(ir, &new);
        for (value, leaves) in wholes {
            self.define(&mut Builder::new(ir, position, span), value, new[leaves].to_vec());
        }
    }

    /// `Some` if `op` has been replaced.
    fn rewrite(&mut self, builder: &mut Builder<'_>, op: OpId) -> Option<()> {
        let ir = &*builder.ir;
        match_op!(ir, op, {
            array::Read(_) => self.access(builder, op),
            structs::Read(_) => self.access(builder, op).or_else(|| self.read_member(builder, op)),
            structs::Write(_) => self.access(builder, op).or_else(|| self.write_member(builder, op)),
            array::Write(_) => self.access(builder, op),
            pod::Read(_) => self.access(builder, op),
            pod::Write(_) => self.access(builder, op),
            array::Extract(_) => self.access(builder, op),
            array::Insert(insert) => {
                let row = insert.value(ir);
                self.access(builder, op).or_else(|| self.insert_whole(builder, op, row))
            },
            array::New(_) => self.allocate(builder, op),
            pod::New(_) => self.allocate(builder, op),
            structs::New(_) => self.allocate(builder, op),
            llzk::NonDet(_) => self.allocate(builder, op),
            array::Len(len) => self.length(builder, len),
            constrain::EmitEq(equal) => self.equate(builder, equal),
            poly::UnifiableCast(cast) => {
                let place = self.places.get(&cast.input(ir))?.clone();
                self.places.insert(cast.result(ir), place);
                self.plan.values.insert(cast.result(ir));
                Some(())
            },
            Duplicate(copy) => {
                let (value, result) = (copy.value(ir), copy.result(ir));
                self.places.get(&value)?;
                self.plan.values.insert(result);
                let leaves = self.copies(builder, value);
                self.define(builder, result, leaves);
                Some(())
            },
            Call(call) => {
                let signature = self.plan.signatures.get(&call.target(ir, self.symbols)?)?.clone();
                let arguments = call.args(ir).to_vec();
                self.pass_on(builder.ir, op, 0, &signature.inputs, &arguments);
                self.receive(builder.ir, op, Target::Results(op), &signature.results);
                None
            },
            Return(end) => {
                let signature = self.plan.signatures.get(&ir.cast(ir.parent(op)?)?)?.clone();
                let values = end.values(ir).to_vec();
                self.pass_on(builder.ir, op, 0, &signature.results, &values);
                None
            },
            _ => None,
        })
    }

    /// A read or a write of a part of a dissolved value.
    fn access(&mut self, builder: &mut Builder<'_>, op: OpId) -> Option<()> {
        let ir = &*builder.ir;
        let (&whole, rest) = ir.operands(op).split_first()?;
        let (result, stored) = (ir.results(op).first().copied(), rest.last().copied());
        self.places.get(&whole)?;
        let record = ir.cast::<pod::Read>(op).map(|read| read.record(ir));
        let record = record.or_else(|| Some(ir.cast::<pod::Write>(op)?.record(ir)));
        let name = record.or_else(|| member_name(ir, op));
        let place = match name {
            Some(name) => self.entry(ir, whole, name),
            None => self.element(ir, whole, ir.operand_group(op, 1)),
        };
        let is_element = ir.is::<array::Read>(op) && !place.indices.is_empty();
        let has_leaves = match name {
            Some(name) => self.layout(ir, whole).nested.contains(&name),
            None => {
                self.layout(ir, whole).is_parallel
                    || ir.is::<array::Extract>(op)
                    || ir.is::<array::Insert>(op)
            }
        };
        match result {
            Some(result) if is_element && !self.plan.snapshots.contains(&result) => {
                self.places.insert(result, place);
            }
            Some(result) if has_leaves => {
                let leaves = self.load(builder, &place, &self.layout(builder.ir, result), true);
                self.define(builder, result, leaves);
            }
            Some(result) => {
                let leaf = self.load_leaf(builder, &place, place.cells.start, true);
                let leaf = coerce(builder, leaf, builder.ir.type_of(result));
                self.rewriter.replace(result, leaf);
            }
            None if has_leaves => self.store_whole(builder, &place, stored?),
            None => self.store(builder, &place, &[stored?]),
        }
        Some(())
    }

    /// Each leaf is read by a copy of `op`, which keeps its table offset and attributes.
    fn read_member(&mut self, builder: &mut Builder<'_>, op: OpId) -> Option<()> {
        let (names, result) = (self.split_names(builder.ir, op)?, builder.ir.results(op)[0]);
        let mut leaves = Vec::new();
        for (name, ty) in names.into_iter().zip(self.layout(builder.ir, result).types()) {
            let read = retarget(builder, op, name);
            leaves.push(builder.ir.results(read)[0]);
            builder.ir.set_type(builder.ir.results(read)[0], ty);
        }
        self.define(builder, result, leaves);
        Some(())
    }

    fn write_member(&mut self, builder: &mut Builder<'_>, op: OpId) -> Option<()> {
        let names = self.split_names(builder.ir, op)?;
        for (name, leaf) in names.into_iter().zip(self.leaves(builder, builder.ir.operands(op)[1]))
        {
            let write = retarget(builder, op, name);
            builder.ir.operands_mut(write)[1] = leaf;
        }
        Some(())
    }

    fn split_names(&self, ir: &Ir, op: OpId) -> Option<Vec<Name>> {
        self.plan.members.get(&member_of(ir, self.symbols, op)?).cloned()
    }

    /// Stores a dissolved row in an array that stays.
    fn insert_whole(&mut self, builder: &mut Builder<'_>, op: OpId, row: Value) -> Option<()> {
        self.places.get(&row)?;
        let (leaves, ty) = (self.leaves(builder, row), builder.ir.type_of(row));
        let whole = array::New::of(builder, &leaves, ty).result(builder.ir);
        builder.ir.set_operand_group(op, 2, &[whole]);
        None
    }

    fn equate(&mut self, builder: &mut Builder<'_>, equal: constrain::EmitEq) -> Option<()> {
        let sides = [equal.lhs(builder.ir), equal.rhs(builder.ir)];
        sides.iter().find(|side| self.places.contains_key(side))?;
        let layout = self.layout(builder.ir, sides[0]);
        let [left, right] = sides.map(|side| self.leaves(builder, side));
        for ((lhs, rhs), leaf) in left.into_iter().zip(right).zip(&layout.leaves) {
            if layout.leaves.len() == 1 || !leaf.is_shape(builder.ir) {
                let map = &mut Default::default();
                let copy = builder.clone_op(equal.id(), map);
                builder.ir.operands_mut(copy).copy_from_slice(&[lhs, rhs]);
            }
        }
        Some(())
    }

    /// Whether the copy of a leaf is needed is decided later, by [`copies::settle`].
    fn copies(&mut self, builder: &mut Builder<'_>, value: Value) -> Vec<Value> {
        let leaves = self.leaves(builder, value);
        leaves.into_iter().map(|leaf| copies::copy(builder, leaf)).collect()
    }
}

/// Inserts a copy of a `struct.readm` or `struct.writem` that names another member.
fn retarget(builder: &mut Builder<'_>, op: OpId, name: Name) -> OpId {
    let (copy, path) = (builder.ir.clone_without_regions(op), builder.ir.path(&[name]));
    builder.insert(copy);
    builder.ir.set(copy, "member_name", path);
    copy
}
