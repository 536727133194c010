//! Cutting one instruction out as a function, to run when the witness is computed.

use cranelift_entity::{EntityRef, EntitySet};
use llzk_ir::Span;
use rustc_hash::FxHashMap;

use super::{
    Access, Block, Code, Control, ControlKind, End, Function, FunctionId, Instr, Reg, Region, Regs,
    walk_region,
};
use crate::types::TyId;

/// An instruction as a function of the registers that it uses.
pub struct Outline {
    /// Takes the captures and yields the instruction's results.
    pub function: Function,
    pub captures: Vec<Capture>,
    /// One for each result.
    pub lineages: Vec<Lineage>,
    pub constrains: bool,
    pub asserts: bool,
}

pub struct Capture {
    pub reg: Reg,
    /// Whether the instruction may write to the object in the register, or yield it.
    pub shared: bool,
}

/// Which objects a result can be.
pub struct Lineage {
    /// Positions among the captures.
    pub captures: Vec<usize>,
    /// Positions among the earlier results.
    pub results: Vec<usize>,
    pub may_be_new: bool,
}

impl Outline {
    pub fn new(code: &Code, mut instr: Instr, span: Span, results: &[(Reg, TyId)]) -> Self {
        let (mut constrains, mut asserts) = (false, false);
        code.walk_reachable([&instr], &mut |instr| {
            constrains |=
                matches!(instr, Instr::Equal(_) | Instr::Contains { .. } | Instr::Refuse { .. });
            asserts |= matches!(instr, Instr::Assert { .. });
        });

        let mut renamed = FxHashMap::<Reg, (Reg, Option<usize>)>::default();
        let (mut captures, mut args) = (Vec::new(), Regs::new());
        instr.visit_registers(&mut |reg, access| {
            let fresh = Reg::new(renamed.len());
            let &mut (new, capture) = renamed.entry(*reg).or_insert_with(|| {
                let capture = (access != Access::Define).then(|| {
                    captures.push(Capture { reg: *reg, shared: false });
                    args.push(fresh);
                    captures.len() - 1
                });
                (fresh, capture)
            });
            if let Some(capture) = capture {
                captures[capture].shared |= access == Access::Share;
            }
            *reg = new;
        });

        let results: Regs = results.iter().map(|(reg, _)| renamed[reg].0).collect();
        let lineages = lineages(&instr, &args, &results);
        let end = End::Yield(results);
        let body = [Block { args, instrs: vec![(instr, span)], end }].into();
        let function =
            Function { span, registers: renamed.len() as u32, body, ..Function::default() };
        Self { function, captures, lineages, constrains, asserts }
    }
}

/// Follows each result back through the registers that pass an object along unchanged.
fn lineages(instr: &Instr, captures: &[Reg], results: &[Reg]) -> Vec<Lineage> {
    let mut sources = FxHashMap::<Reg, Vec<Reg>>::default();
    let mut flow = |from: &[Reg], to: &[Reg]| {
        from.iter().zip(to).for_each(|(&from, &to)| sources.entry(to).or_default().push(from));
    };
    instr.walk(&mut |instr| match instr {
        Instr::Alias { dst, src } => flow(&[*src], &[*dst]),
        Instr::Select { dst, values, .. } => flow(values, &[*dst; 2]),
        Instr::Control(control) => control.flows(&mut flow),
        _ => {}
    });

    let origins = |result: Reg| {
        let (mut seen, mut pending) = (EntitySet::new(), vec![result]);
        let mut origins = Vec::new();
        while let Some(reg) = pending.pop() {
            if seen.insert(reg) {
                pending.extend(sources.get(&reg).into_iter().flatten());
                origins.extend(
                    (captures.contains(&reg) || !sources.contains_key(&reg)).then_some(reg),
                );
            }
        }
        origins
    };
    let all: Vec<Vec<Reg>> = results.iter().map(|&result| origins(result)).collect();
    let lineage = |(position, origins): (usize, &Vec<Reg>)| {
        let new = || origins.iter().filter(|reg| !captures.contains(reg));
        Lineage {
            captures: (0..captures.len()).filter(|&at| origins.contains(&captures[at])).collect(),
            results: (0..position).filter(|&at| new().any(|reg| all[at].contains(reg))).collect(),
            may_be_new: new().next().is_some(),
        }
    };
    all.iter().enumerate().map(lineage).collect()
}

