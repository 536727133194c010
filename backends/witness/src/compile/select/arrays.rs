//! Choosing instructions for arrays.

use llzk_runtime::schema::{ArrayReg, Instr};

use super::Selector;
use crate::compile::body::{Step, StepId};

impl Selector<'_, '_, '_> {
    pub(super) fn array(&self, id: StepId) -> ArrayReg {
        self.arrays[&id]
    }

    pub(super) fn compute_array(&mut self, id: StepId) {
        let (body, dst) = (self.body, self.out.fresh());
        let instr = match body.steps[id] {
            Step::Pack { len, items } => {
                match body.list(items).iter().map(|&it| body.value(it)).collect() {
                    Some(cells) if items.len > 0 => {
                        Instr::Table { table: self.compiler.catalog.table(len, cells), dst }
                    }
                    _ => Instr::Pack { len, items: self.operands(body.list(items)), dst },
                }
            }
            Step::Write { array, position, value } => Instr::Write {
                array: self.array(array),
                position: self.felt(position),
                src: self.felt(value),
                dst,
            },
            Step::Slice { array, position, len } => {
                Instr::Slice { len, array: self.array(array), position: self.felt(position), dst }
            }
            Step::Splice { array, position, part } => Instr::Splice {
                array: self.array(array),
                position: self.felt(position),
                part: self.array(part),
                dst,
            },
            Step::Select { condition, if_true, if_false } => {
                let (if_false, if_true) = (self.array(if_false), self.array(if_true));
                Instr::SelectArray { condition: self.word(condition), if_false, if_true, dst }
            }
            _ => unreachable!("no other step computes an array"),
        };
        self.out.emit(instr);
        self.arrays.insert(id, dst);
    }
}
