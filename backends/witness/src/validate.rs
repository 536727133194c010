//! Checking that a program read from a file refers only to things that exist.

use cranelift_entity::SecondaryMap;
use llzk_eval::Limits;

use crate::code::{Access, Callee, Instr, Operand, Procedure, ProcedureId};
use crate::program::Program;

impl Program {
    pub(crate) fn is_valid(&mut self) -> bool {
        let mut depths = SecondaryMap::<ProcedureId, usize>::new();
        self.hints.is_valid()
            && self.procedures.values_mut().all(Procedure::registers_are_valid)
            && self.procedures.iter().all(|(id, procedure)| {
                let callees = procedure.lists.calls.iter().filter_map(|call| match call.callee {
                    Callee::Child { procedure, .. } => Some(depths[procedure] + 1),
                    Callee::Hint { .. } => None,
                });
                depths[id] =
                    callees.chain(procedure.on_bits.map(|other| depths[other])).max().unwrap_or(0);
                depths[id] <= Limits::COMPONENT_DEPTH && self.references_are_valid(id, procedure)
            })
            && self.shapes_are_valid()
            && self.interface_is_valid()
    }

    /// A few bytes can describe an array of any length, and names and outputs visit every element.
    fn shapes_are_valid(&self) -> bool {
        let mut shapes = self.shapes.values().chain(self.inputs.iter().map(|input| &input.shape));
        shapes.all(|shape| shape.leaves() as u64 <= Limits::LARGEST_SIZE)
    }

    fn interface_is_valid(&self) -> bool {
        let Some((_, main)) = self.procedures.last() else { return false };
        let inputs = self
            .inputs
            .iter()
            .fold(0usize, |total, input| total.saturating_add(input.shape.signals()));
        let outputs = self.shapes[main.instance].public().signals();
        inputs == main.inputs.len as usize
            && self.counts.wires == self.wires.len()
            && outputs.saturating_add(inputs) < self.counts.wires as usize
    }

    fn references_are_valid(&self, id: ProcedureId, procedure: &Procedure) -> bool {
        let (sites, calls) = (&procedure.sites, &procedure.lists.calls);
        self.shapes.is_valid(procedure.instance)
            && procedure.felt_constants.iter().all(|&constant| self.field.is_scalar(constant))
            && procedure.on_bits.expand().is_none_or(|other| other < id)
            && sites.iter().all(|(id, site)| {
                self.shapes.is_valid(site.instance)
                    && site.within.is_none_or(|within| within.0 < id)
            })
            && calls.iter().all(|call| {
                sites.is_valid(call.site)
                    && match call.callee {
                        Callee::Child { procedure, .. } => procedure < id,
                        Callee::Hint { routine, .. } => self.hints.has_routine(routine),
                    }
            })
            && procedure.code.iter().all(|instr| match *instr {
                Instr::Check { check, site, .. } | Instr::CheckWords { check, site, .. } => {
                    self.checks.is_valid(check) && sites.is_valid(site)
                }
                Instr::Op { op, .. } => procedure.lists.ops.is_valid(op),
                Instr::Call { calls: group } if group.len > 1 => calls[group.range()]
                    .iter()
                    .all(|call| matches!(call.callee, Callee::Child { .. })),
                _ => true,
            })
    }
}

impl Procedure {
    /// Every register is a constant or is mentioned, so a small file cannot ask for a large frame.
    fn registers_are_valid(&mut self) -> bool {
        let (felts, words) = (self.felts, self.words);
        let (mut valid, mut mentions) =
            (felts > 0, 2 + self.felt_constants.len() + self.word_constants.len());
        let mut check = |operand: Operand, _| {
            valid &=
                operand.number() < if matches!(operand, Operand::Felt(_)) { felts } else { words };
            mentions += 1;
            operand.number()
        };
        let Self { inputs, outputs, code, lists, .. } = self;
        let lists_exist = [*inputs, *outputs]
            .into_iter()
            .all(|list| lists.renumber(list, Access::Read, &mut check).is_some())
            && code.iter_mut().all(|instr| instr.renumber(lists, &mut check).is_some());
        lists_exist && valid && felts as usize + words as usize <= mentions
    }
}
