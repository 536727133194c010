//! The integer part of MLIR's `arith` dialect. `index` has 64 bits, and arithmetic wraps.

mod syntax;
mod verify;

use llzk_ir::{Attr, AttrKind, Ir, op};

use crate::directives::keyword_property;
use crate::type_rules::{ANY, I1, INTEGER, always_i1, first_operand_type, first_property_type};

op! {
    /// A constant integer.
    Constant = "arith.constant" {
        properties: [value "value": Attr],
        inferred: INTEGER = first_property_type,
        traits: [Pure, Constant],
        syntax: " attr-dict $value",
        result_name: syntax::constant_name,
        verify: verify::constant,
    }

    /// Compares two integers.
    ///
    /// ```mlir
    /// function.def @f(%a: index, %b: index) {
    ///   %less = arith.cmpi slt, %a, %b : index
    ///   function.return
    /// }
    /// ```
    CmpI = "arith.cmpi" {
        operands: [lhs: INTEGER, rhs: INTEGER],
        properties: [predicate "predicate": Predicate],
        inferred: I1 = always_i1,
        traits: [Pure],
        syntax: " custom(predicate), $lhs, $rhs attr-dict : type($lhs, $rhs)" using [Predicate::SYNTAX],
        verify: verify::comparison,
    }

    /// One of two values, by a condition.
    Select = "arith.select" {
        operands: [condition: I1, if_true: ANY, if_false: ANY],
        inferred: ANY = |_, operands, _| operands.get(1).copied(),
        traits: [Pure],
        syntax: " $condition, $if_true, $if_false attr-dict : type($if_true, $if_false)",
        verify: verify::select,
    }
}

macro_rules! binary {
    ($properties:tt $syntax:literal $directives:tt $($(#[doc = $doc:literal])* $view:ident = $name:literal $($trait:ident)*;)+) => {$(
        op! {
            $(#[doc = $doc])*
            $view = $name {
                operands: [lhs: INTEGER, rhs: INTEGER],
                properties: $properties,
                inferred: INTEGER = first_operand_type,
                traits: [Pure $(, $trait)*],
                syntax: $syntax using $directives,
                verify: crate::checks::all_same,
            }
        }
    )+};
}

binary! {
    [overflow_flags "overflowFlags": Option<Attr> = "#arith.overflow<none>"]
    " $lhs, $rhs custom(overflow) attr-dict : type($lhs, $rhs)" [syntax::OVERFLOW]
    /// The sum.
    ///
    /// ```mlir
    /// function.def @f(%a: index) {
    ///   %sum = arith.addi %a, %a overflow<nsw> : index
    ///   function.return
    /// }
    /// ```
    AddI = "arith.addi" Commutative;
    /// The difference.
    SubI = "arith.subi";
    /// The product.
    MulI = "arith.muli" Commutative;
    /// Shifts left.
    ShLI = "arith.shli";
}

binary! {
    []
    " $lhs, $rhs attr-dict : type($lhs, $rhs)" []
    /// The unsigned quotient, rounded down.
    DivUI = "arith.divui" RestrictsDivisor;
    /// The signed quotient, rounded towards zero.
    DivSI = "arith.divsi" RestrictsDivisor;
    /// The unsigned quotient, rounded up.
    CeilDivUI = "arith.ceildivui" RestrictsDivisor;
    /// The signed quotient, rounded up.
    CeilDivSI = "arith.ceildivsi" RestrictsDivisor;
    /// The signed quotient, rounded down.
    FloorDivSI = "arith.floordivsi" RestrictsDivisor;
    /// The remainder of `arith.divui`.
    RemUI = "arith.remui" RestrictsDivisor;
    /// The remainder of `arith.divsi`.
    RemSI = "arith.remsi" RestrictsDivisor;
    /// The bitwise and.
    AndI = "arith.andi" Commutative;
    /// The bitwise or.
    OrI = "arith.ori" Commutative;
    /// The bitwise exclusive or.
    XOrI = "arith.xori" Commutative;
    /// Shifts right, filling with zeros.
    ShRUI = "arith.shrui";
    /// Shifts right, filling with the sign.
    ShRSI = "arith.shrsi";
    /// The unsigned minimum.
    MinUI = "arith.minui" Commutative;
    /// The signed minimum.
    MinSI = "arith.minsi" Commutative;
    /// The unsigned maximum.
    MaxUI = "arith.maxui" Commutative;
    /// The signed maximum.
    MaxSI = "arith.maxsi" Commutative;
}

macro_rules! casts {
    ($($(#[doc = $doc:literal])* $view:ident = $name:literal;)+) => {$(
        op! {
            $(#[doc = $doc])*
            $view = $name {
                operands: [input: INTEGER],
                results: [result: INTEGER],
                traits: [Pure],
                syntax: " $input attr-dict : type($input) to type($result)",
                verify: verify::cast,
            }
        }
    )+};
}

casts! {
    /// To or from `index`, extending the sign.
    IndexCast = "arith.index_cast";
    /// To or from `index`, extending with zeros.
    IndexCastUI = "arith.index_castui";
    /// Widens, extending the sign.
    ExtSI = "arith.extsi";
    /// Widens, extending with zeros.
    ExtUI = "arith.extui";
    /// Narrows, keeping the low bits.
    TruncI = "arith.trunci";
}

/// `#arith.overflow<...>`: promises that signed, or unsigned, arithmetic does not wrap.
pub fn overflow_flags(ir: &mut Ir, signed: bool, unsigned: bool) -> Attr {
    let flags = ["none", "nsw", "nuw", "nsw, nuw"][usize::from(signed) + 2 * usize::from(unsigned)];
    let text = ir.name(&format!("arith.overflow<{flags}>"));
    ir.attr(AttrKind::Marker(text))
}

keyword_property! {
    /// How `arith.cmpi` compares.
    Predicate = "predicate" {
        Eq = "eq", Ne = "ne", Slt = "slt", Sle = "sle", Sgt = "sgt", Sge = "sge",
        Ult = "ult", Ule = "ule", Ugt = "ugt", Uge = "uge",
    }
}
