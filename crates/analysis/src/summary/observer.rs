//! Digests one process.

use super::Problem;
use super::host_time::{Activity, HostSplit};
use super::kernels::Launches;
use super::memory::WindowMemory;
use super::phases::{Phase, Phases};
use super::sites::{SiteSums, Sites};
use super::sweep::{Busy, Sweep};
use super::tables::{CallSummary, Failure, Tables};
use crate::ending::{self, Suspicion};
use crate::host;
use clscope_model::argument::Decoder;
use clscope_model::call::{Call, Known, text};
use clscope_model::command::Command;
use clscope_model::walk::{Observer, World};
use clscope_model::{
    Allocation, Argument, Catalog, KernelId, MemoryUse, Outcome, Process, Spans, Trace, life,
};
use clscope_trace::read::{Damage, Note, StatusBlock};
use clscope_trace::{NoteKind, ProcessInfo};
use serde::Serialize;
use std::path::{Path, PathBuf};

/// A call that had not returned where the recording ends.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct InFlight {
    pub name: String,
    pub pid: u32,
    pub tid: u32,
    pub start_ns: u64,
    /// How long it had lasted when the process was last known to live.
    pub elapsed_ns: u64,
    /// The objects among its arguments; a kernel goes by its function's name.
    pub objects: Vec<String>,
    pub site: Option<clscope_model::stacks::Frame>,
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
    pub status_block: StatusBlock,
    pub problems: Vec<Problem>,
    pub calls: u64,
    pub first_ns: Option<u64>,
    /// The last moment at which the process is known to have lived.
    pub last_ns: u64,
    pub host_time: HostSplit,
    pub tables: Tables,
    pub sites: Sites,
    pub in_flight: Vec<InFlight>,
    pub busy: Vec<Busy>,
    pub catalog: Catalog,
    pub memory: MemoryUse,
    pub window: Option<Spans>,
    /// The calls of the whole process, whatever the window.
    pub all_calls: u64,
    pub sampled: host::Totals,
    pub steady: Option<Phase>,
    pub failures: Vec<ending::Failure>,
}

impl Digest {
    pub fn of(trace: &Trace, log: &Path, process: &Process) -> Self {
        let mut summarizer = Summarizer::new(trace, process);
        let (world, damage) = process.walk(&mut summarizer);
        summarizer.finish(trace, log, process, world, damage)
    }

    /// The same, from a walk that `other` sees too.
    pub fn beside(other: &mut impl Observer, trace: &Trace, log: &Path, process: &Process) -> Self {
        let mut summarizer = Summarizer::new(trace, process);
        let (world, damage) = process.walk(&mut (&mut summarizer, other));
        summarizer.finish(trace, log, process, world, damage)
    }

    pub fn order(&self) -> impl Ord {
        (self.info.rank, &self.info.host, self.info.started_ns, self.info.pid, self.image)
    }
}

struct Summarizer<'a> {
    functions: &'a [Known],
    window: Option<&'a Spans>,
    memory: WindowMemory,
    pid: u32,
    /// The recording stopped early, so a call without its exit may well have returned.
    stopped: bool,
    last_alive_ns: u64,
    /// By function, and by position in the catalog.
    calls: Vec<(Activity, CallSummary)>,
    launches: Vec<Launches>,
    tables: Tables,
    sites: SiteSums,
    host: HostSplit,
    sweep: Sweep,
    in_flight: Vec<InFlight>,
    ranges: super::ranges::RangeTotals,
    phases: Phases,
    suspicion: Suspicion,
}

