//! Reading an input file.
//!
//! One file serves a circuit whether its inputs are whole or split. An argument's name and a key
//! are both paths, such as `in[0].x`: a key that leads to several arguments is taken apart, and an
//! argument that several keys lead into is put together.

use std::fmt;

use indexmap::IndexMap;
use llzk_field::{Felt, Field};
use num_bigint::BigUint;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::program::Program;
use crate::schema::{Entry, Shape};

/// Main's scalar inputs, in order.
#[derive(Clone, PartialEq, Eq)]
pub struct Inputs(Vec<Felt>);

impl std::ops::Deref for Inputs {
    type Target = [Felt];

    fn deref(&self) -> &[Felt] {
        &self.0
    }
}

/// Leaves out the values, since most are private.
impl fmt::Debug for Inputs {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Inputs({} scalars)", self.len())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("it is not UTF-8 text: {0}")]
    Encoding(#[from] std::str::Utf8Error),
    #[error("it is not valid JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("it must be an object with a key for each input, or an array of the inputs in order")]
    NotInputs,
    #[error("it is nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("`{0}` is missing")]
    Missing(String),
    #[error("`{name}` is not an input of this circuit; its inputs are {known}")]
    Unknown { name: String, known: String },
    #[error("`{0}` is given more than once")]
    Repeated(String),
    #[error("{name} needs {wanted} {}, but has {found}", if *.wanted == 1 { "value" } else { "values" })]
    Count { name: String, wanted: usize, found: usize },
    /// The value is left out, since it may be a secret.
    #[error("`{name}` {problem}")]
    Number { name: String, problem: &'static str },
}

type Result<T> = std::result::Result<T, InputError>;

const MAX_DEPTH: usize = 100;

impl Program {
    /// The scalars that [`Runner::run`](crate::Runner::run) takes, from the text of an input file.
    pub fn read_inputs(&self, json: impl AsRef<[u8]>) -> Result<Inputs> {
        read_inputs(self.inputs(), &self.field(), json.as_ref())
    }

    /// The same from values: the scalars of each of main's arguments, by its name, in row-major order.
    pub fn inputs_from<'a>(
        &self,
        values: impl IntoIterator<Item = (&'a str, &'a [Felt])>,
    ) -> Result<Inputs> {
        let mut given: IndexMap<&str, Option<&[Felt]>> =
            self.inputs().iter().map(|it| (&*it.name, None)).collect();
        for (name, scalars) in values {
            let Some(slot) = given.get_mut(name) else {
                let known = Vec::from_iter(given.keys().map(|it| format!("`{it}`"))).join(", ");
                return Err(InputError::Unknown { name: name.into(), known });
            };
            if slot.replace(scalars).is_some() {
                return Err(InputError::Repeated(name.into()));
            }
        }
        let mut all = Vec::new();
        for Entry { name, shape } in self.inputs() {
            let scalars = given[&**name].ok_or_else(|| InputError::Missing(name.clone()))?;
            if scalars.len() != shape.signals() {
                return Err(InputError::Count {
                    name: format!("`{name}`"),
                    wanted: shape.signals(),
                    found: scalars.len(),
                });
            }
            if let Some(at) = scalars.iter().position(|&it| it >= self.field().prime()) {
                return Err(InputError::Number {
                    name: shape.name_signal(at, name),
                    problem: "is not below the prime",
                });
            }
            all.extend(scalars);
        }
        Ok(Inputs(all))
    }
}

/// The scalars of `inputs` in order, from the text of an input file.
pub fn read_inputs(inputs: &[Entry], field: &Field, json: &[u8]) -> Result<Inputs> {
    let json = str::from_utf8(json)?;
    let root = Json::parse(serde_json::from_str(json.trim_start_matches('\u{feff}'))?, 0)?;
    let mut wanted = Wanted::default();
    let mut total = 0;
    for input in inputs {
        wanted.insert(&input.name, &input.shape, total);
        total += input.shape.signals();
    }
    let mut reader = Reader { field, values: vec![None; total] };
    match &root {
        Json::Object(_) => reader.fill(&wanted, &root, "").map_err(|error| match error {
            InputError::Unknown { name, .. } => InputError::Unknown { name, known: wanted.names() },
            other => other,
        })?,
        Json::Array(items) if items.len() == inputs.len() && items.iter().any(Json::has_object) => {
            let mut first = 0;
            for (input, item) in inputs.iter().zip(items) {
                reader.fill_shape(&input.shape, first, item, &input.name)?;
                first += input.shape.signals();
            }
        }
        Json::Array(_) => {
            let name = |position| name_scalar(inputs, position);
            reader.fill_flat((0..total).collect(), &root, "the array of inputs".into(), name)?;
        }
        Json::Leaf(_) => return Err(InputError::NotInputs),
    }

    let mut first = 0;
    for input in inputs {
        let values = &reader.values[first..][..input.shape.signals()];
        if let Some(missing) = values.iter().position(Option::is_none) {
            let is_whole = values.iter().all(Option::is_none);
            return Err(InputError::Missing(if is_whole {
                input.name.clone()
            } else {
                name_scalar(inputs, first + missing)
            }));
        }
        first += values.len();
    }
    Ok(Inputs(reader.values.into_iter().flatten().collect()))
}

fn name_scalar(inputs: &[Entry], mut position: usize) -> String {
    for input in inputs {
        match position.checked_sub(input.shape.signals()) {
            Some(later) => position = later,
            None => return input.shape.name_signal(position, &input.name),
        }
    }
    String::new()
}

/// JSON with numbers as they were written, and with repeated keys kept.
enum Json<'a> {
    Leaf(&'a str),
    Array(Vec<Self>),
    Object(Vec<(String, Self)>),
}

impl<'a> Json<'a> {
    fn parse(raw: &'a RawValue, depth: usize) -> Result<Self> {
        struct Entries;
        impl<'de> Visitor<'de> for Entries {
            type Value = Vec<(String, &'de RawValue)>;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(
                self,
                mut map: A,
            ) -> std::result::Result<Self::Value, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect()
            }
        }

