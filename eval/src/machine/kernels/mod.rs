//! Compiling a routine to a [`Kernel`].
//!
//! Kernels cover arithmetic on scalars and on arrays of them, in structured control flow and in
//! calls that do not recur. Every function here gives `None` for anything else, which leaves the
//! whole routine to the machine.

mod arrays;
mod control;
mod registers;

use cranelift_entity::SecondaryMap;
use llzk_dialects::scalar::{ScalarOp, Sort};
use llzk_ir::Span;
use llzk_ir::field::Felt;
use rustc_hash::FxHashMap;

use super::{Machine, ScopeId};
use crate::code::{Block, End, FunctionId, Instr, Reg, Region};
use crate::hints::{Outlined, Returned};
use crate::kernel::{Kernel, Op, Output, Register, Scalar};
use crate::types::TyId;
use crate::value::Value;
use control::Callee;

/// The ops of one kernel, and the scalars in all its arrays.
const MOST_WEIGHT: u64 = 1 << 20;
/// Regions inside regions, and through calls.
const MOST_DEPTH: u32 = 64;

/// A value while compiling: its register and its resolved type.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Place(Register, TyId);

type Places = Vec<Place>;

/// What is known inside one function.
struct Locals {
    scope: ScopeId,
    places: SecondaryMap<Reg, Option<Place>>,
    /// The results of the pure ops that have surely run.
    computed: indexmap::IndexMap<Pure, Scalar, rustc_hash::FxBuildHasher>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Pure {
    Binary(ScalarOp, Scalar, Scalar),
    Select(Scalar, [Scalar; 2]),
}

struct Compiler<'a, 'code> {
    machine: &'a mut Machine<'code>,
    kernel: Kernel,
    weight: u64,
    depth: u32,
    constants: FxHashMap<Felt, Scalar>,
    /// `None` while the function is being compiled.
    callees: FxHashMap<(FunctionId, ScopeId, Vec<TyId>), Option<Callee>>,
    locals: Locals,
}

impl Locals {
    fn new(scope: ScopeId) -> Self {
        Self { scope, places: SecondaryMap::new(), computed: Default::default() }
    }
}

impl<'code> Machine<'code> {
    pub(super) fn compile_kernel(&mut self, routine: &Outlined, scope: ScopeId) -> Option<Kernel> {
        let mut compiler = Compiler {
            machine: self,
            kernel: Kernel::default(),
            weight: 0,
            depth: 0,
            constants: FxHashMap::default(),
            callees: FxHashMap::default(),
            locals: Locals::new(scope),
        };
        compiler.routine(routine)?;
        Some(compiler.kernel)
    }
}

impl Compiler<'_, '_> {
    /// The outputs are as [`Signature`](crate::hints::Signature) describes.
    fn routine(&mut self, Outlined { function, signature, .. }: &Outlined) -> Option<()> {
        (!signature.by_handle).then_some(())?;
        let ports: Places =
            signature.ports.iter().map(|port| self.fresh(port.ty)).collect::<Option<_>>()?;
        let args = signature.args.iter().map(|&port| ports[port as usize]).collect();
        let results = self.region(&function.body, args)?;
        self.emit(Op::Return)?;

        let mut values: Vec<Register> = ports.iter().map(|port| port.0).collect();
        self.kernel.ports = values.clone();
        let written = signature.ports.iter().zip(&values).filter(|(port, _)| port.written);
        let mut outputs: Vec<_> = written.map(|(_, &register)| Output::Content(register)).collect();
        for (&returned, Place(register, found)) in signature.results.iter().zip(results) {
            match (returned, register) {
                (Returned::Port(_), _) => {}
                (Returned::Value(ty), _) if ty == found => outputs.push(Output::Content(register)),
                (Returned::Object(ty), Register::Array(array)) if ty == found => outputs.extend([
                    Output::Identity { array, among: values.clone() },
                    Output::Content(register),
                ]),
                _ => return None,
            }
            values.push(register);
        }
        self.kernel.outputs = outputs;
        Some(())
    }

    fn region(&mut self, region: &Region, args: Places) -> Option<Places> {
        let [Block { args: params, instrs, end: End::Yield(yielded) }] = &region[..] else {
            return region.is_empty().then_some(args);
        };
        self.weight += instrs.len() as u64;
        self.depth = Some(self.depth + 1).filter(|&depth| depth <= MOST_DEPTH)?;
        self.bind(params.iter().copied(), args)?;
        instrs.iter().try_for_each(|(instr, _)| self.instr(instr))?;
        self.depth -= 1;
        self.places(yielded)
    }

    fn instr(&mut self, instr: &Instr) -> Option<()> {
        let scope = self.locals.scope;
        let (dst, place) = match *instr {
            Instr::Word { dst, sort, value } => (dst, self.known(&Value::Small(sort, value))?),
            Instr::Felt { dst, ref value } => {
                (dst, self.known(&Value::known(Sort::Felt, **value))?)
            }
            Instr::Param { dst, slot, ty } => {
                let value = self.machine.read_param(scope, slot, ty).ok()?;
                (dst, self.known(&value)?)
            }
            Instr::Scalar { dst, sort, op, operands: [a, b] } => {
                let result = self.binary(op, self.scalar(a)?, self.scalar(b)?)?;
                (dst, self.typed(result, sort))
            }
            Instr::Select { dst, condition, values } => {
                (dst, self.select(self.scalar(condition)?, &self.places(&values)?)?)
            }
            Instr::Alias { dst, src } => (dst, self.locals.places[src]?),
            Instr::Blank { dst, ref ty } => {
                let ty = self.machine.resolve(scope, ty.ty).ok()?;
                (dst, self.zeros(ty)?)
            }
            Instr::NewArray { dst, ty, ref elements } => {
                let ty = self.machine.resolve(scope, ty).ok()?;
                (dst, self.new_array(ty, elements)?)
            }
            Instr::Index { dst, array, ref indices } => {
                let (array, position, ty) = self.locate(array, indices)?;
                (dst, self.read(array, position, ty)?)
            }
            Instr::Len { dst, array, dim } => {
                let (array, dim) = (self.locals.places[array]?, self.value_of(self.scalar(dim)?)?);
                let [array, dim] =
                    [Value::Blank(array.1, Span::UNKNOWN), Value::known(Sort::INDEX, dim)];
                let len = self.machine.dimension(&array, &dim).ok()?;
                (dst, self.known(&len)?)
            }
            Instr::SetIndex { array, ref indices, value } => {
                let (array, position, ty) = self.locate(array, indices)?;
                return self.write(
                    array,
                    position,
                    self.locals.places[value].filter(|it| it.1 == ty)?,
                );
            }
            Instr::Assert { condition, .. } => {
                return self.emit(Op::Assert(self.scalar(condition)?));
            }
            Instr::Call(ref call) => {
                let results = self.call(call)?;
                return self.bind(call.results.iter().map(|result| result.0), results);
            }
            Instr::Control(ref control) => {
                let results = self.control(&control.kind)?;
                return self.bind(control.results.iter().map(|result| result.0), results);
            }
            _ => return None,
        };
        self.locals.places[dst] = Some(place);
        Some(())
    }

    fn emit(&mut self, op: Op) -> Option<()> {
        self.weight += 1;
        self.kernel.code.push(op);
        (self.weight <= MOST_WEIGHT).then_some(())
    }
}
