//! The three dialects of zkLean, a Lean library for proofs about circuits: `ZKExpr` for
//! polynomials, `ZKBuilder` for constraints, and `ZKLeanLean` for Lean's structures and calls. Their
//! functions are [`func`](crate::func) ops.

use llzk_ir::{Attr, Ir, Name, OpView, Path, Scope, Type, TypeKind, Verdict, op, require};

use crate::builtin::Module;
use crate::checks;
use crate::type_rules::{ANY, FELT, LEAN_STRUCT, ZK_EXPR, ZK_STATE};

/// On a `ZKBuilder.AllocWitness`: the name of its signal in the source.
pub const SIGNAL: &str = "llzk.signal";
/// On a function: it states the rows of an instance. Its structure, if any, has the circuit's outputs.
pub const ROWS: &str = "llzk.rows";
/// The callee that stands for `bool.cmp`, up to its predicate.
pub const COMPARE: &str = "bool.cmp_";
/// The callee that stands for `cast.tofelt`.
pub const TO_FELT: &str = "cast.tofelt";

op! {
    /// A Lean structure of expressions.
    ///
    /// ```mlir
    /// ZKLeanLean.structure @Square {
    ///   ZKLeanLean.member @out : !ZKExpr.zkexpr
    /// }
    /// func.func @Square__constrain(%self: !ZKLeanLean.type<@Square>, %x: !felt.type) {
    ///   %out = ZKLeanLean.accessor %self[@out] : <@Square>, !ZKExpr.zkexpr
    ///   %side = ZKExpr.Literal %x
    ///   %area = ZKExpr.Mul %side %side
    ///   %state = ZKBuilder.ConstrainEq %out %area
    ///   return
    /// }
    /// ```
    Structure = "ZKLeanLean.structure" {
        properties: [name "sym_name": Name],
        regions: [body],
        traits: [Symbol, SymbolTable, Isolated, NoTerminator],
        parents: [Module],
        syntax: " @$name $body attr-dict",
        verify: structure,
    }

    /// A field of a structure.
    Member = "ZKLeanLean.member" {
        properties: [name "sym_name": Name, ty "type": Type],
        traits: [Symbol],
        parents: [Structure],
        syntax: " @$name : $ty attr-dict",
        verify: |scope, op| checks::obeys(scope, "its type", op.ty(scope.ir), ZK_EXPR),
    }

    /// Reads a field of a structure.
    Accessor = "ZKLeanLean.accessor" {
        operands: [component: LEAN_STRUCT],
        properties: [member "member_name": Path],
        results: [result: ZK_EXPR],
        traits: [Pure],
        syntax: " $component[$member] : type($component), type($result) attr-dict",
    }

    /// Runs a Lean function, which may add constraints. It need not be defined in the module.
    Call = "ZKLeanLean.call" {
        operands: [args: [ANY]],
        properties: [callee "callee": Path],
        results: [results: [ANY]],
        syntax: " $callee($args) : functional-type($args, $results) attr-dict",
    }

    /// A field element as an expression.
    Literal = "ZKExpr.Literal" {
        operands: [value: FELT],
        inferred: ZK_EXPR = always_expression,
        traits: [Pure],
        syntax: " $value attr-dict",
    }

    /// The additive inverse.
    Neg = "ZKExpr.Neg" {
        operands: [value: ZK_EXPR],
        inferred: ZK_EXPR = always_expression,
        traits: [Pure],
        syntax: " $value attr-dict",
    }

    /// A new value that the prover chooses.
    AllocWitness = "ZKBuilder.AllocWitness" {
        inferred: ZK_EXPR = always_expression,
        syntax: " attr-dict",
    }

    /// Constrains both sides to be equal.
    ConstrainEq = "ZKBuilder.ConstrainEq" {
        operands: [lhs: ZK_EXPR, rhs: ZK_EXPR],
        inferred: ZK_STATE = always_state,
        syntax: " $lhs $rhs attr-dict",
    }

    /// Constrains `a·b` to be `c`.
    ConstrainR1cs = "ZKBuilder.ConstrainR1CS" {
        operands: [a: ZK_EXPR, b: ZK_EXPR, c: ZK_EXPR],
        inferred: ZK_STATE = always_state,
        syntax: " $a $b $c attr-dict",
    }
}

macro_rules! binary {
    ($(#[doc = $doc:literal] $view:ident = $name:literal;)+) => {$(
        op! {
            #[doc = $doc]
            $view = $name {
                operands: [lhs: ZK_EXPR, rhs: ZK_EXPR],
                inferred: ZK_EXPR = always_expression,
                traits: [Pure],
                syntax: " $lhs $rhs attr-dict",
            }
        }
    )+};
}

binary! {
    /// The sum.
    Add = "ZKExpr.Add";
    /// The difference.
    Sub = "ZKExpr.Sub";
    /// The product.
    Mul = "ZKExpr.Mul";
}

impl Structure {
    pub fn members(self, ir: &Ir) -> impl Iterator<Item = Member> {
        ir.children(self.id()).filter_map(|op| ir.cast(op))
    }
}

fn structure(scope: &Scope<'_>, op: Structure) -> Verdict {
    checks::no_arguments(scope, op)?;
    scope.ir.children(op.id()).try_for_each(|inner| {
        require!(scope, scope.ir.is::<Member>(inner), "holds only members"; inner => "this is none");
        Ok(())
    })
}

fn always_expression(ir: &mut Ir, _: &[Type], _: &[Option<Attr>]) -> Option<Type> {
    Some(ir.ty(TypeKind::ZkExpr))
}

fn always_state(ir: &mut Ir, _: &[Type], _: &[Option<Attr>]) -> Option<Type> {
    Some(ir.ty(TypeKind::ZkBuilderState))
}
