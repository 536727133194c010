//! The `poly` dialect: templates.

mod syntax;

use llzk_ir::{Attr, Ir, Name, OpId, OpView, Path, Type, op};

use crate::builtin::Module;
use crate::type_rules::{INDEX, SCALAR, VALUE, always_index};

op! {
    /// Structs and functions that share parameters.
    Template = "poly.template" {
        properties: [name "sym_name": Name],
        regions: [body],
        traits: [Symbol, SymbolTable, Isolated, NoTerminator],
        parents: [Module],
        syntax: " @$name $body attr-dict",
    }

    /// A parameter of the template: a constant or a type. Arguments come in declaration order.
    Param = "poly.param" {
        properties: [name "sym_name": Name, ty "type_opt": Option<Type>],
        traits: [Symbol],
        parents: [Template],
        syntax: " @$name(? : $ty?) attr-dict",
    }

    /// A constant computed from the template's parameters, and used like one.
    Expr = "poly.expr" {
        properties: [name "sym_name": Name],
        regions: [body],
        traits: [Symbol, Isolated],
        parents: [Template],
        syntax: " @$name $body attr-dict",
    }

    /// Gives the value of a `poly.expr`.
    Yield = "poly.yield" {
        operands: [value: SCALAR],
        traits: [Terminator],
        parents: [Expr],
        syntax: " $value : type($value) attr-dict",
    }

    /// The value of a template parameter or expression.
    ReadConst = "poly.read_const" {
        properties: [name "const_name": Path],
        results: [result: SCALAR],
        traits: [Pure, ResolvesTypes],
        syntax: " $name : type($result) attr-dict",
    }

    /// The same value under a type that unifies with its own.
    UnifiableCast = "poly.unifiable_cast" {
        operands: [input: VALUE],
        results: [result: VALUE],
        traits: [Pure],
        syntax: " $input : functional-type($input, $result) attr-dict",
    }

    /// Applies an affine map with one result.
    ApplyMap = "poly.applymap" {
        operands: [map_operands: [INDEX]],
        properties: [map "map": Attr, num_dims "numDims": i64],
        inferred: INDEX = always_index,
        traits: [Pure],
        syntax: " custom(operands) $map attr-dict" using [syntax::OPERANDS],
    }
}

impl Template {
    /// The template around `op`.
    pub fn enclosing(ir: &Ir, op: OpId) -> Option<Self> {
        ir.enclosing(op)
    }

    pub fn params(self, ir: &Ir) -> impl Iterator<Item = Param> {
        ir.children(self.id()).filter_map(|op| ir.cast(op))
    }

    pub fn exprs(self, ir: &Ir) -> impl Iterator<Item = Expr> {
        ir.children(self.id()).filter_map(|op| ir.cast(op))
    }
}
