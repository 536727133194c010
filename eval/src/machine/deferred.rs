//! Leaving an instruction to run when the witness is computed.

use std::rc::Rc;

use cranelift_entity::PrimaryMap;
use llzk_dialects::scalar::{ScalarOp, Sort};
use llzk_ir::Span;
use rustc_hash::FxHashMap;

use super::kept::Spread;
use super::{Frame, Machine, Phase, ScopeId};
use crate::circuit::{Effect, Hint};
use crate::code::{ControlKind, End, FunctionId, Instr, Outline, Reg};
use crate::error::Result;
use crate::graph::NodeId;
use crate::hints::{Access, Outlined, Port, Returned, Routine, RoutineId, Signature};
use crate::types::{Ty, TyId};
use crate::value::{Object, Storage, Value, new_object};

#[derive(Default)]
pub struct Routines {
    /// By the instruction's address, which identifies it while the code is borrowed.
    outlines: FxHashMap<*const Instr, Rc<Outline>>,
    ids: FxHashMap<(Site, ScopeId, Signature), RoutineId>,
    accesses: FxHashMap<Access, RoutineId>,
    routines: PrimaryMap<RoutineId, Routine>,
}

/// The instructions that can share a routine.
#[derive(PartialEq, Eq, Hash)]
enum Site {
    Instr(*const Instr),
    /// Plain calls from one place in the source, of which an unrolled loop has many.
    Call(FunctionId, Span),
}

impl Site {
    fn of(instr: &Instr, outline: &Outline) -> Self {
        match instr {
            Instr::Call(call)
                if call.template_args.is_empty()
                    && call.maps.is_empty()
                    && outline.captures.iter().map(|capture| &capture.reg).eq(&call.args) =>
            {
                Self::Call(call.callee, outline.function.span)
            }
            _ => Self::Instr(instr),
        }
    }
}

impl Routines {
    pub fn access(&mut self, access: Access) -> RoutineId {
        *self.accesses.entry(access).or_insert_with(|| self.routines.push(Routine::Access(access)))
    }

    pub fn finish(self) -> PrimaryMap<RoutineId, Routine> {
        self.routines
    }
}

impl<'code> Machine<'code> {
    /// A `while` is outlined as it stands when its condition turns out to depend on signals.
    pub(super) fn outline(&mut self, instr: &'code Instr) -> Rc<Outline> {
        let results = self.results_of(instr);
        let outline = self.routines.outlines.entry(instr).or_insert_with(|| {
            let mut instr = instr.clone();
            if let Instr::Control(control) = &mut instr
                && let ControlKind::While { inits, resumed, before, .. } = &mut control.kind
                && let Some(End::Yield(yielded)) = before.last().map(|block| &block.end)
            {
                (*inits, *resumed) = (yielded.clone(), true);
            }
            Rc::new(Outline::new(self.code, instr, self.span, &results))
        });
        Rc::clone(outline)
    }

    fn results_of(&mut self, instr: &Instr) -> Vec<(Reg, TyId)> {
        match instr {
            Instr::Control(control) => control.results.to_vec(),
            Instr::Call(call) => call.results.to_vec(),
            Instr::ReadGlobal { dst, global } => vec![(*dst, self.code.globals[*global].ty)],
            Instr::Load { dst, .. } => vec![(*dst, TyId::FELT)],
            Instr::ApplyMap { dst, .. } => vec![(*dst, self.types.intern(Ty::Scalar(Sort::INDEX)))],
            _ => Vec::new(),
        }
    }

