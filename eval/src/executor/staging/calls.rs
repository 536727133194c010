//! Functions as routines.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::patterns::{Pattern, keep_packed, opaque_pattern, receive};
use super::{
    Interface, Origin, Staged, Staging, Variants, needed, patterns_of, run_routine, send_all,
    variant,
};
use crate::builder::{Builder, Phase};
use crate::code::{Call, Deeds, FunctionId, Instr, Role, Summaries};
use crate::env::ScopeId;
use crate::error::{Error, Kind, Result};
use crate::executor::Executor;
use crate::executor::frame::Frame;
use crate::graph::Node;
use crate::hints::{Passed, RoutineId};
use crate::inlining::InlineFeatures;
use crate::value::{Value, Values};

/// A function without loops is inlined up to this many instructions.
const MOST_INLINED: u64 = 400;
/// A function is specialised to this many lists of deciding arguments, and to more until its routines
/// weigh [`MOST_WEIGHT`] nodes.
const FEWEST_SPECIALISED: usize = 8;
const MOST_WEIGHT: u64 = 1 << 17;

#[derive(Default)]
pub struct Functions(FxHashMap<(FunctionId, ScopeId), Specialisations>);

#[derive(Default)]
struct Specialisations {
    /// By the known scalars among the arguments.
    by_scalars: FxHashMap<Vec<Pattern>, Variants>,
    weight: u64,
}

/// Which function, under which template arguments.
#[derive(Clone, Copy)]
struct Target {
    function: FunctionId,
    scope: ScopeId,
}

impl Staging {
    fn specialisations(&mut self, Target { function, scope }: Target) -> &mut Specialisations {
        self.functions.0.entry((function, scope)).or_default()
    }
}

