//! Reading a file: first its tables, then its ops. No count in the file is trusted with memory.

mod ops;
mod places;
mod terms;

use llzk_dialects::builtin::Module;
use llzk_dialects::include::Include;
use llzk_ir::syntax::Parsed;
use llzk_ir::{Ir, Name, OpDef};

use self::terms::Terms;
use super::codes::{section, version};
use super::wire::{Input, refusal};
use super::{MAGIC, Release, upgrade};
use crate::cursor::excerpt;
use crate::format;

/// The module of the file that messages call `name`, and the includes in it.
pub fn read(ir: &mut Ir, name: &str, bytes: &[u8]) -> Parsed<(Module, Vec<Include>)> {
    decode(ir, name, bytes)
        .map_err(|error| refusal(format_args!("cannot read {name} as bytecode: {}", error.message)))
}

#[derive(Clone, Copy)]
struct Dialect {
    name: Name,
    release: Release,
}

#[derive(Clone, Copy)]
struct OpName {
    def: &'static OpDef,
    release: Release,
    /// Whether the writer knew the op. If not, it stored the properties as one dictionary.
    is_registered: bool,
}

/// Everything that ops refer to by number.
struct Tables<'b> {
    version: u64,
    names: Vec<OpName>,
    terms: Terms,
    property_lists: Vec<Input<'b>>,
}

fn decode(ir: &mut Ir, name: &str, bytes: &[u8]) -> Parsed<(Module, Vec<Include>)> {
    let mut input = Input::new(bytes);
    let version = header(&mut input)?;
    let mut sections = [None; section::COUNT];
    while !input.is_empty() {
        let (id, data) = input.section()?;
        let vacant = sections.get_mut(usize::from(id)).filter(|section| section.is_none());
        *vacant.ok_or_else(|| data.fault("a section is unknown or comes twice"))? = Some(data);
    }
    let required = |id: u8| {
        sections[usize::from(id)].ok_or_else(|| input.fault("the file ends with a section missing"))
    };

    let strings = strings(ir, required(section::STRINGS)?)?;
    let mut listing = required(section::DIALECTS)?;
    let dialects: Vec<_> = listing.list(|input| dialect(ir, input, version, &strings))?;
    let names = op_names(ir, listing, version, &strings, &dialects)?;
    listing.require(names.len() <= llzk_dialects::all_ops().count(), "op names are repeated")?;
    let (sizes, data) = (required(section::TERM_SIZES)?, required(section::TERMS)?);
    let terms = Terms::read(ir, sizes, data, &strings, &dialects, bytes.len())?;
    let property_lists = match version >= version::PROPERTIES {
        true => required(section::PROPERTIES)?.list(Input::blob)?,
        false => Vec::new(),
    };

    let tables = Tables { version, names, terms, property_lists };
    let (module, includes) = ops::read(ir, name, tables, required(section::OPS)?)?;
    if dialects.iter().any(|dialect| &ir[dialect.name] == "struct" && dialect.release < Release::V2)
    {
        upgrade::move_structs_into_templates(ir, module)?;
    }
    Ok((module, includes))
}

/// Gives the version of the container.
fn header(input: &mut Input<'_>) -> Parsed<u64> {
    input.take(MAGIC.len() as u64)?;
    let (version, newest) = (input.number()?, version::NEWEST);
    if version > newest {
        return Err(refusal(format_args!(
            "it has version {version}, and the newest known is {newest}"
        )));
    }
    // The name of the program that wrote it.
    while input.byte()? != 0 {}
    Ok(version)
}

fn strings(ir: &mut Ir, mut input: Input<'_>) -> Parsed<Vec<Name>> {
    let lengths: Vec<_> = input.list(Input::number)?;
    let strings = lengths.into_iter().rev().map(|length| Ok(ir.name(input.take(length)?.text()?)));
    let strings = strings.collect::<Parsed<_>>()?;
    input.finish().map(|()| strings)
}

/// A string, with the flag that it carries if the container is recent enough to have one.
fn flagged_string(input: &mut Input<'_>, strings: &[Name], has_flag: bool) -> Parsed<(Name, bool)> {
    let (row, flag) = if has_flag { input.flagged()? } else { (input.number()?, false) };
    Ok((input.row(strings, row, "string")?, flag))
}

fn dialect(ir: &Ir, input: &mut Input<'_>, version: u64, strings: &[Name]) -> Parsed<Dialect> {
    let (name, has_version) = flagged_string(input, strings, version >= version::DIALECT_VERSIONS)?;
    let recorded =
        has_version.then(|| input.nested_section(section::DIALECT_VERSION)).transpose()?;
    let release = match recorded.filter(|_| Release::is_recorded_for(&ir[name])) {
        Some(mut data) => Release([data.number()?, data.number()?, data.number()?]),
        None => Release::CURRENT,
    };
    if release > Release::CURRENT {
        let newest = Release::CURRENT;
        return Err(refusal(format_args!(
            "it comes from LLZK {release}, and the newest known is {newest}"
        )));
    }
    Ok(Dialect { name, release })
}

/// A table whose rows come in runs, each of one dialect.
fn by_dialect<'b, T>(
    mut input: Input<'b>,
    dialects: &[Dialect],
    mut row: impl FnMut(&mut Input<'b>, Dialect) -> Parsed<T>,
) -> Parsed<Vec<T>> {
    let mut rows = Vec::new();
    while !input.is_empty() {
        let dialect = input.pick(dialects, "dialect")?;
        rows.append(&mut input.list(|input| row(input, dialect))?);
    }
    Ok(rows)
}

fn op_names(
    ir: &Ir,
    mut input: Input<'_>,
    version: u64,
    strings: &[Name],
    dialects: &[Dialect],
) -> Parsed<Vec<OpName>> {
    if version >= version::OPTIONAL_LOCATIONS {
        let _count = input.number()?;
    }
    by_dialect(input, dialects, |input, dialect| {
        let (mnemonic, is_registered) =
            flagged_string(input, strings, version >= version::PROPERTIES)?;
        let name = format!("{}.{}", &ir[dialect.name], &ir[mnemonic]);
        let format = format::of(&name)
            .ok_or_else(|| refusal(format_args!("unknown op `{}`", excerpt(&name))))?;
        Ok(OpName { def: format.def, release: dialect.release, is_registered })
    })
}
