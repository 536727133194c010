//! The `poly` dialect: templates.

use llzk_ir::{Attr, Ir, Name, OpId, OpView, Path, Type, op};

use crate::type_rules::{ANY, INDEX, always_index};

op! {
    /// Structs and functions that share parameters.
    Template = "poly.template" {
        properties: [name "sym_name": Name],
        regions: [body],
        traits: [Symbol, SymbolTable, Isolated],
    }

    /// A parameter of the template: a constant or a type. Arguments come in declaration order.
    Param = "poly.param" {
        properties: [name "sym_name": Name, ty "type_opt": Option<Type>],
        traits: [Symbol],
    }

    /// A constant computed from the template's parameters, and used like one.
    Expr = "poly.expr" {
        properties: [name "sym_name": Name],
        regions: [body],
        traits: [Symbol, Isolated],
    }

    /// Gives the value of a `poly.expr`.
    Yield = "poly.yield" {
        operands: [value: ANY],
        traits: [Terminator],
    }

    /// The value of a template parameter or expression.
    ReadConst = "poly.read_const" {
        properties: [name "const_name": Path],
        results: [result: ANY],
        traits: [Pure],
    }

    /// The same value under a type that unifies with its own.
    UnifiableCast = "poly.unifiable_cast" {
        operands: [input: ANY],
        results: [result: ANY],
        traits: [Pure],
    }

    /// Applies an affine map with one result.
    ApplyMap = "poly.applymap" {
        operands: [map_operands: [INDEX]],
        properties: [map "map": Attr, num_dims "numDims": i64],
        inferred: INDEX = always_index,
        traits: [Pure],
    }
}

impl Template {
    /// The template around `op`.
    pub fn enclosing(ir: &Ir, op: OpId) -> Option<Self> {
        ir.ancestors(op).find_map(|ancestor| ir.cast(ancestor))
    }

    pub fn params(self, ir: &Ir) -> impl Iterator<Item = Param> {
        ir.children(self.id()).filter_map(|op| ir.cast(op))
    }

    pub fn exprs(self, ir: &Ir) -> impl Iterator<Item = Expr> {
        ir.children(self.id()).filter_map(|op| ir.cast(op))
    }
}
