//! `llzk-duplicate-read-write-elim`: remembering what members, elements, records, globals and RAM
//! cells hold.
//!
//! A fact about a location has a date, and so has the last write to each object. A write to an
//! *exact* location, one named by constants in an object with no other name, replaces the one fact
//! about it and outdates those about inexact ones. Any other write outdates every fact about the
//! object. So each op costs the same, however much is known.

use llzk_dialects::function::Call;
use llzk_dialects::function::{FuncDef, PRODUCT};
use llzk_dialects::type_rules::parameters;
use llzk_dialects::{array, global, llzk, pod, ram, scf, structs};
use llzk_ir::{
    Attr, BlockId, Builder, Ir, Name, OpId, OpView, Rewriter, Symbols, Trait, Type, Value, match_op,
};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::RemoveUnusedAllocations;
use crate::support::conditions::{Conditions, Rewrite};
use crate::support::objects::{Objects, element_read, is_aggregate};
use crate::support::scoped::Scoped;
use crate::support::{dead_code, fold};
use crate::{Context, Outcome, pass};

pass! {
    /// Replaces reads of known values, and removes writes that change nothing or are overwritten.
    ///
    /// It covers members, array elements, pod records, globals and RAM. A read of an aggregate is a
    /// copy, so it stays if the copy or the original is written while the copy is in use.
    DuplicateReadWriteElim = "llzk-duplicate-read-write-elim" {}
    local: run
}

pass! {
    /// Runs `llzk-duplicate-read-write-elim`, and removes the arrays and pods that are then only written.
    Mem2Reg = "mem2reg" {
        /// Accepted for MLIR's sake. Dead code is always removed.
        region_simplify "region-simplify": bool = true,
    }
    local: |_, context| {
        run(&DuplicateReadWriteElim {}, context)?;
        crate::Pass::apply(&RemoveUnusedAllocations::default(), context)
    }
}

fn run(_: &DuplicateReadWriteElim, context: &mut Context<'_>) -> Outcome {
    let symbols = context.symbols();
    forward(context.ir, context.target, &symbols, &mut Rewriter::default());
    Ok(())
}

pub(crate) fn forward(ir: &mut Ir, root: OpId, symbols: &Symbols, rewriter: &mut Rewriter) {
    let (objects, (facts, writes, observed)) = (Objects::new(ir, root), Default::default());
    let conditions = Conditions::new(ir, root);
    Memory { symbols, rewriter, objects, conditions, facts, writes, observed, now: 0 }
        .regions(ir, root);
    rewriter.apply(ir, root);
    dead_code::remove(ir, root);
}

type Date = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Storage {
    Object(Value),
    Globals,
    Ram,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    Named(Name),
    Global(OpId),
    At(i64),
    Index(Value),
    /// A `tableOffset` that is no number.
    Row(Attr),
}

type Location = (Storage, SmallVec<[Step; 2]>);

struct Access {
    location: Location,
    /// What is read or written.
    value: Value,
    is_write: bool,
    is_exact: bool,
}

#[derive(Clone, Copy)]
struct Fact {
    value: Value,
    date: Date,
    /// The read, write or allocation that the fact comes from.
    source: OpId,
}

#[derive(Clone, Copy, Default)]
struct LastWrites {
    any: Date,
    inexact: Date,
}

struct Memory<'a> {
    symbols: &'a Symbols,
    rewriter: &'a mut Rewriter,
    objects: Objects,
    conditions: Conditions,
    facts: Scoped<Location, Fact>,
    /// By class.
    writes: Scoped<Storage, LastWrites>,
    /// When the contents of each class were last looked at.
    observed: FxHashMap<Storage, Date>,
    now: Date,
}

