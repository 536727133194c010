//! Long arrays that are kept whole until the witness is computed.
//!
//! An index that depends on a signal turns into an operation on every element, and a hint takes and
//! gives every element too. Once an instance has spent enough on that, its long arrays of scalars
//! stay with the [`Interpreter`](super::Interpreter) instead. The graph then has a *handle* for each
//! version of such an array, and a hint for each access. Handle 0 is an array of zeros.

use std::rc::Rc;

use llzk_dialects::scalar::{ScalarOp, Sort};
use llzk_ir::field::Felt;
use rustc_hash::FxHashMap;

use super::{Machine, Phase};
use crate::circuit::{Effect, Hint};
use crate::error::Result;
use crate::graph::NodeId;
use crate::hints::{Access, AccessKind};
use crate::types::{Arg, Ty, TyId};
use crate::value::{Aggregate, Step, Value};

/// What an instance spends on single elements before it keeps arrays whole.
const ALLOWANCE: u64 = 1 << 20;
/// What one version of an array weighs while the witness is computed, in nodes.
const VERSION_WEIGHT: u64 = 32;

/// A use of all of an array's elements.
#[derive(Clone, Copy)]
pub enum Spread {
    Read,
    Write,
    Port,
}

impl Spread {
    /// The length from which a handle can be better, and the cost of each element without one.
    /// Hints on scalars run as kernels, so a port must be longer.
    fn terms(self) -> (u64, u64) {
        match self {
            Self::Read => (32, 1),
            Self::Write => (32, 16),
            Self::Port => (257, 4),
        }
    }
}

/// The kept arrays of the instance being evaluated.
#[derive(Default)]
pub struct Handles {
    spent: u64,
    /// By address, which the `Rc` beside each handle holds on to.
    of_arrays: FxHashMap<*const Aggregate, (Rc<Aggregate>, NodeId)>,
    /// By type too, since the zeros of every type share a handle.
    unpacked: FxHashMap<(TyId, NodeId), Rc<Aggregate>>,
    made: Vec<NodeId>,
    /// A result of each hint that takes a handle.
    pub users: Vec<NodeId>,
}

/// The kept arrays while the witness is computed.
#[derive(Default)]
pub struct Versions {
    by_handle: FxHashMap<Felt, Value>,
    count: u64,
}

