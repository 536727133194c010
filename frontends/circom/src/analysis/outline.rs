//! How large a function is, and which of its parameters it checks.

use std::rc::Rc;

use cranelift_entity::{EntityRef, EntitySet};
use llzk_ir::{Name, Span};

use super::Analysis;
use crate::syntax::{Action, Binary, Expr, Form, Variable, walk};

/// The most operators and operands in a function that is as cheap to repeat as to call.
const TINY: usize = 100;

pub struct Outline {
    /// Its operators and operands, with those of its callees. Loops and recursions saturate it.
    size: usize,
    /// The parameters that alone decide an assertion or a divisor, here or in a callee. Building
    /// them in when they are known shows a mistake at compile time.
    pub checked: EntitySet<Variable>,
}

impl Outline {
    pub fn is_tiny(&self) -> bool {
        self.size <= TINY
    }

    fn grow(&mut self, size: usize) {
        self.size = self.size.saturating_add(size);
    }

    /// For constants that are still text, at a few bytes each.
    fn grow_by_text(&mut self, span: Span) {
        self.grow((span.end - span.start) as usize / 4);
    }

    fn check(&mut self, expr: &Expr, parameters: usize) {
        if expr.all(|part| part.variable().is_none_or(|it| it.index() < parameters)) {
            expr.walk(&mut |part| self.checked.extend(part.variable()));
        }
    }
}

impl Analysis<'_> {
    pub fn outline(&mut self, function: Name) -> Rc<Outline> {
        if let Some(outline) = self.outlines.get(&function) {
            return Rc::clone(outline);
        }
        let seen_from_inside = Outline { size: usize::MAX, checked: EntitySet::new() };
        self.outlines.insert(function, seen_from_inside.into());
        let definition = self.program.definition(function);
        let mut outline = Outline { size: 0, checked: EntitySet::new() };
        definition.with_stack(|| {
            walk(definition.body.as_deref().unwrap_or_default(), &mut |statement| {
                match &statement.action {
                    Action::Loop(_) => outline.grow(usize::MAX),
                    Action::Fill(_) => outline.grow_by_text(statement.span),
                    Action::Assert(checked) | Action::Update(_, _, Binary::Div, checked) => {
                        outline.check(checked, definition.parameters);
                    }
                    _ => {}
                }
                statement.expressions(&mut |expr| {
                    expr.walk(&mut |part| self.add(&mut outline, part, definition.parameters));
                });
            });
        });
        let outline = Rc::new(outline);
        self.outlines.insert(function, Rc::clone(&outline));
        outline
    }

    fn add(&mut self, outline: &mut Outline, expr: &Expr, parameters: usize) {
        outline.grow(1);
        match &expr.form {
            Form::Table(_) => outline.grow_by_text(expr.span),
            Form::Chain(_, links) => {
                let divisors = links.iter().filter(|(op, _)| *op == Binary::Div);
                divisors.for_each(|(_, divisor)| outline.check(divisor, parameters));
            }
            Form::Call(call) => {
                let callee = self.outline(call.callee);
                outline.grow(callee.size);
                for parameter in callee.checked.iter() {
                    outline.check(&call.arguments[parameter.index()], parameters);
                }
            }
            _ => {}
        }
    }
}
