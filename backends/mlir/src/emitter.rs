//! Building functions of integer and memory ops.

use std::cell::{Cell, RefCell};
use std::fmt::Display;

use melior::Context;
use melior::dialect::arith::{self, CmpiPredicate};
use melior::dialect::llvm::{self, LoadStoreOptions};
use melior::dialect::{cf, func, scf};
use melior::ir::attribute::{
    DenseI32ArrayAttribute, FlatSymbolRefAttribute, IntegerAttribute, StringAttribute,
    TypeAttribute,
};
use melior::ir::operation::OperationRef;
use melior::ir::r#type::{FunctionType, IntegerType};
use melior::ir::{
    Attribute, Block, BlockLike, BlockRef, Identifier, Location, Module, Operation, Region,
    RegionLike, Type, ValueLike,
};
use rustc_hash::FxHashMap;

pub type Value<'c> = melior::ir::Value<'c, 'c>;

/// One of melior's builders for `arith`.
type Binary<'c> = fn(Value<'c>, Value<'c>, Location<'c>) -> Operation<'c>;
type Cast<'c> = fn(Value<'c>, Type<'c>, Location<'c>) -> Operation<'c>;

#[derive(Clone, Copy)]
pub enum Kind {
    Pointer,
    Int(u32),
}

pub const WORD: Kind = Kind::Int(64);
pub const FELT: Kind = Kind::Int(256);

/// LLVM's time grows faster than the length of a block, and of a function that it optimises. After
/// this many ops a new block starts, and the function goes straight to instruction selection. That
/// loses little, since it is mostly calls.
const OPS_PER_BLOCK: usize = 1000;

/// The straight-line body of a function, or of an arm of a branch.
pub struct Emitter<'c> {
    context: &'c Context,
    at: Location<'c>,
    parameters: Vec<Kind>,
    region: Region<'c>,
    block: Cell<BlockRef<'c, 'c>>,
    ops: Cell<usize>,
    constants: RefCell<FxHashMap<i64, Value<'c>>>,
}

impl Kind {
    fn in_context(self, context: &Context) -> Type<'_> {
        match self {
            Self::Pointer => llvm::r#type::pointer(context, 0),
            Self::Int(bits) => IntegerType::new(context, bits).into(),
        }
    }
}

/// Adds a function with no result.
pub fn function<'c, const N: usize>(
    context: &'c Context,
    module: &Module<'c>,
    name: &str,
    parameters: [Kind; N],
    body: impl FnOnce(&Emitter<'c>, [Value<'c>; N]),
) {
    let (emitter, arguments) = Emitter::new(context, parameters);
    body(&emitter, arguments);
    emitter.define(module, name);
}

/// Declares a function that is linked in later.
pub fn declare<'c>(
    context: &'c Context,
    module: &Module<'c>,
    name: &str,
    parameters: &[Kind],
    results: &[Kind],
) {
    let private = ("sym_visibility", r#""private""#);
    add(context, module, name, [parameters, results], Region::new(), private);
}

fn add<'c>(
    context: &'c Context,
    module: &Module<'c>,
    name: &str,
    signature: [&[Kind]; 2],
    body: Region<'c>,
    (key, value): (&str, &str),
) {
    let [parameters, results] = signature
        .map(|kinds| kinds.iter().map(|kind| kind.in_context(context)).collect::<Vec<_>>());
    let signature = TypeAttribute::new(FunctionType::new(context, &parameters, &results).into());
    let value = Attribute::parse(context, value).expect("the attribute is well formed");
    let attributes = [(Identifier::new(context, key), value)];
    let (name, at) = (StringAttribute::new(context, name), Location::unknown(context));
    module.body().append_operation(func::func(context, name, signature, body, &attributes, at));
}

