//! `llzk lsp`: the language server, and the processes that compile for it.

use llzk::BuildOptions;
use llzk_ir::Report;
use llzk_lsp::Compiler;

use crate::arguments;

pub fn run(arguments: arguments::Lsp) -> Result<(), Report> {
    let options = BuildOptions::from(arguments.compile);
    if arguments.one_job {
        return llzk::compile_for_editor(options);
    }
    let compiler = Compiler {
        program: std::env::current_exe().map_err(Report::message)?,
        arguments: std::env::args_os().skip(1).chain(["--one-job".into()]).collect(),
    };
    llzk_lsp::serve(compiler, options.search_path).map_err(Report::message)
}
