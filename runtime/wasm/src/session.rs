//! Gathering inputs one by one, and running on the last.

use llzk_field::Felt;
use llzk_runtime::{Checks, Program, Runner};

use crate::host::Exception;
use crate::keys::{Key, Keys};

pub struct Session {
    pub program: &'static Program,
    pub keys: Keys,
    /// Why the last run failed, until the host has been told.
    pub error: Option<String>,
    runner: Runner<'static>,
    inputs: Vec<Option<Felt>>,
    missing: usize,
    has_witness: bool,
}

impl Session {
    pub fn new(program: &'static Program) -> Self {
        let missing = program.inputs().iter().map(|input| input.shape.signals()).sum();
        let (keys, runner) = (Keys::new(program.inputs()), Runner::new(program, Checks::On));
        Self {
            program,
            keys,
            error: None,
            runner,
            inputs: vec![None; missing],
            missing,
            has_witness: false,
        }
    }

    pub fn input_count(&self) -> usize {
        self.inputs.len()
    }

    /// Empty unless the last run succeeded.
    #[inline]
    pub fn wires(&self) -> &[Felt] {
        if self.has_witness { &self.runner.last_witness().wires } else { &[] }
    }

    pub fn take_log(&mut self) -> Vec<String> {
        self.runner.take_log()
    }

    pub fn reset(&mut self) -> Result<(), Exception> {
        self.inputs.fill(None);
        (self.missing, self.has_witness) = (self.inputs.len(), false);
        self.run_if_ready()
    }

    pub fn set(&mut self, key: Key, position: u32, value: Felt) -> Result<(), Exception> {
        if self.missing == 0 {
            return Err(Exception::TooManySignals);
        }
        let mut positions = self.keys.find(key).ok_or(Exception::UnknownSignal)?;
        let input =
            &mut self.inputs[positions.nth(position as usize).ok_or(Exception::PastSignalSize)?];
        if input.is_some() {
            return Err(Exception::SignalSetTwice);
        }
        *input = Some(self.program.field().reduce(value));
        self.missing -= 1;
        self.run_if_ready()
    }

    fn run_if_ready(&mut self) -> Result<(), Exception> {
        if self.missing > 0 {
            return Ok(());
        }
        let inputs = Vec::from_iter(self.inputs.iter().flatten().copied());
        self.error = self.runner.run_in_place(&inputs).err().map(|failure| failure.with_place());
        self.has_witness = self.error.is_none();
        if self.has_witness { Ok(()) } else { Err(Exception::Failed) }
    }
}
