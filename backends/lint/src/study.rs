//! What an instance's rows take for granted, found without knowing how it is used.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use llzk_eval::InstanceId;
use llzk_facts::bounds::Bounds;
use llzk_facts::range::{Integers, RangeId};
use llzk_rows::linear::{Sum, Var};
use rustc_hash::FxHashMap;

use crate::digits::{Exported, Powers, Search, Split};
use crate::flow::Flow;
use crate::need::Need;
use crate::outline::Outline;
use crate::selectors;
use crate::sums::{Adder, Sums};
use crate::switches::{self, Switches};

pub struct Study<'a> {
    pub outline: Outline<'a>,
    pub sums: Sums,
    pub needs: Vec<Need>,
    /// The splits that can pass the prime, and that no parent is in a position to check.
    pub wide: Vec<Split>,
    /// The atoms that a child checks as the bits of a whole element.
    pub vetted: EntitySet<Var>,
    exported: Vec<Exported>,
    switches: Option<Switches>,
}

#[derive(Default)]
pub struct Studies<'a> {
    all: Vec<Study<'a>>,
    positions: SecondaryMap<InstanceId, usize>,
}

impl<'a> std::ops::Index<InstanceId> for Studies<'a> {
    type Output = Study<'a>;

    fn index(&self, id: InstanceId) -> &Study<'a> {
        &self.all[self.positions[id]]
    }
}

impl<'a> Studies<'a> {
    pub fn new(outlines: Vec<Outline<'a>>, bounds: &mut Bounds) -> Self {
        let (mut studies, powers) = (Self::default(), Powers::new(bounds.integers.field()));
        let mut sum = Sum::default();
        for outline in outlines {
            let (id, alone) = (outline.flow.id, bounds.alone(outline.flow.unit_id));
            let ranges = bounds[alone].ranges.clone();
            let study = studies.study(outline, &mut bounds.integers, &ranges, &powers, &mut sum);
            studies.positions[id] = studies.all.len();
            studies.all.push(study);
        }
        studies
    }

    fn study(
        &self,
        mut outline: Outline<'a>,
        integers: &mut Integers,
        ranges: &[RangeId],
        powers: &Powers,
        sum: &mut Sum,
    ) -> Study<'a> {
        let flow = &outline.flow;
        let is_fixed = |var: &Var| integers[ranges[var.index()]].is_point();
        let is_check = |child: usize| flow.results(child).iter().all(is_fixed);
        let checks: Vec<bool> = (0..flow.children.len()).map(is_check).collect();
        let adder = &mut Adder { coeffs: &mut integers.coeffs, sum };
        let (sums, mut needs) = (Sums::new(flow, adder), Vec::new());
        let vetted = vetted(flow, &sums, &checks, adder.coeffs.field.bits());

        let of_child = |id| self[id].switches.as_ref();
        let switches = switches::find(flow, &sums, adder, of_child, &mut outline.findings);
        selectors::find(flow, &sums, adder, &mut needs);
        let mut search = Search { flow, sums: &sums, powers, ranges, adder };
        let mut splits = search.rows(&mut needs);
        for (position, child) in flow.children.iter().enumerate() {
            let theirs = self[child.instance].exported.iter();
            splits.extend(theirs.map(|split| search.adopt(position, split)));
        }
        splits.iter().for_each(|split| search.compare(split, &mut needs));

        let original =
            |(position, var): (usize, Var)| Some((sums.original(&[var.into()])?, position));
        let outputs: FxHashMap<Var, usize> =
            flow.outputs().enumerate().filter_map(original).collect();
        let (mut wide, mut exported) = (Vec::new(), Vec::new());
        for split in splits {
            if split.digits.first().is_some_and(|digit| vetted.contains(digit.var)) {
                continue;
            }
            match split.export(flow, &outputs) {
                Some(split) => exported.push(split),
                None if split.is_read(flow) && split.is_wide(integers, ranges) => wide.push(split),
                None => {}
            }
        }
        // Most needs are met where they arise, whatever the parents do.
        needs.retain(|need| !need.limit.is_met(integers, ranges[need.var.index()]));
        Study { outline, sums, needs, wide, vetted, exported, switches }
    }
}

/// A check for aliases takes as many bits as the prime has, and either gives no answer or must
/// give a certain one. What it compares them with is taken on trust.
fn vetted(flow: &Flow, sums: &Sums, checks: &[bool], bits: usize) -> EntitySet<Var> {
    let mut vetted = EntitySet::new();
    for child in (0..checks.len()).filter(|&child| checks[child]) {
        if flow.arguments(child).count() >= bits {
            vetted.extend(flow.arguments(child).filter_map(|argument| sums.original(argument)));
        }
    }
    vetted
}
