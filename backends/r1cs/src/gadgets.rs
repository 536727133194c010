//! Replacing the operations that are not polynomials, where a constraint depends on them.
//!
//! Each becomes a polynomial in new wires, with constraints that leave the prover no choice about
//! its value. An operation with no gadget here is refused. Conditions are always 0 or 1, because
//! only comparisons and logic make them.
//!
//! A side condition is enforced as soon as its subject has been replaced, so that the operations on
//! that find its inverse, its selectors and its bound.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use llzk_dialects::scalar::{IntOp, MAX_INDEX, ScalarOp, Width};
use llzk_eval::{
    ComponentId, Constraint, Demand, Effect, Graph, Instance, InstanceId, Limits, Node, NodeId,
};
use llzk_ir::field::{Felt, Field};
use llzk_ir::{BigUint, Diagnostic, Span};
use rustc_hash::FxHashMap;

const ZERO: NodeId = NodeId::ZERO;
const ONE: NodeId = NodeId::ONE;

struct Gadgets<'a> {
    field: Field,
    graph: &'a mut Graph,
    constraints: &'a mut Vec<Constraint>,
    /// The place of the operation being replaced.
    span: Span,
    /// The largest value that the constraints allow a node, where that is less than p - 1.
    bounds: FxHashMap<NodeId, Felt>,
    bits: FxHashMap<NodeId, Vec<NodeId>>,
    /// For a node, a wire that is 1 if the node is 0, and otherwise 0.
    zero_tests: FxHashMap<NodeId, NodeId>,
    selectors: FxHashMap<(NodeId, usize), Vec<NodeId>>,
    inverses: FxHashMap<NodeId, NodeId>,
}

pub fn arithmetise(
    instances: &mut PrimaryMap<InstanceId, Instance>,
    id: InstanceId,
    limits: Limits,
) -> Result<(), Diagnostic> {
    if instances[id].is_polynomial {
        return Ok(());
    }
    let reached = instances[id].constrained_nodes(instances);
    let instance = &mut instances[id];
    let conditions = SideConditions::among(&instance.graph, reached.iter());
    let (stated, max_nodes) =
        (instance.constraints.len(), limits.nodes(instance.graph.len() as u64));
    let mut gadgets = Gadgets {
        field: instance.graph.field,
        graph: &mut instance.graph,
        constraints: &mut instance.constraints,
        span: instance.span,
        bounds: FxHashMap::default(),
        bits: FxHashMap::default(),
        zero_tests: FxHashMap::default(),
        selectors: FxHashMap::default(),
        inverses: FxHashMap::default(),
    };

    let mut replaced = SecondaryMap::<NodeId, PackedOption<NodeId>>::new();
    for node in reached.iter() {
        gadgets.span = gadgets.graph.origin(node).unwrap_or(gadgets.span);
        let span = gadgets.span;
        let polynomial = gadgets.replace(node, |operand| replaced[operand].unwrap());
        let Some(polynomial) = polynomial.and_then(|it| gadgets.enforce(&conditions, node, it))
        else {
            let why = "a constraint depends on this operation on signals, which has no R1CS form here; \
                       compute it in `@compute` and constrain the result";
            return Err(instance.refuse(node, span, why));
        };
        if gadgets.graph.len() as u64 > max_nodes {
            return Err(Diagnostic::error(
                span,
                format!("lowering this takes more than {max_nodes} operations; {}", Limits::ADVICE),
            ));
        }
        replaced[node] = polynomial.into();
    }

    let is_unfit = |constraint: &&Constraint| {
        constraint.sides.iter().any(|&side| is_too_large(&instance.graph, side))
    };
    if let Some(constraint) = instance.constraints.iter().find(is_unfit) {
        return Err(Diagnostic::error(
            constraint.span,
            "this constrains an integer that does not fit the field",
        ));
    }
    let args = instance.effects.values_mut().flat_map(|effect| match effect {
        Effect::Child(child) => &mut child.constrained_on[..],
        _ => &mut [],
    });
    for root in instance.constraints[..stated]
        .iter_mut()
        .flat_map(|constraint| &mut constraint.sides)
        .chain(args)
    {
        *root = replaced[*root].expand().unwrap_or(*root);
    }
    Ok(())
}

