//! Finding the signals that a path such as `hasher[i].in[2].x` names.

use cranelift_entity::packed_option::ReservedValue;
use llzk_ir::suggest::did_you_mean;
use llzk_ir::{Name, Span};
use smallvec::SmallVec;

use super::Recorder;
use super::arrays::NO_ELEMENTS;
use crate::circuit::{ChildId, GroupId, Wire};
use crate::layout::{Part, Shape};
use crate::mistakes::too_many_indices;
use crate::syntax::{Role, Root};
use crate::tags::FieldPath;
use crate::tape::Node;
use crate::value::{Scalar, small};
use crate::{Result, refuse};

/// An [`Access`] with its index evaluated.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Step {
    Index(Scalar),
    Field(Name),
}

pub type Steps = SmallVec<[Step; 6]>;

/// A wire, by its position among those of its owner.
#[derive(Clone, Copy)]
pub enum WireRef {
    Own(usize),
    Input(ChildId, usize),
    Output(ChildId, usize),
}

/// The outcome of following steps.
pub enum Found<T> {
    Exactly(T),
    /// An index depends on a signal, so each of its values must be tried.
    Depending(UnknownIndex),
    /// An index is out of range, so the witness fails if it gets here.
    Nowhere,
}

pub struct UnknownIndex {
    /// How many steps follow it.
    later_steps: usize,
    pub index: Node,
    pub size: usize,
}

impl UnknownIndex {
    pub fn assume(&self, steps: &mut [Step], value: usize) {
        self.replace(steps, small(value));
    }

    pub fn restore(&self, steps: &mut [Step]) {
        self.replace(steps, Scalar::Unknown(self.index));
    }

    /// The path without this index, if it has no other that is unknown.
    pub fn pattern(&self, steps: &[Step]) -> Option<Steps> {
        let mut pattern = Steps::from(steps);
        self.replace(&mut pattern, Scalar::Unknown(Node::reserved_value()));
        let unknowns = steps.iter().filter(|step| matches!(step, Step::Index(Scalar::Unknown(_))));
        (unknowns.count() == 1).then_some(pattern)
    }

    fn replace(&self, steps: &mut [Step], index: Scalar) {
        steps[steps.len() - 1 - self.later_steps] = Step::Index(index);
    }
}

/// Some consecutive cells of a wire, or one of their tags.
pub struct Selection<'s> {
    /// Counting from the start of the wire.
    pub offset: usize,
    pub part: Part<'s>,
    pub fields: FieldPath,
    pub tag: Option<Name>,
}

/// The field names in a path.
pub fn field_names(steps: &[Step]) -> impl Iterator<Item = Name> {
    steps.iter().filter_map(|step| if let Step::Field(name) = step { Some(*name) } else { None })
}

impl Recorder<'_, '_> {
    pub(super) fn wire(&self, wire: WireRef) -> &Wire {
        let circuit = &self.circuit;
        match wire {
            WireRef::Own(at) => &circuit.wires[at],
            WireRef::Input(child, at) => &circuit.children[child].instance().inputs.wires[at],
            WireRef::Output(child, at) => &circuit.children[child].instance().outputs.wires[at],
        }
    }

    /// The name of one cell of a wire.
    pub(super) fn signal_name(&self, wire: WireRef, offset: usize) -> String {
        let name = crate::circuit::cell_name(self.elaborator.ir, self.wire(wire), offset);
        match wire {
            WireRef::Own(_) => name,
            WireRef::Input(child, _) | WireRef::Output(child, _) => {
                format!("{}.{name}", self.child_name(child))
            }
        }
    }

    /// The wire that a path leads to, and how many steps that takes.
    pub(super) fn find_wire(
        &mut self,
        root: Root,
        steps: &[Step],
        span: Span,
    ) -> Result<Found<(WireRef, usize)>> {
        let slot = match root {
            Root::Signal(slot) => {
                return Ok(Found::Exactly((WireRef::Own(self.signals[slot]), 0)));
            }
            Root::Component(slot) => slot,
        };
        Ok(match self.find_child(self.group(slot), steps, span)? {
            Found::Exactly((child, taken)) => {
                Found::Exactly((self.port(child, &steps[taken..], span)?, taken + 1))
            }
            Found::Depending(unknown) => Found::Depending(unknown),
            Found::Nowhere => Found::Nowhere,
        })
    }

    /// The element of a component array that a path starts with, and how many steps that takes.
    pub fn find_element(
        &mut self,
        group: GroupId,
        steps: &[Step],
        span: Span,
    ) -> Result<Found<(usize, usize)>> {
        let rank = self.circuit.groups[group].dims.len();
        let mut position = 0;
        for axis in 0..rank {
            let size = self.circuit.groups[group].dims[axis];
            match steps.get(axis) {
                Some(Step::Index(Scalar::Known(index))) => {
                    let Some(index) = self.checked_index(index, size, span)? else {
                        return Ok(Found::Nowhere);
                    };
                    position = position * size as usize + index;
                }
                Some(&Step::Index(Scalar::Unknown(index))) => {
                    return self.depending(&steps[axis..], index, size, span);
                }
                _ => return refuse(span, "an array of components is used one element at a time"),
            }
        }
        if let Some(Step::Index(_)) = steps.get(rank) {
            return too_many_indices(span);
        }
        Ok(Found::Exactly((position, rank)))
    }

    pub(super) fn find_child(
        &mut self,
        group: GroupId,
        steps: &[Step],
        span: Span,
    ) -> Result<Found<(ChildId, usize)>> {
        let (position, taken) = match self.find_element(group, steps, span)? {
            Found::Exactly(found) => found,
            Found::Depending(unknown) => return Ok(Found::Depending(unknown)),
            Found::Nowhere => return Ok(Found::Nowhere),
        };
        let circuit = &self.circuit;
        match circuit.groups[group].children[position].expand() {
            Some(child) => Ok(Found::Exactly((child, taken))),
            None => refuse(
                span,
                format!(
                    "`{}` has not been given a template",
                    circuit.child_name(self.elaborator.ir, group, position)
                ),
            ),
        }
    }

