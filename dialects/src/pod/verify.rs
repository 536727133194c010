use llzk_ir::{AffineMap, Ir, Name, Scope, Type, TypeKind, Value, Verdict, require};
use rustc_hash::FxHashSet;

use super::{New, Read, Write};
use crate::type_rules::parameters;
use crate::{checks, map_operands};

pub fn new(scope: &Scope<'_>, op: New) -> Verdict {
    let ir = scope.ir;
    let (pod, records, values) = (op.result(ir), op.records(ir), op.values(ir));
    require!(
        scope,
        records.len() == values.len(),
        "has {} values for {} records",
        values.len(),
        records.len()
    );
    let mut seen = FxHashSet::default();
    for (&record, &value) in records.iter().zip(values) {
        require!(scope, seen.insert(record), "gives `{}` two values", ir.show(record));
        access(scope, pod, record, value)?;
    }
    let mut maps = Vec::new();
    collect_maps(ir, ir.type_of(pod), &mut maps);
    map_operands::check(scope, maps.into_iter())
}

/// The maps in the sizes and template arguments of a pod's records, and of the pods among them.
fn collect_maps<'a>(ir: &'a Ir, ty: Type, maps: &mut Vec<&'a AffineMap>) {
    match &ir[ty] {
        TypeKind::Pod { records } => {
            records.iter().for_each(|record| collect_maps(ir, record.ty, maps))
        }
        _ => maps.extend(map_operands::maps_among(ir, parameters(ir, ty))),
    }
}

pub fn read(scope: &Scope<'_>, op: Read) -> Verdict {
    access(scope, op.pod(scope.ir), op.record(scope.ir), op.result(scope.ir))
}

pub fn write(scope: &Scope<'_>, op: Write) -> Verdict {
    access(scope, op.pod(scope.ir), op.record(scope.ir), op.value(scope.ir))
}

fn access(scope: &Scope<'_>, pod: Value, name: Name, value: Value) -> Verdict {
    let (ir, pod) = (scope.ir, scope.ir.type_of(pod));
    if let TypeKind::Pod { records } = &ir[pod]
        && let Some(record) = records.iter().find(|record| record.name == name)
    {
        return checks::has_type(scope, "the record's value", ir.type_of(value), record.ty);
    }
    Err(scope.error(format_args!("finds no record `{}` in `{}`", ir.show(name), ir.show(pod))))
}
