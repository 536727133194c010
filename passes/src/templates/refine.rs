//! Filling the holes in the types of one definition.
//!
//! Holes that a value flows between are joined. They are filled only if all that reaches any of
//! them agrees, so an array whose elements are different instances keeps its type, as does all that
//! is stored in it. Members and results of other definitions count as they stand; the definition is
//! looked at again when they change.

use indexmap::IndexMap;
use llzk_dialects::function::{Call, FuncDef};
use llzk_dialects::structs::{self, Member};
use llzk_dialects::type_rules::{any_part, parameters};
use llzk_dialects::{array, map_operands, pod};
use llzk_ir::{Attr, AttrKind, Ir, Name, OpId, OpView, Sizes, Type, TypeKind, Value};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::definitions::{is_struct_or_function, ops_of, owner, property, set_property};
use super::flows::{Place, flows};
use super::holes::{Holes, Shape};
use super::instances::{Instances, is_known};
use super::types::{self, map_parts, plain_symbol, with_parameters};
use crate::support::fold;

/// What counts as a hole.
#[derive(Clone, Copy)]
pub enum Open<'a> {
    AffineMaps,
    /// The size `?`, and a struct that takes arrays of such a size. For each call of such a
    /// struct's functions, the table has the version of the struct that suits its arguments.
    Wildcards(&'a FxHashMap<OpId, Type>),
}

#[derive(Default)]
pub struct Refiner {
    /// For each definition, those that have met a hole in its members or results.
    waiting: FxHashMap<OpId, Vec<OpId>>,
}

impl Refiner {
    /// Returns the definitions that are worth another look: none if nothing has changed.
    pub fn refine(
        &mut self,
        ir: &mut Ir,
        instances: &mut Instances,
        definition: OpId,
        open: Open<'_>,
    ) -> Vec<OpId> {
        if !is_struct_or_function(ir, definition) {
            return Vec::new();
        }
        let (holes, slots, closed, scope) = Default::default();
        let waiting = &mut self.waiting;
        let mut solver =
            Solver { ir, instances, definition, open, holes, slots, closed, scope, waiting };
        let ops = ops_of(solver.ir, definition);
        ops.iter().for_each(|&op| solver.declare(op));
        if solver.holes.is_empty() {
            return Vec::new();
        }
        ops.iter().for_each(|&op| solver.visit(op));
        ops.iter().for_each(|&op| solver.drop_map_operands(op));
        if !solver.fill_slots() {
            return Vec::new();
        }
        let mut affected = self.waiting.remove(&definition).unwrap_or_default();
        affected.push(definition);
        affected
    }
}

/// Something in the definition that has a type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Slot {
    Value(Value),
    Member(OpId),
    /// By its position among the inputs and then the results.
    Result(OpId, usize),
}

struct Solver<'a> {
    ir: &'a mut Ir,
    instances: &'a mut Instances,
    definition: OpId,
    open: Open<'a>,
    holes: Holes,
    /// The slots whose types have holes.
    slots: IndexMap<Slot, (Type, Shape), FxBuildHasher>,
    /// The shape of each type that has no holes, and `None` for one that has.
    closed: FxHashMap<Type, Option<Shape>>,
    /// What the current op has bound the parameters of its callee or component to.
    scope: FxHashMap<Name, Shape>,
    waiting: &'a mut FxHashMap<OpId, Vec<OpId>>,
}

