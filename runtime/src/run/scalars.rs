//! The common instructions on scalars, in a loop small enough to keep its state in registers.
#![expect(unsafe_code, reason = "checking each register again costs up to a tenth of the time")]

use std::ops::{Index, IndexMut};

use llzk_field::{Felt, Field};

use super::frame::narrow;
use super::wires::Wires;
use crate::schema::{Comparison, FeltReg, Instr, Lists, Logic, Slot, WordReg};

/// A frame without its arrays.
struct Banks<'a> {
    felts: &'a mut [Felt],
    words: &'a mut [i64],
}

/// Only [`run`] indexes these, and its caller promises that the registers exist.
macro_rules! unchecked {
    ($($bank:ident: $reg:ty => $value:ty),+) => {$(
        impl Index<$reg> for Banks<'_> {
            type Output = $value;

            #[inline(always)]
            fn index(&self, reg: $reg) -> &$value {
                // SAFETY: see above.
                unsafe { self.$bank.get_unchecked(reg.as_u32() as usize) }
            }
        }

        impl IndexMut<$reg> for Banks<'_> {
            #[inline(always)]
            fn index_mut(&mut self, reg: $reg) -> &mut $value {
                // SAFETY: see above.
                unsafe { self.$bank.get_unchecked_mut(reg.as_u32() as usize) }
            }
        }
    )+};
}

unchecked!(felts: FeltReg => Felt, words: WordReg => i64);

/// What the loop needs besides the registers.
pub struct Surroundings<'a, 'wires> {
    pub field: &'a Field,
    pub lists: &'a Lists,
    pub base: Slot,
    pub wires: &'a mut Wires<'wires>,
}

/// Runs up to the first instruction that is not common or is a check that fails, and gives the code
/// from that one on.
///
/// # Safety
/// Every register that the code and its lists name is among `felts` and `words`.
#[inline]
pub unsafe fn run<'code>(
    code: &'code [Instr],
    felts: &mut [Felt],
    words: &mut [i64],
    around: &mut Surroundings<'_, '_>,
) -> &'code [Instr] {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("bmi2") && is_x86_feature_detected!("popcnt") {
        #[target_feature(enable = "bmi2,popcnt")]
        fn newer<'code>(
            code: &'code [Instr],
            felts: &mut [Felt],
            words: &mut [i64],
            around: &mut Surroundings<'_, '_>,
        ) -> &'code [Instr] {
            run_on(code, Banks { felts, words }, around)
        }
        // SAFETY: the processor has these features.
        return unsafe { newer(code, felts, words, around) };
    }
    portable(code, felts, words, around)
}

#[inline(never)]
fn portable<'code>(
    code: &'code [Instr],
    felts: &mut [Felt],
    words: &mut [i64],
    around: &mut Surroundings<'_, '_>,
) -> &'code [Instr] {
    run_on(code, Banks { felts, words }, around)
}

#[inline(always)]
fn run_on<'code>(
    mut code: &'code [Instr],
    mut f: Banks<'_>,
    around: &mut Surroundings<'_, '_>,
) -> &'code [Instr] {
    let field = around.field;
    let mut rest = code.iter();
    loop {
        code = rest.as_slice();
        let Some(instr) = rest.next() else { return code };
        match *instr {
            Instr::Add { a, b, dst } => f[dst] = field.add(f[a], f[b]),
            Instr::Sub { a, b, dst } => f[dst] = field.sub(f[a], f[b]),
            Instr::Mul { a, b, dst } if let Some(product) = field.mul_words(&f[a], &f[b]) => {
                f[dst] = product
            }
            Instr::Mul { .. }
            | Instr::Prepare { .. }
            | Instr::MulPrepared { .. }
            | Instr::Dot { .. } => {
                multiply(instr, f.felts, around);
            }
            Instr::Select { condition, if_false, if_true, dst } => {
                f[dst] = f[std::hint::select_unpredictable(f[condition] != 0, if_true, if_false)]
                    .by_limb();
            }
            Instr::Shr { shift, src, dst } => f[dst] = f[src].by_limb().shifted_right(shift),
            Instr::And { a, b, dst } => f[dst] = field.bit_and(f[a].by_limb(), f[b].by_limb()),

            Instr::Widen { src, dst } => f[dst] = field.small_element(f[src]),
            Instr::Narrow { src, dst } => f[dst] = narrow(field, f[src]),
            Instr::Bits { shift, width, src, dst } => {
                f[dst] = f[src].word_from(shift) as i64 & mask(width)
            }
            Instr::Compare { test, a, b, dst } => {
                f[dst] = test.on_felts(field, &f[a], &f[b]).into()
            }

            Instr::Sum { terms, dst } => {
                let terms = around.lists[terms].iter().map(|it| f[it.word].wrapping_mul(it.scale));
                f[dst] = terms.fold(0, i64::wrapping_add);
            }
            Instr::Product { a, b, dst } => f[dst] = f[a].wrapping_mul(f[b]),
            Instr::Extract { shift, width, src, dst } => f[dst] = extract(f[src], shift, width),
            Instr::Lookup { table, a, b, c, dst } => f[dst] = look_up(table, [f[a], f[b], f[c]]),
            Instr::Bitwise { logic, a, b, dst } => f[dst] = logic.apply(f[a], f[b]),
            Instr::CompareWords { test, a, b, dst } => f[dst] = test.holds(f[a], f[b]).into(),
            Instr::SelectWord { condition, if_false, if_true, dst } => {
                f[dst] = f[std::hint::select_unpredictable(f[condition] != 0, if_true, if_false)];
            }

            Instr::Store { slot, src } => around.wires.store(around.base + slot, f[src].by_limb()),
            Instr::StoreWord { slot, src } => {
                around.wires.store(around.base + slot, field.small_element(f[src]))
            }
            Instr::Check { a, b, .. } if !f[a].by_limb().differs_from(f[b].by_limb()) => {}
            Instr::CheckWords { a, b, .. } if f[a] == f[b] => {}
            _ => return code,
        }
    }
}

/// Out of line, since it needs every register of the processor.
#[inline(never)]
fn multiply(
    instr: &Instr,
    felts: &mut [Felt],
    &Surroundings { field, lists, .. }: &Surroundings<'_, '_>,
) {
    let mut f = Banks { felts, words: &mut [] };
    match *instr {
        Instr::Mul { a, b, dst } => f[dst] = field.mul_inline(f[a].by_limb(), f[b].by_limb()),
        Instr::Prepare { src, dst } => f[dst] = field.prepare(f[src].by_limb()),
        Instr::MulPrepared { prepared, b, dst } => {
            f[dst] = field.mul_prepared(f[prepared].by_limb(), f[b].by_limb())
        }
        Instr::Dot { products, dst } => {
            f[dst] = field
                .dot(&lists[products], |it| [f[it.prepared].by_limb(), f[it.plain].by_limb()])
                .by_limb();
        }
        _ => unreachable!("the others are not products"),
    }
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
    fn on_felts(self, field: &Field, a: &Felt, b: &Felt) -> bool {
        match self {
            Self::Eq => !a.by_limb().differs_from(b.by_limb()),
            Self::Ne => a.by_limb().differs_from(b.by_limb()),
            Self::Lt => a.is_below(*b),
            Self::Le => !b.is_below(*a),
            Self::SignedLt => field.is_signed_below(*a, *b),
            Self::SignedLe => !field.is_signed_below(*b, *a),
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
