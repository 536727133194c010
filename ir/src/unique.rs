//! Keeping apart things that ask for the same name.

use rustc_hash::FxHashMap;

/// The names that are taken, each with the last suffix that was tried on it.
#[derive(Default)]
pub struct UniqueNames(FxHashMap<String, u32>);

impl UniqueNames {
    pub fn reserve(&mut self, name: &str) {
        self.0.entry(name.to_owned()).or_default();
    }

    /// Takes `wanted`, with a number after it if it is taken already.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.0.contains_key(&name) {
            let suffix = self.0.entry(wanted.to_owned()).or_default();
            *suffix += 1;
            name = format!("{wanted}_{suffix}");
        }
        self.0.insert(name.clone(), 0);
        name
    }
}
