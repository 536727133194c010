//! Reading statements.

use llzk_ir::Span;

use super::expression::{anonymous_in, infix, only_indices, sole_operand};
use super::grammar::{Pair, Parts, Rule};
use super::scope::{OpenLoop, Reader};
use super::tree::*;
use super::unquote;
use crate::value::Number;
use crate::{Result, refuse};

/// What an assignment assigns to.
pub enum Pattern {
    Discard,
    One(Expr),
    Tuple(Vec<Pattern>),
}

impl Reader<'_> {
    /// A statement in a scope of its own. Nested blocks dissolve, since names are resolved.
    pub fn block(&mut self, pair: Pair<'_>) -> Result<Block> {
        let mut out = Vec::new();
        self.scoped(self.span(&pair), |reader| match pair.as_rule() {
            Rule::block => Parts::of(pair).try_for_each(|inner| reader.statement(inner, &mut out)),
            _ => reader.statement(pair, &mut out),
        })?;
        Ok(out.into())
    }

    fn statement(&mut self, pair: Pair<'_>, out: &mut Vec<Statement>) -> Result<()> {
        let (span, rule) = (self.span(&pair), pair.as_rule());
        if self.kind == Kind::Bus && !matches!(rule, Rule::signals | Rule::buses) {
            self.object(span, "a bus holds only signals and buses");
        }
        if rule == Rule::block {
            out.extend(self.block(pair)?);
            return Ok(());
        }
        let mut parts = Parts::of(pair);
        let action = match rule {
            Rule::simple => return self.simple(span, parts, out),
            Rule::conditional => self.conditional(parts)?,
            Rule::while_loop => self.repeat(parts.required(), [parts.required()])?,
            Rule::for_loop => self.scoped(span, |reader| {
                reader.statement(parts.required(), out)?;
                let (condition, step) = (parts.required(), parts.required());
                reader.repeat(condition, [parts.required(), step])
            })?,
            Rule::return_value => {
                if self.kind != Kind::Function {
                    self.object(span, "only a function can return");
                }
                Action::Return(self.expression(parts.required())?)
            }
            Rule::assertion => Action::Assert(self.expression(parts.required())?),
            Rule::log => Action::Log(parts.map(|it| self.log_item(it)).collect::<Result<_>>()?),
            _ => return self.declaration(span, rule, parts, out),
        };
        out.push(Statement { span, action });
        Ok(())
    }

    fn conditional(&mut self, mut parts: Parts<'_>) -> Result<Action> {
        let mut arms = Vec::new();
        while let Some(condition) = parts.optional(Rule::expression) {
            arms.push((self.expression(condition)?, self.block(parts.required())?));
        }
        let otherwise = parts.next().map(|block| self.block(block)).transpose()?;
        Ok(Action::If(arms.into(), otherwise.unwrap_or_default()))
    }

    fn repeat<const N: usize>(&mut self, test: Pair<'_>, blocks: [Pair<'_>; N]) -> Result<Action> {
        let condition = self.expression(test)?;
        let first_local = self.variables.next_key();
        self.loops.push(OpenLoop { first_local, assigned: Vec::new(), counter: None });
        let mut body = Vec::new();
        for block in blocks {
            body.extend(self.block(block)?);
        }
        let OpenLoop { mut assigned, counter, .. } = self.loops.pop().expect("it was pushed");
        assigned.sort_unstable();
        assigned.dedup();
        let (body, assigned) = (body.into(), assigned.into());
        Ok(Action::Loop(Box::new(Loop { condition, body, assigned, counter })))
    }

    fn log_item(&mut self, pair: Pair<'_>) -> Result<LogItem> {
        if pair.as_rule() != Rule::string {
            return self.expression(pair).map(LogItem::Value);
        }
        Ok(LogItem::Text(self.ir.name(&unquote(&pair).replace("\\n", "\n").replace("\\t", "\t"))))
    }

    fn simple(&mut self, span: Span, mut parts: Parts<'_>, out: &mut Vec<Statement>) -> Result<()> {
        let left = parts.required();
        let (operator, right) = (parts.next(), parts.next());
        let action = match (operator.as_ref().map(Pair::as_str), right) {
            (Some(operator @ ("=" | "<==" | "<--")), Some(right)) => {
                let pattern = self.pattern(left)?;
                return self.assignment(span, pattern, operator, right, out);
            }
            (Some(operator @ ("==>" | "-->")), Some(right)) => {
                let pattern = self.pattern(right)?;
                let mirrored = if operator == "==>" { "<==" } else { "<--" };
                return self.assignment(span, pattern, mirrored, left, out);
            }
            (Some("==="), Some(right)) => {
                self.only_in_templates(span, "hold a constraint");
                Action::Constrain(self.expression(left)?, self.expression(right)?)
            }
            (Some(operator), right) => {
                let one = Expr { span, form: Form::Number(Number::ONE) };
                let operand = right.map_or(Ok(one), |right| self.expression(right))?;
                let target = self.expression(left)?;
                let Target::Variable(variable, indices) = self.target(target, "=")? else {
                    self.object(span, format!("`{operator}` needs a variable"));
                    return Ok(());
                };
                let (op, _) = infix(&operator[..operator.len() - 1]);
                Action::Update(variable, indices, op, operand)
            }
            (None, _) => match self.source(left)?.form {
                Form::Anonymous(anonymous) => Action::Unpack([].into(), anonymous),
                _ => return refuse(span, "this expression is not a statement"),
            },
        };
        out.push(Statement { span, action });
        Ok(())
    }

    fn pattern(&mut self, pair: Pair<'_>) -> Result<Pattern> {
        if sole_operand(&pair).is_some_and(|operand| operand.as_rule() == Rule::discard) {
            return Ok(Pattern::Discard);
        }
        let Some(elements) = tuple_elements(&pair) else {
            return self.expression(pair).map(Pattern::One);
        };
        self.nested(self.span(&pair), |reader| {
            let patterns = elements.into_iter().map(|element| reader.pattern(element));
            patterns.collect::<Result<_>>().map(Pattern::Tuple)
        })
    }

    /// Assigns `source` with `=`, `<==` or `<--`. Tuples are assigned one element after another.
    pub fn assignment(
        &mut self,
        span: Span,
        pattern: Pattern,
        operator: &str,
        source: Pair<'_>,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let action = match (pattern, tuple_elements(&source)) {
            (Pattern::Tuple(patterns), Some(sources)) => {
                if patterns.len() != sources.len() {
                    let (left, right) = (patterns.len(), sources.len());
                    return refuse(
                        span,
                        format!("a tuple of {right} is assigned to one of {left}"),
                    );
                }
                let mut pairs = patterns.into_iter().zip(sources);
                return pairs
                    .try_for_each(|(to, from)| self.assignment(span, to, operator, from, out));
            }
            (Pattern::Tuple(patterns), None) => {
                let Form::Anonymous(anonymous) = self.assigned(source, operator)?.form else {
                    return refuse(span, "a tuple takes a tuple or an anonymous component");
                };
                let targets = patterns.into_iter().map(|pattern| match pattern {
                    Pattern::Discard => Ok(Target::Discard),
                    Pattern::One(expr) => self.target(expr, operator),
                    Pattern::Tuple(_) => refuse(span, "an output cannot be assigned to a tuple"),
                });
                Action::Unpack(targets.collect::<Result<_>>()?, anonymous)
            }
            (Pattern::Discard, _) => {
                Action::Assign(Target::Discard, self.assigned(source, operator)?)
            }
            (
                Pattern::One(Expr {
                    form: Form::Place(Place { root: Root::Component(slot), path }),
                    ..
                }),
                _,
            ) if operator == "=" && path.iter().all(|step| matches!(step, Access::Index(_))) => {
                let call = self.instantiation(source)?;
                let template = *self.components[slot].get_or_insert(call.callee);
                if template != call.callee {
                    let (first, second) = (&self.ir[template], &self.ir[call.callee]);
                    self.object(
                        span,
                        format!("a component cannot be both `{first}` and `{second}`"),
                    );
                }
                Action::Instantiate(slot, only_indices(path).unwrap_or_default(), call)
            }
            (Pattern::One(expr), _) => {
                Action::Assign(self.target(expr, operator)?, self.assigned(source, operator)?)
            }
        };
        out.push(Statement { span, action });
        Ok(())
    }

    fn assigned(&mut self, source: Pair<'_>, operator: &str) -> Result<Expr> {
        let expr = self.source(source)?;
        if let ("<--", Some(span)) = (operator, anonymous_in(&expr)) {
            self.object(span, "an anonymous component's outputs take `<==`");
        }
        Ok(expr)
    }

    fn target(&mut self, Expr { span, form }: Expr, operator: &str) -> Result<Target> {
        let (variable, indices) = match (form, operator) {
            (Form::Variable(variable), _) => (variable, Box::default()),
            (Form::Element(variable, indices), _) => (variable, indices),
            (Form::Place(place), "<==") => return Ok(Target::Signal(place, Arrow::Constrained)),
            (Form::Place(place), "<--") => return Ok(Target::Signal(place, Arrow::Unconstrained)),
            (Form::Place(place), _) => {
                if !matches!(
                    (place.root, place.path.last()),
                    (Root::Signal(_), Some(Access::Field(_)))
                ) {
                    self.object(span, "a signal is assigned with `<==` or `<--`");
                }
                return Ok(Target::Tag(place));
            }
            _ => {
                self.object(span, "this cannot be assigned to");
                return Ok(Target::Discard);
            }
        };
        if operator != "=" {
            self.object(span, format!("a variable is assigned with `=`, not `{operator}`"));
        }
        self.note_assignment(variable);
        Ok(Target::Variable(variable, indices))
    }
}

/// The elements of an expression that is a tuple, and not merely in parentheses.
fn tuple_elements<'a>(expression: &Pair<'a>) -> Option<Vec<Pair<'a>>> {
    let tuple = sole_operand(expression).filter(|operand| operand.as_rule() == Rule::tuple)?;
    Some(Parts::of(tuple).collect::<Vec<_>>()).filter(|elements| elements.len() > 1)
}