impl<'code> Executor<'_, 'code> {
    /// Whether a call that could be inlined is better left to the witness program.
    pub fn prefers_routine(&self, call: &Call, args: &[Value]) -> bool {
        if self.code.functions[call.callee].role != Role::Free
            || !self.builder.trace.may_choose_routines()
        {
            return false;
        }
        let summary = self.code.summaries().of(call.callee);
        let deeds = summary.deeds;
        let features = InlineFeatures {
            callee_size: deeds.size,
            loops: deeds.loops,
            cost: if deeds.loops > 0 { u64::MAX } else { deeds.size },
            threshold: Some(MOST_INLINED),
            ..InlineFeatures::default()
        };
        // Inlined on both sides, a function gives the same nodes, and its constraints need no check.
        let is_witness_only = self.builder.trace.is_routine()
            || !(summary.serves_constraints || deeds.makes_components);
        is_witness_only && !features.should_inline() && !args.iter().all(Value::is_known)
    }

    /// Makes a call through a routine.
    pub fn call_routine(
        &mut self,
        frame: &Frame,
        instr: &'code Instr,
        call: &Call,
        scope: ScopeId,
        args: &[Value],
    ) -> Result<Values> {
        let results = if self.runs_with_witness(|it| it.deeds(instr))? {
            self.staged_call(Target { function: call.callee, scope }, args)?
        } else {
            let types =
                call.results.iter().map(|result| self.instantiate(frame, result.1, &call.maps));
            let types = types.collect::<Result<Vec<_>>>()?;
            types.into_iter().map(|ty| Value::Blank(ty, self.builder.env.span)).collect()
        };
        match self.builder.trace.phase {
            Phase::Compute => Ok(results),
            Phase::Constrain => results.iter().map(|result| self.builder.obscure(result)).collect(),
        }
    }

    /// Whether code that cannot be unrolled has to run. In `@constrain` it matters only for its
    /// assertions, since a constraint on its results is refused.
    pub fn runs_with_witness(&mut self, deeds: impl FnOnce(&Summaries) -> Deeds) -> Result<bool> {
        if self.builder.trace.phase == Phase::Compute {
            return Ok(true);
        }
        let deeds = deeds(self.code.summaries());
        if deeds.constrains {
            return Err(self.builder.env.refuse(
                "how often this loop runs depends on a signal, so it cannot state constraints",
            ));
        }
        if deeds.asserts {
            self.warn_of_assertion();
        }
        Ok(deeds.asserts)
    }

    fn staged_call(&mut self, target: Target, args: &[Value]) -> Result<Values> {
        let mut exact = patterns_of(&mut self.builder, args)?;
        for (pattern, decides) in
            exact.iter_mut().zip(&self.code.summaries().of(target.function).decides)
        {
            if let Some(sort) = pattern.sort().filter(|_| !decides) {
                *pattern = Pattern::Scalar(sort);
            }
        }
        let staged = self.specialised(target, exact)?;
        if !self.builder.trace.is_guarded() && self.sure_callers.contains(&staged.id) {
            return Err(self.builder.env.budget.calls_too_deep(self.builder.env.span));
        }
        let holes = send_all(&mut self.builder, &staged.takes, args)?;
        let guard = self.builder.trace.guard;
        let mut nodes = run_routine(&mut self.builder, &staged, guard, &holes).into_iter();
        if let Some(failure) = &staged.failure {
            return Err(Error::new(Kind::Trap, failure.clone()));
        }
        let mut next = |_: &mut Builder, _| nodes.next().expect("each hole has an origin");
        Ok(staged
            .gives
            .iter()
            .map(|pattern| receive(&mut self.builder, pattern, &mut next))
            .collect())
    }

    fn specialised(&mut self, target: Target, exact: Vec<Pattern>) -> Result<Rc<Staged>> {
        let mut scalars: Vec<Pattern> =
            exact.iter().filter(|it| it.sort().is_some()).cloned().collect();
        let all = self.staging.specialisations(target);
        let has_room = all.by_scalars.len() < FEWEST_SPECIALISED || all.weight < MOST_WEIGHT;
        if !has_room && !all.by_scalars.contains_key(&scalars) {
            scalars.clear();
        }
        let known = all.by_scalars.entry(scalars.clone()).or_default();
        if let Some(staged) = known.by_patterns.get(&exact) {
            return Ok(Rc::clone(staged));
        }
        let mut variants = std::mem::take(known);
        let takes = variant(&mut self.builder, &mut variants, &exact);
        let known = variants.by_patterns.get(&takes).cloned();
        self.staging.specialisations(target).by_scalars.insert(scalars.clone(), variants);
        if let Some(staged) = known {
            return Ok(staged);
        }

        let remember = |this: &mut Self, staged: Option<&Rc<Staged>>| {
            let known = &mut this
                .staging
                .specialisations(target)
                .by_scalars
                .entry(scalars.clone())
                .or_default()
                .by_patterns;
            match staged {
                Some(staged) => known.insert(takes.clone(), Rc::clone(staged)),
                None => known.remove(&takes),
            };
        };
        let id = self.staging.reserve(self.builder.env.field, self.builder.env.span);
        // A recursion needs to know how to call the routine before that has been evaluated.
        let promised = match self.code.summaries().of(target.function).is_recursive {
            true => Some(Rc::new(promise(&mut self.builder, id, target, takes.clone())?)),
            false => None,
        };
        remember(self, promised.as_ref());
        let staged = self.stage_function(id, target, takes.clone(), promised);
        remember(self, staged.as_ref().ok());
        staged
    }

    fn stage_function(
        &mut self,
        id: RoutineId,
        target: Target,
        mut takes: Vec<Pattern>,
        promised: Option<Rc<Staged>>,
    ) -> Result<Rc<Staged>> {
        let function = &self.code.functions[target.function];
        let earlier = self
            .sure_callers
            .iter()
            .filter(|_| promised.is_some() && !self.builder.trace.is_guarded());
        let sure_callers = Vec::from_iter(earlier.copied().chain([id]));
        loop {
            let (traced, trace) = self.trace_routine(&takes.clone(), |this, entry| {
                this.sure_callers.clone_from(&sure_callers);
                let results = this.invoke(function, target.scope, entry.values.clone());
                let (results, failure) = match this.failure_of(results)? {
                    Ok(results) => (results, None),
                    Err(failure) => {
                        (Values::from_elem(Value::EMPTY, function.results.len()), Some(failure))
                    }
                };
                let mut taken = takes.iter_mut().zip(&entry.values).filter(|_| promised.is_none());
                if taken.any(|(pattern, value)| keep_packed(&this.builder, pattern, value)) {
                    taken.for_each(|(pattern, value)| {
                        _ = keep_packed(&this.builder, pattern, value)
                    });
                    return Ok(None);
                }
                let gives = match &promised {
                    Some(promised) => promised.gives.clone(),
                    None => patterns_of(&mut this.builder, &results)?,
                };
                Ok(Some((
                    send_all(&mut this.builder, &gives, &results)?,
                    gives,
                    entry.inputs,
                    failure,
                )))
            })?;
            let Some((holes, gives, inputs, failure)) = traced else { continue };
            // Even an empty routine costs something to have.
            self.staging.specialisations(target).weight += trace.weight() + (MOST_WEIGHT >> 8);
            if let Some(promised) = promised {
                self.staging.publish(
                    self.builder.env,
                    id,
                    trace,
                    Interface { inputs, outputs: holes, is_loop: false },
                );
                return Ok(promised);
            }

            let mut outputs = IndexSet::<Passed, FxBuildHasher>::default();
            let origin = |hole: Passed| match trace.graph[hole.node] {
                Node::Input(position) => Origin::Hole(position as usize),
                _ => Origin::Result(outputs.insert_full(hole).0),
            };
            let origins = holes.into_iter().map(origin).collect();
            let outputs = Vec::from_iter(outputs);
            let needed = needed(&trace, &outputs);
            let (args, inputs) =
                inputs.into_iter().enumerate().filter(|it| needed.contains(it.1.node)).unzip();
            let staged =
                Staged { id, takes, gives, args, origins, results: outputs.len(), failure };
            self.staging.publish(
                self.builder.env,
                id,
                trace,
                Interface { inputs, outputs, is_loop: false },
            );
            return Ok(Rc::new(staged));
        }
    }
}

/// The signature that assumes nothing of a function's code.
fn promise(
    builder: &mut Builder,
    id: RoutineId,
    target: Target,
    takes: Vec<Pattern>,
) -> Result<Staged> {
    let mut gives = Vec::new();
    for &ty in &builder.env.code.functions[target.function].results {
        let ty = builder.env.resolve(target.scope, ty)?;
        gives.push(opaque_pattern(builder, ty)?);
    }
    let [args, results] = [&takes, &gives].map(|all| all.iter().map(Pattern::holes).sum());
    let (args, origins) = ((0..args).collect(), (0..results).map(Origin::Result).collect());
    Ok(Staged { id, takes, gives, args, origins, results, failure: None })
}
