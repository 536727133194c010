//! Proving the claims of each instance: alone, then within its nearest ancestors, and last for the
//! ranges that main's whole tree gives it.

mod assertions;
mod attempt;
mod hints;
mod nearby;

use std::rc::Rc;

use llzk_eval::{Circuit, InstanceId};
use llzk_facts::Deadline;
use llzk_facts::bounds::{Bounds, ContextId};
use llzk_ir::stack;
use llzk_r1cs::System;
use llzk_rows::unit::UnitId;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::study::{Claim, Demand, Reach, Studies};

/// How many levels of ancestors a claim is tried in.
const HIGHEST_LIFT: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Undecided,
    /// Proved for the solutions in which its divisor is not 0.
    IfDivisorIsNonzero,
}

/// A claim, by its position among its instance's, that is not proved.
#[derive(Clone, Copy)]
struct Open {
    claim: usize,
    status: Status,
}

/// What is not proved in one placement of an instance, and below it.
#[derive(Default)]
struct Doubts {
    own: Vec<Open>,
    /// By the child's position. None is empty.
    below: Vec<(usize, Rc<Self>)>,
    /// How far down the nearest claim is that more rows might prove.
    nearest: Option<u32>,
    /// Whether narrower ranges might prove any.
    wants_ranges: bool,
}

impl Doubts {
    fn new(claims: &[Claim], own: Vec<Open>, mut below: Vec<(usize, Rc<Self>)>) -> Self {
        below.retain(|child| !child.1.is_empty());
        let hopeful =
            || own.iter().filter(|it| !matches!(claims[it.claim].demand, Demand::Unprovable));
        let deeper = below.iter().filter_map(|child| Some(child.1.nearest? + 1)).min();
        let wants_ranges = hopeful().any(|open| open.status == Status::Undecided)
            || below.iter().any(|child| child.1.wants_ranges);
        Self { nearest: hopeful().next().map(|_| 0).or(deeper), wants_ranges, own, below }
    }

    fn is_empty(&self) -> bool {
        self.own.is_empty() && self.below.is_empty()
    }

    fn of_child(&self, position: usize) -> Option<&Rc<Self>> {
        let at = self.below.binary_search_by_key(&position, |child| child.0).ok()?;
        Some(&self.below[at].1)
    }
}

/// A claim that is not proved, at the first place where that matters.
pub struct Unproved {
    /// The positions of the children that lead to it from main.
    pub path: Vec<usize>,
    pub instance: InstanceId,
    pub claim: usize,
    pub status: Status,
}

struct Hierarchy<'a> {
    circuit: &'a Circuit,
    system: &'a System,
    studies: &'a Studies,
    is_trusted: &'a dyn Fn(InstanceId) -> bool,
    bounds: Bounds<'a>,
    deadline: Deadline,
    doubts: FxHashMap<(InstanceId, Option<ContextId>), Rc<Doubts>>,
}

/// Nothing in or below a trusted instance is in doubt. Whatever the deadline cuts short is.
pub fn prove(
    circuit: &Circuit,
    system: &System,
    studies: &Studies,
    is_trusted: &dyn Fn(InstanceId) -> bool,
    deadline: Deadline,
) -> Vec<Unproved> {
    let bounds = Bounds::new(&system.library.units, system.library.coeffs.clone());
    let doubts = FxHashMap::default();
    let mut hierarchy =
        Hierarchy { circuit, system, studies, is_trusted, bounds, deadline, doubts };
    let mut doubts = hierarchy.doubts(circuit.main, None);
    if doubts.wants_ranges && !deadline.has_passed() {
        let context = hierarchy.bounds.alone(system.main);
        doubts = hierarchy.doubts(circuit.main, Some(context));
    }
    hierarchy.list(&doubts)
}

impl Hierarchy<'_> {
    fn unit(&self, id: InstanceId) -> UnitId {
        self.system.units[id].expect("the instance is used")
    }

    /// Without a context, they are the doubts for any arguments.
    fn doubts(&mut self, id: InstanceId, context: Option<ContextId>) -> Rc<Doubts> {
        if let Some(known) = self.doubts.get(&(id, context)) {
            return Rc::clone(known);
        }
        if (self.is_trusted)(id) {
            return Rc::default();
        }
        let claims = &self.studies[id].claims;
        let own = match context.map(|_| self.doubts(id, None)) {
            Some(general) if !general.wants_ranges || self.deadline.has_passed() => return general,
            Some(general) => general.own.clone(),
            None => {
                (0..claims.len()).map(|claim| Open { claim, status: Status::Undecided }).collect()
            }
        };
        let children = self.circuit.instances[id].children().enumerate();
        let below = children.map(|(position, (_, child))| {
            let context = context.map(|context| self.bounds[context].children[position]);
            (position, stack::grow(|| self.doubts(child.instance, context)))
        });
        let doubts = Rc::new(Doubts::new(claims, own, below.collect()));
        let doubts = self.attempt(id, context, doubts);
        self.doubts.insert((id, context), Rc::clone(&doubts));
        doubts
    }

    /// The claims that a check or an output of main depends on, each once.
    fn list(&self, doubts: &Doubts) -> Vec<Unproved> {
        let (mut listed, mut visited, mut found) =
            (FxHashSet::default(), FxHashSet::default(), Vec::new());
        let mut pending = vec![(self.circuit.main, doubts, Reach::EVERYTHING, Vec::new())];
        while let Some((instance, doubts, live, path)) = pending.pop() {
            let study = &self.studies[instance];
            for &Open { claim, status } in &doubts.own {
                let key = (instance, claim, status == Status::Undecided);
                if study.claims[claim].reach.meets(live) && listed.insert(key) {
                    found.push(Unproved { path: path.clone(), instance, claim, status });
                }
            }
            let children =
                Vec::from_iter(self.circuit.instances[instance].children().map(|it| it.1));
            let below = doubts.below.iter().filter_map(|(position, below)| {
                let child = children[*position];
                let results = self.circuit.instances[child.instance].outputs.len();
                let live = study.reach_below(child.first_result, results, live);
                let is_new = visited.insert((Rc::as_ptr(below), live));
                is_new.then(|| (child.instance, &**below, live, [&path[..], &[*position]].concat()))
            });
            pending.extend(Vec::from_iter(below).into_iter().rev());
        }
        found
    }
}
