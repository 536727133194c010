//! Circom's operators, spelt in LLZK's where an operand is not known.

use llzk_dialects::boolean::Predicate;
use llzk_ir::Span;

use crate::arithmetic::Arithmetic;
use crate::syntax::{Binary, Unary};
use crate::tape::FeltOp;
use crate::value::{Number, Scalar, Truth, small};

pub const DIVISION_BY_ZERO: &str = "division by zero";

/// Somewhere to write LLZK's scalar operations.
pub trait Operations {
    /// The result of an operation.
    type Id: Copy;

    fn felt(&mut self, op: FeltOp, a: &Term<Self>, b: &Term<Self>, span: Span) -> Term<Self>;
    fn negate(&mut self, a: Self::Id, span: Span) -> Self::Id;
    fn complement(&mut self, a: Self::Id, span: Span) -> Self::Id;
    /// Of unsigned integers.
    fn compare(&mut self, how: Predicate, a: &Term<Self>, b: &Term<Self>, span: Span) -> Self::Id;
    /// `a` if the condition holds, and else `b`.
    fn choose(&mut self, test: Self::Id, a: &Term<Self>, b: &Term<Self>, span: Span) -> Term<Self>;
    /// Whether a value is other than zero.
    fn truth(&mut self, a: &Term<Self>, span: Span) -> Truth<Self::Id>;
    fn not(&mut self, truth: Truth<Self::Id>, span: Span) -> Truth<Self::Id>;
    /// 1 or 0.
    fn indicator(&mut self, truth: Truth<Self::Id>, span: Span) -> Term<Self>;
}

type Term<O> = Scalar<<O as Operations>::Id>;

/// Writes the operator at one place in the source.
pub struct Speller<'a, O> {
    pub out: &'a mut O,
    pub arithmetic: &'a Arithmetic,
    pub span: Span,
}

