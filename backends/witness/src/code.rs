//! Procedures and their instructions.
//!
//! A value has one of two low-level types. A *felt* is any field element. A *word* is a signed
//! machine integer that stands for the element congruent to it; the compiler has proved that no
//! instruction on words overflows.

use bitcode::{Decode, Encode};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, entity_impl};
use llzk_dialects::scalar::ScalarOp;
use llzk_eval::{ComponentId, InstanceId, RoutineId};
use llzk_ir::Span;
use llzk_ir::field::Felt;
use llzk_r1cs::Slot;
use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$meta:meta])* $name:ident = $prefix:literal;)+) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[derive(Encode, Decode)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )+};
}

ids! {
    ProcedureId = "procedure";
    /// A place among a frame's felts, which start with the constants.
    FeltReg = "f";
    /// A place among a frame's words, which start with the constants.
    WordReg = "w";
    CheckId = "check";
    /// One of the few operations that a procedure has no instruction for.
    OpId = "op";
    /// The default is the procedure's own instance.
    SiteId = "site";
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Encode, Decode)]
pub enum Operand {
    Felt(FeltReg),
    Word(WordReg),
}

/// A range of one of a procedure's lists.
#[derive(Clone, Copy, Default, Serialize, Deserialize, Encode, Decode)]
pub struct List {
    pub start: u32,
    pub len: u32,
}

impl List {
    /// Appends to `list`, and gives the range of what was added.
    pub fn append<T>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = list.len();
        list.extend(items);
        Self { start: start as u32, len: (list.len() - start) as u32 }
    }

    #[inline]
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

#[derive(Serialize, Deserialize)]
pub struct Procedure {
    pub instance: InstanceId,
    /// A faster version, to run instead whenever every argument is 0 or 1.
    pub on_bits: PackedOption<ProcedureId>,
    pub felt_constants: Vec<Felt>,
    pub word_constants: Vec<i64>,
    pub felts: u32,
    pub words: u32,
    pub inputs: List,
    pub outputs: List,
    #[serde(with = "crate::file::columns")]
    pub code: Vec<Instr>,
    pub lists: Lists,
    /// The inlined instances. Each comes after the one that it is inside.
    pub sites: PrimaryMap<SiteId, Site>,
}

/// What instructions have too many of to hold themselves.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Lists {
    #[serde(with = "crate::file::columns")]
    pub operands: Vec<Operand>,
    #[serde(with = "crate::file::columns")]
    pub terms: Vec<(WordReg, i64)>,
    pub products: Vec<[FeltReg; 2]>,
    pub calls: Vec<Call>,
    pub ops: PrimaryMap<OpId, ScalarOp>,
}

#[derive(Clone, Copy, Encode, Decode)]
pub enum Instr {
    Add {
        dst: FeltReg,
        a: FeltReg,
        b: FeltReg,
    },
    Sub {
        dst: FeltReg,
        a: FeltReg,
        b: FeltReg,
    },
    Mul {
        dst: FeltReg,
        a: FeltReg,
        b: FeltReg,
    },
    /// See [`Field::prepare`](llzk_ir::field::Field::prepare).
    Prepare {
        dst: FeltReg,
        src: FeltReg,
    },
    MulPrepared {
        dst: FeltReg,
        prepared: FeltReg,
        b: FeltReg,
    },
    /// The sum of several products, each as in `MulPrepared`.
    Dot {
        dst: FeltReg,
        products: List,
    },
    Op {
        op: OpId,
        dst: FeltReg,
        a: FeltReg,
        b: FeltReg,
    },
    /// `choices` holds the value for false, then the value for true.
    Select {
        dst: FeltReg,
        condition: WordReg,
        choices: [FeltReg; 2],
    },
    Pick {
        dst: FeltReg,
        index: FeltReg,
        items: List,
    },
    Invert {
        dsts: List,
        srcs: List,
    },

    Widen {
        dst: FeltReg,
        src: WordReg,
    },
    Narrow {
        dst: WordReg,
        src: FeltReg,
    },
    Bit {
        dst: WordReg,
        src: FeltReg,
        position: u8,
    },

    /// The sum of words times constants.
    Sum {
        dst: WordReg,
        terms: List,
    },
    Product {
        dst: WordReg,
        a: WordReg,
        b: WordReg,
    },
    /// `width` bits of a word that is not negative.
    Extract {
        dst: WordReg,
        src: WordReg,
        shift: u8,
        width: u8,
    },
    /// The bit of `table` whose position is spelled by `bits`, lowest first.
    Lookup {
        dst: WordReg,
        bits: [WordReg; 3],
        table: u8,
    },

