//! The `llzk` dialect: attributes that the whole language shares, and `llzk.nondet`.

use llzk_ir::{Attr, AttrKind, BigInt, Builder, Ir, Name, OpId, OpView, Property, Type, Value, op};

use crate::poly::UnifiableCast;
use crate::type_rules::VALUE;

/// Marks a root module. Its optional value names the source language.
pub const LANG: &str = "llzk.lang";
/// On a root module: the struct type of the circuit's entry point.
pub const MAIN: &str = "llzk.main";
/// On a root module: the prime fields that it defines.
pub const FIELDS: &str = "llzk.fields";
/// On a member or an argument: it is public.
pub const PUB: &str = "llzk.pub";
/// On a member: its symbol starts with a dot that is no part of its name in files and messages.
/// Unlike a second name, this stays true when a pass splits the member.
pub const ESCAPED: &str = "llzk.escaped";
/// On an `array.new`: computing a witness prints its elements.
pub const LOG: &str = "llzk.log";
/// On a `poly.unifiable_cast` of a field element: the result is a signal's value, which must stay
/// apart from equal values so that it can be set.
pub const HELD: &str = "llzk.held";

op! {
    /// A value that nothing has determined. Two of them are never the same value.
    NonDet = "llzk.nondet" {
        results: [result: VALUE],
        syntax: " : type($result) attr-dict",
        result_name: |_, _, out| out.push_str("nondet"),
    }
}

/// The type in a module's `llzk.main`.
pub fn main_type(ir: &Ir, module: OpId) -> Option<Type> {
    Type::read(ir, ir.discardable_attr(module, MAIN))
}

/// The names and primes in a module's `llzk.fields`.
pub fn declared_fields(ir: &Ir, module: OpId) -> impl Iterator<Item = (Name, &BigInt)> {
    let attr = ir.discardable_attr(module, FIELDS);
    let listed = attr.into_iter().flat_map(|attr| ir.elements(attr)).copied();
    attr.into_iter().chain(listed).filter_map(|attr| match &ir[attr] {
        AttrKind::Field { name, prime } => Some((*name, prime)),
        _ => None,
    })
}

/// Builds a copy of a field element, or an array of them, that is [`HELD`].
pub fn hold(builder: &mut Builder<'_>, value: Value) -> UnifiableCast {
    let cast = UnifiableCast::build(builder, value, builder.ir.type_of(value));
    builder.ir.set_discardable_attr(cast.id(), HELD, Some(Attr::UNIT));
    cast
}
