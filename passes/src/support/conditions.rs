//! Side conditions, and the one test of whether a rewrite may lose any.
//!
//! Outside witness code a quotient says that its divisor is not zero, and an access that its index
//! is in bounds, if the result reaches a constraint. Such a condition travels with the data: through
//! operands, through memory, and from the condition of a branch to all that its arms constrain, yield
//! or write. So a rewrite that keeps every value can still drop a constraint, and whatever drops an
//! operand or an access asks [`Conditions::may_lose`] first.
//!
//! A caller may pass a quotient, and may call under a branch on one. So every value that depends on an
//! argument counts as a signal that carries conditions. The others are known when the circuit is
//! built, as counters and template arguments are, and a rewrite may drop them.

use llzk_dialects::function::{ALLOW_CONSTRAINT, ALLOW_WITNESS, COMPUTE, Call, FuncDef, PRODUCT};
use llzk_dialects::scalar::Operation;
use llzk_dialects::{arith, array, llzk, scf};
use llzk_ir::{AttrKind, BlockId, Ir, OpId, Trait, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::carried;
use super::objects::{aliases, element_read, is_aggregate, is_pod, written_by};
use super::partition::Partition;

/// On each op of a `@product`: the function that it comes from.
pub const PRODUCT_SOURCE: &str = "product_source";

/// A rewrite that keeps all values, by what it takes away.
#[derive(Clone, Copy)]
pub enum Rewrite {
    /// A result stops depending on this operand, which may be the condition of a choice.
    DropOperand(Value),
    /// A read goes because its result is known, or a write because it changes nothing.
    Remove(OpId),
    /// The work of an op is done where another op is, such as an equal one that has run before it.
    Move { op: OpId, to: OpId },
    /// A write goes because a later one in its block is to the same place.
    Overwrite(OpId),
    /// This name is taken to mean one fixed object, although the object has other names.
    Unalias(Value),
}

/// What is known of the values inside one op. It stays true under the rewrites that it allows.
pub struct Conditions {
    /// The values that may name the same object.
    classes: Partition,
    /// The classes of the values that may carry a condition.
    signals: FxHashSet<Value>,
    /// The classes in which a signal may choose which object a name means. An access through such a
    /// name is a choice among all those objects, as if it had an index.
    chosen: FxHashSet<Value>,
}

impl Conditions {
    pub fn new(ir: &Ir, root: OpId) -> Self {
        let (mut ops, mut classes) = (Vec::new(), Partition::default());
        outside_witness_code(ir, root, &mut ops);
        let aliases = aliases(ir, &ops);
        aliases.iter().for_each(|&(one, other)| classes.join(one, other));
        let (reached, edges) = Default::default();
        let mut flow = Flow { classes: &classes, reached, edges };
        ops.iter().for_each(|&op| flow.follow(ir, op));

        let mut this = Self { signals: flow.reached, classes, chosen: FxHashSet::default() };
        let aliased: FxHashSet<Value> =
            aliases.iter().map(|pair| this.classes.find(pair.0)).collect();
        let chosen = ops.iter().flat_map(|&op| this.chosen_by(ir, op));
        let chosen = chosen.map(|&object| this.classes.find(object));
        this.chosen = chosen.filter(|class| aliased.contains(class)).collect();
        this
    }

    /// Whether a constraint could be enforced on fewer or on more witnesses after the rewrite.
    pub fn may_lose(&self, ir: &Ir, rewrite: Rewrite) -> bool {
        let takes_guard = |op| written_by(ir, op).is_some() || ir.def(op).has(Trait::ConstraintGen);
        match rewrite {
            Rewrite::DropOperand(value) => self.is_signal(value),
            Rewrite::Remove(op) => {
                self.chooses(ir, op) || (takes_guard(op) && self.guard(ir, op).is_some())
            }
            Rewrite::Move { op, to } => {
                (self.chooses(ir, op) || takes_guard(op))
                    && self.guard(ir, op) != self.guard(ir, to)
            }
            // What is stored at a chosen place reaches every place that could be chosen.
            Rewrite::Overwrite(write) => self.chooses(ir, write),
            Rewrite::Unalias(object) => self.is_chosen(object),
        }
    }

    fn is_signal(&self, value: Value) -> bool {
        self.signals.contains(&self.classes.find(value))
    }

    fn is_chosen(&self, object: Value) -> bool {
        self.chosen.contains(&self.classes.find(object))
    }

    /// Whether `op` itself makes a condition, which holds just on the branch that it is in.
    fn restricts(&self, ir: &Ir, op: OpId) -> bool {
        // Even a known divisor may be 0, and then rules out its branch.
        let subjects = match ir.def(op).has(Trait::RestrictsDivisor) {
            true => ir.results(op),
            false => ir.restricted_operands(op),
        };
        subjects.iter().any(|&subject| self.is_signal(subject))
    }

    /// Whether `op` makes a condition, or works on an object that a signal chooses.
    fn chooses(&self, ir: &Ir, op: OpId) -> bool {
        self.restricts(ir, op) || ir.operands(op).first().is_some_and(|&it| self.is_chosen(it))
    }

    /// The innermost block around `op` that a signal may decide to run.
    fn guard(&self, ir: &Ir, op: OpId) -> Option<BlockId> {
        let is_guarded = |&(_, condition): &(BlockId, Option<Value>)| match condition {
            Some(condition) => self.is_signal(condition),
            None => !ir.enclosing(op).is_some_and(|function| only_computes(ir, function)),
        };
        branches_around(ir, op).find(is_guarded).map(|(block, _)| block)
    }

    /// The objects among whose names `op` lets a signal choose.
    fn chosen_by<'a>(&self, ir: &'a Ir, op: OpId) -> impl Iterator<Item = &'a Value> {
        let operands = ir.operands(op);
        let is_choice = ir.is::<scf::If>(op) || ir.is::<arith::Select>(op);
        let reads_element = ir.results(op).iter().any(|&it| element_read(ir, it).is_some());
        // Storing a pod in an array cuts loose the one that was read from there.
        let replaces_element = (ir.is::<array::Write>(op) || ir.is::<array::Insert>(op))
            && is_pod(ir, array::element_type(ir, ir.type_of(operands[0])));
        let chosen = if is_choice && self.is_signal(operands[0]) {
            ir.results(op)
        } else if ((reads_element || replaces_element) && self.restricts(ir, op))
            || (replaces_element && self.guard(ir, op).is_some())
            || !ir.successors(op).is_empty()
        {
            operands
        } else {
            &[]
        };
        chosen.iter().filter(|&&value| is_aggregate(ir, ir.type_of(value)))
    }
}

