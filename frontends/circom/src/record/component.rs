//! Subcomponents: creating them, feeding them and running them.

use cranelift_entity::packed_option::ReservedValue;
use llzk_ir::{Ir, Name, Span};

use super::Recorder;
use super::choices::Assignable;
use super::place::{Step, Steps, UnknownIndex, WireRef, field_names};
use crate::budget::{CELL_STEPS, NODE_STEPS};
use crate::circuit::{Child, ChildId, Group, GroupId};
use crate::elaborate::InstanceKey;
use crate::layout::{Dims, Shape};
use crate::syntax::{Arrow, ComponentSlot, Role};
use crate::tags::FieldPath;
use crate::tape::{Degree, Node, Op};
use crate::value::{Scalar, Value};
use crate::{Result, circuit, layout, refuse};

/// A child with tagged inputs. Which instance it is depends on the values of the tags, so the
/// assignments to it wait until each tagged input has had one, something is read from it, or the
/// template ends.
pub struct Pending {
    key: InstanceKey,
    assignments: Vec<Assignment>,
    /// The inputs, and fields of inputs, that the assignments go to.
    assigned: Vec<FieldPath>,
}

pub struct Assignment {
    pub steps: Steps,
    pub value: Value,
    pub arrow: Arrow,
    pub span: Span,
}

impl Recorder<'_, '_> {
    pub fn add_group(
        &mut self,
        slot: ComponentSlot,
        name: Name,
        dims: Dims,
        span: Span,
    ) -> GroupId {
        let name = self.circuit.claim(self.elaborator.ir, name);
        let children = vec![None.into(); layout::count(&dims)];
        let group = self.circuit.groups.push(Group { name, span, dims, children });
        self.groups[slot] = group.into();
        group
    }

    pub fn group(&self, slot: ComponentSlot) -> GroupId {
        self.groups[slot].expect("a name is declared before it is used")
    }

    pub fn child_name(&self, child: ChildId) -> String {
        let Child { group, position, .. } = self.circuit.children[child];
        self.circuit.child_name(self.elaborator.ir, group, position as usize)
    }

    pub fn create(
        &mut self,
        group: GroupId,
        position: usize,
        key: InstanceKey,
        span: Span,
    ) -> Result<ChildId> {
        let circuit = &mut self.circuit;
        let inputs = circuit.tape.vacant_list(0);
        let child = circuit.children.push(Child {
            group,
            position: position as u32,
            span,
            instance: None,
            inputs,
            unassigned: 0,
            outputs: None.into(),
            is_discarded: false,
        });
        circuit.groups[group].children[position] = child.into();
        if self.has_tagged_ports(key.template) {
            self.pending
                .insert(child, Pending { key, assignments: Vec::new(), assigned: Vec::new() });
        } else {
            self.give_instance(child, key)?;
        }
        Ok(child)
    }

    fn give_instance(&mut self, id: ChildId, key: InstanceKey) -> Result<()> {
        let span = self.circuit.children[id].span;
        let (circuit, Child { group, position, .. }) = (&self.circuit, &self.circuit.children[id]);
        let name = |ir: &Ir| circuit.child_name(ir, *group, *position as usize);
        let instance = self
            .elaborator
            .instance(key, span, name)
            .inspect_err(|_| self.is_refusal_final = true)?;
        let cells = instance.inputs.cells;
        self.spend(NODE_STEPS * 2 + CELL_STEPS * cells as u64, span)?;
        let circuit = &mut self.circuit;
        let child = &mut circuit.children[id];
        (child.inputs, child.unassigned, child.instance) =
            (circuit.tape.vacant_list(cells), cells as u32, Some(instance));
        if cells == 0 { self.run_child(id) } else { Ok(()) }
    }

    /// Makes sure that a child has its instance.
    #[inline]
    pub fn settle(&mut self, child: ChildId, span: Span) -> Result<()> {
        if self.circuit.children[child].instance.is_some() {
            Ok(())
        } else {
            self.settle_pending(child, span)
        }
    }

    fn settle_pending(&mut self, child: ChildId, span: Span) -> Result<()> {
        if !self.loops.is_empty() {
            return self
                .control
                .require_certain(span, "the first use of a component with tagged inputs");
        }
        let Pending { mut key, assignments, .. } =
            self.pending.remove(&child).expect("it has no instance");
        key.input_tags = self.tag_values(&assignments);
        // The assignments were made outside the conditions that may be around this use.
        let suspended = (std::mem::take(&mut self.control), std::mem::take(&mut self.ready));
        self.give_instance(child, key)?;
        for Assignment { steps, value, arrow, span } in assignments {
            self.write_port(child, &steps, &value, arrow, span)?;
        }
        (self.control, self.ready) = suspended;
        Ok(())
    }

    /// Assigns part of the input that `steps` start with, unless an index is unknown.
    pub fn write_port(
        &mut self,
        child: ChildId,
        steps: &[Step],
        value: &Value,
        arrow: Arrow,
        span: Span,
    ) -> Result<Option<UnknownIndex>> {
        let is_known = |step: &Step| !matches!(step, Step::Index(Scalar::Unknown(_)));
        if self.circuit.children[child].instance.is_none()
            && self.control.is_certain()
            && steps.iter().all(is_known)
        {
            let assignment = Assignment { steps: steps.into(), value: value.clone(), arrow, span };
            self.spend(NODE_STEPS * 2, span)?;
            self.check_required_tags(self.pending[&child].key.template, &assignment)?;
            let pending = self.pending.get_mut(&child).expect("it has no instance");
            pending.assignments.push(assignment);
            let path = field_names(steps).collect();
            if !pending.assigned.contains(&path) {
                pending.assigned.push(path);
                // Left any longer, it might first be read in a loop on a signal, where it cannot run.
                let Pending { key, assigned, .. } = &self.pending[&child];
                if !self.awaits_tags(key.template, &[], assigned) {
                    self.settle(child, span)?;
                }
            }
            return Ok(None);
        }
        let wire = self.port(child, steps, span)?;
        self.write_wire(wire, &steps[1..], value, arrow, span)
    }

