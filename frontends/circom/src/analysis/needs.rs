//! Which parts of a definition must be worked out at compile time.
//!
//! A value is *needed* if it decides a size, an instance or a tag, or is part of a constraint. So is
//! whatever a needed value is computed from, and the condition around whatever is needed. The rest
//! only the witness depends on, and can stay code. One walk from the last statement to the first
//! tracks the variables whose present values are needed later. An array counts as a whole.

use std::rc::Rc;

use cranelift_entity::{EntityRef, EntitySet};
use llzk_ir::{Name, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Analysis;
use crate::syntax::{
    Action, Arrow, Block, Call, Definition, Expr, Form, Loop, Root, Statement, Target, Variable,
};

/// What the user of a definition needs of it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Goal {
    /// The shapes of its arrays, and in a template the circuit.
    Structure,
    /// Its result too.
    Result,
}

/// What a statement has to do with the signals that [`Analysis::needs_of_loop`] tracks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Involvement {
    /// It, or a statement inside it, names one of them or is needed.
    Indirect,
    /// It declares or assigns a needed variable.
    Needed,
}

#[derive(Default)]
pub struct Needs {
    /// The variables whose values at the start are needed.
    pub inputs: EntitySet<Variable>,
    /// Whether a needed value is read from a signal.
    pub reads_signals: bool,
    calls: FxHashSet<Span>,
    conditions: FxHashSet<Span>,
    /// Empty unless signals are tracked.
    statements: FxHashMap<*const Statement, Involvement>,
}

impl Needs {
    pub fn of_call(&self, call: &Call) -> Goal {
        if self.calls.contains(&call.span) { Goal::Result } else { Goal::Structure }
    }

    /// Whether something needed depends on the condition of a branch or a loop.
    pub fn has_condition(&self, condition: &Expr) -> bool {
        self.conditions.contains(&condition.span)
    }

    pub fn involvement(&self, statement: &Statement) -> Option<Involvement> {
        self.statements.get(&std::ptr::from_ref(statement)).copied()
    }
}

impl Analysis<'_> {
    /// A mutual recursion may hide that a parameter is needed. Then a size turns out to be unknown,
    /// which the users of this answer must be ready for anyway.
    pub fn needs(&mut self, name: Name, goal: Goal) -> Rc<Needs> {
        if let Some(needs) = self.needs.get(&(name, goal)) {
            return Rc::clone(needs);
        }
        let definition = self.program.definition(name);
        let mut assumed = Rc::<Needs>::default();
        loop {
            self.needs.insert((name, goal), Rc::clone(&assumed));
            let mut walk = Walk::new(self, definition, goal, &[]);
            definition.with_stack(|| walk.block(definition.body.as_deref().unwrap_or_default()));
            let Walk { needed, mut found, is_recursive, .. } = walk;
            found.inputs = needed;
            let is_final = !is_recursive || !include(&mut assumed.inputs.clone(), &found.inputs);
            assumed = found.into();
            if is_final {
                self.needs.insert((name, goal), Rc::clone(&assumed));
                return assumed;
            }
        }
    }

    /// What a loop needs for itself, if the places where it names the `tracked` signals are needed too.
    pub fn needs_of_loop(&mut self, owner: Name, repeated: &Loop, tracked: &[Root]) -> Needs {
        let definition = self.program.definition(owner);
        let mut walk = Walk::new(self, definition, Goal::Structure, tracked);
        definition.with_stack(|| walk.repeat(repeated));
        Needs { inputs: walk.needed, ..walk.found }
    }
}

/// Adds `more` to a set, and says whether any was new.
fn include(set: &mut EntitySet<Variable>, more: &EntitySet<Variable>) -> bool {
    more.iter().fold(false, |any, variable| set.insert(variable) | any)
}

struct Walk<'w, 'a> {
    analysis: &'w mut Analysis<'a>,
    definition: &'a Definition,
    goal: Goal,
    tracked: &'w [Root],
    needed: EntitySet<Variable>,
    /// What has been needed at the test of each loop. Starting from there on the next visit keeps
    /// nested loops from taking exponential time.
    at_loops: FxHashMap<Span, EntitySet<Variable>>,
    found: Needs,
    is_recursive: bool,
}

/// The methods say whether their statements do something that is needed.
impl<'w, 'a> Walk<'w, 'a> {
    fn new(
        analysis: &'w mut Analysis<'a>,
        definition: &'a Definition,
        goal: Goal,
        tracked: &'w [Root],
    ) -> Self {
        let (needed, at_loops, found) = Default::default();
        Self { analysis, definition, goal, tracked, needed, at_loops, found, is_recursive: false }
    }

