//! Choosing instructions for field elements.

use llzk_field::scalar::ScalarOp;
use llzk_field::{Felt, Field};
use llzk_runtime::schema::{FeltReg, Instr, List, Product, Role};
use smallvec::SmallVec;

use super::Selector;
use crate::compile::body::{Step, StepId};

/// A sum of products that is not emitted yet, since its only user may add more. Several products
/// share one reduction.
#[derive(Default)]
pub struct Unreduced {
    products: SmallVec<[Product; Field::DOT_TERMS]>,
    rest: Option<FeltReg>,
}

impl Unreduced {
    fn of(value: FeltReg) -> Self {
        Self { rest: Some(value), ..Self::default() }
    }
}

impl Selector<'_, '_, '_> {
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
            Step::Op(ScalarOp::Shr, src, amount) if let Some(shift) = self.shift(amount) => {
                let src = self.felt(src);
                self.out.define(|dst| Instr::Shr { shift, src, dst })
            }
            Step::Op(op, a, b) => {
                let (a, b) = (self.felt(a), self.felt(b));
                self.out.define(|dst| match op {
                    ScalarOp::Sub => Instr::Sub { a, b, dst },
                    ScalarOp::BitAnd => Instr::And { a, b, dst },
                    _ => Instr::Op { op, a, b, dst },
                })
            }
            Step::Select { condition, if_true, if_false } => {
                let (condition, if_false, if_true) =
                    (self.word(condition), self.felt(if_false), self.felt(if_true));
                self.out.define(|dst| Instr::Select { condition, if_false, if_true, dst })
            }
            Step::Read { array, position } => {
                let (array, position) = (self.array(array), self.felt(position));
                self.out.define(|dst| Instr::Read { array, position, dst })
            }
            Step::Pick { index, items } => {
                let (index, items) = (self.felt(index), self.operands(self.body.list(items)));
                self.out.define(|dst| Instr::Pick { dst, index, items })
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
            [Product { prepared, plain: b }] => {
                Some(self.out.define(|dst| Instr::MulPrepared { dst, prepared, b }))
            }
            _ => {
                let products = List::append(&mut self.out.procedure.lists.products, products);
                Some(self.out.define(|dst| Instr::Dot { dst, products }))
            }
        };
        self.add(products, rest).expect("a sum has a term")
    }

    fn add(&mut self, a: Option<FeltReg>, b: Option<FeltReg>) -> Option<FeltReg> {
        a.zip(b).map(|(a, b)| self.out.define(|dst| Instr::Add { dst, a, b })).or(a).or(b)
    }

    /// A product is cheaper with a prepared factor, and can then share its reduction. Preparing is free
    /// for a constant, and worth it for a factor of many products.
    fn product(&mut self, a: StepId, b: StepId) -> Unreduced {
        if let Some((bit, other)) =
            [(a, b), (b, a)].into_iter().find(|pair| self.facts.is_bit(pair.0))
        {
            let if_false = self.out.felt_constant(Felt::ZERO);
            let (condition, if_true) = (self.word(bit), self.felt(other));
            return Unreduced::of(self.out.define(|dst| Instr::Select {
                condition,
                if_false,
                if_true,
                dst,
            }));
        }
        let benefit =
            |id: StepId| match self.held[id].prepared.is_some() || self.body.value(id).is_some() {
                true => u8::MAX,
                false => self.uses[id].as_factor,
            };
        let (best, other) = if benefit(a) >= benefit(b) { (a, b) } else { (b, a) };
        // Witness code is mostly on the limbs of big integers, whose plain products need no reduction.
        let is_short = |id| self.body.value(id).is_none_or(|known| known.bit_len() < 128);
        let is_on_limbs =
            matches!(self.body.role, Role::Routine { .. }) && is_short(a) && is_short(b);
        if self.is_wide(a) && self.is_wide(b) && benefit(best) > 3 && !is_on_limbs {
            let factors = Product { prepared: self.prepared(best), plain: self.felt(other) };
            return Unreduced { products: [factors].into_iter().collect(), rest: None };
        }
        let (a, b) = (self.felt(a), self.felt(b));
        Unreduced::of(self.out.define(|dst| Instr::Mul { dst, a, b }))
    }
}
