//! Recording constraints and assertions.

use llzk_dialects::scalar::ScalarOp;
use llzk_ir::Diagnostic;

use super::{Machine, Phase};
use crate::circuit::Constraint;
use crate::error::Result;
use crate::graph::NodeId;
use crate::types::Ty;
use crate::value::Value;

impl Machine<'_> {
    pub(super) fn assert(&mut self, condition: &Value, message: &str) -> Result<()> {
        let condition = self.condition(condition)?;
        self.require(condition, message)?;
        if self.trace.phase == Phase::Constrain && condition != NodeId::ONE {
            self.warn_of_assertion();
        }
        Ok(())
    }

    pub(super) fn warn_of_assertion(&mut self) {
        self.warn("this assertion on signals adds no constraint, so a prover can ignore it");
    }

    pub(super) fn warn(&mut self, message: &str) {
        let warnings = &mut self.library.warnings;
        warnings.entry(self.span).or_insert_with(|| Diagnostic::warning(self.span, message));
    }

    pub(super) fn constrain_equal(&mut self, lhs: &Value, rhs: &Value) -> Result<()> {
        if self.trace.phase != Phase::Constrain {
            return Ok(());
        }
        if lhs.sort().is_some() {
            let sides = [self.node(lhs)?, self.node(rhs)?];
            return self.record_equal(sides);
        }
        let (lhs, rhs) = (self.load(lhs, &[])?, self.load(rhs, &[])?);
        let mut pairs = Vec::new();
        self.pair_scalars(&lhs, &rhs, &mut pairs)?;
        pairs.into_iter().try_for_each(|sides| self.record_equal(sides))
    }

    /// Constrains a product with one factor for each candidate, which is 0 if it is the item.
    pub(super) fn constrain_contains(&mut self, array: &Value, item: &Value) -> Result<()> {
        if self.trace.phase != Phase::Constrain {
            return Ok(());
        }
        let (array, item) = (self.load(array, &[])?, self.load(item, &[])?);
        let mut candidates = vec![array.clone()];
        for _ in self.rank(&item)..self.rank(&array) {
            let rows: Vec<_> =
                candidates.iter().map(|row| self.open(row)).collect::<Result<_>>()?;
            self.charge(rows.iter().map(|row| 8 * row.items.len() as u64).sum())?;
            candidates = rows.iter().flat_map(|row| row.items.iter().cloned()).collect();
        }

        let mut product = NodeId::ONE;
        for candidate in &candidates {
            let mut pairs = Vec::new();
            self.pair_scalars(candidate, &item, &mut pairs)?;
            // Two integers that differ may be equal in the field.
            let is_known = |node| self.trace.graph.value(self.trace.graph.bare(node)).is_some();
            let factor = match pairs[..] {
                [[candidate, item]] if !(is_known(candidate) && is_known(item)) => {
                    self.trace.graph.op(ScalarOp::Sub, item, candidate)
                }
                _ => pairs.iter().fold(NodeId::ZERO, |differs, &[candidate, item]| {
                    let here = self.trace.graph.op(ScalarOp::Ne, candidate, item);
                    let here = self.locate(here);
                    self.trace.graph.op(ScalarOp::OR, differs, here)
                }),
            };
            product = self.trace.graph.op(ScalarOp::Mul, product, factor);
        }
        self.record_equal([product, NodeId::ZERO])
    }

    fn rank(&mut self, value: &Value) -> usize {
        let levels = std::iter::successors(Some(self.type_of(value)), |&ty| match self.types[ty] {
            Ty::Array(_, element) => Some(element),
            _ => None,
        });
        levels.count() - 1
    }

    /// Appends the corresponding scalars of two values of the same shape.
    fn pair_scalars(
        &mut self,
        lhs: &Value,
        rhs: &Value,
        pairs: &mut Vec<[NodeId; 2]>,
    ) -> Result<()> {
        let types = [self.type_of(lhs), self.type_of(rhs)];
        if !types.iter().any(|&ty| self.is_aggregate(ty)) {
            pairs.push([self.node(lhs)?, self.node(rhs)?]);
            return Ok(());
        }
        let (lhs, rhs) = (self.open(lhs)?, self.open(rhs)?);
        let (left, right) = (lhs.items.len(), rhs.items.len());
        if left != right {
            return Err(
                self.refuse(format!("this compares an array of {left} with one of {right}"))
            );
        }
        self.charge(8 * left as u64)?;
        lhs.items
            .iter()
            .zip(rhs.items.iter())
            .try_for_each(|(lhs, rhs)| self.pair_scalars(lhs, rhs, pairs))
    }

    fn record_equal(&mut self, mut sides: [NodeId; 2]) -> Result<()> {
        let trace = &mut self.trace;
        sides[0] = trace.graph.inherit(sides[0], trace.guard);
        if let [Some(lhs), Some(rhs)] = sides.map(|side| trace.graph.value(side)) {
            if lhs == rhs {
                return Ok(());
            }
            if !trace.is_guarded() {
                return Err(
                    self.refuse(format!("this constraint can never hold: it says {lhs} = {rhs}"))
                );
            }
        }
        if trace.is_guarded() {
            // Not folded, since two integers that differ may be equal in the field.
            let difference = trace.graph.literal_op(ScalarOp::Sub, sides[0], sides[1]);
            sides = [trace.graph.op(ScalarOp::Mul, trace.guard, difference), NodeId::ZERO];
        }
        trace.constraints.push(Constraint { sides, span: self.span, component: trace.component });
        Ok(())
    }
}
