//! What running a template instance leaves behind.

use std::ops::Range;
use std::rc::Rc;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, entity_impl};
use llzk_ir::{Ir, Name, Path, Span, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::layout::{self, Dims, Shape};
use crate::syntax::{Arrow, Role};
use crate::tags::Tags;
use crate::tape::{List, Node, Op, Tape};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ChildId(u32);
entity_impl!(ChildId);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct GroupId(u32);
entity_impl!(GroupId);

#[derive(Default)]
pub struct Circuit {
    pub tape: Tape,
    /// In the order of their cells, as are the leaves.
    pub wires: Vec<Wire>,
    pub leaves: Vec<Leaf>,
    /// The `Input` or `Signal` node of each scalar signal that has a value.
    pub cells: Vec<PackedOption<Node>>,
    pub groups: PrimaryMap<GroupId, Group>,
    pub children: PrimaryMap<ChildId, Child>,
    /// Those written with `===`. One written with `<==` is part of its `Signal` node.
    pub constraints: Vec<Constraint>,
    /// Where the turns of each long loop began and ended, in the order in which the loops ended.
    pub repetitions: Vec<Vec<Mark>>,
    members: UniqueNames,
    /// How the author would write the members whose names have a suffix.
    pub renamed: FxHashMap<Name, String>,
}

/// How far a circuit has got.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    pub node: Node,
    pub constraints: usize,
}

/// One declaration of signals.
#[derive(Clone)]
pub struct Wire {
    pub name: Name,
    pub span: Span,
    pub role: Role,
    pub shape: Rc<Shape>,
    pub start: usize,
    pub tags: Tags,
    /// Whether it stands in for a child's input that is assigned with `<--`.
    pub is_argument: bool,
}

impl Wire {
    pub fn cells(&self) -> Range<usize> {
        self.start..self.start + self.shape.cells()
    }
}

/// A part of a wire with no bus in it, which LLZK holds in one member.
#[derive(Clone)]
pub struct Leaf {
    pub name: Name,
    pub span: Span,
    pub role: Role,
    pub dims: Dims,
    pub ty: Type,
    pub start: usize,
    pub is_public: bool,
}

impl Leaf {
    pub fn cells(&self) -> Range<usize> {
        self.start..self.start + layout::count(&self.dims)
    }
}

/// The position of the wire that has a cell.
pub fn wire_at(wires: &[Wire], cell: usize) -> usize {
    wires.partition_point(|wire| wire.start <= cell) - 1
}

/// The position of the leaf that has a cell.
pub fn leaf_at(leaves: &[Leaf], cell: usize) -> usize {
    leaves.partition_point(|leaf| leaf.start <= cell) - 1
}

/// One declaration of components.
pub struct Group {
    pub name: Name,
    pub span: Span,
    pub dims: Dims,
    pub children: Vec<PackedOption<ChildId>>,
}

pub struct Child {
    pub group: GroupId,
    pub position: u32,
    pub span: Span,
    /// `None` while it waits for the tags of its inputs, on which the instance may depend.
    pub instance: Option<Rc<Instance>>,
    pub inputs: List,
    pub unassigned: u32,
    /// The first of its `Output` nodes, once it has run.
    pub outputs: PackedOption<Node>,
    /// Whether an output has been given to `_`.
    pub is_discarded: bool,
}

impl Child {
    pub fn instance(&self) -> &Rc<Instance> {
        self.instance.as_ref().expect("a child is instantiated before it is used")
    }
}

pub struct Constraint {
    pub span: Span,
    pub sides: [Node; 2],
}

/// A finished template instance, as its users see it.
pub struct Instance {
    pub ty: Type,
    pub compute: Path,
    pub constrain: Path,
    pub inputs: Ports,
    pub outputs: Ports,
}

/// The inputs or the outputs of an instance, with their cells numbered from 0.
#[derive(Default)]
pub struct Ports {
    pub wires: Vec<Wire>,
    pub leaves: Vec<Leaf>,
    pub cells: usize,
}

impl Circuit {
    pub fn mark(&self) -> Mark {
        Mark { node: self.tape.next_node(), constraints: self.constraints.len() }
    }

    /// The name of a new member.
    pub fn claim(&mut self, ir: &mut Ir, wanted: Name) -> Name {
        let written = ir[wanted].to_owned();
        let name = self.members.claim(ir, &written);
        if name != wanted {
            self.renamed.insert(name, written);
        }
        name
    }

    /// Its own leaves, or a child's outputs.
    pub fn leaves_of(&self, child: Option<ChildId>) -> &[Leaf] {
        child.map_or(&self.leaves, |it| &self.children[it].instance().outputs.leaves)
    }

    /// Whether a node is a signal with the value that it keeps. Branches on signals leave others.
    pub fn is_final(&self, node: Node) -> bool {
        matches!(self.tape[node], Op::Signal { cell, .. } if self.cells[cell as usize] == node.into())
    }

    /// What a signal must equal, if it was assigned with `<==`.
    pub fn bound_value(&self, signal: Node) -> Option<Node> {
        match self.tape[signal] {
            Op::Signal { value, arrow: Arrow::Constrained, .. } => Some(value),
            _ => None,
        }
    }

    pub fn ports(&self, role: Role) -> Ports {
        let mut ports = Ports::default();
        for wire in self.wires.iter().filter(|wire| wire.role == role) {
            ports.wires.push(Wire { start: ports.cells, ..wire.clone() });
            ports.cells += wire.shape.cells();
        }
        for leaf in self.leaves.iter().filter(|leaf| leaf.role == role) {
            let start = ports.leaves.last().map_or(0, |last| last.cells().end);
            ports.leaves.push(Leaf { start, ..leaf.clone() });
        }
        ports
    }

    /// A subcomponent as the source spells it.
    pub fn child_name(&self, ir: &Ir, group: GroupId, position: usize) -> String {
        let Group { name, dims, .. } = &self.groups[group];
        let name = self.renamed.get(name).map_or(&ir[*name], String::as_str);
        layout::subscripted(name, &layout::indices(dims, position))
    }
}

/// The name of the signal in one cell of a wire, such as `line[1].x[0]`.
pub fn cell_name(ir: &Ir, wire: &Wire, mut cell: usize) -> String {
    let mut found = None;
    wire.shape.leaves(ir, &ir[wire.name], &mut |name, dims| match cell
        .checked_sub(layout::count(dims))
    {
        Some(rest) => cell = rest,
        None if found.is_none() => {
            found = Some(layout::subscripted(name, &layout::indices(dims, cell)))
        }
        None => {}
    });
    found.unwrap_or_default()
}

/// The names taken in one symbol table. Circom's scopes may reuse a name, and LLZK's may not.
#[derive(Default)]
pub struct UniqueNames {
    taken: FxHashSet<Name>,
    clashes: usize,
}

impl UniqueNames {
    /// `wanted`, or else `wanted$1` or the like.
    pub fn claim(&mut self, ir: &mut Ir, wanted: &str) -> Name {
        let mut name = ir.name(wanted);
        while !self.taken.insert(name) {
            self.clashes += 1;
            name = ir.name(&format!("{wanted}${}", self.clashes));
        }
        name
    }
}