/// Shapes.
impl Solver<'_> {
    fn unfold(&mut self, ty: Type) -> Type {
        match self.open {
            Open::AffineMaps => self.instances.unfold(self.ir, self.definition, ty),
            Open::Wildcards(_) => ty,
        }
    }

    fn is_hole(&self, attr: Attr) -> bool {
        match self.open {
            Open::AffineMaps => matches!(self.ir[attr], AttrKind::AffineMap(_)),
            Open::Wildcards(_) => attr == Attr::WILDCARD,
        }
    }

    /// For a struct that comes in versions: whether `ty` is the general one.
    fn is_general(&self, ty: Type) -> Option<bool> {
        let Open::Wildcards(_) = self.open else { return None };
        let found = self.instances.index.find_struct(self.ir, self.definition, ty)?.symbol;
        let original = self.instances.original(found);
        super::wildcards::takes_wildcards(self.ir, &self.instances.index, original)
            .then_some(original == found)
    }

    fn closed_shape(&mut self, ty: Type) -> Option<Shape> {
        if let Some(known) = self.closed.get(&ty) {
            return known.clone();
        }
        let is_open = any_part(self.ir, ty, &mut |part| {
            parameters(self.ir, part).iter().any(|&attr| self.is_hole(attr))
                || self.is_general(part) == Some(true)
        });
        let shape = (!is_open).then(|| self.new_shape(ty));
        self.closed.entry(ty).or_insert(shape).clone()
    }

    fn new_shape(&mut self, ty: Type) -> Shape {
        let unfolded = self.unfold(ty);
        self.shape(unfolded)
    }

    fn shape(&mut self, ty: Type) -> Shape {
        let inner = match (self.is_general(ty), &self.ir[ty]) {
            (Some(true), _) => return self.holes.add(),
            (Some(false), _) => return Shape::Known(self.ir.attr(AttrKind::Type(ty))),
            (_, &TypeKind::Var(name)) => return Shape::Opaque(types::symbol(self.ir, name)),
            (_, TypeKind::Array { element, .. }) => vec![*element],
            (_, TypeKind::Pod { records }) => records.iter().map(|record| record.ty).collect(),
            _ => Vec::new(),
        };
        let attrs = parameters(self.ir, ty).to_vec().into_iter();
        let mut parts = Vec::from_iter(attrs.map(|attr| match self.ir[attr] {
            AttrKind::Type(arg) => self.shape(arg),
            _ if self.is_hole(attr) => self.holes.add(),
            _ if is_known(self.ir, attr) => Shape::Known(attr),
            _ => Shape::Opaque(attr),
        }));
        parts.extend(inner.into_iter().map(|part| self.shape(part)));
        Shape::Parts(parts.into())
    }

    /// The block arguments and results of an op.
    fn defined(&self, op: OpId) -> Vec<Value> {
        let arguments = self.ir.blocks_of(op).into_iter().flat_map(|it| self.ir.arguments(it));
        arguments.chain(self.ir.results(op)).copied().collect()
    }

    fn declare(&mut self, op: OpId) {
        let ir = &*self.ir;
        let values = self.defined(op).into_iter();
        let mut slots = Vec::from_iter(values.map(|it| (Slot::Value(it), ir.type_of(it))));
        slots.extend(ir.cast::<Member>(op).map(|member| (Slot::Member(op), member.ty(ir))));
        if let Some(function) = ir.cast::<FuncDef>(op) {
            let (inputs, results) = ir.signature(function.ty(ir));
            slots.extend((inputs.len()..).zip(results).map(|(at, &ty)| (Slot::Result(op, at), ty)));
        }
        for (slot, ty) in slots {
            if self.closed_shape(ty).is_none() {
                let shape = self.new_shape(ty);
                self.slots.insert(slot, (ty, shape));
            }
        }
    }

    fn value(&mut self, value: Value) -> Shape {
        let own = self.slots.get(&Slot::Value(value)).map(|slot| slot.1.clone());
        own.or_else(|| self.closed_shape(self.ir.type_of(value))).expect("it has been declared")
    }

    /// `None` for a declaration that `op` sees from outside.
    fn place(&mut self, op: OpId, place: &Place) -> Option<Shape> {
        let slot = match *place {
            Place::Value(value) => return Some(self.value(value)),
            Place::Record(pod, at) => return self.value(pod).parts().get(at).cloned(),
            Place::Part(array, depth) => {
                return Some(match self.value(array).parts().get(depth..)? {
                    [element] => element.clone(),
                    rest => Shape::Parts(rest.into()),
                });
            }
            Place::Member(ref found) => Slot::Member(found.symbol),
            Place::Signature(..) if self.ir.is::<Call>(op) => return None,
            Place::Signature(ref found, at) => Slot::Result(found.symbol, at),
        };
        self.slots.get(&slot).map(|slot| slot.1.clone())
    }
}

