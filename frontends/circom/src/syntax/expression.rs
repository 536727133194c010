//! Reading expressions.

use std::cell::OnceCell;
use std::sync::Arc;

use llzk_ir::Span;
use llzk_ir::outline::{self, MentionId};

use super::grammar::{Pair, Parts, Rule};
use super::scope::{Binding, Component, Need, Reader, Use};
use super::tree::*;
use crate::value::Number;
use crate::{Result, refuse};

/// An infix operator and how tightly it binds. All associate to the left.
pub fn infix(text: &str) -> (Binary, u8) {
    match text {
        "||" => (Binary::Or, 0),
        "&&" => (Binary::And, 1),
        "==" => (Binary::Eq, 2),
        "!=" => (Binary::Ne, 2),
        "<" => (Binary::Lt, 2),
        "<=" => (Binary::Le, 2),
        ">" => (Binary::Gt, 2),
        ">=" => (Binary::Ge, 2),
        "|" => (Binary::BitOr, 3),
        "^" => (Binary::BitXor, 4),
        "&" => (Binary::BitAnd, 5),
        "<<" => (Binary::Shl, 6),
        ">>" => (Binary::Shr, 6),
        "+" => (Binary::Add, 7),
        "-" => (Binary::Sub, 7),
        "*" => (Binary::Mul, 8),
        "/" => (Binary::Div, 8),
        "\\" => (Binary::Quotient, 8),
        "%" => (Binary::Remainder, 8),
        "**" => (Binary::Pow, 9),
        _ => unreachable!("the grammar has no other operator"),
    }
}

/// The operand that an expression consists of, if it has no operator.
pub fn sole_operand<'a>(expression: &Pair<'a>) -> Option<Pair<'a>> {
    let mut parts = Parts::of(expression.clone());
    parts.next().filter(|_| parts.peek().is_none())
}

/// Where the first anonymous component is that `expr` is or lists.
pub fn anonymous_in(expr: &Expr) -> Option<Span> {
    match &expr.form {
        Form::Anonymous(_) => Some(expr.span),
        Form::Array(elements) => elements.iter().find_map(anonymous_in),
        _ => None,
    }
}

fn table(elements: Elements) -> Form {
    Form::Table(Box::new(Table { elements, value: OnceCell::new() }))
}

/// Whether it has the same value wherever it runs, and cannot fail for only some inputs.
fn is_constant(expr: &Expr) -> bool {
    expr.all(|part| match &part.form {
        Form::Number(_) | Form::Table(_) | Form::Unary(..) => true,
        Form::Chain(_, links) => !links.iter().any(|(op, _)| op.divides()),
        _ => false,
    })
}

