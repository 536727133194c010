//! The `smt` dialect: the commands and terms of SMT-LIB.

mod bits;
mod numbers;
mod properties;
mod syntax;
mod verify;

use llzk_ir::{Attr, Ir, Name, SmtSort, Type, TypeKind, op};

pub use self::bits::*;
pub use self::numbers::*;
pub use self::properties::{Count, Keyword, Numeral, Truth, atom_flaw};
use crate::checks;
use crate::type_rules::{ANY, NOT_SMT, SMT_ARRAY, SMT_BOOL, SMT_FUNCTION, SMT_TERM, SMT_VALUE};

/// On a `func.call`: a string that the names of the callee's declarations start with.
pub const PREFIX: &str = "smt.prefix";

op! {
    /// A script: the commands that one solver runs.
    ///
    /// ```mlir
    /// smt.solver() : () -> () {
    ///   smt.set_logic "QF_LIA"
    ///   %x = smt.declare_fun "x" : !smt.int
    ///   %zero = smt.int.constant 0
    ///   %negative = smt.int.cmp lt %x, %zero
    ///   smt.assert %negative
    ///   smt.check sat {} unknown {} unsat {}
    /// }
    /// ```
    Solver = "smt.solver" {
        operands: [inputs: [NOT_SMT]],
        results: [results: [NOT_SMT]],
        regions: [body],
        traits: [Isolated],
        implicit_end: Yield,
        syntax: "($inputs) attr-dict : functional-type($inputs, $results) $body",
        verify: verify::solver,
    }

    /// `set-logic`.
    SetLogic = "smt.set_logic" {
        properties: [logic "logic": Name],
        parents: [Solver],
        syntax: " $logic attr-dict",
    }

    /// `set-info`. The value is a string, a number, a truth value, a keyword, a symbol or a list.
    ///
    /// ```mlir
    /// smt.solver() : () -> () {
    ///   smt.set_info ":status" unsat
    ///   smt.set_info ":notes" (:round -3 "last" true)
    /// }
    /// ```
    SetInfo = "smt.set_info" {
        properties: [key "key": Keyword, value "value": Attr],
        syntax: " custom(info) attr-dict" using [syntax::INFO],
        verify: verify::info,
    }

    /// A new symbol. Two of them are distinct, even under one name.
    DeclareFun = "smt.declare_fun" {
        properties: [name "namePrefix": Option<Name>],
        results: [result: SMT_VALUE],
        syntax: " custom(name) attr-dict : type($result)" using [syntax::NAME],
        result_name: syntax::declared_name,
    }

    /// `assert`.
    Assert = "smt.assert" {
        operands: [input: SMT_BOOL],
        syntax: " $input attr-dict",
    }

    /// `reset`.
    Reset = "smt.reset" {
        syntax: " attr-dict",
    }

    /// `push`.
    Push = "smt.push" {
        properties: [count "count": Count],
        syntax: " custom(count) attr-dict" using [syntax::COUNT],
    }

    /// `pop`.
    Pop = "smt.pop" {
        properties: [count "count": Count],
        syntax: " custom(count) attr-dict" using [syntax::COUNT],
    }

    /// `check-sat`, and then the region for its answer.
    Check = "smt.check" {
        results: [results: [ANY]],
        regions: [sat, unknown, unsat],
        implicit_end: Yield,
        syntax: " attr-dict sat $sat unknown $unknown unsat $unsat(? -> type($results)?)",
        verify: verify::check,
    }

    /// Ends a region. The custom form leaves it out if it has no operands.
    Yield = "smt.yield" {
        operands: [values: [ANY]],
        traits: [Pure, Terminator],
        parents: [Solver, Check, ForAll, Exists],
        syntax: "(? $values : type($values)?) attr-dict",
    }

    /// `true` or `false`.
    Constant = "smt.constant" {
        properties: [value "value": Truth],
        inferred: SMT_BOOL = always_bool,
        traits: [Pure],
        syntax: " $value attr-dict",
        result_name: |ir, op, out| *out += &op.value(ir).0.to_string(),
    }

    /// A declared function at some arguments.
    ///
    /// ```mlir
    /// func.func @f(%g: !smt.func<(!smt.sort<"List"[!smt.int]>) !smt.bool>, %x: !smt.sort<"List"[!smt.int]>) {
    ///   %y = smt.apply_func %g(%x) : !smt.func<(!smt.sort<"List"[!smt.int]>) !smt.bool>
    ///   return
    /// }
    /// ```
    ApplyFunc = "smt.apply_func" {
        operands: [function: SMT_FUNCTION, args: [SMT_TERM]],
        inferred: SMT_TERM = first_operand_range,
        traits: [Pure],
        syntax: " $function($args) attr-dict : type($function)",
        verify: verify::application,
    }

    /// One of two values, by a condition.
    Ite = "smt.ite" {
        operands: [condition: SMT_BOOL, if_true: SMT_VALUE, if_false: SMT_VALUE],
        inferred: SMT_VALUE = |_, operands, _| operands.get(1).copied(),
        traits: [Pure],
        syntax: " $condition, $if_true, $if_false attr-dict : type($if_true, $if_false)",
        verify: |scope, op| {
            let ir = scope.ir;
            checks::same(scope, &[op.if_true(ir), op.if_false(ir), op.result(ir)])
        },
    }

    /// The element at an index.
    ///
    /// ```mlir
    /// func.func @f(%i: !smt.int, %x: !smt.bool) {
    ///   %all = smt.array.broadcast %x : !smt.array<[!smt.int -> !smt.bool]>
    ///   %new = smt.array.store %all[%i], %x : !smt.array<[!smt.int -> !smt.bool]>
    ///   %read = smt.array.select %new[%i] : !smt.array<[!smt.int -> !smt.bool]>
    ///   return
    /// }
    /// ```
    Select = "smt.array.select" {
        operands: [array: SMT_ARRAY, index: SMT_VALUE],
        inferred: SMT_VALUE = first_operand_range,
        traits: [Pure],
        syntax: " $array[$index] attr-dict : type($array)",
        verify: verify::application,
    }

    /// The array with one element replaced.
    Store = "smt.array.store" {
        operands: [array: SMT_ARRAY, index: SMT_VALUE, value: SMT_VALUE],
        inferred: SMT_ARRAY = crate::type_rules::first_operand_type,
        traits: [Pure],
        syntax: " $array[$index], $value attr-dict : type($array)",
        verify: verify::store,
    }

    /// The array that has one value everywhere.
    Broadcast = "smt.array.broadcast" {
        operands: [value: SMT_VALUE],
        results: [result: SMT_ARRAY],
        traits: [Pure],
        syntax: " $value attr-dict : type($result)",
        verify: verify::broadcast,
    }
}

