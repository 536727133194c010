//! `llzk-fuse-product-control-flow`: a loop that computes and one that constrains become one loop.
//!
//! A block is taken as two lists, the ops that constrain and the others, which are shuffled together
//! so that partners meet. Each list keeps its order, so no access passes another of its own half. An op
//! through which the halves could see each other ends the stretch that is shuffled.

use llzk_dialects::function::{FuncDef, PRODUCT};
use llzk_dialects::structs::StructDef;
use llzk_dialects::{arith, poly, scf, structs};
use llzk_ir::{BlockId, Builder, Ir, OpId, OpView, Path, Position, Rewriter, Trait, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::join::{join, remove_halves};
use super::{FUSED, Half, half_of, source};
use crate::support::conditions::PRODUCT_SOURCE;
use crate::support::objects::{Objects, is_aggregate};
use crate::support::symbols::definitions;
use crate::support::{carried, control, fold};
use crate::{Context, Outcome, pass};

pass! {
    /// In each `@product`, fuses a loop from `@compute` with the one from `@constrain` that runs as often.
    ///
    /// Both must be `scf.for`s in one block, with no other loop there that would match. They stay apart
    /// if one needs a result of the other, or if they share an array or pod that is written.
    ///
    /// A struct whose loops are fused loses its `@compute` and `@constrain`, unless something calls them.
    FuseProductControlFlow = "llzk-fuse-product-control-flow" {}
    run: run
}

fn run(_: &FuseProductControlFlow, context: &mut Context<'_>) -> Outcome {
    let (symbols, root) = (context.symbols(), context.target);
    let (ir, mut replaced) = (&mut *context.ir, FxHashSet::default());
    for def in definitions::<StructDef>(ir, root) {
        let Some(product) = def.function(ir, PRODUCT) else { continue };
        // The two functions are the circuit, and whatever derived the product may have lost some of it.
        if fuse_loops(ir, product)
            && let Some(faithful) = join(ir, &symbols, def)
        {
            ir.detach(product.id());
            fuse_loops(ir, faithful);
            replaced.insert(def);
        }
    }
    remove_halves(ir, root, replaced);
    Ok(())
}

/// Returns whether any were fused.
fn fuse_loops(ir: &mut Ir, product: FuncDef) -> bool {
    let objects = Objects::new(ir, product.id());
    let own = product.self_value(ir).filter(|_| !witness_uses_constraint_code(ir, product));
    let mut fuser = Fuser { objects, own, rewriter: Rewriter::default(), has_fused: false };
    fuser.inside(ir, product.id());
    fuser.rewriter.apply(ir, product.id());
    fuser.has_fused
}

fn witness_uses_constraint_code(ir: &Ir, product: FuncDef) -> bool {
    let constrains = |op: OpId| {
        let mut around = std::iter::once(op).chain(ir.ancestors(op));
        around.find(|&it| source(ir, it).is_some()).and_then(|it| half_of(ir, it))
            == Some(Half::Constrain)
    };
    let users = ir.descendants(product.id()).into_iter().filter(|&op| !constrains(op));
    users.flat_map(|op| ir.operands(op)).filter_map(|&value| ir.defining_op(value)).any(constrains)
}

struct Fuser {
    objects: Objects,
    /// The struct that the function makes, if what constraint code reads of it stays in that half.
    own: Option<Value>,
    rewriter: Rewriter,
    has_fused: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum Bound {
    Number(i64),
    Parameter(Path),
    Value(Value),
}

/// Loops for which this is equal run equally often.
#[derive(PartialEq, Eq, Hash)]
enum Turns {
    Count(usize),
    Bounds { bounds: [Bound; 3], is_unsigned: bool },
}

/// Ops in a row, whose halves are independent but for the values that constraints take from before.
#[derive(Default)]
struct Stretch {
    computing: Vec<OpId>,
    constraining: Vec<OpId>,
    /// For each op that constrains, how many of the others it and those before it must come after.
    needs: Vec<usize>,
    /// For each result so far, its half and the length of that half's list with its op.
    results: FxHashMap<Value, (Half, usize)>,
}

/// An op that does not say goes with the witness code, which keeps its place before what needs it.
fn side(ir: &Ir, op: OpId) -> Half {
    half_of(ir, op).unwrap_or(Half::Compute)
}

impl Fuser {
    fn inside(&mut self, ir: &mut Ir, op: OpId) {
        for block in ir.blocks_of(op) {
            self.block(ir, block);
            let nested: Vec<_> = ir.ops(block).filter(|&it| !ir.regions(it).is_empty()).collect();
            nested.into_iter().for_each(|inner| self.inside(ir, inner));
        }
    }

    /// The values that `op` and all inside it use. A constraint's read of a member is of its signal,
    /// so it needs the struct only as a name.
    fn uses(&self, ir: &Ir, op: OpId) -> Vec<Use> {
        let mut uses = Vec::new();
        ir.walk(op, &mut |inner| {
            let reads_signal =
                ir.is::<structs::Read>(inner) && half_of(ir, inner) == Some(Half::Constrain);
            uses.extend(ir.operands(inner).iter().map(|&value| {
                let is_storage = is_aggregate(ir, ir.type_of(value))
                    && !(reads_signal && Some(value) == self.own);
                let written = (is_storage && self.objects.is_written(value))
                    .then(|| self.objects.class(value));
                Use { value, written }
            }));
        });
        uses
    }

    fn block(&mut self, ir: &mut Ir, block: BlockId) {
        let is_loop_of =
            |half| ir.ops(block).any(|op| ir.is::<scf::For>(op) && half_of(ir, op) == Some(half));
        if !is_loop_of(Half::Compute) || !is_loop_of(Half::Constrain) {
            return;
        }
        let ops: Vec<_> = ir.ops(block).map(|op| (op, self.uses(ir, op))).collect();
        let written_in = |half| -> FxHashSet<Value> {
            let own = ops
                .iter()
                .filter(|(op, _)| side(ir, *op) == half && !ir.def(*op).has(Trait::Terminator));
            own.flat_map(|(_, uses)| uses).filter_map(|it| it.written).collect()
        };
        let shared = &written_in(Half::Compute) & &written_in(Half::Constrain);
        let partners = self.partners(ir, block);

        let mut stretch = Stretch::default();
        for (op, uses) in ops {
            let half = side(ir, op);
            let needed = |half| {
                uses.iter()
                    .filter_map(|it| stretch.results.get(&it.value))
                    .filter(|it| it.0 == half)
                    .map(|it| it.1)
                    .max()
            };
            let is_barrier = ir.def(op).has(Trait::Terminator)
                || source(ir, op) == Some(FUSED)
                || uses.iter().any(|it| it.written.is_some_and(|class| shared.contains(&class)))
                || (half == Half::Compute && needed(Half::Constrain).is_some());
            if is_barrier {
                self.shuffle(ir, std::mem::take(&mut stretch), &partners, Position::Before(op));
                continue;
            }
            let list = match half {
                Half::Compute => &mut stretch.computing,
                Half::Constrain => {
                    let need = needed(Half::Compute).max(stretch.needs.last().copied());
                    stretch.needs.push(need.unwrap_or(0));
                    &mut stretch.constraining
                }
            };
            list.push(op);
            stretch
                .results
                .extend(ir.results(op).iter().map(|&result| (result, (half, list.len()))));
        }
    }

    fn turns(&self, ir: &Ir, op: scf::For) -> Turns {
        if let Some(counters) =
            control::counters(ir, op).filter(|_| ir.type_of(op.lower(ir)) == llzk_ir::Type::INDEX)
        {
            return Turns::Count(counters.size_hint().0);
        }
        let bounds = [op.lower(ir), op.upper(ir), op.step(ir)].map(|bound| {
            let bound = self.rewriter.resolve(bound);
            let parameter = ir.defining_op(bound).and_then(|it| ir.cast::<poly::ReadConst>(it));
            let parameter = parameter.map(|read| Bound::Parameter(read.name(ir)));
            let same = fold::integer(ir, bound).map(Bound::Number).or(parameter);
            same.filter(|_| ir.type_of(bound) == llzk_ir::Type::INDEX)
                .unwrap_or(Bound::Value(bound))
        });
        Turns::Bounds { bounds, is_unsigned: op.is_unsigned(ir) }
    }

    /// From a loop that computes to the one that constrains, where neither has another match.
    fn partners(&self, ir: &Ir, block: BlockId) -> FxHashMap<OpId, OpId> {
        let mut groups = FxHashMap::<Turns, Vec<OpId>>::default();
        for op in
            ir.ops(block).filter(|&op| half_of(ir, op).is_some() && !control::is_labelled(ir, op))
        {
            ir.cast(op)
                .into_iter()
                .for_each(|it| groups.entry(self.turns(ir, it)).or_default().push(op));
        }
        let pairs = groups.into_values().filter_map(|group| match group[..] {
            [a, b] if side(ir, a) != side(ir, b) => {
                Some(if side(ir, a) == Half::Compute { (a, b) } else { (b, a) })
            }
            _ => None,
        });
        pairs.collect()
    }

    fn shuffle(
        &mut self,
        ir: &mut Ir,
        stretch: Stretch,
        partners: &FxHashMap<OpId, OpId>,
        end: Position,
    ) {
        let Stretch { computing, constraining, needs, .. } = stretch;
        let positions: FxHashMap<OpId, usize> = constraining.iter().copied().zip(0..).collect();
        let (mut order, mut pairs, mut taken) = (Vec::new(), Vec::new(), 0);
        for (before, &op) in computing.iter().enumerate() {
            let partner = partners.get(&op).and_then(|partner| positions.get(partner));
            if let Some(&at) = partner.filter(|&&at| at >= taken && needs[at] <= before) {
                order.extend_from_slice(&constraining[taken..at]);
                pairs.extend(ir.cast(op).zip(ir.cast(constraining[at])));
                taken = at + 1;
            }
            order.push(op);
        }
        if pairs.is_empty() {
            return;
        }
        for &op in order.iter().chain(&constraining[taken..]) {
            Builder::new(ir, end, ir.span(op)).move_op(op);
        }
        pairs.into_iter().for_each(|(kept, other)| self.fuse(ir, kept, other));
    }

    /// Moves the body and the carried values of `other` into `kept`.
    fn fuse(&mut self, ir: &mut Ir, kept: scf::For, other: scf::For) {
        let [body, other_body] = [kept, other].map(|it| ir.blocks_of(it.id())[0]);
        let [Some(end), Some(other_end)] = [body, other_body].map(|it| ir.last_op(it)) else {
            return;
        };
        let counter = counter_of(&mut Builder::before(ir, end), other, kept);
        self.rewriter.replace(ir.arguments(other_body)[0], counter);
        while let Some(op) = ir.first_op(other_body).filter(|&op| op != other_end) {
            Builder::before(ir, end).move_op(op);
        }
        for (ours, theirs) in [(kept.id(), other.id()), (end, other_end)] {
            carried::set_passed(
                ir,
                ours,
                &[carried::passed(ir, ours), carried::passed(ir, theirs)].concat(),
            );
        }
        ir.set_arguments(body, &[ir.arguments(body), &ir.arguments(other_body)[1..]].concat());
        ir.set_results(kept.id(), &[ir.results(kept.id()), ir.results(other.id())].concat());
        ir.detach(other.id());
        self.has_fused = true;
        let fused = ir.string_attr(FUSED);
        ir.set_discardable_attr(kept.id(), PRODUCT_SOURCE, Some(fused));
        ir.set_discardable_attr(end, PRODUCT_SOURCE, None);
    }
}

struct Use {
    value: Value,
    /// The class of the objects that it may name, if any is ever written.
    written: Option<Value>,
}

/// The counter of `other` on the current turn of `kept`. Constant bounds need not be the same.
fn counter_of(builder: &mut Builder<'_>, other: scf::For, kept: scf::For) -> Value {
    let ir = &*builder.ir;
    let counter = ir.arguments(ir.blocks_of(kept.id())[0])[0];
    let [ours, theirs] = [kept, other].map(|it| [it.lower(ir), it.step(ir)]);
    if ours.map(|it| fold::integer(ir, it)) == theirs.map(|it| fold::integer(ir, it)) {
        return counter;
    }
    let ([lower, step], [other_lower, other_step]) = (ours, theirs);
    let distance = arith::SubI::build(builder, counter, lower, None).result(builder.ir);
    let turn = arith::DivUI::build(builder, distance, step).result(builder.ir);
    let other_distance = arith::MulI::build(builder, turn, other_step, None).result(builder.ir);
    arith::AddI::build(builder, other_lower, other_distance, None).result(builder.ir)
}
