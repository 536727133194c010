//! A simplified instance, ready to be placed any number of times.

use cranelift_entity::{PrimaryMap, entity_impl};
use llzk_runtime::schema::Slot;

use crate::linear::{Table, Term};
use crate::rows::{Owner, Rows};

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
    pub size: Size,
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

/// What a parent needs to know of a unit's terms, beyond the uses of its ports. Both counts include
/// all below the unit.
#[derive(Clone, Copy)]
pub struct Size {
    /// The terms whose variables are not ports.
    pub private_terms: i64,
    /// How many more terms there are because sums were substituted. A parent starts from this, or
    /// else each level of a hierarchy could multiply the terms again.
    pub added_terms: i64,
}

pub type Units = PrimaryMap<UnitId, Unit>;

impl Unit {
    pub fn vars(&self) -> usize {
        self.bound_ports + self.slots.len()
    }

    /// What a child's port is bound to. `None` if no row of the child uses it, since it is then
    /// bound to nothing.
    #[inline]
    pub fn binding(&self, child: &Placement<Slot>, port: usize, units: &Units) -> Option<&[Term]> {
        (units[child.unit].ports[port].uses > 0).then(|| &self.bindings[child.bindings + port])
    }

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
