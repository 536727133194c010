//! Whether a prover can claim anything that the circuit's own witness code would not.
//!
//! | Part | Job |
//! |---|---|
//! | `study` | Compares each instance's constraints with its witness code, and lists what must be proved |
//! | `prove` | Proves that from the rows, by the rules of `llzk_facts` |
//! | `search` | Looks for witnesses that exploit what is left, and checks them against every row |
//!
//! All of it works on the unoptimised system, and keeps its hierarchy.

mod conditions;
mod names;
mod prove;
mod search;
mod smt;
mod study;
mod verdict;

use std::time::Duration;

use cranelift_entity::EntityRef;
use llzk_eval::Circuit;
use llzk_facts::Deadline;
use llzk_ir::Sources;
use llzk_r1cs::{OptLevel, System};
use llzk_runtime::{Inputs, Program};

use self::conditions::Wording;
use self::names::{Found, Site};
use self::prove::Unproved;
use self::search::{Finding, Setting};
pub use self::smt::{Logic, smt_question};
use self::study::Studies;
pub use self::verdict::*;

/// The hints of a proved circuit are tested for this many rounds, if it has no more rows than this.
const ROUNDS_WHEN_PROVED: u64 = 256;
const MOST_ROWS_TESTED: u32 = 1 << 17;
/// Otherwise a search has this many rounds for each input and each claim.
const ROUNDS_PER_UNKNOWN: u64 = 128;
/// What one call of a routine may take in a search, for each second of the time limit.
const STEPS_PER_SECOND: u64 = 1 << 22;

#[derive(Clone, Debug)]
pub struct Options {
    pub time_limit: Duration,
    /// Main's scalar inputs for a valid witness, to start the search from.
    pub inputs: Option<Inputs>,
    pub assumed: Vec<Assumption>,
    /// Without the search, a verdict is never `unsafe`.
    pub searches: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            time_limit: Duration::from_secs(20),
            inputs: None,
            assumed: Vec::new(),
            searches: true,
        }
    }
}

/// `system` is the circuit lowered at [`OptLevel::O0`].
pub fn audit(
    circuit: &mut Circuit,
    system: &System,
    sources: &Sources,
    options: &Options,
) -> Verdict {
    assert_eq!(system.library.level, OptLevel::O0, "an audit needs every signal");
    let [deadline, halfway, soon] =
        [1, 2, 8].map(|part| Deadline::after(options.time_limit / part));
    let studies = study::study(circuit, system);
    let wording =
        Wording { circuit, system, studies: &studies, sources, assumed: &options.assumed };
    let is_trusted = |id| wording.is_trusted(id);
    let unproved = prove::prove(circuit, system, &studies, &is_trusted, halfway);
    let is_cut_short = halfway.has_passed();
    let (assumed, unproved): (Vec<_>, Vec<_>) =
        unproved.into_iter().partition(|it| wording.is_granted(it));
    let mut rests_on = wording.conditions(&assumed).unwrap_or_default();
    for id in circuit.used_instances().into_iter().filter(|&id| is_trusted(id)) {
        let trust = Wording::trust(&circuit.instances[id]);
        rests_on.extend((!rests_on.contains(&trust)).then_some(trust));
    }
    let (signals, conditions) = (wording.signals(&unproved), wording.conditions(&unproved));

    let is_proved = unproved.is_empty();
    let mut lacks_input = false;
    if options.searches && (!is_proved || system.counts.constraints <= MOST_ROWS_TESTED) {
        let deadline = if is_proved { soon } else { deadline };
        match refute(circuit, system, sources, &studies, &unproved, options, deadline) {
            Ok(evidence) => return Verdict::Unsafe(Box::new(evidence)),
            Err(miss) => lacks_input = !miss.has_valid_input && options.inputs.is_none(),
        }
    }
    if is_proved {
        return Verdict::Safe { rests_on };
    }
    let is_out_of_time = is_cut_short || (deadline.has_passed() && !lacks_input);
    Verdict::Unknown(Doubt {
        is_too_large: false,
        signals,
        conditions,
        rests_on,
        lacks_input,
        is_out_of_time,
    })
}

fn refute(
    circuit: &mut Circuit,
    system: &System,
    sources: &Sources,
    studies: &Studies,
    unproved: &[Unproved],
    options: &Options,
    deadline: Deadline,
) -> Result<Evidence, search::Miss> {
    let mut parts = llzk_witness::compile_parts(circuit, system, sources);
    // Nothing interrupts a routine, and a cheat can send one into an endless loop.
    let mut contents = parts.program.into_contents();
    let most_steps = STEPS_PER_SECOND.saturating_mul(options.time_limit.as_secs().max(1));
    contents.limits.steps = contents.limits.steps.min(most_steps);
    parts.program = Program::new(contents).expect("only a limit has changed");
    let setting = Setting::new(circuit, system, studies, &parts, unproved, deadline);
    let unknowns = (system.counts.inputs().len() + unproved.len()) as u64;
    // A tiny field has few values to try.
    let each = circuit.field.prime().min(ROUNDS_PER_UNKNOWN.into()).low_word();
    let rounds = if unproved.is_empty() { ROUNDS_WHEN_PROVED } else { each * unknowns };
    let finding = search::search(&setting, options.inputs.as_deref(), rounds)?;
    Ok(describe(finding, circuit, system, &parts.program))
}

fn describe(finding: Finding, circuit: &Circuit, system: &System, program: &Program) -> Evidence {
    match finding {
        Finding::Forgery { witness, inputs, refusal, departure } => {
            let mut values = inputs.into_iter();
            let named =
                program.inputs().iter().map(|it| (it.name.clone(), it.shape.to_json(&mut values)));
            let free = departure.map(|site| site.find(circuit, system).named);
            Evidence::Forgery { witness, inputs: named.collect(), refusal, free }
        }
        Finding::Pair { witnesses, departure } => {
            let difference = |site: &Site| {
                let Found { named, wire } = site.find(circuit, system);
                let wire = wire?.index();
                let values = witnesses.each_ref().map(|witness| witness.wires[wire]);
                (values[0] != values[1]).then_some(Difference { signal: named, values })
            };
            let differs = |&wire: &usize| witnesses[0].wires[wire] != witnesses[1].wires[wire];
            let wire = system.counts.outputs().find(differs).expect("the witnesses were checked");
            let output =
                Site { path: Vec::new(), node: circuit.instances[circuit.main].outputs[wire - 1] };
            let [free, output] = [departure.as_ref().unwrap_or(&output), &output].map(|site| {
                difference(site).or_else(|| difference(&output)).expect("the output differs")
            });
            Evidence::TwoWitnesses { witnesses, free, output }
        }
    }
}
