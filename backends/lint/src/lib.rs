//! Warnings of constraints that a circuit's author probably forgot.
//!
//! They are found by the structure of the rows at `-O0`, and never by a template's name. Each
//! distinct instance is studied once, and then judged once for each context in which `llzk_facts`
//! has proved its ranges. All work is bounded by counted steps, so every run gives the same warnings.
//!
//! | Step | Modules |
//! |---|---|
//! | Which rows define and which check | `flow`, `sums` |
//! | What is wrong however the instance is used | `outline`, `mentions`, `ties`, `switches` |
//! | What its rows take for granted | `study`, `selectors`, `digits`, `tags`, `assertions` |
//! | Whether that holds, and who is to blame | `culprits`, `blame` |
//! | The messages | `lines`, `wording` |
//!
//! A warning is advice. Nothing here is a proof, and nothing else may depend on it.

mod assertions;
mod blame;
mod culprits;
mod digits;
mod finding;
mod flow;
mod lines;
mod mentions;
mod need;
mod outline;
mod ranges;
mod selectors;
mod study;
mod sums;
mod switches;
mod tags;
mod ties;
mod wording;

use llzk_eval::{Circuit, InstanceId, Limits};
use llzk_facts::bounds::Bounds;
use llzk_ir::{Diagnostic, Sources, Span};
use llzk_r1cs::{OptLevel, System, lower_polynomial};
use rustc_hash::FxHashMap;

use crate::blame::Blamed;
use crate::culprits::{Tracer, Use};
pub use crate::finding::Kind;
use crate::finding::{Finding, Subject};
use crate::lines::Lines;
use crate::outline::{Outline, outlines};
pub use crate::ranges::{Proved, ranges};
use crate::study::Studies;

/// One signal that is out of range can spoil many lines, and one change mends them all.
const MOST_WARNINGS_PER_CAUSE: usize = 3;
const MOST_WARNINGS: usize = 1000;
/// In the graphs of all distinct instances.
const MOST_NODES: u64 = 1 << 23;

/// The circuit at `-O0`, unless a second copy of it would take too much memory. A circuit can also
/// be within the limits on size only once it is simplified.
pub fn lower(circuit: &Circuit, limits: Limits) -> Option<System> {
    let sizes = circuit.used_instances().into_iter().map(|id| circuit.instances[id].graph.len());
    (sizes.sum::<usize>() as u64 <= limits.scale(MOST_NODES)).then_some(())?;
    lower_polynomial(circuit, OptLevel::O0, limits).ok()
}

/// The first step, which is the only one that reads the circuit's graphs.
pub struct Survey<'a> {
    system: Option<&'a System>,
    main: InstanceId,
    outlines: Vec<Outline<'a>>,
    findings: Findings,
}

impl<'a> Survey<'a> {
    /// `system` is what [`lower`] gave. Without it, only what needs no rows is found.
    pub fn new(circuit: &Circuit, system: Option<&'a System>, sources: &Sources) -> Self {
        let outlines = system.map_or_else(Vec::new, |system| outlines(circuit, system, sources));
        let (unmentioned, mut blamed) = (mentions::unmentioned(circuit), Blamed::default());
        if system.is_none() {
            let (kind, origin) = (Kind::TooLarge, circuit.instances[circuit.main].span);
            blamed.insert((origin, kind), Finding { kind, origin, subject: Subject::Nothing });
        }
        Self { system, main: circuit.main, outlines, findings: Findings { unmentioned, blamed } }
    }

    /// Proves ranges, and finds what they leave open.
    pub fn judge(self) -> Findings {
        let Some(system) = self.system else { return self.findings };
        let mut bounds = Bounds::new(&system.library.units, system.library.coeffs.clone());
        let main = Use { instance: self.main, context: bounds.alone(system.main) };
        let studies = &Studies::new(self.outlines, &mut bounds);
        let tracer = Tracer { studies, bounds: &bounds, known: FxHashMap::default() };
        Findings { blamed: blame::blame(tracer, main), ..self.findings }
    }
}

pub struct Findings {
    unmentioned: Vec<Diagnostic>,
    blamed: Blamed,
}

impl Findings {
    /// Every warning, the evaluator's too, in the order of the sources. It needs only the
    /// circuit's names.
    pub fn warnings(self, circuit: &Circuit, sources: &Sources) -> Vec<Diagnostic> {
        let Self { mut unmentioned, mut blamed } = self;
        let (mut lines, mut warnings) = (Lines::new(sources), circuit.warnings.clone());
        warnings.retain(|it| lines.claim(it.span, it.name.unwrap_or_default()));
        // These are about declarations, of which a line often has several.
        let name = Kind::Unconstrained.name();
        unmentioned.retain(|it| lines.claim(it.span, name) || !lines.allows(it.span, name));
        warnings.extend(unmentioned);

        blamed.sort_by_key(|&(site, kind), _| (kind, site));
        blamed.retain(|&(site, kind), _| lines.claim(site, kind.name()));
        let mut causes = FxHashMap::<_, (usize, usize)>::default();
        for ((site, kind), finding) in blamed.into_iter().take(MOST_WARNINGS) {
            if let Some(cause) = wording::cause(circuit, finding) {
                let (count, last) = causes.entry((kind, cause)).or_default();
                *count += 1;
                if *count > MOST_WARNINGS_PER_CAUSE {
                    continue;
                }
                *last = warnings.len();
            }
            warnings.push(wording::word(circuit, site, finding));
        }
        for (count, last) in causes.into_values().filter(|it| it.0 > MOST_WARNINGS_PER_CAUSE) {
            let more = count - MOST_WARNINGS_PER_CAUSE;
            let note = format!("further lines with the same cause, which are not listed: {more}");
            warnings[last] = warnings[last].clone().note(Span::UNKNOWN, note);
        }
        warnings.sort_by_key(|warning| warning.span.start);
        warnings
    }
}
