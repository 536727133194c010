//! What the optimiser did to one draft, for a certificate to undo.
//!
//! A journal is read from its last entry to its first. Given the variables and rows that were kept,
//! each entry gives values to variables that went, or proves rows that went. Rows are named by what
//! they say. A rewrite that holds modulo the linear rows needs no entry, since a certificate solves
//! those first.

use llzk_eval::{EffectId, NodeId};
use llzk_rows::linear::{Term, Var};
use llzk_rows::unit::UnitId;

use crate::Slot;
use crate::draft::Place;
use crate::refine::{Literal, ZeroTest};

pub type Terms = Vec<Term>;

#[derive(Clone, Default)]
pub struct Journal {
    pub entries: Vec<Entry>,
    /// For an instance, the nodes that could be wires at another level, and what they equal.
    pub nodes: Vec<(NodeId, Terms)>,
    /// For each variable, its slot if it has one.
    pub slots: Vec<Option<Slot>>,
}

#[derive(Clone)]
pub enum Entry {
    Define {
        var: Var,
        value: Terms,
    },
    /// The variable is in `C` alone, and gets the value that makes the row hold.
    Solve {
        var: Var,
        row: [Terms; 3],
    },
    /// A child of the instance, with its constant and arguments.
    Child {
        effect: EffectId,
        ports: Vec<Terms>,
    },
    /// A placed unit, which has a journal of how it came from another with the same ports.
    Unit {
        unit: UnitId,
        base: Place,
        ports: Vec<Terms>,
    },
    Cases(Box<Cases>),
    /// Proves the sum of these rows, each times the next power of two.
    Pack(Vec<[Terms; 3]>),
    Split(Box<Digits>),
    /// Gives a test its inverse and its flag.
    Test(Box<ZeroTest>),
    /// Gives the square of a value, and its inverse or 0, so that `square·inverse = value`.
    Invert {
        value: Terms,
        square: Var,
        inverse: Term,
    },
    FlagIsBit(Box<ZeroTest>),
    /// Gives their inverses to tests whose flags add up to 1, and whose subjects differ by constants.
    OneHot(Vec<ZeroTest>),
}

/// Rows that follow from others, for each setting of some bits.
#[derive(Clone)]
pub struct Cases {
    pub bits: Vec<Var>,
    /// Each row fixes its variable, given the bits and the earlier ones.
    pub premises: Vec<(Var, [Terms; 3])>,
    pub conclusions: Vec<[Terms; 3]>,
}

/// Sets bits to the digits of a combination of bits.
#[derive(Clone)]
pub struct Digits {
    pub digits: Vec<Literal>,
    pub integer: Terms,
    /// If the integer's own terms do not bound it: a multiple of it whose terms do.
    pub multiple: Option<Multiple>,
}

#[derive(Clone)]
pub struct Multiple {
    /// The factor is two to this power.
    pub shift: usize,
    pub integer: Terms,
}

/// A journal that is written only if a certificate is wanted.
#[derive(Default)]
pub struct Recorder(pub Option<Journal>);

impl Recorder {
    #[inline]
    pub fn record(&mut self, entry: impl FnOnce() -> Entry) {
        if let Some(journal) = &mut self.0 {
            journal.entries.push(entry());
        }
    }

    pub fn record_node(&mut self, node: NodeId, value: impl FnOnce() -> Terms) {
        if let Some(journal) = &mut self.0 {
            journal.nodes.push((node, value()));
        }
    }
}

pub fn owned<'a>(lines: impl IntoIterator<Item = &'a [Term]>) -> Vec<Terms> {
    lines.into_iter().map(<[Term]>::to_vec).collect()
}
