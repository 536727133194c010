//! `--r1cs-to-binary`: choosing the circuit and the field to export.

use llzk::Source;
use llzk_dialects::r1cs::Circuit;
use llzk_ir::field::{Felt, Field};
use llzk_ir::{Diagnostic, Ir, Name, OpId, OpView, Property, Report};
use llzk_r1cs::dialect;

pub fn to_binary(
    source: &Source,
    prime: Option<&str>,
    name: Option<&str>,
) -> Result<Vec<u8>, Report> {
    let (ir, module) = (&source.ir, source.module.id());
    let chosen = choose_circuit(ir, module, name)
        .and_then(|circuit| Ok((circuit, choose_field(ir, module, prime)?)));
    let (circuit, field) = chosen
        .map_err(|why| Report::new([Diagnostic::error(ir.span(module), why)], &ir.sources))?;
    dialect::export(ir, circuit, field).map_err(|error| Report::new([error], &ir.sources))
}

fn choose_circuit(ir: &Ir, module: OpId, wanted: Option<&str>) -> Result<Circuit, String> {
    let circuits: Vec<Circuit> = ir.children(module).filter_map(|op| ir.cast(op)).collect();
    let names = || {
        circuits
            .iter()
            .map(|circuit| format!("`@{}`", &ir[circuit.name(ir)]))
            .collect::<Vec<_>>()
            .join(", ")
    };
    match (
        &circuits[..],
        wanted.map(|name| name.strip_prefix('@').unwrap_or(name)).filter(|name| !name.is_empty()),
    ) {
        ([], _) => Err(
            "there is no `r1cs.circuit` to export; `llzk-opt -llzk-full-r1cs-lowering` makes one"
                .into(),
        ),
        (&[only], None) => Ok(only),
        (_, None) => Err(format!("`--r1cs-circuit-name` must choose among {}", names())),
        (_, Some(wanted)) => {
            let found = circuits.iter().find(|circuit| &ir[circuit.name(ir)] == wanted);
            found
                .copied()
                .ok_or_else(|| format!("there is no circuit `@{wanted}`, only {}", names()))
        }
    }
}

fn choose_field(ir: &Ir, module: OpId, requested: Option<&str>) -> Result<Field, String> {
    let parse = |digits: &str| {
        let prime = Felt::from_digits(digits, 10)
            .ok_or("the prime must be a decimal number of at most 256 bits")?;
        Field::try_from(prime).map_err(|why| format!("cannot export for {prime}: {why}"))
    };
    let recorded = Name::read(ir, ir.discardable_attr(module, dialect::PRIME))
        .map(|digits| parse(&ir[digits]))
        .transpose()?;
    match (requested.map(parse).transpose()?, recorded) {
        (Some(requested), Some(recorded)) if requested != recorded => Err(format!(
            "these constraints hold only for the prime {}, not for {}",
            recorded.prime(),
            requested.prime()
        )),
        (requested, recorded) => requested
            .or(recorded)
            .ok_or_else(|| "`--r1cs-prime` must give the prime to export for".into()),
    }
}
