//! `llzk-to-smt-cf-only`: branches among `smt` ops become implications and choices.

use llzk_dialects::builtin::UnrealizedCast;
use llzk_dialects::func::Func;
use llzk_dialects::type_rules::{SMT_BOOL, SMT_VALUE};
use llzk_dialects::{scf, smt, verif};
use llzk_ir::{
    BlockId, Builder, Diagnostic, Ir, OpId, OpView, Rewriter, SmtSort, Trait, TypeKind, Value,
    Verdict,
};

use crate::pass;

pass! {
    /// Replaces each `scf.if` in a `func.func` or an `smt.solver` by both of its arms.
    ///
    /// An assertion in an arm holds only if the arm is taken, and a result becomes an `smt.ite`. Any
    /// other op with an effect is refused there.
    FlattenBranches = "llzk-to-smt-cf-only" {}
    run: |_, context| {
        let (ir, rewriter) = (&mut *context.ir, &mut Rewriter::default());
        let mut owners = ir.descendants(context.module.id());
        owners.retain(|&op| ir.is::<Func>(op) || ir.is::<smt::Solver>(op));
        for owner in owners {
            flatten_within(ir, rewriter, owner).map_err(|error| vec![error])?;
            rewriter.apply(ir, owner);
        }
        Ok(())
    }
}

fn flatten_within(ir: &mut Ir, rewriter: &mut Rewriter, owner: OpId) -> Verdict {
    ir.children(owner).collect::<Vec<_>>().into_iter().try_for_each(|op| match ir.cast(op) {
        Some(branch) => flatten(ir, rewriter, branch, op, None),
        None if ir.def(op).has(Trait::Isolated) => Ok(()),
        None => flatten_within(ir, rewriter, op),
    })
}

/// Moves the arms in front of `outermost`. `guard` says that the branch itself is reached.
fn flatten(
    ir: &mut Ir,
    rewriter: &mut Rewriter,
    branch: scf::If,
    outermost: OpId,
    guard: Option<Value>,
) -> Verdict {
    let op = branch.id();
    if let Some(ty) = ir.types_of(ir.results(op)).find(|&ty| !(SMT_VALUE.accepts)(ir, ty)) {
        let why = format!("`smt.ite` cannot choose between values of type `{}`", ir.show(ty));
        return Err(Diagnostic::error(ir.span(op), why));
    }
    let (at, mut yielded) = (&mut Builder::before(ir, outermost), Vec::new());
    at.span = at.ir.span(op);
    let condition = formula(at, branch.condition(at.ir));
    for (position, arm) in at.ir.blocks_of(op).into_iter().enumerate() {
        let taken = if position == 0 { condition } else { at.apply(smt::Not::def(), &[condition]) };
        let taken = guard.map_or(taken, |guard| at.apply(smt::And::def(), &[guard, taken]));
        yielded.push(lift(at, rewriter, arm, outermost, taken)?);
    }
    let pairs = yielded[0].iter().zip(&yielded[yielded.len() - 1]);
    let results: Vec<Value> =
        pairs.map(|(&a, &b)| at.apply(smt::Ite::def(), &[condition, a, b])).collect();
    rewriter.replace_op(ir, op, &results);
    Ok(())
}

/// Moves the ops of an arm, and gives what it yields.
fn lift(
    at: &mut Builder<'_>,
    rewriter: &mut Rewriter,
    arm: BlockId,
    outermost: OpId,
    taken: Value,
) -> Verdict<Vec<Value>> {
    loop {
        let op = at.ir.first_op(arm).expect("an arm ends with a yield");
        let ir = &mut *at.ir;
        let def = ir.def(op);
        if def.has(Trait::Terminator) {
            return Ok(ir.operands(op).to_vec());
        } else if let Some(inner) = ir.cast(op) {
            flatten(ir, rewriter, inner, outermost, Some(taken))?;
            continue;
        } else if ir.is::<smt::Assert>(op) || ir.is::<verif::SmtProve>(op) {
            let claim = ir.operands(op)[0];
            at.ir.operands_mut(op)[0] = at.apply(smt::Implies::def(), &[taken, claim]);
        } else if ir.is::<smt::ForAll>(op) || ir.is::<smt::Exists>(op) {
            flatten_within(ir, rewriter, op)?;
        } else if !def.has(Trait::Pure) && !ir.is::<smt::DeclareFun>(op) {
            let why = format!(
                "`{}` cannot be made to depend on a condition; inline or move it",
                def.name
            );
            return Err(Diagnostic::error(ir.span(op), why));
        }
        at.move_op(op);
    }
}

/// The `!smt.bool` that an `i1` stands for.
fn formula(at: &mut Builder<'_>, condition: Value) -> Value {
    let cast = at.ir.defining_op(condition).and_then(|op| at.ir.cast::<UnrealizedCast>(op));
    match cast.map(|cast| cast.inputs(at.ir)) {
        Some(&[source]) if (SMT_BOOL.accepts)(at.ir, at.ir.type_of(source)) => source,
        _ => {
            let ty = at.ir.ty(TypeKind::Smt(SmtSort::Bool));
            UnrealizedCast::build(at, &[condition], &[ty]).outputs(at.ir)[0]
        }
    }
}
