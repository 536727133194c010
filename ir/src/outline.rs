//! The names in the text of one file, in any source language: what an editor navigates by.
//!
//! An outline needs no other file, and a text with mistakes still has one. Ranges count bytes.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, entity_impl};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeclarationId(u32);
entity_impl!(DeclarationId);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MentionId(u32);
entity_impl!(MentionId);

#[derive(Debug, Default)]
pub struct Outline {
    /// A parent comes before its children.
    pub declarations: PrimaryMap<DeclarationId, Declaration>,
    pub mentions: PrimaryMap<MentionId, Mention>,
    pub includes: Vec<Include>,
    /// Where the file says what its main component is.
    pub main: Option<Range<usize>>,
}

#[derive(Debug)]
pub struct Declaration {
    pub name: Range<usize>,
    pub kind: Kind,
    /// The text that says what it is, without a body.
    pub signature: Range<usize>,
    /// With its body.
    pub extent: Range<usize>,
    /// Where its bare name means it.
    pub scope: Range<usize>,
    /// `None` at the top level.
    pub parent: Option<DeclarationId>,
    /// The template or bus whose members it has.
    pub instance_of: Option<MentionId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Module,
    Template,
    Struct,
    Function,
    Constant,
    Parameter,
    Variable,
    Input,
    Output,
    Signal,
    Field,
    Component,
}

#[derive(Debug)]
pub struct Mention {
    pub name: Range<usize>,
    pub target: Target,
}

#[derive(Clone, Copy, Debug)]
pub enum Target {
    Declared(DeclarationId),
    /// Whatever has this name at the top level, here or in an included file.
    Global,
    /// Whatever has this name inside the target of another mention.
    MemberOf(MentionId),
}

#[derive(Debug)]
pub struct Include {
    /// Without its quotes.
    pub path: Range<usize>,
    /// The name through which its declarations are reached, unless they are global.
    pub alias: Option<DeclarationId>,
}

impl Outline {
    pub fn mention(&mut self, name: Range<usize>, target: Target) -> MentionId {
        self.mentions.push(Mention { name, target })
    }
}
