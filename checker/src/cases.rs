//! Lemmas, which are proved once by trying every case and then applied to registers.
//!
//! A lemma's variables are the constant 1, some bits, and one more for each premise. For each setting
//! of the bits, each premise in turn must leave exactly one value for its variable, and the
//! conclusions must hold of those values. So they hold wherever the premises do, of bits.

use llzk_field::{Felt, Field};

use crate::machine::{Machine, Poly};
use crate::{Fault, require};

const MOST_BITS: usize = 8;
/// An inversion, in terms.
const WORK_PER_PREMISE: usize = 32;

pub struct Lemma {
    bits: usize,
    premises: Vec<Row>,
    conclusions: Vec<Row>,
    /// Its terms and rows.
    size: usize,
}

/// `A·B = C`. A term is a coefficient and the number of a variable.
struct Row([Vec<(Felt, usize)>; 3]);

impl Row {
    /// `A·B − C`.
    fn value(&self, field: &Field, variables: &[Felt]) -> Felt {
        let [a, b, c] = self.0.each_ref().map(|side| {
            let terms = side.iter().map(|&(scale, variable)| field.mul(scale, variables[variable]));
            terms.fold(Felt::ZERO, |sum, term| field.add(sum, term))
        });
        field.sub(field.mul(a, b), c)
    }

    fn poly(&self, field: &Field, variables: &[Poly]) -> Poly {
        let side = |side: &Vec<(Felt, usize)>| {
            Poly::sum(field, side.iter().map(|&(scale, variable)| (scale, variables[variable])))
        };
        Poly::row(field, self.0.each_ref().map(side))
    }

    /// Appends the one value that the row allows the next variable.
    fn solve(&self, field: &Field, variables: &mut Vec<Felt>) -> Result<(), Fault> {
        let next = variables.len();
        let is_in = |side: usize| self.0[side].iter().any(|&(_, variable)| variable == next);
        require(!(is_in(0) && is_in(1)), "a premise is not linear in its variable")?;
        variables.push(Felt::ZERO);
        let at_zero = self.value(field, variables);
        variables[next] = Felt::ONE;
        let fall = field.sub(at_zero, self.value(field, variables));
        variables[next] = field.div(at_zero, fall);
        require(!fall.is_zero(), "a premise does not fix its variable")
    }
}

impl Lemma {
    fn prove(&self, field: &Field) -> Result<(), Fault> {
        for case in 0..1usize << self.bits {
            let mut variables = vec![Felt::ONE];
            variables.extend((0..self.bits).map(|bit| Felt::from(case >> bit & 1 == 1)));
            self.premises.iter().try_for_each(|row| row.solve(field, &mut variables))?;
            let holds = |row: &Row| row.value(field, &variables).is_zero();
            require(self.conclusions.iter().all(holds), "a lemma is false")?;
        }
        Ok(())
    }
}

impl Machine<'_> {
    pub fn add_lemma(&mut self) -> Result<(), Fault> {
        let bits = self.input.number()?;
        require(bits <= MOST_BITS, "a lemma has too many bits")?;
        let mut lemma = Lemma { bits, premises: Vec::new(), conclusions: Vec::new(), size: 1 };
        let mut variables = 1 + bits;
        for _ in 0..self.input.number()? {
            variables += 1;
            lemma.premises.push(self.lemma_row(variables)?);
        }
        for _ in 0..self.input.number()? {
            lemma.conclusions.push(self.lemma_row(variables)?);
        }
        let rows = lemma.premises.iter().chain(&lemma.conclusions);
        lemma.size += rows.flat_map(|row| &row.0).map(|side| 1 + side.len()).sum::<usize>();
        let work = lemma.size + WORK_PER_PREMISE.saturating_mul(lemma.premises.len());
        self.spend(work.saturating_mul(1 << bits))?;
        lemma.prove(&self.field).map(|()| self.lemmas.push(lemma))
    }

    fn lemma_row(&mut self, variables: usize) -> Result<Row, Fault> {
        let mut sides = [const { Vec::new() }; 3];
        for side in &mut sides {
            for _ in 0..self.input.number()? {
                let (scale, variable) = (self.constant()?, self.input.number()?);
                require(variable < variables, "a lemma uses a variable too soon")?;
                side.push((scale, variable));
            }
        }
        Ok(Row(sides))
    }

    /// The true values of the registers are one of the lemma's cases.
    pub fn apply_lemma(&mut self) -> Result<(), Fault> {
        // The lemmas step aside, so that the machine can run while one is borrowed.
        let (lemmas, field) = (std::mem::take(&mut self.lemmas), self.field);
        let lemma = self.input.one_of(&lemmas)?;
        self.spend(lemma.size)?;
        let mut variables = vec![Poly::ONE];
        for position in 0..lemma.bits + lemma.premises.len() {
            let register = self.register()?;
            require(position >= lemma.bits || register.is_bit, "a register is not a proved bit")?;
            variables.push(register);
        }
        for premise in &lemma.premises {
            require(self.follows(premise.poly(&field, &variables))?, "a premise does not follow")?;
        }
        for conclusion in &lemma.conclusions {
            self.push(conclusion.poly(&field, &variables).proved_zero())?;
        }
        self.lemmas = lemmas;
        Ok(())
    }
}
