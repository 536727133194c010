//! WebAssembly modules that circom's loaders run.
//!
//! A module is the runtime, compiled once and kept in `runtime.wasm`, with a program added to its
//! memory. So the arithmetic is written once, and installing needs no WebAssembly target.
//! `runtime/wasm/build` makes that file. This crate knows nothing of circuits.

use llzk_runtime::Program;
use llzk_runtime::schema::Instr;
use wasm_encoder::{
    ConstExpr, DataCountSection, DataSection, MemorySection, MemoryType, Module, RawSection,
};
use wasmparser::{Operator, Parser, Payload};

const RUNTIME: &[u8] = include_bytes!("../runtime.wasm");
/// The export that says where the runtime looks for the program's address and length.
const PROGRAM: &str = "llzk_program";
const PAGE: u64 = 1 << 16;

/// The files that go beside a module, with their names.
pub const SCRIPTS: [(&str, &str); 2] = [
    ("witness_calculator.js", include_str!("../js/witness_calculator.js")),
    ("generate_witness.js", include_str!("../js/generate_witness.js")),
];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TooLarge {
    #[error("the witness has {0} wires, and WebAssembly's 4 GB hold fewer than {MOST_WIRES}")]
    Wires(u32),
    #[error("a witness would need about {0} MB, and WebAssembly has 4 GB")]
    Memory(u64),
}

/// No one block can take half of the address space.
const MOST_WIRES: u32 = 1 << 26;

/// The module that runs a program.
pub fn link(program: &Program) -> Result<Vec<u8>, TooLarge> {
    let bytes = program.to_bytes();
    require_room(program, bytes.len() as u64)?;
    Ok(with_program(&bytes).expect("the embedded runtime is a module with that export"))
}

/// Whether [`link`] made these bytes.
pub fn is_ours(module: &[u8]) -> bool {
    Parser::new(0).parse_all(module).map_while(Result::ok).any(|payload| {
        matches!(payload, Payload::ExportSection(all) if all.clone().into_iter().flatten().any(|it| it.name == PROGRAM))
    })
}

fn require_room(program: &Program, stored: u64) -> Result<(), TooLarge> {
    /// Left for the stack, and for the arrays of witness code.
    const SPARE: u64 = 128 << 20;
    let (contents, wires) = (program.contents(), program.counts().wires);
    if wires >= MOST_WIRES {
        return Err(TooLarge::Wires(wires));
    }
    let procedures = contents.procedures.values().map(|it| {
        let lists = 8 * (it.lists.operands.len() + it.lists.products.len())
            + 16 * it.lists.terms.len()
            + 40 * it.lists.calls.len();
        (size_of::<Instr>() * it.code.len() + lists) as u64
            + 64 * u64::from(it.felts)
            + 16 * u64::from(it.words)
    });
    let gathered = if contents.order.is_empty() { 0 } else { wires };
    let witness = 32 * (u64::from(contents.wires.len()) + u64::from(gathered));
    let inputs = 80 * u64::from(contents.counts.public_inputs + contents.counts.private_inputs);
    match SPARE + stored + procedures.sum::<u64>() + witness + inputs {
        needed if needed > u32::MAX.into() => Err(TooLarge::Memory(needed >> 20)),
        _ => Ok(()),
    }
}

/// The program goes in pages of its own after the runtime's, before those that the allocator adds.
fn with_program(program: &[u8]) -> Option<Vec<u8>> {
    let (mut module, mut start, mut globals, mut slot) = (Module::new(), 0, Vec::new(), None);
    for payload in Parser::new(0).parse_all(RUNTIME) {
        let payload = payload.ok()?;
        match &payload {
            Payload::GlobalSection(all) => {
                globals.extend(all.clone().into_iter().flatten().map(|it| constant(&it.init_expr)));
            }
            Payload::ExportSection(all) => {
                let export = all.clone().into_iter().flatten().find(|it| it.name == PROGRAM)?;
                slot = *globals.get(export.index as usize)?;
            }
            _ => {}
        }
        match payload {
            Payload::MemorySection(all) => {
                start = all.into_iter().next()?.ok()?.initial * PAGE;
                let minimum = (start + program.len() as u64).div_ceil(PAGE);
                let memory = MemoryType {
                    minimum,
                    maximum: None,
                    memory64: false,
                    shared: false,
                    page_size_log2: None,
                };
                module.section(MemorySection::new().memory(memory))
            }
            Payload::DataCountSection { count, .. } => {
                module.section(&DataCountSection { count: count + 2 })
            }
            Payload::DataSection(all) => {
                let mut data = DataSection::new();
                all.into_iter().flatten().for_each(|segment| _ = data.raw(&RUNTIME[segment.range]));
                let place = [start as u32, program.len() as u32].map(u32::to_le_bytes);
                data.active(0, &ConstExpr::i32_const(slot?), place.concat());
                module.section(data.active(
                    0,
                    &ConstExpr::i32_const(start as i32),
                    program.iter().copied(),
                ))
            }
            other if let Some((id, range)) = other.as_section() => {
                module.section(&RawSection { id, data: &RUNTIME[range] })
            }
            _ => continue,
        };
    }
    Some(module.finish())
}

fn constant(expression: &wasmparser::ConstExpr<'_>) -> Option<i32> {
    if let Operator::I32Const { value } = expression.get_operators_reader().read().ok()? {
        Some(value)
    } else {
        None
    }
}