impl<O: Operations> Speller<'_, O> {
    pub fn unary(&mut self, op: Unary, operand: &Term<O>) -> Term<O> {
        let (out, span) = (&mut *self.out, self.span);
        match (op, operand) {
            (_, Scalar::Known(number)) => Scalar::Known(self.arithmetic.unary(op, number)),
            (Unary::Neg, &Scalar::Unknown(id)) => Scalar::Unknown(out.negate(id, span)),
            (Unary::Complement, &Scalar::Unknown(id)) => Scalar::Unknown(out.complement(id, span)),
            (Unary::Not, _) => {
                let truth = out.truth(operand, span);
                let opposite = out.not(truth, span);
                out.indicator(opposite, span)
            }
        }
    }

    /// The caller deals with `&&`, `||` and a divisor that is known to be zero.
    pub fn binary(&mut self, op: Binary, a: &Term<O>, b: &Term<O>) -> Term<O> {
        if let (Scalar::Known(a), Scalar::Known(b)) = (a, b) {
            return Scalar::Known(self.arithmetic.binary(op, a, b).expect("it is not by zero"));
        }
        match (op, b) {
            (Binary::Add, _) => self.felt(FeltOp::Add, a, b),
            (Binary::Sub, _) => self.felt(FeltOp::Sub, a, b),
            (Binary::Mul, _) => self.felt(FeltOp::Mul, a, b),
            (Binary::BitAnd, _) => self.felt(FeltOp::And, a, b),
            (Binary::BitOr, _) => self.felt(FeltOp::Or, a, b),
            (Binary::BitXor, _) => self.felt(FeltOp::Xor, a, b),
            (Binary::Div, Scalar::Unknown(_)) => self.felt(FeltOp::Div, a, b),
            (Binary::Div, Scalar::Known(_)) => {
                let inverse = self.binary(op, &small(1), b);
                self.felt(FeltOp::Mul, a, &inverse)
            }
            (Binary::Pow, Scalar::Known(Number::Small(2))) => self.felt(FeltOp::Mul, a, a),
            (Binary::Pow, _) => self.felt(FeltOp::Pow, a, b),
            (Binary::Quotient, _) => match self.exponent_of_two(b) {
                Some(bits) => self.felt(FeltOp::Shr, a, &small(bits)),
                None => self.felt(FeltOp::Quotient, a, b),
            },
            (Binary::Remainder, _) => match self.exponent_of_two(b) {
                Some(bits) => self.low_bits(a, bits),
                None => self.felt(FeltOp::Remainder, a, b),
            },
            (Binary::Shl | Binary::Shr, Scalar::Known(by)) => self.shift(op, a, by),
            (Binary::Shl | Binary::Shr, _) => self.shift_by_unknown(op, a, b),
            (Binary::Eq, _) => self.compare(Predicate::Eq, a, b),
            (Binary::Ne, _) => self.compare(Predicate::Ne, a, b),
            (Binary::Lt, _) => self.compare_signed(Predicate::Lt, a, b),
            (Binary::Le, _) => self.compare_signed(Predicate::Le, a, b),
            (Binary::Gt, _) => self.compare_signed(Predicate::Gt, a, b),
            (Binary::Ge, _) => self.compare_signed(Predicate::Ge, a, b),
            (Binary::And | Binary::Or, _) => unreachable!("their right side may not run"),
        }
    }

    fn felt(&mut self, op: FeltOp, a: &Term<O>, b: &Term<O>) -> Term<O> {
        self.out.felt(op, a, b, self.span)
    }

    fn compare(&mut self, how: Predicate, a: &Term<O>, b: &Term<O>) -> Term<O> {
        let holds = self.out.compare(how, a, b, self.span);
        self.out.indicator(Truth::Unknown(holds), self.span)
    }

    /// Adding (p-1)/2 to both sides turns the signed order into the unsigned one.
    fn compare_signed(&mut self, how: Predicate, a: &Term<O>, b: &Term<O>) -> Term<O> {
        let half = Scalar::Known(self.arithmetic.half());
        let [a, b] = [a, b].map(|side| self.binary(Binary::Add, side, &half));
        self.compare(how, &a, &b)
    }

    fn exponent_of_two(&self, power: &Term<O>) -> Option<usize> {
        let Scalar::Known(power) = power else { return None };
        self.arithmetic.felt(power).exact_log2()
    }

    fn low_bits(&mut self, a: &Term<O>, count: usize) -> Term<O> {
        let mask = self.arithmetic.number(self.arithmetic.low_bits(count));
        self.felt(FeltOp::And, a, &Scalar::Known(mask))
    }

    fn shift(&mut self, op: Binary, a: &Term<O>, amount: &Number) -> Term<O> {
        let (left, bits) = self.arithmetic.shift(op, amount);
        if !left || bits == 0 {
            return self.felt(FeltOp::Shr, a, &small(bits));
        }
        let kept = self.low_bits(a, self.arithmetic.field.bits() - bits);
        self.felt(FeltOp::Shl, &kept, &small(bits))
    }

    /// Where the amount becomes known later, as in a function or an unrolled loop, this folds to
    /// what [`Self::shift`] writes.
    fn shift_by_unknown(&mut self, op: Binary, a: &Term<O>, amount: &Term<O>) -> Term<O> {
        let (half, span) = (Scalar::Known(self.arithmetic.half()), self.span);
        let width = small(self.arithmetic.field.bits());
        let negated = self.unary(Unary::Neg, amount);
        let is_negative = self.out.compare(Predicate::Gt, amount, &half, span);
        let magnitude = self.out.choose(is_negative, &negated, amount, span);
        let is_short = self.out.compare(Predicate::Lt, &magnitude, &width, span);
        let bits = self.out.choose(is_short, &magnitude, &width, span);
        let right = self.felt(FeltOp::Shr, a, &bits);

        // A left shift loses the top bits of the prime's width. The mask for none is no element.
        let kept_bits = self.felt(FeltOp::Sub, &width, &bits);
        let power = self.felt(FeltOp::Shl, &small(1), &kept_bits);
        let mask = self.felt(FeltOp::Sub, &power, &small(1));
        let kept = self.felt(FeltOp::And, a, &mask);
        let shifted = self.felt(FeltOp::Shl, &kept, &bits);
        let stays = self.out.compare(Predicate::Eq, &bits, &Scalar::ZERO, span);
        let left = self.out.choose(stays, a, &shifted, span);

        let (turned, plain) = if op == Binary::Shl { (right, left) } else { (left, right) };
        self.out.choose(is_negative, &turned, &plain, span)
    }
}
