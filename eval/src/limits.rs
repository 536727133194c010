//! Bounds on the work that one circuit can ask for.

use std::num::NonZeroU32;

/// Steps and nodes have a fixed allowance and one that grows with the signals that the circuit
/// declares. An endless loop in a small circuit then stops within seconds, and a large circuit
/// still has room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Limits {
    scale: NonZeroU32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { scale: NonZeroU32::MIN }
    }
}

impl Limits {
    /// The default limits, each multiplied by `scale`.
    pub fn scaled(scale: NonZeroU32) -> Self {
        Self { scale }
    }

    pub fn factor(self) -> NonZeroU32 {
        self.scale
    }

    pub fn scale(self, limit: u64) -> u64 {
        limit.saturating_mul(self.scale.get().into())
    }

    /// The scalars in any one value, and the wires or constraints of a circuit.
    pub fn size(self) -> u64 {
        self.scale(1 << 30).min(Self::LARGEST_SIZE)
    }

    /// Executed ops, with slow ones counting several times.
    pub fn steps(self, signals: u64) -> u64 {
        self.scale(signals.saturating_mul(Self::STEPS_PER_SIGNAL).saturating_add(400_000_000))
    }

    /// Scalar operations that are left in all distinct instances together.
    pub fn nodes(self, signals: u64) -> u64 {
        self.scale(signals.saturating_mul(16).saturating_add(30_000_000)).min(1 << 31)
    }

    /// Nested calls.
    pub fn call_depth(self) -> u64 {
        self.scale(10_000)
    }

    const STEPS_PER_SIGNAL: u64 = 200;

    /// What no scale raises [`Self::size`] above.
    pub const LARGEST_SIZE: u64 = (1 << 31) - 1;

    /// Nested subcomponents.
    pub const COMPONENT_DEPTH: usize = 1000;

    /// How a message about a limit ends.
    pub const ADVICE: &str = "`--limit-scale` raises the limit";
}
