//! Choosing instructions for values that fit a word.

use llzk_dialects::scalar::ScalarOp;

use super::Selector;
use crate::code::{Instr, List, WordReg};
use crate::compile::body::{Step, StepId};

impl Selector<'_, '_> {
    /// The bits that a step is a function of and its table, if one lookup computes it.
    fn lookup(&self, id: StepId) -> Option<([StepId; 3], u8)> {
        let table = self.facts.table(id).filter(|_| self.facts.is_bit(id))?;
        let first = *table.bits().first()?;
        let packed = table.values.iter().rev().fold(0, |packed, &value| packed << 1 | value as u8);
        Some((
            [0, 1, 2].map(|position| table.bits().get(position).copied().unwrap_or(first)),
            packed,
        ))
    }

    /// Whether a step is a linear function of words that is not done by lookup.
    pub(super) fn is_word_sum(&self, id: StepId) -> bool {
        let Step::Op(op @ (ScalarOp::Add | ScalarOp::Sub | ScalarOp::Mul), a, b) =
            self.body.steps[id]
        else {
            return false;
        };
        [id, a, b].iter().all(|&step| !self.is_wide(step))
            && (op != ScalarOp::Mul || self.small_constant(a).or(self.small_constant(b)).is_some())
            && self.small_constant(id).is_none()
            && !self.facts.is_bit(id)
    }

    pub(super) fn is_part_of_sum(&self, id: StepId) -> bool {
        let uses = self.uses[id];
        (uses.all, uses.in_sums) == (1, 1) && self.is_word_sum(id)
    }

    pub(super) fn compute_word(&mut self, id: StepId) -> Option<WordReg> {
        const FIRST_BIT: u8 = 0b1010_1010;
        self.facts.interval(id)?;
        if let Some((bits, table)) = self.lookup(id) {
            let bits = bits.map(|bit| self.word(bit));
            return Some(if table == FIRST_BIT {
                bits[0]
            } else {
                self.new_word(|dst| Instr::Lookup { dst, bits, table })
            });
        }
        let Step::Op(op, a, b) = self.body.steps[id] else { return None };
        match op {
            _ if self.is_word_sum(id) => Some(self.sum(id)),
            ScalarOp::Mul if !self.is_wide(a) && !self.is_wide(b) => {
                let (a, b) = (self.word(a), self.word(b));
                Some(self.new_word(|dst| Instr::Product { dst, a, b }))
            }
            ScalarOp::Shr => self.extract(id, 63),
            ScalarOp::BitAnd => {
                let width = |mask| {
                    self.small_constant(mask)
                        .filter(|&mask| mask > 0 && mask & (mask + 1) == 0)
                        .map(i64::count_ones)
                };
                let (value, width) = width(a)
                    .map(|width| (b, width))
                    .or_else(|| width(b).map(|width| (a, width)))?;
                self.extract(value, width as u8)
            }
            _ => None,
        }
    }

    /// The low `width` bits of a value, which may be another shifted right.
    fn extract(&mut self, value: StepId, width: u8) -> Option<WordReg> {
        let shifted = match self.body.steps[value] {
            Step::Op(ScalarOp::Shr, whole, amount) => self
                .small_constant(amount)
                .and_then(|shift| Some((whole, u8::try_from(shift).ok()?))),
            _ => None,
        };
        let (whole, shift) = shifted.or((width < 63).then_some((value, 0)))?;
        if self.facts.interval(whole).is_some_and(|interval| interval.low >= 0) {
            let (src, shift) = (self.word(whole), shift.min(63));
            return Some(self.new_word(|dst| Instr::Extract { dst, src, shift, width }));
        }
        let src = (width == 1).then(|| self.felt(whole))?;
        Some(self.new_word(|dst| Instr::Bit { dst, src, position: shift }))
    }

    /// Partial sums may wrap, since the whole is known to fit.
    fn sum(&mut self, root: StepId) -> WordReg {
        let (mut terms, mut constant, mut pending) = (Vec::new(), 0i64, vec![(root, 1i64)]);
        while let Some((id, scale)) = pending.pop() {
            match (self.small_constant(id), self.body.steps[id]) {
                (Some(value), _) => constant = constant.wrapping_add(value.wrapping_mul(scale)),
                (None, Step::Op(op, a, b)) if id == root || self.is_part_of_sum(id) => {
                    match (op, self.small_constant(a), self.small_constant(b)) {
                        (ScalarOp::Mul, Some(factor), _) => {
                            pending.push((b, scale.wrapping_mul(factor)))
                        }
                        (ScalarOp::Mul, _, Some(factor)) => {
                            pending.push((a, scale.wrapping_mul(factor)))
                        }
                        _ => pending.extend([
                            (a, scale),
                            (b, if op == ScalarOp::Sub { scale.wrapping_neg() } else { scale }),
                        ]),
                    }
                }
                _ => terms.push((self.word(id), scale)),
            }
        }
        if constant != 0 {
            terms.push((self.word_constant(1), constant));
        }
        let terms = List::append(&mut self.out.procedure.lists.terms, terms);
        self.new_word(|dst| Instr::Sum { dst, terms })
    }
}
