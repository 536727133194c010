//! Visiting every part of something of a given shape, down to the scalars of its subcomponents.

use llzk_dialects::scalar::Sort;
use llzk_dialects::structs::StructDef;
use llzk_eval::Limits;
use llzk_ir::{OpId, Verdict};

use super::shapes::{Shape, ShapeId};
use super::summary::Analysis;
use crate::analysis::references::{Selector, check_size};

/// The whole, at depth 0, or a member, record or element of the last part at the depth above.
pub struct Part {
    pub depth: usize,
    pub selector: Selector,
    /// If it is a scalar.
    pub sort: Option<Sort>,
}

/// The parts of one aggregate that are still to be visited.
struct Level {
    def: Option<StructDef>,
    parts: std::vec::IntoIter<(Selector, ShapeId)>,
}

impl Analysis<'_> {
    /// Depth first, in the order of declaration. A refusal points at `owner`.
    pub fn walk(
        &mut self,
        root: Selector,
        shape: ShapeId,
        owner: OpId,
        visit: &mut impl FnMut(&Self, Part),
    ) -> Verdict {
        let (ir, limits) = (self.ir, self.budget.limits);
        let (mut levels, mut count) =
            (vec![Level { def: None, parts: vec![(root, shape)].into_iter() }], 0usize);
        while let Some(level) = levels.last_mut() {
            let Some((selector, shape)) = level.parts.next() else {
                levels.pop();
                continue;
            };
            let sort = if let Shape::Scalar(sort) = self.shapes[shape] { Some(sort) } else { None };
            visit(self, Part { depth: levels.len() - 1, selector, sort });
            let (def, parts) = match self.shapes[shape] {
                Shape::Opaque | Shape::Scalar(_) => continue,
                Shape::Array { length: None, element } => {
                    (None, vec![(Selector::AnyIndex(None), element)])
                }
                Shape::Array { length: Some(length), .. } => {
                    check_size(count.saturating_add(length as usize), limits, ir.span(owner))?;
                    (None, self.shapes.parts(shape, length).unwrap_or_default())
                }
                Shape::Pod(ref records) => (None, records.to_vec()),
                // A struct that contains itself has no end.
                Shape::Struct { def, .. } if levels.iter().any(|it| it.def == Some(def)) => {
                    continue;
                }
                Shape::Struct { .. } if levels.len() > Limits::COMPONENT_DEPTH => continue,
                Shape::Struct { def, scope } => {
                    self.prepare(scope)?;
                    let is_listed = !self.public_only || levels.len() == 1;
                    let members = def
                        .members(ir)
                        .filter(|it| is_listed || it.is_public(ir))
                        .map(|it| (Selector::Member(it), self.shapes.of(it.ty(ir), scope)));
                    (Some(def), members.collect())
                }
            };
            count += parts.len();
            check_size(count, limits, ir.span(owner))?;
            levels.push(Level { def, parts: parts.into_iter() });
        }
        Ok(())
    }
}
