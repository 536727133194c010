//! What the constraints prove of each declaration of signals, for an editor to show.

use cranelift_entity::SecondaryMap;
use dashu_int::IBig;
use dashu_int::ops::{BitTest, UnsignedAbs};
use indexmap::IndexMap;
use llzk_eval::{Circuit, Node, NodeId, Part};
use llzk_facts::bounds::Bounds;
use llzk_facts::range::{Range, RangeId};
use llzk_ir::Span;
use llzk_r1cs::System;
use llzk_rows::linear::Var;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::mentions::declared_inputs;

/// What holds of all the signals of one declaration, in every copy of its template.
pub struct Proved(Option<Range>);

/// `system` is what [`lower`](crate::lower) gave.
pub fn ranges(circuit: &Circuit, system: &System) -> impl Iterator<Item = (Span, Proved)> + use<> {
    let mut bounds = Bounds::new(&system.library.units, system.library.coeffs.clone());
    let mut pending = vec![(circuit.main, bounds.alone(system.main))];
    let (mut seen, mut signals) = (FxHashSet::default(), FxHashMap::default());
    let mut found = IndexMap::<Span, FxHashSet<RangeId>>::new();
    while let Some((id, context)) = pending.pop() {
        let (instance, context) = (&circuit.instances[id], &bounds[context]);
        let declarations = signals.entry(id).or_insert_with(|| {
            let vars: SecondaryMap<NodeId, Option<Var>> = system
                .nodes(circuit, id)
                .into_iter()
                .map(|(var, node)| (node, Some(var)))
                .collect();
            let members = instance.parts.iter().filter_map(|part| match *part {
                Part::Signal(node) if !matches!(instance.graph[node], Node::Input(_)) => {
                    Some((node, instance.declaration(node)))
                }
                _ => None,
            });
            let inputs = declared_inputs(circuit).take_while(|_| id == circuit.main);
            let inputs =
                inputs.flat_map(|(input, span)| std::iter::repeat_n(span, input.shape.signals()));
            let all = members.chain(instance.inputs.iter().copied().zip(inputs));
            Vec::from_iter(all.map(|(node, span)| (vars[node], span)))
        });
        for run in declarations.chunk_by(|a, b| a.1 == b.1) {
            let range = |var: Option<Var>| {
                var.map_or(RangeId::ANY, |var| context.ranges[var.as_u32() as usize])
            };
            found.entry(run[0].1).or_default().extend(run.iter().map(|signal| range(signal.0)));
        }
        let children =
            instance.children().map(|it| it.1.instance).zip(context.children.iter().copied());
        pending.extend(children.filter(|&child| seen.insert(child)));
    }
    let hull = |ranges: FxHashSet<RangeId>| {
        (!ranges.contains(&RangeId::ANY)).then_some(())?;
        let hull = ranges.into_iter().map(|id| bounds.integers[id].clone()).reduce(Range::hull)?;
        bounds.integers.is_narrow(&hull).then_some(hull)
    };
    Vec::from_iter(found.into_iter().map(|(span, ranges)| (span, Proved(hull(ranges))))).into_iter()
}

impl std::fmt::Display for Proved {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some(Range { low, high }) = &self.0 else { return out.write_str("No range is proved") };
        match (number(low), number(high)) {
            (only, _) if low == high => write!(out, "Proved to be {only}"),
            (first, second) if high - low == IBig::ONE => {
                write!(out, "Proved to be {first} or {second}")
            }
            (low, high) => write!(out, "Proved range: {low} to {high}"),
        }
    }
}

/// A large number is written by the power of two that it is near, if there is one.
fn number(value: &IBig) -> String {
    const SHORT_BITS: usize = 16;
    let (bits, sign) = (value.unsigned_abs().bit_len(), value.signum());
    let near = |power: usize| Some((power, i16::try_from(value - (&sign << power)).ok()?));
    let minus = if sign < IBig::ZERO { "-" } else { "" };
    match (bits > SHORT_BITS).then(|| near(bits).or_else(|| near(bits - 1))).flatten() {
        Some((power, 0)) => format!("{minus}2^{power}"),
        Some((power, rest @ -2..0)) => format!("{minus}2^{power} - {}", -rest),
        Some((power, rest @ 1..=2)) => format!("{minus}2^{power} + {rest}"),
        _ => value.to_string(),
    }
}
