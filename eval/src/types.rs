//! Types as the evaluator sees them: symbols resolved, and one array level for each dimension.

use std::sync::Arc;

use cranelift_entity::entity_impl;
use llzk_dialects::scalar::Sort;
use llzk_ir::field::Felt;
use llzk_ir::{AffineMap, Interner};

use crate::code::{Slot, StructId};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TyId(u32);
entity_impl!(TyId, "ty");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Scalar(Sort),
    Array(Arg, TyId),
    Pod(Box<[(Arc<str>, TyId)]>),
    Struct(StructId, Box<[Arg]>),
    /// A type parameter of the enclosing template.
    Var(Slot),
    /// A type parameter that nothing has bound.
    Unknown,
    /// Strings and `none`, which no computation depends on.
    Inert,
}

/// An array's length, or a template's argument.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    Int(i64),
    /// Only for numbers that `Int` cannot hold, so that equal numbers are equal arguments.
    Felt(Felt),
    Type(TyId),
    /// A parameter or expression of the enclosing template.
    Slot(Slot),
    Map(AffineMap),
    Unknown,
}

impl Arg {
    pub fn felt(value: Felt) -> Self {
        let small = value.to_u64().and_then(|word| word.try_into().ok());
        small.map_or(Self::Felt(value), Self::Int)
    }
}

impl Ty {
    pub fn args(&self) -> &[Arg] {
        match self {
            Self::Array(len, _) => std::slice::from_ref(len),
            Self::Struct(_, args) => args,
            _ => &[],
        }
    }

    /// An array's element type, or a pod's record types.
    pub fn items(&self) -> impl Iterator<Item = TyId> {
        let (element, records) = match self {
            Self::Array(_, element) => (Some(*element), &[][..]),
            Self::Pod(records) => (None, &records[..]),
            _ => (None, &[][..]),
        };
        element.into_iter().chain(records.iter().map(|record| record.1))
    }

    /// The types that this one mentions directly.
    fn inner(&self) -> impl Iterator<Item = TyId> {
        let args = self.args().iter().filter_map(|arg| match arg {
            Arg::Type(ty) => Some(*ty),
            _ => None,
        });
        self.items().chain(args)
    }
}

/// The interned types. A type's parts always have smaller ids than the type.
#[derive(Clone)]
pub struct Types {
    interner: Interner<TyId, Ty>,
    facts: Vec<Facts>,
}

#[derive(Clone, Copy)]
struct Facts {
    /// Mentions no template parameter and no affine map.
    resolved: bool,
    /// Resolved, and with nothing unknown.
    complete: bool,
    depth: usize,
    cells: Option<u32>,
}

impl TyId {
    pub const FELT: Self = Self(0);
    pub const UNKNOWN: Self = Self(1);
    pub const INERT: Self = Self(2);
}

impl Default for Types {
    fn default() -> Self {
        let mut types = Self { interner: Interner::default(), facts: Vec::new() };
        for ty in [Ty::Scalar(Sort::Felt), Ty::Unknown, Ty::Inert] {
            types.intern(ty);
        }
        types
    }
}

impl Types {
    pub fn intern(&mut self, ty: Ty) -> TyId {
        let id = self.interner.intern(ty);
        if id.0 as usize == self.facts.len() {
            let ty = &self.interner[id];
            let resolved = !matches!(ty, Ty::Var(_))
                && !ty.args().iter().any(|arg| matches!(arg, Arg::Slot(_) | Arg::Map(_)))
                && ty.inner().all(|inner| self.is_resolved(inner));
            let complete = resolved
                && *ty != Ty::Unknown
                && !ty.args().contains(&Arg::Unknown)
                && ty.inner().all(|inner| self.is_complete(inner));
            let depth = 1 + ty.inner().map(|inner| self.depth(inner)).max().unwrap_or(0);
            let items = ty.items().try_fold(0u32, |sum, item| sum.checked_add(self.cells(item)?));
            let cells = match *ty {
                Ty::Scalar(_) => Some(1),
                Ty::Pod(_) => items,
                Ty::Array(Arg::Int(len), _) => {
                    items.zip(len.try_into().ok()).and_then(|(each, len)| each.checked_mul(len))
                }
                _ => None,
            };
            self.facts.push(Facts { resolved, complete, depth, cells });
        }
        id
    }

    pub fn is_resolved(&self, ty: TyId) -> bool {
        self.facts[ty.0 as usize].resolved
    }

    pub fn is_complete(&self, ty: TyId) -> bool {
        self.facts[ty.0 as usize].complete
    }

    pub fn depth(&self, ty: TyId) -> usize {
        self.facts[ty.0 as usize].depth
    }

    pub(crate) fn len(&self) -> usize {
        self.facts.len()
    }

    /// How many scalars a value has, if it can lie in one array: it holds no struct, and its size is
    /// known.
    pub fn cells(&self, ty: TyId) -> Option<u32> {
        self.facts[ty.0 as usize].cells
    }
}

impl std::ops::Index<TyId> for Types {
    type Output = Ty;

    fn index(&self, ty: TyId) -> &Ty {
        &self.interner[ty]
    }
}
