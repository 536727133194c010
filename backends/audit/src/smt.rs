//! The audit's question in SMT-LIB: two witnesses with the same inputs and different outputs.

use std::io::{self, Write};

use llzk_ir::field::Felt;
use llzk_r1cs::{System, WireTerm};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Logic {
    /// Integers modulo the prime, which any solver reads.
    #[default]
    Integers,
    /// cvc5's theory of finite fields, which copes with large primes far better.
    FiniteField,
}

/// `unsat` means safe. Wire `n` is `in_n` if it is an input, and otherwise `a_n` and `b_n`.
pub fn write_smt(system: &System, logic: Logic, mut out: impl Write) -> io::Result<()> {
    let (prime, counts) = (system.field().prime(), system.counts);
    let is_input = |wire: u32| counts.inputs().contains(&(wire as usize));
    let (name, sort, add, mul) = match logic {
        Logic::Integers => ("QF_NIA", "Int".to_owned(), "+", "*"),
        Logic::FiniteField => ("QF_FF", format!("(_ FiniteField {prime})"), "ff.add", "ff.mul"),
    };
    let number = |value: Felt| {
        if logic == Logic::Integers { value.to_string() } else { format!("(as ff{value} F)") }
    };
    let variable =
        |copy: &str, wire: u32| format!("{}_{wire}", if is_input(wire) { "in" } else { copy });

    writeln!(out, "(set-logic {name})\n(define-sort F () {sort})")?;
    for wire in 1..counts.wires {
        for copy in &["a", "b"][usize::from(is_input(wire))..] {
            let variable = variable(copy, wire);
            writeln!(out, "(declare-const {variable} F)")?;
            if logic == Logic::Integers {
                writeln!(out, "(assert (and (<= 0 {variable}) (< {variable} {prime})))")?;
            }
        }
    }
    system.try_for_each_row(|row| {
        ["a", "b"].into_iter().try_for_each(|copy| {
            let term = |&(wire, coeff): &WireTerm| match wire.as_u32() {
                0 => number(coeff),
                wire if coeff == Felt::ONE => variable(copy, wire),
                wire => format!("({mul} {} {})", number(coeff), variable(copy, wire)),
            };
            let [a, b, c] =
                row.map(|side| apply(add, number(Felt::ZERO), side.iter().map(term).collect()));
            match logic {
                Logic::Integers => {
                    writeln!(out, "(assert (= (mod (- (* {a} {b}) {c}) {prime}) 0))")
                }
                Logic::FiniteField => writeln!(out, "(assert (= (ff.mul {a} {b}) {c}))"),
            }
        })
    })?;
    let differences = counts.outputs().map(|wire| format!("(not (= a_{wire} b_{wire}))")).collect();
    writeln!(out, "(assert {})\n(check-sat)", apply("or", "false".into(), differences))
}

/// SMT-LIB's operators need at least two operands.
fn apply(operator: &str, unit: String, mut operands: Vec<String>) -> String {
    if operands.len() < 2 {
        operands.pop().unwrap_or(unit)
    } else {
        format!("({operator} {})", operands.join(" "))
    }
}
