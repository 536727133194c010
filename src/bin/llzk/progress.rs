//! A progress display on standard error, which appears only on a terminal and for long work.

use std::io::IsTerminal;
use std::sync::mpsc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

pub struct Progress(ProgressBar);

impl Progress {
    /// Runs `work`, and clears the display afterwards.
    pub fn during<T>(message: &'static str, work: impl FnOnce(&Self) -> T) -> T {
        const DELAY: Duration = Duration::from_millis(300);
        let progress = Self(ProgressBar::hidden().with_message(message));
        progress.0.set_style(style("{spinner} {msg} {elapsed}"));
        let (working, done) = mpsc::channel::<()>();
        let result = std::thread::scope(|scope| {
            if std::io::stderr().is_terminal() {
                let bar = &progress.0;
                // The work matters more than its display.
                let _ = llzk_ir::stack::spawn(scope, move || {
                    if done.recv_timeout(DELAY) == Err(mpsc::RecvTimeoutError::Timeout) {
                        bar.set_draw_target(ProgressDrawTarget::stderr());
                        bar.enable_steady_tick(Duration::from_millis(100));
                    }
                });
            }
            let _working = working;
            work(&progress)
        });
        progress.0.finish_and_clear();
        result
    }

    /// Turns the spinner into a bar.
    pub fn reach(&self, done: u64, total: u64) {
        if self.0.length().is_none() {
            self.0.set_length(total);
            self.0.set_style(style("{msg} {wide_bar} {human_pos}/{human_len}"));
        }
        self.0.set_position(done);
    }

    /// Adds a count to the spinner, for work whose end is not known.
    pub fn count(&self, done: u64) {
        if self.0.position() == 0 {
            self.0.set_style(style("{spinner} {msg} {human_pos} {elapsed}"));
        }
        self.0.set_position(done);
    }

    /// Takes the display away while `print` runs.
    pub fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        self.0.suspend(print)
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}
