//! The state of reading one definition: its scopes, slots and mistakes.

use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap};
use llzk_ir::outline::{self, Declaration, DeclarationId, MentionId};
use llzk_ir::suggest::did_you_mean;
use llzk_ir::{Diagnostic, Ir, Name, SourceFile, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::grammar::{Pair, Parts, Rule};
use super::item::Contents;
use super::tree::*;
use crate::arithmetic::Arithmetic;
use crate::mistakes::MOST_ERRORS;
use crate::{Result, refuse};

/// How deep blocks and expressions may nest.
const MAX_NESTING: usize = 1000;

#[derive(Clone, Copy)]
pub enum Binding {
    Variable(Variable),
    Root(Root),
}

/// A mention of a template, function or bus.
pub struct Use {
    pub span: Span,
    pub name: Name,
    pub need: Need,
}

#[derive(Clone, Copy)]
pub enum Need {
    Call {
        kind: Kind,
        arguments: usize,
    },
    /// That the template has this input or output.
    Port(Name),
}

/// What is known of a component from its text.
pub struct Component {
    /// `None` for an anonymous one.
    pub declaration: Option<DeclarationId>,
    /// Once an assignment has shown it.
    pub template: Option<Name>,
}

struct Scope {
    names: FxHashMap<Name, (Binding, DeclarationId)>,
    end: usize,
}

/// A loop whose body is being read.
pub struct OpenLoop {
    /// Variables from this one on are declared inside.
    pub first_local: Variable,
    pub assigned: Vec<Variable>,
    pub hinted: Vec<Root>,
    pub counter: Option<Variable>,
}

pub struct Reader<'a> {
    pub ir: &'a mut Ir,
    pub file: &'a Arc<SourceFile>,
    pub arithmetic: &'a Arithmetic,
    pub kind: Kind,
    pub uses: Vec<Use>,
    pub contents: &'a mut Contents,
    pub interface: FxHashSet<Name>,
    pub ports: Vec<Port>,
    pub loops: Vec<OpenLoop>,
    pub variables: PrimaryMap<Variable, ()>,
    pub scalars: EntitySet<Variable>,
    pub signals: PrimaryMap<SignalSlot, ()>,
    pub components: PrimaryMap<ComponentSlot, Component>,
    /// Those that count only if the definition is used.
    pub mistakes: Vec<Diagnostic>,
    /// Whether there has been an error, which counts in any case.
    pub is_broken: bool,
    /// Whether text has been skipped, which may have declared names.
    has_gaps: bool,
    owner: Option<DeclarationId>,
    scopes: Vec<Scope>,
    nesting: usize,
    deepest: usize,
}

impl<'a> Reader<'a> {
    pub fn new(
        ir: &'a mut Ir,
        file: &'a Arc<SourceFile>,
        arithmetic: &'a Arithmetic,
        contents: &'a mut Contents,
    ) -> Self {
        Self {
            ir,
            file,
            arithmetic,
            kind: Kind::Function,
            uses: Vec::new(),
            contents,
            interface: FxHashSet::default(),
            ports: Vec::new(),
            loops: Vec::new(),
            variables: PrimaryMap::new(),
            scalars: EntitySet::new(),
            signals: PrimaryMap::new(),
            components: PrimaryMap::new(),
            mistakes: Vec::new(),
            is_broken: false,
            has_gaps: false,
            owner: None,
            scopes: Vec::new(),
            nesting: 0,
            deepest: 0,
        }
    }

    pub fn definition(&mut self, kind: Kind, item: Pair<'_>) -> Result<Definition> {
        self.kind = kind;
        let extent = self.bytes(&item);
        self.scopes.push(Scope { names: FxHashMap::default(), end: extent.end });
        let mut parts = Parts::of(item);
        let is_custom = parts.optional(Rule::custom).is_some();
        let name = parts.required();
        let span = self.span(&name);
        if is_custom {
            self.object(span, "custom templates are not supported: R1CS has no custom gates");
        }
        let parameters = parts.optional(Rule::parameters);
        self.owner = Some(self.contents.outline.declarations.push(Declaration {
            name: self.file.bytes(span),
            kind: match kind {
                Kind::Template => outline::Kind::Template,
                Kind::Function => outline::Kind::Function,
                Kind::Bus => outline::Kind::Struct,
            },
            signature: extent.start..parameters.as_ref().unwrap_or(&name).as_span().end(),
            extent,
            scope: 0..self.file.text.len(),
            parent: None,
            instance_of: None,
        }));
        for parameter in parameters.into_iter().flat_map(Parts::of) {
            let (variable, bytes) = (self.variables.push(()), self.bytes(&parameter));
            self.bind(&parameter, Binding::Variable(variable), outline::Kind::Parameter, bytes);
        }
        let parameters = self.variables.len();
        let body = self.block(parts.required())?;
        if kind == Kind::Function && !always_returns(&body) {
            self.object(span, format!("some paths through `{}` do not return", name.as_str()));
        }
        if self.is_broken {
            self.mistakes.clear();
        }
        Ok(Definition {
            kind,
            name: self.name(&name),
            span,
            parameters,
            variables: self.variables.len(),
            scalars: std::mem::take(&mut self.scalars),
            nesting: self.deepest,
            ports: std::mem::take(&mut self.ports),
            body: self.mistakes.first().cloned().map_or(Ok(body), Err),
            mistakes: std::mem::take(&mut self.mistakes),
            interface: std::mem::take(&mut self.interface),
            uses: Vec::new(),
        })
    }

