//! The loop that runs instructions up to the next call, and those that [`scalars`] leaves to it.

use cranelift_entity::EntityRef;
use llzk_field::scalar::ScalarOp;
use llzk_field::{Felt, Field};

use super::array::{Array, Touched};
use super::frame::Frame;
use super::scalars::{self, Surroundings};
use super::state::State;
use super::wires::Wires;
use super::{Activation, Checks};
use crate::schema::{
    ArrayReg, Call, Callee, CheckId, Contents, Instr, List, Lists, Operand, SiteId,
};

/// Why the loop stopped.
pub enum Pause {
    End,
    Call(List<Call>),
    Failed { check: CheckId, site: SiteId, sides: Box<[Felt; 2]> },
    OutOfSteps,
}

/// What stays the same for a whole run.
#[derive(Clone, Copy)]
pub struct Setting<'program> {
    pub contents: &'program Contents,
    pub checks: Checks,
    pub most_steps: u64,
}

impl Setting<'_> {
    /// Whether a check that fails stops the run.
    #[inline]
    pub fn counts(&self, check: CheckId) -> bool {
        self.checks == Checks::On || self.contents.checks[check].message.is_some()
    }
}

/// Runs an activation from its next instruction on.
#[inline]
pub fn execute(
    setting: &Setting<'_>,
    activation: &mut Activation<'_>,
    state: &mut State,
    wires: &mut Wires<'_>,
) -> Pause {
    let (contents, base, f) = (setting.contents, activation.base, &mut *activation.frame);
    let (field, lists, code) = (&contents.field, &activation.procedure.lists, activation.code);
    let (mut rest, mut around) =
        (&code[activation.next..], Surroundings { field, lists, base, wires });
    loop {
        // SAFETY: the frame was made for this procedure, whose code has been validated.
        #[expect(unsafe_code, reason = "see `scalars`")]
        let uncommon = unsafe { scalars::run(rest, &mut f.felts, &mut f.words, &mut around) };
        rest = uncommon;
        let Some(instr) = rest.split_off_first() else { return Pause::End };
        match *instr {
            Instr::Op { op, a, b, dst } => f[dst] = apply(op, field, &f[a], &f[b], state).by_limb(),
            Instr::Pick { index, items, dst } => {
                let item = f[index].to_usize().and_then(|index| lists[items].get(index));
                f[dst] = item.map_or(Felt::ZERO, |&item| f.get(field, item));
            }
            Instr::Invert { srcs, dsts } => invert(field, f, &lists[srcs], &lists[dsts], state),
            Instr::Read { array, position, dst } => f[dst] = f[array].read(f[position]),
            Instr::Write { array, position, src, dst } => {
                let (position, value) = (f[position].by_limb(), f[src].by_limb());
                state.pay_for(changed(f, array, dst).write(position, value));
            }

            Instr::Check { check, .. } | Instr::CheckWords { check, .. }
                if !setting.counts(check) => {}
            Instr::Check { check, site, a, b } => {
                return Pause::Failed { check, site, sides: Box::new([f[a], f[b]]) };
            }
            Instr::CheckWords { check, site, a, b } => {
                let sides = Box::new([a, b].map(|side| field.small_element(f[side])));
                return Pause::Failed { check, site, sides };
            }

            Instr::Call { calls }
                if let [Call { callee: Callee::Routine { guard, .. }, args, results, .. }] =
                    lists[calls]
                    && f[guard] == 0 =>
            {
                if !f.arrays.is_empty() {
                    lists[args].iter().for_each(|&arg| drop(f.array(arg)));
                }
                f.clear(&lists[results]);
            }
            Instr::Call { calls } => {
                activation.next = code.len() - rest.len();
                return Pause::Call(calls);
            }
            Instr::Branch { when, target, condition } => {
                if (f[condition] != 0) == when {
                    // Only a jump back makes a run longer than the code.
                    let repeated = (code.len() - rest.len()).saturating_sub(target.index());
                    state.steps += repeated as u64;
                    if repeated > 0 && state.steps > setting.most_steps {
                        return Pause::OutOfSteps;
                    }
                    rest = code.get(target.index()..).unwrap_or_default();
                }
            }
            Instr::Copy { src, dst } => f.copy_within(field, dst, src),

            _ => execute_rarer(instr, contents, lists, f, state),
        }
    }
}

/// Out of line, to keep the loop small.
#[inline(never)]
fn execute_rarer(
    instr: &Instr,
    contents: &Contents,
    lists: &Lists,
    f: &mut Frame,
    state: &mut State,
) {
    let field = &contents.field;
    match *instr {
        Instr::Table { table, dst } => f[dst] = state.table(contents, table),
        Instr::Pack { len, items, dst } => {
            state.pay_for(Touched(items.len as usize));
            f[dst] = Array::new(len, lists[items].iter().map(|&it| f.get(field, it)).collect());
        }
        Instr::Slice { len, array, position, dst } => {
            state.pay_for(Touched(f[array].cells().len().min(len as usize)));
            f[dst] = f[array].slice(f[position], len);
        }
        Instr::Splice { array, position, part, dst } => {
            let (position, part) = (f[position], f[part].clone());
            state.pay_for(changed(f, array, dst).splice(position, &part));
        }
        Instr::SelectArray { condition, if_false, if_true, dst } => {
            f[dst] = f[if f[condition] != 0 { if_true } else { if_false }].clone();
        }
        Instr::Release { array } => f[array] = Array::default(),
        Instr::LoadRam { address, dst } => f[dst] = state.load_ram(f[address]),
        Instr::StoreRam { address, src } => state.store_ram(f[address], f[src]),
        Instr::LoadGlobal { global, dst } => f[dst] = state.load_global(contents, global),
        Instr::StoreGlobal { global, src } => state.store_global(global, f[src].clone()),
        Instr::Log { format, guard, values } => {
            if f[guard] != 0 {
                let values = lists[values].iter().map(|&value| f.get(field, value));
                state.log(&contents.formats[format], values);
            }
        }
        _ => unreachable!("the main loop runs the others"),
    }
}

/// The array in `dst` that starts as the one in `src`.
#[inline]
fn changed(frame: &mut Frame, src: ArrayReg, dst: ArrayReg) -> &mut Array {
    if dst != src {
        frame[dst] = frame[src].clone();
    }
    &mut frame[dst]
}

#[inline(never)]
fn apply(op: ScalarOp, field: &Field, a: &Felt, b: &Felt, state: &mut State) -> Felt {
    let (a, b) = (a.by_limb(), b.by_limb());
    state.steps += op.extra_steps(b);
    op.apply(field, a, b).unwrap_or_default()
}

#[inline(never)]
fn invert(field: &Field, frame: &mut Frame, srcs: &[Operand], dsts: &[Operand], state: &mut State) {
    state.steps += ScalarOp::Div.extra_steps(Felt::ONE);
    state.scratch.clear();
    state.scratch.extend(srcs.iter().map(|&src| frame.get(field, src)));
    field.invert_all(&mut state.scratch);
    frame.set_all(field, dsts, &state.scratch);
}
