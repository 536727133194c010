//! Turning the value that `@compute` returns into the signals that `@constrain` sees.

use std::rc::Rc;
use std::sync::Arc;

use cranelift_entity::EntityRef;
use llzk_dialects::scalar::Sort;
use llzk_ir::Diagnostic;

use super::children::Children;
use super::key::components_too_deep;
use crate::builder::Builder;
use crate::circuit::{Declaration, Part};
use crate::code::StructId;
use crate::env::{Env, Nest};
use crate::error::{Error, Kind, Result};
use crate::graph::{Node, NodeId};
use crate::limits::Limits;
use crate::shape::{ComponentId, Entry, Run, Shape};
use crate::types::{Arg, Ty, TyId};
use crate::value::{Aggregate, Identity, Value};

/// What an instance declares.
pub struct Declared {
    /// The struct as `@constrain` sees it.
    pub signals: Value,
    pub shape: Shape,
    pub parts: Vec<Part>,
    pub declarations: Vec<Declaration>,
}

/// Gives each field element in the struct a wire, and lists the wires and children as parts.
pub fn declare<'a>(
    builder: &mut Builder<'a, '_>,
    children: &mut Children<'a>,
    computed: &Value,
    is_main: bool,
) -> Result<Declared> {
    if let Identity::Child(id) = computed.identity() {
        let def = children.definition(&builder.trace, id);
        return Err(builder.env.unexpected(&Value::Hidden(def), "a struct"));
    }
    let (enclosing, parts, declarations) = Default::default();
    let mut declarer =
        Declarer { builder, children, components: 0, enclosing, parts, declarations };
    let (signals, shape) = declarer.declare_value(computed, is_main)?;
    Ok(Declared { signals, shape, parts: declarer.parts, declarations: declarer.declarations })
}

struct Declarer<'d, 'a, 'code> {
    builder: &'d mut Builder<'a, 'code>,
    children: &'d mut Children<'a>,
    components: usize,
    /// The structs around the value being declared.
    enclosing: Vec<StructId>,
    parts: Vec<Part>,
    declarations: Vec<Declaration>,
}

impl<'code> Nest<'code> for Declarer<'_, '_, 'code> {
    fn env(&mut self) -> &mut Env<'code> {
        self.builder.env
    }
}

