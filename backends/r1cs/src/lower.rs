//! Lowering a whole circuit, children first.

use cranelift_entity::SecondaryMap;
use llzk_eval::{Circuit, InstanceId, Limits, NodeId};
use llzk_ir::Diagnostic;
use llzk_ir::field::Field;
use llzk_rows::unit::UnitId;

use crate::added::{AddedWires, DigitPattern};
use crate::draft::Origin;
use crate::gadgets::arithmetise;
use crate::library::{Library, Unsatisfiable};
use crate::linearise::linearise;
use crate::refine::refine;
use crate::{Counts, WireMap};
use crate::{Layout, Slot};

const CONTRADICTION: &str =
    "has constraints that no witness can satisfy; at `-O0`, computing a witness names one";

/// How much to simplify. No level changes which inputs and outputs have a witness.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OptLevel {
    /// Keeps every signal.
    O0,
    /// Removes copies and constants.
    O1,
    /// Eliminates linear constraints, shares work, drops what is implied, and merges gadgets.
    #[default]
    O2,
}

/// The prover whose costs `-O2` lowers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProofSystem {
    /// It pays for rows and wires, and little for terms.
    #[default]
    Groth16,
    /// PLONK and fflonk pay for gates, which snarkjs makes of rows and of their terms.
    Plonk,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub level: OptLevel,
    pub prover: ProofSystem,
    /// Whether to keep what a [`certificate`](crate::certificate) needs. It changes no row.
    pub record: bool,
}

impl From<OptLevel> for Options {
    fn from(level: OptLevel) -> Self {
        Self { level, ..Self::default() }
    }
}

/// A rank-1 constraint system, held as a tree of shared parts.
pub struct System {
    pub library: Library,
    pub main: UnitId,
    /// Each instance's own unit. At `-O0` those are all there are.
    pub units: SecondaryMap<InstanceId, Option<UnitId>>,
    pub layouts: SecondaryMap<InstanceId, Layout>,
    pub wires: WireMap,
    pub counts: Counts,
    /// Every label in the `.sym` file is below this.
    pub labels: u64,
    /// The wires that main's graph does not compute yet.
    added: Vec<(DigitPattern, Slot)>,
}

impl System {
    pub fn field(&self) -> Field {
        self.library.coeffs.field
    }

    /// The last step of [`lower`], which has main compute the wires that the optimiser added.
    pub fn compute_added_wires(&mut self, circuit: &mut Circuit) {
        let graph = &mut circuit.instances[circuit.main].graph;
        let values = self.added.drain(..).map(|(pattern, slot)| (pattern.add_to(graph), slot));
        self.layouts[circuit.main].values.extend(values);
    }
}

/// Lowers a circuit. The wires and constraints that its non-polynomial operations need are added to
/// its instances, so that a witness program made afterwards computes and checks them too.
pub fn lower(
    circuit: &mut Circuit,
    options: impl Into<Options>,
    limits: Limits,
) -> Result<System, Diagnostic> {
    make_polynomial(circuit, limits)?;
    let mut system = lower_polynomial(circuit, options, limits)?;
    system.compute_added_wires(circuit);
    Ok(system)
}

/// The first step of [`lower`].
pub fn make_polynomial(circuit: &mut Circuit, limits: Limits) -> Result<(), Diagnostic> {
    let mut used = circuit.used_instances().into_iter();
    used.try_for_each(|id| arithmetise(&mut circuit.instances, id, limits))
}

/// The main step of [`lower`], which leaves the circuit as it is. At `-O2` a witness program needs
/// [`System::compute_added_wires`] too.
pub fn lower_polynomial(
    circuit: &Circuit,
    options: impl Into<Options>,
    limits: Limits,
) -> Result<System, Diagnostic> {
    let mut library = Library::new(circuit.field, options.into());
    let mut units = SecondaryMap::new();
    let mut layouts = SecondaryMap::<InstanceId, Layout>::new();
    let interface = main_interface(circuit);
    let refusal = |id: InstanceId, why: String| {
        let instance = &circuit.instances[id];
        Diagnostic::error(instance.span, format!("`{}` {why}", instance.title))
    };
    for id in circuit.used_instances() {
        let (instance, is_main) = (&circuit.instances[id], id == circuit.main);
        let refuse = |why| refusal(id, why);
        let mut draft =
            linearise(circuit, instance, is_main.then_some(&interface), &units, &mut library)?;
        draft.simplify(&mut library).map_err(|Unsatisfiable| refuse(CONTRADICTION.into()))?;
        let kept = draft.settle(&library, |_| !is_main);

        let layout = Layout::new(instance, &draft, &kept, is_main, &layouts);
        let slots = layout.slots();
        let unit = draft.finish(&mut library, &kept, |origin| match origin {
            Origin::Own(node) => slots[node].unwrap(),
            Origin::Below(place) => {
                place.child.map_or(Slot::FIRST, |child| layout.children[child]) + place.slot
            }
            Origin::Bound | Origin::Proof => Slot::FIRST,
        });
        if layout.width.max(library.units[unit].total_rows) > limits.size() {
            return Err(refuse(format!(
                "has more than {} wires or constraints; {}",
                limits.size(),
                Limits::ADVICE
            )));
        }
        let pinned = library.units[unit].pinned;
        library.inputs[unit] = match is_main {
            true => pinned - instance.inputs.len()..pinned,
            false => 1..1 + instance.inputs.len(),
        };
        (units[id], layouts[id]) = (Some(unit), layout);
    }

    let inputs = |public| -> u32 {
        circuit
            .inputs
            .iter()
            .filter(|input| input.public == public)
            .map(|input| input.shape.signals() as u32)
            .sum()
    };
    let mut main = units[circuit.main].expect("main is always used");
    let mut added = AddedWires { main: &layouts[circuit.main], patterns: Vec::new() };
    if library.level == OptLevel::O2 {
        main = refine(&mut library, main, inputs(true) as usize, &mut added)
            .map_err(|Unsatisfiable| refusal(circuit.main, CONTRADICTION.into()))?;
    }
    let added = added.patterns;
    layouts[circuit.main].width += added.len() as u64;
    layouts[circuit.main].labels += added.len() as u64;
    let wires = surviving_slots(&library, main, layouts[circuit.main].width);
    let counts = Counts {
        constraints: library.units[main].total_rows as u32,
        wires: wires.len(),
        public_outputs: circuit.instances[circuit.main].outputs.len() as u32,
        public_inputs: inputs(true),
        private_inputs: inputs(false),
    };
    let labels = layouts[circuit.main].labels;
    Ok(System { library, main, units, layouts, wires, counts, labels, added })
}

/// Main's outputs and inputs, in wire order.
fn main_interface(circuit: &Circuit) -> Vec<NodeId> {
    let main = &circuit.instances[circuit.main];
    let inputs =
        circuit.inputs_in_wire_order().into_iter().flat_map(|(_, scalars)| &main.inputs[scalars]);
    main.outputs.iter().chain(inputs).copied().collect()
}

fn surviving_slots(library: &Library, main: UnitId, width: u64) -> WireMap {
    let mut words = vec![0u64; width.div_ceil(64) as usize];
    let mut keep = |slot: Slot| words[slot.as_u32() as usize / 64] |= 1 << (slot.as_u32() % 64);
    keep(Slot::FIRST);
    let mut pending = vec![(main, Slot::FIRST)];
    while let Some((unit, base)) = pending.pop() {
        let unit = &library.units[unit];
        unit.private_slots().iter().for_each(|&slot| keep(base + slot));
        pending.extend(unit.children.iter().map(|child| (child.unit, base + child.base)));
    }
    words.into()
}
