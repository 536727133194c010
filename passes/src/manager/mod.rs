//! Declaring passes, reading their options and running them.

mod context;
mod declare;
pub(crate) mod options;
mod pipeline;
mod reference;

pub use context::{Context, Instruments, SavedGraph, Stream};
pub use declare::{Declared, Outcome, Pass, PassDef};
pub use options::{OptionDef, OptionValue};
pub use pipeline::Pipeline;
pub use reference::reference;
