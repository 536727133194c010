//! Visiting the parts of statements and expressions.

use llzk_ir::Name;

use super::tree::*;

/// Visits each statement of a block, before those inside it.
pub fn walk<'a>(block: &'a [Statement], visit: &mut impl FnMut(&'a Statement)) {
    for statement in block {
        statement.walk(visit);
    }
}

impl Statement {
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Statement)) {
        visit(self);
        match &self.action {
            Action::If(arms, otherwise) => {
                arms.iter().for_each(|(_, block)| walk(block, visit));
                walk(otherwise, visit);
            }
            Action::Loop(repeated) => walk(&repeated.body, visit),
            _ => {}
        }
    }

    /// The variable that it assigns, or assigns a part of.
    pub fn assigned(&self) -> Option<Variable> {
        match &self.action {
            Action::Assign(Target::Variable(variable, _), _) | Action::Update(variable, ..) => {
                Some(*variable)
            }
            Action::Fill(entries) => Some(entries.variable),
            _ => None,
        }
    }

    pub fn may_return(&self) -> bool {
        let mut found = false;
        self.walk(&mut |inner| found |= matches!(inner.action, Action::Return(_)));
        found
    }

    /// Visits its own expressions, without those of the statements inside it.
    pub fn expressions<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        match &self.action {
            Action::DeclareVariable(_, sizes) | Action::DeclareComponent(_, _, sizes) => {
                sizes.iter().for_each(visit);
            }
            Action::DeclareSignal(signal) => {
                let arguments = signal.bus.iter().flat_map(|bus| &bus.arguments);
                signal.dims.iter().chain(arguments).for_each(visit);
            }
            Action::Assign(target, source) => target.indices().chain([source]).for_each(visit),
            Action::Update(_, indices, _, operand) => {
                indices.iter().chain([operand]).for_each(visit);
            }
            Action::Unpack(targets, sources) => {
                targets.iter().flat_map(Target::indices).chain(sources).for_each(visit);
            }
            Action::Instantiate(_, indices, call) => {
                indices.iter().chain(&call.arguments).for_each(visit);
            }
            Action::Fill(_) => {}
            Action::Constrain(lhs, rhs) => [lhs, rhs].into_iter().for_each(visit),
            Action::If(arms, _) => arms.iter().map(|(test, _)| test).for_each(visit),
            Action::Loop(repeated) => visit(&repeated.condition),
            Action::Return(value) | Action::Assert(value) => visit(value),
            Action::Log(items) => items.iter().filter_map(LogItem::value).for_each(visit),
        }
    }
}

impl Loop {
    /// Visits every expression in the loop, and all their parts.
    pub fn walk_expressions<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        self.condition.walk(visit);
        walk(&self.body, &mut |statement| statement.expressions(&mut |expr| expr.walk(visit)));
    }
}

impl LogItem {
    pub fn value(&self) -> Option<&Expr> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }
}

impl Target {
    pub fn indices(&self) -> impl Iterator<Item = &Expr> {
        let (indices, place) = match self {
            Self::Discard => (&[][..], None),
            Self::Variable(_, indices) => (&indices[..], None),
            Self::Signal(place, _) | Self::Tag(place) => (&[][..], Some(place)),
        };
        indices.iter().chain(place.into_iter().flat_map(Place::indices))
    }
}

impl Place {
    pub fn fields(&self) -> impl Iterator<Item = Name> {
        self.path.iter().filter_map(|access| match access {
            Access::Field(name) => Some(*name),
            Access::Index(_) => None,
        })
    }

    pub fn indices(&self) -> impl Iterator<Item = &Expr> {
        self.path.iter().filter_map(|access| match access {
            Access::Index(index) => Some(index),
            Access::Field(_) => None,
        })
    }
}

impl Expr {
    /// Visits the expressions that this one is directly made of. A table has none.
    pub fn operands<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        match &self.form {
            Form::Number(_) | Form::Table(_) | Form::Variable(_) => {}
            Form::Element(_, parts) | Form::Array(parts) => parts.iter().for_each(visit),
            Form::Place(place) => place.indices().for_each(visit),
            Form::Unary(_, operand) => visit(operand),
            Form::Chain(first, links) => {
                visit(first);
                links.iter().map(|(_, operand)| operand).for_each(visit);
            }
            Form::Choice(parts) => parts.iter().for_each(visit),
            Form::Call(call) => call.arguments.iter().for_each(visit),
            Form::Anonymous(anonymous) => {
                let inputs = anonymous.inputs.iter().map(|(_, input)| input);
                anonymous.call.arguments.iter().chain(inputs).for_each(visit);
            }
        }
    }

    /// Visits this expression and all that are inside it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        visit(self);
        self.operands(&mut |operand| operand.walk(visit));
    }

    /// Whether something holds for this expression and all that are inside it.
    pub fn all(&self, mut holds: impl FnMut(&Expr) -> bool) -> bool {
        let mut all = true;
        self.walk(&mut |part| all = all && holds(part));
        all
    }

    /// The variable that this reads, or reads a part of.
    pub fn variable(&self) -> Option<Variable> {
        match self.form {
            Form::Variable(variable) | Form::Element(variable, _) => Some(variable),
            _ => None,
        }
    }

    /// Whether evaluating it where the program does not would go unnoticed: it cannot fail, print
    /// or take long.
    pub fn is_harmless(&self) -> bool {
        self.all(|part| match &part.form {
            Form::Number(_) | Form::Variable(_) | Form::Unary(..) | Form::Choice(_) => true,
            Form::Chain(_, links) => links.iter().all(|(op, _)| op.is_harmless()),
            _ => false,
        })
    }
}

impl Binary {
    pub fn divides(self) -> bool {
        matches!(self, Self::Div | Self::Quotient | Self::Remainder)
    }

    pub fn is_harmless(self) -> bool {
        !self.divides() && self != Self::Pow
    }
}
