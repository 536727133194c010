//! Showing that bits which could spell a number of p or more never do.
//!
//! Two different settings of the bits with the same sum differ by a multiple of p, so one of them
//! spells at least p. Such a number agrees with p - 1 down to some position, where it has a 1 and
//! p - 1 has a 0. Each of those cases is refuted by following small sets of possible values.

use llzk_ir::field::{Felt, Field};
use llzk_ir::{BigInt, BigUint};
use llzk_rows::linear::{Coeffs, Term, Var};
use llzk_rows::rows::Sides;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::problem::Problem;
use super::{Prover, gauss};
use crate::algebra::Binary;
use crate::bounds::Narrower;
use crate::range::{Contradiction, RangeId};

/// Every value that a variable can have.
type Domain = SmallVec<[Felt; 4]>;

const MOST_COMBINATIONS: usize = 16;
const MOST_ROWS: usize = 20_000;

#[derive(Clone)]
struct Domains<'a> {
    problem: &'a Problem,
    narrower: &'a Narrower<'a>,
    /// Beyond what being 0, 1 or a bit says.
    narrowed: FxHashMap<Var, Domain>,
}

/// `rows` are those near the bits.
pub fn is_canonical(prover: &mut Prover<'_>, rows: &[usize], bits: &[Term]) -> bool {
    let Prover { problem, ref narrower, deadline, .. } = *prover;
    let coeffs = &mut prover.integers.coeffs;
    let Some(binary) = Binary::of(coeffs, bits) else { return false };
    let (largest, mask) = (BigUint::from(coeffs.field.neg(Felt::ONE)), binary.mask());
    let mut general = Domains { problem, narrower, narrowed: FxHashMap::default() };
    if general.spread(coeffs, bits.iter().map(|term| term.var).collect()).is_err() {
        return true;
    }
    let linear = (rows.iter().map(|&row| problem.rows.get(row)))
        .filter(|[a, ..]| a.is_empty())
        .map(|[.., c]| c.to_vec())
        .take(MOST_ROWS)
        .collect();
    let sums = gauss::reduce(coeffs, linear, |var| general.of(var).is_none(), deadline).remaining;

    let mut last_modulus = 0;
    let mut cases = binary
        .exponents
        .iter()
        .map(|&exponent| exponent as u64)
        .filter(|&exponent| !largest.bit(exponent));
    cases.all(|position| {
        let higher = &largest >> (position + 1) << (position + 1);
        if &higher & &mask != higher {
            return true;
        }
        let mut domains = general.clone();
        let fixed = bits
            .iter()
            .zip(&binary.exponents)
            .filter(|(_, exponent)| **exponent as u64 >= position);
        let fixed = fixed.map(|(term, &exponent)| {
            domains.narrowed.insert(
                term.var,
                smallvec![(exponent as u64 == position || largest.bit(exponent as u64)).into()],
            );
            term.var
        });
        let changed = fixed.collect();
        !deadline.has_passed()
            && (domains.spread(coeffs, changed).is_err()
                || sums.iter().any(|sum| domains.cannot_vanish(coeffs, sum, &mut last_modulus)))
    })
}

