//! What only messages need. It is decoded at the first failure, so it costs a run nothing.

use std::sync::OnceLock;

use cranelift_entity::PrimaryMap;

use super::encoding::{Reader, Stored, record};
use super::{CheckId, ComponentId, NamingId, Place, Shape};

record! {
    #[derive(Default)]
    pub struct Labels {
        pub instances: PrimaryMap<NamingId, InstanceLabels>,
        /// In the order of their checks.
        pub constraints: Vec<ConstraintLabels>,
    }

    pub struct InstanceLabels {
        /// Such as `Poseidon(2)`.
        pub title: String,
        /// In the order of their components.
        pub origins: Vec<Origin>,
        pub signals: Shape,
    }

    /// Where the components from `first` on are made.
    pub struct Origin {
        pub first: ComponentId,
        pub place: Option<Place>,
    }

    pub struct ConstraintLabels {
        pub check: CheckId,
        /// `None` stands for signals besides those that are named.
        pub signals: Vec<Option<Mention>>,
    }

    /// A signal of an instance, or of one of its children.
    #[derive(Clone, Copy)]
    pub struct Mention {
        pub component: ComponentId,
        /// That of the component.
        pub naming: NamingId,
        pub signal: u32,
    }
}

impl ConstraintLabels {
    pub const MOST_SIGNALS: usize = 7;
}

/// The end of a file, which may be empty. Nothing has checked that its ids refer to anything.
#[derive(Default)]
pub struct PackedLabels {
    bytes: Vec<u8>,
    labels: OnceLock<Labels>,
}

impl PackedLabels {
    /// Empty if they are damaged.
    pub fn get(&self) -> &Labels {
        self.labels.get_or_init(|| {
            let labels = Labels::read(&mut Reader { rest: &self.bytes });
            labels.filter(Labels::are_valid).unwrap_or_default()
        })
    }
}

impl From<Labels> for PackedLabels {
    fn from(labels: Labels) -> Self {
        let mut bytes = Vec::new();
        labels.write(&mut bytes);
        Self { bytes, labels: OnceLock::new() }
    }
}

impl Stored for PackedLabels {
    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.bytes);
    }

    fn read(from: &mut Reader<'_>) -> Option<Self> {
        Some(Self { bytes: std::mem::take(&mut from.rest).into(), labels: OnceLock::new() })
    }
}
