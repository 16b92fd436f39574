//! The application trace, `.atp`: for each thread its calls, their times, their places in the
//! source, and its markers.

mod calls;
mod functions;
mod header;
pub mod read;
mod spool;

use super::{MAX_NAME, Session, device_word, escaped};
use crate::export::format::{Format, Source, Writer};
use calls::Handles;
use clscope_analysis::rows::{self, CallRow, CommandRow, ProcessRow, Row, Sink, ThreadIds};
use clscope_api::{Function, cl, symbol_name};
use clscope_model::{Argument, Name};
use rustc_hash::FxHashMap;
use spool::{Lines, Spool};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

pub const FORMAT: Format = Format {
    name: "atp",
    about: "The application trace of AMD's RCP and CodeXL",
    writer: Writer::Stream(|source, out| write(source, &Session::of(source.summary), out)),
};

const CALLS: &str = "=====ocl API Trace Output=====";
const TIMES: &str = "=====ocl Timestamp Output=====";
const SITES: &str = "=====ocl Stack Trace Output=====";
const MARKERS: &str = "=====Perfmarker Output=====";

#[derive(Default)]
struct Thread {
    calls: Lines,
    times: Lines,
    sites: Lines,
    ranges: Vec<(u64, Reverse<u64>, Option<u32>, String)>,
}

/// A call whose command is to come.
struct Awaited {
    thread: u64,
    /// Among the thread's times.
    line: u64,
    kernel: Option<Name>,
}

#[derive(Default)]
struct Sections {
    spool: Spool,
    threads: BTreeMap<u64, Thread>,
    ids: ThreadIds,
    handles: Handles,
    has_sites: bool,
    /// By stack, in this process.
    sites: FxHashMap<u32, String>,
    functions: FxHashMap<String, (usize, Option<&'static Function>)>,
    /// By call.
    awaited: FxHashMap<u64, Awaited>,
    queues: FxHashMap<(u64, Name), usize>,
    contexts: FxHashMap<(u64, Name), usize>,
}

pub fn write(source: &Source, session: &Session, out: &mut dyn Write) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    let has_sites = !source.summary.call_sites.is_empty();
    let mut sections = Sections { has_sites, ..Sections::default() };
    rows::stream(source.trace, source.summary, &mut sections)?;
    header::write(source, session, &mut out)?;
    sections.write(&mut out)?;
    out.flush()
}

/// Text in a field that ends at a space.
fn spaceless(text: &str) -> String {
    let text = if text.is_empty() { "unknown" } else { text };
    escaped(text, "+<>", MAX_NAME).replace(' ', "&nbsp;")
}

fn sizes(sizes: &[u64]) -> String {
    format!("{{{}}}", sizes.iter().map(u64::to_string).collect::<Vec<_>>().join(","))
}

impl Sections {
    fn call(&mut self, process: &ProcessRow, call: &CallRow) -> io::Result<()> {
        let id = self.ids.of(process, call.tid);
        let thread = self.threads.entry(id).or_default();
        if !self.functions.contains_key(call.name) {
            let known = (functions::number(call.name), Function::named(call.name).next());
            self.functions.insert(call.name.into(), known);
        }
        let (number, function) = self.functions[call.name];
        thread.calls.add(&mut self.spool, self.handles.line(call, function))?;
        let name = calls::name(call);
        if self.has_sites {
            let site = call.stack.and_then(|stack| self.sites.get(&stack));
            let site = site.map_or("unknown\t0", String::as_str);
            thread.sites.add(&mut self.spool, format!("{name}\t{site}"))?;
        }
        let [start, end] = [call.start_ns, call.until_ns].map(|ns| ns + process.shift_ns);
        let line = format!("{number:<4} {name:<44} {start:<20} {end}");
        if !call.has_command {
            return thread.times.add(&mut self.spool, line);
        }
        let kernel = call.arguments.iter().find_map(|argument| match argument {
            ("kernel", Argument::Object(name, _)) => Some(*name),
            _ => None,
        });
        let line = thread.times.begin(line);
        self.awaited.insert(call.number, Awaited { thread: id, line, kernel });
        Ok(())
    }

    fn command(&mut self, process: &ProcessRow, command: &CommandRow) -> io::Result<()> {
        let Some(call) = self.awaited.remove(&command.call) else { return Ok(()) };
        let fields = self.fields(process, command, call.kernel).unwrap_or_default();
        let times = &mut self.threads.entry(call.thread).or_default().times;
        times.finish(&mut self.spool, call.line, &fields)
    }

