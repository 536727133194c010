//! The `poly` dialect: templates.

mod syntax;
mod verify;

use llzk_ir::{Attr, AttrKind, Ir, Name, OpId, OpView, Path, Type, TypeKind, op};

use crate::builtin::Module;
use crate::type_rules::{INDEX, SCALAR, VALUE, always_index, parameters};

/// On a partly instantiated template: the pieces of its name, between which arguments go.
pub const NAME_PATTERN: &str = "poly.name_pattern";

op! {
    /// Structs and functions that share parameters.
    ///
    /// ```mlir
    /// poly.template @T {
    ///   poly.param @N : index
    ///   poly.expr @Twice {
    ///     %n = poly.read_const @N : index
    ///     %twice = arith.addi %n, %n : index
    ///     poly.yield %twice : index
    ///   }
    ///   function.def private @f(!array.type<@N x i1>) -> !array.type<@Twice x i1>
    /// }
    /// ```
    Template = "poly.template" {
        properties: [name "sym_name": Name],
        regions: [body],
        traits: [Symbol, SymbolTable, Isolated, NoTerminator],
        parents: [Module],
        syntax: " @$name $body attr-dict",
        verify: verify::template,
    }

    /// A parameter of the template: a constant or a type. Arguments come in declaration order.
    Param = "poly.param" {
        properties: [name "sym_name": Name, ty "type_opt": Option<Type>],
        traits: [Symbol],
        parents: [Template],
        syntax: " @$name(? : $ty?) attr-dict",
        verify: verify::param,
    }

    /// A constant computed from the template's parameters, and used like one.
    Expr = "poly.expr" {
        properties: [name "sym_name": Name],
        regions: [body],
        traits: [Symbol, Isolated],
        parents: [Template],
        syntax: " @$name $body attr-dict",
        verify: verify::expr,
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
        verify: verify::read_const,
    }

    /// The same value under a type that unifies with its own.
    UnifiableCast = "poly.unifiable_cast" {
        operands: [input: VALUE],
        results: [result: VALUE],
        traits: [Pure],
        syntax: " $input : functional-type($input, $result) attr-dict",
        verify: crate::checks::all_unify,
    }

    /// Applies an affine map with one result.
    ///
    /// ```mlir
    /// function.def @f(%i: index, %n: index) {
    ///   %at = poly.applymap (%i)[%n] affine_map<(i)[n] -> (2 * i + n)>
    ///   function.return
    /// }
    /// ```
    ApplyMap = "poly.applymap" {
        operands: [map_operands: [INDEX]],
        properties: [map "map": Attr, num_dims "numDims": i64],
        inferred: INDEX = always_index,
        traits: [Pure],
        syntax: " custom(operands) $map attr-dict" using [syntax::OPERANDS],
        verify: verify::apply_map,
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

/// The type that a `poly.param` declares, or that a `poly.expr` yields.
pub fn binding_type(ir: &Ir, binding: OpId) -> Option<Type> {
    match ir.cast::<Expr>(binding) {
        Some(expr) => {
            let end = ir.cast::<Yield>(ir.last_op(ir.entry(expr.body(ir))?)?)?;
            Some(ir.type_of(end.value(ir)))
        }
        None => ir.cast::<Param>(binding)?.ty(ir),
    }
}

/// The type variable that `ty` is, or the plain symbols among its sizes or template arguments.
pub(crate) fn names_in(ir: &Ir, ty: Type) -> impl Iterator<Item = Name> {
    let variable = if let TypeKind::Var(name) = ir[ty] { Some(name) } else { None };
    parameters(ir, ty).iter().filter_map(|&attr| plain_symbol(ir, attr)).chain(variable)
}

pub(crate) fn plain_symbol(ir: &Ir, attr: Attr) -> Option<Name> {
    match ir[attr] {
        AttrKind::Symbol(path) if ir[path].len() == 1 => Some(ir.leaf(path)),
        _ => None,
    }
}
