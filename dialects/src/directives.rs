//! Syntax that several dialects share.

use llzk_ir::syntax::{Directive, Draft, Parsed, Reader, Writer};
use llzk_ir::{Attr, AttrKind, EnumDef, Ir, OpId, Type};

/// `: lhs, rhs`, where a type that is left out is `!felt.type`.
pub const FELT_TYPES: Directive = Directive {
    name: "types",
    covers: &[],
    read: |r, draft| read_types(r, draft, Type::FELT),
    write: write_types,
};

/// `: lhs, rhs`, where a type that is left out is `i1`.
pub const I1_TYPES: Directive =
    Directive { read: |r, draft| read_types(r, draft, Type::I1), ..FELT_TYPES };

fn read_types(r: &mut dyn Reader, draft: &mut Draft, default: Type) -> Parsed {
    for (operand, separator) in draft.operands.iter_mut().zip([":", ","]) {
        operand.ty = Some(type_after(r, separator, default)?);
    }
    Ok(())
}

pub fn write_types(w: &mut dyn Writer, ir: &Ir, op: OpId) {
    w.text(" : ");
    w.types(ir, ir.operands(op));
}

/// The type after `separator`, or `default` if neither is there.
pub fn type_after(r: &mut dyn Reader, separator: &str, default: Type) -> Parsed<Type> {
    if r.eat(separator) { r.ty(None) } else { Ok(default) }
}

pub fn read_case(r: &mut dyn Reader, def: &'static EnumDef) -> Parsed<Attr> {
    let case = r.keyword(def.cases);
    let case = case.ok_or_else(|| r.expected(&format!("one of `{}`", def.cases.join("`, `"))))?;
    Ok(r.ir().attr(AttrKind::Enum { def, case: case as u32 }))
}

/// Writes the op's first property, if it is there, as a keyword.
pub fn write_case(w: &mut dyn Writer, ir: &Ir, op: OpId) {
    if let Some(&AttrKind::Enum { def, case }) = ir.property(op, 0).map(|attr| &ir[attr]) {
        w.text(" ");
        w.text(def.cases[case as usize]);
    }
}

/// Declares an enum that is stored as its position in the first property, and written as a keyword.
macro_rules! keyword_property {
    ($(#[$meta:meta])* $name:ident = $key:literal { $($case:ident = $keyword:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($case,)+ }

        impl $name {
            const ALL: &[Self] = &[$(Self::$case),+];
            const SYNTAX: llzk_ir::syntax::Directive = llzk_ir::syntax::Directive {
                name: "predicate",
                covers: &[$key],
                read: |r, draft| {
                    let position = r.keyword(&[$($keyword),+]);
                    let position = position.ok_or_else(|| r.expected("a predicate"))?;
                    draft.set(r.ir(), $key, Self::ALL[position]);
                    Ok(())
                },
                write: |w, ir, op| {
                    w.text(" ");
                    w.text(llzk_ir::macro_support::read_property::<Self>(ir, op, 0).keyword());
                },
            };

            pub fn keyword(self) -> &'static str {
                [$($keyword),+][self as usize]
            }
        }

        impl llzk_ir::Property for $name {
            const SUMMARY: &'static str = "the position of a predicate";

            fn read(ir: &llzk_ir::Ir, attr: Option<llzk_ir::Attr>) -> Option<Self> {
                Self::ALL.get(usize::try_from(ir.integer(attr?)?).ok()?).copied()
            }

            fn write(self, ir: &mut llzk_ir::Ir) -> Option<llzk_ir::Attr> {
                let ty = ir.integer_type(64, llzk_ir::Signedness::Signless);
                Some(ir.attr(llzk_ir::AttrKind::Integer { value: (self as u8).into(), ty }))
            }
        }
    };
}
pub(crate) use keyword_property;
