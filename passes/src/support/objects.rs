//! Which values may name the same array, pod or struct, when each is in use, and when written.
//!
//! Almost every op copies an aggregate. A second name for one object comes only from carrying it
//! through regions or branches, from a cast or a select, and from reading a pod out of an array.
//! Values linked in these ways form a *class*. Time is the order of the text; a value that a loop
//! uses but does not define lives until the loop's end.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use llzk_dialects::{array, pod, scf, structs};
use llzk_ir::{Ir, OpId, Trait, Type, TypeKind, Value};
use rustc_hash::FxHashMap;

use super::carried;
use super::partition::Partition;

pub type Time = u32;

/// Whether a value of this type may be an object.
pub fn is_aggregate(ir: &Ir, ty: Type) -> bool {
    use TypeKind::{Array, Pod, Struct, Var};
    matches!(ir[ty], Array { .. } | Pod { .. } | Struct { .. } | Var(_))
}

/// Whether a value of this type may be a pod.
pub fn is_pod(ir: &Ir, ty: Type) -> bool {
    matches!(ir[ty], TypeKind::Pod { .. } | TypeKind::Var(_))
}

/// The object that `op` changes.
pub fn written_by(ir: &Ir, op: OpId) -> Option<Value> {
    let writes = ir.is::<array::Write>(op)
        || ir.is::<structs::Write>(op)
        || ir.is::<pod::Write>(op)
        || ir.is::<array::Insert>(op);
    writes.then(|| ir.operands(op)[0])
}

/// The `array.read` that gives `value`, if that may be a pod and so the array's own element.
pub fn element_read(ir: &Ir, value: Value) -> Option<array::Read> {
    ir.cast(ir.defining_op(value).filter(|_| is_pod(ir, ir.type_of(value)))?)
}

#[derive(Default)]
pub struct Objects {
    partition: Partition,
    classes: FxHashMap<Value, Class>,
    lives: FxHashMap<Value, (Time, Time)>,
    /// When each op with regions, or with an aggregate operand, starts and ends.
    times: FxHashMap<OpId, (Time, Time)>,
}

struct Class {
    life: (Time, Time),
    writes: BTreeMap<Time, OpId>,
    is_aliased: bool,
}

impl Objects {
    /// Looks at the values that are defined inside `root`.
    pub fn new(ir: &Ir, root: OpId) -> Self {
        let mut survey = Survey::new(ir);
        survey.op(root);
        let Survey { mut objects, writes, aliases, .. } = survey;
        for &(array, element) in aliases.iter().filter(|it| element_read(ir, it.1).is_some()) {
            let end = objects.life(element).into_inner().1;
            objects.lives.entry(array).and_modify(|life| life.1 = life.1.max(end));
        }
        let alone = |life| Class { life, writes: BTreeMap::new(), is_aliased: false };
        objects.classes =
            objects.lives.iter().map(|(&value, &life)| (value, alone(life))).collect();
        for (object, time, op) in writes {
            objects.classes.entry(object).and_modify(|class| class.writes.extend([(time, op)]));
        }
        for (one, other) in aliases {
            objects.merge(other, one);
            objects.classes.entry(objects.class(one)).and_modify(|class| class.is_aliased = true);
        }
        objects
    }

    /// The value that stands for all that may name the same object as `value`.
    pub fn class(&self, value: Value) -> Value {
        self.partition.find(value)
    }

    pub fn is_aliased(&self, value: Value) -> bool {
        self.classes.get(&self.class(value)).is_some_and(|class| class.is_aliased)
    }

    pub fn is_written(&self, value: Value) -> bool {
        self.writes(value, 0..=Time::MAX).next().is_some()
    }

    /// The ops that may change the object at those times.
    pub fn writes(&self, value: Value, times: RangeInclusive<Time>) -> impl Iterator<Item = OpId> {
        let class = self.classes.get(&self.class(value));
        class.map(|class| class.writes.range(times)).into_iter().flatten().map(|write| *write.1)
    }

    /// From the definition of this one name to its last use, or that of an element read from it.
    pub fn life(&self, value: Value) -> RangeInclusive<Time> {
        self.lives.get(&value).map_or(0..=Time::MAX, |life| life.0..=life.1)
    }

    pub fn time(&self, op: OpId) -> RangeInclusive<Time> {
        self.times.get(&op).map_or(0..=Time::MAX, |time| time.0..=time.1)
    }

    /// Whether no name for the object is used after `op`.
    pub fn dies_at(&self, value: Value, op: OpId) -> bool {
        let class = self.classes.get(&self.class(value));
        class.is_some_and(|class| class.life.1 == *self.time(op).start())
    }

    /// Whether `original` can stand in for a copy of it: neither changes while the copy is in use.
    pub fn can_share(&self, copy: Value, original: Value) -> bool {
        self.classes.get(&self.class(copy)).is_none_or(|Class { life, writes, .. }| {
            writes.is_empty() && self.writes(original, life.0..=life.1).next().is_none()
        })
    }

