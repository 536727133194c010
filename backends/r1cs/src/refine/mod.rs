//! The rewrites of `-O2`, which cross the boundaries of instances.
//!
//! They start from units in which only copies and constants have been eliminated.
//!
//! 1. `region` flattens a unit, except for the children that `boundaries` keeps whole.
//! 2. `schedule` puts the rows in an order in which each fixes new variables, given earlier ones.
//! 3. `lift` makes a [`Netlist`] of them in that order. Equal work is shared as it is met.
//! 4. `gates`, `zero_tests`, `fuse` and `decode` rewrite it, and what is then unread is dropped.
//! 5. `emit` turns it back into rows, whose sums are then eliminated, and records the proof.
//!
//! Facts flow only forwards in the order, into kept children and out of them. A rewrite relies on
//! facts from earlier nodes alone, so no proof has a cycle.

mod boundaries;
mod decode;
mod emit;
mod functions;
mod fuse;
mod gates;
mod lift;
mod literal;
mod netlist;
mod region;
mod schedule;
mod selections;
mod splits;
mod synthesis;
mod zero_tests;

use std::ops::Range;
use std::rc::Rc;

use cranelift_entity::{EntityRef, SecondaryMap};
use llzk_rows::linear::Var;
use llzk_rows::unit::UnitId;
use rustc_hash::FxHashMap;

use crate::ProofSystem;
use crate::added::AddedWires;
use crate::library::{Library, Unsatisfiable};
use boundaries::Boundaries;
use functions::Functions;
pub use literal::Literal;
use region::Region;
pub use zero_tests::ZeroTest;

/// A unit that is placed in more ways than this is told nothing in the further ones.
const MOST_VERSIONS: u8 = 16;

/// The unit that replaces `main`, whose first inputs are public.
pub fn refine(
    library: &mut Library,
    main: UnitId,
    public_inputs: usize,
    added: &mut AddedWires,
) -> Result<UnitId, Unsatisfiable> {
    library.is_refining = true;
    let first = library.inputs[main].start;
    let mut refiner = Refiner {
        boundaries: Boundaries::new(library, main),
        library,
        main,
        functions: Functions::default(),
        done: FxHashMap::default(),
        versions: SecondaryMap::new(),
    };
    refiner
        .rewrite(main, &[], first..first + public_inputs, Some(added))
        .map(|refined| refined.unit)
}

struct Refiner<'a> {
    library: &'a mut Library,
    main: UnitId,
    boundaries: Boundaries,
    functions: Functions,
    /// By the unit and the ports that are known to be bits.
    done: FxHashMap<(UnitId, Vec<Var>), Rc<Refined>>,
    versions: SecondaryMap<UnitId, u8>,
}

struct Refined {
    /// It has the same ports.
    unit: UnitId,
    /// The ports that are bits, given those that were assumed to be.
    bits: Vec<Var>,
}

impl Refiner<'_> {
    fn child(&mut self, id: UnitId, bits: Vec<Var>) -> Result<Rc<Refined>, Unsatisfiable> {
        let key = (id, bits);
        if let Some(known) = self.done.get(&key) {
            return Ok(Rc::clone(known));
        }
        if self.versions[id] >= MOST_VERSIONS && !key.1.is_empty() {
            return self.child(id, Vec::new());
        }
        self.versions[id] += 1;
        // Any argument may be a public input.
        let inputs = self.library.inputs[id].clone();
        let refined = Rc::new(llzk_ir::stack::grow(|| self.rewrite(id, &key.1, inputs, None))?);
        self.done.insert(key, Rc::clone(&refined));
        Ok(refined)
    }

    /// A variable in `public` that a row mentions stays in one. Only main can be given new wires.
    fn rewrite(
        &mut self,
        id: UnitId,
        bits: &[Var],
        public: Range<usize>,
        added: Option<&mut AddedWires>,
    ) -> Result<Refined, Unsatisfiable> {
        let (mut draft, region) = Region::of(self.library, &mut self.boundaries, id);
        // Main is refined only once, and may be most of the circuit.
        if id == self.main {
            self.library.units[id].rows = Default::default();
        }
        let mut netlist = lift::lift(self, id, &region, bits)?;
        drop(region);
        let ports = (1..self.library.units[id].ports.len()).map(Var::new);
        let bits = ports.filter(|&port| netlist.is_bit(&self.library.coeffs, port)).collect();

        netlist.keep_mentioned(public.map(Var::new));
        netlist.merge_gates(self.library, &mut self.functions);
        netlist.drop_inverses(&mut self.library.coeffs);
        netlist.fuse_sums(self.library, &mut draft);
        if let Some(added) = added.filter(|_| self.library.prover == ProofSystem::Groth16) {
            netlist.share_decodings(&mut self.library.coeffs, &mut draft, added);
        }
        netlist.emit(self.library, &self.functions, &mut draft);
        Ok(Refined { unit: draft.replace(self.library, id)?, bits })
    }
}
