//! A witness's public outputs as JSON.

use llzk_eval::Shape;
use llzk_ir::field::Felt;
use llzk_r1cs::iden3::Witness;
use serde_json::Value;

use crate::program::Program;

impl Program {
    /// Main's public members, with field elements as decimal strings.
    pub fn outputs(&self, witness: &Witness) -> Value {
        to_json(
            &self.shapes[self.main().1.instance].public(),
            &mut witness.wires.iter().copied().skip(1),
        )
    }
}

/// A value from its shape and its scalars.
pub fn to_json(shape: &Shape, wires: &mut impl Iterator<Item = Felt>) -> Value {
    match shape {
        Shape::Signal => wires.next().map(|wire| wire.to_string()).into(),
        Shape::Child | Shape::Nothing => Value::Null,
        Shape::Array(_) => shape.elements().map(|element| to_json(element, wires)).collect(),
        Shape::Pod(entries) | Shape::Struct { members: entries, .. } => entries
            .iter()
            .map(|entry| (entry.name.to_string(), to_json(&entry.shape, wires)))
            .collect(),
    }
}
