//! The numbers that the format gives to things.

/// Versions of the container, each named for what it added.
pub mod version {
    pub const DIALECT_VERSIONS: u64 = 1;
    pub const NESTED_SECTIONS: u64 = 2;
    pub const USE_LISTS: u64 = 3;
    pub const OPTIONAL_LOCATIONS: u64 = 4;
    pub const PROPERTIES: u64 = 5;
    pub const PACKED_SEGMENTS: u64 = 6;
    pub const NEWEST: u64 = PACKED_SEGMENTS;
}

pub mod section {
    pub const STRINGS: u8 = 0;
    pub const DIALECTS: u8 = 1;
    pub const TERMS: u8 = 2;
    pub const TERM_SIZES: u8 = 3;
    pub const OPS: u8 = 4;
    pub const DIALECT_VERSION: u8 = 7;
    pub const PROPERTIES: u8 = 8;
    pub const COUNT: usize = 9;
    /// Set in the id of a section that has padding before its data.
    pub const ALIGNED: u8 = 0x80;
}

/// The bits that say which parts an op has.
pub mod part {
    pub const ATTRIBUTES: u8 = 1;
    pub const RESULTS: u8 = 2;
    pub const OPERANDS: u8 = 4;
    pub const SUCCESSORS: u8 = 8;
    pub const REGIONS: u8 = 16;
    pub const USE_LISTS: u8 = 32;
    pub const PROPERTIES: u8 = 64;
    pub const UNASSIGNED: u8 = 128;
}

/// Kinds of attribute. Each dialect counts its own.
pub mod attr {
    pub const ARRAY: u64 = 0;
    pub const DICTIONARY: u64 = 1;
    pub const STRING: u64 = 2;
    pub const TYPED_STRING: u64 = 3;
    pub const FLAT_SYMBOL: u64 = 4;
    pub const SYMBOL: u64 = 5;
    pub const TYPE: u64 = 6;
    pub const UNIT: u64 = 7;
    pub const INTEGER: u64 = 8;
    pub const CALL_SITE: u64 = 10;
    pub const FILE_POINT: u64 = 11;
    pub const FUSED: u64 = 12;
    pub const FUSED_WITH_METADATA: u64 = 13;
    pub const NAMED_LOCATION: u64 = 14;
    pub const UNKNOWN_LOCATION: u64 = 15;
    pub const DENSE_ARRAY: u64 = 17;
    pub const FILE_RANGE: u64 = 22;

    pub const FELT_CONST: u64 = 0;
    pub const FELT_FIELD: u64 = 1;

    pub const LLZK_LOOP_BOUNDS: u64 = 0;
}

/// Kinds of builtin type.
pub mod ty {
    pub const INTEGER: u64 = 0;
    pub const INDEX: u64 = 1;
    pub const FUNCTION: u64 = 2;
    pub const NONE: u64 = 12;
}
