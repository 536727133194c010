//! The types whose postcard encoding is the payload of a version 1 file. Never change them: the order
//! of their fields and variants is the format. Ids are positions in the lists that they name.

use bitcode::Decode;
use llzk_field::scalar;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::nested::nested;

/// Limbs, lowest first.
pub type Felt = [u64; 4];
pub type Id = u32;

/// Gives an enum without fields a conversion to today's, which has variants of the same names.
macro_rules! same_names {
    ($name:ident => $today:ty { $($variant:ident),+ }) => {
        #[derive(Clone, Copy, Deserialize)]
        pub enum $name { $($variant),+ }

        impl From<$name> for $today {
            fn from(stored: $name) -> Self {
                match stored { $($name::$variant => Self::$variant),+ }
            }
        }
    };
}

macro_rules! scalar_ops {
    ($($variant:ident),+) => {
        #[derive(Clone, Copy, Deserialize)]
        pub enum ScalarOp { $($variant,)+ Int(IntOp, u32) }

        impl ScalarOp {
            pub fn convert(self) -> Option<scalar::ScalarOp> {
                Some(match self {
                    $(Self::$variant => scalar::ScalarOp::$variant,)+
                    Self::Int(op, width) => scalar::ScalarOp::Int(op.into(), width.try_into().ok()?),
                })
            }
        }
    };
}

scalar_ops!(
    Add,
    Sub,
    Mul,
    Div,
    Pow,
    UintDiv,
    UMod,
    SintDiv,
    SMod,
    BitAnd,
    BitOr,
    BitXor,
    BitNot,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    ToFelt,
    ToIndex,
    ToIndexSaturating,
    ToIndexWrapping
);

same_names!(IntOp => scalar::IntOp {
    Add, Sub, Mul, DivU, DivS, CeilDivU, CeilDivS, FloorDivS, RemU, RemS, And, Or, Xor, Shl, ShrU,
    ShrS, MinU, MinS, MaxU, MaxS, LtS, LeS, ExtendS
});

same_names!(AffineOp => llzk_ir::AffineOp { Add, Mul, Mod, FloorDiv, CeilDiv });

