//! Values that are functions of at most three bits.
//!
//! Such a *gate* is known by its truth table, which also shows whether it is a bit. A gate goes if
//! each gate that reads it can be rebuilt as one row that does not.

use llzk_rows::linear::{Coeffs, Var, variables};
use llzk_rows::rows::Sides;
use smallvec::SmallVec;

use super::functions::{FunctionId, Functions};
use super::netlist::{Netlist, Node, NodeId, Value};
use crate::ProofSystem;
use crate::journal::Terms;
use crate::library::Library;

const MOST_LEAVES: usize = 3;
const MOST_INNER: usize = 6;
/// The most gates that are rebuilt to be rid of one. Each gains terms.
const MOST_READERS: usize = 16;

pub struct Gate {
    pub cone: Cone,
    pub function: FunctionId,
    /// Whether a row over its leaves takes the place of its own.
    pub is_rebuilt: bool,
}

impl Gate {
    /// The row that a rebuilt gate has.
    pub fn row(&self, coeffs: &mut Coeffs, functions: &Functions, var: Var) -> [Terms; 3] {
        let recipe = functions[self.function].recipe(&coeffs.field).expect("it was rebuilt");
        recipe.row(coeffs, &self.cone.leaves, var)
    }
}

/// The bits that a value is a function of, and the gates between them and it, in order.
#[derive(Clone, Default)]
pub struct Cone {
    pub leaves: SmallVec<[Var; 4]>,
    inner: SmallVec<[NodeId; 4]>,
}

impl Cone {
    fn add_leaf(&mut self, leaf: Var) {
        if !self.leaves.contains(&leaf) {
            self.leaves.push(leaf);
        }
    }

    /// Puts a gate's own cone in place of its variable.
    fn look_through(&mut self, id: NodeId, var: Var, own: &Self) {
        self.leaves.retain(|leaf| *leaf != var);
        own.leaves.iter().for_each(|&leaf| self.add_leaf(leaf));
        self.inner.extend(own.inner.iter().copied().chain([id]));
        self.inner.sort_unstable();
        self.inner.dedup();
    }
}

impl Netlist {
    fn value(&self, id: NodeId) -> Option<&Value> {
        if let Node::Value(value) = &self.nodes[id] { Some(value) } else { None }
    }

    fn gate_of(&self, var: Var) -> Option<(NodeId, &Gate)> {
        let id = self.producers[var].expand()?;
        Some((id, self.value(id)?.gate.as_deref()?))
    }

    fn set_gate(&mut self, id: NodeId, gate: Gate) {
        if let Node::Value(value) = &mut self.nodes[id] {
            value.gate = Some(Box::new(gate));
        }
    }

