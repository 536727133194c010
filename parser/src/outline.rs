//! The names in LLZK text, for an editor.
//!
//! The reader stops at a function's first mistake, and keeps no name's place. LLZK's sigils tell
//! what each name is without it, so this reads only tokens, and takes any text.

use std::ops::Range;

use llzk_dialects::builtin::Module;
use llzk_dialects::global::GlobalDef;
use llzk_dialects::include::Include;
use llzk_dialects::llzk::MAIN;
use llzk_dialects::poly::{Expr, Param, Template};
use llzk_dialects::structs::{self, Member, StructDef};
use llzk_ir::outline::{self, Declaration, DeclarationId, Kind, MentionId, Outline, Target};
use llzk_ir::{OpDef, OpView, ROOT_MARKER, Sources, Trait};
use rustc_hash::FxHashMap;

use crate::cursor::Cursor;
use crate::format;

pub fn outline(text: &str) -> Outline {
    let Some(file) = Sources::default().add(String::new(), text.to_owned()) else {
        return Outline::default();
    };
    let mut scanner = Scanner {
        cursor: Cursor::new(&file),
        text,
        outline: Outline::default(),
        names: FxHashMap::default(),
        level: Level::default(),
        outer: Vec::new(),
        last: 0..0,
    };
    while scanner.cursor.peek().is_some() {
        scanner.step();
    }
    while scanner.close(text.len()) {}
    scanner.outline
}

struct Scanner<'t> {
    cursor: Cursor<'t>,
    text: &'t str,
    outline: Outline,
    /// The latest value or template parameter of each name. A value never hides another.
    names: FxHashMap<&'t str, DeclarationId>,
    level: Level,
    outer: Vec<Level>,
    /// The last token.
    last: Range<usize>,
}

/// What lies between a pair of braces.
#[derive(Default)]
struct Level {
    parent: Option<DeclarationId>,
    /// Where the opening brace is.
    start: usize,
    /// The declarations that are in scope up to the closing brace.
    scoped: Vec<DeclarationId>,
    statement: Statement,
}

/// An op, a block's label, or the definition of an alias.
#[derive(Default)]
struct Statement {
    op: Option<&'static OpDef>,
    start: usize,
    /// Where its first region opens.
    body: Option<usize>,
    /// Whether `%name:` declares an argument.
    has_arguments: bool,
    is_root: bool,
    symbol: Option<DeclarationId>,
    results: Vec<DeclarationId>,
    arguments: Vec<DeclarationId>,
    /// What the next type tells of.
    awaits_type: Option<Awaiting>,
    included: Option<Range<usize>>,
}

enum Awaiting {
    Declaration(DeclarationId),
    /// The `@name` in `%value[@name]`.
    Member(MentionId),
}

impl Statement {
    fn is<V: OpView>(&self) -> bool {
        self.op.is_some_and(|op| std::ptr::eq(op, V::def()))
    }
}

impl<'t> Scanner<'t> {
    fn take(&mut self) -> Range<usize> {
        self.last = self.cursor.token();
        self.last.clone()
    }

    fn step(&mut self) {
        let previous = self.last.clone();
        let token = self.take();
        match self.text[token.clone()].as_bytes() {
            b"{" => self.open(token.start),
            b"}" => {
                self.end_statement(previous.end);
                if !self.outer.is_empty() {
                    self.close(token.end);
                }
            }
            [b'%', _, ..] => self.value(token, previous),
            [b'@', _, ..] => self.symbol(token, &self.text[previous]),
            [b'^', ..] if self.text[previous.end..token.start].contains('\n') => {
                self.begin(token.start, previous.end).has_arguments = true;
            }
            name @ [b'!' | b'#', _, ..] if !name.contains(&b'.') => self.alias(token, previous.end),
            [b'"', _, .., b'"'] if self.level.statement.is::<Include>() => {
                self.level.statement.included = Some(token.start + 1..token.end - 1);
            }
            word if word == MAIN.as_bytes() => self.outline.main = Some(token),
            word if word == ROOT_MARKER.as_bytes() => {
                self.outer
                    .last_mut()
                    .into_iter()
                    .for_each(|module| module.statement.is_root = true);
            }
            _ => {
                if let Some(op) = op_named(&self.text[token.clone()]) {
                    let statement = self.begin(token.start, previous.end);
                    (statement.op, statement.has_arguments) = (Some(op), op.has(Trait::Symbol));
                }
            }
        }
    }

