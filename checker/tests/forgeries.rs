//! Certificates written by hand, each of which tries to abuse one step, beside its honest twin.

use llzk_checker::r1cs::R1cs;
use llzk_checker::{MAGIC, Refusal, Step, VERSION, check};

const PRIME: u8 = 101;

/// The numbers of the constants that every certificate has.
const ZERO: u8 = 0;
const ONE: u8 = 1;
const MINUS_ONE: u8 = 2;

type Row<'a> = [&'a [(u32, i8)]; 3];

/// Wires 1 and 2 are inputs. As registers, those are followed by the first step's result.
fn file(wires: u32, rows: &[Row]) -> Vec<u8> {
    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let header =
        [words(&[1]), vec![PRIME], words(&[wires, 0, 0, 2, 0, 0, rows.len() as u32])].concat();
    let mut body = Vec::new();
    for side in rows.as_flattened() {
        body.extend(words(&[side.len() as u32]));
        for &(wire, coeff) in *side {
            body.extend(words(&[wire]));
            body.push(coeff.rem_euclid(PRIME as i8) as u8);
        }
    }
    let sections = [header, body, vec![0; 8 * wires as usize]].into_iter().zip(1..);
    let sections =
        sections.flat_map(|(it, kind)| [words(&[kind, it.len() as u32, 0]), it].concat());
    [b"r1cs".to_vec(), words(&[1, 3]), sections.collect()].concat()
}

fn run(optimised: &[Row], reference: &[Row], steps: &[(Step, &[u8])]) -> Result<(), Refusal> {
    let mut certificate = [MAGIC, &VERSION.to_le_bytes()].concat();
    steps
        .iter()
        .for_each(|&(step, operands)| certificate.extend([step as u8].iter().chain(operands)));
    let files = [optimised, reference].map(|rows| file(3, rows));
    check(&R1cs::read(&files[0]).unwrap(), &R1cs::read(&files[1]).unwrap(), &certificate)
}

/// What is wrong with some steps, given that both inputs are bits. Those are marked as such, and the
/// next register is 5.
fn fault(steps: &[(Step, &[u8])]) -> Option<&'static str> {
    let start: [(Step, &[u8]); 4] = [
        (Step::Row, &[0]),
        (Step::Row, &[1]),
        (Step::Bit, &[1, ONE, 3]),
        (Step::Bit, &[2, ONE, 4]),
    ];
    match run(&[IS_BIT, [&[(2, 1)]; 3]], &[], &[&start, steps, &[(Step::End, &[])]].concat()) {
        Ok(()) => None,
        Err(Refusal::Certificate { fault, .. }) => Some(fault),
        Err(other) => panic!("{other}"),
    }
}

const IS_BIT: Row = [&[(1, 1)]; 3];
const NO_ZERO: Option<&str> = Some("a register is not a proved zero");
const NO_BIT: Option<&str> = Some("a register is not a proved bit");

#[test]
fn a_reason_must_be_the_row_and_a_zero() {
    let state = (Step::Row, &[0][..]);
    assert_eq!(run(&[IS_BIT], &[IS_BIT], &[state, (Step::End, &[ONE, 3])]), Ok(()));
    let other: Row = [&[(2, 1)]; 3];
    let steps = [state, (Step::End, &[ONE, 3, ONE, 3])];
    assert_eq!(run(&[IS_BIT], &[IS_BIT, other], &steps), Err(Refusal::Row(1)));
    let restated = [
        (Step::Product, &[1, 1][..]),
        (Step::Sum, &[2, ONE, 3, MINUS_ONE, 1]),
        (Step::End, &[ONE, 4]),
    ];
    assert!(matches!(run(&[], &[IS_BIT], &restated), Err(Refusal::Certificate { .. })));
}

#[test]
fn only_a_zero_rebinds_a_wire() {
    assert_eq!(fault(&[(Step::Rebind, &[1, 3])]), None);
    assert_eq!(fault(&[(Step::Rebind, &[1, 2])]), NO_ZERO);
    assert_eq!(fault(&[(Step::Sum, &[2, ONE, 3, ONE, 2]), (Step::Rebind, &[1, 5])]), NO_ZERO);
    assert_eq!(fault(&[(Step::Inverse, &[1]), (Step::Rebind, &[1, 5])]), NO_ZERO);
    assert_eq!(fault(&[(Step::Name, &[1]), (Step::Rebind, &[1, 5])]), NO_ZERO);
}

