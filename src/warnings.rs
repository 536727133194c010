//! Finding warnings on a thread of their own, so that a build hardly waits for them.
//!
//! The thread shares the circuit while both sides lower it. Then it lets go, and proves its ranges
//! while the build uses the circuit up and writes the files.

use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread::JoinHandle;

use llzk_eval::{Circuit, Limits};
use llzk_ir::{Located, Report, Sources, stack};
use llzk_lint::{Findings, Survey};

#[derive(Default)]
pub struct Warnings {
    search: Mutex<Option<JoinHandle<Findings>>>,
    found: OnceLock<Vec<Located>>,
}

impl Warnings {
    /// Starts the search, runs `work` beside it, and gives the circuit back.
    pub fn beside<T>(
        circuit: Circuit,
        sources: &Sources,
        limits: Limits,
        work: impl FnOnce(&Circuit) -> T,
    ) -> Result<(T, Self, Circuit), Report> {
        let (ours, sources) = (Arc::new(circuit), sources.clone());
        let (holding, released) = mpsc::channel::<()>();
        // The circuit is dropped first, even in a panic.
        let loan = (Arc::clone(&ours), holding);
        let search = stack::spawn_detached(move || {
            let system = llzk_lint::lower(&loan.0, limits);
            let survey = Survey::new(&loan.0, system.as_ref(), &sources);
            drop(loan);
            survey.judge()
        });
        let search = Mutex::new(Some(search.map_err(Report::message)?));
        let result = work(&ours);
        _ = released.recv();
        let circuit = Arc::into_inner(ours).expect("the loan has ended");
        Ok((result, Self { search, found: OnceLock::new() }, circuit))
    }

    /// Waits for the search.
    pub fn get(&self, circuit: &Circuit, sources: &Sources) -> &[Located] {
        self.found.get_or_init(|| {
            let search = self.search.lock().ok().and_then(|mut search| search.take());
            let Some(search) = search else { return Vec::new() };
            let findings = search.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            findings.warnings(circuit, sources).into_iter().map(|it| it.locate(sources)).collect()
        })
    }

    pub fn take(self, circuit: &Circuit, sources: &Sources) -> Vec<Located> {
        self.get(circuit, sources);
        self.found.into_inner().unwrap_or_default()
    }
}
