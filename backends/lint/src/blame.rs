//! Carrying findings up the hierarchy, to the line that the author should change.
//!
//! A need that an instance cannot meet by itself becomes a *lead* on one of its arguments. Each
//! parent meets it, or passes it on, until it reaches an input or a hint. On the way it is pinned to
//! the first place in the author's own code that does more than wrap another.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use llzk_eval::InstanceId;
use llzk_facts::bounds::ContextId;
use llzk_ir::{Span, stack};
use llzk_rows::linear::Var;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::culprits::{Culprit, Tracer, Use};
use crate::finding::{Finding, Kind, Subject};
use crate::need::Limit;
use crate::{assertions, tags};

/// How many leads are passed from a child to a parent in all: this many, and one for each port.
const FREE_STEPS: usize = 1 << 20;

/// The first finding of each kind that is blamed on each place.
pub type Blamed = IndexMap<(Span, Kind), Finding, FxBuildHasher>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Lead {
    finding: Finding,
    site: Option<Span>,
    /// It holds only if the parent lets this argument break this limit.
    condition: Option<(Var, Limit)>,
}

type Leads = IndexSet<Lead, FxBuildHasher>;

struct Walk<'a> {
    tracer: Tracer<'a>,
    main: InstanceId,
    leads: FxHashMap<ContextId, Rc<Leads>>,
    blamed: Blamed,
    steps: usize,
}

/// One use of an instance, while its leads are gathered.
struct Visit {
    at: Use,
    leads: Leads,
}

pub fn blame(tracer: Tracer, main: Use) -> Blamed {
    let mut walk = Walk {
        tracer,
        main: main.instance,
        leads: FxHashMap::default(),
        blamed: Blamed::default(),
        steps: FREE_STEPS,
    };
    walk.visit(main);
    walk.blamed
}

impl Walk<'_> {
    fn visit(&mut self, at: Use) -> Rc<Leads> {
        if let Some(known) = self.leads.get(&at.context) {
            return Rc::clone(known);
        }
        let Tracer { studies, bounds, .. } = self.tracer;
        let (study, mut visit) = (&studies[at.instance], Visit { at, leads: Leads::default() });
        let flow = &study.outline.flow;
        self.steps += flow.unit.bindings.len();

        let ranges = &bounds[at.context].ranges;
        let wide = study.wide.iter().filter(|split| split.is_wide(&bounds.integers, ranges));
        let aliased = wide.map(|split| Finding {
            kind: Kind::AliasedSplit,
            origin: split.span,
            subject: Subject::Nothing,
        });
        let unproved = [tags::unproved(&self.tracer, at), assertions::unproved(&self.tracer, at)];
        let found = aliased.chain(unproved.into_iter().flatten()).map(|it| (it, it.origin));
        for (finding, here) in study.outline.findings.iter().copied().chain(found) {
            self.pass(&mut visit, Lead { finding, site: None, condition: None }, here);
        }
        for need in &study.needs {
            let finding = Finding { kind: need.kind, origin: need.span, subject: Subject::Nothing };
            let culprit = self.tracer.culprit(at, &[need.var.into()], need.limit);
            self.pursue(
                &mut visit,
                Lead { finding, site: None, condition: None },
                need.span,
                culprit,
            );
        }
        (0..flow.children.len()).for_each(|position| self.visit_child(&mut visit, position));

        let leads = Rc::new(visit.leads);
        self.leads.insert(at.context, Rc::clone(&leads));
        leads
    }

    fn visit_child(&mut self, visit: &mut Visit, position: usize) {
        let (studies, inside) = (self.tracer.studies, self.tracer.child(visit.at, position));
        let flow = &studies[visit.at.instance].outline.flow;
        let here = flow.children[position].span;
        let leads = stack::grow(|| self.visit(inside));
        let Some(steps) = self.steps.checked_sub(leads.len()) else { return };
        self.steps = steps;
        for &lead in leads.iter() {
            match lead.condition {
                Some((port, limit)) => {
                    let culprit =
                        self.tracer.culprit(visit.at, flow.argument(position, port), limit);
                    self.pursue(visit, lead, here, culprit);
                }
                None => self.pass(visit, lead, here),
            }
        }
    }

    fn pursue(&mut self, visit: &mut Visit, mut lead: Lead, here: Span, culprit: Option<Culprit>) {
        (lead.condition, lead.finding.subject) = match culprit {
            None => return,
            // The limbs of an earlier product are hints, whose bounds no one row shows.
            Some(Culprit::Hint(_)) if lead.finding.kind == Kind::Limb => return,
            Some(Culprit::Hint(hint)) => (None, hint),
            Some(Culprit::Argument(input, _)) if visit.at.instance == self.main => {
                let main = &self.tracer.studies[self.main].outline;
                let node = main.flow.nodes[input];
                // Arithmetic on big integers leaves it to the very top to check limbs.
                if lead.finding.kind == Kind::Limb {
                    lead.site = main.inputs.get(&node).copied();
                }
                (None, Subject::Signal(self.main, node))
            }
            Some(Culprit::Argument(port, limit)) => (Some((port, limit)), Subject::Nothing),
        };
        self.pass(visit, lead, here);
    }

    /// Pins a lead to `here` if that is the place, and then reports it or leaves it to the parent.
    fn pass(&mut self, visit: &mut Visit, mut lead: Lead, here: Span) {
        let outline = &self.tracer.studies[visit.at.instance].outline;
        if !(outline.is_library || outline.is_wrapper && lead.condition.is_some()) {
            lead.site.get_or_insert(here);
        }
        match lead {
            Lead { finding, site: Some(site), condition: None } => {
                self.blamed.entry((site, finding.kind)).or_insert(finding);
            }
            _ => _ = visit.leads.insert(lead),
        }
    }
}
