//! Before LLZK 2, a struct listed its own parameters. Each such struct moves into a template of
//! the same name, so that `@S<[2]>` becomes `@S::@S<[2]>`.

use llzk_dialects::builtin::Module;
use llzk_dialects::poly::{Param, Template};
use llzk_dialects::structs::StructDef;
use llzk_ir::syntax::Parsed;
use llzk_ir::{Attr, AttrKind, Builder, Ir, Name, OpId, OpView, Path, Property, Type, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::STRUCT_PARAMS;
use super::wire::refusal;
use crate::MAX_NESTING;

pub fn move_structs_into_templates(ir: &mut Ir, module: Module) -> Parsed {
    let mut ops = Vec::new();
    ir.walk(module.id(), &mut |op| ops.push(op));
    let mut renamer = Renamer::default();
    let has_params =
        |&op: &OpId| ir.is::<StructDef>(op) && ir.discardable_attr(op, STRUCT_PARAMS).is_some();
    let structs: Vec<_> = ops.iter().copied().filter(has_params).collect();
    renamer.moved.extend(structs.iter().map(|&op| ir.qualified_name(op)));
    structs.into_iter().try_for_each(|op| wrap(ir, op))?;
    ops.into_iter().for_each(|op| renamer.op(ir, op));
    Ok(())
}

fn wrap(ir: &mut Ir, op: OpId) -> Parsed {
    let params = Vec::<Path>::read(ir, ir.discardable_attr(op, STRUCT_PARAMS));
    let (name, params) = (ir.symbol_name(op).zip(params))
        .ok_or_else(|| refusal("a struct's name or parameters are malformed"))?;
    ir.set_discardable_attr(op, STRUCT_PARAMS, None);
    let mut builder = Builder::before(ir, op);
    let template = Template::build(&mut builder, name);
    let block = builder.ir.add_block(template.body(builder.ir), &[]);
    for param in params {
        let name = builder.ir.leaf(param);
        Param::build(&mut builder.at_end(block), name, None);
    }
    ir.detach(op);
    ir.insert(op, block, None);
    Ok(())
}

#[derive(Default)]
struct Renamer {
    /// The old names of the structs that moved.
    moved: FxHashSet<Vec<Name>>,
    types: FxHashMap<Type, Type>,
}

impl Renamer {
    fn op(&mut self, ir: &mut Ir, op: OpId) {
        let blocks = ir.regions(op).iter().flat_map(|&region| ir.blocks(region));
        let values = blocks.flat_map(|&block| ir.arguments(block)).chain(ir.results(op));
        for value in values.copied().collect::<Vec<_>>() {
            let ty = self.ty(ir, ir.type_of(value));
            ir.set_type(value, ty);
        }
        for (position, property) in ir.def(op).properties.iter().enumerate() {
            let renamed = ir.property(op, position).map(|attr| match ir[attr] {
                AttrKind::Symbol(path) if property.key == "callee" => {
                    let path = self.path(ir, path);
                    ir.attr(AttrKind::Symbol(path))
                }
                _ => self.attr(ir, attr),
            });
            ir.set_property(op, position, renamed);
        }
        let mut entries = ir.discardable(op).to_vec();
        entries.iter_mut().for_each(|(_, attr)| *attr = self.attr(ir, *attr));
        let dictionary = ir.dictionary(entries);
        ir.set_discardable(op, Some(dictionary));
    }

    fn path(&self, ir: &mut Ir, path: Path) -> Path {
        let mut names = ir[path].to_vec();
        let mut lengths = 1..=names.len().min(MAX_NESTING);
        if let Some(length) = lengths.find(|&length| self.moved.contains(&names[..length])) {
            names.insert(length, names[length - 1]);
        }
        ir.path(&names)
    }

    fn attr(&mut self, ir: &mut Ir, attr: Attr) -> Attr {
        let AttrKind::Type(ty) = ir[attr] else { return attr };
        let ty = self.ty(ir, ty);
        ir.attr(AttrKind::Type(ty))
    }

    fn ty(&mut self, ir: &mut Ir, ty: Type) -> Type {
        if let Some(&renamed) = self.types.get(&ty) {
            return renamed;
        }
        let mut kind = ir[ty].clone();
        match &mut kind {
            TypeKind::Struct { name, params } => {
                *name = self.path(ir, *name);
                params.iter_mut().flatten().for_each(|param| *param = self.attr(ir, *param));
            }
            TypeKind::Array { element, .. } => *element = self.ty(ir, *element),
            TypeKind::Pod { records } => {
                records.iter_mut().for_each(|record| record.ty = self.ty(ir, record.ty))
            }
            TypeKind::Function { inputs, results } => {
                inputs.iter_mut().chain(results).for_each(|part| *part = self.ty(ir, *part));
            }
            _ => {}
        }
        *self.types.entry(ty).or_insert(ir.ty(kind))
    }
}
