//! Circom's operators, spelt in LLZK's where an operand depends on a signal.

use llzk_dialects::boolean::Predicate;
use llzk_ir::Span;

use super::Machine;
use crate::Result;
use crate::syntax::{Binary, Unary};
use crate::tape::{FeltOp, Op, Truth};
use crate::value::{Number, Scalar};

impl Machine<'_> {
    pub(super) fn unary(&mut self, op: Unary, operand: &Scalar, span: Span) -> Scalar {
        let node = match operand {
            Scalar::Known(number) => return Scalar::Known(self.arithmetic.unary(op, number)),
            Scalar::Unknown(node) => *node,
        };
        let tape = self.tape();
        match op {
            Unary::Neg => {
                Scalar::Unknown(tape.push_with_degree(Op::Neg(node), span, tape.degree(node)))
            }
            Unary::Complement => Scalar::Unknown(tape.push(Op::Complement(node), span)),
            Unary::Not => {
                let truth = tape.truth(operand, span);
                let opposite = tape.not(truth, span);
                tape.indicator(opposite, span)
            }
        }
    }

    #[inline(always)]
    pub(super) fn binary(
        &mut self,
        op: Binary,
        a: &Scalar,
        b: &Scalar,
        span: Span,
    ) -> Result<Scalar> {
        if let (Scalar::Known(Number::Small(a)), Scalar::Known(Number::Small(b))) = (a, b)
            && let Some(small) = self.arithmetic.small_binary(op, *a, *b)
        {
            return Ok(Scalar::Known(Number::Small(small)));
        }
        self.wide_binary(op, a, b, span)
    }

    fn wide_binary(&mut self, op: Binary, a: &Scalar, b: &Scalar, span: Span) -> Result<Scalar> {
        let divides = matches!(op, Binary::Div | Binary::Quotient | Binary::Remainder);
        if divides && *b == Scalar::ZERO {
            self.fail(span, "division by zero")?;
            return Ok(Scalar::ZERO);
        }
        let (Scalar::Known(lhs), Scalar::Known(rhs)) = (a, b) else {
            return self.unknown_binary(op, a, b, span);
        };
        self.steps += match op {
            Binary::Div => 500,
            Binary::Pow => 16 * self.arithmetic.felt(rhs).bit_len() as u64,
            _ => 8,
        };
        Ok(Scalar::Known(self.arithmetic.binary(op, lhs, rhs).expect("the divisor is not zero")))
    }

    fn unknown_binary(&mut self, op: Binary, a: &Scalar, b: &Scalar, span: Span) -> Result<Scalar> {
        let op = match (op, b) {
            (Binary::Add, _) => FeltOp::Add,
            (Binary::Sub, _) => FeltOp::Sub,
            (Binary::Mul, _) => FeltOp::Mul,
            (Binary::BitAnd, _) => FeltOp::And,
            (Binary::BitOr, _) => FeltOp::Or,
            (Binary::BitXor, _) => FeltOp::Xor,
            (Binary::Div, Scalar::Unknown(_)) => FeltOp::Div,
            (Binary::Div, Scalar::Known(_)) => {
                let inverse = self.binary(op, &Scalar::Known(Number::ONE), b, span)?;
                return Ok(self.tape().felt(FeltOp::Mul, a, &inverse, span));
            }
            (Binary::Pow, Scalar::Known(Number::Small(2))) => {
                return Ok(self.tape().felt(FeltOp::Mul, a, a, span));
            }
            (Binary::Pow, _) => FeltOp::Pow,
            (Binary::Quotient, _) => return Ok(self.divide(FeltOp::Quotient, a, b, span)),
            (Binary::Remainder, _) => return Ok(self.divide(FeltOp::Remainder, a, b, span)),
            (Binary::Shl | Binary::Shr, Scalar::Known(by)) => {
                return Ok(self.shift(op, a, by, span));
            }
            (Binary::Shl | Binary::Shr, _) => return Ok(self.shift_by_unknown(op, a, b, span)),
            (Binary::Eq, _) => return self.compare(Predicate::Eq, a, b, span),
            (Binary::Ne, _) => return self.compare(Predicate::Ne, a, b, span),
            (Binary::Lt, _) => return self.compare(Predicate::Lt, a, b, span),
            (Binary::Le, _) => return self.compare(Predicate::Le, a, b, span),
            (Binary::Gt, _) => return self.compare(Predicate::Gt, a, b, span),
            (Binary::Ge, _) => return self.compare(Predicate::Ge, a, b, span),
            (Binary::And | Binary::Or, _) => unreachable!("`connective` evaluates these"),
        };
        Ok(self.tape().felt(op, a, b, span))
    }

    /// Adding (p-1)/2 to both sides turns the signed order into the unsigned one.
    fn compare(
        &mut self,
        predicate: Predicate,
        a: &Scalar,
        b: &Scalar,
        span: Span,
    ) -> Result<Scalar> {
        let (mut a, mut b) = (a.clone(), b.clone());
        if !matches!(predicate, Predicate::Eq | Predicate::Ne) {
            let half = Scalar::Known(self.arithmetic.half());
            a = self.binary(Binary::Add, &a, &half, span)?;
            b = self.binary(Binary::Add, &b, &half, span)?;
        }
        let condition = self.tape().compare(predicate, &a, &b, span);
        Ok(self.tape().indicator(Truth::Unknown(condition), span))
    }

    fn divide(&mut self, op: FeltOp, a: &Scalar, b: &Scalar, span: Span) -> Scalar {
        let arithmetic = self.arithmetic;
        let (op, operand) = match b {
            Scalar::Unknown(_) => (op, self.harmless(b, Number::ONE, span)),
            Scalar::Known(divisor) => match (op, arithmetic.felt(divisor).exact_log2()) {
                (_, None) => (op, b.clone()),
                (FeltOp::Quotient, Some(bits)) => (FeltOp::Shr, small(bits)),
                (_, Some(bits)) => {
                    (FeltOp::And, Scalar::Known(arithmetic.number(arithmetic.low_bits(bits))))
                }
            },
        };
        self.tape().felt(op, a, &operand, span)
    }

    fn shift(&mut self, op: Binary, a: &Scalar, amount: &Number, span: Span) -> Scalar {
        let arithmetic = self.arithmetic;
        let (left, bits) = arithmetic.shift(op, amount);
        let tape = self.tape();
        if !left || bits == 0 {
            return tape.felt(FeltOp::Shr, a, &small(bits), span);
        }
        let mask = arithmetic.number(arithmetic.low_bits(arithmetic.field.bits() - bits));
        let kept = tape.felt(FeltOp::And, a, &Scalar::Known(mask), span);
        tape.felt(FeltOp::Shl, &kept, &small(bits), span)
    }

    fn shift_by_unknown(&mut self, op: Binary, a: &Scalar, amount: &Scalar, span: Span) -> Scalar {
        let (half, width) =
            (Scalar::Known(self.arithmetic.half()), small(self.arithmetic.field.bits()));
        let negated = self.unary(Unary::Neg, amount, span);
        let tape = self.tape();
        let is_negative = tape.compare(Predicate::Gt, amount, &half, span);
        let magnitude = tape.select_scalar(is_negative, &negated, amount, span);
        let is_short = tape.compare(Predicate::Lt, &magnitude, &width, span);
        let bits = tape.select_scalar(is_short, &magnitude, &width, span);
        let right = tape.felt(FeltOp::Shr, a, &bits, span);

        // A left shift loses the top bits of the prime's width.
        let kept_bits = tape.felt(FeltOp::Sub, &width, &bits, span);
        let top = tape.felt(FeltOp::Shr, a, &kept_bits, span);
        let lost = tape.felt(FeltOp::Shl, &top, &kept_bits, span);
        let kept = tape.felt(FeltOp::Sub, a, &lost, span);
        let left = tape.felt(FeltOp::Shl, &kept, &bits, span);

        let (turned, plain) = if op == Binary::Shl { (right, left) } else { (left, right) };
        tape.select_scalar(is_negative, &turned, &plain, span)
    }
}

pub(super) fn small(count: usize) -> Scalar {
    Scalar::Known(Number::Small(count as i64))
}
