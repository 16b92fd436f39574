//! A trace as a stream of rows, for other tools. Memory follows what is alive in a process, such
//! as its events and unfinished commands, and not the length of the trace.

mod events;

mod launches;
mod observer;
mod recent;
mod thread_ids;

pub use launches::{Launch, LaunchKind, launches};
pub use thread_ids::{FIRST_SPARE_ID, ThreadIds};

use crate::summary::{KernelSummary, Problem, ProcessSummary, Summary};
use clscope_model::stacks::Frame;
use clscope_model::{
    Argument, Build, Device, Direction, Kernel, Name, Outcome, Program, Queue, Shape, Status,
    Times, Trace,
};
use rustc_hash::FxHashMap;

use std::io;

pub struct ProcessRow<'a> {
    /// Counts from 1. Process ids repeat across hosts, and across `exec`.
    pub number: u64,
    pub summary: &'a ProcessSummary,

    pub epoch_offset_ns: Option<u64>,
    /// Moves its times onto the clock of the host that has been up for longest.
    pub shift_ns: u64,
}

pub struct CallRow<'a> {
    /// Counts the calls of the whole trace, from 1.
    pub number: u64,
    pub name: &'a str,
    pub tid: u32,
    pub start_ns: u64,
    pub end_ns: Option<u64>,
    /// Its end, or for a call that never returned, the last moment at which it may have run.
    pub until_ns: u64,
    pub status: Option<Status>,
    pub failed: bool,
    pub result: Option<Argument>,
    pub arguments: &'a [(&'a str, Argument)],
    /// Calls with the same id have the same arguments, so a sink can reuse what it made of them.
    pub arguments_id: u64,
    pub stack: Option<u32>,
    pub has_command: bool,
}

/// Where a timed command lies on a timeline. Commands that overlap on one queue differ in subtrack.
#[derive(Clone, Copy)]
pub struct Place {
    pub queue: Option<Name>,
    pub subtrack: usize,
    pub times: Times,
}

pub struct CommandRow<'a> {
    /// The number of the call that enqueued it.
    pub call: u64,
    pub function: &'a str,
    pub kind: &'static str,
    pub kernel: Option<&'a Kernel>,
    pub shape: Option<Shape>,
    pub queue: Option<Name>,
    pub device: Option<&'a Device>,
    pub direction: Option<Direction>,
    pub bytes: Option<u64>,
    pub outcome: Outcome,
    pub place: Option<Place>,
    pub stack: Option<u32>,
}

impl<'a> CommandRow<'a> {
    pub fn name(&self) -> &'a str {
        self.kernel.map_or(self.function, |kernel| &kernel.name)
    }
}

/// A call that makes or awaits an event, and its command's place if it has one.
#[derive(Clone, Copy)]
pub struct Party {
    pub call: u64,
    pub place: Option<Place>,
}

pub struct RangeRow<'a> {
    pub name: &'a str,
    pub tid: u32,
    pub start_ns: u64,
    pub end_ns: u64,
    /// False for one that was still open where the recording ends.
    pub ended: bool,
    /// For a pushed range, how many of its stack enclose it.
    pub depth: Option<u32>,
    /// It nests with the other such ranges of its thread.
    pub nests: bool,
}

/// A row of one process. The process comes before the others, a thread or a stack before what
/// names it, and a call before its command, which comes before its dependencies.
pub enum Row<'a> {
    Process,
    Thread { tid: u32, name: &'a str },
    Device(&'a Device),
    Queue(&'a Queue),
    Program(&'a Program),
    Build { program: Name, build: &'a Build },
    Call(&'a CallRow<'a>),
    Command(&'a CommandRow<'a>),
    Dependency { waiting: Party, awaited: Party },
    Memory { time_ns: u64, bytes: u64, objects: u64 },
    Range(&'a RangeRow<'a>),
    Mark { name: &'a str, tid: u32, time_ns: u64 },
    Frame { stack: u32, depth: u32, frame: &'a Frame, is_site: bool },
}

/// A row of the whole trace.
pub enum TraceRow<'a> {
    Kernel(&'a KernelSummary),
    Problem(&'a Problem),
}

pub trait Sink {
    fn row(&mut self, process: &ProcessRow, row: &Row) -> io::Result<()>;

    fn trace_row(&mut self, _: &TraceRow) -> io::Result<()> {
        Ok(())
    }
}

fn processes(summary: &Summary) -> impl Iterator<Item = ProcessRow<'_>> {
    // One offset a host keeps its processes exactly in step.
    let hosts = summary.clocks.hosts.iter();
    let offsets: FxHashMap<_, _> =
        hosts.filter_map(|clock| Some((&clock.host, clock.epoch_offset_ns?))).collect();
    let earliest = offsets.values().min().copied().unwrap_or(0);
    summary.processes.iter().zip(1..).map(move |(summary, number)| {
        let epoch_offset_ns = offsets.get(&summary.host).copied();
        // Times are below 2^61, so a damaged offset cannot make a shifted one overflow.
        let shift_ns = epoch_offset_ns.map_or(0, |ns| (ns - earliest).min(1 << 61));
        ProcessRow { number, summary, epoch_offset_ns, shift_ns }
    })
}

/// Gives `sink` every row of `trace`, whose summary is `summary`, until it fails.
pub fn stream(trace: &Trace, summary: &Summary, sink: &mut dyn Sink) -> io::Result<()> {
    let mut calls = 0;
    for row in processes(summary) {
        let process = trace.process(&row.summary.log).map_err(io::Error::other)?;
        observer::stream(&process, &row, &mut calls, sink)?;
    }
    let kernels = summary.kernels.iter().map(TraceRow::Kernel);
    kernels
        .chain(summary.problems.iter().map(TraceRow::Problem))
        .try_for_each(|row| sink.trace_row(&row))
}
