//! Running a program.

use cranelift_entity::{EntityRef, SecondaryMap};
use llzk_eval::{ComponentId, InstanceId, Interpreter};
use llzk_ir::Span;
use llzk_ir::field::{Felt, Field};
use llzk_r1cs::Slot;
use llzk_r1cs::iden3::Witness;
use rayon::prelude::*;

use crate::code::{
    Call, Callee, CheckId, FeltReg, Instr, List, Operand, Procedure, ProcedureId, SiteId, WordReg,
};
use crate::failure::Failure;
use crate::native::Memory;
use crate::program::Program;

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
}

#[derive(Clone, Default)]
struct Frame {
    felts: Box<[Felt]>,
    words: Box<[i64]>,
}

/// The wires from `first` on, which one task fills.
struct Wires<'a> {
    first: usize,
    values: &'a mut [Felt],
}

/// A failure on its way out of nested calls.
struct Unwinding {
    span: Span,
    message: String,
    /// The component within each instance, innermost first.
    components: Vec<(InstanceId, ComponentId)>,
}

type Outcome<T = ()> = Result<T, Box<Unwinding>>;

impl Unwinding {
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

impl std::ops::Index<FeltReg> for Frame {
    type Output = Felt;

    #[inline]
    fn index(&self, reg: FeltReg) -> &Felt {
        &self.felts[reg.index()]
    }
}

impl std::ops::Index<WordReg> for Frame {
    type Output = i64;

    #[inline]
    fn index(&self, reg: WordReg) -> &i64 {
        &self.words[reg.index()]
    }
}

impl Frame {
    fn new(procedure: &Procedure) -> Self {
        let (mut felts, mut words) =
            (procedure.felt_constants.clone(), procedure.word_constants.clone());
        felts.resize(procedure.felts as usize, Felt::ZERO);
        words.resize(procedure.words as usize, 0);
        Self { felts: felts.into(), words: words.into() }
    }

    #[inline]
    fn get(&self, field: &Field, operand: Operand) -> Felt {
        match operand {
            Operand::Felt(reg) => self[reg],
            Operand::Word(reg) => field.small_element(self[reg]),
        }
    }

    #[inline]
    fn set(&mut self, field: &Field, operand: Operand, value: Felt) {
        match operand {
            Operand::Felt(reg) => self.felts[reg.index()] = value,
            Operand::Word(reg) => self.words[reg.index()] = narrow(field, value),
        }
    }

    fn set_all(&mut self, field: &Field, operands: &[Operand], values: &[Felt]) {
        operands.iter().zip(values).for_each(|(&operand, &value)| self.set(field, operand, value));
    }

    #[inline]
    fn copy(&mut self, field: &Field, targets: &[Operand], source: &Self, sources: &[Operand]) {
        for pair in targets.iter().zip(sources) {
            match pair {
                (Operand::Word(to), Operand::Word(from)) => self.words[to.index()] = source[*from],
                (&to, &from) => self.set(field, to, source.get(field, from)),
            }
        }
    }

    fn are_bits(&self, operands: &[Operand]) -> bool {
        operands.iter().all(|operand| match *operand {
            Operand::Felt(reg) => self[reg].to_u64().is_some_and(|word| word <= 1),
            Operand::Word(reg) => self[reg] as u64 <= 1,
        })
    }
}

/// The word for a value that is known to have one.
#[inline]
fn narrow(field: &Field, value: Felt) -> i64 {
    match value.to_u64() {
        Some(bit @ 0..=1) => bit as i64,
        _ if field.is_negative(value) => (field.neg(value).low_word() as i64).wrapping_neg(),
        _ => value.low_word() as i64,
    }
}

impl<'program> Runner<'program> {
    pub fn new(program: &'program Program, checks: Checks) -> Self {
        Self {
            program,
            checks,
            uses_native: !program.native.is_empty(),
            frames: SecondaryMap::new(),
            interpreter: None,
            scratch: Vec::new(),
        }
    }