        let text = raw.get();
        Ok(match text.as_bytes().first() {
            _ if depth > MAX_DEPTH => return Err(InputError::TooDeep),
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(text)?;
                Self::Array(
                    items
                        .into_iter()
                        .map(|item| Self::parse(item, depth + 1))
                        .collect::<Result<_>>()?,
                )
            }
            Some(b'{') => {
                let entries =
                    serde_json::Deserializer::from_str(text).deserialize_map(Entries)?.into_iter();
                Self::Object(
                    entries
                        .map(|(key, item)| Ok((key, Self::parse(item, depth + 1)?)))
                        .collect::<Result<_>>()?,
                )
            }
            _ => Self::Leaf(text),
        })
    }

    fn has_object(&self) -> bool {
        match self {
            Self::Leaf(_) => false,
            Self::Array(items) => items.iter().any(Self::has_object),
            Self::Object(_) => true,
        }
    }

    /// What is inside any brackets that hold a single item.
    fn unwrapped(&self) -> &Self {
        match self {
            Self::Array(items) if items.len() == 1 => items[0].unwrapped(),
            _ => self,
        }
    }

    /// How deep its arrays nest, not counting those of a single item.
    fn rank(&self) -> usize {
        match self.unwrapped() {
            Self::Array(items) => 1 + items.iter().map(Self::rank).max().unwrap_or(0),
            _ => 0,
        }
    }

    fn leaves(&self, leaves: &mut Vec<&'a str>) {
        match self {
            Self::Leaf(text) => leaves.push(text),
            Self::Array(items) => items.iter().for_each(|item| item.leaves(leaves)),
            Self::Object(_) => leaves.push("{}"),
        }
    }
}

/// The steps of a path: `in[0].x` is `in`, `[0]` and `x`.
fn steps(path: &str) -> impl Iterator<Item = &str> {
    path.split_inclusive(']').flat_map(|piece| {
        let (names, index) = piece.split_at(piece.rfind('[').unwrap_or(piece.len()));
        names.split('.').chain([index]).filter(|step| !step.is_empty())
    })
}

fn join(path: &str, step: &str) -> String {
    if path.is_empty() || step.starts_with('[') {
        format!("{path}{step}")
    } else {
        format!("{path}.{step}")
    }
}

/// The arguments whose names start with some path.
#[derive(Default)]
struct Wanted<'a> {
    /// The argument with exactly this name, and the position of its first scalar.
    argument: Option<(&'a Shape, usize)>,
    longer: IndexMap<&'a str, Self>,
}

impl<'a> Wanted<'a> {
    fn insert(&mut self, name: &'a str, shape: &'a Shape, first: usize) {
        steps(name).fold(self, |wanted, step| wanted.longer.entry(step).or_default()).argument =
            Some((shape, first));
    }

    /// The positions of all the scalars, in the order in which a flat array gives them.
    fn positions(&self, positions: &mut Vec<usize>) {
        positions.extend(
            self.argument.into_iter().flat_map(|(shape, first)| first..first + shape.signals()),
        );
        self.longer.values().for_each(|wanted| wanted.positions(positions));
    }

