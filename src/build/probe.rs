//! Looking at a witness by the names of its signals, and changing it as a cheating prover would.

use std::collections::HashSet;
use std::convert::Infallible;
use std::fmt;
use std::ops::ControlFlow;

use llzk_dialects::function::{CONSTRAIN, FuncDef};
use llzk_dialects::{array, llzk, scalar, structs};
use llzk_eval::{Circuit, Unsettable};
use llzk_ir::field::Felt;
use llzk_ir::suggest::did_you_mean;
use llzk_ir::{
    Builder, Ir, OpId, OpView, Position, Report, Rewriter, Secret, Type, TypeKind, Value, stack,
};
use llzk_r1cs::{OptLevel, Slot};
use llzk_runtime::{Checks, Runner, Window, parse_number};
use regex_lite::Regex;

use super::{Build, BuildOptions};
use crate::source::Source;

/// Full names of signals, in which `*` is any text and `main.` may be left out. It also takes in the
/// elements and members of what it names.
pub struct SignalPattern(Regex);

impl SignalPattern {
    pub fn new(text: &str) -> Result<Self, Report> {
        let parts = Vec::from_iter(text.split('*').map(regex_lite::escape));
        let regex = Regex::new(&format!(r"^(main\.)?{}($|[.\[])", parts.join(".*")));
        regex.map(Self).map_err(Report::message)
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}

/// A signal, and the value that it is to have.
#[derive(Clone, Debug)]
pub struct Setting {
    /// Such as `main.hasher.out`, or a [pattern](SignalPattern) that only one signal matches.
    pub signal: String,
    /// A number, as an input file spells it.
    pub value: Secret<String>,
}

pub(super) fn set_signals(circuit: &mut Circuit, options: &BuildOptions) -> Result<(), Report> {
    let mut done = HashSet::new();
    for Setting { signal, value } in &options.set {
        let given = signal.strip_prefix("main.").unwrap_or(signal);
        let refuse = |why: &str| Report::message(format_args!("cannot set `main.{given}`: {why}"));
        let value = parse_number(&circuit.field, value)
            .map_err(|why| refuse(&format!("its value {why}")))?;
        let (mut name, mut outcome) = (given.to_owned(), circuit.set_signal(given, value));
        if outcome == Err(Unsettable::Unknown) {
            let pattern = SignalPattern::new(given)?;
            name = only_match(circuit, &pattern, given, options).map_err(|why| refuse(&why))?;
            outcome = circuit.set_signal(&name, value);
        }
        outcome.map_err(|why| {
            refuse(match why {
                Unsettable::Unknown => "it is an input, so change it in the input file",
                Unsettable::StaleChild => {
                    "a subcomponent is constrained on it, but not computed from it"
                }
            })
        })?;
        if !done.insert(name) {
            return Err(refuse("it is set twice"));
        }
    }
    Ok(())
}

/// The name, without `main.`, of the one signal that matches, or else why there is none.
fn only_match(
    circuit: &mut Circuit,
    pattern: &SignalPattern,
    given: &str,
    options: &BuildOptions,
) -> Result<String, String> {
    let (mut matching, mut similar, given) = (Vec::new(), Vec::new(), format!("main.{given}"));
    if let Ok(system) = llzk_r1cs::lower(circuit, OptLevel::O0, options.limits) {
        let _ = system.walk_signals(circuit, |signal| {
            if pattern.matches(signal.name) {
                matching.push(signal.name.to_owned());
            } else if signal.name.len().abs_diff(given.len()) <= 4 {
                similar.push(signal.name.to_owned());
            }
            if matching.len() < 2 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
    }
    match &matching[..] {
        [only] => Ok(only["main.".len()..].into()),
        [first, second, ..] => Err(format!("it names both `{first}` and `{second}`")),
        [] => {
            let hint = did_you_mean("", &given, similar.iter().map(String::as_str));
            Err(format!("there is no such signal{hint}"))
        }
    }
}

/// Marks the values that LLZK's witness code stores in members, as the Circom front end does its own.
/// Every use of a value that an operation computes then follows the member.
pub(super) fn hold_signals(Source { ir, module }: &mut Source) {
    let ops = ir.descendants(module.id());
    if ops.iter().any(|&op| ir.discardable_attr(op, llzk::HELD).is_some()) {
        return;
    }
    let writes = Vec::from_iter(ops.iter().filter_map(|&op| ir.cast::<structs::Write>(op)));
    let members = HashSet::<Value>::from_iter(writes.iter().map(|write| write.value(ir)));
    let fills_member = |ir: &Ir, op: OpId| {
        ir.is::<structs::Write>(op)
            || ir.cast::<array::Write>(op).is_some_and(|write| members.contains(&write.array(ir)))
            || ir.cast::<array::New>(op).is_some_and(|new| members.contains(&new.result(ir)))
    };
    let (mut followed, mut holds) = (Rewriter::default(), Vec::new());
    for op in ops.into_iter().filter(|&op| fills_member(ir, op)).collect::<Vec<_>>() {
        if ir.enclosing::<FuncDef>(op).is_some_and(|it| it.is_struct_function(ir, CONSTRAIN)) {
            continue;
        }
        for (position, value) in ir.operands(op).to_vec().into_iter().enumerate() {
            let is_felt = |ty: Type| matches!(ir[ty], TypeKind::Felt { .. });
            let is_scalar = is_felt(ir.type_of(value));
            // The elements of an array that is made here are held as they are put in.
            let is_given_array = ir.is::<structs::Write>(op)
                && matches!(ir[ir.type_of(value)], TypeKind::Array { element, .. } if is_felt(element))
                && !ir.defining_op(value).is_some_and(|source| ir.is::<array::New>(source));
            if !is_scalar && !is_given_array {
                continue;
            }
            let is_computed = |&source: &OpId| {
                scalar::Operation::of(ir, source).is_some()
                    || !ir.regions(source).is_empty()
                    || ir.is::<llzk_dialects::function::Call>(source)
            };
            match ir
                .defining_op(value)
                .filter(is_computed)
                .filter(|_| is_scalar && followed.resolve(value) == value)
            {
                Some(source) => {
                    let (position, span) = (Position::after(ir, source), ir.span(source));
                    let hold = llzk::hold(&mut Builder::new(ir, position, span), value);
                    followed.replace(value, hold.result(ir));
                    holds.push((hold, value));
                }
                None => {
                    ir.operands_mut(op)[position] =
                        llzk::hold(&mut Builder::before(ir, op), value).result(ir)
                }
            }
        }
    }
    followed.apply(ir, module.id());
    holds.into_iter().for_each(|(hold, value)| ir.operands_mut(hold.id())[0] = value);
}

/// A signal of a witness. Only `Display` shows its value.
#[derive(Debug)]
pub struct SignalValue {
    pub name: String,
    /// `None` if witness code failed before it got that far.
    pub value: Secret<Option<Felt>>,
    readable: Secret<String>,
}

impl fmt::Display for SignalValue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} = {}", self.name, *self.readable)
    }
}

