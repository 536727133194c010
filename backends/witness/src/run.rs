//! Running a program.

use cranelift_entity::{EntityRef, PrimaryMap};
use llzk_eval::{ComponentId, Interpreter};
use llzk_ir::Span;
use llzk_ir::field::Felt;
use llzk_r1cs::Slot;
use llzk_r1cs::iden3::Witness;

use crate::failure::Failure;
use crate::program::{Call, Callee, Check, Instr, Procedure, ProcedureId, Program, Reg};

/// Whether a witness that breaks a constraint is an error. Assertions are checked either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Checks {
    #[default]
    On,
    Off,
}

/// The working memory for one program's witnesses. Use one for each thread.
pub struct Runner<'program> {
    program: &'program Program,
    checks: Checks,
    /// No procedure calls itself, so each needs only one frame, and its constants stay loaded.
    frames: PrimaryMap<ProcedureId, Vec<Felt>>,
    wires: Vec<Felt>,
    interpreter: Option<Interpreter<'program>>,
    hint_results: Vec<Felt>,
}

/// A failure on its way out of nested calls.
struct Unwinding {
    span: Span,
    message: String,
    /// The component within each procedure, innermost first.
    components: Vec<(ProcedureId, ComponentId)>,
}

impl<'program> Runner<'program> {
    pub fn new(program: &'program Program, checks: Checks) -> Self {
        let frames = program.procedures.values().map(|procedure| {
            let mut frame = procedure.constants.clone();
            frame.resize(procedure.registers as usize, Felt::ZERO);
            frame
        });
        Self {
            program,
            checks,
            frames: frames.collect(),
            wires: Vec::new(),
            interpreter: None,
            hint_results: Vec::new(),
        }
    }

    /// Computes the witness for main's scalar inputs, which [`read_inputs`](crate::read_inputs)
    /// gives in the right order.
    pub fn run(&mut self, inputs: &[Felt]) -> Result<Witness, Failure> {
        let program = self.program;
        let (id, main) = program.main();
        if inputs.len() != main.inputs as usize
            || inputs.iter().any(|&input| input >= program.field.prime())
        {
            let message = format!("expected {} inputs, each below the prime", main.inputs);
            return Err(Failure { place: None, component: "main".into(), message });
        }
        self.interpreter = None;
        self.wires = vec![Felt::ZERO; program.counts.wires as usize];
        self.wires[0] = Felt::ONE;
        self.frames[id][main.constants.len()..][..inputs.len()].copy_from_slice(inputs);
        match self.run_procedure(id, Slot::FIRST) {
            Ok(()) => Ok(Witness { field: program.field, wires: std::mem::take(&mut self.wires) }),
            Err(unwinding) => {
                let mut component = String::from("main");
                for &(procedure, within) in unwinding.components.iter().rev() {
                    program.procedures[procedure].shape.name_component(within, &mut component);
                }
                Err(Failure {
                    place: program.places.find(unwinding.span),
                    component,
                    message: unwinding.message,
                })
            }
        }
    }

    /// The lines that the circuit logged during the last run, whether or not it succeeded.
    pub fn take_log(&mut self) -> Vec<String> {
        self.interpreter.as_mut().map(Interpreter::take_log).unwrap_or_default()
    }

    fn run_procedure(&mut self, id: ProcedureId, base: Slot) -> Result<(), Box<Unwinding>> {
        let mut frame = std::mem::take(&mut self.frames[id]);
        let outcome = self.execute(id, base, &mut frame);
        self.frames[id] = frame;
        outcome
    }

    fn execute(
        &mut self,
        id: ProcedureId,
        base: Slot,
        frame: &mut [Felt],
    ) -> Result<(), Box<Unwinding>> {
        let Program { field, wires, procedures, .. } = self.program;
        let procedure = &procedures[id];
        for &instr in &procedure.code {
            let get = |reg: Reg| frame[reg.index()];
            let (dst, value) = match instr {
                Instr::Add { dst, a, b } => (dst, field.add(get(a), get(b))),
                Instr::Sub { dst, a, b } => (dst, field.sub(get(a), get(b))),
                Instr::Mul { dst, a, b } => (dst, field.mul(get(a), get(b))),
                Instr::Bit { dst, src, position } => {
                    (dst, frame[src.index()].bit(position.into()).into())
                }
                Instr::Op { op, dst, a, b } => {
                    (dst, op.apply(field, get(a), get(b)).unwrap_or_default())
                }
                Instr::Select { dst, condition, choices } => {
                    (dst, get(choices[usize::from(!get(condition).is_zero())]))
                }
                Instr::Pick { dst, index, items } => {
                    let item = get(index)
                        .to_u64()
                        .and_then(|index| procedure.list(items).get(index as usize));
                    (dst, item.map_or(Felt::ZERO, |&item| get(item)))
                }
                Instr::Store { slot, src } => {
                    if let Some(wire) = wires.wire(base + slot) {
                        self.wires[wire.index()] = get(src);
                    }
                    continue;
                }
                Instr::Check { check, a, b } => {
                    if get(a) != get(b) {
                        self.fail(id, &procedure.checks[check], get(a), get(b))?;
                    }
                    continue;
                }
                Instr::Call(call) => {
                    self.call(id, procedure, &procedure.calls[call], base, frame)?;
                    continue;
                }
            };
            frame[dst.index()] = value;
        }
        Ok(())
    }

    #[cold]
    fn fail(
        &self,
        id: ProcedureId,
        check: &Check,
        lhs: Felt,
        rhs: Felt,
    ) -> Result<(), Box<Unwinding>> {
        let message = match &check.message {
            Some(message) => message.to_string(),
            None if self.checks == Checks::Off => return Ok(()),
            None => format!(
                "this constraint does not hold: the left side is {lhs} and the right side is {rhs}"
            ),
        };
        Err(Box::new(Unwinding {
            span: check.span,
            message,
            components: vec![(id, check.component)],
        }))
    }

    fn call(
        &mut self,
        id: ProcedureId,
        caller: &Procedure,
        call: &Call,
        base: Slot,
        frame: &mut [Felt],
    ) -> Result<(), Box<Unwinding>> {
        let program = self.program;
        let args = caller.list(call.args).iter().map(|arg| frame[arg.index()]);
        let results = caller.list(call.results);
        match call.callee {
            Callee::Child { procedure, base: offset, component } => {
                let callee = &program.procedures[procedure];
                self.frames[procedure][callee.constants.len()..]
                    .iter_mut()
                    .zip(args)
                    .for_each(|(input, arg)| *input = arg);
                self.run_procedure(procedure, base + offset).map_err(|mut unwinding| {
                    unwinding.components.push((id, component));
                    unwinding
                })?;
                let returned = &self.frames[procedure];
                for (result, output) in results.iter().zip(callee.list(callee.outputs)) {
                    frame[result.index()] = returned[output.index()];
                }
            }
            Callee::Hint { routine, guard } => {
                self.hint_results.clear();
                if !frame[guard.index()].is_zero() {
                    let interpreter =
                        self.interpreter.get_or_insert_with(|| Interpreter::new(&program.hints));
                    interpreter.run(routine, args, &mut self.hint_results).map_err(|error| {
                        Box::new(Unwinding {
                            span: error.span,
                            message: error.message,
                            components: Vec::new(),
                        })
                    })?;
                }
                self.hint_results.resize(results.len(), Felt::ZERO);
                results
                    .iter()
                    .zip(&self.hint_results)
                    .for_each(|(result, &value)| frame[result.index()] = value);
            }
        }
        Ok(())
    }
}
