//! Registers, the lists that hold many of them, and visiting those that an instruction uses.
//!
//! A *felt* is any scalar. A *word* is a signed machine integer that stands for the element congruent
//! to it; the compiler has proved that no instruction on words overflows. An *array* is a row of
//! felts, and is a value: changing one leaves its copies as they were.

use std::marker::PhantomData;
use std::ops::{Index, Range};

use cranelift_entity::entity_impl;
use smallvec::SmallVec;

use super::encoding::{Reader, Stored, record, tags};
use super::{Call, Callee, Procedure, Product, Term, ids};

ids! {
    FeltReg = "f";
    WordReg = "w";
    ArrayReg = "a";
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operand {
    Felt(FeltReg),
    Word(WordReg),
    Array(ArrayReg),
    /// An array that is not needed afterwards, so that its receiver can change it without a copy.
    Taken(ArrayReg),
}

tags! { Operand: 0 Felt(reg), 1 Word(reg), 2 Array(reg), 3 Taken(reg) }

impl Operand {
    pub fn number(self) -> u32 {
        match self {
            Self::Felt(FeltReg(number)) | Self::Word(WordReg(number)) => number,
            Self::Array(ArrayReg(number)) | Self::Taken(ArrayReg(number)) => number,
        }
    }

    /// The same kind of operand, in another register.
    #[must_use]
    pub fn renumbered(self, number: u32) -> Self {
        match self {
            Self::Felt(_) => Self::Felt(FeltReg(number)),
            Self::Word(_) => Self::Word(WordReg(number)),
            Self::Array(_) => Self::Array(ArrayReg(number)),
            Self::Taken(_) => Self::Taken(ArrayReg(number)),
        }
    }
}

/// A range of a longer list of `T`.
pub struct List<T> {
    pub start: u32,
    pub len: u32,
    of: PhantomData<fn() -> T>,
}

impl<T> List<T> {
    pub fn new(start: u32, len: u32) -> Self {
        Self { start, len, of: PhantomData }
    }

    /// Appends to `whole`, and gives the range of what was added.
    pub fn append(whole: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = whole.len();
        whole.extend(items);
        Self::new(start as u32, (whole.len() - start) as u32)
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

impl<T> Clone for List<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for List<T> {}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self::new(0, 0)
    }
}

impl<T> Stored for List<T> {
    fn write(&self, out: &mut Vec<u8>) {
        self.start.write(out);
        self.len.write(out);
    }

    #[inline]
    fn read(from: &mut Reader<'_>) -> Option<Self> {
        let (start, len) = (u32::read(from)?, u32::read(from)?);
        start.checked_add(len).map(|_| Self::new(start, len))
    }
}

record! {
    /// What instructions have too many of to hold themselves.
    #[derive(Clone, Default)]
    pub struct Lists {
        pub operands: Vec<Operand>,
        pub terms: Vec<Term>,
        pub products: Vec<Product>,
        pub calls: Vec<Call>,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// Sees the registers and lists of an instruction, in the order of their use, and may replace them.
pub trait Visitor {
    /// Where only one kind of operand fits, just the number of the result counts.
    fn register(&mut self, operand: Operand, access: Access) -> Operand;
    fn operands(&mut self, list: &mut List<Operand>, access: Access);
    fn terms(&mut self, list: &mut List<Term>);
    fn products(&mut self, list: &mut List<Product>);
    fn calls(&mut self, list: &mut List<Call>);
}

/// A field of an instruction that a [`Visitor`] sees.
pub(super) trait Visited {
    fn accept(&mut self, visitor: &mut impl Visitor, access: Access);
}

macro_rules! visited {
    ($($type:ty = |$this:ident, $visitor:ident, $access:pat_param| $body:expr;)+) => {$(
        impl Visited for $type {
            #[inline]
            fn accept(&mut self, $visitor: &mut impl Visitor, $access: Access) {
                let $this = self;
                $body
            }
        }
    )+};
}

visited! {
    FeltReg = |reg, visitor, access| reg.0 = visitor.register(Operand::Felt(*reg), access).number();
    WordReg = |reg, visitor, access| reg.0 = visitor.register(Operand::Word(*reg), access).number();
    ArrayReg = |reg, visitor, access| reg.0 = visitor.register(Operand::Array(*reg), access).number();
    Operand = |operand, visitor, access| *operand = visitor.register(*operand, access);
    List<Operand> = |list, visitor, access| visitor.operands(list, access);
    List<Term> = |list, visitor, _| visitor.terms(list);
    List<Product> = |list, visitor, _| visitor.products(list);
    List<Call> = |list, visitor, _| visitor.calls(list);
}

/// Looks into the lists, so that a function sees every register.
struct Descent<'a, F> {
    lists: &'a mut Lists,
    replace: F,
}

impl<F: FnMut(Operand, Access) -> Operand> Visitor for Descent<'_, F> {
    #[inline]
    fn register(&mut self, operand: Operand, access: Access) -> Operand {
        (self.replace)(operand, access)
    }

    fn operands(&mut self, list: &mut List<Operand>, access: Access) {
        for operand in &mut self.lists.operands[list.range()] {
            *operand = (self.replace)(*operand, access);
        }
    }

    fn terms(&mut self, list: &mut List<Term>) {
        for Term { word, .. } in &mut self.lists.terms[list.range()] {
            word.0 = (self.replace)(Operand::Word(*word), Access::Read).number();
        }
    }

    fn products(&mut self, list: &mut List<Product>) {
        for Product { prepared, plain } in &mut self.lists.products[list.range()] {
            for factor in [prepared, plain] {
                factor.0 = (self.replace)(Operand::Felt(*factor), Access::Read).number();
            }
        }
    }

    fn calls(&mut self, list: &mut List<Call>) {
        for position in list.range() {
            let mut call = self.lists.calls[position];
            if let Callee::Routine { guard, .. } = &mut call.callee {
                guard.accept(self, Access::Read);
            }
            self.operands(&mut call.args, Access::Read);
            self.operands(&mut call.results, Access::Write);
            self.lists.calls[position] = call;
        }
    }
}

impl Lists {
    /// A visitor that passes each register to `replace`, those in these lists too.
    pub fn descent(&mut self, replace: impl FnMut(Operand, Access) -> Operand) -> impl Visitor {
        Descent { lists: self, replace }
    }
}

/// The registers that an instruction uses.
#[derive(Default)]
pub struct Registers {
    pub read: SmallVec<[Operand; 4]>,
    pub written: SmallVec<[Operand; 2]>,
}

struct Collector<'a> {
    lists: &'a Lists,
    found: Registers,
}

