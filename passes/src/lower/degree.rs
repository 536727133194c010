//! `llzk-poly-lowering-pass`: a factor that makes a product's degree too high becomes a member.
//!
//! `@constrain` equates the new member with the factor and uses it from there on, and `@compute`
//! works the factor out again at its end. So only a factor that `@compute` can repeat is taken, and
//! only outside branches and loops. What remains too high gets a warning.
//!
//! The new equation makes the factor reach a constraint. So a factor that may not have reached one,
//! because it is stored in an aggregate or passed to a call, is taken only if it is a polynomial.

use llzk_dialects::function::{
    ALLOW_CONSTRAINT, ALLOW_NON_NATIVE, COMPUTE, CONSTRAIN, Call, FuncDef,
};
use llzk_dialects::structs::{self, Member, StructDef};
use llzk_dialects::{array, constrain, felt, global, pod};
use llzk_ir::{
    Attr, BlockId, Builder, Diagnostic, Ir, Name, OpId, OpView, Position, Symbols, Trait, TypeKind,
    Value, ValueMap,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::polynomials::{self, is_linear, restricts_only_constants};
use crate::inline::only_block;
use crate::support::objects::{Objects, written_by};
use crate::support::symbols::{Namespace, definitions};
use crate::support::{copies, dead_code};
use crate::{Context, Outcome, pass};

const PREFIX: &str = "__llzk_poly_lowering_pass_aux_member_";

pass! {
    /// Adds private members until no constraint has more than a given degree.
    ///
    /// The arguments of calls to `@constrain` become linear. It works on straight-line code over
    /// scalars, as `llzk-full-inlining` leaves it, and counts whatever is read from an array or
    /// returned by a call as linear. It warns of a constraint that it cannot lower, such as one
    /// in a loop or one whose factor is a quotient.
    ///
    /// What is only stored in an array or a pod, or passed to a call, may reach no constraint. It is
    /// lowered only if it is a polynomial in signals, for each call in the module.
    PolyLowering = "llzk-poly-lowering-pass" {
        /// The highest degree to leave; at least 2.
        max_degree "max-degree": u32 = 2,
    }
    run: run
}

fn run(options: &PolyLowering, context: &mut Context<'_>) -> Outcome {
    let (symbols, root, most) = (context.symbols(), context.target, options.max_degree);
    let (ir, mut count) = (&mut *context.ir, 0);
    if most < 2 {
        let message = format!("`max-degree` must be at least 2, not {most}");
        return Err(vec![Diagnostic::error(ir.span(root), message)]);
    }
    let polynomials = polynomials::find(ir, &symbols, root);
    for def in definitions::<StructDef>(ir, root) {
        let Some((compute, constrain)) = def.function(ir, COMPUTE).zip(def.function(ir, CONSTRAIN))
        else {
            continue;
        };
        if let Some((made, checked)) = only_block(ir, compute).zip(only_block(ir, constrain)) {
            let mut lowering =
                Lowering::new(ir, &symbols, def, [made, checked], &polynomials, &mut count);
            lowering.lower_products(ir, most);
            lowering.lower_arguments(ir);
            if lowering.repeat_in_compute(ir) {
                ir.set_discardable_attr(compute.id(), ALLOW_NON_NATIVE, Some(Attr::UNIT));
            }
        }
        let mut degrees = Degrees::default();
        ir.walk(constrain.id(), &mut |op| {
            degrees.record(ir, op);
            let degree = ir.operands(op).iter().map(|&side| degrees.of(side)).max().unwrap_or(0);
            if ir.def(op).has(Trait::ConstraintGen) && degree > most {
                let message = format!("this constraint keeps the degree {degree}");
                context.warnings.push(Diagnostic::warning(ir.span(op), message));
            }
        });
    }
    Ok(())
}

/// The degrees that are not 1.
#[derive(Default)]
struct Degrees(FxHashMap<Value, u32>);

impl Degrees {
    fn of(&self, value: Value) -> u32 {
        self.0.get(&value).copied().unwrap_or(1)
    }

    fn record(&mut self, ir: &Ir, op: OpId) {
        let operands = ir.operands(op).iter().map(|&operand| self.of(operand));
        let degree = if ir.is::<felt::Mul>(op) || ir.is::<felt::Div>(op) {
            operands.fold(0, u32::saturating_add)
        } else if is_linear(ir, op) || ir.def(op).has(Trait::Constant) {
            operands.max().unwrap_or(0)
        } else {
            return;
        };
        self.0.insert(ir.results(op)[0], degree);
    }
}

struct Lowering<'a> {
    symbols: &'a Symbols,
    def: StructDef,
    compute: BlockId,
    constrain: BlockId,
    names: Namespace,
    count: &'a mut usize,
    degrees: Degrees,
    /// The values that `@compute` can work out too, and that a new constraint may mention.
    nameable: FxHashSet<Value>,
    /// For each read of a new member, its name and its factor.
    members: FxHashMap<Value, (Name, Value)>,
}

