//! Turning plays into witnesses, and checking those with no trust in the search.

use cranelift_entity::EntityRef;
use llzk_eval::InstanceId;
use llzk_ir::field::Felt;
use llzk_r1cs::iden3::Witness;
use llzk_r1cs::{Row, Slot, violation};

use super::player::{Arg, Cheat, Play, Player};
use super::solver::Solver;
use super::stage::Step;
use crate::names::Site;

impl Player<'_> {
    /// `None` unless every row of the whole system holds.
    pub fn witnesses<const N: usize>(&mut self, plays: [&Play; N]) -> Option<[Witness; N]> {
        let (system, main) = (self.setting.system, self.setting.circuit.main);
        let witnesses = plays.map(|play| {
            let mut wires = vec![Felt::ZERO; system.counts.wires as usize];
            self.fill(main, play, Slot::FIRST, &mut wires);
            wires[0] = Felt::ONE;
            Witness { field: system.field(), wires }
        });
        let check = |row: Row<'_>| {
            witnesses.iter().all(|it| violation(row, it).is_none()).then_some(()).ok_or(())
        };
        system.try_for_each_row(check).ok().map(|()| witnesses)
    }

    /// The first wire that is not what its witness code makes of the others.
    pub fn departure(&mut self, id: InstanceId, play: &Play) -> Option<Site> {
        let (solution, stage) = (play.solution.as_ref()?, self.stage(id));
        let (args, cheat) = (Arg::all(&play.args, false), Cheat::default());
        let mut solver = Solver::new(self, &stage, &args, &cheat, None);
        solver.values = solution.values.iter().copied().map(Some).collect();
        let own = stage.steps.iter().find_map(|step| match *step {
            Step::Choose(var) if stage.suspects.contains(var) => {
                (solver.suggestion(var) != solution.values[var.index()]).then(|| stage.origins[var])
            }
            _ => None,
        });
        if let Some(origin) = own {
            let instance = stage.frames[origin.frame].instance;
            let node = self.setting.studies[instance].signals[origin.var].node;
            return Some(Site { path: stage.path(origin.frame), node });
        }
        solution.calls.iter().find_map(|(call, below)| {
            let site = llzk_ir::stack::grow(|| self.departure(stage.callee(call), below))?;
            Some(Site { path: [stage.path(stage.calls[call]), site.path].concat(), ..site })
        })
    }
}
