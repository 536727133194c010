//! How values are spelt in a file: numbers in LEB128, a list after its length, a record as its
//! fields in order, and a choice as its declared tag and then its fields.

use std::num::NonZeroU32;

use cranelift_entity::{EntityRef, PrimaryMap};
use llzk_field::scalar::{IntOp, ScalarOp, Width};
use llzk_field::{Felt, Field};

/// The bytes that are left to read.
pub struct Reader<'a> {
    pub rest: &'a [u8],
}

/// Reading gives `None` for damaged bytes. Every value takes at least one.
pub trait Stored: Sized {
    fn write(&self, out: &mut Vec<u8>);
    fn read(from: &mut Reader<'_>) -> Option<Self>;
}

macro_rules! as_number {
    ($name:ty) => {
        impl $crate::schema::encoding::Stored for $name {
            #[inline]
            fn write(&self, out: &mut Vec<u8>) {
                self.0.write(out);
            }

            #[inline]
            fn read(from: &mut $crate::schema::encoding::Reader<'_>) -> Option<Self> {
                u32::read(from).filter(|&number| number != u32::MAX).map(Self)
            }
        }
    };
}

macro_rules! record {
    ($(
        $(#[$meta:meta])*
        pub struct $name:ident { $($(#[$field_meta:meta])* pub $field:ident: $type:ty,)+ }
    )+) => {$(
        $(#[$meta])*
        pub struct $name { $($(#[$field_meta])* pub $field: $type,)+ }

        impl $crate::schema::encoding::Stored for $name {
            #[inline]
            fn write(&self, out: &mut Vec<u8>) {
                $(self.$field.write(out);)+
            }

            #[inline]
            fn read(from: &mut $crate::schema::encoding::Reader<'_>) -> Option<Self> {
                Some(Self { $($field: <$type>::read(from)?,)+ })
            }
        }
    )+};
}

macro_rules! choice {
    ($(
        $(#[$meta:meta])*
        pub enum $name:ident {$(
            $(#[$variant_meta:meta])*
            $tag:literal => $variant:ident
            $({ $($(#[$field_meta:meta])* $field:ident: $type:ty),+ $(,)? })?,
        )+}
    )+) => {$(
        $(#[$meta])*
        pub enum $name {
            $($(#[$variant_meta])* $variant $({ $($(#[$field_meta])* $field: $type,)+ })?,)+
        }

        impl $crate::schema::encoding::Stored for $name {
            #[inline]
            fn write(&self, out: &mut Vec<u8>) {
                match self {$(
                    Self::$variant $({ $($field),+ })? => {
                        out.push($tag);
                        $($($field.write(out);)+)?
                    }
                )+}
            }

            #[inline]
            fn read(from: &mut $crate::schema::encoding::Reader<'_>) -> Option<Self> {
                Some(match u8::read(from)? {
                    $($tag => Self::$variant $({ $($field: <$type>::read(from)?,)+ })?,)+
                    _ => return None,
                })
            }
        }
    )+};
}

pub(crate) use {as_number, choice, record};

impl Stored for u8 {
    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        out.push(*self);
    }

    #[inline]
    fn read(from: &mut Reader<'_>) -> Option<Self> {
        from.rest.split_off_first().copied()
    }
}

impl Stored for u64 {
    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }

    #[inline(always)]
    fn read(from: &mut Reader<'_>) -> Option<Self> {
        let (mut value, mut shift) = (0, 0);
        loop {
            let byte = u8::read(from)?;
            value |= u64::from(byte & 0x7f).checked_shl(shift)?;
            if byte < 0x80 {
                return Some(value);
            }
            shift += 7;
        }
    }
}

/// Stores one type as another.
macro_rules! stored_as {
    ($($type:ty: $stored:ty = |$value:ident| $to:expr, |$read:ident| $back:expr;)+) => {$(
        impl Stored for $type {
            #[inline]
            fn write(&self, out: &mut Vec<u8>) {
                let $value = *self;
                <$stored>::write(&$to, out);
            }

            #[inline(always)]
            fn read(from: &mut Reader<'_>) -> Option<Self> {
                let $read = <$stored>::read(from)?;
                $back
            }
        }
    )+};
}

stored_as! {
    bool: u8 = |flag| flag.into(), |byte| (byte < 2).then_some(byte == 1);
    u32: u64 = |number| number.into(), |wide| wide.try_into().ok();
    // Zigzag, so that a small negative number is short too.
    i64: u64 = |number| (number << 1 ^ number >> 63) as u64,
        |folded| Some((folded >> 1) as i64 ^ -((folded & 1) as i64));
    NonZeroU32: u32 = |number| number.get(), |number| NonZeroU32::new(number);
    Field: Felt = |field| field.prime(), |prime| prime.try_into().ok();
    Width: u32 = |width| width.into(), |bits| bits.try_into().ok();
}

impl<const N: usize> Stored for [u8; N] {
    fn write(&self, out: &mut Vec<u8>) {
        out.extend(self);
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        from.rest.split_off(..N)?.try_into().ok()
    }
}

impl Stored for Felt {
    fn write(&self, out: &mut Vec<u8>) {
        write_bytes(&self.to_le_bytes()[..self.bit_len().div_ceil(8)], out);
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        let (given, mut bytes) = (read_bytes(from)?, [0; 32]);
        bytes.get_mut(..given.len())?.copy_from_slice(given);
        Some(Self::from_le_bytes(bytes))
    }
}

impl Stored for String {
    fn write(&self, out: &mut Vec<u8>) {
        write_bytes(self.as_bytes(), out);
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        str::from_utf8(read_bytes(from)?).ok().map(Self::from)
    }
}

pub fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    (bytes.len() as u64).write(out);
    out.extend_from_slice(bytes);
}

pub fn read_bytes<'a>(from: &mut Reader<'a>) -> Option<&'a [u8]> {
    let len = usize::try_from(u64::read(from)?).ok()?;
    from.rest.split_off(..len)
}

impl<T: Stored> Stored for Option<T> {
    fn write(&self, out: &mut Vec<u8>) {
        self.is_some().write(out);
        self.iter().for_each(|value| value.write(out));
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        if bool::read(from)? { T::read(from).map(Some) } else { Some(None) }
    }
}

fn write_list<T: Stored>(items: &[T], out: &mut Vec<u8>) {
    (items.len() as u64).write(out);
    items.iter().for_each(|item| item.write(out));
}

impl<T: Stored> Stored for Vec<T> {
    fn write(&self, out: &mut Vec<u8>) {
        write_list(self, out);
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        let len = Some(u32::read(from)? as usize).filter(|&len| len <= from.rest.len())?;
        // A local cursor stays in registers.
        let (mut items, mut local) = (Self::with_capacity(len), Reader { rest: from.rest });
        for _ in 0..len {
            items.push(T::read(&mut local)?);
        }
        *from = local;
        Some(items)
    }
}

impl<K: EntityRef, T: Stored> Stored for PrimaryMap<K, T> {
    fn write(&self, out: &mut Vec<u8>) {
        write_list(self.values().as_slice(), out);
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        Vec::read(from).map(Self::from)
    }
}

/// Gives the ops their tags here, so that reordering their declarations changes no file.
macro_rules! tags {
    ($type:ident: $($tag:literal $variant:ident $(($($field:ident),+))?),+) => {
        impl Stored for $type {
            fn write(&self, out: &mut Vec<u8>) {
                match self {$(
                    Self::$variant $(($($field),+))? => {
                        out.push($tag);
                        $($($field.write(out);)+)?
                    }
                )+}
            }

            fn read(from: &mut Reader<'_>) -> Option<Self> {
                match u8::read(from)? {
                    $($tag => {
                        $($(let $field = Stored::read(from)?;)+)?
                        Some(Self::$variant $(($($field),+))?)
                    })+
                    _ => None,
                }
            }
        }
    };
}

pub(crate) use tags;

tags! { ScalarOp:
    0 Add, 1 Sub, 2 Mul, 3 Div, 4 Pow, 5 UintDiv, 6 UMod, 7 SintDiv, 8 SMod, 9 BitAnd, 10 BitOr,
    11 BitXor, 12 BitNot, 13 Shl, 14 Shr, 15 Eq, 16 Ne, 17 Lt, 18 Le, 19 ToFelt, 20 ToIndex,
    21 ToIndexSaturating, 22 ToIndexWrapping, 23 Int(op, width)
}

tags! { IntOp:
    0 Add, 1 Sub, 2 Mul, 3 DivU, 4 DivS, 5 CeilDivU, 6 CeilDivS, 7 FloorDivS, 8 RemU, 9 RemS,
    10 And, 11 Or, 12 Xor, 13 Shl, 14 ShrU, 15 ShrS, 16 MinU, 17 MinS, 18 MaxU, 19 MaxS, 20 LtS,
    21 LeS, 22 ExtendS
}
