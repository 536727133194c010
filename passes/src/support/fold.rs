//! Constants: reading them, building them, and computing the ops that have no other operands.

use llzk_dialects::builtin::Module;
use llzk_dialects::scalar::{Operand, Operation, Width, width_of};
use llzk_dialects::{arith, array, felt, llzk, poly};
use llzk_ir::field::{Felt, Field};
use llzk_ir::{
    Attr, AttrKind, BigInt, Builder, Ir, Name, OpId, OpView, Trait, Type, TypeKind, Value, match_op,
};
use rustc_hash::FxHashMap;

/// The attribute of the `arith.constant` or `felt.const` that defines `value`.
pub fn constant(ir: &Ir, value: Value) -> Option<Attr> {
    let op = ir.defining_op(value).filter(|&op| ir.def(op).has(Trait::Constant))?;
    ir.property(op, 0).filter(|&attr| number(ir, attr).is_some())
}

/// The number in an integer or felt attribute, as it is written.
pub fn number(ir: &Ir, attr: Attr) -> Option<&BigInt> {
    match &ir[attr] {
        AttrKind::Integer { value, .. } | AttrKind::Felt { value, .. } => Some(value),
        _ => None,
    }
}

/// The value of a constant `index` or integer. For an `i1`, anything but 0 is true.
pub fn integer(ir: &Ir, value: Value) -> Option<i64> {
    ir.integer(constant(ir, value)?)
}

/// The attribute for a number of a felt or integer type.
pub fn attribute(ir: &mut Ir, value: BigInt, ty: Type) -> Attr {
    ir.attr(match ir[ty] {
        TypeKind::Felt { .. } => AttrKind::Felt { value, ty },
        _ => AttrKind::Integer { value, ty },
    })
}

/// Builds the constant op for an integer or felt attribute.
pub fn build(builder: &mut Builder<'_>, attr: Attr) -> Value {
    match builder.ir[attr] {
        AttrKind::Felt { .. } => felt::Const::build(builder, attr).result(builder.ir),
        _ => arith::Constant::build(builder, attr).result(builder.ir),
    }
}

/// Builds a constant of a felt or integer type.
pub fn build_number(builder: &mut Builder<'_>, value: i64, ty: Type) -> Value {
    let attr = attribute(builder.ir, value.into(), ty);
    build(builder, attr)
}

/// Computes ops on constants, in the fields that a module knows.
pub struct Folder {
    named: FxHashMap<Name, Field>,
    /// What a bare `!felt.type` may turn out to be. An op on it folds if all of these agree.
    unnamed: Vec<Field>,
}

impl Folder {
    pub fn named_field(&self, name: Name) -> Option<Field> {
        self.named.get(&name).copied()
    }

    /// The field that types name, if they all name the same.
    pub fn sole_field(&self, ir: &Ir) -> Option<Field> {
        let mut fields = ir.all_types().filter_map(|ty| match ty {
            TypeKind::Felt { field } => self.named_field((*field)?),
            _ => None,
        });
        fields.next().filter(|&first| fields.all(|other| other == first))
    }

    pub fn new(ir: &Ir, module: Module) -> Self {
        let (mut named, mut unnamed) = (FxHashMap::default(), Vec::new());
        let mut add = |name: Option<Name>, field| {
            named.extend(name.map(|name| (name, field)));
            if !unnamed.contains(&field) {
                unnamed.push(field);
            }
        };
        for name in Field::built_in_names() {
            Field::built_in(name).into_iter().for_each(|field| add(ir.find_name(name), field));
        }
        let mut modules = Vec::from_iter(ir.ancestors(module.id()).last());
        while let Some(module) = modules.pop() {
            modules.extend(ir.children(module).filter(|&op| ir.is::<Module>(op)));
            for (name, prime) in llzk::declared_fields(ir, module) {
                Field::new(prime).into_iter().for_each(|field| add(Some(name), field));
            }
        }
        Self { named, unnamed }
    }

    /// The fields that a felt type may stand for. Empty for any other type.
    pub fn fields(&self, ir: &Ir, ty: Type) -> &[Field] {
        match ir[ty] {
            TypeKind::Felt { field: Some(name) } => {
                self.named.get(&name).map_or(&[], std::slice::from_ref)
            }
            TypeKind::Felt { field: None } => &self.unnamed,
            _ => &[],
        }
    }

