//! Ending on a signal without leaving unfinished files, or half of a build, behind.

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::{Handle, Signals};

pub struct Watch(Signals);

/// Dropping this ends the watch.
pub struct Stop(Handle);

impl Watch {
    pub fn start() -> std::io::Result<Self> {
        let fatal = [SIGHUP, SIGINT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal));
        Signals::new(fatal).map(Self)
    }

    pub fn stop(&self) -> Stop {
        Stop(self.0.handle())
    }

    /// Returns when the watch has ended. After a signal the process dies of it, as a shell expects.
    pub fn wait(mut self) {
        if let Some(signal) = self.0.forever().next() {
            llzk::output::abandon();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    }
}

impl Drop for Stop {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// As under `nohup`. A handler would undo that.
#[allow(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
