//! Struct instances: evaluating each once, and using it as a child of others.
//!
//! A call to `@compute` is first assumed to make a regular [`Child`]. If the parent then uses it
//! in any other way, the parent is evaluated again with that struct inlined, which is always right.

use std::rc::Rc;

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap};
use indexmap::IndexMap;
use llzk_dialects::builtin::Module;
use llzk_dialects::scalar::Sort;
use llzk_ir::{Diagnostic, Ir, Span};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::trace::Routines;
use super::{Machine, Phase, ScopeId, Trace, Unit};
use crate::circuit::{Child, Circuit, Effect, Input, Instance, InstanceId, Part};
use crate::code::{FunctionId, Main, StructId, decode};
use crate::error::{Error, Kind, Result};
use crate::graph::{EffectId, Node, NodeId};
use crate::limits::Limits;
use crate::options::Options;
use crate::shape::{ComponentId, Entry, Run, Shape};
use crate::types::{Ty, TyId};
use crate::value::{Aggregate, Identity, Value, Values};

/// Evaluates the main struct of a verified module.
pub fn elaborate(
    ir: &Ir,
    module: Module,
    options: &Options,
) -> std::result::Result<Circuit, Diagnostic> {
    let (code, main) = decode(ir, module, options)?;
    let mut machine = Machine::new(&code, options.limits);
    let (key, inputs) = machine.enter_main(&main).map_err(Error::diagnostic)?;
    let main = machine.evaluate(key, true).map_err(Error::diagnostic)?;
    let Library { instances, warnings, .. } = std::mem::take(&mut machine.library);
    let warnings = warnings.into_values().collect();
    Ok(Circuit {
        field: code.field,
        instances,
        main,
        inputs,
        hints: machine.into_hints(),
        warnings,
    })
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub def: StructId,
    pub scope: ScopeId,
    pub inputs: smallvec::SmallVec<[TyId; 4]>,
}

#[derive(Default)]
pub struct Library {
    pub instances: PrimaryMap<InstanceId, Instance>,
    pub warnings: IndexMap<Span, Diagnostic, FxBuildHasher>,
    interfaces: PrimaryMap<InstanceId, Interface>,
    /// `None` for an instance that must be inlined, or is being evaluated.
    by_key: FxHashMap<Key, Option<InstanceId>>,
    depth: usize,
}

/// An instance as its parents see it.
struct Interface {
    key: Key,
    /// The struct value, with each output as the node whose id is its position.
    view: Value,
}