    /// The constant that an op with one result gives, judging by the ops that define its operands.
    pub fn fold(&self, ir: &mut Ir, op: OpId) -> Option<Attr> {
        self.fold_with(ir, op, constant)
    }

    /// Like [`Self::fold`], where `known` tells which operands are constant. An op that would
    /// fail, such as a division by zero, does not fold.
    pub fn fold_with(
        &self,
        ir: &mut Ir,
        op: OpId,
        known: impl Fn(&Ir, Value) -> Option<Attr>,
    ) -> Option<Attr> {
        let &[result] = ir.results(op) else { return None };
        let last = known(ir, *ir.operands(op).last().unwrap_or(&result));
        let index = |value| ir.integer(known(ir, value)?);
        let value = match_op!(ir, op, {
            array::Len(len) => {
                let TypeKind::Array { dims, .. } = &ir[ir.type_of(len.array(ir))] else { return None };
                let size = ir.integer(*dims.get(usize::try_from(ir.integer(last?)?).ok()?)?);
                size.filter(|&size| size >= 0)?.into()
            },
            poly::ApplyMap(apply) => {
                let AttrKind::AffineMap(map) = &ir[apply.map(ir)] else { return None };
                let operands = apply.map_operands(ir).iter().map(|&operand| index(operand));
                map.apply(&operands.collect::<Option<Vec<_>>>()?)?.into()
            },
            _ => last.and_then(|_| self.scalar(ir, op, &known))?,
        });
        Some(attribute(ir, value, ir.type_of(result)))
    }

    fn scalar(
        &self,
        ir: &Ir,
        op: OpId,
        known: impl Fn(&Ir, Value) -> Option<Attr>,
    ) -> Option<BigInt> {
        let (first, result) = (*ir.operands(op).first()?, ir.type_of(ir.results(op)[0]));
        let operation = known(ir, first).and_then(|_| Operation::of(ir, op))?;
        let types = ir.types_of(ir.operands(op)).chain([result]);
        let felts = types.filter(|&ty| width_of(ir, ty).is_none()).map(|ty| self.fields(ir, ty));
        let fields = felts.min_by_key(|fields| fields.len()).unwrap_or(&[Field::BN254]);
        let in_field = |field: &Field| {
            let [a, b] = operation.operands.map(|operand| match operand {
                Operand::Word(word) => Some(word.into()),
                Operand::Value(value) => scalar_of(ir, known(ir, value)?, field),
            });
            let (a, b) = (a?, b?);
            let fails = ir.def(op).has(Trait::RestrictsDivisor) && b.is_zero();
            operation.op.apply(field, a, b).ok().filter(|_| !fails)
        };
        let (field, others) = fields.split_first()?;
        let value = in_field(field)?;
        others.iter().all(|other| in_field(other) == Some(value)).then_some(())?;
        Some(match width_of(ir, result) {
            None | Some(Width::BOOL) => value.into(),
            Some(width) => width.sign_extend(value.low_word()).into(),
        })
    }
}

/// A constant as [`llzk_dialects::scalar`] holds it.
pub fn scalar_of(ir: &Ir, attr: Attr, field: &Field) -> Option<Felt> {
    match &ir[attr] {
        AttrKind::Felt { value, .. } => Some(field.element(value)),
        AttrKind::Integer { value, ty } => {
            Some(width_of(ir, *ty)?.truncate(i128::try_from(value).ok()? as u64).into())
        }
        _ => None,
    }
}

/// The indices of the element at a row-major position.
pub fn coordinates(position: usize, dims: impl DoubleEndedIterator<Item = i64>) -> Vec<i64> {
    let mut rest = position as i64;
    let mut indices = Vec::new();
    for size in dims.rev() {
        indices.push(rest % size);
        rest /= size;
    }
    indices.reverse();
    indices
}

/// Builds the constants for the [`coordinates`] of a position.
pub fn build_indices(builder: &mut Builder<'_>, position: usize, dims: &[i64]) -> Vec<Value> {
    let indices = coordinates(position, dims.iter().copied());
    indices.into_iter().map(|index| build_number(builder, index, Type::INDEX)).collect()
}
