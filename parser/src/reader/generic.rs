//! The generic form, `"name"(operands)[successors] <{properties}> (regions) {attributes} : type`,
//! and the attribute dictionaries of both forms.

use llzk_ir::syntax::{Draft, Parsed, Reader, fail};
use llzk_ir::{Arity, Attr, Property, Sizes, Span};

use super::Parser;
use crate::cursor::Term;
use crate::format::SEGMENT_SIZES;
use crate::terms::Reading;

impl Parser<'_, '_> {
    pub(super) fn generic_form(&mut self, draft: &mut Draft) -> Parsed {
        let (def, at) = (draft.def, self.cursor.mark());
        self.expect("(")?;
        self.operands(draft, 0)?;
        self.expect(")")?;
        if self.eat("[") {
            while draft.successors.is_empty() || self.eat(",") {
                draft.successors.push(self.label()?.block);
            }
            self.expect("]")?;
        }
        let mut segments = None;
        if self.eat("<") {
            segments = self.attributes(draft, &[])?;
            self.expect(">")?;
        }
        if self.eat("(") {
            while draft.regions.is_empty() || self.eat(",") {
                draft.regions.push(self.region(&[])?);
            }
            self.expect(")")?;
        }
        if self.at("{") {
            segments = self.attributes(draft, &[])?.or(segments);
        }
        self.expect(":")?;
        (self as &mut dyn Reader).functional_type(draft, 0)?;

        let regions = draft.regions.len();
        for (what, found, wanted) in [
            (
                "regions",
                regions,
                if def.takes_regions(regions) { regions } else { def.fixed_regions() },
            ),
            ("successors", draft.successors.len(), def.successors.len()),
            ("results", draft.results.len(), def.infer.map_or(draft.results.len(), |_| 1)),
        ] {
            if found != wanted {
                return fail(at, format!("`{}` has {found} {what}, but takes {wanted}", def.name));
            }
        }
        if def.has_segments() { self.cut_into_groups(draft, segments, at) } else { Ok(()) }
    }

    fn cut_into_groups(&self, draft: &mut Draft, segments: Option<Attr>, at: Span) -> Parsed {
        let (groups, sizes) =
            (draft.def.operands, Sizes::read(self.ir, segments).unwrap_or_default());
        let fits = sizes.len() == groups.len()
            && sizes.iter().map(|&size| i64::from(size)).sum::<i64>()
                == draft.operands.len() as i64
            && sizes
                .iter()
                .zip(groups)
                .all(|(&size, group)| size == 1 || size >= 0 && group.arity == Arity::Many);
        if !fits {
            let name = draft.def.name;
            return fail(at, format!("`{name}` needs an `{SEGMENT_SIZES}` that fits its operands"));
        }
        let groups =
            sizes.iter().enumerate().flat_map(|(group, &size)| (0..size).map(move |_| group));
        draft.operands.iter_mut().zip(groups).for_each(|(operand, group)| operand.group = group);
        Ok(())
    }

    /// Sorts a dictionary into properties and discardable attributes, and returns its segment sizes.
    /// The keys in `covered` have their own syntax.
    pub(super) fn attributes(
        &mut self,
        draft: &mut Draft,
        covered: &[&str],
    ) -> Parsed<Option<Attr>> {
        if !self.at("{") {
            return Err(self.expected("`{`"));
        }
        let (def, at, dictionary) = (draft.def, self.cursor.mark(), self.attribute(None)?);
        let mut segments = None;
        for index in 0..self.ir.entries(dictionary).len() {
            let (key, value) = self.ir.entries(dictionary)[index];
            let Some(position) = def.property_position(&self.ir[key]) else {
                match def.has_segments() && &self.ir[key] == SEGMENT_SIZES {
                    true => segments = Some(value),
                    false => draft.attributes.push((key, value)),
                }
                continue;
            };
            let property = &def.properties[position];
            let (name, key) = (def.name, property.key);
            if !(property.accepts)(self.ir, Some(value)) {
                return fail(at, format!("`{name}` needs `{key}` to be {}", property.summary));
            }
            // The operands that were read decide how the maps are grouped.
            if covered.contains(&key) && property.default == Sizes::DEFAULT {
                continue;
            }
            if draft.properties[position].is_some_and(|first| first != value) {
                return fail(at, format!("`{name}` is given `{key}` twice"));
            }
            let default = property.default.map(|text| {
                let term = Term { text, span: Span::UNKNOWN, depth: 1 };
                self.terms.attribute(self.ir, term, Reading::Attribute(None))
            });
            draft.properties[position] = (default.transpose()? != Some(value)).then_some(value);
        }
        Ok(segments)
    }
}
