//! The `*.host` file: samples of the stacks of a launcher's processes, as lines of JSON.
//!
//! At each *tick* the sampler sees whether each thread runs or waits, and writes what has changed. A
//! waiting thread's stack is read then. A running thread's comes from a *snapshot*, which the system
//! takes at another moment.

use crate::budget::Failure;
use crate::{Budget, folder};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

const MAX_LINE_BYTES: u64 = 1 << 16;

/// What a thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "ThreadState"))]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// Or ready to run.
    Running,
    Sleeping,
    Io,
    /// Waiting for a lock, a condition or another thread.
    Lock,
    /// Waiting for a child process.
    Child,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Frame {
    /// A module's position, and an address as its file counts it.
    Native(u32, u64),
    Python {
        function: String,
        file: String,
        line: u32,
    },
}

/// Modules, frames, stacks and threads are known by their positions among those of their kind.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    Start {
        host: String,
        period_ns: u64,
    },
    Module {
        path: Vec<u8>,
        build_id: Vec<u8>,
        stamp: [u64; 2],
    },
    Frame(Frame),
    /// The stack of its callers, and its innermost frame.
    Stack(Option<u32>, u32),
    Thread {
        pid: u32,
        tid: u32,
        name: String,
    },
    /// This thread is the driver's or clscope's, and is no longer watched.
    Foreign(u32),
    Tick(u64),
    /// A thread's state and stack from the last tick on. It has no state once it has ended.
    Change(u32, Option<State>, Option<u32>),
    /// A thread, a time and a stack.
    Snapshot(u32, u64, u32),
    /// What could not be sampled, and the remedy.
    Lacks(String),
    /// The processor time that sampling took.
    End {
        cpu_ns: u64,
    },
}

pub struct Writer {
    file: File,
    budget: Option<Budget>,
    unwritten: Vec<u8>,
}

impl Writer {
    pub fn create(
        trace: &Path,
        host: &str,
        launcher: u32,
        max_size: Option<u64>,
    ) -> io::Result<Self> {
        let name = format!("{}.{}", folder::stem(host, launcher), folder::HOST);
        Ok(Self {
            file: folder::private_file().truncate(true).open(trace.join(name))?,
            budget: max_size.map(|limit| Budget::new(trace.join(folder::LEDGER), limit)),
            unwritten: Vec::new(),
        })
    }

    pub fn add(&mut self, line: &Line) {
        serde_json::to_writer(&mut self.unwritten, line).expect("a line has no map");
        self.unwritten.push(b'\n');
    }

    /// Past the size limit, the file gets only a line that says so.
    pub fn flush(&mut self) -> io::Result<()> {
        let paid = self.budget.as_mut().map_or(Ok(()), |it| it.take(self.unwritten.len() as u64));
        if paid.is_err() {
            self.unwritten.clear();
            self.add(&Line::Lacks("sampling stopped when the trace reached --max-size".into()));
        }
        self.file.write_all(&std::mem::take(&mut self.unwritten))?;
        paid.map_err(|failure| match failure {
            Failure::SizeLimit => io::ErrorKind::FileTooLarge.into(),
            Failure::Io(error) => error,
        })
    }
}

/// Gives `visit` each line, until one is damaged or `visit` refuses it. A last line that is still
/// being written is no damage.
pub fn read(path: &Path, mut visit: impl FnMut(Line) -> Option<()>) -> io::Result<()> {
    let (mut file, mut text) = (BufReader::new(folder::open_plain(path)?), Vec::new());
    for number in 1u64.. {
        text.clear();
        let len = file.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut text)?;
        if !text.ends_with(b"\n") && (len as u64) < MAX_LINE_BYTES {
            break;
        }
        let visited = serde_json::from_slice(&text).ok().and_then(&mut visit);
        visited.ok_or_else(|| io::Error::other(format!("line {number} is damaged")))?;
    }
    Ok(())
}
