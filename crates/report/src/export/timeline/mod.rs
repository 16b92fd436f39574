//! Lays rows out as tracks, slices, arrows and counters, for the formats that draw a timeline.

mod canvas;
mod samples;

pub use canvas::{Canvas, Flow, Slice, Spot, Track, TrackKind};

use super::Source;
use crate::calls::value;
use crate::units::sizes;
use clscope_analysis::Subtracks;
use clscope_analysis::host::stretches;
use clscope_analysis::rows::{
    self, CallRow, CommandRow, FIRST_SPARE_ID, Place, ProcessRow, RangeRow, Row, Sink,
};
use clscope_model::{Name, Trace};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};
use std::io;

const MEMORY: &str = "Device memory";
/// Above the number of any call, and still exact in JavaScript.
const FIRST_ARROW: u64 = 1 << 48;

pub fn draw(source: &Source, canvas: &mut impl Canvas) -> io::Result<()> {
    let ids = Ids { taken: FxHashSet::default(), made_up: FIRST_SPARE_ID };
    let mut painter = Painter {
        trace: source.trace,
        canvas,
        ids,
        arrows: FIRST_ARROW,
        drawing: Drawing::default(),
    };
    rows::stream(source.trace, source.summary, &mut painter)
}

/// Viewers merge processes and threads with one id, even those of different hosts.
struct Ids {
    taken: FxHashSet<u32>,
    made_up: u32,
}

impl Ids {
    /// The real id, if there is one and it is free.
    fn take(&mut self, real: Option<u32>) -> u32 {
        let is_free = |id: &u32| (1..FIRST_SPARE_ID).contains(id) && self.taken.insert(*id);
        real.filter(is_free).unwrap_or_else(|| {
            self.made_up += 1;
            self.made_up
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Thread(u32),
    Device(Option<Name>),
    Queue(Option<Name>, usize),
    Bandwidth(Option<Name>, usize),
    Ranges(usize),
    Samples(u32),
    Memory,
}

#[derive(Default)]
struct Stack {
    site: Option<String>,
    frames: String,
}

/// The state of the process that is being drawn.
#[derive(Default)]
struct Drawing {
    real_pid: u32,
    pid: u32,
    shift_ns: u64,
    tracks: FxHashMap<Key, Track>,
    range_subtracks: Subtracks,
    stacks: FxHashMap<u32, Stack>,
}

struct Painter<'a, C> {
    trace: &'a Trace,
    canvas: &'a mut C,
    ids: Ids,
    arrows: u64,
    drawing: Drawing,
}

fn named(name: Option<Name>, or: &str) -> String {
    name.map_or_else(|| or.into(), |name| name.to_string())
}

impl<C: Canvas> Sink for Painter<'_, C> {
    fn row(&mut self, process: &ProcessRow, row: &Row) -> io::Result<()> {
        match *row {
            Row::Process => self.process(process),
            Row::Thread { tid, name } => self.thread(tid, name).map(drop),
            Row::Call(call) => self.call(call),
            Row::Command(command) => self.command(command),
            Row::Dependency { waiting, awaited } => {
                awaited.place.zip(waiting.place).map_or(Ok(()), |(from, to)| self.arrow(from, to))
            }
            Row::Memory { time_ns, bytes, .. } => {
                self.count(Key::Memory, MEMORY, "B", &[(time_ns, bytes)])
            }
            Row::Range(range) => self.range(range),
            Row::Mark { name, tid, time_ns: start_ns } => {
                let (track, category) = (self.thread(tid, "")?, "mark");
                let (end_ns, flow, args) = (None, None, &[]);
                self.slice(Slice { track, category, name, start_ns, end_ns, flow, args })
            }
            Row::Frame { stack, frame, is_site, .. } => {
                let stack = self.drawing.stacks.entry(stack).or_default();
                stack.frames += &format!("{frame}\n");
                if is_site {
                    stack.site = Some(frame.to_string());
                }
                Ok(())
            }
            Row::Device(_) | Row::Queue(_) | Row::Program(_) | Row::Build { .. } => Ok(()),
        }
    }
}

impl<C: Canvas> Painter<'_, C> {
    fn process(&mut self, process: &ProcessRow) -> io::Result<()> {
        let summary = process.summary;
        let (real_pid, pid) = (summary.pid, self.ids.take(Some(summary.pid)));
        self.drawing = Drawing { real_pid, pid, shift_ns: process.shift_ns, ..Drawing::default() };
        let mut name = summary.command.join(" ");
        if let Some(rank) = summary.rank {
            name = format!("rank {rank} on {}: {name}", summary.host);
        }
        if pid != real_pid {
            name += &format!(" (process {real_pid})");
        }
        self.canvas.process(pid, &name)?;
        if self.trace.sample_files().is_empty() { Ok(()) } else { self.samples(process) }
    }