impl Control {
    /// Reports each list of registers that is passed on, and the list that receives it.
    fn flows(&self, flow: &mut impl FnMut(&[Reg], &[Reg])) {
        let results: Regs = self.results.iter().map(|result| result.0).collect();
        let entry =
            |region: &Region| region.first().map(|block| block.args.clone()).unwrap_or_default();
        let tail = |regs: &[Reg]| Regs::from_slice(regs.get(1..).unwrap_or_default());
        let yields = |region: &Region| -> Vec<Regs> {
            let values = region.iter().filter_map(|block| match &block.end {
                End::Yield(values) => Some(values.clone()),
                _ => None,
            });
            values.collect()
        };
        for region in self.kind.regions() {
            let edges = region.iter().flat_map(|block| block.end.edges());
            edges.for_each(|edge| flow(&edge.args, &region[edge.block as usize].args));
        }
        let (passed, receivers) = match &self.kind {
            ControlKind::Quantify { .. } => return,
            ControlKind::Once(_) | ControlKind::If { .. } => {
                (self.kind.regions().flat_map(yields).collect(), vec![results])
            }
            ControlKind::For { inits, body, .. } => {
                ([yields(body), vec![inits.clone()]].concat(), vec![results, tail(&entry(body))])
            }
            ControlKind::While { inits, resumed, before, after } => {
                let [mut forwarded, mut repeated] = [before, after].map(yields);
                if *resumed { &mut forwarded } else { &mut repeated }.push(inits.clone());
                repeated.iter().for_each(|values| flow(values, &entry(before)));
                (forwarded.iter().map(|values| tail(values)).collect(), vec![results, entry(after)])
            }
        };
        passed.iter().for_each(|from: &Regs| receivers.iter().for_each(|to| flow(from, to)));
    }
}

impl Code {
    /// Visits the instructions, and all that they contain or call. Returns the functions called.
    fn walk_reachable<'a>(
        &'a self,
        roots: impl IntoIterator<Item = &'a Instr>,
        visit: &mut impl FnMut(&Instr),
    ) -> EntitySet<FunctionId> {
        let (mut called, mut pending) = (EntitySet::new(), Vec::new());
        let mut step = |instr: &Instr, pending: &mut Vec<FunctionId>| {
            visit(instr);
            if let Instr::Call(call) = instr
                && called.insert(call.callee)
            {
                pending.push(call.callee);
            }
        };
        roots.into_iter().for_each(|root| root.walk(&mut |instr| step(instr, &mut pending)));
        while let Some(function) = pending.pop() {
            walk_region(&self.functions[function].body, &mut |instr| step(instr, &mut pending));
        }
        called
    }

    fn walk_functions<'a>(
        &'a self,
        roots: impl Iterator<Item = &'a Function>,
        visit: &mut impl FnMut(&Instr),
    ) -> EntitySet<FunctionId> {
        let instrs = roots.flat_map(|function| &function.body).flat_map(|block| &block.instrs);
        self.walk_reachable(instrs.map(|(instr, _)| instr), visit)
    }

    /// Whether `roots` can write to a global, to memory or to the log.
    pub fn has_state<'a>(&'a self, roots: impl Iterator<Item = &'a Function>) -> bool {
        let mut found = false;
        self.walk_functions(roots, &mut |instr| {
            found |= matches!(
                instr,
                Instr::WriteGlobal { .. } | Instr::Store { .. } | Instr::Log { .. }
            );
        });
        found
    }

    /// The places of the instructions in `extra` and in this code's own functions.
    pub fn spans<'a>(&'a self, extra: impl Iterator<Item = &'a Function>) -> Vec<Span> {
        let mut regions: Vec<&Region> =
            self.functions.values().chain(extra).map(|f| &f.body).collect();
        let mut spans = Vec::new();
        while let Some(region) = regions.pop() {
            for (instr, span) in region.iter().flat_map(|block| &block.instrs) {
                spans.push(*span);
                if let Instr::Control(control) = instr {
                    regions.extend(control.kind.regions());
                }
            }
        }
        spans
    }

    /// Empties the functions and globals that `roots` cannot reach.
    pub fn retain_reachable<'a>(&mut self, roots: impl Iterator<Item = &'a Function>) {
        let exprs: Vec<FunctionId> =
            self.templates.values().flat_map(|t| &t.exprs).copied().collect();
        let mut functions: Vec<&Function> = roots.collect();
        functions.extend(exprs.iter().map(|&expr| &self.functions[expr]));
        let mut globals = EntitySet::new();
        let mut kept = self.walk_functions(functions.into_iter(), &mut |instr| {
            if let Instr::ReadGlobal { global, .. } = instr {
                globals.insert(*global);
            }
        });
        kept.extend(exprs);
        for (_, function) in self.functions.iter_mut().filter(|(id, _)| !kept.contains(*id)) {
            *function = Function::default();
        }
        for (_, global) in self.globals.iter_mut().filter(|(id, _)| !globals.contains(*id)) {
            global.initial = None;
        }
    }
}
