//! Running hints with every value known, and the state that only they touch.

use llzk_dialects::scalar::Sort;
use llzk_ir::Diagnostic;
use llzk_ir::field::Felt;
use rustc_hash::FxHashMap;

use super::kept::Versions;
use super::{Budget, Frame, Machine, Phase, ScopeId};
use crate::code::{GlobalId, Instr};
use crate::error::{Error, Result};
use crate::hints::{Hints, Outlined, Returned, Routine, RoutineId};
use crate::types::TyId;
use crate::value::{Storage, Value, new_object};

#[derive(Default)]
pub struct State {
    globals: FxHashMap<GlobalId, Value>,
    memory: FxHashMap<Felt, Value>,
    pub versions: Versions,
    pub log: Vec<String>,
}

/// Runs the hints of one witness, in order. Globals and memory persist between them.
pub struct Interpreter<'hints> {
    hints: &'hints Hints,
    machine: Machine<'hints>,
}

impl<'hints> Interpreter<'hints> {
    pub fn new(hints: &'hints Hints) -> Self {
        let mut machine = Machine::new(&hints.code, Phase::Witness, hints.limits);
        machine.budget.signals = hints.signals;
        Self { hints, machine }
    }

    /// Appends the routine's results to `results`.
    pub fn run(
        &mut self,
        routine: RoutineId,
        args: &[Felt],
        results: &mut Vec<Felt>,
    ) -> std::result::Result<(), Diagnostic> {
        match &self.hints.routines[routine] {
            Routine::Outlined(outlined) => self.machine.run_routine(outlined, args, results),
            Routine::Access(access) => self.machine.run_access(access, args, results),
        }
        .map_err(Error::diagnostic)
    }

    /// The lines that have been logged since the last call.
    pub fn take_log(&mut self) -> Vec<String> {
        std::mem::take(&mut self.machine.state.log)
    }
}

impl<'code> Machine<'code> {
    fn run_routine(
        &mut self,
        routine: &'code Outlined,
        args: &[Felt],
        out: &mut Vec<Felt>,
    ) -> Result<()> {
        let scope = self.scope(routine.template, routine.template_args.clone());
        let kernel = routine.kernel.get_or_init(|| self.compile_kernel(routine, scope));
        self.span = routine.function.span;
        if let Some(kernel) = kernel {
            let Budget { limits, signals, steps, .. } = &mut self.budget;
            if kernel.run(&self.field, args, out, steps, limits.steps(*signals)).is_some() {
                return Ok(());
            }
            self.charge(1)?;
        }
        self.interpret(routine, scope, args, out)
    }

    fn interpret(
        &mut self,
        routine: &'code Outlined,
        scope: ScopeId,
        args: &[Felt],
        out: &mut Vec<Felt>,
    ) -> Result<()> {
        let (signature, by_handle) = (&routine.signature, routine.signature.by_handle);
        let (mut args, mut values) = (Self::scalars_from(args), Vec::new());
        for port in &signature.ports {
            let value = self.receive(port.ty, by_handle, &mut args)?;
            values.push(if port.written { Value::Object(new_object(value)) } else { value });
        }
        let args = signature.args.iter().map(|&port| values[port as usize].clone()).collect();
        let results = self.run_function(&routine.function, scope, args)?;
        self.span = routine.function.span;

        for (port, value) in signature.ports.iter().zip(&values).filter(|(port, _)| port.written) {
            self.emit(value, port.ty, by_handle, out)?;
        }
        for (returned, result) in signature.results.iter().zip(results) {
            if matches!(&result, Value::Object(object) if matches!(*object.borrow(), Storage::Element { .. }))
            {
                return Err(self.refuse(
                    "a loop that depends on signals cannot yield a pod that it read from an array",
                ));
            }
            match *returned {
                Returned::Port(_) => {}
                Returned::Value(ty) => self.emit(&result, ty, by_handle, out)?,
                Returned::Object(ty) => {
                    let position = values.iter().position(|known| known.is_identical(&result));
                    out.push(position.map_or(0, |position| position as u64 + 1).into());
                    self.emit(&result, ty, by_handle, out)?;
                }
            }
            values.push(result);
        }
        Ok(())
    }

    /// Hands out known scalars in order.
    pub(super) fn scalars_from(args: &[Felt]) -> impl FnMut(&mut Self, Sort) -> Value {
        let mut args = args.iter().copied();
        move |_, sort| Value::known(sort, args.next().unwrap_or_default())
    }

    /// Appends a value to a hint's results.
    pub(super) fn emit(
        &mut self,
        value: &Value,
        ty: TyId,
        by_handle: bool,
        out: &mut Vec<Felt>,
    ) -> Result<()> {
        let content = self.load(value, &[])?;
        self.send(&content, ty, by_handle, &mut |this, scalar| {
            this.known(scalar).map(|known| out.push(known))
        })
    }

    pub(super) fn read_global(&mut self, id: GlobalId) -> Result<Value> {
        if let Some(value) = self.state.globals.get(&id) {
            return Ok(value.clone());
        }
        let global = &self.code.globals[id];
        self.checked_size(global.ty)?;
        let Some(initial) = &global.initial else { return Ok(Value::Blank(global.ty, self.span)) };
        let mut scalars = initial.iter();
        let mut missing = false;
        let value = self.assemble(global.ty, &mut |_, sort: Sort| {
            let scalar = scalars.next();
            missing |= scalar.is_none();
            Value::known(sort, scalar.copied().unwrap_or_default())
        })?;
        if missing || scalars.next().is_some() {
            return Err(self.refuse("the global's initial value does not fill its type"));
        }
        self.state.globals.insert(id, value.clone());
        Ok(value)
    }

    pub(super) fn touch_state(&mut self, frame: &mut Frame, instr: &Instr) -> Result<()> {
        match instr {
            Instr::ReadGlobal { dst, global } => frame[*dst] = self.read_global(*global)?,
            Instr::WriteGlobal { global, value } => {
                let value = self.load(&frame[*value], &[])?;
                self.state.globals.insert(*global, value);
            }
            Instr::Load { dst, address } => {
                let stored = self.state.memory.get(&self.known(&frame[*address])?);
                frame[*dst] = stored.cloned().unwrap_or(Value::Small(Sort::Felt, 0));
            }
            Instr::Store { address, value } => {
                let value = self.load(&frame[*value], &[])?;
                if self.state.memory.insert(self.known(&frame[*address])?, value).is_none() {
                    self.budget.nodes += 8;
                }
            }
            Instr::Log { values, format } => {
                let values = self.load(&frame[*values], &[])?;
                let values = self.open(&values)?;
                let mut values = values.items.iter();
                let words = format.iter().map(|text| match text {
                    Some(text) => Ok(text.to_string()),
                    None => self
                        .known(values.next().unwrap_or(&Value::EMPTY))
                        .map(|value| value.to_string()),
                });
                let line = words.collect::<Result<Vec<_>>>()?.join(" ");
                self.budget.nodes += 4 + line.len() as u64 / 16;
                self.budget.steps += 50;
                self.state.log.push(line);
            }
            _ => {}
        }
        Ok(())
    }
}
