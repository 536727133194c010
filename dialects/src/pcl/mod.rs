//! The `pcl` dialect: the constraint language of Picus. Its modules are [`func`](crate::func) ops.

use llzk_ir::{
    Attr, AttrKind, BigInt, Builder, Ir, Name, OpId, Property, Type, TypeKind, Value, op,
};

use crate::felt::VALUE_SYNTAX;
use crate::func::Func;
use crate::smt::Truth;
use crate::type_rules::{PCL_BOOL, PCL_FELT};

/// On a module: its field, as `#pcl.prime<7>`.
pub const PRIME: &str = "pcl.prime";

op! {
    /// A variable. Those of one name in a function are the same.
    ///
    /// ```mlir
    /// func.func @Double(%x: !pcl.felt) -> !pcl.felt {
    ///   %y = pcl.var "y" true
    ///   %two = pcl.const 2
    ///   %product = pcl.mul %x, %two
    ///   %same = pcl.eq %y, %product
    ///   pcl.assert %same
    ///   func.return %y : !pcl.felt
    /// }
    /// ```
    Var = "pcl.var" {
        properties: [name "name": Name, role "is_output": Role],
        inferred: PCL_FELT = always_felt,
        traits: [Pure, NoPropertyList],
        parents: [Func],
        syntax: " $name $role attr-dict",
    }

    /// A constant field element.
    Const = "pcl.const" {
        properties: [value "value": BigInt],
        inferred: PCL_FELT = always_felt,
        traits: [Pure, NoPropertyList],
        parents: [Func],
        syntax: " custom(value) attr-dict" using [VALUE_SYNTAX],
    }

    /// Tells Picus to take a value as determined by the inputs.
    AssumeDeterministic = "pcl.assume.deterministic" {
        operands: [value: PCL_FELT],
        parents: [Func],
        syntax: " $value attr-dict",
    }

    /// A constraint.
    Assert = "pcl.assert" {
        operands: [condition: PCL_BOOL],
        parents: [Func],
        syntax: " $condition attr-dict",
    }

    /// A claim for Picus to prove from the constraints.
    PostCondition = "pcl.post_cond" {
        operands: [condition: PCL_BOOL],
        parents: [Func],
        syntax: " $condition attr-dict",
    }
}

macro_rules! terms {
    ($(
        $operands:tt -> $result:ident = $infer:ident, $syntax:literal {
            $(#[doc = $doc:literal] $view:ident = $name:literal;)+
        }
    )+) => {$($(
        op! {
            #[doc = $doc]
            $view = $name {
                operands: $operands,
                inferred: $result = $infer,
                traits: [Pure],
                parents: [Func],
                syntax: $syntax,
            }
        }
    )+)+};
}

terms! {
    [lhs: PCL_FELT, rhs: PCL_FELT] -> PCL_FELT = always_felt, " $lhs, $rhs attr-dict" {
        /// The sum.
        Add = "pcl.add";
        /// The difference.
        Sub = "pcl.sub";
        /// The product.
        Mul = "pcl.mul";
    }
    [value: PCL_FELT] -> PCL_FELT = always_felt, " $value attr-dict" {
        /// The additive inverse.
        Neg = "pcl.neg";
    }
    [value: PCL_BOOL] -> PCL_FELT = always_felt, " $value attr-dict" {
        /// 1 for true, and 0 for false.
        AsFelt = "pcl.asfelt";
    }
    [lhs: PCL_FELT, rhs: PCL_FELT] -> PCL_BOOL = always_bool, " $lhs, $rhs attr-dict" {
        /// Whether both are equal.
        Eq = "pcl.eq";
        /// Whether `lhs` is less than `rhs`.
        Lt = "pcl.lt";
        /// Whether `lhs` is at most `rhs`.
        Le = "pcl.le";
        /// Whether `lhs` is greater than `rhs`.
        Gt = "pcl.gt";
        /// Whether `lhs` is at least `rhs`.
        Ge = "pcl.ge";
    }
    [value: PCL_FELT] -> PCL_BOOL = always_bool, " $value attr-dict" {
        /// Whether the inputs determine the value.
        Det = "pcl.det";
    }
    [] -> PCL_BOOL = always_bool, " attr-dict" {
        /// The formula that always holds.
        True = "pcl.true";
        /// The formula that never holds.
        False = "pcl.false";
    }
    [lhs: PCL_BOOL, rhs: PCL_BOOL] -> PCL_BOOL = always_bool, " $lhs, $rhs attr-dict" {
        /// Whether both hold.
        And = "pcl.and";
        /// Whether either holds.
        Or = "pcl.or";
        /// Whether `rhs` holds if `lhs` does.
        Implies = "pcl.implies";
        /// Whether both hold or neither does.
        Iff = "pcl.iff";
    }
    [value: PCL_BOOL] -> PCL_BOOL = always_bool, " $value attr-dict" {
        /// The opposite.
        Not = "pcl.not";
    }
}

impl Assert {
    pub fn equal(builder: &mut Builder<'_>, lhs: Value, rhs: Value) -> Self {
        let condition = Eq::build(builder, lhs, rhs).result(builder.ir);
        Self::build(builder, condition)
    }
}

fn always_felt(ir: &mut Ir, _: &[Type], _: &[Option<Attr>]) -> Option<Type> {
    Some(ir.ty(TypeKind::PclFelt))
}

fn always_bool(ir: &mut Ir, _: &[Type], _: &[Option<Attr>]) -> Option<Type> {
    Some(ir.ty(TypeKind::PclBool))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Output,
    Internal,
}

impl Property for Role {
    const SUMMARY: &'static str = "`true` or `false`";

    fn read(ir: &Ir, attr: Option<Attr>) -> Option<Self> {
        Some(if Truth::read(ir, attr)?.0 { Self::Output } else { Self::Internal })
    }

    fn write(self, ir: &mut Ir) -> Option<Attr> {
        Some(ir.bool_attr(self == Self::Output))
    }
}

/// The value of a module's [`PRIME`].
pub fn prime_attr(ir: &mut Ir, prime: &BigInt) -> Attr {
    let text = ir.name(&format!("{PRIME}<{prime}>"));
    ir.attr(AttrKind::Marker(text))
}

pub fn prime(ir: &Ir, module: OpId) -> Option<BigInt> {
    let AttrKind::Marker(text) = ir[ir.discardable_attr(module, PRIME)?] else { return None };
    ir[text].strip_prefix(PRIME)?.trim_matches(['<', '>']).parse().ok()
}
