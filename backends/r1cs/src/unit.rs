//! A simplified instance, ready to be placed any number of times.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::Slot;
use crate::eliminate::Size;
use crate::linear::{Coeff, Coeffs, Table, Var};
use crate::lower::OptLevel;
use crate::rows::{Owner, Owners, Rows};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct UnitId(u32);
entity_impl!(UnitId, "unit");

/// Its variables are the constant 1, the arguments, the exposed variables, and the private ones.
/// All but the private ones are *ports*: the parent binds each to a combination of its own.
///
/// An exposed variable is one of the unit's own that an output or a pending row mentions. The
/// parent takes it over, and may eliminate it.
#[derive(Clone)]
pub struct Unit {
    pub ports: Vec<Port>,
    /// The constant and the arguments.
    pub bound_ports: usize,
    /// This many variables come first and must stay: the ports, or main's inputs and outputs.
    pub pinned: usize,
    /// The slot of each variable after the arguments.
    pub slots: Vec<Slot>,
    pub rows: Rows,
    /// Combinations of ports that must be zero. They are the parent's to solve or to state.
    pub pending: Table,
    pub outputs: Table,
    pub children: Vec<Placement<Slot>>,
    /// What the children's ports are bound to, one child after another.
    pub bindings: Table,
    /// The rows here and below, not counting pending ones.
    pub total_rows: u64,
    pub(crate) size: Size,
}

#[derive(Clone, Copy, Default)]
pub struct Port {
    /// How many terms mention it, here and below.
    pub uses: u32,
    /// Whether its being constant could make a row linear.
    pub sensitive: bool,
}

#[derive(Clone, Copy)]
pub struct Placement<Base> {
    pub unit: UnitId,
    /// Where the child's slots start.
    pub base: Base,
    pub owner: Owner,
    /// The position of its first port's binding.
    pub bindings: usize,
}

impl Unit {
    pub fn exposed_slots(&self) -> &[Slot] {
        &self.slots[..self.ports.len() - self.bound_ports]
    }

    pub fn private_slots(&self) -> &[Slot] {
        &self.slots[self.ports.len() - self.bound_ports..]
    }

    /// Whether copying its rows into a parent costs about as little as binding its ports.
    pub fn is_small(&self) -> bool {
        self.rows.sides.terms().len() + self.bindings.terms().len() <= 2 * self.ports.len() + 24
    }
}

/// The ports of a placement that are bound to constants.
pub(crate) type Constants = Vec<(Var, Coeff)>;

/// Every unit of a circuit.
pub struct Library {
    pub level: OptLevel,
    pub coeffs: Coeffs,
    pub owners: Owners,
    pub units: PrimaryMap<UnitId, Unit>,
    pub(crate) specialised: FxHashMap<(UnitId, Constants), UnitId>,
}

impl Library {
    /// The rows of a unit that has these of its own, and these children.
    pub fn total_rows(&self, own: &Rows, children: impl Iterator<Item = UnitId>) -> u64 {
        children
            .map(|child| self.units[child].total_rows)
            .fold(own.len() as u64, u64::saturating_add)
    }
}

/// Some linear combination of the constraints says that 0 is 1.
pub(crate) struct Unsatisfiable;
