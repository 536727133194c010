//! The primitives of the format, in both directions.

use std::fmt::Display;

use llzk_ir::syntax::Parsed;
use llzk_ir::{BigInt, BigUint, Diagnostic, Span};

use super::codes::section;

pub fn refusal(why: impl Display) -> Box<Diagnostic> {
    Box::new(Diagnostic::error(Span::UNKNOWN, why.to_string()))
}

/// What is left to read of one part of a file.
#[derive(Clone, Copy)]
pub struct Input<'b> {
    rest: &'b [u8],
    /// Of `rest` in the file.
    offset: usize,
}

impl<'b> Input<'b> {
    pub fn new(file: &'b [u8]) -> Self {
        Self { rest: file, offset: 0 }
    }

    pub fn rest(&self) -> &'b [u8] {
        self.rest
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    #[cold]
    pub fn fault(&self, why: impl Display) -> Box<Diagnostic> {
        refusal(format_args!("at byte {}, {why}", self.offset))
    }

    pub fn require(&self, holds: bool, why: &str) -> Parsed {
        if holds { Ok(()) } else { Err(self.fault(why)) }
    }

    pub fn finish(self) -> Parsed {
        self.require(self.is_empty(), "there is data that belongs to nothing")
    }

    pub fn take(&mut self, length: u64) -> Parsed<Self> {
        self.require(length <= self.rest.len() as u64, "the data ends too soon")?;
        let (taken, rest) = self.rest.split_at(length as usize);
        let taken = Self { rest: taken, offset: self.offset };
        *self = Self { rest, offset: self.offset + length as usize };
        Ok(taken)
    }

    pub fn byte(&mut self) -> Parsed<u8> {
        Ok(self.take(1)?.rest[0])
    }

    /// The trailing zeros of the first byte count the bytes that follow.
    pub fn number(&mut self) -> Parsed<u64> {
        let first = self.byte()?;
        let more = first.trailing_zeros();
        let high =
            self.take(more.into())?.rest.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
        Ok(if first == 0 { high } else { (high << 8 | u64::from(first)) >> (more + 1) })
    }

    pub fn flagged(&mut self) -> Parsed<(u64, bool)> {
        self.number().map(|number| (number >> 1, number & 1 == 1))
    }

    pub fn small<T: TryFrom<u64>>(&mut self) -> Parsed<T> {
        T::try_from(self.number()?).map_err(|_| self.fault("a number is too large"))
    }

    /// A count, and that many items. Memory grows with the items read, not with the count.
    pub fn list<T, C: FromIterator<T>>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<C> {
        (0..self.number()?).map(|_| item(self)).collect()
    }

    pub fn row<T: Copy>(&self, table: &[T], row: u64, what: &str) -> Parsed<T> {
        let found = usize::try_from(row).ok().and_then(|row| table.get(row));
        found.copied().ok_or_else(|| self.fault(format_args!("there is no {what} number {row}")))
    }

    /// The row of `table` that the next number names.
    pub fn pick<T: Copy>(&mut self, table: &[T], what: &str) -> Parsed<T> {
        let row = self.number()?;
        self.row(table, row, what)
    }

    pub fn blob(&mut self) -> Parsed<Self> {
        let length = self.number()?;
        self.take(length)
    }

    /// All that is left, as text that ends in a zero byte.
    pub fn text(self) -> Parsed<&'b str> {
        let text = self.rest.strip_suffix(&[0]).ok_or_else(|| self.fault("a string has no end"))?;
        str::from_utf8(text).map_err(|_| self.fault("a string is not UTF-8"))
    }

    pub fn section(&mut self) -> Parsed<(u8, Self)> {
        let (id, length) = (self.byte()?, self.number()?);
        if id & section::ALIGNED != 0 {
            let alignment = self.number()?;
            self.require(alignment.is_power_of_two(), "an alignment is not a power of two")?;
            self.take((self.offset as u64).wrapping_neg() % alignment)?;
        }
        Ok((id & !section::ALIGNED, self.take(length)?))
    }

    pub fn nested_section(&mut self, wanted: u8) -> Parsed<Self> {
        let (id, data) = self.section()?;
        data.require(id == wanted, "a section is of the wrong kind").map(|()| data)
    }

    fn word(&mut self) -> Parsed<u64> {
        self.flagged().map(|(half, is_negative)| if is_negative { !half } else { half })
    }

    pub fn integer(&mut self, width: u32, is_signed: bool) -> Parsed<BigInt> {
        let bits = match width {
            ..=8 => BigUint::from(self.byte()?),
            9..=64 => BigUint::from(self.word()?),
            _ => {
                let words: Vec<u64> = self.list(Self::word)?;
                BigUint::from_bytes_le(&Vec::from_iter(
                    words.into_iter().flat_map(u64::to_le_bytes),
                ))
            }
        };
        self.require(bits.bits() <= width.into(), "an integer is wider than its type")?;
        let is_negative = is_signed && width > 0 && bits.bits() == u64::from(width);
        Ok(if is_negative { BigInt::from(bits) - (BigInt::from(1) << width) } else { bits.into() })
    }

    /// `count` numbers, stored in full or as the places and values of those that are not zero.
    pub fn sparse(&mut self, count: usize) -> Parsed<Vec<u64>> {
        let (mut numbers, (stored, is_sparse)) = (vec![0; count], self.flagged()?);
        let place_bits = if is_sparse && stored > 0 { self.number()? } else { 0 };
        let misfit = "the sizes of an op's operand groups are malformed";
        self.require(stored <= count as u64 && place_bits <= 8, misfit)?;
        for position in 0..stored {
            let number = self.number()?;
            let place = if is_sparse { number & ((1 << place_bits) - 1) } else { position };
            *numbers.get_mut(place as usize).ok_or_else(|| self.fault(misfit))? =
                number >> place_bits;
        }
        Ok(numbers)
    }
}

/// Each method is the inverse of its namesake in [`Input`].
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Output(pub Vec<u8>);

impl Output {
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn number(&mut self, number: u64) -> &mut Self {
        match (number | 1).ilog2() as usize / 7 {
            more @ ..8 => self.bytes(&((number << 1 | 1) << more).to_le_bytes()[..=more]),
            _ => self.bytes(&[0]).bytes(&number.to_le_bytes()),
        }
    }

    pub fn count(&mut self, count: usize) -> &mut Self {
        self.number(count as u64)
    }

    pub fn flagged(&mut self, number: usize, flag: bool) -> &mut Self {
        self.count(number << 1 | usize::from(flag))
    }

    pub fn list(&mut self, numbers: impl ExactSizeIterator<Item = usize>) -> &mut Self {
        self.count(numbers.len());
        numbers.fold(self, Self::count)
    }

    pub fn blob(&mut self, data: &Self) -> &mut Self {
        self.count(data.0.len()).bytes(&data.0)
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes()).bytes(&[0])
    }

    pub fn section(&mut self, id: u8, data: &Self) -> &mut Self {
        self.bytes(&[id]).blob(data)
    }

    fn word(&mut self, word: u64) -> &mut Self {
        self.number(word << 1 ^ (word.cast_signed() >> 63).cast_unsigned())
    }

    pub fn integer(&mut self, value: &BigInt, width: u32) -> &mut Self {
        let mut words = (value & ((BigInt::from(1) << width) - 1u8)).magnitude().to_u64_digits();
        words.resize(words.len().max(1), 0);
        match width {
            ..=8 => self.bytes(&[words[0] as u8]),
            9..=64 => self.word(words[0]),
            _ => words.iter().copied().fold(self.count(words.len()), Self::word),
        }
    }
}
