//! The `function` dialect: definitions, calls and returns.

mod call;
pub(crate) mod syntax;
pub(crate) mod verify;
pub(crate) mod verify_call;

use llzk_ir::{Attr, Ir, Name, OpView, Path, Property, Sizes, Type, Value, op};

use crate::builtin::Module;
use crate::map_operands::MAPS;
use crate::poly::Template;
use crate::type_rules::{INDEX, VALUE};

use crate::structs::StructDef;

/// The struct function that gives the members their values.
pub const COMPUTE: &str = "compute";
/// The struct function that constrains the members.
pub const CONSTRAIN: &str = "constrain";
/// The struct function that does both at once.
pub const PRODUCT: &str = "product";

pub const ALLOW_WITNESS: &str = "function.allow_witness";
pub const ALLOW_CONSTRAINT: &str = "function.allow_constraint";
pub const ALLOW_NON_NATIVE: &str = "function.allow_non_native_field_ops";
pub const PERMISSIONS: [&str; 3] = [ALLOW_WITNESS, ALLOW_CONSTRAINT, ALLOW_NON_NATIVE];
/// On an argument: its name in the source language, and in input files.
pub const ARG_NAME: &str = "function.arg_name";
/// On a result: its name in the source language.
pub const RES_NAME: &str = "function.res_name";
/// On a symbol: `public`, `private` or `nested`. A function without a body cannot be public.
pub const VISIBILITY: &str = "sym_visibility";

op! {
    /// A function. Without a body it is only declared.
    ///
    /// ```mlir
    /// function.def private @hash(!felt.type {function.arg_name = "x"}) -> !felt.type
    /// ```
    FuncDef = "function.def" {
        properties: [
            name "sym_name": Name,
            ty "function_type": Type,
            arg_attrs "arg_attrs": Option<Attr>,
            res_attrs "res_attrs": Option<Attr>,
        ],
        regions: [body],
        traits: [Symbol, Isolated, MultiBlock, ResolvesTypes],
        parents: [Module, StructDef, Template],
        syntax: " custom(visibility) @$name custom(signature) attr-dict-with-keyword(? $body?)" using [syntax::VISIBILITY, syntax::SIGNATURE],
        verify: verify::definition,
    }

    /// Leaves the function with its results.
    Return = "function.return" {
        operands: [values: [VALUE]],
        traits: [Pure, Terminator],
        parents: [FuncDef],
        syntax: " attr-dict(? $values : type($values)?)",
        verify: verify::returned,
    }

    /// Calls the function at a path from the root module, with copies of the arguments.
    ///
    /// Template arguments bind the parameters that the signature does not. Map operands
    /// instantiate the affine maps in the struct type that a `@compute` returns.
    ///
    /// ```mlir
    /// poly.template @T {
    ///   poly.param @N : index
    ///   function.def private @zero() -> !felt.type
    /// }
    /// function.def @f() {
    ///   %zero = function.call @T::@zero<[3]>() : () -> !felt.type
    ///   function.return
    /// }
    /// ```
    Call = "function.call" {
        operands: [args: [VALUE], map_operands: [INDEX]],
        properties: [
            callee "callee": Path,
            template_args "templateParams": Option<Attr>,
            num_dims_per_map "numDimsPerMap": Sizes,
            map_group_sizes "mapOpGroupSizes": Sizes,
        ],
        results: [results: [VALUE]],
        traits: [ResolvesTypes],
        syntax: " $callee custom(template_args)($args) custom(maps) : functional-type($args, $results)  attr-dict" using [syntax::TEMPLATE_ARGS, MAPS],
        verify: verify_call::call,
    }
}

impl FuncDef {
    /// The struct that this function is part of.
    pub fn parent_struct(self, ir: &Ir) -> Option<StructDef> {
        ir.cast(ir.parent(self.id())?)
    }

    /// Whether this is a struct's function with the given name, such as [`COMPUTE`].
    pub fn is_struct_function(self, ir: &Ir, name: &str) -> bool {
        &ir[self.name(ir)] == name && self.parent_struct(ir).is_some()
    }

    /// Whether the function has a permission, such as [`ALLOW_WITNESS`]. The name of a struct's
    /// function decides whether it may make witnesses and constraints.
    pub fn allows(self, ir: &Ir, permission: &str) -> bool {
        match (self.parent_struct(ir).map(|_| &ir[self.name(ir)]), permission) {
            (Some(name @ (COMPUTE | CONSTRAIN | PRODUCT)), ALLOW_WITNESS) => name != CONSTRAIN,
            (Some(name @ (COMPUTE | CONSTRAIN | PRODUCT)), ALLOW_CONSTRAINT) => name != COMPUTE,
            _ => ir.discardable_attr(self.id(), permission).is_some(),
        }
    }

    /// Makes the function's attributes say what [`Self::allows`] does.
    pub fn spell_out_permissions(self, ir: &mut Ir) {
        for permission in [ALLOW_WITNESS, ALLOW_CONSTRAINT] {
            let allowed = self.allows(ir, permission);
            ir.set_discardable_attr(self.id(), permission, allowed.then_some(Attr::UNIT));
        }
    }

    /// The instance that a struct's function works on: what `@compute` and `@product` return, and
    /// the first argument of `@constrain`.
    pub fn self_value(self, ir: &Ir) -> Option<Value> {
        self.parent_struct(ir)?;
        let blocks = ir.blocks(self.body(ir));
        let values = match &ir[self.name(ir)] {
            CONSTRAIN => ir.arguments(*blocks.first()?),
            _ => ir.cast::<Return>(ir.last_op(*blocks.last()?)?)?.values(ir),
        };
        values.first().copied()
    }

    pub fn arg_attr(self, ir: &Ir, position: usize, key: &str) -> Option<Attr> {
        ir.lookup(*ir.elements(self.arg_attrs(ir)?).get(position)?, key)
    }

    pub fn arg_name(self, ir: &Ir, position: usize) -> Option<Name> {
        Name::read(ir, self.arg_attr(ir, position, ARG_NAME))
    }

    pub fn arg_is_public(self, ir: &Ir, position: usize) -> bool {
        self.arg_attr(ir, position, crate::llzk::PUB).is_some()
    }
}
