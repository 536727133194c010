//! Running one component for several sets of arguments at once, in vector lanes.
//!
//! Components are straight-line code, so the lanes never part. The common instructions have a version
//! here. For any other, and to say why a check failed, each lane goes to the one executor.

mod execute;

use std::array::from_fn;

use cranelift_entity::EntityRef;
use llzk_field::lanes::{Felts, LANES, Mask, Words, are_available};
use llzk_field::{Felt, for_lanes};

use super::{Runner, Task, Wires};
use crate::schema::{Call, Callee, Instr, Operand, Procedure, ProcedureId, Slot};

pub struct LaneFrame {
    felts: Box<[Felts]>,
    words: Box<[Words]>,
}

/// Where each lane is, and which have a task that has not failed.
struct Bundle<'a, 'wires> {
    tasks: &'a mut [Task<'wires>],
    /// What is added to the base of each task.
    offset: Slot,
    alive: Mask,
}

impl<'wires> Bundle<'_, 'wires> {
    /// Each lane that is alive, with its base and its wires.
    #[inline]
    fn lanes(&mut self) -> impl Iterator<Item = (usize, Slot, &mut Wires<'wires>)> {
        let (offset, alive) = (self.offset, self.alive);
        let tasks =
            self.tasks.iter_mut().enumerate().filter(move |(lane, _)| alive >> lane & 1 == 1);
        tasks.map(move |(lane, task)| (lane, task.base + offset, &mut task.wires))
    }
}

