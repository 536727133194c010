//! Removing dead instructions, and packing the registers into a frame that stays in the cache.
//!
//! An array's last use also lets go of it, so that a write to one that has no other holder needs no
//! copy.

mod lists;
mod loops;

use cranelift_entity::EntityRef;
use llzk_field::Felt;
use llzk_runtime::schema::{
    Access, ArrayReg, FeltReg, Instr, List, Operand, Procedure, Visitor, WordReg,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::constants::Constants;

/// A procedure whose registers are each written once, and are numbered in one sequence.
#[derive(Default)]
pub struct Unallocated {
    pub procedure: Procedure,
    /// Whether the code is one turn of a loop. See [`llzk_eval::Routine::is_loop`].
    pub is_loop: bool,
    registers: u32,
    felts: Constants<Felt, FeltReg>,
    words: Constants<i64, WordReg>,
}

impl Unallocated {
    pub fn fresh<R: EntityRef>(&mut self) -> R {
        next(&mut self.registers)
    }

    pub fn felt_constant(&mut self, value: Felt) -> FeltReg {
        self.felts.id(value, |_| next(&mut self.registers))
    }

    pub fn word_constant(&mut self, value: i64) -> WordReg {
        self.words.id(value, |_| next(&mut self.registers))
    }

    pub fn emit(&mut self, instr: Instr) {
        self.procedure.code.push(instr);
    }

    /// Emits an instruction with a new register for its result.
    pub fn define<R: EntityRef>(&mut self, instr: impl FnOnce(R) -> Instr) -> R {
        let dst = self.fresh();
        self.emit(instr(dst));
        dst
    }

    pub fn operands(&mut self, operands: impl IntoIterator<Item = Operand>) -> List<Operand> {
        List::append(&mut self.procedure.lists.operands, operands)
    }
}

fn next<R: EntityRef>(count: &mut u32) -> R {
    *count += 1;
    R::new(*count as usize - 1)
}

/// The registers of one type. After the constants comes a spare, for results that nothing reads.
struct Bank {
    spare: u32,
    /// The registers below this are not reused at will.
    reserved: u32,
    len: u32,
    free: Vec<u32>,
}

impl Bank {
    fn new(constants: usize) -> Self {
        let spare = constants as u32;
        Self { spare, reserved: spare + 1, len: spare + 1, free: Vec::new() }
    }

    fn take(&mut self) -> u32 {
        self.free.pop().unwrap_or_else(|| {
            self.len += 1;
            self.len - 1
        })
    }
}

/// What is known of a register of the unallocated code.
#[derive(Clone, Copy, Default)]
struct Virtual {
    reads_left: u32,
    home: u32,
}

struct Allocator {
    virtuals: Vec<Virtual>,
    /// For felts, words and arrays.
    banks: [Bank; 3],
    /// For a value that goes round a loop, the input whose home it would best take over.
    successors: FxHashMap<u32, Operand>,
    /// The arrays that the current instruction used for the last time.
    ended: SmallVec<[ArrayReg; 2]>,
}

pub fn allocate(
    Unallocated { mut procedure, is_loop, registers, felts, words }: Unallocated,
) -> Procedure {
    let mut virtuals = vec![Virtual::default(); registers as usize];
    remove_dead_code(&mut procedure, &mut virtuals);
    procedure.felt_constants = place_constants(felts, &mut virtuals);
    procedure.word_constants = place_constants(words, &mut virtuals);
    let banks = [procedure.felt_constants.len(), procedure.word_constants.len(), 0].map(Bank::new);
    let mut this =
        Allocator { virtuals, banks, successors: FxHashMap::default(), ended: SmallVec::new() };

    let Procedure { inputs, outputs, code, lists, .. } = &mut procedure;
    if is_loop {
        this.reserve_inputs(&lists[*inputs], &lists[*outputs]);
        lists.operands[inputs.range()].iter_mut().for_each(|it| *it = this.home(*it));
    } else {
        lists
            .descent(|operand, access| this.assign(operand, access))
            .operands(inputs, Access::Write);
    }
    let unallocated = std::mem::replace(code, Vec::with_capacity(code.len()));
    this.release(code);
    for mut instr in unallocated {
        if let Instr::Write { array, dst, .. } | Instr::Splice { array, dst, .. } = instr {
            this.successors.insert(dst.as_u32(), Operand::Array(array));
        }
        instr.visit(&mut lists.descent(|operand, access| this.assign(operand, access)));
        code.push(instr);
        this.release(code);
    }
    lists.descent(|operand, access| this.assign(operand, access)).operands(outputs, Access::Read);

    [procedure.felts, procedure.words, procedure.arrays] =
        this.banks.each_ref().map(|bank| bank.len);
    if is_loop {
        loops::close(&mut procedure, |operand| operand.renumbered(this.bank(operand).spare));
    }
    // Most procedures have no array, and a call then has none to let go of.
    if procedure.arrays == 1 {
        procedure.arrays = 0;
    }
    lists::share(&mut procedure);
    procedure
}

impl Allocator {
    fn bank(&mut self, operand: Operand) -> &mut Bank {
        &mut self.banks[match operand {
            Operand::Felt(_) => 0,
            Operand::Word(_) => 1,
            Operand::Array(_) | Operand::Taken(_) => 2,
        }]
    }

    fn of(&mut self, operand: Operand) -> &mut Virtual {
        &mut self.virtuals[operand.number() as usize]
    }

    fn home(&mut self, operand: Operand) -> Operand {
        operand.renumbered(self.of(operand).home)
    }

    /// Each input of a loop has a register of its own. Those that no output replaces stay in use.
    fn reserve_inputs(&mut self, inputs: &[Operand], outputs: &[Operand]) {
        for (position, &input) in inputs.iter().enumerate() {
            let bank = self.bank(input);
            let home = bank.take();
            bank.reserved = bank.len;
            self.of(input).home = home;
            match outputs.get(position) {
                Some(&output) if output == input.renumbered(output.number()) => {
                    self.successors.insert(output.number(), input);
                }
                Some(_) => {}
                None => self.of(input).reads_left += 1,
            }
        }
    }

    #[inline]
    fn assign(&mut self, operand: Operand, access: Access) -> Operand {
        if let Operand::Array(_) = operand {
            return self.assign_array(operand, access);
        }
        match access {
            Access::Write if self.of(operand).reads_left == 0 => {
                return operand.renumbered(self.bank(operand).spare);
            }
            Access::Write => {
                let home = self.vacated(operand).unwrap_or_else(|| self.bank(operand).take());
                self.of(operand).home = home;
            }
            Access::Read => {
                self.of(operand).reads_left -= 1;
                let Virtual { reads_left, home } = *self.of(operand);
                let bank = self.bank(operand);
                bank.free.extend((reads_left == 0 && home >= bank.reserved).then_some(home));
            }
        }
        self.home(operand)
    }

    /// The home of the register that this one succeeds, if nothing needs that any more.
    #[inline]
    fn vacated(&mut self, operand: Operand) -> Option<u32> {
        let earlier = *self.successors.get(&operand.number())?;
        Some(*self.of(earlier)).filter(|it| it.reads_left == 0).map(|it| it.home)
    }

    fn assign_array(&mut self, operand: Operand, access: Access) -> Operand {
        match access {
            Access::Read => self.of(operand).reads_left -= 1,
            Access::Write => {
                let vacated = self.vacated(operand).map(ArrayReg::from_u32);
                let reused = self.ended.iter().position(|&it| Some(it) == vacated);
                let home = reused.map(|at| self.ended.remove(at).as_u32());
                self.of(operand).home = home.unwrap_or_else(|| self.bank(operand).take());
            }
        }
        let home = ArrayReg::from_u32(self.of(operand).home);
        if self.of(operand).reads_left > 0 {
            return Operand::Array(home);
        }
        self.ended.push(home);
        if access == Access::Read { Operand::Taken(home) } else { Operand::Array(home) }
    }

    #[inline]
    fn release(&mut self, code: &mut Vec<Instr>) {
        while let Some(array) = self.ended.pop() {
            code.push(Instr::Release { array });
            let bank = self.bank(Operand::Array(array));
            bank.free.extend(Some(array.as_u32()).filter(|&home| home >= bank.reserved));
        }
    }
}

/// Also counts how often the remaining code reads each register.
fn remove_dead_code(procedure: &mut Procedure, virtuals: &mut [Virtual]) {
    let Procedure { outputs, code, lists, .. } = procedure;
    lists[*outputs].iter().for_each(|output| virtuals[output.number() as usize].reads_left += 1);
    code.reverse();
    code.retain_mut(|instr| {
        let mut is_live = instr.has_effect();
        if !is_live {
            instr.visit(&mut lists.descent(|operand, access| {
                is_live |=
                    access == Access::Write && virtuals[operand.number() as usize].reads_left > 0;
                operand
            }));
        }
        if is_live {
            instr.visit(&mut lists.descent(|operand, access| {
                virtuals[operand.number() as usize].reads_left += u32::from(access == Access::Read);
                operand
            }));
        }
        is_live
    });
    code.reverse();
}

/// Gives the first homes to the constants that are read, and returns their values.
fn place_constants<T, R: EntityRef>(
    Constants { mut values, ids, .. }: Constants<T, R>,
    virtuals: &mut [Virtual],
) -> Vec<T> {
    let (mut ids, mut placed) = (ids.into_iter(), 0);
    values.retain(|_| {
        let constant =
            ids.next().map(|id| &mut virtuals[id.index()]).filter(|it| it.reads_left > 0);
        constant.map(|it| (it.home, placed) = (placed, placed + 1)).is_some()
    });
    values
}
