//! Appending integer and memory ops to a block.

use std::fmt::Display;

use melior::Context;
use melior::dialect::arith::{self, CmpiPredicate};
use melior::dialect::llvm::{self, LoadStoreOptions};
use melior::dialect::{func, scf};
use melior::ir::attribute::{
    ArrayAttribute, DenseI32ArrayAttribute, FlatSymbolRefAttribute, IntegerAttribute,
    StringAttribute, TypeAttribute,
};
use melior::ir::r#type::{FunctionType, IntegerType};
use melior::ir::{
    Attribute, Block, BlockLike, Identifier, Location, Module, Operation, Region, RegionLike, Type,
    ValueLike,
};

pub type Value<'c> = melior::ir::Value<'c, 'c>;

/// One of melior's builders for `arith`.
type Binary<'c> = fn(Value<'c>, Value<'c>, Location<'c>) -> Operation<'c>;
type Cast<'c> = fn(Value<'c>, Type<'c>, Location<'c>) -> Operation<'c>;

#[derive(Clone, Copy)]
pub enum Kind {
    Pointer,
    Int(u32),
}

pub const FLAG: Kind = Kind::Int(1);
pub const WORD: Kind = Kind::Int(64);
pub const FELT: Kind = Kind::Int(256);

pub struct Emitter<'c> {
    context: &'c Context,
    block: Block<'c>,
    at: Location<'c>,
}

impl Kind {
    fn in_context(self, context: &Context) -> Type<'_> {
        match self {
            Self::Pointer => llvm::r#type::pointer(context, 0),
            Self::Int(bits) => IntegerType::new(context, bits).into(),
        }
    }
}

/// Adds a function that is never inlined, since that would multiply the time to compile its callers.
pub fn function<'c, const N: usize>(
    context: &'c Context,
    module: &Module<'c>,
    name: &str,
    parameters: [Kind; N],
    body: impl FnOnce(&Emitter<'c>, [Value<'c>; N]) -> Option<Value<'c>>,
) {
    let (at, types) = (Location::unknown(context), parameters.map(|kind| kind.in_context(context)));
    let emitter = Emitter { context, block: Block::new(&types.map(|it| (it, at))), at };
    let arguments = std::array::from_fn(|position| {
        emitter.block.argument(position).expect("it was just added").into()
    });
    let result = body(&emitter, arguments);
    let signature =
        FunctionType::new(context, &types, result.map(|value| value.r#type()).as_slice());
    let body = emitter.finish(func::r#return(result.as_slice(), at));
    let no_inline =
        ArrayAttribute::new(context, &[StringAttribute::new(context, "noinline").into()]);
    let attributes = [(Identifier::new(context, "passthrough"), no_inline.into())];
    let (name, signature) =
        (StringAttribute::new(context, name), TypeAttribute::new(signature.into()));
    module.body().append_operation(func::func(context, name, signature, body, &attributes, at));
}

impl<'c> Emitter<'c> {
    fn finish(self, terminator: Operation<'c>) -> Region<'c> {
        self.block.append_operation(terminator);
        let region = Region::new();
        region.append_block(self.block);
        region
    }

    fn value(&self, op: Operation<'c>) -> Value<'c> {
        self.block.append_operation(op).result(0).expect("the op has a result").into()
    }

    pub fn word(&self, value: i64) -> Value<'c> {
        let value = IntegerAttribute::new(WORD.in_context(self.context), value);
        self.value(arith::constant(self.context, value.into(), self.at))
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
        let [first, second] = [(); 2].map(|()| Self { block: Block::new(&[]), ..*self });
        then(&first);
        otherwise(&second);
        let [first, second] = [first, second].map(|arm| arm.finish(scf::r#yield(&[], self.at)));
        self.block.append_operation(scf::r#if(condition, &[], first, second, self.at));
    }

    pub fn call(&self, name: &str, arguments: &[Value<'c>]) {
        let callee = FlatSymbolRefAttribute::new(self.context, name);
        self.block.append_operation(func::call(self.context, callee, arguments, &[], self.at));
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

    pub fn element_at(&self, array: Value<'c>, kind: Kind, index: Value<'c>) -> Value<'c> {
        self.value(llvm::get_element_ptr_dynamic(
            self.context,
            array,
            &[index],
            kind.in_context(self.context),
            array.r#type(),
            self.at,
        ))
    }

    /// LLVM would otherwise assume 16 bytes for a wide integer.
    fn alignment(&self) -> LoadStoreOptions<'c> {
        LoadStoreOptions::new().align(Some(IntegerAttribute::new(WORD.in_context(self.context), 4)))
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
        self.block.append_operation(llvm::store(
            self.context,
            value,
            address,
            self.at,
            self.alignment(),
        ));
    }
}
