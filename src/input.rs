//! Opening what a path names, which may be a pipe. `-` is standard input.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::Path;

use llzk_ir::Report;

use crate::endpoint::{Direction, Endpoint};

const BUFFER: usize = 1 << 16;

/// What messages call the input.
pub fn name(path: &Path) -> String {
    Direction::In.name(path)
}

pub(crate) fn cannot_read<E: Display>(path: &Path) -> impl Fn(E) -> Report {
    move |error| Report::message(format_args!("cannot read {}: {error}", name(path)))
}

fn open_file(path: &Path) -> io::Result<File> {
    match Endpoint::of(path, Direction::In)? {
        Endpoint::Inherited(file) => Ok(file),
        Endpoint::Stream | Endpoint::File(_) => File::open(path),
    }
}

fn read_rest(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map(|_| bytes)
}

/// Opens an input, to read it once from start to end.
pub fn open(path: &Path) -> Result<BufReader<File>, Report> {
    open_file(path).map(|file| BufReader::with_capacity(BUFFER, file)).map_err(cannot_read(path))
}

pub fn read_file(path: &Path) -> Result<Vec<u8>, Report> {
    open_file(path).and_then(read_rest).map_err(cannot_read(path))
}

trait Seekable: Read + Seek {}

impl<T: Read + Seek> Seekable for T {}

/// Opens an input whose parts are read out of order. A stream is held in memory for that.
pub(crate) fn open_seekable(path: &Path) -> Result<impl BufRead + Seek + use<>, Report> {
    let attempt = || -> io::Result<Box<dyn Seekable>> {
        let mut file = open_file(path)?;
        if file.metadata()?.is_file() && file.stream_position()? == 0 {
            return Ok(Box::new(file));
        }
        Ok(Box::new(Cursor::new(read_rest(file)?)))
    };
    attempt().map(|input| BufReader::with_capacity(BUFFER, input)).map_err(cannot_read(path))
}

/// Fails if several of a command's inputs are `-`, since the first would leave the others nothing.
pub fn require_one_reader<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<(), Report> {
    match paths.into_iter().filter(|&path| path == "-").count() {
        0 | 1 => Ok(()),
        _ => Err(Report::message("only one file can be `-`, which is standard input")),
    }
}

/// Refuses an output that would replace a file that the same command reads.
pub fn require_spared<'a>(
    output: Option<&Path>,
    inputs: impl IntoIterator<Item = &'a Path>,
) -> Result<(), Report> {
    let real = |path: &Path| path.canonicalize().ok().filter(|real| real.is_file() && path != "-");
    match output.and_then(|output| Some((output, real(output)?))) {
        Some((output, target))
            if inputs.into_iter().any(|it| real(it).as_ref() == Some(&target)) =>
        {
            Err(Report::message(format_args!(
                "{} is an input, so it is not written",
                output.display()
            )))
        }
        _ => Ok(()),
    }
}
