//! Taking aggregates apart: one splitter for pods, arrays and inlined structs.
//!
//! A [`Layout`] lists the leaves of a type. A [`Plan`] says which members, signatures and values
//! dissolve into their leaves. The [`Splitter`] then walks each function once, keeping each leaf of
//! each dissolved value in a cell; cells that a branch or loop changes become its results.

mod arrays;
mod boundary;
mod cells;
mod layout;
mod pods;
mod splitter;
mod survey;

use std::rc::Rc;

pub use arrays::{ArrayToScalar, Sroa};
pub(crate) use boundary::{Signature, split_member};
pub(crate) use layout::{Layout, Leaf};
use llzk_dialects::function::FuncDef;
use llzk_dialects::structs::Member;
use llzk_ir::{Name, Type, Value};
pub use pods::PodToScalar;
use rustc_hash::{FxHashMap, FxHashSet};
pub(crate) use splitter::Splitter;

#[derive(Default)]
pub(crate) struct Plan {
    pub layouts: FxHashMap<Type, Rc<Layout>>,
    /// The values that dissolve.
    pub values: FxHashSet<Value>,
    /// The pods read from an array that can be taken as copies.
    pub snapshots: FxHashSet<Value>,
    /// The members that have been split, with the names of those that took their place.
    pub members: FxHashMap<Member, Vec<Name>>,
    pub signatures: FxHashMap<FuncDef, Rc<Signature>>,
}
