//! Passes that only run others.

use llzk_dialects::function::Call;

use crate::cleanup::{
    Canonicalize, DuplicateOpElim, DuplicateReadWriteElim, UnusedDeclarationElim,
};
use crate::inline::{InlineFreeFunctions, InlineStructs};
use crate::lower::{ComputeConstrainToProduct, FuseProductControlFlow, PolyLowering};
use crate::split::{ArrayToScalar, PodToScalar};
use crate::templates::{CleanupMode, Flatten};
use crate::{Context, Outcome, pass};

macro_rules! inlining_pipelines {
    ($($(#[doc = $doc:literal])* $pass:ident = $name:literal: $run:expr;)+) => {$(
        pass! {
            $(#[doc = $doc])*
            $pass = $name {
                /// Here an unspecified `cleanup` is `main-as-root`.
                flattening "flattening": Flatten = Flatten::default(),
                /// Whether to run `llzk-array-to-scalar`.
                array_to_scalar "array-to-scalar": bool = true,
                /// Whether to run `llzk-pod-to-scalar`.
                pod_to_scalar "pod-to-scalar": bool = true,
                /// How far to inline.
                inlining "inlining": InlineStructs = InlineStructs::default(),
            }
            pipeline: $run
        }
    )+};
}

inlining_pipelines! {
    /// Flattens templates, splits pods and arrays, and inlines subcomponents into the main struct.
    ///
    /// It runs `llzk-flatten`, `llzk-pod-to-scalar`, `llzk-array-to-scalar`, `canonicalize`,
    /// `llzk-inline-structs` and `llzk-unused-declaration-elim=remove-structs`. The first three run
    /// again, up to eight times, while components in an array still take their parameters from a map.
    FullStructInlining = "llzk-full-struct-inlining": inline_structs;

    /// Runs `llzk-inline-free-functions` and `llzk-full-struct-inlining`.
    FullInlining = "llzk-full-inlining": |options, context| {
        let FullInlining { flattening, array_to_scalar, pod_to_scalar, inlining } = options.clone();
        context.run(&InlineFreeFunctions {})?;
        context.run(&FullStructInlining { flattening, array_to_scalar, pod_to_scalar, inlining })
    };
}

/// How deep arrays of components with different parameters are inlined, one inside another.
const MOST_ROUNDS: usize = 8;

/// Such a call gets its parameters only once the array that holds its result is split.
fn has_mapped_call(context: &Context<'_>) -> bool {
    let ir = &*context.ir;
    let mut calls = ir.descendants(context.target).into_iter().filter_map(|op| ir.cast::<Call>(op));
    calls.any(|call| !call.map_operands(ir).is_empty())
}

fn inline_structs(options: &FullStructInlining, context: &mut Context<'_>) -> Outcome {
    let mut flattening = options.flattening.clone();
    if flattening.cleanup == CleanupMode::Unspecified {
        flattening.cleanup = CleanupMode::MainAsRoot;
    }
    for _ in 0..MOST_ROUNDS {
        context.run(&flattening)?;
        if options.pod_to_scalar {
            context.run(&PodToScalar {})?;
        }
        if options.array_to_scalar {
            context.run(&ArrayToScalar {})?;
        }
        if !options.array_to_scalar || !has_mapped_call(context) {
            break;
        }
    }
    context.run(&Canonicalize::default())?;
    context.run(&options.inlining)?;
    context.run(&UnusedDeclarationElim { remove_structs: true })
}

pass! {
    /// Runs `llzk-full-struct-inlining`, `llzk-poly-lowering-pass` and
    /// `llzk-remove-unnecessary-ops-and-defs`.
    FullPolyLowering = "llzk-full-poly-lowering" {
        /// How to flatten and inline.
        flatten_inline "flatten-inline": FullStructInlining = FullStructInlining::default(),
        /// The degree to reach.
        lowering "lowering": PolyLowering = PolyLowering::default(),
    }
    pipeline: |options, context| {
        context.run(&options.flatten_inline)?;
        context.run(&options.lowering)?;
        context.run(&RemoveUnnecessaryOpsAndDefs {})
    }
}

pass! {
    /// Runs `llzk-duplicate-read-write-elim` and `llzk-duplicate-op-elim`.
    RemoveUnnecessaryOps = "llzk-remove-unnecessary-ops" {}
    pipeline: |_, context| {
        context.run(&DuplicateReadWriteElim {})?;
        context.run(&DuplicateOpElim {})
    }
}

pass! {
    /// Runs `llzk-remove-unnecessary-ops` and `llzk-unused-declaration-elim`.
    RemoveUnnecessaryOpsAndDefs = "llzk-remove-unnecessary-ops-and-defs" {}
    pipeline: |_, context| {
        context.run(&RemoveUnnecessaryOps {})?;
        context.run(&UnusedDeclarationElim::default())
    }
}

pass! {
    /// Runs `llzk-compute-constrain-to-product` and `llzk-fuse-product-control-flow`.
    ProductProgram = "llzk-product-program" {
        /// The name of the struct to start from.
        root_struct "root-struct": String = "Main".into(),
        /// As for `llzk-compute-constrain-to-product`.
        replace "replace": bool = false,
    }
    pipeline: |options, context| {
        let ProductProgram { root_struct, replace } = options.clone();
        context.run(&ComputeConstrainToProduct { root_struct, replace })?;
        context.run(&FuseProductControlFlow {})
    }
}
