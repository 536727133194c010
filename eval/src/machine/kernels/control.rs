//! Branches, loops and calls, as jumps.

use llzk_dialects::scalar::{IntOp, ScalarOp, Sort};
use llzk_ir::Span;
use llzk_ir::field::Felt;

use super::{Compiler, Locals, Place, Places};
use crate::code::{Call, ControlKind, FunctionId, Reg, Region};
use crate::kernel::{Label, Op, Register, Scalar};
use crate::machine::{Frame, ScopeId};
use crate::types::Ty;
use crate::value::Value;

/// A function that has been compiled. None recurs, so each has registers of its own.
#[derive(Clone)]
pub(super) struct Callee {
    entry: Label,
    params: Places,
    results: Places,
}

impl Compiler<'_, '_> {
    pub(super) fn control(&mut self, kind: &ControlKind) -> Option<Places> {
        match kind {
            ControlKind::Once(body) => self.region(body, Places::new()),
            ControlKind::If { condition, arms } => self
                .branch(self.scalar(*condition)?, |this, taken| {
                    this.region(&arms[usize::from(!taken)], Places::new())
                }),
            ControlKind::For { bounds, inits, body } => self.count(*bounds, inits, body),
            ControlKind::While { inits, resumed, before, after } => {
                let inits = self.places(inits)?;
                let first = if *resumed { inits } else { self.region(before, inits)? };
                self.repeat(first, |this, carried| {
                    let values = this.region(after, carried)?;
                    this.region(before, values)
                })
            }
            ControlKind::Quantify { .. } => None,
        }
    }

    pub(super) fn branch(
        &mut self,
        condition: Scalar,
        mut arm: impl FnMut(&mut Self, bool) -> Option<Places>,
    ) -> Option<Places> {
        let to_else = self.reserve()?;
        let yielded = self.conditionally(|this| arm(this, true))?;
        let results = self.fresh_like(&yielded)?;
        self.assign(&results, yielded)?;
        let to_end = self.reserve()?;
        self.patch(to_else, |target| Op::JumpIf { condition, is: false, target });
        let yielded = self.conditionally(|this| arm(this, false))?;
        self.assign(&results, yielded)?;
        self.patch(to_end, Op::Jump);
        Some(results)
    }

    fn count(&mut self, bounds: [Reg; 3], inits: &[Reg], body: &Region) -> Option<Places> {
        let first = self.locals.places[bounds[0]]?;
        let Ty::Scalar(Sort::Int(width)) = self.machine.types[first.1] else { return None };
        let [Some(lower), Some(upper), Some(step)] = bounds.map(|bound| self.scalar(bound)) else {
            return None;
        };
        let (int, zero) = (|op| ScalarOp::Int(op, width), self.constant(Felt::ZERO));
        let advances = self.binary(int(IntOp::LtS), zero, step)?;
        self.emit(Op::Assert(advances))?;
        let enters = self.binary(int(IntOp::LtS), lower, upper)?;
        let first = [vec![self.typed(enters, Sort::BOOL), first], self.places(inits)?].concat();
        let results = self.repeat(first, |this, carried| {
            let Place(Register::Scalar(counter), ty) = carried[0] else { return None };
            let yielded = this.region(body, carried)?;
            // The distance is exact as an unsigned number, while the next count may overflow.
            let left = this.binary(int(IntOp::Sub), upper, counter)?;
            let again = this.binary(ScalarOp::Lt, step, left)?;
            let next = Register::Scalar(this.binary(int(IntOp::Add), counter, step)?);
            Some([vec![this.typed(again, Sort::BOOL), Place(next, ty)], yielded].concat())
        })?;
        Some(results[1..].to_vec())
    }

    /// A loop. `first` and what `body` gives are whether to run it, and then the carried values.
    fn repeat(
        &mut self,
        first: Places,
        body: impl FnOnce(&mut Self, Places) -> Option<Places>,
    ) -> Option<Places> {
        let (&Place(Register::Scalar(enters), _), inits) = first.split_first()? else {
            return None;
        };
        let carried = self.fresh_like(inits)?;
        self.assign(&carried, inits.to_vec())?;
        let (to_end, start) = (self.reserve()?, self.here());
        let mut next = self.conditionally(|this| body(this, carried.clone()))?;
        let flag = self.apart_from(&carried, *next.first()?)?;
        let Place(Register::Scalar(condition), _) = flag else { return None };
        self.assign(&carried, next.split_off(1))?;
        self.emit(Op::JumpIf { condition, is: true, target: start })?;
        self.patch(to_end, |target| Op::JumpIf { condition: enters, is: false, target });
        Some(carried)
    }

    /// Compiles code that may not run, so that nothing after it reuses its results.
    fn conditionally<T>(&mut self, compile: impl FnOnce(&mut Self) -> T) -> T {
        let known = self.locals.computed.len();
        let compiled = compile(self);
        self.locals.computed.truncate(known);
        compiled
    }

    pub(super) fn call(&mut self, call: &Call) -> Option<Places> {
        let args = self.places(&call.args)?;
        let models: Vec<_> = args.iter().map(|arg| Value::Blank(arg.1, Span::UNKNOWN)).collect();
        let frame = Frame { registers: Vec::new(), scope: self.locals.scope };
        let scope = call.maps.is_empty().then(|| self.machine.bind(&frame, call, &models))?.ok()?;
        let key = (call.callee, scope, args.iter().map(|arg| arg.1).collect());
        let callee = match self.callees.get(&key) {
            Some(compiled) => compiled.clone()?,
            None => {
                self.callees.insert(key.clone(), None);
                let callee = self.function(call.callee, scope, &args)?;
                self.callees.insert(key, Some(callee.clone()));
                callee
            }
        };
        let copies = args.into_iter().map(|arg| self.copy(arg)).collect::<Option<_>>()?;
        self.assign(&callee.params, copies)?;
        self.emit(Op::Call(callee.entry))?;
        callee.results.into_iter().map(|result| self.copy(result)).collect()
    }

    fn function(&mut self, id: FunctionId, scope: ScopeId, args: &[Place]) -> Option<Callee> {
        let body = Some(&self.machine.code.functions[id].body).filter(|body| !body.is_empty())?;
        let (over, entry, params) = (self.reserve()?, self.here(), self.fresh_like(args)?);
        let caller = std::mem::replace(&mut self.locals, Locals::new(scope));
        let results = self.region(body, params.clone())?;
        self.locals = caller;
        self.emit(Op::Return)?;
        self.patch(over, Op::Jump);
        Some(Callee { entry, params, results })
    }

    fn here(&self) -> Label {
        Label(self.kernel.code.len() as u32)
    }

    /// Room for a jump to code that is not there yet.
    fn reserve(&mut self) -> Option<Label> {
        let at = self.here();
        self.emit(Op::Return).map(|()| at)
    }

    /// Fills in a jump to here.
    fn patch(&mut self, at: Label, jump: impl FnOnce(Label) -> Op) {
        self.kernel.code[at.0 as usize] = jump(self.here());
    }
}
