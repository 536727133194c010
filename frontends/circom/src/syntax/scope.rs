//! The state of reading one definition: its scopes, slots and mistakes.

use std::sync::Arc;

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap};
use llzk_ir::{Diagnostic, Ir, Name, SourceFile, Span};
use rustc_hash::FxHashMap;

use super::grammar::{Pair, Parts, Rule};
use super::tree::*;
use crate::arithmetic::Arithmetic;
use crate::{Result, refuse, refuse_with_note};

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
    pub kind: Kind,
    pub arguments: usize,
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
    pub has_tags: bool,
    pub ports: Vec<Port>,
    pub loops: Vec<OpenLoop>,
    pub variables: PrimaryMap<Variable, ()>,
    pub scalars: EntitySet<Variable>,
    pub signals: PrimaryMap<SignalSlot, ()>,
    /// The template that each is an instance of, once an assignment has shown it.
    pub components: PrimaryMap<ComponentSlot, Option<Name>>,
    /// The first mistake that counts only if the definition is used.
    pub mistake: Option<Diagnostic>,
    scopes: Vec<FxHashMap<Name, (Binding, Span)>>,
    nesting: usize,
    deepest: usize,
}

impl<'a> Reader<'a> {
    pub fn new(ir: &'a mut Ir, file: &'a Arc<SourceFile>, arithmetic: &'a Arithmetic) -> Self {
        Self {
            ir,
            file,
            arithmetic,
            kind: Kind::Function,
            uses: Vec::new(),
            has_tags: false,
            ports: Vec::new(),
            loops: Vec::new(),
            variables: PrimaryMap::new(),
            scalars: EntitySet::new(),
            signals: PrimaryMap::new(),
            components: PrimaryMap::new(),
            mistake: None,
            scopes: vec![FxHashMap::default()],
            nesting: 0,
            deepest: 0,
        }
    }

    pub fn definition(&mut self, kind: Kind, item: Pair<'_>) -> Result<Definition> {
        self.kind = kind;
        let mut parts = Parts::of(item);
        let is_custom = parts.optional(Rule::custom).is_some();
        let name = parts.required();
        let span = self.span(&name);
        if is_custom {
            self.object(span, "custom templates are not supported: R1CS has no custom gates");
        }
        for parameter in parts.optional(Rule::parameters).into_iter().flat_map(Parts::of) {
            let variable = self.variables.push(());
            self.bind(&parameter, Binding::Variable(variable))?;
        }
        let parameters = self.variables.len();
        let body = self.block(parts.required())?;
        if kind == Kind::Function && !always_returns(&body) {
            self.object(span, format!("some paths through `{}` do not return", name.as_str()));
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
            body: self.mistake.take().map_or(Ok(body), Err),
        })
    }

    pub fn span(&self, pair: &Pair<'_>) -> Span {
        // pest includes the space after a rule that ends in something optional.
        let start = pair.as_span().start();
        self.file.span(start..start + pair.as_str().trim_end().len())
    }

    pub fn name(&mut self, pair: &Pair<'_>) -> Name {
        self.ir.name(pair.as_str())
    }

    /// Records a mistake that counts only if the definition is used.
    pub fn object(&mut self, span: Span, message: impl Into<String>) {
        self.mistake.get_or_insert_with(|| Diagnostic::error(span, message));
    }

    pub fn only_in_templates(&mut self, span: Span, what: &str) {
        if self.kind != Kind::Template {
            self.object(span, format!("a {} cannot {what}", self.kind.word()));
        }
    }

    pub fn bind(&mut self, pair: &Pair<'_>, binding: Binding) -> Result<()> {
        let (name, span) = (self.name(pair), self.span(pair));
        let scope = self.scopes.last_mut().expect("the outermost scope stays");
        let Some((_, earlier)) = scope.insert(name, (binding, span)) else { return Ok(()) };
        let message = format!("`{}` is declared twice", pair.as_str());
        refuse_with_note(span, message, earlier, "the first declaration is here")
    }

    pub fn lookup(&mut self, pair: &Pair<'_>) -> Result<Binding> {
        self.lookup_text(pair.as_str(), self.span(pair))
    }

    pub fn lookup_text(&mut self, text: &str, span: Span) -> Result<Binding> {
        let name = self.ir.name(text);
        match self.scopes.iter().rev().find_map(|scope| scope.get(&name)) {
            Some(&(binding, _)) => Ok(binding),
            None => refuse(span, format!("`{text}` is not declared")),
        }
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
        self.scopes.push(FxHashMap::default());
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
