//! Timing a whole process.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// The peak resident size.
    pub bytes: u64,
}

impl Cost {
    pub fn time(self) -> String {
        if self.seconds < 1.0 {
            format!("{:.0} ms", self.seconds * 1e3)
        } else {
            format!("{:.1} s", self.seconds)
        }
    }

    pub fn memory(self) -> String {
        format!("{} MB", self.bytes >> 20)
    }
}

/// The median of five runs, or of as many as start within five seconds. `outputs` is a folder that
/// is emptied before each.
pub fn measure(command: &mut Command, outputs: &Path) -> Cost {
    let mut costs = Vec::<Cost>::new();
    while costs.len() < 5 && costs.iter().map(|cost| cost.seconds).sum::<f64>() < 5.0 {
        let _ = fs::remove_dir_all(outputs);
        fs::create_dir(outputs).unwrap();
        let start = Instant::now();
        let done =
            command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap().wait4().unwrap();
        assert!(done.status.success(), "{command:?} failed");
        costs.push(Cost { seconds: start.elapsed().as_secs_f64(), bytes: done.rusage.maxrss });
    }
    costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    costs[costs.len() / 2]
}
