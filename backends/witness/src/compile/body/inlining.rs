//! Copying a small callee into its caller.

use cranelift_entity::EntityRef;
use llzk_eval::InlineFeatures;
use llzk_field::Felt;
use llzk_runtime::schema::{ComponentId, List, Role, Site, SiteId, Slot, Within};

use super::builder::Builder;
use super::{Body, BodyCall, Step, StepId, Target, Unit};

const CALL_OVERHEAD: u64 = 16;
const MOST_GROWTH: u64 = 1 << 18;

impl Builder<'_, '_> {
    /// The results of a call, if it is worth inlining.
    pub(super) fn inlined(&mut self, target: Target, args: &[StepId]) -> Option<Vec<StepId>> {
        let (unit, bodies) = (target.unit()?, self.bodies);
        let callee = &bodies[unit];
        let (args, base, component) = match target {
            Target::Child { base, component, .. } => (args, base, component),
            // What the input rules out must not run.
            _ if self.value(args[0]) != Some(Felt::ONE) => return None,
            _ if callee.is_loop || !callee.is_built => return None,
            _ => (&args[1..], Slot::FIRST, ComponentId::default()),
        };
        self.features(unit, args)
            .should_inline()
            .then(|| self.inline(callee, base, component, args))
    }

    /// Inlining costs a copy of the callee to load, and saves passing its arguments and results. It
    /// also lets independent inversions share one.
    fn features(&self, unit: Unit, args: &[StepId]) -> InlineFeatures {
        let (callee, callee_users) = (&self.bodies[unit], self.users[&unit]);
        let callee_size = (callee.steps.len() - callee.inputs + callee.lists.len()) as u64;
        let passing = (args.len() + callee.outputs.len()) as u64;
        let runs_often = self.body.runs > 1 || callee.work > 8 * callee_size;
        let worth = match self.body.role {
            Role::Routine { .. } => 8 * (passing + CALL_OVERHEAD),
            _ if runs_often => 2 * (passing + CALL_OVERHEAD),
            _ => passing,
        };
        InlineFeatures {
            callee_size,
            constant_args: args.iter().filter(|&&arg| self.value(arg).is_some()).count() as u64,
            callee_users,
            height: callee.height,
            cost: callee_size,
            threshold: Some(worth.min((MOST_GROWTH / callee_users).max(passing))),
            ..self.bodies.call_graph
        }
    }

    fn inline(
        &mut self,
        callee: &Body,
        base: Slot,
        component: ComponentId,
        args: &[StepId],
    ) -> Vec<StepId> {
        // A routine has no sites, and fails in the name of its caller.
        let first_site = if callee.sites.is_empty() { 0 } else { self.body.sites.len() };
        let moved = |site: SiteId| SiteId::new(first_site + site.index());
        // Sites only name the place of a failure.
        if callee.steps.values().any(|step| matches!(step, Step::Check { .. } | Step::Call(_))) {
            let outermost = Within { site: SiteId::default(), component };
            for site in callee.sites.values() {
                let within =
                    site.within.map_or(outermost, |it| Within { site: moved(it.site), ..it });
                self.body.sites.push(Site { within: Some(within), ..*site });
            }
        }

        let mut copies = args.to_vec();
        while let Some(&(mut step)) = callee.steps.get(StepId::new(copies.len())) {
            let copy_list = |list| callee.list(list).iter().map(|item| copies[item.index()]);
            step.operands_mut().into_iter().flatten().for_each(|it| *it = copies[it.index()]);
            match &mut step {
                Step::Pick { items, .. } | Step::Pack { items, .. } => {
                    *items = List::append(&mut self.body.lists, copy_list(*items));
                }
                Step::Store(slot, _) => *slot = base + *slot,
                Step::Check { site, .. } => *site = moved(*site),
                _ => {}
            }
            match step {
                Step::Const(constant) => copies.push(self.constant(callee.constants[constant])),
                Step::Invert(value) => copies.push(self.invert(value)),
                Step::Op(op, a, b) => copies.push(self.operate(op, a, b)),
                Step::Call(call) => {
                    let BodyCall { mut target, site, args, .. } = callee.calls[call];
                    if let Target::Child { base: within, .. } = &mut target {
                        *within = base + *within;
                    }
                    let results = self.call(target, moved(site), &Vec::from_iter(copy_list(args)));
                    // Nothing uses the call's own step but its results.
                    copies.extend(std::iter::once(StepId::default()).chain(results));
                }
                _ => copies.push(self.push(step)),
            }
        }
        callee.outputs.iter().map(|output| copies[output.index()]).collect()
    }
}
