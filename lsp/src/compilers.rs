//! The child processes that compile. Whatever happens to one, the server only reads its pipe.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::thread;

use crossbeam_channel::{Receiver, Sender};

use crate::job::{Finding, Job};

/// Each uses two threads, and the editor needs a core too.
const MOST_RUNNING: usize = 2;
const LONGEST_COMPLAINT: usize = 500;

/// A command that does one [`Job`].
pub struct Compiler {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct RunId(u64);

pub struct Report {
    run: RunId,
    /// Or else what the process said as it crashed.
    finding: Result<Finding, String>,
}

struct Run {
    id: RunId,
    file: PathBuf,
    process: Child,
}

pub struct Compilers {
    compiler: Compiler,
    running: Vec<Run>,
    started: u64,
    sender: Sender<Report>,
    pub reports: Receiver<Report>,
}

impl Compilers {
    pub fn new(compiler: Compiler) -> Self {
        let (sender, reports) = crossbeam_channel::unbounded();
        Self { compiler, running: Vec::new(), started: 0, sender, reports }
    }

    pub fn has_room(&self) -> bool {
        self.running.len() < MOST_RUNNING
    }

    pub fn start(&mut self, job: Job) -> io::Result<()> {
        // Errors share the pipe, so that neither stream can fill up unread.
        let (output, writer) = io::pipe()?;
        let mut process = Command::new(&self.compiler.program)
            .args(&self.compiler.arguments)
            .stdin(Stdio::piped())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        let input = process.stdin.take().expect("it is piped");
        self.started += 1;
        let (run, sender) = (RunId(self.started), self.sender.clone());
        self.running.push(Run { id: run, file: job.file.clone(), process });
        let report = move |finding| _ = sender.send(Report { run, finding });
        thread::Builder::new().spawn(move || converse(&job, input, output, report)).map(drop)
    }

    /// Kills every process, and gives the files that they had not finished.
    pub fn stop(&mut self) -> Vec<PathBuf> {
        self.running.drain(..).map(Run::end).collect()
    }

    /// The file that a report is about, unless its process has been stopped since.
    pub fn accept(
        &mut self,
        Report { run, finding }: Report,
    ) -> Option<(PathBuf, Result<Finding, String>)> {
        let position = self.running.iter().position(|it| it.id == run)?;
        let file = match finding {
            Ok(Finding::Done) | Err(_) => self.running.remove(position).end(),
            Ok(_) => self.running[position].file.clone(),
        };
        Some((file, finding))
    }
}

impl Drop for Compilers {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Run {
    fn end(self) -> PathBuf {
        let Self { file, mut process, .. } = self;
        _ = process.kill();
        // A large process takes a while to go.
        _ = thread::Builder::new().spawn(move || process.wait());
        file
    }
}

/// Holds `input` open to the end, since the process takes its closing for the server's death.
fn converse(
    job: &Job,
    mut input: ChildStdin,
    output: io::PipeReader,
    report: impl Fn(Result<Finding, String>),
) {
    let mut complaint = String::new();
    match serde_json::to_string(job) {
        // If the process is gone already, its output says why.
        Ok(line) => _ = input.write_all((line + "\n").as_bytes()),
        Err(why) => return report(Err(why.to_string())),
    }
    for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
        match serde_json::from_slice(&line) {
            Ok(finding) => report(Ok(finding)),
            Err(_) => {
                complaint.extend([" ", &String::from_utf8_lossy(&line)]);
                complaint.truncate(complaint.floor_char_boundary(LONGEST_COMPLAINT));
            }
        }
    }
    report(Err(complaint.trim().to_owned()));
}
