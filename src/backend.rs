//! The flags that choose how a witness program runs, which two tools share.

use llzk::witness::Program;
use llzk_ir::Report;

#[derive(clap::Args)]
pub struct Backend {
    /// How to run the witness program
    #[arg(long = "backend", value_name = "BACKEND", default_value = "interpreter")]
    kind: Kind,
    /// Print the execution engine's MLIR to standard error, before it is lowered
    #[arg(long)]
    dump_jit_core: bool,
    /// Print it after it is lowered to the `llvm` dialect
    #[arg(long)]
    dump_jit_llvm: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kind {
    Interpreter,
    ExecutionEngine,
}

impl Backend {
    pub fn is_native(&self) -> bool {
        self.kind == Kind::ExecutionEngine
    }

    /// Fails if the flags ask for what this build cannot do.
    pub fn check(&self) -> Result<(), Report> {
        Err(Report::message(match self.is_native() {
            false if self.dump_jit_core || self.dump_jit_llvm => {
                "there is nothing to dump without `--backend=execution-engine`"
            }
            true if cfg!(not(feature = "mlir")) => {
                "this build has no execution engine; install LLVM and MLIR 22, and build with `--features mlir`"
            }
            _ => return Ok(()),
        }))
    }

    #[cfg(feature = "mlir")]
    pub fn prepare(&self, mut program: Program) -> Result<Program, Report> {
        use llzk_mlir::Stage;
        if self.is_native() {
            let dump = |stage, module: &dyn std::fmt::Display| match stage {
                Stage::Core if !self.dump_jit_core => {}
                Stage::Llvm if !self.dump_jit_llvm => {}
                _ => crate::terminal::log(&[module.to_string()]),
            };
            llzk_mlir::compile(&mut program, dump).map_err(Report::message)?;
        }
        Ok(program)
    }

    #[cfg(not(feature = "mlir"))]
    pub fn prepare(&self, program: Program) -> Result<Program, Report> {
        Ok(program)
    }
}
