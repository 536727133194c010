//! Checking that a program read from a file refers only to things that exist.

use cranelift_entity::{EntityRef, SecondaryMap};
use llzk_eval::Limits;

use crate::program::{Callee, Instr, List, Procedure, ProcedureId, Program, Reg};

impl Program {
    pub(crate) fn is_valid(&mut self) -> bool {
        let Some((_, main)) = self.procedures.last() else { return false };
        let inputs = self
            .inputs
            .iter()
            .fold(0usize, |total, input| total.saturating_add(input.shape.signals()));
        let outputs = main.shape.public().signals();
        let interface_is_valid = inputs == main.inputs as usize
            && self.counts.wires == self.wires.len()
            && outputs.saturating_add(inputs) < self.counts.wires as usize;

        let mut depths = SecondaryMap::<ProcedureId, usize>::new();
        interface_is_valid
            && self.hints.is_valid()
            && self.procedures.iter().all(|(id, procedure)| {
                let callees = procedure.calls.values().filter_map(|call| match call.callee {
                    Callee::Child { procedure, .. } => Some(procedure),
                    Callee::Hint { .. } => None,
                });
                depths[id] = callees.map(|callee| depths[callee] + 1).max().unwrap_or(0);
                depths[id] <= Limits::COMPONENT_DEPTH && self.procedure_is_valid(id, procedure)
            })
    }

    fn procedure_is_valid(&self, id: ProcedureId, procedure: &Procedure) -> bool {
        let has = |regs: &[Reg]| regs.iter().all(|reg| reg.as_u32() < procedure.registers);
        let has_list =
            |list: List| list.start as usize + list.len as usize <= procedure.lists.len();
        let fixed = procedure.constants.len() + procedure.inputs as usize;
        // Every other register is some instruction's result, so a small file cannot ask for much.
        let most = fixed + procedure.code.len() + procedure.lists.len() + 1;
        let is_main = id.index() + 1 == self.procedures.len();
        let is_called = || {
            self.procedures.values().any(|caller| caller.lists.len() >= procedure.inputs as usize)
        };
        (fixed..=most).contains(&(procedure.registers as usize))
            && (is_main || is_called())
            && has(&procedure.lists)
            && has_list(procedure.outputs)
            && procedure.calls.values().all(|call| {
                has_list(call.args)
                    && has_list(call.results)
                    && match call.callee {
                        Callee::Child { procedure, .. } => procedure < id,
                        Callee::Hint { routine, guard } => {
                            self.hints.has_routine(routine) && has(&[guard])
                        }
                    }
            })
            && procedure.code.iter().all(|&instr| match instr {
                Instr::Add { dst, a, b }
                | Instr::Sub { dst, a, b }
                | Instr::Mul { dst, a, b }
                | Instr::Op { dst, a, b, .. } => has(&[dst, a, b]),
                Instr::Bit { dst, src, .. } => has(&[dst, src]),
                Instr::Select { dst, condition, choices } => {
                    has(&[dst, condition]) && has(&choices)
                }
                Instr::Pick { dst, index, items } => has(&[dst, index]) && has_list(items),
                Instr::Store { src, .. } => has(&[src]),
                Instr::Check { check, a, b } => procedure.checks.is_valid(check) && has(&[a, b]),
                Instr::Call(call) => procedure.calls.is_valid(call),
            })
    }
}
