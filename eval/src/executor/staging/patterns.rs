//! What a routine knows of a value that passes in or out. The rest, its *holes*, travels as nodes.

use llzk_dialects::scalar::Sort;
use llzk_ir::field::Felt;

use crate::builder::Builder;
use crate::env::Nest;
use crate::error::{Kind, Result};
use crate::graph::NodeId;
use crate::hints::{Holds, Passed};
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

/// The pattern that keeps all that is known of a value that is not an object.
pub fn pattern_of(builder: &mut Builder, value: &Value) -> Result<Pattern> {
    let ty = builder.env.type_of(value);
    let is_packed = matches!(value, Value::Aggregate(it) if it.items.len() > MOST_PARTS);
    let mut room = match builder.env.types.cells(ty) {
        Some(_) if is_packed => 0,
        Some(_) => MOST_PARTS,
        None => usize::MAX,
    };
    let before = room;
    let pattern = pattern_within(builder, value, &mut room)?;
    builder.charge((before - room) as u64)?;
    Ok(pattern.unwrap_or(Pattern::Array(ty)))
}

/// `None` if the value has more parts than there is room for.
fn pattern_within(
    builder: &mut Builder,
    value: &Value,
    room: &mut usize,
) -> Result<Option<Pattern>> {
    Ok(Some(match value {
        Value::Blank(ty, _) => Pattern::Blank(*ty),
        Value::Small(sort, word) => Pattern::Small(*sort, *word),
        Value::Large(felt) => Pattern::Large(Box::new(**felt)),
        Value::Node(sort, _) => Pattern::Scalar(*sort),
        Value::Kept(ty, _) => Pattern::Array(*ty),
        Value::Aggregate(aggregate) => {
            let Some(rest) = room.checked_sub(aggregate.items.len()) else { return Ok(None) };
            *room = rest;
            let items = builder.nest(|builder| {
                let items = aggregate.items.iter().map(|item| pattern_within(builder, item, room));
                items.collect::<Result<Option<_>>>()
            })?;
            let Some(items) = items else { return Ok(None) };
            Pattern::Items(aggregate.ty, items)
        }
        Value::Object(_) | Value::Hidden(_) => {
            return Err(builder.env.unexpected(value, "a value"));
        }
    }))
}

/// The pattern that knows nothing but a type.
pub fn opaque_pattern(builder: &mut Builder, ty: TyId) -> Result<Pattern> {
    Ok(match builder.env.types[ty] {
        Ty::Scalar(sort) => Pattern::Scalar(sort),
        Ty::Inert => Pattern::Blank(ty),
        _ if !builder.env.types.is_complete(ty) => {
            return Err(builder.env.cells(ty).expect_err("it has no size"));
        }
        _ if builder.env.types.cells(ty).is_some_and(|it| it as usize >= FEWEST_PACKED) => {
            Pattern::Array(ty)
        }
        _ => {
            let model = builder.open(&Value::Blank(ty, builder.env.span))?;
            let types: Vec<TyId> =
                model.items.iter().map(|item| builder.env.type_of(item)).collect();
            let items = builder
                .nest(|builder| types.into_iter().map(|ty| opaque_pattern(builder, ty)).collect());
            Pattern::Items(ty, items?)
        }
    })
}

