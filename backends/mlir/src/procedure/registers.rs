//! Reading and writing registers, of this procedure and of those that it calls.

use cranelift_entity::EntityRef;
use llzk_runtime::schema::{FeltReg, Operand, ProcedureId, WordReg};

use super::Body;
use crate::emitter::Kind::Pointer;
use crate::emitter::{FELT, Value, WORD};
use crate::words::Word;

const ARRAYS: &str = "only the interpreter touches arrays";

/// The addresses that the host has been asked for. A procedure on bits needs neither.
#[derive(Clone, Copy, Default)]
pub struct Frame<'c> {
    felts: Option<Value<'c>>,
    words: Option<Value<'c>>,
}

/// Where a word register's value is.
#[derive(Clone, Copy, Default)]
pub enum Held {
    #[default]
    Frame,
    Value(Word),
    Both(Word),
}

/// A value on its way between registers, which may be of different types.
#[derive(Clone, Copy)]
pub enum Passed<'c> {
    Word(Word),
    FeltAt(Value<'c>),
}

impl<'c> Body<'_, 'c> {
    fn address(&mut self, owner: ProcedureId, operand: Operand) -> Value<'c> {
        let (e, frame) = (self.e, &mut self.frames[owner]);
        let (bank, callback, kind, index) = match operand {
            Operand::Felt(reg) => (&mut frame.felts, "felts", FELT, reg.as_u32()),
            Operand::Word(reg) => (&mut frame.words, "words", WORD, reg.as_u32()),
            Operand::Array(_) | Operand::Taken(_) => unreachable!("{ARRAYS}"),
        };
        let ask = || e.call_for(Pointer, callback, &[self.host, e.word(owner.index() as i64)]);
        e.element(*bank.get_or_insert_with(ask), kind, index)
    }

    pub(super) fn felt(&mut self, reg: FeltReg) -> Value<'c> {
        self.address(self.id, Operand::Felt(reg))
    }

    pub(super) fn limb(&mut self, reg: FeltReg, index: u8) -> Word {
        let limb = self.limbs[reg][usize::from(index)].unwrap_or_else(|| {
            let address = self.e.element(self.felt(reg), WORD, index.into());
            self.words.whole(self.e.load(address, WORD))
        });
        *self.limbs[reg][usize::from(index)].insert(limb)
    }

    /// `width` bits of a felt, from position `shift` up.
    pub(super) fn bits(&mut self, reg: FeltReg, shift: u8, width: u8) -> Word {
        let (index, at) = (shift / 64, shift % 64);
        let low = self.limb(reg, index);
        if width == 1 {
            return self.words.bit(low, at);
        }
        let high = if index < 3 && at > 0 { self.limb(reg, index + 1) } else { Word::Constant(0) };
        let joined = self.words.funnel([low, high], at);
        self.words.extract(joined, 0, width)
    }

    pub(super) fn word(&mut self, reg: WordReg) -> Word {
        if let Held::Value(word) | Held::Both(word) = self.held[reg] {
            return word;
        }
        let loaded = self.load(self.id, Operand::Word(reg));
        let word = self.narrow(loaded);
        self.held[reg] = Held::Both(word);
        word
    }

    pub(super) fn value(&mut self, reg: WordReg) -> Value<'c> {
        let word = self.word(reg);
        self.words.value(word)
    }

    pub(super) fn is_known_bit(&self, operand: Operand) -> bool {
        matches!(operand, Operand::Word(reg)
            if matches!(self.held[reg], Held::Value(word) | Held::Both(word) if word.is_bit()))
    }

    pub(super) fn read(&mut self, operand: Operand) -> Passed<'c> {
        match operand {
            Operand::Word(reg) => Passed::Word(self.word(reg)),
            _ => self.load(self.id, operand),
        }
    }

    pub(super) fn write(&mut self, operand: Operand, value: Passed<'c>) {
        match operand {
            Operand::Word(reg) => self.held[reg] = Held::Value(self.narrow(value)),
            _ => self.store(self.id, operand, value),
        }
    }

    pub(super) fn assign(&mut self, dst: Operand, src: Operand) {
        let value = self.read(src);
        self.write(dst, value);
    }

    /// Brings the frame up to date for these registers.
    pub(super) fn spill(&mut self, operands: &[Operand]) {
        for &operand in operands {
            if let Operand::Word(reg) = operand
                && let Held::Value(word) = self.held[reg]
            {
                self.store(self.id, operand, Passed::Word(word));
                self.held[reg] = Held::Both(word);
            }
        }
    }

    /// What a procedure's frame holds.
    pub(super) fn load(&mut self, owner: ProcedureId, operand: Operand) -> Passed<'c> {
        let address = self.address(owner, operand);
        match operand {
            Operand::Word(_) => Passed::Word(self.words.whole(self.e.load(address, WORD))),
            _ => Passed::FeltAt(address),
        }
    }

    pub(super) fn store(&mut self, owner: ProcedureId, operand: Operand, value: Passed<'c>) {
        let (e, address) = (self.e, self.address(owner, operand));
        match (operand, value) {
            (Operand::Felt(_), Passed::FeltAt(source)) => e.call("copy", &[address, source]),
            (Operand::Felt(_), Passed::Word(word)) => {
                e.call("widen", &[self.host, address, self.words.value(word)])
            }
            _ => {
                let word = self.narrow(value);
                e.store(address, self.words.value(word));
            }
        }
    }

    pub(super) fn narrow(&mut self, value: Passed<'c>) -> Word {
        match value {
            Passed::Word(word) => word,
            Passed::FeltAt(address) => {
                self.words.whole(self.e.call_for(WORD, "narrow", &[self.host, address]))
            }
        }
    }
}
