//! Every pass, in the order of `--help` and of the reference.

use crate::{Declared, PassDef};

pub static PASSES: &[&PassDef] = &[
    // Templates.
    crate::templates::Flatten::DEF,
    crate::templates::InferTypeVariables::DEF,
    crate::templates::SpecializeWildcardArrays::DEF,
    crate::templates::DropEmptyTemplates::DEF,
    // Inlining.

    // Lowering.

    // Clean-up.
    crate::cleanup::Canonicalize::DEF,
    // Checks and reports.

    // Pipelines.

    // R1CS.
    crate::r1cs::R1csLowering::DEF,
    crate::r1cs::FullR1csLowering::DEF,
];
