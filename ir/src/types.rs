//! Types. The set is closed, so that code can match on it exhaustively.

use std::ops::Index;

use cranelift_entity::entity_impl;

use crate::{Attr, BigInt, Ir, Name, Path};

/// An interned type; `ir[ty]` gives its [`TypeKind`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(u32);
entity_impl!(Type, "type");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Index,
    Integer {
        width: u32,
        signedness: Signedness,
    },
    None,
    Function {
        inputs: Box<[Type]>,
        results: Box<[Type]>,
    },
    /// A field element. Without a field name the back end chooses the field.
    Felt {
        field: Option<Name>,
    },
    /// Each dimension is an index attribute, a symbol or an affine map.
    Array {
        dims: Box<[Attr]>,
        element: Type,
    },
    /// Each parameter is an index or felt attribute, a symbol, a type or an affine map.
    Struct {
        name: Path,
        params: Option<Box<[Attr]>>,
    },
    Pod {
        records: Box<[Record]>,
    },
    /// A template's type parameter.
    Var(Name),
    String,
    R1csSignal,
    R1csLinear,
    PclFelt,
    PclBool,
    Smt(SmtSort),
    ZkExpr,
    ZkBuilderState,
    ZkWitnessId,
    ZkLookupTable {
        columns: u32,
        rows: u32,
    },
    /// An instance of a `ZKLeanLean.structure`.
    LeanStruct(Path),
}

/// A sort of SMT-LIB.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SmtSort {
    Bool,
    Int,
    /// With its number of bits.
    BitVector(u32),
    /// With its prime.
    FiniteField(Box<BigInt>),
    Array {
        domain: Type,
        range: Type,
    },
    Function {
        domain: Box<[Type]>,
        range: Type,
    },
    Uninterpreted {
        name: Name,
        params: Box<[Type]>,
    },
}

impl SmtSort {
    /// The types that it is made from.
    pub fn parts(&self) -> impl Iterator<Item = Type> {
        let (list, last) = match self {
            Self::Array { domain, range } => (std::slice::from_ref(domain), Some(*range)),
            Self::Function { domain, range } => (&domain[..], Some(*range)),
            Self::Uninterpreted { params, .. } => (&params[..], None),
            _ => (&[][..], None),
        };
        list.iter().copied().chain(last)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signedness {
    Signless,
    Signed,
    Unsigned,
}

/// A kind of type that some ops write without its name, as `<2 x index>` for an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ShortForm {
    Felt,
    Array,
    Struct,
    Pod,
    LeanStruct,
}

/// One named entry of a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Record {
    pub name: Name,
    pub ty: Type,
}

impl Type {
    pub const INDEX: Self = Self(0);
    pub const I1: Self = Self(1);
    /// `!felt.type` with no field name.
    pub const FELT: Self = Self(2);
    pub const STRING: Self = Self(3);

    /// The kinds of the constants above, in order.
    pub(crate) const PREDEFINED: [TypeKind; 4] = [
        TypeKind::Index,
        TypeKind::Integer { width: 1, signedness: Signedness::Signless },
        TypeKind::Felt { field: None },
        TypeKind::String,
    ];
}

impl Ir {
    pub fn ty(&mut self, kind: TypeKind) -> Type {
        self.types.intern(kind)
    }

    /// Every type that has been made.
    pub fn all_types(&self) -> impl Iterator<Item = &TypeKind> {
        self.types.items()
    }

    pub fn integer_type(&mut self, width: u32, signedness: Signedness) -> Type {
        self.ty(TypeKind::Integer { width, signedness })
    }

    pub fn felt_type(&mut self, field: &str) -> Type {
        let field = Some(self.name(field));
        self.ty(TypeKind::Felt { field })
    }

    /// An array type whose dimensions are all known.
    pub fn array_type(&mut self, dims: &[usize], element: Type) -> Type {
        let dims = dims.iter().map(|&size| self.index_attr(size as i64)).collect();
        self.ty(TypeKind::Array { dims, element })
    }

    pub fn function_type(&mut self, inputs: &[Type], results: &[Type]) -> Type {
        self.ty(TypeKind::Function { inputs: inputs.into(), results: results.into() })
    }

    /// The inputs and results of a function type; both are empty for any other type.
    pub fn signature(&self, ty: Type) -> (&[Type], &[Type]) {
        match &self[ty] {
            TypeKind::Function { inputs, results } => (inputs, results),
            _ => (&[], &[]),
        }
    }
}

impl Index<Type> for Ir {
    type Output = TypeKind;

    fn index(&self, ty: Type) -> &TypeKind {
        &self.types[ty]
    }
}
