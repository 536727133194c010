//! Checks that are switched off for good.
//!
//! In an instance that is there only to check, a *switch* is an argument that is a whole factor of
//! every check `A·B = 0`, its children's included. While it is 0, those hold for any values.

use indexmap::IndexMap;
use llzk_eval::InstanceId;
use llzk_ir::Span;
use llzk_rows::linear::{Coeff, Term, Var};
use rustc_hash::FxBuildHasher;

use crate::finding::{Finding, Kind, Subject};
use crate::flow::{Flow, Role};
use crate::sums::{Adder, Sums, Terms, atoms};

/// The switches of an instance that has such checks, and where the first check is.
pub struct Switches {
    ports: Vec<Var>,
    check: Span,
}

/// An instance's own switches. A child that has one always 0 goes to `findings`.
pub fn find<'a>(
    flow: &Flow,
    sums: &Sums,
    adder: &mut Adder,
    of_child: impl Fn(InstanceId) -> Option<&'a Switches>,
    findings: &mut Vec<(Finding, Span)>,
) -> Option<Switches> {
    // An output that nothing else reads or defines tells the parent nothing.
    let is_placeholder = |var| flow.roles[var] == Role::Hint && flow.reads[var] == 1;
    let (only_checks, mut switches) = (flow.outputs().all(is_placeholder), None);
    let mut expand = |terms: &[Term]| sums.expand(adder, terms, Coeff::ONE);
    let mut narrow = |factors: &[Terms], check: Span| {
        let arguments = factors.iter().filter_map(|factor| match **factor {
            [Term { var, .. }] if flow.roles[var] == Role::Argument => Some(var),
            _ => None,
        });
        let so_far =
            switches.get_or_insert_with(|| Switches { ports: arguments.clone().collect(), check });
        so_far.ports.retain(|&port| arguments.clone().any(|it| it == port));
    };
    for (row, [a, b, c]) in flow.unit.rows.iter().enumerate().take_while(|_| only_checks) {
        if !a.is_empty() && c.is_empty() {
            let factors = [a, b].map(&mut expand);
            // A value that is in both factors is itself being checked, as a bit is.
            if !atoms(&factors[0]).eq(atoms(&factors[1])) {
                narrow(&factors, flow.span(row));
            }
        }
    }

    // A statement that makes many children often has no use for the first or the last.
    let mut statements = IndexMap::<Span, Option<Finding>, FxBuildHasher>::default();
    for (position, child) in flow.children.iter().enumerate() {
        let Some(Switches { ports, check }) = of_child(child.instance) else { continue };
        let given = Vec::from_iter(ports.iter().map(|&it| expand(flow.argument(position, it))));
        narrow(&given, *check);
        let disabled = given.iter().any(|value| value.is_empty()).then_some(Finding {
            kind: Kind::DisabledCheck,
            origin: *check,
            subject: Subject::Component(child.instance),
        });
        let so_far = statements.entry(child.span).or_insert(disabled);
        *so_far = disabled.and(*so_far);
    }
    findings.extend(statements.into_iter().filter_map(|(span, finding)| Some((finding?, span))));
    switches.filter(|_| only_checks)
}
