//! The `array` dialect: mutable arrays of any rank.

use llzk_ir::{Attr, Builder, Ir, Sizes, Type, TypeKind, Value, op};

use crate::type_rules::{ANY, ARRAY, INDEX, always_index};

op! {
    /// A fresh array, holding the elements in row-major order or else unwritten.
    New = "array.new" {
        operands: [elements: [ANY], map_operands: [INDEX]],
        properties: [num_dims_per_map "numDimsPerMap": Sizes, map_group_sizes "mapOpGroupSizes": Sizes],
        results: [result: ARRAY],
    }

    /// The element at the indices. A pod is the array's own element; anything else is a copy.
    Read = "array.read" {
        operands: [array: ARRAY, indices: [INDEX]],
        results: [result: ANY],
    }

    /// Stores a copy of the value at the indices.
    Write = "array.write" {
        operands: [array: ARRAY, indices: [INDEX], value: ANY],
    }

    /// A copy of the sub-array that the leading indices select.
    Extract = "array.extract" {
        operands: [array: ARRAY, indices: [INDEX]],
        inferred: ARRAY = sub_array_type,
    }

    /// Overwrites the sub-array that the leading indices select.
    Insert = "array.insert" {
        operands: [array: ARRAY, indices: [INDEX], value: ARRAY],
    }

    /// The size of one dimension.
    Len = "array.len" {
        operands: [array: ARRAY, dim: INDEX],
        inferred: INDEX = always_index,
        traits: [Pure],
    }
}

impl New {
    /// Builds an array whose type has no affine maps.
    pub fn of(builder: &mut Builder<'_>, elements: &[Value], ty: Type) -> Self {
        Self::build(builder, elements, &[], Sizes::new(), Sizes::new(), ty)
    }
}

fn sub_array_type(ir: &mut Ir, operands: &[Type], _: &[Option<Attr>]) -> Option<Type> {
    let (&array, indices) = operands.split_first()?;
    let TypeKind::Array { dims, element } = &ir[array] else { return None };
    let dims = dims.get(indices.len()..).filter(|rest| !rest.is_empty())?.into();
    Some(ir.ty(TypeKind::Array { dims, element: *element }))
}