    Store {
        slot: Slot,
        src: FeltReg,
    },
    StoreWord {
        slot: Slot,
        src: WordReg,
    },
    /// Fails unless the registers are equal.
    Check {
        check: CheckId,
        site: SiteId,
        a: FeltReg,
        b: FeltReg,
    },
    CheckWords {
        check: CheckId,
        site: SiteId,
        a: WordReg,
        b: WordReg,
    },
    /// Several calls are to independent children, in the order of their slots.
    Call {
        calls: List,
    },
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Check {
    pub span: Span,
    pub component: ComponentId,
    /// `None` for a constraint.
    pub message: Option<Box<str>>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Site {
    pub instance: InstanceId,
    /// The site around this one, and which of its components this is.
    pub within: Option<(SiteId, ComponentId)>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Call {
    pub callee: Callee,
    pub site: SiteId,
    pub args: List,
    pub results: List,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Callee {
    Child { procedure: ProcedureId, base: Slot, component: ComponentId },
    Hint { routine: RoutineId, guard: WordReg },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

impl Operand {
    pub(crate) fn number(self) -> u32 {
        match self {
            Self::Felt(reg) => reg.0,
            Self::Word(reg) => reg.0,
        }
    }
}

/// A register, or an operand that holds one.
trait Register {
    fn replace(&mut self, access: Access, with: &mut impl FnMut(Operand, Access) -> u32);
}

impl Register for FeltReg {
    fn replace(&mut self, access: Access, with: &mut impl FnMut(Operand, Access) -> u32) {
        self.0 = with(Operand::Felt(*self), access);
    }
}

impl Register for WordReg {
    fn replace(&mut self, access: Access, with: &mut impl FnMut(Operand, Access) -> u32) {
        self.0 = with(Operand::Word(*self), access);
    }
}

impl Register for Operand {
    fn replace(&mut self, access: Access, with: &mut impl FnMut(Operand, Access) -> u32) {
        match self {
            Self::Felt(reg) => reg.replace(access, with),
            Self::Word(reg) => reg.replace(access, with),
        }
    }
}

impl Lists {
    /// Replaces the number of each register in a list of operands. `None` if it does not exist.
    pub(crate) fn renumber(
        &mut self,
        list: List,
        access: Access,
        with: &mut impl FnMut(Operand, Access) -> u32,
    ) -> Option<()> {
        self.operands
            .get_mut(list.range())?
            .iter_mut()
            .for_each(|operand| operand.replace(access, with));
        Some(())
    }
}

impl Instr {
    /// Replaces the number of each register, those that are read first. `None` if one of the
    /// instruction's lists does not exist.
    pub(crate) fn renumber(
        &mut self,
        lists: &mut Lists,
        with: &mut impl FnMut(Operand, Access) -> u32,
    ) -> Option<()> {
        macro_rules! registers {
            ($($read:expr),* $(=> $written:expr)?) => {{
                $($read.replace(Access::Read, with);)*
                $($written.replace(Access::Write, with);)?
            }};
        }
        match self {
            Self::Add { dst, a, b }
            | Self::Sub { dst, a, b }
            | Self::Mul { dst, a, b }
            | Self::MulPrepared { dst, prepared: a, b }
            | Self::Op { dst, a, b, .. } => registers!(a, b => dst),
            Self::Dot { dst, products } => {
                lists
                    .products
                    .get_mut(products.range())?
                    .iter_mut()
                    .for_each(|[a, b]| registers!(a, b));
                registers!(=> dst);
            }
            Self::Prepare { dst, src } => registers!(src => dst),
            Self::Select { dst, condition, choices: [a, b] } => registers!(condition, a, b => dst),
            Self::Pick { dst, index, items } => {
                lists.renumber(*items, Access::Read, with)?;
                registers!(index => dst);
            }
            Self::Invert { dsts, srcs } => {
                lists.renumber(*srcs, Access::Read, with)?;
                lists.renumber(*dsts, Access::Write, with)?;
            }
            Self::Widen { dst, src } => registers!(src => dst),
            Self::Narrow { dst, src } | Self::Bit { dst, src, .. } => registers!(src => dst),
            Self::Sum { dst, terms } => {
                lists.terms.get_mut(terms.range())?.iter_mut().for_each(|term| registers!(term.0));
                registers!(=> dst);
            }
            Self::Product { dst, a, b } => registers!(a, b => dst),
            Self::Extract { dst, src, .. } => registers!(src => dst),
            Self::Lookup { dst, bits: [a, b, c], .. } => registers!(a, b, c => dst),
            Self::Store { src, .. } => registers!(src),
            Self::StoreWord { src, .. } => registers!(src),
            Self::Check { a, b, .. } => registers!(a, b),
            Self::CheckWords { a, b, .. } => registers!(a, b),
            Self::Call { calls } => {
                lists.calls.get(calls.range())?;
                for position in calls.range() {
                    let call = &mut lists.calls[position];
                    if let Callee::Hint { guard, .. } = &mut call.callee {
                        registers!(guard);
                    }
                    let args = call.args;
                    lists.renumber(args, Access::Read, with)?;
                }
                for position in calls.range() {
                    lists.renumber(lists.calls[position].results, Access::Write, with)?;
                }
            }
        }
        Some(())
    }

    /// Whether the instruction matters even if nothing reads its results.
    pub(crate) fn has_effect(&self) -> bool {
        use Instr::*;
        matches!(
            self,
            Store { .. } | StoreWord { .. } | Check { .. } | CheckWords { .. } | Call { .. }
        )
    }
}

#[cfg(test)]
mod tests {
    use super::{Instr, List, Lists};

    #[test]
    fn an_empty_group_of_calls_must_lie_within_the_list() {
        let renumber = |start| {
            Instr::Call { calls: List { start, len: 0 } }
                .renumber(&mut Lists::default(), &mut |operand, _| operand.number())
        };
        assert_eq!(renumber(0), Some(()));
        assert_eq!(renumber(1), None);
    }

    #[test]
    fn an_instruction_stays_small() {
        assert!(size_of::<Instr>() <= 20);
    }
}
