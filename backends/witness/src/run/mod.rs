//! Running a program.

mod calls;
mod frame;
mod host;
mod wires;

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use llzk_eval::{ComponentId, InstanceId, Interpreter};
use llzk_ir::field::Felt;
use llzk_ir::{Secret, Span};
use llzk_r1cs::Slot;
use llzk_r1cs::iden3::Witness;

use crate::code::{CheckId, Instr, List, Procedure, ProcedureId, SiteId};
use crate::failure::Failure;
use crate::native::Compiled;
use crate::program::Program;
use frame::{Frame, narrow};
pub use host::Host;
use wires::Wires;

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
    /// Off while finding out why compiled code failed.
    uses_native: bool,
    /// No procedure calls itself, so each needs only one frame, and its constants stay loaded.
    frames: SecondaryMap<ProcedureId, Frame>,
    interpreter: Option<Interpreter<'program>>,
    scratch: Vec<Felt>,
    /// The bits on their way to or from a compiled procedure.
    packed: Box<[u64]>,
    /// Every run stores to the same wires, so the next needs neither new memory nor clearing.
    witness: Witness,
}

/// A failure on its way out of nested calls.
struct Unwinding {
    span: Span,
    message: String,
    with_values: Option<Secret<String>>,
    /// The component within each instance, innermost first.
    components: Vec<(InstanceId, ComponentId)>,
}

type Outcome<T = ()> = Result<T, Box<Unwinding>>;

impl Unwinding {
    fn new(span: Span, message: String, with_values: Option<Secret<String>>) -> Box<Self> {
        Box::new(Self { span, message, with_values, components: Vec::new() })
    }

    #[cold]
    fn within(
        mut self: Box<Self>,
        procedure: &Procedure,
        site: SiteId,
        component: ComponentId,
    ) -> Box<Self> {
        let sites = std::iter::successors(Some((site, component)), |&(site, _)| {
            procedure.sites[site].within
        });
        self.components
            .extend(sites.map(|(site, component)| (procedure.sites[site].instance, component)));
        self
    }
}

impl<'program> Runner<'program> {
    pub fn new(program: &'program Program, checks: Checks) -> Self {
        Self {
            program,
            checks,
            uses_native: !program.native.procedures.is_empty(),
            frames: SecondaryMap::new(),
            interpreter: None,
            scratch: Vec::new(),
            packed: vec![0; program.native.packed_words].into(),
            witness: Witness { field: program.field, wires: Vec::new() },
        }
    }

    /// Computes the witness for main's scalar inputs, which [`Program::read_inputs`] gives in the
    /// right order. Independent subcomponents run on rayon's current thread pool.
    pub fn run(&mut self, inputs: &[Felt]) -> Result<Witness, Failure> {
        self.run_in_place(inputs)?;
        Ok(Witness { wires: std::mem::take(&mut self.witness.wires), ..self.witness })
    }

    /// Like [`Self::run`], but keeps the witness's memory for the next run, which is faster.
    pub fn run_in_place(&mut self, inputs: &[Felt]) -> Result<&Witness, Failure> {
        let program = self.program;
        let (field, (id, main)) = (program.field, program.main());
        if inputs.len() != main.inputs.len as usize
            || inputs.iter().any(|&input| input >= field.prime())
        {
            let message = format!("expected {} inputs, each below the prime", main.inputs.len);
            return Err(Failure {
                place: None,
                component: "main".into(),
                message,
                with_values: None,
            });
        }
        self.interpreter = None;
        let mut values = std::mem::take(&mut self.witness.wires);
        if values.is_empty() {
            values = bytemuck::zeroed_vec(program.counts.wires as usize);
        }
        values[0] = Felt::ONE;
        self.frame(id).set_all(&field, &main.lists.operands[main.inputs.range()], inputs);
        let mut wires = Wires { map: &program.wires, first: 0, values: &mut values };
        let outcome = match self.compiled(id) {
            Some(compiled) => self.run_compiled(compiled, Slot::FIRST, &mut wires),
            None => self.interpret(id, 0..main.code.len(), Slot::FIRST, &mut wires),
        };
        self.witness.wires = values;

        let Err(unwinding) = outcome else { return Ok(&self.witness) };
        if std::mem::take(&mut self.uses_native) {
            let interpreted = self.run_in_place(inputs).map(drop);
            self.uses_native = true;
            debug_assert!(
                interpreted.is_err() || self.checks == Checks::Off,
                "compiled code refused a valid input"
            );
            return interpreted.map(|()| &self.witness);
        }
        let mut component = String::from("main");
        for &(instance, within) in unwinding.components.iter().rev() {
            program.shapes[instance].name_component(within, &mut component);
        }
        Err(Failure {
            place: program.places.find(unwinding.span),
            component,
            message: unwinding.message,
            with_values: unwinding.with_values,
        })
    }

    /// The lines that the circuit logged during the last run, whether or not it succeeded.
    pub fn take_log(&mut self) -> Vec<String> {
        self.interpreter.as_mut().map(Interpreter::take_log).unwrap_or_default()
    }

    #[inline]
    fn frame(&mut self, id: ProcedureId) -> &mut Frame {
        let frame = &mut self.frames[id];
        if frame.felts.is_empty() {
            *frame = Frame::new(&self.program.procedures[id]);
        }
        frame
    }

