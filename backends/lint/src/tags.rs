//! Tags that promise a range which the constraints do not prove.

use llzk_eval::Instance;
use llzk_ir::Span;
use llzk_ir::remarks::Promise;
use llzk_rows::linear::Var;

use crate::culprits::{Tracer, Use};
use crate::finding::{Finding, Kind, Subject};
use crate::flow::Flow;
use crate::need::Limit;

/// A [`Promise`], in terms of rows.
pub struct Tagged {
    vars: Vec<Var>,
    limit: Limit,
    span: Span,
    is_inherited: bool,
}

pub fn tagged(instance: &Instance, flow: &Flow) -> Vec<Tagged> {
    let promises = &instance.remarks.promises;
    if promises.iter().all(|promise| promise.is_inherited) {
        return Vec::new();
    }
    let vars = flow.signals();
    let convert = |&Promise { ref signals, span, bits, is_inherited }: &Promise| {
        let signals = signals.clone().filter_map(|position| instance.signal(position));
        let vars = signals.filter_map(|signal| vars.get(&signal).copied()).collect();
        Tagged { vars, limit: Limit::Bits(bits as u16), span, is_inherited }
    };
    let is_telling = |promise: &&Promise| promise.bits < instance.graph.field.bits();
    promises.iter().filter(is_telling).map(convert).collect()
}

/// An instance that is handed a broken promise cannot be expected to keep its own.
pub fn unproved(tracer: &Tracer, at: Use) -> Vec<Finding> {
    let outline = &tracer.studies[at.instance].outline;
    let broken =
        |it: &Tagged| it.vars.iter().copied().find(|&var| !tracer.meets(at, var, it.limit));
    if !tracer.bounds.is_complete()
        || outline.tagged.iter().any(|it| it.is_inherited && broken(it).is_some())
    {
        return Vec::new();
    }
    let finding = |it: &Tagged| {
        let subject = Subject::Signal(at.instance, outline.flow.nodes[broken(it)?]);
        Some(Finding { kind: Kind::Tag, origin: it.span, subject })
    };
    outline.tagged.iter().filter_map(finding).collect()
}