/// Declares many types at once, each on as few lines as it needs.
macro_rules! deriving {
    ($derives:tt $($item:item)+) => {$(#[derive $derives] $item)+};
}

deriving! { (Deserialize)
    pub struct Program {
        pub prime: Felt, pub counts: Counts, pub inputs: Vec<Entry>, pub procedures: Vec<Procedure>,
        pub wires: Vec<u64>, pub hints: Hints, pub checks: Vec<Check>, pub shapes: Vec<Shape>,
        pub places: Places,
    }
    #[derive(Clone, Copy)]
    pub struct Counts {
        pub constraints: u32, pub wires: u32,
        pub public_outputs: u32, pub public_inputs: u32, pub private_inputs: u32,
    }
    pub enum Shape {
        Signal, Child, Nothing, Array(Vec<Run>), Pod(Vec<Entry>),
        Struct { name: String, members: Vec<Entry> },
    }
    pub struct Run { pub count: u32, #[serde(deserialize_with = "nested")] pub shape: Shape }
    pub struct Entry {
        pub name: String, pub public: bool, #[serde(deserialize_with = "nested")] pub shape: Shape,
    }
    #[derive(Clone, Copy)]
    pub struct Span { pub start: u32, pub end: u32 }
    pub struct Places { pub files: Vec<String>, pub places: Vec<Place> }
    pub struct Place { pub start: u32, pub file: Id, pub line: u32, pub column: u32 }
    pub struct Check { pub span: Span, pub component: Id, pub message: Option<String> }

    pub struct Procedure {
        pub instance: Id,
        /// All ones for none.
        pub on_bits: Id,
        pub felt_constants: Vec<Felt>, pub word_constants: Vec<i64>, pub _felts: u32, pub _words: u32,
        pub inputs: List, pub outputs: List,
        #[serde(deserialize_with = "columns")] pub code: Vec<Instr>,
        #[serde(deserialize_with = "columns")] pub operands: Vec<Operand>,
        #[serde(deserialize_with = "columns")] pub terms: Vec<(Id, i64)>,
        pub products: Vec<[Id; 2]>, pub calls: Vec<Call>, pub ops: Vec<ScalarOp>, pub sites: Vec<Site>,
    }
    #[derive(Clone, Copy, Decode)]
    pub struct List { pub start: u32, pub len: u32 }
    pub struct Site { pub instance: Id, pub within: Option<(Id, Id)> }
    pub struct Call { pub callee: Callee, pub site: Id, pub args: List, pub results: List }
    pub enum Callee { Child { procedure: Id, base: u32, component: Id }, Hint { routine: Id, guard: Id } }
}

deriving! { (Clone, Copy, Decode)
    pub enum Operand { Felt(Id), Word(Id) }
    pub enum Instr {
        Add { dst: Id, a: Id, b: Id },
        Sub { dst: Id, a: Id, b: Id },
        Mul { dst: Id, a: Id, b: Id },
        Prepare { dst: Id, src: Id },
        MulPrepared { dst: Id, prepared: Id, b: Id },
        Dot { dst: Id, products: List },
        Op { op: Id, dst: Id, a: Id, b: Id },
        Select { dst: Id, condition: Id, choices: [Id; 2] },
        Pick { dst: Id, index: Id, items: List },
        Invert { dsts: List, srcs: List },
        Widen { dst: Id, src: Id },
        Narrow { dst: Id, src: Id },
        Bit { dst: Id, src: Id, position: u8 },
        Sum { dst: Id, terms: List },
        Product { dst: Id, a: Id, b: Id },
        Extract { dst: Id, src: Id, shift: u8, width: u8 },
        Lookup { dst: Id, bits: [Id; 3], table: u8 },
        Store { slot: u32, src: Id },
        StoreWord { slot: u32, src: Id },
        Check { check: Id, site: Id, a: Id, b: Id },
        CheckWords { check: Id, site: Id, a: Id, b: Id },
        Call { calls: List },
    }
}

deriving! { (Deserialize)
    pub struct Hints {
        pub code: Code, pub routines: Vec<Routine>, pub scale: std::num::NonZeroU32, pub signals: u64,
    }
    pub enum Routine { Outlined(Box<Outlined>), Access { kind: AccessKind, ty: Id, span: Span } }
    /// An operation on an array that procedures know by a handle, a felt. Handle 0 is all zeros.
    #[derive(Clone, Copy)]
    pub enum AccessKind { Pack, Unpack, Read, Write, Release }
    pub struct Outlined {
        pub function: Function, pub template: Option<Id>, pub template_args: Vec<Arg>,
        pub ports: Vec<Port>, pub args: Vec<u32>, pub results: Vec<Returned>,
        /// Whether each long array travels as a handle.
        pub by_handle: bool,
    }
    pub struct Port { pub ty: Id, pub written: bool }
    pub enum Returned { Port(#[expect(dead_code, reason = "the caller knows it")] u32), Value(Id), Object(Id) }

    pub struct Code {
        pub _prime: Felt, pub types: Vec<Ty>, pub functions: Vec<Function>, pub structs: Vec<Struct>,
        pub templates: Vec<Template>, pub globals: Vec<Global>,
    }
    #[derive(Clone, Copy)]
    pub enum Sort { Felt, Int(u32) }
    pub enum Ty {
        Scalar(Sort), Array(Arg, Id), Pod(Vec<(String, Id)>), Struct(Id, Vec<Arg>), Var(Id), Unknown, Inert,
    }
    pub enum Arg { Int(i64), Felt(Felt), Type(Id), Slot(Id), Map(AffineMap), Unknown }
    pub struct AffineMap { pub dims: u32, pub symbols: u32, pub results: Vec<AffineExpr> }
    pub enum AffineExpr {
        Constant(i64), Dim(u32), Symbol(u32),
        Binary(AffineOp, #[serde(deserialize_with = "nested")] Box<[AffineExpr; 2]>),
    }
    pub struct Function {
        pub name: String, pub span: Span, pub template: Option<Id>, pub role: Role,
        pub params: Vec<Id>, pub results: Vec<Id>, pub _registers: u32, pub body: Vec<Block>,
    }
    pub enum Role { Free, Compute(Id), Constrain(Id) }
    pub struct Struct {
        pub name: String, pub span: Span, pub template: Option<Id>, pub members: Vec<Member>,
        pub functions: Option<(Id, Id)>,
    }
    pub struct Member { pub name: String, pub span: Span, pub ty: Id, pub public: bool, pub signal: bool }
    pub struct Template { pub params: Vec<Box<str>>, pub exprs: Vec<Id> }
    pub struct Global { pub ty: Id, pub initial: Option<Vec<Felt>>, pub written: bool }
    pub struct Block { pub args: Vec<Id>, pub instrs: Vec<(Op, Span)>, pub end: End }
    pub enum End { Yield(Vec<Id>), Jump(Edge), Branch { condition: Id, edges: Box<[Edge; 2]>, span: Span } }
    pub struct Edge { pub block: u32, pub args: Vec<Id> }
    pub enum Op {
        Word { dst: Id, sort: Sort, value: u64 },
        Felt { dst: Id, value: Box<Felt> },
        Scalar { dst: Id, sort: Sort, op: ScalarOp, operands: [Id; 2] },
        Select { dst: Id, condition: Id, values: [Id; 2] },
        Alias { dst: Id, src: Id },
        Param { dst: Id, slot: Id, ty: Id },
        ApplyMap { dst: Id, map: Box<AffineMap>, operands: Vec<Id> },
        Blank { dst: Id, ty: Id, maps: Vec<Vec<Id>> },
        NewArray { dst: Id, ty: Id, elements: Vec<Id> },
        Index { dst: Id, array: Id, indices: Vec<Id> },
        Borrow { dst: Id, array: Id, indices: Vec<Id> },
        SetIndex { array: Id, indices: Vec<Id>, value: Id },
        Field { dst: Id, record: Id, position: u32 },
        SetField { record: Id, position: u32, value: Id },
        Len { dst: Id, array: Id, dim: Id },
        Call(Box<FunctionCall>),
        Control(Box<Control>),
        ReadGlobal { dst: Id, global: Id },
        WriteGlobal { global: Id, value: Id },
        Load { dst: Id, address: Id },
        Store { address: Id, value: Id },
        Assert { condition: Id, message: Box<str> },
        Log { values: Id, format: Vec<Option<Box<str>>> },
        Equal([Id; 2]),
        Contains { array: Id, item: Id },
        Refuse { reason: Box<str> },
    }
    pub struct FunctionCall {
        pub callee: Id, pub args: Vec<Id>, pub template_args: Vec<Arg>, pub maps: Vec<Vec<Id>>,
        pub results: Vec<(Id, Id)>,
    }
    pub struct Control { #[serde(deserialize_with = "nested")] pub kind: ControlKind, pub results: Vec<(Id, Id)> }
    pub enum ControlKind {
        Once(Vec<Block>),
        If { condition: Id, arms: [Vec<Block>; 2] },
        For { bounds: [Id; 3], inits: Vec<Id>, body: Vec<Block> },
        /// With `resumed`, the loop starts just after `before`: `inits` is what that yielded.
        While { inits: Vec<Id>, resumed: bool, before: Vec<Block>, after: Vec<Block> },
        Quantify { array: Id, op: ScalarOp, unit: bool, body: Vec<Block> },
    }
}

/// A long list is a string of bytes in bitcode's encoding.
fn columns<'de, T: Decode<'de>, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    bitcode::decode(<&[u8]>::deserialize(from)?).map_err(D::Error::custom)
}
