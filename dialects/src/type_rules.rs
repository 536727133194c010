//! The type rules and result inferences that op declarations share.

use llzk_ir::{Attr, Ir, Type, TypeKind, TypeRule};

macro_rules! rules {
    ($($name:ident = $summary:literal: $pattern:pat,)+) => {$(
        pub const $name: TypeRule =
            TypeRule { summary: $summary, accepts: |ir, ty| matches!(ir[ty], $pattern) };
    )+};
}

rules! {
    ANY = "any type": TypeKind::None | _,
    INDEX = "`index`": TypeKind::Index,
    I1 = "`i1`": TypeKind::Integer { width: 1, .. },
    INTEGER = "an integer or `index`": TypeKind::Index | TypeKind::Integer { .. },
    FELT = "a field element": TypeKind::Felt { .. },
    FELT_OR_VAR = "a field element or a type variable": TypeKind::Felt { .. } | TypeKind::Var(_),
    ARRAY = "an array": TypeKind::Array { .. },
    STRUCT = "a struct": TypeKind::Struct { .. },
    POD = "a pod": TypeKind::Pod { .. },
    STRING = "a string": TypeKind::String,
}

pub fn first_operand_type(_: &mut Ir, operands: &[Type], _: &[Option<Attr>]) -> Option<Type> {
    operands.first().copied()
}

pub fn first_property_type(ir: &mut Ir, _: &[Type], properties: &[Option<Attr>]) -> Option<Type> {
    ir.attr_type((*properties.first()?)?)
}

pub fn always_i1(_: &mut Ir, _: &[Type], _: &[Option<Attr>]) -> Option<Type> {
    Some(Type::I1)
}

pub fn always_index(_: &mut Ir, _: &[Type], _: &[Option<Attr>]) -> Option<Type> {
    Some(Type::INDEX)
}