impl Machine<'_> {
    pub(super) fn enter_main(&mut self, main: &Main) -> Result<(Key, Vec<Input>)> {
        self.span = main.span;
        let ty = {
            let outside = self.scope(None, Box::default());
            self.resolve(outside, main.ty)?
        };
        let (def, scope) = self.struct_scope(ty)?;
        let compute = &self.code.functions[self.functions_of(def)?.0];
        self.span = compute.span;
        let mut key = Key { def, scope, inputs: Default::default() };
        let mut inputs = Vec::new();
        for (&ty, input) in compute.params.iter().zip(&main.inputs) {
            let ty = self.resolve(scope, ty)?;
            self.checked_size(ty)?;
            let shape = self.input_shape(ty).ok_or_else(|| {
                self.refuse(format!(
                    "main's input `{}` must be field elements, in a known number",
                    input.name
                ))
            })?;
            key.inputs.push(ty);
            inputs.push(Input { name: input.name.clone(), public: input.public, shape });
        }
        Ok((key, inputs))
    }

    pub(super) fn functions_of(&self, def: StructId) -> Result<(FunctionId, FunctionId)> {
        let def = &self.code.structs[def];
        def.functions.ok_or_else(|| {
            self.refuse(format!("`@{}` needs a `@compute` and a `@constrain` function", def.name))
        })
    }

    /// `None` unless the type is field elements in a known number.
    fn input_shape(&self, ty: TyId) -> Option<Shape> {
        Some(match &self.types[ty] {
            Ty::Scalar(Sort::Felt) => Shape::Signal,
            Ty::Array(_, element) => Shape::Array(vec![Run {
                count: self.length(ty).ok()? as u32,
                shape: self.input_shape(*element)?,
            }]),
            Ty::Pod(records) => {
                let entry = |(name, ty): &(_, _)| {
                    Some(Entry {
                        name: Clone::clone(name),
                        public: true,
                        shape: self.input_shape(*ty)?,
                    })
                };
                Shape::Pod(records.iter().map(entry).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    /// The value of a call to `@compute`, unless it must be inlined.
    pub(super) fn compute_child(
        &mut self,
        def: StructId,
        scope: ScopeId,
        args: &[Value],
    ) -> Result<Option<Value>> {
        if self.trace.phase != Phase::Compute
            || !matches!(self.trace.unit, Unit::Instance(_))
            || self.trace.is_guarded()
            || self.trace.inlined.contains(&def)
        {
            return Ok(None);
        }
        let key = Key { def, scope, inputs: args.iter().map(|arg| self.type_of(arg)).collect() };
        let Some(instance) = self.child_instance(&key)? else { return Ok(None) };

        let computed_from = self.flatten_args(args, &key.inputs)?;
        let outputs = self.library.instances[instance].outputs.len();
        self.charge(10 + outputs as u64)?;
        self.trace.extra_weight += computed_from.len() as u64 / 2;
        let (id, first) = self.trace.record(outputs, |first_result| {
            let (component, constrained_on) = (ComponentId::ITSELF, Box::default());
            Effect::Child(Child {
                instance,
                component,
                first_result,
                computed_from,
                constrained_on,
            })
        });
        Ok(Some(stamp(&self.library.interfaces[instance].view, first, Identity::Child(id))))
    }

    fn flatten_args(&mut self, args: &[Value], types: &[TyId]) -> Result<Box<[NodeId]>> {
        let mut nodes = Vec::new();
        args.iter().zip(types).try_for_each(|(arg, &ty)| self.flatten(arg, ty, &mut nodes))?;
        Ok(nodes.into())
    }

    fn child_instance(&mut self, key: &Key) -> Result<Option<InstanceId>> {
        if let Some(&known) = self.library.by_key.get(key) {
            return Ok(known);
        }
        self.library.by_key.insert(key.clone(), None);
        if key.inputs.iter().any(|&ty| self.input_shape(ty).is_none()) {
            return Ok(None);
        }
        let span = self.span;
        let instance = match self.evaluate(key.clone(), false) {
            Err(error) if error.kind() == Kind::Limit => return Err(error),
            // The caller may know values that make it work. If not, inlining meets the same error.
            outcome => outcome.ok(),
        };
        self.span = span;
        self.library.by_key.insert(key.clone(), instance);
        Ok(instance)
    }

    pub(super) fn constrain_child(
        &mut self,
        def: StructId,
        id: EffectId,
        args: &[Value],
    ) -> Result<()> {
        let Effect::Child(child) = &self.trace.effects[id] else { return Ok(()) };
        let instance = child.instance;
        let types = self.library.interfaces[instance].key.inputs.clone();
        let nodes = self.flatten_args(args, &types).ok();

        let Trace { effects, graph, constrained, .. } = &mut self.trace;
        let Effect::Child(child) = &mut effects[id] else { return Ok(()) };
        let callee = &self.library.instances[instance];
        let is_regular = nodes.is_some_and(|nodes| {
            child.constrained_on = nodes;
            // Only inlining shows whether a quotient that the child folds away reaches a constraint.
            let mut args = child.constrained_on.iter().zip(&callee.input_is_constrained);
            args.all(|(&arg, &is_constrained)| is_constrained || !graph.has_conditions(arg))
                && child.constrained_on.len() == child.computed_from.len()
                && child.constrained_args(callee).all(|(position, arg)| {
                    // A constant can make a branch or a comparison cheaper, or possible at all.
                    (callee.is_polynomial || graph.value(arg).is_none())
                        && graph.honest(arg) == child.computed_from[position]
                })
        });
        if !(constrained.insert(id) && is_regular) || self.trace.is_guarded() {
            self.trace.irregular.insert(def);
        }
        Ok(())
    }

    fn evaluate(&mut self, key: Key, is_main: bool) -> Result<InstanceId> {
        if self.library.depth >= Limits::COMPONENT_DEPTH {
            return Err(self.too_deep());
        }
        let parent_weight = self.trace.weight();
        self.budget.nodes += parent_weight;
        self.library.depth += 1;
        let outcome = match self.evaluate_with(&key, is_main, Routines::Allowed) {
            // A routine's results are not known, and unrolled they may be. If they are not needed,
            // unrolling only runs into the same error again, or into a limit on its way there.
            Err(Failed { error, routines: Routines::Chosen }) if error.kind() != Kind::Limit => {
                self.evaluate_with(&key, is_main, Routines::Forbidden).map_err(|_| error)
            }
            outcome => outcome.map_err(|failed| failed.error),
        };
        self.library.depth -= 1;
        self.budget.nodes -= parent_weight;
        outcome
    }

    /// Evaluates an instance again for as long as that shows more structs whose children must be
    /// inlined. Each round adds at least one, and there are only so many structs.
    fn evaluate_with(
        &mut self,
        key: &Key,
        is_main: bool,
        routines: Routines,
    ) -> std::result::Result<InstanceId, Failed> {
        let mut inlined = FxHashSet::default();
        loop {
            let fresh = Trace { inlined, ..Trace::new(self.field, Unit::Instance(routines)) };
            let parent = std::mem::replace(&mut self.trace, fresh);
            let attempt = self.attempt(key, is_main);
            let mut trace = std::mem::replace(&mut self.trace, parent);
            match attempt.as_ref().map_err(Error::kind) {
                Err(Kind::Inline(def)) => drop(trace.irregular.insert(def)),
                Err(Kind::Limit) => trace.irregular.clear(),
                _ => {}
            }
            inlined = std::mem::take(&mut trace.inlined);
            if trace.irregular.is_subset(&inlined) {
                let routines = if let Unit::Instance(used) = trace.unit { used } else { routines };
                let published =
                    attempt.and_then(|attempt| self.publish(key.clone(), trace, attempt));
                return published.map_err(|error| Failed { error, routines });
            }
            inlined.extend(trace.irregular);
        }
    }

    #[cold]
    pub(super) fn too_deep(&self) -> Error {
        self.error(
            Kind::Limit,
            format!("subcomponents nest more than {} deep", Limits::COMPONENT_DEPTH),
        )
    }

    /// Raises the limits to suit the size that an instance declares.
    pub(super) fn make_room_for(&mut self, key: &Key) -> Result<()> {
        let own_type =
            self.types.intern(Ty::Struct(key.def, self.templates.scopes[key.scope].args.clone()));
        let mut declared = self.checked_size(own_type)?;
        for &ty in &key.inputs {
            declared += self.checked_size(ty)?;
        }
        self.budget.signals = self.budget.signals.max(declared);
        Ok(())
    }

    fn attempt(&mut self, key: &Key, is_main: bool) -> Result<Attempt> {
        let (compute, constrain) = self.functions_of(key.def)?;
        self.span = self.code.structs[key.def].span;
        self.make_room_for(key)?;

        let mut inputs = Vec::new();
        let mut next_input = |this: &mut Self, sort| {
            inputs.push(this.trace.graph.push(Node::Input(inputs.len() as u32)));
            Value::Node(sort, inputs[inputs.len() - 1])
        };
        let mut args: Values = key
            .inputs
            .iter()
            .map(|&ty| self.assemble(ty, &mut next_input))
            .collect::<Result<_>>()?;

        let computed = self.invoke(&self.code.functions[compute], key.scope, args.clone())?;
        self.span = self.code.structs[key.def].span;
        let (signals, shape) = self.declare(computed.first().unwrap_or(&Value::EMPTY), is_main)?;
        let mut outputs = Vec::new();
        let view = self.export(&signals, key.def, is_main, &mut outputs)?;

        self.trace.phase = Phase::Constrain;
        args.insert(0, signals);
        self.invoke(&self.code.functions[constrain], key.scope, args)?;
        self.find_unused_children();
        Ok(Attempt { inputs, outputs, shape, view })
    }

    /// Marks the children that were not stored, or not constrained.
    fn find_unused_children(&mut self) {
        let Trace { effects, parts, constrained, irregular, .. } = &mut self.trace;
        let mut stored = EntitySet::new();
        stored.extend(
            parts
                .iter()
                .filter_map(|part| if let Part::Child(id) = part { Some(*id) } else { None }),
        );
        for (id, effect) in effects.iter() {
            if let Effect::Child(child) = effect
                && !(stored.contains(id) && constrained.contains(id))
            {
                irregular.insert(self.library.interfaces[child.instance].key.def);
            }
        }
    }

    pub(super) fn definition_of(&self, child: InstanceId) -> StructId {
        self.library.interfaces[child].key.def
    }

    fn publish(&mut self, key: Key, trace: Trace, attempt: Attempt) -> Result<InstanceId> {
        self.budget.nodes += trace.weight();
        let def = &self.code.structs[key.def];
        let mut instance = Instance {
            name: def.name.clone(),
            span: def.span,
            graph: trace.graph,
            inputs: attempt.inputs,
            input_is_constrained: Vec::new(),
            is_polynomial: false,
            parts: trace.parts,
            declarations: trace.declarations,
            shape: attempt.shape,
            outputs: attempt.outputs,
            effects: trace.effects,
            constraints: trace.constraints,
        };
        instance
            .analyse(&self.library.instances)
            .map_err(|refusal| Error::new(Kind::Refusal, refusal))?;
        self.library.interfaces.push(Interface { key, view: attempt.view });
        Ok(self.library.instances.push(instance))
    }
}

/// An error, and what had become of the choice of routines when it happened.
struct Failed {
    error: Error,
    routines: Routines,
}

struct Attempt {
    inputs: Vec<NodeId>,
    outputs: Vec<NodeId>,
    shape: Shape,
    view: Value,
}

/// An interface's view with its outputs numbered from `first`.
fn stamp(view: &Value, first: NodeId, identity: Identity) -> Value {
    match view {
        Value::Node(sort, position) => Value::Node(*sort, first.offset(position.index())),
        Value::Aggregate(aggregate) => {
            let items: Vec<Value> =
                aggregate.items.iter().map(|item| stamp(item, first, Identity::None)).collect();
            Value::Aggregate(Rc::new(Aggregate { ty: aggregate.ty, identity, items: items.into() }))
        }
        other => other.clone(),
    }
}
