//! Product programs: one function, `@product`, that both computes a struct and constrains it.
//!
//! Its two halves only share the text. The witness is what the function gives without its
//! constraints. The constraints are what it states without its witness code, and there a member
//! means its signal, wherever the read stands among the writes. `product_source` says which half an
//! op is from. [`join`] makes a product, [`fuse`] interleaves its loops, and [`separate`] takes it apart.

mod fuse;
mod join;
mod separate;

pub use fuse::FuseProductControlFlow;
pub use join::ComputeConstrainToProduct;
use llzk_dialects::function::{COMPUTE, CONSTRAIN, FuncDef};
use llzk_dialects::structs;
use llzk_ir::{Ir, Name, OpId, OpView, Path, Property, Value};
use rustc_hash::FxHashMap;
pub use separate::{
    ProductToComputeConstrain, separate_products, separated, separated_where_possible,
};

use crate::inline::only_block;
use crate::support::conditions::PRODUCT_SOURCE;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Half {
    Compute,
    Constrain,
}

const FUSED: &str = "fused";

fn source(ir: &Ir, op: OpId) -> Option<&str> {
    Name::read(ir, ir.discardable_attr(op, PRODUCT_SOURCE)).map(|name| &ir[name])
}

/// `None` for an op that is from both halves, or does not say.
fn half_of(ir: &Ir, op: OpId) -> Option<Half> {
    match source(ir, op)? {
        COMPUTE => Some(Half::Compute),
        CONSTRAIN => Some(Half::Constrain),
        _ => None,
    }
}

/// Whether a product is one block that returns the result of its `struct.new`.
fn is_separable(ir: &Ir, product: FuncDef) -> bool {
    let made = product.self_value(ir).and_then(|own| ir.defining_op(own));
    only_block(ir, product).is_some() && made.is_some_and(|op| ir.is::<structs::New>(op))
}

/// The path of another function of the same struct.
fn sibling(ir: &mut Ir, callee: Path, name: &str) -> Path {
    let mut path = ir[callee].to_vec();
    path.pop();
    path.push(ir.name(name));
    ir.path(&path)
}

/// For each value that is written to a member, that write, if it always runs and is the only one of
/// both the member and the value.
fn homes(ir: &Ir, function: FuncDef, own: Value) -> FxHashMap<Value, structs::Write> {
    let ops = ir.descendants(function.id());
    let writes = Vec::from_iter(ops.into_iter().filter_map(|op| ir.cast::<structs::Write>(op)));
    let (mut of_member, mut of_value) = (FxHashMap::default(), FxHashMap::default());
    for write in &writes {
        *of_member.entry(write.member(ir)).or_insert(0) += 1;
        *of_value.entry(write.value(ir)).or_insert(0) += 1;
    }
    let is_home = |write: &structs::Write| {
        write.component(ir) == own
            && ir.parent(write.id()) == Some(function.id())
            && of_member[&write.member(ir)] == 1
            && of_value[&write.value(ir)] == 1
    };
    writes.into_iter().filter(is_home).map(|write| (write.value(ir), write)).collect()
}