    fn names(&self) -> String {
        const SHOWN: usize = 12;
        let mut names: Vec<String> =
            self.longer.keys().take(SHOWN).map(|name| format!("`{name}`")).collect();
        names.extend((self.longer.len() > SHOWN).then(|| "...".into()));
        if names.is_empty() { "none".into() } else { names.join(", ") }
    }
}

struct Reader<'a> {
    field: &'a Field,
    values: Vec<Option<Felt>>,
}

impl Reader<'_> {
    fn fill(&mut self, wanted: &Wanted<'_>, json: &Json<'_>, path: &str) -> Result<()> {
        match (json, wanted.argument) {
            (Json::Object(_), Some(_)) if !wanted.longer.is_empty() => {
                self.fill_entries(wanted, json, path)
            }
            (_, Some((shape, first))) => self.fill_shape(shape, first, json, path),
            _ if json.has_object() => self.fill_entries(wanted, json, path),
            _ => {
                let mut positions = Vec::new();
                wanted.positions(&mut positions);
                self.fill_flat(positions, json, format!("`{path}`"), |position| {
                    format!("{path}[{position}]")
                })
            }
        }
    }

    fn fill_entries(&mut self, wanted: &Wanted<'_>, json: &Json<'_>, path: &str) -> Result<()> {
        for_each_entry(json, path, |key, item, path| {
            let (mut wanted, mut rest) = (wanted, steps(key).peekable());
            while let Some(longer) = rest.peek().and_then(|step| wanted.longer.get(step)) {
                wanted = longer;
                rest.next();
            }
            match (rest.peek(), wanted.argument) {
                (None, _) if steps(key).next().is_some() => self.fill(wanted, item, path),
                (Some(_), Some((shape, first))) => self.fill_part(shape, first, rest, item, path),
                _ => Err(unknown(path)),
            }
        })
    }

    fn fill_shape(
        &mut self,
        shape: &Shape,
        first: usize,
        json: &Json<'_>,
        path: &str,
    ) -> Result<()> {
        if json.has_object() && *shape != Shape::Signal {
            return for_each_entry(json, path, |key, item, path| {
                self.fill_part(shape, first, steps(key), item, path)
            });
        }
        let sizes = row_sizes(shape);
        if json.rank() == sizes.len() {
            check_rows(&sizes, json, path)?;
        }
        self.fill_flat(
            (first..first + shape.signals()).collect(),
            json,
            format!("`{path}`"),
            |at| shape.name_signal(at, path),
        )
    }

    /// Fills the part of a shape that `steps` lead to.
    fn fill_part<'s>(
        &mut self,
        shape: &Shape,
        first: usize,
        mut steps: impl Iterator<Item = &'s str>,
        json: &Json<'_>,
        path: &str,
    ) -> Result<()> {
        let part = steps.try_fold((shape, first), |(shape, first), step| {
            if let Shape::Array(runs) = shape {
                let position: usize = step.strip_prefix('[')?.strip_suffix(']')?.parse().ok()?;
                let run = runs.first().filter(|run| position < run.count as usize)?;
                return Some((&run.shape, first + position * run.shape.signals()));
            }
            let position = shape.entries().iter().position(|entry| *entry.name == *step)?;
            let before: usize =
                shape.entries()[..position].iter().map(|entry| entry.shape.signals()).sum();
            Some((&shape.entries()[position].shape, first + before))
        });
        let (shape, first) = part.ok_or_else(|| unknown(path))?;
        self.fill_shape(shape, first, json, path)
    }

    /// Gives the scalars at `positions` the leaves of `json`, in order.
    fn fill_flat(
        &mut self,
        positions: Vec<usize>,
        json: &Json<'_>,
        whole: String,
        name: impl Fn(usize) -> String,
    ) -> Result<()> {
        let mut leaves = Vec::new();
        json.leaves(&mut leaves);
        if leaves.len() != positions.len() {
            return Err(InputError::Count {
                name: whole,
                wanted: positions.len(),
                found: leaves.len(),
            });
        }
        for (at, (position, text)) in positions.into_iter().zip(leaves).enumerate() {
            let value = parse_number(self.field, text)
                .map_err(|problem| InputError::Number { name: name(at), problem })?;
            if self.values[position].replace(value).is_some() {
                return Err(InputError::Repeated(name(at)));
            }
        }
        Ok(())
    }
}

