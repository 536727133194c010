//! Reading declarations of variables, signals, buses and components.

use llzk_ir::{Name, Span, outline};

use super::grammar::{Pair, Parts, Rule};
use super::scope::{Binding, Component, Reader};
use super::statement::Pattern;
use super::tree::*;
use crate::{Result, refuse};

/// What the names of one statement are declared as.
enum Class<'a> {
    Variable,
    Component,
    Signal { role: Role, tags: Box<[Name]>, bus: Option<(Pair<'a>, Option<Pair<'a>>)> },
}

impl Reader<'_> {
    pub fn declaration(
        &mut self,
        span: Span,
        rule: Rule,
        mut parts: Parts<'_>,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let class = match rule {
            Rule::variables => Class::Variable,
            Rule::components => Class::Component,
            _ => self.signal_class(&mut parts),
        };
        if rule != Rule::variables && !self.loops.is_empty() {
            self.object(span, "signals, buses and components cannot be declared in a loop");
        }
        if rule == Rule::components || (rule != Rule::variables && self.kind == Kind::Function) {
            self.only_in_templates(span, "declare signals or components");
        }
        for declarator in parts {
            let mut parts = Parts::of(declarator);
            let mut patterns = Vec::new();
            while let Some(declared) = parts.optional(Rule::declared) {
                patterns.push(Pattern::One(self.declare(span, &class, declared, out)?));
            }
            let Some(operator) = parts.next() else { continue };
            match (&class, operator.as_str()) {
                (Class::Variable | Class::Component, "=") => {}
                (Class::Signal { .. }, "<==" | "<--") => {
                    self.only_in_templates(span, "assign signals")
                }
                (Class::Signal { .. }, _) => return refuse(span, "a signal takes `<==` or `<--`"),
                _ => return refuse(span, "a variable or component takes `=`"),
            }
            self.assignment(span, patterns, operator.as_str(), parts.required(), out)?;
        }
        Ok(())
    }

    fn signal_class<'a>(&mut self, parts: &mut Parts<'a>) -> Class<'a> {
        let direction = parts.optional(Rule::direction);
        let bus = parts.optional(Rule::name).map(|name| (name, parts.optional(Rule::arguments)));
        let role = match parts.optional(Rule::direction).or(direction).as_ref().map(Pair::as_str) {
            Some("input") => Role::Input,
            Some(_) => Role::Output,
            None => Role::Intermediate,
        };
        let tags = parts.optional(Rule::tags);
        self.contents.has_tags |= tags.is_some();
        let tags = tags.into_iter().flat_map(Parts::of);
        Class::Signal { role, tags: tags.map(|tag| self.name(&tag)).collect(), bus }
    }

    /// Declares one name, and gives the expression that refers to it.
    fn declare(
        &mut self,
        statement: Span,
        class: &Class<'_>,
        pair: Pair<'_>,
        out: &mut Vec<Statement>,
    ) -> Result<Expr> {
        let span = self.span(&pair);
        let mut parts = Parts::of(pair);
        let word = parts.required();
        let (name, dims) = (self.name(&word), self.expressions(parts)?);
        let mut instance_of = None;
        let (binding, action) = match class {
            Class::Variable => {
                let variable = self.variables.push(());
                self.scalars.extend(dims.is_empty().then_some(variable));
                (Binding::Variable(variable), Action::DeclareVariable(variable, dims))
            }
            Class::Component => {
                let slot = self.components.push(Component { declaration: None, template: None });
                (Binding::Root(Root::Component(slot)), Action::DeclareComponent(slot, name, dims))
            }
            Class::Signal { role, tags, bus } => {
                let bus = bus.as_ref().map(|(name, arguments)| {
                    self.call(self.span(name), Kind::Bus, name, arguments.clone())
                });
                let (bus, mention) = bus.transpose()?.unzip();
                instance_of = mention;
                if *role != Role::Intermediate {
                    self.interface.insert(name);
                    self.only_in_templates(span, "have inputs or outputs");
                }
                if *role == Role::Input || self.kind == Kind::Bus {
                    if self.kind == Kind::Bus && self.ports.iter().any(|port| port.name == name) {
                        self.object(span, format!("the bus has two fields `{}`", word.as_str()));
                    }
                    let bus = bus.as_ref().map(|call| call.callee);
                    self.ports.push(Port { name, tags: tags.clone(), bus });
                }
                let (slot, role, tags) = (self.signals.push(()), *role, tags.clone());
                let declaration = SignalDeclaration { slot, name, role, bus, tags, dims };
                (Binding::Root(Root::Signal(slot)), Action::DeclareSignal(declaration.into()))
            }
        };
        let kind = match class {
            Class::Variable => outline::Kind::Variable,
            Class::Component => outline::Kind::Component,
            Class::Signal { role: Role::Input, .. } => outline::Kind::Input,
            Class::Signal { role: Role::Output, .. } => outline::Kind::Output,
            Class::Signal { .. } if self.kind == Kind::Bus => outline::Kind::Field,
            Class::Signal { .. } => outline::Kind::Signal,
        };
        let signature = self.file.bytes(Span { start: statement.start, end: span.end });
        let id = self.bind(&word, binding, kind, signature);
        self.contents.outline.declarations[id].instance_of = instance_of;
        if let Binding::Root(Root::Component(slot)) = binding {
            self.components[slot].declaration = Some(id);
        }
        out.push(Statement { span, action });
        let form = match binding {
            Binding::Variable(variable) => Form::Variable(variable),
            Binding::Root(root) => Form::Place(Place { root, path: Box::default() }),
        };
        Ok(Expr { span, form })
    }
}
