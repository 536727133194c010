//! Finding the stretches of a tape that a loop can stand for.
//!
//! An unrolled loop often leaves the same operations on every turn, on constants and signals that
//! advance evenly. Each turn is described as a *pattern*, which says what it does, and a list of
//! numbers: its small constants, and the indices of its signals. Turns with equal patterns whose
//! numbers form arithmetic progressions are a [`Stretch`]. Every turn is compared, so nothing rests
//! on what the source says.
//!
//! Values leave a stretch only as signals or for the next turn. So that the others need no care, the
//! last of the matching turns is not part of it.

use std::collections::BTreeMap;
use std::ops::Range;

use cranelift_entity::{EntityRef, EntitySet};
use llzk_ir::Span;
use smallvec::SmallVec;

use super::body::{Body, Side};
use crate::circuit::{ChildId, Leaf, Mark, leaf_at};
use crate::layout;
use crate::tape::{Node, Op, Primitive};
use crate::value::Number;

/// A shorter tape is written as it is.
const SHORTEST_TAPE: usize = 1 << 16;
/// A loop is no shorter than fewer turns.
const FEWEST_TURNS: usize = 4;
/// A loop is left to its inner loops once this many turns in a row, of this many nodes in all, have
/// started no stretch.
const MOST_FAILED_TURNS: usize = 16;
const MOST_FAILED_NODES: usize = 1 << 14;

/// An array of signals: this circuit's, or else an output of a child.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LeafRef {
    pub child: Option<ChildId>,
    pub position: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// The same node on every turn.
    Fixed(Node),
    /// The result of a step of this turn.
    Local(usize),
    /// The result of a step of the turn before.
    Previous(usize),
    /// Takes one number.
    Number,
    /// Takes one number for each dimension.
    Signal(LeafRef),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Task {
    /// Nothing uses it, or it is only read from its array.
    Nothing,
    Copy,
    Apply(Primitive),
    /// Gives a signal, the first source, its value.
    Assign,
    Constrain,
}

/// One for each node of a turn but the constants, and then one for each of its constraints.
#[derive(Clone, PartialEq, Eq)]
pub struct Step {
    pub task: Task,
    pub span: Span,
    pub sources: SmallVec<[Source; 3]>,
    /// How often its result is used, in the whole tape.
    uses: u32,
}

/// A number that is `start + turn * stride`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Progression {
    pub start: i64,
    pub stride: i64,
}

pub struct Stretch {
    pub range: Range<Mark>,
    pub turns: usize,
    pub pattern: Vec<Step>,
    /// In the order in which the sources take them.
    pub numbers: Vec<Progression>,
    pub carried: Vec<Handover>,
}

/// A result that each turn hands to the next.
pub struct Handover {
    pub step: usize,
    /// Its nodes in the turn before the stretch, and in the stretch's last.
    pub initial: Node,
    pub last: Node,
}

#[derive(Clone, Default)]
struct Turn {
    /// The node of each step that has one.
    nodes: Vec<Node>,
    /// `None` if it does something that a stretch cannot.
    pattern: Option<Vec<Step>>,
    numbers: Vec<i64>,
}

/// Consecutive turns that match.
struct Series {
    first: usize,
    len: usize,
    model: Turn,
    /// The nodes of the turn before the first.
    before: Vec<Node>,
    strides: Vec<i64>,
}

impl Series {
    /// Adds the next turn if it matches, and says whether.
    fn extend(&mut self, previous: &Turn, turn: &Turn) -> bool {
        if turn.pattern.is_none() || turn.pattern != self.model.pattern {
            return false;
        }
        // Small numbers are at most 2^62, so differences may only just overflow.
        let strides = turn.numbers.iter().zip(&previous.numbers).map(|(a, b)| a.checked_sub(*b));
        if self.len == 1 {
            self.strides = strides.clone().flatten().collect();
        }
        let matches = strides.eq(self.strides.iter().copied().map(Some));
        self.len += usize::from(matches);
        matches
    }
}

/// Where a signal is in its array.
struct Element<'a> {
    leaf: LeafRef,
    dims: &'a [u32],
    offset: usize,
}

