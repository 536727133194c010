//! The flag that decides whether messages show witness values, which two tools share.

use std::io::IsTerminal;

use llzk_ir::{Located, Report};

#[derive(Clone, Copy, clap::Args)]
pub struct Values {
    /// Put witness values in error messages, even off a terminal
    #[arg(long)]
    show_values: bool,
}

impl Values {
    /// How a message that leaves values out ends.
    pub const ADVICE: &str = "; `--show-values` shows the values";

    /// What does not go to a terminal usually goes to a log, which others can read.
    pub fn are_shown(self) -> bool {
        self.show_values || std::io::stderr().is_terminal()
    }

    /// Chooses the form of an error's message.
    pub fn word(self, mut error: Located) -> Located {
        match error.with_values.take() {
            Some(whole) if self.are_shown() => error.message = whole.into_inner(),
            Some(_) => error.message += Self::ADVICE,
            None => {}
        }
        error
    }

    pub fn word_all(self, Report(errors): Report) -> Report {
        Report(errors.into_iter().map(|error| self.word(error)).collect())
    }
}
