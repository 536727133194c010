//! Declaring, reading, assigning and constraining signals.

use std::rc::Rc;

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::{PackedOption, ReservedValue};
use llzk_dialects::boolean::Predicate;
use llzk_ir::{Diagnostic, Name, Span};

use super::Recorder;
use super::choices::{Assignable, Choice};
use super::place::{Found, Selection, Step, UnknownIndex, WireRef};
use super::tagging::InputRead;
use crate::budget::NODE_STEPS;
use crate::circuit::{Constraint, Leaf, Wire};
use crate::layout::{Dims, Part, Shape};
use crate::operators::Operations;
use crate::syntax::{Arrow, Role, Root, SignalDeclaration};
use crate::tape::{Degree, Node, Op};
use crate::value::{Scalar, Truth, Value, small};
use crate::{Result, layout, mistakes, refuse, refuse_with_note};

/// What reading a signal that has no value yet gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unassigned {
    Refused,
    /// An index that depends on a signal may never select it. The value is for this choice.
    Zero(Option<Choice>),
    /// The same, in a loop on a signal whose earlier iterations may have assigned it.
    Carried,
}

impl Recorder<'_, '_> {
    pub fn declare_signal(
        &mut self,
        declaration: &SignalDeclaration,
        shape: Shape,
        span: Span,
    ) -> Result<()> {
        let SignalDeclaration { slot, name, role, tags, .. } = declaration;
        self.allocate(shape.extent(), span)?;
        // Inputs get their nodes now, and each leaf of a bus becomes a member with a name.
        let steps_each = match (&shape.bus, role) {
            (Some(_), _) => 4 * NODE_STEPS,
            (None, Role::Input) => NODE_STEPS,
            (None, _) => NODE_STEPS / 2,
        };
        self.spend(shape.extent() * steps_each, span)?;
        let wire = self.add_wire(*name, *role, shape, span);
        self.signals[*slot] = wire;
        self.declare_tags(wire, tags);
        Ok(())
    }

    pub(super) fn add_wire(&mut self, name: Name, role: Role, shape: Shape, span: Span) -> usize {
        let (ir, circuit) = (&mut *self.elaborator.ir, &mut self.circuit);
        let member = circuit.claim(ir, name);
        let mut leaves = Vec::new();
        shape.leaves(ir, &ir[member], &mut |name, dims| {
            leaves.push((name.to_owned(), Dims::from(dims)))
        });
        let start = circuit.cells.len();
        for (name, dims) in leaves {
            let (name, ty, start) =
                (ir.name(&name), self.elaborator.writer.ty(ir, &dims), circuit.cells.len());
            circuit.cells.extend((start..start + layout::count(&dims)).map(|cell| {
                let input = || {
                    circuit.tape.push_with_degree(
                        Op::Input { cell: cell as u32 },
                        span,
                        Degree::Linear,
                    )
                };
                PackedOption::from((role == Role::Input).then(input))
            }));
            circuit.leaves.push(Leaf {
                name,
                span,
                role,
                dims,
                ty,
                start,
                is_public: role == Role::Output,
            });
        }
        circuit.wires.push(Wire {
            name,
            span,
            role,
            shape: Rc::new(shape),
            start,
            tags: Default::default(),
            is_argument: false,
        });
        circuit.wires.len() - 1
    }

    pub fn read_steps(
        &mut self,
        root: Root,
        steps: &mut [Step],
        unassigned: Unassigned,
        span: Span,
    ) -> Result<Value> {
        let unknown = match self.find_wire(root, steps, span)? {
            Found::Depending(unknown) => unknown,
            Found::Nowhere => return self.stand_in(root, steps, span),
            Found::Exactly((wire, taken)) => {
                let shape = Rc::clone(&self.wire(wire).shape);
                match self.select(&shape, &steps[taken..], span)? {
                    Found::Depending(unknown) => unknown,
                    Found::Nowhere => return self.stand_in(root, steps, span),
                    Found::Exactly(Selection { tag: Some(tag), fields, .. }) => {
                        return self.read_tag(wire, &fields, tag, span);
                    }
                    Found::Exactly(at) => {
                        return self.read_cells(wire, at.offset, at.part, unassigned, span);
                    }
                }
            }
        };
        let choices = self.choices(root, steps, &unknown, span)?;
        self.part_of(&choices, &[Scalar::Unknown(unknown.index)], span)
    }

    /// Zeros, in the shape that a path would have if its indices were in range.
    #[cold]
    fn stand_in(&mut self, root: Root, steps: &[Step], span: Span) -> Result<Value> {
        let shape = self.nominal_part(root, steps).map(Part::to_shape);
        self.zeros(shape.unwrap_or_default(), span)
    }

    pub fn read_wire(
        &mut self,
        wire: WireRef,
        unassigned: Unassigned,
        span: Span,
    ) -> Result<Value> {
        let shape = Rc::clone(&self.wire(wire).shape);
        self.read_cells(wire, 0, shape.part(), unassigned, span)
    }