impl<'a> Summarizer<'a> {
    pub fn new(trace: &Trace, process: &'a Process) -> Self {
        let (status_block, functions) = (&process.status_block, &process.functions);
        let mut summarizer = Self {
            functions,
            window: process.window.as_ref(),
            memory: WindowMemory::default(),
            pid: process.info.pid,
            stopped: status_block.has_stopped(),
            last_alive_ns: life::last_alive_ns(trace, process),
            calls: functions
                .iter()
                .map(|known| (Activity::of(known), CallSummary::default()))
                .collect(),
            launches: Vec::new(),
            tables: Tables::default(),
            sites: SiteSums::default(),
            host: HostSplit::default(),
            sweep: Sweep::default(),
            in_flight: Vec::new(),
            ranges: Default::default(),
            phases: Phases::default(),
            suspicion: Suspicion::default(),
        };
        summarizer.tables.scope = super::scope::Settings::of(&process.info);
        summarizer
    }

    pub fn finish(
        mut self,
        trace: &Trace,
        log: &Path,
        process: &Process,
        world: World,
        damage: Damage,
    ) -> Digest {
        let functions = self.functions;
        let mut sites = std::mem::take(&mut self.sites).finish(&world, functions);
        // A running process may have defined more stacks since its symbols were resolved.
        sites.missing.retain(|_| !process.alive);
        let whole = self.window.map(|_| process.index().whole());
        let last_ns = self.last_alive_ns.max(whole.map_or(world.now_ns, |whole| whole.last_ns));
        self.tables.markers = self.ranges.finish(last_ns, self.window);
        let Summarizer {
            calls,
            launches,
            mut tables,
            mut host,
            mut sweep,
            in_flight,
            memory,
            window,
            stopped,
            phases,
            suspicion,
            ..
        } = self;
        if stopped {
            host.set_paused(true, host.now_ns, &mut sweep);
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
        let (blocked, mut busy) = sweep.finish(tables.scope.is_narrowed());
        for (busy, window) in busy.iter_mut().filter_map(|busy| Some((busy, window?))) {
            busy.longest_idle_start_ns = busy.longest_idle_start_ns.map(|ns| window.moment(ns));
        }
        host.time.add(&blocked);
        Digest {
            log: log.into(),
            info: process.info.clone(),
            image: process.image,
            alive: process.alive,
            status_block: process.status_block.clone(),
            problems: Problem::of_recording(process, &world, damage),
            calls: count,
            first_ns: whole.map_or(host.first_ns, |whole| whole.first_ns),
            last_ns,
            window: window.cloned(),
            all_calls: whole.map_or(count, |whole| whole.calls),
            sampled: trace
                .samples(process)
                .map(|it| host::Totals::of(it, window))
                .unwrap_or_default(),
            steady: phases.steady(),
            failures: suspicion.failures(trace, process),
            host_time: host,
            tables,
            sites,
            in_flight,
            busy,
            catalog: world.model.catalog,
            memory: if window.is_some() {
                memory.finish(world.model.memory.usage)
            } else {
                world.model.memory.usage
            },
        }
    }

    /// The time on the clock that the host's time and the sweep go by. It stands still outside the window.
    #[inline(always)]
    fn clock(&self, ns: u64) -> u64 {
        self.window.map_or(ns, |window| window.elapsed(ns))
    }

    /// Gives the sweep a command. One from outside the window can still run inside it.
    #[inline(always)]
    fn sweep_command(
        &mut self,
        world: &World,
        command: &Command,
        mut outcome: Outcome,
        is_inside: bool,
    ) {
        let enqueued_ns = self.clock(command.id.start_ns);
        if let Outcome::Timed(times) = &mut outcome {
            times.compile_ns = self.clock(times.start_ns) - self.clock(times.compiling().start);
            (times.start_ns, times.end_ns) = (self.clock(times.start_ns), self.clock(times.end_ns));
        }
        if is_inside || outcome.times().is_some_and(|times| times.end_ns > enqueued_ns) {
            self.sweep.add(
                command.work,
                enqueued_ns,
                outcome,
                command.device(&world.model),
                is_inside,
            );
        }
    }

    #[inline(always)]
    fn activity(&self, call: &Call) -> Activity {
        if call.asks_for_binaries() {
            Activity::Compiling
        } else {
            self.calls[call.raw.function()].0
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
            self.sweep.drained(self.clock(world.now_ns));
        }
        if self.sweep.is_due() {
            let oldest = world.pending.oldest_ns();
            self.sweep.advance_to(self.clock(oldest.unwrap_or(u64::MAX).min(call.raw.start_ns())));
        }
    }
}

impl Observer for Summarizer<'_> {
    #[inline(always)]
    fn enter(&mut self, world: &World, call: &Call) {
        if self.window.is_some() {
            self.memory.skip(&world.model.memory.usage);
        }
        self.host.enter(self.activity(call), self.clock(world.now_ns), &mut self.sweep);
    }