    /// Computes the witness for main's scalar inputs, which [`Program::read_inputs`] gives in the
    /// right order. Independent subcomponents run on rayon's current thread pool.
    pub fn run(&mut self, inputs: &[Felt]) -> Result<Witness, Failure> {
        let program = self.program;
        let (field, (id, main)) = (program.field, program.main());
        if inputs.len() != main.inputs.len as usize
            || inputs.iter().any(|&input| input >= field.prime())
        {
            let message = format!("expected {} inputs, each below the prime", main.inputs.len);
            return Err(Failure { place: None, component: "main".into(), message });
        }
        self.interpreter = None;
        let mut wires = bytemuck::zeroed_vec(program.counts.wires as usize);
        wires[0] = Felt::ONE;
        let mut frame = self.take_frame(id);
        frame.set_all(&field, &main.lists.operands[main.inputs.range()], inputs);
        let outcome =
            self.execute(id, Slot::FIRST, &mut frame, &mut Wires { first: 0, values: &mut wires });
        self.frames[id] = frame;

        let Err(unwinding) = outcome else { return Ok(Witness { field, wires }) };
        if std::mem::take(&mut self.uses_native) {
            let interpreted = self.run(inputs);
            self.uses_native = true;
            return interpreted;
        }
        let mut component = String::from("main");
        for &(instance, within) in unwinding.components.iter().rev() {
            program.shapes[instance].name_component(within, &mut component);
        }
        Err(Failure {
            place: program.places.find(unwinding.span),
            component,
            message: unwinding.message,
        })
    }

    /// The lines that the circuit logged during the last run, whether or not it succeeded.
    pub fn take_log(&mut self) -> Vec<String> {
        self.interpreter.as_mut().map(Interpreter::take_log).unwrap_or_default()
    }

    fn take_frame(&mut self, id: ProcedureId) -> Frame {
        let frame = std::mem::take(&mut self.frames[id]);
        if frame.felts.is_empty() { Frame::new(&self.program.procedures[id]) } else { frame }
    }

    #[inline]
    fn execute(
        &mut self,
        id: ProcedureId,
        base: Slot,
        frame: &mut Frame,
        wires: &mut Wires<'_>,
    ) -> Outcome {
        let (procedure, mut next) = (&self.program.procedures[id], 0);
        for stretch in
            self.program.native.get(id).filter(|_| self.uses_native).into_iter().flatten()
        {
            if next < stretch.replaces.start {
                self.interpret(
                    procedure,
                    &procedure.code[next..stretch.replaces.start],
                    base,
                    frame,
                    wires,
                )?;
            }
            let Frame { felts, words } = frame;
            if !(stretch.code)(Memory {
                felts,
                words,
                base,
                wires: wires.values,
                first_wire: wires.first,
            }) {
                return Err(Box::new(Unwinding {
                    span: Span::UNKNOWN,
                    message: String::new(),
                    components: Vec::new(),
                }));
            }
            next = stretch.replaces.end;
        }
        self.interpret(procedure, &procedure.code[next..], base, frame, wires)
    }