    fn samples(&mut self, row: &ProcessRow) -> io::Result<()> {
        let process = self.trace.process(&row.summary.log).map_err(io::Error::other)?;
        let Some(all) = self.trace.samples(&process) else { return Ok(()) };
        for (tid, stretches) in stretches(all, row.summary.window.as_ref()) {
            let name = || format!("Samples of thread {tid}");
            let track = self.track(Key::Samples(tid), TrackKind::Subtrack(None), name)?;
            for samples::Nested { name, file, span } in samples::nest(&stretches) {
                let args = Vec::from_iter(file.map(|file| ("file", json!(file))));
                let (start_ns, end_ns) = (span.start, Some(span.end));
                self.slice(Slice {
                    track,
                    category: "sample",
                    name,
                    start_ns,
                    end_ns,
                    flow: None,
                    args: &args,
                })?;
            }
        }
        Ok(())
    }

    /// Makes the track if it is new.
    fn track(
        &mut self,
        key: Key,
        kind: TrackKind,
        name: impl FnOnce() -> String,
    ) -> io::Result<Track> {
        if let Some(&track) = self.drawing.tracks.get(&key) {
            return Ok(track);
        }
        let id = match key {
            Key::Thread(tid) if tid == self.drawing.real_pid => self.drawing.pid,
            Key::Thread(tid) => self.ids.take(Some(tid)),
            _ => self.ids.take(None),
        };
        let track = Track { pid: self.drawing.pid, id };
        self.drawing.tracks.insert(key, track);
        self.canvas.track(track, kind, &name()).map(|()| track)
    }

    fn thread(&mut self, tid: u32, name: &str) -> io::Result<Track> {
        self.track(Key::Thread(tid), TrackKind::Thread, || name.into())
    }

    fn queue(&mut self, command: &CommandRow, place: Place) -> io::Result<Track> {
        let key = Key::Queue(place.queue, place.subtrack);
        if let Some(&track) = self.drawing.tracks.get(&key) {
            return Ok(track);
        }
        let id = command.device.and_then(|device| device.id);
        let mut name = named(id, "unknown device");
        if let Some(model) = command.device.and_then(|device| device.name.as_ref()) {
            name += &format!(" {model}");
        }
        if let Some(parent) = command.device.and_then(|device| device.parent) {
            name += &format!(" (part of {parent})");
        }
        let device = self.track(Key::Device(id), TrackKind::Group, || name.clone())?;
        let kind = TrackKind::Subtrack(Some((device, &name)));
        self.track(key, kind, || named(place.queue, "unknown queue"))
    }

    fn slice(&mut self, mut slice: Slice) -> io::Result<()> {
        slice.start_ns += self.drawing.shift_ns;
        slice.end_ns = slice.end_ns.map(|ns| ns + self.drawing.shift_ns);
        self.canvas.slice(&slice)
    }

    /// `values` are times, each with the counter's value from then on.
    fn count(
        &mut self,
        key: Key,
        name: &str,
        unit: &'static str,
        values: &[(u64, u64)],
    ) -> io::Result<()> {
        let track = self.track(key, TrackKind::Counter { unit }, || name.into())?;
        values.iter().try_for_each(|&(time_ns, value)| {
            self.canvas.counter(
                Spot { track, time_ns: time_ns + self.drawing.shift_ns },
                name,
                value,
            )
        })
    }

    fn stack(&self, stack: Option<u32>) -> Option<&Stack> {
        self.drawing.stacks.get(&stack?)
    }

