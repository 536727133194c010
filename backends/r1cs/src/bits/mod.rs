//! Replacing small gadgets over bits by single rows.
//!
//! A chain of rows that computes one function of at most three bits, through wires that nothing else
//! uses, becomes one row that fixes the same value. The gadget is recognised by its truth table.
//!
//! The new row means the same only if those three really are bits, so that must follow from rows
//! which stay as they are, or which were rewritten earlier. Facts therefore flow one way: first from
//! the rows that `proofs` finds and protects, then forwards through rows and children, each visited
//! once. A child is never told a fact that came from its own rewritten rows.

mod proofs;
mod synthesis;

use std::rc::Rc;

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use llzk_rows::linear::{Coeff, Coeffs, Sum, Term, Var, variables};
use llzk_rows::rows::Rows;
use llzk_rows::unit::{Unit, UnitId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::library::Library;
use proofs::{Proofs, literal};
use synthesis::{Recipe, TruthTable};

/// The unit that replaces `main`.
pub fn rewrite(library: &mut Library, main: UnitId) -> UnitId {
    let mut rewriter = Rewriter {
        library,
        proofs: SecondaryMap::new(),
        done: FxHashMap::default(),
        recipes: FxHashMap::default(),
    };
    rewriter.unit(main, Vec::new()).unit
}

struct Rewriter<'a> {
    library: &'a mut Library,
    proofs: SecondaryMap<UnitId, Option<Rc<Proofs>>>,
    /// By the unit and the ports that are known to be bits.
    done: FxHashMap<(UnitId, Vec<Var>), Rc<Rewritten>>,
    recipes: FxHashMap<TruthTable, Option<Recipe>>,
}

struct Rewritten {
    unit: UnitId,
    /// The further ports that turn out to be bits.
    bits: Vec<Var>,
}

type Leaves = SmallVec<[Var; 3]>;

/// A variable that one row fixes as a function of bits.
#[derive(Clone)]
struct Definition {
    row: usize,
    leaves: Leaves,
    values: TruthTable,
}

/// What is known so far within one unit.
#[derive(Default)]
struct Knowledge {
    bits: EntitySet<Var>,
    definitions: FxHashMap<Var, Definition>,
    /// The unpinned variables that exactly two rows mention, and no child.
    removable: EntitySet<Var>,
    /// The rows whose factors have no unknown variable.
    ready: Vec<usize>,
    /// Each other row waits for one such variable.
    waiting: FxHashMap<Var, SmallVec<[u32; 2]>>,
    /// `None` for a row that is gone.
    replaced: FxHashMap<usize, Option<[Vec<Term>; 3]>>,
    removed: EntitySet<Var>,
    sum: Sum,
}

