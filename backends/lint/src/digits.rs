//! Finding numbers that are written in digits: sums whose weights are powers of two.
//!
//! In a *split* the prover chooses the digits and a row checks their sum. Any other such sum is a
//! *packing*. A split whose digits are outputs is also a split of each parent, which is where a
//! comparison reads its top bit, or a check for aliases reads them all.

use cranelift_entity::EntitySet;
use llzk_facts::range::{Integers, RangeId};
use llzk_ir::Span;
use llzk_ir::field::{Felt, Field};
use llzk_rows::linear::{Coeff, Coeffs, Term, Var, variables};
use rustc_hash::FxHashMap;

use crate::finding::Kind;
use crate::flow::{Flow, Role};
use crate::need::{Limit, Need};
use crate::sums::{Adder, Sums, Terms, atoms};

/// Two terms whose weights are closer than this many bits are taken for arithmetic.
const NARROWEST_PAIR: u16 = 8;
/// A product of shorter numbers is not evaluated at 3.
const FEWEST_LIMBS: usize = 3;

#[derive(Clone, Copy)]
pub struct Digit {
    pub var: Var,
    pub exponent: u16,
}

pub struct Split {
    /// Lowest first.
    pub digits: Vec<Digit>,
    /// What they add up to.
    pub whole: Terms,
    /// Where the sum is stated, or the child is made that states it.
    pub span: Span,
    pub is_own: bool,
}

#[derive(Clone, Copy)]
struct Power {
    exponent: u16,
    is_negative: bool,
}

/// The elements that are a power of two or the negative of one, some way past the prime.
pub struct Powers(FxHashMap<Felt, Power>);

impl Powers {
    pub fn new(field: Field) -> Self {
        let (mut powers, mut value) = (FxHashMap::default(), Felt::ONE);
        for exponent in 0..=2 * field.bits() as u16 {
            for (value, is_negative) in [(value, false), (field.neg(value), true)] {
                powers.entry(value).or_insert(Power { exponent, is_negative });
            }
            value = field.add(value, value);
        }
        Self(powers)
    }

    /// The terms of one sign whose weights are powers of two, lowest first.
    fn digits(&self, coeffs: &Coeffs, terms: &[Term], is_negative: bool) -> Vec<Digit> {
        let digit = |&Term { var, coeff }: &Term| {
            let power = self.0.get(&coeffs[coeff]).filter(|it| it.is_negative == is_negative)?;
            Some(Digit { var, exponent: power.exponent })
        };
        let mut digits: Vec<Digit> = variables(terms).iter().filter_map(digit).collect();
        digits.sort_by_key(|digit| digit.exponent);
        digits
    }
}

/// Searches one instance.
pub struct Search<'a, 'b> {
    pub flow: &'a Flow<'a>,
    pub sums: &'a Sums,
    pub powers: &'a Powers,
    /// What the instance proves of its variables by itself.
    pub ranges: &'a [RangeId],
    pub adder: &'a mut Adder<'b>,
}

impl Search<'_, '_> {
    /// Gives the splits in the instance's own rows, and adds what its packings need.
    pub fn rows(&mut self, needs: &mut Vec<Need>) -> Vec<Split> {
        let (flow, tripled) = (self.flow, self.tripled());
        let mut splits = Vec::new();
        for (row, [a, b, c]) in flow.unit.rows.iter().enumerate() {
            [a, b].into_iter().for_each(|factor| self.limbs(row, factor, &tripled, needs));
            let coeffs = &*self.adder.coeffs;
            if !a.is_empty() || variables(c).iter().all(|term| coeffs.is_sign(term.coeff)) {
                continue;
            }
            let subject = flow.subjects[row];
            let terms = match subject {
                Some(subject) => self.sums.solve(self.adder, c, subject).1,
                None => self.sums.expand(self.adder, c, Coeff::ONE),
            };
            for is_negative in [false, true] {
                let digits = self.powers.digits(self.adder.coeffs, &terms, is_negative);
                if subject.is_none() {
                    splits.extend(self.split(row, &digits, &terms, is_negative));
                } else if digits.len() < variables(&terms).len() {
                    continue;
                }
                if is_positional(&digits) && !tripled.contains(digits[1].var) {
                    self.pack(&digits, flow.span(row), needs);
                }
            }
        }
        splits
    }

    /// The atoms that have a weight of 3 somewhere. A polynomial that is evaluated at 0, 1, 2, 3
    /// and so on looks like a packing at 2 and at 4, and gives itself away at 3.
    fn tripled(&self) -> EntitySet<Var> {
        let coeffs = &*self.adder.coeffs;
        let threes = [3, -3].map(|value| coeffs.find(coeffs.field.small_element(value)));
        let terms = self.flow.unit.rows.sides.terms().iter();
        let tripled = terms.filter(|term| threes.contains(&Some(term.coeff)));
        let mut atoms = EntitySet::new();
        atoms.extend(tripled.filter_map(|term| self.sums.original(&[term.var.into()])));
        atoms
    }

    /// Big integers are multiplied as polynomials, at several points. That gives the limbs of the
    /// product only if none passes the prime.
    fn limbs(
        &mut self,
        row: usize,
        factor: &[Term],
        tripled: &EntitySet<Var>,
        needs: &mut Vec<Need>,
    ) {
        if factor.len() < FEWEST_LIMBS {
            return;
        }
        let terms = self.sums.expand(self.adder, factor, Coeff::ONE);
        for is_negative in [false, true] {
            let limbs = self.powers.digits(self.adder.coeffs, &terms, is_negative);
            if limbs.len() == factor.len()
                && (0..).zip(&limbs).all(|(position, limb)| limb.exponent == position)
                && tripled.contains(limbs[1].var)
            {
                let (kind, limit, span) = (Kind::Limb, Limit::Any, self.flow.span(row));
                needs.extend(limbs.iter().map(|limb| Need { kind, var: limb.var, limit, span }));
            }
        }
    }

