//! The zkLean dialects as Lean. This crate knows nothing of how they were lowered.

mod body;
mod names;

use std::fmt::Write;

use llzk_dialects::builtin::Module;
use llzk_dialects::func::Func;
use llzk_dialects::llzk;
use llzk_dialects::zklean::{ROWS, Structure};
use llzk_ir::{Diagnostic, Ir, Name, OpId, OpView, Verdict};
use rustc_hash::FxHashMap;

use self::names::Identifiers;

/// What a module defines, under the identifiers that it has in Lean.
#[derive(Default)]
struct Definitions {
    structures: FxHashMap<Name, Fields>,
    functions: FxHashMap<Name, String>,
}

struct Fields {
    structure: String,
    members: FxHashMap<Name, String>,
}

pub fn to_lean(ir: &Ir, module: Module) -> Verdict<String> {
    let ops = ir.children(module.id()).collect::<Vec<_>>();
    if let Some(&other) = ops.iter().find(|&&op| !ir.is::<Structure>(op) && !ir.is::<Func>(op)) {
        let advice = "`llzk-opt -convert-llzk-to-zklean` lowers a circuit";
        return Err(foreign(ir, other).note(ir.span(module.id()), advice));
    }
    if ops.is_empty() {
        return Err(Diagnostic::error(ir.span(module.id()), "the module defines nothing"));
    }

    let mut text = String::from("import zkLean\nopen ZKBuilder\n\n");
    for (_, prime) in llzk::declared_fields(ir, module.id()) {
        let _ = writeln!(text, "-- The circuit's field has the prime {prime}.\n");
    }
    // Upstream's text has no namespace, and has no rows.
    let has_rows = ops.iter().any(|&op| ir.discardable_attr(op, ROWS).is_some());
    text += if has_rows { "namespace Circuit\n\n" } else { "" };
    let (mut definitions, mut taken) = (Definitions::default(), Identifiers::of_module());
    for structure in ops.iter().filter_map(|&op| ir.cast::<Structure>(op)) {
        let (name, mut own) = (structure.name(ir), Identifiers::of_structure());
        let mut fields =
            Fields { structure: taken.fresh(&ir[name]), members: FxHashMap::default() };
        let _ = writeln!(text, "structure {} (f : Type) where", fields.structure);
        for member in structure.members(ir).map(|member| member.name(ir)) {
            let field = fields.members.entry(member).or_insert(own.fresh(&ir[member]));
            let _ = writeln!(text, "  {field} : ZKExpr f");
        }
        text.push('\n');
        definitions.structures.insert(name, fields);
    }
    for function in ops.iter().filter_map(|&op| ir.cast::<Func>(op)) {
        let identifier = taken.fresh(&ir[function.name(ir)]);
        text += &body::definition(ir, &definitions, function, &identifier)?;
        definitions.functions.insert(function.name(ir), identifier);
    }
    Ok(text + if has_rows { "end Circuit\n" } else { "" })
}

fn foreign(ir: &Ir, op: OpId) -> Diagnostic {
    Diagnostic::error(ir.span(op), format!("zkLean cannot express this `{}`", ir.def(op).name))
}