impl<'a> Lowering<'a> {
    fn new(
        ir: &Ir,
        symbols: &'a Symbols,
        def: StructDef,
        [compute, constrain]: [BlockId; 2],
        polynomials: &FxHashSet<Value>,
        count: &'a mut usize,
    ) -> Self {
        let [made, checked] =
            [compute, constrain].map(|it| Objects::new(ir, ir.owner(ir.region_of(it))));
        let (instance, arguments) = ir.arguments(constrain).split_at(1);
        let pairs = arguments.iter().zip(ir.arguments(compute));
        let unchanged = pairs.filter(|it| !checked.is_written(*it.0) && !made.is_written(*it.1));
        let mut repeatable: FxHashSet<Value> =
            unchanged.map(|it| it.0).chain(instance).copied().collect();
        for op in ir.ops(constrain).filter(|&op| can_repeat(ir, symbols, op)) {
            if ir.operands(op).iter().all(|operand| repeatable.contains(operand)) {
                repeatable
                    .extend(ir.results(op).iter().filter(|&&result| !checked.is_written(result)));
            }
        }
        let constrained = values_reaching(ir, constrain, |op| ir.def(op).has(Trait::ConstraintGen));
        let mut nameable = repeatable;
        nameable.retain(|value| constrained.contains(value) || polynomials.contains(value));
        let (names, (degrees, members)) = (Namespace::of(ir, def.id()), Default::default());
        Self { symbols, def, compute, constrain, names, count, degrees, nameable, members }
    }

    fn lower_products(&mut self, ir: &mut Ir, most: u32) {
        let needed = values_reaching(ir, self.constrain, |op| may_constrain(ir, op));
        let mut replaced = ValueMap::default();
        for op in ir.ops(self.constrain).collect::<Vec<_>>() {
            ir.map_operands(op, &replaced);
            while let Some(product) =
                ir.cast::<felt::Mul>(op).filter(|it| needed.contains(&it.result(ir)))
            {
                let mut factors = [product.lhs(ir), product.rhs(ir)];
                factors.sort_by_key(|&factor| std::cmp::Reverse(self.degrees.of(factor)));
                let degree =
                    self.degrees.of(factors[0]).saturating_add(self.degrees.of(factors[1]));
                let factor = factors.into_iter().find(|&factor| self.can_name(ir, factor));
                let Some(factor) = factor.filter(|_| degree > most) else { break };
                replaced.insert(factor, self.name(&mut Builder::before(ir, op), factor));
                ir.map_operands(op, &replaced);
            }
            self.degrees.record(ir, op);
        }
    }

    fn lower_arguments(&mut self, ir: &mut Ir) {
        let mut replaced = ValueMap::default();
        let calls = ir.ops(self.constrain).filter_map(|op| ir.cast::<Call>(op));
        for call in calls.filter(|it| it.is_struct_constrain(ir, self.symbols)).collect::<Vec<_>>()
        {
            for argument in call.args(ir).to_vec() {
                if self.can_name(ir, argument) && !replaced.contains_key(&argument) {
                    replaced
                        .insert(argument, self.name(&mut Builder::before(ir, call.id()), argument));
                }
            }
            ir.map_operands(call.id(), &replaced);
        }
    }

    fn can_name(&self, ir: &Ir, value: Value) -> bool {
        let is_felt = matches!(ir[ir.type_of(value)], TypeKind::Felt { .. });
        is_felt && self.degrees.of(value) > 1 && self.nameable.contains(&value)
    }

