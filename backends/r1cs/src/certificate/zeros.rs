//! Finding the proved zero that a polynomial is a multiple of, by their values at a few points.

use std::hash::{Hash, Hasher};

use llzk_ir::field::{Felt, Field};
use rustc_hash::{FxHashMap, FxHasher};

use super::prover::{Register, Values};

/// Why a polynomial is 0: it is this multiple of a proved zero.
#[derive(Clone, Copy)]
pub struct Reason {
    pub scale: Felt,
    pub zero: Register,
}

#[derive(Default)]
pub struct Zeros {
    /// Most multiples are ±1, and those need no inversion.
    up_to_sign: FxHashMap<u64, Register>,
    /// With the inverse of the zero's leading value.
    up_to_scale: FxHashMap<u64, Reason>,
    /// Those that are not yet in `up_to_scale`. They share one inversion.
    waiting: Vec<Register>,
}

fn leading(values: &[Felt]) -> Option<Felt> {
    values.iter().copied().find(|value| !value.is_zero())
}

fn key(values: impl Iterator<Item = Felt>) -> u64 {
    let mut hasher = FxHasher::default();
    values.for_each(|value| value.hash(&mut hasher));
    hasher.finish()
}

fn key_up_to_sign(field: &Field, values: &[Felt], leading: Felt) -> u64 {
    key(values.iter().map(|&it| if field.is_negative(leading) { field.neg(it) } else { it }))
}

impl Zeros {
    pub fn insert(&mut self, field: &Field, values: &Values, zero: Register) {
        if let Some(first) = leading(&values[zero]) {
            self.up_to_sign.entry(key_up_to_sign(field, &values[zero], first)).or_insert(zero);
            self.waiting.push(zero);
        }
    }

    pub fn find(&mut self, field: &Field, values: &Values, claim: &[Felt]) -> Option<Reason> {
        let Some(first) = leading(claim) else {
            return Some(Reason { scale: Felt::ZERO, zero: Register::ONE });
        };
        let fits = |reason: &Reason| {
            let multiple = values[reason.zero].iter().map(|&it| field.mul(reason.scale, it));
            multiple.eq(claim.iter().copied())
        };
        let by_sign =
            self.up_to_sign.get(&key_up_to_sign(field, claim, first)).map(|&zero| Reason {
                scale: if values[zero] == *claim { Felt::ONE } else { field.neg(Felt::ONE) },
                zero,
            });
        by_sign.filter(fits).or_else(|| {
            self.index_waiting(field, values);
            let inverse = field.inv(first);
            let found =
                self.up_to_scale.get(&key(claim.iter().map(|&it| field.mul(it, inverse))))?;
            Some(Reason { scale: field.mul(first, found.scale), ..*found }).filter(fits)
        })
    }

    fn index_waiting(&mut self, field: &Field, values: &Values) {
        let mut inverses: Vec<Felt> =
            self.waiting.iter().filter_map(|&zero| leading(&values[zero])).collect();
        field.invert_all(&mut inverses);
        for (zero, scale) in self.waiting.drain(..).zip(inverses) {
            let key = key(values[zero].iter().map(|&it| field.mul(it, scale)));
            self.up_to_scale.entry(key).or_insert(Reason { scale, zero });
        }
    }
}