/// Declares pure ops in families that share their operands, result, syntax and rule.
macro_rules! terms {
    ($(
        $operands:tt -> $result:ident = $infer:expr, $syntax:literal $directives:tt, $verify:expr => {
            $(#[doc = $doc:literal] $view:ident = $name:literal;)+
        }
    )+) => {$($(
        llzk_ir::op! {
            #[doc = $doc]
            $view = $name {
                operands: $operands,
                inferred: $result = $infer,
                traits: [Pure],
                syntax: $syntax using $directives,
                verify: $verify,
            }
        }
    )+)+};
}
use terms;

terms! {
    [inputs: [SMT_TERM]] -> SMT_BOOL = always_bool,
    " $inputs attr-dict custom(type)" [syntax::SHARED_TYPE], verify::comparison => {
        /// Whether two or more values are all equal.
        Eq = "smt.eq";
        /// Whether two or more values all differ.
        Distinct = "smt.distinct";
    }
    [input: SMT_BOOL] -> SMT_BOOL = always_bool, " $input attr-dict" [], |_, _| Ok(()) => {
        /// The opposite.
        Not = "smt.not";
    }
    [inputs: [SMT_BOOL]] -> SMT_BOOL = always_bool, " $inputs attr-dict" [], |_, _| Ok(()) => {
        /// Whether all hold.
        And = "smt.and";
        /// Whether any holds.
        Or = "smt.or";
        /// Whether an odd number hold.
        Xor = "smt.xor";
    }
    [lhs: SMT_BOOL, rhs: SMT_BOOL] -> SMT_BOOL = always_bool,
    " $lhs, $rhs attr-dict" [], |_, _| Ok(()) => {
        /// Whether `rhs` holds if `lhs` does.
        Implies = "smt.implies";
    }
}

macro_rules! quantifiers {
    ($($(#[doc = $doc:literal])* $view:ident = $name:literal;)+) => {$(
        op! {
            $(#[doc = $doc])*
            $view = $name {
                properties: [
                    weight "weight": Option<Count> = "0 : i32",
                    no_pattern "noPattern": bool,
                    names "boundVarNames": Option<Vec<Name>>,
                ],
                inferred: SMT_BOOL = always_bool,
                regions: [body, patterns],
                traits: [RepeatsLastRegion],
                implicit_end: Yield,
                syntax: " custom(binder) attr-dict-with-keyword $body(? patterns $patterns?)" using [syntax::BINDER],
                verify: |scope, op| verify::quantifier(scope, ForAll(op.0)),
            }
        }
    )+};
}

quantifiers! {
    /// Whether the body holds for all values of its arguments. Each region after `patterns` yields
    /// terms that make a solver try those values.
    ///
    /// ```mlir
    /// func.func @f(%g: !smt.func<(!smt.int) !smt.bool>) {
    ///   %always = smt.forall ["x"] weight 2 {
    ///   ^bb0(%x: !smt.int):
    ///     %holds = smt.apply_func %g(%x) : !smt.func<(!smt.int) !smt.bool>
    ///     smt.yield %holds : !smt.bool
    ///   } patterns {
    ///   ^bb0(%x: !smt.int):
    ///     %term = smt.apply_func %g(%x) : !smt.func<(!smt.int) !smt.bool>
    ///     smt.yield %term : !smt.bool
    ///   }
    ///   return
    /// }
    /// ```
    ForAll = "smt.forall";
    /// Whether the body holds for some values of its arguments.
    Exists = "smt.exists";
}

/// The sort that a type stands for, if it is one of this dialect.
pub fn sort(ir: &Ir, ty: Type) -> Option<&SmtSort> {
    if let TypeKind::Smt(sort) = &ir[ty] { Some(sort) } else { None }
}

/// What a function or an array takes, and what it gives.
fn mapping(ir: &Ir, ty: Type) -> Option<(&[Type], Type)> {
    match sort(ir, ty)? {
        SmtSort::Function { domain, range } => Some((domain, *range)),
        SmtSort::Array { domain, range } => Some((std::slice::from_ref(domain), *range)),
        _ => None,
    }
}

fn first_operand_range(ir: &mut Ir, operands: &[Type], _: &[Option<Attr>]) -> Option<Type> {
    Some(mapping(ir, *operands.first()?)?.1)
}

fn always_bool(ir: &mut Ir, _: &[Type], _: &[Option<Attr>]) -> Option<Type> {
    Some(ir.ty(TypeKind::Smt(SmtSort::Bool)))
}

fn always_int(ir: &mut Ir, _: &[Type], _: &[Option<Attr>]) -> Option<Type> {
    Some(ir.ty(TypeKind::Smt(SmtSort::Int)))
}
