//! Tracing a value that is out of range back to whoever chooses it.
//!
//! That no bound was proved may be the fault of the proof. So a warning needs more: a path, through
//! values that have no bound either, to an input or a hint that has none.

use cranelift_entity::EntityRef;
use llzk_eval::InstanceId;
use llzk_facts::bounds::{Bounds, ContextId};
use llzk_ir::stack;
use llzk_rows::linear::{Term, Var};
use rustc_hash::FxHashMap;

use crate::finding::Subject;
use crate::flow::Role;
use crate::need::Limit;
use crate::study::Studies;
use crate::sums::atoms;

/// An instance, in one of the ways in which it is used.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Use {
    pub instance: InstanceId,
    pub context: ContextId,
}

#[derive(Clone, Copy)]
pub enum Culprit {
    /// It is for the parent to say, or for main it is an input.
    Argument(Var, Limit),
    Hint(Subject),
}

pub struct Tracer<'a> {
    pub studies: &'a Studies<'a>,
    pub bounds: &'a Bounds<'a>,
    pub known: FxHashMap<(ContextId, Var), Option<Culprit>>,
}

impl Tracer<'_> {
    pub fn child(&self, parent: Use, position: usize) -> Use {
        Use {
            instance: self.studies[parent.instance].outline.flow.children[position].instance,
            context: self.bounds[parent.context].children[position],
        }
    }

    /// Who can make a combination break a limit.
    pub fn culprit(&mut self, at: Use, terms: &[Term], limit: Limit) -> Option<Culprit> {
        let study = &self.studies[at.instance];
        let Some(atom) = study.sums.original(terms) else {
            return atoms(terms).find_map(|var| self.unbounded(at, var));
        };
        let is_vetted = matches!(limit, Limit::TopBits(_)) && study.vetted.contains(atom);
        let limit = if is_vetted { Limit::Any } else { limit };
        // A bound that is too wide counts only on the very value that is chosen. On one that is
        // computed it is more often a loose proof.
        match study.outline.flow.roles[atom] {
            _ if self.meets(at, atom, limit) => None,
            Role::Argument => Some(Culprit::Argument(atom, limit)),
            Role::Hint => self.hint(at, atom),
            _ => self.unbounded(at, atom),
        }
    }

    pub fn meets(&self, at: Use, var: Var, limit: Limit) -> bool {
        limit.is_met(&self.bounds.integers, self.bounds[at.context].ranges[var.index()])
    }

    /// A library is trusted to pin its own hints down, in ways that ranges may not show.
    fn hint(&self, at: Use, var: Var) -> Option<Culprit> {
        let outline = &self.studies[at.instance].outline;
        let subject = Subject::Signal(at.instance, outline.flow.nodes[var]);
        (!outline.is_library).then_some(Culprit::Hint(subject))
    }

    fn unbounded(&mut self, at: Use, var: Var) -> Option<Culprit> {
        if self.meets(at, var, Limit::Any) {
            return None;
        }
        if let Some(&known) = self.known.get(&(at.context, var)) {
            return known;
        }
        // A child's arguments can depend on its own outputs, in LLZK.
        self.known.insert((at.context, var), None);
        let culprit = stack::grow(|| self.follow(at, var));
        self.known.insert((at.context, var), culprit);
        culprit
    }

    fn follow(&mut self, at: Use, var: Var) -> Option<Culprit> {
        let flow = &self.studies[at.instance].outline.flow;
        match flow.roles[var] {
            Role::Argument => Some(Culprit::Argument(var, Limit::Any)),
            Role::Hint => self.hint(at, var),
            Role::Defined { row } => {
                let mut operands = flow.variables(row as usize).filter(|&it| it != var);
                operands.find_map(|operand| self.unbounded(at, operand))
            }
            Role::Result { child, output } => {
                let inside = self.child(at, child as usize);
                let port =
                    self.studies[inside.instance].outline.flow.unit.outputs[output as usize][0].var;
                match self.unbounded(inside, port)? {
                    Culprit::Argument(port, limit) => {
                        self.culprit(at, flow.argument(child as usize, port), limit)
                    }
                    hint => Some(hint),
                }
            }
            Role::Other => None,
        }
    }
}
