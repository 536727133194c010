//! How tags travel from signal to signal.
//!
//! A value has no tags of its own: each of its cells is a node that names a signal, and that
//! signal's declaration has them. Levels are matched by *height*, counting buses outwards from 0
//! for the scalar, since the two sides of an assignment may sit in different buses.

use llzk_ir::{Name, Span};
use rustc_hash::FxHashSet;

use super::Recorder;
use super::component::Assignment;
use super::place::{Found, Selection, Step, WireRef, field_names};
use crate::circuit::{ChildId, wire_at};
use crate::syntax::{Role, Root};
use crate::tags::{FieldPath, Tag, Tags, path_to};
use crate::tape::{Node, Op};
use crate::value::{Number, Scalar, Value};
use crate::{Result, refuse};

/// The value that a tag of an input arrives with. The path starts with the input's name.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TagValue {
    path: FieldPath,
    tag: Name,
    value: Number,
}

/// The input of a child that a node was read from.
pub struct InputRead {
    pub child: ChildId,
    pub cell: usize,
}

impl Recorder<'_, '_> {
    pub(super) fn declare_tags(&mut self, wire: usize, names: &[Name]) {
        if !self.program.has_tags {
            return;
        }
        let wire = &mut self.circuit.wires[wire];
        wire.tags = Tags::new(&wire.shape, names);
        let arrivals =
            self.input_tags.iter().filter(|it| wire.role == Role::Input && it.path[0] == wire.name);
        for TagValue { path, tag, value } in arrivals {
            let declared =
                wire.tags.level_mut(&path[1..]).into_iter().flat_map(|level| &mut level.declared);
            declared.filter(|it| it.name == *tag).for_each(|it| it.value = Some(value.clone()));
        }
    }

    /// Whether an input of a template, or a field of one, is declared with a tag.
    pub(super) fn has_tagged_ports(&self, template: Name) -> bool {
        if !self.program.has_tags {
            return false;
        }
        let (mut waiting, mut seen) = (vec![template], FxHashSet::default());
        while let Some(name) = waiting.pop() {
            for port in &self.program.definition(name).ports {
                if !port.tags.is_empty() {
                    return true;
                }
                waiting.extend(port.bus.filter(|&bus| seen.insert(bus)));
            }
        }
        false
    }

    /// Whether a tagged port of a template, or field of the bus at `prefix`, is not yet `assigned`.
    pub(super) fn awaits_tags(&self, owner: Name, prefix: &[Name], assigned: &[FieldPath]) -> bool {
        self.program.definition(owner).ports.iter().any(|port| {
            let path = [prefix, &[port.name]].concat();
            if assigned.iter().any(|it| it[..] == path) {
                return false;
            }
            if assigned.iter().any(|it| it.starts_with(&path)) {
                return port.bus.is_some_and(|bus| self.awaits_tags(bus, &path, assigned));
            }
            !port.tags.is_empty() || port.bus.is_some_and(|bus| self.has_tagged_ports(bus))
        })
    }

    /// The tags that a node has at a height. Outside a template only declared tags count.
    fn tags_of(&self, node: Option<Node>, height: usize) -> Vec<Tag> {
        let circuit = &self.circuit;
        let (wires, cell, is_own) = match node.map(|node| circuit.tape[node]) {
            Some(Op::Input { cell } | Op::Signal { cell, .. }) => {
                (&circuit.wires, cell as usize, true)
            }
            Some(Op::Output { child, cell }) => {
                (&circuit.children[child].instance().outputs.wires, cell as usize, false)
            }
            _ => match node.and_then(|node| self.input_reads.get(&node)) {
                Some(&InputRead { child, cell }) => {
                    (&circuit.children[child].instance().inputs.wires, cell, false)
                }
                None => return Vec::new(),
            },
        };
        let wire = &wires[wire_at(wires, cell)];
        let path = path_to(&wire.shape, cell - wire.start);
        let level = path.len().checked_sub(height).and_then(|len| wire.tags.level(&path[..len]));
        level.map_or_else(
            Vec::new,
            |level| if is_own { level.visible() } else { level.declared.clone() },
        )
    }

    /// The tags of each cell of an assigned value, at each level that it has.
    fn arriving_tags(
        &self,
        Assignment { steps, value, .. }: &Assignment,
    ) -> impl Iterator<Item = (FieldPath, Vec<Tag>)> {
        let (shape, outer): (_, FieldPath) = (value.shape(), field_names(steps).collect());
        value.each().unwrap_or_default().iter().enumerate().flat_map(move |(cell, scalar)| {
            let node = if let Scalar::Unknown(node) = scalar { Some(*node) } else { None };
            let inner = path_to(&shape, cell);
            let path: FieldPath = outer.iter().chain(&inner).copied().collect();
            (0..=inner.len())
                .map(move |height| (path[..path.len() - height].into(), self.tags_of(node, height)))
        })
    }

