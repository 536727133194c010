//! A witness program with a right checksum and absurd contents is refused.

use llzk::witness::{LoadError, Program};
use llzk::{BuildOptions, Source};
use llzk_ir::field::{Felt, Field};

const SIGNAL: &[u8] = &[0];
const NOTHING: &[u8] = &[1];
const ARRAY_OF_ONE: &[u8] = &[2, 1, 1];
const ARRAY_OF_A_MILLION: &[u8] = &[2, 1, 0xc0, 0x84, 0x3d];

/// Loads an example, with the last occurrence of some bytes replaced.
fn load_changed(example: &str, old: &[u8], new: &[u8]) -> Result<(), LoadError> {
    let (path, options) = (format!("examples/{example}/{example}.llzk"), BuildOptions::default());
    let source = Source::load(path.as_ref(), &options).unwrap();
    let mut bytes = llzk::build(source, &options).unwrap().program().to_bytes();

    let start = bytes.windows(old.len()).rposition(|window| window == old).unwrap();
    bytes.splice(start..start + old.len(), new.iter().copied());
    let checksum = crc32fast::hash(&bytes[12..]);
    bytes[8..12].copy_from_slice(&checksum.to_le_bytes());

    let thread = std::thread::Builder::new().stack_size(16 << 20);
    thread.spawn(move || Program::from_bytes(&bytes).map(drop)).unwrap().join().unwrap()
}

/// Loads the multiplier, with `leaf` inside `depth` arrays as the shape of its output.
fn load(array: &[u8], depth: usize, leaf: &[u8]) -> Result<(), LoadError> {
    let member = |shape: &[u8]| [&b"product"[..], shape].concat();
    load_changed("multiplier", &member(SIGNAL), &member(&[&array.repeat(depth), leaf].concat()))
}

#[test]
fn constants_are_below_the_prime() {
    let encoded = |value: Felt| [&[32], &value.to_le_bytes()[..]].concat();
    let text = std::fs::read_to_string("examples/poseidon/constants.llzk").unwrap();
    let mut numbers = text.split(|c: char| !c.is_ascii_digit()).filter(|word| word.len() > 70);
    let round_constant = Felt::from_digits(numbers.nth(20).unwrap(), 10).unwrap();
    let replace = |new| load_changed("poseidon", &encoded(round_constant), &encoded(new));
    assert_eq!(replace(Field::BN254.neg(Felt::ONE)), Ok(()));
    assert_eq!(replace(Field::BN254.prime()), Err(LoadError::Damaged));
}

#[test]
fn nesting_is_limited() {
    assert_eq!(load(ARRAY_OF_ONE, 4000, SIGNAL), Ok(()));
    assert_eq!(load(ARRAY_OF_ONE, 1_000_000, SIGNAL), Err(LoadError::Damaged));
}

#[test]
fn arrays_without_signals_are_limited() {
    assert_eq!(load(ARRAY_OF_A_MILLION, 1, NOTHING), Ok(()));
    assert_eq!(load(ARRAY_OF_A_MILLION, 2, NOTHING), Err(LoadError::Damaged));
}
