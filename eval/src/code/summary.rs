//! What functions and loops do, as far as their code alone can tell.

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap};
use indexmap::IndexMap;
use llzk_dialects::scalar::ScalarOp;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::Dfs;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{
    Access, Code, Control, ControlKind, End, FunctionId, Instr, Reg, Region, Role,
    visit_region_registers, walk_region,
};
use crate::graph::Demand;

/// What some code does, with all that it calls.
#[derive(Clone, Copy, Default)]
pub struct Deeds {
    /// How many instructions it has with its calls inlined, saturating.
    pub size: u64,
    /// A recursion counts as one.
    pub loops: u64,
    /// Also true for code that cannot be evaluated, since nobody knows what that does.
    pub constrains: bool,
    pub asserts: bool,
    pub makes_components: bool,
}

#[derive(Clone, Default)]
pub struct Summary {
    pub deeds: Deeds,
    pub is_recursive: bool,
    /// Whether some `@constrain` can reach it.
    pub serves_constraints: bool,
    /// For each parameter, whether a loop's length, an index, a size, a shift or a divisor depends on
    /// it. Only then is a copy of the function for a known argument worth having.
    pub decides: Vec<bool>,
}

pub struct Summaries(PrimaryMap<FunctionId, Summary>);

/// A register that a loop uses, and that is defined outside it.
pub struct Capture {
    pub reg: Reg,
    /// Whether the loop may write to the object in the register, or yield it.
    pub is_shared: bool,
}

impl Deeds {
    fn add(&mut self, other: Self) {
        self.size = self.size.saturating_add(other.size);
        self.loops = self.loops.saturating_add(other.loops);
        self.constrains |= other.constrains;
        self.asserts |= other.asserts;
        self.makes_components |= other.makes_components;
    }
}

impl Summaries {
    pub fn new(code: &Code) -> Self {
        let node = |id: FunctionId| NodeIndex::new(id.index());
        let mut calls = DiGraph::<FunctionId, ()>::new();
        code.functions.keys().for_each(|id| _ = calls.add_node(id));
        for (id, function) in &code.functions {
            let mut seen = FxHashSet::default();
            walk_region(&function.body, &mut |instr| match instr {
                Instr::Call(call) if seen.insert(call.callee) => {
                    calls.add_edge(node(id), node(call.callee), ());
                }
                _ => {}
            });
        }

        let mut this = Self(code.functions.values().map(|_| Summary::default()).collect());
        // Callees come before their callers.
        for cycle in petgraph::algo::kosaraju_scc(&calls) {
            let is_recursive = cycle.len() > 1 || calls.contains_edge(cycle[0], cycle[0]);
            let mut deeds = Deeds { loops: is_recursive.into(), ..Deeds::default() };
            for function in cycle.iter().map(|&member| &code.functions[calls[member]]) {
                deeds.makes_components |= matches!(function.role, Role::Compute(_));
                walk_region(&function.body, &mut |instr| deeds.add(this.own_deeds(instr)));
            }
            for id in cycle.iter().map(|&member| calls[member]) {
                let function = &code.functions[id];
                let decides = match function.role {
                    Role::Free => this.deciding_parameters(&function.body),
                    _ => vec![true; function.params.len()],
                };
                this.0[id] = Summary { deeds, is_recursive, serves_constraints: false, decides };
            }
        }

        let roots = code.functions.iter().filter(|it| matches!(it.1.role, Role::Constrain(_)));
        let mut search = Dfs::empty(&calls);
        search.stack.extend(roots.map(|(id, _)| node(id)));
        while let Some(reached) = search.next(&calls) {
            this.0[calls[reached]].serves_constraints = true;
        }
        this
    }

    pub fn of(&self, function: FunctionId) -> &Summary {
        &self.0[function]
    }

    pub fn deeds(&self, instr: &Instr) -> Deeds {
        let mut deeds = Deeds::default();
        instr.walk(&mut |instr| deeds.add(self.own_deeds(instr)));
        deeds
    }

    pub fn region_deeds(&self, region: &Region) -> Deeds {
        let mut deeds = Deeds::default();
        walk_region(region, &mut |instr| deeds.add(self.own_deeds(instr)));
        deeds
    }

    /// Leaves out the instruction's regions.
    fn own_deeds(&self, instr: &Instr) -> Deeds {
        let mut deeds = Deeds { size: 1, ..Deeds::default() };
        match instr {
            Instr::Call(call) => deeds.add(self.0[call.callee].deeds),
            Instr::Control(control) => {
                deeds.loops =
                    matches!(control.kind, ControlKind::For { .. } | ControlKind::While { .. })
                        .into();
            }
            Instr::Equal(_) | Instr::Contains { .. } | Instr::Refuse { .. } => {
                deeds.constrains = true
            }
            Instr::Assert { .. } => deeds.asserts = true,
            _ => {}
        }
        deeds
    }

    fn deciding_parameters(&self, body: &Region) -> Vec<bool> {
        let mut slice = Slice::default();
        slice.link_blocks(body);
        walk_region(body, &mut |instr| slice.link(instr, self));
        let mut reached = EntitySet::new();
        while let Some(reg) = slice.wanted.pop() {
            if reached.insert(reg) {
                slice.wanted.extend(slice.sources.get(&reg).into_iter().flatten());
            }
        }
        body.iter().take(1).flat_map(|entry| &entry.args).map(|&it| reached.contains(it)).collect()
    }
}

