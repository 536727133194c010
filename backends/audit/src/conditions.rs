//! From the claims that are not proved to conditions that a user can read, and assume.

use std::path::Path;

use llzk_eval::{Circuit, Instance};
use llzk_ir::{Sources, Span};
use llzk_r1cs::System;
use rustc_hash::FxHashSet;

use crate::names::Site;
use crate::prove::{Status, Unproved};
use crate::study::{Studies, Subject};
use crate::{Assumption, Condition, ConditionKind, Named};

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
    pub fn is_trusted(&self, instance: &Instance) -> bool {
        self.assumed
            .iter()
            .any(|it| matches!(it, Assumption::Template(name) if name == template(instance)))
    }

    pub fn is_assumed(&self, condition: &Condition) -> bool {
        let Some(source) = self.sources.file_of(condition.span) else { return false };
        condition.kind != ConditionKind::TemplateIsSafe && self.assumed.iter().any(|it| {
            matches!(it, Assumption::Line { file, line }
                if Path::new(&source.name).ends_with(file) && source.line_column(condition.span).line == *line)
        })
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

    /// Each once, but for those that another covers.
    pub fn conditions(&self, unproved: &[Unproved]) -> Vec<Condition> {
        let is_whole = |it: &Condition| it.kind == ConditionKind::TemplateIsSafe;
        let wholes = unproved.iter().map(|it| self.condition(it)).filter(is_whole);
        let wholes = FxHashSet::from_iter(wholes.map(|it| it.template));
        // Assuming main would say nothing.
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
        needed.map(|it| it.1).collect()
    }

    /// The first signal at each place.
    pub fn signals(&self, unproved: &[Unproved]) -> Vec<Named> {
        let mut seen = FxHashSet::default();
        let named = unproved.iter().filter_map(|it| {
            let Subject::Signal(var) = self.subject(it) else { return None };
            let node = self.studies[it.instance].signals[var].node;
            seen.insert(self.span(it))
                .then(|| Site { path: it.path.clone(), node }.find(self.circuit, self.system).named)
        });
        named.collect()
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