impl Reader<'_> {
    /// An expression that is not the whole source of an assignment.
    pub fn expression(&mut self, pair: Pair<'_>) -> Result<Expr> {
        let expr = self.source(pair)?;
        self.forbid_anonymous(&expr);
        Ok(expr)
    }

    pub fn expressions<'a>(
        &mut self,
        pairs: impl Iterator<Item = Pair<'a>>,
    ) -> Result<Box<[Expr]>> {
        pairs.map(|pair| self.expression(pair)).collect()
    }

    /// An expression that may be an anonymous component, or an array of them.
    pub fn source(&mut self, pair: Pair<'_>) -> Result<Expr> {
        let span = self.span(&pair);
        let mut parts = Parts::of(pair);
        let first = self.chain(span, &mut parts, 0)?;
        if parts.optional(Rule::question).is_none() {
            return Ok(first);
        }
        self.forbid_anonymous(&first);
        let mut arm = || self.nested(span, |reader| reader.expression(parts.required()));
        Ok(Expr { span, form: Form::Choice(Box::new([first, arm()?, arm()?])) })
    }

    fn forbid_anonymous(&mut self, expr: &Expr) {
        if let Some(span) = anonymous_in(expr) {
            self.object(span, "an anonymous component must be all that is assigned, or an input");
        }
    }

    /// An operand, and the operators after it that bind at least as tightly as `weakest`.
    fn chain(&mut self, span: Span, parts: &mut Parts<'_>, weakest: u8) -> Result<Expr> {
        self.nested(span, |reader| {
            let first = reader.operand(parts)?;
            let mut links = Vec::new();
            while let Some(next) = parts.peek().filter(|next| next.as_rule() == Rule::infix)
                && let (op, strength) = infix(next.as_str())
                && strength >= weakest
            {
                parts.next();
                let operand = reader.chain(span, parts, strength + 1)?;
                reader.forbid_anonymous(&operand);
                links.push((op, operand));
            }
            let Some((_, last)) = links.last() else { return Ok(first) };
            reader.forbid_anonymous(&first);
            let span = Span { start: first.span.start, end: last.span.end };
            Ok(Expr { span, form: Form::Chain(first.into(), links) })
        })
    }

    fn operand(&mut self, parts: &mut Parts<'_>) -> Result<Expr> {
        let pair = parts.required();
        let mut span = self.span(&pair);
        let form = match pair.as_rule() {
            Rule::prefix => {
                let op = match pair.as_str() {
                    "-" => Unary::Neg,
                    "!" => Unary::Not,
                    _ => Unary::Complement,
                };
                let operand = self.nested(span, |reader| reader.operand(parts))?;
                self.forbid_anonymous(&operand);
                span.end = operand.span.end;
                Form::Unary(op, operand.into())
            }
            Rule::number => Form::Number(self.arithmetic.literal(pair.as_str())),
            Rule::table => table(Elements::Text(Arc::clone(self.file))),
            Rule::array => {
                let elements: Box<[Expr]> =
                    Parts::of(pair).map(|it| self.source(it)).collect::<Result<_>>()?;
                match elements.iter().all(is_constant) {
                    true => table(Elements::Constants(elements)),
                    false => Form::Array(elements),
                }
            }
            Rule::reference => self.reference(pair)?,
            Rule::tuple => {
                let mut elements = Parts::of(pair);
                let inner = self.source(elements.required())?;
                if elements.peek().is_some() {
                    return refuse(span, "a tuple can only be assigned to a tuple");
                }
                return Ok(inner);
            }
            _ => return refuse(span, "`_` can only be assigned to"),
        };
        Ok(Expr { span, form })
    }

    fn reference(&mut self, pair: Pair<'_>) -> Result<Form> {
        let span = self.span(&pair);
        let mut parts = Parts::of(pair);
        let name = parts.required();
        if let Some(arguments) = parts.optional(Rule::arguments) {
            let inputs = parts.optional(Rule::inputs);
            let kind = if inputs.is_some() { Kind::Template } else { Kind::Function };
            let (call, mention) = self.call(span, kind, &name, Some(arguments))?;
            let Some(inputs) = inputs else { return Ok(Form::Call(call)) };
            return Ok(Form::Anonymous(self.anonymous(call, mention, inputs)?.into()));
        }
        let (binding, mut owner) = self.lookup(self.bytes(&name)).unzip();
        let mut template = match binding {
            Some(Binding::Root(Root::Component(slot))) => self.components[slot].template,
            _ => None,
        };
        let path = parts.map(|part| match part.as_rule() {
            Rule::name => {
                owner = owner.map(|owner| self.mention(&part, outline::Target::MemberOf(owner)));
                let (span, field) = (self.span(&part), self.name(&part));
                self.uses.extend(template.take().map(|name| Use {
                    span,
                    name,
                    need: Need::Port(field),
                }));
                Ok(Access::Field(field))
            }
            _ => self.expression(part).map(Access::Index),
        });
        let path: Box<[Access]> = path.collect::<Result<_>>()?;
        // A name that is not declared has been reported. Any variable will do to read on.
        Ok(match binding.unwrap_or_else(|| Binding::Variable(self.variables.push(()))) {
            Binding::Root(root) => Form::Place(Place { root, path }),
            Binding::Variable(variable) if path.is_empty() => Form::Variable(variable),
            Binding::Variable(variable) => match only_indices(path) {
                Some(indices) => Form::Element(variable, indices),
                None => {
                    self.object(span, "a variable has no fields or tags");
                    Form::Number(Number::ZERO)
                }
            },
        })
    }

    pub fn call(
        &mut self,
        span: Span,
        kind: Kind,
        name: &Pair<'_>,
        arguments: Option<Pair<'_>>,
    ) -> Result<(Call, MentionId)> {
        let callee = self.name(name);
        let arguments = self.expressions(arguments.into_iter().flat_map(Parts::of))?;
        self.uses.push(Use {
            span,
            name: callee,
            need: Need::Call { kind, arguments: arguments.len() },
        });
        Ok((Call { span, callee, arguments }, self.mention(name, outline::Target::Global)))
    }

    /// The source of an assignment to a component.
    pub fn instantiation(&mut self, pair: Pair<'_>) -> Result<(Call, MentionId)> {
        let Expr { span, form: Form::Call(call) } = self.expression(pair.clone())? else {
            return refuse(self.span(&pair), super::COMPONENT_NEEDS_CALL);
        };
        let last = self
            .uses
            .last_mut()
            .filter(|it| it.span == span)
            .zip(self.contents.outline.mentions.last());
        let (used, (mention, _)) = last.expect("a call is noted after its arguments");
        used.need = Need::Call { kind: Kind::Template, arguments: call.arguments.len() };
        Ok((call, mention))
    }

    fn anonymous(
        &mut self,
        call: Call,
        template: MentionId,
        inputs: Pair<'_>,
    ) -> Result<Anonymous> {
        self.only_in_templates(call.span, "create a component");
        let inputs = Parts::of(inputs).map(|input| {
            if input.as_rule() != Rule::named {
                return Ok((None, self.source(input)?));
            }
            let mut parts = Parts::of(input);
            let (name, arrow) = (parts.required(), parts.required());
            self.mention(&name, outline::Target::MemberOf(template));
            if arrow.as_str() != "<==" {
                self.object(self.span(&arrow), "an anonymous component's inputs take `<==`");
            }
            Ok((Some(self.name(&name)), self.source(parts.required())?))
        });
        let inputs = inputs.collect::<Result<_>>()?;
        // circom's name for it, which `.sym` files show.
        let (line, offset) =
            (self.file.line_column(call.span).line, self.file.bytes(call.span).start);
        let name = self.ir.name(&format!("{}_{line}_{offset}", &self.ir[call.callee]));
        let innermost = self.loops.last_mut();
        let counter =
            innermost.map(|open| *open.counter.get_or_insert_with(|| self.variables.push(())));
        let slot = self.components.push(Component { declaration: None, template: None });
        Ok(Anonymous { slot, name, counter, call, inputs })
    }
}

pub fn only_indices(path: Box<[Access]>) -> Option<Box<[Expr]>> {
    let index = |access| if let Access::Index(index) = access { Some(index) } else { None };
    path.into_iter().map(index).collect()
}
