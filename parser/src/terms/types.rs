use llzk_dialects::type_rules;
use llzk_ir::syntax::{Parsed, fail};
use llzk_ir::{Attr, AttrKind, Path, Record, Signedness, SmtSort, Type, TypeKind};

use super::{Builder, Pair, Rule, next};

/// MLIR allows wider integers, but nothing here has a use for them.
pub(super) const WIDEST_INTEGER: u32 = 4096;

impl<'t> Builder<'_, 't> {
    pub(super) fn type_attribute(&mut self, pair: Pair<'t>) -> Parsed<Attr> {
        let ty = self.ty(pair)?;
        Ok(self.ir.attr(AttrKind::Type(ty)))
    }

    pub(super) fn ty(&mut self, pair: Pair<'t>) -> Parsed<Type> {
        let (rule, span) = (pair.as_rule(), self.span(&pair));
        if rule == Rule::type_name {
            return self.named_type(&pair);
        }
        let mut parts = pair.into_inner();
        let kind = match rule {
            Rule::felt_type => TypeKind::Felt { field: Some(self.name(&next(&mut parts))?) },
            Rule::type_variable => TypeKind::Var(self.name(&next(&mut parts))?),
            Rule::array_type => {
                let element = next(&mut parts.by_ref().rev());
                TypeKind::Array { dims: self.parameters(parts)?, element: self.ty(element)? }
            }
            Rule::struct_type => TypeKind::Struct {
                name: self.path(next(&mut parts))?,
                params: parts.next().map(|args| self.parameters(args.into_inner())).transpose()?,
            },
            Rule::pod_type => TypeKind::Pod {
                records: parts.map(|part| self.record(part)).collect::<Parsed<_>>()?,
            },
            Rule::lean_type => TypeKind::LeanStruct(self.path(next(&mut parts))?),
            Rule::table_type => TypeKind::ZkLookupTable {
                columns: self.small(&next(&mut parts))?,
                rows: self.small(&next(&mut parts))?,
            },
            Rule::bits_type => TypeKind::Smt(SmtSort::BitVector(self.small(&next(&mut parts))?)),
            Rule::field_sort => {
                TypeKind::Smt(SmtSort::FiniteField(self.integer(&next(&mut parts))?.into()))
            }
            Rule::array_sort => TypeKind::Smt(SmtSort::Array {
                domain: self.ty(next(&mut parts))?,
                range: self.ty(next(&mut parts))?,
            }),
            Rule::function_sort => TypeKind::Smt(SmtSort::Function {
                domain: self.types(next(&mut parts))?,
                range: self.ty(next(&mut parts))?,
            }),
            Rule::named_sort => TypeKind::Smt(SmtSort::Uninterpreted {
                name: self.name(&next(&mut parts))?,
                params: parts.map(|part| self.ty(part)).collect::<Parsed<_>>()?,
            }),
            _ => TypeKind::Function {
                inputs: self.types(next(&mut parts))?,
                results: self.types(next(&mut parts))?,
            },
        };
        let ty = self.ir.ty(kind);
        type_rules::flaw(self.ir, ty).map_or(Ok(ty), |flaw| fail(span, flaw))
    }

    fn named_type(&mut self, name: &Pair<'t>) -> Parsed<Type> {
        let kind = match name.as_str() {
            "index" => TypeKind::Index,
            "none" => TypeKind::None,
            "!felt.type" => TypeKind::Felt { field: None },
            "!string.type" => TypeKind::String,
            "!r1cs.signal" => TypeKind::R1csSignal,
            "!r1cs.linear" => TypeKind::R1csLinear,
            "!pcl.felt" => TypeKind::PclFelt,
            "!pcl.bool" => TypeKind::PclBool,
            "!smt.bool" => TypeKind::Smt(SmtSort::Bool),
            "!smt.int" => TypeKind::Smt(SmtSort::Int),
            "!ZKExpr.zkexpr" => TypeKind::ZkExpr,
            "!ZKExpr.Witnessid" => TypeKind::ZkWitnessId,
            "!ZKBuilder.zkbuilderstate" => TypeKind::ZkBuilderState,
            "!array.type" | "!struct.type" | "!pod.type" | "!poly.tvar" => {
                return fail(self.span(name), format!("`{}` needs a `<...>`", name.as_str()));
            }
            text => match integer_type(text) {
                Some(kind) => kind,
                None => {
                    let alias = self.alias(name)?;
                    let AttrKind::Type(ty) = self.ir[alias] else {
                        unreachable!("`!` names a type")
                    };
                    return Ok(ty);
                }
            },
        };
        Ok(self.ir.ty(kind))
    }

    /// A list in parentheses, or one type.
    fn types(&mut self, pair: Pair<'t>) -> Parsed<Box<[Type]>> {
        match pair.as_rule() {
            Rule::type_list => pair.into_inner().map(|part| self.ty(part)).collect(),
            _ => Ok([self.ty(pair)?].into()),
        }
    }

    fn record(&mut self, pair: Pair<'t>) -> Parsed<Record> {
        let mut parts = pair.into_inner();
        Ok(Record { name: self.name(&next(&mut parts))?, ty: self.ty(next(&mut parts))? })
    }

    pub(super) fn path(&mut self, pair: Pair<'t>) -> Parsed<Path> {
        let names = pair.into_inner().map(|part| self.name(&part)).collect::<Parsed<Vec<_>>>()?;
        Ok(self.ir.path(&names))
    }

    /// Array sizes or template arguments, among which every integer is an `index`.
    pub(super) fn parameters(
        &mut self,
        parts: impl Iterator<Item = Pair<'t>>,
    ) -> Parsed<Box<[Attr]>> {
        let parameter = |part: Pair<'t>| {
            if part.as_rule() == Rule::wildcard {
                return Ok(Attr::WILDCARD);
            }
            let (span, attr) = (self.span(&part), self.attribute(part, Some(Type::INDEX))?);
            match (&self.ir[attr], self.ir.integer(attr)) {
                (_, Some(value)) => Ok(self.ir.index_attr(value)),
                (AttrKind::Integer { .. }, None) => fail(span, "the number does not fit `index`"),
                _ => Ok(attr),
            }
        };
        parts.map(parameter).collect()
    }
}

fn integer_type(name: &str) -> Option<TypeKind> {
    let (signedness, width) = match name.split_once('i')? {
        ("", width) => (Signedness::Signless, width),
        ("s", width) => (Signedness::Signed, width),
        ("u", width) => (Signedness::Unsigned, width),
        _ => return None,
    };
    let width = width.parse().ok().filter(|&width| width <= WIDEST_INTEGER)?;
    Some(TypeKind::Integer { width, signedness })
}
