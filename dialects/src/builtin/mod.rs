//! The `builtin` dialect: modules.

mod verify;

use llzk_ir::{Attr, BlockId, Builder, Ir, Name, OpView, op};

use crate::type_rules::ANY;

op! {
    /// A symbol table of structs, functions, templates, globals and other modules.
    Module = "builtin.module" {
        properties: [name "sym_name": Option<Name>, visibility "sym_visibility": Option<Name>],
        regions: [body],
        traits: [Symbol, SymbolTable, Isolated, NoTerminator],
        syntax: "(? @$name?) attr-dict-with-keyword $body",
        verify: verify::module,
    }

    /// Stands between types that a conversion has not yet reconciled.
    UnrealizedCast = "builtin.unrealized_conversion_cast" {
        operands: [inputs: [ANY]],
        results: [outputs: [ANY]],
        traits: [Pure],
        syntax: "(? $inputs : type($inputs)?) to type($outputs) attr-dict",
    }
}

impl Module {
    /// Builds an empty root module, marked with the language that it comes from.
    pub fn build_root(builder: &mut Builder<'_>, language: Option<&str>) -> Self {
        let module = Self::build(builder, None, None);
        let ir = &mut *builder.ir;
        ir.add_block(module.body(ir), &[]);
        let language = language.map_or(Attr::UNIT, |language| ir.string_attr(language));
        ir.set_discardable_attr(module.id(), crate::llzk::LANG, Some(language));
        module
    }

    pub fn block(self, ir: &Ir) -> BlockId {
        ir.blocks(self.body(ir))[0]
    }
}
