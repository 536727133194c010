//! The form in which the evaluator runs functions: symbols resolved and values numbered.

mod cycles;
mod decode;
mod decode_function;
mod summary;

use std::sync::{Arc, OnceLock};

use cranelift_entity::{PrimaryMap, entity_impl};
use llzk_dialects::scalar::{ScalarOp, Sort};
use llzk_ir::field::{Felt, Field};
use llzk_ir::remarks::Remarks;
use llzk_ir::{AffineMap, Span};
use smallvec::SmallVec;

pub use crate::types::{Arg, Ty, TyId, Types};

pub(crate) use cycles::{Cycles, Header};
pub(crate) use decode::{Main, decode};
pub(crate) use summary::{Capture, Deeds, Summaries, loop_tests};

macro_rules! ids {
    ($($(#[$meta:meta])* $name:ident = $prefix:literal;)+) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )+};
}

ids! {
    FunctionId = "function";
    StructId = "struct";
    TemplateId = "template";
    GlobalId = "global";
    /// A template's parameters come first, then its expressions.
    Slot = "slot";
    /// A place in a function's frame.
    Reg = "r";
}

pub type Regs = SmallVec<[Reg; 4]>;

/// Everything that a main struct can reach.
pub struct Code {
    pub field: Field,
    pub types: Types,
    pub functions: PrimaryMap<FunctionId, Function>,
    pub structs: PrimaryMap<StructId, Struct>,
    pub templates: PrimaryMap<TemplateId, Template>,
    pub globals: PrimaryMap<GlobalId, Global>,
    /// Most circuits never need them.
    summaries: OnceLock<Summaries>,
}

impl Code {
    pub fn new(field: Field) -> Self {
        Self {
            field,
            types: Types::default(),
            functions: PrimaryMap::new(),
            structs: PrimaryMap::new(),
            templates: PrimaryMap::new(),
            globals: PrimaryMap::new(),
            summaries: OnceLock::new(),
        }
    }

    pub(crate) fn summaries(&self) -> &Summaries {
        self.summaries.get_or_init(|| Summaries::new(self))
    }
}

#[derive(Clone, Default)]
pub struct Function {
    pub name: Box<str>,
    pub span: Span,
    pub template: Option<TemplateId>,
    pub role: Role,
    pub params: Box<[TyId]>,
    pub results: Box<[TyId]>,
    pub registers: u32,
    /// The entry block comes first. Empty for a function that is only declared.
    pub body: Region,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Free,
    Compute(StructId),
    Constrain(StructId),
}

#[derive(Clone, Default)]
pub struct Struct {
    pub name: Arc<str>,
    pub span: Span,
    pub template: Option<TemplateId>,
    pub members: Box<[Member]>,
    pub remarks: Arc<Remarks>,
    /// `@compute` and `@constrain`, unless the struct has only `@product`.
    pub functions: Option<(FunctionId, FunctionId)>,
}

#[derive(Clone)]
pub struct Member {
    pub name: Arc<str>,
    pub span: Span,
    pub ty: TyId,
    pub public: bool,
    /// Whether it is marked as one. Every field element is a signal, marked or not.
    pub signal: bool,
}

#[derive(Clone, Default)]
pub struct Template {
    pub params: Box<[Box<str>]>,
    pub exprs: Box<[FunctionId]>,
}

#[derive(Clone)]
pub struct Global {
    pub ty: TyId,
    /// The scalars in row-major order.
    pub initial: Option<Box<[Felt]>>,
    /// Whether any reachable function writes it.
    pub written: bool,
}

pub type Region = Box<[Block]>;

#[derive(Clone)]
pub struct Block {
    pub args: Regs,
    pub instrs: Vec<(Instr, Span)>,
    pub end: End,
}

#[derive(Clone)]
pub enum End {
    /// Leaves the region. A `while`'s first region yields its condition first.
    Yield(Regs),
    Jump(Edge),
    Branch {
        condition: Reg,
        edges: Box<[Edge; 2]>,
        span: Span,
    },
}

#[derive(Clone)]
pub struct Edge {
    /// A position in the same region.
    pub block: u32,
    pub args: Regs,
}

/// A type and the operands of the affine maps in it.
#[derive(Clone)]
pub struct Instantiation {
    pub ty: TyId,
    pub maps: Box<[Regs]>,
}

#[derive(Clone)]
pub enum Instr {
    Word {
        dst: Reg,
        sort: Sort,
        value: u64,
    },
    Felt {
        dst: Reg,
        value: Box<Felt>,
    },
    Scalar {
        dst: Reg,
        sort: Sort,
        op: ScalarOp,
        operands: [Reg; 2],
    },
    Select {
        dst: Reg,
        condition: Reg,
        values: [Reg; 2],
    },
    /// The same value, and for an aggregate the same object.
    Alias {
        dst: Reg,
        src: Reg,
    },
    /// The same field elements, each as a node of its own.
    Hold {
        dst: Reg,
        src: Reg,
    },
    Param {
        dst: Reg,
        slot: Slot,
        ty: TyId,
    },
    ApplyMap {
        dst: Reg,
        map: Box<AffineMap>,
        operands: Regs,
    },
    /// A value that nothing has written.
    Blank {
        dst: Reg,
        ty: Instantiation,
    },
    NewArray {
        dst: Reg,
        ty: TyId,
        elements: Regs,
    },
    /// Reads an element or a sub-array.
    Index {
        dst: Reg,
        array: Reg,
        indices: Regs,
    },
    /// Reads an element that may be a pod, which stays the array's own.
    Borrow {
        dst: Reg,
        array: Reg,
        indices: Regs,
    },
    SetIndex {
        array: Reg,
        indices: Regs,
        value: Reg,
    },
    /// Reads a record or a member.
    Field {
        dst: Reg,
        record: Reg,
        position: u32,
    },
    SetField {
        record: Reg,
        position: u32,
        value: Reg,
    },
    Len {
        dst: Reg,
        array: Reg,
        dim: Reg,
    },
    Call(Box<Call>),
    Control(Box<Control>),
    ReadGlobal {
        dst: Reg,
        global: GlobalId,
    },
    WriteGlobal {
        global: GlobalId,
        value: Reg,
    },
    Load {
        dst: Reg,
        address: Reg,
    },
    Store {
        address: Reg,
        value: Reg,
    },
    Assert {
        condition: Reg,
        message: Box<str>,
    },
    Log {
        values: Reg,
        format: Arc<[Option<Box<str>>]>,
    },
    Equal([Reg; 2]),
    Contains {
        array: Reg,
        item: Reg,
    },
    /// An op that cannot be evaluated, which is an error only if it is reached.
    Refuse {
        reason: Box<str>,
    },
}

#[derive(Clone)]
pub struct Call {
    pub callee: FunctionId,
    pub args: Regs,
    pub template_args: Box<[Arg]>,
    pub maps: Box<[Regs]>,
    pub results: Outputs,
}

/// An op with regions.
#[derive(Clone)]
pub struct Control {
    pub kind: ControlKind,
    pub results: Outputs,
}

pub type Outputs = Box<[(Reg, TyId)]>;

#[derive(Clone)]
pub enum ControlKind {
    Once(Region),
    If {
        condition: Reg,
        arms: [Region; 2],
    },
    For {
        bounds: [Reg; 3],
        inits: Regs,
        body: Region,
    },
    While {
        inits: Regs,
        before: Region,
        after: Region,
    },
    /// Combines the body's verdicts on all elements with `op`, starting from `unit`.
    Quantify {
        array: Reg,
        op: ScalarOp,
        unit: bool,
        body: Region,
    },
}

/// How an instruction treats a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Define,
    Read,
    /// Writes to the object, or makes another name for it.
    Share,
}

impl End {
    fn edges(&self) -> &[Edge] {
        match self {
            Self::Yield(_) => &[],
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch { edges, .. } => &edges[..],
        }
    }
}

impl ControlKind {
    pub fn regions(&self) -> impl Iterator<Item = &Region> {
        let (first, second) = match self {
            Self::Once(body) | Self::For { body, .. } | Self::Quantify { body, .. } => (body, None),
            Self::If { arms: [first, second], .. }
            | Self::While { before: first, after: second, .. } => (first, Some(second)),
        };
        std::iter::once(first).chain(second)
    }
}

impl Instr {
    /// Visits this instruction and those inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        if let Self::Control(control) = self {
            control.kind.regions().for_each(|region| walk_region(region, visit));
        }
    }

    /// Visits every register, in an order where definitions precede the uses that they dominate.
    pub fn visit_registers(&self, visit: &mut impl FnMut(Reg, Access)) {
        use Access::*;
        macro_rules! each {
            ($($access:ident: $regs:expr),*) => {{
                $(for reg in $regs { visit(*reg, $access); })*
            }};
        }
        match self {
            Self::Word { dst, .. } | Self::Felt { dst, .. } => each!(Define: [dst]),
            Self::Param { dst, .. } | Self::ReadGlobal { dst, .. } => each!(Define: [dst]),
            Self::Scalar { dst, operands, .. } => each!(Read: operands, Define: [dst]),
            Self::Select { dst, condition, values } => {
                each!(Read: [condition], Share: values, Define: [dst])
            }
            Self::Alias { dst, src } | Self::Hold { dst, src } => {
                each!(Share: [src], Define: [dst])
            }
            Self::ApplyMap { dst, operands, .. }
            | Self::NewArray { dst, elements: operands, .. } => {
                each!(Read: operands, Define: [dst]);
            }
            Self::Blank { dst, ty } => each!(Read: ty.maps.iter().flatten(), Define: [dst]),
            Self::Index { dst, array, indices } => {
                each!(Read: [array], Read: indices, Define: [dst])
            }
            Self::Borrow { dst, array, indices } => {
                each!(Share: [array], Read: indices, Define: [dst])
            }
            Self::SetIndex { array, indices, value } => {
                each!(Share: [array], Read: indices, Read: [value])
            }
            Self::Field { dst, record: src, .. } | Self::Load { dst, address: src } => {
                each!(Read: [src], Define: [dst]);
            }
            Self::SetField { record, value, .. } => each!(Share: [record], Read: [value]),
            Self::Len { dst, array, dim } => each!(Read: [array, dim], Define: [dst]),
            Self::WriteGlobal { value, .. } | Self::Log { values: value, .. } => {
                each!(Read: [value])
            }
            Self::Assert { condition, .. } => each!(Read: [condition]),
            Self::Store { address: a, value: b } | Self::Contains { array: a, item: b } => {
                each!(Read: [a, b])
            }
            Self::Equal(sides) => each!(Read: sides),
            Self::Refuse { .. } => {}
            Self::Call(call) => {
                each!(Read: &call.args, Read: call.maps.iter().flatten());
                each!(Define: call.results.iter().map(|result| &result.0));
            }
            Self::Control(control) => {
                let (first, second) = match &control.kind {
                    ControlKind::Once(body) => (body, None),
                    ControlKind::If { condition, arms: [first, second] } => {
                        each!(Read: [condition]);
                        (first, Some(second))
                    }
                    ControlKind::For { bounds, inits, body } => {
                        each!(Read: bounds, Share: inits);
                        (body, None)
                    }
                    ControlKind::While { inits, before, after, .. } => {
                        each!(Share: inits);
                        (before, Some(after))
                    }
                    ControlKind::Quantify { array, body, .. } => {
                        each!(Read: [array]);
                        (body, None)
                    }
                };
                for region in std::iter::once(first).chain(second) {
                    visit_region_registers(region, visit);
                }
                each!(Define: control.results.iter().map(|result| &result.0));
            }
        }
    }
}

fn walk_region<'a>(region: &'a Region, visit: &mut impl FnMut(&'a Instr)) {
    region.iter().flat_map(|block| &block.instrs).for_each(|(instr, _)| instr.walk(visit));
}

fn visit_region_registers(region: &[Block], visit: &mut impl FnMut(Reg, Access)) {
    for block in region {
        block.args.iter().for_each(|arg| visit(*arg, Access::Define));
        block.instrs.iter().for_each(|(instr, _)| instr.visit_registers(visit));
        let yielded = match &block.end {
            End::Yield(values) => &values[..],
            End::Jump(_) => &[],
            End::Branch { condition, .. } => {
                visit(*condition, Access::Read);
                &[]
            }
        };
        let passed = block.end.edges().iter().flat_map(|edge| &edge.args);
        yielded.iter().chain(passed).for_each(|value| visit(*value, Access::Share));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_instruction_stays_small() {
        assert!(size_of::<super::Instr>() <= 48);
    }
}
