//! Any circuit that `llzk build` takes, as functions that state its unoptimised rows.
//!
//! A function takes the inputs and outputs of its instance, and allocates the other wires. Main's
//! outputs are a structure.

use llzk_dialects::builtin::Module;
use llzk_dialects::function::ARG_NAME;
use llzk_dialects::{felt, func, llzk, zklean};
use llzk_eval::{Circuit, Limits};
use llzk_ir::field::Felt;
use llzk_ir::{
    Attr, AttrKind, BlockId, Builder, Diagnostic, Ir, Name, OpView, Path, Position, Type, TypeKind,
    UniqueNames, Value, Verdict,
};
use llzk_rows::unit::UnitId;
use rustc_hash::FxHashMap;

use super::{Parameter, function};
use crate::r1cs::compile;
use crate::r1cs::spelled::{Interface, NamedUnit, Polynomials, Ring, named_units, terms};

/// The rows hold in one field only, which the module declares under this name.
const FIELD: &str = "circuit";

const RING: Ring = Ring {
    constant: literal,
    add: zklean::Add::def,
    sub: zklean::Sub::def,
    mul: zklean::Mul::def,
    neg: zklean::Neg::def,
};

fn literal(at: &mut Builder<'_>, value: Felt) -> Value {
    let ty = at.ir.felt_type(FIELD);
    let value = at.ir.attr(AttrKind::Felt { value: value.into(), ty });
    let value = felt::Const::build(at, value).result(at.ir);
    at.apply(zklean::Literal::def(), &[value])
}

/// Adds the functions to `block`, and gives the warnings.
pub fn lower(
    ir: &mut Ir,
    module: Module,
    main: Option<Type>,
    limits: Limits,
    block: BlockId,
) -> Verdict<Vec<Diagnostic>> {
    let (circuit, system) = compile(ir, module, main, limits)?;
    let (units, expression) = (&system.library.units, ir.ty(TypeKind::ZkExpr));
    let (mut functions, mut taken) = (FxHashMap::<UnitId, Path>::default(), UniqueNames::default());
    for NamedUnit { instance: id, unit: unit_id, names } in named_units(&circuit, &system) {
        let (instance, unit) = (&circuit.instances[id], &units[unit_id]);
        let (at, stem) = (
            &mut Builder::new(ir, Position::End(block), instance.span),
            taken.fresh(&instance.name),
        );
        let name = at.ir.name(&taken.fresh(&format!("{stem}__constrain")));
        let Ports { parameters, variables, members } = match id == circuit.main {
            true => {
                Ports::of_main(at, &stem, &circuit, Interface::of_main(&circuit, &system), &names)
            }
            false => Ports::of_part(at.ir, &names[..unit.ports.len()]),
        };
        let (function, body) = function(at, name, &parameters);
        at.ir.set_discardable_attr(function.id(), zklean::ROWS, Some(Attr::UNIT));
        functions.insert(unit_id, at.ir.path(&[name]));

        let arguments = at.ir.arguments(body).to_vec();
        let mut sums = Polynomials::new(at.at_end(body), RING, circuit.field);
        let passed: FxHashMap<usize, Value> =
            variables.into_iter().rev().zip(arguments.iter().rev().copied()).collect();
        for (number, signal) in names.iter().enumerate().skip(1) {
            let at = &mut sums.at;
            sums.variables.push(if let Some(&argument) = passed.get(&number) {
                argument
            } else if let Some(&member) = members.get(&number) {
                let member = at.ir.path(&[member]);
                zklean::Accessor::build(at, arguments[0], member, expression).result(at.ir)
            } else {
                let (wire, name) = (
                    zklean::AllocWitness::build(at),
                    signal.as_ref().map(|it| at.ir.string_attr(it)),
                );
                at.ir.set_discardable_attr(wire.id(), zklean::SIGNAL, name);
                wire.result(at.ir)
            });
        }
        for child in &unit.children {
            let binding = |port| terms(&system, &unit.bindings[child.bindings + port]);
            let args: Vec<Value> =
                (1..units[child.unit].ports.len()).map(|port| sums.sum(binding(port))).collect();
            zklean::Call::build(&mut sums.at, &args, functions[&child.unit], &[]);
        }
        for row in unit.rows.iter() {
            let [a, b, c] = row.map(|side| sums.sum(terms(&system, side)));
            match row[0].is_empty() || row[1].is_empty() {
                true => {
                    let zero = sums.constant(Felt::ZERO);
                    _ = zklean::ConstrainEq::build(&mut sums.at, c, zero);
                }
                false => _ = zklean::ConstrainR1cs::build(&mut sums.at, a, b, c),
            }
        }
        func::Return::build(&mut sums.at, &[]);
    }
    let name = ir.name(FIELD);
    let field = ir.attr(AttrKind::Field { name, prime: circuit.field.prime().into() });
    ir.set_discardable_attr(module.id(), llzk::FIELDS, Some(field));
    Ok(circuit.warnings)
}

/// How a function gets the variables that it does not allocate.
struct Ports {
    parameters: Vec<Parameter>,
    /// The variable that each of the last parameters is.
    variables: Vec<usize>,
    /// The variables that are members of the first parameter.
    members: FxHashMap<usize, Name>,
}

impl Ports {
    fn of_part(ir: &mut Ir, names: &[Option<String>]) -> Self {
        let mut taken = UniqueNames::default();
        let named =
            |name: &Option<String>| parameter(ir, name.as_ref().map(|it| taken.fresh(it)), false);
        let parameters = names[1..].iter().map(named).collect();
        Self { parameters, variables: (1..names.len()).collect(), members: FxHashMap::default() }
    }

    /// Also builds the structure.
    fn of_main(
        at: &mut Builder<'_>,
        name: &str,
        circuit: &Circuit,
        interface: Interface,
        names: &[Option<String>],
    ) -> Self {
        let (name, expression) = (at.ir.name(name), at.ir.ty(TypeKind::ZkExpr));
        let body = zklean::Structure::build(at, name).body(at.ir);
        let (block, mut taken) = (at.ir.add_block(body, &[]), UniqueNames::default());
        let member = |variable: usize| {
            let name = at.ir.name(&taken.fresh(names[variable].as_deref().unwrap_or("out")));
            zklean::Member::build(&mut at.at_end(block), name, expression);
            (variable, name)
        };
        let members = interface.outputs.map(member).collect();

        let (path, mut taken) = (at.ir.path(&[name]), UniqueNames::default());
        let mut parameters =
            vec![Parameter { ty: at.ir.ty(TypeKind::LeanStruct(path)), attributes: None }];
        for input in &circuit.inputs {
            for position in 0..input.shape.signals() {
                let name = taken.fresh(&input.shape.name_signal(position, &input.name));
                parameters.push(parameter(at.ir, Some(name), input.public));
            }
        }
        Self { parameters, variables: interface.inputs, members }
    }
}

fn parameter(ir: &mut Ir, name: Option<String>, is_public: bool) -> Parameter {
    let mut entries = Vec::from_iter(name.map(|name| (ir.name(ARG_NAME), ir.string_attr(&name))));
    entries.extend(is_public.then(|| (ir.name(llzk::PUB), Attr::UNIT)));
    Parameter { ty: ir.ty(TypeKind::ZkExpr), attributes: Some(ir.dictionary(entries)) }
}
