//! Folding constants, taking known branches and unrolling counted loops, all in one walk.

use indexmap::IndexSet;
use llzk_dialects::builtin::Module;
use llzk_dialects::{array, poly, scf};
use llzk_ir::{Attr, Builder, Ir, Next, OpId, OpView, Rewriter, Sizes, ValueMap, match_op};

use super::definitions::property;
use super::limits::Budget;
use super::substitute::{Bindings, substitute};
use crate::support::control::{counters, taken_side};
use crate::support::fold::{self, Folder};

pub struct Simplifier {
    folder: Folder,
    rewriter: Rewriter,
    /// The loops that have stayed because of their size.
    pub too_long: IndexSet<OpId>,
}

impl Simplifier {
    pub fn new(ir: &Ir, module: Module) -> Self {
        Self {
            folder: Folder::new(ir, module),
            rewriter: Rewriter::default(),
            too_long: IndexSet::new(),
        }
    }

    /// Leaves dead code behind.
    pub fn simplify(&mut self, ir: &mut Ir, definition: OpId, budget: &mut Budget) {
        if ir.is::<Module>(definition) {
            return;
        }
        self.rewriter.walk(ir, definition, &mut |rewriter, ir, op| {
            let next = match_op!(ir, op, {
                scf::For(counted) => unroll(rewriter, ir, counted, budget, &mut self.too_long),
                scf::If(branch) => take_branch(rewriter, ir, branch),
                poly::UnifiableCast(_) => Some(drop_idle_cast(rewriter, ir, op)),
                // A loop over an array's length stays a loop, as it does in upstream LLZK.
                array::Len(_) => None,
                _ => self.folder.fold(ir, op).map(|attr| {
                    let value = fold::build(&mut Builder::before(ir, op), attr);
                    rewriter.replace_op(ir, op, &[value]);
                    Next::Skip
                }),
            });
            next.unwrap_or(Next::Enter)
        });
    }

    /// Drops the casts that change nothing, and does nothing else.
    pub fn drop_idle_casts(&mut self, ir: &mut Ir, root: OpId) {
        self.rewriter.walk(ir, root, &mut drop_idle_cast);
    }

    /// The value of an expression, if it folds to a constant under these bindings.
    pub fn evaluate(
        &mut self,
        ir: &mut Ir,
        expr: poly::Expr,
        bindings: &Bindings,
        budget: &mut Budget,
    ) -> Option<Attr> {
        budget.copy(ir, expr.id(), 1, 0)?;
        let copy = ir.clone_op(expr.id(), &mut ValueMap::default());
        substitute(ir, copy, bindings);
        self.simplify(ir, copy, budget);
        let end = ir.cast::<poly::Yield>(ir.children(copy).last()?)?;
        fold::constant(ir, end.value(ir))
    }
}

fn drop_idle_cast(rewriter: &mut Rewriter, ir: &mut Ir, op: OpId) -> Next {
    if let Some(cast) = ir.cast::<poly::UnifiableCast>(op)
        && ir.type_of(cast.input(ir)) == ir.type_of(cast.result(ir))
    {
        rewriter.replace_op(ir, op, &[cast.input(ir)]);
    }
    Next::Enter
}

fn take_branch(rewriter: &mut Rewriter, ir: &mut Ir, op: scf::If) -> Option<Next> {
    match ir.entry(taken_side(ir, op)?) {
        Some(block) => rewriter.splice(ir, op.id(), block, &[]),
        None => ir.detach(op.id()),
    }
    Some(Next::Revisit)
}

/// How many ops `op` unrolls to, as far as the bounds in it are known already.
fn unrolled_size(ir: &Ir, op: OpId) -> u64 {
    let trips = ir.cast(op).and_then(|it| counters(ir, it)).map_or(1, |it| it.size_hint().0);
    let once = ir.children(op).map(|child| unrolled_size(ir, child)).fold(1, u64::saturating_add);
    once.saturating_mul(trips as u64)
}

/// Whether a type in `op` waits for the operands of an affine map.
fn instantiates(ir: &Ir, op: OpId) -> bool {
    property::<Sizes>(ir, op, "mapOpGroupSizes").is_some_and(|groups| !groups.is_empty())
        || ir.children(op).any(|child| instantiates(ir, child))
}

fn unroll(
    rewriter: &mut Rewriter,
    ir: &mut Ir,
    op: scf::For,
    budget: &mut Budget,
    too_long: &mut IndexSet<OpId>,
) -> Option<Next> {
    let (counters, body) = (counters(ir, op)?, ir.entry(op.body(ir))?);
    if !instantiates(ir, op.id()) {
        ir.ancestors(op.id()).all(|outer| !too_long.contains(&outer)).then_some(())?;
        if !budget.can_spare(unrolled_size(ir, op.id())) {
            too_long.insert(op.id());
            return None;
        }
    }
    budget.copy(ir, op.id(), counters.size_hint().0 as u64, 0)?;
    let ty = ir.type_of(op.lower(ir));
    let (mut carried, mut map) = (op.inits(ir).to_vec(), ValueMap::default());
    let builder = &mut Builder::before(ir, op.id());
    for counter in counters {
        carried.insert(0, fold::build_number(builder, counter, ty));
        carried = builder.clone_body(body, &carried, &mut map);
    }
    rewriter.replace_op(ir, op.id(), &carried);
    Some(Next::Revisit)
}
