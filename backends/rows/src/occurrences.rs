//! Which rows mention each variable.

use crate::linear::{Var, variables};
use crate::rows::Rows;
use cranelift_entity::EntityRef;

/// A row is listed once for each of its sides that has the variable.
pub struct Occurrences {
    starts: Vec<u32>,
    rows: Vec<u32>,
}

impl Occurrences {
    pub fn new(rows: &Rows, vars: usize) -> Self {
        Self::of(vars, || {
            let sides = rows.sides.iter().enumerate();
            sides.flat_map(|(side, terms)| {
                variables(terms).iter().map(move |term| (term.var, side / 3))
            })
        })
    }

    /// From pairs of a variable and the position of something that mentions it.
    pub fn of<I: Iterator<Item = (Var, usize)>>(vars: usize, pairs: impl Fn() -> I) -> Self {
        let mut starts = vec![0u32; vars + 2];
        pairs().for_each(|(var, _)| starts[var.index() + 2] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut rows = vec![0; starts[vars + 1] as usize];
        for (var, row) in pairs() {
            rows[starts[var.index() + 1] as usize] = row as u32;
            starts[var.index() + 1] += 1;
        }
        Self { starts, rows }
    }

    pub fn of_var(&self, var: Var) -> impl ExactSizeIterator<Item = usize> + '_ {
        self.rows[self.starts[var.index()] as usize..self.starts[var.index() + 1] as usize]
            .iter()
            .map(|&row| row as usize)
    }
}