    fn call(&mut self, call: &CallRow) -> io::Result<()> {
        let stack = self.stack(call.stack);
        let outcome = [
            ("result", call.result.as_ref().map_or(Value::Null, value)),
            ("status", json!(call.status.filter(|_| call.failed))),
            ("returned", json!(call.end_ns.is_none().then_some(false))),
            ("site", json!(stack.map(|stack| &stack.site))),
            ("stack", json!(stack.map(|stack| stack.frames.trim_end()))),
        ];
        let arguments = call.arguments.iter().map(|(name, argument)| (*name, value(argument)));
        let args: Vec<_> = arguments.chain(outcome).filter(|arg| !arg.1.is_null()).collect();
        let track = self.thread(call.tid, "")?;
        self.slice(Slice {
            track,
            category: "call",
            name: call.name,
            start_ns: call.start_ns,
            end_ns: Some(call.until_ns),
            flow: call.has_command.then_some(Flow::Out(call.number)),
            args: &args,
        })
    }

    /// A command without times has no place on a timeline.
    fn command(&mut self, command: &CommandRow) -> io::Result<()> {
        let Some(place @ Place { queue, subtrack, times }) = command.place else { return Ok(()) };
        let shape = command.shape.as_ref();
        let mut args = vec![
            ("program", json!(command.kernel.map(|kernel| kernel.program))),
            ("global", json!(shape.map(|shape| sizes(shape.global())))),
            ("local", json!(shape.and_then(|shape| shape.local()).map(sizes))),
            ("direction", json!(command.direction)),
            ("bytes", json!(command.bytes)),
            ("queued_for_ns", json!(times.start_ns.saturating_sub(times.queued_ns))),
            ("site", json!(self.stack(command.stack).map(|stack| &stack.site))),
        ];
        args.retain(|arg| !arg.1.is_null());
        let track = self.queue(command, place)?;
        self.slice(Slice {
            track,
            category: command.kind,
            name: command.name(),
            start_ns: times.start_ns,
            end_ns: Some(times.end_ns),
            flow: Some(Flow::In(command.call)),
            args: &args,
        })?;
        let moved = command.direction.and(command.bytes).filter(|_| times.duration_ns() > 0);
        let Some(bytes) = moved else { return Ok(()) };
        let rate = (bytes as f64 * 1e9 / times.duration_ns() as f64) as u64;
        let mut name = format!("Bandwidth of {}", named(queue, "an unknown queue"));
        if subtrack > 0 {
            name += &format!(" ({})", subtrack + 1);
        }
        let values = [(times.start_ns, rate), (times.end_ns, 0)];
        self.count(Key::Bandwidth(queue, subtrack), &name, "B/s", &values)
    }

    /// Viewers find an arrow's slices by time, so its ends lie just inside them.
    fn arrow(&mut self, from: Place, to: Place) -> io::Result<()> {
        let spot = |place: Place, time_ns: u64| {
            let track = *self.drawing.tracks.get(&Key::Queue(place.queue, place.subtrack))?;
            (place.times.start_ns < time_ns && time_ns < place.times.end_ns)
                .then(|| Spot { track, time_ns: time_ns + self.drawing.shift_ns })
        };
        // Two devices' clocks may disagree by a little.
        let leaves_ns = from.times.end_ns.saturating_sub(1).min(to.times.start_ns);
        let Some((from, to)) = spot(from, leaves_ns).zip(spot(to, to.times.start_ns + 1)) else {
            return Ok(());
        };
        self.arrows += 1;
        self.canvas.arrow(self.arrows, from, to)
    }

    fn range(&mut self, range: &RangeRow) -> io::Result<()> {
        let track = if range.nests {
            self.thread(range.tid, "")?
        } else {
            let subtrack = self.drawing.range_subtracks.take(range.start_ns, range.end_ns);
            self.track(Key::Ranges(subtrack), TrackKind::Subtrack(None), || "Ranges".into())?
        };
        let open = [("ended", json!(false))];
        self.slice(Slice {
            track,
            category: "range",
            name: range.name,
            start_ns: range.start_ns,
            end_ns: Some(range.end_ns),
            flow: None,
            args: if range.ended { &[] } else { &open },
        })
    }
}
