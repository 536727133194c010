//! Instances of templates and buses, each made once.

use std::rc::Rc;

use llzk_ir::{Name, Span};

use super::function::Purpose;
use super::keeping::Keeping;
use super::tagging::TagValue;
use super::{Context, Machine};
use crate::circuit::Instance;
use crate::layout::{Bus, BusField};
use crate::mistakes::led_here;
use crate::syntax::{Call, Role};
use crate::value::{Scalar, Value};
use crate::{Result, refuse};

/// The steps that an instance counts as, for the ops that every struct has.
const INSTANCE_STEPS: u64 = 2000;

/// All that an instance depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct InstanceKey {
    pub template: Name,
    pub arguments: Vec<Value>,
    pub input_tags: Vec<TagValue>,
}

impl Machine<'_> {
    fn known_arguments(&mut self, call: &Call) -> Result<Vec<Value>> {
        let arguments = self.values(&call.arguments)?;
        for (value, expr) in arguments.iter().zip(&call.arguments) {
            if !value.is_known() {
                return refuse(
                    expr.span,
                    "the argument of a template or bus cannot depend on a signal",
                );
            }
            self.steps += crate::layout::count(value.dims()) as u64;
        }
        Ok(arguments)
    }

    pub(super) fn instance_key(&mut self, call: &Call) -> Result<InstanceKey> {
        Ok(InstanceKey {
            template: call.callee,
            arguments: self.known_arguments(call)?,
            input_tags: Vec::new(),
        })
    }

    pub(super) fn main_instance(&mut self) -> Result<Rc<Instance>> {
        let main = &self.program.main;
        let key = self.instance_key(&main.call)?;
        let mut context = self.run_template(&key, main.call.span, |_| "main".into())?;
        let circuit = &mut context.circuit;
        let inputs = || circuit.wires.iter().filter(|wire| wire.role == Role::Input);
        if let Some(wire) =
            inputs().find(|wire| wire.tags.levels.iter().any(|it| !it.declared.is_empty()))
        {
            return refuse(wire.span, "an input of the main component cannot have tags");
        }
        for &(name, span) in &main.public {
            let Some(wire) = inputs().find(|wire| wire.name == name) else {
                return refuse(
                    span,
                    format!("`{}` is not an input of the main component", &self.ir[name]),
                );
            };
            circuit
                .leaves
                .iter_mut()
                .filter(|leaf| leaf.span == wire.span)
                .for_each(|leaf| leaf.is_public = true);
        }
        Ok(self.write_instance(&key, &context, true))
    }

    /// `name` gives the name of the component that needs the instance, should there be an error.
    pub(super) fn instance(
        &mut self,
        key: InstanceKey,
        span: Span,
        name: impl FnOnce(&Self) -> String,
    ) -> Result<Rc<Instance>> {
        if let Some(instance) = self.instances.get(&key) {
            return Ok(Rc::clone(instance));
        }
        // Running the parent another way would not mend the child.
        let context = self
            .run_template(&key, span, name)
            .inspect_err(|_| self.now.has_kept = Keeping::Nothing)?;
        let instance = self.write_instance(&key, &context, false);
        self.instances.insert(key, Rc::clone(&instance));
        Ok(instance)
    }

    fn run_template(
        &mut self,
        key: &InstanceKey,
        span: Span,
        name: impl FnOnce(&Self) -> String,
    ) -> Result<Box<Context>> {
        self.spend(INSTANCE_STEPS, span)?;
        let finished = self.apart_keeping(|machine| {
            machine.now.input_tags.clone_from(&key.input_tags);
            let template = machine.definition(key.template);
            machine.nested(8, span, |machine| {
                machine.enter(template, key.arguments.clone(), Purpose::STRUCTURE)?;
                machine.finish_children()
            })
        });
        let note = || {
            let (template, arguments) =
                (&self.ir[key.template], self.argument_texts(key).join(", "));
            format!("in `{}`, an instance of `{template}({arguments})`", name(self))
        };
        finished.map_err(|error| led_here(error, span, note))
    }

    fn argument_texts(&self, key: &InstanceKey) -> Vec<String> {
        let text = |argument: &Value| match argument {
            Value::Scalar(Scalar::Known(number)) => self.arithmetic.text(number),
            _ => "[...]".into(),
        };
        key.arguments.iter().map(text).collect()
    }

    fn write_instance(
        &mut self,
        key: &InstanceKey,
        context: &Context,
        is_main: bool,
    ) -> Rc<Instance> {
        let name = self.writer.claim(self.ir, key.template, &key.arguments);
        let span = self.definition(key.template).span;
        Rc::new(self.writer.instance(self.ir, name, span, &context.circuit, is_main))
    }

    pub(super) fn bus(&mut self, call: &Call) -> Result<Rc<Bus>> {
        let key = (call.callee, self.known_arguments(call)?);
        if let Some(bus) = self.buses.get(&key) {
            return Ok(Rc::clone(bus));
        }
        let definition = self.definition(call.callee);
        let ((), context) = self
            .apart(|machine| {
                machine.nested(8, call.span, |it| {
                    it.enter(definition, key.1.clone(), Purpose::STRUCTURE).map(drop)
                })
            })
            .map_err(|error| {
                led_here(error, call.span, || format!("in the bus `{}`", &self.ir[call.callee]))
            })?;
        let fields: Vec<BusField> = std::iter::zip(&context.circuit.wires, &definition.ports)
            .map(|(wire, port)| BusField {
                name: wire.name,
                shape: (*wire.shape).clone(),
                tags: port.tags.clone(),
                offset: wire.start,
            })
            .collect();
        let extent = fields.iter().map(|field| field.shape.extent()).sum::<u64>().max(1);
        let bus =
            Rc::new(Bus { name: call.callee, fields, cells: context.circuit.cells.len(), extent });
        self.buses.insert(key, Rc::clone(&bus));
        Ok(bus)
    }
}
