//! Reads `.wgen` version 1, which users keep beside their proving keys.
//!
//! [`stored`] is frozen: it is the format. The other modules convert it, and check it as they go.
//! Its procedures map to today's almost instruction by instruction. Its hints are source code, which
//! is compiled here.

mod hints;
mod nested;
mod procedures;
mod stored;

use llzk_eval as eval;
use llzk_field::Felt;
use llzk_ir::{LineColumn, Span};
use llzk_runtime::schema::Counts;
use llzk_runtime::{LoadError, Program, open_envelope};

use self::procedures::{Context, Hint};
use crate::compile::Compiler;
use crate::compile::body::Bodies;
use crate::compile::catalog::{Catalog, Interface};
use crate::shapes;

pub const VERSION: u32 = 1;

pub fn load(bytes: &[u8]) -> Result<Program, LoadError> {
    let stored = postcard::from_bytes(open_envelope(bytes, VERSION)?).ok();
    // The evaluator assumes verified code. Only a file that was changed and given a new checksum has
    // any other, and a check of its scopes here could refuse a genuine file by mistake.
    let converted = std::panic::catch_unwind(|| stored.as_ref().and_then(convert));
    converted.ok().flatten().ok_or(LoadError::Damaged)
}

fn convert(stored: &stored::Program) -> Option<Program> {
    let field = Felt::from(stored.prime).try_into().ok()?;
    let (staged, mut hints) = hints::stage(&stored.hints, field)?;
    let locate = |span: Span| {
        let stored::Places { files, places } = &stored.places;
        let place = &places[places.binary_search_by_key(&span.start, |it| it.start).ok()?];
        Some((
            &**files.get(place.file as usize)?,
            LineColumn { line: place.line, column: place.column },
        ))
    };
    let (mut bodies, mut catalog) =
        (Bodies::new(&staged, Default::default()), Catalog::new(&locate));
    hints.iter().filter_map(Hint::routine).for_each(|id| bodies.add_routine(id, &mut catalog));
    let mut compiler = Compiler::new(field, &bodies, &mut catalog);
    hints.iter_mut().for_each(|hint| hint.compile(&mut compiler));
    let mut procedures = compiler.procedures;

    let instances: Vec<eval::Shape> = stored.shapes.iter().map(shape).collect();
    let namings = instances.iter().map(|it| catalog.naming(it)).collect();
    let checks = stored.checks.iter().map(|check| match &check.message {
        Some(message) => catalog.trap(check.span.into(), &message.as_str().into()),
        None => catalog.constraint(
            check.span.into(),
            eval::ComponentId::from_u32(check.component.min(u32::MAX - 1)),
        ),
    });
    let checks = checks.collect();
    let mut context =
        Context { first: procedures.len(), hints, namings, checks, catalog: &mut catalog };
    for procedure in &stored.procedures {
        procedures.push(procedures::convert(procedure, &mut context)?);
    }

    let stored::Counts { constraints, wires, public_outputs, public_inputs, private_inputs } =
        stored.counts;
    let input = |it: &stored::Entry| eval::Input {
        name: it.name.clone(),
        public: it.public,
        shape: shape(&it.shape),
    };
    let interface = Interface {
        field,
        counts: Counts { constraints, wires, public_outputs, public_inputs, private_inputs },
        inputs: shapes::inputs(&Vec::from_iter(stored.inputs.iter().map(input))),
        outputs: shapes::signals(
            &instances.get(stored.procedures.last()?.instance as usize)?.public(),
        ),
        wires: stored.wires.clone().into(),
        order: Vec::new(),
    };
    Program::new(catalog.finish(interface, &staged, procedures))
}

fn shape(stored: &stored::Shape) -> eval::Shape {
    let entry = |it: &stored::Entry| eval::Entry {
        name: it.name.as_str().into(),
        public: it.public,
        shape: shape(&it.shape),
    };
    match stored {
        stored::Shape::Signal => eval::Shape::Signal,
        stored::Shape::Child => eval::Shape::Child,
        stored::Shape::Nothing => eval::Shape::Nothing,
        stored::Shape::Array(runs) => eval::Shape::Array(
            runs.iter().map(|it| eval::Run { count: it.count, shape: shape(&it.shape) }).collect(),
        ),
        stored::Shape::Pod(entries) => eval::Shape::Pod(entries.iter().map(entry).collect()),
        stored::Shape::Struct { name, members } => eval::Shape::Struct {
            name: name.as_str().into(),
            members: members.iter().map(entry).collect(),
        },
    }
}

impl From<stored::Span> for Span {
    fn from(stored::Span { start, end }: stored::Span) -> Self {
        Self { start, end }
    }
}
