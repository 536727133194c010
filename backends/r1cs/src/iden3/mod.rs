//! The `.r1cs` and `.wtns` files that circom writes and snarkjs, rapidsnark and arkworks read.

mod container;
mod json;
mod r1cs;
mod wtns;

pub use container::ReadError;
pub use llzk_runtime::Witness;
pub use r1cs::{CheckError, R1csReader, R1csWriter, encode_row};
pub use wtns::read_witness;
