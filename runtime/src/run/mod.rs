//! Running a program.

mod array;
mod calls;
mod execute;
mod frame;
mod groups;
mod host;
#[cfg(target_arch = "x86_64")]
mod lanes;
mod many;
mod parts;
mod scalars;
mod state;
mod unwinding;
mod wires;

use cranelift_entity::SecondaryMap;
use llzk_field::Felt;
#[cfg(target_arch = "x86_64")]
pub use llzk_field::lanes::are_available as has_lanes;

use self::execute::Setting;
use self::frame::Frame;
pub use self::host::Host;
pub use self::many::Keep;
pub use self::parts::Window;
use self::state::State;
use self::unwinding::Outcome;
use self::wires::Wires;
use crate::failure::{Cause, Failure};
use crate::iden3::Witness;
use crate::native::Compiled;
use crate::program::Program;
use crate::schema::{Instr, Procedure, ProcedureId, Slot};

/// Whether a witness that breaks a constraint is an error. Assertions are checked either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Checks {
    #[default]
    On,
    Off,
}

/// The working memory for one program's witnesses. Use one for each thread.
pub struct Runner<'program> {
    program: &'program Program,
    setting: Setting<'program>,
    /// Off while finding out why compiled code failed.
    uses_native: bool,
    /// How many groups of parallel calls this runner works for.
    #[cfg(feature = "threads")]
    forks: u32,
    /// The frames that are not in use, with their constants loaded. A procedure that does not recur
    /// only ever has one.
    spare_frames: SecondaryMap<ProcedureId, SpareFrames>,
    /// The callers of the procedure that is running, which are not on the machine's stack.
    suspended: Vec<calls::Suspended<'program>>,
    /// How many of the calls in progress are to routines.
    routine_depth: u64,
    state: State,
    /// The bits on their way to or from a compiled procedure.
    packed: Box<[u64]>,
    witness: Witness,
    /// Where the wires are stored first, if the witness has another order.
    unordered: Vec<Felt>,
    #[cfg(target_arch = "x86_64")]
    lane_frames: Vec<Option<lanes::LaneFrame>>,
    lane_witnesses: Vec<Witness>,
}

const LANES: usize = 8;
/// With fewer, lanes take longer than one call after another.
const FEWEST_IN_LANES: usize = 3;

#[cfg(not(target_arch = "x86_64"))]
pub fn has_lanes(_: &llzk_field::Field) -> bool {
    false
}

#[cfg(not(target_arch = "x86_64"))]
impl Runner<'_> {
    fn run_in_lanes(&mut self, _: ProcedureId, _: &mut [Task<'_>]) {}
}

/// A call of a component, apart from its caller's frame.
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "only lanes need all of it"))]
struct Task<'wires> {
    base: Slot,
    args: Vec<Felt>,
    wires: Wires<'wires>,
    /// `None` until it has run. Lanes cannot say why a call failed, and leave it so.
    results: Option<Outcome<Vec<Felt>>>,
}

/// Boxed, so that a call moves one pointer.
type SpareFrames = Vec<Box<Frame>>;

/// One call of a procedure.
struct Activation<'program> {
    id: ProcedureId,
    procedure: &'program Procedure,
    /// The procedure's code, up to where this activation ends.
    code: &'program [Instr],
    next: usize,
    /// What its slots are relative to.
    base: Slot,
    frame: Box<Frame>,
}

impl<'program> Runner<'program> {
    pub fn new(program: &'program Program, checks: Checks) -> Self {
        let contents = program.contents();
        let most_steps = contents.limits.scaled(contents.limits.steps);
        Self {
            program,
            setting: Setting { contents, checks, most_steps },
            uses_native: !program.native.procedures.is_empty(),
            #[cfg(feature = "threads")]
            forks: 0,
            spare_frames: SecondaryMap::new(),
            suspended: Vec::new(),
            routine_depth: 0,
            state: State::default(),
            packed: vec![0; program.native.packed_words].into(),
            witness: Witness { field: contents.field, wires: Vec::new() },
            #[cfg(target_arch = "x86_64")]
            lane_frames: Vec::new(),
            lane_witnesses: Vec::new(),
            unordered: Vec::new(),
        }
    }

