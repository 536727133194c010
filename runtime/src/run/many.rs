//! Several witnesses at once, in vector lanes.

use llzk_field::Felt;

use super::{FEWEST_IN_LANES, LANES, Runner, Task, Wires};
use crate::estimates::Estimate;
use crate::failure::Failure;
use crate::iden3::Witness;
use crate::schema::Slot;

/// How much of each witness to keep. Everything is computed and checked either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// The wires up to the last output, which is all that [`Program::outputs`](crate::Program::outputs) reads.
    Outputs,
    All,
}

impl Runner<'_> {
    /// How many inputs [`Self::run_each`] can work on at once.
    pub fn width(&self, keep: Keep) -> usize {
        /// For the witnesses of all lanes together.
        const MOST_BYTES: usize = 64 << 20;
        /// What it takes to move a value into lanes or out of them, with a margin.
        const WORK_PER_VALUE: u64 = 16;
        let fits = self.kept_wires(keep) <= MOST_BYTES / LANES / size_of::<Felt>();
        let is_in_order = keep == Keep::Outputs || self.setting.contents.order.is_empty();
        let (id, main) = self.program.main();
        let Estimate { work, suits_lanes, .. } = self.program.estimates()[id];
        let pays =
            work >= WORK_PER_VALUE * (u64::from(main.inputs.len) + u64::from(main.outputs.len));
        if fits && is_in_order && suits_lanes && pays { LANES } else { 1 }
    }

    pub(super) fn kept_wires(&self, keep: Keep) -> usize {
        let contents = self.setting.contents;
        if keep == Keep::All {
            contents.counts.wires as usize
        } else {
            1 + contents.outputs.signals()
        }
    }

    /// Computes a witness for each of the inputs, and passes it on in their order, with its log.
    pub fn run_each(
        &mut self,
        inputs: &[&[Felt]],
        keep: Keep,
        mut receive: impl FnMut(Result<&Witness, Failure>, Vec<String>),
    ) {
        for inputs in inputs.chunks(self.width(keep)) {
            let mut witnesses = std::mem::take(&mut self.lane_witnesses);
            let done = self.try_lanes(inputs, keep, &mut witnesses);
            for (lane, inputs) in inputs.iter().enumerate() {
                // Code that logs does not run in lanes.
                if done.get(lane) == Some(&true) {
                    receive(Ok(&witnesses[lane]), Vec::new());
                } else {
                    let outcome = self.run_keeping(inputs, keep);
                    receive(outcome.map(|()| &self.witness), std::mem::take(&mut self.state.log));
                }
            }
            self.lane_witnesses = witnesses;
        }
    }

    /// Says for each lane whether it has its witness.
    fn try_lanes(
        &mut self,
        inputs: &[&[Felt]],
        keep: Keep,
        witnesses: &mut Vec<Witness>,
    ) -> Vec<bool> {
        if inputs.len() < FEWEST_IN_LANES || !inputs.iter().all(|it| self.accepts(it)) {
            return Vec::new();
        }
        let (contents, len) = (self.setting.contents, self.kept_wires(keep));
        witnesses.resize_with(witnesses.len().max(inputs.len()), || Witness {
            field: contents.field,
            wires: Vec::new(),
        });
        let tasks = inputs.iter().zip(witnesses).map(|(inputs, witness)| Task {
            base: Slot::FIRST,
            args: inputs.to_vec(),
            wires: Wires::of(&contents.wires, &mut witness.wires, len),
            results: None,
        });
        let mut tasks = Vec::from_iter(tasks);
        self.run_in_lanes(self.program.main().0, &mut tasks);
        tasks.iter().map(|task| task.results.is_some()).collect()
    }
}
