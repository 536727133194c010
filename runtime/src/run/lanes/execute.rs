//! The instructions that have a version for lanes.

use std::array::from_fn;

use llzk_field::lanes::{Felts, LANES, Mask, Words};
use llzk_field::{Felt, Field, for_lanes};

use super::{Bundle, LaneFrame};
use crate::run::execute::Setting;
use crate::run::scalars::{extract, look_up, mask};
use crate::schema::{Comparison, Instr, Operand, Procedure, Slot};

#[inline(always)]
pub fn mask_of(flags: [bool; LANES]) -> Mask {
    (0..LANES).fold(0, |mask, lane| mask | Mask::from(flags[lane]) << lane)
}

#[inline(always)]
fn each<T>(a: Words, b: Words, op: impl Fn(i64, i64) -> T) -> [T; LANES] {
    from_fn(|lane| op(a[lane], b[lane]))
}

for_lanes! {
    /// Runs from `next` on, and gives the position of the first instruction that has no version here.
    /// `None` at the end, or once no lane is alive.
    pub fn execute(
        setting: &Setting<'_>,
        procedure: &Procedure,
        next: usize,
        f: &mut LaneFrame,
        bundle: &mut Bundle<'_, '_>,
    ) -> Option<usize> {
        let lists = &procedure.lists;
        let stores = bundle.lanes().any(|(_, base, wires)| wires.has_any_from(base));
        for (position, instr) in procedure.code.iter().enumerate().skip(next) {
            match *instr {
                Instr::Add { a, b, dst } => f[dst] = f[a].add(f[b]),
                Instr::Sub { a, b, dst } => f[dst] = f[a].sub(f[b]),
                Instr::Mul { a, b, dst } => f[dst] = f[a].prepare().mul_prepared(f[b]),
                Instr::Prepare { src, dst } => f[dst] = f[src].prepare(),
                Instr::MulPrepared { prepared, b, dst } => f[dst] = f[prepared].mul_prepared(f[b]),
                Instr::Dot { products, dst } if products.len as usize <= Felts::DOT_TERMS => {
                    f[dst] = Felts::dot(lists[products].iter().map(|it| [&f[it.prepared], &f[it.plain]]));
                }
                Instr::Select { condition, if_false, if_true, dst } => {
                    f[dst] = Felts::select(mask_of(f[condition].map(|it| it != 0)), f[if_false], f[if_true]);
                }
                Instr::Invert { srcs, dsts } => invert(f, &lists[srcs], &lists[dsts]),
                Instr::Shr { shift, src, dst } => f[dst] = f[src].shifted_right(shift),
                Instr::And { a, b, dst } => f[dst] = f[a].bit_and(f[b]),

                Instr::Widen { src, dst } => f[dst] = Felts::from_words(f[src]),
                Instr::Narrow { src, dst } => f[dst] = f[src].to_words(),
                Instr::Bits { shift, width, src, dst } => f[dst] = f[src].words_from(shift).map(|it| it & mask(width)),
                Instr::Compare { test, a, b, dst } => {
                    let holds = compare(test, f[a], f[b]);
                    f[dst] = from_fn(|lane| i64::from(holds >> lane & 1));
                }

                Instr::Sum { terms, dst } => {
                    f[dst] = lists[terms].iter().fold([0; LANES], |sum, term| {
                        each(sum, f[term.word], |sum, word| sum.wrapping_add(word.wrapping_mul(term.scale)))
                    });
                }
                Instr::Product { a, b, dst } => f[dst] = each(f[a], f[b], i64::wrapping_mul),
                Instr::Extract { shift, width, src, dst } => f[dst] = f[src].map(|it| extract(it, shift, width)),
                Instr::Lookup { table, a, b, c, dst } => {
                    f[dst] = from_fn(|lane| look_up(table, [a, b, c].map(|it| f[it][lane])));
                }
                Instr::Bitwise { logic, a, b, dst } => f[dst] = each(f[a], f[b], |a, b| logic.apply(a, b)),
                Instr::CompareWords { test, a, b, dst } => f[dst] = each(f[a], f[b], |a, b| test.holds(a, b).into()),
                Instr::SelectWord { condition, if_false, if_true, dst } => {
                    f[dst] = from_fn(|lane| f[if f[condition][lane] != 0 { if_true } else { if_false }][lane]);
                }

                Instr::Store { .. } | Instr::StoreWord { .. } if !stores => {}
                Instr::Store { slot, src } => store(bundle, slot, f[src].to_array()),
                Instr::StoreWord { slot, src } => store(bundle, slot, f[src].map(|it| Field::BN254.small_element(it))),
                Instr::Check { check, a, b, .. } => {
                    bundle.alive &= !(f[a].differs_from(f[b]) * Mask::from(setting.counts(check)));
                }
                Instr::CheckWords { check, a, b, .. } => {
                    bundle.alive &= !(mask_of(each(f[a], f[b], |a, b| a != b)) * Mask::from(setting.counts(check)));
                }
                _ => return (bundle.alive != 0).then_some(position),
            }
        }
        None
    }

    #[inline]
    fn store(bundle: &mut Bundle<'_, '_>, slot: Slot, values: [Felt; LANES]) {
        bundle.lanes().for_each(|(lane, base, wires)| wires.store(base + slot, values[lane]));
    }

    #[inline]
    fn compare(test: Comparison, a: Felts, b: Felts) -> Mask {
        match test {
            Comparison::Eq => !a.differs_from(b),
            Comparison::Ne => a.differs_from(b),
            Comparison::Lt => a.is_below(b),
            Comparison::Le => !b.is_below(a),
            Comparison::SignedLt => a.is_below(b) ^ a.is_negative() ^ b.is_negative(),
            Comparison::SignedLe => !b.is_below(a) ^ a.is_negative() ^ b.is_negative(),
        }
    }

    /// Each lane multiplies its own values, and all share one inversion of the products.
    #[inline(never)]
    fn invert(frame: &mut LaneFrame, srcs: &[Operand], dsts: &[Operand]) {
        let (zero, one) = (Felts::splat(Felt::ZERO), Felts::splat(Felt::ONE));
        let (mut total, mut factors) = (one, Vec::with_capacity(srcs.len()));
        for &src in srcs {
            let (value, before) = (frame.get(src), total);
            let is_unit = value.differs_from(zero);
            let value = Felts::select(is_unit, one, value).prepare();
            total = value.mul_prepared(total);
            factors.push([value, Felts::select(is_unit, zero, before)]);
        }
        let mut totals = total.to_array();
        Field::BN254.invert_all(&mut totals);
        let mut inverse = Felts::from_array(totals).prepare();
        for (&dst, [value, before]) in dsts.iter().zip(factors).rev() {
            frame.set(dst, inverse.mul_prepared(before));
            inverse = inverse.mul_prepared(value);
        }
    }
}
