//! What messages need to know of a circuit, and LLZK has no way to say.

use llzk_ir::Ir;
use llzk_ir::remarks::{Assignment, Promise, Remarks};

use crate::arithmetic::Arithmetic;
use crate::circuit::{Circuit, Wire};
use crate::elaborate::InstanceKey;
use crate::layout;
use crate::syntax::{Arrow, Role};
use crate::tags::{Tag, path_to};
use crate::tape::{Degree, Op};
use crate::value::Scalar;

/// Longer arrays and numbers are elided where an instance is named.
const MOST_ELEMENTS: usize = 8;
const MOST_DIGITS: usize = 20;

/// An instance as its author would write it, such as `Poseidon(2)`.
pub fn written(ir: &Ir, arithmetic: &Arithmetic, key: &InstanceKey) -> String {
    let arguments = key.arguments.iter().map(|it| match it.each() {
        Some(cells) if cells.len() <= MOST_ELEMENTS => argument(arithmetic, it.dims(), cells),
        _ => "[...]".into(),
    });
    format!("{}({})", &ir[key.template], Vec::from_iter(arguments).join(", "))
}

fn argument(arithmetic: &Arithmetic, dims: &[u32], cells: &[Scalar]) -> String {
    match (dims, cells) {
        ([], [Scalar::Known(number)]) => match arithmetic.text(number) {
            long if long.len() > MOST_DIGITS => {
                format!("{}...{}", &long[..6], &long[long.len() - 4..])
            }
            short => short,
        },
        ([_, inner @ ..], [_, ..]) => {
            let rows =
                cells.chunks(layout::count(inner)).map(|row| argument(arithmetic, inner, row));
            format!("[{}]", Vec::from_iter(rows).join(", "))
        }
        _ => "[]".into(),
    }
}

pub fn remarks(
    ir: &Ir,
    arithmetic: &Arithmetic,
    key: &InstanceKey,
    circuit: &Circuit,
    is_main: bool,
) -> Remarks {
    let discarded = circuit.children.values().filter(|child| child.is_discarded);
    let mut remarks =
        Remarks { discarded: discarded.map(|child| child.span).collect(), ..Remarks::default() };
    remarks.discarded.dedup();
    remarks.template = Some(ir[key.template].to_owned());
    remarks.written = Some(written(ir, arithmetic, key).into());
    let renamed =
        circuit.renamed.iter().map(|(member, written)| (ir[*member].into(), written.clone()));
    remarks.renamed = renamed.collect();
    let inputs = circuit.leaves.iter().filter(|leaf| leaf.role == Role::Input);
    remarks.inputs = inputs.map(|leaf| leaf.span).collect();
    let mut first = 0;
    // Main's inputs are not members.
    for wire in circuit.wires.iter().filter(|wire| !is_main || wire.role != Role::Input) {
        add_assignments(circuit, wire, first, &mut remarks.assignments);
        add_promises(ir, wire, first, &mut remarks.promises);
        first += wire.shape.cells();
    }
    remarks
}

fn add_assignments(circuit: &Circuit, wire: &Wire, first: usize, all: &mut Vec<Assignment>) {
    let tape = &circuit.tape;
    for (signal, cell) in (first..).zip(&circuit.cells[wire.cells()]) {
        let Some(node) = cell.expand() else { continue };
        let Op::Signal { value, arrow: Arrow::Unconstrained, .. } = tape[node] else { continue };
        let (span, is_quadratic) = (tape.span(node), tape.degree(value) != Degree::Other);
        match all.last_mut() {
            Some(last)
                if (last.signals.end, last.span, last.is_quadratic)
                    == (signal, span, is_quadratic) =>
            {
                last.signals.end += 1;
            }
            _ => {
                let (signals, is_argument) = (signal..signal + 1, wire.is_argument);
                all.push(Assignment { signals, span, is_quadratic, is_argument });
            }
        }
    }
}

fn add_promises(ir: &Ir, wire: &Wire, first: usize, all: &mut Vec<Promise>) {
    for level in &wire.tags.levels {
        for declared in &level.declared {
            let Some(bits) = bound(ir, declared) else { continue };
            let implies = |it: &Tag| bound(ir, it).is_some_and(|theirs| theirs <= bits);
            let is_inherited = wire.role == Role::Input || level.inherited().any(implies);
            let is_tagged = |cell: &usize| path_to(&wire.shape, *cell) == level.path;
            let cells: Vec<usize> = (0..wire.shape.cells()).filter(is_tagged).collect();
            all.extend(cells.chunk_by(|a, b| a + 1 == *b).map(|run| {
                let signals = first + run[0]..first + run[0] + run.len();
                Promise { signals, span: wire.span, bits, is_inherited }
            }));
        }
    }
}

/// The number of bits that a tag allows, by the convention of Circom's manual.
fn bound(ir: &Ir, tag: &Tag) -> Option<usize> {
    match &ir[tag.name] {
        "binary" => Some(1),
        "maxbit" => tag.value.as_ref()?.to_usize(),
        _ => None,
    }
}
