//! The Rust types that op declarations give their properties.

use smallvec::SmallVec;

use crate::{Attr, AttrKind, BigInt, Ir, Name, Path, Type};

/// A typed reading of an attribute that may be absent.
pub trait Property: Sized {
    /// Completes "must be ...".
    const SUMMARY: &'static str;
    /// The attribute that absence stands for, as the generic form spells it.
    const DEFAULT: Option<&'static str> = None;

    /// `None` if the attribute is of another kind, or is required and absent.
    fn read(ir: &Ir, attr: Option<Attr>) -> Option<Self>;

    fn write(self, ir: &mut Ir) -> Option<Attr>;
}

/// A short list of counts, such as `numDimsPerMap`. Absent means empty.
pub type Sizes = SmallVec<[i32; 4]>;

macro_rules! property {
    ($ty:ty, $summary:literal, $pattern:pat => $read:expr, $value:ident => $write:expr) => {
        impl Property for $ty {
            const SUMMARY: &'static str = $summary;

            fn read(ir: &Ir, attr: Option<Attr>) -> Option<Self> {
                match ir[attr?] {
                    $pattern => Some($read),
                    _ => None,
                }
            }

            fn write(self, ir: &mut Ir) -> Option<Attr> {
                let $value = self;
                Some(ir.attr($write))
            }
        }
    };
}

property!(Name, "a string", AttrKind::String { text, .. } => text, text => AttrKind::String { text, ty: None });
property!(Path, "a symbol", AttrKind::Symbol(path) => path, path => AttrKind::Symbol(path));
property!(Type, "a type", AttrKind::Type(ty) => ty, ty => AttrKind::Type(ty));

impl Property for Attr {
    const SUMMARY: &'static str = "an attribute";

    fn read(_: &Ir, attr: Option<Attr>) -> Option<Self> {
        attr
    }

    fn write(self, _: &mut Ir) -> Option<Attr> {
        Some(self)
    }
}

/// An `index` attribute.
impl Property for i64 {
    const SUMMARY: &'static str = "an integer";

    fn read(ir: &Ir, attr: Option<Attr>) -> Option<Self> {
        ir.integer(attr?)
    }

    fn write(self, ir: &mut Ir) -> Option<Attr> {
        Some(ir.index_attr(self))
    }
}

/// A field element as written, whose type names no field.
impl Property for BigInt {
    const SUMMARY: &'static str = "a number";

    fn read(ir: &Ir, attr: Option<Attr>) -> Option<Self> {
        match &ir[attr?] {
            AttrKind::Felt { value, ty: Type::FELT } => Some(value.clone()),
            _ => None,
        }
    }

    fn write(self, ir: &mut Ir) -> Option<Attr> {
        Some(ir.attr(AttrKind::Felt { value: self, ty: Type::FELT }))
    }
}

/// A flag: a unit attribute that is present or not.
impl Property for bool {
    const SUMMARY: &'static str = "a flag";

    fn read(_: &Ir, attr: Option<Attr>) -> Option<Self> {
        attr.map_or(Some(false), |attr| (attr == Attr::UNIT).then_some(true))
    }

    fn write(self, _: &mut Ir) -> Option<Attr> {
        self.then_some(Attr::UNIT)
    }
}

impl Property for Sizes {
    const SUMMARY: &'static str = "an `array<i32>`";
    const DEFAULT: Option<&'static str> = Some("array<i32>");

    fn read(ir: &Ir, attr: Option<Attr>) -> Option<Self> {
        match attr.map(|attr| &ir[attr]) {
            None => Some(Self::new()),
            Some(AttrKind::DenseI32(sizes)) => Some(Self::from_slice(sizes)),
            Some(_) => None,
        }
    }

    fn write(self, ir: &mut Ir) -> Option<Attr> {
        (!self.is_empty()).then(|| ir.attr(AttrKind::DenseI32(self[..].into())))
    }
}

impl<T: Property> Property for Option<T> {
    const SUMMARY: &'static str = T::SUMMARY;

    fn read(ir: &Ir, attr: Option<Attr>) -> Option<Self> {
        attr.map_or(Some(None), |_| T::read(ir, attr).map(Some))
    }

    fn write(self, ir: &mut Ir) -> Option<Attr> {
        self?.write(ir)
    }
}

impl<T: Property> Property for Vec<T> {
    const SUMMARY: &'static str = "an array";

    fn read(ir: &Ir, attr: Option<Attr>) -> Option<Self> {
        let AttrKind::Array(elements) = &ir[attr?] else { return None };
        elements.iter().map(|&element| T::read(ir, Some(element))).collect()
    }

    fn write(self, ir: &mut Ir) -> Option<Attr> {
        let elements = self.into_iter().filter_map(|element| element.write(ir)).collect();
        Some(ir.attr(AttrKind::Array(elements)))
    }
}

/// Declares a Rust enum that is stored as [`AttrKind::Enum`].
#[macro_export]
macro_rules! enum_property {
    ($(#[$meta:meta])* $name:ident = $key:literal { $($(#[$case_meta:meta])* $case:ident = $keyword:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$case_meta])* $case,)+ }

        impl $name {
            pub const DEF: &'static $crate::EnumDef =
                &$crate::EnumDef { name: $key, cases: &[$($keyword),+] };
        }

        impl $crate::Property for $name {
            const SUMMARY: &'static str = concat!("one of", $(" `", $keyword, "`"),+);

            fn read(ir: &$crate::Ir, attr: Option<$crate::Attr>) -> Option<Self> {
                match ir[attr?] {
                    $crate::AttrKind::Enum { def, case } if def.name == $key => {
                        [$(Self::$case),+].get(case as usize).copied()
                    }
                    _ => None,
                }
            }

            fn write(self, ir: &mut $crate::Ir) -> Option<$crate::Attr> {
                Some(ir.attr($crate::AttrKind::Enum { def: Self::DEF, case: self as u32 }))
            }
        }
    };
}
