//! From a lowered circuit to a program.
//!
//! Each instance and routine goes through four steps. `body` lists what it must compute and inlines
//! its small callees. `facts` infers which values are small. `select` orders the work and chooses
//! instructions. `registers` removes dead ones, packs the frame and closes a loop.

pub mod body;
pub mod catalog;
mod constants;
mod facts;
mod names;
pub mod registers;
mod select;
mod usage;

use std::rc::Rc;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use llzk_eval::{Circuit, Graph, InlineFeatures, InstanceId, RoutineId};
use llzk_field::Field;
use llzk_ir::{Sources, stack};
use llzk_r1cs::{Layout, System};
use llzk_runtime::Program;
use llzk_runtime::schema::{Counts, Procedure, ProcedureId, Role, Shape, Slot, WireMap, WireRange};
use rustc_hash::FxHashMap;

use self::body::{Bodies, Unit, Wiring};
use self::catalog::{Catalog, Interface};
use self::facts::Facts;
use self::names::Names;
use crate::shapes;

/// Compiles the program that computes the witnesses of `system`, which is what
/// [`llzk_r1cs::lower`] made of the circuit.
pub fn compile(circuit: &mut Circuit, system: &System, sources: &Sources) -> Program {
    compile_for(circuit, Placement::of(circuit, system), sources, Graphs::Kept)
}

/// Like [`compile`], in less memory. It leaves the circuit with only its names and its hierarchy.
pub fn compile_last(circuit: &mut Circuit, system: &System, sources: &Sources) -> Program {
    compile_for(circuit, Placement::of(circuit, system), sources, Graphs::Freed)
}

/// Like [`compile`], for a program that is not stored, and so can name the signals of every constraint.
pub fn compile_verbose(circuit: &mut Circuit, system: &System, sources: &Sources) -> Program {
    let placement = Placement { named_constraints: usize::MAX, ..Placement::of(circuit, system) };
    compile_for(circuit, placement, sources, Graphs::Kept)
}

/// More names than these would be much of a flat template's program, and of the time to load it.
const NAMED_CONSTRAINTS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Graphs {
    Kept,
    Freed,
}

/// Where a circuit's values go in the witness.
pub struct Placement<'a> {
    pub layouts: &'a SecondaryMap<InstanceId, Layout>,
    pub counts: Counts,
    pub wires: WireMap,
    pub order: Vec<WireRange>,
    pub outputs: Shape,
    /// How many checks of each instance name their signals.
    pub named_constraints: usize,
}

impl<'a> Placement<'a> {
    pub fn of(circuit: &Circuit, system: &'a System) -> Self {
        let outputs = shapes::signals(&circuit.instances[circuit.main].shape.public());
        Self {
            layouts: &system.layouts,
            counts: system.counts,
            wires: system.wires.clone(),
            order: Vec::new(),
            outputs,
            named_constraints: NAMED_CONSTRAINTS,
        }
    }
}

/// Compiles what a [`Computation`](llzk_eval::Computation) left. Its outputs are the only wires.
pub fn compile_remainder(circuit: &mut Circuit, sources: &Sources) -> Program {
    let main = &circuit.instances[circuit.main];
    let (outputs, wires) = (shapes::signals(&main.shape), main.outputs.len() + 1);
    let mut layouts = SecondaryMap::<InstanceId, Layout>::new();
    layouts[circuit.main].values = main.outputs.iter().copied().zip((1..).map(Slot::new)).collect();
    let bits = (0..wires).step_by(64).map(|start| u64::MAX >> (64 - (wires - start).min(64)));
    let counts = Counts {
        constraints: 0,
        wires: wires as u32,
        public_outputs: wires as u32 - 1,
        public_inputs: 0,
        private_inputs: 0,
    };
    let wires = Vec::from_iter(bits).into();
    compile_for(
        circuit,
        Placement {
            layouts: &layouts,
            counts,
            wires,
            order: Vec::new(),
            outputs,
            named_constraints: 0,
        },
        sources,
        Graphs::Freed,
    )
}

pub fn compile_for(
    circuit: &mut Circuit,
    placement: Placement<'_>,
    sources: &Sources,
    graphs: Graphs,
) -> Program {
    compile_entries(circuit, placement, sources, graphs, &[]).program
}

/// A program whose components can each be run alone.
pub struct Parts {
    pub program: Program,
    pub procedures: SecondaryMap<InstanceId, ProcedureId>,
}

/// Like [`compile`], with a procedure even for an instance that is always inlined.
pub fn compile_parts(circuit: &mut Circuit, system: &System, sources: &Sources) -> Parts {
    let (placement, entries) = (Placement::of(circuit, system), circuit.used_instances());
    compile_entries(circuit, placement, sources, Graphs::Kept, &entries)
}

