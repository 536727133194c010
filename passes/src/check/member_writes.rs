//! `llzk-validate-member-writes` and `llzk-enforce-no-overwrite`: is each member written once?
//!
//! Either arm of a branch may be taken, and any other region may run any number of times.

use indexmap::IndexMap;
use llzk_dialects::function::{COMPUTE, PRODUCT};
use llzk_dialects::scf;
use llzk_dialects::structs::{self, StructDef};
use llzk_ir::{BlockId, Diagnostic, Ir, Name, OpId, OpView, Severity};

use crate::support::symbols::definitions;
use crate::{Context, pass};

pass! {
    /// Warns of each member that may be written twice or not at all.
    ///
    /// It does not look at conditions, so a warning may be about a path that is never taken.
    ValidateMemberWrites = "llzk-validate-member-writes" {}
    local: |_, context| {
        context.warnings.extend(findings(context, Severity::Warning));
        Ok(())
    }
}

pass! {
    /// Fails where `llzk-validate-member-writes` warns.
    EnforceNoOverwrite = "llzk-enforce-no-overwrite" {}
    local: |_, context| {
        let errors = findings(context, Severity::Error);
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }
}

fn findings(context: &Context<'_>, severity: Severity) -> Vec<Diagnostic> {
    let (ir, mut found) = (&*context.ir, Vec::new());
    for def in definitions::<StructDef>(ir, context.target) {
        let Some(function) = def.function(ir, COMPUTE).or(def.function(ir, PRODUCT)) else {
            continue;
        };
        let (mut written, mut overwrites) = (Writes::default(), IndexMap::new());
        for (position, block) in ir.blocks_of(function.id()).into_iter().enumerate() {
            let own = in_block(ir, block, &mut overwrites);
            append(&mut written, if position == 0 { own } else { uncertain(own) }, &mut overwrites);
        }
        for (later, earlier) in overwrites {
            let name = ir.show(structs::Write::assume(later).member(ir));
            let finding =
                Diagnostic::new(severity, ir.span(later), format!("this may overwrite `{name}`"));
            found.push(finding.note(ir.span(earlier), "it is written here before"));
        }
        for member in def.members(ir) {
            if !written.get(&member.name(ir)).is_some_and(|write| write.is_certain) {
                let message = format!("`{}` may be left unwritten", ir.show(member.name(ir)));
                found.push(Diagnostic::new(severity, ir.span(member.id()), message));
            }
        }
    }
    found
}

/// What some code does to one member.
struct Write {
    /// The writes that may be the first.
    first: Vec<OpId>,
    is_certain: bool,
}

type Writes = IndexMap<Name, Write>;
/// Each write that may overwrite, with one that may come before it.
type Overwrites = IndexMap<OpId, OpId>;

fn in_block(ir: &Ir, block: BlockId, overwrites: &mut Overwrites) -> Writes {
    let mut written = Writes::default();
    for op in ir.ops(block) {
        let own = in_op(ir, op, overwrites);
        append(&mut written, own, overwrites);
    }
    written
}

fn in_op(ir: &Ir, op: OpId, overwrites: &mut Overwrites) -> Writes {
    if let Some(write) = ir.cast::<structs::Write>(op) {
        return [(ir.leaf(write.member(ir)), Write { first: vec![op], is_certain: true })].into();
    }
    let arms: Vec<Writes> =
        ir.blocks_of(op).iter().map(|&it| in_block(ir, it, overwrites)).collect();
    let is_branch = ir.is::<scf::If>(op);
    let mut all = Writes::default();
    for (&name, write) in arms.iter().flatten() {
        let in_arm = |arm: &Writes| arm.get(&name).is_some_and(|write| write.is_certain);
        let is_certain = is_branch && arms.len() == 2 && arms.iter().all(in_arm);
        all.entry(name)
            .or_insert(Write { first: Vec::new(), is_certain })
            .first
            .extend(&write.first);
        overwrites.extend(write.first.iter().filter(|_| !is_branch).map(|&write| (write, write)));
    }
    all
}

fn uncertain(mut writes: Writes) -> Writes {
    writes.values_mut().for_each(|write| write.is_certain = false);
    writes
}

fn append(written: &mut Writes, later: Writes, overwrites: &mut Overwrites) {
    for (name, write) in later {
        match written.get_mut(&name) {
            Some(earlier) => {
                overwrites.extend(write.first.iter().map(|&later| (later, earlier.first[0])));
                earlier.is_certain |= write.is_certain;
            }
            None => _ = written.insert(name, write),
        }
    }
}
