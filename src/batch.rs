//! Many witnesses at once, on all cores.
//!
//! One thread reads lines, and queues each for the workers and a slot for its outcome. A worker takes
//! as many waiting lines as it has lanes. The caller's thread empties the slots in order. Their queue
//! is short, so memory does not grow with the batch, and no line waits for a later one to arrive.

use std::io::{self, BufRead};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::sync::{Barrier, Mutex};

use llzk_ir::{LineColumn, Located, Report, stack};
use llzk_runtime::{Checks, Failure, Keep, Program, Runner, Witness};
use serde_json::Value;

use crate::files::write_witness;
use crate::input::{self, cannot_read};
use crate::output::create_folder;

/// How far the threads may get ahead of the earliest unfinished line.
const LINES_PER_LANE: usize = 4;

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

/// A line that no worker has taken, and where its outcome goes.
struct Waiting<T> {
    line: Line,
    slot: SyncSender<T>,
}

/// Ends with the input, or once nobody listens.
fn feed<T>(
    input: impl BufRead,
    work: Sender<Waiting<T>>,
    slots: SyncSender<io::Result<Receiver<T>>>,
) -> Option<()> {
    lines(input).try_for_each(|line| {
        let line = line.map_err(|error| slots.send(Err(error))).ok()?;
        let (slot, outcome) = mpsc::sync_channel(1);
        slots.send(Ok(outcome)).ok()?;
        work.send(Waiting { line, slot }).ok()
    })
}

/// Waits for one line, and takes up to `most` if they are there.
fn take<T>(work: &Mutex<Receiver<Waiting<T>>>, most: usize) -> Option<Vec<Waiting<T>>> {
    let work = work.lock().ok()?;
    Some(std::iter::once(work.recv().ok()?).chain(work.try_iter()).take(most).collect())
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
        let keep = if self.folder.is_some() { Keep::All } else { Keep::Outputs };
        let width = Runner::new(self.program, Checks::On).width(keep);
        let (slots, queue) =
            mpsc::sync_channel(LINES_PER_LANE * width * pool.current_num_threads());
        let (work, waiting) = mpsc::channel();
        let (waiting, started) = (Mutex::new(waiting), Barrier::new(pool.current_num_threads()));
        std::thread::scope(|threads| {
            stack::spawn(threads, move || feed(input, work, slots)).map_err(Report::message)?;
            pool.in_place_scope(|scope| {
                scope.spawn_broadcast(|_, _| {
                    // A thread that began this loop while helping with a line would hold that line up.
                    started.wait();
                    let mut runner = Runner::new(self.program, Checks::On);
                    while let Some(taken) = take(&waiting, width) {
                        self.compute(&mut runner, keep, taken, &prepare);
                    }
                });
                for slot in queue {
                    // A slot stays empty only after a panic, which the scope passes on.
                    let Ok(outcome) = slot.map_err(cannot_read(self.inputs))?.recv() else { break };
                    receive(outcome)?;
                }
                Ok(())
            })
        })
    }

    fn compute<T>(
        &self,
        runner: &mut Runner<'_>,
        keep: Keep,
        taken: Vec<Waiting<T>>,
        prepare: impl Fn(Outcome) -> T,
    ) {
        let finish =
            |Waiting { line, slot }: Waiting<T>, outputs: Result<Value, Box<Located>>, log| {
                let outputs = outputs.map_err(|error| self.placed(*error, &line));
                // Nobody listens if the batch was ended.
                let _ = slot.send(prepare(Outcome { line: line.number, log, outputs }));
            };
        let (mut inputs, mut readable) = (Vec::new(), Vec::new());
        for waiting in taken {
            match self.program.read_inputs(&waiting.line.json) {
                Ok(read) => {
                    inputs.push(read);
                    readable.push(waiting);
                }
                Err(error) => finish(
                    waiting,
                    Err(Located::unquoted(None, error.to_string()).into()),
                    Vec::new(),
                ),
            }
        }
        let mut readable = readable.into_iter();
        runner.run_each(&Vec::from_iter(inputs.iter().map(|it| &it[..])), keep, |witness, log| {
            let waiting = readable.next().expect("each input has one outcome");
            let outputs = self.deliver(witness, &waiting.line);
            finish(waiting, outputs, log);
        });
    }

    fn output(&self, line: &Line) -> Option<PathBuf> {
        self.folder.map(|folder| folder.join(format!("{}.wtns", line.number)))
    }

    /// Writes a witness, and gives its outputs.
    fn deliver(
        &self,
        witness: Result<&Witness, Failure>,
        line: &Line,
    ) -> Result<Value, Box<Located>> {
        let witness = witness.map_err(|failure| {
            let place = failure
                .place
                .as_ref()
                .map(|at| format!(" ({}:{}:{})", at.file, at.line, at.column));
            crate::witness::locate(&failure).between("", &place.unwrap_or_default())
        })?;
        if let Some(path) = self.output(line) {
            write_witness(witness, &path).map_err(|Report(errors)| {
                Located::unquoted(None, errors.into_iter().map(|error| error.message).collect())
            })?;
        }
        Ok(self.program.outputs(witness))
    }

    fn placed(&self, mut error: Located, line: &Line) -> Located {
        error.position =
            Some((input::name(self.inputs), LineColumn { line: line.number, column: 1 }));
        let stale = self.output(line).filter(|path| path.exists());
        let stale = stale.map(|path| format!("; {} is left from an earlier run", path.display()));
        error.between("", &stale.unwrap_or_default())
    }
}
