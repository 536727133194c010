//! What the range of an operation's operands says of its result, and the other way round.

use dashu_int::IBig;
use dashu_int::ops::{BitTest, UnsignedAbs};
use llzk_dialects::scalar::{IntOp, MAX_INDEX, ScalarOp};
use llzk_facts::range::{Range, RangeId, unsigned};
use llzk_ir::field::Felt;

use super::solve::Solver;
use super::terms::{Term, TermId, apply_totally};

/// With at most this many pairs of operands, an operation is simply run on each.
const MOST_CASES: u32 = 16;
/// The most factors of a product that is searched for its roots.
const MOST_FACTORS: usize = 64;

/// `a + b`, or with a sign of -1, `a - b`.
pub fn sum(a: &Range, sign: i8, b: &Range) -> Range {
    let mut total = a.clone();
    total.add_scaled(b, &sign.into());
    total
}

impl Solver<'_> {
    pub fn revise(&mut self, term: TermId) {
        match self.terms.all[term] {
            Term::Select { condition, arms, .. } => self.select(term, condition, arms),
            Term::Apply { op: ScalarOp::Add, operands: [a, b], .. } => self.addition(term, a, b),
            Term::Apply { op: ScalarOp::Sub, operands: [a, b], .. } => {
                self.addition(a, term, b);
                self.idempotent(term, a, b);
            }
            Term::Apply { op: ScalarOp::Mul, operands: [a, b], .. } => self.product(term, a, b),
            Term::Apply { op, operands: [a, b], .. } => {
                if self.try_each_case(term, op, a, b).is_none() {
                    self.other(term, op, a, b);
                }
            }
            Term::Constant(_) | Term::Unknown(_) => {}
        }
    }

    fn point(&self, term: TermId) -> Option<Felt> {
        self.modular(term)
            .filter(|range| range.is_point())
            .map(|range| self.integers.element(&range.low))
    }

    fn excludes_zero(&self, term: TermId) -> bool {
        self.modular(term).is_some_and(|range| self.integers.excludes_zero(range))
    }

    fn are_disjoint(&self, a: TermId, b: TermId) -> bool {
        self.modular(a)
            .zip(self.modular(b))
            .is_some_and(|(a, b)| self.integers.overlap(a, b).is_err())
    }

    fn addition(&mut self, total: TermId, a: TermId, b: TermId) {
        for (target, first, sign, second) in
            [(total, a, 1, b), (a, total, -1, b), (b, total, -1, a)]
        {
            if let (Some(first), Some(second)) = (self.modular(first), self.modular(second)) {
                self.narrow(target, sum(first, sign, second));
            }
        }
    }

    /// `x·x − x = 0` makes `x` a bit.
    fn idempotent(&mut self, difference: TermId, a: TermId, b: TermId) {
        let is_square_of = |square, x| matches!(self.terms.all[square], Term::Apply { op: ScalarOp::Mul, operands, .. } if operands == [x, x]);
        if self.range(difference) == RangeId::ZERO && (is_square_of(a, b) || is_square_of(b, a)) {
            self.narrow_to(a.min(b), RangeId::BIT);
        }
    }

    fn product(&mut self, product: TermId, a: TermId, b: TermId) {
        if [a, b].iter().any(|&factor| self.range(factor) == RangeId::ZERO) {
            return self.narrow_to(product, RangeId::ZERO);
        }
        if self.class(a) == self.class(b) && self.class(product) == self.class(a) {
            self.narrow_to(a, RangeId::BIT);
        }
        if let (Some(a), Some(b)) = (self.modular(a), self.modular(b)) {
            self.narrow(product, a.times(b));
        }
        if self.range(product) == RangeId::ANY {
            return;
        }
        let field = self.terms.field;
        for (factor, other) in [(a, b), (b, a)] {
            if self.range(product) == RangeId::ZERO && self.excludes_zero(other) {
                self.narrow_to(factor, RangeId::ZERO);
            } else if self.point(factor).is_none()
                && let Some((product, other)) = self.point(product).zip(self.point(other))
                && !other.is_zero()
            {
                self.narrow(factor, Range::point(unsigned(field.div(product, other))));
            } else if self.excludes_zero(product) {
                self.exclude(factor, &IBig::ZERO);
            }
        }
        if self.range(product) == RangeId::ZERO {
            self.roots(product);
        }
    }

    /// Where `(x − a)(x − b)… = 0`, `x` is one of `a`, `b` and so on.
    fn roots(&mut self, product: TermId) -> Option<()> {
        let (terms, field) = (self.terms, self.terms.field);
        let (mut pending, mut variable, mut roots) = (vec![product], None, Vec::new());
        for _ in 0..2 * MOST_FACTORS {
            let Some(factor) = pending.pop() else {
                let hull = roots.into_iter().map(|root| Range::point(unsigned(root)));
                let hull = hull.reduce(|a, b| self.hull(&a, &b))?;
                self.narrow(variable?, hull);
                return Some(());
            };
            let (x, root) = match terms.all[factor] {
                Term::Apply { op: ScalarOp::Mul, operands, .. } => {
                    pending.extend(operands);
                    continue;
                }
                _ if self.excludes_zero(factor) => continue,
                Term::Apply { op, operands: [a, b], .. } => {
                    match (op, terms.value(a), terms.value(b)) {
                        (ScalarOp::Sub, _, Some(root)) => (a, root),
                        (ScalarOp::Sub, Some(root), _) => (b, root),
                        (ScalarOp::Add, _, Some(offset)) => (a, field.neg(offset)),
                        _ => (factor, Felt::ZERO),
                    }
                }
                _ => (factor, Felt::ZERO),
            };
            (self.class(*variable.get_or_insert(x)) == self.class(x)).then_some(())?;
            roots.push(root);
        }
        None
    }

    /// A narrow range that has the elements of both: it may go either way round the field.
    fn hull(&self, a: &Range, b: &Range) -> Range {
        let starting_at = |first: &Range, second: &Range| {
            let low = &first.low + unsigned(self.integers.element(&(&second.low - &first.low)));
            first.clone().hull(Range { high: &low + second.width(), low })
        };
        std::cmp::min_by_key(starting_at(a, b), starting_at(b, a), Range::width)
    }

    /// Takes a value off either end of a term's range.
    fn exclude(&mut self, term: TermId, value: &IBig) {
        let is_integer = self.is_wide_integer(term) || self.terms.value(term).is_some();
        let is_it = |end: &IBig| {
            end == value
                || !is_integer && self.integers.element(end) == self.integers.element(value)
        };
        let Range { low, high } = match self.modular(term) {
            Some(range) if !is_integer => range.clone(),
            _ => self.unsigned(term),
        };
        let rest = Range::new(&low + u8::from(is_it(&low)), &high - u8::from(is_it(&high)));
        if rest.low > rest.high {
            self.is_contradictory = true;
        } else if is_integer {
            self.narrow_unsigned(term, rest);
        } else {
            self.narrow(term, rest);
        }
    }

    fn select(&mut self, result: TermId, condition: TermId, [first, second]: [TermId; 2]) {
        for (arm, other_side) in [(first, RangeId::ZERO), (second, RangeId::ONE)] {
            if self.are_disjoint(result, arm) {
                self.narrow_to(condition, other_side);
            }
        }
        match self.range(condition) {
            RangeId::ONE => self.equate(result, first),
            RangeId::ZERO => self.equate(result, second),
            _ if self.is_wide_integer(result) => {
                self.narrow_unsigned(result, self.unsigned(first).hull(self.unsigned(second)))
            }
            _ => {
                if let (Some(first), Some(second)) = (self.modular(first), self.modular(second)) {
                    self.narrow(result, self.hull(first, second));
                }
            }
        }
    }

    /// The values of a term, if it has few.
    fn cases(&self, term: TermId) -> Option<Vec<Felt>> {
        if let Some(value) = self.terms.value(term) {
            return Some(vec![value]);
        }
        let range = self.modular(term)?;
        let width = u32::try_from(range.width()).ok().filter(|&width| width < MOST_CASES)?;
        Some((0..=width).map(|offset| self.integers.element(&(&range.low + offset))).collect())
    }

    fn try_each_case(&mut self, result: TermId, op: ScalarOp, a: TermId, b: TermId) -> Option<()> {
        let (firsts, seconds) = (self.cases(a)?, self.cases(b)?);
        let mut pairs: Vec<_> =
            firsts.iter().flat_map(|&x| seconds.iter().map(move |&y| [x, y])).collect();
        pairs.retain(|[x, y]| x == y || self.class(a) != self.class(b));
        (pairs.len() <= MOST_CASES as usize).then_some(())?;
        let (allowed, mut hulls) = (self.unsigned(result), None::<[Range; 3]>);
        for [x, y] in pairs {
            let case = [x, y, apply_totally(op, &self.terms.field, x, y)]
                .map(|it| Range::point(unsigned(it)));
            if case[2].is_within(&allowed) {
                let old = hulls.unwrap_or_else(|| case.clone());
                hulls = Some(std::array::from_fn(|at| old[at].clone().hull(case[at].clone())));
            }
        }
        self.is_contradictory |= hulls.is_none();
        for (term, hull) in [a, b, result].into_iter().zip(hulls.into_iter().flatten()) {
            self.narrow_unsigned(term, hull);
        }
        Some(())
    }

    fn other(&mut self, result: TermId, op: ScalarOp, a: TermId, b: TermId) {
        let (x, y) = (self.unsigned(a), self.unsigned(b));
        // A signed operation on integers that are not negative is the unsigned one.
        let op = match op {
            ScalarOp::Int(op, width)
                if x.high.clone().max(y.high.clone()).bit_len() < u32::from(width) as usize =>
            {
                match op {
                    IntOp::LtS => ScalarOp::Lt,
                    IntOp::LeS => ScalarOp::Le,
                    IntOp::DivS | IntOp::FloorDivS => ScalarOp::UintDiv,
                    IntOp::RemS => ScalarOp::UMod,
                    _ => ScalarOp::Int(op, width),
                }
            }
            _ => op,
        };
        match op {
            ScalarOp::Eq => self.equality(result, a, b, RangeId::ONE, RangeId::ZERO),
            ScalarOp::Ne => self.equality(result, a, b, RangeId::ZERO, RangeId::ONE),
            ScalarOp::Lt => self.order(result, a, b, 1),
            ScalarOp::Le => self.order(result, a, b, 0),
            ScalarOp::SintDiv | ScalarOp::SMod => {
                let range = self.signed_division(op, a, b);
                range.into_iter().for_each(|range| self.narrow(result, range));
            }
            ScalarOp::ToFelt if x.high <= MAX_INDEX.into() => self.narrow(result, x),
            _ => {
                let limit = self.modulus(result);
                let range =
                    unsigned_result(op, &x, &y).filter(|it| it.is_natural() && it.high < limit);
                range.into_iter().for_each(|range| self.narrow_unsigned(result, range));
            }
        }
    }

    fn equality(
        &mut self,
        result: TermId,
        a: TermId,
        b: TermId,
        if_equal: RangeId,
        if_not: RangeId,
    ) {
        if self.class(a) == self.class(b) {
            self.narrow_to(result, if_equal);
        } else if self.are_disjoint(a, b) {
            self.narrow_to(result, if_not);
        } else if self.range(result) == if_equal {
            self.equate(a, b);
        } else if self.range(result) == if_not {
            for (term, other) in [(a, b), (b, a)] {
                let other = Some(self.unsigned(other)).filter(Range::is_point);
                other.into_iter().for_each(|other| self.exclude(term, &other.low));
            }
        }
    }

    /// The result says whether `a + gap <= b`.
    fn order(&mut self, result: TermId, a: TermId, b: TermId, gap: u8) {
        for (holds, fails, below, gap, above) in
            [(RangeId::ONE, RangeId::ZERO, a, gap, b), (RangeId::ZERO, RangeId::ONE, b, 1 - gap, a)]
        {
            let (x, y) = (self.unsigned(below), self.unsigned(above));
            if &x.low + gap > y.high {
                self.narrow_to(result, fails);
            } else if self.range(result) == holds {
                self.narrow_unsigned(below, Range::new(x.low.clone(), &y.high - gap));
                self.narrow_unsigned(above, Range::new(x.low + gap, y.high));
            }
        }
    }

    /// The values of a field element read as signed, unless they include both extremes.
    fn signed(&self, term: TermId) -> Option<Range> {
        let range = self.modular(term)?;
        let [low, high] =
            [&range.low, &range.high].map(|end| self.integers.signed(self.integers.element(end)));
        (low <= high).then_some(Range { low, high })
    }

    fn signed_division(&self, op: ScalarOp, a: TermId, b: TermId) -> Option<Range> {
        let divisors = self.signed(b).filter(|it| it.low > IBig::ZERO || it.high < IBig::ZERO)?;
        if op == ScalarOp::SMod {
            let most =
                IBig::from(divisors.low.unsigned_abs().max(divisors.high.unsigned_abs())) - 1;
            let is_natural = self.signed(a).is_some_and(|it| it.is_natural());
            return Some(Range::new(if is_natural { IBig::ZERO } else { -&most }, most));
        }
        let dividends = self.signed(a)?;
        let corners = [&dividends.low, &dividends.high]
            .map(|x| [&divisors.low, &divisors.high].map(|y| Range::point(x / y)));
        corners.into_iter().flatten().reduce(Range::hull)
    }
}

