use llzk_ir::{Attr, Ir, Scope, Type, TypeKind, Value, ValueOrigin, Verdict, require};

use super::{Extract, Insert, Len, New, Read, Write, element_count, element_type};
use crate::type_rules::parameters;
use crate::unify::Unifier;
use crate::{arith, checks, map_operands};

pub fn new(scope: &Scope<'_>, op: New) -> Verdict {
    let ir = scope.ir;
    let (ty, elements) = (ir.type_of(op.result(ir)), op.elements(ir));
    require!(
        scope,
        elements.is_empty() || element_count(ir, ty) == Some(elements.len()),
        "has {} elements, which is not the size of `{}`",
        elements.len(),
        ir.show(ty)
    );
    let element = element_type(ir, ty);
    ir.types_of(elements)
        .try_for_each(|ty| checks::has_type(scope, "each element", ty, element))?;
    map_operands::check(scope, map_operands::maps_among(ir, parameters(ir, ty)))
}

pub fn read(scope: &Scope<'_>, op: Read) -> Verdict {
    access(scope, op.array(scope.ir), op.indices(scope.ir), op.result(scope.ir))
}

pub fn write(scope: &Scope<'_>, op: Write) -> Verdict {
    access(scope, op.array(scope.ir), op.indices(scope.ir), op.value(scope.ir))
}

pub fn extract(scope: &Scope<'_>, op: Extract) -> Verdict {
    access(scope, op.array(scope.ir), op.indices(scope.ir), op.result(scope.ir))
}

pub fn insert(scope: &Scope<'_>, op: Insert) -> Verdict {
    access(scope, op.array(scope.ir), op.indices(scope.ir), op.value(scope.ir))
}

fn access(scope: &Scope<'_>, array: Value, indices: &[Value], part: Value) -> Verdict {
    let ir = scope.ir;
    let (array, part) = (ir.type_of(array), ir.type_of(part));
    require!(
        scope,
        dims(ir, array).len() == indices.len() + dims(ir, part).len(),
        "cannot reach `{}` in `{}` with {} indices",
        ir.show(part),
        ir.show(array),
        indices.len()
    );
    require!(
        scope,
        !dims(ir, part).is_empty() || ir[element_type(ir, array)] != TypeKind::None,
        "cannot access the elements of `{}`, which has only a shape",
        ir.show(array)
    );
    is_part(scope, array, part)
}

/// `part` is the element or a sub-array of `array`.
pub fn is_part(scope: &Scope<'_>, array: Type, part: Type) -> Verdict {
    let (ir, mut unifier) = (scope.ir, Unifier::new(scope.ir));
    let (all, inner) = (dims(ir, array), dims(ir, part));
    require!(
        scope,
        unifier.parameters(&all[all.len().saturating_sub(inner.len())..], inner)
            && unifier.types(element_type(ir, array), element_type(ir, part)),
        "needs an element or a sub-array of `{}`, not `{}`",
        ir.show(array),
        ir.show(part)
    );
    Ok(())
}

pub fn len(scope: &Scope<'_>, op: Len) -> Verdict {
    let ir = scope.ir;
    if let ValueOrigin::Result(source) = ir.origin(op.dim(ir))
        && let Some(dim) =
            ir.cast::<arith::Constant>(source).and_then(|it| ir.integer(it.value(ir)))
    {
        let rank = dims(ir, ir.type_of(op.array(ir))).len();
        require!(
            scope,
            (0..rank as i64).contains(&dim),
            "asks for dimension {dim} of an array that has {rank}";
            source => "the dimension comes from here"
        );
    }
    Ok(())
}

fn dims(ir: &Ir, ty: Type) -> &[Attr] {
    if let TypeKind::Array { dims, .. } = &ir[ty] { dims } else { &[] }
}
