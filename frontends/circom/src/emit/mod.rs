//! Writing circuits as LLZK.
//!
//! An instance becomes a `struct.def`. Its signals are members, and buses are split into members
//! such as `line[1].x`. Its inputs are arguments, and except in main they are copied to members
//! too, so that they have their Circom names once for the instance rather than once for each use.

mod body;
mod gather;
mod members;
mod node;
mod rolling;
mod stretch;

use std::rc::Rc;

use llzk_dialects::array;
use llzk_dialects::builtin::Module;
use llzk_dialects::function::{self, COMPUTE, CONSTRAIN, FuncDef};
use llzk_dialects::global::GlobalDef;
use llzk_dialects::llzk::{FIELDS, LOG, MAIN, PUB};
use llzk_dialects::structs::StructDef;
use llzk_ir::field::Field;
use llzk_ir::remarks::Remarks;
use llzk_ir::{
    Attr, AttrKind, BlockId, Builder, Ir, Name, OpId, OpView, Path, Position, Span, Type, TypeKind,
};
use rustc_hash::FxHashMap;

use self::body::{Body, Side};
pub use self::node::felt_op;
use crate::NamedField;
use crate::arithmetic::Arithmetic;
use crate::circuit::{Circuit, Instance, Leaf, UniqueNames};
use crate::layout::Dims;
use crate::syntax::{LogItem, Role};
use crate::value::{Aggregate, Number, Scalar, Value};

/// The module being written.
pub struct Writer {
    module: Module,
    felt: Type,
    arithmetic: Arithmetic,
    symbols: UniqueNames,
    array_types: FxHashMap<Dims, Type>,
    constants: FxHashMap<Number, Attr>,
    globals: FxHashMap<Rc<Aggregate>, Path>,
}

impl Writer {
    pub fn new(ir: &mut Ir, NamedField { name, field }: &NamedField, span: Span) -> Self {
        let module =
            Module::build_root(&mut Builder::new(ir, Position::Detached, span), Some("circom"));
        if Field::built_in(name).is_none() {
            let declaration = AttrKind::Field { name: ir.name(name), prime: field.prime().into() };
            let declaration = ir.attr(declaration);
            ir.set_discardable_attr(module.id(), FIELDS, Some(declaration));
        }
        Self {
            module,
            felt: ir.felt_type(name),
            arithmetic: Arithmetic::new(*field),
            symbols: UniqueNames::default(),
            array_types: FxHashMap::default(),
            constants: FxHashMap::default(),
            globals: FxHashMap::default(),
        }
    }

    pub fn finish(self, ir: &mut Ir, main: Type) -> Module {
        let main = ir.attr(AttrKind::Type(main));
        ir.set_discardable_attr(self.module.id(), MAIN, Some(main));
        self.module
    }

    /// A fresh symbol such as `Num2Bits_8`, which shows the arguments that are small numbers.
    pub fn claim<'v>(
        &mut self,
        ir: &mut Ir,
        name: Name,
        arguments: impl IntoIterator<Item = &'v Value>,
    ) -> Name {
        let mut wanted = ir[name].to_owned();
        for argument in arguments {
            if let Value::Scalar(Scalar::Known(Number::Small(small @ 0..))) = argument {
                wanted += &format!("_{small}");
            }
        }
        self.symbols.claim(ir, &wanted)
    }

    /// A felt, or an array of them.
    pub fn ty(&mut self, ir: &mut Ir, dims: &[u32]) -> Type {
        if dims.is_empty() {
            return self.felt;
        }
        if let Some(&ty) = self.array_types.get(dims) {
            return ty;
        }
        let ty = array_of(ir, dims, self.felt);
        self.array_types.insert(dims.into(), ty);
        ty
    }

    pub fn constant(&mut self, ir: &mut Ir, number: &Number) -> Attr {
        *self.constants.entry(number.clone()).or_insert_with(|| {
            ir.attr(AttrKind::Felt { value: self.arithmetic.felt(number).into(), ty: self.felt })
        })
    }

    /// The constant global that holds a known array.
    pub fn global(&mut self, ir: &mut Ir, table: &Rc<Aggregate>, span: Span) -> Path {
        if let Some(&path) = self.globals.get(table) {
            return path;
        }
        let elements = table.numbers().map(|number| self.constant(ir, number)).collect();
        let (elements, ty) = (ir.attr(AttrKind::Array(elements)), self.ty(ir, &table.shape.dims));
        // No name in Circom has a dot.
        let name = ir.name(&format!("table.{}", self.globals.len()));
        GlobalDef::build(&mut self.top_level(ir, span), name, true, ty, Some(elements));
        *self.globals.entry(Rc::clone(table)).or_insert(ir.path(&[name]))
    }

    pub fn add(&self, ir: &mut Ir, definition: OpId) {
        ir.insert(definition, self.module.block(ir), None);
    }

    fn top_level<'ir>(&self, ir: &'ir mut Ir, span: Span) -> Builder<'ir> {
        let position = Position::End(self.module.block(ir));
        Builder::new(ir, position, span)
    }

    pub fn instance(
        &mut self,
        ir: &mut Ir,
        name: Name,
        remarks: Remarks,
        span: Span,
        circuit: &Circuit,
        is_main: bool,
    ) -> Instance {
        let definition = StructDef::build(&mut self.top_level(ir, span), name);
        ir.remarks.insert(definition.id(), remarks.into());
        let block = ir.add_block(definition.body(ir), &[]);
        let path = ir.path(&[name]);
        let ty = ir.ty(TypeKind::Struct { name: path, params: None });
        let is_member = |leaf: &Leaf| !is_main || leaf.role != Role::Input;
        for leaf in circuit.leaves.iter().filter(|leaf| is_member(leaf)) {
            let at = &mut Builder::new(ir, Position::End(block), leaf.span);
            let member = members::declare(at, leaf.name, leaf.ty, true);
            if leaf.is_public {
                ir.set_discardable_attr(member.id(), PUB, Some(Attr::UNIT));
            }
        }
        let holders = members::holders(ir, circuit);
        for holder in &holders {
            let at = &mut Builder::new(ir, Position::End(block), holder.span);
            members::declare(at, holder.name, holder.ty, false);
        }

        let inputs = circuit.ports(Role::Input);
        let [compute, constrain] =
            [(COMPUTE, Side::Compute), (CONSTRAIN, Side::Constrain)].map(|(function, side)| {
                let function = ir.name(function);
                let entry = struct_function(
                    &mut Builder::new(ir, Position::End(block), span),
                    function,
                    side,
                    ty,
                    &inputs.leaves,
                );
                Body::new(ir, self, circuit, side, entry, span)
                    .write_struct_function(ty, &holders, is_member);
                ir.path(&[name, function])
            });
        Instance { ty, compute, constrain, inputs, outputs: circuit.ports(Role::Output) }
    }
}

