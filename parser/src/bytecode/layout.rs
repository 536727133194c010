//! How an op's properties are stored, which follows from its declaration: in the order of their
//! keys, each marked optional if it may be absent. A property that has no slot is stored among
//! the discardable attributes.

use llzk_dialects::structs::StructDef;
use llzk_dialects::{function, global, pod};
use llzk_ir::{Attr, Ir, OpDef, OpView, Trait};

use super::codes::version;
use super::{Release, from_text};
use crate::format::SEGMENT_SIZES;
use crate::terms::Reading;

/// The parameters of a struct, before there were templates.
pub const STRUCT_PARAMS: &str = "const_params";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Required,
    Optional,
    /// Optional, and absence stands for an empty array.
    OptionalArray,
    /// A string that is stored as a symbol.
    Symbol,
    /// The sizes of the operand groups, as plain numbers.
    Segments,
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub key: &'static str,
    pub storage: Storage,
}

pub struct Layout {
    pub def: &'static OpDef,
    pub slots: Vec<Slot>,
    /// For each declared property, the attribute that absence stands for.
    pub defaults: Vec<Option<Attr>>,
}

impl Layout {
    pub fn new(ir: &mut Ir, def: &'static OpDef, container: u64, release: Release) -> Self {
        let defaults = def.properties.iter().map(|property| {
            let default = from_text(ir, property.default?, Reading::Attribute(None));
            Some(default.expect("a declared default is well formed").0)
        });
        let defaults = defaults.collect();
        let slots = if def.has(Trait::NoPropertyList) {
            Vec::new()
        } else {
            slots(ir, def, container, release)
        };
        Self { def, slots, defaults }
    }

    /// The slot that `global.read` has in front in builds of LLZK that know `global.read const`.
    /// They record the same release as those that do not.
    pub fn unreleased_slot(&self) -> Option<Slot> {
        (self.def == global::Read::def())
            .then_some(Slot { key: "constant", storage: Storage::Optional })
    }
}

fn slots(ir: &Ir, def: &'static OpDef, container: u64, release: Release) -> Vec<Slot> {
    let is_pod_access = def == pod::Read::def() || def == pod::Write::def();
    let declared = def.properties.iter().filter_map(|property| {
        let storage = match property.key {
            "constant" if def == global::Read::def() => return None,
            "templateParams" if def == function::Call::def() && release < Release::V2 => {
                return None;
            }
            "record_name" if is_pod_access && release < Release::V3 => Storage::Symbol,
            // Upstream's declarations differ from ours on whether these two may be absent.
            "mapOpGroupSizes" => Storage::Required,
            "initializedRecords" => Storage::OptionalArray,
            _ if (property.accepts)(ir, None) => Storage::Optional,
            _ => Storage::Required,
        };
        Some(Slot { key: property.key, storage })
    });
    let mut slots: Vec<_> = declared.collect();
    if def == StructDef::def() && release < Release::V2 {
        slots.push(Slot { key: STRUCT_PARAMS, storage: Storage::Optional });
    }
    if def.has_segments() {
        let is_packed = container >= version::PACKED_SEGMENTS;
        let storage = if is_packed { Storage::Segments } else { Storage::Required };
        slots.push(Slot { key: SEGMENT_SIZES, storage });
    }
    slots.sort_by_key(|slot| (slot.storage == Storage::Segments, slot.key));
    slots
}
