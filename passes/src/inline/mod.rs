//! Inlining functions, structs and included files.
//!
//! An inliner first makes a [`Decision`] about each call site, from its [`InlineFeatures`], and
//! only then changes the module, callees first. `llzk-print-inline-features` shows the decisions.

mod features;
mod functions;
mod includes;
mod instances;
mod struct_plan;
mod structs;

pub use features::PrintInlineFeatures;
pub use functions::{Inline, InlineFreeFunctions};
pub use includes::InlineIncludes;
use llzk_dialects::function::{ALLOW_NON_NATIVE, Call, FuncDef, Return};
use llzk_eval::InlineFeatures;
use llzk_ir::{Attr, BlockId, Builder, Ir, OpView, Rewriter, Value, ValueMap};
pub use structs::InlineStructs;

use crate::support::copies::{coerce, copy};

/// The most ops that one pass adds to a module by inlining.
const MOST_GROWTH: u64 = 1 << 23;

struct Decision {
    call: Call,
    callee: FuncDef,
    features: InlineFeatures,
    /// Why the call stays whatever it costs.
    obstacle: Option<&'static str>,
}

impl Decision {
    fn inlines(&self) -> bool {
        self.obstacle.is_none() && self.features.should_inline()
    }
}

/// The body of a function that is one block which ends in a return.
pub(crate) fn only_block(ir: &Ir, function: FuncDef) -> Option<BlockId> {
    let &[block] = ir.blocks(function.body(ir)) else { return None };
    ir.is::<Return>(ir.last_op(block)?).then_some(block)
}

/// Inserts what a call does, and gives its results. It leaves copies to be settled.
pub(crate) fn copy_body(
    builder: &mut Builder<'_>,
    body: BlockId,
    arguments: &[Value],
    map: &mut ValueMap,
) -> Vec<Value> {
    let types: Vec<_> = builder.ir.types_of(builder.ir.arguments(body)).collect();
    let pass = |(&argument, ty)| {
        let argument = copy(builder, argument);
        coerce(builder, argument, ty)
    };
    let arguments: Vec<Value> = arguments.iter().zip(types).map(pass).collect();
    let results = builder.clone_body(body, &arguments, map);
    results.into_iter().map(|result| copy(builder, result)).collect()
}

/// Replaces a call by the callee's body, and gives the map from the callee's values.
fn inline_call(
    ir: &mut Ir,
    rewriter: &mut Rewriter,
    call: Call,
    callee: FuncDef,
) -> Option<ValueMap> {
    let (body, mut map) = (only_block(ir, callee)?, ValueMap::default());
    rewriter.update(ir, call.id());
    let (arguments, old) = (call.args(ir).to_vec(), call.results(ir).to_vec());
    let caller = ir.enclosing::<FuncDef>(call.id())?;
    if callee.allows(ir, ALLOW_NON_NATIVE) {
        ir.set_discardable_attr(caller.id(), ALLOW_NON_NATIVE, Some(Attr::UNIT));
    }
    let builder = &mut Builder::before(ir, call.id());
    for (new, old) in copy_body(builder, body, &arguments, &mut map).into_iter().zip(old) {
        rewriter.replace(old, coerce(builder, new, builder.ir.type_of(old)));
    }
    ir.detach(call.id());
    Some(map)
}
