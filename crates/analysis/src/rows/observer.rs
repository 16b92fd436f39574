//! The rows of one process.

use super::events::{Events, Ties};
use super::recent::RecentArguments;
use super::{CallRow, CommandRow, Place, ProcessRow, RangeRow, Row, Sink};
use crate::Subtracks;
use clscope_api::Work;
use clscope_model::argument::Decoder;
use clscope_model::call::{Call, Known, text};
use clscope_model::command::{Command, CommandId, kind};
use clscope_model::ranges::{Marker, Range, Ranges};
use clscope_model::stacks::StackId;
use clscope_model::walk::{Observer, World};
use clscope_model::{Outcome, Process, QueueId};
use clscope_trace::NoteKind;
use clscope_trace::read::Note;
use rustc_hash::{FxHashMap, FxHashSet};
use std::io;

/// `calls` counts the calls of the whole trace.
pub fn stream(
    process: &Process,
    row: &ProcessRow,
    calls: &mut u64,
    sink: &mut dyn Sink,
) -> io::Result<()> {
    let functions = &process.functions;
    let mut rows = Rows {
        out: Out { process: row, sink, outcome: Ok(()) },
        functions,
        calls,
        in_flight: false,
        threads: FxHashSet::default(),
        last_thread: None,
        stacks: FxHashSet::default(),
        events: Events::default(),
        ranges: Ranges::default(),
        pending: FxHashMap::default(),
        subtracks: FxHashMap::default(),
        memory: (0, 0),
        recent: RecentArguments::default(),
    };
    rows.out.give(Row::Process);
    let (world, _) = process.walk(&mut rows);
    if process.window.is_none() {
        rows.watch_memory(&world);
    }
    let (catalog, mut out) = (&world.model.catalog, rows.out);
    rows.ranges.take_open().iter().for_each(|range| out.range(range, None, false));
    catalog.devices.iter().for_each(|device| out.give(Row::Device(device)));
    catalog.queues.iter().for_each(|queue| out.give(Row::Queue(queue)));
    for program in &catalog.programs {
        out.give(Row::Program(program));
        program.builds.iter().for_each(|build| out.give(Row::Build { program: program.id, build }));
    }
    out.outcome
}

struct Out<'a> {
    process: &'a ProcessRow<'a>,
    sink: &'a mut dyn Sink,
    outcome: io::Result<()>,
}

impl Out<'_> {
    fn give(&mut self, row: Row) {
        if self.outcome.is_ok() {
            self.outcome = self.sink.row(self.process, &row);
        }
    }

    fn range(&mut self, range: &Range, end_ns: Option<u64>, crosses: bool) {
        let (mut start_ns, mut last_ns) =
            (range.start_ns, end_ns.unwrap_or(self.process.summary.end_ns));
        if let Some(window) = &self.process.summary.window {
            if !window.meets(start_ns..last_ns) {
                return;
            }
            let inside = window.hull();
            (start_ns, last_ns) = (start_ns.max(inside.start), last_ns.min(inside.end));
        }
        self.give(Row::Range(&RangeRow {
            name: &range.name,
            tid: range.tid,
            start_ns,
            end_ns: last_ns.max(start_ns),
            ended: end_ns.is_some(),
            depth: range.stacked.then_some(range.depth as u32),
            nests: range.stacked && !crosses,
        }));
    }

    fn complete(&mut self, ties: Ties, place: Option<Place>) {
        ties.complete(place, |waiting, awaited| self.give(Row::Dependency { waiting, awaited }));
    }
}

struct Rows<'a> {
    out: Out<'a>,
    functions: &'a [Known],
    calls: &'a mut u64,
    /// The calls that are still to come were in progress where the recording ends.
    in_flight: bool,
    /// Those that have their rows.
    threads: FxHashSet<u32>,
    last_thread: Option<u32>,
    stacks: FxHashSet<u32>,
    events: Events,
    ranges: Ranges,
    pending: FxHashMap<CommandId, Ties>,
    /// By queue.
    subtracks: FxHashMap<Option<QueueId>, Subtracks>,
    /// The bytes and objects of the latest row of memory.
    memory: (u64, u64),
    recent: RecentArguments<'a>,
}

