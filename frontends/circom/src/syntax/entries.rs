//! Runs of statements such as `powers[3][0] = 17;`, of which libraries hold megabytes. They stay
//! text unless they run.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use llzk_ir::{SourceFile, Span};
use smallvec::SmallVec;

use super::grammar::Pair;
use super::scope::{Binding, Reader};
use super::tree::{Action, Root, Statement, Variable};
use crate::arithmetic::Arithmetic;
use crate::value::{Number, Scalar, Value};
use crate::{Result, refuse};

/// Assignments of literals to the elements of one variable, at literal indices.
pub struct Entries {
    pub variable: Variable,
    file: Arc<SourceFile>,
    bytes: Range<usize>,
    pub effect: OnceCell<Effect>,
}

/// An array that some entries have been applied to, and what they made of it.
pub struct Effect {
    pub before: Value,
    pub after: Value,
}

pub struct Entry<Id> {
    pub span: Span,
    pub indices: SmallVec<[Scalar<Id>; 4]>,
    pub value: Number,
}

/// The statements in some bytes of a file, each with its `;`.
fn statements(file: &SourceFile, bytes: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut end = bytes.start;
    file.text[bytes].split_inclusive(';').map(move |text| {
        end += text.len();
        end - text.trim_ascii_start().len()..end
    })
}

impl Entries {
    pub fn iter<Id>(&self, arithmetic: &Arithmetic) -> impl Iterator<Item = Entry<Id>> {
        statements(&self.file, self.bytes.clone()).map(|bytes| {
            let text = &self.file.text[bytes.start..bytes.end - 1];
            let (target, value) = text.split_once('=').expect("the grammar requires it");
            let indices = target.split('[').skip(1).map(|index| index.trim_end_matches([']', ' ']));
            Entry {
                span: self.file.span(bytes.start..bytes.end - 1),
                indices: indices.map(|index| Scalar::Known(arithmetic.literal(index))).collect(),
                value: arithmetic.literal(value.trim_start()),
            }
        })
    }
}

impl Reader<'_> {
    /// Adds a statement for each stretch that assigns the same variable.
    pub fn entries(&mut self, pair: &Pair<'_>, out: &mut Vec<Statement>) -> Result<()> {
        let (file, all) = (self.file, pair.as_span());
        let mut statements = statements(file, all.start()..all.end()).peekable();
        while let Some(mut bytes) = statements.next() {
            let text = &file.text[bytes.clone()];
            let opening = &text[..=text.find('[').expect("the grammar requires it")];
            let (name, first) = (&opening[..opening.len() - 1], file.span(bytes.clone()));
            while let Some(next) =
                statements.next_if(|it| file.text[it.start..].starts_with(opening))
            {
                bytes.end = next.end;
            }
            let Some((binding, _)) = self.lookup(bytes.start..bytes.start + name.len()) else {
                continue;
            };
            match binding {
                Binding::Variable(variable) => {
                    self.note_assignment(variable);
                    let (span, file) = (file.span(bytes.clone()), Arc::clone(file));
                    let entries = Entries { variable, file, bytes, effect: OnceCell::new() };
                    out.push(Statement { span, action: Action::Fill(entries.into()) });
                }
                Binding::Root(Root::Signal(_)) => self.object(first, super::SIGNAL_NEEDS_ARROW),
                Binding::Root(Root::Component(_)) => {
                    return refuse(first, super::COMPONENT_NEEDS_CALL);
                }
            }
        }
        Ok(())
    }
}
