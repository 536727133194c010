//! A witness program with a right checksum and absurd contents is refused.

use llzk::witness::{LoadError, Program};
use llzk::{BuildOptions, Source};

const SIGNAL: &[u8] = &[0];
const NOTHING: &[u8] = &[2];
const ARRAY_OF_ONE: &[u8] = &[3, 1, 1];
const ARRAY_OF_A_MILLION: &[u8] = &[3, 1, 0xc0, 0x84, 0x3d];

/// Loads the multiplier, with `leaf` inside `depth` arrays as the shape of its output.
fn load(array: &[u8], depth: usize, leaf: &[u8]) -> Result<(), LoadError> {
    let options = BuildOptions::default();
    let source = Source::load("examples/multiplier/multiplier.llzk".as_ref(), &options).unwrap();
    let mut bytes = llzk::build(source, &options).unwrap().program().to_bytes();

    let member = [b"product\x01", SIGNAL].concat();
    let start = bytes.windows(member.len()).rposition(|window| window == member).unwrap();
    let end = start + member.len();
    bytes.splice(end - SIGNAL.len()..end, [&array.repeat(depth), leaf].concat());
    let checksum = crc32fast::hash(&bytes[12..]);
    bytes[8..12].copy_from_slice(&checksum.to_le_bytes());

    let thread = std::thread::Builder::new().stack_size(16 << 20);
    thread.spawn(move || Program::from_bytes(&bytes).map(drop)).unwrap().join().unwrap()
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
