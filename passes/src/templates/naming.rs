//! The names of instances: `Template_4_f_Struct` for `@Template::@Struct<[4, !felt.type]>`.

use llzk_dialects::poly::{NAME_PATTERN, Template};
use llzk_ir::{Attr, AttrKind, Ir, Name, OpId, OpView, Property, Type, TypeKind};

/// In a name, it stands for a parameter that has no argument yet.
const GAP: &str = "\x1A";

/// The pieces of a name, with a parameter between each two.
pub struct Pattern(Vec<String>);

impl Pattern {
    /// The template's name with these arguments filled in, one for each parameter.
    pub fn new(ir: &Ir, template: Template, args: &[Option<Attr>]) -> Self {
        let given = Vec::<Name>::read(ir, ir.discardable_attr(template.id(), NAME_PATTERN));
        let piece = |at: usize| match &given {
            Some(pieces) => ir[pieces[at]].to_string(),
            None => {
                let name = if at == 0 { &ir[template.name(ir)] } else { "" };
                [name, if at < args.len() { "_" } else { "" }].concat()
            }
        };
        let (mut pieces, mut last) = (Vec::new(), piece(0));
        for (at, &arg) in args.iter().enumerate() {
            match arg {
                Some(arg) => last += &short_attr(ir, arg),
                None => pieces.push(std::mem::take(&mut last)),
            }
            last += &piece(at + 1);
        }
        pieces.push(last);
        Self(pieces)
    }

    pub fn name(&self) -> String {
        self.0.join(GAP)
    }

    /// Records the pattern on a template, so that later arguments go to their own places.
    pub fn attach(&self, ir: &mut Ir, template: OpId) {
        let pieces: Vec<_> = self.0.iter().map(|piece| ir.name(piece)).collect();
        let attr = (pieces.len() > 1).then_some(pieces).write(ir);
        ir.set_discardable_attr(template, NAME_PATTERN, attr);
    }
}

pub fn short_type(ir: &Ir, ty: Type) -> String {
    let list = |all: &[Attr]| Vec::from_iter(all.iter().map(|&it| short_attr(ir, it))).join("_");
    match &ir[ty] {
        TypeKind::Index => "i".into(),
        TypeKind::Integer { .. } => "b".into(),
        TypeKind::Felt { .. } => "f".into(),
        TypeKind::String => "s".into(),
        TypeKind::Var(name) => format!("!t<{}>", symbol(ir, &[*name])),
        TypeKind::Array { dims, element } => {
            format!("!a<{}:{}>", short_type(ir, *element), list(dims))
        }
        TypeKind::Pod { records } => {
            format!("!r<{}>", String::from_iter(records.iter().map(|it| symbol(ir, &[it.name]))))
        }
        TypeKind::Struct { name, params: None } => format!("!s<{}>", symbol(ir, &ir[*name])),
        TypeKind::Struct { name, params: Some(args) } => {
            format!("!s<{}_{}>", symbol(ir, &ir[*name]), list(args))
        }
        _ => "n".into(),
    }
}

fn short_attr(ir: &Ir, attr: Attr) -> String {
    match &ir[attr] {
        AttrKind::Integer { value, .. } => value.to_string(),
        AttrKind::Felt { value, ty } => match ir[*ty] {
            TypeKind::Felt { field: Some(field) } => {
                format!("f<{value}:{}:{}>", ir[field].len(), &ir[field])
            }
            _ => format!("f<{value}>"),
        },
        AttrKind::Symbol(path) => symbol(ir, &ir[*path]),
        AttrKind::Type(ty) => short_type(ir, *ty),
        AttrKind::AffineMap(map) => format!("!m<{map}>").replace(' ', ""),
        _ => ir.show(attr).to_string(),
    }
}

fn symbol(ir: &Ir, path: &[Name]) -> String {
    Vec::from_iter(path.iter().map(|&name| format!("@{}", &ir[name]))).join("::")
}
