//! Passes that make a module smaller without changing its form.

mod canonicalize;

pub use canonicalize::Canonicalize;
