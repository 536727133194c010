//! The values that a cheating prover would try.

use fastrand::Rng;
use llzk_ir::field::{Felt, Field};

/// Whole sets of inputs to start from: any elements, bits, zeros, bytes and ones.
pub const GUESSES: [fn(&mut Rng) -> Felt; 5] = [
    |rng| [(); 4].map(|()| rng.u64(..)).into(),
    |rng| rng.bool().into(),
    |_| Felt::ZERO,
    |rng| rng.u64(..256).into(),
    |_| Felt::ONE,
];

/// A neighbour of `usual`, a boundary, or something near one of the `others`.
pub fn instead_of(usual: Felt, others: &[Felt], field: &Field, rng: &mut Rng) -> Felt {
    let width = |rng: &mut Rng| match rng.u8(..3) {
        0 => rng.usize(..=field.bits()),
        _ => rng.usize(..=(usual.bit_len() + 8).min(field.bits())),
    };
    let power = field.shl(Felt::ONE, (width(rng) as u64).into());
    let step = field.small_element(rng.i64(-1..=1));
    match rng.u8(..12) {
        0 | 1 => field.add(usual, Felt::ONE),
        2 => field.sub(usual, Felt::ONE),
        3 => field.small_element(rng.i64(-1..=2)),
        4 => field.sub(Felt::ONE, usual),
        5 => field.neg(usual),
        6 => field.add(power, step),
        7 => field.add(usual, power),
        8 => field.sub(usual, power),
        9 | 10 if !others.is_empty() => field.add(others[rng.usize(..others.len())], step),
        _ => field.bit_and(field.reduce(GUESSES[0](rng)), field.sub(power, Felt::ONE)),
    }
}