/// Only an integer can be this large, and the field cannot tell it from a smaller one.
fn is_too_large(graph: &Graph, node: NodeId) -> bool {
    graph.value(node) >= Some(graph.field.prime())
}

/// The side conditions that constraints depend on.
#[derive(Default)]
struct SideConditions {
    by_subject: FxHashMap<NodeId, Vec<(Demand, Option<Span>)>>,
}

impl SideConditions {
    fn among(graph: &Graph, nodes: impl Iterator<Item = NodeId>) -> Self {
        let mut found = Self::default();
        for node in nodes {
            let Node::Condition { demand, subject } = graph[node] else { continue };
            found.by_subject.entry(subject).or_default().push((demand, graph.origin(node)));
        }
        // An index that is bounded by an array needs no range check to fit an index.
        found
            .by_subject
            .values_mut()
            .for_each(|all| all.sort_by_key(|it| it.0 == Demand::FitsIndex));
        found
    }
}

impl Gadgets<'_> {
    /// Constrains `value`, which replaces `subject`, to meet the demands on that.
    fn enforce(
        &mut self,
        conditions: &SideConditions,
        subject: NodeId,
        value: NodeId,
    ) -> Option<NodeId> {
        for &(demand, origin) in conditions.by_subject.get(&subject).into_iter().flatten() {
            self.span = origin.unwrap_or(self.span);
            match demand {
                Demand::Nonzero => drop(self.inverse(value)),
                Demand::Below(len) => drop(self.selectors(value, len as usize)?),
                Demand::FitsIndex => drop(self.narrow(value, MAX_INDEX.into())),
            }
        }
        Some(value)
    }

    fn replace(&mut self, node: NodeId, replaced: impl Fn(NodeId) -> NodeId) -> Option<NodeId> {
        if self.graph.operands(node).any(|operand| is_too_large(self.graph, operand)) {
            return None;
        }
        match self.graph[node] {
            Node::Provided { value, .. } => Some(replaced(value)),
            Node::Op(op, a, b) => self.operation(op, replaced(a), replaced(b)),
            Node::Select { condition, if_true, if_false } => {
                Some(self.select(replaced(condition), replaced(if_true), replaced(if_false)))
            }
            Node::Pick { index, items } => {
                let items: Vec<NodeId> =
                    self.graph.list(items).iter().map(|&item| replaced(item)).collect();
                self.pick(replaced(index), &items)
            }
            _ => Some(node),
        }
    }

    fn operation(&mut self, op: ScalarOp, a: NodeId, b: NodeId) -> Option<NodeId> {
        Some(match op {
            ScalarOp::Add => self.add(a, b),
            ScalarOp::Sub => self.sub(a, b),
            ScalarOp::Mul => self.mul(a, b),
            ScalarOp::Div => {
                let inverse = self.inverse(b);
                self.mul(a, inverse)
            }
            ScalarOp::Pow => self.power(a, b),
            ScalarOp::Shl => {
                let two = self.add(ONE, ONE);
                let factor = self.power(two, b);
                self.mul(a, factor)
            }
            ScalarOp::Shr => {
                let shift = self.graph.value(b)?.min(256u64.into()).low_word() as usize;
                let bits = self.bits(a);
                self.pack(bits.get(shift..).unwrap_or_default())
            }
            ScalarOp::UintDiv => self.divide(a, self.graph.value(b)?)?.0,
            ScalarOp::UMod => self.divide(a, self.graph.value(b)?)?.1,
            ScalarOp::BitAnd => self.bitwise(ScalarOp::AND, a, b),
            ScalarOp::BitOr => self.bitwise(ScalarOp::OR, a, b),
            ScalarOp::BitXor => self.bitwise(ScalarOp::XOR, a, b),
            ScalarOp::BitNot => {
                let all_ones = self.graph.constant(self.field.bit_not(Felt::ZERO));
                self.sub(all_ones, a)
            }
            ScalarOp::Eq => self.equal(a, b),
            ScalarOp::Lt => self.less(a, b),
            ScalarOp::Ne | ScalarOp::Le => {
                let opposite = if op == ScalarOp::Ne { self.equal(a, b) } else { self.less(b, a) };
                self.not(opposite)
            }
            ScalarOp::AND | ScalarOp::OR | ScalarOp::XOR => self.logic(op, a, b),
            ScalarOp::ToFelt if self.bound(a) <= MAX_INDEX.into() => a,
            ScalarOp::ToFelt => {
                let (sign, modulus) = (self.bits(a)[63], self.power_of_two(64));
                let excess = self.mul(sign, modulus);
                self.sub(a, excess)
            }
            ScalarOp::Int(op @ (IntOp::Add | IntOp::Sub | IntOp::Mul), width) => {
                self.wrapping(op, width, a, b)?
            }
            ScalarOp::SintDiv
            | ScalarOp::SMod
            | ScalarOp::ToIndex
            | ScalarOp::ToIndexSaturating
            | ScalarOp::ToIndexWrapping
            | ScalarOp::Int(..) => return None,
        })
    }

    fn constrain(&mut self, lhs: NodeId, rhs: NodeId) {
        self.constraints.push(Constraint {
            sides: [lhs, rhs],
            span: self.span,
            component: ComponentId::ITSELF,
        });
    }

    fn constrain_zero_product(&mut self, a: NodeId, b: NodeId) {
        let product = self.mul(a, b);
        self.constrain(product, ZERO);
    }

    /// A new wire that an honest prover sets to the operation's result.
    fn advice(&mut self, op: ScalarOp, a: NodeId, b: NodeId) -> NodeId {
        let honest = self.graph.op(op, a, b);
        self.graph.wire(honest)
    }

    /// The inverse of a value, which is thereby constrained not to be 0.
    fn inverse(&mut self, value: NodeId) -> NodeId {
        if let Some(&known) = self.inverses.get(&value) {
            return known;
        }
        let inverse = self.advice(ScalarOp::Div, ONE, value);
        let one = self.mul(value, inverse);
        self.constrain(one, ONE);
        self.inverses.insert(value, inverse);
        inverse
    }

    fn bound(&self, node: NodeId) -> Felt {
        let known = self.graph.value(node).or_else(|| self.bounds.get(&node).copied());
        known.unwrap_or(self.field.neg(Felt::ONE))
    }

    /// Records that the constraints keep `node` at or below `bound`.
    fn bounded(&mut self, node: NodeId, bound: Felt) -> NodeId {
        if bound < self.bound(node) {
            self.bounds.insert(node, bound);
        }
        node
    }

    /// The integer result of `combine` on two nodes' bounds, if the field holds it without wrapping.
    fn exact_bound(
        &self,
        a: NodeId,
        b: NodeId,
        combine: fn(BigUint, BigUint) -> BigUint,
    ) -> Option<Felt> {
        let [a, b] = [a, b].map(|node| self.bound(node));
        let largest = self.field.neg(Felt::ONE);
        (a < largest && b < largest).then_some(())?;
        Felt::from_biguint(&combine(a.into(), b.into())).filter(|&bound| bound <= largest)
    }

    fn add(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let sum = self.graph.op(ScalarOp::Add, a, b);
        self.exact_bound(a, b, |a, b| a + b).map_or(sum, |bound| self.bounded(sum, bound))
    }

    fn sub(&mut self, a: NodeId, b: NodeId) -> NodeId {
        self.graph.op(ScalarOp::Sub, a, b)
    }

    fn mul(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let product = self.graph.op(ScalarOp::Mul, a, b);
        self.exact_bound(a, b, |a, b| a * b).map_or(product, |bound| self.bounded(product, bound))
    }

    fn power_of_two(&mut self, exponent: usize) -> NodeId {
        self.graph.constant(self.field.shl(Felt::ONE, (exponent as u64).into()))
    }

    fn not(&mut self, bit: NodeId) -> NodeId {
        let opposite = self.sub(ONE, bit);
        self.bounded(opposite, Felt::ONE)
    }

    fn logic(&mut self, op: ScalarOp, a: NodeId, b: NodeId) -> NodeId {
        let result = match op {
            ScalarOp::AND => self.mul(a, b),
            ScalarOp::OR => self.select(a, ONE, b),
            _ => {
                let flipped = self.not(b);
                self.select(a, flipped, b)
            }
        };
        self.bounded(result, Felt::ONE)
    }

    fn select(&mut self, condition: NodeId, if_true: NodeId, if_false: NodeId) -> NodeId {
        match condition {
            ONE => return if_true,
            ZERO => return if_false,
            _ => {}
        }
        let difference = self.sub(if_true, if_false);
        let change = self.mul(condition, difference);
        let chosen = self.add(if_false, change);
        self.bounded(chosen, self.bound(if_true).max(self.bound(if_false)))
    }

    /// With d = a - b: d·inverse = 1 - flag and d·flag = 0.
    fn equal(&mut self, a: NodeId, b: NodeId) -> NodeId {
        // With the constant last, a selector can serve as the flag.
        let difference =
            if self.graph.value(a).is_some() { self.sub(b, a) } else { self.sub(a, b) };
        if let Some(&known) = self.zero_tests.get(&difference) {
            return self.bounded(known, Felt::ONE);
        }
        let flag = self.advice(ScalarOp::Eq, difference, ZERO);
        let inverse = self.advice(ScalarOp::Div, ONE, difference);
        let (product, differs) = (self.mul(difference, inverse), self.not(flag));
        self.constrain(product, differs);
        self.constrain_zero_product(difference, flag);
        self.zero_tests.insert(difference, flag);
        self.bounded(flag, Felt::ONE)
    }

    fn pick(&mut self, index: NodeId, items: &[NodeId]) -> Option<NodeId> {
        let selectors = self.selectors(index, items.len())?;
        let bound = items.iter().map(|&item| self.bound(item)).max()?;
        let picked = selectors.into_iter().zip(items).fold(ZERO, |total, (selector, &item)| {
            let term = self.mul(selector, item);
            self.add(total, term)
        });
        Some(self.bounded(picked, bound))
    }

    /// One for each position, of which there is at least one. Each is 0 unless the index is its position, and they add up to 1.
    fn selectors(&mut self, index: NodeId, len: usize) -> Option<Vec<NodeId>> {
        if let Some(known) = self.selectors.get(&(index, len)) {
            return Some(known.clone());
        }
        (Felt::from(len as u64) <= self.field.prime()).then_some(())?;
        let (mut selectors, mut total) = (Vec::new(), ZERO);
        for position in 0..len as u64 {
            let position = self.graph.constant(position.into());
            let (selector, distance) =
                (self.advice(ScalarOp::Eq, index, position), self.sub(index, position));
            self.constrain_zero_product(selector, distance);
            self.zero_tests.entry(distance).or_insert(selector);
            total = self.add(total, selector);
            selectors.push(selector);
        }
        self.constrain(total, ONE);
        self.selectors.insert((index, len), selectors.clone());
        self.bounded(index, (len as u64 - 1).into());
        Some(selectors)
    }

    /// The bits of a value's canonical form, lowest first; any above its bound are left out.
    fn bits(&mut self, value: NodeId) -> Vec<NodeId> {
        if let Some(known) = self.graph.value(value) {
            return (0..known.bit_len())
                .map(|position| if known.bit(position) { ONE } else { ZERO })
                .collect();
        }
        match self.bits.get(&value) {
            Some(known) => known.clone(),
            None if self.bound(value) == Felt::ONE => vec![value],
            None => self.decompose(value, self.bound(value)),
        }
    }

    /// Constrains a value to be at most `max`, given that its bound may be larger.
    fn narrow(&mut self, value: NodeId, max: Felt) -> NodeId {
        if self.bound(value) > max {
            self.decompose(value, max);
        }
        value
    }

    /// Bits that add up to the value. They are constrained to spell at most `max`, unless the value's
    /// own bound already does that. `max` is below p, so the sum cannot wrap.
    fn decompose(&mut self, value: NodeId, max: Felt) -> Vec<NodeId> {
        let bits: Vec<NodeId> = (0..max.bit_len() as u64)
            .map(|position| {
                let position = self.graph.constant(position.into());
                let shifted = self.graph.op(ScalarOp::Shr, value, position);
                let bit = self.advice(ScalarOp::BitAnd, shifted, ONE);
                let square = self.graph.op(ScalarOp::Mul, bit, bit);
                self.constrain(square, bit);
                self.bounded(bit, Felt::ONE)
            })
            .collect();
        let packed = self.pack(&bits);
        self.constrain(packed, value);

        if self.bound(value) > max || bits.len() == self.field.bits() {
            // While the higher bits equal those of `max`, a bit must be 0 wherever that has a 0.
            let mut is_tight = ONE;
            for (position, &bit) in bits.iter().enumerate().rev() {
                if max.bit(position) {
                    is_tight = self.mul(is_tight, bit);
                } else {
                    self.constrain_zero_product(is_tight, bit);
                }
            }
        }
        self.bounded(value, max);
        self.bits.insert(value, bits.clone());
        bits
    }

    fn pack(&mut self, bits: &[NodeId]) -> NodeId {
        bits.iter().enumerate().fold(ZERO, |total, (position, &bit)| {
            let weight = self.power_of_two(position);
            let term = self.mul(bit, weight);
            self.add(total, term)
        })
    }

    /// The bits of two values in pairs, lowest first.
    fn bit_pairs(&mut self, a: NodeId, b: NodeId) -> Vec<(NodeId, NodeId)> {
        let (a, b) = (self.bits(a), self.bits(b));
        let bit = |bits: &[NodeId], position: usize| bits.get(position).copied().unwrap_or(ZERO);
        (0..a.len().max(b.len())).map(|position| (bit(&a, position), bit(&b, position))).collect()
    }

    fn bitwise(&mut self, op: ScalarOp, a: NodeId, b: NodeId) -> NodeId {
        let bits: Vec<NodeId> =
            self.bit_pairs(a, b).into_iter().map(|(a, b)| self.logic(op, a, b)).collect();
        self.pack(&bits)
    }

    /// The highest position at which the bits differ decides.
    fn less(&mut self, a: NodeId, b: NodeId) -> NodeId {
        self.bit_pairs(a, b).into_iter().fold(ZERO, |lower_bits_are_less, (a, b)| {
            let differ = self.logic(ScalarOp::XOR, a, b);
            self.select(differ, b, lower_bits_are_less)
        })
    }

    fn power(&mut self, base: NodeId, exponent: NodeId) -> NodeId {
        self.bits(exponent).into_iter().rev().fold(ONE, |power, bit| {
            let (square, factor) = (self.mul(power, power), self.select(bit, base, ONE));
            self.mul(square, factor)
        })
    }

    /// The quotient and remainder by a constant.
    fn divide(&mut self, value: NodeId, divisor: Felt) -> Option<(NodeId, NodeId)> {
        if let Some(shift) = divisor.exact_log2() {
            let bits = self.bits(value);
            let (low, high) = bits.split_at(shift.min(bits.len()));
            return Some((self.pack(high), self.pack(low)));
        }
        let (max_quotient, last_remainder) =
            self.field.unsigned_div_rem(self.bound(value), divisor)?;
        let max_remainder = self.field.sub(divisor, Felt::ONE);
        let [divisor, top, last] =
            [divisor, max_quotient, last_remainder].map(|known| self.graph.constant(known));
        let quotient = self.advice(ScalarOp::UintDiv, value, divisor);
        let remainder = self.advice(ScalarOp::UMod, value, divisor);
        self.narrow(quotient, max_quotient);
        self.narrow(remainder, max_remainder);
        // At the largest quotient, a larger remainder could wrap around the field.
        let (is_top, overflows) = (self.equal(quotient, top), self.less(last, remainder));
        self.constrain_zero_product(is_top, overflows);
        let multiple = self.mul(quotient, divisor);
        let total = self.add(multiple, remainder);
        self.constrain(total, value);
        Some((quotient, remainder))
    }

    /// Integer arithmetic, done exactly in the field and then cut to its width.
    fn wrapping(&mut self, op: IntOp, width: Width, a: NodeId, b: NodeId) -> Option<NodeId> {
        let (width, max) = (u32::from(width) as usize, Felt::from(width.truncate(u64::MAX)));
        (self.field.bits() > 2 * width + 1).then_some(())?;
        let exact = match op {
            IntOp::Add => self.add(a, b),
            IntOp::Mul => self.mul(a, b),
            _ => {
                let modulus = self.power_of_two(width);
                let raised = self.add(a, modulus);
                let difference = self.sub(raised, b);
                self.bounded(difference, self.bound(raised))
            }
        };
        if self.bound(exact) <= max {
            return Some(exact);
        }
        let bits = self.bits(exact);
        Some(self.pack(&bits[..width]))
    }
}
