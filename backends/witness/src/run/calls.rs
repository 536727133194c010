//! The interpreter's calls: to hints, and to children, which may be compiled.

use llzk_eval::{ComponentId, Interpreter};
use llzk_ir::field::Felt;
use llzk_r1cs::Slot;
use rayon::prelude::*;

use super::{Frame, Outcome, Runner, Unwinding, Wires};
use crate::code::{Call, Callee, Operand, Procedure, ProcedureId};
use crate::native::Compiled;

/// Where a child left its outputs.
enum Returned<'a> {
    InFrame(&'a Frame, &'a [Operand]),
    Packed(&'a [u64]),
}

impl<'program> Runner<'program> {
    #[inline(never)]
    pub(super) fn call(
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
            match self.run_child(caller, call, base, frame, wires)? {
                Returned::InFrame(child, outputs) => frame.copy(field, results, child, outputs),
                Returned::Packed(bits) => frame.unpack(results, bits),
            }
            return Ok(());
        };
        self.scratch.clear();
        if frame[guard] != 0 {
            let args: Vec<_> =
                operands[call.args.range()].iter().map(|&arg| frame.get(field, arg)).collect();
            let interpreter =
                self.interpreter.get_or_insert_with(|| Interpreter::new(&program.hints));
            interpreter.run(routine, &args, &mut self.scratch).map_err(|mut error| {
                let with_values = crate::conceal_values(&mut error.message);
                let unwinding = Unwinding::new(error.span, error.message, with_values);
                unwinding.within(caller, call.site, ComponentId::ITSELF)
            })?;
        }
        self.scratch.resize(results.len(), Felt::ZERO);
        frame.set_all(field, results, &self.scratch);
        Ok(())
    }

    #[inline]
    fn run_child(
        &mut self,
        caller: &Procedure,
        call: &Call,
        base: Slot,
        frame: &Frame,
        wires: &mut Wires<'_>,
    ) -> Outcome<Returned<'_>> {
        let Callee::Child { procedure: general, base: offset, component } = call.callee else {
            unreachable!("only children run in parallel");
        };
        let (program, args) = (self.program, &caller.lists.operands[call.args.range()]);
        let (id, compiled) = self.pass_arguments(general, frame, args);
        let callee = &program.procedures[id];
        // This may be one of rayon's threads, whose stacks are small.
        let outcome = llzk_ir::stack::grow(|| match compiled {
            Some(compiled) => self.run_compiled(compiled, base + offset, wires),
            None => self.interpret(id, 0..callee.code.len(), base + offset, wires),
        });
        outcome.map_err(|unwinding| unwinding.within(caller, call.site, component))?;
        Ok(match compiled {
            Some(compiled) if compiled.convention.gives_bits => Returned::Packed(&self.packed),
            _ => Returned::InFrame(self.frame(id), &callee.lists.operands[callee.outputs.range()]),
        })
    }

    /// Chooses the version of a procedure that suits the arguments, and puts them where it looks.
    #[inline]
    fn pass_arguments(
        &mut self,
        general: ProcedureId,
        frame: &Frame,
        args: &[Operand],
    ) -> (ProcedureId, Option<&'program Compiled>) {
        let program = self.program;
        let on_bits = program.procedures[general].on_bits.expand();
        let fastest = on_bits.unwrap_or(general);
        if let Some(compiled) = self.compiled(fastest)
            && compiled.convention.takes_bits
            && frame.pack(args, &mut self.packed)
        {
            return (fastest, Some(compiled));
        }
        let id = on_bits.filter(|_| frame.are_bits(args)).unwrap_or(general);
        let callee = &program.procedures[id];
        let inputs = &callee.lists.operands[callee.inputs.range()];
        self.frame(id).copy(&program.field, inputs, frame, args);
        (id, self.compiled(id).filter(|compiled| !compiled.convention.takes_bits))
    }

    /// Each child's wires run from its own first to the next child's. If several fail, the first in
    /// that order is reported, whatever the number of threads.
    #[inline(never)]
    pub(super) fn call_in_parallel(
        &mut self,
        caller: &Procedure,
        calls: &[Call],
        base: Slot,
        frame: &mut Frame,
        wires: &mut Wires<'_>,
    ) -> Outcome {
        let Self { program, checks, uses_native, .. } = *self;
        let (mut rest, mut tasks) = (wires.reborrow(), Vec::new());
        for call in calls.iter().rev() {
            let offset =
                if let Callee::Child { base, .. } = call.callee { base } else { Slot::FIRST };
            tasks.push((call, rest.split_off(base + offset)));
        }
        tasks.reverse();

        let shared = &*frame;
        let run = |runner: &mut Self,
                   (call, mut wires): (&Call, Wires<'_>)|
         -> Outcome<Vec<Felt>> {
            Ok(match runner.run_child(caller, call, base, shared, &mut wires)? {
                Returned::InFrame(child, outputs) => {
                    outputs.iter().map(|&output| child.get(&program.field, output)).collect()
                }
                Returned::Packed(words) => {
                    let bits = words.iter().flat_map(|word| (0..64).map(move |at| word >> at & 1));
                    bits.take(call.results.len as usize).map(Felt::from).collect()
                }
            })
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
