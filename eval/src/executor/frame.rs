//! The registers of one call.

use std::rc::Rc;

use cranelift_entity::EntityRef;
use llzk_dialects::scalar::Sort;

use crate::code::Reg;
use crate::env::ScopeId;
use crate::value::{Storage, Value};

pub struct Frame {
    pub registers: Vec<Value>,
    pub scope: ScopeId,
}

impl Frame {
    #[inline(always)]
    pub fn set_small(&mut self, dst: Reg, sort: Sort, word: u64) {
        match &mut self[dst] {
            Value::Small(old_sort, old_word) => (*old_sort, *old_word) = (sort, word),
            other => *other = Value::Small(sort, word),
        }
    }

    /// Copies a written scalar at known indices. `None`, with nothing done, in any other case.
    #[inline(always)]
    pub fn copy_element(&mut self, dst: Reg, array: Reg, indices: &[Reg]) -> Option<()> {
        let storage = match &self[array] {
            Value::Object(object) => Some(object.borrow()),
            _ => None,
        };
        let mut value = match storage.as_deref() {
            None => &self[array],
            Some(Storage::Own(owner)) => &owner.content,
            Some(_) => return None,
        };
        for &index in indices {
            let (Value::Aggregate(aggregate), Value::Small(_, position)) = (value, &self[index])
            else {
                return None;
            };
            value = aggregate.items.at(*position)?;
        }
        match *value {
            Value::Small(sort, word) => {
                drop(storage);
                self.set_small(dst, sort, word);
            }
            Value::Node(sort, node) => {
                drop(storage);
                self[dst] = Value::Node(sort, node);
            }
            Value::Large(ref felt) => {
                let felt = Rc::clone(felt);
                drop(storage);
                self[dst] = Value::Large(felt);
            }
            _ => return None,
        }
        Some(())
    }
}

impl std::ops::Index<Reg> for Frame {
    type Output = Value;

    #[inline]
    fn index(&self, reg: Reg) -> &Value {
        &self.registers[reg.index()]
    }
}

impl std::ops::IndexMut<Reg> for Frame {
    #[inline]
    fn index_mut(&mut self, reg: Reg) -> &mut Value {
        &mut self.registers[reg.index()]
    }
}