    pub fn span(&self, pair: &Pair<'_>) -> Span {
        self.file.span(self.bytes(pair))
    }

    pub fn bytes(&self, pair: &Pair<'_>) -> Range<usize> {
        // pest includes the space after a rule that ends in something optional.
        let start = pair.as_span().start();
        start..start + pair.as_str().trim_end().len()
    }

    pub fn name(&mut self, pair: &Pair<'_>) -> Name {
        self.ir.name(pair.as_str())
    }

    /// Records a mistake that counts only if the definition is used.
    pub fn object(&mut self, span: Span, message: impl Into<String>) {
        self.mistakes.push(Diagnostic::error(span, message));
    }

    pub fn report(&mut self, error: Diagnostic) {
        self.is_broken = true;
        self.contents.errors.push(error);
    }

    pub fn report_damage(&mut self, damaged: &Pair<'_>) {
        (self.is_broken, self.has_gaps) = (true, true);
        self.contents.damage(self.file, damaged);
    }

    pub fn mention(&mut self, name: &Pair<'_>, target: outline::Target) -> MentionId {
        let bytes = self.bytes(name);
        self.contents.outline.mention(bytes, target)
    }

    pub fn only_in_templates(&mut self, span: Span, what: &str) {
        if self.kind != Kind::Template {
            self.object(span, format!("a {} cannot {what}", self.kind.word()));
        }
    }

    pub fn bind(
        &mut self,
        word: &Pair<'_>,
        binding: Binding,
        kind: outline::Kind,
        signature: Range<usize>,
    ) -> DeclarationId {
        let (name, bytes) = (self.name(word), self.bytes(word));
        let scope = self.scopes.last_mut().expect("the outermost scope stays");
        let declarations = &mut self.contents.outline.declarations;
        let id = declarations.push(Declaration {
            scope: bytes.start..scope.end,
            name: bytes,
            kind,
            extent: signature.clone(),
            signature,
            parent: self.owner,
            instance_of: None,
        });
        if let Some((_, earlier)) = scope.names.insert(name, (binding, id)) {
            let earlier = self.file.span(declarations[earlier].name.clone());
            let error = Diagnostic::error(
                self.span(word),
                format!("`{}` is declared twice", word.as_str()),
            );
            self.report(error.note(earlier, "the first declaration is here"));
        }
        id
    }

    /// What the name in some bytes of the file means. If nothing, that is reported.
    pub fn lookup(&mut self, bytes: Range<usize>) -> Option<(Binding, MentionId)> {
        let text = &self.file.text[bytes.clone()];
        let name = self.ir.name(text);
        if let Some(&(binding, id)) = self.scopes.iter().rev().find_map(|it| it.names.get(&name)) {
            return Some((
                binding,
                self.contents.outline.mention(bytes, outline::Target::Declared(id)),
            ));
        }
        self.is_broken = true;
        if !self.has_gaps && self.contents.errors.len() < MOST_ERRORS {
            let known = self.scopes.iter().flat_map(|scope| scope.names.keys());
            let advice = did_you_mean("", text, known.map(|&name| &self.ir[name]));
            self.report(Diagnostic::error(
                self.file.span(bytes),
                format!("`{text}` is not declared{advice}"),
            ));
        }
        None
    }

    pub fn nested<T>(
        &mut self,
        span: Span,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return refuse(span, format!("this nests more than {MAX_NESTING} deep"));
        }
        self.nesting += 1;
        self.deepest = self.deepest.max(self.nesting);
        let result = read(self);
        self.nesting -= 1;
        result
    }

    pub fn scoped<T>(
        &mut self,
        span: Span,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.scopes.push(Scope { names: FxHashMap::default(), end: self.file.bytes(span).end });
        let result = self.nested(span, read);
        self.scopes.pop();
        result
    }

    pub fn note_assignment(&mut self, variable: Variable) {
        let outside = |open: &&mut OpenLoop| variable.index() < open.first_local.index();
        self.loops.iter_mut().filter(outside).for_each(|open| open.assigned.push(variable));
    }
}

fn always_returns(block: &[Statement]) -> bool {
    block.iter().any(|statement| match &statement.action {
        Action::Return(_) => true,
        Action::If(arms, otherwise) => {
            always_returns(otherwise) && arms.iter().all(|arm| always_returns(&arm.1))
        }
        _ => false,
    })
}