    fn interpret(
        &mut self,
        procedure: &Procedure,
        code: &[Instr],
        base: Slot,
        frame: &mut Frame,
        wires: &mut Wires<'_>,
    ) -> Outcome {
        let (field, map, lists) = (&self.program.field, &self.program.wires, &procedure.lists);
        let store = |wires: &mut Wires<'_>, slot: Slot, value| {
            let position = map.wire(base + slot).map(|wire| wire.index().wrapping_sub(wires.first));
            if let Some(wire) = position.and_then(|position| wires.values.get_mut(position)) {
                *wire = value;
            }
        };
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
                Instr::Op { op, dst, a, b } => {
                    felt!(dst = op.apply(field, frame[a], frame[b]).unwrap_or_default())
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
                Instr::Store { slot, src } => store(wires, slot, frame[src]),
                Instr::StoreWord { slot, src } => {
                    store(wires, slot, field.small_element(frame[src]))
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
        let message = match &check.message {
            Some(message) => message.to_string(),
            None if self.checks == Checks::Off => return Ok(()),
            None => format!(
                "this constraint does not hold: the left side is {lhs} and the right side is {rhs}"
            ),
        };
        Err(Box::new(Unwinding { span: check.span, message, components: Vec::new() }).within(
            procedure,
            site,
            check.component,
        ))
    }

    #[inline(never)]
    fn call(
        &mut self,
        caller: &Procedure,
        call: &Call,
        base: Slot,
        frame: &mut Frame,
        wires: &mut Wires<'_>,
    ) -> Outcome {
        let (program, operands) = (self.program, &caller.lists.operands);
        let (field, results) = (&program.field, &operands[call.results.range()]);
        let Callee::Hint { routine, guard } = call.callee else {
            let (returned, outputs) = self.run_child(caller, call, base, frame, wires)?;
            frame.copy(field, results, returned, outputs);
            return Ok(());
        };
        self.scratch.clear();
        if frame[guard] != 0 {
            let args: Vec<_> =
                operands[call.args.range()].iter().map(|&arg| frame.get(field, arg)).collect();
            let interpreter =
                self.interpreter.get_or_insert_with(|| Interpreter::new(&program.hints));
            interpreter.run(routine, &args, &mut self.scratch).map_err(|error| {
                let unwinding =
                    Unwinding { span: error.span, message: error.message, components: Vec::new() };
                Box::new(unwinding).within(caller, call.site, ComponentId::ITSELF)
            })?;
        }
        self.scratch.resize(results.len(), Felt::ZERO);
        frame.set_all(field, results, &self.scratch);
        Ok(())
    }

    /// Returns the child's frame, and where its outputs are in it.
    fn run_child(
        &mut self,
        caller: &Procedure,
        call: &Call,
        base: Slot,
        frame: &Frame,
        wires: &mut Wires<'_>,
    ) -> Outcome<(&Frame, &'program [Operand])> {
        let Callee::Child { procedure: general, base: offset, component } = call.callee else {
            unreachable!("only children run in parallel");
        };
        let (program, args) = (self.program, &caller.lists.operands[call.args.range()]);
        let id = program.procedures[general]
            .on_bits
            .expand()
            .filter(|_| frame.are_bits(args))
            .unwrap_or(general);
        let (callee, mut own) = (&program.procedures[id], self.take_frame(id));
        own.copy(&program.field, &callee.lists.operands[callee.inputs.range()], frame, args);
        let outcome = self.execute(id, base + offset, &mut own, wires);
        self.frames[id] = own;
        outcome.map_err(|unwinding| unwinding.within(caller, call.site, component))?;
        Ok((&self.frames[id], &callee.lists.operands[callee.outputs.range()]))
    }

    /// Each child's wires run from its own first to the next child's. If several fail, the first in
    /// that order is reported, whatever the number of threads.
    #[inline(never)]
    fn call_in_parallel(
        &mut self,
        caller: &Procedure,
        calls: &[Call],
        base: Slot,
        frame: &mut Frame,
        wires: &mut Wires<'_>,
    ) -> Outcome {
        let Self { program, checks, uses_native, .. } = *self;
        let mut rest = &mut *wires.values;
        let mut tasks = Vec::new();
        for call in calls.iter().rev() {
            let offset =
                if let Callee::Child { base, .. } = call.callee { base } else { Slot::FIRST };
            let first = program.wires.next_wire(base + offset).index();
            tasks.push((
                call,
                Wires {
                    first,
                    values: rest
                        .split_off_mut(first.wrapping_sub(wires.first)..)
                        .unwrap_or_default(),
                },
            ));
        }
        tasks.reverse();

        let shared = &*frame;
        let run = |runner: &mut Self,
                   (call, mut wires): (&Call, Wires<'_>)|
         -> Outcome<Vec<Felt>> {
            let (returned, outputs) = runner.run_child(caller, call, base, shared, &mut wires)?;
            Ok(outputs.iter().map(|&output| returned.get(&program.field, output)).collect())
        };
        let outcomes: Vec<_> = tasks
            .into_par_iter()
            .map_init(|| Self { uses_native, ..Self::new(program, checks) }, run)
            .collect();
        for (call, outcome) in calls.iter().zip(outcomes) {
            frame.set_all(&program.field, &caller.lists.operands[call.results.range()], &outcome?);
        }
        Ok(())
    }
}
