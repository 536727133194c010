//! The checker accepts what the optimiser does, and never a claim that brute force finds false.

use fastrand::Rng;
use llzk::{Build, Felt, Field, ProofSystem};
use llzk_checker::Refusal;
use llzk_checker::r1cs::R1cs;
use llzk_r1cs::iden3::{R1csWriter, encode_row};
use llzk_r1cs::{Claim, Counts, OptLevel, System, Wire};

use crate::harness::{Row, rows_of, seeds, tiny_field};
use crate::rewrites;
use crate::solutions::relation_of;

/// A tiny field takes hundreds of points for the usual 128 bits, and the tests check often.
const SECURITY: u32 = 32;

fn file(system: &System) -> Vec<u8> {
    system.to_bytes().unwrap()
}

fn file_with(system: &System, rows: &[Row]) -> Vec<u8> {
    let (field, mut encoded, mut bytes) = (system.field(), Vec::new(), Vec::new());
    rows.iter().for_each(|row| encode_row(&field, row.each_ref().map(Vec::as_slice), &mut encoded));
    let counts = Counts { constraints: rows.len() as u32, ..system.counts };
    let mut writer =
        R1csWriter::start(&mut bytes, &field, counts, 0, encoded.len() as u64).unwrap();
    writer.write_rows(&encoded).unwrap();
    writer.finish((0..counts.wires).map(u64::from)).unwrap();
    bytes
}

/// The optimised file and the reference.
type Files = [Vec<u8>; 2];

fn certificate(built: &Build, plain: &System, files: &Files) -> Vec<u8> {
    let [optimised, reference] = &files.each_ref().map(|bytes| R1cs::read(bytes).unwrap());
    let counterpart = &|wire| Some(Wire::from_u32(wire as u32));
    built.certificate(plain, &Claim { optimised, reference, counterpart }).unwrap()
}

fn check(files: &Files, certificate: &[u8]) -> Result<(), Refusal> {
    let [optimised, reference] = &files.each_ref().map(|bytes| R1cs::read(bytes).unwrap());
    llzk_checker::check_to_within(SECURITY, optimised, reference, certificate)
}

pub fn certify(built: &Build) -> Result<(), Refusal> {
    let plain = built.lower_again(OptLevel::O0.into()).unwrap();
    let files = [&built.system, &plain].map(file);
    check(&files, &certificate(built, &plain, &files))
}

/// Drops a row, repeats it with a change, or changes it.
fn damage_rows(rng: &mut Rng, system: &System, rows: &mut Vec<Row>) {
    if rows.is_empty() {
        return;
    }
    let at = rng.usize(..rows.len());
    match rng.u8(..4) {
        0 => return drop(rows.remove(at)),
        1 => rows.push(rows[at].clone()),
        _ => {}
    }
    let side = &mut rows[at][rng.usize(..3)];
    if !side.is_empty() && rng.bool() {
        side.remove(rng.usize(..side.len()));
    } else {
        let coeff = Felt::from(rng.u64(1..system.field().prime().low_word()));
        let wire = Wire::from_u32(rng.u32(..system.counts.wires));
        side.retain(|term| term.0 != wire);
        side.push((wire, coeff));
    }
}

fn damage_bytes(rng: &mut Rng, bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.usize(1..3) {
        let at = rng.usize(..bytes.len());
        match rng.u8(..5) {
            0 => bytes[at] = rng.u8(..),
            1 => bytes[at] = rng.u8(..12),
            2 => bytes[at] = bytes[at].wrapping_add_signed(rng.i8(-2..3)),
            3 => bytes.insert(at, rng.u8(..12)),
            _ => drop(bytes.remove(at)),
        }
    }
    bytes
}

fn optimised(rng: &mut Rng, field: Field, width: usize, steps: usize) -> Option<(Build, System)> {
    let text = rewrites::source(rng, width, steps);
    let built = rewrites::compile(&text, field, OptLevel::O2, ProofSystem::Groth16)?;
    let plain = built.lower_again(OptLevel::O0.into()).unwrap();
    Some((built, plain))
}

#[test]
fn no_false_claim_is_accepted() {
    let (mut false_claims, mut accepted) = (0, 0);
    for seed in seeds(50) {
        let rng = &mut Rng::with_seed(seed);
        let (field, steps) = (tiny_field(11), rng.usize(1..3));
        let Some((built, plain)) = optimised(rng, field, 1, steps) else { continue };
        let systems = [&built.system, &plain];
        let honest = certificate(&built, &plain, &systems.map(file));
        for _ in 0..4 {
            let (mut rows, victim) = (systems.map(rows_of), usize::from(rng.u8(..3) == 0));
            damage_rows(rng, systems[victim], &mut rows[victim]);
            let [ours, theirs] = [0, 1].map(|at| relation_of(systems[at], &rows[at]));
            let files = [0, 1].map(|at| file_with(systems[at], &rows[at]));
            let fitted = certificate(&built, &plain, &files);
            if ours.is_subset(&theirs) {
                accepted += usize::from(check(&files, &fitted).is_ok());
                continue;
            }
            false_claims += 1;
            assert!(matches!(check(&files, &fitted), Err(Refusal::Row(_))), "seed {seed}");
            assert!(check(&files, &honest).is_err(), "seed {seed}");
            for base in [&honest, &fitted].repeat(4) {
                assert!(check(&files, &damage_bytes(rng, base)).is_err(), "seed {seed}");
            }
        }
    }
    assert!(false_claims > 50 && accepted > 5, "{false_claims} were false, {accepted} accepted");
}

#[test]
fn damaged_files_are_refused_without_a_panic() {
    let mut refused = 0;
    for seed in seeds(40) {
        let rng = &mut Rng::with_seed(seed);
        let Some((built, plain)) = optimised(rng, Field::BN254, 3, 8) else { continue };
        let files = [&built.system, &plain].map(file);
        let honest = certificate(&built, &plain, &files);
        for _ in 0..100 {
            let mut all = [&files[0], &files[1], &honest].map(Vec::clone);
            let victim = rng.usize(..4).min(2);
            all[victim] = damage_bytes(rng, &all[victim]);
            let verdict = R1cs::read(&all[0]).ok().zip(R1cs::read(&all[1]).ok());
            let verdict =
                verdict.map(|(ours, theirs)| llzk_checker::check(&ours, &theirs, &all[2]));
            refused += usize::from(verdict != Some(Ok(())));
        }
    }
    assert!(refused > 2000, "only {refused} were refused");
}