    #[inline(always)]
    fn leave(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        if let Some(stack) = call.stack() {
            self.sites.call(world, stack, call, command);
        }
        command.into_iter().for_each(|command| self.ranges.issue(command, call.raw.tid));
        if self.window.is_some() {
            self.memory.after_call(&world.model.memory.usage);
        }
        let now_ns = self.clock(world.now_ns);
        let (activity, (_, calls)) = (self.activity(call), &mut self.calls[call.raw.function()]);
        self.host.leave(activity, now_ns, &mut self.sweep);
        let Some(ns) = call.duration_ns() else { return };
        calls.count += 1;
        calls.total_ns = calls.total_ns.saturating_add(ns);
        calls.compiling_ns += if activity == Activity::Compiling { ns } else { 0 };
        if call.failed() {
            calls.errors += 1;
            self.suspicion.call(call);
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
        self.suspicion.call(call);
        self.host.advance(self.clock(self.last_alive_ns), &mut self.sweep);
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

    fn completed(&mut self, world: &World, command: &Command, outcome: Outcome) {
        let kernel = command.kernel.map(|index| &world.model.catalog.kernels[index]);
        self.tables.add_command(
            command,
            outcome,
            &self.functions[command.function].signature.name,
            kernel,
        );
        self.tables.outcomes.has_batch_times |= world.has_batch_times;
        self.phases.add(&world.model.catalog, command, outcome);
        self.suspicion.completed(command, outcome);
        self.sites.completed(command, outcome);
        self.ranges.complete(command, outcome);
        self.sweep_command(world, command, outcome, true);
        if let Some(kernel) = command.kernel {
            self.launches(kernel).add(Some(command.shape), command.timing, outcome);
        }
        for &kernel in &command.batched {
            self.launches(kernel).add(None, command.timing, Outcome::NoTrueTimes);
        }
    }

    fn sized(&mut self, world: &World, handle: u64, allocation: Allocation) {
        self.sites.sized(handle, allocation.bytes);
        if self.window.is_some_and(|window| window.contains(world.now_ns)) {
            self.memory.after_call(&world.model.memory.usage);
        }
    }

    fn enter_outside(&mut self, world: &World, call: &Call) {
        self.enter(world, call);
    }

    fn leave_outside(&mut self, world: &World, call: &Call, _: Option<&Command>) {
        let activity = self.activity(call);
        self.memory.skip(&world.model.memory.usage);
        self.host.leave(activity, self.clock(world.now_ns), &mut self.sweep);
        if activity != Activity::Other {
            self.after_slow_call(world, call, activity);
        }
    }

    fn completed_outside(&mut self, world: &World, command: &Command, outcome: Outcome) {
        self.sweep_command(world, command, outcome, false);
    }

    fn note(&mut self, world: &World, note: &Note) {
        match note.kind {
            NoteKind::Untraced => _ = self.tables.untraced.insert(text(note.bytes)),
            NoteKind::Recording => {
                self.tables.scope.paused = true;
                self.host.set_paused(note.words == [0], self.clock(world.now_ns), &mut self.sweep);
            }
            NoteKind::Matched => self.tables.scope.matched(note.bytes),
            _ => self.ranges.note(world.now_ns, note, self.window),
        }
    }
}
