//! Auditing a build, and writing what that finds.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;

use llzk_audit::{Doubt, Evidence, Options, Verdict};
use llzk_ir::{Report, stack};
use llzk_r1cs::OptLevel;

use super::{Build, stage_system};
use crate::artifacts::Destination;
use crate::output::{Readers, commit_together, create_folder, stage_with};

const PAIR: [&str; 2] = ["first.wtns", "second.wtns"];
const FORGERY: [&str; 2] = ["forged.wtns", "forged.json"];

impl Build {
    /// Decides whether a prover can claim what the witness code would not. That takes every signal,
    /// so a build that is not at [`OptLevel::O0`] is lowered again, and evidence is for that system.
    pub fn audit(&mut self, options: &Options) -> Verdict {
        let Self { circuit, system, sources, limits, unoptimised, .. } = self;
        stack::with_room(|| {
            let system = match system.library.level {
                OptLevel::O0 => &*system,
                _ => match llzk_r1cs::lower(circuit, OptLevel::O0, *limits) {
                    Ok(lowered) => unoptimised.insert(lowered),
                    Err(_) => {
                        return Verdict::Unknown(Doubt { is_too_large: true, ..Doubt::default() });
                    }
                },
            };
            llzk_audit::audit(circuit, system, sources, options)
        })
    }

    /// Writes `STEM.r1cs`, with `first.wtns` and `second.wtns` or with `forged.wtns` and
    /// `forged.json`, from which anyone can confirm a finding. Earlier evidence does not stay.
    pub fn write_evidence(
        &self,
        evidence: &Evidence,
        folder: &Path,
        stem: &OsStr,
    ) -> Result<(), Report> {
        create_folder(folder)?;
        let system = self.unoptimised.as_ref().unwrap_or(&self.system);
        let to = Destination { folder, stem };
        let mut files = vec![stage_system(system, &to.path(".r1cs"), |_| ())?.0];
        let (witnesses, stale) = match evidence {
            Evidence::TwoWitnesses { witnesses, .. } => (PAIR.iter().zip(&witnesses[..]), FORGERY),
            Evidence::Forgery { witness, inputs, .. } => {
                let path = folder.join(FORGERY[1]);
                files
                    .push(stage_with(&path, Readers::Owner, |out, _| writeln!(out, "{inputs:#}"))?);
                (FORGERY.iter().zip(std::slice::from_ref(witness)), PAIR)
            }
        };
        for (name, witness) in witnesses {
            files
                .push(stage_with(&folder.join(name), Readers::Owner, |out, _| witness.write(out))?);
        }
        commit_together(
            folder,
            files,
            &[to.path(".sym"), folder.join(stale[0]), folder.join(stale[1])],
        )
    }
}
