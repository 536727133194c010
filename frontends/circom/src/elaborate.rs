//! Instances of templates and buses, each made once.
//!
//! This part owns what lasts for the whole program. Each instance is run by an [`Executor`] of its
//! own, which comes back here for the instances of its children.

use std::rc::Rc;

use llzk_dialects::builtin::Module;
use llzk_ir::suggest::did_you_mean;
use llzk_ir::{Diagnostic, Ir, Name, Span};
use rustc_hash::FxHashMap;

use crate::analysis::Analysis;
use crate::arithmetic::Arithmetic;
use crate::budget::Budget;
use crate::circuit::{Circuit, Instance};
use crate::emit::Writer;
use crate::execute::{Executor, Keeping, Memory};
use crate::hint::{Host, Routines};
use crate::layout::{Bus, BusField};
use crate::mistakes::{MOST_ERRORS, led_here};
use crate::record::TagValue;
use crate::remarks::{remarks, written};
use crate::syntax::{Call, Main, Program, Role, Table};
use crate::value::Value;
use crate::{Options, Result, refuse};

/// The steps that an instance counts as, for the ops that every struct has.
const INSTANCE_STEPS: u64 = 2000;
/// The steps that a call on known values may take while a function is translated. The witness may
/// never get to that call.
const MOST_STEPS_IN_VAIN: u64 = 1 << 24;

/// All that an instance depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct InstanceKey {
    pub template: Name,
    pub arguments: Vec<Value>,
    pub input_tags: Vec<TagValue>,
}

pub struct Elaborator<'a> {
    pub ir: &'a mut Ir,
    pub program: &'a Program,
    pub arithmetic: &'a Arithmetic,
    pub writer: Writer,
    pub budget: Budget,
    pub holds_signals: bool,
    pub memory: Memory,
    /// `None` while a routine is being translated, when only calls on known values run.
    pub routines: Option<Box<Routines<'a>>>,
    /// The errors after which it could go on, to find more.
    errors: Vec<Diagnostic>,
    instances: FxHashMap<InstanceKey, Rc<Instance>>,
    buses: FxHashMap<(Name, Vec<Value>), Rc<Bus>>,
}

/// Runs the main component, and writes every instance that it needs into a new module.
pub fn main(
    ir: &mut Ir,
    program: &Program,
    main: &Main,
    arithmetic: &Arithmetic,
    options: &Options,
) -> Result<Module, Vec<Diagnostic>> {
    let mut elaborator = Elaborator {
        writer: Writer::new(ir, &options.field, main.call.span),
        ir,
        program,
        arithmetic,
        budget: Budget::new(options.max_steps),
        holds_signals: options.holds_signals,
        memory: Memory::default(),
        routines: Some(Box::new(Routines::new(Analysis::new(program), arithmetic))),
        errors: Vec::new(),
        instances: FxHashMap::default(),
        buses: FxHashMap::default(),
    };
    match elaborator.main_instance(main) {
        Ok(main) if elaborator.errors.is_empty() => {
            Ok(elaborator.writer.finish(elaborator.ir, main.ty))
        }
        outcome => {
            Err(elaborator.errors.into_iter().chain(outcome.err().map(|last| *last)).collect())
        }
    }
}

impl<'a> Elaborator<'a> {
    /// Dooms the program, but lets it run on.
    pub fn report(&mut self, error: Diagnostic) -> Result<()> {
        if self.errors.len() == MOST_ERRORS {
            return Err(error.into());
        }
        self.errors.push(error);
        Ok(())
    }

    pub fn has_error_at(&self, span: Span) -> bool {
        self.errors.iter().any(|error| error.span == span)
    }

    fn main_instance(&mut self, main: &Main) -> Result<Rc<Instance>> {
        let key = Executor::new(self).instance_key(&main.call)?;
        let mut circuit = self.run_template(&key, main.call.span, |_| "main".into())?;
        let inputs = || circuit.wires.iter().filter(|wire| wire.role == Role::Input);
        if let Some(wire) =
            inputs().find(|wire| wire.tags.levels.iter().any(|it| !it.declared.is_empty()))
        {
            return refuse(wire.span, "an input of the main component cannot have tags");
        }
        for &(name, span) in &main.public {
            let Some(wire) = inputs().find(|wire| wire.name == name) else {
                let advice = did_you_mean("", &self.ir[name], inputs().map(|it| &self.ir[it.name]));
                let message =
                    format!("`{}` is not an input of the main component{advice}", &self.ir[name]);
                self.report(Diagnostic::error(span, message))?;
                continue;
            };
            let leaves = circuit.leaves.iter_mut().filter(|leaf| leaf.span == wire.span);
            leaves.for_each(|leaf| leaf.is_public = true);
        }
        Ok(self.write_instance(&key, &circuit, true))
    }

