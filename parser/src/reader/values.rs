//! What the names of values mean at the current point of the text.

use std::ops::Range;

use cranelift_entity::packed_option::ReservedValue;
use llzk_ir::suggest::did_you_mean;
use llzk_ir::syntax::{Operand, Parsed, fail};
use llzk_ir::{Diagnostic, Ir, OpId, Span, Value};
use rustc_hash::FxHashMap;

use crate::cursor::excerpt;

#[derive(Default)]
pub struct Values<'t> {
    by_name: FxHashMap<&'t str, Definition>,
    /// Every visible value with its name, in order of definition.
    stack: Vec<(&'t str, Value)>,
    /// Operands that were used ahead of their definition, as branches allow.
    postponed: FxHashMap<&'t str, Vec<(OpId, usize, Operand)>>,
    /// The same uses in the order in which their ops ended, defined since or not.
    early_uses: Vec<(Span, &'t str)>,
    /// For the first few of those, in case they are slips: by then their neighbours are forgotten.
    advice: FxHashMap<Span, String>,
}

const MOST_ADVICE: usize = 20;

struct Definition {
    span: Span,
    /// In `stack`.
    values: Range<u32>,
}

/// Stands for a postponed operand.
pub fn placeholder() -> Value {
    Value::reserved_value()
}

impl<'t> Values<'t> {
    pub fn mark(&self) -> usize {
        self.stack.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        self.stack.drain(mark..).for_each(|(name, _)| _ = self.by_name.remove(name));
    }

    pub fn define(&mut self, ir: &mut Ir, name: &'t str, span: Span, values: &[Value]) -> Parsed {
        if values.is_empty() {
            return fail(span, "a name must stand for at least one value");
        }
        let start = self.stack.len() as u32;
        self.stack.extend(values.iter().map(|&value| (name, value)));
        let definition = Definition { span, values: start..self.stack.len() as u32 };
        if let Some(first) = self.by_name.insert(name, definition) {
            let error = Diagnostic::error(span, format!("`{}` is defined twice", excerpt(name)));
            return Err(error.note(first.span, "the first definition is here").into());
        }
        if !self.postponed.is_empty() {
            for (op, position, operand) in self.postponed.remove(name).unwrap_or_default() {
                let value = self.get(ir, name, &operand)?.expect("it was just defined");
                ir.operands_mut(op)[position] = value;
            }
        }
        Ok(())
    }

    /// `None` if the name is not defined yet.
    pub fn get(&self, ir: &Ir, name: &str, operand: &Operand) -> Parsed<Option<Value>> {
        let Some(definition) = self.by_name.get(name) else { return Ok(None) };
        let refuse = |fault: String| {
            let error =
                Diagnostic::error(operand.name.span, format!("`{}` {fault}", excerpt(name)));
            Err(error.note(definition.span, "it is defined here").into())
        };
        let Some(position) = definition.values.clone().nth(operand.name.number as usize) else {
            return refuse(format!("has no result #{}", operand.name.number));
        };
        let value = self.stack[position as usize].1;
        match (ir.type_of(value), operand.ty) {
            (actual, Some(spelled)) if actual != spelled => {
                refuse(format!("has type `{}`, not `{}`", ir.show(actual), ir.show(spelled)))
            }
            _ => Ok(Some(value)),
        }
    }

    pub fn postpone(&mut self, name: &'t str, op: OpId, position: usize, operand: Operand) {
        if self.advice.len() < MOST_ADVICE {
            let known = self.by_name.keys().map(|name| &name[1..]);
            self.advice.insert(operand.name.span, did_you_mean("%", &name[1..], known));
        }
        self.early_uses.push((operand.name.span, name));
        self.postponed.entry(name).or_default().push((op, position, operand));
    }

    /// Forgets the uses in an op that could not be read.
    pub fn forget_uses(&mut self) {
        self.postponed.clear();
        self.early_uses.clear();
    }

    /// Fails if anything that was used from `start` on is still not defined.
    pub fn require_defined_since(&mut self, start: Span) -> Parsed {
        let earlier = self.early_uses.iter().rposition(|(span, _)| span.start < start.start);
        let uses = self.early_uses.drain(earlier.map_or(0, |at| at + 1)..);
        match uses.filter(|(_, name)| self.postponed.contains_key(name)).min() {
            Some((span, name)) => {
                let advice = self.advice.get(&span).map_or("", String::as_str);
                fail(span, format!("`{}` is not defined{advice}", excerpt(name)))
            }
            None => Ok(()),
        }
    }
}