struct Finder<'f, 'a> {
    body: &'f Body<'a>,
    /// The nodes that may be arrays.
    arrays: EntitySet<Node>,
}

impl Body<'_> {
    /// In the order of the tape. The uses of the nodes must have been counted.
    pub fn stretches(&self) -> Vec<Stretch> {
        let tape = &self.circuit.tape;
        if tape.len() < SHORTEST_TAPE {
            return Vec::new();
        }
        let mut arrays = EntitySet::new();
        for node in tape.nodes() {
            let may_be_array = match tape[node] {
                Op::Pack(..) | Op::Set { .. } | Op::Result { .. } | Op::Carried => true,
                Op::Select(_, a, b) => arrays.contains(a) || arrays.contains(b),
                _ => false,
            };
            arrays.extend(may_be_array.then_some(node));
        }
        let finder = Finder { body: self, arrays };
        // By where they start. Outer loops end later, so going backwards they come first.
        let mut found = BTreeMap::<Mark, Stretch>::new();
        for marks in self.circuit.repetitions.iter().rev() {
            let around = found.range(..=marks[0]).next_back();
            if around.is_none_or(|(_, outer)| outer.range.end <= marks[0]) {
                found.extend(finder.among(marks).into_iter().map(|it| (it.range.start, it)));
            }
        }
        found.into_values().collect()
    }
}

impl Finder<'_, '_> {
    /// The stretches among the turns that some marks delimit.
    fn among(&self, marks: &[Mark]) -> Vec<Stretch> {
        let (mut found, mut previous, mut series) = (Vec::new(), Turn::default(), None::<Series>);
        let mut promising = 0;
        for (position, bounds) in marks.windows(2).enumerate() {
            if series.as_ref().is_some_and(|series| series.len > FEWEST_TURNS) {
                promising = position;
            } else if position - promising > MOST_FAILED_TURNS
                && bounds[0].node.index() - marks[promising].node.index() > MOST_FAILED_NODES
            {
                break;
            }
            let turn = self.describe(bounds[0]..bounds[1], &previous.nodes);
            if !series.as_mut().is_some_and(|series| series.extend(&previous, &turn)) {
                let (model, before) = (turn.clone(), previous.nodes);
                let next = Series { first: position, len: 1, model, before, strides: Vec::new() };
                found.extend(series.replace(next).and_then(|it| self.stretch(it, marks)));
            }
            previous = turn;
        }
        found.extend(series.and_then(|it| self.stretch(it, marks)));
        found
    }

    fn stretch(&self, series: Series, marks: &[Mark]) -> Option<Stretch> {
        let turns = Some(series.len - 1).filter(|&turns| turns >= FEWEST_TURNS)?;
        let (pattern, end) = (series.model.pattern?, series.first + turns);
        let (mut uses, mut carried) = (vec![0; pattern.len()], Vec::new());
        for source in pattern.iter().flat_map(|step| &step.sources) {
            if let &(Source::Local(step) | Source::Previous(step)) = source {
                *uses.get_mut(step)? += 1;
                carried.extend(matches!(source, Source::Previous(_)).then_some(step));
            }
        }
        let is_closed = pattern.iter().zip(uses).all(|(step, uses)| step.uses == uses);
        let has_work = pattern.iter().any(|step| !matches!(step.task, Task::Nothing | Task::Copy));
        (is_closed && has_work).then_some(())?;

        carried.sort_unstable();
        carried.dedup();
        let last = self.nodes(marks[end - 1].node..marks[end].node);
        let handover = |step| Handover { step, initial: series.before[step], last: last[step] };
        let numbers = series.model.numbers.into_iter().zip(series.strides);
        Some(Stretch {
            range: marks[series.first]..marks[end],
            turns,
            pattern,
            numbers: numbers.map(|(start, stride)| Progression { start, stride }).collect(),
            carried: carried.into_iter().map(handover).collect(),
        })
    }

    /// A constant is on the tape where it is first used, so it is left out.
    fn nodes(&self, range: Range<Node>) -> Vec<Node> {
        let all = (range.start.index()..range.end.index()).map(Node::new);
        all.filter(|&node| !matches!(self.body.circuit.tape[node], Op::Constant(_))).collect()
    }

