//! What a pass works on, and what happens around each pass.

use std::time::Instant;

use llzk_dialects::builtin::Module;
use llzk_eval::Limits;
use llzk_ir::{Diagnostic, Ir, OpId, OpView, Span, Symbols};
use llzk_parser::PrintOptions;

use crate::{Outcome, Pass};

crate::choice! {
    /// Where a report goes. `dbgs` is standard error too.
    Stream { Out = "outs", Err = "errs", Debug = "dbgs", }
}

#[derive(Clone, Copy, Default)]
pub struct Instruments {
    pub skip_verifier: bool,
    pub print_before: Option<PrintOptions>,
    pub print_after: Option<PrintOptions>,
    pub timing: bool,
}

type Printer<'a> = dyn FnMut(Stream, &str) + 'a;

/// A graph in Graphviz's language, which the tool is to put in a file.
pub struct SavedGraph {
    pub name: &'static str,
    pub text: String,
}

pub struct Context<'a> {
    pub ir: &'a mut Ir,
    /// The module to work on.
    pub module: Module,
    /// The module, or the op inside it that a nested pipeline has come to.
    pub target: OpId,
    pub warnings: Vec<Diagnostic>,
    pub graphs: Vec<SavedGraph>,
    pub instruments: Instruments,
    /// For the passes that evaluate a circuit.
    pub limits: Limits,
    outermost: Module,
    report: &'a mut Printer<'a>,
}

impl<'a> Context<'a> {
    /// `module` has been verified. `report` gets the text that passes and instruments print.
    pub fn new(ir: &'a mut Ir, module: Module, report: &'a mut Printer<'a>) -> Self {
        let (warnings, graphs, instruments, limits) = Default::default();
        Self {
            ir,
            module,
            target: module.id(),
            warnings,
            graphs,
            instruments,
            limits,
            outermost: module,
            report,
        }
    }

    /// A snapshot of every symbol that the module can refer to.
    pub fn symbols(&self) -> Symbols {
        Symbols::new(self.ir, self.outermost.id())
    }

    pub fn print(&mut self, stream: Stream, text: &str) {
        (self.report)(stream, text);
    }

    /// The IR with [`Self::print`], for a pass that prints as it reads.
    pub fn reader(&mut self) -> (&Ir, &mut Printer<'a>) {
        (self.ir, self.report)
    }

    /// Runs a pass, and verifies what it leaves.
    pub fn run(&mut self, pass: &dyn Pass) -> Outcome {
        self.instrumented(pass)?;
        if pass.def().is_pipeline { Ok(()) } else { self.verify_after(pass.def().name) }
    }

    pub(super) fn instrumented(&mut self, pass: &dyn Pass) -> Outcome {
        let name = pass.def().name;
        if pass.def().is_pipeline {
            return pass.apply(self);
        }
        self.dump(self.instruments.print_before, "Before", name);
        self.timed(name, |context| pass.apply(context))?;
        self.dump(self.instruments.print_after, "After", name);
        Ok(())
    }

    pub(super) fn verify_after(&mut self, name: &str) -> Outcome {
        if self.instruments.skip_verifier {
            return Ok(());
        }
        let verdict = self.timed("(verifier)", |it| llzk_dialects::verify(it.ir, it.outermost));
        let blame = |error: Diagnostic| error.note(Span::UNKNOWN, format!("`{name}` caused this"));
        verdict.map_err(|errors| errors.into_iter().map(blame).collect())
    }

    fn timed(&mut self, name: &str, work: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let start = Instant::now();
        let outcome = work(self);
        if self.instruments.timing {
            self.print(Stream::Err, &format!("{:10.4} s  {name}\n", start.elapsed().as_secs_f64()));
        }
        outcome
    }

    fn dump(&mut self, options: Option<PrintOptions>, when: &str, name: &str) {
        if let Some(options) = options {
            let text = llzk_parser::print(self.ir, self.target, options);
            self.print(
                Stream::Err,
                &format!("// -----// IR Dump {when} {name} //----- //\n{text}\n"),
            );
        }
    }
}
