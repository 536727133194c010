//! The audit's verdicts and the ranges that it rests on, against brute force over tiny fields.

use std::collections::BTreeSet;

use fastrand::Rng;
use llzk::witness::Cause;
use llzk_audit::{Evidence, Options, Verdict};
use llzk_facts::bounds::Bounds;
use llzk_facts::range::{Range, unsigned};
use llzk_ir::field::Felt;
use llzk_r1cs::OptLevel;

use crate::circuits::{Circuit, Features};
use crate::harness::{Built, build, compile, module, seeds, tiny_field};
use crate::solutions::{Relation, relation};
use crate::systems::{Rows, Style};

/// How many circuits were proved safe, shown unsafe, and left unknown.
#[derive(Debug, Default)]
struct Tally {
    safe: usize,
    unsafe_: usize,
    unknown: usize,
}

/// What a circuit that is proved safe lets a prover claim.
struct Proved {
    built: Built,
    claims: Relation,
}

impl Proved {
    fn inputs(&self) -> impl Iterator<Item = &[Felt]> {
        self.claims.iter().map(|claim| &claim[self.built.system.counts.outputs().len()..])
    }

    /// Only an operation with no result may stop an honest prover from making the same claims.
    fn assert_honest(&self, text: &str) {
        for (claim, inputs) in self.claims.iter().zip(self.inputs()) {
            match self.built.run(inputs) {
                Ok(witness) => assert!(claim.starts_with(&self.built.outputs(&witness)), "{text}"),
                Err(failure) => assert_ne!(failure.cause, Cause::Constraint, "{inputs:?}\n{text}"),
            }
        }
    }
}

impl Tally {
    /// The proof is checked without the search, which could hide a wrong one.
    fn check(&mut self, text: &str) -> Option<Proved> {
        let mut compiled = compile(text, OptLevel::O0).ok()?;
        let mut verdict = compiled.audit(&Options { searches: false, ..Options::default() });
        if !matches!(verdict, Verdict::Safe { .. }) {
            verdict = compiled.audit(&Options::default());
        }
        let built = Built::from(compiled);
        match verdict {
            Verdict::Safe { .. } => {
                let proved = Proved { claims: relation(&built), built };
                let inputs = BTreeSet::from_iter(proved.inputs());
                assert_eq!(inputs.len(), proved.claims.len(), "wrongly called safe:\n{text}");
                self.safe += 1;
                return Some(proved);
            }
            Verdict::Unsafe(evidence) => {
                assert!(is_valid(&evidence, &built), "{text}");
                self.unsafe_ += 1;
            }
            Verdict::Unknown(_) => self.unknown += 1,
        }
        None
    }

    fn assert_decided(&self, percent: usize) {
        let Self { safe, unsafe_, unknown } = *self;
        assert!(safe.min(unsafe_) > 50, "{self:?}");
        assert!(100 * (safe + unsafe_) >= percent * (safe + unsafe_ + unknown), "{self:?}");
    }
}

fn is_valid(evidence: &Evidence, built: &Built) -> bool {
    let counts = built.system.counts;
    match evidence {
        Evidence::TwoWitnesses { witnesses, .. } => {
            let [first, second] = witnesses.each_ref().map(|witness| &witness.wires[..]);
            (built.accepts(first) && built.accepts(second))
                && first[counts.inputs()] == second[counts.inputs()]
                && first[counts.outputs()] != second[counts.outputs()]
        }
        Evidence::Forgery { witness, .. } => {
            built.accepts(&witness.wires) && built.run(&witness.wires[counts.inputs()]).is_err()
        }
    }
}

#[test]
fn hierarchies_with_and_without_each_constraint() {
    let mut tally = Tally::default();
    for seed in seeds(200) {
        let rng = &mut Rng::with_seed(seed);
        let field = tiny_field(rng.choice([3, 5, 7]).unwrap());
        let features = Features { hints: rng.bool(), gadgets: rng.bool() };
        let text = Circuit::generate(rng, field, features).text();
        let mutants = text.match_indices("constrain.eq").map(|(at, _)| {
            let end = at + text[at..].find(": !F").unwrap() + ": !F".len();
            [&text[..at], &text[end..]].concat()
        });
        for text in mutants.chain([text.clone()]) {
            let Some(proved) = tally.check(&text) else { continue };
            // Only the search can tell that a hint computes another function than the rows fix.
            let verdict = compile(&text, OptLevel::O0).unwrap().audit(&Options::default());
            if matches!(verdict, Verdict::Safe { .. }) {
                proved.assert_honest(&text);
            }
        }
    }
    tally.assert_decided(70);
}

fn system(seed: u64, style: Style) -> (Rows, String) {
    let rng = &mut Rng::with_seed(seed);
    let field = tiny_field(rng.choice([2, 3, 3, 5, 5, 7, 7, 11, 13, 13, 17]).unwrap());
    let depth = rng.choice([0, 0, 1, 2]).unwrap();
    let mut system = Rows::generate(rng, field, style, depth);
    if style == Style::Hints && rng.u8(..4) == 0 {
        system.add_assertion(rng);
    }
    let text = module(field, "@Main", &system.text("Main"));
    (system, text)
}

#[test]
fn systems_of_near_misses_of_each_proof_rule() {
    let mut tally = Tally::default();
    for seed in seeds(3000) {
        let (system, text) = system(seed, Style::Hints);
        let Some(proved) = tally.check(&text) else { continue };
        assert!(proved.inputs().all(|inputs| system.is_asserted(inputs)), "{text}");
    }
    tally.assert_decided(60);
}

#[test]
fn polynomials_that_are_proved_safe_have_no_forgery() {
    let mut tally = Tally::default();
    for seed in seeds(1000) {
        let (_, text) = system(seed, Style::Polynomials);
        tally.check(&text).into_iter().for_each(|proved| proved.assert_honest(&text));
    }
    tally.assert_decided(60);
}

#[test]
fn every_claim_is_within_the_proved_ranges() {
    let mut bounded = 0;
    for seed in seeds(1000) {
        let (_, text) = system(seed, Style::Hints);
        let Ok(built) = build(&text, OptLevel::O0) else { continue };
        let library = &built.system.library;
        let mut bounds = Bounds::new(&library.units, library.coeffs.clone());
        let (main, counts) = (bounds.alone(built.system.main), built.system.counts);
        let ranges = &bounds[main].ranges[1..counts.inputs().end];
        let ranges = Vec::from_iter(ranges.iter().map(|&range| &bounds.integers[range]));
        if ranges.iter().all(|range| !bounds.integers.is_narrow(range)) {
            continue;
        }
        bounded += 1;
        for (range, value) in relation(&built).into_iter().flat_map(|it| ranges.iter().zip(it)) {
            let value = Range::point(unsigned(value));
            assert!(bounds.integers.overlap(range, &value).is_ok(), "{range:?} {value:?}\n{text}");
        }
    }
    assert!(bounded > 100, "{bounded}");
}