impl Rewriter<'_> {
    fn unit(&mut self, id: UnitId, assumed: Vec<Var>) -> Rc<Rewritten> {
        let key = (id, assumed);
        if let Some(known) = self.done.get(&key) {
            return Rc::clone(known);
        }
        let proofs = self.proofs(id);
        let mut known = Knowledge { bits: proofs.bits.clone(), ..Knowledge::default() };
        known.bits.extend(key.1.iter().copied());
        let rewritten = Rc::new(if known.bits.is_empty() && !proofs.any_below {
            Rewritten { unit: id, bits: Vec::new() }
        } else {
            let unit = self.visit(id, &proofs, &mut known);
            let ports = (1..self.library.units[id].ports.len()).map(Var::new);
            Rewritten {
                unit,
                bits: ports
                    .filter(|&port| {
                        known.bits.contains(port) && key.1.binary_search(&port).is_err()
                    })
                    .collect(),
            }
        });
        self.done.insert(key, Rc::clone(&rewritten));
        rewritten
    }

    fn visit(&mut self, id: UnitId, proofs: &Proofs, known: &mut Knowledge) -> UnitId {
        let unit = &self.library.units[id];
        known.removable = removable(unit);
        known.ready = (0..unit.rows.len()).rev().filter(|&row| !proofs.rows[row]).collect();
        let mut children = unit.children.clone();
        for child in &mut children {
            self.follow_rows(id, known);
            let (Library { units, coeffs, .. }, first) = (&*self.library, child.bindings);
            let ports = units[child.unit]
                .ports
                .iter()
                .enumerate()
                .skip(1)
                .filter(|(_, port)| port.uses > 0);
            let is_bit = |&port: &usize| match &units[id].bindings[first + port] {
                [] | [Term { var: Var::ONE, coeff: Coeff::ONE }] => true,
                binding => literal(coeffs, binding).is_some_and(|var| known.bits.contains(var)),
            };
            let assumed = ports.map(|port| port.0).filter(is_bit).map(Var::new).collect();

            let rewritten = self.unit(child.unit, assumed);
            child.unit = rewritten.unit;
            let Library { units, coeffs, .. } = &*self.library;
            for var in rewritten
                .bits
                .iter()
                .filter_map(|port| literal(coeffs, &units[id].bindings[first + port.index()]))
            {
                known.bits.insert(var);
                known.wake(var);
            }
        }
        self.follow_rows(id, known);

        let unit = &self.library.units[id];
        if known.replaced.is_empty()
            && children.iter().zip(&unit.children).all(|(new, old)| new.unit == old.unit)
        {
            return id;
        }
        let mut rewritten = known.apply(Unit { children, ..unit.clone() });
        rewritten.total_rows = self
            .library
            .total_rows(&rewritten.rows, rewritten.children.iter().map(|child| child.unit));
        self.library.units.push(rewritten)
    }

    fn follow_rows(&mut self, id: UnitId, known: &mut Knowledge) {
        let Library { units, coeffs, .. } = &mut *self.library;
        while let Some(row) = known.ready.pop() {
            let sides @ [a, b, _] = units[id].rows.get(row);
            match variables(a).iter().chain(variables(b)).find(|term| !known.has(term.var)) {
                Some(unknown) => known.waiting.entry(unknown.var).or_default().push(row as u32),
                None => _ = known.learn(coeffs, &mut self.recipes, row, sides),
            }
        }
    }
}

/// Truth tables are computed in integers, which is exact in any field.
fn small(coeffs: &Coeffs, coeff: Coeff) -> Option<i64> {
    coeffs.field.as_small(coeffs[coeff], 1 << 16)
}

fn removable(unit: &Unit) -> EntitySet<Var> {
    // For each variable, the last row that mentioned it and how many have.
    let mut mentions = SecondaryMap::<Var, (usize, u32)>::with_default((usize::MAX, 0));
    for (row, sides) in unit.rows.iter().enumerate() {
        for term in sides.into_iter().flatten() {
            let (last, count) = mentions[term.var];
            mentions[term.var] = (row, count + u32::from(last != row));
        }
    }
    unit.bindings.terms().iter().for_each(|term| mentions[term.var].1 = 0);
    let mut removable = EntitySet::new();
    removable.extend(
        mentions.iter().skip(unit.pinned).filter(|(_, mention)| mention.1 == 2).map(|(var, _)| var),
    );
    removable
}

/// The bits that a row is a function of, and the variables between them and the row.
#[derive(Clone, Default)]
struct Cone {
    leaves: Leaves,
    inner: SmallVec<[Var; 2]>,
}

impl Cone {
    fn covers(&self, var: Var) -> bool {
        var == Var::ONE || self.leaves.contains(&var) || self.inner.contains(&var)
    }
}

impl Knowledge {
    fn has(&self, var: Var) -> bool {
        self.bits.contains(var) || self.definitions.contains_key(&var)
    }

    fn wake(&mut self, var: Var) {
        self.ready.extend(self.waiting.remove(&var).into_iter().flatten().map(|row| row as usize));
    }

    /// The cone with one more variable, if it still has at most three leaves.
    fn widen(&self, mut cone: Cone, var: Var, look_through: bool) -> Option<Cone> {
        if cone.covers(var) {
            return Some(cone);
        }
        let definition = self.definitions.get(&var).filter(|_| self.removable.contains(var));
        let leaves = match definition {
            Some(definition) if look_through || !self.bits.contains(var) => {
                cone.inner.push(var);
                &definition.leaves[..]
            }
            _ => self.bits.contains(var).then_some(std::slice::from_ref(&var))?,
        };
        for leaf in leaves {
            if !cone.leaves.contains(leaf) {
                (cone.leaves.len() < 3).then(|| cone.leaves.push(*leaf))?;
            }
        }
        Some(cone)
    }

