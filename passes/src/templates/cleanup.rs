//! Taking back the instances that do not fit, and erasing the definitions that nothing uses.

use llzk_dialects::unify::types_unify;
use llzk_dialects::verif::Contract;
use llzk_ir::{Diagnostic, Ir, OpId, OpView};
use rustc_hash::FxHashSet;

use super::calls::Site;
use super::definitions::{definitions, is_struct_or_function, ops_of, owner};
use super::flows::{contract_flows, flows};
use super::instances::Instances;
use super::types::{parts, retype, struct_name, types_in};

impl Instances {
    /// Erases the structs and functions that `may_go` and that no other definition leads to.
    ///
    /// An instance does not unify with the struct that it was made from. Wherever the two still
    /// meet, the instance is taken back first.
    pub fn settle(&mut self, ir: &mut Ir, may_go: &dyn Fn(&Self, &Ir, OpId) -> bool) {
        let mut retired = FxHashSet::default();
        loop {
            let mut all = definitions(ir, self.module.id());
            all.retain(|it| !retired.contains(it));
            let stays = |&it: &OpId| !is_struct_or_function(ir, it) || !may_go(self, ir, it);
            let roots = all.iter().copied().filter(stays).collect();
            let live = self.reachable(ir, roots);
            let count = retired.len();
            for &definition in all.iter().filter(|it| !self.origins.is_empty() && live.contains(it))
            {
                retired.extend(self.misfits(ir, definition));
            }
            if retired.len() == count {
                let dead = all.into_iter().filter(|it| !live.contains(it));
                return dead.chain(retired).for_each(|definition| ir.detach(definition));
            }
            for definition in all {
                retype(ir, definition, &mut |ir, ty| {
                    self.unfold_some(ir, definition, ty, Some(&retired))
                });
                self.retarget(ir, definition);
            }
        }
    }

    fn reachable(&self, ir: &mut Ir, mut pending: Vec<OpId>) -> FxHashSet<OpId> {
        let mut live = FxHashSet::default();
        while let Some(user) = pending.pop() {
            if !live.insert(user) {
                continue;
            }
            let types = types_in(ir, user).into_iter();
            let mut paths: FxHashSet<_> = types.filter_map(|ty| struct_name(ir, ty)).collect();
            paths.extend(Site::all_in(ir, user).into_iter().map(|site| site.callee(ir)));
            paths.extend(ir.cast::<Contract>(user).map(|contract| contract.target(ir)));
            let used = paths.into_iter().filter_map(|path| self.index.find(ir, user, path));
            pending.extend(used.map(|it| owner(ir, it.symbol)).filter(|&it| self.owns(ir, it)));
        }
        live
    }

    /// The instances that keep two types in a definition from unifying.
    fn misfits(&self, ir: &mut Ir, definition: OpId) -> Vec<OpId> {
        let mut found = Vec::new();
        for op in ops_of(ir, definition) {
            let all = match ir.cast::<Contract>(op) {
                Some(contract) => contract_flows(ir, &self.index, contract),
                None => flows(ir, &self.index, op),
            };
            for flow in all.into_iter().flatten() {
                let [Some(a), Some(b)] = flow.map(|place| place.ty(ir)) else { continue };
                if types_unify(ir, a, b) {
                    continue;
                }
                let [plain_a, plain_b] = [a, b].map(|ty| self.unfold(ir, op, ty));
                let sides = [a, b].into_iter().filter(|_| types_unify(ir, plain_a, plain_b));
                let structs = sides.flat_map(|ty| parts(ir, ty));
                let structs = structs.filter_map(|ty| self.index.find_struct(ir, op, ty));
                found
                    .extend(structs.map(|it| it.symbol).filter(|it| self.origins.contains_key(it)));
            }
        }
        found
    }

    /// Erases the definitions that instances have replaced, and warns of those that are still used.
    pub fn erase_replaced(&mut self, ir: &mut Ir, warnings: &mut Vec<Diagnostic>) {
        self.erase_replaced_and(ir, &FxHashSet::default(), warnings);
    }

    /// Also erases those of `spare` that nothing uses.
    pub fn erase_replaced_and(
        &mut self,
        ir: &mut Ir,
        spare: &FxHashSet<OpId>,
        warnings: &mut Vec<Diagnostic>,
    ) {
        self.settle(ir, &|instances, _, it| {
            instances.replaced.contains(&it) || spare.contains(&it)
        });
        let stays = |definition: &OpId| ir.parent(*definition).is_some();
        let has_instance: FxHashSet<_> = self
            .origins
            .iter()
            .filter(|(instance, _)| stays(instance))
            .map(|(_, origin)| origin.definition)
            .collect();
        let kept = self
            .replaced
            .iter()
            .filter(|it| stays(it) && (spare.is_empty() || has_instance.contains(it)));
        let why =
            "this stays beside its instances, because not every use of it has known arguments";
        warnings.extend(kept.map(|&definition| Diagnostic::warning(ir.span(definition), why)));
    }
}
