//! An instance as the solver sees it: its rows with those of its small descendants, and calls that
//! stand for the others.

use std::cell::RefCell;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use llzk_eval::{Child, InstanceId, Node, NodeId};
use llzk_facts::algebra::Binary;
use llzk_facts::region::{FrameId, Region, Seat};
use llzk_r1cs::Slot;
use llzk_rows::linear::{Coeffs, Term, Var, variables};
use llzk_rows::occurrences::Occurrences;
use llzk_rows::rows::checked_bit;
use rustc_hash::FxHashMap;

use super::Setting;
use crate::study::Role;

/// A child with no more rows than this is copied in, so that rows can be solved through it.
const SMALL: u64 = 24;
/// So is every descendant of an instance with no more than this.
const WHOLE: u64 = 3000;
const MOST_COPIED: u64 = 100_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallId(u32);
entity_impl!(CallId, "call");

/// A frame of the region.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub instance: InstanceId,
    /// Where its slots start.
    pub base: Slot,
    /// How its parent makes it.
    pub child: Option<&'a Child>,
    pub call: PackedOption<CallId>,
}

/// A variable of a frame's unit.
#[derive(Clone, Copy)]
pub struct Origin {
    pub frame: FrameId,
    pub var: Var,
}

#[derive(Clone, Copy)]
pub enum Step {
    Choose(Var),
    Call(CallId),
}

pub struct Stage<'a> {
    pub region: Region,
    pub frames: PrimaryMap<FrameId, Placed<'a>>,
    /// The closed frames.
    pub calls: PrimaryMap<CallId, FrameId>,
    /// The innermost frame that has each variable as its own.
    pub origins: PrimaryMap<Var, Origin>,
    pub args: Vec<Var>,
    pub outputs: Vec<Var>,
    /// In the order of the witness code. Every variable comes at least once.
    pub steps: Vec<Step>,
    /// The wires that are not proved to have their honest values.
    pub suspects: EntitySet<Var>,
    pub bits: EntitySet<Var>,
    pub occurrences: Occurrences,
    pub needed_by: Occurrences,
    /// For each row, the terms that are not constant.
    pub lengths: Vec<u32>,
    /// For each call, the terms in its arguments, and one more if it must wait for its turn.
    pub needs: Vec<u32>,
    /// The bits that a row was last solved for, and how they spell a number.
    pub sums: RefCell<FxHashMap<usize, Spelling>>,
}

pub struct Spelling {
    pub bits: Vec<Term>,
    pub binary: Option<Binary>,
}

