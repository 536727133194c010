//! The meaning of each instruction, and the loop that runs them up to the next call.

use cranelift_entity::EntityRef;
use llzk_field::scalar::ScalarOp;
use llzk_field::{Felt, Field};

use super::array::{Array, Touched};
use super::frame::{Frame, narrow};
use super::state::State;
use super::wires::Wires;
use super::{Activation, Checks};
use crate::schema::{
    ArrayReg, Call, CheckId, Comparison, Contents, Instr, List, Lists, Logic, Operand, SiteId,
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
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt")
    {
        #[target_feature(enable = "avx2,bmi2,popcnt")]
        fn newer(
            setting: &Setting<'_>,
            activation: &mut Activation<'_>,
            state: &mut State,
            wires: &mut Wires<'_>,
        ) -> Pause {
            run(setting, activation, state, wires)
        }
        // SAFETY: the processor has these features.
        #[expect(unsafe_code, reason = "the processor's features are known only at run time")]
        return unsafe { newer(setting, activation, state, wires) };
    }
    portable(setting, activation, state, wires)
}

#[inline(never)]
fn portable(
    setting: &Setting<'_>,
    activation: &mut Activation<'_>,
    state: &mut State,
    wires: &mut Wires<'_>,
) -> Pause {
    run(setting, activation, state, wires)
}

#[inline(always)]
fn run(
    setting: &Setting<'_>,
    activation: &mut Activation<'_>,
    state: &mut State,
    wires: &mut Wires<'_>,
) -> Pause {
    let (contents, base, f) = (setting.contents, activation.base, &mut *activation.frame);
    let (field, lists, code) = (&contents.field, &activation.procedure.lists, activation.code);
    let mut rest = code[activation.next..].iter();
    while let Some(instr) = rest.next() {
        match *instr {
            Instr::Add { a, b, dst } => f[dst] = field.add(f[a], f[b]),
            Instr::Sub { a, b, dst } => f[dst] = field.sub(f[a], f[b]),
            Instr::Mul { a, b, dst } => f[dst] = field.mul(f[a], f[b]),
            Instr::Prepare { src, dst } => f[dst] = field.prepare(f[src]),
            Instr::MulPrepared { prepared, b, dst } => {
                f[dst] = field.mul_prepared(f[prepared], f[b])
            }
            Instr::Dot { products, dst } => {
                f[dst] = field.dot(&lists[products], |it| [f[it.prepared], f[it.plain]]);
            }
            Instr::Op { op, a, b, dst } => f[dst] = apply(op, field, f[a], f[b], state),
            Instr::Select { condition, if_false, if_true, dst } => {
                f[dst] = f[std::hint::select_unpredictable(f[condition] != 0, if_true, if_false)];
            }
            Instr::Pick { index, items, dst } => {
                let item = f[index].to_usize().and_then(|index| lists[items].get(index));
                f[dst] = item.map_or(Felt::ZERO, |&item| f.get(field, item));
            }
            Instr::Invert { srcs, dsts } => invert(field, f, &lists[srcs], &lists[dsts], state),
            Instr::Shr { shift, src, dst } => f[dst] = f[src].shifted_right(shift),
            Instr::And { a, b, dst } => f[dst] = field.bit_and(f[a], f[b]),

            Instr::Widen { src, dst } => f[dst] = field.small_element(f[src]),
            Instr::Narrow { src, dst } => f[dst] = narrow(field, f[src]),
            Instr::Bits { shift, width, src, dst } => {
                f[dst] = f[src].word_from(shift) as i64 & mask(width);
            }
            Instr::Compare { test, a, b, dst } => f[dst] = test.on_felts(field, f[a], f[b]).into(),

            Instr::Sum { terms, dst } => {
                let terms = lists[terms].iter().map(|it| f[it.word].wrapping_mul(it.scale));
                f[dst] = terms.fold(0, i64::wrapping_add);
            }
            Instr::Product { a, b, dst } => f[dst] = f[a].wrapping_mul(f[b]),
            Instr::Extract { shift, width, src, dst } => {
                f[dst] = extract(f[src], shift, width);
            }
            Instr::Lookup { table, a, b, c, dst } => {
                f[dst] = look_up(table, [f[a], f[b], f[c]]);
            }
            Instr::Bitwise { logic, a, b, dst } => f[dst] = logic.apply(f[a], f[b]),
            Instr::CompareWords { test, a, b, dst } => f[dst] = test.holds(f[a], f[b]).into(),
            Instr::SelectWord { condition, if_false, if_true, dst } => {
                f[dst] = f[std::hint::select_unpredictable(f[condition] != 0, if_true, if_false)];
            }

            Instr::Read { array, position, dst } => f[dst] = f[array].read(f[position]),
            Instr::Write { array, position, src, dst } => {
                let (position, value) = (f[position], f[src]);
                state.pay_for(changed(f, array, dst).write(position, value));
            }

            Instr::Store { slot, src } => wires.store(base + slot, f[src]),
            Instr::StoreWord { slot, src } => wires.store(base + slot, field.small_element(f[src])),
            Instr::Check { check, site, a, b } => {
                if f[a] != f[b] && setting.counts(check) {
                    return Pause::Failed { check, site, sides: Box::new([f[a], f[b]]) };
                }
            }
            Instr::CheckWords { check, site, a, b } => {
                if f[a] != f[b] && setting.counts(check) {
                    let sides = Box::new([a, b].map(|side| field.small_element(f[side])));
                    return Pause::Failed { check, site, sides };
                }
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
                    rest = code.get(target.index()..).unwrap_or_default().iter();
                }
            }
            Instr::Copy { src, dst } => f.copy_within(field, dst, src),

            _ => execute_rarer(instr, contents, lists, f, state),
        }
    }
    Pause::End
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

#[inline(always)]
pub fn extract(word: i64, shift: u8, width: u8) -> i64 {
    word.wrapping_shr(shift.into()) & mask(width)
}

#[inline(always)]
pub fn look_up(table: u8, [a, b, c]: [i64; 3]) -> i64 {
    i64::from(table).wrapping_shr((a | b << 1 | c << 2) as u32) & 1
}

#[inline(always)]
pub fn mask(width: u8) -> i64 {
    !(-1i64).wrapping_shl(width.into())
}

#[inline(never)]
fn apply(op: ScalarOp, field: &Field, a: Felt, b: Felt, state: &mut State) -> Felt {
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

impl Comparison {
    #[inline(always)]
    pub(super) fn holds<T: Ord>(self, a: T, b: T) -> bool {
        match self {
            Self::Eq => a == b,
            Self::Ne => a != b,
            Self::Lt | Self::SignedLt => a < b,
            Self::Le | Self::SignedLe => a <= b,
        }
    }

    #[inline(always)]
    fn on_felts(self, field: &Field, a: Felt, b: Felt) -> bool {
        match self {
            Self::Eq => a == b,
            Self::Ne => a != b,
            Self::Lt => a.is_below(b),
            Self::Le => !b.is_below(a),
            Self::SignedLt => field.is_signed_below(a, b),
            Self::SignedLe => !field.is_signed_below(b, a),
        }
    }
}

impl Logic {
    #[inline(always)]
    pub(super) fn apply(self, a: i64, b: i64) -> i64 {
        match self {
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
        }
    }
}