/// Where each register's value comes from, and the registers that should be known.
#[derive(Default)]
struct Slice {
    sources: FxHashMap<Reg, Vec<Reg>>,
    wanted: Vec<Reg>,
}

impl Slice {
    fn flow(&mut self, from: &[Reg], to: &[Reg]) {
        from.iter().zip(to).for_each(|(&from, &to)| self.sources.entry(to).or_default().push(from));
    }

    fn link(&mut self, instr: &Instr, summaries: &Summaries) {
        match instr {
            Instr::Control(control) => return self.link_control(control),
            Instr::Scalar { op, operands: [_, last], .. } => {
                let is_dear = matches!(op, ScalarOp::Shl | ScalarOp::Shr | ScalarOp::Pow);
                self.wanted.extend((is_dear || Demand::of(*op).is_some()).then_some(last));
            }
            Instr::Index { indices, .. } | Instr::Borrow { indices, .. } => {
                self.wanted.extend(indices)
            }
            Instr::SetIndex { array, indices, value } => {
                self.wanted.extend(indices);
                self.flow(&[*value], &[*array]);
            }
            Instr::Blank { ty, .. } => self.wanted.extend(ty.maps.iter().flatten()),
            Instr::Call(call) => {
                let args = call.args.iter().zip(&summaries.of(call.callee).decides);
                self.wanted.extend(args.filter(|arg| *arg.1).map(|arg| arg.0));
                self.wanted.extend(call.maps.iter().flatten());
            }
            _ => {}
        }
        let mut used = Vec::new();
        instr.visit_registers(&mut |reg, access| match access {
            Access::Define => self.sources.entry(reg).or_default().extend(&used),
            Access::Read | Access::Share => used.push(reg),
        });
    }

    fn link_blocks(&mut self, region: &Region) {
        for block in region {
            if let End::Branch { condition, .. } = block.end {
                self.wanted.push(condition);
            }
            for edge in block.end.edges() {
                self.flow(&edge.args, &region[edge.block as usize].args);
            }
        }
    }

    fn link_control(&mut self, control: &Control) {
        fn arguments(region: &Region) -> &[Reg] {
            region.first().map_or(&[], |entry| &entry.args)
        }
        fn yields(region: &Region) -> impl Iterator<Item = &[Reg]> {
            region.iter().filter_map(|block| match &block.end {
                End::Yield(values) => Some(&values[..]),
                _ => None,
            })
        }
        let results: Vec<Reg> = control.results.iter().map(|result| result.0).collect();
        control.kind.regions().for_each(|region| self.link_blocks(region));
        match &control.kind {
            ControlKind::For { bounds, inits, body } => {
                self.wanted.extend(bounds);
                for passed in yields(body).chain([&inits[..]]) {
                    self.flow(passed, arguments(body).get(1..).unwrap_or_default());
                    self.flow(passed, &results);
                }
            }
            ControlKind::While { inits, before, after } => {
                yields(after).chain([&inits[..]]).for_each(|it| self.flow(it, arguments(before)));
                for (&flag, passed) in yields(before).filter_map(<[_]>::split_first) {
                    self.wanted.push(flag);
                    self.flow(passed, arguments(after));
                    self.flow(passed, &results);
                }
            }
            ControlKind::If { condition, arms } => {
                self.flow(&vec![*condition; results.len()], &results);
                arms.iter().flat_map(yields).for_each(|passed| self.flow(passed, &results));
            }
            ControlKind::Once(body) => yields(body).for_each(|passed| self.flow(passed, &results)),
            ControlKind::Quantify { .. } => {}
        }
    }
}

impl ControlKind {
    /// What a loop needs from outside on each turn.
    pub fn captures(&self) -> Vec<Capture> {
        let mut shared = IndexMap::<Reg, bool, FxBuildHasher>::default();
        let mut defined = FxHashSet::default();
        if let Self::For { bounds: [_, upper, step], .. } = self {
            shared.extend([(*upper, false), (*step, false)]);
        }
        for region in self.regions() {
            visit_region_registers(region, &mut |reg, access| match access {
                Access::Define => _ = defined.insert(reg),
                _ => *shared.entry(reg).or_default() |= access == Access::Share,
            });
        }
        let outer = shared.into_iter().filter(|(reg, _)| !defined.contains(reg));
        outer.map(|(reg, is_shared)| Capture { reg, is_shared }).collect()
    }
}

/// The operands of the comparisons that must all hold for a `while` to go on, given its first region.
pub fn loop_tests(before: &Region) -> Vec<[Reg; 2]> {
    let [block @ super::Block { end: End::Yield(yielded), .. }] = &before[..] else {
        return Vec::new();
    };
    let (mut needed, mut tests) = (Vec::from_iter(yielded.first().copied()), Vec::new());
    for (instr, _) in block.instrs.iter().rev() {
        match *instr {
            Instr::Scalar { dst, op, operands, .. } if needed.contains(&dst) => match op {
                ScalarOp::AND => needed.extend(operands),
                ScalarOp::XOR | ScalarOp::OR | ScalarOp::Eq => {}
                _ => tests.push(operands),
            },
            _ => {}
        }
    }
    tests
}
