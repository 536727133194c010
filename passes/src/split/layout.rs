//! The leaves of a type.

use std::ops::Range;

use llzk_dialects::structs::Member;
use llzk_ir::{Ir, Name, Type, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone)]
pub(crate) struct Leaf {
    pub ty: Type,
    /// The way to it, as it follows the name of an argument: `.x` or `[0][1]`.
    pub path: String,
    /// Which of the affine maps of the op that makes the aggregate give its leading sizes.
    pub maps: Range<usize>,
    /// For a leaf of a struct, its declaration.
    pub member: Option<Member>,
}

impl Leaf {
    pub fn new(ty: Type, path: String) -> Self {
        Self { ty, path, maps: 0..0, member: None }
    }

    /// Whether it is an array that has sizes but no elements.
    pub fn is_shape(&self, ir: &Ir) -> bool {
        matches!(ir[self.ty], TypeKind::Array { element, .. } if ir[element] == TypeKind::None)
    }
}

#[derive(Default)]
pub(crate) struct Layout {
    pub leaves: Vec<Leaf>,
    /// The leaves of each record or member.
    pub entries: FxHashMap<Name, Range<usize>>,
    /// The records or members that are themselves taken apart.
    pub nested: FxHashSet<Name>,
    /// For an array: each leaf is an array that holds one leaf of every element. Otherwise each
    /// leaf is an element.
    pub is_parallel: bool,
}

impl Layout {
    pub fn types(&self) -> impl Iterator<Item = Type> {
        self.leaves.iter().map(|leaf| leaf.ty)
    }

    /// Whether the leaves of one can stand for those of the other, given that the types unify.
    pub fn matches(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || self
                .leaves
                .iter()
                .map(|leaf| &leaf.path)
                .eq(other.leaves.iter().map(|leaf| &leaf.path))
    }
}
