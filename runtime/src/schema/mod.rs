//! What a witness program consists of. `docs/formats.md` specifies the same, byte by byte.
//!
//! These are plain data for a compiler to fill in. Only a [`Program`](crate::Program), which has
//! been validated, can run.

pub(crate) mod encoding;
mod instructions;
mod labels;
mod registers;
mod shape;
mod wires;

use std::num::NonZeroU32;

use cranelift_entity::{PrimaryMap, entity_impl};
use llzk_field::{Felt, Field};

use self::encoding::{choice, record};
pub use instructions::{Comparison, Instr, Logic};
pub use labels::{ConstraintLabels, InstanceLabels, Labels, Mention, Origin, PackedLabels};
pub use registers::{Access, ArrayReg, FeltReg, List, Lists, Operand, Registers, Visitor, WordReg};
pub use shape::{Entry, Run, Shape};
pub use wires::{Counts, Slot, Wire, WireMap};

macro_rules! ids {
    ($($(#[$meta:meta])* $name:ident = $prefix:literal;)+) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
        $crate::schema::encoding::as_number!($name);
    )+};
}
use ids;

ids! {
    ProcedureId = "procedure";
    CheckId = "check";
    TableId = "table";
    GlobalId = "global";
    FormatId = "format";
    FileId = "file";
    /// The names of one instance's components.
    NamingId = "naming";
    /// A position among the signals of a naming. The default is the instance itself.
    ComponentId = "component";
    /// The default is the procedure's own instance.
    SiteId = "site";
    /// A position in a procedure's code, which may be its end.
    Label = "label";
}

record! {
    /// Everything in a `.wgen` file.
    pub struct Contents {
        pub field: Field,
        pub counts: Counts,
        /// Of the `.r1cs` file that the witnesses fit, if one was written with the program.
        pub system: Option<Digest>,
        pub limits: Limits,
        /// Main's arguments in order.
        pub inputs: Vec<Entry>,
        /// Names the wires from 1 on.
        pub outputs: Shape,
        pub wires: WireMap,
        /// If not empty, the witness is these stored wires, one range after another.
        pub order: Vec<WireRange>,
        pub files: PrimaryMap<FileId, String>,
        /// Each has a signal for each component of an instance, starting with the instance itself.
        pub namings: PrimaryMap<NamingId, Shape>,
        pub checks: PrimaryMap<CheckId, Check>,
        pub formats: PrimaryMap<FormatId, Format>,
        pub tables: PrimaryMap<TableId, Table>,
        /// What each holds when a run starts.
        pub globals: PrimaryMap<GlobalId, TableId>,
        /// Main is the last.
        pub procedures: PrimaryMap<ProcedureId, Procedure>,
        pub labels: PackedLabels,
    }

    #[derive(Clone, Copy)]
    pub struct WireRange {
        pub first: u32,
        pub len: u32,
    }

    /// The XXH3-128 hash of the rows in an `.r1cs` file, most significant byte first.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Digest {
        pub bytes: [u8; 16],
    }

    /// Bounds on each call from a component to a routine. Both are multiplied by `scale`.
    #[derive(Clone, Copy)]
    pub struct Limits {
        pub steps: u64,
        pub depth: u64,
        pub scale: NonZeroU32,
    }

    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    pub struct Place {
        pub file: FileId,
        pub line: u32,
        pub column: u32,
    }

    /// A trap site: what to say when a check fails.
    #[derive(Clone, PartialEq, Eq, Hash)]
    pub struct Check {
        pub place: Option<Place>,
        pub component: ComponentId,
        /// `None` for a constraint.
        pub message: Option<String>,
    }

    /// A line of the log: its words, with `None` for each value.
    #[derive(Clone, PartialEq, Eq, Hash)]
    pub struct Format {
        pub words: Vec<Option<String>>,
    }

    /// A constant array.
    #[derive(Clone, PartialEq, Eq, Hash)]
    pub struct Table {
        pub len: u32,
        /// The first cells. The rest are 0.
        pub cells: Vec<Felt>,
    }

    #[derive(Default)]
    pub struct Procedure {
        pub role: Role,
        /// What the first registers hold.
        pub felt_constants: Vec<Felt>,
        pub word_constants: Vec<i64>,
        /// How many registers there are of each type.
        pub felts: u32,
        pub words: u32,
        pub arrays: u32,
        pub inputs: List<Operand>,
        pub outputs: List<Operand>,
        /// Its own instance and the inlined ones, each after the one that it is inside.
        pub sites: PrimaryMap<SiteId, Site>,
        pub lists: Lists,
        pub code: Vec<Instr>,
    }

    #[derive(Clone, Copy)]
    pub struct Site {
        pub naming: NamingId,
        pub within: Option<Within>,
    }

    /// A component of the instance at a site.
    #[derive(Clone, Copy)]
    pub struct Within {
        pub site: SiteId,
        pub component: ComponentId,
    }

    /// A word times a constant.
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    pub struct Term {
        pub word: WordReg,
        pub scale: i64,
    }

    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    pub struct Product {
        /// See [`Field::prepare`].
        pub prepared: FeltReg,
        pub plain: FeltReg,
    }

    #[derive(Clone, Copy)]
    pub struct Call {
        pub callee: Callee,
        pub site: SiteId,
        pub args: List<Operand>,
        pub results: List<Operand>,
    }
}

choice! {
    #[derive(Clone, Copy)]
    pub enum Role {
        /// Computes an instance and stores its wires. It calls only earlier components.
        0 => Component {
            /// A faster version, to run instead whenever every argument is 0 or 1.
            on_bits: Option<ProcedureId>,
        },
        /// A function or a loop of witness code. It calls only routines, itself included.
        1 => Routine {
            /// Where a limit is reported.
            place: Option<Place>,
        },
    }

    #[derive(Clone, Copy)]
    pub enum Callee {
        0 => Child { procedure: ProcedureId, base: Slot, component: ComponentId },
        /// Runs only if `guard` is not 0. Otherwise its results are 0, or empty arrays.
        1 => Routine { procedure: ProcedureId, guard: WordReg },
    }
}

impl Default for Role {
    fn default() -> Self {
        Self::Component { on_bits: None }
    }
}

impl Callee {
    #[inline]
    pub fn procedure(self) -> ProcedureId {
        let (Self::Child { procedure, .. } | Self::Routine { procedure, .. }) = self;
        procedure
    }
}

impl Call {
    pub fn is_to_child(&self) -> bool {
        matches!(self.callee, Callee::Child { .. })
    }
}

impl Procedure {
    #[inline]
    pub fn on_bits(&self) -> Option<ProcedureId> {
        match self.role {
            Role::Component { on_bits } => on_bits,
            Role::Routine { .. } => None,
        }
    }

    pub fn is_routine(&self) -> bool {
        matches!(self.role, Role::Routine { .. })
    }
}

impl Limits {
    pub(crate) fn scaled(&self, limit: u64) -> u64 {
        limit.saturating_mul(self.scale.get().into())
    }
}
