//! A witness program with a right checksum and absurd contents is refused.

use llzk::witness::{Checks, LoadError, Program, Runner};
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
    let mut contents = llzk::build(source, &options).unwrap().program().into_contents();
    // Labels repeat the shapes, and are not read until a check fails.
    contents.labels = Default::default();
    let mut bytes = Program::new(contents).unwrap().to_bytes();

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

/// Whatever loads must run, or fail with a message. `SEEDS` sets how many changes each file gets.
#[test]
fn changed_bytes_are_refused_or_harmless() {
    let stored = |name: &str| std::fs::read(format!("tests/witness/Inputs/{name}.wgen")).unwrap();
    let converted = |name| llzk::witness::load(&stored(name)).unwrap().to_bytes();
    let seeds = std::env::var("SEEDS").map_or(300, |count| count.parse().unwrap());
    for (file, original) in
        [stored("jumps-1"), stored("stored-2"), converted("jumps-1")].iter().enumerate()
    {
        let mut loaded = 0;
        for seed in 0..seeds {
            let (mut bytes, mut rng) = (original.clone(), fastrand::Rng::with_seed(seed));
            for _ in 0..rng.usize(1..3) {
                let at = rng.usize(12..bytes.len());
                bytes[at] = if rng.bool() { rng.u8(..8) } else { bytes[at] ^ 1 << rng.u8(..8) };
            }
            let checksum = crc32fast::hash(&bytes[12..]);
            bytes[8..12].copy_from_slice(&checksum.to_le_bytes());
            let outcome = std::panic::catch_unwind(|| llzk::witness::load(&bytes).map(run_briefly));
            loaded +=
                u64::from(outcome.unwrap_or_else(|_| panic!("file {file}, seed {seed}")).is_ok());
        }
        assert!(0 < loaded && loaded < seeds, "file {file}: {loaded} of {seeds} loaded");
    }
}

/// A change can make a loop endless, so the limit on steps is lowered first.
fn run_briefly(program: Program) {
    let mut contents = program.into_contents();
    (contents.limits.steps, contents.limits.scale) = (10_000, std::num::NonZeroU32::MIN);
    let program = Program::new(contents).unwrap();
    let count = program.inputs().iter().map(|input| input.shape.signals()).sum();
    if let Ok(witness) = Runner::new(&program, Checks::Off).run(&vec![5u64.into(); count]) {
        program.outputs(&witness);
    }
}
