//! What a name means, across files.

use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use llzk_ir::outline::{Declaration, DeclarationId, MentionId, Target};
use rustc_hash::FxHashMap;

use crate::file::{File, Language};
use crate::workspace::Workspace;

/// How many mentions may lead to one declaration. Aliases and buses can form cycles.
const MOST_STEPS: usize = 64;

#[derive(Clone)]
pub struct Symbol {
    pub file: Rc<File>,
    pub id: DeclarationId,
}

impl Symbol {
    pub fn new(file: &Rc<File>, id: DeclarationId) -> Self {
        Self { file: Rc::clone(file), id }
    }

    pub fn declaration(&self) -> &Declaration {
        &self.file.outline().declarations[self.id]
    }

    pub fn name(&self) -> &str {
        &self.file[&self.declaration().name]
    }
}

impl PartialEq for Symbol {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.file.path == other.file.path
    }
}

/// A declaration's members, or a file's top level.
pub struct Namespace {
    file: Rc<File>,
    parent: Option<DeclarationId>,
}

impl Namespace {
    pub fn get(&self, name: &str) -> Option<Symbol> {
        Some(Symbol::new(&self.file, *self.file.members(self.parent)?.get(name)?))
    }

    /// In the order of the text.
    pub fn all(&self) -> impl Iterator<Item = Symbol> {
        let mut ids =
            Vec::from_iter(self.file.members(self.parent).into_iter().flat_map(|it| it.values()));
        ids.sort_by_key(|id| id.as_u32());
        ids.into_iter().map(|&id| Symbol::new(&self.file, id))
    }
}

/// It lasts for one request, during which no file changes.
pub struct Names<'a> {
    pub workspace: &'a mut Workspace,
    globals: FxHashMap<PathBuf, Rc<[Namespace]>>,
    steps: usize,
}

impl<'a> Names<'a> {
    pub fn new(workspace: &'a mut Workspace) -> Self {
        Self { workspace, globals: FxHashMap::default(), steps: 0 }
    }

    /// The name at an offset, or just before it, and what it means.
    pub fn at(&mut self, file: &Rc<File>, offset: usize) -> Option<(Range<usize>, Symbol)> {
        let (outline, is_here) =
            (file.outline(), |name: &Range<usize>| (name.start..=name.end).contains(&offset));
        if let Some((id, declared)) = outline.declarations.iter().find(|it| is_here(&it.1.name)) {
            return Some((declared.name.clone(), Symbol::new(file, id)));
        }
        if let Some((id, mention)) = outline.mentions.iter().find(|it| is_here(&it.1.name)) {
            return Some((mention.name.clone(), self.resolve(file, id)?));
        }
        // A statement that is being typed has no mentions yet.
        let word = file.word_at(offset);
        let line = &file.text[file.text[..word.start].rfind('\n').unwrap_or(0)..word.start];
        let is_plain = !line.contains("//") && !line.ends_with(['.', ':']);
        let symbol = is_plain.then(|| self.visible(file, offset, &file[&word]))??;
        Some((word, symbol))
    }

    pub fn resolve(&mut self, file: &Rc<File>, id: MentionId) -> Option<Symbol> {
        self.steps = 0;
        self.follow(file, id)
    }

    fn follow(&mut self, file: &Rc<File>, id: MentionId) -> Option<Symbol> {
        self.steps += 1;
        (self.steps <= MOST_STEPS).then_some(())?;
        let mention = &file.outline().mentions[id];
        match mention.target {
            Target::Declared(id) => Some(Symbol::new(file, id)),
            Target::Global => self.global(file, &file[&mention.name]),
            Target::MemberOf(owner) => {
                let owner = self.follow(file, owner)?;
                self.inside(owner)?.get(&file[&mention.name])
            }
        }
    }

    /// What can follow a symbol's name in a path.
    pub fn inside(&mut self, mut symbol: Symbol) -> Option<Namespace> {
        while let Some(template) = symbol.declaration().instance_of {
            symbol = self.follow(&symbol.file, template)?;
        }
        let Symbol { file, id } = symbol;
        Some(match file.outline().includes.iter().find(|it| it.alias == Some(id)) {
            Some(include) => {
                Namespace { file: self.workspace.included(&file, include)?, parent: None }
            }
            None => Namespace { file, parent: Some(id) },
        })
    }

    /// What a bare name means at an offset.
    pub fn visible(&mut self, file: &Rc<File>, offset: usize, name: &str) -> Option<Symbol> {
        locals(file, offset).find(|it| it.name() == name).or_else(|| self.global(file, name))
    }

    fn global(&mut self, file: &Rc<File>, name: &str) -> Option<Symbol> {
        let own = Namespace { file: Rc::clone(file), parent: None };
        own.get(name).or_else(|| self.globals(file).iter().find_map(|it| it.get(name)))
    }

    /// A Circom file also sees what the main file that includes it does.
    pub fn globals(&mut self, file: &Rc<File>) -> Rc<[Namespace]> {
        let workspace = &mut *self.workspace;
        Rc::clone(self.globals.entry(file.path.clone()).or_insert_with(|| {
            let mut files = vec![Rc::clone(file)];
            if file.language == Language::Circom {
                let mut reached = workspace.reach(file);
                let within = workspace.open.get(&file.path).and_then(|it| it.within.clone());
                let main = within.and_then(|main| workspace.file(&main));
                reached.extend(main.iter().flat_map(|main| workspace.reach(main)));
                files = reached.into_values().collect();
            }
            files.into_iter().map(|file| Namespace { file, parent: None }).collect()
        }))
    }
}

/// The declarations inside others that are in scope at an offset, innermost first.
pub fn locals(file: &Rc<File>, offset: usize) -> impl Iterator<Item = Symbol> {
    let all = file.outline().declarations.iter().rev();
    all.filter(move |(_, it)| {
        it.parent.is_some() && (it.scope.start..=it.scope.end).contains(&offset)
    })
    .map(|(id, _)| Symbol::new(file, id))
}
