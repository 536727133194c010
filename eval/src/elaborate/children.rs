//! Using instances as the children of another.
//!
//! A call to `@compute` is first assumed to make a regular [`Child`]. If the parent then uses it
//! in any other way, the parent is evaluated again with that struct inlined, which is always right.

use std::rc::Rc;

use cranelift_entity::{EntityRef, EntitySet};
use rustc_hash::FxHashSet;

use super::key::Key;
use super::{Elaborator, Library};
use crate::builder::{Builder, Phase, Trace};
use crate::circuit::{Child, Effect};
use crate::code::StructId;
use crate::env::ScopeId;
use crate::error::Result;
use crate::executor::Staging;
use crate::graph::{EffectId, NodeId};
use crate::shape::ComponentId;
use crate::types::TyId;
use crate::value::{Aggregate, Identity, Value};

/// The children of one attempt at an instance.
pub struct Children<'a> {
    library: &'a mut Library,
    /// The structs whose calls are not made children.
    inlined: &'a FxHashSet<StructId>,
    /// The structs that turned out to need inlining, which takes another attempt.
    irregular: FxHashSet<StructId>,
    /// The children that are in a member.
    stored: EntitySet<EffectId>,
    /// The children whose `@constrain` has been called.
    constrained: EntitySet<EffectId>,
}

impl<'a> Children<'a> {
    pub(super) fn new(library: &'a mut Library, inlined: &'a FxHashSet<StructId>) -> Self {
        let (irregular, stored, constrained) = Default::default();
        Self { library, inlined, irregular, stored, constrained }
    }

    /// The value of a call to `@compute`, unless it must be inlined.
    pub fn compute(
        &mut self,
        builder: &mut Builder,
        staging: &mut Staging,
        def: StructId,
        scope: ScopeId,
        args: &[Value],
    ) -> Result<Option<Value>> {
        let Builder { env, trace } = builder;
        if trace.phase != Phase::Compute || trace.is_guarded() || self.inlined.contains(&def) {
            return Ok(None);
        }
        let key = Key { def, scope, inputs: args.iter().map(|arg| env.type_of(arg)).collect() };
        let (span, waiting) = (env.span, trace.weight());
        env.budget.hold(waiting);
        let instance = Elaborator { env, staging, library: self.library }.child_instance(&key);
        env.budget.release(waiting);
        let Some(instance) = instance? else { return Ok(None) };

        let computed_from = flatten_args(builder, args, &key.inputs)?;
        let outputs = self.library.instances[instance].outputs.len();
        builder.charge(10 + outputs as u64)?;
        builder.trace.extra_weight += computed_from.len() as u64 / 2;
        let (id, first) = builder.trace.record(outputs, |first_result| {
            let (component, constrained_on) = (ComponentId::ITSELF, Box::default());
            Effect::Child(Child {
                instance,
                component,
                span,
                first_result,
                computed_from,
                constrained_on,
            })
        });
        Ok(Some(stamp(&self.library.exports[instance].view, first, Identity::Child(id))))
    }

    /// Notes that a child is in a member, which is `exposed` if it is an output of the whole circuit.
    pub(super) fn store(
        &mut self,
        trace: &mut Trace,
        id: EffectId,
        component: ComponentId,
        exposed: bool,
    ) {
        if let Effect::Child(child) = &mut trace.effects[id] {
            child.component = component;
        }
        if !self.stored.insert(id) || exposed {
            self.irregular.insert(self.definition(trace, id));
        }
    }

    /// Notes a call to a child's `@constrain`.
    pub fn constrain(
        &mut self,
        builder: &mut Builder,
        def: StructId,
        id: EffectId,
        args: &[Value],
    ) {
        let Effect::Child(child) = &builder.trace.effects[id] else { return };
        let instance = child.instance;
        let nodes = flatten_args(builder, args, &self.library.exports[instance].key.inputs).ok();

        let Trace { effects, graph, .. } = &mut builder.trace;
        let Effect::Child(child) = &mut effects[id] else { return };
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
        if !(self.constrained.insert(id) && is_regular) || builder.trace.is_guarded() {
            self.irregular.insert(def);
        }
    }

    /// Marks the children that were not stored, or not constrained.
    pub(super) fn find_unused(&mut self, trace: &Trace) {
        for (id, effect) in &trace.effects {
            if matches!(effect, Effect::Child(_))
                && !(self.stored.contains(id) && self.constrained.contains(id))
            {
                self.irregular.insert(self.definition(trace, id));
            }
        }
    }

    pub(super) fn definition(&self, trace: &Trace, id: EffectId) -> StructId {
        match &trace.effects[id] {
            Effect::Child(child) => self.library.exports[child.instance].key.def,
            _ => unreachable!("{id} is not a child"),
        }
    }

    pub(super) fn into_irregular(self) -> FxHashSet<StructId> {
        self.irregular
    }
}

fn flatten_args(builder: &mut Builder, args: &[Value], types: &[TyId]) -> Result<Box<[NodeId]>> {
    let mut nodes = Vec::new();
    args.iter().zip(types).try_for_each(|(arg, &ty)| builder.flatten(arg, ty, &mut nodes))?;
    Ok(nodes.into())
}

/// An export's view with its outputs numbered from `first`.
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
