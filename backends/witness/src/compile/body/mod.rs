//! What an instance or a routine must compute for an honest prover, as a list of steps with its
//! small callees inlined.

mod builder;
mod inlining;
mod plan;
mod sums;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use llzk_eval::{
    Effect, EffectId, Hints, Holds, InlineFeatures, Instance, InstanceId, Job, RoutineId,
};
use llzk_field::Felt;
use llzk_field::scalar::ScalarOp;
use llzk_ir::stack;
use llzk_runtime::schema::{
    CheckId, Comparison, ComponentId, FormatId, GlobalId, List, Role, Site, SiteId, Slot,
};

use self::builder::Builder;
use self::plan::Plan;
pub use self::plan::Wiring;
use super::catalog::Catalog;

/// A step, and the value that it gives. Operands come before their users.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StepId(u32);
entity_impl!(StepId, "s");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ConstantId(u32);
entity_impl!(ConstantId, "constant");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallId(u32);
entity_impl!(CallId, "call");

#[derive(Clone, Copy)]
pub enum Step {
    /// The inputs are the first steps.
    Input(Holds),
    Const(ConstantId),
    /// Never a division.
    Op(ScalarOp, StepId, StepId),
    /// One of the signed tests, which no op has.
    Compare(Comparison, StepId, StepId),
    Invert(StepId),
    Select {
        condition: StepId,
        if_true: StepId,
        if_false: StepId,
    },
    Pick {
        index: StepId,
        items: List<StepId>,
    },
    Pack {
        len: u32,
        items: List<StepId>,
    },
    Read {
        array: StepId,
        position: StepId,
    },
    Write {
        array: StepId,
        position: StepId,
        value: StepId,
    },
    Slice {
        array: StepId,
        position: StepId,
        len: u32,
    },
    Splice {
        array: StepId,
        position: StepId,
        part: StepId,
    },
    Store(Slot, StepId),
    Check {
        check: CheckId,
        site: SiteId,
        sides: [StepId; 2],
    },
    /// Its results are the steps that follow.
    Call(CallId),
    Result {
        call: StepId,
        holds: Holds,
    },
}

impl Step {
    /// Its operands, but for those in a list.
    #[inline]
    fn operands_mut(&mut self) -> [Option<&mut StepId>; 3] {
        match self {
            Self::Input(_) | Self::Const(_) | Self::Pack { .. } | Self::Call(_) => {
                [None, None, None]
            }
            Self::Invert(a)
            | Self::Store(_, a)
            | Self::Result { call: a, .. }
            | Self::Pick { index: a, .. } => [Some(a), None, None],
            Self::Op(_, a, b)
            | Self::Compare(_, a, b)
            | Self::Check { sides: [a, b], .. }
            | Self::Read { array: a, position: b }
            | Self::Slice { array: a, position: b, .. } => [Some(a), Some(b), None],
            Self::Select { condition: a, if_true: b, if_false: c }
            | Self::Write { array: a, position: b, value: c }
            | Self::Splice { array: a, position: b, part: c } => [Some(a), Some(b), Some(c)],
        }
    }
}

#[derive(Clone, Copy)]
pub struct BodyCall {
    pub target: Target,
    pub site: SiteId,
    /// Starts with a guard, unless the target is a child.
    pub args: List<StepId>,
    pub results: usize,
}

#[derive(Clone, Copy)]
pub enum Target {
    Child { instance: InstanceId, base: Slot, component: ComponentId },
    Routine(RoutineId),
    State(StateAccess),
}

/// A use of what outlasts a procedure.
#[derive(Clone, Copy)]
pub enum StateAccess {
    LoadRam,
    StoreRam,
    LoadGlobal(GlobalId),
    StoreGlobal(GlobalId),
    Log(FormatId),
}

/// What a body is the body of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Unit {
    Instance(InstanceId),
    Routine(RoutineId),
}

impl Target {
    pub fn unit(self) -> Option<Unit> {
        match self {
            Self::Child { instance, .. } => Some(Unit::Instance(instance)),
            Self::Routine(routine) => Some(Unit::Routine(routine)),
            Self::State(_) => None,
        }
    }
}

