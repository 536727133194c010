//! The typed readings of this dialect's attributes.

use llzk_ir::{Attr, AttrKind, BigInt, Ir, Name, Property, Signedness, Type, TypeKind};

/// An integer, stored with a type that is just wide enough.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Numeral(pub BigInt);

impl Property for Numeral {
    const SUMMARY: &'static str = "an integer";

    /// Upstream stores a negative number under an unsigned type, so the top bit is always a sign.
    fn read(ir: &Ir, attr: Option<Attr>) -> Option<Self> {
        let AttrKind::Integer { value, ty } = &ir[attr?] else { return None };
        Some(Self(match ir[*ty] {
            TypeKind::Integer { width, signedness: Signedness::Unsigned }
                if width > 0 && value.bits() == u64::from(width) =>
            {
                value - (BigInt::from(1) << width)
            }
            _ => value.clone(),
        }))
    }

    fn write(self, ir: &mut Ir) -> Option<Attr> {
        let ty = ir.integer_type(self.0.bits() as u32 + 1, Signedness::Signed);
        Some(ir.attr(AttrKind::Integer { value: self.0, ty }))
    }
}

/// An `i32` that is not negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count(pub u32);

impl Property for Count {
    const SUMMARY: &'static str = "an integer from 0 to 2^31 - 1";

    fn read(ir: &Ir, attr: Option<Attr>) -> Option<Self> {
        let count = i32::try_from(ir.integer(attr?)?).ok()?;
        count.try_into().ok().map(Self)
    }

    fn write(self, ir: &mut Ir) -> Option<Attr> {
        let ty = ir.integer_type(32, Signedness::Signless);
        Some(ir.attr(AttrKind::Integer { value: self.0.into(), ty }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Truth(pub bool);

impl Property for Truth {
    const SUMMARY: &'static str = "`true` or `false`";

    fn read(ir: &Ir, attr: Option<Attr>) -> Option<Self> {
        let attr = attr.filter(|&attr| ir.attr_type(attr) == Some(Type::I1))?;
        Some(Self(ir.integer(attr)? != 0))
    }

    fn write(self, ir: &mut Ir) -> Option<Attr> {
        Some(ir.bool_attr(self.0))
    }
}

/// A keyword such as `:status`, without its colon.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Keyword(pub Name);

impl Property for Keyword {
    const SUMMARY: &'static str = "a `#smt.keyword`";

    fn read(ir: &Ir, attr: Option<Attr>) -> Option<Self> {
        if let AttrKind::SmtKeyword(name) = ir[attr?] { Some(Self(name)) } else { None }
    }

    fn write(self, ir: &mut Ir) -> Option<Attr> {
        Some(ir.attr(AttrKind::SmtKeyword(self.0)))
    }
}

/// Why a text cannot stand bare in a script, as a symbol or after the colon of a keyword.
pub fn atom_flaw(text: &str) -> Option<&'static str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.$-!".contains(c);
    (text.is_empty() || !text.chars().all(is_plain))
        .then_some("a symbol or keyword of SMT-LIB consists of letters, digits and `_.$-!`")
}
