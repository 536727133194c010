//! The files that the editor has open, and those around them on disk.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use indexmap::{IndexMap, IndexSet};
use llzk_ir::outline::Include;
use llzk_project::Project;
use rustc_hash::FxHashMap;
use walkdir::{DirEntry, WalkDir};

use crate::file::{File, Language};
use crate::uri;

/// How much of a folder is searched for sources that nothing open includes.
const MOST_ENTRIES: usize = 10_000;
const MOST_SEARCHED_BYTES: u64 = 1 << 20;
/// A larger file is not read from disk.
const MOST_BYTES: u64 = 1 << 28;

pub struct Document {
    pub file: Rc<File>,
    pub version: i32,
    /// A main file that includes this one.
    pub within: Option<PathBuf>,
}

#[derive(Default)]
pub struct Workspace {
    pub open: IndexMap<PathBuf, Document>,
    /// From the command line.
    given_libraries: Vec<PathBuf>,
    /// The editor's.
    folders: Vec<PathBuf>,
    libraries: Vec<PathBuf>,
    /// The sources of the open files' projects, with the main files that those list first.
    sources: IndexSet<PathBuf>,
    saved: FxHashMap<PathBuf, Saved>,
    /// By the including file, and the name in its include.
    included: FxHashMap<(PathBuf, String), PathBuf>,
}

struct Saved {
    file: Rc<File>,
    modified: Option<SystemTime>,
}

impl Workspace {
    pub fn new(given_libraries: Vec<PathBuf>, folders: Vec<PathBuf>) -> Self {
        Self { given_libraries, folders, ..Self::default() }
    }

    /// Looks at the disk again. A mistake in a project file is for a compilation to report.
    pub fn survey(&mut self) {
        let (mut libraries, mut folders) =
            (IndexSet::<_>::from_iter(self.given_libraries.clone()), IndexSet::new());
        self.sources.clear();
        for path in self.open.keys() {
            let project = Project::of(path, &mut Default::default()).unwrap_or_default();
            libraries.extend(project.libraries);
            self.sources.extend(project.mains.iter().map(|main| uri::canonical(main)));
            let editors = self.folders.iter().find(|folder| path.starts_with(folder));
            folders
                .extend(project.folder.as_ref().or(editors).map(|folder| uri::canonical(folder)));
        }
        self.libraries = libraries.into_iter().collect();
        self.sources
            .extend(self.open.keys().cloned().chain(folders.iter().flat_map(|it| sources_in(it))));
        self.included.clear();

        let mut libraries = Vec::from_iter(self.open.values().map(|it| Rc::clone(&it.file)));
        libraries.retain(|file| file.language == Language::Circom && !file.has_main());
        self.open.values_mut().for_each(|document| document.within = None);
        for path in self.sources.clone() {
            if libraries.is_empty() {
                break;
            }
            let Some(main) = self.file(&path).filter(|file| file.has_main()) else { continue };
            let reached = self.reach(&main);
            for library in libraries.extract_if(.., |it| reached.contains_key(&it.path)) {
                self.open[&library.path].within = Some(path.clone());
            }
        }
    }

    /// The editor's text, or else the disk's.
    pub fn file(&mut self, path: &Path) -> Option<Rc<File>> {
        if let Some(document) = self.open.get(path) {
            return Some(Rc::clone(&document.file));
        }
        let metadata = path.metadata().ok().filter(|it| it.is_file() && it.len() <= MOST_BYTES)?;
        let modified = metadata.modified().ok();
        if let Some(saved) = self.saved.get(path).filter(|saved| saved.modified == modified) {
            return Some(Rc::clone(&saved.file));
        }
        // An editor hides the byte order mark of a file that it opens.
        let text = std::fs::read_to_string(path).ok()?.trim_start_matches('\u{feff}').to_owned();
        let language = Language::of(path).unwrap_or(Language::Circom);
        let file = Rc::new(File::new(path.to_owned(), uri::from_path(path), language, text));
        self.saved.insert(path.to_owned(), Saved { file: Rc::clone(&file), modified });
        Some(file)
    }

    pub fn included(&mut self, from: &File, include: &Include) -> Option<Rc<File>> {
        let key = (from.path.clone(), from[&include.path].to_owned());
        if let Some(path) = self.included.get(&key).cloned() {
            return self.file(&path);
        }
        let find = match from.language {
            Language::Circom => llzk_circom::find_include,
            Language::Llzk => llzk_parser::find_include,
        };
        let path = uri::canonical(&find(&key.1, &from.path, &self.libraries)?);
        self.included.insert(key, path.clone());
        self.file(&path)
    }

    /// A file and all that it includes, nearest first.
    pub fn reach(&mut self, from: &Rc<File>) -> IndexMap<PathBuf, Rc<File>> {
        let mut reached = IndexMap::from([(from.path.clone(), Rc::clone(from))]);
        let mut next = 0;
        while let Some(file) = reached.get_index(next).map(|(_, file)| Rc::clone(file)) {
            let found = file.outline().includes.iter().filter_map(|it| self.included(&file, it));
            reached.extend(found.map(|it| (it.path.clone(), it)));
            next += 1;
        }
        reached
    }

    /// The projects' own sources, and all that the open files include.
    pub fn everything(&mut self) -> Vec<Rc<File>> {
        let open = Vec::from_iter(self.open.values().map(|it| Rc::clone(&it.file)));
        let mut all: IndexMap<_, _> = open.iter().flat_map(|file| self.reach(file)).collect();
        for path in self.sources.clone() {
            all.extend(self.file(&path).map(|file| (path, file)));
        }
        all.into_values().collect()
    }
}

fn sources_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let is_own = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "node_modules" || name == "target")
    };
    let is_small = |entry: &DirEntry| {
        entry.metadata().is_ok_and(|it| it.is_file() && it.len() <= MOST_SEARCHED_BYTES)
    };
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_own);
    let entries = entries.take(MOST_ENTRIES).flatten();
    entries
        .filter(move |it| Language::of(it.path()).is_some() && is_small(it))
        .map(DirEntry::into_path)
}