    #[inline]
    fn read_cells(
        &mut self,
        wire: WireRef,
        offset: usize,
        part: Part<'_>,
        unassigned: Unassigned,
        span: Span,
    ) -> Result<Value> {
        if part.is_scalar() {
            return self.read_cell(wire, offset, unassigned, span).map(Value::from);
        }
        self.allocate(part.cells() as u64, span)?;
        let cells = (offset..offset + part.cells())
            .map(|cell| self.read_cell(wire, cell, unassigned, span));
        Ok(Value::new(part.to_shape(), cells.collect::<Result<_>>()?))
    }

    fn read_cell(
        &mut self,
        wire: WireRef,
        offset: usize,
        unassigned: Unassigned,
        span: Span,
    ) -> Result<Scalar> {
        let cell = self.wire(wire).start + offset;
        if let Unassigned::Zero(Some(choice)) = unassigned
            && let Some(signal) = self.assignable(wire, cell)
        {
            self.choices.note_read(signal, choice);
        }
        let circuit = &mut self.circuit;
        let node = match wire {
            WireRef::Own(_) => circuit.cells[cell].expand(),
            WireRef::Output(child, _) => match circuit.children[child].outputs.expand() {
                Some(first) => Some(Node::new(first.index() + cell)),
                None => return self.not_run(child, span),
            },
            WireRef::Input(child, _) => Some(circuit.tape[circuit.children[child].inputs][cell])
                .filter(|node| !node.is_reserved_value()),
        };
        Ok(Scalar::Unknown(match (node, wire, unassigned) {
            // Only another branch has assigned it, so this loop still may.
            (Some(node), ..)
                if !self.loops.is_empty()
                    && let Op::Signal { cell, .. } = self.circuit.tape[node]
                    && self.control.excludes(node) =>
            {
                self.value_so_far(cell as usize, span)
            }
            (Some(node), WireRef::Input(child, _), _) => {
                // It is a signal, so it is linear whatever it was assigned.
                let read = self.tape().push_with_degree(Op::Alias(node), span, Degree::Linear);
                if self.program.has_tags {
                    self.input_reads.insert(read, InputRead { child, cell });
                }
                read
            }
            (Some(node), ..) => node,
            (None, _, Unassigned::Zero(_)) => return Ok(Scalar::ZERO),
            (None, WireRef::Own(_), Unassigned::Carried) => self.value_so_far(cell, span),
            (None, ..) => {
                let name = self.signal_name(wire, offset);
                return refuse(span, format!("`{name}` is used before it is assigned"));
            }
        }))
    }

    /// `None` for a signal that this template cannot change.
    fn assignable(&self, wire: WireRef, cell: usize) -> Option<Assignable> {
        match wire {
            WireRef::Own(_) => {
                (self.wire(wire).role != Role::Input).then_some(Assignable::Cell(cell))
            }
            WireRef::Input(child, _) => {
                Some(Assignable::Input(self.circuit.children[child].inputs.range().start + cell))
            }
            WireRef::Output(..) => None,
        }
    }

    pub fn write_place(
        &mut self,
        root: Root,
        steps: &mut [Step],
        value: &Value,
        arrow: Arrow,
        span: Span,
    ) -> Result<()> {
        if arrow == Arrow::Constrained {
            self.control.require_certain(span, "a constraint")?;
        }
        let unknown = match root {
            Root::Signal(slot) => {
                self.write_wire(WireRef::Own(self.signals[slot]), steps, value, arrow, span)?
            }
            Root::Component(slot) => match self.find_child(self.group(slot), steps, span)? {
                Found::Exactly((child, taken)) => {
                    self.write_port(child, &steps[taken..], value, arrow, span)?
                }
                Found::Depending(unknown) => Some(unknown),
                Found::Nowhere => None,
            },
        };
        let Some(unknown) = unknown else { return Ok(()) };
        if arrow == Arrow::Constrained {
            return refuse(span, "the constraint is not quadratic: an index depends on a signal");
        }
        let index = Scalar::Unknown(unknown.index);
        let in_range = self.tape().compare(Predicate::Lt, &index, &small(unknown.size), span);
        self.assert_at_witness_time(Truth::Unknown(in_range), "the index is out of range", span);
        for position in 0..unknown.size {
            self.spend(1, span)?;
            unknown.assume(steps, position);
            let chosen =
                Truth::Unknown(self.tape().compare(Predicate::Eq, &index, &small(position), span));
            let outside = self.assume(chosen, span);
            llzk_ir::stack::grow(|| self.write_place(root, steps, value, arrow, span))?;
            self.control.leave(outside);
        }
        unknown.restore(steps);
        self.run_ready_children()
    }

