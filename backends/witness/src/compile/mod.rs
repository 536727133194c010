//! From a lowered circuit to a program.
//!
//! Each instance goes through four steps. `body` lists what it must compute and inlines its small
//! children. `facts` infers which values are small. `select` orders the work and chooses
//! instructions. `registers` removes dead ones and packs the frame.

mod body;
mod facts;
mod registers;
mod select;
mod usage;

use std::rc::Rc;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use llzk_eval::{Circuit, InstanceId, Shape};
use llzk_ir::Sources;
use llzk_ir::field::Field;
use llzk_r1cs::System;
use rustc_hash::FxHashMap;

use crate::code::{Procedure, ProcedureId};
use crate::failure::Places;
use crate::program::Program;
use body::{Bodies, Body};
use facts::Facts;

/// An instance, and whether its inputs are known to be bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Version {
    instance: InstanceId,
    on_bits: bool,
}

struct Compiler<'a> {
    field: Field,
    bodies: &'a SecondaryMap<InstanceId, Body>,
    /// Whether hints touch globals, memory or the log, so that calls must stay in order.
    is_ordered: bool,
    facts: FxHashMap<Version, Rc<Facts>>,
    ids: FxHashMap<Version, ProcedureId>,
    procedures: PrimaryMap<ProcedureId, Procedure>,
}

impl Program {
    /// `system` is what [`llzk_r1cs::lower`] made of the circuit.
    pub fn compile(circuit: &mut Circuit, system: &System, sources: &Sources) -> Self {
        let Bodies { bodies, checks } = Bodies::new(circuit, system);
        let mut compiler = Compiler {
            field: circuit.field,
            bodies: &bodies,
            is_ordered: circuit.hints.has_state(),
            facts: FxHashMap::default(),
            ids: FxHashMap::default(),
            procedures: PrimaryMap::new(),
        };
        compiler.procedure(Version { instance: circuit.main, on_bits: false });

        let shape = |(id, instance): (_, &llzk_eval::Instance)| {
            if bodies[id].runs > 0 { instance.shape.clone() } else { Shape::Nothing }
        };
        Self {
            field: circuit.field,
            counts: system.counts,
            inputs: circuit.inputs.clone(),
            procedures: compiler.procedures,
            wires: system.wires.clone(),
            hints: circuit.hints.clone(),
            shapes: circuit.instances.iter().map(shape).collect(),
            native: Default::default(),
            places: Places::new(
                checks.items().map(|check| check.span).chain(circuit.hints.spans()),
                sources,
            ),
            checks: checks.items().cloned().collect(),
        }
    }
}

impl Compiler<'_> {
    fn facts(&mut self, version: Version) -> Rc<Facts> {
        if let Some(known) = self.facts.get(&version) {
            return Rc::clone(known);
        }
        let facts = Rc::new(Facts::infer(self, version));
        self.facts.insert(version, Rc::clone(&facts));
        facts
    }

    fn procedure(&mut self, version: Version) -> ProcedureId {
        if let Some(&known) = self.ids.get(&version) {
            return known;
        }
        let on_bits = self
            .is_worth_trying_bits(version)
            .then(|| self.procedure(Version { on_bits: true, ..version }));
        let procedure = Procedure {
            on_bits: on_bits.into(),
            ..registers::allocate(select::select(self, version))
        };
        let id = self.procedures.push(procedure);
        self.ids.insert(version, id);
        id
    }

    /// Nothing says that a circuit's inputs are bits, yet they often are. A second version pays if
    /// it runs often enough to be worth loading, and does much more of its work in words.
    fn is_worth_trying_bits(&mut self, version: Version) -> bool {
        const FEWEST_INPUTS: usize = 8;
        const MOST_STEPS: usize = 1 << 18;
        let body = &self.bodies[version.instance];
        !version.on_bits
            && body.runs > 1
            && body.inputs >= FEWEST_INPUTS
            && body.steps.len() <= MOST_STEPS
            && 3 * self.facts(Version { on_bits: true, ..version }).felt_work
                < self.facts(version).felt_work
    }
}
