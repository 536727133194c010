//! Evaluating each distinct struct instance once.

mod children;
mod declare;
mod key;

use cranelift_entity::PrimaryMap;
use llzk_dialects::builtin::Module;
use llzk_ir::{Diagnostic, Ir};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::children::Children;
use self::declare::{Declared, declare, export};
use self::key::{Key, components_too_deep, input_shape};
pub use self::key::{enter_main, functions_of, make_room_for};
use crate::builder::{Builder, Routines, Trace, Unit};
use crate::circuit::{Circuit, Constraint, Declaration, Instance, InstanceId, Part};
use crate::code::decode;
use crate::env::Env;
use crate::error::{Error, Kind, Result};
use crate::executor::{Executor, Staging, environment};
use crate::graph::{Node, NodeId};
use crate::limits::Limits;
use crate::options::Options;
use crate::recorder::{Recorder, Warnings};
use crate::shape::Shape;
use crate::value::{Value, Values};

/// Evaluates the main struct of a verified module.
pub fn elaborate(
    ir: &Ir,
    module: Module,
    options: &Options,
) -> std::result::Result<Circuit, Diagnostic> {
    let (code, main) = decode(ir, module, options)?;
    let mut env = environment(&code, options.limits);
    let mut staging = Staging::default();
    let mut library = Library { unrolls_hints: options.unrolls_hints, ..Library::default() };
    let (key, inputs) = enter_main(&mut env, &main).map_err(Error::diagnostic)?;
    let mut elaborator = Elaborator { env: &mut env, staging: &mut staging, library: &mut library };
    let main = elaborator.evaluate(&key, true).map_err(Error::diagnostic)?;
    Ok(Circuit {
        field: code.field,
        instances: library.instances,
        main,
        inputs,
        hints: staging.into_hints(&env),
        warnings: library.warnings.into_values().collect(),
    })
}

#[derive(Default)]
struct Library {
    instances: PrimaryMap<InstanceId, Instance>,
    exports: PrimaryMap<InstanceId, Export>,
    /// `None` for an instance that must be inlined, or is being evaluated.
    by_key: FxHashMap<Key, Option<InstanceId>>,
    warnings: Warnings,
    /// How many instances are being evaluated, each for the one before.
    depth: usize,
    unrolls_hints: bool,
}

/// An instance as its parents see it.
struct Export {
    key: Key,
    /// The struct value, with each output as the node whose id is its position.
    view: Value,
}

struct Elaborator<'a, 'code> {
    env: &'a mut Env<'code>,
    staging: &'a mut Staging,
    library: &'a mut Library,
}

/// An error, and what had become of the choice of routines when it happened.
struct Failed {
    error: Error,
    routines: Routines,
}

/// What running both functions of an instance gives, besides its trace and its constraints.
struct Signals {
    inputs: Vec<NodeId>,
    outputs: Vec<NodeId>,
    shape: Shape,
    parts: Vec<Part>,
    declarations: Vec<Declaration>,
    view: Value,
}

impl Elaborator<'_, '_> {
    /// The instance for a child, unless it must be inlined.
    fn child_instance(&mut self, key: &Key) -> Result<Option<InstanceId>> {
        if let Some(&known) = self.library.by_key.get(key) {
            return Ok(known);
        }
        self.library.by_key.insert(key.clone(), None);
        if key.inputs.iter().any(|&ty| input_shape(self.env, ty).is_none()) {
            return Ok(None);
        }
        let span = self.env.span;
        let instance = match self.evaluate(key, false) {
            Err(error) if error.kind() == Kind::Limit => return Err(error),
            // The caller may know values that make it work. If not, inlining meets the same error.
            outcome => outcome.ok(),
        };
        self.env.span = span;
        self.library.by_key.insert(key.clone(), instance);
        Ok(instance)
    }

