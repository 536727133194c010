//! The operands that instantiate the affine maps in an op's result type, one group for each map.

use llzk_ir::{Sizes, Value};

/// The operands of one map: `(dims)[symbols]`.
#[derive(Clone, Copy, Debug, Default)]
pub struct MapGroup<'a> {
    pub dims: &'a [Value],
    pub symbols: &'a [Value],
}

/// Groups as an op stores them.
#[derive(Default)]
pub struct MapOperands {
    pub operands: Vec<Value>,
    pub num_dims_per_map: Sizes,
    pub group_sizes: Sizes,
}

impl MapOperands {
    pub fn new(groups: &[MapGroup<'_>]) -> Self {
        let mut flat = Self::default();
        for MapGroup { dims, symbols } in groups {
            flat.operands.extend(dims.iter().chain(*symbols));
            flat.num_dims_per_map.push(dims.len() as i32);
            flat.group_sizes.push((dims.len() + symbols.len()) as i32);
        }
        flat
    }
}

/// Cuts an op's map operands into one slice for each map: its dimensions, then its symbols.
pub fn split(mut operands: &[Value], group_sizes: Sizes) -> impl Iterator<Item = &[Value]> {
    group_sizes.into_iter().map_while(move |size| operands.split_off(..usize::try_from(size).ok()?))
}
