//! Running one component apart from its callers.

use llzk_field::Felt;

use super::{Runner, Wires};
use crate::failure::Failure;
use crate::schema::{ProcedureId, Slot, WireMap};

/// Where a component's values go. Those whose slots are not in `map` are dropped.
pub struct Window<'a> {
    pub map: &'a WireMap,
    /// The component's first slot.
    pub base: Slot,
    pub values: &'a mut [Felt],
}

impl Runner<'_> {
    /// Gives the component's outputs. Globals and memory start afresh.
    pub fn run_part(
        &mut self,
        id: ProcedureId,
        args: &[Felt],
        Window { map, base, values }: Window<'_>,
    ) -> Result<Vec<Felt>, Failure> {
        let contents = self.setting.contents;
        let are_bits = |_: &ProcedureId| args.iter().all(|&arg| arg <= Felt::ONE);
        let id = contents.procedures[id].on_bits().filter(are_bits).unwrap_or(id);
        let (procedure, field) = (&contents.procedures[id], &contents.field);
        self.state.reset();
        self.frame(id).set_all(field, &procedure.lists[procedure.inputs], args);
        self.interpret(id, 0..procedure.code.len(), base, &mut Wires { map, first: 0, values })
            .map_err(|unwinding| unwinding.explain(contents))?;
        let frame = self.frame(id);
        Ok(procedure.lists[procedure.outputs].iter().map(|&it| frame.get(field, it)).collect())
    }
}
