//! Reading journals back, once for each placement.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use llzk_eval::{Circuit, InstanceId, NodeId};
use llzk_ir::field::Felt;
use llzk_ir::stack;
use llzk_rows::linear::{Coeff, Coeffs, Term, Var};
use llzk_rows::unit::UnitId;
use rustc_hash::FxHashMap;

use super::lemmas;
use super::prover::{Combination, LemmaId, Prover, Register};
use crate::journal::{Digits, Entry, Journal, Terms};
use crate::refine::Literal;
use crate::{Slot, System};

/// The register of each wire of `plain`, if a journal has its node.
pub fn replay(
    prover: &mut Prover,
    circuit: &Circuit,
    optimised: &System,
    plain: &System,
) -> Vec<PackedOption<Register>> {
    let wire = |slot| optimised.wires.wire(Slot::new(slot));
    let slots = (0..optimised.layouts[circuit.main].width as usize)
        .map(|slot| wire(slot).map_or(prover.zero, |wire| prover.wire(wire.index())))
        .collect();
    let mut replay = Replay {
        prover,
        circuit,
        optimised,
        plain,
        coeffs: &optimised.library.coeffs,
        slots,
        plain_slots: plain.layouts.iter().map(|(id, layout)| (id, layout.slots())).collect(),
        wires: vec![None.into(); plain.counts.wires as usize],
        lemmas: FxHashMap::default(),
    };
    if optimised.units[circuit.main] != Some(optimised.main) {
        replay.unit(optimised.main, Slot::FIRST, vec![Register::ONE], None);
    }
    let main = Occurrence { instance: circuit.main, plain_base: Slot::FIRST };
    replay.instance(main, Slot::FIRST, vec![Register::ONE]);
    replay.wires
}

struct Replay<'a> {
    prover: &'a mut Prover,
    circuit: &'a Circuit,
    optimised: &'a System,
    plain: &'a System,
    coeffs: &'a Coeffs,
    /// A variable that nothing defines was in no row, so it may as well be 0.
    slots: Vec<Register>,
    plain_slots: SecondaryMap<InstanceId, SecondaryMap<NodeId, PackedOption<Slot>>>,
    wires: Vec<PackedOption<Register>>,
    /// By the unit and the position of the entry.
    lemmas: FxHashMap<(UnitId, usize), LemmaId>,
}

#[derive(Clone, Copy)]
struct Occurrence {
    instance: InstanceId,
    plain_base: Slot,
}

/// One placement of a journal.
struct Frame<'a> {
    journal: &'a Journal,
    base: Slot,
    /// For the variables that have no slot.
    registers: Vec<Register>,
}

impl<'a> Replay<'a> {
    fn instance(&mut self, at: Occurrence, base: Slot, ports: Vec<Register>) {
        let unit = self.optimised.units[at.instance].expect("the instance is used");
        let frame = self.unit(unit, base, ports, Some(at));
        for (node, value) in &frame.journal.nodes {
            let slot = self.plain_slots[at.instance][*node].expand();
            if let Some(wire) = slot.and_then(|slot| self.plain.wires.wire(at.plain_base + slot)) {
                self.wires[wire.index()] = self.sum(&frame, value).into();
            }
        }
    }

