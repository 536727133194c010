//! A program with its local names resolved and its shorthands expanded.

use std::cell::OnceCell;
use std::sync::Arc;

use cranelift_entity::{EntitySet, entity_impl};
use llzk_ir::{Diagnostic, Name, SourceFile, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Entries;
use crate::value::{Number, Value};

pub struct Program {
    pub definitions: FxHashMap<Name, Definition>,
    pub has_tags: bool,
}

impl Program {
    /// Every name that a usable definition mentions has one.
    pub fn definition(&self, name: Name) -> &Definition {
        &self.definitions[&name]
    }
}

pub struct Main {
    pub call: Call,
    pub public: Vec<(Name, Span)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Template,
    Function,
    Bus,
}

impl Kind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Template => "template",
            Self::Function => "function",
            Self::Bus => "bus",
        }
    }
}

pub struct Definition {
    pub kind: Kind,
    pub name: Name,
    pub span: Span,
    /// The parameters are the first variables.
    pub parameters: usize,
    pub variables: usize,
    /// The variables that are declared without a size.
    pub scalars: EntitySet<Variable>,
    /// How deep the body nests, which bounds the stack that running it takes.
    pub nesting: usize,
    /// A template's inputs, or a bus's fields, under whatever conditions they are declared.
    pub ports: Vec<Port>,
    /// As in circom, a mistake other than of syntax or names counts only if the definition is used.
    pub body: Result<Block, Diagnostic>,
    /// Every such mistake, to report beside whatever stops the program.
    pub mistakes: Vec<Diagnostic>,
    /// A template's inputs and outputs.
    pub interface: FxHashSet<Name>,
    /// The definitions that it mentions.
    pub uses: Vec<Name>,
}

/// The bytes of stack to allow for each level of a body's nesting.
pub const STACK_PER_LEVEL: usize = 8 << 10;

impl Definition {
    /// Runs something that recurses through the body.
    pub fn with_stack<T>(&self, work: impl FnOnce() -> T) -> T {
        llzk_ir::stack::grow_by(self.nesting * STACK_PER_LEVEL, work)
    }
}

pub struct Port {
    pub name: Name,
    pub tags: Box<[Name]>,
    pub bus: Option<Name>,
}

/// A variable, by its place in the frame.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Variable(u32);
entity_impl!(Variable);

/// A declaration of a signal or bus, or an array of them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SignalSlot(u32);
entity_impl!(SignalSlot);

/// A declaration of a component or an array of them, or the place of an anonymous one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ComponentSlot(u32);
entity_impl!(ComponentSlot);

pub type Block = Box<[Statement]>;

pub struct Statement {
    pub span: Span,
    pub action: Action,
}

pub enum Action {
    DeclareVariable(Variable, Box<[Expr]>),
    DeclareSignal(Box<SignalDeclaration>),
    DeclareComponent(ComponentSlot, Name, Box<[Expr]>),
    Assign(Target, Expr),
    /// `variable[indices] op= operand`.
    Update(Variable, Box<[Expr]>, Binary, Expr),
    Fill(Box<Entries>),
    /// Assigns a tuple in which each anonymous component stands for all its outputs.
    Unpack(Box<[Target]>, Box<[Expr]>),
    Instantiate(ComponentSlot, Box<[Expr]>, Call),
    Constrain(Expr, Expr),
    /// The first arm whose condition holds, or else the block.
    If(Box<[(Expr, Block)]>, Block),
    Loop(Box<Loop>),
    Return(Expr),
    Assert(Expr),
    Log(Box<[LogItem]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Input,
    Output,
    Intermediate,
}

pub struct SignalDeclaration {
    pub slot: SignalSlot,
    pub name: Name,
    pub role: Role,
    pub bus: Option<Call>,
    pub tags: Box<[Name]>,
    pub dims: Box<[Expr]>,
}

pub enum Target {
    Discard,
    Variable(Variable, Box<[Expr]>),
    Signal(Place, Arrow),
    /// The place's last field is the tag.
    Tag(Place),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrow {
    /// `<==`
    Constrained,
    /// `<--`
    Unconstrained,
}

pub struct Loop {
    pub condition: Expr,
    pub body: Block,
    /// Variables from this one on are declared inside.
    pub first_local: Variable,
    /// The variables from outside that the body assigns.
    pub assigned: Box<[Variable]>,
    /// The signals and components that the body assigns with `<--`.
    pub hinted: Box<[Root]>,
    /// Counts the iterations, if they number anonymous components.
    pub counter: Option<Variable>,
}

pub enum LogItem {
    Text(Name),
    Value(Expr),
}

pub struct Expr {
    pub span: Span,
    pub form: Form,
}

pub enum Form {
    Number(Number),
    Table(Box<Table>),
    Variable(Variable),
    Element(Variable, Box<[Expr]>),
    Place(Place),
    Unary(Unary, Box<Expr>),
    /// Operators applied from left to right, so that a long sum is no deeper than a short one.
    Chain(Box<Expr>, Vec<(Binary, Expr)>),
    Choice(Box<[Expr; 3]>),
    Array(Box<[Expr]>),
    Call(Call),
    Anonymous(Box<Anonymous>),
}

/// An array of constants, which is worked out when it is first needed, and only then.
pub struct Table {
    pub elements: Elements,
    pub value: OnceCell<Value>,
}

pub enum Elements {
    /// Plain numbers, which are still in the text of this file.
    Text(Arc<SourceFile>),
    Constants(Box<[Expr]>),
}

/// Some signals, of this template or of a subcomponent, or a tag of theirs.
pub struct Place {
    pub root: Root,
    pub path: Box<[Access]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Root {
    Signal(SignalSlot),
    Component(ComponentSlot),
}

pub enum Access {
    Index(Expr),
    Field(Name),
}

pub struct Call {
    pub span: Span,
    pub callee: Name,
    pub arguments: Box<[Expr]>,
}

pub struct Anonymous {
    pub slot: ComponentSlot,
    pub name: Name,
    /// The counter of the innermost loop around it.
    pub counter: Option<Variable>,
    pub call: Call,
    /// All have names, or none has.
    pub inputs: Box<[(Option<Name>, Expr)]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Neg,
    Not,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Quotient,
    Remainder,
    Pow,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
}
