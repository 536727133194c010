//! Reading statements.

use llzk_ir::Span;

use super::expression::{anonymous_in, infix, only_indices, sole_operand};
use super::grammar::{Pair, Parts, Rule, unquote};
use super::scope::{OpenLoop, Reader};
use super::tree::*;
use crate::value::Number;
use crate::{Result, refuse};

/// What an assignment, or one element of a tuple, assigns to.
pub enum Pattern {
    Discard,
    One(Expr),
}

impl Reader<'_> {
    /// A statement in a scope of its own. Nested blocks dissolve, since names are resolved.
    pub fn block(&mut self, pair: Pair<'_>) -> Result<Block> {
        let mut out = Vec::new();
        // An unclosed block reaches over the space after its last statement.
        let whole = pair.as_span();
        self.scoped(self.file.span(whole.start()..whole.end()), |reader| {
            match pair.as_rule() {
                Rule::block => Parts::of(pair).for_each(|inner| reader.attempt(inner, &mut out)),
                _ => reader.attempt(pair, &mut out),
            }
            Ok(())
        })?;
        Ok(out.into())
    }

    /// Reads a statement, or reports why it cannot.
    fn attempt(&mut self, pair: Pair<'_>, out: &mut Vec<Statement>) {
        let loops = self.loops.len();
        if let Err(error) = self.statement(pair, out) {
            self.loops.truncate(loops);
            self.report(*error);
        }
    }

    fn statement(&mut self, pair: Pair<'_>, out: &mut Vec<Statement>) -> Result<()> {
        let (span, rule) = (self.span(&pair), pair.as_rule());
        if matches!(rule, Rule::damaged | Rule::missing) {
            self.report_damage(&pair);
            return Parts::of(pair).skip(1).try_for_each(|block| self.block(block).map(drop));
        }
        if self.kind == Kind::Bus && !matches!(rule, Rule::signals | Rule::buses | Rule::block) {
            self.object(span, "a bus holds only signals and buses");
        }
        if rule == Rule::block {
            out.extend(self.block(pair)?);
            return Ok(());
        }
        if rule == Rule::entries {
            return self.entries(&pair, out);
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
            Rule::log => {
                let mut items = Vec::new();
                parts.try_for_each(|item| self.log_item(item, &mut items))?;
                Action::Log(items.into())
            }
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
        self.loops.push(OpenLoop {
            first_local,
            assigned: Vec::new(),
            hinted: Vec::new(),
            counter: None,
        });
        let mut body = Vec::new();
        for block in blocks {
            body.extend(self.block(block)?);
        }
        let OpenLoop { mut assigned, hinted, counter, .. } =
            self.loops.pop().expect("it was pushed");
        assigned.sort_unstable();
        assigned.dedup();
        let (body, assigned, hinted) = (body.into(), assigned.into(), hinted.into());
        Ok(Action::Loop(Box::new(Loop { condition, body, first_local, assigned, hinted, counter })))
    }

    /// A tuple is printed with its brackets.
    fn log_item(&mut self, pair: Pair<'_>, out: &mut Vec<LogItem>) -> Result<()> {
        if pair.as_rule() == Rule::string {
            let text = unquote(&pair).replace("\\n", "\n").replace("\\t", "\t");
            out.push(LogItem::Text(self.ir.name(&text)));
            return Ok(());
        }
        let Some(elements) = bracketed(&pair) else {
            out.push(LogItem::Value(self.expression(pair)?));
            return Ok(());
        };
        let is_tuple = elements.len() > 1;
        out.extend(is_tuple.then(|| LogItem::Text(self.ir.name("("))));
        self.nested(self.span(&pair), |reader| {
            elements.into_iter().try_for_each(|element| reader.log_item(element, out))
        })?;
        out.extend(is_tuple.then(|| LogItem::Text(self.ir.name(")"))));
        Ok(())
    }

    fn simple(&mut self, span: Span, mut parts: Parts<'_>, out: &mut Vec<Statement>) -> Result<()> {
        let left = parts.required();
        let (operator, right) = (parts.next(), parts.next());
        let action = match (operator.as_ref().map(Pair::as_str), right) {
            (Some(operator @ ("=" | "<==" | "<--")), Some(right)) => {
                let patterns = self.patterns(left)?;
                return self.assignment(span, patterns, operator, right, out);
            }
            (Some(operator @ ("==>" | "-->")), Some(right)) => {
                let patterns = self.patterns(right)?;
                let mirrored = if operator == "==>" { "<==" } else { "<--" };
                return self.assignment(span, patterns, mirrored, left, out);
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
            (None, _) => match self.source(left)? {
                source @ Expr { form: Form::Anonymous(_), .. } => {
                    Action::Unpack([].into(), [source].into())
                }
                _ => return refuse(span, "this expression is not a statement"),
            },
        };
        out.push(Statement { span, action });
        Ok(())
    }

    /// The elements of a tuple and of the tuples in it, or else the expression itself.
    fn flattened<'p>(&mut self, pair: Pair<'p>) -> Result<Vec<Pair<'p>>> {
        let Some(elements) = bracketed(&pair) else { return Ok(vec![pair]) };
        self.nested(self.span(&pair), |reader| {
            let mut flat = Vec::new();
            for element in elements {
                flat.extend(reader.flattened(element)?);
            }
            Ok(flat)
        })
    }

    fn patterns(&mut self, pair: Pair<'_>) -> Result<Vec<Pattern>> {
        let elements = self.flattened(pair)?;
        let pattern = |element| match sole_operand(&element) {
            Some(operand) if operand.as_rule() == Rule::discard => Ok(Pattern::Discard),
            _ => self.expression(element).map(Pattern::One),
        };
        elements.into_iter().map(pattern).collect()
    }

    /// Assigns `source` with `=`, `<==` or `<--`. Tuples are assigned one element after another.
    pub fn assignment(
        &mut self,
        span: Span,
        mut patterns: Vec<Pattern>,
        operator: &str,
        source: Pair<'_>,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        if patterns.len() == 1 {
            return self.single_assignment(span, patterns.remove(0), operator, source, out);
        }
        let sources = self.flattened(source)?;
        // How many elements an anonymous component stands for is known only when it has run.
        if sources.iter().any(is_anonymous) {
            let sources = sources.into_iter().map(|source| self.assigned(source, operator));
            let sources = sources.collect::<Result<_>>()?;
            let targets = patterns.into_iter().map(|it| self.pattern_target(it, operator));
            let action = Action::Unpack(targets.collect::<Result<_>>()?, sources);
            out.push(Statement { span, action });
            return Ok(());
        }
        if sources.len() == 1 {
            return refuse(span, "a tuple takes a tuple or an anonymous component");
        }
        require_equal_tuples(patterns.len(), sources.len(), span)?;
        std::iter::zip(patterns, sources)
            .try_for_each(|(to, from)| self.single_assignment(span, to, operator, from, out))
    }

    fn single_assignment(
        &mut self,
        span: Span,
        pattern: Pattern,
        operator: &str,
        source: Pair<'_>,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let action = match pattern {
            Pattern::One(Expr {
                form: Form::Place(Place { root: Root::Component(slot), path }),
                ..
            }) if operator == "=" && path.iter().all(|step| matches!(step, Access::Index(_))) => {
                let (call, mention) = self.instantiation(source)?;
                let component = &mut self.components[slot];
                let template = *component.template.get_or_insert(call.callee);
                if let Some(id) = component.declaration {
                    self.contents.outline.declarations[id].instance_of.get_or_insert(mention);
                }
                if template != call.callee {
                    let (first, second) = (&self.ir[template], &self.ir[call.callee]);
                    self.object(
                        span,
                        format!("a component cannot be both `{first}` and `{second}`"),
                    );
                }
                Action::Instantiate(slot, only_indices(path).unwrap_or_default(), call)
            }
            pattern => Action::Assign(
                self.pattern_target(pattern, operator)?,
                self.assigned(source, operator)?,
            ),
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

    fn pattern_target(&mut self, pattern: Pattern, operator: &str) -> Result<Target> {
        match pattern {
            Pattern::Discard => Ok(Target::Discard),
            Pattern::One(expr) => self.target(expr, operator),
        }
    }

    fn target(&mut self, Expr { span, form }: Expr, operator: &str) -> Result<Target> {
        let (variable, indices) = match (form, operator) {
            (Form::Variable(variable), _) => (variable, Box::default()),
            (Form::Element(variable, indices), _) => (variable, indices),
            (Form::Place(place), "<==") => return Ok(Target::Signal(place, Arrow::Constrained)),
            (Form::Place(place), "<--") => {
                self.loops.iter_mut().for_each(|open| open.hinted.push(place.root));
                return Ok(Target::Signal(place, Arrow::Unconstrained));
            }
            (Form::Place(place), _) => {
                if !matches!(
                    (place.root, place.path.last()),
                    (Root::Signal(_), Some(Access::Field(_)))
                ) {
                    self.object(span, super::SIGNAL_NEEDS_ARROW);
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

pub fn require_equal_tuples(targets: usize, sources: usize, span: Span) -> Result<()> {
    if targets == sources {
        return Ok(());
    }
    refuse(span, format!("a tuple of {sources} is assigned to one of {targets}"))
}

/// What is between the brackets, if they enclose the whole expression.
fn bracketed<'a>(expression: &Pair<'a>) -> Option<Vec<Pair<'a>>> {
    let tuple = sole_operand(expression).filter(|operand| operand.as_rule() == Rule::tuple)?;
    Some(Parts::of(tuple).collect())
}

fn is_anonymous(expression: &Pair<'_>) -> bool {
    sole_operand(expression)
        .is_some_and(|operand| Parts::of(operand).any(|part| part.as_rule() == Rule::inputs))
}
