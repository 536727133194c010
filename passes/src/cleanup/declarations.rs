//! `llzk-unused-declaration-elim`: removing members that nothing reads, and structs that nothing
//! mentions. The circuit's outputs stay, at any depth.

use llzk_dialects::builtin::Module;
use llzk_dialects::function::{Call, PRODUCT};
use llzk_dialects::structs::{self, Member, StructDef};
use llzk_ir::{Ir, OpId, OpView, Symbols, Trait};
use rustc_hash::FxHashSet;

use crate::support::dead_code;
use crate::support::symbols::{definitions, for_each_path, member_of, outputs};
use crate::{Context, Outcome, pass};

pass! {
    /// Removes the members that are never read and are no outputs of the circuit, and their writes.
    ///
    /// Other files that include this one may need what it removes.
    UnusedDeclarationElim = "llzk-unused-declaration-elim" {
        /// Also remove the structs that neither `llzk.main` nor anything outside a struct leads to.
        remove_structs "remove-structs": bool = false,
    }
    run: run
}

fn run(options: &UnusedDeclarationElim, context: &mut Context<'_>) -> Outcome {
    let (symbols, root) = (context.symbols(), context.target);
    let outermost = context.ir.ancestors(root).last().unwrap_or(root);
    remove_members(context.ir, &symbols, root, outermost);
    if options.remove_structs {
        remove_structs(context.ir, &symbols, root, outermost);
    }
    Ok(())
}

/// Whether `op` writes a subcomponent that its `@product` made, which constrains the member too.
fn stores_product(ir: &Ir, op: OpId) -> bool {
    let made = ir.cast::<structs::Write>(op).and_then(|write| ir.defining_op(write.value(ir)));
    made.and_then(|made| ir.cast::<Call>(made))
        .is_some_and(|call| &ir[ir.leaf(call.callee(ir))] == PRODUCT)
}

fn remove_members(ir: &mut Ir, symbols: &Symbols, root: OpId, outermost: OpId) {
    let (mut needed, mut writes) = (outputs(ir, symbols, outermost), Vec::new());
    ir.walk(outermost, &mut |op| match member_of(ir, symbols, op) {
        Some(member) if ir.is::<structs::Read>(op) || stores_product(ir, op) => {
            _ = needed.insert(member)
        }
        Some(member) => writes.push((op, member)),
        None => {}
    });
    let unused = definitions::<Member>(ir, root).into_iter().filter(|it| !needed.contains(it));
    let unused: FxHashSet<Member> = unused.collect();
    writes.iter().filter(|write| unused.contains(&write.1)).for_each(|write| ir.detach(write.0));
    unused.iter().for_each(|member| ir.detach(member.id()));
    if !unused.is_empty() {
        dead_code::remove(ir, root);
    }
}

fn remove_structs(ir: &mut Ir, symbols: &Symbols, root: OpId, outermost: OpId) {
    let candidates = definitions::<StructDef>(ir, root);
    let mut unused: FxHashSet<OpId> = candidates.iter().map(|def| def.id()).collect();
    let (mut pending, mut seen) = (vec![outermost], FxHashSet::default());
    while let Some(op) = pending.pop() {
        // Inside a function, every path starts from the same root.
        let is_table = ir.def(op).has(Trait::SymbolTable);
        let (home, mut mentioned) = (ir.root_of(op), Vec::new());
        let mut collect = |op| {
            for_each_path(ir, op, &mut |path| {
                mentioned.extend(seen.insert((home, path)).then_some(path))
            });
        };
        if is_table {
            collect(op);
            pending.extend(ir.children(op).filter(|child| !unused.contains(child)));
        } else {
            ir.walk(op, &mut collect);
        }
        let targets = mentioned.into_iter().filter_map(|path| symbols.resolve(ir, op, path));
        let structs = targets.filter_map(|target| ir.enclosing::<StructDef>(target));
        pending.extend(structs.map(StructDef::id).filter(|def| unused.remove(def)));
    }
    for def in candidates.into_iter().map(StructDef::id).filter(|def| unused.contains(def)) {
        let mut dead = Some(def);
        while let Some(op) = dead {
            let parent = ir.parent(op).filter(|&parent| parent != root && ir.is::<Module>(parent));
            ir.detach(op);
            dead = parent.filter(|&parent| ir.children(parent).next().is_none());
        }
    }
}
