//! Choosing instructions for field elements.

use llzk_dialects::scalar::ScalarOp;
use llzk_ir::field::{Felt, Field};
use smallvec::SmallVec;

use super::Selector;
use crate::code::{FeltReg, Instr, List};
use crate::compile::body::{Step, StepId};

/// A sum of products that is not emitted yet, since its only user may add more. Several products
/// share one reduction.
#[derive(Default)]
pub struct Unreduced {
    /// A prepared factor, and a plain one.
    products: SmallVec<[[FeltReg; 2]; Field::DOT_TERMS]>,
    rest: Option<FeltReg>,
}

impl Unreduced {
    fn of(value: FeltReg) -> Self {
        Self { rest: Some(value), ..Self::default() }
    }
}

impl Selector<'_, '_> {
    pub(super) fn compute_felt(&mut self, id: StepId) {
        let sum = match self.body.steps[id] {
            Step::Op(ScalarOp::Mul, a, b) => self.product(a, b),
            Step::Op(ScalarOp::Add, a, b) => self.addition(a, b),
            _ => Unreduced::of(self.operation(id)),
        };
        if self.uses[id].all == 1 && !sum.products.is_empty() {
            self.unreduced.insert(id, sum);
        } else {
            self.held[id].felt = self.reduce(sum).into();
        }
    }

    fn operation(&mut self, id: StepId) -> FeltReg {
        match self.body.steps[id] {
            Step::Op(ScalarOp::Sub, a, b) => {
                let (a, b) = (self.felt(a), self.felt(b));
                self.new_felt(|dst| Instr::Sub { dst, a, b })
            }
            Step::Op(op, a, b) => {
                let ops = &mut self.out.procedure.lists.ops;
                let op = ops.keys().find(|&known| ops[known] == op).unwrap_or_else(|| ops.push(op));
                let (a, b) = (self.felt(a), self.felt(b));
                self.new_felt(|dst| Instr::Op { op, dst, a, b })
            }
            Step::Select { condition, if_true, if_false } => {
                let (condition, choices) =
                    (self.word(condition), [self.felt(if_false), self.felt(if_true)]);
                self.new_felt(|dst| Instr::Select { dst, condition, choices })
            }
            Step::Pick { index, items } => {
                let (index, items) =
                    (self.felt(index), self.operands(&self.body.lists[items.range()]));
                self.new_felt(|dst| Instr::Pick { dst, index, items })
            }
            _ => unreachable!("only operations are computed"),
        }
    }

    fn addition(&mut self, a: StepId, b: StepId) -> Unreduced {
        let [mut sum, other] = [a, b]
            .map(|id| self.unreduced.remove(&id).unwrap_or_else(|| Unreduced::of(self.felt(id))));
        if sum.products.len() + other.products.len() > Field::DOT_TERMS {
            sum = Unreduced::of(self.reduce(sum));
        }
        sum.products.extend(other.products);
        Unreduced { rest: self.add(sum.rest, other.rest), ..sum }
    }

    pub(super) fn reduce(&mut self, Unreduced { products, rest }: Unreduced) -> FeltReg {
        let products = match products[..] {
            [] => None,
            [[prepared, b]] => Some(self.new_felt(|dst| Instr::MulPrepared { dst, prepared, b })),
            _ => {
                let products = List::append(&mut self.out.procedure.lists.products, products);
                Some(self.new_felt(|dst| Instr::Dot { dst, products }))
            }
        };
        self.add(products, rest).expect("a sum has a term")
    }

    fn add(&mut self, a: Option<FeltReg>, b: Option<FeltReg>) -> Option<FeltReg> {
        a.zip(b).map(|(a, b)| self.new_felt(|dst| Instr::Add { dst, a, b })).or(a).or(b)
    }

    /// A full product costs two Montgomery products, or one if a factor is already prepared. That is
    /// free for a constant, and worth doing once for a factor of several products.
    fn product(&mut self, a: StepId, b: StepId) -> Unreduced {
        if let Some((bit, other)) =
            [(a, b), (b, a)].into_iter().find(|pair| self.facts.is_bit(pair.0))
        {
            let zero = self.felt_constant(Felt::ZERO);
            let (condition, choices) = (self.word(bit), [zero, self.felt(other)]);
            return Unreduced::of(self.new_felt(|dst| Instr::Select { dst, condition, choices }));
        }
        let benefit =
            |id: StepId| match self.held[id].prepared.is_some() || self.body.value(id).is_some() {
                true => u8::MAX,
                false => self.uses[id].as_factor,
            };
        let (best, other) = if benefit(a) >= benefit(b) { (a, b) } else { (b, a) };
        if self.is_wide(a) && self.is_wide(b) && benefit(best) > 1 {
            let factors = [self.prepared(best), self.felt(other)];
            return Unreduced { products: [factors].into_iter().collect(), rest: None };
        }
        let (a, b) = (self.felt(a), self.felt(b));
        Unreduced::of(self.new_felt(|dst| Instr::Mul { dst, a, b }))
    }
}
