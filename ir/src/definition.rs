//! What an op declaration says, as data. Syntax, shape checks and reference docs are driven by it.

use crate::syntax::Directive;
use crate::{Attr, Ir, OpId, Scope, ShortForm, Type, Value, Verdict};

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
    pub successors: &'static [&'static str],
    pub traits: &'static [Trait],
    /// The ops that may hold this one directly. Empty means any.
    pub parents: &'static [fn() -> &'static OpDef],
    /// The terminator that the custom form leaves out when it has no operands.
    pub implicit_end: Option<fn() -> &'static OpDef>,
    /// The custom form, in the notation of [`crate::syntax`].
    pub syntax: &'static str,
    pub directives: &'static [Directive],
    /// Writes the name that the result has in printed text, in place of a number.
    pub result_name: Option<fn(&Ir, OpId, &mut String)>,
    /// The rules that the rest of the declaration cannot state. It runs once every op of the
    /// module is known to have its declared shape.
    pub verify: Option<fn(&Scope<'_>, OpId) -> Verdict>,
}

pub type Infer = fn(&mut Ir, &[Type], &[Option<Attr>]) -> Option<Type>;

impl OpDef {
    pub fn has(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }

    /// Whether the generic form needs `operandSegmentSizes` to tell the operand groups apart.
    pub fn has_segments(&self) -> bool {
        self.operands.iter().filter(|group| group.arity == Arity::Many).count() > 1
    }

    /// The regions that every such op has.
    pub fn fixed_regions(&self) -> usize {
        self.regions.len() - usize::from(self.has(Trait::RepeatsLastRegion))
    }

    pub fn takes_regions(&self, count: usize) -> bool {
        count == self.fixed_regions()
            || count > self.fixed_regions() && self.has(Trait::RepeatsLastRegion)
    }

    /// The position of the property that the text format calls `key`.
    pub fn property_position(&self, key: &str) -> Option<usize> {
        self.properties.iter().position(|property| property.key == key)
    }
}

impl Ir {
    /// The operands that [`Trait::RestrictsDivisor`] or [`Trait::RestrictsIndex`] is about: the second
    /// group, or the only one.
    pub fn restricted_operands(&self, op: OpId) -> &[Value] {
        let def = self.def(op);
        match def.has(Trait::RestrictsDivisor) || def.has(Trait::RestrictsIndex) {
            true => self.operand_group(op, usize::from(def.operands.len() > 1)),
            false => &[],
        }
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
    /// Set if the rule admits one kind of type only, whose name the custom form then leaves out.
    pub short_form: Option<ShortForm>,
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
    /// The attribute that absence stands for, as the generic form spells it.
    pub default: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trait {
    /// Has no effect but its results: may be merged with an equal op, or removed when unused.
    Pure,
    Commutative,
    /// Has a divisor, which must not be 0 if the result reaches a constraint.
    RestrictsDivisor,
    /// Has indices, which must be in bounds if what it gives or writes reaches a constraint.
    RestrictsIndex,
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
    /// Its blocks need no terminator.
    NoTerminator,
    /// Its regions may have several blocks.
    MultiBlock,
    /// It has any number of its last region, and none at first.
    RepeatsLastRegion,
    /// Every symbol in the types of its operands, results and properties must resolve.
    ResolvesTypes,
    /// The generic form lists its properties among the discardable attributes.
    NoPropertyList,
}