    /// `None` for a command without true times, which RCP takes as one whose times are missing.
    fn fields(
        &mut self,
        process: &ProcessRow,
        command: &CommandRow,
        kernel: Option<Name>,
    ) -> Option<String> {
        let (kind, times) = (functions::command_type(command.function)?, command.outcome.times()?);
        let queues = &process.summary.catalog.queues;
        let queue = queues.get(command.queue?.number.checked_sub(1)? as usize)?;
        let context = queue.context.unwrap_or(Name { label: "context", number: 0 });
        let mut identify = |known: &mut FxHashMap<_, _>, name| {
            let next = known.len();
            let number = *known.entry((process.number, name)).or_insert(next);
            format!("{number} {}", self.handles.of(name))
        };
        let (queue, context) =
            (identify(&mut self.queues, queue.id), identify(&mut self.contexts, context));
        let [queued, submit, start, end] =
            [times.queued_ns, times.submit_ns, times.start_ns, times.end_ns]
                .map(|ns| ns + process.shift_ns);
        let kernel = kernel.map_or_else(|| "NULL".into(), |name| self.handles.of(name));
        let rest = match (command.shape, command.bytes) {
            (Some(shape), _) => format!(
                " {kernel} {} {} {}",
                spaceless(command.name()),
                sizes(shape.global()),
                shape.local().map_or_else(|| "{NULL}".into(), sizes)
            ),
            _ if kind == cl::CL_COMMAND_NATIVE_KERNEL => format!(" {kernel}"),
            (None, Some(bytes)) => format!(" {bytes}"),
            (None, None) => String::new(),
        };
        let (name, device) = (symbol_name(kind)?, device_word(command.device));
        Some(format!(
            " {kind} {name} {queued} {submit} {start} {end} {queue} {context} {device}{rest}"
        ))
    }

    fn write(mut self, out: &mut impl Write) -> io::Result<()> {
        type Section = (&'static str, fn(&Thread) -> &Lines);
        let sections: [Section; 3] =
            [(CALLS, |t| &t.calls), (TIMES, |t| &t.times), (SITES, |t| &t.sites)];
        for (title, lines) in sections {
            let mut threads = self.threads.iter().filter(|(_, thread)| lines(thread).count > 0);
            // RCP's parser fails on a section without threads.
            let Some(first) = threads.next() else { continue };
            writeln!(out, "{title}")?;
            for (id, thread) in [first].into_iter().chain(threads) {
                writeln!(out, "{id}\n{}", lines(thread).count)?;
                lines(thread).copy(&mut self.spool, out)?;
            }
        }
        self.threads.retain(|_, thread| !thread.ranges.is_empty());
        if !self.threads.is_empty() {
            writeln!(out, "{MARKERS}")?;
        }
        for (id, thread) in &mut self.threads {
            writeln!(out, "{id}\n{}", thread.ranges.len() * 2)?;
            thread.write_markers(out)?;
        }
        Ok(())
    }
}

impl Thread {
    fn write_markers(&mut self, out: &mut impl Write) -> io::Result<()> {
        self.ranges.sort();
        let mut open = Vec::new();
        for (start_ns, Reverse(end_ns), _, name) in &self.ranges {
            while let Some(earlier) = open.pop_if(|earlier| *earlier < *end_ns) {
                writeln!(out, "clEndPerfMarker {earlier}")?;
            }
            writeln!(out, "clBeginPerfMarker {name} {start_ns} Default")?;
            open.push(*end_ns);
        }
        open.iter().rev().try_for_each(|end_ns| writeln!(out, "clEndPerfMarker {end_ns}"))
    }
}

impl Sink for Sections {
    fn row(&mut self, process: &ProcessRow, row: &Row) -> io::Result<()> {
        match row {
            Row::Process => {
                self.handles.process = process.number;
                self.sites.clear();
            }
            Row::Thread { tid, .. } => _ = self.ids.of(process, *tid),
            Row::Call(call) => self.call(process, call)?,
            Row::Command(command) => self.command(process, command)?,
            Row::Frame { stack, frame, is_site: true, .. } => {
                let file = frame.file.as_deref().map(spaceless).unwrap_or_default();
                let site =
                    format!("{}\t{}\t{file}", spaceless(frame.name()), frame.line.unwrap_or(0));
                self.sites.insert(*stack, site);
            }
            Row::Range(range) if range.nests => {
                let thread = self.threads.entry(self.ids.of(process, range.tid)).or_default();
                let [start, end] = [range.start_ns, range.end_ns].map(|ns| ns + process.shift_ns);
                thread.ranges.push((start, Reverse(end), range.depth, spaceless(range.name)));
            }
            _ => {}
        }
        Ok(())
    }
}
