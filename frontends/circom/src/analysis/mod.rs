//! What the text of a definition tells without running it. Each answer is worked out when it is
//! first asked for, since libraries hold much that no program calls.

mod needs;
mod outline;

use std::rc::Rc;

use llzk_ir::Name;
use rustc_hash::FxHashMap;

pub use self::needs::{Goal, Involvement, Needs};
pub use self::outline::Outline;
use crate::syntax::Program;

pub struct Analysis<'a> {
    pub program: &'a Program,
    needs: FxHashMap<(Name, Goal), Rc<Needs>>,
    outlines: FxHashMap<Name, Rc<Outline>>,
}

impl<'a> Analysis<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, needs: FxHashMap::default(), outlines: FxHashMap::default() }
    }
}
