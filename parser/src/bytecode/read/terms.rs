//! The table of attributes and types. Its rows refer to each other in any order.

use llzk_ir::syntax::Parsed;
use llzk_ir::{Attr, AttrKind, BigInt, Ir, LineColumn, Location, Name, Signedness, Type, TypeKind};
use rustc_hash::FxHashSet;

use super::{Dialect, by_dialect};
use crate::bytecode::codes::{attr, ty};
use crate::bytecode::from_text;
use crate::bytecode::wire::Input;
use crate::cursor::excerpt;
use crate::terms::Reading;
use crate::{MAX_DIGITS, MAX_NESTING};

#[derive(Clone, Copy)]
struct Meaning {
    /// A type is held as a type attribute.
    attr: Attr,
    /// About the length of its text.
    size: u64,
    depth: usize,
}

/// How many more bytes of text the rows in use may stand for. Rows that share rows can double in
/// size with each level, and whatever visits them pays for the full size.
struct Allowance(u64);

impl Allowance {
    fn spend(&mut self, size: u64, at: &Input<'_>) -> Parsed {
        let why =
            "types and attributes expand to more than 256 MiB plus 256 times the size of the file";
        self.0 = self.0.checked_sub(size).ok_or_else(|| at.fault(why))?;
        Ok(())
    }
}

pub struct Terms {
    attrs: Vec<Meaning>,
    types: Vec<Meaning>,
    allowance: Allowance,
}

impl Terms {
    pub fn read(
        ir: &mut Ir,
        mut sizes: Input<'_>,
        mut data: Input<'_>,
        strings: &[Name],
        dialects: &[Dialect],
        file_size: usize,
    ) -> Parsed<Self> {
        let (attr_count, type_count) = (sizes.small()?, sizes.small()?);
        let rows = by_dialect(sizes, dialects, |sizes, dialect| {
            let (size, is_encoded) = sizes.flagged()?;
            Ok(Row { data: data.take(size)?, encoding: is_encoded.then_some(dialect.name) })
        })?;
        sizes.require(
            rows.len().checked_sub(attr_count) == Some(type_count),
            "the attributes and types are miscounted",
        )?;
        let mut decoder = Decoder {
            ir,
            strings,
            meanings: vec![None; rows.len()],
            rows,
            attr_count,
            open: Vec::new(),
            allowance: Allowance((256 << 20) + 256 * file_size as u64),
        };
        let mut attrs =
            (0..decoder.rows.len()).map(|row| decoder.meaning(row)).collect::<Parsed<Vec<_>>>()?;
        Ok(Self { types: attrs.split_off(attr_count), attrs, allowance: decoder.allowance })
    }

    pub fn attrs(&self) -> impl Iterator<Item = Attr> {
        self.attrs.iter().map(|meaning| meaning.attr)
    }

    pub fn attr_at(&mut self, input: &Input<'_>, row: u64) -> Parsed<Attr> {
        let meaning = input.row(&self.attrs, row, "attribute")?;
        self.allowance.spend(meaning.size, input).map(|()| meaning.attr)
    }

    pub fn attr(&mut self, input: &mut Input<'_>) -> Parsed<Attr> {
        let row = input.number()?;
        self.attr_at(input, row)
    }

    pub fn type_at(&mut self, ir: &Ir, input: &Input<'_>, row: u64) -> Parsed<Type> {
        let meaning = input.row(&self.types, row, "type")?;
        self.allowance.spend(meaning.size, input).map(|()| held_type(ir, meaning.attr))
    }

    pub fn ty(&mut self, ir: &Ir, input: &mut Input<'_>) -> Parsed<Type> {
        let row = input.number()?;
        self.type_at(ir, input, row)
    }
}

fn held_type(ir: &Ir, attr: Attr) -> Type {
    let AttrKind::Type(ty) = ir[attr] else { unreachable!("it was read as a type") };
    ty
}

#[derive(Clone, Copy)]
struct Row<'b> {
    data: Input<'b>,
    /// The dialect whose encoding the data is in, unless it is text.
    encoding: Option<Name>,
}

struct Decoder<'a, 'b> {
    ir: &'a mut Ir,
    strings: &'a [Name],
    /// The attributes, then the types.
    rows: Vec<Row<'b>>,
    attr_count: usize,
    meanings: Vec<Option<Meaning>>,
    /// The size and depth so far of each row that is being decoded, innermost last.
    open: Vec<(u64, usize)>,
    allowance: Allowance,
}