/// The result of an operation on natural numbers, if it is not cut or reduced.
fn unsigned_result(op: ScalarOp, x: &Range, y: &Range) -> Option<Range> {
    use ScalarOp::{BitAnd, BitOr, BitXor, Int, Shr, UMod, UintDiv};
    let divisor = Range::new(y.low.clone().max(IBig::ONE), y.high.clone().max(IBig::ONE));
    let all_bits = || {
        ((IBig::ONE << x.high.bit_len().max(y.high.bit_len())) - IBig::ONE).min(&x.high + &y.high)
    };
    let shifted = |value: &IBig, by: &IBig| {
        usize::try_from(by).ok().filter(|&by| by < 256).map_or(IBig::ZERO, |by| value >> by)
    };
    Some(match op {
        Int(IntOp::Add, _) => sum(x, 1, y),
        Int(IntOp::Sub, _) => sum(x, -1, y),
        Int(IntOp::Mul, _) => x.times(y),
        UintDiv | Int(IntOp::DivU, _) => Range::new(&x.low / divisor.high, &x.high / divisor.low),
        UMod | Int(IntOp::RemU, _) if x.high < divisor.low => x.clone(),
        UMod | Int(IntOp::RemU, _) => Range::new(0, x.high.clone().min(divisor.high - 1)),
        BitAnd | Int(IntOp::And, _) => Range::new(0, x.high.clone().min(y.high.clone())),
        BitOr | Int(IntOp::Or, _) => Range::new(x.low.clone().max(y.low.clone()), all_bits()),
        BitXor | Int(IntOp::Xor, _) => {
            Range::new((&x.low - &y.high).max(&y.low - &x.high).max(IBig::ZERO), all_bits())
        }
        Shr | Int(IntOp::ShrU, _) => Range::new(shifted(&x.low, &y.high), shifted(&x.high, &y.low)),
        ScalarOp::ToIndex | ScalarOp::ToIndexSaturating | ScalarOp::ToIndexWrapping
            if x.high <= MAX_INDEX.into() =>
        {
            x.clone()
        }
        _ => return None,
    })
}
