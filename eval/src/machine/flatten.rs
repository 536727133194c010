//! Taking values apart into scalars, and putting them together again.

use llzk_dialects::scalar::Sort;
use llzk_ir::Span;

use super::Machine;
use crate::error::Result;
use crate::graph::NodeId;
use crate::types::{Ty, TyId};
use crate::value::Value;

impl Machine<'_> {
    /// Visits the scalars of a value that is not an object, checking that it has the type `ty`.
    pub(super) fn for_each_scalar(
        &mut self,
        value: &Value,
        ty: TyId,
        visit: &mut impl FnMut(&mut Self, &Value) -> Result<()>,
    ) -> Result<()> {
        match self.types[ty] {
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
                    return Err(self.refuse(format!(
                        "an array of {found} is used where one of {wanted} is needed"
                    )));
                }
                self.charge(found as u64)?;
                self.nest(|this| {
                    aggregate.items.iter().zip(model.items.iter()).try_for_each(|(item, model)| {
                        let ty = this.type_of(model);
                        this.for_each_scalar(item, ty, visit)
                    })
                })
            }
        }
    }

    /// Appends the scalars of a value that is not an object.
    pub(super) fn flatten(
        &mut self,
        value: &Value,
        ty: TyId,
        nodes: &mut Vec<NodeId>,
    ) -> Result<()> {
        self.for_each_scalar(value, ty, &mut |this, scalar| {
            this.node(scalar).map(|node| nodes.push(node))
        })
    }

    /// The inverse of [`Self::for_each_scalar`]: a value of type `ty` from its scalars.
    pub(super) fn assemble(
        &mut self,
        ty: TyId,
        next: &mut impl FnMut(&mut Self, Sort) -> Value,
    ) -> Result<Value> {
        match self.types[ty] {
            Ty::Scalar(sort) => Ok(next(self, sort)),
            Ty::Inert | Ty::Unknown | Ty::Var(_) => Ok(Value::Blank(ty, self.span)),
            _ => {
                let model = self.open(&Value::Blank(ty, Span::UNKNOWN))?;
                self.charge(model.items.len() as u64)?;
                let items = self.nest(|this| {
                    let items = model.items.iter().map(|model| {
                        let ty = this.type_of(model);
                        this.assemble(ty, next)
                    });
                    items.collect::<Result<Vec<_>>>()
                })?;
                Ok(Value::aggregate(ty, items))
            }
        }
    }
}
