//! Lays one process out on tracks.

use super::collector::Collector;
use super::commands::Commands;
use super::labels::{Labels, Trouble};
use super::markers::Markers;
use super::memory::{Life, Memory};
use super::naming::Naming;
use super::samples;
use super::track::{BLOCK, Role, Slice, Track};
use crate::summary::observer::Digest;
use borsh::{BorshDeserialize, BorshSerialize};
use clscope_api::{Class, Work};
use clscope_model::call::{Call, text};
use clscope_model::command::Command;
use clscope_model::index::Store;
use clscope_model::threads::{Place, Threads};
use clscope_model::walk::{Observer, Reach, World};
use clscope_model::{
    Allocation, Code, Device, Origin, Outcome, Process, Queue, Spans, Trace, life,
};
use clscope_trace::NoteKind;
use clscope_trace::read::Note;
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
        let shown = process.window.as_ref().map_or(0..u64::MAX, Spans::hull);
        let mut layout = Layout {
            naming: Naming::new(labels, &process.functions),
            store,
            last_alive_ns: life::last_alive_ns(trace, process),
            failed_calls: Vec::new(),
            in_flight: false,
            threads: Threads::default(),
            thread_names: BTreeMap::new(),
            tracks: Vec::new(),
            commands: Collector::new(scratch),
            markers: Markers::default(),
            memory: Memory::new(store, shown.clone()),
        };
        let digest = Digest::beside(&mut layout, trace, log, process);
        let Layout {
            mut tracks,
            commands,
            markers,
            memory,
            mut thread_names,
            mut failed_calls,
            ..
        } = layout;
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
        failed_calls.sort_by_key(|(place, _)| (place.track, place.index));
        for same in failed_calls
            .chunk_by(|a, b| (a.0.track, a.0.index / BLOCK) == (b.0.track, b.0.index / BLOCK))
        {
            tracks[same[0].0.track as usize].relabel(same, store);
        }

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
    naming: Naming<'a>,
    store: &'a Store,
    last_alive_ns: u64,
    /// The calls whose commands failed, and the labels that they get for it.
    failed_calls: Vec<(Place, u32)>,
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
        let end_ns = match call.end_ns {
            Some(end_ns) => end_ns,
            None if self.in_flight => world.now_ns.max(self.last_alive_ns),
            None => world.now_ns,
        };
        let label = self.naming.call(world, call, command);
        let slice = Slice { start_ns: call.raw.start_ns(), end_ns, value: label.into() };
        self.tracks[place.track as usize].push(slice, self.store);
        if let Some(command) = command {
            let label = self.naming.command(world, command);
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

    fn completed(&mut self, world: &World, command: &Command, outcome: Outcome) {
        let mut label = |trouble| {
            let plain = self.naming.command(world, command);
            self.naming.labels.with_trouble(plain, trouble, outcome.error())
        };
        match outcome {
            Outcome::Failed(status) => {
                let call = self.commands.failed(command, label(Trouble::Failed));
                let label = self.naming.call_of_failed(world, command, status);
                self.failed_calls.extend(call.map(|call| (call, label)));
            }
            Outcome::Unfinished => {
                let queue = command.queue.map(|it| &world.model.catalog.queues[it]);
                let (is_in_order, end_ns) =
                    (queue.is_none_or(|it| !it.out_of_order), world.now_ns.max(self.last_alive_ns));
                self.commands.unfinished(command, label(Trouble::Unfinished), is_in_order, end_ns);
            }
            _ => self.commands.completed(command, outcome.times()),
        }
    }

    fn sized(&mut self, world: &World, handle: u64, allocation: Allocation) {
        self.memory.sized(&world.model, handle, allocation, world.now_ns);
    }

    fn note(&mut self, world: &World, note: &Note) {
        self.markers.note(self.naming.labels, world.now_ns, note);
        if note.kind == NoteKind::Thread && note.tid != 0 {
            self.thread_names.insert(note.tid, text(note.bytes));
        }
    }
}
