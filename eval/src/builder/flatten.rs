//! Taking values apart into scalars, and making values scalar by scalar.

use llzk_dialects::scalar::Sort;
use llzk_ir::Span;

use super::Builder;
use crate::code::GlobalId;
use crate::env::{Nest, Unwritten};
use crate::error::{Kind, Result};
use crate::graph::{Node, NodeId};
use crate::types::{Ty, TyId};
use crate::value::Value;

impl Builder<'_, '_> {
    /// New storage of a resolved type.
    pub fn allocate(&mut self, ty: TyId) -> Result<Value> {
        let Unwritten::Random { seed } = self.env.unwritten else {
            return Ok(Value::Blank(ty, self.env.span));
        };
        if !self.env.types.is_complete(ty) {
            return Ok(Value::Blank(ty, self.env.span));
        }
        let mut random = fastrand::Rng::with_seed(seed);
        let value = self.assemble(ty, &mut |this, sort| match sort {
            Sort::Felt => {
                Value::known(sort, this.env.field.reduce([(); 4].map(|()| random.u64(..)).into()))
            }
            Sort::Int(width) => Value::Small(sort, width.truncate(random.u64(..))),
        });
        self.env.unwritten = Unwritten::Random { seed: random.get_seed() };
        value
    }

    /// Visits the scalars of a value that is not an object, checking that it has the type `ty`.
    pub fn for_each_scalar(
        &mut self,
        value: &Value,
        ty: TyId,
        visit: &mut impl FnMut(&mut Self, &Value) -> Result<()>,
    ) -> Result<()> {
        match self.env.types[ty] {
            Ty::Scalar(_) => visit(self, value),
            Ty::Inert => Ok(()),
            Ty::Unknown | Ty::Var(_) if matches!(value, Value::Blank(..)) => Ok(()),
            _ => {
                let model = self.open(&Value::Blank(ty, Span::UNKNOWN))?;
                let aggregate = match value {
                    Value::Blank(_, made) => self.open(&Value::Blank(ty, *made))?,
                    _ => self.open(value)?,
                };
                let (found, wanted) = (aggregate.items.len(), model.items.len());
                if found != wanted {
                    return Err(self.env.refuse(format!(
                        "an array of {found} is used where one of {wanted} is needed"
                    )));
                }
                self.charge(found as u64)?;
                self.nest(|this| {
                    aggregate.items.iter().zip(model.items.iter()).try_for_each(|(item, model)| {
                        let ty = this.env.type_of(model);
                        this.for_each_scalar(item, ty, visit)
                    })
                })
            }
        }
    }

    /// Appends the scalars of a value that is not an object.
    pub fn flatten(&mut self, value: &Value, ty: TyId, nodes: &mut Vec<NodeId>) -> Result<()> {
        self.for_each_scalar(value, ty, &mut |this, scalar| {
            this.node(scalar).map(|node| nodes.push(node))
        })
    }

    /// The inverse of [`Self::for_each_scalar`]: a value of type `ty` from its scalars.
    pub fn assemble(
        &mut self,
        ty: TyId,
        next: &mut impl FnMut(&mut Self, Sort) -> Value,
    ) -> Result<Value> {
        match self.env.types[ty] {
            Ty::Scalar(sort) => Ok(next(self, sort)),
            Ty::Inert | Ty::Unknown | Ty::Var(_) => Ok(Value::Blank(ty, self.env.span)),
            _ => {
                let model = self.open(&Value::Blank(ty, Span::UNKNOWN))?;
                self.charge(model.items.len() as u64)?;
                let items = self.nest(|this| {
                    let items = model.items.iter().map(|model| {
                        let ty = this.env.type_of(model);
                        this.assemble(ty, next)
                    });
                    items.collect::<Result<Vec<_>>>()
                })?;
                Ok(Value::aggregate(ty, items))
            }
        }
    }

    pub fn initial_value(&mut self, id: GlobalId) -> Result<Value> {
        if let Some(value) = self.env.initial_values.get(&id) {
            return Ok(value.clone());
        }
        let global = &self.env.code.globals[id];
        self.env.checked_size(global.ty)?;
        let Some(initial) = &global.initial else {
            return Ok(Value::Blank(global.ty, self.env.span));
        };
        let mut scalars = initial.iter();
        let mut missing = false;
        let value = self.assemble(global.ty, &mut |_, sort: Sort| {
            let scalar = scalars.next();
            missing |= scalar.is_none();
            Value::known(sort, scalar.copied().unwrap_or_default())
        })?;
        if missing || scalars.next().is_some() {
            return Err(self.env.refuse("the global's initial value does not fill its type"));
        }
        self.env.initial_values.insert(id, value.clone());
        Ok(value)
    }

    /// In `@constrain`, a value that witness code gave. Nothing binds it, so no constraint may use it.
    pub fn obscure(&mut self, value: &Value) -> Result<Value> {
        let value = self.load(value, &[])?;
        let ty = self.env.type_of(&value);
        match self.env.types[ty] {
            Ty::Scalar(sort) => {
                let honest = self.stored_node(&value)?;
                let node = self.trace.graph.push(Node::Hinted(honest));
                self.trace.graph.set_origin(node, self.env.span);
                Ok(Value::Node(sort, node))
            }
            Ty::Inert | Ty::Unknown | Ty::Var(_) => Ok(value),
            _ if !self.env.types.is_complete(ty) && matches!(value, Value::Blank(..)) => {
                Err(self.env.error(
                    Kind::Unsized,
                    "this depends on signals, and the size of a result is not known",
                ))
            }
            _ => {
                let aggregate = self.open(&value)?;
                self.charge(aggregate.items.len() as u64)?;
                let items: Vec<_> =
                    self.nest(|this| aggregate.items.iter().map(|it| this.obscure(it)).collect())?;
                Ok(Value::aggregate(ty, items))
            }
        }
    }
}
