//! Which functions call which.

use llzk_dialects::function::{Call, FuncDef};
use llzk_ir::{Ir, OpId, OpView, Symbols};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::symbols::definitions;

/// A snapshot of the functions inside a module. One in an included file appears with no calls.
pub struct CallGraph {
    /// Groups of functions that call each other. A group comes after all that it calls.
    pub groups: Vec<Vec<FuncDef>>,
    calls: FxHashMap<FuncDef, Vec<(Call, FuncDef)>>,
    recursive: FxHashSet<FuncDef>,
}

impl CallGraph {
    pub fn new(ir: &Ir, symbols: &Symbols, root: OpId) -> Self {
        Self::of_calls(ir, symbols, root, |_| true)
    }

    /// The graph of only some calls.
    pub fn of_calls(ir: &Ir, symbols: &Symbols, root: OpId, test: impl Fn(Call) -> bool) -> Self {
        let (mut graph, mut nodes) = (DiGraph::<FuncDef, ()>::new(), FxHashMap::default());
        let mut node = |graph: &mut DiGraph<_, _>, function| -> NodeIndex {
            *nodes.entry(function).or_insert_with(|| graph.add_node(function))
        };
        let (mut calls, mut recursive) = (FxHashMap::default(), FxHashSet::default());
        for function in definitions::<FuncDef>(ir, root) {
            let (caller, mut own) = (node(&mut graph, function), Vec::new());
            ir.walk(function.id(), &mut |op| {
                let call = ir.cast::<Call>(op).filter(|&call| test(call));
                own.extend(call.and_then(|call| Some((call, call.target(ir, symbols)?))));
            });
            for &(_, callee) in &own {
                recursive.extend((callee == function).then_some(function));
                let callee = node(&mut graph, callee);
                graph.add_edge(caller, callee, ());
            }
            calls.insert(function, own);
        }
        let groups = petgraph::algo::kosaraju_scc(&graph).into_iter();
        let groups: Vec<Vec<_>> =
            groups.map(|group| group.into_iter().map(|node| graph[node]).collect()).collect();
        recursive.extend(groups.iter().filter(|group| group.len() > 1).flatten());
        Self { groups, calls, recursive }
    }

    /// The module's own functions, callees first.
    pub fn bottom_up(&self) -> impl DoubleEndedIterator<Item = FuncDef> {
        self.groups.iter().flatten().copied().filter(|function| self.calls.contains_key(function))
    }

    /// The calls in a function, in the order of the text, each with its callee.
    pub fn calls(&self, function: FuncDef) -> &[(Call, FuncDef)] {
        self.calls.get(&function).map_or(&[], Vec::as_slice)
    }

    pub fn is_recursive(&self, function: FuncDef) -> bool {
        self.recursive.contains(&function)
    }

    /// The functions that the given ones lead to, and themselves, each once.
    pub fn reachable(&self, starts: impl IntoIterator<Item = FuncDef>) -> Vec<FuncDef> {
        let (mut found, mut seen, mut pending) =
            (Vec::new(), FxHashSet::default(), Vec::from_iter(starts));
        while let Some(function) = pending.pop() {
            if seen.insert(function) {
                found.push(function);
                pending.extend(self.calls(function).iter().map(|call| call.1));
            }
        }
        found
    }
}
