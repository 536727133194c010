//! The audit's question for an SMT solver: two witnesses with the same inputs and different outputs.

use std::convert::Infallible;

use llzk_dialects::builtin::Module;
use llzk_dialects::smt::{self, Numeral, Order};
use llzk_ir::field::Felt;
use llzk_ir::{
    Builder, Ir, OpDef, OpView, Position, SmtSort, Span, Type, TypeKind, Value, Verdict,
};
use llzk_r1cs::{System, WireTerm};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Logic {
    /// Integers modulo the prime, which any solver reads.
    #[default]
    Integers,
    /// cvc5's theory of finite fields, which copes with large primes far better.
    FiniteField,
}

/// `unsat` means safe. Wire `n` is `in_n` if it is an input, and otherwise `a_n` and `b_n`.
pub fn smt_question(system: &System, logic: Logic) -> Verdict<String> {
    let (ir, counts) = (&mut Ir::default(), system.counts);
    let module = Module::build_root(&mut Builder::new(ir, Position::Detached, Span::UNKNOWN), None);
    let mut at = Builder::new(ir, Position::End(module.block(ir)), Span::UNKNOWN);
    let body = smt::Solver::build(&mut at, &[], &[]).body(at.ir);
    at.position = Position::End(at.ir.add_block(body, &[]));
    let mut question = Question::new(at, logic, system.field().prime());

    let mut copies = [(); 2].map(|()| vec![question.number(Felt::ONE)]);
    for wire in 1..counts.wires as usize {
        let shared =
            counts.inputs().contains(&wire).then(|| question.declare(&format!("in_{wire}")));
        for (copy, name) in copies.iter_mut().zip(["a", "b"]) {
            copy.push(shared.unwrap_or_else(|| question.declare(&format!("{name}_{wire}"))));
        }
    }
    let Ok(()) = system.try_for_each_row(|row| {
        copies.iter().for_each(|wires| question.assert_row(wires, row));
        Ok::<_, Infallible>(())
    });
    let differs =
        |wire: usize| question.at.apply(smt::Distinct::def(), &[copies[0][wire], copies[1][wire]]);
    let differences: Vec<Value> = counts.outputs().map(differs).collect();
    question.assert(smt::Or::def, &differences);
    llzk_smt::encode::finish_with_check(&mut question.at);
    llzk_smt::to_smtlib(ir, module)
}

struct Question<'a> {
    at: Builder<'a>,
    logic: Logic,
    prime: Felt,
    element: Type,
    numbers: FxHashMap<Felt, Value>,
}

impl<'a> Question<'a> {
    fn new(mut at: Builder<'a>, logic: Logic, prime: Felt) -> Self {
        let (name, sort) = match logic {
            Logic::Integers => ("QF_NIA", SmtSort::Int),
            Logic::FiniteField => ("QF_FF", SmtSort::FiniteField(Box::new(prime.into()))),
        };
        let (name, element) = (at.ir.name(name), at.ir.ty(TypeKind::Smt(sort)));
        smt::SetLogic::build(&mut at, name);
        Self { at, logic, prime, element, numbers: FxHashMap::default() }
    }

    fn assert(&mut self, operator: fn() -> &'static OpDef, operands: &[Value]) {
        let holds = self.at.apply(operator(), operands);
        smt::Assert::build(&mut self.at, holds);
    }

    fn number(&mut self, value: Felt) -> Value {
        let (at, numeral) = (&mut self.at, || Numeral(value.into()));
        *self.numbers.entry(value).or_insert_with(|| match self.logic {
            Logic::Integers => smt::IntConstant::build(at, numeral()).result(at.ir),
            Logic::FiniteField => {
                smt::FieldConstant::build(at, numeral(), self.element).result(at.ir)
            }
        })
    }

    fn declare(&mut self, name: &str) -> Value {
        let name = self.at.ir.name(name);
        let symbol =
            smt::DeclareFun::build(&mut self.at, Some(name), self.element).result(self.at.ir);
        if self.logic == Logic::Integers {
            let bounds = [(Order::Ge, Felt::ZERO), (Order::Lt, self.prime)].map(|(order, end)| {
                let end = self.number(end);
                smt::IntCmp::build(&mut self.at, symbol, end, order).result(self.at.ir)
            });
            self.assert(smt::And::def, &bounds);
        }
        symbol
    }

    fn assert_row(&mut self, wires: &[Value], row: [&[WireTerm]; 3]) {
        let [add, mul] = match self.logic {
            Logic::Integers => [smt::IntAdd::def, smt::IntMul::def],
            Logic::FiniteField => [smt::FieldAdd::def, smt::FieldMul::def],
        };
        let [a, b, c] = row.map(|side| {
            let term = |&(wire, coeff): &WireTerm| match wire.as_u32() as usize {
                0 => self.number(coeff),
                wire if coeff == Felt::ONE => wires[wire],
                wire => {
                    let coeff = self.number(coeff);
                    self.at.apply(mul(), &[coeff, wires[wire]])
                }
            };
            match side.iter().map(term).collect::<Vec<_>>()[..] {
                [] => self.number(Felt::ZERO),
                [only] => only,
                ref terms => self.at.apply(add(), terms),
            }
        });
        let mut sides = [self.at.apply(mul(), &[a, b]), c];
        if self.logic == Logic::Integers {
            let operands = [self.at.apply(smt::IntSub::def(), &sides), self.number(self.prime)];
            sides = [self.at.apply(smt::IntMod::def(), &operands), self.number(Felt::ZERO)];
        }
        self.assert(smt::Eq::def, &sides);
    }
}