impl<'b> Decoder<'_, 'b> {
    fn meaning(&mut self, row: usize) -> Parsed<Meaning> {
        if let Some(meaning) = self.meanings[row] {
            return Ok(meaning);
        }
        let (Row { data, encoding }, is_type) = (self.rows[row], row >= self.attr_count);
        let too_deep =
            || data.fault(format_args!("types and attributes may nest {MAX_NESTING} deep at most"));
        // A row that contains itself ends here too.
        if self.open.len() > MAX_NESTING {
            return Err(too_deep());
        }
        self.open.push((data.rest().len() as u64, 0));
        let attr = match encoding {
            Some(dialect) => self.encoded(data, dialect, is_type)?,
            None => self.spelled(&data, data.text()?, is_type)?,
        };
        let (size, depth) = self.open.pop().expect("it was pushed above");
        if depth > MAX_NESTING {
            return Err(too_deep());
        }
        self.allowance.spend(size, &data)?;
        Ok(*self.meanings[row].insert(Meaning { attr, size, depth }))
    }

    /// Counts a part towards the row that is being decoded.
    fn grow(&mut self, size: u64, depth: usize) {
        let whole = self.open.last_mut().expect("a row is being decoded");
        *whole = (whole.0.saturating_add(size), whole.1.max(depth));
    }

    fn spelled(&mut self, at: &Input<'_>, text: &str, is_type: bool) -> Parsed<Attr> {
        let reading = if is_type { Reading::Type(None) } else { Reading::Attribute(None) };
        let (attr, depth) = from_text(self.ir, text, reading)
            .map_err(|error| at.fault(format_args!("in `{}`: {}", excerpt(text), error.message)))?;
        self.grow(0, depth);
        Ok(attr)
    }

    fn encoded(&mut self, mut data: Input<'b>, dialect: Name, is_type: bool) -> Parsed<Attr> {
        let (code, input) = (data.number()?, &mut data);
        let kind = match (&self.ir[dialect], is_type, code) {
            ("builtin", true, _) => self.builtin_type(input, code)?.map(AttrKind::Type),
            ("builtin", false, _) => self.builtin_attribute(input, code)?,
            ("felt", false, attr::FELT_CONST) => {
                let (value, ty) = (sized_integer(input)?, self.ty(input)?);
                matches!(self.ir[ty], TypeKind::Felt { .. }).then_some(AttrKind::Felt { value, ty })
            }
            ("felt", false, attr::FELT_FIELD) => {
                Some(AttrKind::Field { name: self.name(input)?, prime: sized_integer(input)? })
            }
            ("llzk", false, attr::LLZK_LOOP_BOUNDS) => {
                let mut bound = || sized_integer(input);
                Some(AttrKind::LoopBounds(Box::new([bound()?, bound()?, bound()?])))
            }
            _ => None,
        };
        let Some(kind) = kind else {
            let (dialect, what) =
                (excerpt(&self.ir[dialect]), if is_type { "type" } else { "attribute" });
            return Err(data.fault(format_args!(
                "there is a `{dialect}` {what} of kind {code} that LLZK does not have"
            )));
        };
        data.finish().map(|()| self.ir.attr(kind))
    }

    fn builtin_type(&mut self, input: &mut Input<'b>, code: u64) -> Parsed<Option<Type>> {
        let kind = match code {
            ty::INTEGER => {
                let packed = input.number()?;
                let prefix = input.row(&["i", "si", "ui"], packed & 3, "signedness")?;
                let attr = self.spelled(input, &format!("{prefix}{}", packed >> 2), true)?;
                return Ok(Some(held_type(self.ir, attr)));
            }
            ty::INDEX => TypeKind::Index,
            ty::NONE => TypeKind::None,
            ty::FUNCTION => TypeKind::Function {
                inputs: input.list(|input| self.ty(input))?,
                results: input.list(|input| self.ty(input))?,
            },
            _ => return Ok(None),
        };
        Ok(Some(self.ir.ty(kind)))
    }

    fn builtin_attribute(&mut self, input: &mut Input<'b>, code: u64) -> Parsed<Option<AttrKind>> {
        Ok(Some(match code {
            attr::ARRAY => AttrKind::Array(input.list(|input| self.attr(input))?),
            attr::DICTIONARY => self.dictionary(input)?,
            attr::STRING | attr::TYPED_STRING => {
                let text = input.pick(self.strings, "string")?;
                self.grow(self.ir[text].len() as u64, 0);
                let ty = (code == attr::TYPED_STRING).then(|| self.ty(input)).transpose()?;
                AttrKind::String { text, ty }
            }
            attr::FLAT_SYMBOL | attr::SYMBOL => {
                let mut names = vec![self.name(input)?];
                if code == attr::SYMBOL {
                    names.append(&mut input.list(|input| self.flat_symbol(input))?);
                }
                AttrKind::Symbol(self.ir.path(&names))
            }
            attr::TYPE => AttrKind::Type(self.ty(input)?),
            attr::UNIT => AttrKind::Unit,
            attr::INTEGER => {
                let ty = self.ty(input)?;
                let value = match self.ir[ty] {
                    TypeKind::Index => input.integer(64, true)?,
                    TypeKind::Integer { width, signedness } => input
                        .integer(width, signedness != Signedness::Unsigned && ty != Type::I1)?,
                    _ => return Ok(None),
                };
                AttrKind::Integer { value, ty }
            }
            attr::DENSE_ARRAY => {
                let (element, count) = (self.ty(input)?, input.number()?);
                let (words, rest) = input.blob()?.rest().as_chunks();
                let is_i32 = element == self.ir.integer_type(32, Signedness::Signless);
                if !is_i32 || words.len() as u64 != count || !rest.is_empty() {
                    return Ok(None);
                }
                AttrKind::DenseI32(words.iter().copied().map(i32::from_le_bytes).collect())
            }
            _ => return Ok(self.builtin_location(input, code)?.map(AttrKind::Location)),
        }))
    }

    fn builtin_location(&mut self, input: &mut Input<'b>, code: u64) -> Parsed<Option<Location>> {
        Ok(Some(match code {
            attr::UNKNOWN_LOCATION => Location::Unknown,
            attr::CALL_SITE => {
                Location::CallSite { callee: self.location(input)?, caller: self.location(input)? }
            }
            attr::FUSED | attr::FUSED_WITH_METADATA => Location::Fused {
                parts: input.list(|input| self.location(input))?,
                metadata: (code != attr::FUSED).then(|| self.attr(input)).transpose()?,
            },
            attr::NAMED_LOCATION => Location::Named {
                name: self.name(input)?,
                inner: Some(self.location(input)?)
                    .filter(|&inner| self.ir[inner] != AttrKind::Location(Location::Unknown)),
            },
            attr::FILE_POINT | attr::FILE_RANGE => {
                let file = self.name(input)?;
                let numbers = match code {
                    attr::FILE_POINT => vec![input.small()?, input.small()?],
                    _ => input.list(Input::small)?,
                };
                let [line, column] = [0, 1].map(|at| numbers.get(at).copied().unwrap_or(0));
                let start = LineColumn { line, column };
                let end = match numbers[..] {
                    [line, _, column] | [_, _, line, column] => LineColumn { line, column },
                    _ => start,
                };
                Location::File { file, start, end }
            }
            _ => return Ok(None),
        }))
    }

    fn dictionary(&mut self, input: &mut Input<'b>) -> Parsed<AttrKind> {
        let entries: Vec<_> = input.list(|input| Ok((self.name(input)?, self.attr(input)?)))?;
        let mut keys = FxHashSet::default();
        let is_sound = entries.iter().all(|&(key, _)| keys.insert(key) && !self.ir[key].is_empty());
        input.require(is_sound, "the keys of a dictionary must be distinct and not empty")?;
        let sorted = self.ir.dictionary(entries);
        Ok(self.ir[sorted].clone())
    }

    /// The row that the next number names among `rows`.
    fn part(&mut self, input: &mut Input<'b>, mut rows: std::ops::Range<usize>) -> Parsed<Attr> {
        let row = rows
            .nth(input.small()?)
            .ok_or_else(|| input.fault("an attribute or type is not in the table"))?;
        let Meaning { attr, size, depth } = self.meaning(row)?;
        self.grow(size, depth + 1);
        Ok(attr)
    }

    fn attr(&mut self, input: &mut Input<'b>) -> Parsed<Attr> {
        self.part(input, 0..self.attr_count)
    }

    fn ty(&mut self, input: &mut Input<'b>) -> Parsed<Type> {
        self.part(input, self.attr_count..self.rows.len()).map(|attr| held_type(self.ir, attr))
    }

    fn name(&mut self, input: &mut Input<'b>) -> Parsed<Name> {
        let attr = self.attr(input)?;
        let AttrKind::String { text, .. } = self.ir[attr] else {
            return Err(input.fault("expected a string"));
        };
        Ok(text)
    }

    fn flat_symbol(&mut self, input: &mut Input<'b>) -> Parsed<Name> {
        let attr = self.attr(input)?;
        flat_symbol(self.ir, attr, input)
    }

    fn location(&mut self, input: &mut Input<'b>) -> Parsed<Attr> {
        let attr = self.attr(input)?;
        location(self.ir, attr, input)
    }
}

pub fn flat_symbol(ir: &Ir, attr: Attr, at: &Input<'_>) -> Parsed<Name> {
    match ir[attr] {
        AttrKind::Symbol(path) if ir[path].len() == 1 => Ok(ir.leaf(path)),
        _ => Err(at.fault("expected a symbol without `::`")),
    }
}

pub fn location(ir: &Ir, attr: Attr, at: &Input<'_>) -> Parsed<Attr> {
    at.require(matches!(ir[attr], AttrKind::Location(_)), "expected a location").map(|()| attr)
}

/// An integer that comes with its width. It is signed, as upstream prints it.
fn sized_integer(input: &mut Input<'_>) -> Parsed<BigInt> {
    let width: u32 = input.small()?;
    // Four bits for each digit that text may have, and a sign.
    if width as usize > 4 * MAX_DIGITS + 1 {
        return Err(input.fault(format_args!("a number may have {MAX_DIGITS} digits at most")));
    }
    input.integer(width, true)
}
