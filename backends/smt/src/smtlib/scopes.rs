//! What the solver knows at a point of the script: `pop` and `reset` make it forget symbols.

use llzk_dialects::func::Func;
use llzk_ir::{Name, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::spelling;
use super::terms::Term;

/// The time between a `push` and its `pop`, or between resets. An inner one is greater.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope(u32);

/// Something that is declared where it is first needed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Declared {
    Function(Func),
    Sort { name: Name, arity: usize },
    Field(Type),
}

/// Levels that one `push` added. Only the last of them can hold anything.
struct Pushed {
    scope: Scope,
    levels: u32,
}

#[derive(Default)]
pub struct Scopes {
    /// The last scope that has begun.
    latest: Scope,
    outermost: Scope,
    pushed: Vec<Pushed>,
    /// The symbols that are taken, each with the last suffix that was tried on it.
    symbols: FxHashMap<String, u32>,
    numbered: u32,
    declared: FxHashMap<Declared, Term>,
    /// The assertions of the outermost scope.
    asserted: FxHashSet<Box<str>>,
}

impl Scopes {
    fn begin(&mut self) -> Scope {
        self.latest.0 += 1;
        self.latest
    }

    pub fn push(&mut self, levels: u32) {
        if levels > 0 {
            let scope = self.begin();
            self.pushed.push(Pushed { scope, levels });
        }
    }

    /// Whether there were so many levels.
    pub fn pop(&mut self, mut levels: u32) -> bool {
        while levels > 0 {
            let Some(last) = self.pushed.pop() else { return false };
            self.push(last.levels.saturating_sub(levels));
            levels = levels.saturating_sub(last.levels);
        }
        true
    }

    pub fn reset(&mut self) {
        let outermost = self.begin();
        *self = Self { latest: outermost, outermost, ..Self::default() };
    }

    /// Whether the solver has every symbol of a term.
    pub fn knows(&self, term: &Term) -> bool {
        term.needs.is_none_or(|scope| {
            scope == self.outermost
                || self.pushed.binary_search_by_key(&scope, |it| it.scope).is_ok()
        })
    }

    /// Whether a formula must be asserted, as it is not in force for good already.
    pub fn is_news(&mut self, formula: &str) -> bool {
        !self.pushed.is_empty() || self.asserted.insert(formula.into())
    }

    /// Takes a symbol that is as like `name` as it can be.
    pub fn symbol(&mut self, name: &str) -> String {
        let mut symbol = spelling::symbol(name);
        while let Some(suffix) = self.symbols.get_mut(&symbol) {
            *suffix += 1;
            symbol = format!("{symbol}_{suffix}");
        }
        self.symbols.insert(symbol.clone(), 1);
        symbol
    }

    /// Frees the symbol of a bound variable.
    pub fn release(&mut self, symbol: &str) {
        self.symbols.remove(symbol);
    }

    pub fn numbered(&mut self, stem: &str) -> String {
        self.numbered += 1;
        self.symbol(&format!("{stem}{}", self.numbered - 1))
    }

    /// A symbol that the current scope declares, as a term.
    pub fn declared(&self, symbol: String) -> Term {
        let scope = self.pushed.last().map_or(self.outermost, |last| last.scope);
        Term { text: symbol, needs: Some(scope) }
    }

    pub fn declare(&mut self, what: Declared, name: &str) -> Term {
        let symbol = self.symbol(name);
        let term = self.declared(symbol);
        self.declared.insert(what, term.clone());
        term
    }

    pub fn find(&self, what: Declared) -> Option<Term> {
        self.declared.get(&what).filter(|term| self.knows(term)).cloned()
    }
}