    /// `name` gives the name of the component that needs the instance, should there be an error.
    pub fn instance(
        &mut self,
        key: InstanceKey,
        span: Span,
        name: impl FnOnce(&Ir) -> String,
    ) -> Result<Rc<Instance>> {
        if let Some(instance) = self.instances.get(&key) {
            return Ok(Rc::clone(instance));
        }
        let circuit = self.run_template(&key, span, name)?;
        let instance = self.write_instance(&key, &circuit, false);
        self.instances.insert(key, Rc::clone(&instance));
        Ok(instance)
    }

    fn run_template(
        &mut self,
        key: &InstanceKey,
        span: Span,
        name: impl FnOnce(&Ir) -> String,
    ) -> Result<Circuit> {
        self.budget.spend(INSTANCE_STEPS, span)?;
        let earlier = self.errors.len();
        let outcome = self.run_keeping(key, span);
        if outcome.is_ok() && self.errors.len() == earlier {
            return outcome;
        }
        let note = format!(
            "in `{}`, an instance of `{}`",
            name(self.ir),
            written(self.ir, self.arithmetic, key)
        );
        let here = |error| led_here(error, span, || note.clone());
        let inside = self.errors.split_off(earlier);
        self.errors.extend(inside.into_iter().map(|error| *here(error.into())));
        outcome.map_err(here)
    }

    /// Keeps as much code as it can. Each further try keeps less, so there are at most three.
    fn run_keeping(&mut self, key: &InstanceKey, span: Span) -> Result<Circuit> {
        let (mut may_keep, mut earlier) = (Keeping::CallsAndLoops, None);
        loop {
            let mut executor = Box::new(Executor::new(self));
            executor.may_keep = may_keep;
            executor.recorder.input_tags.clone_from(&key.input_tags);
            let Err(error) = executor.run(key.template, key.arguments.clone(), span) else {
                return Ok(executor.recorder.circuit);
            };
            may_keep = match executor.has_kept {
                _ if executor.recorder.elaborator.budget.is_exhausted() => {
                    return Err(earlier.unwrap_or(error));
                }
                _ if executor.recorder.is_refusal_final => return Err(error),
                Keeping::CallsAndLoops => Keeping::Calls,
                Keeping::Calls => Keeping::Nothing,
                Keeping::Nothing => return Err(error),
            };
            earlier = Some(error);
        }
    }

    fn write_instance(
        &mut self,
        key: &InstanceKey,
        circuit: &Circuit,
        is_main: bool,
    ) -> Rc<Instance> {
        let name = self.writer.claim(self.ir, key.template, &key.arguments);
        let span = self.program.definition(key.template).span;
        let remarks = remarks(self.ir, self.arithmetic, key, circuit, is_main);
        Rc::new(self.writer.instance(self.ir, name, remarks, span, circuit, is_main))
    }

    pub fn bus(&mut self, call: &Call, arguments: Vec<Value>) -> Result<Rc<Bus>> {
        let key = (call.callee, arguments);
        if let Some(bus) = self.buses.get(&key) {
            return Ok(Rc::clone(bus));
        }
        let mut executor = Box::new(Executor::new(self));
        let outcome = executor.run(call.callee, key.1.clone(), call.span);
        let Circuit { wires, cells, .. } = executor.recorder.circuit;
        outcome.map_err(|error| {
            led_here(error, call.span, || format!("in the bus `{}`", &self.ir[call.callee]))
        })?;
        let fields: Vec<BusField> =
            std::iter::zip(&wires, &self.program.definition(call.callee).ports)
                .map(|(wire, port)| BusField {
                    name: wire.name,
                    shape: (*wire.shape).clone(),
                    tags: port.tags.clone(),
                    offset: wire.start,
                })
                .collect();
        let extent = fields.iter().map(|field| field.shape.extent()).sum::<u64>().max(1);
        let bus = Rc::new(Bus { name: call.callee, fields, cells: cells.len(), extent });
        self.buses.insert(key, Rc::clone(&bus));
        Ok(bus)
    }

    pub fn with_routines<T>(&mut self, work: impl FnOnce(&mut Routines<'a>, &mut Self) -> T) -> T {
        let mut routines = self.routines.take().expect("only known values run during translation");
        let result = work(&mut routines, self);
        self.routines = Some(routines);
        result
    }
}

impl Host for Elaborator<'_> {
    fn output(&mut self) -> (&mut Ir, &mut Writer) {
        (self.ir, &mut self.writer)
    }

    fn budget(&mut self) -> &mut Budget {
        &mut self.budget
    }

    fn table(&mut self, table: &Table, span: Span) -> Result<Value> {
        Executor::new(self).table(table, span)
    }

    fn evaluate(&mut self, function: Name, arguments: Vec<Value>) -> Option<Value> {
        let limit = self.budget.max_steps;
        self.budget.max_steps = limit.min(self.budget.steps.saturating_add(MOST_STEPS_IN_VAIN));
        let mut executor = Executor::new(self);
        let result = executor.result(function, arguments).ok();
        let result = result.filter(|_| executor.recorder.circuit.tape.len() == 0);
        self.budget.max_steps = limit;
        result
    }
}