    /// The rows of the cone's gates and then of the value itself, each with what it fixes.
    pub fn chain(&self, id: NodeId, cone: &Cone) -> SmallVec<[(Var, Sides<'_>); 4]> {
        let values = cone.inner.iter().chain([&id]).filter_map(|&id| self.value(id));
        values.map(|value| (value.var, self.rows.get(value.row))).collect()
    }

    fn gate(
        &self,
        coeffs: &Coeffs,
        functions: &mut Functions,
        id: NodeId,
        cone: Cone,
    ) -> Option<Gate> {
        (cone.leaves.len() <= MOST_LEAVES && cone.inner.len() <= MOST_INNER).then_some(())?;
        let chain = self.chain(id, &cone);
        chain.iter().all(|link| !cone.leaves.contains(&link.0)).then_some(())?;
        let function = functions.of_chain(coeffs, &cone.leaves, &chain);
        Some(Gate { cone, function, is_rebuilt: false })
    }

    /// Makes a new value a gate, if it is one.
    pub fn find_gate(
        &mut self,
        coeffs: &Coeffs,
        functions: &mut Functions,
        id: NodeId,
    ) -> Option<()> {
        let (&Value { var, row, .. }, mut cone) = (self.value(id)?, Cone::default());
        let operands = self.rows.get(row).into_iter().flat_map(variables).map(|term| term.var);
        for operand in operands.filter(|&operand| operand != var) {
            if self.bits.contains(operand) {
                cone.add_leaf(operand);
            } else {
                let (id, gate) = self.gate_of(operand)?;
                cone.look_through(id, operand, &gate.cone);
            }
            (cone.leaves.len() <= MOST_LEAVES + MOST_INNER).then_some(())?;
        }
        // A bit that is a function of the other leaves is not free to take both values.
        for leaf in cone.leaves.clone() {
            if let Some((id, gate)) = self.gate_of(leaf)
                && gate.cone.leaves.iter().all(|it| cone.leaves.contains(it))
            {
                cone.look_through(id, leaf, &gate.cone);
            }
        }
        let gate = self.gate(coeffs, functions, id, cone)?;
        self.bits.extend(functions[gate.function].is_bit.then_some(var));
        self.set_gate(id, gate);
        Some(())
    }

    pub fn merge_gates(&mut self, library: &Library, functions: &mut Functions) {
        if !self.nodes.keys().any(|id| self.value(id).is_some_and(|it| it.gate.is_some())) {
            return;
        }
        // A gate with many readers would fill their cones, and so keep each from absorbing its own.
        for most_readers in [1, MOST_READERS] {
            self.merge_those_with(most_readers, library, functions);
        }
    }

    fn merge_those_with(
        &mut self,
        most_readers: usize,
        library: &Library,
        functions: &mut Functions,
    ) {
        let (live, coeffs) = (self.live(), &library.coeffs);
        let readers = self.readers(live.iter());
        for id in live.iter() {
            let Some(&Value { var, row, gate: Some(ref gate), .. }) = self.value(id) else {
                continue;
            };
            let function = &functions[gate.function];
            if function.is_affine && !self.is_linear(row) && !gate.is_rebuilt {
                let gate = Gate { cone: gate.cone.clone(), is_rebuilt: true, ..**gate };
                self.set_gate(id, gate);
            } else if library.prover == ProofSystem::Groth16
                && self.costs_a_row(functions, id)
                && !self.is_pinned(var)
                && !self.anchors.contains(id)
                && readers.of(var).len() <= 3 * most_readers
            {
                let mut readers: SmallVec<[NodeId; 8]> = readers.of(var).collect();
                readers.dedup();
                if readers.len() <= most_readers {
                    self.absorb(coeffs, functions, id, &readers);
                }
            }
        }
    }

    /// A linear row costs none, since it will be eliminated.
    fn costs_a_row(&self, functions: &Functions, id: NodeId) -> bool {
        self.value(id).is_some_and(|value| match &value.gate {
            Some(gate) if gate.is_rebuilt => !functions[gate.function].is_affine,
            _ => !self.is_linear(value.row),
        })
    }

    /// Rebuilds a gate's readers, if all can do without it and that costs no more rows.
    fn absorb(
        &mut self,
        coeffs: &Coeffs,
        functions: &mut Functions,
        id: NodeId,
        readers: &[NodeId],
    ) -> Option<()> {
        let free_readers = readers.iter().filter(|&&it| !self.costs_a_row(functions, it)).count();
        (free_readers <= 1).then_some(())?;
        let absorbed = self.value(id)?;
        let rebuild = |&reader: &NodeId| {
            let value = self.value(reader).filter(|value| !value.is_difference)?;
            let old = value.gate.as_ref()?;
            // Sums are spelled through linear rows, so those must stay, unless their value is a bit.
            (!self.is_linear(value.row) || functions[old.function].is_bit).then_some(())?;
            let mut cone = old.cone.clone();
            if cone.leaves.contains(&absorbed.var) {
                cone.look_through(id, absorbed.var, &absorbed.gate.as_ref()?.cone);
            }
            let gate = self.gate(coeffs, functions, reader, cone)?;
            functions[gate.function].recipe(&coeffs.field)?;
            Some(Gate { is_rebuilt: true, ..gate })
        };
        let rebuilt: SmallVec<[Gate; 2]> = readers.iter().map(rebuild).collect::<Option<_>>()?;
        readers.iter().zip(rebuilt).for_each(|(&reader, gate)| self.set_gate(reader, gate));
        Some(())
    }
}
