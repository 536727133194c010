//! What an op declaration says, as data. Syntax, shape checks and reference docs are driven by it.

use crate::{Attr, Ir, Type};

/// The declaration of one kind of op. Make it with [`op!`](crate::op).
pub struct OpDef {
    /// The dialect and mnemonic, such as `felt.add`.
    pub name: &'static str,
    /// The declaration's doc comment, in Markdown.
    pub doc: &'static str,
    /// At most two groups are variadic.
    pub operands: &'static [ValueDef],
    pub properties: &'static [PropertyDef],
    pub results: &'static [ValueDef],
    /// Gives the type of the single result from the operand types and the properties.
    pub infer: Option<Infer>,
    pub regions: &'static [&'static str],
    pub traits: &'static [Trait],
}

pub type Infer = fn(&mut Ir, &[Type], &[Option<Attr>]) -> Option<Type>;

impl OpDef {
    pub fn has(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }

    /// The position of the property that the text format calls `key`.
    pub fn property_position(&self, key: &str) -> Option<usize> {
        self.properties.iter().position(|property| property.key == key)
    }
}

impl PartialEq for OpDef {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// A named group of operands or results.
pub struct ValueDef {
    pub name: &'static str,
    pub arity: Arity,
    pub rule: TypeRule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    One,
    Many,
}

/// Which types a value may have.
#[derive(Clone, Copy)]
pub struct TypeRule {
    /// Completes "must be ...".
    pub summary: &'static str,
    pub accepts: fn(&Ir, Type) -> bool,
}

/// An attribute that belongs to the op's meaning, as opposed to a discardable one.
pub struct PropertyDef {
    /// The accessor's name.
    pub name: &'static str,
    /// The name in the text format.
    pub key: &'static str,
    /// Completes "must be ...".
    pub summary: &'static str,
    /// Whether the typed accessor can read this attribute, or its absence.
    pub accepts: fn(&Ir, Option<Attr>) -> bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trait {
    /// Has no effect but its results: may be merged with an equal op, or removed when unused.
    Pure,
    Commutative,
    /// Gives a constant held in its `value` property.
    Constant,
    /// Ends a block.
    Terminator,
    /// Is named by its `sym_name` property in the enclosing symbol table.
    Symbol,
    /// Its region holds symbols.
    SymbolTable,
    /// Its regions use no value from outside.
    Isolated,
    /// Only in functions with `function.allow_witness`.
    WitnessGen,
    /// Only in functions with `function.allow_constraint`.
    ConstraintGen,
    /// Only in functions with `function.allow_non_native_field_ops`.
    NotFieldNative,
}
