//! The list of all ops.

use llzk_ir::{OpDef, OpView};

pub struct Dialect {
    pub name: &'static str,
    ops: &'static [fn() -> &'static OpDef],
}

impl Dialect {
    pub fn ops(&self) -> impl Iterator<Item = &'static OpDef> {
        self.ops.iter().map(|def| def())
    }
}

pub fn all_ops() -> impl Iterator<Item = &'static OpDef> {
    DIALECTS.iter().flat_map(Dialect::ops)
}

macro_rules! dialects {
    ($($name:literal $module:ident: $($view:ident)+;)+) => {
        pub static DIALECTS: &[Dialect] =
            &[$(Dialect { name: $name, ops: &[$(crate::$module::$view::def),+] }),+];
    };
}

dialects! {
    "arith" arith: Constant CmpI Select AddI SubI MulI ShLI DivUI DivSI CeilDivUI CeilDivSI
        FloorDivSI RemUI RemSI AndI OrI XOrI ShRUI ShRSI MinUI MinSI MaxUI MaxSI IndexCast
        IndexCastUI ExtSI ExtUI TruncI;
    "array" array: New Read Write Extract Insert Len;
    "bool" boolean: Cmp And Or Xor Not Assert ForAll Exists Yield;
    "builtin" builtin: Module UnrealizedCast;
    "cast" cast: ToFelt ToIndex;
    "cf" cf: Br CondBr Assert;
    "constrain" constrain: EmitEq EmitIn;
    "felt" felt: Const Add Sub Mul Div Pow UintDiv UMod SintDiv SMod BitAnd BitOr BitXor Shl Shr Neg
        Inv BitNot;
    "func" func: Func Return Call;
    "function" function: FuncDef Return Call;
    "global" global: GlobalDef Read Write;
    "include" include: Include;
    "llzk" llzk: NonDet;
    "pcl" pcl: Var Const Add Sub Mul Neg AsFelt Eq Lt Le Gt Ge Det True False And Or Implies Iff Not
        Assert PostCondition AssumeDeterministic;
    "pod" pod: New Read Write;
    "poly" poly: Template Param Expr Yield ReadConst UnifiableCast ApplyMap;
    "r1cs" r1cs: Circuit Def ToLinear Const Add MulConst Neg Constrain;
    "ram" ram: Load Store;
    "scf" scf: If For While Condition ExecuteRegion Yield;
    "smt" smt: Solver SetLogic SetInfo DeclareFun Assert Reset Push Pop Check Yield Constant ApplyFunc
        Eq Distinct Ite Not And Or Xor Implies ForAll Exists Select Store Broadcast IntConstant IntCmp
        IntAdd IntMul IntSub IntDiv IntMod IntNeg IntAbs FieldConstant FieldAdd FieldMul BvConstant
        BvCmp Concat Extract Repeat BvToInt IntToBv BvNot BvNeg BvAnd BvOr BvXor BvAdd BvMul BvUDiv
        BvSDiv BvURem BvSRem BvSMod BvShl BvLShr BvAShr;
    "string" string: New;
    "struct" structs: StructDef Member New Read Write;
    "verif" verif: Contract ContractEnd Include Invariant Step StepYield Old Assert Prove SmtProve
        RequireCompute RequireConstrain EnsureCompute EnsureConstrain Increases Decreases;
    "ZKBuilder" zklean: AllocWitness ConstrainEq ConstrainR1cs;
    "ZKExpr" zklean: Literal Add Sub Mul Neg;
    "ZKLeanLean" zklean: Structure Member Accessor Call;
}