impl Visitor for Collector<'_> {
    fn register(&mut self, operand: Operand, access: Access) -> Operand {
        match access {
            Access::Read => self.found.read.push(operand),
            Access::Write => self.found.written.push(operand),
        }
        operand
    }

    fn operands(&mut self, list: &mut List<Operand>, access: Access) {
        self.lists[*list].iter().for_each(|&operand| _ = self.register(operand, access));
    }

    fn terms(&mut self, list: &mut List<Term>) {
        self.found.read.extend(self.lists[*list].iter().map(|term| Operand::Word(term.word)));
    }

    fn products(&mut self, list: &mut List<Product>) {
        self.found.read.extend(
            self.lists[*list].iter().flat_map(|it| [it.prepared, it.plain].map(Operand::Felt)),
        );
    }

    fn calls(&mut self, list: &mut List<Call>) {
        for &Call { callee, mut args, mut results, .. } in &self.lists[*list] {
            if let Callee::Routine { guard, .. } = callee {
                self.found.read.push(Operand::Word(guard));
            }
            self.operands(&mut args, Access::Read);
            self.operands(&mut results, Access::Write);
        }
    }
}

impl Procedure {
    /// Those of the instruction at a position.
    pub fn registers(&self, position: usize) -> Registers {
        let (mut instr, mut collector) =
            (self.code[position], Collector { lists: &self.lists, found: Registers::default() });
        instr.visit(&mut collector);
        collector.found
    }
}

macro_rules! indexed {
    ($($field:ident: $type:ty),+) => {$(
        impl Index<List<$type>> for Lists {
            type Output = [$type];

            #[inline]
            fn index(&self, list: List<$type>) -> &[$type] {
                &self.$field[list.range()]
            }
        }
    )+};
}

indexed!(operands: Operand, terms: Term, products: Product, calls: Call);
