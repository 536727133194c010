//! The range of a variable that rows define, by cases over the bits that make those rows linear.
//!
//! Intervals alone give `a + b - 2ab` the range from -2 to 2, and `l + s·(r - l)` one that is three
//! times too wide. With `a` or `s` fixed, terms cancel, and what is left is exact.

use cranelift_entity::SecondaryMap;
use llzk_rows::linear::{Coeff, Sum, Term, Var, as_constant, variables};
use llzk_rows::rows::Rows;
use smallvec::SmallVec;

use crate::range::{Integers, Range, RangeId};

const MOST_BITS: usize = 4;
/// Longer rows are not looked through.
pub const LONGEST_ROW: usize = 40;

type Terms = SmallVec<[Term; 8]>;

pub struct Cases<'a> {
    pub integers: &'a mut Integers,
    pub rows: &'a Rows,
    pub ranges: &'a [RangeId],
    /// For a variable, a row that has it in `C` alone.
    pub definitions: &'a SecondaryMap<Var, Option<u32>>,
    pub sum: &'a mut Sum,
    pub fixed: SmallVec<[(Var, Coeff); MOST_BITS]>,
}

/// Why a row is not a combination.
enum Obstacle {
    /// It would be, if this bit were fixed.
    Bit(Var),
    Product,
}

impl Cases<'_> {
    /// `depth` is how many definitions to look through, one behind another.
    pub fn range(&mut self, var: Var, row: usize, depth: u32) -> Option<Range> {
        match self.solve(var, row, depth) {
            Ok(terms) => {
                let range = self.integers.sum(&terms, |var| self.ranges[var.as_u32() as usize])?;
                Some(self.integers.centred(range))
            }
            Err(Obstacle::Product) => None,
            Err(Obstacle::Bit(bit)) => {
                let [clear, set] = [Coeff::ZERO, Coeff::ONE].map(|value| {
                    self.fixed.push((bit, value));
                    let range = self.range(var, row, depth);
                    self.fixed.pop();
                    range
                });
                Some(clear?.hull(set?))
            }
        }
    }

    /// What the row says that `var` is.
    fn solve(&mut self, var: Var, row: usize, depth: u32) -> Result<Terms, Obstacle> {
        let [a, b, c] = self.rows.get(row);
        let own = c.iter().find(|term| term.var == var).expect("a definition has its variable");
        let rest: Terms = c.iter().copied().filter(|term| term.var != var).collect();
        let (left, right) = (self.expand(a, depth)?, self.expand(b, depth)?);
        let (scale, factor) = match (as_constant(&left), as_constant(&right)) {
            (Some(scale), _) => (scale, right),
            (_, Some(scale)) => (scale, left),
            _ => return Err(self.obstacle([&left, &right])),
        };
        let rest = self.expand(&rest, depth)?;
        let coeffs = &mut self.integers.coeffs;
        let inverse = coeffs.inv(own.coeff);
        let (scale, minus) = (coeffs.mul(scale, inverse), coeffs.neg(inverse));
        self.sum.add_scaled(coeffs, &factor, scale);
        self.sum.add_scaled(coeffs, &rest, minus);
        Ok(self.sum.finish().into())
    }

    fn obstacle(&self, factors: [&[Term]; 2]) -> Obstacle {
        let is_bit = |term: &Term| self.ranges[term.var.as_u32() as usize] == RangeId::BIT;
        let fits = |terms: &&[Term]| {
            terms.len() + self.fixed.len() <= MOST_BITS && terms.iter().all(is_bit)
        };
        let shortest = factors.map(variables).into_iter().filter(fits).min_by_key(|it| it.len());
        shortest.map_or(Obstacle::Product, |bits| Obstacle::Bit(bits[0].var))
    }

    /// The combination with constants, fixed bits and definitions put in.
    fn expand(&mut self, terms: &[Term], depth: u32) -> Result<Terms, Obstacle> {
        let mut parts = Terms::new();
        for &Term { var, coeff } in terms {
            if let Some(value) = self.value(var) {
                parts.push(Term { var: Var::ONE, coeff: self.integers.coeffs.mul(value, coeff) });
                continue;
            }
            let definition = self.definitions[var].filter(|_| depth > 0);
            match definition.map(|row| self.solve(var, row as usize, depth - 1)) {
                Some(Ok(inner)) if parts.len() + inner.len() <= LONGEST_ROW => {
                    let coeffs = &mut self.integers.coeffs;
                    let scaled = |term: Term| Term { coeff: coeffs.mul(term.coeff, coeff), ..term };
                    parts.extend(inner.into_iter().map(scaled));
                }
                Some(Err(split @ Obstacle::Bit(_))) => return Err(split),
                _ => parts.push(Term { var, coeff }),
            }
        }
        self.sum.add_scaled(&mut self.integers.coeffs, &parts, Coeff::ONE);
        Ok(self.sum.finish().into())
    }

    fn value(&mut self, var: Var) -> Option<Coeff> {
        match self.ranges[var.as_u32() as usize] {
            RangeId::ZERO => Some(Coeff::ZERO),
            RangeId::ONE => Some(Coeff::ONE),
            RangeId::BIT => self.fixed.iter().find(|fixed| fixed.0 == var).map(|fixed| fixed.1),
            _ => None,
        }
    }
}
