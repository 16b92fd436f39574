//! Lays one process out on tracks.

use super::collector::Collector;
use super::commands::Commands;
use super::labels::{Kind, Labels};
use super::markers::Markers;
use super::memory::{Life, Memory};
use super::samples;
use super::track::{Role, Slice, Track};
use crate::summary::observer::Digest;
use borsh::{BorshDeserialize, BorshSerialize};
use clscope_api::{Class, Work};
use clscope_model::call::{Call, Known, text};
use clscope_model::command::Command;
use clscope_model::index::Store;
use clscope_model::threads::{Place, Threads};
use clscope_model::walk::{Observer, Reach, World};
use clscope_model::{Code, Device, Origin, Outcome, Process, Queue, Spans, Trace};
use clscope_trace::NoteKind;
use clscope_trace::read::Note;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Serialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct QueueUse {
    #[serde(flatten)]
    queue: Queue,
    /// Commands that are not drawn, since their times are unknown.
    untimed: u64,
}

#[derive(Serialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ProcessTracks {
    pub pid: u32,
    pub host: String,
    pub rank: Option<u32>,
    pub command: Vec<String>,
    /// The time on this process's clock that the timeline shows as zero.
    pub origin_ns: u64,
    pub end_ns: u64,
    pub(super) thread_names: BTreeMap<u32, String>,
    pub(super) devices: Vec<Device>,
    pub(super) queues: Vec<QueueUse>,
    pub(super) allocations: Vec<Life>,
    pub tracks: Vec<Track>,
    #[serde(skip)]
    pub(super) started: (u64, u32),
    #[serde(skip)]
    pub(super) epoch_offset_ns: u64,
    #[serde(skip)]
    /// Its position among the trace's logs.
    pub(super) log: usize,
    #[serde(skip)]
    pub(super) commands: Commands,
    /// The code that is source text.
    #[serde(skip)]
    pub(super) sources: Vec<Code>,
}

impl ProcessTracks {
    /// The summary's digest comes from the same walk.
    pub(super) fn of(
        trace: &Trace,
        process: &Process,
        log: &Path,
        labels: &Labels,
        store: &Store,
        scratch: &Store,
    ) -> (Self, Digest) {
        let functions = &process.functions;

        let shown = process.window.as_ref().map_or(0..u64::MAX, Spans::hull);
        let mut layout = Layout {
            functions,
            labels,
            store,
            call_labels: vec![[None; 3]; functions.len()],
            kernel_labels: Vec::new(),
            command_labels: FxHashMap::default(),
            last_beat_ns: process.status_block.last_alive_ns(),
            in_flight: false,
            threads: Threads::default(),
            thread_names: BTreeMap::new(),
            tracks: Vec::new(),
            commands: Collector::new(scratch),
            markers: Markers::default(),
            memory: Memory::new(store, shown.clone()),
        };
        let digest = Digest::beside(&mut layout, trace, log, process);
        let Layout { mut tracks, commands, markers, memory, mut thread_names, .. } = layout;
        let end_ns = digest.last_ns;
        let commands = commands.lay_out(&mut tracks, store);
        markers.lay_out(labels, &shown, end_ns, &mut tracks, store);
        let (memory, allocations) = memory.finish(end_ns);
        tracks.extend(memory);
        if let Some(samples) = trace.samples(process) {
            tracks.extend(samples::lay_out(samples, process.window.as_ref(), labels, store));
            samples
                .thread_names
                .iter()
                .for_each(|(&tid, name)| _ = thread_names.entry(tid).or_insert(name.clone()));
        }
        tracks.iter_mut().for_each(|track| track.close(store));

        let (catalog, info) = (digest.catalog.clone(), process.info.clone());
        let queues = (0..).zip(catalog.queues).map(|(position, queue)| QueueUse {
            queue,
            untimed: commands.untimed.get(&position).copied().unwrap_or(0),
        });
        let sources =
            catalog.programs.into_iter().filter(|program| program.origin == Some(Origin::Source));
        let first_ns = tracks.iter().filter_map(|track| Some(track.blocks.first()?.start_ns)).min();
        let started_ns = Some(info.started_ns).filter(|&ns| ns != 0);
        let tracks = Self {
            pid: info.pid,
            host: info.host,
            rank: info.rank,
            command: info.command,
            origin_ns: first_ns.unwrap_or(end_ns),
            end_ns,
            thread_names,
            devices: catalog.devices,
            queues: queues.collect(),
            allocations,
            tracks,
            started: (started_ns.or(first_ns).unwrap_or(end_ns), process.image),
            epoch_offset_ns: info.epoch_offset_ns,
            log: 0,
            sources: sources.flat_map(|program| program.code).collect(),
            commands,
        };
        (tracks, digest)
    }
}

