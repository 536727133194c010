//! Making a loop of the allocated code of one turn.

use cranelift_entity::EntityRef;
use llzk_runtime::schema::{Instr, Label, List, Operand, Procedure};
use rustc_hash::FxHashMap;

/// `spare` gives an unused register of an operand's type.
pub fn close(procedure: &mut Procedure, spare: impl FnMut(Operand) -> Operand) {
    let Procedure { inputs, outputs, code, lists, .. } = procedure;
    let Operand::Word(condition) = lists[*inputs][0] else {
        unreachable!("a loop's flag is a bit")
    };
    code.extend(copies(&lists[*inputs], &lists[*outputs], spare));
    code.push(Instr::Branch { when: true, target: Label::new(1), condition });
    code.insert(0, Instr::Branch { when: false, target: Label::new(code.len() + 1), condition });
    *outputs = List::new(inputs.start, outputs.len);
}

/// The register, however it is read.
fn register(operand: Operand) -> Operand {
    if let Operand::Taken(array) = operand { Operand::Array(array) } else { operand }
}

/// Instructions that copy all the sources at once, although some are also targets.
fn copies(
    targets: &[Operand],
    sources: &[Operand],
    mut spare: impl FnMut(Operand) -> Operand,
) -> Vec<Instr> {
    let moves = targets.iter().copied().zip(sources.iter().copied().map(register));
    let mut source_of: FxHashMap<Operand, Operand> =
        moves.clone().filter(|(dst, src)| dst != src).collect();
    let mut readers = FxHashMap::<Operand, usize>::default();
    source_of.values().for_each(|&src| *readers.entry(src).or_default() += 1);
    // An array that stays where it is, or that every turn needs, must not be taken from there.
    let stays = |src| targets.contains(&src) && !moves.clone().any(|it| it.0 == src && it.1 != src);

    let mut code = Vec::new();
    // First the chains that end in a register that nothing reads, and then what is left: cycles.
    for breaks_cycles in [false, true] {
        for &start in targets {
            let is_read = readers.get(&start).is_some_and(|&count| count > 0);
            if !source_of.contains_key(&start) || is_read != breaks_cycles {
                continue;
            }
            code.extend(breaks_cycles.then(|| Instr::Copy { src: start, dst: spare(start) }));
            let mut dst = start;
            while let Some(from) = source_of.remove(&dst) {
                let left = readers.entry(from).and_modify(|count| *count -= 1).or_default();
                let src = match if breaks_cycles && from == start { spare(start) } else { from } {
                    Operand::Array(array) if *left == 0 && !stays(from) => Operand::Taken(array),
                    other => other,
                };
                code.push(Instr::Copy { src, dst });
                if *left > 0 {
                    break;
                }
                dst = from;
            }
        }
    }
    code
}

#[cfg(test)]
mod tests {
    use llzk_runtime::schema::FeltReg;

    use super::*;

    #[test]
    fn every_way_to_refill_four_registers_happens_at_once() {
        let felt = |number| Operand::Felt(FeltReg::new(number));
        for choice in 0..5usize.pow(4) {
            let wanted = [0, 1, 2, 3].map(|at| choice / 5usize.pow(at) % 5);
            let mut frame = [0, 1, 2, 3, 4, 5];
            for instr in copies(&[0, 1, 2, 3].map(felt), &wanted.map(felt), |_| felt(5)) {
                let Instr::Copy { src, dst } = instr else { unreachable!() };
                frame[dst.number() as usize] = frame[src.number() as usize];
            }
            assert_eq!(frame[..4], wanted);
        }
    }
}
