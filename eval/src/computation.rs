//! Main's `@compute` specialised to known inputs, with no regard for `@constrain`.
//!
//! Nearly all of it folds. What remains for the witness program is the log, and whatever depends on
//! memory or on a mutable global.

use cranelift_entity::PrimaryMap;
use llzk_dialects::builtin::Module;
use llzk_ir::field::{Felt, Field};
use llzk_ir::{Diagnostic, Ir};

use crate::builder::{Builder, Trace, Unit};
use crate::circuit::{Circuit, Input, Instance};
use crate::code::{Code, Main, Member, decode};
use crate::elaborate::{enter_main, functions_of, make_room_for};
use crate::env::{Nest, Unwritten};
use crate::error::{Error, Result};
use crate::executor::{Executor, Staging, environment};
use crate::graph::NodeId;
use crate::limits::Limits;
use crate::options::Options;
use crate::shape::{Entry, Run, Shape};
use crate::types::{Ty, TyId};
use crate::value::{Value, Values};

/// Which of main's members to report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// The public ones, at every level.
    Public,
    /// Main's public ones, and those marked `signal` in main or in a struct member of it.
    Signals,
    /// Those, and main's other members that are single field elements.
    SignalsAndFelts,
}

/// A main struct that is ready to run.
pub struct Computation {
    code: Code,
    main: Main,
    limits: Limits,
    pub inputs: Vec<Input>,
}

/// What is left of a computation.
pub struct Computed {
    /// Has no inputs and no constraints. Its outputs are the selected members.
    pub circuit: Circuit,
    /// Set if the computation fails. The circuit is then what comes before that.
    pub failure: Option<Diagnostic>,
}

impl Computation {
    pub fn new(
        ir: &Ir,
        module: Module,
        options: &Options,
    ) -> std::result::Result<Self, Diagnostic> {
        let ((code, main), limits) = (decode(ir, module, options)?, options.limits);
        let (_, inputs) =
            enter_main(&mut environment(&code, limits), &main).map_err(Error::diagnostic)?;
        Ok(Self { code, main, limits, inputs })
    }

    pub fn field(&self) -> Field {
        self.code.field
    }

    pub fn on(&self, inputs: &[Felt], unwritten: Unwritten, selection: Selection) -> Computed {
        let (mut env, mut staging) = (environment(&self.code, self.limits), Staging::default());
        env.unwritten = unwritten;
        let mut executor = Executor::new(&mut env, &mut staging, Unit::Computation);
        let (mut outputs, field) = (Vec::new(), self.code.field);
        let shape = compute_main(&mut executor, &self.main, inputs)
            .and_then(|main| report(&mut executor.builder, &main, selection, true, &mut outputs));
        let Trace { graph, effects, .. } = executor.builder.trace;
        let (shape, outputs, failure) = match shape {
            Ok(shape) => (shape, outputs, None),
            Err(error) => (Shape::Nothing, Vec::new(), Some(error.diagnostic())),
        };
        let mut instances = PrimaryMap::new();
        let main = instances.push(Instance {
            name: "".into(),
            title: "".into(),
            span: self.main.span,
            graph,
            inputs: Vec::new(),
            input_is_constrained: Vec::new(),
            is_polynomial: true,
            parts: Vec::new(),
            shape,
            declarations: Vec::new(),
            remarks: Default::default(),
            outputs,
            effects,
            constraints: Vec::new(),
        });
        let (inputs, warnings) = Default::default();
        let circuit =
            Circuit { field, instances, main, inputs, hints: staging.into_hints(&env), warnings };
        Computed { circuit, failure }
    }
}

fn report(
    builder: &mut Builder,
    value: &Value,
    selection: Selection,
    is_main: bool,
    scalars: &mut Vec<NodeId>,
) -> Result<Shape> {
    let ty = builder.env.type_of(value);
    if !builder.env.is_aggregate(ty) {
        return Ok(match builder.env.types[ty] {
            Ty::Scalar(_) => {
                builder.node(value).map(|node| scalars.push(node)).map(|()| Shape::Signal)?
            }
            _ => Shape::Nothing,
        });
    }
    let (aggregate, code) = (builder.open(value)?, builder.env.code);
    builder.charge(aggregate.items.len() as u64)?;
    let (mut runs, mut entries) = (Vec::new(), Vec::new());
    for (position, item) in aggregate.items.iter().enumerate() {
        let name = match &builder.env.types[ty] {
            Ty::Pod(records) => Some(records[position].0.clone()),
            Ty::Struct(def, _) => {
                let member = &code.structs[*def].members[position];
                builder.env.span = member.span;
                if !is_selected(builder, member, selection, is_main) {
                    continue;
                }
                Some(member.name.clone())
            }
            _ => None,
        };
        let shape = builder.nest(|builder| report(builder, item, selection, false, scalars))?;
        match name {
            // A subcomponent appears only as the way to its signals.
            Some(_)
                if selection != Selection::Public
                    && matches!(&shape, Shape::Struct { members, .. } if members.is_empty()) => {}
            Some(name) => entries.push(Entry { name, public: true, shape }),
            None => Run::push(&mut runs, shape),
        }
    }
    Ok(match builder.env.types[ty] {
        Ty::Struct(def, _) => {
            Shape::Struct { name: code.structs[def].name.clone(), members: entries }
        }
        Ty::Pod(_) => Shape::Pod(entries),
        _ => Shape::Array(runs),
    })
}

fn is_selected(builder: &Builder, member: &Member, selection: Selection, is_main: bool) -> bool {
    let is_signal = member.signal
        || (is_main && member.public)
        || matches!(builder.env.types[member.ty], Ty::Struct(..));
    match selection {
        Selection::Public => member.public,
        Selection::Signals => is_signal,
        Selection::SignalsAndFelts => is_signal || (is_main && member.ty == TyId::FELT),
    }
}

fn compute_main(executor: &mut Executor, main: &Main, inputs: &[Felt]) -> Result<Value> {
    let builder = &mut executor.builder;
    let (key, _) = enter_main(builder.env, main)?;
    make_room_for(builder.env, &key)?;
    let mut inputs = inputs.iter().copied();
    let mut next = |_: &mut Builder, sort| Value::known(sort, inputs.next().unwrap_or_default());
    let args: Values =
        key.inputs.iter().map(|&ty| builder.assemble(ty, &mut next)).collect::<Result<_>>()?;
    let (compute, _) = functions_of(builder.env, key.def)?;
    let compute = &builder.env.code.functions[compute];
    Ok(executor.invoke(compute, key.scope, args)?.pop().unwrap_or(Value::EMPTY))
}
