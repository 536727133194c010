//! Code that is left to run when the witness is computed.

use std::sync::OnceLock;

use cranelift_entity::{PrimaryMap, entity_impl};
use llzk_ir::Span;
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
    /// What the step limit grows with: the signals that the circuit declares, and more for long calls.
    pub(crate) signals: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Routine {
    Outlined(Box<Outlined>),
    Access(Access),
}

/// An operation on an array that the interpreter keeps, and that has the type `ty`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Access {
    pub kind: AccessKind,
    pub ty: TyId,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum AccessKind {
    /// From elements to a handle.
    Pack,
    /// From a handle to elements.
    Unpack,
    /// From a handle and a position to an element.
    Read,
    /// From a handle, a position and an element to a new handle.
    Write,
    /// Takes a count and that many handles, and ignores the other arguments.
    Release,
}

/// Part of the source, as a function.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Outlined {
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
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Signature {
    pub ports: Vec<Port>,
    /// The port of each of the function's arguments. Two names for one object share a port.
    pub args: Vec<u32>,
    pub results: Vec<Returned>,
    /// Whether each long array travels as a handle instead.
    pub by_handle: bool,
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

impl Outlined {
    fn is_valid(&mut self, code: &Code) -> bool {
        let Self { function, template, template_args, signature, .. } = self;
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
    }
}

/// The functions of the outlined routines.
pub(crate) fn functions(
    routines: &PrimaryMap<RoutineId, Routine>,
) -> impl Iterator<Item = &Function> {
    routines.values().filter_map(|routine| match routine {
        Routine::Outlined(outlined) => Some(&outlined.function),
        Routine::Access(_) => None,
    })
}

impl Hints {
    /// Whether hints that were read from a file refer only to things that exist.
    pub fn is_valid(&mut self) -> bool {
        self.code.is_valid()
            && self.routines.values_mut().all(|routine| match routine {
                Routine::Outlined(outlined) => outlined.is_valid(&self.code),
                Routine::Access(access) => self.code.types.contains(access.ty),
            })
    }

    pub fn raise_limits(&mut self, limits: Limits) {
        self.limits = self.limits.max(limits);
    }

    pub fn has_routine(&self, routine: RoutineId) -> bool {
        self.routines.is_valid(routine)
    }

    /// Whether a routine can change what a later one sees or prints, so that order matters.
    pub fn has_state(&self) -> bool {
        self.code.has_state(functions(&self.routines))
    }

    /// Every place in the source that a failing routine can point to.
    pub fn spans(&self) -> Vec<Span> {
        let mut spans = self.code.spans(functions(&self.routines));
        spans.extend(self.routines.values().filter_map(|routine| match routine {
            Routine::Access(access) => Some(access.span),
            Routine::Outlined(_) => None,
        }));
        spans
    }
}
