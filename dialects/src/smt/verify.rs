use llzk_ir::{Attr, AttrKind, Ir, OpId, OpView, RegionId, Scope, Value, Verdict, require};

use super::{Broadcast, Check, Exists, ForAll, SetInfo, Solver, Store, Yield, atom_flaw, mapping};
use crate::checks;
use crate::type_rules::{SMT_BOOL, SMT_TERM};

pub fn solver(scope: &Scope<'_>, op: Solver) -> Verdict {
    let ir = scope.ir;
    checks::arguments_are(scope, op.body(ir), ir.types_of(op.inputs(ir)))?;
    yields_results(scope, op.id())
}

pub fn check(scope: &Scope<'_>, op: Check) -> Verdict {
    checks::no_arguments(scope, op)?;
    yields_results(scope, op.id())
}

fn yields_results(scope: &Scope<'_>, op: OpId) -> Verdict {
    let ir = scope.ir;
    ir.regions(op).iter().try_for_each(|&region| {
        let wanted = ir.types_of(ir.results(op));
        checks::have_types(scope, "yielded values", yielded(scope, region)?, wanted)
    })
}

fn yielded<'a>(scope: &Scope<'a>, region: RegionId) -> Verdict<&'a [Value]> {
    let ir = scope.ir;
    Ok(checks::ends_with::<Yield>(scope, ir.blocks(region)[0])?.values(ir))
}

pub fn info(scope: &Scope<'_>, op: SetInfo) -> Verdict {
    fn is_valid(ir: &Ir, value: Attr) -> bool {
        match &ir[value] {
            AttrKind::Array(items) => items.iter().all(|&item| is_valid(ir, item)),
            &AttrKind::SmtKeyword(name) | &AttrKind::SmtSymbol(name) => {
                atom_flaw(&ir[name]).is_none()
            }
            other => matches!(other, AttrKind::Integer { .. } | AttrKind::String { .. }),
        }
    }
    require!(
        scope,
        is_valid(scope.ir, op.value(scope.ir)),
        "needs a string, an integer, a truth value, a keyword, a symbol, or a list of those"
    );
    Ok(())
}

/// There are two operands or more, of one type.
pub fn comparison(scope: &Scope<'_>, op: impl OpView) -> Verdict {
    let operands = scope.ir.operands(op.id());
    require!(scope, operands.len() >= 2, "needs at least 2 operands, not {}", operands.len());
    checks::same(scope, operands)
}

/// The first operand maps the others to the result.
pub fn application(scope: &Scope<'_>, op: impl OpView) -> Verdict {
    let (operands, results) = (scope.ir.operands(op.id()), scope.ir.results(op.id()));
    maps(scope, operands[0], Some(&operands[1..]), results[0])
}

pub fn store(scope: &Scope<'_>, op: Store) -> Verdict {
    let ir = scope.ir;
    maps(scope, op.array(ir), Some(&[op.index(ir)]), op.value(ir))?;
    checks::same(scope, &[op.array(ir), op.result(ir)])
}

pub fn broadcast(scope: &Scope<'_>, op: Broadcast) -> Verdict {
    maps(scope, op.result(scope.ir), None, op.value(scope.ir))
}

fn maps(scope: &Scope<'_>, map: Value, from: Option<&[Value]>, to: Value) -> Verdict {
    let ir = scope.ir;
    let (domain, range) = mapping(ir, ir.type_of(map)).expect("the op has its declared shape");
    if let Some(from) = from {
        checks::have_types(scope, "arguments", from, domain.iter().copied())?;
    }
    checks::has_type(scope, "the value", ir.type_of(to), range)
}

pub fn quantifier(scope: &Scope<'_>, op: ForAll) -> Verdict {
    let ir = scope.ir;
    let (bound, patterns) = (ir.arguments(ir.blocks(op.body(ir))[0]), &ir.regions(op.id())[1..]);
    ir.types_of(bound).try_for_each(|ty| checks::obeys(scope, "a bound variable", ty, SMT_TERM))?;
    let named = op.names(ir).map_or(bound.len(), |names| names.len());
    require!(scope, named == bound.len(), "names {named} variables, but binds {}", bound.len());
    let &[holds] = yielded(scope, op.body(ir))? else {
        return Err(scope.error("needs its body to yield one value"));
    };
    checks::obeys(scope, "the yielded value", ir.type_of(holds), SMT_BOOL)?;

    require!(scope, patterns.is_empty() || !op.no_pattern(ir), "has patterns and `no_pattern`");
    for &pattern in patterns {
        checks::arguments_are(scope, pattern, ir.types_of(bound))?;
        require!(scope, !yielded(scope, pattern)?.is_empty(), "needs a term in each pattern");
        for inner in ir.ops(ir.blocks(pattern)[0]) {
            let binds = ir.is::<ForAll>(inner) || ir.is::<Exists>(inner);
            require!(
                scope,
                ir.def(inner).name.starts_with("smt.") && !binds,
                "takes only `smt` terms without quantifiers in a pattern";
                inner => "this is none"
            );
        }
    }
    Ok(())
}
