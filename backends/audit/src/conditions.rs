//! From the claims that are not proved to conditions that a user can read, and assume.

use llzk_eval::{Circuit, Instance, InstanceId};
use llzk_ir::{Sources, Span};
use llzk_r1cs::System;
use rustc_hash::FxHashSet;

use crate::names::Site;
use crate::prove::{Status, Unproved};
use crate::study::{Demand, Studies, Subject};
use crate::{Assumption, Condition, ConditionKind, Undetermined};

pub struct Wording<'a> {
    pub circuit: &'a Circuit,
    pub system: &'a System,
    pub studies: &'a Studies,
    pub sources: &'a Sources,
    pub assumed: &'a [Assumption],
}

/// Without the number that tells the instances of a Circom template apart.
fn template(instance: &Instance) -> &str {
    instance.remarks.template.as_deref().unwrap_or(&instance.name)
}

impl Wording<'_> {
    /// Main never is, since that would assume what was asked.
    pub fn is_trusted(&self, id: InstanceId) -> bool {
        id != self.circuit.main && self.is_assumed(&Self::trust(&self.circuit.instances[id]))
    }

    pub fn is_assumed(&self, condition: &Condition) -> bool {
        self.assumed.iter().any(|assumption| assumption.covers(condition, self.sources))
    }

    /// Whether an assumption settles a claim that was tried. One of a template spares the trial.
    pub fn is_granted(&self, unproved: &Unproved) -> bool {
        let condition = self.condition(unproved);
        condition.kind != ConditionKind::TemplateIsSafe && self.is_assumed(&condition)
    }

    pub fn trust(instance: &Instance) -> Condition {
        Condition {
            kind: ConditionKind::TemplateIsSafe,
            span: instance.span,
            template: template(instance).to_owned(),
        }
    }

    /// The least that would settle a claim.
    pub fn condition(&self, unproved: &Unproved) -> Condition {
        let whole = Self::trust(&self.circuit.instances[unproved.instance]);
        match (self.subject(unproved), unproved.status) {
            (Subject::Assertion(span), _) => {
                Condition { kind: ConditionKind::AssertionHolds, span, ..whole }
            }
            (_, Status::IfDivisorIsNonzero) => Condition {
                kind: ConditionKind::DivisorIsNonzero,
                span: self.span(unproved),
                ..whole
            },
            _ => whole,
        }
    }

    /// Each once, but for those that another covers. `None` if one would be that main is safe.
    pub fn conditions(&self, unproved: &[Unproved]) -> Option<Vec<Condition>> {
        let is_whole = |it: &Condition| it.kind == ConditionKind::TemplateIsSafe;
        if unproved.iter().any(|it| it.path.is_empty() && is_whole(&self.condition(it))) {
            return None;
        }
        let wholes = unproved.iter().map(|it| self.condition(it)).filter(is_whole);
        let wholes = FxHashSet::from_iter(wholes.map(|it| it.template));
        let is_below_whole = |it: &Unproved| {
            let mut instance = &self.circuit.instances[self.circuit.main];
            it.path.iter().enumerate().any(|(depth, &position)| {
                let is_covered = depth > 0 && wholes.contains(template(instance));
                let child = instance.children().nth(position).expect("the path is a real one").1;
                instance = &self.circuit.instances[child.instance];
                is_covered
            })
        };
        let mut seen = FxHashSet::default();
        let conditions = unproved.iter().map(|it| (it, self.condition(it)));
        let needed = conditions.filter(|(it, condition)| {
            (is_whole(condition) || !wholes.contains(&condition.template))
                && !seen.contains(condition)
                && !is_below_whole(it)
                && seen.insert(condition.clone())
        });
        Some(needed.map(|it| it.1).collect())
    }

    /// The first signal at each place, and the likeliest faults first.
    pub fn signals(&self, unproved: &[Unproved]) -> Vec<Undetermined> {
        let mut seen = FxHashSet::default();
        let named = unproved.iter().filter_map(|it| {
            let Subject::Signal(var) = self.subject(it) else { return None };
            let study = &self.studies[it.instance];
            seen.insert(self.span(it)).then(|| {
                let site = Site { path: it.path.clone(), node: study.signals[var].node };
                let is_polynomial = matches!(study.claims[it.claim].demand, Demand::Unprovable);
                Undetermined { signal: site.find(self.circuit, self.system).named, is_polynomial }
            })
        });
        let mut named = Vec::from_iter(named);
        named.sort_by_key(|it| !it.is_polynomial);
        named
    }

    fn subject(&self, unproved: &Unproved) -> Subject {
        self.studies[unproved.instance].claims[unproved.claim].subject
    }

    fn span(&self, unproved: &Unproved) -> Span {
        match self.subject(unproved) {
            Subject::Assertion(span) => span,
            Subject::Signal(var) => {
                let node = self.studies[unproved.instance].signals[var].node;
                self.circuit.instances[unproved.instance].assignment(node)
            }
        }
    }
}
