//! Statements that declare signals and make components.

use std::rc::Rc;

use llzk_ir::{Name, Span};

use super::Executor;
use crate::circuit::{ChildId, Group, GroupId, Instance};
use crate::elaborate::InstanceKey;
use crate::layout::{Dims, Shape};
use crate::record::{Found, Step, Steps, Unassigned, WireRef};
use crate::syntax::{
    Anonymous, Arrow, Call, ComponentSlot, Expr, Form, SignalDeclaration, Target,
    require_equal_tuples,
};
use crate::value::{Number, Scalar, Value};
use crate::{Result, refuse, refuse_with_note};

impl Executor<'_, '_> {
    pub(super) fn signal_declaration(
        &mut self,
        declaration: &SignalDeclaration,
        span: Span,
    ) -> Result<()> {
        self.recorder.control.require_certain(span, "the declaration of a signal")?;
        let dims = self.dims(&declaration.dims)?;
        let bus = declaration.bus.as_ref().map(|call| {
            let arguments = self.known_arguments(call)?;
            self.recorder.elaborator.bus(call, arguments)
        });
        let shape = Shape { dims, bus: bus.transpose()? };
        self.recorder.declare_signal(declaration, shape, span)
    }

    fn known_arguments(&mut self, call: &Call) -> Result<Vec<Value>> {
        let arguments = self.values(&call.arguments)?;
        for (value, expr) in arguments.iter().zip(&call.arguments) {
            if !value.is_known() {
                return refuse(
                    expr.span,
                    "the argument of a template or bus cannot depend on a signal",
                );
            }
            self.recorder.count(crate::layout::count(value.dims()) as u64);
        }
        Ok(arguments)
    }

    pub fn instance_key(&mut self, call: &Call) -> Result<InstanceKey> {
        Ok(InstanceKey {
            template: call.callee,
            arguments: self.known_arguments(call)?,
            input_tags: Vec::new(),
        })
    }

    pub(super) fn declare_group(
        &mut self,
        slot: ComponentSlot,
        name: Name,
        sizes: &[Expr],
        span: Span,
    ) -> Result<()> {
        self.recorder.control.require_certain(span, "the declaration of a component")?;
        let dims = self.dims(sizes)?;
        self.recorder.allocate(Shape::array(&dims).extent(), span)?;
        self.recorder.add_group(slot, name, dims, span);
        Ok(())
    }

    pub(super) fn instantiate(
        &mut self,
        slot: ComponentSlot,
        indices: &[Expr],
        call: &Call,
        span: Span,
    ) -> Result<()> {
        self.recorder.control.require_certain(span, "the creation of a component")?;
        let steps: Steps = self.indices(indices)?.into_iter().map(Step::Index).collect();
        let group = self.recorder.group(slot);
        let Found::Exactly((position, _)) = self.recorder.find_element(group, &steps, span)? else {
            return refuse(span, "which component is created cannot depend on a signal");
        };
        if let Some(earlier) = self.recorder.circuit.groups[group].children[position].expand() {
            let message = format!("`{}` is assigned twice", self.recorder.child_name(earlier));
            return refuse_with_note(
                span,
                message,
                self.recorder.circuit.children[earlier].span,
                "it is first assigned here",
            );
        }
        let key = self.instance_key(call)?;
        self.recorder.create(group, position, key, call.span).map(drop)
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
        self.recorder.circuit.children[child].instance().outputs.wires.len()
    }

    fn output(&mut self, child: ChildId, position: usize, span: Span) -> Result<Value> {
        self.recorder.read_wire(WireRef::Output(child, position), Unassigned::Refused, span)
    }

    /// Creates and runs an anonymous component.
    fn anonymous(&mut self, anonymous: &Anonymous) -> Result<ChildId> {
        let Anonymous { call, inputs, .. } = anonymous;
        let span = call.span;
        self.recorder.control.require_certain(span, "an anonymous component")?;
        let (group, position) = self.anonymous_element(anonymous)?;
        let key = self.instance_key(call)?;
        let child = self.recorder.create(group, position, key, span)?;
        let instance: Option<Rc<Instance>> = self.recorder.circuit.children[child].instance.clone();
        let ports = &self.program.definition(call.callee).ports;
        let expected = instance.as_ref().map_or(ports.len(), |it| it.inputs.wires.len());
        self.require_count(call, "inputs", expected, inputs.len())?;
        for (position, (name, source)) in inputs.iter().enumerate() {
            let declared = || {
                instance
                    .as_ref()
                    .map_or_else(|| ports[position].name, |it| it.inputs.wires[position].name)
            };
            let value = self.value(source)?;
            self.recorder.write_port(
                child,
                &[Step::Field(name.unwrap_or_else(declared))],
                &value,
                Arrow::Constrained,
                source.span,
            )?;
        }
        self.recorder.settle(child, span)?;
        Ok(child)
    }

    fn require_count(&self, call: &Call, what: &str, declared: usize, used: usize) -> Result<()> {
        if declared == used {
            return Ok(());
        }
        let template = &self.recorder.elaborator.ir[call.callee];
        refuse(call.span, format!("the number of {what} of `{template}` is {declared}, not {used}"))
    }

    /// In a loop, an anonymous component is an array with an element for each iteration.
    fn anonymous_element(&mut self, anonymous: &Anonymous) -> Result<(GroupId, usize)> {
        let Anonymous { slot, name, counter, call, .. } = anonymous;
        let group = self.recorder.groups[*slot]
            .expand()
            .unwrap_or_else(|| self.recorder.add_group(*slot, *name, Dims::new(), call.span));
        let Some(&Value::Scalar(Scalar::Known(Number::Small(iteration)))) =
            counter.map(|it| &self.slot(it).value)
        else {
            return Ok((group, 0));
        };
        let (position, known) =
            (iteration as usize, self.recorder.circuit.groups[group].children.len());
        self.recorder.allocate((position + 1).saturating_sub(known) as u64, call.span)?;
        let Group { dims, children, .. } = &mut self.recorder.circuit.groups[group];
        *dims = Dims::from_slice(&[position as u32 + 1]);
        children.resize(position + 1, None.into());
        Ok((group, position))
    }
}