    fn describe(&self, range: Range<Mark>, previous: &[Node]) -> Turn {
        let (circuit, nodes) = (self.body.circuit, self.nodes(range.start.node..range.end.node));
        let mut numbers = Vec::new();
        let mut step = |task, span, uses, operands: &[Node]| {
            let source = |&operand| self.source(operand, &nodes, previous, &mut numbers);
            Step { task, span, uses, sources: operands.iter().map(source).collect() }
        };
        let mut pattern = Vec::with_capacity(nodes.len());
        for &node in &nodes {
            let Some((task, operands)) = self.task(node) else { break };
            let has_result =
                task == Task::Copy || matches!(task, Task::Apply(it) if it.has_result());
            let uses = if has_result { self.body.nodes[node].uses } else { 0 };
            pattern.push(step(task, circuit.tape.span(node), uses, &operands));
        }
        let is_whole = pattern.len() == nodes.len();
        if self.body.side == Side::Constrain {
            let stated = &circuit.constraints[range.start.constraints..range.end.constraints];
            pattern.extend(stated.iter().map(|it| step(Task::Constrain, it.span, 0, &it.sides)));
        }
        Turn { pattern: is_whole.then_some(pattern), nodes, numbers }
    }

    /// What to do for a node, and to which operands.
    fn task(&self, node: Node) -> Option<(Task, SmallVec<[Node; 3]>)> {
        let (body, mut operands) = (self.body, SmallVec::new());
        let op = body.circuit.tape[node];
        let task = match (op, body.side) {
            (Op::Signal { .. }, Side::Constrain) => {
                let Some(value) = body.circuit.bound_value(node) else {
                    return Some((Task::Nothing, operands));
                };
                self.signal(node)?;
                operands.push(node);
                operands.push(value);
                return Some((Task::Constrain, operands));
            }
            (Op::Signal { .. }, Side::Compute) if body.circuit.is_final(node) => {
                self.signal(node)?;
                operands.push(node);
                Task::Assign
            }
            _ if body.nodes[node].uses == 0 => return Some((Task::Nothing, operands)),
            _ if self.arrays.contains(node) => return None,
            (Op::Alias(_) | Op::Signal { .. }, _) => Task::Copy,
            _ => Task::Apply(op.primitive()?),
        };
        body.circuit.tape.operands(node, |operand| operands.push(operand));
        Some((task, operands))
    }

    /// The array that a node is read from.
    #[inline]
    fn signal(&self, node: Node) -> Option<Element<'_>> {
        let Body { circuit, side, .. } = *self.body;
        let (child, cell) = match circuit.tape[node] {
            Op::Input { cell } => (None, cell as usize),
            Op::Signal { cell, .. } if side == Side::Constrain || circuit.is_final(node) => {
                (None, cell as usize)
            }
            Op::Output { child, cell } => (Some(child), cell as usize),
            _ => return None,
        };
        let leaves = circuit.leaves_of(child);
        let position = leaf_at(leaves, cell);
        let Leaf { dims, start, .. } = &leaves[position];
        (!dims.is_empty()).then(|| Element {
            leaf: LeafRef { child, position },
            dims,
            offset: cell - start,
        })
    }

    fn source(
        &self,
        node: Node,
        own: &[Node],
        previous: &[Node],
        numbers: &mut Vec<i64>,
    ) -> Source {
        let tape = &self.body.circuit.tape;
        if let Op::Constant(id) = tape[node]
            && let Number::Small(small) = tape.constants[id]
        {
            numbers.push(small);
            Source::Number
        } else if let Some(Element { leaf, dims, offset }) = self.signal(node) {
            numbers.extend(layout::indices(dims, offset).iter().map(|&index| i64::from(index)));
            Source::Signal(leaf)
        } else if let Ok(step) = own.binary_search(&node) {
            Source::Local(step)
        } else {
            previous.binary_search(&node).map_or(Source::Fixed(node), Source::Previous)
        }
    }
}
