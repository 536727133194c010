//! Writing a stretch of a tape as an `scf.for`.
//!
//! In `@compute`, an array of signals that a loop names is made first and filled in place. In
//! `@constrain`, a loop states the constraints of its turns as it goes.

use cranelift_entity::EntityRef;
use llzk_dialects::{arith, array, constrain, felt, scf};
use llzk_ir::{OpView, Span, Type, Value};
use rustc_hash::FxHashMap;

use super::body::Body;
use super::node::primitive_op;
use super::stretch::{LeafRef, Progression, Source, Step, Stretch, Task};
use crate::circuit::leaf_at;
use crate::tape::Node;
use crate::value::Number;

/// What the steps of a loop's body can use.
struct Turn<'s> {
    counter: Value,
    numbers: std::slice::Iter<'s, Progression>,
    indices: FxHashMap<Progression, Value>,
    /// The constants that the loop advances.
    felts: FxHashMap<Progression, Value>,
    previous: FxHashMap<usize, Value>,
    results: Vec<Option<Value>>,
}

impl Body<'_> {
    /// Makes the arrays that `@compute` fills in place.
    pub fn prepare_arrays(&mut self, stretches: &[Stretch]) {
        let steps = stretches.iter().flat_map(|stretch| &stretch.pattern);
        for source in steps.flat_map(|step| &step.sources) {
            if let &Source::Signal(LeafRef { child: None, position }) = source
                && self.leaves[position].is_none()
            {
                let leaf = &self.circuit.leaves[position];
                let array = array::New::of(&mut self.here(leaf.span), &[], leaf.ty).result(self.ir);
                self.leaves[position] = Some(array);
            }
        }
    }

    /// Writes a signal to its array if that is filled in place, and says whether.
    pub fn fill_in_place(&mut self, signal: Node, cell: usize, value: Node) -> bool {
        let circuit = self.circuit;
        let position = leaf_at(&circuit.leaves, cell);
        let Some(array) = self.leaves[position].filter(|_| circuit.is_final(signal)) else {
            return false;
        };
        let leaf = &circuit.leaves[position];
        let (indices, value) = (self.indices(&leaf.dims, cell - leaf.start), self.value(value));
        array::Write::build(&mut self.here(circuit.tape.span(signal)), array, &indices, value);
        self.define(signal, value, 0);
        true
    }

    pub fn write_stretch(&mut self, stretch: &Stretch) {
        let (span, advancing) = (stretch.pattern[0].span, self.advancing_constants(stretch));
        let mut initial: Vec<Value> =
            stretch.carried.iter().map(|it| self.value(it.initial)).collect();
        initial.extend(advancing.iter().map(|it| self.constant(&Number::Small(it.start), span)));
        let [lower, upper, step] = [0, stretch.turns as u32, 1].map(|bound| self.index(bound));
        let types: Vec<Type> = self.ir.types_of(&initial).collect();
        let op = scf::For::build(&mut self.here(span), lower, upper, step, &initial, &types);
        let arguments = [&[self.ir.type_of(lower)], &types[..]].concat();
        let block = self.ir.add_block(op.body(self.ir), &arguments);
        self.loops.push((op.id(), block));

        let arguments = self.ir.arguments(block);
        let (previous, felts) = arguments[1..].split_at(stretch.carried.len());
        let mut turn = Turn {
            counter: arguments[0],
            numbers: stretch.numbers.iter(),
            indices: FxHashMap::default(),
            felts: advancing.iter().copied().zip(felts.iter().copied()).collect(),
            previous: stretch
                .carried
                .iter()
                .map(|it| it.step)
                .zip(previous.iter().copied())
                .collect(),
            results: Vec::new(),
        };
        for step in &stretch.pattern {
            let result = self.write_step(step, &mut turn);
            turn.results.push(result);
        }
        let mut next: Vec<Value> = stretch.carried.iter().map(|it| turn.result(it.step)).collect();
        for constant in &advancing {
            let stride = self.constant(&Number::Small(constant.stride), span);
            next.push(
                felt::Add::build(&mut self.here(span), turn.felts[constant], stride)
                    .result(self.ir),
            );
        }
        scf::Yield::build(&mut self.here(span), &next);
        self.loops.pop();
        (stretch.range.start.node.index()..stretch.range.end.node.index())
            .for_each(|node| self.nodes[Node::new(node)].is_rolled = true);
        for (position, handover) in stretch.carried.iter().enumerate() {
            self.define(handover.last, op.results(self.ir)[position], 0);
        }
    }

    fn advancing_constants(&self, stretch: &Stretch) -> Vec<Progression> {
        let (mut numbers, mut found) = (stretch.numbers.iter(), indexmap::IndexSet::new());
        for source in stretch.pattern.iter().flat_map(|step| &step.sources) {
            match *source {
                Source::Number => found.extend(numbers.next().filter(|it| it.stride != 0)),
                Source::Signal(leaf) => {
                    _ = numbers
                        .nth(self.circuit.leaves_of(leaf.child)[leaf.position].dims.len() - 1)
                }
                _ => {}
            }
        }
        found.into_iter().collect()
    }

    fn write_step(&mut self, step: &Step, turn: &mut Turn<'_>) -> Option<Value> {
        let &Step { task, span, ref sources, .. } = step;
        if let (Task::Assign, &[Source::Signal(leaf), value]) = (task, &sources[..]) {
            let ((array, indices), value) =
                (self.element(leaf, turn, span), self.source(value, turn, span));
            array::Write::build(&mut self.here(span), array, &indices, value);
            return None;
        }
        let operands: Vec<Value> = sources.iter().map(|&it| self.source(it, turn, span)).collect();
        let felt = self.writer.felt;
        let at = &mut self.here(span);
        let op = match task {
            Task::Nothing | Task::Assign => return None,
            Task::Copy => return Some(operands[0]),
            Task::Constrain => constrain::EmitEq::build(at, operands[0], operands[1]).id(),
            Task::Apply(primitive) => primitive_op(at, primitive, &operands, felt),
        };
        self.ir.results(op).first().copied()
    }

    fn source(&mut self, source: Source, turn: &mut Turn<'_>, span: Span) -> Value {
        match source {
            Source::Fixed(node) => self.value(node),
            Source::Local(step) => turn.result(step),
            Source::Previous(step) => turn.previous[&step],
            Source::Number => match turn.number() {
                Progression { start, stride: 0 } => self.constant(&Number::Small(start), span),
                advancing => turn.felts[&advancing],
            },
            Source::Signal(leaf) => {
                let ((array, indices), felt) = (self.element(leaf, turn, span), self.writer.felt);
                array::Read::build(&mut self.here(span), array, &indices, felt).result(self.ir)
            }
        }
    }

    fn element(&mut self, leaf: LeafRef, turn: &mut Turn<'_>, span: Span) -> (Value, Vec<Value>) {
        let dims = &self.circuit.leaves_of(leaf.child)[leaf.position].dims;
        (self.leaf(leaf, span), dims.iter().map(|_| self.next_index(turn, span)).collect())
    }

    fn next_index(&mut self, turn: &mut Turn<'_>, span: Span) -> Value {
        let progression @ Progression { start, stride } = turn.number();
        if stride == 0 {
            return self.index(start as u32);
        }
        *turn.indices.entry(progression).or_insert_with(|| {
            let mut offset = turn.counter;
            if stride.abs() != 1 {
                let factor = self.index(stride.unsigned_abs() as u32);
                offset =
                    arith::MulI::build(&mut self.here(span), offset, factor, None).result(self.ir);
            }
            let base = self.index(start as u32);
            match (start, stride) {
                (0, _) => offset,
                (_, ..0) => {
                    arith::SubI::build(&mut self.here(span), base, offset, None).result(self.ir)
                }
                _ => arith::AddI::build(&mut self.here(span), base, offset, None).result(self.ir),
            }
        })
    }
}

impl Turn<'_> {
    fn number(&mut self) -> Progression {
        *self.numbers.next().expect("each source has its numbers")
    }

    fn result(&self, step: usize) -> Value {
        self.results[step].expect("a step that is used has a result")
    }
}
