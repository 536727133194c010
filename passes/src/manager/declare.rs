//! The [`pass!`](crate::pass) macro: one declaration gives a pass's options, flag and docs.

use llzk_ir::Diagnostic;

use crate::{Context, OptionDef};

/// The errors that stopped a pass. Its warnings go to [`Context::warnings`].
pub type Outcome = Result<(), Vec<Diagnostic>>;

/// A pass whose options are set. [`Context::run`] runs it.
pub trait Pass: Send {
    fn def(&self) -> &'static PassDef;

    /// Does the work, without the verifier and the instruments.
    fn apply(&self, context: &mut Context<'_>) -> Outcome;
}

/// A type that [`pass!`](crate::pass) made.
pub trait Declared {
    const DEF: &'static PassDef;
}

pub struct PassDef {
    pub name: &'static str,
    /// The declaration's doc comment, in Markdown. Its first paragraph is the summary.
    pub doc: &'static str,
    /// Whether it only runs other passes.
    pub is_pipeline: bool,
    /// Whether it works on [`Context::target`], and so can be nested under any op.
    pub is_local: bool,
    pub options: fn() -> Vec<OptionDef>,
    pub configure: fn(&str) -> Result<Box<dyn Pass>, String>,
}

impl PassDef {
    pub fn summary(&self) -> String {
        let lines = self.doc.lines().map(str::trim).take_while(|line| !line.is_empty());
        lines.collect::<Vec<_>>().join(" ")
    }
}

/// Declares a pass as a struct of its options.
///
/// ```text
/// pass! {
///     /// A one-line summary. Further paragraphs go into the reference.
///     Flatten = "llzk-flatten" {
///         /// What the option does.
///         max_iter "max-iter": u32 = 1000,     // field, key, an OptionValue, default
///     }
///     run: flatten                             // fn(&Flatten, &mut Context) -> Outcome
/// }
/// ```
///
/// In place of `run`, `local` declares a pass that keeps to [`Context::target`], and `pipeline` one
/// that only calls [`Context::run`]. A pass is an [`OptionValue`](crate::OptionValue) too, so a
/// pipeline can have the options of a pass as one of its own.
#[macro_export]
macro_rules! pass {
    (
        $(#[doc = $doc:literal])*
        $pass:ident = $name:literal {
            $($(#[doc = $help:literal])* $field:ident $key:literal: $ty:ty = $default:expr),* $(,)?
        }
        $kind:ident: $run:expr $(,)?
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $pass {
            $($(#[doc = $help])* pub $field: $ty,)*
        }

        #[allow(clippy::derivable_impls)]
        impl Default for $pass {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl $crate::OptionValue for $pass {
            fn hint() -> String {
                concat!("{options of ", $name, "}").into()
            }

            #[allow(unused_mut, clippy::never_loop, clippy::match_single_binding)]
            fn parse(text: &str) -> Result<Self, String> {
                let mut pass = Self::default();
                for (key, _value) in $crate::macro_support::settings(text)? {
                    match key {
                        $($key => {
                            pass.$field = $crate::OptionValue::parse(_value)
                                .map_err(|why| format!("in `{key}` of `{}`: {why}", $name))?;
                        })*
                        _ => {
                            let what = concat!("an option of `", $name, "`");
                            return Err($crate::macro_support::unknown(key, what, &[$($key),*]));
                        }
                    }
                }
                Ok(pass)
            }

            fn show(&self) -> String {
                String::new()
            }
        }

        impl $crate::Declared for $pass {
            const DEF: &'static $crate::PassDef = &$crate::PassDef {
                name: $name,
                doc: concat!($($doc, "\n"),*),
                is_pipeline: $crate::pass!(@kind $kind).0,
                is_local: $crate::pass!(@kind $kind).1,
                options: || vec![$($crate::OptionDef {
                    key: $key,
                    doc: concat!($($help),*).trim(),
                    hint: <$ty as $crate::OptionValue>::hint(),
                    default: $crate::OptionValue::show(&$pass::default().$field),
                }),*],
                configure: |text| Ok(Box::new(<$pass as $crate::OptionValue>::parse(text)?)),
            };
        }

        impl $crate::Pass for $pass {
            fn def(&self) -> &'static $crate::PassDef {
                <Self as $crate::Declared>::DEF
            }

            fn apply(&self, context: &mut $crate::Context<'_>) -> $crate::Outcome {
                let run: fn(&Self, &mut $crate::Context<'_>) -> $crate::Outcome = $run;
                run(self, context)
            }
        }
    };

    (@kind run) => { (false, false) };
    (@kind local) => { (false, true) };
    (@kind pipeline) => { (true, false) };
}