    fn evaluate(&mut self, key: &Key, is_main: bool) -> Result<InstanceId> {
        if self.library.depth >= Limits::COMPONENT_DEPTH {
            return Err(components_too_deep(self.env));
        }
        self.library.depth += 1;
        let routines =
            if self.library.unrolls_hints { Routines::Forbidden } else { Routines::Allowed };
        let outcome = match self.evaluate_with(key, is_main, routines) {
            // A routine's results are not known, and unrolled they may be. If they are not needed,
            // unrolling only runs into the same error again, or into a limit on its way there.
            Err(Failed { error, routines: Routines::Chosen }) if error.kind() != Kind::Limit => {
                self.evaluate_with(key, is_main, Routines::Forbidden).map_err(|_| error)
            }
            outcome => outcome.map_err(|failed| failed.error),
        };
        self.library.depth -= 1;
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
            let mut executor = Executor::new(self.env, self.staging, Unit::Instance(routines));
            executor.children = Some(Children::new(self.library, &inlined));
            let attempt = run_instance(&mut executor, key, is_main);
            let Executor { builder: Builder { trace, .. }, children, recorder, .. } = executor;
            let mut irregular = children.map(Children::into_irregular).unwrap_or_default();
            let Recorder { constraints, warnings, .. } = recorder.unwrap_or_else(Recorder::new);
            for (span, warning) in warnings {
                self.library.warnings.entry(span).or_insert(warning);
            }
            match attempt.as_ref().map_err(Error::kind) {
                Err(Kind::Inline(def)) => _ = irregular.insert(def),
                Err(Kind::Limit) => irregular.clear(),
                _ => {}
            }
            if irregular.is_subset(&inlined) {
                let routines = if let Unit::Instance(used) = trace.unit { used } else { routines };
                let published = attempt
                    .and_then(|signals| self.publish(key.clone(), trace, signals, constraints));
                return published.map_err(|error| Failed { error, routines });
            }
            inlined.extend(irregular);
        }
    }

    fn publish(
        &mut self,
        key: Key,
        trace: Trace,
        signals: Signals,
        constraints: Vec<Constraint>,
    ) -> Result<InstanceId> {
        self.env.budget.hold(trace.weight());
        let def = &self.env.code.structs[key.def];
        let Signals { inputs, outputs, shape, parts, declarations, view } = signals;
        let mut instance = Instance {
            name: def.name.clone(),
            title: self.env.title(key.def, key.scope),
            span: def.span,
            graph: trace.graph,
            inputs,
            input_is_constrained: Vec::new(),
            is_polynomial: false,
            parts,
            declarations,
            remarks: def.remarks.clone(),
            shape,
            outputs,
            effects: trace.effects,
            constraints,
        };
        instance
            .analyse(&self.library.instances)
            .map_err(|refusal| Error::new(Kind::Refusal, refusal))?;
        self.library.exports.push(Export { key, view });
        Ok(self.library.instances.push(instance))
    }
}

/// Runs `@compute` on unknown inputs, and `@constrain` on the signals that it leaves.
fn run_instance(executor: &mut Executor, key: &Key, is_main: bool) -> Result<Signals> {
    let builder = &mut executor.builder;
    let (code, (compute, constrain)) = (builder.env.code, functions_of(builder.env, key.def)?);
    builder.env.span = code.structs[key.def].span;
    make_room_for(builder.env, key)?;

    let mut inputs = Vec::new();
    let mut next_input = |builder: &mut Builder, sort| {
        inputs.push(builder.trace.graph.push(Node::Input(inputs.len() as u32)));
        Value::Node(sort, inputs[inputs.len() - 1])
    };
    let mut args: Values = key
        .inputs
        .iter()
        .map(|&ty| builder.assemble(ty, &mut next_input))
        .collect::<Result<_>>()?;
    let computed = executor.invoke(&code.functions[compute], key.scope, args.clone())?;

    let (builder, children) = parent(executor);
    builder.env.span = code.structs[key.def].span;
    let Declared { signals, shape, parts, declarations } =
        declare(builder, children, computed.first().unwrap_or(&Value::EMPTY), is_main)?;
    let mut outputs = Vec::new();
    let view = export(builder, &signals, key.def, is_main, &mut outputs)?;

    args.insert(0, signals);
    executor.constrain(&code.functions[constrain], key.scope, args)?;
    let (builder, children) = parent(executor);
    children.find_unused(&builder.trace);
    Ok(Signals { inputs, outputs, shape, parts, declarations, view })
}

fn parent<'e, 'a, 'code>(
    executor: &'e mut Executor<'a, 'code>,
) -> (&'e mut Builder<'a, 'code>, &'e mut Children<'a>) {
    (&mut executor.builder, executor.children.as_mut().expect("it runs an instance"))
}
