//! What a routine knows of a value that passes in or out. The rest, its *holes*, travels as nodes.

use llzk_dialects::scalar::Sort;
use llzk_ir::field::Felt;

use crate::error::{Kind, Result};
use crate::graph::NodeId;
use crate::hints::{Holds, Passed};
use crate::machine::Machine;
use crate::types::{Ty, TyId};
use crate::value::Value;

/// An aggregate with more written parts than this travels as one array, so that passing it costs the
/// same whatever its size.
const MOST_PARTS: usize = 4096;
/// Fewer holes than this are as quick to pass one by one, even if the routine then packs them.
const FEWEST_PACKED: usize = 16;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Pattern {
    /// Nothing has written it, so it is zeros in whatever shape is needed.
    Blank(TyId),
    Small(Sort, u64),
    Large(Box<Felt>),
    /// A hole.
    Scalar(Sort),
    /// A hole for a kept array.
    Array(TyId),
    Items(TyId, Box<[Pattern]>),
}

impl Pattern {
    pub fn sort(&self) -> Option<Sort> {
        match *self {
            Self::Small(sort, _) | Self::Scalar(sort) => Some(sort),
            Self::Large(_) => Some(Sort::Felt),
            _ => None,
        }
    }

    /// The type of an aggregate or a blank, if it has one.
    fn ty(&self) -> Option<TyId> {
        match *self {
            Self::Blank(TyId::INERT | TyId::UNKNOWN) => None,
            Self::Blank(ty) | Self::Array(ty) | Self::Items(ty, _) => Some(ty),
            _ => None,
        }
    }

    pub fn holes(&self) -> usize {
        match self {
            Self::Scalar(_) | Self::Array(_) => 1,
            Self::Items(_, items) => items.iter().map(Self::holes).sum(),
            _ => 0,
        }
    }
}

