//! Computing with values in one graph: what is known folds, and the rest becomes nodes and effects.
//!
//! Nothing here knows of registers or instructions, or writes to an object.

mod affine;
mod aggregates;
mod flatten;
mod kept;
mod objects;
mod scalars;
mod selection;
mod trace;

pub use self::affine::apply_map_to_signals;
pub use self::objects::{either, element_of};
pub use self::scalars::is_quick;
pub use self::trace::{Phase, Routines, Trace, Unit};
use crate::env::{Env, Nest};
use crate::error::Result;

pub struct Builder<'a, 'code> {
    pub env: &'a mut Env<'code>,
    pub trace: Trace,
}

impl<'code> Nest<'code> for Builder<'_, 'code> {
    #[inline]
    fn env(&mut self) -> &mut Env<'code> {
        self.env
    }
}

impl Builder<'_, '_> {
    #[inline]
    pub fn charge(&mut self, steps: u64) -> Result<()> {
        let Env { budget, span, .. } = self.env;
        budget.spend(steps);
        if budget.is_check_due() { budget.check(self.trace.weight(), *span) } else { Ok(()) }
    }
}