    fn block(&mut self, block: &[Statement]) -> bool {
        block.iter().rev().fold(false, |any, statement| self.statement(statement) | any)
    }

    fn involve(&mut self, statement: &Statement, how: Involvement) {
        if !self.tracked.is_empty() {
            self.found.statements.insert(statement, how);
        }
    }

    fn statement(&mut self, statement: &Statement) -> bool {
        let any = match &statement.action {
            Action::If(arms, otherwise) => self.conditional(arms, otherwise),
            Action::Loop(repeated) => self.repeat(repeated),
            _ => return self.simple_statement(statement),
        };
        if any {
            self.involve(statement, Involvement::Indirect);
        }
        any
    }

    fn simple_statement(&mut self, statement: &Statement) -> bool {
        let mut any = false;
        let is_needed = match &statement.action {
            Action::DeclareVariable(variable, sizes) => {
                if self.needed.remove(*variable) {
                    self.involve(statement, Involvement::Needed);
                }
                sizes.iter().for_each(|size| _ = self.expression(size, true));
                return false;
            }
            Action::Assign(Target::Variable(variable, _), _)
                if self.definition.scalars.contains(*variable) =>
            {
                self.needed.remove(*variable)
            }
            _ if let Some(variable) = statement.assigned() => self.needed.contains(variable),
            Action::Assign(Target::Signal(place, Arrow::Unconstrained), _) => {
                // A hint for a child's input adds a wire, so where it goes is part of the circuit.
                any =
                    matches!(place.root, Root::Component(_)) || self.tracked.contains(&place.root);
                place.indices().for_each(|index| _ = self.expression(index, any));
                false
            }
            Action::Assign(Target::Discard, _) | Action::Assert(_) | Action::Log(_) => false,
            Action::Return(_) => self.goal == Goal::Result,
            _ => true,
        };
        statement.expressions(&mut |expr| any |= self.expression(expr, is_needed));
        if is_needed || any {
            self.involve(
                statement,
                if is_needed { Involvement::Needed } else { Involvement::Indirect },
            );
        }
        is_needed || any
    }

    fn conditional(&mut self, arms: &[(Expr, Block)], otherwise: &[Statement]) -> bool {
        let after = self.needed.clone();
        let (mut any, mut in_tests) = (self.block(otherwise), false);
        for (test, block) in arms.iter().rev() {
            let if_not_taken = std::mem::replace(&mut self.needed, after.clone());
            any |= self.block(block);
            include(&mut self.needed, &if_not_taken);
            in_tests |= self.condition(test, any);
        }
        any || in_tests
    }

    fn condition(&mut self, condition: &Expr, is_needed: bool) -> bool {
        self.found.conditions.extend(is_needed.then_some(condition.span));
        self.expression(condition, is_needed)
    }

    fn repeat(&mut self, repeated: &Loop) -> bool {
        let span = repeated.condition.span;
        let mut at_test = self.at_loops.remove(&span).unwrap_or_default();
        include(&mut at_test, &self.needed);
        loop {
            self.needed.clone_from(&at_test);
            let any = self.block(&repeated.body);
            let in_test = self.condition(&repeated.condition, any);
            if !include(&mut at_test, &self.needed) {
                self.needed.clone_from(&at_test);
                self.at_loops.insert(span, at_test);
                return any || in_test;
            }
        }
    }

    /// Says whether it makes a component or names a tracked signal, whose operands are then needed.
    fn expression(&mut self, expr: &Expr, is_needed: bool) -> bool {
        let mut matters = false;
        match &expr.form {
            Form::Call(call) if is_needed => _ = self.found.calls.insert(call.span),
            Form::Call(call) => {
                self.is_recursive |= call.callee == self.definition.name;
                let callee = self.analysis.needs(call.callee, Goal::Structure);
                return call.arguments.iter().enumerate().fold(
                    false,
                    |any, (position, argument)| {
                        self.expression(argument, callee.inputs.contains(Variable::new(position)))
                            | any
                    },
                );
            }
            Form::Anonymous(_) => matters = true,
            Form::Place(place) => {
                self.found.reads_signals |= is_needed;
                matters = self.tracked.contains(&place.root);
            }
            _ => self.needed.extend(expr.variable().filter(|_| is_needed)),
        }
        let mut any = matters;
        expr.operands(&mut |operand| any |= self.expression(operand, is_needed || matters));
        any
    }
}
