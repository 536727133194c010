//! Operators, which are computed here or else go on the tape.

use llzk_ir::Span;

use super::Recorder;
use crate::Result;
use crate::operators::{DIVISION_BY_ZERO, Speller};
use crate::syntax::Binary;
use crate::tape::Tape;
use crate::value::{Number, Scalar};

impl Recorder<'_, '_> {
    pub fn speller(&mut self, span: Span) -> Speller<'_, Tape> {
        Speller { out: &mut self.circuit.tape, arithmetic: self.arithmetic, span }
    }

    #[inline(always)]
    pub fn binary(&mut self, op: Binary, a: &Scalar, b: &Scalar, span: Span) -> Result<Scalar> {
        if let (Scalar::Known(Number::Small(a)), Scalar::Known(Number::Small(b))) = (a, b)
            && let Some(small) = self.arithmetic.small_binary(op, *a, *b)
        {
            return Ok(Scalar::Known(Number::Small(small)));
        }
        self.wide_binary(op, a, b, span)
    }

    fn wide_binary(&mut self, op: Binary, a: &Scalar, b: &Scalar, span: Span) -> Result<Scalar> {
        if op.divides() && *b == Scalar::ZERO {
            self.fail(span, DIVISION_BY_ZERO)?;
            return Ok(Scalar::ZERO);
        }
        let steps = match (op, a, b) {
            (Binary::Quotient | Binary::Remainder, _, Scalar::Unknown(_)) => {
                let divisor = self.harmless(b, Number::ONE, span);
                return Ok(self.speller(span).binary(op, a, &divisor));
            }
            (Binary::Div, _, Scalar::Known(_)) => 500,
            (Binary::Pow, Scalar::Known(_), Scalar::Known(exponent)) => {
                16 * self.arithmetic.felt(exponent).bit_len() as u64
            }
            (_, Scalar::Known(_), Scalar::Known(_)) => 8,
            _ => 0,
        };
        self.count(steps);
        Ok(self.speller(span).binary(op, a, b))
    }
}
