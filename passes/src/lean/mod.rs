//! The way to zkLean, and back.
//!
//! Straight-line constraints over scalars go op by op, which keeps them as their author wrote them.
//! Any other circuit is written from its rows. Witness code does not take part.

mod back;
mod direct;
mod rows;

use llzk_dialects::builtin::Module;
use llzk_dialects::func::Func;
use llzk_dialects::llzk;
use llzk_ir::{Attr, AttrKind, BlockId, Builder, Ir, Name, OpId, OpView, Position, Type, Verdict};

pub use self::back::FromZkLean;
use crate::lower::separate_products;
use crate::r1cs::mains;
use crate::{Context, pass};

pass! {
    /// Lowers the constraints to the zkLean dialects.
    ///
    /// Each struct becomes a structure, and each function that may constrain a function. If zkLean
    /// cannot express some op, each instance under main becomes a function of the rows that
    /// `llzk build -O0` gives it. Main is `llzk.main`, or the only struct; without one, such an op is refused.
    ToZkLean = "convert-llzk-to-zklean" {
        /// Whether to write the rows even if each op can be expressed.
        rows "rows": bool = false,
    }
    run: |options, context| lower(options, context).map_err(|error| vec![error])
}

fn lower(options: &ToZkLean, context: &mut Context<'_>) -> Verdict {
    separate_products(context.ir, context.module.id())?;
    let symbols = context.symbols();
    let (ir, module) = (&mut *context.ir, context.module);
    let block = scratch_block(ir, module);
    let refusal = (!options.rows).then(|| direct::lower(ir, &symbols, module, block).err());
    let block = match refusal {
        Some(None) => block,
        refusal => {
            let main = <[Type; 1]>::try_from(mains(ir, module)).ok().map(|[main]| main);
            if let Some(refusal) = refusal.flatten().filter(|_| main.is_none()) {
                return Err(refusal);
            }
            let block = scratch_block(ir, module);
            context.warnings.extend(rows::lower(ir, module, main, context.limits, block)?);
            block
        }
    };
    ir.set_discardable_attr(module.id(), llzk::MAIN, None);
    replace_contents(ir, module, "ZKLean", block);
    Ok(())
}

/// A block outside the IR, for what will replace the module's contents if all goes well.
fn scratch_block(ir: &mut Ir, module: Module) -> BlockId {
    let span = ir.span(module.id());
    Module::build_root(&mut Builder::new(ir, Position::Detached, span), None).block(ir)
}

fn replace_contents(ir: &mut Ir, module: Module, name: &str, block: BlockId) {
    let [old, new] = [module.block(ir), block].map(|it| ir.ops(it).collect::<Vec<OpId>>());
    old.into_iter().for_each(|op| ir.detach(op));
    for op in new {
        ir.detach(op);
        ir.insert(op, module.block(ir), None);
    }
    let name = ir.name(name);
    ir.set(module.id(), "sym_name", name);
}

/// An argument of a function, with its dictionary of attributes.
#[derive(Clone, Copy)]
struct Parameter {
    ty: Type,
    attributes: Option<Attr>,
}

impl Parameter {
    /// Those of a function with this type and these `arg_attrs`.
    fn all(ir: &Ir, ty: Type, attributes: Option<Attr>) -> Vec<Self> {
        let attributes = attributes.map_or(&[][..], |all| ir.elements(all));
        let inputs = ir.signature(ty).0.iter().enumerate();
        inputs.map(|(at, &ty)| Self { ty, attributes: attributes.get(at).copied() }).collect()
    }

    /// The type of a function that takes them, and its `arg_attrs`.
    fn signature(ir: &mut Ir, all: &[Self], results: &[Type]) -> (Type, Option<Attr>) {
        let (types, empty) =
            (Vec::from_iter(all.iter().map(|it| it.ty)), ir.dictionary(Vec::new()));
        let attributes: Box<[Attr]> = all.iter().map(|it| it.attributes.unwrap_or(empty)).collect();
        let has_any = attributes.iter().any(|&own| own != empty);
        (ir.function_type(&types, results), has_any.then(|| ir.attr(AttrKind::Array(attributes))))
    }
}

/// Builds a function without results, and gives its empty block.
fn function(at: &mut Builder<'_>, name: Name, parameters: &[Parameter]) -> (Func, BlockId) {
    let (ty, attributes) = Parameter::signature(at.ir, parameters, &[]);
    let (function, inputs) =
        (Func::build(at, name, ty, attributes, None), at.ir.signature(ty).0.to_vec());
    (function, at.ir.add_block(function.body(at.ir), &inputs))
}