/// Flows.
impl Solver<'_> {
    fn visit(&mut self, op: OpId) {
        let Some(flows) = flows(self.ir, &self.instances.index, op) else {
            for value in [self.ir.operands(op), &self.defined(op)].concat() {
                let shape = self.value(value);
                self.holes.spoil(&shape);
            }
            return;
        };
        self.scope.clear();
        self.apply_maps(op);
        self.bind_component(op);
        for [from, to] in flows {
            match [&from, &to].map(|place| self.place(op, place)) {
                [Some(from), Some(to)] => self.holes.flow(&from, &to),
                [None, Some(shape)] => self.meet_declared(op, &from, &shape, true),
                [Some(shape), None] => self.meet_declared(op, &to, &shape, false),
                [None, None] => {}
            }
        }
    }

    /// The holes that an op which makes a new value has to decide, in the order of its map operands.
    fn own_holes(&mut self, op: OpId) -> Vec<(Attr, Shape)> {
        let makes =
            self.ir.is::<array::New>(op) || self.ir.is::<pod::New>(op) || self.makes_struct(op);
        let result = self.ir.results(op).first().filter(|_| makes);
        let slot = result.and_then(|&result| self.slots.get(&Slot::Value(result)).cloned());
        let mut pending = Vec::from_iter(slot.map(|(ty, shape)| (self.unfold(ty), shape)));
        let mut all = Vec::new();
        while let Some((ty, shape)) = pending.pop() {
            let parts = shape.parts().iter().cloned();
            match &self.ir[ty] {
                TypeKind::Pod { records } => {
                    pending.extend(records.iter().map(|record| record.ty).zip(parts).rev());
                }
                _ => all.extend(parameters(self.ir, ty).iter().copied().zip(parts)),
            }
        }
        all.retain(|&(attr, _)| self.is_hole(attr));
        all
    }

    fn makes_struct(&self, op: OpId) -> bool {
        let ir = &*self.ir;
        let callee =
            ir.cast::<Call>(op).and_then(|it| self.instances.index.find(ir, op, it.callee(ir)));
        callee.is_some_and(|it| owner(ir, it.symbol) != it.symbol) && !ir.results(op).is_empty()
    }

    fn map_groups(&self, op: OpId) -> Vec<Vec<Value>> {
        let sizes = property(self.ir, op, "mapOpGroupSizes").unwrap_or_default();
        map_operands::split(self.ir.operand_group(op, 1), sizes).map(<[_]>::to_vec).collect()
    }

    fn apply_maps(&mut self, op: OpId) {
        let holes = self.own_holes(op);
        let mut groups =
            if holes.is_empty() { Vec::new() } else { self.map_groups(op) }.into_iter();
        for (attr, hole) in holes {
            let ir = &*self.ir;
            let value = groups.next().and_then(|group| {
                let AttrKind::AffineMap(map) = &ir[attr] else { return None };
                let operands = group.into_iter().map(|operand| fold::integer(ir, operand));
                map.apply(&operands.collect::<Option<Vec<_>>>()?)
            });
            let value = value.map(|it| self.ir.index_attr(it)).filter(|&it| it != Attr::WILDCARD);
            self.holes.flow(&value.map_or(Shape::Opaque(attr), Shape::Known), &hole);
        }
    }

    /// Starts the scope with the arguments of the struct that `op` reads or makes.
    fn bind_component(&mut self, op: OpId) -> Option<()> {
        let is_made = self.makes_struct(op);
        let instance =
            *self.ir.results(op).first().filter(|_| is_made).or(self.ir.operands(op).first())?;
        let shape = self.value(instance);
        if let Open::Wildcards(versions) = self.open {
            match (versions.get(&op), &shape) {
                (Some(&version), _) => {
                    self.holes.flow(&Shape::Known(self.ir.attr(AttrKind::Type(version))), &shape);
                }
                (None, Shape::Hole(_)) if self.ir.is::<Call>(op) => self.holes.spoil(&shape),
                _ => {}
            }
            return None;
        }
        (is_made || self.ir.is::<structs::Read>(op)).then_some(())?;
        let found = self.instances.index.find_struct(self.ir, op, self.ir.type_of(instance))?;
        let params = self.instances.index.params(self.ir, self.instances.original(found.symbol));
        for (param, arg) in params.into_iter().zip(shape.parts()) {
            // The holes in a type argument have no operands: the call's arguments decide them.
            if !is_made || !matches!(arg, Shape::Parts(_)) {
                let arg =
                    self.holes.filling(arg).filter(|_| is_made).map_or(arg.clone(), Shape::Known);
                self.scope.insert(param.name(self.ir), arg);
            }
        }
        Some(())
    }

    fn meet_declared(&mut self, op: OpId, place: &Place, actual: &Shape, is_source: bool) {
        let (Place::Member(found) | Place::Signature(found, _)) = place else { return };
        let is_chosen =
            matches!(self.open, Open::Wildcards(versions) if versions.contains_key(&op));
        if is_chosen && !matches!(actual, Shape::Parts(_)) {
            return;
        }
        let Some(ty) = place.ty(self.ir) else { return self.holes.spoil(actual) };
        let declared = self.closed_shape(ty).unwrap_or_else(|| {
            self.waiting.entry(owner(self.ir, found.symbol)).or_default().push(self.definition);
            self.new_shape(ty)
        });
        self.meet(op, &declared, actual, is_source);
    }

    /// Like [`Holes::flow`], where the symbols in `declared` are those of another template.
    fn meet(&mut self, op: OpId, declared: &Shape, actual: &Shape, is_source: bool) {
        let name =
            if let &Shape::Opaque(attr) = declared { plain_symbol(self.ir, attr) } else { None };
        match (declared, actual, name) {
            (Shape::Known(_), ..) => self.holes.flow(declared, actual),
            (Shape::Parts(declared), Shape::Parts(actual), _) if declared.len() == actual.len() => {
                declared.iter().zip(&**actual).for_each(|it| self.meet(op, it.0, it.1, is_source));
            }
            (_, _, Some(name)) if self.scope.contains_key(&name) => self.rebind(op, name, actual),
            _ if is_source => self.holes.spoil(actual),
            (_, _, Some(name)) => _ = self.scope.insert(name, actual.clone()),
            _ => {}
        }
    }

    fn rebind(&mut self, op: OpId, name: Name, actual: &Shape) {
        let bound = self.scope[&name].clone();
        let clashes = match (&bound, actual) {
            (&Shape::Known(a), &Shape::Known(b)) => {
                fold::number(self.ir, a) != fold::number(self.ir, b)
            }
            (Shape::Parts(_), Shape::Known(_) | Shape::Hole(_))
            | (Shape::Known(_) | Shape::Hole(_), Shape::Parts(_)) => true,
            _ => false,
        };
        if clashes && matches!(self.open, Open::AffineMaps) && self.makes_struct(op) {
            let why = format!("this call gives `{}` two different arguments", self.ir.show(name));
            self.instances.budget.refuse(self.ir, op, why);
        }
        self.holes.flow(&bound, actual);
    }
}