impl Machine<'_> {
    /// Whether `ty` is an array of scalars that is long enough to keep.
    pub(super) fn is_long(&self, ty: TyId, spread: Spread) -> bool {
        matches!(self.types[ty], Ty::Array(Arg::Int(len), element)
            if len >= spread.terms().0 as i64 && matches!(self.types[element], Ty::Scalar(_)))
    }

    /// Whether to use a handle for this. If not, it counts against the allowance.
    pub(super) fn keeps(&mut self, array: &Value, spread: Spread) -> bool {
        let ty = self.type_of(array);
        if self.trace.phase != Phase::Compute || !self.is_long(ty, spread) {
            return false;
        }
        self.trace.handles.spent += spread.terms().1 * self.length(ty).unwrap_or(0) as u64;
        self.trace.handles.spent > ALLOWANCE
    }

    /// Whether an access at `step` goes through a handle. An array that has one keeps it up to date.
    #[inline]
    pub(super) fn is_kept_at(&mut self, array: &Value, step: Step, spread: Spread) -> bool {
        let ty = match (array, step) {
            (_, Step::Signal(_)) => return self.keeps(array, spread),
            _ if self.trace.handles.spent <= ALLOWANCE => return false,
            (Value::Kept(ty, _), _) => *ty,
            (Value::Aggregate(aggregate), _)
                if self.trace.phase == Phase::Compute
                    && self.trace.handles.of_arrays.contains_key(&Rc::as_ptr(aggregate)) =>
            {
                aggregate.ty
            }
            _ => return false,
        };
        // A known index that is out of bounds takes the usual way to its error.
        matches!((step, self.length(ty)), (Step::At(at), Ok(len)) if at < len as u64)
    }

    pub(super) fn read_kept(&mut self, array: &Value, step: Step) -> Result<Value> {
        let ty = self.type_of(array);
        let element = self.types[ty].items().next().unwrap_or(TyId::FELT);
        let args = vec![self.handle_node(array, ty)?, self.step_node(step)];
        let result = self.access(AccessKind::Read, ty, self.trace.guard, args, 1);
        self.assemble(element, &mut |_, sort| Value::Node(sort, result))
    }

    /// The array with `value` at `step`, when `condition` holds.
    pub(super) fn write_kept(
        &mut self,
        array: &Value,
        step: Step,
        value: &Value,
        condition: NodeId,
    ) -> Result<Value> {
        let ty = self.type_of(array);
        let old = self.handle_node(array, ty)?;
        let args = vec![old, self.step_node(step), self.node(value)?];
        let guard = self.trace.graph.op(ScalarOp::AND, self.trace.guard, condition);
        let new = self.access(AccessKind::Write, ty, guard, args, 1);
        self.trace.handles.made.push(new);
        Ok(Value::Kept(ty, self.trace.graph.select(condition, new, old)))
    }

    pub(super) fn unpack(&mut self, ty: TyId, handle: NodeId) -> Result<Rc<Aggregate>> {
        if let Some(known) = self.trace.handles.unpacked.get(&(ty, handle)) {
            return Ok(Rc::clone(known));
        }
        let first =
            self.access(AccessKind::Unpack, ty, NodeId::ONE, vec![handle], self.length(ty)?);
        let array = self.assemble(ty, &mut Self::results_from(first))?;
        let array = self.open(&array)?;
        self.trace.handles.unpacked.insert((ty, handle), Rc::clone(&array));
        Ok(array)
    }

    pub(super) fn handle_node(&mut self, array: &Value, ty: TyId) -> Result<NodeId> {
        let aggregate = match array {
            Value::Kept(_, handle) => return Ok(*handle),
            Value::Blank(..) => return Ok(NodeId::ZERO),
            _ => self.open(array)?,
        };
        if let Some(known) = self.trace.handles.of_arrays.get(&Rc::as_ptr(&aggregate)) {
            return Ok(known.1);
        }
        let mut scalars = Vec::new();
        self.flatten(array, ty, &mut scalars)?;
        let handle = self.access(AccessKind::Pack, ty, NodeId::ONE, scalars, 1);
        self.trace.handles.made.push(handle);
        self.trace.handles.of_arrays.insert(Rc::as_ptr(&aggregate), (aggregate, handle));
        Ok(handle)
    }

    /// Ends `@compute` with a hint that frees its arrays. Its operands make it run after their users.
    pub(super) fn release_kept(&mut self) {
        let Handles { made, users, .. } = std::mem::take(&mut self.trace.handles);
        if !made.is_empty() {
            let count = self.trace.graph.constant((made.len() as u64).into());
            let args = [vec![count], made, users].concat();
            self.access(AccessKind::Release, TyId::INERT, NodeId::ONE, args, 0);
        }
    }

    /// Records an access, and gives its first result.
    fn access(
        &mut self,
        kind: AccessKind,
        ty: TyId,
        guard: NodeId,
        args: Vec<NodeId>,
        results: usize,
    ) -> NodeId {
        let (span, routine) =
            (self.span, self.routines.access(Access { kind, ty, span: self.span }));
        self.trace.extra_weight += args.len() as u64 / 4;
        let hint = Hint { routine, guard, args: args.into(), results: results as u32, span };
        let (_, first) = self.trace.record(results, |_| Effect::Hint(hint));
        self.trace.handles.users.push(first);
        first
    }

    /// Like [`Self::for_each_scalar`] for a value on its way to or from a hint. With `by_handle`, a
    /// long array is one scalar.
    pub(super) fn send(
        &mut self,
        value: &Value,
        ty: TyId,
        by_handle: bool,
        visit: &mut impl FnMut(&mut Self, &Value) -> Result<()>,
    ) -> Result<()> {
        if !(by_handle && self.is_long(ty, Spread::Port)) {
            return self.for_each_scalar(value, ty, visit);
        }
        let handle = match self.trace.phase {
            Phase::Witness => Value::known(Sort::Felt, self.keep(value, ty)?),
            _ => Value::Node(Sort::Felt, self.handle_node(value, ty)?),
        };
        visit(self, &handle)
    }

    /// The inverse of [`Self::send`].
    pub(super) fn receive(
        &mut self,
        ty: TyId,
        by_handle: bool,
        next: &mut impl FnMut(&mut Self, Sort) -> Value,
    ) -> Result<Value> {
        if !(by_handle && self.is_long(ty, Spread::Port)) {
            return self.assemble(ty, next);
        }
        match next(self, Sort::Felt) {
            Value::Node(_, handle) => {
                self.trace.handles.made.push(handle);
                Ok(Value::Kept(ty, handle))
            }
            handle => Ok(self.version(self.known(&handle)?, ty)),
        }
    }

    /// Runs an access while the witness is computed.
    pub(super) fn run_access(
        &mut self,
        &Access { kind, ty, span }: &Access,
        args: &[Felt],
        results: &mut Vec<Felt>,
    ) -> Result<()> {
        self.span = span;
        let [first, position, value] =
            [0, 1, 2].map(|at| args.get(at).copied().unwrap_or_default());
        let path = [Step::At(position.low_word())];
        let result = match kind {
            AccessKind::Pack => {
                let array = self.assemble(ty, &mut Self::scalars_from(args))?;
                self.keep(&array, ty)?
            }
            AccessKind::Read => {
                let element = self.load(&self.version(first, ty), &path)?;
                self.known(&element)?
            }
            AccessKind::Write => {
                let element = self.types[ty].items().next().unwrap_or(TyId::FELT);
                let element = self.assemble(element, &mut |_, sort| Value::known(sort, value))?;
                let mut array = self.version(first, ty);
                self.update(&mut array, &path, &element, NodeId::ONE)?;
                self.keep(&array, ty)?
            }
            AccessKind::Unpack => return self.emit(&self.version(first, ty), ty, false, results),
            AccessKind::Release => {
                for handle in args.iter().skip(1).take(first.low_word() as usize) {
                    if self.state.versions.by_handle.remove(handle).is_some() {
                        self.budget.nodes -= VERSION_WEIGHT;
                    }
                }
                return Ok(());
            }
        };
        results.push(result);
        Ok(())
    }

    fn keep(&mut self, array: &Value, ty: TyId) -> Result<Felt> {
        let found = self.type_of(array);
        if !self.fits(found, ty) {
            return Err(self.unexpected(array, "an array of another size"));
        }
        self.budget.nodes += VERSION_WEIGHT;
        self.charge(VERSION_WEIGHT)?;
        let Versions { by_handle, count } = &mut self.state.versions;
        *count += 1;
        by_handle.insert((*count).into(), array.clone());
        Ok((*count).into())
    }

    fn version(&self, handle: Felt, ty: TyId) -> Value {
        self.state.versions.by_handle.get(&handle).cloned().unwrap_or(Value::Blank(ty, self.span))
    }
}