    fn begin(&mut self, start: usize, last_end: usize) -> &mut Statement {
        self.end_statement(last_end);
        if let Some(outer) = self.outer.last_mut() {
            outer.statement.body.get_or_insert(self.level.start);
        }
        self.level.statement.start = start;
        &mut self.level.statement
    }

    fn end_statement(&mut self, end: usize) {
        let Statement { start, body, symbol, results, arguments, .. } =
            std::mem::take(&mut self.level.statement);
        for id in symbol.into_iter().chain(results) {
            let declaration = &mut self.outline.declarations[id];
            let least = declaration.name.end;
            declaration.signature = start..body.unwrap_or(end).max(least);
            declaration.extent = start..end.max(least);
        }
        arguments.into_iter().for_each(|id| self.outline.declarations[id].scope.end = end);
    }

    fn open(&mut self, start: usize) {
        let Level { parent, statement, .. } = &self.level;
        let parent = statement.symbol.or(*parent).filter(|_| !statement.is_root);
        self.outer
            .push(std::mem::replace(&mut self.level, Level { parent, start, ..Level::default() }));
    }

    /// Says whether there is a level around this one.
    fn close(&mut self, end: usize) -> bool {
        self.end_statement(end);
        self.level.scoped.drain(..).for_each(|id| self.outline.declarations[id].scope.end = end);
        self.outer.pop().map(|outer| self.level = outer).is_some()
    }

    fn declare(&mut self, name: Range<usize>, kind: Kind) -> DeclarationId {
        let id = self.outline.declarations.push(Declaration {
            kind,
            signature: name.clone(),
            extent: name.clone(),
            scope: name.clone(),
            name: name.clone(),
            parent: self.level.statement.symbol.or(self.level.parent),
            instance_of: None,
        });
        if matches!(kind, Kind::Variable | Kind::Parameter) {
            self.names.insert(&self.text[name], id);
        }
        id
    }

    fn value(&mut self, name: Range<usize>, previous: Range<usize>) {
        let is_listed = self.text[previous.clone()] == *",";
        if let Some((others, after)) = (!is_listed).then(|| self.results_ahead()).flatten() {
            self.cursor = after;
            let op = &self.text[self.take()];
            self.begin(name.start, previous.end).op = op_named(op);
            let results = Vec::from_iter(
                [name].into_iter().chain(others).map(|it| self.declare(it, Kind::Variable)),
            );
            self.level.scoped.extend(&results);
            self.level.statement.results = results;
        } else if self.cursor.at("=") || self.level.statement.has_arguments && self.cursor.at(":") {
            let id = self.declare(name.clone(), Kind::Variable);
            let mut ahead = self.cursor;
            if ahead.eat(":") {
                self.outline.declarations[id].signature.end = name.end.max(ahead.short_type_end());
                self.level.statement.awaits_type = Some(Awaiting::Declaration(id));
            }
            match self.level.statement.op {
                Some(_) => self.level.statement.arguments.push(id),
                None => self.level.scoped.push(id),
            }
        } else if let Some(&id) = self.names.get(&self.text[name.clone()]) {
            self.outline.mention(name, Target::Declared(id));
        }
    }

    /// If an op's results go on from here: their names, and a cursor at the op.
    fn results_ahead(&self) -> Option<(Vec<Range<usize>>, Cursor<'t>)> {
        let (mut ahead, mut names) = (self.cursor, Vec::new());
        while (!ahead.eat(":") || ahead.word().parse::<u32>().is_ok())
            && ahead.eat(",")
            && ahead.at("%")
        {
            names.push(ahead.token());
        }
        (ahead.eat("=") && !ahead.at("%")).then_some(())?;
        Some((names, ahead))
    }

