//! The instructions. One declaration gives each its opcode, its encoding and its registers.

use llzk_field::scalar::ScalarOp;

use super::encoding::choice;
use super::registers::Visited;
use super::{
    Access, ArrayReg, Call, CheckId, FeltReg, FormatId, GlobalId, Label, List, Operand, Product,
    SiteId, Slot, TableId, Term, Visitor, WordReg,
};

/// `opcode Name [immediates] (what is read) -> what is written;`, which is also the stored order.
macro_rules! instructions {
    ($(
        $(#[$meta:meta])*
        $opcode:literal $name:ident $([$($immediate:ident: $immediate_type:ty),+])?
        ($($read:ident: $read_type:ty),*) $(-> $written:ident: $written_type:ty)?;
    )+) => {
        choice! {
            #[derive(Clone, Copy)]
            pub enum Instr {$(
                $(#[$meta])*
                $opcode => $name {
                    $($($immediate: $immediate_type,)+)?
                    $($read: $read_type,)*
                    $($written: $written_type,)?
                },
            )+}
        }

        impl Instr {
            #[inline]
            pub fn visit(&mut self, visitor: &mut impl Visitor) {
                match self {$(
                    Self::$name { $($read,)* $($written,)? .. } => {
                        $($read.accept(visitor, Access::Read);)*
                        $($written.accept(visitor, Access::Write);)?
                    }
                )+}
            }
        }

        /// The start of each instruction's row in the specification.
        #[cfg(test)]
        const ROWS: &[(u8, &str, &[&str])] = &[$((
            $opcode,
            stringify!($name),
            &[
                $($(concat!(stringify!($immediate), ": ", stringify!($immediate_type)),)+)?
                $(concat!(stringify!($read), ": ", stringify!($read_type)),)*
                $(concat!(stringify!($written), ": ", stringify!($written_type)),)?
            ],
        )),+];
    };
}

instructions! {
    0 Add(a: FeltReg, b: FeltReg) -> dst: FeltReg;
    1 Sub(a: FeltReg, b: FeltReg) -> dst: FeltReg;
    2 Mul(a: FeltReg, b: FeltReg) -> dst: FeltReg;
    /// See [`Field::prepare`](llzk_field::Field::prepare).
    3 Prepare(src: FeltReg) -> dst: FeltReg;
    4 MulPrepared(prepared: FeltReg, b: FeltReg) -> dst: FeltReg;
    /// The sum of several products, each as in `MulPrepared`.
    5 Dot(products: List<Product>) -> dst: FeltReg;
    /// Gives 0 where the operation has no result.
    6 Op[op: ScalarOp](a: FeltReg, b: FeltReg) -> dst: FeltReg;
    7 Select(condition: WordReg, if_false: FeltReg, if_true: FeltReg) -> dst: FeltReg;
    /// Gives 0 past the end.
    8 Pick(index: FeltReg, items: List<Operand>) -> dst: FeltReg;
    9 Invert(srcs: List<Operand>) -> dsts: List<Operand>;
    10 Shr[shift: u8](src: FeltReg) -> dst: FeltReg;
    11 And(a: FeltReg, b: FeltReg) -> dst: FeltReg;

    16 Widen(src: WordReg) -> dst: FeltReg;
    17 Narrow(src: FeltReg) -> dst: WordReg;
    /// Up to 63 bits of a felt.
    18 Bits[shift: u8, width: u8](src: FeltReg) -> dst: WordReg;
    19 Compare[test: Comparison](a: FeltReg, b: FeltReg) -> dst: WordReg;

    24 Sum(terms: List<Term>) -> dst: WordReg;
    25 Product(a: WordReg, b: WordReg) -> dst: WordReg;
    /// Up to 63 bits of a word that is not negative.
    26 Extract[shift: u8, width: u8](src: WordReg) -> dst: WordReg;
    /// The bit of `table` at the position `a + 2b + 4c`.
    27 Lookup[table: u8](a: WordReg, b: WordReg, c: WordReg) -> dst: WordReg;
    28 Bitwise[logic: Logic](a: WordReg, b: WordReg) -> dst: WordReg;
    /// Every test reads the words as signed.
    29 CompareWords[test: Comparison](a: WordReg, b: WordReg) -> dst: WordReg;
    30 SelectWord(condition: WordReg, if_false: WordReg, if_true: WordReg) -> dst: WordReg;

    32 Table[table: TableId]() -> dst: ArrayReg;
    /// An array of `len` cells that starts with `items`, and goes on with zeros.
    33 Pack[len: u32](items: List<Operand>) -> dst: ArrayReg;
    /// Gives 0 past the end.
    34 Read(array: ArrayReg, position: FeltReg) -> dst: FeltReg;
    /// Changes nothing past the end. It needs no copy where `dst` is `array`.
    35 Write(array: ArrayReg, position: FeltReg, src: FeltReg) -> dst: ArrayReg;
    36 Slice[len: u32](array: ArrayReg, position: FeltReg) -> dst: ArrayReg;
    /// Like `Write`, for all the cells of `part`. It changes nothing unless they all fit.
    37 Splice(array: ArrayReg, position: FeltReg, part: ArrayReg) -> dst: ArrayReg;
    38 SelectArray(condition: WordReg, if_false: ArrayReg, if_true: ArrayReg) -> dst: ArrayReg;
    /// Empties a register, so that a later write to its array needs no copy.
    39 Release(array: ArrayReg);

    40 Store[slot: Slot](src: FeltReg);
    41 StoreWord[slot: Slot](src: WordReg);
    /// Fails unless the registers are equal.
    42 Check[check: CheckId, site: SiteId](a: FeltReg, b: FeltReg);
    43 CheckWords[check: CheckId, site: SiteId](a: WordReg, b: WordReg);

    /// Several calls are to independent children, in the order of their slots.
    48 Call(calls: List<Call>);
    /// Goes on at `target` if whether the condition is nonzero is `when`.
    49 Branch[when: bool, target: Label](condition: WordReg);
    50 Copy(src: Operand) -> dst: Operand;

    56 LoadRam(address: FeltReg) -> dst: FeltReg;
    57 StoreRam(address: FeltReg, src: FeltReg);
    58 LoadGlobal[global: GlobalId]() -> dst: ArrayReg;
    59 StoreGlobal[global: GlobalId](src: ArrayReg);
    /// Adds a line to the log if `guard` is not 0.
    60 Log[format: FormatId](guard: WordReg, values: List<Operand>);
}

choice! {
    /// The signed tests read the elements from (p+1)/2 up as negative.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub enum Comparison {
        0 => Eq,
        1 => Ne,
        2 => Lt,
        3 => Le,
        4 => SignedLt,
        5 => SignedLe,
    }

    #[derive(Clone, Copy, PartialEq, Eq)]
    pub enum Logic {
        0 => And,
        1 => Or,
        2 => Xor,
    }
}

impl Instr {
    /// Whether the instruction matters even if nothing reads its results.
    pub fn has_effect(&self) -> bool {
        use Instr::*;
        matches!(self, Store { .. } | StoreWord { .. } | Check { .. } | CheckWords { .. })
            || matches!(self, Call { .. } | Branch { .. } | Release { .. })
            || matches!(self, StoreRam { .. } | StoreGlobal { .. } | Log { .. })
    }

    /// Whether it uses memory, a global or the log, which one run has only one of.
    pub fn touches_state(&self) -> bool {
        use Instr::*;
        matches!(
            self,
            LoadRam { .. } | StoreRam { .. } | LoadGlobal { .. } | StoreGlobal { .. } | Log { .. }
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instruction_stays_small() {
        assert!(size_of::<Instr>() <= 20);
    }

    #[test]
    fn the_specification_lists_every_instruction_as_it_is_stored() {
        let specification = include_str!("../../../docs/formats.md");
        for (opcode, name, fields) in ROWS {
            let row = format!("| {opcode} | `{name}` | `{}` |", fields.join(", "));
            assert!(specification.contains(&row), "docs/formats.md lacks the row {row}");
        }
    }
}
