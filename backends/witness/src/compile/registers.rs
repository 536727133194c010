//! Removing dead instructions, and packing the registers into a frame that stays in the cache.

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
    procedure
}

/// Also counts how often the remaining code reads each register.
fn remove_dead_code(procedure: &mut Procedure, reads: &mut [u32]) {
    let Procedure { outputs, code, lists, .. } = procedure;
    lists.operands[outputs.range()].iter().for_each(|output| reads[output.number() as usize] += 1);
    let mut terms = Vec::new();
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
    for instr in code {
        if let Instr::Sum { terms: list, .. } = instr {
            *list = List::append(&mut terms, lists.terms[list.range()].iter().copied());
        }
    }
    lists.terms = terms;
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
