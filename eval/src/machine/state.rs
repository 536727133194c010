//! Globals, memory and the log. Only a global that nothing writes is known before the witness is.

use llzk_dialects::scalar::Sort;

use super::{Frame, Machine, Phase};
use crate::code::{GlobalId, Instr};
use crate::error::Result;
use crate::graph::NodeId;
use crate::hints::Job;
use crate::value::Value;

impl Machine<'_> {
    pub(super) fn initial_value(&mut self, id: GlobalId) -> Result<Value> {
        if let Some(value) = self.initial_values.get(&id) {
            return Ok(value.clone());
        }
        let global = &self.code.globals[id];
        self.checked_size(global.ty)?;
        let Some(initial) = &global.initial else { return Ok(Value::Blank(global.ty, self.span)) };
        let mut scalars = initial.iter();
        let mut missing = false;
        let value = self.assemble(global.ty, &mut |_, sort: Sort| {
            let scalar = scalars.next();
            missing |= scalar.is_none();
            Value::known(sort, scalar.copied().unwrap_or_default())
        })?;
        if missing || scalars.next().is_some() {
            return Err(self.refuse("the global's initial value does not fill its type"));
        }
        self.initial_values.insert(id, value.clone());
        Ok(value)
    }

    /// Records an instruction that reads or changes the state. A guarded store stores what was there.
    pub(super) fn touch_state(&mut self, frame: &mut Frame, instr: &Instr) -> Result<()> {
        let guard = self.trace.guard;
        match *instr {
            Instr::ReadGlobal { dst, global } if self.trace.phase == Phase::Constrain => {
                frame[dst] =
                    self.obscure(&Value::Blank(self.code.globals[global].ty, self.span))?;
            }
            Instr::Load { dst, .. } if self.trace.phase == Phase::Constrain => {
                frame[dst] = self.obscure(&Value::Small(Sort::Felt, 0))?;
            }
            _ if self.trace.phase == Phase::Constrain => {}
            Instr::ReadGlobal { dst, global } => {
                self.initial_value(global)?;
                let ty = self.code.globals[global].ty;
                let array = self.trace.hint(Job::LoadGlobal(global), NodeId::ONE, [], 1);
                frame[dst] = match self.is_aggregate(ty) {
                    true => self.cells(ty).map(|_| Value::Kept(ty, array))?,
                    false => self.value_at(array, NodeId::ZERO, ty)?,
                };
            }
            Instr::WriteGlobal { global, value } => {
                let value = self.load(&frame[value], &[])?;
                let mut array = self.pack(&value, self.code.globals[global].ty)?;
                if self.trace.is_guarded() {
                    let old = self.trace.hint(Job::LoadGlobal(global), NodeId::ONE, [], 1);
                    array = self.trace.graph.select(guard, array, old);
                }
                self.trace.hint(Job::StoreGlobal(global), NodeId::ONE, [array], 0);
            }
            Instr::Load { dst, address } => {
                let address = self.node(&frame[address])?;
                frame[dst] = Value::Node(
                    Sort::Felt,
                    self.trace.hint(Job::LoadRam, NodeId::ONE, [address], 1),
                );
            }
            Instr::Store { address, value } => {
                let (address, mut value) =
                    (self.node(&frame[address])?, self.stored_node(&frame[value])?);
                if self.trace.is_guarded() {
                    let old = self.trace.hint(Job::LoadRam, NodeId::ONE, [address], 1);
                    value = self.trace.graph.select(guard, value, old);
                }
                self.trace.hint(Job::StoreRam, NodeId::ONE, [address, value], 0);
            }
            Instr::Log { values, ref format } => {
                let values = self.load(&frame[values], &[])?;
                let values = self.open(&values)?;
                let args: Vec<_> =
                    values.items.iter().map(|it| self.node(it)).collect::<Result<_>>()?;
                self.trace.hint(Job::Log(format.clone()), guard, args, 0);
            }
            _ => unreachable!("the others have no state"),
        }
        Ok(())
    }
}
