//! Definitions, references and symbols.

use std::rc::Rc;

use llzk_ir::outline::{Declaration, DeclarationId, Kind, Target};
use lsp_types::{DocumentSymbol, Location, OneOf, SymbolKind, WorkspaceSymbol};
use rustc_hash::FxHashMap;

use crate::file::File;
use crate::hover::signature;
use crate::names::Names;
use crate::workspace::Workspace;

/// Clients recurse through symbols, and JSON readers stop at some depth.
const MOST_LEVELS: usize = 16;
const MOST_MATCHES: usize = 256;

pub fn definition(names: &mut Names<'_>, file: &Rc<File>, offset: usize) -> Option<Location> {
    if let Some(include) = file.outline().includes.iter().find(|it| it.path.contains(&offset)) {
        return Some(names.workspace.included(file, include)?.location(&(0..0)));
    }
    let (_, symbol) = names.at(file, offset)?;
    Some(symbol.file.location(&symbol.declaration().name))
}

pub fn references(
    names: &mut Names<'_>,
    file: &Rc<File>,
    offset: usize,
    with_declaration: bool,
) -> Option<Vec<Location>> {
    let (_, symbol) = names.at(file, offset)?;
    let (declaration, name) = (symbol.declaration(), symbol.name());
    let mut found =
        Vec::from_iter(with_declaration.then(|| symbol.file.location(&declaration.name)));
    let is_shared = symbol.file.members(declaration.parent).is_some_and(|it| it.contains_key(name));
    let files =
        if is_shared { names.workspace.everything() } else { vec![Rc::clone(&symbol.file)] };
    for file in files.iter().filter(|file| file.text.contains(name)) {
        let mentions =
            file.outline().mentions.iter().filter(|(id, mention)| match mention.target {
                Target::Declared(id) => id == symbol.id && file.path == symbol.file.path,
                _ => {
                    file[&mention.name] == *name
                        && names.resolve(file, *id).as_ref() == Some(&symbol)
                }
            });
        let mut mentions = Vec::from_iter(mentions.map(|(_, mention)| &mention.name));
        // A declaration of several buses mentions their type once for each.
        mentions.sort_by_key(|name| name.start);
        mentions.dedup();
        found.extend(mentions.into_iter().map(|name| file.location(name)));
    }
    Some(found)
}

/// `None` for what is too local to be listed.
fn symbol_kind(declaration: &Declaration) -> Option<SymbolKind> {
    Some(match declaration.kind {
        Kind::Module => SymbolKind::MODULE,
        Kind::Template => SymbolKind::CLASS,
        Kind::Struct => SymbolKind::STRUCT,
        Kind::Function => SymbolKind::FUNCTION,
        Kind::Constant => SymbolKind::CONSTANT,
        Kind::Input | Kind::Output => SymbolKind::PROPERTY,
        Kind::Signal | Kind::Field => SymbolKind::FIELD,
        Kind::Component => SymbolKind::OBJECT,
        Kind::Parameter | Kind::Variable => return None,
    })
}

pub fn document_symbols(file: &File) -> Vec<DocumentSymbol> {
    let mut children = FxHashMap::<_, Vec<_>>::default();
    for (id, declaration) in &file.outline().declarations {
        children.entry(declaration.parent).or_default().push(id);
    }
    symbols_under(file, &children, None, MOST_LEVELS)
}

fn symbols_under(
    file: &File,
    children: &FxHashMap<Option<DeclarationId>, Vec<DeclarationId>>,
    parent: Option<DeclarationId>,
    levels: usize,
) -> Vec<DocumentSymbol> {
    let ids = children.get(&parent).filter(|_| levels > 0).into_iter().flatten();
    let symbols = ids.filter_map(|&id| {
        let declaration = &file.outline().declarations[id];
        #[expect(deprecated, reason = "the struct has no default")]
        Some(DocumentSymbol {
            kind: symbol_kind(declaration)?,
            name: file[&declaration.name].to_owned(),
            detail: Some(signature(file, declaration)),
            range: file.range(&declaration.extent),
            selection_range: file.range(&declaration.name),
            children: Some(symbols_under(file, children, Some(id), levels - 1)),
            tags: None,
            deprecated: None,
        })
    });
    symbols.collect()
}

/// The definitions whose names hold the query, in any case.
pub fn workspace_symbols(workspace: &mut Workspace, query: &str) -> Vec<WorkspaceSymbol> {
    let (files, query) = (workspace.everything(), query.to_lowercase());
    let all = files
        .iter()
        .flat_map(|file| file.outline().declarations.values().map(move |it| (file, it)));
    let matches = all.filter_map(|(file, declaration)| {
        let is_definition =
            matches!(declaration.kind, Kind::Template | Kind::Struct | Kind::Function);
        let name = &file[&declaration.name];
        (is_definition && name.to_lowercase().contains(&query)).then_some(())?;
        let parent = declaration.parent.map(|parent| &file.outline().declarations[parent]);
        Some(WorkspaceSymbol {
            name: name.to_owned(),
            kind: symbol_kind(declaration)?,
            container_name: parent.map(|parent| file[&parent.name].to_owned()),
            location: OneOf::Left(file.location(&declaration.name)),
            tags: None,
            data: None,
        })
    });
    matches.take(MOST_MATCHES).collect()
}
