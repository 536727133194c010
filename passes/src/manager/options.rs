//! The options of a pass, in MLIR's syntax: `key=value flag nested={key=value}`.

use std::fmt;

/// A type that an option can have.
pub trait OptionValue: Sized {
    /// What help shows in place of a value.
    fn hint() -> String;

    /// `text` is empty for a key with no `=`.
    fn parse(text: &str) -> Result<Self, String>;

    /// How help shows the value as a default. Empty for not at all.
    fn show(&self) -> String;
}

pub struct OptionDef {
    pub key: &'static str,
    pub doc: &'static str,
    pub hint: String,
    pub default: String,
}

impl fmt::Display for OptionDef {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "`{}={}`: {}", self.key, self.hint, self.doc)?;
        if self.default.is_empty() { Ok(()) } else { write!(out, " Default: `{}`.", self.default) }
    }
}

macro_rules! plain_options {
    ($($ty:ty, $hint:literal, $text:ident => $parse:expr;)+) => {$(
        impl OptionValue for $ty {
            fn hint() -> String {
                $hint.into()
            }

            fn parse($text: &str) -> Result<Self, String> {
                $parse
            }

            fn show(&self) -> String {
                self.to_string()
            }
        }
    )+};
}

plain_options! {
    String, "TEXT", text => Ok(text.into());
    u32, "NUMBER", text => text.parse().map_err(|why| format!("`{text}` is no count: {why}"));
    u64, "NUMBER", text => text.parse().map_err(|why| format!("`{text}` is no count: {why}"));
    bool, "BOOL", text => match text {
        "" | "1" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err(format!("`{text}` is neither `true` nor `false`")),
    };
}

/// Declares an enum that is an [`OptionValue`]: `choice! { Mode { Fast = "fast", Slow = "slow", } }`.
#[macro_export]
macro_rules! choice {
    ($(#[$meta:meta])* $name:ident { $($(#[$case_meta:meta])* $case:ident = $word:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$case_meta])* $case,)+ }

        impl $crate::OptionValue for $name {
            fn hint() -> String {
                [$($word),+].join("|")
            }

            fn parse(text: &str) -> Result<Self, String> {
                match text {
                    $($word => Ok(Self::$case),)+
                    _ => Err($crate::macro_support::unknown(text, "a choice", &[$($word),+])),
                }
            }

            fn show(&self) -> String {
                [$($word),+][*self as usize].into()
            }
        }
    };
}

/// The keys and values in `text`.
pub fn settings(text: &str) -> Result<Vec<(&str, &str)>, String> {
    let settings = split(unwrap(text.trim()), char::is_whitespace)?.into_iter();
    let pairs = settings.map(|setting| setting.split_once('=').unwrap_or((setting, "")));
    Ok(pairs.map(|(key, value)| (key, unwrap(value))).collect())
}

/// Takes off one pair of braces or quotes.
fn unwrap(text: &str) -> &str {
    let mut pairs = [('{', '}'), ('"', '"'), ('\'', '\'')].into_iter();
    pairs.find_map(|(open, close)| text.strip_prefix(open)?.strip_suffix(close)).unwrap_or(text)
}

/// The parts of `text` between the separators that are outside all brackets and quotes.
pub(super) fn split(text: &str, is_separator: fn(char) -> bool) -> Result<Vec<&str>, String> {
    let (mut closers, mut balanced) = (Vec::new(), true);
    let parts = text.split(|next| {
        match (closers.last(), next) {
            (Some(&closer), _) if closer == next => _ = closers.pop(),
            (Some('"' | '\''), _) => {}
            (_, '(') => closers.push(')'),
            (_, '{') => closers.push('}'),
            (_, '"' | '\'') => closers.push(next),
            (_, ')' | '}') => balanced = false,
            (None, _) => return is_separator(next),
            _ => {}
        }
        false
    });
    let parts = parts.map(str::trim).filter(|part| !part.is_empty()).collect();
    if balanced && closers.is_empty() {
        Ok(parts)
    } else {
        Err(format!("the brackets or quotes in `{text}` do not match"))
    }
}

/// Says that `name` is not one of `known`, and which of them is nearest.
pub fn unknown(name: &str, what: &str, known: &[&str]) -> String {
    match known.iter().min_by_key(|known| strsim::damerau_levenshtein(name, known)) {
        Some(nearest) => format!("`{name}` is not {what}; did you mean `{nearest}`?"),
        None => format!("`{name}` is not {what}, which has none"),
    }
}