    fn symbol(&mut self, name: Range<usize>, previous: &str) {
        if let Some(kind) = self.defined_kind(previous) {
            let id = self.declare(name, kind);
            self.level.scoped.extend((kind == Kind::Parameter).then_some(id));
            let statement = &mut self.level.statement;
            statement.symbol = Some(id);
            statement.awaits_type = (kind == Kind::Field).then_some(Awaiting::Declaration(id));
            let include =
                statement.included.take().map(|path| outline::Include { path, alias: Some(id) });
            return self.outline.includes.extend(include);
        }
        let statement = &mut self.level.statement;
        let is_access = statement.is::<structs::Read>() || statement.is::<structs::Write>();
        if previous == "[" && is_access && !self.text[..name.start].ends_with("<[") {
            statement.awaits_type =
                Some(Awaiting::Member(self.outline.mention(name, Target::Global)));
            return;
        }
        let parameter = self.names.get(&self.text[name.clone()]).filter(|&&id| {
            !self.cursor.at("::") && self.is_open(self.outline.declarations[id].parent)
        });
        if let Some(&id) = parameter {
            self.outline.mention(name, Target::Declared(id));
            return;
        }
        let mut last = self.outline.mention(name, Target::Global);
        while self.cursor.eat("::") && self.cursor.at("@") {
            let segment = self.take();
            last = self.outline.mention(segment, Target::MemberOf(last));
        }
        self.meet_type(last);
    }

    /// Whether a symbol's op has not ended yet. Its extent is set when it does.
    fn is_open(&self, symbol: Option<DeclarationId>) -> bool {
        symbol.map(|id| &self.outline.declarations[id]).is_some_and(|it| it.extent == it.name)
    }

    /// What the symbol after `previous` is, if the current op defines it.
    fn defined_kind(&self, previous: &str) -> Option<Kind> {
        let it = &self.level.statement;
        let is_next = previous.ends_with(|c: char| c.is_ascii_alphabetic());
        (it.op?.has(Trait::Symbol) && it.symbol.is_none() && is_next).then_some(())?;
        Some(match () {
            () if it.is::<Module>() || it.is::<Include>() => Kind::Module,
            () if it.is::<Template>() => Kind::Template,
            () if it.is::<StructDef>() => Kind::Struct,
            () if it.is::<Member>() => Kind::Field,
            () if it.is::<GlobalDef>() => Kind::Constant,
            () if it.is::<Param>() || it.is::<Expr>() => Kind::Parameter,
            () => Kind::Function,
        })
    }

    fn alias(&mut self, name: Range<usize>, last_end: usize) {
        if self.outer.is_empty() && self.cursor.at("=") {
            self.begin(name.start, last_end);
            let id = self.declare(name, Kind::Constant);
            self.level.statement.symbol = Some(id);
            self.level.statement.awaits_type = Some(Awaiting::Declaration(id));
        } else {
            let is_type = self.text[name.clone()].starts_with('!');
            let mention = self.outline.mention(name, Target::Global);
            if is_type {
                self.meet_type(mention);
            }
        }
    }

    /// An op's last type is that of its result.
    fn meet_type(&mut self, ty: MentionId) {
        let Outline { declarations, mentions, .. } = &mut self.outline;
        match self.level.statement.awaits_type.take() {
            Some(Awaiting::Declaration(id)) => declarations[id].instance_of = Some(ty),
            Some(Awaiting::Member(member)) => mentions[member].target = Target::MemberOf(ty),
            None => {}
        }
        if let [result] = self.level.statement.results[..] {
            declarations[result].instance_of = Some(ty);
        }
    }
}

fn op_named(word: &str) -> Option<&'static OpDef> {
    match word.trim_matches('"') {
        "module" => Some(Module::def()),
        name => format::of(name).map(|format| format.def),
    }
}
