//! A map that forgets what it learned inside a region.

use std::hash::Hash;

use rustc_hash::FxHashMap;

pub struct Scoped<K, V> {
    entries: FxHashMap<K, V>,
    /// For each open scope, what to restore at its end.
    scopes: Vec<Vec<(K, Option<V>)>>,
}

impl<K, V> Default for Scoped<K, V> {
    fn default() -> Self {
        Self { entries: FxHashMap::default(), scopes: Vec::new() }
    }
}

impl<K: Clone + Eq + Hash, V> Scoped<K, V> {
    pub fn get(&self, key: &K) -> Option<&V> {
        self.entries.get(key)
    }

    /// Gives the key a value, or none, until the end of the scope.
    pub fn set(&mut self, key: K, value: Option<V>) {
        let old = self.put(key.clone(), value);
        if let Some(scope) = self.scopes.last_mut() {
            scope.push((key, old));
        }
    }

    pub fn open(&mut self) {
        self.scopes.push(Vec::new());
    }

    pub fn close(&mut self) {
        for (key, old) in self.scopes.pop().into_iter().flatten().rev() {
            self.put(key, old);
        }
    }

    fn put(&mut self, key: K, value: Option<V>) -> Option<V> {
        match value {
            Some(value) => self.entries.insert(key, value),
            None => self.entries.remove(&key),
        }
    }
}
