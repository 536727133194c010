//! What expressions evaluate to at compile time.

use std::rc::Rc;

use llzk_ir::field::Felt;

use crate::layout::{Part, Shape};
use crate::tape::Node;

/// A known field element. Each has one form, so equal elements compare equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    /// The signed reading of an element that is near 0 or near the prime.
    Small(i64),
    Large(Rc<Felt>),
}

impl Number {
    pub const ZERO: Self = Self::Small(0);
    pub const ONE: Self = Self::Small(1);

    pub fn is_zero(&self) -> bool {
        matches!(self, Self::Small(0))
    }

    pub fn to_usize(&self) -> Option<usize> {
        match *self {
            Self::Small(small) => small.try_into().ok(),
            Self::Large(_) => None,
        }
    }
}

impl From<bool> for Number {
    fn from(truth: bool) -> Self {
        Self::Small(truth.into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Scalar<Id = Node> {
    Known(Number),
    /// Only the witness program has it, as the result of this operation.
    Unknown(Id),
}

impl<Id> Scalar<Id> {
    pub const ZERO: Self = Self::Known(Number::ZERO);
}

pub fn small<Id>(count: usize) -> Scalar<Id> {
    Scalar::Known(Number::Small(count as i64))
}

/// Where the part of an array starts that some leading indices select, if they are known and in range.
#[inline]
pub fn known_offset<Id>(dims: &[u32], indices: &[Scalar<Id>]) -> Option<usize> {
    let (outer, inner) = dims.split_at_checked(indices.len())?;
    let row = outer.iter().zip(indices).try_fold(0, |row, (&size, index)| match *index {
        Scalar::Known(Number::Small(index)) if (0..size.into()).contains(&index) => {
            Some(row * size as usize + index as usize)
        }
        _ => None,
    });
    Some(row? * crate::layout::count(inner))
}

/// A condition, which may be known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Truth<Id = Node> {
    Known(bool),
    Unknown(Id),
}

impl<Id> Truth<Id> {
    /// Applies `and` or `or`, which is written by `both` and has this neutral element.
    pub fn connect(self, other: Self, neutral: bool, both: impl FnOnce(Id, Id) -> Id) -> Self {
        match (self, other) {
            (Self::Unknown(a), Self::Unknown(b)) => Self::Unknown(both(a, b)),
            (Self::Known(known), other) | (other, Self::Known(known)) if known == neutral => other,
            _ => Self::Known(!neutral),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Scalar(Scalar),
    /// An array or a bus, copied on write.
    Aggregate(Rc<Aggregate>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Aggregate {
    pub shape: Shape,
    pub cells: Cells,
}

/// The scalars of an aggregate, in row-major order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Cells {
    Each(Vec<Scalar>),
    /// One flat array of the witness program, because an index or a loop depends on a signal.
    Whole(Node),
}

impl Aggregate {
    /// Its known elements.
    pub fn numbers(&self) -> impl Iterator<Item = &Number> + Clone {
        let cells = if let Cells::Each(cells) = &self.cells { &cells[..] } else { &[] };
        cells
            .iter()
            .filter_map(|cell| if let Scalar::Known(number) = cell { Some(number) } else { None })
    }
}

impl Value {
    pub const ZERO: Self = Self::Scalar(Scalar::ZERO);

    pub fn new(shape: Shape, mut cells: Vec<Scalar>) -> Self {
        if shape.is_scalar() {
            return cells.swap_remove(0).into();
        }
        Self::Aggregate(Rc::new(Aggregate { shape, cells: Cells::Each(cells) }))
    }

    pub fn zeros(shape: Shape) -> Self {
        let cells = vec![Scalar::ZERO; shape.cells()];
        Self::new(shape, cells)
    }

    /// The value that a node of the tape holds: a flat array, unless `shape` is scalar.
    pub fn of_node(shape: Shape, node: Node) -> Self {
        if shape.is_scalar() {
            return Scalar::Unknown(node).into();
        }
        Self::Aggregate(Rc::new(Aggregate { shape, cells: Cells::Whole(node) }))
    }

    pub fn part(&self) -> Part<'_> {
        match self {
            Self::Scalar(_) => Part::of(&[]),
            Self::Aggregate(aggregate) => aggregate.shape.part(),
        }
    }

    pub fn dims(&self) -> &[u32] {
        self.part().dims
    }

    pub fn shape(&self) -> Shape {
        self.part().to_shape()
    }

    pub fn is_bus(&self) -> bool {
        self.part().bus.is_some()
    }

    /// The scalars, unless only the witness program can tell them apart.
    pub fn each(&self) -> Option<&[Scalar]> {
        match self {
            Self::Scalar(scalar) => Some(std::slice::from_ref(scalar)),
            Self::Aggregate(aggregate) => match &aggregate.cells {
                Cells::Each(cells) => Some(cells),
                Cells::Whole(_) => None,
            },
        }
    }

    /// Whether both share their cells, which shows that they are equal without reading them.
    pub fn is_same_array(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Aggregate(a), Self::Aggregate(b)) if Rc::ptr_eq(a, b))
    }

    pub fn is_known(&self) -> bool {
        self.each().is_some_and(|cells| cells.iter().all(|cell| matches!(cell, Scalar::Known(_))))
    }
}

impl From<Scalar> for Value {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_result_is_two_words() {
        assert_eq!(size_of::<crate::Result<super::Value>>(), 16);
    }
}