/// The scalars in one element, for each dimension of an array that has several elements.
fn row_sizes(shape: &Shape) -> Vec<usize> {
    let levels = std::iter::successors(Some(shape), |shape| shape.elements().next());
    levels.filter_map(|array| array.elements().nth(1)).map(Shape::signals).collect()
}

/// Refuses nested arrays that have the input's number of dimensions but other sizes, such as a
/// transposed matrix. Any other nesting can only mean the values in order.
fn check_rows(sizes: &[usize], json: &Json<'_>, path: &str) -> Result<()> {
    let (Json::Array(rows), [wanted, inner @ ..]) = (json.unwrapped(), sizes) else {
        return Ok(());
    };
    for (position, row) in rows.iter().enumerate().filter(|(_, row)| row.rank() > 0) {
        let (path, mut leaves) = (format!("{path}[{position}]"), Vec::new());
        row.leaves(&mut leaves);
        if leaves.len() != *wanted {
            let name = format!("`{path}`");
            return Err(InputError::Count { name, wanted: *wanted, found: leaves.len() });
        }
        check_rows(inner, row, &path)?;
    }
    Ok(())
}

fn unknown(path: &str) -> InputError {
    InputError::Unknown { name: path.to_owned(), known: String::new() }
}

/// Visits an object's entries, or an array's under keys such as `[0]`, each with its whole path.
fn for_each_entry(
    json: &Json<'_>,
    path: &str,
    mut visit: impl FnMut(&str, &Json<'_>, &str) -> Result<()>,
) -> Result<()> {
    match json {
        Json::Leaf(_) => Ok(()),
        Json::Array(items) => items.iter().enumerate().try_for_each(|(position, item)| {
            let key = format!("[{position}]");
            visit(&key, item, &join(path, &key))
        }),
        Json::Object(entries) => {
            let mut seen = rustc_hash::FxHashSet::default();
            entries.iter().try_for_each(|(key, item)| match seen.insert(key) {
                true => visit(key, item, &join(path, key)),
                false => Err(InputError::Repeated(join(path, key))),
            })
        }
    }
}

const NOT_A_NUMBER: &str = "is not a decimal, `0x`, `0o` or `0b` number";

/// Reads a JSON number, string or boolean exactly.
pub fn parse_number(field: &Field, json: &str) -> std::result::Result<Felt, &'static str> {
    const TOO_LARGE: &str = "is not below the field's prime";
    let unescaped;
    let text = match json {
        "true" | "false" => return Ok((json == "true").into()),
        _ if json.contains('\\') => {
            unescaped = serde_json::from_str::<String>(json).map_err(|_| NOT_A_NUMBER)?;
            unescaped.trim()
        }
        _ => json.trim_matches('"').trim(),
    };
    let (negative, text) = text
        .strip_prefix('-')
        .map_or((false, text.strip_prefix('+').unwrap_or(text)), |rest| (true, rest));
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (digits, 16),
        Some(("0o" | "0O", digits)) => (digits, 8),
        Some(("0b" | "0B", digits)) => (digits, 2),
        _ => (text, 10),
    };
    let magnitude = match Felt::from_digits(digits, radix) {
        Some(magnitude) => magnitude,
        None if !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix)) => {
            return Err(TOO_LARGE);
        }
        None if radix == 10 => whole_float(digits)?,
        None => return Err(NOT_A_NUMBER),
    };
    if magnitude >= field.prime() {
        return Err(TOO_LARGE);
    }
    Ok(if negative { field.neg(magnitude) } else { magnitude })
}

/// Reads spellings such as `3.0` and `1e3`. Past 2^53 such a number has usually been rounded by the
/// program that wrote it, so it is refused.
fn whole_float(text: &str) -> std::result::Result<Felt, &'static str> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let fraction = fraction.trim_end_matches('0');
    let (Some(digits), Ok(exponent)) =
        (Felt::from_digits(&format!("{whole}{fraction}"), 10), exponent.parse::<i8>())
    else {
        return Err(NOT_A_NUMBER);
    };
    let shift = i64::from(exponent) - fraction.len() as i64;
    let (digits, power) =
        (BigUint::from(digits), BigUint::from(10u8).pow(shift.unsigned_abs().min(300) as u32));
    if shift < 0 && &digits % &power != BigUint::ZERO {
        return Err("is not a whole number");
    }
    let value = if shift < 0 { digits / power } else { digits * power };
    let exact = u64::try_from(value).ok().filter(|&value| value <= 1 << 53);
    exact
        .map(Felt::from)
        .ok_or("is in floating-point notation and may have been rounded; write out all its digits")
}
