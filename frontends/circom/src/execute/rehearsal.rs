//! Finding which signals a loop will assign, without unrolling it.
//!
//! Only the statements run that decide where the loop reads and writes the signals that have no
//! values yet. They use known values alone, so they leave no node. Whatever goes wrong here is left
//! for unrolling to report.

use std::ops::Range;

use cranelift_entity::EntityRef;
use llzk_ir::Span;
use rustc_hash::FxHashMap;

use super::Executor;
use crate::analysis::{Involvement, Needs};
use crate::layout;
use crate::record::Hint;
use crate::syntax::{Action, Expr, Form, Loop, Place, Role, Root, SignalSlot, Statement, Target};
use crate::value::{Scalar, Truth, known_offset};

struct Tracked {
    dims: layout::Dims,
    is_assigned: Vec<bool>,
}

struct Rehearsal<'r, 'a> {
    executor: Executor<'r, 'a>,
    needs: Needs,
    tracked: FxHashMap<SignalSlot, Tracked>,
    hints: Vec<Hint>,
}

impl Executor<'_, '_> {
    /// What the remaining turns assign, if known values tell that and nothing is amiss with it.
    pub(super) fn rehearse(&mut self, repeated: &Loop, unfinished: &[Root]) -> Option<Vec<Hint>> {
        if unfinished.is_empty() {
            return Some(Vec::new());
        }
        let frame = self.frame().clone();
        let needs = self
            .recorder
            .elaborator
            .routines
            .as_mut()?
            .analysis
            .needs_of_loop(frame.name, repeated, unfinished);
        let variables = self.variables[self.base..].to_vec();
        if needs.reads_signals
            || needs.inputs.iter().any(|it| !variables[it.index()].value.is_known())
        {
            return None;
        }
        let track = |root: &Root| {
            let &Root::Signal(slot) = root else { return None };
            let (circuit, wire) = (&self.recorder.circuit, self.recorder.signals[slot]);
            let wire = Some(&circuit.wires[wire]).filter(|wire| wire.role != Role::Input)?;
            let is_assigned = circuit.cells[wire.cells()].iter().map(|it| it.is_some()).collect();
            Some((slot, Tracked { dims: wire.shape.dims.clone(), is_assigned }))
        };
        let tracked = unfinished.iter().map(track).collect::<Option<_>>()?;
        let mut executor = Executor::new(self.recorder.elaborator);
        (executor.variables, executor.frames) = (variables, vec![frame]);
        let mut rehearsal = Rehearsal { executor, needs, tracked, hints: Vec::new() };
        rehearsal.repeat(repeated).map(|()| rehearsal.hints)
    }
}

impl Rehearsal<'_, '_> {
    fn block(&mut self, block: &[Statement]) -> Option<()> {
        block.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Option<()> {
        match (self.needs.involvement(statement), &statement.action) {
            (None, _) => Some(()),
            (Some(Involvement::Needed), _) => self.executor.statement(statement).ok(),
            (_, Action::Loop(repeated)) => self.repeat(repeated),
            (_, Action::If(arms, otherwise)) => {
                for (test, block) in arms {
                    if self.holds(test)? {
                        return self.block(block);
                    }
                }
                self.block(otherwise)
            }
            (_, action) => {
                let mut is_fine = true;
                statement.expressions(&mut |expr| is_fine &= self.check_reads(expr).is_some());
                is_fine.then_some(())?;
                let Action::Assign(Target::Signal(place, _), _) = action else { return Some(()) };
                self.assign(place, statement.span)
            }
        }
    }

    fn repeat(&mut self, repeated: &Loop) -> Option<()> {
        while self.holds(&repeated.condition)? {
            self.executor.recorder.spend(1, repeated.condition.span).ok()?;
            self.block(&repeated.body)?;
        }
        Some(())
    }

    /// A condition that nothing here depends on counts as false.
    fn holds(&mut self, condition: &Expr) -> Option<bool> {
        if !self.needs.has_condition(condition) {
            return self.check_reads(condition).map(|()| false);
        }
        let Truth::Known(holds) = self.executor.condition(condition).ok()? else { return None };
        Some(holds)
    }

    fn check_reads(&mut self, expr: &Expr) -> Option<()> {
        let has_value = |part: &Expr| {
            self.executor.recorder.count(1);
            match &part.form {
                Form::Place(place @ Place { root: Root::Signal(slot), .. })
                    if self.tracked.contains_key(slot) =>
                {
                    self.cells(*slot, place).is_some_and(|cells| {
                        !self.tracked[slot].is_assigned[cells].contains(&false)
                    })
                }
                _ => true,
            }
        };
        expr.all(has_value).then_some(())
    }

    fn assign(&mut self, place: &Place, span: Span) -> Option<()> {
        let Root::Signal(slot) = place.root else { return None };
        let cells = self.cells(slot, place)?;
        let is_assigned = &mut self.tracked.get_mut(&slot)?.is_assigned[cells.clone()];
        (!is_assigned.contains(&true)).then(|| is_assigned.fill(true))?;
        self.hints.extend((!cells.is_empty()).then_some(Hint { slot, cells, span }));
        Some(())
    }

    fn cells(&mut self, slot: SignalSlot, place: &Place) -> Option<Range<usize>> {
        let indices = place.indices().map(|index| self.executor.scalar(index).ok());
        let indices: Vec<Scalar> = indices.collect::<Option<_>>()?;
        let dims = &self.tracked[&slot].dims;
        let start = known_offset(dims, &indices)?;
        Some(start..start + layout::count(&dims[indices.len()..]))
    }
}