    #[inline]
    fn compiled(&self, id: ProcedureId) -> Option<&'program Compiled> {
        self.program.native.procedures.get(id).filter(|_| self.uses_native)?.as_ref()
    }

    /// Runs the instructions at `positions` of a procedure, on its frame.
    #[inline]
    fn interpret(
        &mut self,
        id: ProcedureId,
        positions: Range<usize>,
        base: Slot,
        wires: &mut Wires<'_>,
    ) -> Outcome {
        let (procedure, mut frame) = (&self.program.procedures[id], std::mem::take(self.frame(id)));
        let outcome = self.execute(procedure, &procedure.code[positions], base, &mut frame, wires);
        self.frames[id] = frame;
        outcome
    }

    fn execute(
        &mut self,
        procedure: &Procedure,
        code: &[Instr],
        base: Slot,
        frame: &mut Frame,
        wires: &mut Wires<'_>,
    ) -> Outcome {
        let (field, lists) = (&self.program.field, &procedure.lists);
        macro_rules! felt {
            ($dst:ident = $value:expr) => {
                frame.felts[$dst.index()] = $value
            };
        }
        macro_rules! word {
            ($dst:ident = $value:expr) => {
                frame.words[$dst.index()] = $value
            };
        }
        for instr in code {
            match *instr {
                Instr::Add { dst, a, b } => felt!(dst = field.add(frame[a], frame[b])),
                Instr::Sub { dst, a, b } => felt!(dst = field.sub(frame[a], frame[b])),
                Instr::Mul { dst, a, b } => felt!(dst = field.mul(frame[a], frame[b])),
                Instr::Prepare { dst, src } => felt!(dst = field.prepare(frame[src])),
                Instr::MulPrepared { dst, prepared, b } => {
                    felt!(dst = field.mul_prepared(frame[prepared], frame[b]))
                }
                Instr::Dot { dst, products } => {
                    felt!(dst = field.dot(&lists.products[products.range()], |reg| frame[reg]))
                }
                Instr::Op { op, dst, a, b } => {
                    felt!(dst = lists.ops[op].apply(field, frame[a], frame[b]).unwrap_or_default())
                }
                Instr::Select { dst, condition, choices } => {
                    felt!(dst = frame[choices[usize::from(frame[condition] != 0)]])
                }
                Instr::Pick { dst, index, items } => {
                    let item = frame[index]
                        .to_u64()
                        .and_then(|index| lists.operands[items.range()].get(index as usize));
                    felt!(dst = item.map_or(Felt::ZERO, |&item| frame.get(field, item)));
                }
                Instr::Invert { dsts, srcs } => self.invert(procedure, frame, dsts, srcs),
                Instr::Widen { dst, src } => felt!(dst = field.small_element(frame[src])),
                Instr::Narrow { dst, src } => word!(dst = narrow(field, frame[src])),
                Instr::Bit { dst, src, position } => {
                    word!(dst = frame[src].bit(position.into()).into())
                }
                Instr::Sum { dst, terms } => {
                    let terms = lists.terms[terms.range()]
                        .iter()
                        .map(|&(reg, scale)| frame[reg].wrapping_mul(scale));
                    word!(dst = terms.fold(0, i64::wrapping_add));
                }
                Instr::Product { dst, a, b } => word!(dst = frame[a].wrapping_mul(frame[b])),
                Instr::Extract { dst, src, shift, width } => {
                    word!(
                        dst = frame[src].wrapping_shr(shift.into())
                            & !(-1i64).wrapping_shl(width.into())
                    );
                }
                Instr::Lookup { dst, bits: [a, b, c], table } => {
                    word!(
                        dst = i64::from(table)
                            .wrapping_shr((frame[a] | frame[b] << 1 | frame[c] << 2) as u32)
                            & 1
                    );
                }
                Instr::Store { slot, src } => wires.store(base + slot, frame[src]),
                Instr::StoreWord { slot, src } => {
                    wires.store(base + slot, field.small_element(frame[src]))
                }
                Instr::Check { check, site, a, b } => {
                    if frame[a] != frame[b] {
                        self.fail(procedure, check, site, [frame[a], frame[b]])?;
                    }
                }
                Instr::CheckWords { check, site, a, b } => {
                    if frame[a] != frame[b] {
                        self.fail(
                            procedure,
                            check,
                            site,
                            [a, b].map(|side| field.small_element(frame[side])),
                        )?;
                    }
                }
                Instr::Call { calls } => match &lists.calls[calls.range()] {
                    [call] => self.call(procedure, call, base, frame, wires)?,
                    calls => self.call_in_parallel(procedure, calls, base, frame, wires)?,
                },
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn invert(&mut self, procedure: &Procedure, frame: &mut Frame, dsts: List, srcs: List) {
        let (field, operands) = (&self.program.field, &procedure.lists.operands);
        self.scratch.clear();
        self.scratch.extend(operands[srcs.range()].iter().map(|&src| frame.get(field, src)));
        field.invert_all(&mut self.scratch);
        frame.set_all(field, &operands[dsts.range()], &self.scratch);
    }

    #[cold]
    fn fail(
        &self,
        procedure: &Procedure,
        check: CheckId,
        site: SiteId,
        [lhs, rhs]: [Felt; 2],
    ) -> Outcome {
        let check = &self.program.checks[check];
        const BROKEN: &str = "this constraint does not hold";
        let unwinding = match &check.message {
            Some(message) => Unwinding::new(check.span, message.to_string(), None),
            None if self.checks == Checks::Off => return Ok(()),
            None => {
                let whole = format!("{BROKEN}: the left side is {lhs} and the right side is {rhs}");
                Unwinding::new(check.span, BROKEN.into(), Some(whole.into()))
            }
        };
        Err(unwinding.within(procedure, site, check.component))
    }
}