/// Makes `pattern` fit the values of `other` too, and says whether that changed it.
pub fn widen(builder: &mut Builder, pattern: &mut Pattern, other: &Pattern) -> Result<bool> {
    use Pattern::*;
    let blank = Blank(TyId::INERT);
    let mismatch = |builder: &Builder| {
        builder.env.error(Kind::Unsized, "the size of a value here depends on signals")
    };
    if pattern.ty().zip(other.ty()).is_some_and(|(ours, theirs)| !builder.env.fits(ours, theirs)) {
        return Err(mismatch(builder));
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
                .try_fold(false, |any, it| Ok(widen(builder, it, &blank)? | any));
        }
        (Items(_, items), Items(_, others)) if items.len() == others.len() => {
            let mut pairs = items.iter_mut().zip(others);
            return builder.nest(|builder| {
                pairs.try_fold(false, |any, (a, b)| Ok(widen(builder, a, b)? | any))
            });
        }
        (Blank(_), Items(..)) => {
            let mut wider = other.clone();
            widen(builder, &mut wider, &blank)?;
            wider
        }
        (Blank(_) | Items(..), Array(ty)) => Array(*ty),
        (ours @ (Blank(_) | Small(..) | Large(_)), Blank(_) | Small(..) | Large(_) | Scalar(_)) => {
            Scalar(ours.sort().or(other.sort()).unwrap_or(Sort::Felt))
        }
        _ => return Err(mismatch(builder)),
    };
    *pattern = wider;
    Ok(true)
}

/// Has the arrays that were packed after they came in as `value` come in packed, and says whether
/// there were any. Otherwise every call, or every turn of a loop, would pack them again.
pub fn keep_packed(builder: &Builder, pattern: &mut Pattern, value: &Value) -> bool {
    let (Pattern::Items(ty, _), Value::Aggregate(aggregate)) = (&*pattern, value) else {
        return false;
    };
    if builder.trace.kept.has_packed(aggregate) && pattern.holes() >= FEWEST_PACKED {
        *pattern = Pattern::Array(*ty);
        return true;
    }
    let Pattern::Items(_, items) = pattern else { return false };
    let parts = items.iter_mut().zip(aggregate.items.iter());
    parts.fold(false, |any, (pattern, part)| keep_packed(builder, pattern, part) | any)
}

/// Appends the nodes in the holes of a value that fits the pattern.
pub fn send(
    builder: &mut Builder,
    pattern: &Pattern,
    value: &Value,
    holes: &mut Vec<Passed>,
) -> Result<()> {
    match (pattern, value) {
        (Pattern::Blank(_) | Pattern::Small(..) | Pattern::Large(_), _) => {}
        (&Pattern::Scalar(sort), _) => {
            holes.push(Passed { node: builder.stored_node(value)?, holds: Holds::Scalar(sort) });
        }
        (&Pattern::Array(ty), _) => {
            holes.push(Passed { node: builder.pack(value, ty)?, holds: Holds::Array })
        }
        (Pattern::Items(_, items), Value::Blank(..)) => {
            items.iter().try_for_each(|item| send(builder, item, value, holes))?;
        }
        (Pattern::Items(_, items), _) => {
            let aggregate = builder.open(value)?;
            if aggregate.items.len() != items.len() {
                return Err(builder.env.unexpected(value, "an array of another size"));
            }
            let mut parts = items.iter().zip(aggregate.items.iter());
            builder.nest(|builder| {
                parts.try_for_each(|(item, part)| send(builder, item, part, holes))
            })?;
        }
    }
    Ok(())
}

/// The inverse of [`send`].
pub fn receive(
    builder: &mut Builder,
    pattern: &Pattern,
    next: &mut impl FnMut(&mut Builder, Holds) -> NodeId,
) -> Value {
    match *pattern {
        Pattern::Blank(ty) => Value::Blank(ty, builder.env.span),
        Pattern::Small(sort, word) => Value::Small(sort, word),
        Pattern::Large(ref felt) => Value::known(Sort::Felt, **felt),
        Pattern::Scalar(sort) => {
            let node = next(builder, Holds::Scalar(sort));
            builder.value(sort, node)
        }
        Pattern::Array(ty) => Value::Kept(ty, next(builder, Holds::Array)),
        Pattern::Items(ty, ref items) => {
            builder.env.budget.spend(items.len() as u64);
            Value::aggregate(
                ty,
                Vec::from_iter(items.iter().map(|item| receive(builder, item, next))),
            )
        }
    }
}