/// The texts of a `log`, with a unit where a value goes.
pub fn log_format(ir: &mut Ir, items: &[LogItem]) -> Attr {
    let part = |item: &LogItem| match *item {
        LogItem::Text(text) => ir.attr(AttrKind::String { text, ty: None }),
        LogItem::Value(_) => Attr::UNIT,
    };
    let parts = items.iter().map(part).collect();
    ir.attr(AttrKind::Array(parts))
}

/// `list` is the type of an array of the values.
pub fn log(at: &mut Builder<'_>, format: Attr, values: &[llzk_ir::Value], list: Type) -> OpId {
    let op = array::New::of(at, values, list).id();
    at.ir.set_discardable_attr(op, LOG, Some(format));
    op
}

fn dims_of(ir: &Ir, array: Type) -> Dims {
    let TypeKind::Array { dims, .. } = &ir[array] else { return Dims::new() };
    dims.iter().filter_map(|&size| ir.integer(size)?.try_into().ok()).collect()
}

fn array_of(ir: &mut Ir, dims: &[u32], element: Type) -> Type {
    ir.array_type(&dims.iter().map(|&size| size as usize).collect::<Vec<_>>(), element)
}

/// Starts `@compute` or `@constrain`, and gives its block.
fn struct_function(
    builder: &mut Builder<'_>,
    name: Name,
    side: Side,
    own: Type,
    inputs: &[Leaf],
) -> BlockId {
    let ir = &mut *builder.ir;
    let (mut types, mut attrs) = match side {
        Side::Compute => (Vec::new(), Vec::new()),
        Side::Constrain => (vec![own], vec![ir.dictionary(Vec::new())]),
    };
    for input in inputs {
        let mut entries = vec![(
            ir.name(function::ARG_NAME),
            ir.attr(AttrKind::String { text: input.name, ty: None }),
        )];
        entries.extend(input.is_public.then(|| (ir.name(PUB), Attr::UNIT)));
        types.push(input.ty);
        attrs.push(ir.dictionary(entries));
    }
    let attrs = (!inputs.is_empty()).then(|| ir.attr(AttrKind::Array(attrs.into())));
    let (results, flags): (&[Type], &[&str]) = match side {
        Side::Compute => (&[own], &[function::ALLOW_WITNESS, function::ALLOW_NON_NATIVE]),
        Side::Constrain => (&[], &[function::ALLOW_CONSTRAINT]),
    };
    let function = declare(builder, name, &types, results, attrs, flags);
    builder.ir.add_block(function.body(builder.ir), &types)
}

/// Writes a function that has no block yet.
pub fn declare(
    builder: &mut Builder<'_>,
    name: Name,
    inputs: &[Type],
    results: &[Type],
    attrs: Option<Attr>,
    flags: &[&str],
) -> FuncDef {
    let ty = builder.ir.function_type(inputs, results);
    let function = FuncDef::build(builder, name, ty, attrs, None);
    let ir = &mut *builder.ir;
    flags.iter().for_each(|flag| ir.set_discardable_attr(function.id(), flag, Some(Attr::UNIT)));
    function
}