#[derive(Clone, Default)]
pub struct Body {
    pub role: Role,
    /// See [`llzk_eval::Routine::is_loop`].
    pub is_loop: bool,
    pub inputs: usize,
    pub steps: PrimaryMap<StepId, Step>,
    pub arrays: EntitySet<StepId>,
    pub outputs: Vec<StepId>,
    pub constants: PrimaryMap<ConstantId, Felt>,
    pub lists: Vec<StepId>,
    pub calls: PrimaryMap<CallId, BodyCall>,
    pub sites: PrimaryMap<SiteId, Site>,
    /// How often it runs for one witness, or a guess.
    pub runs: u64,
    /// Roughly the time of one run, callees included, in additions.
    pub work: u64,
    /// Whether it or a callee touches globals, memory or the log, so that its calls stay in order.
    pub has_state: bool,
    /// False for a routine whose callees are being built, which only a recursion can see.
    is_built: bool,
    height: u64,
}

impl Body {
    #[inline]
    pub fn operands(&self, id: StepId) -> impl Iterator<Item = StepId> {
        let mut step = self.steps[id];
        let list = match step {
            Step::Pick { items, .. } | Step::Pack { items, .. } => items,
            Step::Call(call) => self.calls[call].args,
            _ => List::default(),
        };
        let fixed = step.operands_mut().map(|operand| operand.copied());
        fixed.into_iter().flatten().chain(self.list(list).iter().copied())
    }

    pub fn list(&self, list: List<StepId>) -> &[StepId] {
        &self.lists[list.range()]
    }

    pub fn value(&self, step: StepId) -> Option<Felt> {
        match self.steps[step] {
            Step::Const(constant) => Some(self.constants[constant]),
            _ => None,
        }
    }
}

/// The bodies so far. Callees are added before their callers.
pub struct Bodies<'a> {
    hints: &'a Hints,
    /// The features that all call sites share.
    call_graph: InlineFeatures,
    instances: SecondaryMap<InstanceId, Body>,
    routines: SecondaryMap<RoutineId, Body>,
    begun: EntitySet<RoutineId>,
    /// Whether any routine touches the state, which is assumed of one that is not built yet.
    any_routine_has_state: bool,
}

impl<'a> Bodies<'a> {
    pub fn new(hints: &'a Hints, call_graph: InlineFeatures) -> Self {
        let mut effects = hints.routines.values().flat_map(|routine| routine.effects.values());
        let any_routine_has_state = effects
            .any(|it| matches!(it, Effect::Hint(hint) if !matches!(hint.job, Job::Routine(_))));
        let (instances, routines, begun) = Default::default();
        Self { hints, call_graph, instances, routines, begun, any_routine_has_state }
    }

    pub fn add_instance(
        &mut self,
        id: InstanceId,
        instance: &mut Instance,
        wiring: &Wiring<'_>,
        catalog: &mut Catalog<'_>,
    ) {
        self.add_callees(&instance.effects, catalog);
        let plan = Plan::of_instance(instance, wiring, catalog);
        let mut body = Body { runs: wiring.usage.runs, ..Body::default() };
        body.sites.push(Site { naming: wiring.names.naming(), within: None });
        self.instances[id] =
            Builder::new(self, catalog, &instance.graph, &instance.effects, body).follow(&plan);
    }

    pub fn add_routine(&mut self, id: RoutineId, catalog: &mut Catalog<'_>) {
        if !self.begun.insert(id) {
            return;
        }
        let routine = &self.hints.routines[id];
        stack::grow(|| self.add_callees(&routine.effects, catalog));
        let role = Role::Routine { place: catalog.place(routine.span) };
        let body = Body { role, is_loop: routine.is_loop, runs: 2, ..Body::default() };
        let plan = Plan::of_routine(routine);
        self.routines[id] =
            Builder::new(self, catalog, &routine.graph, &routine.effects, body).follow(&plan);
    }

    fn add_callees(&mut self, effects: &PrimaryMap<EffectId, Effect>, catalog: &mut Catalog<'_>) {
        for effect in effects.values() {
            if let Some(Unit::Routine(routine)) = callee(effect) {
                self.add_routine(routine, catalog);
            }
        }
    }

    pub fn has_state(&self, target: Target) -> bool {
        target.unit().map(|unit| &self[unit]).is_none_or(|callee| {
            if callee.is_built { callee.has_state } else { self.any_routine_has_state }
        })
    }
}

fn callee(effect: &Effect) -> Option<Unit> {
    match effect {
        Effect::Child(child) => Some(Unit::Instance(child.instance)),
        Effect::Hint(hint) if let Job::Routine(routine) = hint.job => Some(Unit::Routine(routine)),
        _ => None,
    }
}

impl std::ops::Index<Unit> for Bodies<'_> {
    type Output = Body;

    fn index(&self, unit: Unit) -> &Body {
        match unit {
            Unit::Instance(id) => &self.instances[id],
            Unit::Routine(id) => &self.routines[id],
        }
    }
}
