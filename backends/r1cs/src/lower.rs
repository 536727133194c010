//! Lowering a whole circuit, children first.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use llzk_eval::{Circuit, InstanceId, Limits, NodeId};
use llzk_ir::Diagnostic;
use llzk_ir::field::Field;
use llzk_rows::linear::{Coeffs, Term, variables};
use llzk_rows::unit::UnitId;
use rustc_hash::FxHashMap;

use crate::bits;
use crate::draft::Origin;
use crate::gadgets::arithmetise;
use crate::library::{Library, Unsatisfiable};
use crate::linearise::linearise;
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
    /// Eliminates linear constraints, shares products, and merges gadgets over bits.
    #[default]
    O2,
}

impl OptLevel {
    pub(crate) fn eliminates(self, row: &[Term], coeffs: &Coeffs) -> bool {
        match (self, row) {
            (Self::O0, _) => false,
            (Self::O1, [a, b]) if coeffs.field.add(coeffs[a.coeff], coeffs[b.coeff]).is_zero() => {
                true
            }
            (Self::O1, _) => variables(row).len() <= 1,
            (Self::O2, _) => true,
        }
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
}

impl System {
    pub fn field(&self) -> Field {
        self.library.coeffs.field
    }
}

/// Lowers a circuit. The wires and constraints that its non-polynomial operations need are added to
/// its instances, so that a witness program made afterwards computes and checks them too.
pub fn lower(circuit: &mut Circuit, level: OptLevel, limits: Limits) -> Result<System, Diagnostic> {
    make_polynomial(circuit, limits)?;
    lower_polynomial(circuit, level, limits)
}

/// The first step of [`lower`], and the only one that changes the circuit.
pub fn make_polynomial(circuit: &mut Circuit, limits: Limits) -> Result<(), Diagnostic> {
    let mut used = circuit.used_instances().into_iter();
    used.try_for_each(|id| arithmetise(&mut circuit.instances, id, limits))
}

/// The rest of [`lower`].
pub fn lower_polynomial(
    circuit: &Circuit,
    level: OptLevel,
    limits: Limits,
) -> Result<System, Diagnostic> {
    let coeffs = Coeffs::new(circuit.field);
    let mut library = Library {
        level,
        coeffs,
        owners: Default::default(),
        units: PrimaryMap::new(),
        specialised: FxHashMap::default(),
    };
    let mut units = SecondaryMap::new();
    let mut layouts = SecondaryMap::<InstanceId, Layout>::new();
    let interface = main_interface(circuit);
    for id in circuit.used_instances() {
        let (instance, is_main) = (&circuit.instances[id], id == circuit.main);
        let refuse =
            |why: String| Diagnostic::error(instance.span, format!("`@{}` {why}", instance.name));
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
            Origin::Bound => Slot::FIRST,
        });
        if layout.width.max(library.units[unit].total_rows) > limits.size() {
            return Err(refuse(format!(
                "has more than {} wires or constraints; {}",
                limits.size(),
                Limits::ADVICE
            )));
        }
        (units[id], layouts[id]) = (Some(unit), layout);
    }

    let mut main = units[circuit.main].expect("main is always used");
    if level == OptLevel::O2 {
        main = bits::rewrite(&mut library, main);
    }
    let wires = surviving_slots(&library, main, layouts[circuit.main].width);
    let inputs = |public| {
        circuit
            .inputs
            .iter()
            .filter(|input| input.public == public)
            .map(|input| input.shape.signals() as u32)
            .sum()
    };
    let counts = Counts {
        constraints: library.units[main].total_rows as u32,
        wires: wires.len(),
        public_outputs: circuit.instances[circuit.main].outputs.len() as u32,
        public_inputs: inputs(true),
        private_inputs: inputs(false),
    };
    let labels = layouts[circuit.main].labels;
    Ok(System { library, main, units, layouts, wires, counts, labels })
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