    fn split(
        &mut self,
        row: usize,
        all: &[Digit],
        terms: &[Term],
        is_negative: bool,
    ) -> Option<Split> {
        let is_chosen = |digit: &Digit| {
            self.flow.roles[digit.var] == Role::Hint
                && self.ranges[digit.var.as_u32() as usize] != RangeId::ANY
        };
        let digits: Vec<Digit> = all.iter().copied().filter(is_chosen).collect();
        (digits.len() >= 2 && digits[0].exponent == 0 && is_ascending(&digits)).then_some(())?;
        let mut chosen: Vec<Var> = digits.iter().map(|digit| digit.var).collect();
        chosen.sort_unstable();
        let rest: Terms =
            terms.iter().copied().filter(|term| chosen.binary_search(&term.var).is_err()).collect();
        let sign = if is_negative { Coeff::ONE } else { self.adder.coeffs.minus_one };
        let whole = self.sums.expand(self.adder, &rest, sign);
        Some(Split { digits, whole, span: self.flow.span(row), is_own: true })
    }

    /// Each part must stay below the next, and the whole below the prime.
    fn pack(&self, digits: &[Digit], span: Span, needs: &mut Vec<Need>) {
        let capacity = self.adder.coeffs.field.bits() as u16 - 1;
        for (position, &Digit { var, exponent }) in digits.iter().enumerate() {
            let limit = match digits.get(position + 1) {
                Some(next) => Limit::Bits(next.exponent - exponent),
                // The width of a split is judged apart, once its parents have had their say.
                None if self.flow.roles[var] == Role::Hint => Limit::Any,
                None => Limit::TopBits(capacity.saturating_sub(exponent)),
            };
            needs.push(Need { kind: Kind::Packing, var, limit, span });
        }
    }

    /// A child's split as this instance sees it. Its digits are numbered by the child's outputs.
    pub fn adopt(&mut self, child: usize, split: &Exported) -> Split {
        let (flow, results) = (self.flow, self.flow.results(child));
        let digit = |&(output, exponent): &(usize, u16)| Digit { var: results[output], exponent };
        let Adder { coeffs, sum } = self.adder;
        let whole: Terms =
            sum.substitute(coeffs, &split.whole, |it| flow.argument(child, it)).into();
        Split {
            digits: split.digits.iter().map(digit).collect(),
            whole: self.sums.expand(self.adder, &whole, Coeff::ONE),
            span: flow.children[child].span,
            is_own: false,
        }
    }

    /// Adds what a split needs if it is a comparison, of which only the top bit is read.
    pub fn compare(&self, split: &Split, needs: &mut Vec<Need>) {
        let is_read = |digit: &Digit| split.reads(self.flow, digit);
        let Some((top, lower)) = split.digits.split_last() else { return };
        // `x + 2^n` asks for the sign of `x`, and is as much a check of its range.
        let is_sign_test = matches!(split.whole[..], [Term { var: Var::ONE, coeff }, _]
            if self.powers.0.get(&self.adder.coeffs[coeff]).is_some_and(|it| it.exponent == top.exponent));
        if usize::from(top.exponent) == lower.len()
            && is_read(top)
            && !lower.iter().any(is_read)
            && !is_sign_test
        {
            let need =
                |var| Need { kind: Kind::Comparison, var, limit: Limit::Any, span: split.span };
            needs.extend(atoms(&split.whole).map(need));
        }
    }
}

fn is_ascending(digits: &[Digit]) -> bool {
    digits.windows(2).all(|pair| pair[0].exponent < pair[1].exponent)
}

/// Whether the weights step evenly. The lowest part may be wider, as when it is an earlier sum.
fn is_positional(digits: &[Digit]) -> bool {
    let gap = |pair: &[Digit]| pair[1].exponent - pair[0].exponent;
    let mut gaps = digits.windows(2).map(gap);
    digits.len() >= 2
        && digits[0].exponent == 0
        && (gaps.clone().all(|gap| gap >= NARROWEST_PAIR)
            || digits.len() >= 4 && is_ascending(digits) && gaps.all(|it| it == gap(digits)))
}

/// A split whose digits are all outputs.
pub struct Exported {
    /// The position of each among the outputs, and its exponent.
    digits: Vec<(usize, u16)>,
    /// Over arguments, or empty if it is more than those.
    whole: Terms,
}

impl Split {
    /// `outputs` has the position of each atom that is an output.
    pub fn export(&self, flow: &Flow, outputs: &FxHashMap<Var, usize>) -> Option<Exported> {
        let digit = |digit: &Digit| Some((*outputs.get(&digit.var)?, digit.exponent));
        let digits = self.digits.iter().map(digit).collect::<Option<_>>()?;
        let is_given = atoms(&self.whole).all(|var| flow.roles[var] == Role::Argument);
        Some(Exported { digits, whole: if is_given { self.whole.clone() } else { Terms::new() } })
    }

    pub fn is_read(&self, flow: &Flow) -> bool {
        self.digits.iter().any(|digit| self.reads(flow, digit))
    }

    fn reads(&self, flow: &Flow, digit: &Digit) -> bool {
        flow.reads[digit.var] > u8::from(self.is_own)
    }

    /// Whether the digits can add up to the prime or more.
    pub fn is_wide(&self, integers: &Integers, ranges: &[RangeId]) -> bool {
        let most = self.digits.iter().map(|digit| {
            &integers[ranges[digit.var.as_u32() as usize]].high << usize::from(digit.exponent)
        });
        most.sum::<dashu_int::IBig>() >= integers.prime
    }
}
