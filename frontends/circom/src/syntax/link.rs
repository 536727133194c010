//! Putting the files of a program together, and checking each use of a definition against it.

use llzk_ir::suggest::did_you_mean;
use llzk_ir::{Diagnostic, Ir, Name, SourceFile, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::item::{Contents, Item};
use super::scope::{Need, Use};
use super::tree::{Definition, Main, Program};
use crate::mistakes::MOST_ERRORS;

/// A program, which may run only if it has no errors.
pub struct Loaded {
    pub program: Program,
    /// Or else the error that there is none, unless other errors may be why.
    pub main: Result<Main, Option<Diagnostic>>,
    pub errors: Vec<Diagnostic>,
    /// The definitions that main uses.
    pub roots: Vec<Name>,
}

#[derive(Default)]
pub struct Linker {
    definitions: FxHashMap<Name, Definition>,
    main: Option<Main>,
    /// Each with the name of its definition, which main has not.
    users: Vec<Item<Option<Name>>>,
    errors: Vec<Diagnostic>,
    start: Option<Span>,
    has_tags: bool,
    has_gaps: bool,
}

impl Linker {
    pub fn lose_file(&mut self, error: Diagnostic) {
        self.errors.push(error);
        self.has_gaps = true;
    }

    pub fn add(&mut self, ir: &Ir, file: &SourceFile, contents: Contents) {
        self.start.get_or_insert(file.span(0..0));
        self.errors.extend(contents.errors);
        self.has_tags |= contents.has_tags;
        self.has_gaps |= contents.has_gaps;
        for Item { read, uses, is_broken } in contents.definitions {
            let Some(earlier) = self.definitions.get(&read.name) else {
                self.users.push(Item { read: Some(read.name), uses, is_broken });
                self.definitions.insert(read.name, read);
                continue;
            };
            let error =
                Diagnostic::error(read.span, format!("`{}` is defined twice", &ir[read.name]));
            self.errors.push(error.note(earlier.span, "the other definition is here"));
        }
        for Item { read, uses, is_broken } in contents.mains {
            let Some(earlier) = &self.main else {
                self.users.push(Item { read: None, uses, is_broken });
                self.main = Some(read);
                continue;
            };
            let error = Diagnostic::error(read.call.span, "a second main component");
            self.errors.push(error.note(earlier.call.span, "the first is here"));
        }
    }

    pub fn finish(mut self, ir: &Ir) -> Loaded {
        let (users, mut roots) = (std::mem::take(&mut self.users), Vec::new());
        let broken: FxHashSet<Name> =
            users.iter().filter(|it| it.is_broken).filter_map(|it| it.read).collect();
        let mut suggestions = 0..MOST_ERRORS;
        for Item { read: user, uses, is_broken } in users {
            for &Use { span, name, need } in &uses {
                let mistake = match (self.definitions.get(&name), need) {
                    (None, Need::Call { kind, .. })
                        if !self.has_gaps && self.errors.len() < MOST_ERRORS =>
                    {
                        let known = self.definitions.values().filter(|it| it.kind == kind);
                        let advice = did_you_mean("", &ir[name], known.map(|it| &ir[it.name]));
                        let message =
                            format!("there is no {} named `{}`{advice}", kind.word(), &ir[name]);
                        self.errors.push(Diagnostic::error(span, message));
                        continue;
                    }
                    (Some(used), Need::Port(port))
                        if !broken.contains(&name)
                            && !used.interface.contains(&port)
                            && suggestions.next().is_some() =>
                    {
                        let advice =
                            did_you_mean("", &ir[port], used.interface.iter().map(|&it| &ir[it]));
                        format!("`{}` has no input or output `{}`{advice}", &ir[name], &ir[port])
                    }
                    (Some(used), Need::Call { kind, .. }) if used.kind != kind => {
                        format!(
                            "`{}` is a {}, where a {} is needed",
                            &ir[name],
                            used.kind.word(),
                            kind.word()
                        )
                    }
                    (Some(used), Need::Call { arguments, .. }) if used.parameters != arguments => {
                        format!(
                            "`{}` takes {} arguments, not {arguments}",
                            &ir[name], used.parameters
                        )
                    }
                    _ => continue,
                };
                let mistake = Diagnostic::error(span, mistake)
                    .note(self.definitions[&name].span, "defined here");
                match user.and_then(|user| self.definitions.get_mut(&user)) {
                    _ if is_broken => {}
                    Some(user) => {
                        // A wrong port is a mistake only where it runs.
                        if user.body.is_ok() && matches!(need, Need::Call { .. }) {
                            user.body = Err(mistake.clone());
                        }
                        user.mistakes.push(mistake);
                    }
                    None => self.errors.push(mistake),
                }
            }
            let used = uses.iter().map(|it| it.name).collect();
            match user.and_then(|user| self.definitions.get_mut(&user)) {
                Some(user) => user.uses = used,
                None => roots = used,
            }
        }
        let no_main = "there is no main component, such as `component main = T();`";
        let start = self.start.filter(|_| self.errors.is_empty());
        Loaded {
            program: Program { definitions: self.definitions, has_tags: self.has_tags },
            main: self.main.ok_or_else(|| Some(Diagnostic::error(start?, no_main))),
            errors: self.errors,
            roots,
        }
    }
}

impl Program {
    /// The mistakes that show in the text of some definitions, and of all that those use.
    pub fn mistakes_from(&self, mut pending: Vec<Name>) -> Vec<Diagnostic> {
        let (mut seen, mut mistakes) = (FxHashSet::default(), Vec::new());
        while let Some(name) = pending.pop() {
            if let Some(definition) = self.definitions.get(&name).filter(|_| seen.insert(name)) {
                mistakes.extend_from_slice(&definition.mistakes);
                pending.extend(&definition.uses);
            }
        }
        mistakes
    }
}
