use llzk_dialects::{arith, boolean, cast, function, llzk, pcl, r1cs};
use llzk_ir::syntax::{Parsed, fail};
use llzk_ir::{
    Attr, AttrKind, BigInt, LineColumn, Location, Signedness, SmtSort, Span, Type, TypeKind,
};
use rustc_hash::FxHashSet;

use super::types::WIDEST_INTEGER;
use super::{Builder, Pair, Rule, next};
use crate::MAX_DIGITS;

const MARKERS: [&str; 5] = [
    llzk::PUB,
    r1cs::PUB,
    function::ALLOW_WITNESS,
    function::ALLOW_CONSTRAINT,
    function::ALLOW_NON_NATIVE,
];

impl<'t> Builder<'_, 't> {
    /// `ty` is the type that the context gives the attribute.
    pub(super) fn attribute(&mut self, pair: Pair<'t>, ty: Option<Type>) -> Parsed<Attr> {
        let (span, text, mut parts) = (self.span(&pair), pair.as_str(), pair.clone().into_inner());
        let kind = match pair.as_rule() {
            Rule::number => return self.number(pair, ty),
            Rule::keyword if text == "unit" => AttrKind::Unit,
            Rule::keyword => return Ok(self.ir.bool_attr(text == "true")),
            Rule::path => AttrKind::Symbol(self.path(pair)?),
            Rule::text => AttrKind::String {
                text: self.name(&next(&mut parts))?,
                ty: (parts.next().map(|part| self.ty(part)).transpose()?)
                    .or(ty.filter(|&ty| ty == Type::STRING)),
            },
            Rule::array => {
                let array = ty.filter(|&ty| matches!(self.ir[ty], TypeKind::Array { .. }));
                AttrKind::Array(
                    parts.map(|part| self.attribute(part, array)).collect::<Parsed<_>>()?,
                )
            }
            Rule::dictionary => return self.dictionary(pair),
            Rule::dense_array => {
                AttrKind::DenseI32(parts.map(|part| self.small(&part)).collect::<Parsed<_>>()?)
            }
            Rule::affine_map => AttrKind::AffineMap(self.affine_map(pair)?),
            Rule::attribute_name if MARKERS.contains(&&text[1..]) => {
                AttrKind::Marker(self.ir.name(&text[1..]))
            }
            Rule::attribute_name => return self.alias(&pair),
            Rule::felt => {
                let felt = self.felt(next(&mut parts))?;
                parts.next().map(|repeated_type| self.ty(repeated_type)).transpose()?;
                return Ok(felt);
            }
            Rule::field => AttrKind::Field {
                name: self.name(&next(&mut parts))?,
                prime: self.integer(&next(&mut parts))?,
            },
            Rule::loop_bounds => {
                let mut bound = || self.integer(&next(&mut parts));
                AttrKind::LoopBounds(Box::new([bound()?, bound()?, bound()?]))
            }
            Rule::pcl_prime => {
                let prime = self.integer(&next(&mut parts))?;
                return Ok(pcl::prime_attr(self.ir, &prime));
            }
            Rule::r1cs_felt => AttrKind::R1csFelt(self.number(next(&mut parts), None)?),
            Rule::bit_vector => {
                let (value, ty) = (self.integer(&next(&mut parts))?, self.ty(next(&mut parts))?);
                let TypeKind::Smt(SmtSort::BitVector(width @ ..=WIDEST_INTEGER)) = self.ir[ty]
                else {
                    return fail(
                        span,
                        format!("expected a bit vector of at most {WIDEST_INTEGER} bits"),
                    );
                };
                let value = self.fitted(value, ty, width, Signedness::Signless, span)?;
                AttrKind::BitVector { value, ty }
            }
            Rule::smt_keyword => AttrKind::SmtKeyword(self.name(&pair)?),
            Rule::smt_symbol => AttrKind::SmtSymbol(self.name(&pair)?),
            Rule::overflow_flags => {
                let flags: Vec<_> = parts.map(|flag| flag.as_str()).collect();
                if flags.iter().any(|flag| !["none", "nsw", "nuw"].contains(flag)) {
                    return fail(span, "an overflow flag is `none`, `nsw` or `nuw`");
                }
                let [signed, unsigned] = ["nsw", "nuw"].map(|flag| flags.contains(&flag));
                return Ok(arith::overflow_flags(self.ir, signed, unsigned));
            }
            Rule::enum_case => {
                let [dialect, mnemonic, keyword] = [(); 3].map(|()| next(&mut parts).as_str());
                let found =
                    [boolean::Predicate::DEF, cast::Overflow::DEF].into_iter().find_map(|def| {
                        let case = def.cases.iter().position(|&case| case == keyword)? as u32;
                        let is_named = def.name.split_once('.') == Some((dialect, mnemonic));
                        is_named.then_some(AttrKind::Enum { def, case })
                    });
                found.map_or_else(|| fail(span, "unknown case of an enumeration"), Ok)?
            }
            Rule::unknown
            | Rule::call_site
            | Rule::fused
            | Rule::file_location
            | Rule::named_location => AttrKind::Location(self.location(pair)?),
            _ => return self.type_attribute(pair),
        };
        Ok(self.ir.attr(kind))
    }

    /// A field element, which may be a plain number.
    pub(super) fn felt(&mut self, pair: Pair<'t>) -> Parsed<Attr> {
        let (span, attr) = (self.span(&pair), self.attribute(pair, Some(Type::FELT))?);
        match self.ir[attr] {
            AttrKind::Felt { .. } => Ok(attr),
            _ => fail(span, "expected a field element"),
        }
    }

    fn number(&mut self, pair: Pair<'t>, context: Option<Type>) -> Parsed<Attr> {
        let (span, mut parts) = (self.span(&pair), pair.into_inner());
        let value = self.integer(&next(&mut parts))?;
        let spelled = parts.next().map(|part| self.ty(part)).transpose()?;
        let ty = match spelled.or(context).map(|ty| (ty, &self.ir[ty])) {
            // An element of an array is an `i64`, unless only a field element can hold it.
            Some((_, &TypeKind::Array { element, .. })) if spelled.is_none() => {
                let is_felt = matches!(self.ir[element], TypeKind::Felt { .. });
                (is_felt && i64::try_from(&value).is_err()).then_some(element)
            }
            other => other.map(|(ty, _)| ty),
        };
        let ty = ty.unwrap_or_else(|| self.ir.integer_type(64, Signedness::Signless));
        let (width, signedness) = match self.ir[ty] {
            TypeKind::Felt { .. } => return Ok(self.ir.attr(AttrKind::Felt { value, ty })),
            TypeKind::Index => (64, Signedness::Signed),
            TypeKind::Integer { width, signedness } => (width, signedness),
            _ => return fail(span, format!("a number cannot have type `{}`", self.ir.show(ty))),
        };
        let value = self.fitted(value, ty, width, signedness, span)?;
        Ok(self.ir.attr(AttrKind::Integer { value, ty }))
    }

    /// The one way to store a number of `ty`, which has this width and signedness.
    fn fitted(
        &self,
        mut value: BigInt,
        ty: Type,
        width: u32,
        signedness: Signedness,
        span: Span,
    ) -> Parsed<BigInt> {
        let count = BigInt::from(1) << width;
        let half: BigInt = &count >> 1;
        let range = match signedness {
            Signedness::Signed => -&half..half.clone(),
            Signedness::Unsigned => BigInt::ZERO..count.clone(),
            Signedness::Signless => -&half..count.clone(),
        };
        if !range.contains(&value) {
            return fail(span, format!("the number does not fit `{}`", self.ir.show(ty)));
        }
        // Both readings of a signless integer's bits are one attribute.
        if ty == Type::I1 {
            value = value.bit(0).into();
        } else if signedness == Signedness::Signless && width > 0 && value >= half {
            value -= count;
        }
        Ok(value)
    }

    pub(super) fn integer(&self, pair: &Pair<'t>) -> Parsed<BigInt> {
        let digits = pair.clone().into_inner().next_back().unwrap_or(pair.clone()).as_str();
        let (digits, radix) = digits.strip_prefix("0x").map_or((digits, 10), |hex| (hex, 16));
        if digits.len() > MAX_DIGITS {
            return fail(self.span(pair), format!("a number may have {MAX_DIGITS} digits at most"));
        }
        let value = BigInt::parse_bytes(digits.as_bytes(), radix).expect("the grammar saw digits");
        Ok(if pair.as_str().starts_with('-') { -value } else { value })
    }

    pub(super) fn small<T: TryFrom<BigInt>>(&self, pair: &Pair<'t>) -> Parsed<T> {
        T::try_from(self.integer(pair)?)
            .or_else(|_| fail(self.span(pair), "the number is too large"))
    }

    fn dictionary(&mut self, pair: Pair<'t>) -> Parsed<Attr> {
        let (mut entries, mut keys) = (Vec::new(), FxHashSet::default());
        for mut parts in pair.into_inner().map(Pair::into_inner) {
            let key = next(&mut parts);
            let name = self.name(&key)?;
            if self.ir[name].is_empty() || !keys.insert(name) {
                return fail(
                    self.span(&key),
                    "the keys of a dictionary must be distinct and not empty",
                );
            }
            let value = parts.next().map_or(Ok(Attr::UNIT), |value| self.attribute(value, None))?;
            entries.push((name, value));
        }
        Ok(self.ir.dictionary(entries))
    }

    fn location(&mut self, pair: Pair<'t>) -> Parsed<Location> {
        let (rule, mut parts) = (pair.as_rule(), pair.into_inner().peekable());
        Ok(match rule {
            Rule::call_site => Location::CallSite {
                callee: self.attribute(next(&mut parts), None)?,
                caller: self.attribute(next(&mut parts), None)?,
            },
            Rule::fused => Location::Fused {
                metadata: (parts.next_if(|part| part.as_rule() == Rule::metadata))
                    .map(|metadata| self.attribute(next(&mut metadata.into_inner()), None))
                    .transpose()?,
                parts: parts.map(|part| self.attribute(part, None)).collect::<Parsed<_>>()?,
            },
            Rule::named_location => Location::Named {
                name: self.name(&next(&mut parts))?,
                inner: parts.next().map(|inner| self.attribute(inner, None)).transpose()?,
            },
            Rule::file_location => {
                let file = self.name(&next(&mut parts))?;
                let numbers = parts.map(|part| self.small(&part)).collect::<Parsed<Vec<u32>>>()?;
                let start = LineColumn { line: numbers[0], column: *numbers.get(1).unwrap_or(&0) };
                let end = match numbers[..] {
                    [line, _, column] | [_, _, line, column] => LineColumn { line, column },
                    _ => start,
                };
                Location::File { file, start, end }
            }
            _ => Location::Unknown,
        })
    }
}
