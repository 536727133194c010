//! Many witnesses at once, on all cores.
//!
//! Each thread takes the next line when it is free, and queues a slot for that line's outcome. The
//! caller's thread empties the slots in order. The queue is short, so memory does not grow with the
//! batch, and a line's outcome does not wait for a later line to arrive.

use std::io::{self, BufRead};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Barrier, Mutex};

use llzk_ir::{LineColumn, Located, Report, stack};
use llzk_witness::{Checks, Program, Runner};
use serde_json::Value;

use crate::files::write_witness;
use crate::input::{self, cannot_read};
use crate::output::create_folder;

/// How far the threads may get ahead of the earliest unfinished line.
const LINES_PER_THREAD: usize = 4;

/// What became of one line of a batch.
pub struct Outcome {
    /// Counted from 1.
    pub line: u32,
    /// What the circuit logged.
    pub log: Vec<String>,
    /// The public outputs, or an error that is placed at the line.
    pub outputs: Result<Value, Located>,
}

/// Computes a witness for each line of a JSON Lines file that is not blank, and writes it to
/// `LINE.wtns` in `folder`. A bad line affects no other.
///
/// `prepare` gets each outcome on the thread that computed it, and should keep only what is needed:
/// outputs take many times the memory of their text. `receive` gets its results in order, and can
/// end the batch by failing.
pub fn stream<T: Send>(
    program: &Program,
    inputs: &Path,
    folder: Option<&Path>,
    prepare: impl Fn(Outcome) -> T + Sync,
    receive: impl FnMut(T) -> Result<(), Report>,
) -> Result<(), Report> {
    Batch { program, inputs, folder }.stream(input::open(inputs)?, prepare, receive)
}

/// Like [`stream`], but holds the file and all outcomes in memory. `progress` gets the number of
/// lines each time one is done.
pub fn run(
    program: &Program,
    inputs: &Path,
    folder: Option<&Path>,
    progress: impl Fn(u64) + Sync,
) -> Result<Vec<Outcome>, Report> {
    let (bytes, mut outcomes) = (input::read_file(inputs)?, Vec::new());
    let total = lines(&bytes[..]).count() as u64;
    Batch { program, inputs, folder }.stream(&bytes[..], std::convert::identity, |outcome| {
        outcomes.push(outcome);
        progress(total);
        Ok(())
    })?;
    Ok(outcomes)
}

struct Line {
    number: u32,
    json: Vec<u8>,
}

/// The lines that are not blank.
fn lines(input: impl BufRead) -> impl Iterator<Item = io::Result<Line>> {
    let line = |(number, json): (u64, io::Result<Vec<u8>>)| {
        let number = number.try_into().map_err(|_| io::Error::other("it has too many lines"))?;
        Ok(Line { number, json: json? })
    };
    let is_blank = |Line { json, .. }: &Line| {
        json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json).trim_ascii().is_empty()
    };
    (1..).zip(input.split(b'\n')).map(line).filter(move |line| !line.as_ref().is_ok_and(is_blank))
}

/// The lines that no thread has taken, and the queue that keeps their order.
struct Feed<Lines, T> {
    lines: Lines,
    /// `None` once the batch is over, which tells the receiving thread so.
    slots: Option<SyncSender<io::Result<Receiver<T>>>>,
}

impl<Lines: Iterator<Item = io::Result<Line>>, T> Feed<Lines, T> {
    /// The next line, and where its outcome goes.
    fn take(&mut self) -> Option<(Line, SyncSender<T>)> {
        let slots = self.slots.take()?;
        let line = self.lines.next()?.map_err(|error| slots.send(Err(error))).ok()?;
        let (outcome, slot) = mpsc::sync_channel(1);
        slots.send(Ok(slot)).ok()?;
        self.slots = Some(slots);
        Some((line, outcome))
    }
}

struct Batch<'a> {
    program: &'a Program,
    inputs: &'a Path,
    folder: Option<&'a Path>,
}

impl Batch<'_> {
    fn stream<T: Send>(
        &self,
        input: impl BufRead + Send,
        prepare: impl Fn(Outcome) -> T + Sync,
        mut receive: impl FnMut(T) -> Result<(), Report>,
    ) -> Result<(), Report> {
        self.folder.map(create_folder).transpose()?;
        // These threads wait for input, so they must not be those of a pool that others share. With
        // 0, rayon chooses their number.
        let threads = rayon::current_thread_index().map_or(0, |_| rayon::current_num_threads());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(stack::SIZE);
        let pool = pool
            .build()
            .map_err(|why| Report::message(format_args!("cannot start threads: {why}")))?;
        let (slots, queue) = mpsc::sync_channel(LINES_PER_THREAD * pool.current_num_threads());
        let feed = Mutex::new(Feed { lines: lines(input), slots: Some(slots) });
        let started = Barrier::new(pool.current_num_threads());
        pool.in_place_scope(|scope| {
            scope.spawn_broadcast(|_, _| {
                // A thread that began this loop while helping with a line would hold that line up.
                started.wait();
                let mut runner = Runner::new(self.program, Checks::On);
                while let Some((line, slot)) = feed.lock().ok().and_then(|mut feed| feed.take()) {
                    // Nobody listens if the batch was ended.
                    let _ = slot.send(prepare(self.outcome(&mut runner, &line)));
                }
            });
            for slot in queue {
                // A slot stays empty only after a panic, which the scope passes on.
                let Ok(outcome) = slot.map_err(cannot_read(self.inputs))?.recv() else { break };
                receive(outcome)?;
            }
            Ok(())
        })
    }

    fn outcome(&self, runner: &mut Runner<'_>, line: &Line) -> Outcome {
        let output = self.folder.map(|folder| folder.join(format!("{}.wtns", line.number)));
        let outputs = match self.compute(runner, &line.json, output.as_deref()) {
            Ok(outputs) => Ok(outputs),
            Err(mut error) => {
                let at = LineColumn { line: line.number, column: 1 };
                error.position = Some((input::name(self.inputs), at));
                let stale = output.filter(|path| path.exists());
                let stale =
                    stale.map(|path| format!("; {} is left from an earlier run", path.display()));
                Err(error.between("", &stale.unwrap_or_default()))
            }
        };
        Outcome { line: line.number, log: runner.take_log(), outputs }
    }

    fn compute(
        &self,
        runner: &mut Runner<'_>,
        json: &[u8],
        output: Option<&Path>,
    ) -> Result<Value, Box<Located>> {
        let unplaced = |message| Located::unquoted(None, message);
        let inputs = self.program.read_inputs(json).map_err(|error| unplaced(error.to_string()))?;
        let witness = runner.run_in_place(&inputs).map_err(|failure| {
            let place = failure.place.as_ref();
            let place = place.map(|(file, at)| format!(" ({file}:{}:{})", at.line, at.column));
            Located::from(failure).between("", &place.unwrap_or_default())
        })?;
        if let Some(path) = output {
            write_witness(witness, path).map_err(|Report(errors)| {
                unplaced(errors.into_iter().map(|error| error.message).collect())
            })?;
        }
        Ok(self.program.outputs(witness))
    }
}
