//! The `r1cs` dialect: spelling a system out as ops, and writing such ops as an `.r1cs` file.

mod emit;
mod export;

pub use emit::emit;
pub use export::export;

/// On a module of circuits: the prime that their coefficients were computed for. Without it they
/// are integers that suit any field.
pub const PRIME: &str = "r1cs.prime";
