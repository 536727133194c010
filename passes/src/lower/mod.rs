//! Passes that say the same with simpler means.

mod degree;
mod polynomials;
mod product;
mod quantifiers;
mod while_to_for;

pub use degree::PolyLowering;
pub use product::{
    ComputeConstrainToProduct, FuseProductControlFlow, ProductToComputeConstrain,
    separate_products, separated, separated_where_possible,
};
pub use quantifiers::LowerBoolQuantifiers;
pub(crate) use quantifiers::lower_quantifiers;
pub use while_to_for::WhileToFor;
