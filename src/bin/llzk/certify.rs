//! `llzk certify`.

use std::io::Write;

use llzk::BuildOptions;
use llzk_ir::Report;

use crate::progress::Progress;
use crate::summary::counted;
use crate::{arguments, compile, terminal};

pub fn run(arguments: arguments::Certify) -> Result<(), Report> {
    let arguments::Certify { source, r1cs, against, output, certificate, compile: options } =
        arguments;
    let inputs = [Some(&source), Some(&r1cs), against.as_ref(), certificate.as_ref()];
    let inputs = inputs.into_iter().flatten().map(|path| &**path);
    llzk::input::require_one_reader(inputs.clone())?;
    llzk::input::require_spared(output.as_deref(), inputs)?;
    if certificate.is_none() && source.extension().is_some_and(|it| it == "r1cs") {
        return Err(Report::message(
            "the source comes first and then the `.r1cs`; two `.r1cs` files need `--certificate`",
        ));
    }
    let (certified, reference) = match &certificate {
        Some(certificate) => {
            let check = |_: &_| llzk::check_certificate(&r1cs, &source, certificate);
            (Progress::during("checking the certificate", check)?, llzk::input::name(&source))
        }
        None => {
            let built = compile(&source, &BuildOptions { skip_warnings: true, ..options.into() })?;
            let certify = |_: &_| built.certify(&r1cs, against.as_deref());
            let reference =
                against.as_deref().map_or("the source at -O0".into(), llzk::input::name);
            (Progress::during("certifying", certify)?, reference)
        }
    };
    let [ours, theirs] = [certified.constraints, certified.reference_constraints]
        .map(|rows| counted(rows as u64, "constraint"));
    let mut text = format!(
        "certified: every solution of {} ({ours}) extends to one of {reference} ({theirs})\n",
        llzk::input::name(&r1cs)
    );
    if let Some(path) = &output {
        llzk::output::write(path, |out| out.write_all(&certified.certificate))?;
        text += &format!("wrote {}\n", path.display());
    }
    terminal::print_beside(output.as_deref(), text)
}
