//! Combinations in which a variable can be replaced in time proportional to the terms that change.
//!
//! A combination stays in its sorted table until it first changes, and is a hash map from then on.
//! Merging sorted lists instead would be quadratic for a long sum whose variables go one by one.

use std::collections::hash_map::Entry;
use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use llzk_rows::linear::{Coeff, Coeffs, Table, Term, Var, variables};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A combination: a linear row, a side of a product, an output or a binding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line(u32);
entity_impl!(Line);

#[derive(Clone, Copy, PartialEq, Eq)]
struct EditId(u32);
entity_impl!(EditId);

#[derive(Clone, Copy)]
struct Header {
    /// How many times the file will have the combination.
    weight: u32,
    edit: PackedOption<EditId>,
}

#[derive(Clone, Default)]
struct Column {
    /// The weights of the lines that have the variable.
    uses: u64,
    /// Those lines, perhaps twice, and some that had it once.
    lines: SmallVec<[Line; 4]>,
}

pub struct Matrix {
    original: Table,
    headers: PrimaryMap<Line, Header>,
    edits: PrimaryMap<EditId, FxHashMap<Var, Coeff>>,
    /// The variables that may be replaced. Only they have columns.
    tracked: EntitySet<Var>,
    columns: SecondaryMap<Var, Column>,
    /// How many more weighted terms there are than were pushed, not counting constant ones.
    pub added_terms: i64,
}

impl Matrix {
    pub fn new(tracked: EntitySet<Var>) -> Self {
        Self {
            original: Table::default(),
            headers: PrimaryMap::new(),
            edits: PrimaryMap::new(),
            tracked,
            columns: SecondaryMap::new(),
            added_terms: 0,
        }
    }

    /// Moves a table in, given the weight of each combination. One of weight 0 is emptied, since it
    /// could grow for free and nothing reads it.
    pub fn push(&mut self, table: Table, weights: impl IntoIterator<Item = u32>) -> Range<usize> {
        let start = self.headers.len();
        self.headers.reserve(table.len());
        self.original.reserve_like(&table);
        for (terms, weight) in table.iter().zip(weights) {
            let terms = if weight == 0 { &[] } else { terms };
            let line = self.headers.push(Header { weight, edit: None.into() });
            self.original.push(terms);
            for term in terms.iter().filter(|term| self.tracked.contains(term.var)) {
                self.columns[term.var].add(line, weight);
            }
        }
        start..self.headers.len()
    }

    /// The lines that [`Self::push`] made of a table, as they are now.
    pub fn table(&self, lines: Range<usize>) -> Table {
        let (mut table, mut terms) = (Table::default(), Vec::new());
        for line in lines.map(Line::new) {
            self.read(line, &mut terms);
            table.push(&terms);
        }
        table
    }

    pub fn read(&self, line: Line, out: &mut Vec<Term>) {
        let Some(edit) = self.headers[line].edit.expand() else {
            return self.original[line.index()].clone_into(out);
        };
        out.clear();
        out.extend(self.edits[edit].iter().map(|(&var, &coeff)| Term { var, coeff }));
        out.sort_unstable_by_key(|term| term.var);
    }

    /// How many variables a line has.
    pub fn length(&self, line: Line) -> usize {
        match self.headers[line].edit.map(|edit| &self.edits[edit]) {
            Some(terms) => terms.len() - usize::from(terms.contains_key(&Var::ONE)),
            None => variables(&self.original[line.index()]).len(),
        }
    }

    fn has(&self, line: Line, var: Var) -> bool {
        match self.headers[line].edit.expand() {
            Some(edit) => self.edits[edit].contains_key(&var),
            None => self.original[line.index()].binary_search_by_key(&var, |it| it.var).is_ok(),
        }
    }

    pub fn uses(&self, var: Var) -> u64 {
        self.columns[var].uses
    }

    /// No fewer than the lines that have a variable.
    pub fn height(&self, var: Var) -> usize {
        self.columns[var].lines.len()
    }

    /// Whether solving a row for `pivot` adds at most `most` terms, even if none cancels. The row's
    /// own terms go, and a variable that a line has already takes no new term there.
    pub fn adds_at_most(&mut self, row: &[Term], pivot: Var, most: i64) -> bool {
        let row = variables(row);
        // In each line, the row's own included, the pivot gives way to the variables that it lacks.
        let elsewhere = self.uses(pivot) as i64 - 1;
        let worst = (row.len() as i64 - 2).saturating_mul(elsewhere) - row.len() as i64;
        if worst <= most {
            return true;
        }
        let mut lines = std::mem::take(&mut self.columns[pivot].lines);
        lines.sort_unstable();
        lines.dedup();
        lines.retain(|line| self.has(*line, pivot));
        let mut added = -elsewhere - row.len() as i64;
        let fits = lines.iter().all(|&line| {
            let lacking = row.iter().filter(|term| !self.has(line, term.var)).count();
            added += lacking as i64 * i64::from(self.headers[line].weight);
            added <= most
        });
        self.columns[pivot].lines = lines;
        fits
    }

    /// Empties a line of weight 1, whose terms are given.
    pub fn clear(&mut self, line: Line, terms: &[Term]) {
        for term in terms.iter().filter(|term| self.tracked.contains(term.var)) {
            self.columns[term.var].uses -= 1;
        }
        self.added_terms -= variables(terms).len() as i64;
        match self.headers[line].edit.expand() {
            Some(edit) => self.edits[edit] = FxHashMap::default(),
            None => self.headers[line].edit = self.edits.push(FxHashMap::default()).into(),
        }
    }

    /// Replaces a variable everywhere by a combination that does not have it.
    pub fn replace(&mut self, replaced: Var, definition: &[Term], coeffs: &mut Coeffs) {
        for line in std::mem::take(&mut self.columns[replaced]).lines {
            if !self.has(line, replaced) {
                continue;
            }
            let (edit, weight) = (self.edit(line, definition.len()), self.headers[line].weight);
            let terms = &mut self.edits[edit];
            let scale = terms.remove(&replaced).expect("the line has it");
            let mut added = -1;
            for &Term { var, coeff } in definition {
                let (coeff, counts) = (coeffs.mul(coeff, scale), i64::from(var != Var::ONE));
                let column = self.tracked.contains(var).then(|| &mut self.columns[var]);
                match terms.entry(var) {
                    Entry::Vacant(entry) => {
                        entry.insert(coeff);
                        column.into_iter().for_each(|column| column.add(line, weight));
                        added += counts;
                    }
                    Entry::Occupied(mut entry) => match coeffs.add(*entry.get(), coeff) {
                        Coeff::ZERO => {
                            entry.remove();
                            column.into_iter().for_each(|it| it.uses -= u64::from(weight));
                            added -= counts;
                        }
                        total => _ = entry.insert(total),
                    },
                }
            }
            self.added_terms += added * i64::from(weight);
        }
    }

    /// The line as a map, with room for more terms if it was not one yet.
    fn edit(&mut self, line: Line, room: usize) -> EditId {
        self.headers[line].edit.expand().unwrap_or_else(|| {
            let terms = &self.original[line.index()];
            let mut map = FxHashMap::default();
            map.reserve(terms.len() + room);
            map.extend(terms.iter().map(|term| (term.var, term.coeff)));
            let edit = self.edits.push(map);
            self.headers[line].edit = edit.into();
            edit
        })
    }
}

impl Column {
    fn add(&mut self, line: Line, weight: u32) {
        self.uses += u64::from(weight);
        self.lines.push(line);
    }
}