impl Machine<'_> {
    /// The pattern that keeps all that is known of a value that is not an object.
    pub(super) fn pattern(&mut self, value: &Value) -> Result<Pattern> {
        let ty = self.type_of(value);
        let is_packed = matches!(value, Value::Aggregate(it) if it.items.len() > MOST_PARTS);
        let mut room = match self.types.cells(ty) {
            Some(_) if is_packed => 0,
            Some(_) => MOST_PARTS,
            None => usize::MAX,
        };
        let before = room;
        let pattern = self.pattern_within(value, &mut room)?;
        self.charge((before - room) as u64)?;
        Ok(pattern.unwrap_or(Pattern::Array(ty)))
    }

    /// `None` if the value has more parts than there is room for.
    fn pattern_within(&mut self, value: &Value, room: &mut usize) -> Result<Option<Pattern>> {
        Ok(Some(match value {
            Value::Blank(ty, _) => Pattern::Blank(*ty),
            Value::Small(sort, word) => Pattern::Small(*sort, *word),
            Value::Large(felt) => Pattern::Large(Box::new(**felt)),
            Value::Node(sort, _) => Pattern::Scalar(*sort),
            Value::Kept(ty, _) => Pattern::Array(*ty),
            Value::Aggregate(aggregate) => {
                let Some(rest) = room.checked_sub(aggregate.items.len()) else { return Ok(None) };
                *room = rest;
                let items = self.nest(|this| {
                    let items = aggregate.items.iter().map(|item| this.pattern_within(item, room));
                    items.collect::<Result<Option<_>>>()
                })?;
                let Some(items) = items else { return Ok(None) };
                Pattern::Items(aggregate.ty, items)
            }
            Value::Object(_) | Value::Hidden(_) => return Err(self.unexpected(value, "a value")),
        }))
    }

    /// The pattern that knows nothing but a type.
    pub(super) fn opaque_pattern(&mut self, ty: TyId) -> Result<Pattern> {
        Ok(match self.types[ty] {
            Ty::Scalar(sort) => Pattern::Scalar(sort),
            Ty::Inert => Pattern::Blank(ty),
            _ if !self.types.is_complete(ty) => {
                return Err(self.cells(ty).expect_err("it has no size"));
            }
            _ if self.types.cells(ty).is_some_and(|it| it as usize >= FEWEST_PACKED) => {
                Pattern::Array(ty)
            }
            _ => {
                let model = self.open(&Value::Blank(ty, self.span))?;
                let types: Vec<TyId> = model.items.iter().map(|item| self.type_of(item)).collect();
                let items =
                    self.nest(|this| types.into_iter().map(|ty| this.opaque_pattern(ty)).collect());
                Pattern::Items(ty, items?)
            }
        })
    }

    /// Makes `pattern` fit the values of `other` too, and says whether that changed it.
    pub(super) fn widen(&mut self, pattern: &mut Pattern, other: &Pattern) -> Result<bool> {
        use Pattern::*;
        let blank = Blank(TyId::INERT);
        let mismatch =
            |this: &Self| this.error(Kind::Unsized, "the size of a value here depends on signals");
        if pattern.ty().zip(other.ty()).is_some_and(|(ours, theirs)| !self.fits(ours, theirs)) {
            return Err(mismatch(self));
        }
        let wider = match (&mut *pattern, other) {
            (Blank(TyId::INERT | TyId::UNKNOWN), Blank(_) | Small(_, 0))
                if other.ty().is_some() || other.sort().is_some() =>
            {
                other.clone()
            }
            (Blank(_) | Small(_, 0) | Scalar(_) | Array(_), Blank(_)) | (Blank(_), Small(_, 0)) => {
                return Ok(false);
            }
            (Small(_, a), Small(_, b)) if a == b => return Ok(false),
            (Large(a), Large(b)) if a == b => return Ok(false),
            (Scalar(_), Small(..) | Large(_) | Scalar(_)) => return Ok(false),
            (Array(_), Array(_) | Items(..)) => return Ok(false),
            (Items(_, items), Blank(_)) => {
                return items
                    .iter_mut()
                    .try_fold(false, |any, it| Ok(self.widen(it, &blank)? | any));
            }
            (Items(_, items), Items(_, others)) if items.len() == others.len() => {
                let mut pairs = items.iter_mut().zip(others);
                return self
                    .nest(|this| pairs.try_fold(false, |any, (a, b)| Ok(this.widen(a, b)? | any)));
            }
            (Blank(_), Items(..)) => {
                let mut wider = other.clone();
                self.widen(&mut wider, &blank)?;
                wider
            }
            (Blank(_) | Items(..), Array(ty)) => Array(*ty),
            (
                ours @ (Blank(_) | Small(..) | Large(_)),
                Blank(_) | Small(..) | Large(_) | Scalar(_),
            ) => Scalar(ours.sort().or(other.sort()).unwrap_or(Sort::Felt)),
            _ => return Err(mismatch(self)),
        };
        *pattern = wider;
        Ok(true)
    }

    /// Has the arrays that were packed after they came in as `value` come in packed, and says whether
    /// there were any. Otherwise every call, or every turn of a loop, would pack them again.
    pub(super) fn keep_packed(&self, pattern: &mut Pattern, value: &Value) -> bool {
        let (Pattern::Items(ty, _), Value::Aggregate(aggregate)) = (&*pattern, value) else {
            return false;
        };
        if self.trace.kept.has_packed(aggregate) && pattern.holes() >= FEWEST_PACKED {
            *pattern = Pattern::Array(*ty);
            return true;
        }
        let Pattern::Items(_, items) = pattern else { return false };
        let parts = items.iter_mut().zip(aggregate.items.iter());
        parts.fold(false, |any, (pattern, part)| self.keep_packed(pattern, part) | any)
    }

    /// Appends the nodes in the holes of a value that fits the pattern.
    pub(super) fn send(
        &mut self,
        pattern: &Pattern,
        value: &Value,
        holes: &mut Vec<Passed>,
    ) -> Result<()> {
        match (pattern, value) {
            (Pattern::Blank(_) | Pattern::Small(..) | Pattern::Large(_), _) => {}
            (&Pattern::Scalar(sort), _) => {
                holes.push(Passed { node: self.stored_node(value)?, holds: Holds::Scalar(sort) });
            }
            (&Pattern::Array(ty), _) => {
                holes.push(Passed { node: self.pack(value, ty)?, holds: Holds::Array })
            }
            (Pattern::Items(_, items), Value::Blank(..)) => {
                items.iter().try_for_each(|item| self.send(item, value, holes))?;
            }
            (Pattern::Items(_, items), _) => {
                let aggregate = self.open(value)?;
                if aggregate.items.len() != items.len() {
                    return Err(self.unexpected(value, "an array of another size"));
                }
                let mut parts = items.iter().zip(aggregate.items.iter());
                self.nest(|this| parts.try_for_each(|(item, part)| this.send(item, part, holes)))?;
            }
        }
        Ok(())
    }

    /// The inverse of [`Self::send`].
    pub(super) fn receive(
        &mut self,
        pattern: &Pattern,
        next: &mut impl FnMut(&mut Self, Holds) -> NodeId,
    ) -> Value {
        match *pattern {
            Pattern::Blank(ty) => Value::Blank(ty, self.span),
            Pattern::Small(sort, word) => Value::Small(sort, word),
            Pattern::Large(ref felt) => Value::known(Sort::Felt, **felt),
            Pattern::Scalar(sort) => {
                let node = next(self, Holds::Scalar(sort));
                self.value(sort, node)
            }
            Pattern::Array(ty) => Value::Kept(ty, next(self, Holds::Array)),
            Pattern::Items(ty, ref items) => {
                self.budget.steps += items.len() as u64;
                Value::aggregate(
                    ty,
                    Vec::from_iter(items.iter().map(|item| self.receive(item, next))),
                )
            }
        }
    }
}