struct Layout<'a> {
    functions: &'a [Known],
    labels: &'a Labels,
    store: &'a Store,
    /// By function: for a call that succeeded, that failed, and that never returned.
    call_labels: Vec<[Option<u32>; 3]>,
    kernel_labels: Vec<Option<u32>>,
    /// Of other commands, by kind and function.
    command_labels: FxHashMap<(Kind, usize), u32>,
    last_beat_ns: u64,
    in_flight: bool,
    threads: Threads,
    thread_names: BTreeMap<u32, String>,
    tracks: Vec<Track>,
    commands: Collector<'a>,
    markers: Markers,
    memory: Memory<'a>,
}

impl Layout<'_> {
    #[inline(always)]
    fn follow_memory(&mut self, world: &World, call: &Call, place: Option<Place>) {
        use Class::{Allocate, Create, Free, Release};
        if matches!(
            call.known.class,
            Create | Release | Allocate | Free | Class::Command(Work::Free)
        ) && call.end_ns.is_some()
            && !call.failed()
        {
            self.memory.after(&world.model, call, place, world.now_ns);
        }
    }

    fn command_label(&mut self, world: &World, command: &Command) -> u32 {
        if let Some(kernel) = command.kernel {
            if self.kernel_labels.len() <= kernel.0 {
                self.kernel_labels.resize(kernel.0 + 1, None);
            }
            let new = || self.labels.of_kernel(&world.model.catalog.kernels[kernel]);
            return *self.kernel_labels[kernel.0].get_or_insert_with(new);
        }
        let kind = Kind::of_command(command);
        *self.command_labels.entry((kind, command.function)).or_insert_with(|| {
            let name = &self.functions[command.function].signature.name;
            self.labels.of(name.strip_prefix("clEnqueue").unwrap_or(name), kind)
        })
    }
}

impl Observer for Layout<'_> {
    #[inline(always)]
    fn enter(&mut self, _: &World, call: &Call) {
        self.threads.enter(call);
    }

    #[inline(always)]
    fn leave(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        let place = self.threads.leave(call);
        if place.track as usize == self.tracks.len() {
            let track = &self.threads.tracks[place.track as usize];
            self.tracks.push(Track::new(Role::Calls { tid: track.tid, subtrack: track.depth }));
        }
        let (state, end_ns) = match call.end_ns {
            Some(end_ns) => (call.failed().into(), end_ns),
            None if self.in_flight => (2, world.now_ns.max(self.last_beat_ns)),
            None => (2, world.now_ns),
        };
        let label = *self.call_labels[call.raw.function()][state].get_or_insert_with(|| {
            let kinds = [Kind::of_function(call.known), Kind::Failed, Kind::Unfinished];
            self.labels.of(call.name(), kinds[state])
        });
        let slice = Slice { start_ns: call.raw.start_ns(), end_ns, value: label.into() };
        self.tracks[place.track as usize].push(slice, self.store);
        if let Some(command) = command {
            let label = self.command_label(world, command);
            self.commands.enqueued(&world.model, call, command, place, label);
        }
        self.follow_memory(world, call, Some(place));
    }

    fn leave_outside(&mut self, world: &World, call: &Call, _: Option<&Command>) {
        self.follow_memory(world, call, None);
    }

    fn reach(&self) -> Reach {
        Reach::History
    }

    fn in_flight(&mut self, _: &World, _: &Call) {
        self.in_flight = true;
    }

    fn completed(&mut self, _: &World, command: &Command, outcome: Outcome) {
        self.commands.completed(command, outcome);
    }

    fn note(&mut self, world: &World, note: &Note) {
        self.markers.note(self.labels, world.now_ns, note);
        if note.kind == NoteKind::Thread && note.tid != 0 {
            self.thread_names.insert(note.tid, text(note.bytes));
        }
    }
}
