//! What becomes of each `func.func`.

use llzk_dialects::builtin::Module;
use llzk_dialects::func::{Call, Func};
use llzk_dialects::smt;
use llzk_dialects::type_rules::SMT_TERM;
use llzk_ir::{Ir, OpId, OpView, Symbols};
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;

/// Each is possible for a function only if it is for all that it calls.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    /// A function of the script.
    Defined,
    /// It only builds terms, but has a signature that SMT-LIB's functions cannot have.
    InlinedTerms,
    InlinedCommands,
}

/// Functions that call each other.
#[derive(Clone)]
pub struct Group {
    /// In the order of their names.
    pub members: Vec<Func>,
    /// The functions of other groups that they call.
    pub callees: Vec<Func>,
    pub is_recursive: bool,
    usage: Use,
}

pub struct Helpers {
    callees: FxHashMap<Call, Func>,
    groups: Vec<Group>,
    positions: FxHashMap<Func, usize>,
}

impl Helpers {
    pub fn new(ir: &Ir, symbols: &Symbols, module: Module) -> Self {
        let (mut callees, mut graph) = (FxHashMap::default(), DiGraph::<Func, ()>::new());
        let functions = ir.children(module.id()).filter_map(|op| ir.cast::<Func>(op));
        let nodes: FxHashMap<_, _> = functions.map(|it| (it, graph.add_node(it))).collect();
        let mut with_commands = rustc_hash::FxHashSet::default();
        for owner in ir.children(module.id()).filter(|&op| !ir.is::<Module>(op)) {
            let caller = ir.cast::<Func>(owner).map(|function| nodes[&function]);
            ir.walk(owner, &mut |op| {
                with_commands.extend(caller.filter(|_| is_command(ir, op)));
                let call = ir.cast::<Call>(op);
                let Some((call, callee)) = call.and_then(|it| Some((it, it.target(ir, symbols)?)))
                else {
                    return;
                };
                callees.insert(call, callee);
                if let Some((caller, &callee)) = caller.zip(nodes.get(&callee)) {
                    graph.add_edge(caller, callee, ());
                }
            });
        }

        let mut helpers = Self { callees, groups: Vec::new(), positions: FxHashMap::default() };
        // Callees come first.
        for component in petgraph::algo::kosaraju_scc(&graph) {
            let mut members: Vec<Func> = component.iter().map(|&node| graph[node]).collect();
            members.sort_by_key(|member| &ir[member.name(ir)]);
            let mut called: Vec<Func> = component
                .iter()
                .flat_map(|&node| graph.neighbors(node))
                .map(|it| graph[it])
                .collect();
            called.reverse();
            let (callees, inner): (Vec<Func>, Vec<Func>) =
                called.into_iter().partition(|callee| helpers.positions.contains_key(callee));
            let own = component.iter().map(|node| match with_commands.contains(node) {
                true => Use::InlinedCommands,
                false => by_signature(ir, graph[*node]),
            });
            let usage = own.chain(callees.iter().map(|&callee| helpers.use_of(callee))).max();
            let (usage, position) = (usage.expect("a group has a member"), helpers.groups.len());
            helpers.positions.extend(members.iter().map(|&member| (member, position)));
            helpers.groups.push(Group { members, callees, is_recursive: !inner.is_empty(), usage });
        }
        helpers
    }

    pub fn callee(&self, call: Call) -> Func {
        self.callees[&call]
    }

    pub fn group_of(&self, function: Func) -> &Group {
        &self.groups[self.positions[&function]]
    }

    pub fn use_of(&self, function: Func) -> Use {
        self.group_of(function).usage
    }
}

fn by_signature(ir: &Ir, function: Func) -> Use {
    let (inputs, results) = ir.signature(function.ty(ir));
    let is_first_order = inputs.iter().chain(results).all(|&ty| (SMT_TERM.accepts)(ir, ty));
    let has_body = ir.entry(function.body(ir)).is_some();
    if is_first_order && results.len() == 1 && has_body { Use::Defined } else { Use::InlinedTerms }
}

pub fn is_command(ir: &Ir, op: OpId) -> bool {
    use smt::{Assert, Check, DeclareFun, Pop, Push, Reset, SetInfo, SetLogic, Solver};
    let commands = [
        Assert::def,
        DeclareFun::def,
        SetLogic::def,
        SetInfo::def,
        Push::def,
        Pop::def,
        Reset::def,
        Check::def,
        Solver::def,
    ];
    commands.iter().any(|def| def() == ir.def(op))
}
