//! Spans for ops that have no text, so that messages name the places that their locations name.
//!
//! Each file that a location names gets a stand-in among the sources: blank text with just enough
//! lines and columns. The real file is not opened, since it may be gone or have changed.

use indexmap::IndexMap;
use llzk_ir::syntax::Parsed;
use llzk_ir::{Attr, AttrKind, Ir, LineColumn, Location, Name, Span};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::bytecode::wire::refusal;

pub struct Places {
    by_location: FxHashMap<Attr, Span>,
    /// The start of the bytecode file, for an op with no better place.
    pub fallback: Span,
}

impl Places {
    pub fn new(
        ir: &mut Ir,
        name: &str,
        attrs: impl Iterator<Item = Attr>,
        ops_size: u64,
    ) -> Parsed<Self> {
        let mut files = IndexMap::<_, Vec<_>, FxBuildHasher>::default();
        for attr in attrs {
            if let Some((file, at)) = origin(ir, attr) {
                files.entry(file).or_default().push((at.line, at.column.max(1), attr));
            }
        }
        let own = ir.sources.add(name.into(), String::new());
        let own = own.ok_or_else(|| refusal("the sources are larger than 4 GiB together"))?;
        // A damaged line number must not cost gigabytes. Places past this room get the fallback.
        let (mut by_location, mut room) = (FxHashMap::default(), (4 << 20) + 16 * ops_size);
        for (file, mut points) in files {
            points.sort_unstable_by_key(|&(line, column, _)| (line, column));
            let (mut text, mut end, mut offsets) = (String::new(), (1, 1), Vec::new());
            for (line, column, attr) in points {
                let (lines, blanks) =
                    (line - end.0, column - if line == end.0 { end.1 } else { 1 });
                let Some(left) = room.checked_sub(u64::from(lines) + u64::from(blanks)) else {
                    break;
                };
                text.extend(["\n".repeat(lines as usize), " ".repeat(blanks as usize)]);
                offsets.push((attr, text.len()));
                (room, end) = (left, (line, column));
            }
            if let Some(file) = ir.sources.add(ir[file].to_owned(), text + " ") {
                by_location
                    .extend(offsets.into_iter().map(|(attr, at)| (attr, file.span(at..at + 1))));
            }
        }
        Ok(Self { by_location, fallback: own.span(0..0) })
    }

    pub fn span(&self, location: Attr) -> Span {
        self.by_location.get(&location).copied().unwrap_or(self.fallback)
    }
}

/// The first place in a file that a location names.
fn origin(ir: &Ir, attr: Attr) -> Option<(Name, LineColumn)> {
    let AttrKind::Location(location) = &ir[attr] else { return None };
    match *location {
        Location::Unknown => None,
        Location::File { file, start, .. } => (start.line > 0).then_some((file, start)),
        Location::Named { inner, .. } => origin(ir, inner?),
        Location::CallSite { callee, caller } => origin(ir, callee).or_else(|| origin(ir, caller)),
        Location::Fused { ref parts, .. } => parts.iter().find_map(|&part| origin(ir, part)),
    }
}