    /// Records a hint for the instruction. Its results, and the objects that it may write, become
    /// the hint's results.
    pub(super) fn defer(&mut self, frame: &mut Frame, instr: &'code Instr) -> Result<()> {
        let outline = self.outline(instr);
        let mut guard = self.trace.guard;
        match self.trace.phase {
            Phase::Compute => {}
            Phase::Constrain if outline.constrains => {
                return Err(self.refuse(
                    "how often this loop runs depends on a signal, so it cannot state constraints",
                ));
            }
            Phase::Constrain if outline.asserts => self.warn_of_assertion(),
            // Either this is dead code, or a constraint depends on it and is refused.
            Phase::Constrain => guard = NodeId::ZERO,
            Phase::Witness => return Err(self.refuse("this needs a value that is not known")),
        }

        let (mut signature, mut values, mut args) = self.ports(frame, &outline)?;
        let results = self.results_of(instr);
        signature.results = self.returned(frame, instr, &outline, &signature, &results)?;
        let (ports, by_handle) = (signature.ports.clone(), signature.by_handle);
        // A user of handles needs a result, for their release to wait on.
        let count = self.count_results(&signature)?.max(by_handle.into());
        self.trace.extra_weight += args.len() as u64 / 4;

        let hint = Hint {
            routine: self.routine(instr, frame.scope, &outline, &signature),
            guard,
            args: std::mem::take(&mut args).into(),
            results: count as u32,
            span: self.span,
        };
        let (_, first) = self.trace.record(count, |_| Effect::Hint(hint));
        self.trace.handles.users.extend(by_handle.then_some(first));
        let mut next = Self::results_from(first);

        for (port, value) in ports.iter().zip(&values) {
            if let (true, Value::Object(object)) = (port.written, value) {
                let content = self.receive(port.ty, by_handle, &mut next)?;
                self.store(object, &[], &content, NodeId::ONE, false)?;
                self.alternatives(NodeId::ONE, object)
                    .iter()
                    .for_each(|(_, object)| self.lose_elements(object));
            }
        }
        for ((&(dst, _), returned), lineage) in
            results.iter().zip(&signature.results).zip(&outline.lineages)
        {
            frame[dst] = match *returned {
                Returned::Port(port) => values[port as usize].clone(),
                Returned::Value(ty) => self.receive(ty, by_handle, &mut next)?,
                Returned::Object(ty) => {
                    let identity = next(self, Sort::INDEX);
                    let new = new_object(self.receive(ty, by_handle, &mut next)?);
                    let captured =
                        lineage.captures.iter().map(|&capture| signature.args[capture] as usize);
                    let known =
                        captured.chain(lineage.results.iter().map(|result| ports.len() + result));
                    self.identify(&identity, new, known, &values)?
                }
            };
            values.push(self.share(frame, dst));
        }
        Ok(())
    }

