//! Every pass, in the order of `--help` and of the reference.

use crate::{Declared, PassDef};

pub static PASSES: &[&PassDef] = &[
    // Templates.
    crate::templates::Flatten::DEF,
    crate::templates::InferTypeVariables::DEF,
    crate::templates::SpecializeWildcardArrays::DEF,
    crate::templates::DropEmptyTemplates::DEF,
    // Inlining.
    crate::inline::InlineStructs::DEF,
    crate::inline::InlineFreeFunctions::DEF,
    crate::inline::InlineIncludes::DEF,
    crate::inline::Inline::DEF,
    // Lowering.
    crate::split::PodToScalar::DEF,
    crate::split::ArrayToScalar::DEF,
    crate::split::Sroa::DEF,
    crate::lower::WhileToFor::DEF,
    crate::lower::LowerBoolQuantifiers::DEF,
    crate::lower::PolyLowering::DEF,
    crate::lower::ComputeConstrainToProduct::DEF,
    crate::lower::FuseProductControlFlow::DEF,
    crate::lower::ProductToComputeConstrain::DEF,
    // Clean-up.
    crate::cleanup::Canonicalize::DEF,
    crate::cleanup::Cse::DEF,
    crate::cleanup::Sccp::DEF,
    crate::cleanup::RemoveDeadValues::DEF,
    crate::cleanup::DuplicateOpElim::DEF,
    crate::cleanup::DuplicateReadWriteElim::DEF,
    crate::cleanup::UnusedDeclarationElim::DEF,
    crate::cleanup::RemoveUnusedAllocations::DEF,
    crate::cleanup::Mem2Reg::DEF,
    crate::cleanup::LoopInvariantCodeMotion::DEF,
    crate::cleanup::SymbolDce::DEF,
    crate::cleanup::StripDebugInfo::DEF,
    // Checks and reports.
    crate::check::ValidateMemberWrites::DEF,
    crate::check::EnforceNoOverwrite::DEF,
    crate::check::PrintCallGraph::DEF,
    crate::check::PrintCallGraphSccs::DEF,
    crate::inline::PrintInlineFeatures::DEF,
    crate::check::PrintOpStats::DEF,
    crate::check::PrintIr::DEF,
    // Analyses.
    crate::analysis::PrintIntervals::DEF,
    crate::analysis::PrintConstraintDependencies::DEF,
    crate::analysis::PrintSymbolDefTree::DEF,
    crate::analysis::PrintSymbolUseGraph::DEF,
    crate::analysis::PrintPredecessors::DEF,
    // Pipelines.
    crate::pipelines::FullInlining::DEF,
    crate::pipelines::FullStructInlining::DEF,
    crate::pipelines::FullPolyLowering::DEF,
    crate::pipelines::RemoveUnnecessaryOps::DEF,
    crate::pipelines::RemoveUnnecessaryOpsAndDefs::DEF,
    crate::pipelines::ProductProgram::DEF,
    // R1CS.
    crate::r1cs::R1csLowering::DEF,
    crate::r1cs::FullR1csLowering::DEF,
    // Picus.
    crate::pcl::ToPcl::DEF,
    crate::pcl::TrimExpressionSize::DEF,
    // SMT.
    crate::smt::ToSmt::DEF,
    crate::smt::ToSmtFunctions::DEF,
    crate::smt::ToSmtFunctionsNaively::DEF,
    crate::smt::FlattenBranches::DEF,
    // Lean.
    crate::lean::ToZkLean::DEF,
    crate::lean::FromZkLean::DEF,
];
