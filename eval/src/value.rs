//! The values that the evaluator computes with.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use llzk_dialects::scalar::Sort;
use llzk_ir::Span;
use llzk_ir::field::Felt;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::code::StructId;
use crate::graph::{EffectId, NodeId};
use crate::shape::ComponentId;
use crate::types::TyId;
use crate::vector::Vector;

pub type Values = SmallVec<[Value; 4]>;

/// Cloning a value copies it, except for an [`Object`].
#[derive(Clone)]
pub enum Value {
    /// A known scalar that fits a word.
    Small(Sort, u64),
    /// A known field element that does not.
    Large(Rc<Felt>),
    /// A scalar that depends on signals.
    Node(Sort, NodeId),
    /// A value of any type that nothing has written, and where it was made.
    Blank(TyId, Span),
    Aggregate(Rc<Aggregate>),
    /// An array or a pod that the witness program holds whole, and the node for that.
    Kept(TyId, NodeId),
    /// Only in registers. An aggregate becomes an object when it is first written or named twice.
    Object(Rc<Object>),
    /// A private member of a child of this struct.
    Hidden(StructId),
}

/// One level of an array, a pod or a struct.
#[derive(Clone)]
pub struct Aggregate {
    pub ty: TyId,
    pub identity: Identity,
    pub items: Vector<Value>,
}

/// Which subcomponent a struct value is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Identity {
    None,
    Child(EffectId),
    Inlined(ComponentId),
}

/// Mutable storage that several registers can name.
pub type Object = RefCell<Storage>;

pub enum Storage {
    Own(Owner),
    /// A pod that is an element of an array, whose storage is `Own`.
    Element {
        array: Rc<Object>,
        path: Path,
    },
    /// Exactly one of the conditions holds. None of the objects is itself an `Either` when listed.
    Either(Vec<Alternative>),
    /// An element of an array that the hint at this place may have overwritten.
    Lost(Span),
}

/// An object, and the condition under which it is the one that is meant.
#[derive(Clone)]
pub struct Alternative {
    pub meant: NodeId,
    pub object: Rc<Object>,
}

pub struct Owner {
    pub content: Value,
    /// The branch arm that last saved the content, to undo its writes.
    pub saved_in: ArmId,
    pub elements: Option<Box<Elements>>,
}

/// The `Element` objects that point into one array.
#[derive(Default)]
pub struct Elements {
    pub by_path: FxHashMap<Path, Weak<Object>>,
    pub any_depend_on_signals: bool,
}

/// One run of one arm of a branch on a signal. The default is outside any.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ArmId(pub u64);

pub type Path = SmallVec<[Subscript; 3]>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subscript {
    At(u64),
    Signal(NodeId),
}

impl Value {
    /// What registers hold before they are defined.
    pub const EMPTY: Self = Self::Blank(TyId::INERT, Span::UNKNOWN);

    #[inline]
    pub fn known(sort: Sort, value: Felt) -> Self {
        value.to_u64().map_or_else(|| Self::Large(Rc::new(value)), |word| Self::Small(sort, word))
    }

    pub fn aggregate(ty: TyId, items: impl Into<Vector<Self>>) -> Self {
        Self::Aggregate(Rc::new(Aggregate { ty, identity: Identity::None, items: items.into() }))
    }

    #[inline]
    pub fn as_known(&self) -> Option<Felt> {
        match self {
            Self::Small(_, word) => Some((*word).into()),
            Self::Large(felt) => Some(**felt),
            _ => None,
        }
    }

    /// Whether this is [`Self::EMPTY`], or else something that no computation depends on.
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Blank(TyId::INERT, _))
    }

    /// Whether a value that is not an object is free of signals.
    pub fn is_known(&self) -> bool {
        match self {
            Self::Node(..) | Self::Kept(..) => false,
            Self::Aggregate(aggregate) => aggregate.items.iter().all(Self::is_known),
            _ => true,
        }
    }

    /// The sort of a scalar that has been written.
    pub fn sort(&self) -> Option<Sort> {
        match self {
            Self::Small(sort, _) | Self::Node(sort, _) => Some(*sort),
            Self::Large(_) => Some(Sort::Felt),
            _ => None,
        }
    }

    pub fn identity(&self) -> Identity {
        match self {
            Self::Aggregate(aggregate) => aggregate.identity,
            _ => Identity::None,
        }
    }

    /// True only if the values are surely equal; it does not look inside aggregates.
    pub fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Small(_, a), Self::Small(_, b)) => a == b,
            (Self::Large(a), Self::Large(b)) => a == b,
            (Self::Node(_, a), Self::Node(_, b)) | (Self::Kept(_, a), Self::Kept(_, b)) => a == b,
            (Self::Blank(a, _), Self::Blank(b, _)) => a == b,
            (Self::Aggregate(a), Self::Aggregate(b)) => Rc::ptr_eq(a, b),
            (Self::Object(a), Self::Object(b)) => Rc::ptr_eq(a, b),
            (Self::Hidden(a), Self::Hidden(b)) => a == b,
            _ => false,
        }
    }
}

pub fn new_object(content: Value) -> Rc<Object> {
    Rc::new(RefCell::new(Storage::Own(Owner {
        content,
        saved_in: ArmId::default(),
        elements: None,
    })))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_value_is_two_words() {
        assert_eq!(size_of::<super::Value>(), 16);
    }
}