    /// Hands out an effect's results in order.
    pub(super) fn results_from(first: NodeId) -> impl FnMut(&mut Self, Sort) -> Value + use<'code> {
        let mut taken = 0;
        move |_, sort| {
            taken += 1;
            Value::Node(sort, first.offset(taken - 1))
        }
    }

    /// The object that `identity` names: one of `values` at the `known` positions, or else `new`.
    fn identify(
        &mut self,
        identity: &Value,
        new: Rc<Object>,
        known: impl Iterator<Item = usize>,
        values: &[Value],
    ) -> Result<Value> {
        let identity = self.node(identity)?;
        let mut choices = vec![(0, new)];
        choices.extend(known.filter_map(|position| match &values[position] {
            Value::Object(object) => Some((position as u64 + 1, Rc::clone(object))),
            _ => None,
        }));
        let graph = &mut self.trace.graph;
        let conditions = choices.into_iter().map(|(number, object)| {
            let number = graph.constant(number.into());
            (graph.op(ScalarOp::Eq, identity, number), object)
        });
        let conditions: Vec<_> = conditions.collect();
        Ok(self.one_of(conditions))
    }

    /// The signature without its results, the value at each port, and the scalars in them.
    fn ports(
        &mut self,
        frame: &mut Frame,
        outline: &Outline,
    ) -> Result<(Signature, Vec<Value>, Vec<NodeId>)> {
        let mut signature = Signature::default();
        let (mut values, mut contents, mut scalars) = (Vec::<Value>::new(), Vec::new(), Vec::new());
        for capture in &outline.captures {
            let value = self.share(frame, capture.reg);
            let is_object = matches!(value, Value::Object(_));
            let port = match values.iter().position(|known| is_object && known.is_identical(&value))
            {
                Some(port) => port,
                None => {
                    let content = self.load(&value, &[])?;
                    let ty = self.type_of(&content);
                    signature.by_handle |= self.keeps(&content, Spread::Port);
                    contents.push(content);
                    signature.ports.push(Port { ty, written: false });
                    values.push(value);
                    values.len() - 1
                }
            };
            signature.ports[port].written |= is_object && capture.shared;
            signature.args.push(port as u32);
        }
        for (port, content) in signature.ports.iter().zip(&contents) {
            self.send(content, port.ty, signature.by_handle, &mut |this, scalar| {
                this.node(scalar).map(|node| scalars.push(node))
            })?;
        }

        // Ports travel as separate values, so a written one must overlap no other.
        let mut owners = FxHashMap::<*const Object, (usize, bool)>::default();
        for (position, (port, value)) in signature.ports.iter().zip(&values).enumerate() {
            let Value::Object(object) = value else { continue };
            for (_, object) in self.alternatives(NodeId::ONE, object) {
                let owner = match &*object.borrow() {
                    Storage::Element { array, .. } => Rc::as_ptr(array),
                    _ => Rc::as_ptr(&object),
                };
                let (first, written) = owners.entry(owner).or_insert((position, false));
                *written |= port.written;
                if *first != position && *written {
                    return Err(self.refuse("this depends on signals, and writes an array that it may know by two names"));
                }
            }
        }
        Ok((signature, values, scalars))
    }

    fn returned(
        &mut self,
        frame: &Frame,
        instr: &Instr,
        outline: &Outline,
        signature: &Signature,
        results: &[(Reg, TyId)],
    ) -> Result<Vec<Returned>> {
        let maps = if let Instr::Call(call) = instr { &call.maps[..] } else { &[] };
        let each = results.iter().zip(&outline.lineages).map(|(&(_, spelled), lineage)| {
            let ports = || lineage.captures.iter().map(|&capture| signature.args[capture]);
            let carried = ports().map(|port| signature.ports[port as usize].ty);
            let ty = std::iter::once(self.instantiate(frame, spelled, maps)?)
                .chain(carried)
                .find(|&ty| self.types.is_complete(ty))
                .ok_or_else(|| {
                    self.refuse(
                        "this depends on signals, and the size or type of a result is not known",
                    )
                })?;
            let is_own = lineage.captures.is_empty() && lineage.results.is_empty();
            Ok(match ports().next() {
                Some(port) if !lineage.may_be_new && ports().all(|other| other == port) => {
                    Returned::Port(port)
                }
                _ if is_own || !self.is_aggregate(ty) => Returned::Value(ty),
                _ => Returned::Object(ty),
            })
        });
        each.collect()
    }

    fn count_results(&mut self, signature: &Signature) -> Result<usize> {
        let mut count =
            signature.results.iter().filter(|result| matches!(result, Returned::Object(_))).count();
        let written = signature.ports.iter().filter(|port| port.written).map(|port| port.ty);
        let returned = signature.results.iter().filter_map(|result| match *result {
            Returned::Port(_) => None,
            Returned::Value(ty) | Returned::Object(ty) => Some(ty),
        });
        for ty in written.chain(returned) {
            self.send(&Value::Blank(ty, self.span), ty, signature.by_handle, &mut |_, _| {
                count += 1;
                Ok(())
            })?;
        }
        Ok(count)
    }

    fn routine(
        &mut self,
        instr: &'code Instr,
        scope: ScopeId,
        outline: &Outline,
        signature: &Signature,
    ) -> RoutineId {
        let Routines { ids, routines, .. } = &mut self.routines;
        *ids.entry((Site::of(instr, outline), scope, signature.clone())).or_insert_with(|| {
            let scope = &self.templates.scopes[scope];
            self.budget.nodes += 8 * u64::from(outline.function.registers);
            routines.push(Routine::Outlined(Box::new(Outlined {
                function: outline.function.clone(),
                template: scope.template,
                template_args: scope.args.clone(),
                signature: signature.clone(),
                kernel: Default::default(),
            })))
        })
    }
}
