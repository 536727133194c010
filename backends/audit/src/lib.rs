//! Whether a circuit's inputs determine its outputs.
//!
//! [`audit`] first tries to prove that they do, one instance at a time, and then searches for two
//! witnesses that show that they do not. Both halves work on the rows of the unoptimised system
//! alone: witness code only suggests where to start looking, and proves nothing.

mod algebra;
mod prove;
mod search;
mod smt;

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use cranelift_entity::EntityRef;
use llzk_eval::Circuit;
use llzk_ir::Span;
use llzk_ir::field::Felt;
use llzk_r1cs::iden3::Witness;
use llzk_r1cs::{OptLevel, System, Wire};
use llzk_runtime::{Inputs, Program};

pub use smt::{Logic, write_smt};

pub enum Verdict {
    /// Proved: any two witnesses with the same inputs have the same outputs.
    Safe,
    Unsafe(Box<Counterexample>),
    Unknown {
        reason: Doubt,
        outputs: Vec<Named>,
        /// The structs whose outputs are undecided though their subcomponents' are proved.
        components: Vec<Named>,
    },
}

/// Why a verdict is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// Neither a proof nor a second witness was found.
    Undecided,
    /// There is nothing to determine. Such a circuit is safe if it refuses the right inputs, which
    /// the audit does not ask.
    NoOutputs,
    /// With every signal kept, the circuit is past a limit.
    TooLarge,
}

impl Verdict {
    /// A verdict that is unknown for a reason that no signal or component is to blame for.
    pub fn unknown(reason: Doubt) -> Self {
        Self::Unknown { reason, outputs: Vec::new(), components: Vec::new() }
    }
}

/// Two witnesses that satisfy every row, with the same inputs and different outputs.
pub struct Counterexample {
    pub witnesses: [Witness; 2],
    /// The first signal in which the prover had a choice.
    pub free: Difference,
    /// The first output that differs.
    pub output: Difference,
}

pub struct Difference {
    pub signal: Named,
    pub values: [Felt; 2],
}

pub struct Named {
    pub name: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub time_limit: Duration,
    /// Main's scalar inputs for a valid witness, to start the search from.
    pub inputs: Option<Inputs>,
}

impl Default for Options {
    fn default() -> Self {
        Self { time_limit: Duration::from_secs(20), inputs: None }
    }
}

#[derive(Clone, Copy)]
struct Deadline(Option<Instant>);

impl Deadline {
    fn after(duration: Duration) -> Self {
        Self(Instant::now().checked_add(duration))
    }

    fn has_passed(self) -> bool {
        self.0.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

/// `system` is the circuit lowered at [`OptLevel::O0`], and `program` gives its witness program.
pub fn audit(
    circuit: &mut Circuit,
    system: &System,
    program: impl FnOnce(&mut Circuit) -> Program,
    options: &Options,
) -> Verdict {
    assert_eq!(system.library.level, OptLevel::O0, "an audit needs every signal");
    if system.counts.outputs().is_empty() {
        return Verdict::unknown(Doubt::NoOutputs);
    }
    let deadline = Deadline::after(options.time_limit);
    let summaries = prove::summarise(circuit, system, Deadline::after(options.time_limit / 2));
    if summaries[system.main].is_proved() {
        return Verdict::Safe;
    }

    let program = program(circuit);
    if let Some((witnesses, free)) =
        search::search(circuit, system, &program, &summaries, options.inputs.as_deref(), deadline)
    {
        let difference = |wire: Wire| Difference {
            signal: name_wires(circuit, system, &[wire]).pop().unwrap_or_else(|| Named {
                name: format!("helper wire {}", wire.as_u32()),
                span: circuit.instances[circuit.main].span,
            }),
            values: witnesses.each_ref().map(|witness| witness.wires[wire.as_u32() as usize]),
        };
        let differs = |&wire: &usize| witnesses[0].wires[wire] != witnesses[1].wires[wire];
        let output = system.counts.outputs().find(differs).map(Wire::new);
        let (free, output) = (difference(free), difference(output.unwrap_or(free)));
        return Verdict::Unsafe(Box::new(Counterexample { witnesses, free, output }));
    }

    let outputs = system.counts.outputs().zip(&summaries[system.main].determined);
    let undecided = outputs.filter(|(_, determined)| !**determined);
    let outputs: Vec<Wire> = undecided.map(|(wire, _)| Wire::new(wire)).collect();
    let is_proved = |id| system.units[id].is_none_or(|unit| summaries[unit].is_proved());
    let instances = circuit
        .used_instances()
        .into_iter()
        .filter(|&id| !is_proved(id))
        .map(|id| &circuit.instances[id]);
    let causes = instances
        .filter(|instance| instance.children().all(|(_, child)| is_proved(child.instance)));
    let components = causes
        .map(|instance| Named { name: instance.name.to_string(), span: instance.span })
        .collect();
    let outputs = name_wires(circuit, system, &outputs);
    Verdict::Unknown { reason: Doubt::Undecided, outputs, components }
}

/// The names of those of the sorted wires that are signals.
fn name_wires(circuit: &Circuit, system: &System, wires: &[Wire]) -> Vec<Named> {
    let mut names = Vec::new();
    let _ = system.walk_signals(circuit, |signal| {
        if signal.wire.is_some_and(|wire| wires.binary_search(&wire).is_ok()) {
            names.push(Named {
                name: signal.name.to_owned(),
                span: circuit.instances[signal.instance].declaration(signal.node),
            });
        }
        if names.len() == wires.len() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    names
}