impl Memory<'_> {
    fn regions(&mut self, ir: &mut Ir, op: OpId) {
        if ir.def(op).has(Trait::Isolated) {
            (self.facts, self.writes, self.observed) = Default::default();
        }
        let blocks = ir.blocks_of(op);
        let is_whole = ir.def(op).has(Trait::Isolated) && blocks.len() == 1;
        if is_whole {
            return self.block(ir, blocks[0]);
        }
        // A loop may have run before; each arm of a branch starts from what held in front of it.
        if !ir.is::<scf::If>(op) {
            self.forget_writes_in(ir, op);
        }
        for block in blocks {
            self.facts.open();
            self.writes.open();
            self.block(ir, block);
            self.facts.close();
            self.writes.close();
        }
        if ir.is::<scf::If>(op) {
            self.forget_writes_in(ir, op);
        }
    }

    fn block(&mut self, ir: &mut Ir, block: BlockId) {
        for op in ir.ops(block).collect::<Vec<_>>() {
            self.now += 1;
            self.rewriter.update(ir, op);
            match self.access(ir, op) {
                Some(access) if access.is_write => self.write(ir, op, access),
                Some(access) => self.read(ir, op, access),
                None => self.other(ir, op),
            }
        }
    }

    fn other(&mut self, ir: &mut Ir, op: OpId) {
        ir.operands(op).iter().for_each(|&operand| self.observe_value(ir, operand));
        if !ir.regions(op).is_empty() {
            self.regions(ir, op);
        } else if ir.is::<Call>(op) {
            self.call();
        } else if let Some(new) = ir.cast::<array::New>(op) {
            let (array, elements) = (new.result(ir), new.elements(ir));
            let dims = parameters(ir, ir.type_of(array)).iter().filter_map(|&dim| ir.integer(dim));
            for (position, &value) in elements.iter().enumerate() {
                let indices = fold::coordinates(position, dims.clone());
                self.learn(
                    (Storage::Object(array), indices.into_iter().map(Step::At).collect()),
                    value,
                    op,
                );
            }
        } else if let Some(new) = ir.cast::<pod::New>(op) {
            for (name, &value) in new.records(ir).into_iter().zip(new.values(ir)) {
                self.learn(
                    (Storage::Object(new.result(ir)), smallvec![Step::Named(name)]),
                    value,
                    op,
                );
            }
        }
    }

    fn read(&mut self, ir: &mut Ir, op: OpId, access: Access) {
        let (result, location) = (access.value, &access.location);
        let known = self.fact(location, access.is_exact).or_else(|| self.through_row(ir, &access));
        let known = known.filter(|&fact| self.can_remove(ir, op, fact));
        match known.map(|fact| fact.value) {
            Some(known)
                if ir.type_of(known) == ir.type_of(result)
                    && element_read(ir, result).is_none()
                    && self.objects.can_share(result, known) =>
            {
                self.objects.merge(result, known);
                self.rewriter.replace_op(ir, op, &[known]);
            }
            _ if self.is_only_look_at_blank(ir, op) => {
                let ty = ir.type_of(result);
                let unwritten = llzk::NonDet::build(&mut Builder::before(ir, op), ty).result(ir);
                self.rewriter.replace_op(ir, op, &[unwritten]);
            }
            _ => {
                self.observed.insert(self.class(location.0), self.now);
                self.learn(access.location, result, op);
            }
        }
    }

    /// Whether an access can go, given a fact that says what it would give or leave.
    fn can_remove(&self, ir: &Ir, op: OpId, Fact { source: earlier, .. }: Fact) -> bool {
        let repeats = ir.def(earlier) == ir.def(op)
            && ir.operands(earlier).first() == ir.operands(op).first();
        let rewrite = if repeats { Rewrite::Move { op, to: earlier } } else { Rewrite::Remove(op) };
        !self.conditions.may_lose(ir, rewrite)
    }

    /// Whether `op` reads a scalar from an unwritten array that has no other use.
    fn is_only_look_at_blank(&self, ir: &Ir, op: OpId) -> bool {
        let Some(read) = ir.cast::<array::Read>(op) else { return false };
        // A constraint on an unwritten scalar is refused, unless it is a flag, which is false.
        if ir.type_of(read.result(ir)) == Type::I1
            && self.conditions.may_lose(ir, Rewrite::Remove(op))
        {
            return false;
        }
        let array = read.array(ir);
        let new = ir.defining_op(array).and_then(|new| ir.cast::<array::New>(new));
        new.is_some_and(|new| {
            new.elements(ir).is_empty() && ir.block_of(new.id()) == ir.block_of(op)
        }) && !is_aggregate(ir, ir.type_of(read.result(ir)))
            && !self.objects.is_written(array)
            && !self.observed.contains_key(&self.class(Storage::Object(array)))
            && self.objects.dies_at(array, op)
    }

    fn write(&mut self, ir: &mut Ir, op: OpId, access: Access) {
        self.observe_value(ir, access.value);
        // Storing a pod in an array also cuts loose the pod that was read from there.
        let cuts_loose =
            matches!(access.location.0, Storage::Object(object) if self.objects.is_aliased(object));
        if let Some(fact) = self.fact(&access.location, access.is_exact)
            && fact.value == access.value
            && !(cuts_loose && is_aggregate(ir, ir.type_of(access.value)))
            && self.can_remove(ir, op, fact)
        {
            return ir.detach(op);
        }
        if let Some(&Fact { source: earlier, date, .. }) = self.facts.get(&access.location)
            && is_write(ir, earlier)
            && ir.block_of(earlier) == ir.block_of(op)
            && !cuts_loose
            && !self.conditions.may_lose(ir, Rewrite::Overwrite(earlier))
            && self.observed.get(&self.class(access.location.0)).is_none_or(|&seen| seen < date)
        {
            ir.detach(earlier);
        }
        self.outdate(access.location.0, access.is_exact);
        self.learn(access.location, access.value, op);
    }

    fn fact(&self, location: &Location, is_exact: bool) -> Option<Fact> {
        let (fact, writes) = (*self.facts.get(location)?, self.last_writes(location.0));
        let holds = fact.date >= if is_exact { writes.inexact } else { writes.any };
        // An aggregate was copied, so it must not have changed since.
        (holds && self.last_writes(Storage::Object(fact.value)).any < fact.date).then_some(fact)
    }

    /// What is known about an element from the row that was stored around it.
    fn through_row(&self, ir: &Ir, access: &Access) -> Option<Fact> {
        let (storage, steps) = &access.location;
        steps.iter().all(|step| matches!(step, Step::At(_))).then_some(())?;
        (0..steps.len()).find_map(|length| {
            let row = self.fact(&(*storage, steps[..length].into()), false)?;
            (!self.conditions.may_lose(ir, Rewrite::Unalias(row.value))).then_some(())?;
            self.fact(&(Storage::Object(row.value), steps[length..].into()), false)
        })
    }

    fn learn(&mut self, location: Location, value: Value, source: OpId) {
        self.facts.set(location, Some(Fact { value, date: self.now, source }));
    }

    fn outdate(&mut self, storage: Storage, is_exact: bool) {
        let inexact = if is_exact { self.last_writes(storage).inexact } else { self.now };
        self.writes.set(self.class(storage), Some(LastWrites { any: self.now, inexact }));
    }

    fn call(&mut self) {
        for storage in [Storage::Globals, Storage::Ram] {
            self.observed.insert(storage, self.now);
            self.outdate(storage, false);
        }
    }

    fn forget_writes_in(&mut self, ir: &mut Ir, owner: OpId) {
        self.now += 1;
        for op in ir.descendants(owner) {
            self.rewriter.update(ir, op);
            if ir.is::<Call>(op) {
                self.call();
            } else if let Some(access) = self.access(ir, op).filter(|access| access.is_write) {
                self.outdate(access.location.0, access.is_exact);
                self.facts.set(access.location, None);
            }
        }
    }

    fn observe_value(&mut self, ir: &Ir, value: Value) {
        if is_aggregate(ir, ir.type_of(value)) {
            self.observed.insert(self.class(Storage::Object(value)), self.now);
        }
    }

    fn last_writes(&self, storage: Storage) -> LastWrites {
        self.writes.get(&self.class(storage)).copied().unwrap_or_default()
    }

    fn class(&self, storage: Storage) -> Storage {
        match storage {
            Storage::Object(value) => Storage::Object(self.objects.class(value)),
            _ => storage,
        }
    }

    fn access(&self, ir: &Ir, op: OpId) -> Option<Access> {
        let index = |&value: &Value| fold::integer(ir, value).map_or(Step::Index(value), Step::At);
        let element = |array, indices: &[Value]| {
            (Storage::Object(array), indices.iter().map(index).collect())
        };
        let named = |object, name| (Storage::Object(object), smallvec![Step::Named(name)]);
        let global = |path| {
            Some((Storage::Globals, smallvec![Step::Global(self.symbols.resolve(ir, op, path)?)]))
        };
        let location: Location = match_op!(ir, op, {
            array::Read(it) => element(it.array(ir), it.indices(ir)),
            array::Write(it) => element(it.array(ir), it.indices(ir)),
            array::Extract(it) => element(it.array(ir), it.indices(ir)),
            array::Insert(it) => element(it.array(ir), it.indices(ir)),
            structs::Write(it) => named(it.component(ir), ir.leaf(it.member(ir))),
            structs::Read(it) => {
                // What a constraint reads there is the signal, and not the value that is written to it.
                if ir.enclosing(op).is_some_and(|it: FuncDef| it.is_struct_function(ir, PRODUCT)) {
                    return None;
                }
                let mut location: Location = named(it.component(ir), ir.leaf(it.member(ir)));
                let row = it.table_offset(ir).map(|row| ir.integer(row).map_or(Step::Row(row), Step::At));
                location.1.extend(row.filter(|&row| row != Step::At(0)));
                location.1.extend(it.map_operands(ir).iter().map(index));
                location
            },
            pod::Read(it) => named(it.pod(ir), it.record(ir)),
            pod::Write(it) => named(it.pod(ir), it.record(ir)),
            global::Read(it) => global(it.global(ir))?,
            global::Write(it) => global(it.global(ir))?,
            ram::Load(it) => (Storage::Ram, smallvec![index(&it.address(ir))]),
            ram::Store(it) => (Storage::Ram, smallvec![index(&it.address(ir))]),
            _ => return None,
        });
        let is_exact = !location.1.iter().any(|step| matches!(step, Step::Index(_) | Step::Row(_)))
            && !matches!(location.0, Storage::Object(object) if self.objects.is_aliased(object))
            && ir.def(op) != array::Extract::def()
            && ir.def(op) != array::Insert::def();
        let value = *ir.results(op).first().or(ir.operands(op).last())?;
        Some(Access { location, value, is_write: is_write(ir, op), is_exact })
    }
}

/// Tells the writes among accesses and allocations.
fn is_write(ir: &Ir, op: OpId) -> bool {
    ir.results(op).is_empty()
}