fn only_computes(ir: &Ir, function: FuncDef) -> bool {
    function.allows(ir, ALLOW_WITNESS) && !function.allows(ir, ALLOW_CONSTRAINT)
}

/// Whether `op` belongs to the half of a `@product` that was `@compute`.
fn comes_from_compute(ir: &Ir, op: OpId) -> bool {
    let source = ir.discardable_attr(op, PRODUCT_SOURCE).map(|attr| &ir[attr]);
    matches!(source, Some(&AttrKind::String { text, .. }) if &ir[text] == COMPUTE)
        && !ir.is::<FuncDef>(op)
        && ir
            .enclosing(op)
            .is_some_and(|function: FuncDef| function.is_struct_function(ir, PRODUCT))
}

/// Appends `op` and all inside it, except the code in which nothing reaches a constraint.
fn outside_witness_code(ir: &Ir, op: OpId, ops: &mut Vec<OpId>) {
    let is_witness_function = ir.cast(op).is_some_and(|function| only_computes(ir, function));
    if !is_witness_function && !comes_from_compute(ir, op) {
        ops.push(op);
        ir.children(op).for_each(|child| outside_witness_code(ir, child, ops));
    }
}

/// The blocks around `op` that need not run, innermost first. An arm of an `scf.if` comes with its
/// condition; one of several blocks in a region has none that is known.
fn branches_around(ir: &Ir, op: OpId) -> impl Iterator<Item = (BlockId, Option<Value>)> {
    ir.ancestors(op).filter_map(|inner| {
        let block = ir.block_of(inner)?;
        let region = ir.region_of(block);
        let condition = ir.cast::<scf::If>(ir.owner(region)).map(|branch| branch.condition(ir));
        (condition.is_some() || ir.blocks(region).len() > 1).then_some((block, condition))
    })
}

/// Finds what depends on signals. A loop or a write leads back to values that have been passed, so an
/// edge waits until its start is reached.
struct Flow<'a> {
    classes: &'a Partition,
    reached: FxHashSet<Value>,
    edges: FxHashMap<Value, SmallVec<[Value; 2]>>,
}

impl Flow<'_> {
    fn follow(&mut self, ir: &Ir, op: OpId) {
        debug_assert!(
            Operation::of(ir, op).is_none_or(|it| it.op.trap().is_none())
                || !ir.restricted_operands(op).is_empty(),
            "`{}` can fail, so it must declare which operand it restricts",
            ir.def(op).name
        );
        let (operands, results) = (ir.operands(op), ir.results(op));
        if carried::is_carrier(ir, op) {
            // No constraint may depend on a loop whose length is a signal, so a counter is known.
            for bundle in carried::bundles(ir, op) {
                for at in 0..bundle.width(ir) {
                    let given = SmallVec::<[Value; 2]>::from_iter(bundle.given(ir, at));
                    bundle.received(ir, at).for_each(|received| self.link(&given, received));
                }
            }
            if let Some(branch) = ir.cast::<scf::If>(op) {
                results.iter().for_each(|&result| self.link(&[branch.condition(ir)], result));
            }
        } else if let Some(object) = written_by(ir, op) {
            self.link(operands, object);
            for (_, condition) in branches_around(ir, op) {
                match condition {
                    Some(condition) => self.link(&[condition], object),
                    None => self.reach(object),
                }
            }
        } else if is_origin(ir, op) {
            let arguments = ir.blocks_of(op).into_iter().flat_map(|block| ir.arguments(block));
            results.iter().chain(arguments).for_each(|&value| self.reach(value));
        } else {
            results.iter().for_each(|&result| self.link(operands, result));
        }
    }

    fn link(&mut self, sources: &[Value], target: Value) {
        let classes = sources.iter().map(|&source| self.classes.find(source));
        if classes.clone().any(|source| self.reached.contains(&source)) {
            return self.reach(target);
        }
        classes.for_each(|source| self.edges.entry(source).or_default().push(target));
    }

    fn reach(&mut self, value: Value) {
        let mut pending = SmallVec::<[Value; 4]>::from_elem(value, 1);
        while let Some(class) = pending.pop().map(|value| self.classes.find(value)) {
            if self.reached.insert(class) {
                pending.extend(self.edges.remove(&class).unwrap_or_default());
            }
        }
    }
}

/// Whether the values that `op` defines may carry conditions even if its operands have none.
fn is_origin(ir: &Ir, op: OpId) -> bool {
    ir.def(op).has(Trait::RestrictsDivisor)
        || !ir.regions(op).is_empty()
        || ir.is::<Call>(op)
        || ir.is::<llzk::NonDet>(op)
}
