//! From files to a [`Program`].
//!
//! Reading goes on after a mistake, so that one run reports many and an editor has an outline of
//! any text. A program with an error in it is never run.

mod declaration;
mod entries;
mod expression;
mod files;
mod grammar;
mod item;
mod link;
mod ownership;
mod scope;
mod statement;
mod tree;
mod walk;

use std::collections::VecDeque;
use std::path::Path;

use llzk_ir::outline::Outline;
use llzk_ir::{Diagnostic, Ir, Span};
use rustc_hash::FxHashSet;

pub use self::entries::{Effect, Entries};
pub use self::files::find_include;
use self::item::Contents;
use self::link::Linker;
pub use self::link::Loaded;
use self::ownership::Ownership;
pub use self::statement::require_equal_tuples;
pub use self::tree::*;
pub use self::walk::walk;
use crate::Options;
use crate::arithmetic::Arithmetic;

const SIGNAL_NEEDS_ARROW: &str = "a signal is assigned with `<==` or `<--`";
const COMPONENT_NEEDS_CALL: &str = "a component takes a template and its arguments";

/// Reads the `text` of the file at `path` and all that it includes, each file once.
pub fn load(
    ir: &mut Ir,
    path: &Path,
    text: String,
    Options { libraries, unsaved, .. }: &Options,
    arithmetic: &Arithmetic,
) -> Loaded {
    let mut linker = Linker::default();
    let mut waiting = VecDeque::from([(path.to_owned(), Span::UNKNOWN)]);
    let ownership = Ownership::new(path, libraries);
    let (mut seen, mut main_text) = (FxHashSet::default(), Some(text));
    while let Some((path, wanted_at)) = waiting.pop_front() {
        let unreadable = |why| {
            Box::new(Diagnostic::error(wanted_at, format!("cannot read {}: {why}", path.display())))
        };
        // A pipe has no real path.
        let real_path = path.canonicalize().unwrap_or_else(|_| path.clone());
        if !seen.insert(real_path.clone()) {
            continue;
        }
        let given = main_text.take().or_else(|| unsaved.get(&real_path).cloned());
        let text = given.map_or_else(|| std::fs::read_to_string(&path), Ok).map_err(unreadable);
        let file = text.and_then(|text| files::register(ir, &path, text));
        let file = match file.and_then(|file| files::check_line_ends(&file).map(|()| file)) {
            Ok(file) => file,
            Err(error) => {
                linker.lose_file(*error);
                continue;
            }
        };
        if ownership.is_library(&real_path) {
            ir.sources.mark_library();
        }
        let contents = Contents::read(ir, &file, arithmetic);
        for &(name, span) in &contents.includes {
            let name = &ir[name];
            match find_include(name, &path, libraries) {
                Some(found) => waiting.push_back((found, span)),
                None => linker.lose_file(Diagnostic::error(
                    span,
                    format!("cannot find `{name}`; name the folder that has it with -l"),
                )),
            }
        }
        linker.add(ir, &file, contents);
    }
    linker.finish(ir)
}

pub fn outline(text: &str, arithmetic: &Arithmetic) -> Outline {
    let mut ir = Ir::default();
    let file = ir.sources.add(String::new(), text.to_owned());
    file.map(|file| Contents::read(&mut ir, &file, arithmetic).outline).unwrap_or_default()
}