    /// The terms' value at each setting of the cone's leaves, if the coefficients are small.
    fn evaluate<'a>(
        &self,
        coeffs: &Coeffs,
        cone: &Cone,
        terms: impl IntoIterator<Item = &'a Term>,
    ) -> Option<TruthTable> {
        let bit = |var: &Var, entry: usize| {
            cone.leaves.iter().position(|leaf| leaf == var).map_or(1, |at| entry >> at & 1)
        };
        let mut totals = [0i64; 8];
        for term in terms {
            let scale = small(coeffs, term.coeff)?;
            let definition =
                self.definitions.get(&term.var).filter(|_| cone.inner.contains(&term.var));
            for (entry, total) in totals.iter_mut().enumerate() {
                let value = definition.map_or(
                    bit(&term.var, entry) as i64,
                    |Definition { leaves, values, .. }| {
                        values[leaves
                            .iter()
                            .enumerate()
                            .map(|(at, leaf)| bit(leaf, entry) << at)
                            .sum::<usize>()]
                    },
                );
                *total = total.checked_add(scale.checked_mul(value)?)?;
            }
        }
        Some(totals)
    }

    /// Reads a row whose factors are known as "the rest of `C` is this function of bits". Merges the
    /// rows that lead to it, and if the rest is one new variable, records its function.
    fn learn(
        &mut self,
        coeffs: &mut Coeffs,
        recipes: &mut FxHashMap<TruthTable, Option<Recipe>>,
        row: usize,
        [a, b, c]: [&[Term]; 3],
    ) -> Option<()> {
        let factors = |look_through| {
            a.iter()
                .chain(b)
                .try_fold(Cone::default(), |cone, term| self.widen(cone, term.var, look_through))
        };
        let mut cone = factors(true).or_else(|| factors(false))?;
        for term in c.iter().filter(|term| self.has(term.var)) {
            let wider = |look_through| self.widen(cone.clone(), term.var, look_through);
            cone = wider(true).or_else(|| wider(false)).unwrap_or(cone);
        }
        let rest: SmallVec<[Term; 2]> =
            c.iter().copied().filter(|term| !cone.covers(term.var)).collect();
        let (left, right) = (self.evaluate(coeffs, &cone, a)?, self.evaluate(coeffs, &cone, b)?);
        let mut values =
            self.evaluate(coeffs, &cone, c.iter().filter(|term| cone.covers(term.var)))?;
        for (entry, value) in values.iter_mut().enumerate() {
            *value = left[entry].checked_mul(right[entry])?.checked_sub(*value)?;
        }

        let recipe = (!cone.inner.is_empty()).then(|| {
            *recipes.entry(values).or_insert_with(|| Recipe::find(&coeffs.field, &values))
        });
        if let Some(recipe) = recipe.flatten() {
            self.replaced.insert(row, Some(recipe.row(coeffs, &mut self.sum, &cone.leaves, &rest)));
            for var in &cone.inner {
                self.replaced.insert(self.definitions[var].row, None);
                self.removed.insert(*var);
            }
        }

        let [Term { var, coeff }] = rest[..] else { return None };
        let scale = small(coeffs, coeff)?;
        if !self.has(var) && values.iter().all(|value| value.checked_rem(scale) == Some(0)) {
            let values = values.map(|value| value / scale);
            if values.iter().all(|value| (0..=1).contains(value)) {
                self.bits.insert(var);
            }
            self.definitions.insert(var, Definition { row, leaves: cone.leaves, values });
            self.wake(var);
        }
        Some(())
    }

    fn apply(&self, mut unit: Unit) -> Unit {
        let mut rows = Rows::default();
        for (row, (sides, owner)) in unit.rows.with_owners().enumerate() {
            let sides = match self.replaced.get(&row) {
                None => sides,
                Some(Some(new)) => new.each_ref().map(Vec::as_slice),
                Some(None) => continue,
            };
            rows.push(sides, owner);
        }
        unit.rows = rows;

        let kept = (0..unit.bound_ports + unit.slots.len())
            .map(Var::new)
            .filter(|&var| !self.removed.contains(var));
        let kept: Vec<Var> = kept.collect();
        let mut renamed = SecondaryMap::with_default(Var::ONE);
        kept.iter().enumerate().for_each(|(position, &var)| renamed[var] = Var::new(position));
        unit.slots = kept[unit.bound_ports..]
            .iter()
            .map(|var| unit.slots[var.index() - unit.bound_ports])
            .collect();
        unit.rows.sides.rename(|var| renamed[var]);
        unit.bindings.rename(|var| renamed[var]);
        unit
    }
}
