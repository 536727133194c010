//! `canonicalize` and `sccp`: folding, and removing the control flow that constants decide.
//!
//! Each round is one walk in the order of the text, so that a folded value is seen by its users at
//! once. Another round is needed only when a value turns out to be the same on every turn of a loop.

use llzk_dialects::scalar::{IntOp, Operation, ScalarOp};
use llzk_dialects::{arith, poly, scf};
use llzk_ir::{
    Attr, BlockId, Builder, Ir, Next, OpId, OpView, Position, Rewriter, Span, Trait, Value,
    match_op,
};
use rustc_hash::FxHashMap;

use crate::support::conditions::{Conditions, Rewrite};
use crate::support::fold::{self, Folder};
use crate::support::{carried, control, dead_code};
use crate::{Context, Outcome, pass};

pass! {
    /// Folds constants and identities, takes the branches that they decide, and removes dead code.
    ///
    /// Equal constants become one, at the start of their function. An op on a bare `!felt.type`
    /// folds only if it has the same result in every field that the module knows.
    Canonicalize = "canonicalize" {
        /// The most rounds to run.
        max_iterations "max-iterations": u32 = 10,
    }
    local: run
}

pass! {
    /// Propagates constants through branches and loops. It does the same as `canonicalize`.
    Sccp = "sccp" {}
    local: |_, context| run(&Canonicalize::default(), context)
}

fn run(options: &Canonicalize, context: &mut Context<'_>) -> Outcome {
    let folder = Folder::new(context.ir, context.module);
    simplify(context.ir, context.target, &folder, options.max_iterations);
    Ok(())
}

pub(crate) fn simplify(ir: &mut Ir, root: OpId, folder: &Folder, rounds: u32) {
    let mut rewriter = Rewriter::default();
    for _ in 0..rounds {
        let conditions = &Conditions::new(ir, root);
        let (constants, last) = Default::default();
        let mut round = Round { folder, conditions, constants, last };
        rewriter.walk(ir, root, &mut |rewriter, ir, op| round.visit(rewriter, ir, op));
        let goes_on = carried::forward_invariants(ir, root, conditions, &mut rewriter);
        if goes_on {
            rewriter.apply(ir, root);
        }
        dead_code::remove(ir, root);
        if !goes_on {
            break;
        }
    }
}

struct Round<'a> {
    folder: &'a Folder,
    conditions: &'a Conditions,
    /// By the first block of their function.
    constants: FxHashMap<(BlockId, Attr), Value>,
    /// The last of the constants at the start of each such block.
    last: FxHashMap<BlockId, OpId>,
}

impl Round<'_> {
    fn visit(&mut self, rewriter: &mut Rewriter, ir: &mut Ir, op: OpId) -> Next {
        if let Some((block, arguments)) = only_run(ir, op) {
            match block {
                Some(block) => rewriter.splice(ir, op, block, &arguments),
                None => rewriter.replace_op(ir, op, &arguments),
            }
            return Next::Revisit;
        }
        if ir.def(op).has(Trait::Constant) {
            self.hoist(rewriter, ir, op);
        } else if let Some(attr) =
            self.folder.fold(ir, op).or_else(|| reflexive(ir, op, self.conditions))
        {
            let value = fold::build(&mut Builder::before(ir, op), attr);
            rewriter.replace_op(ir, op, &[value]);
            return Next::Revisit;
        } else if let Some(value) = identity(ir, op)
            && ir.type_of(value) == ir.type_of(ir.results(op)[0])
        {
            rewriter.replace_op(ir, op, &[value]);
        }
        Next::Enter
    }

    fn hoist(&mut self, rewriter: &mut Rewriter, ir: &mut Ir, op: OpId) -> Option<()> {
        let function = ir.ancestors(op).find(|&outer| ir.def(outer).has(Trait::Isolated))?;
        let (entry, result) = (ir.entry(*ir.regions(function).first()?)?, ir.results(op)[0]);
        let attr = ir.property(op, 0).filter(|_| ir.discardable(op).is_empty())?;
        if let Some(&known) = self.constants.get(&(entry, attr)) {
            return (known != result).then(|| rewriter.replace_op(ir, op, &[known]));
        }
        self.constants.insert((entry, attr), result);
        ir.detach(op);
        let last = self.last.insert(entry, op);
        let position = last.map_or(Position::start(ir, entry), |last| Position::after(ir, last));
        Builder::new(ir, position, Span::UNKNOWN).insert(op);
        Some(())
    }
}

/// For a branch or loop that constants decide: the block that runs once and its arguments, or else
/// no block and the results.
fn only_run(ir: &Ir, op: OpId) -> Option<(Option<BlockId>, Vec<Value>)> {
    match_op!(ir, op, {
        scf::If(branch) => Some((ir.entry(control::taken_side(ir, branch)?), Vec::new())),
        scf::For(repeat) => match control::counters(ir, repeat)?.take(2).count() {
            0 => Some((None, repeat.inits(ir).to_vec())),
            1 => Some((ir.entry(repeat.body(ir)), [&[repeat.lower(ir)], repeat.inits(ir)].concat())),
            _ => None,
        },
        scf::ExecuteRegion(once) => match ir.blocks(once.body(ir)) {
            &[block] if ir.is::<scf::Yield>(ir.last_op(block)?) => Some((Some(block), Vec::new())),
            _ => None,
        },
        _ => None,
    })
}

/// The result of comparing an integer with itself.
fn reflexive(ir: &mut Ir, op: OpId, conditions: &Conditions) -> Option<Attr> {
    use arith::Predicate::{Eq, Sge, Sle, Uge, Ule};
    let compare = ir.cast::<arith::CmpI>(op).filter(|it| it.lhs(ir) == it.rhs(ir))?;
    (!conditions.may_lose(ir, Rewrite::DropOperand(compare.lhs(ir)))).then_some(())?;
    Some(ir.bool_attr(matches!(compare.predicate(ir), Eq | Sle | Sge | Ule | Uge)))
}

/// The operand that `op` gives unchanged.
fn identity(ir: &Ir, op: OpId) -> Option<Value> {
    if let Some(cast) = ir.cast::<poly::UnifiableCast>(op) {
        return Some(cast.input(ir));
    }
    if let Some(select) = ir.cast::<arith::Select>(op) {
        let holds = fold::integer(ir, select.condition(ir))? != 0;
        return Some(ir.operands(select.id())[if holds { 1 } else { 2 }]);
    }
    let &[lhs, rhs] = ir.operands(op) else { return None };
    let small = |value| u8::try_from(fold::number(ir, fold::constant(ir, value)?)?).ok();
    let (left, right) = (small(lhs), small(rhs));
    let operation = left.or(right).and_then(|_| Operation::of(ir, op))?;
    let neutral = match operation.op {
        ScalarOp::Add | ScalarOp::Sub => 0,
        ScalarOp::Mul | ScalarOp::Div | ScalarOp::AND | ScalarOp::Int(IntOp::Mul, _) => 1,
        ScalarOp::Int(IntOp::Add | IntOp::Sub | IntOp::Or | IntOp::Xor, _) => 0,
        _ => return None,
    };
    if right == Some(neutral) {
        return Some(lhs);
    }
    (left == Some(neutral) && operation.op.is_commutative()).then_some(rhs)
}