    /// The values of the tags that some assignments bring to a child's inputs.
    pub(super) fn tag_values(&self, assignments: &[Assignment]) -> Vec<TagValue> {
        let mut values: Vec<TagValue> = Vec::new();
        for (path, tags) in assignments.iter().flat_map(|it| self.arriving_tags(it)) {
            for Tag { name: tag, value } in tags {
                let is_new =
                    !path.is_empty() && values.iter().all(|it| (&it.path, it.tag) != (&path, tag));
                values.extend(value.filter(|_| is_new).map(|value| TagValue {
                    path: path.clone(),
                    tag,
                    value,
                }));
            }
        }
        values
    }

    /// Finds a missing tag before the child runs, where it might fail for want of the tag's value.
    pub(super) fn check_required_tags(
        &self,
        template: Name,
        assignment: &Assignment,
    ) -> Result<()> {
        for (path, tags) in self.arriving_tags(assignment) {
            let mut ports = self
                .program
                .definition(template)
                .ports
                .iter()
                .filter(|port| path[..] == [port.name]);
            if let (Some(port), None) = (ports.next(), ports.next())
                && let Some(&tag) =
                    port.tags.iter().find(|&&tag| tags.iter().all(|it| it.name != tag))
            {
                return self.missing_tag(port.name, tag, assignment.span);
            }
        }
        Ok(())
    }

    fn missing_tag(&self, input: Name, tag: Name, span: Span) -> Result<()> {
        let (input, tag) = (&self.elaborator.ir[input], &self.elaborator.ir[tag]);
        refuse(span, format!("the input `{input}` needs the tag `{tag}`, which this value lacks"))
    }

    /// Lets one cell inherit the tags of its source, or checks them if it is a child's input. The
    /// target of the assignment is `depth` fields into the wire.
    pub(super) fn pass_tags(
        &mut self,
        wire: WireRef,
        offset: usize,
        depth: usize,
        source: Option<Node>,
        span: Span,
    ) -> Result<()> {
        let path = path_to(&self.wire(wire).shape, offset);
        for len in 0..=path.len() {
            let incoming = self.tags_of(source.filter(|_| len >= depth), path.len() - len);
            if let WireRef::Own(at) = wire {
                self.circuit.wires[at]
                    .tags
                    .level_mut(&path[..len])
                    .expect("every path has a level")
                    .inherit(incoming);
                continue;
            }
            let input = self.wire(wire);
            for required in
                input.tags.level(&path[..len]).into_iter().flat_map(|level| &level.declared)
            {
                match incoming.iter().find(|tag| tag.name == required.name) {
                    None => return self.missing_tag(input.name, required.name, span),
                    Some(tag) if tag == required => {}
                    Some(tag) => {
                        let (input, tag) =
                            (&self.elaborator.ir[input.name], &self.elaborator.ir[tag.name]);
                        return refuse(
                            span,
                            format!("the tag `{tag}` must have one value in all of `{input}`"),
                        );
                    }
                }
            }
        }
        Ok(())
    }

    fn declared_tag(&self, wire: WireRef, fields: &[Name], name: Name, span: Span) -> Result<&Tag> {
        let wire = self.wire(wire);
        let tag = wire
            .tags
            .level(fields)
            .and_then(|level| level.declared.iter().find(|tag| tag.name == name));
        let owner = &self.elaborator.ir[*fields.last().unwrap_or(&wire.name)];
        tag.map_or_else(
            || {
                refuse(
                    span,
                    format!("`{owner}` has no field or tag `{}`", &self.elaborator.ir[name]),
                )
            },
            Ok,
        )
    }

    pub(super) fn read_tag(
        &self,
        wire: WireRef,
        fields: &[Name],
        name: Name,
        span: Span,
    ) -> Result<Value> {
        if let WireRef::Output(child, _) = wire
            && self.circuit.children[child].outputs.is_none()
        {
            return self.not_run(child, span);
        }
        match &self.declared_tag(wire, fields, name, span)?.value {
            Some(value) => Ok(Scalar::Known(value.clone()).into()),
            None => refuse(span, format!("the tag `{}` has no value", &self.elaborator.ir[name])),
        }
    }

    pub fn set_tag(&mut self, root: Root, steps: &[Step], value: Value, span: Span) -> Result<()> {
        let Found::Exactly((wire @ WireRef::Own(at), _)) = self.find_wire(root, steps, span)?
        else {
            return refuse(span, "a subcomponent's tags cannot be assigned");
        };
        self.require_assignable(wire, span)?;
        let shape = self.wire(wire).shape.clone();
        let Found::Exactly(Selection { fields, tag: Some(name), .. }) =
            self.select(&shape, steps, span)?
        else {
            return refuse(span, "a signal is assigned with `<==` or `<--`");
        };
        let Value::Scalar(Scalar::Known(value)) = value else {
            return refuse(span, "the value of a tag is one number, known at compile time");
        };
        let has_value = self.declared_tag(wire, &fields, name, span)?.value.is_some();
        let level = self.circuit.wires[at].tags.level_mut(&fields).expect("the tag is declared");
        if has_value || !level.is_untouched() {
            let what = if level.is_untouched() { "it" } else { "its signal" };
            return refuse(
                span,
                format!("the tag `{}` is set after {what} has a value", &self.elaborator.ir[name]),
            );
        }
        level
            .declared
            .iter_mut()
            .filter(|tag| tag.name == name)
            .for_each(|tag| tag.value = Some(value.clone()));
        Ok(())
    }
}
