//! A witness program that is fit to run.

use std::num::NonZeroU32;
use std::sync::OnceLock;

use llzk_field::Field;
use serde_json::Value;

use crate::estimates::{Estimates, estimate};
use crate::iden3::Witness;
use crate::native::Native;
use crate::schema::{Contents, Counts, Digest, Entry, Procedure, ProcedureId};

/// Computes the witnesses of one constraint system. It needs no source file, and threads can share
/// it.
pub struct Program {
    /// Private, since running them relies on their validation.
    contents: Contents,
    pub(crate) native: Native,
    estimates: OnceLock<Estimates>,
}

impl Program {
    /// `None` unless the contents refer only to things that exist.
    pub fn new(contents: Contents) -> Option<Self> {
        contents.is_valid().then(|| Self {
            contents,
            native: Native::default(),
            estimates: OnceLock::new(),
        })
    }

    #[inline]
    pub fn contents(&self) -> &Contents {
        &self.contents
    }

    /// For changing them, after which [`Self::new`] validates them again.
    pub fn into_contents(self) -> Contents {
        self.contents
    }

    pub fn field(&self) -> Field {
        self.contents.field
    }

    /// Main's arguments, in order.
    pub fn inputs(&self) -> &[Entry] {
        &self.contents.inputs
    }

    /// The sizes of the constraint system that the witnesses fit.
    pub fn counts(&self) -> Counts {
        self.contents.counts
    }

    /// Records which `.r1cs` file the witnesses fit.
    pub fn bind_to_system(&mut self, digest: Digest) {
        self.contents.system = Some(digest);
    }

    /// Multiplies the limits on witness code by `scale`, unless it was built with a larger one.
    pub fn raise_limits(&mut self, scale: NonZeroU32) {
        self.contents.limits.scale = self.contents.limits.scale.max(scale);
    }

    /// Main's public members, with field elements as decimal strings.
    pub fn outputs(&self, witness: &Witness) -> Value {
        self.contents.outputs.to_json(&mut witness.wires.iter().copied().skip(1))
    }

    pub(crate) fn estimates(&self) -> &Estimates {
        self.estimates
            .get_or_init(|| estimate(&self.contents, crate::run::has_lanes(&self.contents.field)))
    }

    pub(crate) fn main(&self) -> (ProcedureId, &Procedure) {
        self.contents.procedures.last().expect("a valid program has a main procedure")
    }
}
