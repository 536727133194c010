//! The kinds of warning, and what is known of one before it is put into words.

use llzk_eval::{InstanceId, NodeId};
use llzk_ir::Span;

/// Of several on one line, the first is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Unconstrained,
    UntiedInput,
    NeedlessHint,
    IgnoredOutput,
    DisabledCheck,
    AliasedSplit,
    Comparison,
    Selector,
    Packing,
    Limb,
    Tag,
    Assert,
    /// The evaluator finds this one.
    UnwrittenCondition,
    TooLarge,
}

impl Kind {
    pub const ALL: [Self; 14] = [
        Self::Unconstrained,
        Self::UntiedInput,
        Self::NeedlessHint,
        Self::IgnoredOutput,
        Self::DisabledCheck,
        Self::AliasedSplit,
        Self::Comparison,
        Self::Selector,
        Self::Packing,
        Self::Limb,
        Self::Tag,
        Self::Assert,
        Self::UnwrittenCondition,
        Self::TooLarge,
    ];

    /// Comments and CI settings rely on these, so they never change.
    pub fn name(self) -> &'static str {
        match self {
            Self::Unconstrained => "unconstrained-signal",
            Self::UntiedInput => "untied-input",
            Self::NeedlessHint => "needless-hint",
            Self::IgnoredOutput => "ignored-output",
            Self::DisabledCheck => "disabled-check",
            Self::AliasedSplit => "aliased-split",
            Self::Comparison => "unbounded-comparison",
            Self::Selector => "non-bit-selector",
            Self::Packing => "ambiguous-packing",
            Self::Limb => "unbounded-limb",
            Self::Tag => "unproved-tag",
            Self::Assert => "unenforced-assert",
            Self::UnwrittenCondition => "unwritten-condition",
            Self::TooLarge => "too-large",
        }
    }

    /// Whether its subject is the signal that is out of range, which may be far from its origin.
    pub(crate) fn has_culprit(self) -> bool {
        matches!(self, Self::Comparison | Self::Selector | Self::Packing | Self::Limb)
    }

    pub fn summary(self) -> &'static str {
        match self {
            Self::Unconstrained => "An input or output is in no constraint",
            Self::UntiedInput => "Nothing ties a component's input to its parent",
            Self::NeedlessHint => "A `<--` could be `<==`, and nothing ties it to its value",
            Self::IgnoredOutput => "A component's only output is in no constraint",
            Self::DisabledCheck => "A constant 0 switches a component's check off",
            Self::AliasedSplit => "A value has two splits, as its digits can pass the prime",
            Self::Comparison => "Nothing bounds an operand of a comparison",
            Self::Selector => "Nothing makes a selector a bit",
            Self::Packing => "Different parts can pack to the same number",
            Self::Limb => "Nothing bounds a limb of a big integer that is multiplied",
            Self::Tag => "The constraints do not bear out a `binary` or `maxbit` tag",
            Self::Assert => "The constraints do not imply an `assert` on signals",
            Self::TooLarge => "The circuit is too large for most warnings to be looked for",
            Self::UnwrittenCondition => {
                "Constraints depend on a condition that nothing has written"
            }
        }
    }
}

/// What a message names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    Nothing,
    /// A signal, or one of main's inputs.
    Signal(InstanceId, NodeId),
    Component(InstanceId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Finding {
    pub kind: Kind,
    /// The code that goes wrong, which may be a library's.
    pub origin: Span,
    pub subject: Subject,
}
