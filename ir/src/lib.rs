//! The IR core: operations, regions, blocks, typed values, attributes and locations.
//!
//! One [`Ir`] owns everything, and `Copy` ids name its parts. Types, attributes, names and symbol
//! paths are interned, so comparing ids compares contents. This crate knows how an op is
//! *declared* ([`op!`]) but no op in particular, and it does no I/O.

mod affine;
mod attribute;
mod builder;
mod declare;
mod definition;
mod diagnostic;
mod intern;
mod location;
pub mod outline;
mod property;
pub mod remarks;
mod rewrite;
mod scope;
mod secret;
mod source;
mod spelling;
pub mod stack;
mod structure;
pub mod suggest;
mod symbol;
pub mod syntax;
mod types;
mod unique;

pub use affine::{AffineExpr, AffineMap, AffineOp};
pub use attribute::{Attr, AttrKind, EnumDef};
pub use builder::{Builder, Position};
pub use declare::{OpView, macro_support};
pub use definition::{Arity, OpDef, PropertyDef, Trait, TypeRule, ValueDef};
pub use diagnostic::{Diagnostic, Located, Report, Severity};
pub use intern::{Interner, Name, Path};
pub use llzk_field as field;
pub use location::{Location, Subject};
pub use num_bigint::{BigInt, BigUint};
pub use property::{Property, Sizes};
pub use rewrite::{Next, Rewriter, ValueMap};
pub use scope::{Scope, Verdict};
pub use secret::Secret;
pub use source::{LineColumn, SourceFile, Sources, Span};
pub use spelling::{Spell, Speller};
pub use structure::{BlockId, Ir, NewOp, OpId, RegionId, Value, ValueOrigin};
pub use symbol::{ROOT_MARKER, Symbols};
pub use types::{Record, ShortForm, Signedness, SmtSort, Type, TypeKind};
pub use unique::UniqueNames;