    /// The input or output that the first step names.
    pub(super) fn port(&mut self, child: ChildId, steps: &[Step], span: Span) -> Result<WireRef> {
        let Some(&Step::Field(name)) = steps.first() else {
            return refuse(span, "a component is not a value; name one of its signals");
        };
        self.settle(child, span)?;
        self.find_port(child, name).map_or_else(|| self.no_port(child, name, span), Ok)
    }

    #[cold]
    fn no_port<T>(&self, child: ChildId, name: Name, span: Span) -> Result<T> {
        let (ir, instance) = (&self.elaborator.ir, self.circuit.children[child].instance());
        let ports = instance.inputs.wires.iter().chain(&instance.outputs.wires);
        let advice = did_you_mean("", &ir[name], ports.map(|wire| &ir[wire.name]));
        refuse(
            span,
            format!("`{}` has no input or output `{}`{advice}", self.child_name(child), &ir[name]),
        )
    }

    fn find_port(&self, child: ChildId, name: Name) -> Option<WireRef> {
        let instance = self.circuit.children[child].instance();
        let find = |wires: &[Wire]| wires.iter().position(|wire| wire.name == name);
        let input = find(&instance.inputs.wires).map(|at| WireRef::Input(child, at));
        input.or_else(|| Some(WireRef::Output(child, find(&instance.outputs.wires)?)))
    }

    /// An input or output of a child, if that has run.
    pub(super) fn port_of_finished(&self, child: ChildId, name: Name) -> Option<WireRef> {
        self.circuit.children[child].outputs.expand().and_then(|_| self.find_port(child, name))
    }

    /// Follows steps inside a wire.
    #[inline]
    pub(super) fn select<'s>(
        &mut self,
        shape: &'s Shape,
        steps: &[Step],
        span: Span,
    ) -> Result<Found<Selection<'s>>> {
        let mut at =
            Selection { offset: 0, part: shape.part(), fields: FieldPath::new(), tag: None };
        for (position, step) in steps.iter().enumerate() {
            match (step, at.part.dims) {
                (Step::Index(_), []) => return too_many_indices(span),
                (&Step::Index(Scalar::Unknown(index)), &[size, ..]) => {
                    return self.depending(&steps[position..], index, size, span);
                }
                (Step::Index(Scalar::Known(index)), [size, rest @ ..]) => {
                    let Some(index) = self.checked_index(index, *size, span)? else {
                        return Ok(Found::Nowhere);
                    };
                    at.part.dims = rest;
                    at.offset += index * at.part.cells();
                }
                (Step::Field(name), [])
                    if let Some(field) = at.part.bus.and_then(|bus| bus.field(*name)) =>
                {
                    (at.offset, at.part) = (at.offset + field.offset, field.shape.part());
                    at.fields.push(*name);
                }
                // A tag belongs to a whole array, never to an element.
                (Step::Field(name), _)
                    if position + 1 == steps.len() && !matches!(steps, [.., Step::Index(_), _]) =>
                {
                    at.tag = Some(*name)
                }
                (Step::Field(name), _) => {
                    return refuse(
                        span,
                        format!("there is no field `{}` here", &self.elaborator.ir[*name]),
                    );
                }
            }
        }
        Ok(Found::Exactly(at))
    }

    /// `steps` start at the unknown index.
    fn depending<T>(
        &mut self,
        steps: &[Step],
        index: Node,
        size: u32,
        span: Span,
    ) -> Result<Found<T>> {
        if size == 0 {
            return self.fail(span, NO_ELEMENTS).map(|()| Found::Nowhere);
        }
        let (later_steps, size) = (steps.len() - 1, size as usize);
        Ok(Found::Depending(UnknownIndex { later_steps, index, size }))
    }

    /// What a path leads to, whatever its indices are. An array of components is judged by its
    /// first instance.
    pub(super) fn nominal_part(&self, root: Root, steps: &[Step]) -> Option<Part<'_>> {
        let circuit = &self.circuit;
        let (wire, steps) = match root {
            Root::Signal(slot) => (&circuit.wires[self.signals[slot]], steps),
            Root::Component(slot) => {
                let group = &circuit.groups[self.group(slot)];
                let [Step::Field(name), steps @ ..] = steps.get(group.dims.len()..)? else {
                    return None;
                };
                let mut children = group.children.iter().filter_map(|child| child.expand());
                let instance = children.find_map(|it| circuit.children[it].instance.as_ref())?;
                let mut ports = instance.inputs.wires.iter().chain(&instance.outputs.wires);
                (ports.find(|wire| wire.name == *name)?, steps)
            }
        };
        steps.iter().try_fold(wire.shape.part(), |part, step| match step {
            Step::Index(_) => Some(Part { dims: part.dims.get(1..)?, ..part }),
            Step::Field(name) => Some(part.bus?.field(*name)?.shape.part()),
        })
    }

    /// The signals that a template may assign: its own but for inputs, and its children's inputs.
    pub(super) fn require_assignable(&self, wire: WireRef, span: Span) -> Result<()> {
        let what = match wire {
            WireRef::Own(_) if self.wire(wire).role == Role::Input => "an input of this template",
            WireRef::Output(..) => "an output of a subcomponent",
            _ => return Ok(()),
        };
        refuse(
            span,
            format!(
                "`{}` is {what}, so it cannot be assigned",
                &self.elaborator.ir[self.wire(wire).name]
            ),
        )
    }
}
