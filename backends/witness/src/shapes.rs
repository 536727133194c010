//! From the evaluator's shapes to those that a program stores.

use llzk_eval as eval;
use llzk_ir::stack;
use llzk_runtime::schema::{Entry, Run, Shape};

/// Main's arguments, as [`read_inputs`](llzk_runtime::read_inputs) takes them.
pub fn inputs(inputs: &[eval::Input]) -> Vec<Entry> {
    inputs.iter().map(|it| Entry { name: it.name.clone(), shape: signals(&it.shape) }).collect()
}

/// Has the same signals.
pub(crate) fn signals(shape: &eval::Shape) -> Shape {
    stack::grow(|| match shape {
        eval::Shape::Signal => Shape::Signal,
        eval::Shape::Child | eval::Shape::Nothing => Shape::Nothing,
        eval::Shape::Array(runs) => Shape::Array(converted_runs(runs, signals)),
        _ => Shape::Record(converted_entries(shape, signals).collect()),
    })
}

/// Has a signal for each component, and nothing that does not lead to one.
pub(crate) fn components(shape: &eval::Shape) -> Shape {
    let members = || converted_entries(shape, components).filter(|it| it.shape != Shape::Nothing);
    stack::grow(|| match shape {
        eval::Shape::Child => Shape::Signal,
        eval::Shape::Signal | eval::Shape::Nothing => Shape::Nothing,
        eval::Shape::Array(runs) => match converted_runs(runs, components) {
            runs if runs.iter().all(|run| run.shape == Shape::Nothing) => Shape::Nothing,
            runs => Shape::Array(runs),
        },
        eval::Shape::Pod(_) => Shape::Record(members().collect()),
        eval::Shape::Struct { .. } => {
            let itself = Entry { name: String::new(), shape: Shape::Signal };
            Shape::Record(std::iter::once(itself).chain(members()).collect())
        }
    })
}

type Convert = fn(&eval::Shape) -> Shape;

fn converted_runs(runs: &[eval::Run], convert: Convert) -> Vec<Run> {
    runs.iter().map(|run| Run { count: run.count, shape: convert(&run.shape) }).collect()
}

fn converted_entries(shape: &eval::Shape, convert: Convert) -> impl Iterator<Item = Entry> {
    shape
        .entries()
        .iter()
        .map(move |it| Entry { name: it.name.to_string(), shape: convert(&it.shape) })
}
