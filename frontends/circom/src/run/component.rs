//! Subcomponents: creating them, feeding them and running them.

use std::rc::Rc;

use cranelift_entity::packed_option::ReservedValue;
use llzk_ir::{Name, Span};

use super::choices::Assignable;
use super::instance::InstanceKey;
use super::place::{Found, Step, Steps, UnknownIndex, WireRef, field_names};
use super::signal::Unassigned;
use super::{Machine, NODE_STEPS};
use crate::circuit::{self, Child, ChildId, Group, GroupId, Instance};
use crate::layout::{self, Dims, Shape};
use crate::syntax::{
    Anonymous, Arrow, Call, ComponentSlot, Expr, Form, Role, Target, require_equal_tuples,
};
use crate::tags::FieldPath;
use crate::tape::{Degree, Node, Op};
use crate::value::{Number, Scalar, Value};
use crate::{Result, refuse, refuse_with_note};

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

impl Machine<'_> {
    pub(super) fn declare_group(
        &mut self,
        slot: ComponentSlot,
        name: Name,
        sizes: &[Expr],
        span: Span,
    ) -> Result<()> {
        self.now.control.require_certain(span, "the declaration of a component")?;
        let dims = self.dims(sizes)?;
        self.allocate(Shape::array(&dims).extent(), span)?;
        self.add_group(slot, name, dims, span);
        Ok(())
    }

    fn add_group(&mut self, slot: ComponentSlot, name: Name, dims: Dims, span: Span) -> GroupId {
        let wanted = self.ir[name].to_owned();
        let name = self.now.circuit.members.claim(self.ir, &wanted);
        let children = vec![None.into(); layout::count(&dims)];
        let group = self.now.circuit.groups.push(Group { name, span, dims, children });
        self.now.groups[slot] = group.into();
        group
    }

    pub(super) fn group(&self, slot: ComponentSlot) -> GroupId {
        self.now.groups[slot].expect("a name is declared before it is used")
    }

    pub(super) fn child_name(&self, child: ChildId) -> String {
        let Child { group, position, .. } = self.now.circuit.children[child];
        self.now.circuit.child_name(self.ir, group, position as usize)
    }

    pub(super) fn instantiate(
        &mut self,
        slot: ComponentSlot,
        indices: &[Expr],
        call: &Call,
        span: Span,
    ) -> Result<()> {
        self.now.control.require_certain(span, "the creation of a component")?;
        let steps: Steps = self.indices(indices)?.into_iter().map(Step::Index).collect();
        let group = self.group(slot);
        let Found::Exactly((position, _)) = self.find_element(group, &steps, span)? else {
            return refuse(span, "which component is created cannot depend on a signal");
        };
        if let Some(earlier) = self.now.circuit.groups[group].children[position].expand() {
            let message = format!("`{}` is assigned twice", self.child_name(earlier));
            return refuse_with_note(
                span,
                message,
                self.now.circuit.children[earlier].span,
                "it is first assigned here",
            );
        }
        self.create(group, position, call).map(drop)
    }

    fn create(&mut self, group: GroupId, position: usize, call: &Call) -> Result<ChildId> {
        let (key, span) = (self.instance_key(call)?, call.span);
        let circuit = &mut self.now.circuit;
        let inputs = circuit.tape.vacant_list(0);
        let child = circuit.children.push(Child {
            group,
            position: position as u32,
            span,
            instance: None,
            inputs,
            unassigned: 0,
            outputs: None.into(),
        });
        circuit.groups[group].children[position] = child.into();
        if self.has_tagged_ports(call.callee) {
            self.now
                .pending
                .insert(child, Pending { key, assignments: Vec::new(), assigned: Vec::new() });
        } else {
            self.give_instance(child, key)?;
        }
        Ok(child)
    }

    fn give_instance(&mut self, id: ChildId, key: InstanceKey) -> Result<()> {
        let span = self.now.circuit.children[id].span;
        let instance = self.instance(key, span, |machine| machine.child_name(id))?;
        let cells = instance.inputs.cells;
        self.spend(NODE_STEPS * 2 + super::CELL_STEPS * cells as u64, span)?;
        let circuit = &mut self.now.circuit;
        let child = &mut circuit.children[id];
        (child.inputs, child.unassigned, child.instance) =
            (circuit.tape.vacant_list(cells), cells as u32, Some(instance));
        if cells == 0 { self.run_child(id) } else { Ok(()) }
    }

    /// Makes sure that a child has its instance.
    #[inline]
    pub(super) fn settle(&mut self, child: ChildId, span: Span) -> Result<()> {
        if self.now.circuit.children[child].instance.is_some() {
            Ok(())
        } else {
            self.settle_pending(child, span)
        }
    }

    fn settle_pending(&mut self, child: ChildId, span: Span) -> Result<()> {
        if !self.now.loops.is_empty() {
            return self
                .now
                .control
                .require_certain(span, "the first use of a component with tagged inputs");
        }
        let Pending { mut key, assignments, .. } =
            self.now.pending.remove(&child).expect("it has no instance");
        key.input_tags = self.tag_values(&assignments);
        // The assignments were made outside the conditions that may be around this use.
        let suspended =
            (std::mem::take(&mut self.now.control), std::mem::take(&mut self.now.ready));
        self.give_instance(child, key)?;
        for Assignment { steps, value, arrow, span } in assignments {
            self.write_port(child, &steps, &value, arrow, span)?;
        }
        (self.now.control, self.now.ready) = suspended;
        Ok(())
    }

    /// Assigns part of the input that `steps` start with, unless an index is unknown.
    pub(super) fn write_port(
        &mut self,
        child: ChildId,
        steps: &[Step],
        value: &Value,
        arrow: Arrow,
        span: Span,
    ) -> Result<Option<UnknownIndex>> {
        let is_known = |step: &Step| !matches!(step, Step::Index(Scalar::Unknown(_)));
        if self.now.circuit.children[child].instance.is_none()
            && self.now.control.is_certain()
            && steps.iter().all(is_known)
        {
            let assignment = Assignment { steps: steps.into(), value: value.clone(), arrow, span };
            self.spend(NODE_STEPS * 2, span)?;
            self.check_required_tags(self.now.pending[&child].key.template, &assignment)?;
            let pending = self.now.pending.get_mut(&child).expect("it has no instance");
            pending.assignments.push(assignment);
            let path = field_names(steps).collect();
            if !pending.assigned.contains(&path) {
                pending.assigned.push(path);
                // Left any longer, it might first be read in a loop on a signal, where it cannot run.
                let Pending { key, assigned, .. } = &self.now.pending[&child];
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
        let entry =
            self.now.circuit.children[id].inputs.range().start + self.wire(wire).start + offset;
        let earlier = Some(self.tape().lists[entry]).filter(|node| !node.is_reserved_value());
        if arrow == Arrow::Unconstrained {
            let cell = match self.now.hints.get(&entry) {
                Some(&cell) => cell,
                None if earlier.is_some() => {
                    return self.assigned_twice((wire, offset), span, None);
                }
                None => self.add_hint(id, entry, wire, offset, span)?,
            };
            value = self.write_cell(cell, value, arrow, span, (wire, offset))?;
            if let Some(innermost) = self.now.loops.last_mut() {
                innermost.inputs.push(entry);
            }
        } else if earlier.is_some() {
            return self.assigned_twice((wire, offset), span, None);
        }
        self.tape().lists[entry] = value;
        self.now.choices.note_write(Assignable::Input(entry));
        if earlier.is_some() {
            return Ok(());
        }
        let child = &mut self.now.circuit.children[id];
        child.unassigned -= 1;
        if child.unassigned == 0 {
            self.now.ready.push(id);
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
        let name =
            format!("{}.{}${offset}", self.child_name(child), &self.ir[self.wire(wire).name]);
        let name = self.ir.name(&name);
        let hint = self.add_wire(name, Role::Intermediate, Shape::default(), span);
        let cell = self.now.circuit.wires[hint].start;
        self.now.hints.insert(entry, cell);
        Ok(cell)
    }

    /// Runs the children that have all their inputs, unless another branch may yet assign them.
    pub(super) fn run_ready_children(&mut self) -> Result<()> {
        if self.now.control.is_certain() {
            for position in 0..self.now.ready.len() {
                self.run_child(self.now.ready[position])?;
            }
            self.now.ready.clear();
        }
        Ok(())
    }

    fn run_child(&mut self, id: ChildId) -> Result<()> {
        let circuit = &mut self.now.circuit;
        let (child, tape) = (&mut circuit.children[id], &mut circuit.tape);
        let span = child.span;
        tape.push(Op::Run(id, child.inputs), span);
        child.outputs = tape.next_node().into();
        for cell in 0..child.instance().outputs.cells as u32 {
            tape.push_with_degree(Op::Output { child: id, cell }, span, Degree::Linear);
        }
        self.spend(0, span)
    }

    /// The name of a child's first input that has no value.
    fn unassigned_input(&self, id: ChildId) -> Option<String> {
        let child = &self.now.circuit.children[id];
        let cell = self.now.circuit.tape[child.inputs]
            .iter()
            .position(ReservedValue::is_reserved_value)?;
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
    pub(super) fn finish_children(&mut self) -> Result<()> {
        for child in self.now.circuit.children.keys() {
            let span = self.now.circuit.children[child].span;
            self.settle(child, span)?;
            if self.now.circuit.children[child].unassigned > 0 {
                let input = self.unassigned_input(child).unwrap_or_default();
                return refuse(span, format!("the input `{input}` is never assigned"));
            }
        }
        Ok(())
    }

    pub(super) fn sole_output(&mut self, anonymous: &Anonymous) -> Result<Value> {
        let child = self.anonymous(anonymous)?;
        self.require_count(&anonymous.call, "outputs", self.output_count(child), 1)?;
        self.output(child, 0, anonymous.call.span)
    }

    /// As in circom, the anonymous components run before anything is assigned.
    pub(super) fn unpack(
        &mut self,
        targets: &[Target],
        sources: &[Expr],
        span: Span,
    ) -> Result<()> {
        enum Element<'a> {
            Expr(&'a Expr),
            Output { child: ChildId, position: usize },
        }
        let mut elements = Vec::new();
        for source in sources {
            let Form::Anonymous(anonymous) = &source.form else {
                elements.push(Element::Expr(source));
                continue;
            };
            let child = self.anonymous(anonymous)?;
            let outputs = self.output_count(child);
            if sources.len() == 1 {
                self.require_count(&anonymous.call, "outputs", outputs, targets.len())?;
            }
            elements.extend((0..outputs).map(|position| Element::Output { child, position }));
        }
        require_equal_tuples(targets.len(), elements.len(), span)?;
        targets.iter().zip(elements).try_for_each(|(target, element)| {
            let value = match element {
                Element::Expr(source) => self.value_for(target, source)?,
                Element::Output { child, position } => self.output(child, position, span)?,
            };
            self.assign(target, value, span)
        })
    }

    fn output_count(&self, child: ChildId) -> usize {
        self.now.circuit.children[child].instance().outputs.wires.len()
    }

    fn output(&mut self, child: ChildId, position: usize, span: Span) -> Result<Value> {
        self.read_wire(WireRef::Output(child, position), Unassigned::Refused, span)
    }

    /// Creates and runs an anonymous component.
    fn anonymous(&mut self, anonymous: &Anonymous) -> Result<ChildId> {
        let Anonymous { call, inputs, .. } = anonymous;
        let span = call.span;
        self.now.control.require_certain(span, "an anonymous component")?;
        let (group, position) = self.anonymous_element(anonymous)?;
        let child = self.create(group, position, call)?;
        let instance: Option<Rc<Instance>> = self.now.circuit.children[child].instance.clone();
        let ports = &self.definition(call.callee).ports;
        let expected = instance.as_ref().map_or(ports.len(), |it| it.inputs.wires.len());
        self.require_count(call, "inputs", expected, inputs.len())?;
        for (position, (name, source)) in inputs.iter().enumerate() {
            let declared = || {
                instance
                    .as_ref()
                    .map_or_else(|| ports[position].name, |it| it.inputs.wires[position].name)
            };
            let value = self.value(source)?;
            self.write_port(
                child,
                &[Step::Field(name.unwrap_or_else(declared))],
                &value,
                Arrow::Constrained,
                source.span,
            )?;
        }
        self.settle(child, span)?;
        Ok(child)
    }

    fn require_count(&self, call: &Call, what: &str, declared: usize, used: usize) -> Result<()> {
        if declared == used {
            return Ok(());
        }
        let template = &self.ir[call.callee];
        refuse(call.span, format!("the number of {what} of `{template}` is {declared}, not {used}"))
    }

    /// In a loop, an anonymous component is an array with an element for each iteration.
    fn anonymous_element(&mut self, anonymous: &Anonymous) -> Result<(GroupId, usize)> {
        let Anonymous { slot, name, counter, call, .. } = anonymous;
        let group = self.now.groups[*slot]
            .expand()
            .unwrap_or_else(|| self.add_group(*slot, *name, Dims::new(), call.span));
        let Some(&Value::Scalar(Scalar::Known(Number::Small(iteration)))) =
            counter.map(|it| &self.slot(it).value)
        else {
            return Ok((group, 0));
        };
        let (position, known) = (iteration as usize, self.now.circuit.groups[group].children.len());
        self.allocate((position + 1).saturating_sub(known) as u64, call.span)?;
        let Group { dims, children, .. } = &mut self.now.circuit.groups[group];
        *dims = Dims::from_slice(&[position as u32 + 1]);
        children.resize(position + 1, None.into());
        Ok((group, position))
    }
}
