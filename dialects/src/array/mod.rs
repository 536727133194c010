//! The `array` dialect: mutable arrays of any rank.

mod syntax;
pub(crate) mod verify;

use llzk_ir::{Attr, Builder, Ir, Sizes, Type, TypeKind, Value, op};

use crate::type_rules::{ARRAY, ELEMENT, INDEX, always_index};

op! {
    /// A fresh array, holding the elements in row-major order or else unwritten.
    ///
    /// ```mlir
    /// function.def @f(%n: index) {
    ///   %pair = array.new %n, %n : <2 x index>
    ///   %open = array.new{(%n)} : <affine_map<(n) -> (n + 1)> x index>
    ///   function.return
    /// }
    /// ```
    New = "array.new" {
        operands: [elements: [ELEMENT], map_operands: [INDEX]],
        properties: [num_dims_per_map "numDimsPerMap": Sizes, map_group_sizes "mapOpGroupSizes": Sizes],
        results: [result: ARRAY],
        traits: [ResolvesTypes],
        syntax: " custom(contents) : type($result)  attr-dict" using [syntax::CONTENTS],
        result_name: |_, _, out| out.push_str("array"),
        verify: verify::new,
    }

    /// The element at the indices. A pod is the array's own element; anything else is a copy.
    Read = "array.read" {
        operands: [array: ARRAY, indices: [INDEX]],
        results: [result: ELEMENT],
        traits: [RestrictsIndex, ResolvesTypes],
        syntax: " $array[$indices] : type($array), type($result) attr-dict",
        verify: verify::read,
    }

    /// Stores a copy of the value at the indices.
    Write = "array.write" {
        operands: [array: ARRAY, indices: [INDEX], value: ELEMENT],
        traits: [RestrictsIndex, ResolvesTypes],
        syntax: " $array[$indices] = $value : type($array), type($value) attr-dict",
        verify: verify::write,
    }

    /// A copy of the sub-array that the leading indices select.
    Extract = "array.extract" {
        operands: [array: ARRAY, indices: [INDEX]],
        inferred: ARRAY = sub_array_type,
        traits: [RestrictsIndex, ResolvesTypes],
        syntax: " $array[$indices] : type($array) attr-dict",
        verify: verify::extract,
    }

    /// Overwrites the sub-array that the leading indices select.
    Insert = "array.insert" {
        operands: [array: ARRAY, indices: [INDEX], value: ARRAY],
        traits: [RestrictsIndex, ResolvesTypes],
        syntax: " $array[$indices] = $value : type($array), type($value) attr-dict",
        verify: verify::insert,
    }

    /// The size of one dimension.
    Len = "array.len" {
        operands: [array: ARRAY, dim: INDEX],
        inferred: INDEX = always_index,
        traits: [Pure, RestrictsIndex, ResolvesTypes],
        syntax: " $array, $dim : type($array) attr-dict",
        verify: verify::len,
    }
}

impl New {
    /// Builds an array whose type has no affine maps.
    pub fn of(builder: &mut Builder<'_>, elements: &[Value], ty: Type) -> Self {
        Self::build(builder, elements, &[], Sizes::new(), Sizes::new(), ty)
    }
}

/// Builds the read of an element, or the extraction of a sub-array, of the type `ty`.
pub fn build_part(builder: &mut Builder<'_>, array: Value, indices: &[Value], ty: Type) -> Value {
    match builder.ir[ty] {
        TypeKind::Array { .. } => Extract::build(builder, array, indices).result(builder.ir),
        _ => Read::build(builder, array, indices, ty).result(builder.ir),
    }
}

fn sub_array_type(ir: &mut Ir, operands: &[Type], _: &[Option<Attr>]) -> Option<Type> {
    let (&array, indices) = operands.split_first()?;
    selected_type(ir, array, indices.len()).filter(|&ty| (ARRAY.accepts)(ir, ty))
}

/// The type of the element or sub-array that so many leading indices select.
pub fn selected_type(ir: &mut Ir, array: Type, indices: usize) -> Option<Type> {
    let &TypeKind::Array { ref dims, element } = &ir[array] else { return None };
    Some(match dims.get(indices..)? {
        [] => element,
        rest => ir.ty(TypeKind::Array { dims: rest.into(), element }),
    })
}

/// The type of an array's elements. Any other type is its own.
pub fn element_type(ir: &Ir, ty: Type) -> Type {
    if let TypeKind::Array { element, .. } = ir[ty] { element } else { ty }
}

/// The number of elements of an array type whose sizes are all known.
pub fn element_count(ir: &Ir, ty: Type) -> Option<usize> {
    let TypeKind::Array { dims, .. } = &ir[ty] else { return None };
    dims.iter().try_fold(1usize, |count, &dim| count.checked_mul(ir.integer(dim)?.try_into().ok()?))
}

/// The number of dimensions, which is 0 for anything but an array.
pub fn rank(ir: &Ir, ty: Type) -> usize {
    if let TypeKind::Array { dims, .. } = &ir[ty] { dims.len() } else { 0 }
}