impl<'c> Emitter<'c> {
    /// Also returns the arguments.
    pub fn new<const N: usize>(
        context: &'c Context,
        parameters: [Kind; N],
    ) -> (Self, [Value<'c>; N]) {
        let (at, region) = (Location::unknown(context), Region::new());
        let entry = Block::new(&parameters.map(|kind| (kind.in_context(context), at)));
        let arguments = std::array::from_fn(|position| {
            entry.argument(position).expect("it was just added").into()
        });
        let (parameters, block) = (parameters.into(), Cell::new(region.append_block(entry)));
        let (ops, constants) = Default::default();
        (Self { context, at, parameters, region, block, ops, constants }, arguments)
    }

    /// The number of ops so far.
    pub fn ops(&self) -> usize {
        self.ops.get()
    }

    /// Adds the body to a module, as a function with no result.
    pub fn define(self, module: &Module<'c>, name: &str) {
        let optimise = if self.ops() > OPS_PER_BLOCK { r#", "optnone""# } else { "" };
        // Probes keep a large frame from jumping over the stack's guard page.
        let options = format!(r#"["noinline", ["probe-stack", "inline-asm"]{optimise}]"#);
        self.block.get().append_operation(func::r#return(&[], self.at));
        let (signature, options) = ([&self.parameters[..], &[]], ("passthrough", &*options));
        add(self.context, module, name, signature, self.region, options);
    }

    fn append(&self, op: Operation<'c>) -> OperationRef<'c, 'c> {
        self.ops.update(|ops| ops + 1);
        if self.ops().is_multiple_of(OPS_PER_BLOCK) {
            let next = self.region.append_block(Block::new(&[]));
            self.block.replace(next).append_operation(cf::br(&next, &[], self.at));
        }
        self.block.get().append_operation(op)
    }

    fn value(&self, op: Operation<'c>) -> Value<'c> {
        self.append(op).result(0).expect("the op has a result").into()
    }

    pub fn word(&self, value: i64) -> Value<'c> {
        *self.constants.borrow_mut().entry(value).or_insert_with(|| {
            let value = IntegerAttribute::new(WORD.in_context(self.context), value);
            self.value(arith::constant(self.context, value.into(), self.at))
        })
    }

    /// A constant of any width.
    pub fn constant(&self, value: impl Display, kind: Kind) -> Value<'c> {
        let text = format!("{value} : {}", kind.in_context(self.context));
        let value = Attribute::parse(self.context, &text).expect("the number fits its type");
        self.value(arith::constant(self.context, value, self.at))
    }

    pub fn binary(&self, op: Binary<'c>, a: Value<'c>, b: Value<'c>) -> Value<'c> {
        self.value(op(a, b, self.at))
    }

    pub fn cast(&self, op: Cast<'c>, value: Value<'c>, kind: Kind) -> Value<'c> {
        self.value(op(value, kind.in_context(self.context), self.at))
    }

    pub fn compare(&self, predicate: CmpiPredicate, a: Value<'c>, b: Value<'c>) -> Value<'c> {
        self.value(arith::cmpi(self.context, predicate, a, b, self.at))
    }

    pub fn select(
        &self,
        condition: Value<'c>,
        if_true: Value<'c>,
        if_false: Value<'c>,
    ) -> Value<'c> {
        self.value(arith::select(condition, if_true, if_false, self.at))
    }

    pub fn branch(
        &self,
        condition: Value<'c>,
        then: impl FnOnce(&Self),
        otherwise: impl FnOnce(&Self),
    ) {
        let [first, second] = [(); 2].map(|()| Self::new(self.context, []).0);
        then(&first);
        otherwise(&second);
        let [first, second] = [first, second].map(|arm| {
            arm.block.get().append_operation(scf::r#yield(&[], self.at));
            arm.region
        });
        self.append(scf::r#if(condition, &[], first, second, self.at));
    }

    pub fn call(&self, name: &str, arguments: &[Value<'c>]) {
        let callee = FlatSymbolRefAttribute::new(self.context, name);
        self.append(func::call(self.context, callee, arguments, &[], self.at));
    }

    pub fn call_for(&self, result: Kind, name: &str, arguments: &[Value<'c>]) -> Value<'c> {
        let callee = FlatSymbolRefAttribute::new(self.context, name);
        let result = result.in_context(self.context);
        self.value(func::call(self.context, callee, arguments, &[result], self.at))
    }

    /// The address of an array's element.
    pub fn element(&self, array: Value<'c>, kind: Kind, index: u32) -> Value<'c> {
        let index = DenseI32ArrayAttribute::new(self.context, &[index as i32]);
        self.value(llvm::get_element_ptr(
            self.context,
            array,
            index,
            kind.in_context(self.context),
            array.r#type(),
            self.at,
        ))
    }

    /// LLVM would otherwise assume 16 bytes for a wide integer.
    fn alignment(&self) -> LoadStoreOptions<'c> {
        LoadStoreOptions::new().align(Some(IntegerAttribute::new(WORD.in_context(self.context), 8)))
    }

    pub fn load(&self, address: Value<'c>, kind: Kind) -> Value<'c> {
        self.value(llvm::load(
            self.context,
            address,
            kind.in_context(self.context),
            self.at,
            self.alignment(),
        ))
    }

    pub fn store(&self, address: Value<'c>, value: Value<'c>) {
        self.append(llvm::store(self.context, value, address, self.at, self.alignment()));
    }
}
