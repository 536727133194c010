//! Globals, memory and the log. Only a global that nothing writes is known before the witness is.

use llzk_dialects::scalar::Sort;

use super::Executor;
use super::frame::Frame;
use crate::builder::Phase;
use crate::code::Instr;
use crate::error::Result;
use crate::graph::NodeId;
use crate::hints::Job;
use crate::value::Value;

impl Executor<'_, '_> {
    /// Records an instruction that reads or changes the state. A guarded store stores what was there.
    pub fn touch_state(&mut self, frame: &mut Frame, instr: &Instr) -> Result<()> {
        let guard = self.builder.trace.guard;
        match *instr {
            Instr::ReadGlobal { dst, global } if self.builder.trace.phase == Phase::Constrain => {
                frame[dst] = self
                    .builder
                    .obscure(&Value::Blank(self.code.globals[global].ty, self.builder.env.span))?;
            }
            Instr::Load { dst, .. } if self.builder.trace.phase == Phase::Constrain => {
                frame[dst] = self.builder.obscure(&Value::Small(Sort::Felt, 0))?;
            }
            _ if self.builder.trace.phase == Phase::Constrain => {}
            Instr::ReadGlobal { dst, global } => {
                self.builder.initial_value(global)?;
                let ty = self.code.globals[global].ty;
                let array = self.builder.trace.hint(Job::LoadGlobal(global), NodeId::ONE, [], 1);
                frame[dst] = match self.builder.env.is_aggregate(ty) {
                    true => self.builder.env.cells(ty).map(|_| Value::Kept(ty, array))?,
                    false => self.builder.value_at(array, NodeId::ZERO, ty)?,
                };
            }
            Instr::WriteGlobal { global, value } => {
                let value = self.builder.load(&frame[value], &[])?;
                let mut array = self.builder.pack(&value, self.code.globals[global].ty)?;
                if self.builder.trace.is_guarded() {
                    let old = self.builder.trace.hint(Job::LoadGlobal(global), NodeId::ONE, [], 1);
                    array = self.builder.trace.graph.select(guard, array, old);
                }
                self.builder.trace.hint(Job::StoreGlobal(global), NodeId::ONE, [array], 0);
            }
            Instr::Load { dst, address } => {
                let address = self.builder.node(&frame[address])?;
                frame[dst] = Value::Node(
                    Sort::Felt,
                    self.builder.trace.hint(Job::LoadRam, NodeId::ONE, [address], 1),
                );
            }
            Instr::Store { address, value } => {
                let (address, mut value) =
                    (self.builder.node(&frame[address])?, self.builder.stored_node(&frame[value])?);
                if self.builder.trace.is_guarded() {
                    let old = self.builder.trace.hint(Job::LoadRam, NodeId::ONE, [address], 1);
                    value = self.builder.trace.graph.select(guard, value, old);
                }
                self.builder.trace.hint(Job::StoreRam, NodeId::ONE, [address, value], 0);
            }
            Instr::Log { values, ref format } => {
                let values = self.builder.load(&frame[values], &[])?;
                let values = self.builder.open(&values)?;
                let args: Vec<_> =
                    values.items.iter().map(|it| self.builder.node(it)).collect::<Result<_>>()?;
                self.builder.trace.hint(Job::Log(format.clone()), guard, args, 0);
            }
            _ => unreachable!("the others have no state"),
        }
        Ok(())
    }
}
