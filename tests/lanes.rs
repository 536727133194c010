//! Vector lanes give what one call after another gives. On a processor without them, these compare
//! the portable code with itself.

use llzk::witness::{Checks, Keep, Program, Runner};
use llzk::{BuildOptions, Source};
use llzk_ir::field::{Felt, Field};

fn program(main: &str) -> Program {
    let (folder, options) = (tempfile::tempdir().unwrap(), BuildOptions::default());
    let path = folder.path().join("main.circom");
    std::fs::write(
        &path,
        format!("{}component main = {main};", include_str!("witness/Inputs/lanes.circom")),
    )
    .unwrap();
    llzk::build(Source::load(&path, &options).unwrap(), &options).unwrap().program()
}

fn element(rng: &mut fastrand::Rng) -> Felt {
    match rng.u8(..4) {
        0 => rng.bool().into(),
        1 => Field::BN254.small_element(rng.i64(-12..12)),
        _ => Field::BN254.reduce([(); 4].map(|()| rng.u64(..)).into()),
    }
}

#[test]
fn a_batch_gives_each_input_its_own_witness_or_failure() {
    let (program, rng) = (program("Mixed()"), &mut fastrand::Rng::with_seed(1));
    let mut inputs = Vec::from_iter((0..203).map(|_| [element(rng), element(rng)]));
    inputs[..8].iter_mut().for_each(|input| input[0] = Felt::ONE);
    inputs.iter_mut().skip(9).step_by(7).for_each(|input| input[1] = 13u64.into());
    let mut runner = Runner::new(&program, Checks::On);
    let expected = Vec::from_iter(inputs.iter().map(|input| runner.run(input)));
    assert_eq!(expected.iter().filter(|it| it.is_err()).count(), 28);

    for (keep, len) in [(Keep::All, program.counts().wires as usize), (Keep::Outputs, 17)] {
        #[cfg(target_arch = "x86_64")]
        assert_eq!(runner.width(keep) > 1, llzk_ir::field::lanes::are_available(&Field::BN254));
        let mut expected = expected.iter();
        runner.run_each(&Vec::from_iter(inputs.iter().map(|it| &it[..])), keep, |actual, _| {
            let expected = expected.next().unwrap().as_ref().map(|it| &it.wires[..len]);
            assert_eq!(actual.as_ref().map(|it| &it.wires[..]), expected);
        });
        assert!(expected.next().is_none());
    }
}

#[test]
fn siblings_give_what_each_gives_alone() {
    const COUNT: usize = 21;
    let (one, all) = (program("Mixed()"), program(&format!("Siblings({COUNT})")));
    let rng = &mut fastrand::Rng::with_seed(2);
    let mut inputs = Vec::from_iter((0..2 * COUNT).map(|_| element(rng)));
    let witness = Runner::new(&all, Checks::On).run(&inputs).unwrap();
    for (at, outputs) in witness.wires[all.counts().outputs()].chunks(16).enumerate() {
        let alone = Runner::new(&one, Checks::On).run(&[inputs[at], inputs[COUNT + at]]).unwrap();
        assert_eq!(outputs, &alone.wires[one.counts().outputs()]);
    }

    (inputs[COUNT + 17], inputs[COUNT + 6]) = (13u64.into(), 13u64.into());
    let failure = Runner::new(&all, Checks::On).run(&inputs).unwrap_err();
    assert!(failure.component.ends_with("[6]"), "{failure}");
}
