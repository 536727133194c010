//! Recording what `@constrain` states.

use indexmap::IndexMap;
use llzk_dialects::scalar::ScalarOp;
use llzk_ir::{Diagnostic, Span};
use rustc_hash::FxBuildHasher;

use crate::builder::Builder;
use crate::circuit::Constraint;
use crate::error::Result;
use crate::graph::NodeId;
use crate::shape::ComponentId;
use crate::types::Ty;
use crate::value::Value;

/// What a constraint weighs, in nodes.
const CONSTRAINT_WEIGHT: u64 = 2;

/// At most one for each place.
pub type Warnings = IndexMap<Span, Diagnostic, FxBuildHasher>;

pub struct Recorder {
    pub constraints: Vec<Constraint>,
    pub warnings: Warnings,
    /// The struct whose `@constrain` is running.
    pub component: ComponentId,
}

impl Recorder {
    pub fn new() -> Self {
        Self {
            constraints: Vec::new(),
            warnings: Warnings::default(),
            component: ComponentId::ITSELF,
        }
    }

    pub fn warn(&mut self, span: Span, name: &'static str, message: &str) {
        self.warnings.entry(span).or_insert_with(|| Diagnostic::warning(span, message).named(name));
    }

    pub fn equal(&mut self, builder: &mut Builder, lhs: &Value, rhs: &Value) -> Result<()> {
        if lhs.sort().is_some() {
            let sides = [builder.node(lhs)?, builder.node(rhs)?];
            return self.record_equal(builder, sides);
        }
        let (lhs, rhs) = (builder.load(lhs, &[])?, builder.load(rhs, &[])?);
        let mut pairs = Vec::new();
        pair_scalars(builder, &lhs, &rhs, &mut pairs)?;
        pairs.into_iter().try_for_each(|sides| self.record_equal(builder, sides))
    }

    /// Constrains a product with one factor for each candidate, which is 0 if it is the item.
    pub fn contains(&mut self, builder: &mut Builder, array: &Value, item: &Value) -> Result<()> {
        let (array, item) = (builder.load(array, &[])?, builder.load(item, &[])?);
        let mut candidates = vec![array.clone()];
        for _ in rank(builder, &item)..rank(builder, &array) {
            let rows: Vec<_> =
                candidates.iter().map(|row| builder.open(row)).collect::<Result<_>>()?;
            builder.charge(rows.iter().map(|row| 8 * row.items.len() as u64).sum())?;
            candidates = rows.iter().flat_map(|row| row.items.iter().cloned()).collect();
        }

        let mut product = NodeId::ONE;
        for candidate in &candidates {
            let mut pairs = Vec::new();
            pair_scalars(builder, candidate, &item, &mut pairs)?;
            // Two integers that differ may be equal in the field.
            let is_known =
                |node| builder.trace.graph.value(builder.trace.graph.bare(node)).is_some();
            let factor = match pairs[..] {
                [[candidate, item]] if !(is_known(candidate) && is_known(item)) => {
                    builder.trace.graph.op(ScalarOp::Sub, item, candidate)
                }
                _ => pairs.iter().fold(NodeId::ZERO, |differs, &[candidate, item]| {
                    let here = builder.trace.graph.op(ScalarOp::Ne, candidate, item);
                    let here = builder.locate(here);
                    builder.trace.graph.op(ScalarOp::OR, differs, here)
                }),
            };
            product = builder.trace.graph.op(ScalarOp::Mul, product, factor);
        }
        self.record_equal(builder, [product, NodeId::ZERO])
    }

    fn record_equal(&mut self, builder: &mut Builder, mut sides: [NodeId; 2]) -> Result<()> {
        let trace = &mut builder.trace;
        sides[0] = trace.graph.inherit(sides[0], trace.guard);
        if let [Some(lhs), Some(rhs)] = sides.map(|side| trace.graph.value(side)) {
            if lhs == rhs {
                return Ok(());
            }
            if !trace.is_guarded() {
                return Err(builder
                    .env
                    .refuse(format!("this constraint can never hold: it says {lhs} = {rhs}")));
            }
        }
        if trace.is_guarded() {
            // Not folded, since two integers that differ may be equal in the field.
            let difference = trace.graph.literal_op(ScalarOp::Sub, sides[0], sides[1]);
            sides = [trace.graph.op(ScalarOp::Mul, trace.guard, difference), NodeId::ZERO];
        }
        trace.extra_weight += CONSTRAINT_WEIGHT;
        self.constraints.push(Constraint {
            sides,
            span: builder.env.span,
            component: self.component,
        });
        Ok(())
    }
}

fn rank(builder: &mut Builder, value: &Value) -> usize {
    let levels = std::iter::successors(Some(builder.env.type_of(value)), |&ty| {
        match builder.env.types[ty] {
            Ty::Array(_, element) => Some(element),
            _ => None,
        }
    });
    levels.count() - 1
}

/// Appends the corresponding scalars of two values of the same shape.
fn pair_scalars(
    builder: &mut Builder,
    lhs: &Value,
    rhs: &Value,
    pairs: &mut Vec<[NodeId; 2]>,
) -> Result<()> {
    let types = [builder.env.type_of(lhs), builder.env.type_of(rhs)];
    if !types.iter().any(|&ty| builder.env.is_aggregate(ty)) {
        pairs.push([builder.node(lhs)?, builder.node(rhs)?]);
        return Ok(());
    }
    let (lhs, rhs) = (builder.open(lhs)?, builder.open(rhs)?);
    let (left, right) = (lhs.items.len(), rhs.items.len());
    if left != right {
        return Err(builder
            .env
            .refuse(format!("this compares an array of {left} with one of {right}")));
    }
    builder.charge(8 * left as u64)?;
    lhs.items
        .iter()
        .zip(rhs.items.iter())
        .try_for_each(|(lhs, rhs)| pair_scalars(builder, lhs, rhs, pairs))
}
