//! The Circom front end: [`compile`] or [`compile_text`] turns a Circom 2.2 program into an LLZK module.
//!
//! This crate owns all that is particular to Circom. What it makes is ordinary LLZK, and it knows
//! no pass and no back end. The work has three steps:
//!
//! 1. `syntax` reads the files into a tree whose names are resolved to slots.
//! 2. `elaborate` makes each distinct template instance once. `execute` runs its statements, with
//!    parameters known and signals unknown, and `record` builds its `Circuit`: signals,
//!    subcomponents, constraints and a `Tape` of the operations that depend on signals.
//! 3. `emit` writes a circuit as a `struct.def`, reading the one tape twice: for `@compute` and for
//!    `@constrain`.
//!
//! Only what a constraint needs is unrolled that way. `analysis` tells which calls and loops that is,
//! and `hint` translates the functions that the other calls name, as they are written.

mod analysis;
mod arithmetic;
mod budget;
mod circuit;
mod elaborate;
mod emit;
mod execute;
mod hint;
mod layout;
mod mistakes;
mod operators;
mod prime;
mod record;
mod remarks;
mod syntax;
mod tags;
mod tape;
mod value;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use llzk_dialects::builtin::Module;
use llzk_ir::outline::Outline;
use llzk_ir::{Diagnostic, Ir, Span};

pub use prime::{NamedField, UnknownField};
use syntax::Loaded;
pub use syntax::find_include;

#[derive(Clone, Debug)]
pub struct Options {
    /// Where `include` looks after the folder of the including file.
    pub libraries: Vec<PathBuf>,
    /// Texts that stand for included files, by their canonical paths.
    pub unsaved: BTreeMap<PathBuf, String>,
    pub field: NamedField,
    /// How much work a program may do at compile time. A step is about one operator on known
    /// values; whatever takes lasting memory or much time counts as more.
    pub max_steps: u64,
    /// Whether to mark the value of each signal as [held](llzk_dialects::llzk::HELD).
    pub holds_signals: bool,
}

impl Default for Options {
    fn default() -> Self {
        let (libraries, unsaved, field) = Default::default();
        Self { libraries, unsaved, field, max_steps: 1_000_000_000, holds_signals: false }
    }
}

/// Compiles the program whose main component is in, or included by, the file at `path`.
///
/// The files are registered in `ir.sources`, and the ops and diagnostics point into them.
pub fn compile(ir: &mut Ir, path: &Path, options: &Options) -> Result<Module, Vec<Diagnostic>> {
    let text = std::fs::read_to_string(path).map_err(|why| {
        vec![Diagnostic::error(Span::UNKNOWN, format!("cannot read {}: {why}", path.display()))]
    })?;
    compile_text(ir, path, text, options)
}

/// Like [`compile`], given the program as a string. No file need be at `path`: it names the text in
/// diagnostics, and `include` looks in its folder first.
///
/// ```
/// let text = "template Square() { signal input x; signal output y <== x * x; }
///             component main = Square();";
/// let mut ir = llzk_ir::Ir::default();
/// let module = llzk_circom::compile_text(&mut ir, "square.circom", text, &Default::default());
/// assert!(llzk_dialects::verify(&ir, module.unwrap()).is_ok());
/// ```
pub fn compile_text(
    ir: &mut Ir,
    path: impl AsRef<Path>,
    text: impl Into<String>,
    options: &Options,
) -> Result<Module, Vec<Diagnostic>> {
    let (path, text) = (path.as_ref(), text.into());
    llzk_ir::stack::with_room(|| {
        let arithmetic = arithmetic::Arithmetic::new(options.field.field);
        let Loaded { program, main, mut errors, roots } =
            syntax::load(ir, path, text, options, &arithmetic);
        match main {
            Ok(main) if errors.is_empty() => {
                match elaborate::main(ir, &program, &main, &arithmetic, options) {
                    Ok(module) => return Ok(module),
                    Err(met) => errors = met,
                }
            }
            main => errors.extend(main.err().flatten()),
        }
        Err(mistakes::report(errors, program.mistakes_from(roots)))
    })
}

/// The errors that show without running anything, in a file that need have no main component.
pub fn check_text(ir: &mut Ir, path: &Path, text: String, options: &Options) -> Vec<Diagnostic> {
    llzk_ir::stack::with_room(|| {
        let (arithmetic, file) =
            (arithmetic::Arithmetic::new(options.field.field), ir.sources.files().len());
        let Loaded { program, errors, .. } = syntax::load(ir, path, text, options, &arithmetic);
        let end = ir.sources.files().get(file).map_or(0, |file| file.span(0..file.text.len()).end);
        let own = program.definitions.values().filter(|it| it.span.end <= end);
        mistakes::report(errors, program.mistakes_from(own.map(|it| it.name).collect()))
    })
}

/// The names in one file, however many mistakes it has.
pub fn outline(text: &str) -> Outline {
    let arithmetic = arithmetic::Arithmetic::new(NamedField::default().field);
    llzk_ir::stack::with_room(|| syntax::outline(text, &arithmetic))
}

/// The error is boxed to keep the interpreter's results in registers.
type Result<T, E = Box<Diagnostic>> = std::result::Result<T, E>;

#[cold]
fn refuse<T>(span: Span, message: impl Into<String>) -> Result<T> {
    Err(Diagnostic::error(span, message).into())
}

#[cold]
fn refuse_with_note<T>(
    span: Span,
    message: impl Into<String>,
    related: Span,
    note: &str,
) -> Result<T> {
    Err(Diagnostic::error(span, message).note(related, note).into())
}