    /// Records that `original` now stands in for `copy`.
    pub fn merge(&mut self, copy: Value, original: Value) {
        let (copy, original) = (self.class(copy), self.class(original));
        if copy != original
            && self.classes.contains_key(&original)
            && let Some(mut other) = self.classes.remove(&copy)
        {
            self.partition.join(original, copy);
            self.classes.entry(original).and_modify(|kept| {
                kept.life = (kept.life.0.min(other.life.0), kept.life.1.max(other.life.1));
                kept.is_aliased |= other.is_aliased;
                if kept.writes.len() < other.writes.len() {
                    std::mem::swap(&mut kept.writes, &mut other.writes);
                }
                kept.writes.extend(other.writes);
            });
        }
    }
}

/// The pairs of values that these ops put in one class. It is much quicker than [`Objects::new`].
pub fn aliases(ir: &Ir, ops: &[OpId]) -> Vec<(Value, Value)> {
    let mut survey = Survey::new(ir);
    for &op in ops {
        if !ir.regions(op).is_empty() || survey.aggregates(ir.operands(op)).next().is_some() {
            survey.link(op);
        }
    }
    survey.aliases
}

struct Survey<'a> {
    ir: &'a Ir,
    objects: Objects,
    now: Time,
    /// For each enclosing loop, its start and the values that live until its end.
    loops: Vec<(Time, Vec<Value>)>,
    /// Among several blocks the order of the text says nothing, so a value lives all the time.
    is_unordered: bool,
    writes: Vec<(Value, Time, OpId)>,
    aliases: Vec<(Value, Value)>,
}

impl<'a> Survey<'a> {
    fn new(ir: &'a Ir) -> Self {
        let (objects, loops, writes, aliases) = Default::default();
        Self { ir, objects, now: 0, loops, is_unordered: false, writes, aliases }
    }

    fn aggregates(&self, values: &'a [Value]) -> impl Iterator<Item = Value> + use<'a> {
        let ir = self.ir;
        values.iter().copied().filter(|&value| is_aggregate(ir, ir.type_of(value)))
    }

    fn op(&mut self, op: OpId) {
        let ir = self.ir;
        self.now += 1;
        let (start, mut is_timed) = (self.now, !ir.regions(op).is_empty());
        if is_timed {
            self.aggregates(ir.operands(op)).for_each(|value| self.touch(value));
            self.regions(op);
        } else {
            is_timed = self.aggregates(ir.operands(op)).map(|value| self.touch(value)).count() > 0;
        }
        self.aggregates(ir.results(op)).for_each(|value| self.touch(value));
        if is_timed {
            self.objects.times.insert(op, (start, self.now));
            self.writes.extend(written_by(ir, op).map(|object| (object, start, op)));
            self.link(op);
        }
    }

    fn regions(&mut self, op: OpId) {
        let (ir, was_unordered) = (self.ir, self.is_unordered);
        let repeats = !ir.is::<scf::If>(op);
        self.loops.extend(repeats.then_some((self.now, Vec::new())));
        self.is_unordered |= ir.regions(op).iter().any(|&region| ir.blocks(region).len() > 1);
        for block in ir.blocks_of(op) {
            self.now += 1;
            self.aggregates(ir.arguments(block)).for_each(|value| self.touch(value));
            ir.ops(block).for_each(|inner| self.op(inner));
        }
        self.now += 1;
        self.is_unordered = was_unordered;
        for value in self.loops.pop_if(|_| repeats).into_iter().flat_map(|ended| ended.1) {
            self.objects.lives.entry(value).and_modify(|life| life.1 = life.1.max(self.now));
        }
    }

    fn touch(&mut self, value: Value) {
        let life = self.objects.lives.entry(value).or_insert((self.now, self.now));
        *life = if self.is_unordered { (0, Time::MAX) } else { (life.0, life.1.max(self.now)) };
        if let Some(outermost) = self.loops.iter_mut().find(|enclosing| enclosing.0 > life.0) {
            outermost.1.push(value);
        }
    }

    fn link(&mut self, op: OpId) {
        let ir = self.ir;
        for bundle in carried::bundles(ir, op) {
            for position in 0..bundle.width(ir) {
                self.link_all(bundle.given(ir, position).chain(bundle.received(ir, position)));
            }
        }
        let results = match ir.parent(op) {
            Some(parent) if ir.is::<scf::Yield>(op) && !carried::is_carrier(ir, parent) => parent,
            _ => op,
        };
        let (results, def) = (ir.results(results), ir.def(op));
        if def.has(Trait::Pure) && !carried::is_source(ir, op) && !results.is_empty()
            || !ir.successors(op).is_empty()
            || results.first().is_some_and(|&result| element_read(ir, result).is_some())
        {
            let blocks = ir.successors(op).iter().copied().chain(ir.blocks_of(op));
            let arguments = blocks.flat_map(|block| ir.arguments(block));
            self.link_all(ir.operands(op).iter().chain(results).chain(arguments).copied());
        }
    }

    fn link_all(&mut self, values: impl Iterator<Item = Value>) {
        let mut values = values.filter(|&value| is_aggregate(self.ir, self.ir.type_of(value)));
        if let Some(first) = values.next() {
            self.aliases.extend(values.map(|other| (first, other)));
        }
    }
}
