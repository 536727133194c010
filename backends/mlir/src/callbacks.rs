//! The Rust functions that compiled code calls. One definition gives each its MLIR declaration too.

use llzk_field::Felt;
use llzk_runtime::native::Host;
use llzk_runtime::schema::ProcedureId;
use llzk_runtime::schema::Slot;

use crate::emitter::{Kind, WORD};

pub struct Callback {
    pub name: &'static str,
    pub parameters: &'static [Kind],
    pub results: &'static [Kind],
    pub address: *mut (),
}

/// A type that crosses the C ABI in one register.
trait Scalar {
    const KIND: Kind = Kind::Pointer;
}

impl<T> Scalar for &T {}
impl<T> Scalar for &mut T {}
impl<T> Scalar for *mut T {}
impl Scalar for u64 {
    const KIND: Kind = WORD;
}

macro_rules! callbacks {
    ($(fn $name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {
        [$({
            extern "C" fn $name($($parameter: $type),*) $(-> $result)? $body
            Callback {
                name: stringify!($name),
                parameters: &[$(<$type>::KIND),*],
                results: &[$(<$result>::KIND)?],
                address: $name as *mut (),
            }
        }),*]
    };
}

pub fn all() -> impl IntoIterator<Item = Callback> {
    callbacks! {
        fn felts(host: &mut Host, id: u64) -> *mut Felt {
            host.felts(procedure(id)).as_mut_ptr()
        }
        fn words(host: &mut Host, id: u64) -> *mut i64 {
            host.words(procedure(id)).as_mut_ptr()
        }
        fn widen(host: &Host, dst: &mut Felt, word: u64) {
            *dst = host.widen(word as i64);
        }
        fn narrow(host: &Host, src: &Felt) -> u64 {
            host.narrow(*src) as u64
        }
        fn check(host: &mut Host, a: &Felt, b: &Felt) {
            host.check(a == b);
        }
        fn check_words(host: &mut Host, a: u64, b: u64) {
            host.check(a == b);
        }
        fn store(host: &mut Host, to: u64, src: &Felt) {
            host.store(slot(to), *src);
        }
        fn store_word(host: &mut Host, to: u64, word: u64) {
            host.store(slot(to), host.widen(word as i64));
        }
        fn store_bits(host: &mut Host, start: u64, stored: u64, bits: u64) {
            host.store_bits(slot(start), stored, bits);
        }
        fn interpret(host: &mut Host, id: u64, start: u64, end: u64, base: u64) {
            host.interpret(procedure(id), start as usize..end as usize, slot(base));
        }
    }
}

fn procedure(number: u64) -> ProcedureId {
    ProcedureId::from_bits(number as u32)
}

/// Wraps, as the sum of two slots does.
fn slot(number: u64) -> Slot {
    Slot::from_bits(number as u32)
}
