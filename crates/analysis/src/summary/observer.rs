//! Digests one process.

use super::Problem;
use super::host_time::{Activity, HostTally};
use super::kernels::Launches;
use super::sites::{SiteTally, Sites};
use super::tables::{CallSummary, Failure, Tables};
use super::timeline::{Busy, Timeline};
use crate::argument::Decoder;
use crate::call::{Call, Known, text};
use crate::command::Command;
use crate::model::{Catalog, KernelId, MemoryUse};
use crate::walk::{self, Observer, World};
use crate::{Argument, Fate};
use clscope_trace::read::{Damage, Note, Process, Vitals};
use clscope_trace::{NoteKind, ProcessInfo};
use serde::Serialize;
use std::path::{Path, PathBuf};

/// A call that had not returned where the recording ends.
#[derive(Debug, Serialize)]
pub struct InFlight {
    pub name: String,
    pub pid: u32,
    pub tid: u32,
    pub start_ns: u64,
    /// How long it had lasted when the process was last known to live.
    pub elapsed_ns: u64,
    /// The objects among its arguments; a kernel goes by its function's name.
    pub objects: Vec<String>,
    pub site: Option<crate::stacks::Frame>,
}

impl InFlight {
    pub(super) fn until(self, end_ns: u64) -> Self {
        Self { elapsed_ns: end_ns.saturating_sub(self.start_ns), ..self }
    }
}

pub struct Digest {
    pub log: PathBuf,
    pub info: ProcessInfo,
    pub image: u32,
    pub alive: bool,
    pub vitals: Vitals,
    pub problems: Vec<Problem>,
    pub calls: u64,
    pub first_ns: Option<u64>,
    /// The last moment at which the process is known to have lived.
    pub last_ns: u64,
    pub host_time: HostTally,
    pub tables: Tables,
    pub sites: Sites,
    pub in_flight: Vec<InFlight>,
    pub busy: Vec<Busy>,
    pub catalog: Catalog,
    pub memory: MemoryUse,
}

impl Digest {
    pub fn of(log: &Path, process: &Process) -> Self {
        let functions = walk::functions(process);
        let mut tally = Tally::new(process, &functions);
        let (world, damage) = walk::walk(process, &functions, &mut tally);
        tally.finish(log, process, world, damage)
    }

    /// The same, from a walk that `other` sees too.
    pub fn beside(
        other: &mut impl Observer,
        log: &Path,
        process: &Process,
        functions: &[Known],
    ) -> Self {
        let mut tally = Tally::new(process, functions);
        let (world, damage) = walk::walk(process, functions, &mut (&mut tally, other));
        tally.finish(log, process, world, damage)
    }

    pub fn order(&self) -> impl Ord {
        (self.info.rank, &self.info.host, self.info.started_ns, self.info.pid, self.image)
    }
}

struct Tally<'a> {
    functions: &'a [Known],
    pid: u32,
    /// The recording stopped early, so a call without its exit may well have returned.
    stopped: bool,
    last_beat_ns: u64,
    /// By function, and by position in the catalog.
    calls: Vec<(Activity, CallSummary)>,
    launches: Vec<Launches>,
    tables: Tables,
    sites: SiteTally,
    host: HostTally,
    timeline: Timeline,
    in_flight: Vec<InFlight>,
    ranges: super::ranges::Tally,
}

impl<'a> Tally<'a> {
    pub fn new(process: &Process, functions: &'a [Known]) -> Self {
        let vitals = &process.vitals;
        let mut tally = Self {
            functions,
            pid: process.info.pid,
            stopped: vitals.has_stopped(),
            last_beat_ns: vitals.last_alive_ns(),
            calls: functions
                .iter()
                .map(|known| (Activity::of(known), CallSummary::default()))
                .collect(),
            launches: Vec::new(),
            tables: Tables::default(),
            sites: SiteTally::default(),
            host: HostTally::default(),
            timeline: Timeline::default(),
            in_flight: Vec::new(),
            ranges: Default::default(),
        };
        tally.tables.scope = super::scope::Settings::of(&process.info);
        tally
    }

