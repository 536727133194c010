//! Choosing instructions for calls, and for uses of the state.

use cranelift_entity::EntityRef;
use llzk_runtime::schema::{Call, Callee, FeltReg, Instr, List};

use super::Selector;
use crate::compile::body::{BodyCall, CallId, StateAccess, StepId, Target, Unit};

impl Selector<'_, '_, '_> {
    /// The call that is left to emit. A use of the state is emitted at once.
    pub(super) fn call(&mut self, id: StepId, call: CallId) -> Option<Call> {
        let BodyCall { target, site, args, results } = self.body.calls[call];
        let (args, result) =
            (self.body.list(args), |position| StepId::new(id.index() + 1 + position));
        let (callee, args) = match target {
            Target::Child { instance, base, component } => {
                let procedure =
                    self.compiler.procedure(self.facts.version(Unit::Instance(instance), args));
                (Callee::Child { procedure, base, component }, args)
            }
            Target::Routine(routine) => (
                Callee::Routine {
                    procedure: self.compiler.routine(routine),
                    guard: self.word(args[0]),
                },
                &args[1..],
            ),
            Target::State(access) => {
                self.access_state(access, args, result(0));
                return None;
            }
        };
        Some(Call {
            callee,
            site,
            args: self.operands(args),
            results: self.define_all((0..results).map(result)),
        })
    }

    pub(super) fn emit_calls(&mut self, calls: &[Call]) {
        if !calls.is_empty() {
            let calls = List::append(&mut self.out.procedure.lists.calls, calls.iter().copied());
            self.out.emit(Instr::Call { calls });
        }
    }

    fn access_state(&mut self, access: StateAccess, args: &[StepId], result: StepId) {
        let instr = match access {
            StateAccess::LoadRam => {
                let dst: FeltReg = self.out.fresh();
                self.held[result].felt = dst.into();
                Instr::LoadRam { address: self.felt(args[1]), dst }
            }
            StateAccess::StoreRam => {
                Instr::StoreRam { address: self.felt(args[1]), src: self.felt(args[2]) }
            }
            StateAccess::LoadGlobal(global) => Instr::LoadGlobal {
                global,
                dst: *self.arrays.entry(result).or_insert(self.out.fresh()),
            },
            StateAccess::StoreGlobal(global) => {
                Instr::StoreGlobal { global, src: self.array(args[1]) }
            }
            StateAccess::Log(format) => {
                Instr::Log { format, guard: self.word(args[0]), values: self.operands(&args[1..]) }
            }
        };
        self.out.emit(instr);
    }
}