impl Rows<'_> {
    fn introduce_thread(&mut self, tid: u32, name: &[u8]) {
        if self.last_thread.replace(tid) != Some(tid) && self.threads.insert(tid) {
            self.out.give(Row::Thread { tid, name: &text(name) });
        }
    }

    fn introduce_stack(&mut self, world: &World, id: StackId) -> u32 {
        let stack = id.0.get();
        if self.stacks.insert(stack) {
            let site = world.stacks.site_position(id);
            for (depth, frame) in world.stacks.frames(id).enumerate() {
                let is_site = site == Some(depth);
                self.out.give(Row::Frame { stack, depth: depth as u32, frame, is_site });
            }
        }
        stack
    }

    /// An image's size is learned after its call, and so is seen as the next one begins.
    fn watch_memory(&mut self, world: &World) {
        let usage = &world.model.memory.usage;
        let (bytes, objects) = (usage.unreleased_bytes, usage.unreleased_count);
        if std::mem::replace(&mut self.memory, (bytes, objects)) != (bytes, objects) {
            self.out.give(Row::Memory { time_ns: world.now_ns, bytes, objects });
        }
    }
}

impl Observer for Rows<'_> {
    fn enter(&mut self, world: &World, _: &Call) {
        self.watch_memory(world);
    }

    fn in_flight(&mut self, _: &World, _: &Call) {
        self.in_flight = true;
    }

    fn leave(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        *self.calls += 1;
        self.introduce_thread(call.raw.tid, b"");
        let stack = call.stack().map(|id| self.introduce_stack(world, id));
        let decoder = Decoder { call, model: &world.model };
        let (arguments, arguments_id) = self.recent.of(self.functions, &decoder, *self.calls);
        let last_ns = if self.in_flight { self.out.process.summary.end_ns } else { world.now_ns };
        self.out.give(Row::Call(&CallRow {
            number: *self.calls,
            name: call.name(),
            tid: call.raw.tid,
            start_ns: call.raw.start_ns(),
            end_ns: call.end_ns,
            until_ns: call.end_ns.unwrap_or(last_ns).max(call.raw.start_ns()),
            status: call.status(),
            failed: call.failed(),
            result: decoder.result(),
            arguments,
            arguments_id,
            stack,
            has_command: command.is_some(),
        }));
        let ties = self.events.tie(*self.calls, call, &world.model);
        let done = match command {
            Some(command) => self.pending.insert(command.id, ties),
            None => Some(ties),
        };
        done.into_iter().for_each(|ties| self.out.complete(ties, None));
        self.watch_memory(world);
    }

    fn completed(&mut self, world: &World, command: &Command, outcome: Outcome) {
        let Some(ties) = self.pending.remove(&command.id) else { return };
        let catalog = &world.model.catalog;
        let queue = command.queue.map(|index| catalog.queues[index].id);
        let place = outcome.times().map(|times| {
            let subtracks = self.subtracks.entry(command.queue).or_default();
            Place { queue, subtrack: subtracks.take(times.start_ns, times.end_ns), times }
        });
        self.out.give(Row::Command(&CommandRow {
            call: ties.call,
            function: &self.functions[command.function].signature.name,
            kind: kind(command.work),
            kernel: command.kernel.map(|index| &catalog.kernels[index]),
            shape: (command.work == Work::Kernel).then_some(command.shape),
            queue,
            device: command.device(&world.model).map(|index| &catalog.devices[index]),
            direction: command.direction,
            bytes: command.bytes,
            outcome,
            place,
            stack: command.stack.map(|id| id.0.get()),
        }));
        self.out.complete(ties, place);
    }

    fn note(&mut self, world: &World, note: &Note) {
        if note.tid != 0 {
            let name = if note.kind == NoteKind::Thread { note.bytes } else { b"" };
            self.introduce_thread(note.tid, name);
        }
        let window = self.out.process.summary.window.as_ref();
        match self.ranges.apply(world.now_ns, note) {
            Some(Marker::Mark(name))
                if window.is_none_or(|window| window.contains(world.now_ns)) =>
            {
                self.out.give(Row::Mark { name: &name, tid: note.tid, time_ns: world.now_ns })
            }
            Some(Marker::Closed(range)) => {
                // Each domain has its own stack, so a thread's ranges may cross.
                let mut stacked = self.ranges.around(range.tid).take_while(|open| open.stacked);
                let crosses = stacked.any(|open| open.number > range.number);
                self.out.range(&range, Some(world.now_ns), crosses);
            }
            Some(Marker::Opened(_) | Marker::Mark(_)) | None => {}
        }
    }

    /// Only its end tells a range's final name, and whether it was ever closed.
    fn is_waiting(&self) -> bool {
        let end_ns = self.out.process.summary.window.as_ref().map_or(0, |window| window.hull().end);
        self.ranges.earliest_ns().is_some_and(|start_ns| start_ns < end_ns)
    }

    fn is_satisfied(&self) -> bool {
        self.out.outcome.is_err()
    }
}
