//! Code that is left to run when the witness is computed.

use std::sync::OnceLock;

use cranelift_entity::{PrimaryMap, entity_impl};
use serde::{Deserialize, Serialize};

use crate::code::{Code, Function, TemplateId};
use crate::kernel::Kernel;
use crate::limits::Limits;
use crate::types::{Arg, TyId};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RoutineId(u32);
entity_impl!(RoutineId, "routine");

/// The routines of a circuit's [`Hint`](crate::Hint)s, and everything that they call.
#[derive(Clone, Serialize, Deserialize)]
pub struct Hints {
    pub(crate) code: Code,
    pub(crate) routines: PrimaryMap<RoutineId, Routine>,
    pub(crate) limits: Limits,
    /// How many signals the circuit declares, which the step limit grows with.
    pub(crate) signals: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Routine {
    pub function: Function,
    pub template: Option<TemplateId>,
    pub template_args: Box<[Arg]>,
    pub signature: Signature,
    /// Compiled on the first run, if the routine can be.
    #[serde(skip)]
    pub kernel: OnceLock<Option<Kernel>>,
}

/// How values travel as scalars. The arguments are the scalars of each port. The results are the
/// scalars of each written port, and then of each result.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Signature {
    pub ports: Vec<Port>,
    /// The port of each of the function's arguments. Two names for one object share a port.
    pub args: Vec<u32>,
    pub results: Vec<Returned>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Port {
    pub ty: TyId,
    pub written: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Returned {
    /// Always this port's object, so nothing needs to travel.
    Port(u32),
    /// A value of its own.
    Value(TyId),
    /// A value, after its identity: 0 if it is new, or else 1 more than its position among the
    /// ports followed by the results.
    Object(TyId),
}

impl Hints {
    /// Whether hints that were read from a file refer only to things that exist.
    pub fn is_valid(&mut self) -> bool {
        let code = &mut self.code;
        code.is_valid()
            && self.routines.values_mut().all(
                |Routine { function, template, template_args, signature, .. }| {
                    let has_port = |port: u32| (port as usize) < signature.ports.len();
                    function.registers_are_valid()
                        && code.function_is_valid(function)
                        && code.has_template(*template)
                        && code.args_are_valid(template_args)
                        && signature.ports.iter().all(|port| code.types.contains(port.ty))
                        && signature.args.iter().copied().all(has_port)
                        && signature.results.iter().all(|&result| match result {
                            Returned::Port(port) => has_port(port),
                            Returned::Value(ty) | Returned::Object(ty) => code.types.contains(ty),
                        })
                },
            )
    }

    pub fn has_routine(&self, routine: RoutineId) -> bool {
        self.routines.is_valid(routine)
    }

    /// Whether a routine can change what a later one sees or prints, so that order matters.
    pub fn has_state(&self) -> bool {
        self.code.has_state(self.routines.values().map(|routine| &routine.function))
    }

    /// Every place in the source that a failing routine can point to.
    pub fn spans(&self) -> Vec<llzk_ir::Span> {
        self.code.spans(self.routines.values().map(|routine| &routine.function))
    }
}
