//! The way to SMT solvers. No solver is linked in.
//!
//! | Part | From | To |
//! |---|---|---|
//! | [`encode`] | An evaluated circuit | The `smt` dialect, over integers |
//! | [`to_smtlib`] | That dialect | A script in SMT-LIB |
//! | [`stages`] | A script | The answers that it expects of a solver |

pub mod encode;
mod smtlib;
pub mod stages;

pub use smtlib::to_smtlib;