    pub fn finish(mut self, log: &Path, process: &Process, world: World, damage: Damage) -> Digest {
        let functions = self.functions;
        let sites = std::mem::take(&mut self.sites).finish(&world, functions);
        self.tables.markers = self.ranges.finish(self.last_beat_ns.max(world.now_ns));
        let Tally {
            calls,
            launches,
            mut tables,
            mut host,
            mut timeline,
            in_flight,
            last_beat_ns,
            stopped,
            ..
        } = self;
        if stopped {
            host.set_paused(true, host.now_ns, &mut timeline);
        }
        let count = calls.iter().map(|(_, calls)| calls.count).sum();
        for (known, (activity, calls)) in
            functions.iter().zip(calls).filter(|(_, (_, calls))| calls.count > 0)
        {
            let is_plain = matches!(activity, Activity::Submitting | Activity::Other);
            tables.add_calls(CallSummary { name: known.signature.name.clone(), is_plain, ..calls });
        }
        let kernels = world.model.catalog.kernels.iter().cloned().zip(launches);
        tables.kernels.extend(kernels.filter(|(_, launches)| launches.time.commands > 0));
        let (blocked, busy) = timeline.finish(tables.scope.is_narrowed());
        host.time.add(&blocked);
        Digest {
            log: log.into(),
            info: process.info.clone(),
            image: process.image,
            alive: process.alive,
            vitals: process.vitals.clone(),
            problems: Problem::of_recording(process, &world, damage),
            calls: count,
            first_ns: host.first_ns,
            last_ns: last_beat_ns.max(world.now_ns),
            host_time: host,
            tables,
            sites,
            in_flight,
            busy,
            catalog: world.model.catalog,
            memory: world.model.memory.usage,
        }
    }

    fn launches(&mut self, KernelId(kernel): KernelId) -> &mut Launches {
        if self.launches.len() <= kernel {
            self.launches.resize_with(kernel + 1, Launches::default);
        }
        &mut self.launches[kernel]
    }

    #[inline]
    fn after_slow_call(&mut self, world: &World, call: &Call, activity: Activity) {
        if activity == Activity::Waiting || call.blocks() {
            self.timeline.drained(world.now_ns);
        }
        if self.timeline.is_due() {
            let oldest = world.pending.oldest_ns();
            self.timeline.sweep(oldest.unwrap_or(u64::MAX).min(call.raw.start_ns()));
        }
    }
}

impl Observer for Tally<'_> {
    #[inline(always)]
    fn enter(&mut self, world: &World, call: &Call) {
        self.host.enter(self.calls[call.raw.function()].0, world.now_ns, &mut self.timeline);
    }

    #[inline(always)]
    fn leave(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        if let Some(stack) = call.stack() {
            self.sites.call(stack, call, command);
        }
        command.into_iter().for_each(|command| self.ranges.issue(command, call.raw.tid));
        let (activity, calls) = &mut self.calls[call.raw.function()];
        let activity = *activity;
        self.host.leave(activity, world.now_ns, &mut self.timeline);
        let Some(ns) = call.duration_ns() else { return };
        calls.count += 1;
        calls.total_ns = calls.total_ns.saturating_add(ns);
        if call.failed() {
            calls.errors += 1;
            let (name, status) = (call.name().into(), call.status());
            self.tables.add_failure(Failure { name, status, in_command: false });
        }
        if activity != Activity::Other {
            self.after_slow_call(world, call, activity);
        }
    }

    fn in_flight(&mut self, world: &World, call: &Call) {
        if self.stopped {
            return;
        }
        self.host.advance(self.last_beat_ns, &mut self.timeline);
        let objects = Decoder { call, model: &world.model };
        let objects = objects.arguments().filter_map(|argument| match argument {
            Argument::Object(name, function) => Some(function.unwrap_or_else(|| name.to_string())),
            _ => None,
        });
        self.in_flight.push(InFlight {
            name: call.name().into(),
            pid: self.pid,
            tid: call.raw.tid,
            start_ns: call.raw.start_ns(),
            elapsed_ns: 0,
            objects: objects.collect(),
            site: call.stack().and_then(|id| world.stacks.site(id).cloned()),
        });
    }

    fn settled(&mut self, world: &World, command: &Command, fate: Fate) {
        let kernel = command.kernel.map(|index| &world.model.catalog.kernels[index]);
        self.tables.add_command(
            command,
            fate,
            &self.functions[command.function].signature.name,
            kernel,
        );
        self.sites.settled(command, fate);
        self.ranges.settle(command, fate);
        self.timeline.add(command, fate, command.device(&world.model));
        if let Some(kernel) = command.kernel {
            self.launches(kernel).add(Some(command.shape), command.timing, fate);
        }
        for &kernel in &command.batched {
            self.launches(kernel).add(None, command.timing, Fate::NoTrueTimes);
        }
    }

    fn note(&mut self, world: &World, note: &Note) {
        match note.kind {
            NoteKind::Untraced => _ = self.tables.untraced.insert(text(note.bytes)),
            NoteKind::Recording => {
                self.tables.scope.paused = true;
                self.host.set_paused(note.words == [0], world.now_ns, &mut self.timeline);
            }
            NoteKind::Matched => self.tables.scope.matched(note.bytes),
            _ => self.ranges.note(world.now_ns, note),
        }
    }
}
