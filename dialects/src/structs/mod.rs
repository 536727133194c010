//! The `struct` dialect: circuit components.

pub(crate) mod verify;

use llzk_ir::{Attr, Builder, Ir, Name, OpView, Path, Sizes, Type, Value, op};

use crate::builtin::Module;
use crate::map_operands::MAPS;
use crate::poly::Template;
use crate::type_rules::{INDEX, STRUCT, VALUE};

use crate::function::FuncDef;

/// On a struct's function: a pass made it from the others.
pub const DERIVED: &str = "llzk.derived";

op! {
    /// A component: its members, `@compute` for their values and `@constrain` for their constraints.
    ///
    /// ```mlir
    /// struct.def @Copy {
    ///   struct.member @out : !felt.type {llzk.pub}
    ///   function.def @compute(%in: !felt.type) -> !struct.type<@Copy> {
    ///     %self = struct.new : <@Copy>
    ///     struct.writem %self[@out] = %in : <@Copy>, !felt.type
    ///     function.return %self : !struct.type<@Copy>
    ///   }
    ///   function.def @constrain(%self: !struct.type<@Copy>, %in: !felt.type) {
    ///     %out = struct.readm %self[@out] : <@Copy>, !felt.type
    ///     constrain.eq %out, %in : !felt.type
    ///     function.return
    ///   }
    /// }
    /// ```
    StructDef = "struct.def" {
        properties: [name "sym_name": Name],
        regions: [body],
        traits: [Symbol, SymbolTable, Isolated, NoTerminator],
        parents: [Module, Template],
        syntax: " @$name $body attr-dict",
        verify: verify::definition,
    }

    /// A signal or a subcomponent. With `llzk.pub` it is an output.
    Member = "struct.member" {
        properties: [name "sym_name": Name, ty "type": Type, column "column": bool, signal "signal": bool],
        traits: [Symbol, ResolvesTypes],
        parents: [StructDef],
        syntax: " @$name : $ty attr-dict",
        verify: verify::member,
    }

    /// A fresh instance whose members are unwritten.
    New = "struct.new" {
        results: [result: STRUCT],
        traits: [WitnessGen, ResolvesTypes],
        syntax: " : type($result) attr-dict",
        result_name: |_, _, out| out.push_str("self"),
        verify: verify::new,
    }

    /// A copy of a member. From outside the struct only public members can be read.
    Read = "struct.readm" {
        operands: [component: STRUCT, map_operands: [INDEX]],
        properties: [
            member "member_name": Path,
            table_offset "tableOffset": Option<Attr>,
            num_dims_per_map "numDimsPerMap": Sizes,
            map_group_sizes "mapOpGroupSizes": Sizes,
        ],
        results: [result: VALUE],
        traits: [ResolvesTypes],
        syntax: " $component[$member] custom(maps) : type($component), type($result) attr-dict" using [MAPS],
        verify: verify::read,
    }

    /// Stores a copy of the value in a member.
    Write = "struct.writem" {
        operands: [component: STRUCT, value: VALUE],
        properties: [member "member_name": Path],
        traits: [WitnessGen, ResolvesTypes],
        syntax: " $component[$member] = $value : type($component), type($value) attr-dict",
        verify: verify::write,
    }
}

impl StructDef {
    pub fn members(self, ir: &Ir) -> impl Iterator<Item = Member> {
        ir.children(self.id()).filter_map(|op| ir.cast(op))
    }

    /// The function with one of the names in [`crate::function`].
    pub fn function(self, ir: &Ir, name: &str) -> Option<FuncDef> {
        let mut functions = ir.children(self.id()).filter_map(|op| ir.cast::<FuncDef>(op));
        functions.find(|function| &ir[function.name(ir)] == name)
    }
}

impl Member {
    pub fn is_public(self, ir: &Ir) -> bool {
        ir.discardable_attr(self.id(), crate::llzk::PUB).is_some()
    }
}

impl Read {
    /// Builds a read with no table offset.
    pub fn of(builder: &mut Builder<'_>, component: Value, member: Name, ty: Type) -> Self {
        let member = builder.ir.path(&[member]);
        Self::build(builder, component, &[], member, None, Sizes::new(), Sizes::new(), ty)
    }
}
