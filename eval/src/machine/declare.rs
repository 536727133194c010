//! Turning the value that `@compute` returns into the signals that `@constrain` sees.

use std::rc::Rc;
use std::sync::Arc;

use cranelift_entity::EntityRef;
use llzk_dialects::scalar::Sort;
use llzk_ir::Diagnostic;

use super::Machine;
use crate::circuit::{Effect, Part};
use crate::code::StructId;
use crate::error::{Error, Kind, Result};
use crate::graph::{EffectId, Node, NodeId};
use crate::limits::Limits;
use crate::shape::{ComponentId, Entry, Run, Shape};
use crate::types::{Arg, Ty, TyId};
use crate::value::{Aggregate, Identity, Value};

struct Walk {
    components: usize,
    /// The structs around the value being declared.
    enclosing: Vec<StructId>,
}

impl Walk {
    fn next_component(&mut self) -> ComponentId {
        self.components += 1;
        ComponentId::new(self.components - 1)
    }
}

impl Machine<'_> {
    /// Gives each field element in the struct a wire, and lists the wires and children as parts.
    pub(super) fn declare(&mut self, computed: &Value, is_main: bool) -> Result<(Value, Shape)> {
        if let Identity::Child(id) = computed.identity() {
            return Err(self.unexpected(&Value::Hidden(self.child_definition(id)), "a struct"));
        }
        self.declare_value(computed, is_main, &mut Walk { components: 0, enclosing: Vec::new() })
    }

    fn child_definition(&self, id: EffectId) -> StructId {
        match &self.trace.effects[id] {
            Effect::Child(child) => self.definition_of(child.instance),
            _ => unreachable!("{id} is not a child"),
        }
    }

    /// `exposed` values are outputs of the whole circuit.
    fn declare_value(
        &mut self,
        value: &Value,
        exposed: bool,
        walk: &mut Walk,
    ) -> Result<(Value, Shape)> {
        let ty = self.type_of(value);
        let is_blank = matches!(value, Value::Blank(..));
        match (value, &self.types[ty]) {
            (Value::Hidden(_), _) => Err(self.unexpected(value, "a value")),
            (_, Ty::Scalar(Sort::Felt)) => {
                let honest = self.node(value)?;
                let wire = self.trace.graph.wire(honest);
                self.trace.parts.push(Part::Signal(wire));
                if self.trace.declarations.last().is_none_or(|last| last.1 != self.span) {
                    self.trace.declarations.push((wire, self.span));
                }
                Ok((Value::Node(Sort::Felt, wire), Shape::Signal))
            }
            // An integer has no wire, so nothing binds one that depends on signals.
            (Value::Node(sort, _), _) => {
                let unbound = self.trace.graph.push(Node::Unwritten);
                self.trace.graph.set_origin(unbound, self.span);
                Ok((Value::Node(*sort, unbound), Shape::Nothing))
            }
            (_, Ty::Array(Arg::Unknown, _)) if is_blank => Ok((value.clone(), Shape::Nothing)),
            (_, Ty::Struct(def, _))
                if is_blank && (!self.types.is_complete(ty) || walk.enclosing.contains(def)) =>
            {
                Ok((value.clone(), Shape::Nothing))
            }
            (_, Ty::Array(..)) => self.declare_array(value, exposed, walk),
            (_, Ty::Pod(_) | Ty::Struct(..)) => match value.identity() {
                Identity::Child(id) => {
                    self.declare_child(id, exposed, walk);
                    Ok((value.clone(), Shape::Child))
                }
                _ => self.nest(|this| this.declare_entries(value, exposed, walk)),
            },
            _ => Ok((value.clone(), Shape::Nothing)),
        }
    }

    fn declare_child(&mut self, id: EffectId, exposed: bool, walk: &mut Walk) {
        let def = self.child_definition(id);
        if let Effect::Child(child) = &mut self.trace.effects[id] {
            let stored_before = std::mem::replace(&mut child.component, walk.next_component())
                != ComponentId::ITSELF;
            if stored_before || exposed {
                self.trace.irregular.insert(def);
            }
        }
        self.trace.parts.push(Part::Child(id));
    }

    fn declare_array(
        &mut self,
        value: &Value,
        exposed: bool,
        walk: &mut Walk,
    ) -> Result<(Value, Shape)> {
        let array = self.open(value)?;
        let element_type = self.types[array.ty].items().next().unwrap_or(TyId::UNKNOWN);
        let (mut items, mut runs) = (Vec::with_capacity(array.items.len()), Vec::new());
        for item in array.items.iter() {
            self.charge(4)?;
            let (item, shape) = self.declare_typed(item, element_type, exposed, walk)?;
            items.push(item);
            Run::push(&mut runs, shape);
        }
        Ok((Value::aggregate(array.ty, items), Shape::Array(runs)))
    }

    fn declare_entries(
        &mut self,
        value: &Value,
        exposed: bool,
        walk: &mut Walk,
    ) -> Result<(Value, Shape)> {
        let record = self.open(value)?;
        let types = self.entry_types(record.ty)?;
        let (span, depth) = (self.span, walk.enclosing.len());
        let (def, headings): (_, Vec<(Arc<str>, bool, _)>) = match &self.types[record.ty] {
            Ty::Struct(def, _) => {
                let members = self.code.structs[*def].members.iter();
                (
                    Some(*def),
                    members
                        .map(|member| (member.name.clone(), member.public, member.span))
                        .collect(),
                )
            }
            Ty::Pod(records) => {
                (None, records.iter().map(|record| (record.0.clone(), true, span)).collect())
            }
            _ => (None, Vec::new()),
        };
        if depth >= Limits::COMPONENT_DEPTH {
            return Err(self.too_deep());
        }
        walk.enclosing.extend(def);
        let identity = def.map_or(Identity::None, |_| Identity::Inlined(walk.next_component()));

        let (mut items, mut entries) = (Vec::new(), Vec::new());
        for ((item, &ty), (name, public, span)) in
            record.items.iter().zip(types.iter()).zip(headings)
        {
            self.span = span;
            let (item, shape) = self.declare_typed(item, ty, exposed && public, walk)?;
            items.push(item);
            entries.push(Entry { name, public, shape });
        }
        self.span = span;
        walk.enclosing.truncate(depth);

        let shape = match def {
            Some(def) => {
                Shape::Struct { name: self.code.structs[def].name.clone(), members: entries }
            }
            None => Shape::Pod(entries),
        };
        Ok((
            Value::Aggregate(Rc::new(Aggregate { ty: record.ty, identity, items: items.into() })),
            shape,
        ))
    }

    fn declare_typed(
        &mut self,
        value: &Value,
        declared: TyId,
        exposed: bool,
        walk: &mut Walk,
    ) -> Result<(Value, Shape)> {
        let actual = self.type_of(value);
        if !self.fits(declared, actual) {
            let message = "the value stored in this member has another size, type or template argument than declared";
            return Err(Error::new(Kind::Refusal, Diagnostic::error(self.span, message)));
        }
        match value {
            Value::Blank(_, made) if !self.types.is_complete(actual) => {
                self.declare_value(&Value::Blank(declared, *made), exposed, walk)
            }
            _ => self.declare_value(value, exposed, walk),
        }
    }

    /// What a parent sees of the declared struct `def`. Appends the signals in it to `outputs`, and
    /// puts their positions in their places.
    pub(super) fn export(
        &mut self,
        value: &Value,
        def: StructId,
        is_main: bool,
        outputs: &mut Vec<NodeId>,
    ) -> Result<Value> {
        match value {
            Value::Node(Sort::Felt, node) => {
                outputs.push(*node);
                Ok(Value::Node(Sort::Felt, NodeId::new(outputs.len() - 1)))
            }
            Value::Node(..) if !is_main => Err(self.refuse("a public integer depends on signals")),
            Value::Aggregate(aggregate) => {
                let members = match self.types[aggregate.ty] {
                    Ty::Struct(owner, _) => &self.code.structs[owner].members[..],
                    _ => &[],
                };
                let items =
                    aggregate.items.iter().enumerate().map(|(position, item)| {
                        match members.get(position) {
                            Some(member) if !member.public => Ok(Value::Hidden(def)),
                            _ => self.export(item, def, is_main, outputs),
                        }
                    });
                Ok(Value::aggregate(aggregate.ty, items.collect::<Result<Vec<_>>>()?))
            }
            other => Ok(other.clone()),
        }
    }
}