    /// Assigns part of a wire, unless an index is unknown.
    pub(super) fn write_wire(
        &mut self,
        wire: WireRef,
        steps: &[Step],
        value: &Value,
        arrow: Arrow,
        span: Span,
    ) -> Result<Option<UnknownIndex>> {
        self.require_assignable(wire, span)?;
        let shape = Rc::clone(&self.wire(wire).shape);
        let at = match self.select(&shape, steps, span)? {
            Found::Exactly(at) => at,
            Found::Depending(unknown) => return Ok(Some(unknown)),
            Found::Nowhere => return Ok(None),
        };
        if let Some(tag) = at.tag {
            return refuse(
                span,
                format!("there is no field `{}` here; a tag takes `=`", &self.elaborator.ir[tag]),
            );
        }
        if at.part != value.part() {
            return mistakes::mismatch(self.elaborator.ir, at.part, value.part(), span);
        }
        let cells = self.cells(value, span)?;
        self.write_run(wire, at.offset, at.fields.len(), &cells, arrow, span).map(|()| None)
    }

    /// Assigns consecutive cells of a wire, whose path has `depth` fields.
    pub(super) fn write_run(
        &mut self,
        wire: WireRef,
        start: usize,
        depth: usize,
        cells: &[Scalar],
        arrow: Arrow,
        span: Span,
    ) -> Result<()> {
        for (offset, cell) in (start..).zip(cells) {
            let node = self.tape().node(cell, span);
            if arrow == Arrow::Constrained && self.tape().degree(node) == Degree::Other {
                self.not_quadratic(node, span)?;
            }
            if self.program.has_tags {
                self.pass_tags(
                    wire,
                    offset,
                    depth,
                    Some(node).filter(|_| arrow == Arrow::Constrained),
                    span,
                )?;
            }
            match wire {
                WireRef::Input(child, _) => {
                    self.write_input(child, wire, offset, node, arrow, span)?
                }
                _ => drop(self.write_cell(
                    self.wire(wire).start + offset,
                    node,
                    arrow,
                    span,
                    (wire, offset),
                )?),
            }
        }
        Ok(())
    }

    /// Assigns one of this circuit's cells, which errors call `known_as`. Gives the signal.
    pub(super) fn write_cell(
        &mut self,
        cell: usize,
        mut value: Node,
        arrow: Arrow,
        span: Span,
        known_as: (WireRef, usize),
    ) -> Result<Node> {
        let earlier = self.circuit.cells[cell].expand();
        if let Some(earlier) = earlier.filter(|&earlier| !self.control.excludes(earlier)) {
            return self.assigned_twice(known_as, span, Some(earlier));
        }
        if let Truth::Unknown(live) = self.control.live {
            let otherwise = self.value_so_far(cell, span);
            value = self.tape().select(live, value, otherwise, span);
        } else if !self.loops.is_empty() {
            self.control.require_certain(span, "a repeated assignment to a signal")?;
        }
        Ok(self.set_cell(cell, value, arrow, span))
    }

    #[cold]
    pub(super) fn assigned_twice<T>(
        &mut self,
        (wire, offset): (WireRef, usize),
        span: Span,
        earlier: Option<Node>,
    ) -> Result<T> {
        let message = format!("`{}` is assigned twice", self.signal_name(wire, offset));
        match earlier {
            Some(earlier) => refuse_with_note(
                span,
                message,
                self.tape().span(earlier),
                "it is first assigned here",
            ),
            None => refuse(span, message),
        }
    }

    pub fn constrain(&mut self, lhs: &Value, rhs: &Value, span: Span) -> Result<()> {
        if lhs.part() != rhs.part() {
            return mistakes::mismatch(self.elaborator.ir, lhs.part(), rhs.part(), span);
        }
        let (lhs, rhs) = (self.cells(lhs, span)?, self.cells(rhs, span)?);
        for (a, b) in lhs.iter().zip(rhs.iter()) {
            if matches!(a, Scalar::Known(_)) && a == b {
                continue;
            }
            self.spend(NODE_STEPS, span)?;
            let tape = self.tape();
            let sides = [tape.node(a, span), tape.node(b, span)];
            let [left, right] = sides.map(|side| tape.degree(side));
            if left.sum(right) == Degree::Other {
                self.not_quadratic(sides[usize::from(right > left)], span)?;
            }
            self.circuit.constraints.push(Constraint { span, sides });
        }
        Ok(())
    }

    /// Also points at the operation where `node` stopped being quadratic. Nothing that a constraint
    /// uses has been kept as code, so that is not the cause.
    #[cold]
    fn not_quadratic(&mut self, mut node: Node, span: Span) -> Result<()> {
        const MESSAGE: &str =
            "the constraint is not quadratic: it must have the form `a * b + c`, with linear parts";
        if self.elaborator.has_error_at(span) {
            return Ok(());
        }
        let tape = &self.circuit.tape;
        let is_other = |node: &Node| tape.degree(*node) == Degree::Other;
        while let Some(cause) = match tape[node] {
            Op::Alias(a) | Op::Neg(a) => Some(a).filter(is_other),
            Op::Felt(_, a, b) => [a, b].into_iter().find(is_other),
            _ => None,
        } {
            node = cause;
        }
        let cause = tape.span(node);
        let mut error = Diagnostic::error(span, MESSAGE);
        if is_other(&node) && !(span.start..span.end).contains(&cause.start) {
            error = error.note(cause, "it depends on this, which is not");
        }
        self.elaborator.report(error)
    }
}