    pub(super) fn write_input(
        &mut self,
        id: ChildId,
        wire: WireRef,
        offset: usize,
        mut value: Node,
        arrow: Arrow,
        span: Span,
    ) -> Result<()> {
        let entry = self.circuit.children[id].inputs.range().start + self.wire(wire).start + offset;
        let earlier = Some(self.tape().lists[entry]).filter(|node| !node.is_reserved_value());
        if arrow == Arrow::Unconstrained {
            let cell = match self.hints.get(&entry) {
                Some(&cell) => cell,
                None if earlier.is_some() => {
                    return self.assigned_twice((wire, offset), span, None);
                }
                None => self.add_hint(id, entry, wire, offset, span)?,
            };
            value = self.write_cell(cell, value, arrow, span, (wire, offset))?;
            if let Some(innermost) = self.loops.last_mut() {
                innermost.inputs.push(entry);
            }
        } else if earlier.is_some() {
            return self.assigned_twice((wire, offset), span, None);
        }
        self.tape().lists[entry] = value;
        self.choices.note_write(Assignable::Input(entry));
        if earlier.is_some() {
            return Ok(());
        }
        let child = &mut self.circuit.children[id];
        child.unassigned -= 1;
        if child.unassigned == 0 {
            self.ready.push(id);
            self.run_ready_children()?;
        }
        Ok(())
    }

    /// An argument is constrained to its value, so an input assigned with `<--` gets a free signal
    /// of this circuit in between. Gives its cell.
    fn add_hint(
        &mut self,
        child: ChildId,
        entry: usize,
        wire: WireRef,
        offset: usize,
        span: Span,
    ) -> Result<usize> {
        self.spend(NODE_STEPS * 8, span)?;
        let Child { group, position, .. } = self.circuit.children[child];
        let (ir, Group { name, dims, .. }) = (&self.elaborator.ir, &self.circuit.groups[group]);
        let member = layout::subscripted(&ir[*name], &layout::indices(dims, position as usize));
        let name = format!("{member}.{}${offset}", &ir[self.wire(wire).name]);
        let name = self.elaborator.ir.name(&name);
        self.circuit.renamed.insert(name, self.signal_name(wire, offset));
        let hint = self.add_wire(name, Role::Intermediate, Shape::default(), span);
        self.circuit.wires[hint].is_argument = true;
        let cell = self.circuit.wires[hint].start;
        self.hints.insert(entry, cell);
        Ok(cell)
    }

    /// Runs the children that have all their inputs, unless another branch may yet assign them.
    pub fn run_ready_children(&mut self) -> Result<()> {
        if self.control.is_certain() {
            for position in 0..self.ready.len() {
                self.run_child(self.ready[position])?;
            }
            self.ready.clear();
        }
        Ok(())
    }

    fn run_child(&mut self, id: ChildId) -> Result<()> {
        let circuit = &mut self.circuit;
        let (child, tape) = (&mut circuit.children[id], &mut circuit.tape);
        let span = child.span;
        tape.push(Op::Run(id, child.inputs), span);
        child.outputs = tape.next_node().into();
        for cell in 0..child.instance().outputs.cells as u32 {
            tape.push_with_degree(Op::Output { child: id, cell }, span, Degree::Linear);
        }
        self.spend(0, span)
    }

    /// Notes the children whose outputs, or copies of them, are in a value that is given to `_`.
    pub fn discard(&mut self, value: &Value) {
        let circuit = &mut self.circuit;
        for cell in value.each().unwrap_or_default() {
            let &Scalar::Unknown(node) = cell else { continue };
            if let Op::Output { child, .. } =
                circuit.tape[circuit.bound_value(node).unwrap_or(node)]
            {
                circuit.children[child].is_discarded = true;
            }
        }
    }

    /// The name of a child's first input that has no value.
    fn unassigned_input(&self, id: ChildId) -> Option<String> {
        let child = &self.circuit.children[id];
        let cell =
            self.circuit.tape[child.inputs].iter().position(ReservedValue::is_reserved_value)?;
        let wires = &child.instance().inputs.wires;
        let at = circuit::wire_at(wires, cell);
        Some(self.signal_name(WireRef::Input(id, at), cell - wires[at].start))
    }

    #[cold]
    pub(super) fn not_run<T>(&self, child: ChildId, span: Span) -> Result<T> {
        let name = self.child_name(child);
        refuse(
            span,
            match self.unassigned_input(child) {
                Some(input) => {
                    format!("an output of `{name}` is used before `{input}` is assigned")
                }
                None => format!(
                    "an output of `{name}` is used inside the condition that assigns its input"
                ),
            },
        )
    }

    /// At the end of a template, every child must have run.
    pub fn finish_children(&mut self) -> Result<()> {
        for child in self.circuit.children.keys() {
            let span = self.circuit.children[child].span;
            self.settle(child, span)?;
            if self.circuit.children[child].unassigned > 0 {
                let input = self.unassigned_input(child).unwrap_or_default();
                return refuse(span, format!("the input `{input}` is never assigned"));
            }
        }
        Ok(())
    }
}
