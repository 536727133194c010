//! Checks that are switched off for good.
//!
//! In an instance that is there only to check, a *switch* is an argument that is a whole factor of
//! every check `A·B = 0`, its children's included. While it is 0, those hold for any values.

use std::collections::BTreeMap;

use llzk_eval::InstanceId;
use llzk_ir::Span;
use llzk_rows::linear::{Coeff, Term, Var};

use crate::finding::{Finding, Kind, Subject};
use crate::flow::{Flow, Role};
use crate::sums::{Adder, Sums, Terms, atoms};

/// The switches of an instance that has such checks, and where the first check is.
pub struct Switches {
    ports: Vec<Var>,
    check: Span,
}

/// Values of which any one, by being 0, meets a check.
struct Factors {
    values: Vec<Terms>,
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
    let mut expand = |terms: &[Term]| sums.expand(adder, terms, Coeff::ONE);
    let given = flow.children.iter().enumerate().filter_map(|(position, child)| {
        let Switches { ports, check } = of_child(child.instance)?;
        let values = ports.iter().map(|&port| expand(flow.argument(position, port))).collect();
        Some((position, Factors { values, check: *check }))
    });
    let given: BTreeMap<usize, Factors> = given.collect();
    let is_disabled = |position| given[&position].values.iter().any(Terms::is_empty);
    for position in flow.faulty_statements(given.keys().copied(), is_disabled) {
        let (child, origin) = (flow.children[position], given[&position].check);
        let subject = Subject::Component(child.instance);
        findings.push((Finding { kind: Kind::DisabledCheck, origin, subject }, child.span));
    }

    // An output that nothing else reads or defines tells the parent nothing.
    let is_placeholder = |var| flow.roles[var] == Role::Hint && flow.reads[var] == 1;
    flow.outputs().all(is_placeholder).then_some(())?;
    let own = flow.unit.rows.iter().enumerate().filter_map(|(row, [a, b, c])| {
        (!a.is_empty() && c.is_empty()).then_some(())?;
        let (a, b) = (expand(a), expand(b));
        // A value that is in both factors is itself being checked, as a bit is.
        atoms(&a).ne(atoms(&b)).then(|| Factors { values: vec![a, b], check: flow.span(row) })
    });
    common_arguments(flow, own.chain(given.into_values()))
}

fn common_arguments(flow: &Flow, mut checks: impl Iterator<Item = Factors>) -> Option<Switches> {
    let argument = |value: &Terms| match **value {
        [Term { var, .. }] if flow.roles[var] == Role::Argument => Some(var),
        _ => None,
    };
    let Factors { values, check } = checks.next()?;
    let mut ports: Vec<Var> = values.iter().filter_map(argument).collect();
    while !ports.is_empty()
        && let Some(Factors { values, .. }) = checks.next()
    {
        ports.retain(|&port| values.iter().any(|value| argument(value) == Some(port)));
    }
    Some(Switches { ports, check })
}
