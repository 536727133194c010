//! Recording a circuit: its signals, children and constraints, and the tape of what depends on signals.
//!
//! This part is given values, and never an expression or a variable. Constraints are checked by degree
//! alone: no node knows its terms.

mod arrays;
mod carried;
mod choices;
mod component;
mod conditions;
mod operator;
mod place;
mod signal;
mod tagging;
mod views;

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use llzk_ir::Span;
use rustc_hash::FxHashMap;

use self::arrays::Overlay;
pub use self::arrays::known_cell;
pub use self::carried::SignalLoop;
use self::choices::Choices;
use self::component::Pending;
use self::conditions::Control;
pub use self::conditions::Outside;
pub use self::place::{Found, Step, Steps, WireRef};
pub use self::signal::Unassigned;
use self::tagging::InputRead;
pub use self::tagging::TagValue;
pub use self::views::{Hint, has_gaps};
use crate::Result;
use crate::arithmetic::Arithmetic;
use crate::budget::NODE_STEPS;
use crate::circuit::{ChildId, Circuit, GroupId};
use crate::elaborate::Elaborator;
use crate::hint::SignalArray;
use crate::syntax::{ComponentSlot, Program, SignalSlot};
use crate::tape::{Node, Tape};
use crate::value::{Aggregate, Value};

/// The nodes that a signal may take for nothing, since its declaration has been paid for.
const NODES_PAID_BY_SIGNAL: usize = 3;

pub struct Recorder<'e, 'a> {
    pub elaborator: &'e mut Elaborator<'a>,
    program: &'a Program,
    arithmetic: &'a Arithmetic,
    pub circuit: Circuit,
    pub control: Control,
    /// The loops that depend on a signal around the current statement, outermost first.
    pub loops: Vec<SignalLoop>,
    /// Positions in the circuit's wires.
    pub signals: SecondaryMap<SignalSlot, usize>,
    pub groups: SecondaryMap<ComponentSlot, PackedOption<GroupId>>,
    /// The values of the tags that this instance's inputs come with.
    pub input_tags: Vec<TagValue>,
    /// How many known mistakes have been left for the witness program to run into.
    pub deferred_failures: usize,
    /// Set with an error that keeping less code would not mend.
    pub is_refusal_final: bool,
    paid_nodes: usize,
    pending: FxHashMap<ChildId, Pending>,
    /// Children whose last input was assigned in a branch. They run when the branches have joined.
    ready: Vec<ChildId>,
    /// The cell that stands in for each input assigned with `<--`, by its entry in `Tape::lists`.
    hints: FxHashMap<usize, usize>,
    /// Empty in a program that has no tags.
    input_reads: FxHashMap<Node, InputRead>,
    /// The `Pack` node of each array that has needed one. Holding the array keeps it unchanged.
    packs: FxHashMap<*const Aggregate, (Rc<Aggregate>, Node)>,
    /// The same for arrays of several dimensions that routines have been passed.
    shaped_packs: FxHashMap<*const Aggregate, (Rc<Aggregate>, Node)>,
    /// The last of each statement, so that a table in a larger variable is laid out once.
    overlays: FxHashMap<Span, Overlay>,
    choices: Choices,
    /// The arrays of signals that kept loops have read, and that have all their values.
    signal_arrays: FxHashMap<SignalArray, Value>,
}

impl<'e, 'a> Recorder<'e, 'a> {
    pub fn new(elaborator: &'e mut Elaborator<'a>) -> Self {
        Self {
            program: elaborator.program,
            arithmetic: elaborator.arithmetic,
            elaborator,
            circuit: Circuit::default(),
            control: Control::default(),
            loops: Vec::new(),
            signals: SecondaryMap::new(),
            groups: SecondaryMap::new(),
            input_tags: Vec::new(),
            deferred_failures: 0,
            is_refusal_final: false,
            paid_nodes: 0,
            pending: FxHashMap::default(),
            ready: Vec::new(),
            hints: FxHashMap::default(),
            input_reads: FxHashMap::default(),
            packs: FxHashMap::default(),
            shaped_packs: FxHashMap::default(),
            overlays: FxHashMap::default(),
            choices: Choices::default(),
            signal_arrays: FxHashMap::default(),
        }
    }
}

impl Recorder<'_, '_> {
    pub fn tape(&mut self) -> &mut Tape {
        &mut self.circuit.tape
    }

    /// Also pays for the nodes that have been added since the last time.
    #[inline]
    pub fn spend(&mut self, steps: u64, span: Span) -> Result<()> {
        let nodes = self.circuit.tape.len().saturating_sub(self.paid_nodes);
        self.paid_nodes += nodes;
        self.elaborator.budget.spend(steps.saturating_add(nodes as u64 * NODE_STEPS), span)
    }

    /// Adds steps that the next [`Self::spend`] checks.
    #[inline]
    pub fn count(&mut self, steps: u64) {
        self.elaborator.budget.steps += steps;
    }

    pub fn allocate(&mut self, cells: u64, span: Span) -> Result<()> {
        self.elaborator.budget.allocate(cells, span)
    }
}
