//! Choosing instructions for values that fit a word.

use llzk_field::scalar::ScalarOp;
use llzk_runtime::schema::{Comparison, Instr, List, Logic, Term, WordReg};

use super::Selector;
use crate::compile::body::{Step, StepId};

impl Selector<'_, '_, '_> {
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
            let [a, b, c] = bits.map(|bit| self.word(bit));
            return Some(if table == FIRST_BIT {
                a
            } else {
                self.out.define(|dst| Instr::Lookup { table, a, b, c, dst })
            });
        }
        match self.body.steps[id] {
            Step::Op(op, a, b) => self.word_operation(id, op, a, b),
            Step::Compare(test, a, b) => Some(self.compare(test, a, b)),
            Step::Select { condition, if_true, if_false } => {
                let [condition, if_false, if_true] =
                    [condition, if_false, if_true].map(|it| self.word(it));
                Some(self.out.define(|dst| Instr::SelectWord { condition, if_false, if_true, dst }))
            }
            _ => None,
        }
    }

    fn word_operation(
        &mut self,
        id: StepId,
        op: ScalarOp,
        a: StepId,
        b: StepId,
    ) -> Option<WordReg> {
        let width = |mask| {
            self.small_constant(mask)
                .filter(|&mask| mask > 0 && mask & (mask + 1) == 0)
                .map(i64::count_ones)
        };
        let masked = width(a).map(|width| (b, width)).or_else(|| width(b).map(|width| (a, width)));
        match op {
            _ if self.is_word_sum(id) => Some(self.sum(id)),
            ScalarOp::Mul if !self.is_wide(a) && !self.is_wide(b) => {
                let (a, b) = (self.word(a), self.word(b));
                Some(self.out.define(|dst| Instr::Product { a, b, dst }))
            }
            // In a tiny field, a result can lie in the upper half, where its word is negative.
            _ if !self.is_natural(id) => None,
            ScalarOp::Eq => Some(self.compare(Comparison::Eq, a, b)),
            ScalarOp::Ne => Some(self.compare(Comparison::Ne, a, b)),
            ScalarOp::Lt => Some(self.compare(Comparison::Lt, a, b)),
            ScalarOp::Le => Some(self.compare(Comparison::Le, a, b)),
            ScalarOp::Shr => self.shift(b).map(|shift| self.extract(a, shift, 63)),
            ScalarOp::BitAnd if let Some((value, width)) = masked => {
                Some(match self.body.steps[value] {
                    Step::Op(ScalarOp::Shr, whole, amount)
                        if let Some(shift) = self.shift(amount) =>
                    {
                        self.extract(whole, shift, width as u8)
                    }
                    _ => self.extract(value, 0, width as u8),
                })
            }
            ScalarOp::BitAnd => self.bitwise(Logic::And, a, b),
            ScalarOp::BitOr => self.bitwise(Logic::Or, a, b),
            ScalarOp::BitXor => self.bitwise(Logic::Xor, a, b),
            _ => None,
        }
    }

    /// Whether a value is the same number as a word and as a felt.
    fn is_natural(&self, id: StepId) -> bool {
        self.facts.interval(id).is_some_and(|interval| interval.low >= 0)
    }

    pub(super) fn shift(&self, amount: StepId) -> Option<u8> {
        self.small_constant(amount)?.try_into().ok()
    }

    fn compare(&mut self, test: Comparison, a: StepId, b: StepId) -> WordReg {
        let is_unsigned = matches!(test, Comparison::Lt | Comparison::Le);
        if [a, b]
            .iter()
            .all(|&it| if is_unsigned { self.is_natural(it) } else { !self.is_wide(it) })
        {
            let (a, b) = (self.word(a), self.word(b));
            return self.out.define(|dst| Instr::CompareWords { test, a, b, dst });
        }
        let (a, b) = (self.felt(a), self.felt(b));
        self.out.define(|dst| Instr::Compare { test, a, b, dst })
    }

    fn bitwise(&mut self, logic: Logic, a: StepId, b: StepId) -> Option<WordReg> {
        let (a, b) =
            (self.is_natural(a) && self.is_natural(b)).then(|| (self.word(a), self.word(b)))?;
        Some(self.out.define(|dst| Instr::Bitwise { logic, a, b, dst }))
    }

    /// `width` bits of a value, from position `shift` up.
    fn extract(&mut self, whole: StepId, shift: u8, width: u8) -> WordReg {
        if self.is_natural(whole) {
            let (src, shift) = (self.word(whole), shift.min(63));
            return self.out.define(|dst| Instr::Extract { shift, width, src, dst });
        }
        let src = self.felt(whole);
        self.out.define(|dst| Instr::Bits { shift, width, src, dst })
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
                _ => terms.push(Term { word: self.word(id), scale }),
            }
        }
        if constant != 0 {
            terms.push(Term { word: self.out.word_constant(1), scale: constant });
        }
        let terms = List::append(&mut self.out.procedure.lists.terms, terms);
        self.out.define(|dst| Instr::Sum { dst, terms })
    }
}
