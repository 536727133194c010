//! Removing dead instructions, and packing the registers into a frame that stays in the cache.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::select::Selected;
use crate::code::{Access, Instr, List, Operand, Procedure};

/// The registers of one type.
#[derive(Default)]
struct Bank {
    constants: u32,
    len: u32,
    free: Vec<u32>,
}

pub fn allocate(selected: Selected) -> Procedure {
    let Selected { mut procedure, registers, felt_constants, word_constants } = selected;
    let mut reads = vec![0u32; registers as usize];
    remove_dead_code(&mut procedure, &mut reads);

    let mut places = vec![0; registers as usize];
    procedure.felt_constants = place_constants(
        felt_constants.into_iter().map(|(reg, value)| (reg.as_u32(), value)),
        &reads,
        &mut places,
    );
    procedure.word_constants = place_constants(
        word_constants.into_iter().map(|(reg, value)| (reg.as_u32(), value)),
        &reads,
        &mut places,
    );
    // The register after the constants takes the results that nothing reads.
    let mut banks =
        [procedure.felt_constants.len(), procedure.word_constants.len()].map(|constants| Bank {
            constants: constants as u32,
            len: constants as u32 + 1,
            free: Vec::new(),
        });

    let mut assign = |operand: Operand, access: Access| {
        let (bank, number) = (
            &mut banks[usize::from(matches!(operand, Operand::Word(_)))],
            operand.number() as usize,
        );
        match access {
            Access::Write if reads[number] == 0 => places[number] = bank.constants,
            Access::Write => {
                places[number] = bank.free.pop().unwrap_or(bank.len);
                bank.len = bank.len.max(places[number] + 1);
            }
            Access::Read => {
                reads[number] -= 1;
                if reads[number] == 0 && places[number] > bank.constants {
                    bank.free.push(places[number]);
                }
            }
        }
        places[number]
    };
    let Procedure { inputs, outputs, code, lists, .. } = &mut procedure;
    lists.renumber(*inputs, Access::Write, &mut assign);
    code.iter_mut().for_each(|instr| _ = instr.renumber(lists, &mut assign));
    lists.renumber(*outputs, Access::Read, &mut assign);
    [procedure.felts, procedure.words] = banks.map(|bank| bank.len);
    share_lists(&mut procedure);
    procedure
}

/// Keeps one copy of each list that is still used. With packed registers, a loop repeats its lists.
fn share_lists(procedure: &mut Procedure) {
    let Procedure { inputs, outputs, code, lists, .. } = procedure;
    let (mut operands, mut terms) = (Pool::new(&lists.operands), Pool::new(&lists.terms));
    let mut products = Pool::new(&lists.products);
    let of_calls = lists.calls.iter_mut().flat_map(|call| [&mut call.args, &mut call.results]);
    [inputs, outputs].into_iter().chain(of_calls).for_each(|list| operands.keep(list));
    for instr in code {
        match instr {
            Instr::Sum { terms: list, .. } => terms.keep(list),
            Instr::Dot { products: list, .. } => products.keep(list),
            Instr::Pick { items, .. } => operands.keep(items),
            Instr::Invert { dsts, srcs } => {
                [dsts, srcs].into_iter().for_each(|it| operands.keep(it))
            }
            _ => {}
        }
    }
    (lists.operands, lists.terms, lists.products) = (operands.kept, terms.kept, products.kept);
}

struct Pool<'a, T> {
    old: &'a [T],
    kept: Vec<T>,
    lists: FxHashMap<&'a [T], List>,
}

impl<'a, T: Copy + Eq + Hash> Pool<'a, T> {
    fn new(old: &'a [T]) -> Self {
        Self { old, kept: Vec::new(), lists: FxHashMap::default() }
    }

    fn keep(&mut self, list: &mut List) {
        let items = &self.old[list.range()];
        *list = *self
            .lists
            .entry(items)
            .or_insert_with(|| List::append(&mut self.kept, items.iter().copied()));
    }
}

/// Also counts how often the remaining code reads each register.
fn remove_dead_code(procedure: &mut Procedure, reads: &mut [u32]) {
    let Procedure { outputs, code, lists, .. } = procedure;
    lists.operands[outputs.range()].iter().for_each(|output| reads[output.number() as usize] += 1);
    code.reverse();
    code.retain_mut(|instr| {
        let mut is_live = instr.has_effect();
        if !is_live {
            instr.renumber(lists, &mut |operand, access| {
                is_live |= access == Access::Write && reads[operand.number() as usize] > 0;
                operand.number()
            });
        }
        if is_live {
            instr.renumber(lists, &mut |operand, access| {
                reads[operand.number() as usize] += u32::from(access == Access::Read);
                operand.number()
            });
        }
        is_live
    });
    code.reverse();
}

/// Gives the first places to the constants that are read, and returns their values.
fn place_constants<T>(
    constants: impl Iterator<Item = (u32, T)>,
    reads: &[u32],
    places: &mut [u32],
) -> Vec<T> {
    let used = constants.filter(|constant| reads[constant.0 as usize] > 0).zip(0..);
    let values = used.map(|((number, value), place)| {
        places[number as usize] = place;
        value
    });
    values.collect()
}
