//! Calls from one compiled procedure to another.

use llzk_runtime::native::Convention;
use llzk_runtime::schema::Slot;
use llzk_runtime::schema::{Call, Callee, List, Operand, ProcedureId};
use melior::dialect::arith::{andi, ori};

use super::{Body, Passed, has_array, operands};
use crate::emitter::WORD;

pub struct DirectCall<'a> {
    callee: ProcedureId,
    convention: Convention,
    base: Slot,
    args: &'a [Operand],
    results: &'a [Operand],
}

impl<'a> Body<'a, '_> {
    /// `None` for what the interpreter calls: a routine, a parallel group, a child that is not compiled,
    /// or one whose version depends on whether its arguments turn out to be bits.
    pub(super) fn direct_call(&self, calls: List<Call>) -> Option<DirectCall<'a>> {
        let [Call { callee: Callee::Child { procedure: id, base, .. }, args, results, .. }] =
            self.procedure.lists.calls[calls.range()]
        else {
            return None;
        };
        let (callee, convention) = (&self.program.procedures()[id], self.conventions[id]?);
        // The room for packed bits is sized by the callee's lists.
        let fits = (args.len, results.len) == (callee.inputs.len, callee.outputs.len);
        let [args, results] = [args, results].map(|list| operands(self.procedure, list));
        let call = DirectCall { callee: id, convention, base, args, results };
        let passed =
            [args, results, operands(callee, callee.inputs), operands(callee, callee.outputs)];
        (fits && callee.on_bits().is_none() && !passed.into_iter().any(has_array)).then_some(call)
    }

    pub(super) fn call(&mut self, call: DirectCall<'_>) {
        let DirectCall { callee: id, convention, base, args, results } = call;
        let callee = &self.program.procedures()[id];
        // Waiting any longer would keep their values alive across the call.
        self.store_bits();
        if convention.takes_bits {
            self.pack(args);
        } else {
            for (&input, &arg) in operands(callee, callee.inputs).iter().zip(args) {
                let value = self.read(arg);
                self.store(id, input, value);
            }
        }
        self.e.call(&id.to_string(), &[self.host, self.packed, self.slot(base)]);
        if convention.gives_bits {
            self.unpack(results);
        } else {
            for (&result, &output) in results.iter().zip(operands(callee, callee.outputs)) {
                let value = self.load(id, output);
                self.write(result, value);
            }
        }
    }

    /// A value that turns out not to be a bit fails a check, which leaves the input to the interpreter.
    pub(super) fn pack(&mut self, operands: &[Operand]) {
        let (e, mut unproved) = (self.e, Vec::new());
        for (index, operands) in (0..).zip(operands.chunks(64)) {
            let mut terms = Vec::new();
            for (at, &operand) in operands.iter().enumerate() {
                let value = self.read(operand);
                let word = self.narrow(value);
                unproved.extend((!word.is_bit()).then(|| self.words.value(word)));
                terms.push((word, 1 << at));
            }
            let bits = self.words.sum(terms);
            e.store(e.element(self.packed, WORD, index), self.words.value(bits));
        }
        if let Some(any) = unproved.into_iter().reduce(|a, b| e.binary(ori, a, b)) {
            e.call("check_words", &[self.host, any, e.binary(andi, any, e.word(1))]);
        }
    }

    pub(super) fn unpack(&mut self, operands: &[Operand]) {
        for (index, operands) in (0..).zip(operands.chunks(64)) {
            let bits =
                self.words.whole(self.e.load(self.e.element(self.packed, WORD, index), WORD));
            for (at, &operand) in (0..).zip(operands) {
                let bit = self.words.bit(bits, at);
                self.write(operand, Passed::Word(bit));
            }
        }
    }
}
