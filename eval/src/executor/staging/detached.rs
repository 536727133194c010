//! Functions that are compiled apart from any circuit, for a caller that fixes how values travel.
//! Stored programs of an earlier format have these.

use std::rc::Rc;

use llzk_dialects::scalar::Sort;
use llzk_ir::field::Felt;

use super::{Interface, Staging};
use crate::builder::{Builder, Unit};
use crate::circuit::RequiredBy;
use crate::code::{Code, Function, TemplateId};
use crate::error::Result;
use crate::executor::{Executor, environment};
use crate::graph::NodeId;
use crate::hints::{Hints, Holds, Passed, RoutineId};
use crate::limits::Limits;
use crate::types::{Arg, TyId};
use crate::value::{Value, Values, new_object};

/// The routine takes each port. It gives each written port, and then each result.
pub struct Detached {
    pub function: Function,
    pub template: Option<TemplateId>,
    pub template_args: Box<[Arg]>,
    pub ports: Vec<Port>,
    /// The port of each of the function's arguments.
    pub args: Vec<usize>,
    pub results: Vec<Returned>,
}

/// A value that travels as its scalars, or as one array.
#[derive(Clone, Copy)]
pub struct Carried {
    pub ty: TyId,
    pub is_packed: bool,
}

pub struct Port {
    pub value: Carried,
    pub is_written: bool,
}

pub enum Returned {
    Nothing,
    Value(Carried),
    /// A value, after its identity: 0 if it is new, or else 1 more than its position among the ports
    /// followed by the results.
    Object(Carried),
}

/// Makes a routine of each function. One that cannot be evaluated fails if it is called.
pub fn stage_detached(
    code: &Code,
    limits: Limits,
    signals: u64,
    all: &[Detached],
) -> (Hints, Vec<RoutineId>) {
    let (mut env, mut staging) = (environment(code, limits), Staging::default());
    env.budget.make_room_for(signals);
    let mut executor = Executor::new(&mut env, &mut staging, Unit::Computation);
    let routines = all.iter().map(|detached| executor.stage_detached(detached)).collect();
    (staging.into_hints(&env), routines)
}

impl<'code> Executor<'_, 'code> {
    fn stage_detached(&mut self, detached: &'code Detached) -> RoutineId {
        self.builder.env.span = detached.function.span;
        let id = self.staging.reserve(self.builder.env.field, self.builder.env.span);
        let traced = self.trace_routine(&[], |this, _| {
            let mut routine = Interface { inputs: Vec::new(), outputs: Vec::new(), is_loop: false };
            if let Err(error) = this.run_detached(detached, &mut routine) {
                let failure = error.diagnostic();
                this.builder.trace.guard = NodeId::ONE;
                this.builder.trace.require(
                    NodeId::ZERO,
                    RequiredBy::Assertion,
                    &failure.message,
                    failure.span,
                );
            }
            Ok(routine)
        });
        if let Ok((routine, trace)) = traced {
            self.staging.publish(self.builder.env, id, trace, routine);
        }
        id
    }

    fn run_detached(&mut self, detached: &'code Detached, routine: &mut Interface) -> Result<()> {
        let mut values = Values::new();
        for &Port { value: Carried { ty, is_packed }, is_written } in &detached.ports {
            self.builder.env.checked_size(ty)?;
            let value = match is_packed {
                true => Value::Kept(ty, self.builder.trace.take(Holds::Array, &mut routine.inputs)),
                false => self.builder.assemble(ty, &mut |builder, sort| {
                    Value::Node(sort, builder.trace.take(Holds::Scalar(sort), &mut routine.inputs))
                })?,
            };
            values.push(if is_written { Value::Object(new_object(value)) } else { value });
        }
        let scope = self.builder.env.scope(detached.template, detached.template_args.clone());
        let args = detached.args.iter().map(|&port| values[port].clone()).collect();
        let results = self.run_function(&detached.function, scope, args)?;

        for (port, value) in detached.ports.iter().zip(&values).filter(|(port, _)| port.is_written)
        {
            give(&mut self.builder, value, port.value, &mut routine.outputs)?;
        }
        for (returned, result) in detached.results.iter().zip(results) {
            if let Returned::Object(_) = returned {
                let node = position_among(&mut self.builder, &result, &values);
                routine.outputs.push(Passed { node, holds: Holds::Scalar(Sort::INDEX) });
            }
            if let Returned::Value(carried) | Returned::Object(carried) = *returned {
                give(&mut self.builder, &result, carried, &mut routine.outputs)?;
            }
            values.push(result);
        }
        Ok(())
    }
}

fn give(
    builder: &mut Builder,
    value: &Value,
    Carried { ty, is_packed }: Carried,
    outputs: &mut Vec<Passed>,
) -> Result<()> {
    let content = builder.load(value, &[])?;
    if is_packed {
        return builder
            .pack(&content, ty)
            .map(|node| outputs.push(Passed { node, holds: Holds::Array }));
    }
    builder.for_each_scalar(&content, ty, &mut |builder, scalar| {
        builder
            .stored_node(scalar)
            .map(|node| outputs.push(Passed { node, holds: Holds::Scalar(Sort::Felt) }))
    })
}

/// 1 more than the position of the first of `earlier` that is the same object, or 0.
fn position_among(builder: &mut Builder, value: &Value, earlier: &[Value]) -> NodeId {
    let Value::Object(object) = value else { return NodeId::ZERO };
    let ours = builder.alternatives(NodeId::ONE, object);
    earlier.iter().enumerate().rfold(NodeId::ZERO, |later, (position, other)| {
        let Value::Object(other) = other else { return later };
        let theirs = builder.alternatives(NodeId::ONE, other);
        let is_same = builder.any_pair(&ours, &theirs, Rc::ptr_eq);
        let number = builder.trace.graph.constant(Felt::from(position as u64 + 1));
        builder.trace.graph.select(is_same, number, later)
    })
}
