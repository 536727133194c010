//! Trying the claims in and just below an instance, on one region.

use std::rc::Rc;

use cranelift_entity::PrimaryMap;
use llzk_eval::InstanceId;
use llzk_facts::bounds::ContextId;
use llzk_facts::determine::{Problem, Prover};
use llzk_facts::region::{FrameId, Region, Seat};
use llzk_rows::linear::{Coeffs, Sum, Term, Var};
use rustc_hash::FxHashMap;

use super::assertions::Conditions;
use super::hints::{Hint, undetermined};
use super::nearby::nearby_children;
use super::{Doubts, HIGHEST_LIFT, Hierarchy};
use crate::study::{Demand, Expander, Form, Subject};

/// The rows that are copied from children that have doubts.
const MOST_LIFTED: u64 = 60_000;
/// The rows that all questions on a region look at together, and that each may look at regardless.
const MOST_WORK: usize = 4_000_000;
pub const LEAST_REACH: usize = 2000;

/// A frame of a region.
struct Placed {
    instance: InstanceId,
    doubts: Option<Rc<Doubts>>,
    depth: u32,
    /// Whether it is open with all that is below it, for the sake of its rows alone.
    is_near: bool,
}

/// A frame, as its claims see the region.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub region: &'a Region,
    pub frame: FrameId,
}

impl View<'_> {
    pub fn vars(self, vars: &[Var]) -> Vec<Var> {
        vars.iter().filter_map(|&var| self.region.var(self.frame, var)).collect()
    }

    /// `None` if it is not linear, or has an argument that no row mentions and the region so lacks.
    pub fn terms(self, coeffs: &mut Coeffs, form: &Form) -> Option<Vec<Term>> {
        let mut sum = Sum::default();
        for (monomial, coeff) in form.terms() {
            let meaning = match *monomial {
                [] => &[Var::ONE.into()],
                [var] => Some(self.region.meaning(self.frame, var)).filter(|it| !it.is_empty())?,
                _ => return None,
            };
            let coeff = coeffs.intern(coeff);
            sum.add_scaled(coeffs, meaning, coeff);
        }
        Some(sum.finish().to_vec())
    }
}

impl Hierarchy<'_> {
    /// First with only the children that have doubts, and then with their neighbours too.
    pub(super) fn attempt(
        &mut self,
        id: InstanceId,
        context: Option<ContextId>,
        mut doubts: Rc<Doubts>,
    ) -> Rc<Doubts> {
        let units = &self.system.library.units;
        let (unit, claims) = (&units[self.unit(id)], &self.studies[id].claims);
        for wants_neighbours in [false, true] {
            if doubts.nearest.is_none_or(|depth| depth > HIGHEST_LIFT) || self.deadline.has_passed()
            {
                break;
            }
            let mut is_near = Vec::new();
            if wants_neighbours {
                let seeds = doubts.own.iter().flat_map(|open| match claims[open.claim].subject {
                    Subject::Signal(var) => vec![var],
                    Subject::Assertion(_) => {
                        self.studies[id].signals.keys().take(LEAST_REACH).collect()
                    }
                });
                is_near = nearby_children(units, unit, seeds, doubts.below.iter().map(|it| it.0));
                if !is_near.contains(&true) {
                    break;
                }
            }
            let context = context.unwrap_or_else(|| self.bounds.alone(self.unit(id)));
            doubts = self.attempt_with(id, context, doubts, &is_near);
        }
        doubts
    }

    fn attempt_with(
        &mut self,
        id: InstanceId,
        context: ContextId,
        doubts: Rc<Doubts>,
        is_near: &[bool],
    ) -> Rc<Doubts> {
        let (region, mut frames) = self.region(id, doubts, is_near);
        // A trusted child has no doubts either.
        let problem =
            Problem::new(&region, &mut self.bounds, context, |it| frames[it].doubts.is_none());
        let mut prover = Prover::new(&problem, &mut self.bounds.integers, self.deadline);
        let has_own =
            |placed: &&Placed| placed.doubts.as_ref().is_some_and(|it| !it.own.is_empty());
        let doubtful = frames.values().filter(has_own).count();

        for frame in region.frames.keys().rev().filter(|&it| region.frames[it].is_open) {
            let Placed { instance, doubts: Some(doubts), .. } = &frames[frame] else { continue };
            let (study, view) = (&self.studies[*instance], View { region: &region, frame });
            let instance = &self.circuit.instances[*instance];
            let expander = Expander::new(study, instance);
            let (mut own, mut groups) = (Vec::new(), FxHashMap::<&[Var], Vec<Hint<'_>>>::default());
            for &open in &doubts.own {
                let claim = &study.claims[open.claim];
                match (&claim.demand, claim.subject) {
                    _ if self.deadline.has_passed() => own.push(open),
                    (Demand::Fixed(fixed), Subject::Signal(var)) => {
                        groups.entry(&fixed.operands).or_default().push(Hint { open, var, fixed });
                    }
                    (&Demand::Holds(node), _) => {
                        let mut conditions =
                            Conditions::new(&instance.graph, &expander, &mut prover, view);
                        own.extend((conditions.truth(node) != Some(true)).then_some(open));
                    }
                    _ => own.push(open),
                }
            }
            let reach = LEAST_REACH.max(MOST_WORK / (doubtful * groups.len()).max(1));
            for hints in groups.values() {
                own.extend(undetermined(&mut prover, view, hints, reach));
            }
            own.sort_unstable_by_key(|open| open.claim);
            let below = doubts.below.iter().map(|&(position, _)| {
                let child = &frames[region.child(Seat { parent: frame, position })];
                (position, child.doubts.clone().unwrap_or_default())
            });
            frames[frame].doubts = Some(Rc::new(Doubts::new(&study.claims, own, below.collect())));
        }
        frames[FrameId::ROOT].doubts.take().unwrap_or_default()
    }

    fn region(
        &mut self,
        id: InstanceId,
        doubts: Rc<Doubts>,
        is_near: &[bool],
    ) -> (Region, PrimaryMap<FrameId, Placed>) {
        let (units, root) = (&self.system.library.units, self.unit(id));
        let mut frames = PrimaryMap::<FrameId, Placed>::new();
        frames.push(Placed { instance: id, doubts: Some(doubts), depth: 0, is_near: false });
        let (mut spare, mut siblings) = (MOST_LIFTED, None);
        let region = Region::new(units, &mut self.bounds.integers.coeffs, root, |seat, unit| {
            let parent = &frames[seat.parent];
            if seat.position == 0 {
                siblings = Some(self.circuit.instances[parent.instance].children());
            }
            let (_, child) =
                siblings.as_mut().and_then(Iterator::next).expect("children come in order");
            let doubts = parent.doubts.as_ref().and_then(|it| it.of_child(seat.position)).cloned();
            let depth = parent.depth + 1;
            let is_near =
                parent.is_near || (depth == 1 && is_near.get(seat.position) == Some(&true));
            let cost = (units[unit].rows.len() + units[unit].bindings.len()) as u64;
            let nearest = doubts.as_ref().and_then(|doubts| doubts.nearest);
            let is_lifted = nearest.is_some_and(|it| depth + it <= HIGHEST_LIFT) && cost < spare;
            spare -= if is_lifted { cost } else { 0 };
            frames.push(Placed { instance: child.instance, doubts, depth, is_near });
            is_near || is_lifted
        });
        (region, frames)
    }
}