    /// `at` is given if the unit is an instance's own.
    fn unit(
        &mut self,
        id: UnitId,
        base: Slot,
        mut registers: Vec<Register>,
        at: Option<Occurrence>,
    ) -> Frame<'a> {
        let system = self.optimised;
        let journal = &system.library.journals.as_ref().expect("they were recorded")[id];
        registers.resize(journal.slots.len(), self.prover.zero);
        let mut frame = Frame { journal, base, registers };
        let occurrence = || at.expect("only an instance has children of its own");
        let child_base = |effect| base + system.layouts[occurrence().instance].children[effect];
        for (position, entry) in journal.entries.iter().enumerate().rev() {
            match entry {
                Entry::Define { var, value } => {
                    let register = self.sum(&frame, value);
                    self.set(&mut frame, *var, register);
                }
                Entry::Solve { var, row } => self.solve(&mut frame, *var, row),
                Entry::Child { effect, ports } => {
                    let Occurrence { instance, plain_base } = occurrence();
                    let child = Occurrence {
                        instance: self.circuit.instances[instance].child(*effect).instance,
                        plain_base: plain_base + self.plain.layouts[instance].children[*effect],
                    };
                    let ports = self.sums(&frame, ports);
                    stack::grow(|| self.instance(child, child_base(*effect), ports));
                }
                Entry::Unit { unit, base: place, ports } => {
                    let base = place.child.map_or(base, child_base) + place.slot;
                    let ports = self.sums(&frame, ports);
                    stack::grow(|| self.unit(*unit, base, ports, None));
                }
                Entry::Cases(cases) => {
                    let declare = || self.prover.declare(lemmas::by_cases(self.coeffs, cases));
                    let lemma = *self.lemmas.entry((id, position)).or_insert_with(declare);
                    let variables = lemmas::variables(cases).map(|var| self.get(&frame, var));
                    self.prover.apply(lemma, &variables.collect::<Vec<_>>());
                }
                Entry::Pack(rows) => {
                    let rows = rows
                        .iter()
                        .map(|row| row.each_ref().map(|it| self.combination(&frame, it)));
                    let rows: Vec<_> = rows.collect();
                    lemmas::pack(self.prover, &rows);
                }
                Entry::Split(split) => self.split(&mut frame, split),
                Entry::Test(test) => {
                    let subject = self.sum(&frame, &test.subject);
                    let [inverse, differs] = lemmas::test(self.prover, subject);
                    self.set_multiple(&mut frame, test.inverse, inverse);
                    self.set_literal(&mut frame, !test.flag, differs);
                }
                Entry::Invert { value, square, inverse } => {
                    let value = self.sum(&frame, value);
                    let registers = lemmas::invert(self.prover, value);
                    self.set(&mut frame, *square, registers[0]);
                    self.set_multiple(&mut frame, *inverse, registers[1]);
                }
                Entry::FlagIsBit(test) => {
                    let flag = test.flag.terms(self.coeffs);
                    let parts = [&test.subject[..], &[test.inverse], &flag];
                    let [subject, inverse, flag] = parts.map(|terms| self.sum(&frame, terms));
                    lemmas::flag_is_bit(self.prover, subject, inverse, flag);
                }
                Entry::OneHot(tests) => {
                    let choices = tests.iter().map(|test| lemmas::Choice {
                        offset: self.coeffs[llzk_rows::linear::constant_term(&test.subject)],
                        subject: self.sum(&frame, &test.subject),
                        flag: self.sum(&frame, &test.flag.terms(self.coeffs)),
                    });
                    let choices: Vec<_> = choices.collect();
                    for (test, inverse) in tests.iter().zip(lemmas::one_hot(self.prover, &choices))
                    {
                        self.set_multiple(&mut frame, test.inverse, inverse);
                    }
                }
            }
        }
        frame
    }

    fn solve(&mut self, frame: &mut Frame, var: Var, [a, b, c]: &[Terms; 3]) {
        let (own, rest): (Terms, Terms) = c.iter().partition(|term| term.var == var);
        let sides = [a, b, &rest].map(|side| self.combination(frame, side));
        let register = self.prover.solve(sides, self.coeffs[own[0].coeff]);
        self.set(frame, var, register);
    }

    fn split(&mut self, frame: &mut Frame, Digits { digits, integer, multiple }: &Digits) {
        let multiple = multiple.as_ref().map(|multiple| {
            let factor = self.coeffs.field.shl(Felt::ONE, (multiple.shift as u64).into());
            (factor, self.combination(frame, &multiple.integer))
        });
        let registers =
            self.prover.split(digits.len(), &self.combination(frame, integer), multiple);
        for (&digit, register) in digits.iter().zip(registers.unwrap_or_default()) {
            self.set_literal(frame, digit, register);
        }
    }

    fn get(&self, frame: &Frame, var: Var) -> Register {
        match frame.journal.slots[var.index()] {
            Some(slot) => self.slots[(frame.base + slot).index()],
            None => frame.registers[var.index()],
        }
    }

    fn set(&mut self, frame: &mut Frame, var: Var, register: Register) {
        match frame.journal.slots[var.index()] {
            Some(slot) => self.slots[(frame.base + slot).index()] = register,
            None => frame.registers[var.index()] = register,
        }
    }

    fn set_multiple(&mut self, frame: &mut Frame, term: Term, register: Register) {
        let register = match term.coeff {
            Coeff::ONE => register,
            coeff => self.prover.sum(&[(self.coeffs.field.inv(self.coeffs[coeff]), register)]),
        };
        self.set(frame, term.var, register);
    }

    fn set_literal(&mut self, frame: &mut Frame, literal: Literal, mut register: Register) {
        if literal.is_negated {
            let minus_one = self.coeffs[self.coeffs.minus_one];
            register = self.prover.sum(&[(Felt::ONE, Register::ONE), (minus_one, register)]);
        }
        self.set(frame, literal.var, register);
    }

    fn combination(&self, frame: &Frame, terms: &[Term]) -> Combination {
        terms.iter().map(|term| (self.coeffs[term.coeff], self.get(frame, term.var))).collect()
    }

    fn sum(&mut self, frame: &Frame, terms: &[Term]) -> Register {
        match *terms {
            [Term { var, coeff: Coeff::ONE }] => self.get(frame, var),
            _ => self.prover.sum(&self.combination(frame, terms)),
        }
    }

    fn sums(&mut self, frame: &Frame, lines: &[Terms]) -> Vec<Register> {
        lines.iter().map(|terms| self.sum(frame, terms)).collect()
    }
}