impl<'a> Stage<'a> {
    pub fn new(setting: &Setting<'a>, coeffs: &mut Coeffs, id: InstanceId) -> Self {
        let Setting { circuit, system, studies, .. } = *setting;
        let units = &system.library.units;
        let root = system.units[id].expect("the instance is used");
        let (mut frames, mut calls) = (PrimaryMap::<FrameId, Placed<'a>>::new(), PrimaryMap::new());
        frames.push(Placed { instance: id, base: Slot::FIRST, child: None, call: None.into() });
        let (mut spare, mut siblings) = (MOST_COPIED, None);
        let region = Region::new(units, coeffs, root, |seat, unit| {
            let parent = frames[seat.parent];
            if seat.position == 0 {
                siblings = Some(circuit.instances[parent.instance].children());
            }
            let (effect, child) =
                siblings.as_mut().and_then(Iterator::next).expect("children come in order");
            let cost = units[unit].total_rows + units[unit].vars() as u64;
            let is_small = units[unit].total_rows <= SMALL || units[root].total_rows <= WHOLE;
            let is_open = is_small && cost <= spare;
            spare -= if is_open { cost } else { 0 };
            let call = (!is_open).then(|| calls.push(frames.next_key())).into();
            let base = parent.base + system.layouts[parent.instance].children[effect];
            frames.push(Placed { instance: child.instance, base, child: Some(child), call });
            is_open
        });

        let mut origins =
            PrimaryMap::from(vec![Origin { frame: FrameId::ROOT, var: Var::ONE }; region.vars]);
        let mut suspects = EntitySet::new();
        for (frame, it) in region.frames.iter().filter(|it| it.1.is_open) {
            let first = if frame == FrameId::ROOT { 0 } else { units[it.unit].bound_ports };
            for var in (first..units[it.unit].vars()).map(Var::new) {
                let own = region.var(frame, var).expect("only an argument can be a sum");
                origins[own] = Origin { frame, var };
                suspects
                    .extend(setting.suspects[frames[frame].instance].contains(var).then_some(own));
            }
        }
        let args_of = |frame: FrameId| {
            let ports = (1..units[region.frames[frame].unit].bound_ports).map(Var::new);
            ports.flat_map({
                let region = &region;
                move |port| variables(region.meaning(frame, port))
            })
        };
        let needs = calls.values().map(|&frame| {
            let is_bound =
                circuit.instances[frames[frame].instance].input_is_constrained.iter().all(|&it| it);
            args_of(frame).count() as u32 + u32::from(!is_bound)
        });
        let pairs = || {
            calls.iter().flat_map(|(call, &frame): (CallId, _)| {
                args_of(frame).map(move |term| (term.var, call.index()))
            })
        };
        let vars_of = |nodes: &[NodeId]| {
            Vec::from_iter(
                nodes.iter().map(|&node| studies[id].var(node).expect("a port is a variable")),
            )
        };
        let mut bits = EntitySet::new();
        bits.extend(region.rows.iter().filter_map(|row| checked_bit(coeffs, row)));
        let length = |row: [&[Term]; 3]| row.into_iter().flat_map(variables).count() as u32;
        let stage = Self {
            args: vars_of(&circuit.instances[id].inputs),
            outputs: vars_of(&circuit.instances[id].outputs),
            steps: Vec::new(),
            occurrences: Occurrences::new(&region.rows, region.vars),
            needed_by: Occurrences::of(region.vars, pairs),
            lengths: region.rows.iter().map(length).collect(),
            needs: needs.collect(),
            sums: RefCell::default(),
            region,
            frames,
            calls,
            origins,
            suspects,
            bits,
        };
        let mut steps = Vec::new();
        stage.schedule(setting, FrameId::ROOT, &mut steps);
        let rest = stage.args.iter().copied().chain(stage.origins.keys());
        steps.extend(rest.map(Step::Choose));
        Self { steps, ..stage }
    }

    /// Copies of arguments and constants are left out, so that rows may still decide an open argument.
    fn schedule(&self, setting: &Setting<'_>, frame: FrameId, steps: &mut Vec<Step>) {
        let id = self.frames[frame].instance;
        let (instance, study) = (&setting.circuit.instances[id], &setting.studies[id]);
        let wires = study.schedule.iter().map(|&var| (var, study.signals[var]));
        let mut wires = wires
            .filter(|(_, signal)| {
                signal.role == Role::Chosen
                    || !matches!(instance.graph[signal.source], Node::Input(_) | Node::Const(_))
            })
            .peekable();
        let choose = |var| self.region.var(frame, var).map(Step::Choose);
        for (position, (_, child)) in instance.children().enumerate() {
            while let Some((var, _)) = wires.next_if(|it| it.1.source < child.first_result) {
                steps.extend(choose(var));
            }
            let child = self.region.child(Seat { parent: frame, position });
            match self.frames[child].call.expand() {
                Some(call) => steps.push(Step::Call(call)),
                None => llzk_ir::stack::grow(|| self.schedule(setting, child, steps)),
            }
        }
        steps.extend(wires.filter_map(|(var, _)| choose(var)));
    }

    pub fn instance(&self) -> InstanceId {
        self.frames[FrameId::ROOT].instance
    }

    pub fn callee(&self, call: CallId) -> InstanceId {
        self.frames[self.calls[call]].instance
    }

    /// The positions of the children that lead to a frame.
    pub fn path(&self, frame: FrameId) -> Vec<usize> {
        let seats = std::iter::successors(self.region.frames[frame].seat, |it| {
            self.region.frames[it.parent].seat
        });
        let mut path = Vec::from_iter(seats.map(|seat| seat.position));
        path.reverse();
        path
    }
}

pub type Stages<'a> = SecondaryMap<InstanceId, Option<std::rc::Rc<Stage<'a>>>>;