fn compile_entries(
    circuit: &mut Circuit,
    placement: Placement<'_>,
    sources: &Sources,
    graphs: Graphs,
    entries: &[InstanceId],
) -> Parts {
    let Placement { layouts, counts, wires, order, outputs, named_constraints } = placement;
    let (usage, used) = (usage::survey(circuit, layouts, &wires), circuit.used_instances());
    let edge_count = used.iter().map(|&id| circuit.instances[id].children().count() as u64).sum();
    let call_graph =
        InlineFeatures { node_count: used.len() as u64, edge_count, ..Default::default() };
    let locate = |span| sources.file_of(span).map(|file| (&*file.name, file.line_column(span)));
    let (mut bodies, mut catalog) =
        (Bodies::new(&circuit.hints, call_graph), Catalog::new(&locate));
    let mut names = Names::new(named_constraints);
    for id in used {
        names.add(circuit, id, &mut catalog);
        let wiring = Wiring { layout: &layouts[id], usage: &usage[id], names: names.of(id) };
        bodies.add_instance(id, &mut circuit.instances[id], &wiring, &mut catalog);
        if graphs == Graphs::Freed {
            let instance = &mut circuit.instances[id];
            (instance.graph, instance.constraints) = (Graph::new(circuit.field), Vec::new());
        }
    }

    let mut compiler = Compiler::new(circuit.field, &bodies, &mut catalog);
    let entries = entries.iter().chain([&circuit.main]);
    let entries =
        entries.map(|&id| (id, compiler.procedure(Version::general(Unit::Instance(id))))).collect();
    let procedures = compiler.procedures;
    let interface = Interface {
        field: circuit.field,
        counts,
        inputs: shapes::inputs(&circuit.inputs),
        outputs,
        wires,
        order,
    };
    let program = Program::new(catalog.finish(interface, &circuit.hints, procedures));
    Parts { program: program.expect("a compiled program is valid"), procedures: entries }
}

/// A body, and whether its inputs are known to be bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Version {
    unit: Unit,
    on_bits: bool,
}

impl Version {
    fn general(unit: Unit) -> Self {
        Self { unit, on_bits: false }
    }
}

/// Makes procedures of bodies, as they are asked for.
pub struct Compiler<'a, 'sources> {
    field: Field,
    bodies: &'a Bodies<'a>,
    pub catalog: &'a mut Catalog<'sources>,
    /// `None` while they are being inferred, which a recursion can see.
    facts: FxHashMap<Version, Option<Rc<Facts>>>,
    ids: FxHashMap<Version, ProcedureId>,
    pub procedures: PrimaryMap<ProcedureId, Procedure>,
}

impl<'a, 'sources> Compiler<'a, 'sources> {
    pub fn new(field: Field, bodies: &'a Bodies<'a>, catalog: &'a mut Catalog<'sources>) -> Self {
        let (facts, ids, procedures) = Default::default();
        Self { field, bodies, catalog, facts, ids, procedures }
    }

    pub fn routine(&mut self, id: RoutineId) -> ProcedureId {
        self.procedure(Version::general(Unit::Routine(id)))
    }

    fn facts(&mut self, version: Version) -> Option<Rc<Facts>> {
        if let Some(known) = self.facts.get(&version) {
            return known.clone();
        }
        self.facts.insert(version, None);
        let facts = Some(Rc::new(stack::grow(|| Facts::infer(self, version))));
        self.facts.insert(version, facts.clone());
        facts
    }

    fn procedure(&mut self, version: Version) -> ProcedureId {
        if let Some(&known) = self.ids.get(&version) {
            return known;
        }
        // A routine may call itself, and a component must come after its children.
        let early = matches!(version.unit, Unit::Routine(_)).then(|| self.reserve(version));
        let on_bits = self
            .is_worth_trying_bits(version)
            .then(|| self.procedure(Version { on_bits: true, ..version }));
        let mut procedure = registers::allocate(stack::grow(|| select::select(self, version)));
        if on_bits.is_some() {
            procedure.role = Role::Component { on_bits };
        }
        let id = early.unwrap_or_else(|| self.reserve(version));
        self.procedures[id] = procedure;
        id
    }

    fn reserve(&mut self, version: Version) -> ProcedureId {
        let id = self.procedures.push(Procedure::default());
        self.ids.insert(version, id);
        id
    }

    /// Nothing says that a circuit's inputs are bits, yet they often are. A second version pays if
    /// it runs often enough to be worth loading, and does much more of its work in words.
    fn is_worth_trying_bits(&mut self, version: Version) -> bool {
        const FEWEST_INPUTS: usize = 8;
        const MOST_STEPS: usize = 1 << 18;
        let body = &self.bodies[version.unit];
        let mut felt_work =
            |on_bits| self.facts(Version { on_bits, ..version }).map_or(0, |it| it.felt_work);
        matches!(version, Version { unit: Unit::Instance(_), on_bits: false })
            && body.runs > 1
            && body.inputs >= FEWEST_INPUTS
            && body.steps.len() <= MOST_STEPS
            && felt_work(true).saturating_mul(3) < felt_work(false)
    }
}