impl Declarer<'_, '_, '_> {
    fn next_component(&mut self) -> ComponentId {
        self.components += 1;
        ComponentId::new(self.components - 1)
    }

    /// `exposed` values are outputs of the whole circuit.
    fn declare_value(&mut self, value: &Value, exposed: bool) -> Result<(Value, Shape)> {
        let ty = self.builder.env.type_of(value);
        let is_blank = matches!(value, Value::Blank(..));
        match (value, &self.builder.env.types[ty]) {
            (Value::Hidden(_), _) => Err(self.builder.env.unexpected(value, "a value")),
            (_, Ty::Scalar(Sort::Felt)) => {
                let honest = self.builder.node(value)?;
                let wire = self.builder.trace.graph.wire(honest);
                self.parts.push(Part::Signal(wire));
                if self.declarations.last().is_none_or(|last| last.span != self.builder.env.span) {
                    self.declarations
                        .push(Declaration { first: wire, span: self.builder.env.span });
                }
                Ok((Value::Node(Sort::Felt, wire), Shape::Signal))
            }
            // An integer has no wire, so nothing binds one that depends on signals.
            (Value::Node(sort, _), _) => {
                let unbound = self.builder.trace.graph.push(Node::Unwritten);
                self.builder.trace.graph.set_origin(unbound, self.builder.env.span);
                Ok((Value::Node(*sort, unbound), Shape::Nothing))
            }
            (_, Ty::Array(Arg::Unknown, _)) if is_blank => Ok((value.clone(), Shape::Nothing)),
            (_, Ty::Struct(def, _))
                if is_blank
                    && (!self.builder.env.types.is_complete(ty)
                        || self.enclosing.contains(def)) =>
            {
                Ok((value.clone(), Shape::Nothing))
            }
            (_, Ty::Array(..)) => self.declare_array(value, exposed),
            (_, Ty::Pod(_) | Ty::Struct(..)) => match value.identity() {
                Identity::Child(id) => {
                    let component = self.next_component();
                    self.children.store(&mut self.builder.trace, id, component, exposed);
                    self.parts.push(Part::Child(id));
                    Ok((value.clone(), Shape::Child))
                }
                _ => self.nest(|this| this.declare_entries(value, exposed)),
            },
            _ => Ok((value.clone(), Shape::Nothing)),
        }
    }

    fn declare_array(&mut self, value: &Value, exposed: bool) -> Result<(Value, Shape)> {
        let array = self.builder.open(value)?;
        let element_type = self.builder.env.types[array.ty].items().next().unwrap_or(TyId::UNKNOWN);
        let (mut items, mut runs) = (Vec::with_capacity(array.items.len()), Vec::new());
        for item in array.items.iter() {
            self.builder.charge(4)?;
            let (item, shape) = self.declare_typed(item, element_type, exposed)?;
            items.push(item);
            Run::push(&mut runs, shape);
        }
        Ok((Value::aggregate(array.ty, items), Shape::Array(runs)))
    }

    fn declare_entries(&mut self, value: &Value, exposed: bool) -> Result<(Value, Shape)> {
        let record = self.builder.open(value)?;
        let types = self.builder.env.entry_types(record.ty)?;
        let (span, depth) = (self.builder.env.span, self.enclosing.len());
        let (def, headings): (_, Vec<(Arc<str>, bool, _)>) =
            match &self.builder.env.types[record.ty] {
                Ty::Struct(def, _) => {
                    let members = self.builder.env.code.structs[*def].members.iter();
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
            return Err(components_too_deep(self.builder.env));
        }
        self.enclosing.extend(def);
        let identity = def.map_or(Identity::None, |_| Identity::Inlined(self.next_component()));

        let (mut items, mut entries) = (Vec::new(), Vec::new());
        for ((item, &ty), (name, public, span)) in
            record.items.iter().zip(types.iter()).zip(headings)
        {
            self.builder.env.span = span;
            let (item, shape) = self.declare_typed(item, ty, exposed && public)?;
            items.push(item);
            entries.push(Entry { name, public, shape });
        }
        self.builder.env.span = span;
        self.enclosing.truncate(depth);

        let shape = match def {
            Some(def) => Shape::Struct {
                name: self.builder.env.code.structs[def].name.clone(),
                members: entries,
            },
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
    ) -> Result<(Value, Shape)> {
        let actual = self.builder.env.type_of(value);
        if !self.builder.env.fits(declared, actual) {
            let message = "the value stored in this member has another size, type or template argument than declared";
            return Err(Error::new(
                Kind::Refusal,
                Diagnostic::error(self.builder.env.span, message),
            ));
        }
        match value {
            Value::Blank(_, made) if !self.builder.env.types.is_complete(actual) => {
                self.declare_value(&Value::Blank(declared, *made), exposed)
            }
            _ => self.declare_value(value, exposed),
        }
    }
}

/// What a parent sees of the declared struct `def`. Appends the signals in it to `outputs`, and
/// puts their positions in their places.
pub fn export(
    builder: &mut Builder,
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
        Value::Node(..) if !is_main => {
            Err(builder.env.refuse("a public integer depends on signals"))
        }
        Value::Aggregate(aggregate) => {
            let members = match builder.env.types[aggregate.ty] {
                Ty::Struct(owner, _) => &builder.env.code.structs[owner].members[..],
                _ => &[],
            };
            let items = aggregate.items.iter().enumerate().map(|(position, item)| {
                match members.get(position) {
                    Some(member) if !member.public => Ok(Value::Hidden(def)),
                    _ => export(builder, item, def, is_main, outputs),
                }
            });
            Ok(Value::aggregate(aggregate.ty, items.collect::<Result<Vec<_>>>()?))
        }
        other => Ok(other.clone()),
    }
}
