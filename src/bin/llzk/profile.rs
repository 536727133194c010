//! `llzk profile`: tables of what components cost, or of what a change did to that.

use std::fmt::Write;
use std::path::Path;

use indicatif::HumanCount;
use llzk::{BuildOptions, Change, ProfileRecord, Source, SourceLine};
use llzk_ir::Report;
use serde_json::json;

use crate::{arguments, compile, reading, summary, terminal};

pub fn run(arguments: arguments::Profile) -> Result<(), Report> {
    let arguments::Profile { source, output, top, json, against, compile: options } = arguments;
    let inputs = || std::iter::once(&*source).chain(against.as_deref());
    llzk::input::require_one_reader(inputs())?;
    llzk::input::require_spared(output.as_deref(), inputs())?;
    let options = BuildOptions::from(options);
    let before = against.map(|path| earlier(&path, &options)).transpose()?;
    let built = compile(&source, &options)?;
    if let Some(path) = &output {
        llzk::output::write(path, |out| built.profile().write_flame_graph(out))?;
    }
    let (record, sizes) = (built.profile_record(), summary::sizes(built.system.counts));
    let text = match (&before, json) {
        (None, false) => format!("{sizes}\n{}", tables(&record, top)),
        (None, true) => format!("{:#}\n", json!(record)),
        (Some(before), false) => format!("{sizes}\n{}", comparison(&record, before, top)),
        (Some(before), true) => {
            let mut all = json!(record);
            all["before"] = json!({"constraints": before.constraints, "wires": before.wires});
            all["changes"] =
                serde_json::to_value(record.changes_since(before)).map_err(Report::message)?;
            format!("{all:#}\n")
        }
    };
    terminal::print_beside(output.as_deref(), text)
}

/// No source starts with a brace.
fn earlier(path: &Path, options: &BuildOptions) -> Result<ProfileRecord, Report> {
    let bytes = llzk::read_file(path)?;
    if bytes
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(&bytes)
        .trim_ascii_start()
        .starts_with(b"{")
    {
        return ProfileRecord::from_json(&bytes).map_err(|why| {
            Report::message(format_args!(
                "cannot read {} as a profile: {why}",
                llzk::input::name(path)
            ))
        });
    }
    let options = BuildOptions { skip_warnings: true, ..options.clone() };
    let source = reading(path, |path| Source::parse(path, bytes, &options))?;
    Ok(crate::lower(source, &options)?.profile_record())
}

fn tables(record: &ProfileRecord, top: usize) -> String {
    let count = |count| HumanCount(count).to_string();
    let share = |count| format!("{:.1}%", 100.0 * count as f64 / f64::from(record.constraints));
    let components = record.components.iter().take(top).map(|it| {
        [
            count(it.own),
            share(it.own),
            count(it.total),
            count(it.copies),
            it.name.clone(),
            line(it.place.as_ref()),
        ]
    });
    let sites = record.sites.iter().take(top).map(|it| {
        let total = format!("{}{}", if it.is_share { "~" } else { "" }, count(it.total));
        [total, share(it.total), count(it.copies), it.name.clone(), line(it.place.as_ref())]
    });
    table(["own", "", "with children", "copies", "component", "defined at"], components)
        + &table(["constraints", "", "copies", "component", "made at"], sites)
}

fn comparison(now: &ProfileRecord, before: &ProfileRecord, top: usize) -> String {
    let signed = |change: i128| match change {
        0 => "0".into(),
        _ => format!(
            "{}{}",
            if change < 0 { '-' } else { '+' },
            HumanCount(change.unsigned_abs() as u64)
        ),
    };
    let difference = |now: u32, before: u32| signed(i128::from(now) - i128::from(before));
    let rows = now.changes_since(before).into_iter().take(top).map(
        |Change { name, place, copies, own, total }| {
            [signed(own), signed(total), signed(copies), name.to_owned(), line(place)]
        },
    );
    format!(
        "change: {} constraints, {} wires, from {} and {}\n{}",
        difference(now.constraints, before.constraints),
        difference(now.wires, before.wires),
        HumanCount(before.constraints.into()),
        HumanCount(before.wires.into()),
        table(["own", "with children", "copies", "component", "defined at"], rows)
    )
}

fn line(place: Option<&SourceLine>) -> String {
    place.map(|SourceLine { file, line }| format!("{file}:{line}")).unwrap_or_default()
}

/// All but the last two columns are numbers. With no rows it is empty.
fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows = rows.map(|row| row.map(|cell| cell.escape_debug().to_string()));
    let rows = Vec::from_iter([headings.map(String::from)].into_iter().chain(rows));
    let widths: [usize; N] = std::array::from_fn(|at| {
        rows.iter().map(|row| row[at].chars().count()).fold(0, usize::max).min(60)
    });
    let mut text = String::from("\n");
    for row in &rows {
        for (column, (cell, width)) in row.iter().zip(widths).enumerate() {
            _ = match N - column {
                1 => writeln!(text, "{cell}"),
                2 => write!(text, "{cell:<width$}  "),
                _ => write!(text, "{cell:>width$}  "),
            };
        }
    }
    if rows.len() > 1 { text } else { String::new() }
}