    /// Makes a member that equals `factor`, and reads it.
    fn name(&mut self, builder: &mut Builder<'_>, factor: Value) -> Value {
        let (name, ty) = (
            self.names.fresh(builder.ir, &format!("{PREFIX}{}", self.count)),
            builder.ir.type_of(factor),
        );
        *self.count += 1;
        let body = builder.ir.blocks_of(self.def.id())[0];
        Member::build(&mut builder.at_end(body), name, ty, false, false);
        let instance = builder.ir.arguments(self.constrain)[0];
        let read = structs::Read::of(builder, instance, name, ty).result(builder.ir);
        constrain::EmitEq::build(builder, read, factor);
        self.members.insert(read, (name, factor));
        read
    }

    /// Returns whether that takes an op that is not native to the field.
    fn repeat_in_compute(&self, ir: &mut Ir) -> bool {
        let mut wanted: FxHashSet<Value> = self.members.keys().copied().collect();
        let mut ops: Vec<OpId> = ir.ops(self.constrain).collect();
        ops.reverse();
        ops.retain(|&op| {
            let is_wanted = ir.results(op).iter().any(|result| wanted.contains(result));
            if is_wanted {
                wanted.extend(ir.operands(op));
                wanted.extend(self.members.get(&ir.results(op)[0]).map(|member| member.1));
            }
            is_wanted
        });
        let Some(end) = ir.last_op(self.compute).filter(|_| !ops.is_empty()) else { return false };
        let (instance, span) = (ir.operands(end)[0], ir.span(end));
        let builder = &mut Builder::new(ir, Position::Before(end), span);
        let given = [&[instance], builder.ir.arguments(self.compute)].concat();
        let mut map = ValueMap::default();
        for (own, given) in builder.ir.arguments(self.constrain).to_vec().into_iter().zip(given) {
            map.insert(own, copies::coerce(builder, given, builder.ir.type_of(own)));
        }
        for &op in ops.iter().rev() {
            let read = builder.ir.results(op)[0];
            match self.members.get(&read) {
                Some(&(name, factor)) => {
                    let path = builder.ir.path(&[name]);
                    structs::Write::build(builder, instance, map[&factor], path);
                    map.insert(read, map[&factor]);
                }
                None => _ = builder.clone_op(op, &mut map),
            }
        }
        let calls_non_native = |op| {
            let callee = ir.cast::<Call>(op).and_then(|call| call.target(ir, self.symbols));
            callee.is_some_and(|callee| callee.allows(ir, ALLOW_NON_NATIVE))
        };
        ops.iter().any(|&op| ir.def(op).has(Trait::NotFieldNative) || calls_non_native(op))
    }
}

/// Whether `op` gives the same in `@compute`, and cannot fail there for some inputs.
fn can_repeat(ir: &Ir, symbols: &Symbols, op: OpId) -> bool {
    if let Some(call) = ir.cast::<Call>(op) {
        let is_opaque =
            |it: FuncDef| ir.entry(it.body(ir)).is_none() && !it.allows(ir, ALLOW_CONSTRAINT);
        return call.target(ir, symbols).is_some_and(is_opaque);
    }
    if let Some(read) = ir.cast::<global::Read>(op) {
        let global = symbols.resolve(ir, op, read.global(ir)).and_then(|it| ir.cast(it));
        return global.is_some_and(|global: global::GlobalDef| global.constant(ir));
    }
    let is_filled = ir.cast::<array::New>(op).is_some_and(|new| !new.elements(ir).is_empty());
    let is_plain = dead_code::is_removable(ir, op) && !dead_code::is_allocation(ir, op);
    (is_filled || is_plain) && ir.regions(op).is_empty() && restricts_only_constants(ir, op)
}

/// Whether the operands of `op` may reach a constraint other than through arithmetic.
fn may_constrain(ir: &Ir, op: OpId) -> bool {
    ir.def(op).has(Trait::ConstraintGen)
        || ir.is::<Call>(op)
        || ir.is::<array::New>(op)
        || ir.is::<pod::New>(op)
        || written_by(ir, op).is_some()
}

/// The values in a block that reach a sink through arithmetic.
fn values_reaching(ir: &Ir, block: BlockId, is_sink: impl Fn(OpId) -> bool) -> FxHashSet<Value> {
    let mut needed = FxHashSet::default();
    for op in std::iter::successors(ir.last_op(block), |&op| ir.previous_op(op)) {
        let is_arithmetic = is_linear(ir, op) || ir.is::<felt::Mul>(op) || ir.is::<felt::Div>(op);
        if is_sink(op) || (is_arithmetic && needed.contains(&ir.results(op)[0])) {
            needed.extend(ir.operands(op));
        }
    }
    needed
}
