//! The type rules and result inferences that op declarations share.

use llzk_ir::Signedness::Signless;
use llzk_ir::{Attr, AttrKind, Ir, ShortForm, SmtSort, Type, TypeKind, TypeRule};
use rustc_hash::FxHashSet;

macro_rules! rules {
    ($($name:ident = $summary:literal $(as $short:ident)?: $pattern:pat,)+) => {$(
        pub const $name: TypeRule = TypeRule {
            summary: $summary,
            accepts: |ir, ty| matches!(ir[ty], $pattern),
            short_form: llzk_ir::op!(@option $(ShortForm::$short)?),
        };
    )+};
}

rules! {
    ANY = "any type": TypeKind::None | _,
    INDEX = "`index`": TypeKind::Index,
    I1 = "`i1`": TypeKind::Integer { width: 1, signedness: Signless },
    INDEX_OR_I1 = "`index` or `i1`":
        TypeKind::Index | TypeKind::Integer { width: 1, signedness: Signless },
    INTEGER = "an integer or `index`":
        TypeKind::Index | TypeKind::Integer { signedness: Signless, .. },
    FELT = "a field element" as Felt: TypeKind::Felt { .. },
    FELT_OR_VAR = "a field element or a type variable": TypeKind::Felt { .. } | TypeKind::Var(_),
    I1_OR_VAR = "`i1` or a type variable":
        TypeKind::Integer { width: 1, signedness: Signless } | TypeKind::Var(_),
    ARRAY = "an array" as Array: TypeKind::Array { .. },
    STRUCT = "a struct" as Struct: TypeKind::Struct { .. },
    POD = "a pod" as Pod: TypeKind::Pod { .. },
    STRING = "a string": TypeKind::String,
    SIGNAL = "`!r1cs.signal`": TypeKind::R1csSignal,
    LINEAR = "`!r1cs.linear`": TypeKind::R1csLinear,
    PCL_FELT = "`!pcl.felt`": TypeKind::PclFelt,
    PCL_BOOL = "`!pcl.bool`": TypeKind::PclBool,
    SMT_VALUE = "an `smt` type": TypeKind::Smt(_),
    SMT_BOOL = "`!smt.bool`": TypeKind::Smt(SmtSort::Bool),
    SMT_INT = "`!smt.int`": TypeKind::Smt(SmtSort::Int),
    SMT_BITS = "a bit vector": TypeKind::Smt(SmtSort::BitVector(_)),
    SMT_FIELD = "an `!smt.ff`": TypeKind::Smt(SmtSort::FiniteField(_)),
    SMT_ARRAY = "an `!smt.array`": TypeKind::Smt(SmtSort::Array { .. }),
    SMT_FUNCTION = "an `!smt.func`": TypeKind::Smt(SmtSort::Function { .. }),
    ZK_EXPR = "`!ZKExpr.zkexpr`": TypeKind::ZkExpr,
    ZK_STATE = "`!ZKBuilder.zkbuilderstate`": TypeKind::ZkBuilderState,
    LEAN_STRUCT = "a Lean structure" as LeanStruct: TypeKind::LeanStruct(_),
}

const fn rule(summary: &'static str, accepts: fn(&Ir, Type) -> bool) -> TypeRule {
    TypeRule { summary, accepts, short_form: None }
}

pub const SMT_TERM: TypeRule = rule("an `smt` type other than a function", |ir, ty| {
    (SMT_VALUE.accepts)(ir, ty) && !(SMT_FUNCTION.accepts)(ir, ty)
});

pub const NOT_SMT: TypeRule = rule("a type outside `smt`", |ir, ty| !(SMT_VALUE.accepts)(ir, ty));

/// What a template parameter can stand for.
pub const SCALAR: TypeRule = rule("`index`, `i1`, a field element or a type variable", |ir, ty| {
    (INDEX_OR_I1.accepts)(ir, ty) || (FELT_OR_VAR.accepts)(ir, ty)
});

/// The types of the language itself, as opposed to those that only MLIR or a back end has.
pub const VALUE: TypeRule = rule("an LLZK type", |ir, ty| {
    use TypeKind::{Array, Pod, String, Struct};
    (SCALAR.accepts)(ir, ty) || matches!(ir[ty], Array { .. } | Struct { .. } | Pod { .. } | String)
});

pub const ELEMENT: TypeRule = rule("an LLZK type other than an array", |ir, ty| match ir[ty] {
    TypeKind::Array { .. } => false,
    TypeKind::None => true,
    _ => (VALUE.accepts)(ir, ty),
});

pub const COMPARABLE: TypeRule = rule("an LLZK type without structs and strings", |ir, ty| {
    let comparable = |leaf| !matches!(ir[leaf], TypeKind::Struct { .. } | TypeKind::String);
    (VALUE.accepts)(ir, ty) && all_leaves(ir, ty, &comparable)
});