impl Build {
    /// What witness code gives the signals whose names are wanted, whether or not the checks hold.
    pub fn signals(
        mut self,
        inputs: &[Felt],
        mut is_wanted: impl FnMut(&str) -> bool,
    ) -> Result<Vec<SignalValue>, Report> {
        stack::with_room(|| {
            let (circuit, sources) = (&mut self.circuit, &self.sources);
            let system = match self.system.library.level {
                OptLevel::O0 => self.system,
                _ => llzk_r1cs::lower(circuit, OptLevel::O0, self.limits)
                    .map_err(|it| Report::new([it], sources))?,
            };
            circuit.waive_assertions();
            let (program, field) =
                (llzk_witness::compile(circuit, &system, sources), circuit.field);
            let main = program.contents().procedures.keys().next_back().expect("main is the last");
            // No signal can have the prime as its value.
            let mut values = vec![field.prime(); system.counts.wires as usize];
            let window = Window { map: &system.wires, base: Slot::FIRST, values: &mut values };
            _ = Runner::new(&program, Checks::Off).run_part(main, inputs, window);

            let mut signals = Vec::new();
            let _ = system.walk_signals(circuit, |signal| {
                if is_wanted(signal.name) {
                    let value = signal
                        .wire
                        .map(|wire| values[wire.as_u32() as usize])
                        .filter(|&it| it != field.prime());
                    let readable =
                        value.map_or("not computed".into(), |value| field.readable(value));
                    signals.push(SignalValue {
                        name: signal.name.into(),
                        value: value.into(),
                        readable: readable.into(),
                    });
                }
                ControlFlow::<Infallible>::Continue(())
            });
            Ok(signals)
        })
    }
}