/// Writing back.
impl Solver<'_> {
    fn drop_map_operands(&mut self, op: OpId) {
        let holes = self.own_holes(op);
        let stays =
            Vec::from_iter(holes.iter().map(|it| self.holes.number(self.ir, &it.1).is_none()));
        if !stays.contains(&false) {
            return;
        }
        let dims: Sizes = property(self.ir, op, "numDimsPerMap").unwrap_or_default();
        let groups = self.map_groups(op).into_iter().zip(dims).zip(stays);
        let (groups, dims): (Vec<_>, Sizes) = groups.filter(|it| it.1).map(|it| it.0).unzip();
        let sizes: Sizes = groups.iter().map(|group| group.len() as i32).collect();
        self.ir.set_operand_group(op, 1, &groups.concat());
        set_property(self.ir, op, "numDimsPerMap", dims);
        set_property(self.ir, op, "mapOpGroupSizes", sizes);
    }

    /// Tells whether any type has changed.
    fn fill_slots(&mut self) -> bool {
        let mut has_changed = false;
        for (slot, (old, shape)) in std::mem::take(&mut self.slots) {
            let unfolded = self.unfold(old);
            let new = filled(self.ir, &mut self.holes, unfolded, &shape);
            if new == unfolded {
                continue;
            }
            has_changed = true;
            let structs = types::parts(self.ir, old).into_iter();
            let structs = structs.filter(|&part| !parameters(self.ir, part).is_empty());
            let partial = structs
                .filter_map(|it| self.instances.index.find_struct(self.ir, self.definition, it));
            let partial = Vec::from_iter(partial.map(|found| found.symbol));
            self.instances
                .replaced
                .extend(partial.into_iter().filter(|it| self.instances.origins.contains_key(it)));
            match slot {
                Slot::Value(value) => self.ir.set_type(value, new),
                Slot::Member(member) => set_property(self.ir, member, "type", new),
                Slot::Result(function, at) => {
                    let (inputs, results) =
                        self.ir.signature(FuncDef::assume(function).ty(self.ir));
                    let (inputs, mut results) = (inputs.to_vec(), results.to_vec());
                    results[at - inputs.len()] = new;
                    let ty = self.ir.function_type(&inputs, &results);
                    set_property(self.ir, function, "function_type", ty);
                }
            }
        }
        has_changed
    }
}

fn filled(ir: &mut Ir, holes: &mut Holes, ty: Type, shape: &Shape) -> Type {
    let Shape::Parts(parts) = shape else {
        return holes.filling(shape).and_then(|it| super::equations::as_type(ir, it)).unwrap_or(ty);
    };
    let attrs = parameters(ir, ty).to_vec();
    let is_type = |at: usize| attrs.get(at).is_none_or(|&it| matches!(ir[it], AttrKind::Type(_)));
    let mut inner = Vec::from_iter((0..parts.len()).filter(|&at| is_type(at))).into_iter();
    let attrs =
        attrs.iter().zip(&**parts).map(|(&attr, part)| holes.number(ir, part).unwrap_or(attr));
    let attrs = attrs.collect();
    let ty = with_parameters(ir, ty, attrs);
    map_parts(ir, ty, &mut |ir, part| {
        inner.next().map_or(part, |at| filled(ir, holes, part, &parts[at]))
    })
}
