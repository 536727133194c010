//! The native back end: compiles a witness [`Program`] with MLIR and LLVM.
//!
//! It starts from the instructions that the interpreter runs, and knows nothing of circuits. The
//! crate is empty without the feature `mlir`.
#![cfg(feature = "mlir")]

mod arithmetic;
mod callbacks;
mod emitter;
mod engine;
mod plan;
mod procedure;
mod words;

use llzk_runtime::Program;
use melior::Context;
use melior::dialect::DialectRegistry;
use melior::ir::operation::OperationLike;
use melior::ir::{Location, Module};
use melior::pass::PassManager;
use melior::utility;

/// The module before it becomes machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// In the `func`, `arith`, `cf`, `scf` and `llvm` dialects.
    Core,
    /// In the `llvm` dialect alone.
    Llvm,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("MLIR could not lower the witness program: {0}")]
    Lowering(#[from] melior::Error),
    #[error("LLVM could not compile the witness program")]
    Compiling,
}

const PIPELINE: &str = "builtin.module(convert-scf-to-cf,convert-arith-to-llvm,convert-func-to-llvm,\
                        convert-cf-to-llvm,reconcile-unrealized-casts)";

/// Compiles the program, whose later runs then use the result. `inspect` sees each stage.
pub fn compile(
    program: &mut Program,
    mut inspect: impl FnMut(Stage, &dyn std::fmt::Display),
) -> Result<(), Error> {
    let context = context();
    let mut module = Module::new(Location::unknown(&context));
    for callback in callbacks::all() {
        emitter::declare(&context, &module, callback.name, callback.parameters, callback.results);
    }
    arithmetic::define(&context, &module, program.field());
    let (mut conventions, mut spare) = (procedure::Conventions::new(), plan::MOST_OPS);
    for id in plan::choose(program).iter() {
        conventions[id] =
            procedure::define(&context, &module, program, &conventions, id, &mut spare);
    }
    inspect(Stage::Core, &module.as_operation());

    utility::register_all_passes();
    let passes = PassManager::new(&context);
    passes.enable_verifier(cfg!(debug_assertions));
    utility::parse_pass_pipeline(passes.as_operation_pass_manager(), PIPELINE)?;
    passes.run(&mut module)?;
    inspect(Stage::Llvm, &module.as_operation());

    let compiled = engine::link(&module, program, &conventions).ok_or(Error::Compiling)?;
    program.accelerate(compiled);
    Ok(())
}

/// A context with MLIR's own dialects.
pub fn context() -> Context {
    let registry = DialectRegistry::new();
    utility::register_all_dialects(&registry);
    let context = Context::new_with_registry(&registry, false);
    for dialect in ["arith", "cf", "func", "llvm", "scf"] {
        context.get_or_load_dialect(dialect);
    }
    utility::register_all_llvm_translations(&context);
    context
}

/// Has MLIR read a module in generic form, with LLZK's dialects unregistered, and print it again.
pub fn reprint(generic: &str) -> Option<String> {
    let context = context();
    context.set_allow_unregistered_dialects(true);
    let flags = melior::ir::operation::OperationPrintingFlags::new().print_generic_operation_form();
    let module = Module::parse(&context, generic)?;
    module.as_operation().to_string_with_flags(flags).ok()
}