pub const CONCRETE: TypeRule = rule("an LLZK type without symbols and affine maps", |ir, ty| {
    (VALUE.accepts)(ir, ty) && is_concrete(ir, ty)
});

/// Whether `test` holds for everything that remains of `ty` when arrays and pods are taken apart.
pub fn all_leaves(ir: &Ir, ty: Type, test: &impl Fn(Type) -> bool) -> bool {
    match &ir[ty] {
        TypeKind::Array { element, .. } => all_leaves(ir, *element, test),
        TypeKind::Pod { records } => records.iter().all(|record| all_leaves(ir, record.ty, test)),
        _ => test(ty),
    }
}

/// The dimensions of an array type, or the template arguments of a struct type.
pub fn parameters(ir: &Ir, ty: Type) -> &[Attr] {
    match &ir[ty] {
        TypeKind::Array { dims: all, .. } | TypeKind::Struct { params: Some(all), .. } => all,
        _ => &[],
    }
}

/// Whether `test` holds for `ty` or for any type inside it, template arguments included.
pub fn any_part(ir: &Ir, ty: Type, test: &mut impl FnMut(Type) -> bool) -> bool {
    test(ty)
        || match &ir[ty] {
            TypeKind::Array { element, .. } => any_part(ir, *element, test),
            TypeKind::Pod { records } => records.iter().any(|record| any_part(ir, record.ty, test)),
            TypeKind::Function { inputs, results } => {
                inputs.iter().chain(results).any(|&part| any_part(ir, part, test))
            }
            TypeKind::Smt(sort) => sort.parts().any(|part| any_part(ir, part, test)),
            _ => parameters(ir, ty)
                .iter()
                .any(|&arg| matches!(ir[arg], AttrKind::Type(part) if any_part(ir, part, test))),
        }
}

/// Whether `ty` is free of type variables, symbols and affine maps.
pub fn is_concrete(ir: &Ir, ty: Type) -> bool {
    let is_open = |&attr: &Attr| matches!(ir[attr], AttrKind::Symbol(_) | AttrKind::AffineMap(_));
    !any_part(ir, ty, &mut |part| {
        matches!(ir[part], TypeKind::Var(_)) || parameters(ir, part).iter().any(is_open)
    })
}

/// What is wrong with how `ty` is put together from its parts, which are not themselves examined.
pub fn flaw(ir: &Ir, ty: Type) -> Option<String> {
    let breaks = |rule: TypeRule, role: &str, part: Type| {
        let message = || format!("{role} must be {}, not `{}`", rule.summary, ir.show(part));
        (!(rule.accepts)(ir, part)).then(message)
    };
    let is_array = matches!(ir[ty], TypeKind::Array { .. });
    let parameter_flaw = |&attr: &Attr| match &ir[attr] {
        AttrKind::Integer { ty, .. } => breaks(INDEX_OR_I1, "the type of an integer here", *ty),
        AttrKind::AffineMap(map) if map.results.len() != 1 => {
            Some(format!("an affine map in a type must have 1 result, not {}", map.results.len()))
        }
        AttrKind::Symbol(_) | AttrKind::AffineMap(_) => None,
        _ if is_array => Some(format!("`{}` cannot be the size of an array", ir.show(attr))),
        AttrKind::Type(arg) => breaks(VALUE, "a type argument", *arg),
        AttrKind::Felt { .. } => None,
        _ => Some(format!("`{}` cannot be a template argument", ir.show(attr))),
    };
    parameters(ir, ty).iter().find_map(parameter_flaw).or_else(|| match &ir[ty] {
        TypeKind::Array { dims, .. } if dims.is_empty() => Some("an array needs a size".into()),
        TypeKind::Array { element, .. } => breaks(ELEMENT, "an array's element", *element),
        TypeKind::Pod { records } => {
            let mut seen = FxHashSet::default();
            records.iter().find_map(|record| match seen.insert(record.name) {
                true => breaks(VALUE, "a pod's record", record.ty),
                false => Some(format!("the pod has two records `{}`", ir.show(record.name))),
            })
        }
        TypeKind::Smt(SmtSort::BitVector(0)) => Some("a bit vector needs a bit".into()),
        TypeKind::Smt(SmtSort::Function { domain, .. }) if domain.is_empty() => {
            Some("a function needs an argument".into())
        }
        TypeKind::Smt(sort) => {
            let rule = if let SmtSort::Array { .. } = sort { SMT_VALUE } else { SMT_TERM };
            sort.parts().find_map(|part| breaks(rule, "a part of a sort", part))
        }
        _ => None,
    })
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
