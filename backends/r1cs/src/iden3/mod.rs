//! The `.r1cs` and `.wtns` files that circom writes and snarkjs, rapidsnark and arkworks read.

mod container;
mod r1cs;
mod wtns;

pub use container::ReadError;
pub use r1cs::{CheckError, R1csReader, R1csWriter, encode_row};
pub use wtns::Witness;

#[inline]
fn push_element(bytes: &mut Vec<u8>, value: llzk_ir::field::Felt, size: usize) {
    // Copying a fixed size and then cutting it is much faster than copying a variable one.
    bytes.extend_from_slice(&value.to_le_bytes());
    bytes.truncate(bytes.len() - (32 - size));
}