    /// Computes the witness for main's scalar inputs, which [`Program::read_inputs`] gives in the
    /// right order. With the feature `threads`, independent subcomponents run on rayon's current pool.
    pub fn run(&mut self, inputs: &[Felt]) -> Result<Witness, Failure> {
        self.run_in_place(inputs)?;
        Ok(Witness { wires: std::mem::take(&mut self.witness.wires), ..self.witness })
    }

    /// Like [`Self::run`], but keeps the witness's memory for the next run, which is faster.
    pub fn run_in_place(&mut self, inputs: &[Felt]) -> Result<&Witness, Failure> {
        self.run_keeping(inputs, Keep::All).map(|()| &self.witness)
    }

    fn accepts(&self, inputs: &[Felt]) -> bool {
        let prime = self.setting.contents.field.prime();
        inputs.len() == self.program.main().1.inputs.len as usize
            && inputs.iter().all(|&input| input < prime)
    }

    fn run_keeping(&mut self, inputs: &[Felt], keep: Keep) -> Result<(), Failure> {
        self.state.reset();
        if !self.accepts(inputs) {
            let cause = Cause::Inputs(self.program.main().1.inputs.len);
            return Err(Failure {
                place: None,
                component: "main".into(),
                cause,
                details: Box::default(),
            });
        }
        let mut outcome = self.run_main(inputs, keep);
        if outcome.is_err() && std::mem::take(&mut self.uses_native) {
            self.state.reset();
            outcome = self.run_main(inputs, keep);
            self.uses_native = true;
            debug_assert!(
                outcome.is_err() || self.setting.checks == Checks::Off,
                "compiled code refused a valid input"
            );
        }
        outcome.map_err(|unwinding| unwinding.explain(self.setting.contents))
    }

    /// What [`Self::run_in_place`] last gave, if it succeeded.
    #[inline]
    pub fn last_witness(&self) -> &Witness {
        &self.witness
    }

    /// The lines that the circuit logged during the last run, whether or not it succeeded.
    pub fn take_log(&mut self) -> Vec<String> {
        std::mem::take(&mut self.state.log)
    }

    fn run_main(&mut self, inputs: &[Felt], keep: Keep) -> Outcome {
        let (contents, (id, main)) = (self.setting.contents, self.program.main());
        let reorders = keep == Keep::All && !contents.order.is_empty();
        let mut values =
            std::mem::take(if reorders { &mut self.unordered } else { &mut self.witness.wires });
        self.frame(id).set_all(&contents.field, &main.lists[main.inputs], inputs);
        let mut wires = Wires::of(&contents.wires, &mut values, self.kept_wires(keep));
        let outcome = match self.compiled(id) {
            Some(compiled) => self.run_compiled(compiled, Slot::FIRST, &mut wires),
            None => self.interpret(id, 0..main.code.len(), Slot::FIRST, &mut wires),
        };
        if reorders {
            let ranges =
                contents.order.iter().map(|it| &values[it.first as usize..][..it.len as usize]);
            self.witness.wires.clear();
            self.witness.wires.reserve_exact(values.len());
            ranges.for_each(|range| self.witness.wires.extend_from_slice(range));
        }
        *if reorders { &mut self.unordered } else { &mut self.witness.wires } = values;
        outcome
    }

    /// The frame that a procedure's next call will use, and that its last call left.
    #[inline]
    fn frame(&mut self, id: ProcedureId) -> &mut Frame {
        let frame = self.take_frame(id);
        self.spare_frames[id].push_mut(frame)
    }

    #[inline]
    fn take_frame(&mut self, id: ProcedureId) -> Box<Frame> {
        let procedures = &self.setting.contents.procedures;
        self.spare_frames[id].pop().unwrap_or_else(|| Box::new(Frame::new(&procedures[id])))
    }

    #[inline]
    fn compiled(&self, id: ProcedureId) -> Option<&'program Compiled> {
        self.program.native.procedures.get(id).filter(|_| self.uses_native)?.as_ref()
    }
}
