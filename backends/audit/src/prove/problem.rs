//! One unit as the prover sees it: rows, and rules that stand for its children.
//!
//! Leaving rows out only lets more solutions in, so what is proved here holds in the whole system.

use cranelift_entity::{EntityRef, EntitySet};
use llzk_r1cs::Library;
use llzk_rows::linear::{Coeff, Coeffs, Sum, Table, Term, Var, variables};
use llzk_rows::rows::{Owner, Rows, checked_bit, constant_factor};
use llzk_rows::unit::{Unit, UnitId};

use super::Summaries;

/// Which children contribute their rows as well as their rule.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Inlining {
    Unproved,
    All,
}

/// No more rows than this are copied from children.
const MOST_INLINED: u64 = 200_000;

/// Once a child's arguments are determined, so are these of its outputs.
pub struct Rule {
    pub needs: Vec<Var>,
    pub gives: Vec<Var>,
}

pub struct Problem {
    /// A linear row has empty factors.
    pub rows: Rows,
    pub rules: Vec<Rule>,
    pub bits: EntitySet<Var>,
    /// What each variable is a copy of: a multiple of the constant, or a variable.
    copies: Vec<Term>,
}

struct Builder<'a> {
    library: &'a Library,
    coeffs: &'a mut Coeffs,
    summaries: &'a Summaries,
    inlining: Inlining,
    spare_rows: u64,
    sum: Sum,
    problem: Problem,
}

impl Problem {
    pub fn new(
        library: &Library,
        coeffs: &mut Coeffs,
        summaries: &Summaries,
        id: UnitId,
        inlining: Inlining,
    ) -> Self {
        let problem = Self {
            rows: Rows::default(),
            rules: Vec::new(),
            bits: EntitySet::new(),
            copies: Vec::new(),
        };
        let mut builder = Builder {
            library,
            coeffs,
            summaries,
            inlining,
            spare_rows: MOST_INLINED,
            sum: Sum::default(),
            problem,
        };
        builder.add(&library.units[id], Table::default());
        builder.merge_copies();
        builder.problem
    }

    pub fn vars(&self) -> usize {
        self.copies.len()
    }

    /// The variable that stands for `var` and its copies; the constant if they are constants.
    pub fn representative(&self, var: Var) -> Var {
        self.copies[var.index()].var
    }
}

impl Builder<'_> {
    /// `meanings` has the unit's ports, or nothing for the outermost unit.
    fn add(&mut self, unit: &Unit, mut meanings: Table) {
        while meanings.len() < unit.bound_ports + unit.slots.len() {
            let fresh = Term::from(Var::new(self.problem.vars()));
            self.problem.copies.push(fresh);
            meanings.push(&[fresh]);
        }
        let mut rows = std::mem::take(&mut self.problem.rows);
        unit.rows.iter().for_each(|row| self.add_row(&mut rows, row, |var| &meanings[var.index()]));
        self.problem.rows = rows;

        for child in &unit.children {
            let (placed, summary) = (&self.library.units[child.unit], &self.summaries[child.unit]);
            let mut ports = Table::default();
            for port in 0..placed.ports.len() {
                ports.push(self.sum.substitute(
                    self.coeffs,
                    &unit.bindings[child.bindings + port],
                    |var| &meanings[var.index()],
                ));
            }
            let outputs = |flags: &[bool]| -> Vec<Var> {
                let chosen =
                    ports.iter().skip(placed.bound_ports).zip(flags).filter(|(_, flag)| **flag);
                chosen
                    .filter_map(|(binding, _)| {
                        if let [Term { var, coeff: Coeff::ONE }] = binding {
                            Some(*var)
                        } else {
                            None
                        }
                    })
                    .collect()
            };
            let needs = ports
                .iter()
                .take(placed.bound_ports)
                .flat_map(variables)
                .map(|term| term.var)
                .collect();
            self.problem.bits.extend(outputs(&summary.bits));
            self.problem.rules.push(Rule { needs, gives: outputs(&summary.determined) });

            if (self.inlining == Inlining::All || !summary.is_proved())
                && placed.total_rows < self.spare_rows
            {
                self.spare_rows -= placed.rows.len() as u64 + 1;
                self.add(placed, ports);
            }
        }
    }

    fn add_row<'t>(
        &mut self,
        rows: &mut Rows,
        row: [&[Term]; 3],
        meaning: impl Fn(Var) -> &'t [Term],
    ) {
        let sides = row.map(|side| {
            smallvec::SmallVec::<[Term; 4]>::from_slice(self.sum.substitute(
                self.coeffs,
                side,
                &meaning,
            ))
        });
        let sides = sides.each_ref().map(|side| &side[..]);
        let Some((scale, factor)) = constant_factor(sides) else {
            return rows.push(sides, Owner::ITSELF);
        };
        let scale = self.coeffs.neg(scale);
        self.sum.add_scaled(self.coeffs, sides[2], Coeff::ONE);
        self.sum.add_scaled(self.coeffs, factor, scale);
        match self.sum.finish() {
            [] => {}
            linear => rows.push([&[], &[], linear], Owner::ITSELF),
        }
    }

    fn merge_copies(&mut self) {
        let mut copies = std::mem::take(&mut self.problem.copies);
        let rows = std::mem::take(&mut self.problem.rows);
        for [_, _, row] in rows.iter().filter(|[a, ..]| a.is_empty()) {
            let (var, original) = match *row {
                [Term { var, .. }] => (var, Term { var: Var::ONE, coeff: Coeff::ZERO }),
                [first, second] => {
                    let ratio = self.coeffs.div(first.coeff, second.coeff);
                    (second.var, Term { var: first.var, coeff: self.coeffs.neg(ratio) })
                }
                _ => continue,
            };
            let ours = find(&mut copies, var);
            let theirs =
                if original.var == Var::ONE { original } else { find(&mut copies, original.var) };
            if original.var == Var::ONE || original.coeff == Coeff::ONE {
                let (earlier, later) = (ours.min(theirs), ours.max(theirs));
                if later.var != Var::ONE {
                    copies[later.var.index()] = earlier;
                }
            }
        }
        (0..copies.len()).for_each(|var| copies[var] = find(&mut copies, Var::new(var)));

        let mut merged = Rows::default();
        rows.iter().for_each(|row| {
            self.add_row(&mut merged, row, |var| std::slice::from_ref(&copies[var.index()]))
        });
        let mut bits = EntitySet::new();
        bits.extend(self.problem.bits.iter().map(|var| copies[var.index()].var));
        bits.extend(merged.iter().filter_map(|row| checked_bit(self.coeffs, row)));
        bits.remove(Var::ONE);
        let mut rules = std::mem::take(&mut self.problem.rules);
        rules
            .iter_mut()
            .flat_map(|rule| rule.needs.iter_mut().chain(&mut rule.gives))
            .for_each(|var| *var = copies[var.index()].var);
        self.problem = Problem { rows: merged, rules, bits, copies };
    }
}

/// Follows copies to their end, halving the path on the way.
fn find(copies: &mut [Term], mut var: Var) -> Term {
    loop {
        let parent = copies[var.index()];
        if parent.var == var || parent.var == Var::ONE {
            return parent;
        }
        copies[var.index()] = copies[parent.var.index()];
        var = parent.var;
    }
}
