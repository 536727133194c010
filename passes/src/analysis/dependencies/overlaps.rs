//! Which references can name the same signal: `a[3]`, `a[0:5]` and `a`.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use crate::analysis::references::{Link, Reference, References, Selector};

/// Each of `signals` that stands for several, with those of them that it covers.
pub fn overlaps(references: &References, signals: &[Reference]) -> Vec<Vec<Reference>> {
    let mut wide = EntitySet::new();
    let (mut has_range, mut ranges) = (EntitySet::new(), FxHashMap::default());
    for (reference, Link { whole, selector }) in references.links() {
        wide.extend(whole);
        let is_range = matches!(selector, Selector::AnyIndex(_));
        ranges.extend(is_range.then_some((whole, reference)));
        if is_range || whole.is_some_and(|it| has_range.contains(it)) {
            has_range.insert(reference);
        }
    }
    let patterns = signals.iter().filter(|&&it| wide.contains(it) || has_range.contains(it));
    let patterns: Vec<Reference> = patterns.copied().collect();
    if patterns.is_empty() {
        return Vec::new();
    }

    let (parts, mut is_signal) = (references.parts(), EntitySet::new());
    is_signal.extend(signals.iter().copied());
    let covered = |pattern| {
        let path = std::iter::successors(Some(references.link(pattern)), |link| {
            Some(references.link(link.whole?))
        });
        let mut level = vec![None];
        for Link { selector, .. } in path.collect::<Vec<_>>().into_iter().rev() {
            let matching = |&whole: &Option<Reference>| match selector {
                Selector::AnyIndex(_) => parts.of(whole).collect(),
                _ => Vec::from_iter(
                    references
                        .find(Link { whole, selector })
                        .into_iter()
                        .chain(ranges.get(&whole).copied()),
                ),
            };
            level = level.iter().flat_map(matching).map(Some).collect();
        }
        let mut found = Vec::new();
        while let Some(whole) = level.pop() {
            found.extend(whole.filter(|&it| is_signal.contains(it)));
            // Structs are equated only through type variables, and upstream leaves their members apart.
            let is_member =
                |part: &Reference| matches!(references.link(*part).selector, Selector::Member(_));
            level.extend(parts.of(whole).filter(|part| !is_member(part)).map(Some));
        }
        found
    };
    patterns.into_iter().map(covered).collect()
}