impl Runner<'_> {
    /// Runs up to [`LANES`] tasks, and gives results to those that succeed.
    #[expect(unsafe_code, reason = "the processor's features are known only at run time")]
    pub(super) fn run_in_lanes(&mut self, id: ProcedureId, tasks: &mut [Task<'_>]) {
        if are_available(&self.setting.contents.field) {
            // SAFETY: that has just been checked.
            unsafe { self.run_tasks(id, tasks) }
        }
    }

    for_lanes! {
        fn run_tasks(&mut self, general: ProcedureId, tasks: &mut [Task<'_>]) {
            let are_bits = || tasks.iter().flat_map(|task| &task.args).all(|&arg| arg <= Felt::ONE);
            let id = self.setting.contents.procedures[general].on_bits().filter(|_| are_bits()).unwrap_or(general);
            let (procedure, mut frame) = (&self.setting.contents.procedures[id], self.take_lane_frame(id));
            for (position, &input) in procedure.lists[procedure.inputs].iter().enumerate() {
                let arg = |lane: usize| tasks.get(lane).and_then(|task| task.args.get(position)).copied();
                frame.set(input, Felts::from_array(from_fn(|lane| arg(lane).unwrap_or_default())));
            }
            let mut bundle = Bundle { alive: Mask::MAX >> (LANES - tasks.len()), tasks, offset: Slot::FIRST };
            self.run_lanes(id, &mut frame, &mut bundle);
            let outputs = Vec::from_iter(procedure.lists[procedure.outputs].iter().map(|&it| frame.get(it).to_array()));
            for (lane, task) in bundle.tasks.iter_mut().enumerate().filter(|(lane, _)| bundle.alive >> lane & 1 == 1) {
                task.results = Some(Ok(outputs.iter().map(|output| output[lane]).collect()));
            }
            self.lane_frames[id.index()] = Some(frame);
        }

        fn take_lane_frame(&mut self, id: ProcedureId) -> LaneFrame {
            let procedures = &self.setting.contents.procedures;
            self.lane_frames.resize_with(procedures.len(), || None);
            self.lane_frames[id.index()].take().unwrap_or_else(|| LaneFrame::new(&procedures[id]))
        }

        fn run_lanes(&mut self, id: ProcedureId, frame: &mut LaneFrame, bundle: &mut Bundle<'_, '_>) {
            let procedure = &self.setting.contents.procedures[id];
            let mut next = 0;
            while let Some(position) = execute::execute(&self.setting, procedure, next, frame, bundle) {
                match procedure.code[position] {
                    Instr::Call { calls } if procedure.lists[calls].iter().all(Call::is_to_child) => {
                        procedure.lists[calls].iter().for_each(|call| self.call_in_lanes(procedure, call, frame, bundle));
                    }
                    _ => self.run_apart(id, position, frame, bundle),
                }
                next = position + 1;
            }
        }

        fn call_in_lanes(&mut self, caller: &Procedure, call: &Call, frame: &mut LaneFrame, bundle: &mut Bundle<'_, '_>) {
            let Callee::Child { procedure: general, base, .. } = call.callee else { return };
            let (procedures, args) = (&self.setting.contents.procedures, &caller.lists[call.args]);
            let are_bits = || args.iter().all(|&arg| !frame.are_bits(arg) & bundle.alive == 0);
            let id = procedures[general].on_bits().filter(|_| are_bits()).unwrap_or(general);
            let (callee, mut inner, offset) = (&procedures[id], self.take_lane_frame(id), bundle.offset);
            inner.copy(&callee.lists[callee.inputs], frame, args);
            bundle.offset = offset + base;
            self.run_lanes(id, &mut inner, bundle);
            bundle.offset = offset;
            frame.copy(&caller.lists[call.results], &inner, &callee.lists[callee.outputs]);
            self.lane_frames[id.index()] = Some(inner);
        }

        /// Has the one executor run an instruction for each lane.
        fn run_apart(&mut self, id: ProcedureId, position: usize, frame: &mut LaneFrame, bundle: &mut Bundle<'_, '_>) {
            let contents = self.setting.contents;
            let (field, registers) = (&contents.field, contents.procedures[id].registers(position));
            let read = Vec::from_iter(registers.read.iter().map(|&it| frame.get(it).to_array()));
            let (mut written, mut failed) = (vec![[Felt::ZERO; LANES]; registers.written.len()], 0);
            for (lane, base, wires) in bundle.lanes() {
                let own = self.frame(id);
                registers.read.iter().zip(&read).for_each(|(&operand, values)| own.set(field, operand, values[lane]));
                failed |= Mask::from(self.interpret(id, position..position + 1, base, wires).is_err()) << lane;
                let own = self.frame(id);
                registers.written.iter().zip(&mut written).for_each(|(&it, values)| values[lane] = own.get(field, it));
            }
            bundle.alive &= !failed;
            registers.written.iter().zip(written).for_each(|(&it, values)| frame.set(it, Felts::from_array(values)));
        }
    }
}

/// A procedure that suits lanes has no array.
impl LaneFrame {
    for_lanes! {
        fn new(procedure: &Procedure) -> Self {
            let mut felts: Box<[Felts]> = bytemuck::zeroed_slice_box(procedure.felts as usize);
            let mut words: Box<[Words]> = bytemuck::zeroed_slice_box(procedure.words as usize);
            felts.iter_mut().zip(&procedure.felt_constants).for_each(|(reg, &value)| *reg = Felts::splat(value));
            words.iter_mut().zip(&procedure.word_constants).for_each(|(reg, &value)| *reg = [value; LANES]);
            Self { felts, words }
        }

        #[inline]
        fn get(&self, operand: Operand) -> Felts {
            if let Operand::Word(reg) = operand { Felts::from_words(self[reg]) } else { self.felts[operand.number() as usize] }
        }

        #[inline]
        fn set(&mut self, operand: Operand, value: Felts) {
            if let Operand::Word(reg) = operand { self[reg] = value.to_words() } else { self.felts[operand.number() as usize] = value }
        }

        #[inline]
        fn copy(&mut self, targets: &[Operand], other: &Self, sources: &[Operand]) {
            for (&target, &source) in targets.iter().zip(sources) {
                match (target, source) {
                    (Operand::Word(to), Operand::Word(from)) => self[to] = other[from],
                    _ => self.set(target, other.get(source)),
                }
            }
        }

        #[inline]
        fn are_bits(&self, operand: Operand) -> Mask {
            match operand {
                Operand::Word(reg) => execute::mask_of(self[reg].map(|word| word as u64 <= 1)),
                _ => self.get(operand).is_below(Felts::splat(2u64.into())),
            }
        }
    }
}

super::frame::registers!(LaneFrame, felts: FeltReg => Felts, words: WordReg => Words);
