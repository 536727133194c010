//! Interning: equal contents get equal ids.

use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::Index;

use cranelift_entity::{EntityRef, entity_impl};
use indexmap::{Equivalent, IndexSet};
use rustc_hash::FxBuildHasher;

use crate::Ir;

/// A set of `T` whose members are named by ids of type `K`, in order of first appearance.
#[derive(Clone, Debug)]
pub struct Interner<K, T> {
    items: IndexSet<T, FxBuildHasher>,
    key: PhantomData<K>,
}

impl<K, T> Default for Interner<K, T> {
    fn default() -> Self {
        Self { items: IndexSet::default(), key: PhantomData }
    }
}

impl<K: EntityRef, T: Hash + Eq> Interner<K, T> {
    pub fn intern(&mut self, item: T) -> K {
        K::new(self.items.insert_full(item).0)
    }

    /// Like [`Self::intern`], but allocates only for an item not seen before.
    pub fn intern_borrowed<'a, Q>(&mut self, item: &'a Q) -> K
    where
        Q: Hash + Equivalent<T> + ?Sized,
        T: From<&'a Q>,
    {
        self.find(item).unwrap_or_else(|| self.intern(item.into()))
    }

    pub fn find<Q: Hash + Equivalent<T> + ?Sized>(&self, item: &Q) -> Option<K> {
        self.items.get_index_of(item).map(K::new)
    }

    /// Every item, in id order.
    /// Forgets all but the first items. The keys of the others must not be used again.
    pub fn truncate(&mut self, len: usize) {
        self.items.truncate(len);
    }

    pub fn items(&self) -> impl ExactSizeIterator<Item = &T> {
        self.items.iter()
    }
}

impl<K: EntityRef, T> Index<K> for Interner<K, T> {
    type Output = T;

    fn index(&self, key: K) -> &T {
        &self.items[key.index()]
    }
}

/// An interned string: a symbol, attribute or record name, or a string literal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name(u32);
entity_impl!(Name, "name");

/// An interned symbol path such as `@Template::@Struct::@compute`. Never empty.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Path(u32);
entity_impl!(Path, "path");

impl Ir {
    pub fn name(&mut self, text: &str) -> Name {
        self.names.intern_borrowed(text)
    }

    /// The name with this text, if anything in the IR has used it.
    pub fn find_name(&self, text: &str) -> Option<Name> {
        self.names.find(text)
    }

    pub fn path(&mut self, segments: &[Name]) -> Path {
        debug_assert!(!segments.is_empty());
        self.paths.intern_borrowed(segments)
    }

    /// The last segment of a path.
    pub fn leaf(&self, path: Path) -> Name {
        self[path][self[path].len() - 1]
    }
}

impl Index<Name> for Ir {
    type Output = str;

    fn index(&self, name: Name) -> &str {
        &self.names[name]
    }
}

impl Index<Path> for Ir {
    type Output = [Name];

    fn index(&self, path: Path) -> &[Name] {
        &self.paths[path]
    }
}