#[test]
fn a_bit_needs_its_own_check() {
    assert_eq!(
        fault(&[(Step::Name, &[1]), (Step::Bit, &[5, ONE, 3])]),
        Some("a register is not shown to be a bit")
    );
    let sum = (Step::Sum, &[2, ONE, 1, ONE, 2][..]);
    assert_eq!(fault(&[sum, (Step::Split, &[1, 1, ONE, 5, ZERO])]), NO_BIT);
}

#[test]
fn a_lemma_must_hold_in_every_case() {
    // x·x = x, and then x·x = 1.
    let square = |c| [1, 0, 1, 1, ONE, 1, 1, ONE, 1, 1, ONE, c];
    assert_eq!(fault(&[(Step::Lemma, &square(1)), (Step::Apply, &[0, 2])]), None);
    assert_eq!(fault(&[(Step::Lemma, &square(1)), (Step::Apply, &[0, 3])]), NO_BIT);
    assert_eq!(fault(&[(Step::Lemma, &square(0))]), Some("a lemma is false"));
    // x·y = 0 leaves y open where x is 0, and y·y = 0 is not linear.
    let premise = |a| [1, 1, 1, ONE, a, 1, ONE, 2, 0, 0];
    assert_eq!(fault(&[(Step::Lemma, &premise(1))]), Some("a premise does not fix its variable"));
    assert_eq!(
        fault(&[(Step::Lemma, &premise(2))]),
        Some("a premise is not linear in its variable")
    );
    let unproved = [(Step::Lemma, &premise(0)[..]), (Step::Apply, &[0, 1, 2, ZERO])];
    assert_eq!(fault(&unproved), Some("a premise does not follow"));
}

#[test]
fn an_integer_must_fit_its_digits() {
    let too_large = Some("an integer may not fit its digits");
    assert_eq!(fault(&[(Step::Split, &[2, 2, ONE, 1, ONE, 2, ZERO])]), None);
    assert_eq!(fault(&[(Step::Split, &[1, 2, ONE, 1, ONE, 2, ZERO])]), too_large);
    assert_eq!(fault(&[(Step::Split, &[2, 2, ONE, 1, MINUS_ONE, 2, ZERO])]), too_large);
}

#[test]
fn a_quotient_must_be_exact_and_must_not_wrap() {
    // 2x over 1 fits two digits, and it is not y.
    let two = (Step::Constant, &[2][..]);
    assert_eq!(fault(&[two, (Step::Split, &[2, 1, 3, 1, ONE, 1, 3, 1])]), None);
    assert_eq!(
        fault(&[two, (Step::Split, &[1, 1, 3, 1, ONE, 1, ONE, 2])]),
        Some("a quotient is not exact")
    );
    // 51·2x is x modulo 101, which would make 2x a digit.
    let wrapping = [two, (Step::Constant, &[51]), (Step::Split, &[1, 1, 3, 1, 4, 1, ONE, 1])];
    assert_eq!(fault(&wrapping), Some("a quotient may wrap around the field"));
}

#[test]
fn a_file_that_provers_could_read_in_two_ways_is_refused() {
    let twice = file(3, &[[&[(1, 1), (2, 1), (1, -1)], &[], &[]]]);
    assert_eq!(R1cs::read(&twice).err(), Some("a side has a wire twice"));
}

#[test]
fn hostile_sizes_are_refused() {
    let squares =
        [(Step::Product, &[3, 3][..]), (Step::Product, &[5, 5]), (Step::Bit, &[1, ONE, 6])];
    assert_eq!(fault(&squares), Some("an identity's degree is too high"));
    let wide = vec![(Step::Split, &[0x80, 2, 0, ZERO][..]); 5000];
    assert_eq!(fault(&wide), Some("it asks for too much work for its size"));
    let mut lying = file(3, &[]);
    lying[29..33].fill(0xff);
    assert_eq!(R1cs::read(&lying).err(), Some("its header miscounts the wires"));
}