impl Domains<'_> {
    fn of(&self, var: Var) -> Option<Domain> {
        self.narrowed.get(&var).cloned().or_else(|| match self.narrower.range(var) {
            RangeId::ZERO => Some(smallvec![Felt::ZERO]),
            RangeId::ONE => Some(smallvec![Felt::ONE]),
            RangeId::BIT => Some(smallvec![Felt::ZERO, Felt::ONE]),
            _ => None,
        })
    }

    fn spread(&mut self, coeffs: &Coeffs, mut changed: Vec<Var>) -> Result<(), Contradiction> {
        let mut budget = MOST_ROWS;
        while let Some(var) = changed.pop() {
            for row in self.problem.rows_of(var).take(budget) {
                budget -= 1;
                for (var, domain) in
                    self.supported(coeffs, self.problem.rows.get(row)).into_iter().flatten()
                {
                    if domain.is_empty() {
                        return Err(Contradiction);
                    }
                    if self.of(var).is_none_or(|old| domain.len() < old.len()) {
                        self.narrowed.insert(var, domain);
                        changed.push(var);
                    }
                }
            }
        }
        Ok(())
    }

    /// The values of each variable with which a short row can hold. One variable may have no domain
    /// yet, if it appears only in `C`.
    fn supported(
        &self,
        coeffs: &Coeffs,
        sides @ [a, b, c]: Sides<'_>,
    ) -> Option<Vec<(Var, Domain)>> {
        let field = &coeffs.field;
        (a.len() + b.len() + c.len() <= 12).then_some(())?;
        let mut vars: Vec<Var> = sides.into_iter().flatten().map(|term| term.var).collect();
        vars.sort_unstable();
        vars.dedup();
        let free = c.iter().find(|term| {
            self.of(term.var).is_none() && a.iter().chain(b).all(|other| other.var != term.var)
        });
        vars.retain(|&var| free.is_none_or(|free| free.var != var));
        let domains: Vec<Domain> = vars.iter().map(|&var| self.of(var)).collect::<Option<_>>()?;
        let combinations = domains.iter().try_fold(1, |count, domain| {
            Some(count * domain.len()).filter(|&count| count <= MOST_COMBINATIONS)
        })?;

        let mut supported: Vec<(Var, Domain)> = vars
            .iter()
            .copied()
            .chain(free.map(|term| term.var))
            .map(|var| (var, Domain::new()))
            .collect();
        for mut code in 0..combinations {
            let mut values: SmallVec<[Felt; 8]> = domains
                .iter()
                .map(|domain| {
                    let value = domain[code % domain.len()];
                    code /= domain.len();
                    value
                })
                .collect();
            let value = |term: &Term| {
                vars.binary_search(&term.var)
                    .map_or(Felt::ZERO, |at| field.mul(coeffs[term.coeff], values[at]))
            };
            let [a, b, c] = sides
                .map(|side| side.iter().fold(Felt::ZERO, |sum, term| field.add(sum, value(term))));
            let excess = field.sub(field.mul(a, b), c);
            match free {
                Some(term) => values.push(field.div(excess, coeffs[term.coeff])),
                None if !excess.is_zero() => continue,
                None => {}
            }
            for ((_, domain), value) in supported.iter_mut().zip(values) {
                domain.extend((!domain.contains(&value)).then_some(value));
            }
        }
        Some(supported)
    }

    /// Reads the sum in integers. If it cannot wrap the field it must be 0, and so a multiple of every
    /// power of two, which the range of its residues may rule out.
    fn cannot_vanish(&self, coeffs: &Coeffs, sum: &[Term], last_modulus: &mut u64) -> bool {
        let field = &coeffs.field;
        let values = |term: &Term| {
            Some(
                self.of(term.var)?
                    .iter()
                    .map(|&value| signed(field, field.mul(value, coeffs[term.coeff])))
                    .collect(),
            )
        };
        let Some(terms): Option<Vec<Vec<BigInt>>> = sum.iter().map(values).collect() else {
            return false;
        };
        let range = |reduce: &dyn Fn(&BigInt) -> BigInt| {
            terms.iter().fold([BigInt::ZERO, BigInt::ZERO], |[low, high], values| {
                let reduced = || values.iter().map(reduce);
                [
                    low + reduced().min().unwrap_or_default(),
                    high + reduced().max().unwrap_or_default(),
                ]
            })
        };
        let ([low, high], prime) = (range(&BigInt::clone), BigInt::from(field.prime()));
        if low <= -&prime || high >= prime {
            return false;
        }
        let excludes = |&exponent: &u64| {
            let half = BigInt::from(1) << exponent >> 1u8;
            let [low, high] = range(&|value| value - ((value + &half) >> exponent << exponent));
            high >> exponent << exponent < low
        };
        let moduli = 1..=low.bits().max(high.bits()) + 1;
        std::iter::once(*last_modulus)
            .chain(moduli)
            .find(excludes)
            .map(|exponent| *last_modulus = exponent)
            .is_some()
    }
}

fn signed(field: &Field, value: Felt) -> BigInt {
    if field.is_negative(value) { -BigInt::from(field.neg(value)) } else { value.into() }
}
