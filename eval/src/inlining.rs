//! The one set of features from which every inliner decides about a call site.

use serde::Serialize;

/// What is known about one call. Sizes count operations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct InlineFeatures {
    /// The callee's size, after its own calls have been inlined.
    pub callee_size: u64,
    pub constant_args: u64,
    /// The loops in the callee.
    pub loops: u64,
    /// The call sites that would each get a copy of the callee.
    pub callee_users: u64,
    /// The longest chain of calls below the callee.
    pub height: u64,
    /// The functions in the call graph.
    pub node_count: u64,
    /// The calls in the call graph.
    pub edge_count: u64,
    /// What inlining is estimated to cost, in the inliner's own unit.
    pub cost: u64,
    /// The most that it may cost; `None` for no limit.
    pub threshold: Option<u64>,
}

impl InlineFeatures {
    pub fn should_inline(&self) -> bool {
        self.threshold.is_none_or(|threshold| self.cost <= threshold)
    }
}
