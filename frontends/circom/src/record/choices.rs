//! Reading signals at an index that depends on a signal.
//!
//! What the index chooses among is listed once for each path, as an array. Assigning a signal marks
//! the elements that hold it as stale, and the next read replaces only those.

use cranelift_entity::{PrimaryMap, entity_impl};
use llzk_ir::Span;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Recorder;
use super::place::{Step, Steps, UnknownIndex};
use super::signal::Unassigned;
use crate::Result;
use crate::syntax::Root;
use crate::value::{Value, small};

#[derive(Clone, Copy, PartialEq, Eq)]
struct ListingId(u32);
entity_impl!(ListingId);

/// An element of a listing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Choice(ListingId, u32);

/// A signal that a template may assign.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Assignable {
    Cell(usize),
    /// A child's input, by its entry in `Tape::lists`.
    Input(usize),
}

#[derive(Default)]
struct Listing {
    /// `None` until the path is first read.
    array: Option<Value>,
    stale: Vec<u32>,
}

#[derive(Default)]
pub struct Choices {
    by_path: FxHashMap<(Root, Steps), ListingId>,
    listings: PrimaryMap<ListingId, Listing>,
    holders: FxHashMap<Assignable, SmallVec<[Choice; 1]>>,
}

impl Choices {
    pub fn note_read(&mut self, signal: Assignable, choice: Choice) {
        let holders = self.holders.entry(signal).or_default();
        if !holders.contains(&choice) {
            holders.push(choice);
        }
    }

    #[inline]
    pub fn note_write(&mut self, signal: Assignable) {
        if self.holders.is_empty() {
            return;
        }
        for Choice(listing, position) in self.holders.remove(&signal).into_iter().flatten() {
            self.listings[listing].stale.push(position);
        }
    }
}

impl Recorder<'_, '_> {
    /// The value of a path for each value of an index, as an array.
    pub(super) fn choices(
        &mut self,
        root: Root,
        steps: &mut [Step],
        unknown: &UnknownIndex,
        span: Span,
    ) -> Result<Value> {
        let (is_carried, failures) = (self.is_hinted_in_loop(root), self.deferred_failures);
        let Choices { by_path, listings, .. } = &mut self.choices;
        // A path with further unknown indices is read through their listings, and what a loop
        // carries differs from one iteration to the next.
        let id = unknown.pattern(steps).filter(|_| !is_carried).map(|pattern| {
            *by_path.entry((root, pattern)).or_insert_with(|| listings.push(Listing::default()))
        });
        let Listing { array, mut stale } =
            id.map(|id| std::mem::take(&mut listings[id])).unwrap_or_default();
        let mut read = |this: &mut Self, position: u32| {
            unknown.assume(steps, position as usize);
            let choice = id.map(|id| Choice(id, position));
            let unassigned =
                if is_carried { Unassigned::Carried } else { Unassigned::Zero(choice) };
            let value = this.read_steps(root, steps, unassigned, span);
            unknown.restore(steps);
            value
        };

        // A write inside a loop on signals could not be used after it.
        let array = match array.filter(|_| stale.is_empty() || self.loops.is_empty()) {
            Some(Value::Aggregate(mut array)) => {
                stale.sort_unstable();
                stale.dedup();
                for position in stale {
                    let (value, mut shape) = (read(self, position)?, array.shape.clone());
                    shape.dims.remove(0);
                    let value = self.padded(value, &shape, span)?;
                    self.write_part(&mut array, &[small(position as usize)], &value, None, span)?;
                }
                Value::Aggregate(array)
            }
            _ => {
                let values = (0..unknown.size as u32).map(|position| read(self, position));
                let values = values.collect::<Result<Vec<_>>>()?;
                self.array(&values, span)?
            }
        };
        // A path with a bad index must fail again wherever it is read.
        if let Some(id) = id.filter(|_| self.deferred_failures == failures) {
            self.choices.listings[id].array = Some(array.clone());
        }
        Ok(array)
    }
}
