//! Attributes: the compile-time data on ops and inside types.

use std::ops::Index;

use cranelift_entity::entity_impl;
use num_bigint::BigInt;

use crate::{AffineMap, Ir, Location, Name, Path, Type};

/// An interned attribute; `ir[attr]` gives its [`AttrKind`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Attr(u32);
entity_impl!(Attr, "attr");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AttrKind {
    Unit,
    /// `true` and `false` are 1 and 0 of type `i1`.
    Integer {
        value: BigInt,
        ty: Type,
    },
    String {
        text: Name,
        ty: Option<Type>,
    },
    Symbol(Path),
    Type(Type),
    Array(Box<[Attr]>),
    /// Sorted by the text of the keys; make one with [`Ir::dictionary`].
    Dictionary(Box<[(Name, Attr)]>),
    DenseI32(Box<[i32]>),
    AffineMap(AffineMap),
    /// A field element as written, which need not be reduced.
    Felt {
        value: BigInt,
        ty: Type,
    },
    /// A named prime field, as listed in `llzk.fields`.
    Field {
        name: Name,
        prime: BigInt,
    },
    /// One case of a dialect's enumeration.
    Enum {
        def: &'static EnumDef,
        case: u32,
    },
    /// A dialect attribute that is all in its spelling, such as `r1cs.pub` or `arith.overflow<nsw>`.
    Marker(Name),
    /// The lower bound, upper bound and step of `#llzk.loopbounds`.
    LoopBounds(Box<[BigInt; 3]>),
    /// An integer attribute as a coefficient of the `r1cs` dialect.
    R1csFelt(Attr),
    Location(Location),
    /// A constant of the `smt` dialect, whose top bit counts as a sign.
    BitVector {
        value: BigInt,
        ty: Type,
    },
    /// A keyword of SMT-LIB, without its colon.
    SmtKeyword(Name),
    SmtSymbol(Name),
}

/// An enumeration that a dialect declares with [`enum_property!`](crate::enum_property).
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct EnumDef {
    /// The dialect and mnemonic, such as `bool.cmp`.
    pub name: &'static str,
    pub cases: &'static [&'static str],
}

impl Attr {
    pub const UNIT: Self = Self(0);
    /// `?`: an array size or a template argument that is left open. It is the least `index`.
    pub const WILDCARD: Self = Self(1);
}

impl Ir {
    pub fn attr(&mut self, kind: AttrKind) -> Attr {
        self.attrs.intern(kind)
    }

    pub fn index_attr(&mut self, value: i64) -> Attr {
        self.attr(AttrKind::Integer { value: value.into(), ty: Type::INDEX })
    }

    pub fn bool_attr(&mut self, value: bool) -> Attr {
        self.attr(AttrKind::Integer { value: value.into(), ty: Type::I1 })
    }

    pub fn string_attr(&mut self, text: &str) -> Attr {
        let text = self.name(text);
        self.attr(AttrKind::String { text, ty: None })
    }

    /// A dictionary of entries whose keys are distinct.
    pub fn dictionary(&mut self, mut entries: Vec<(Name, Attr)>) -> Attr {
        entries.sort_by(|a, b| self[a.0].cmp(&self[b.0]));
        self.attr(AttrKind::Dictionary(entries.into()))
    }

    /// The entries of a dictionary; empty for any other attribute.
    pub fn entries(&self, dictionary: Attr) -> &[(Name, Attr)] {
        match &self[dictionary] {
            AttrKind::Dictionary(entries) => entries,
            _ => &[],
        }
    }

    pub fn lookup(&self, dictionary: Attr, key: &str) -> Option<Attr> {
        self.entries(dictionary).iter().find(|(name, _)| &self[*name] == key).map(|entry| entry.1)
    }

    /// The elements of an array attribute; empty for any other attribute.
    pub fn elements(&self, array: Attr) -> &[Attr] {
        match &self[array] {
            AttrKind::Array(elements) => elements,
            _ => &[],
        }
    }

    /// The value of an integer attribute that fits 64 signed bits.
    pub fn integer(&self, attr: Attr) -> Option<i64> {
        match &self[attr] {
            AttrKind::Integer { value, .. } => value.try_into().ok(),
            _ => None,
        }
    }

    /// The type of an attribute that has one.
    pub fn attr_type(&self, attr: Attr) -> Option<Type> {
        match self[attr] {
            AttrKind::Integer { ty, .. }
            | AttrKind::Felt { ty, .. }
            | AttrKind::BitVector { ty, .. } => Some(ty),
            AttrKind::String { ty, .. } => ty,
            _ => None,
        }
    }
}

impl Index<Attr> for Ir {
    type Output = AttrKind;

    fn index(&self, attr: Attr) -> &AttrKind {
        &self.attrs[attr]
    }
}
