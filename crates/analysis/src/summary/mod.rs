//! Where a run's time went. These types are also the shape of `report --json`.

mod distribution;
mod estimate;
mod host_time;
mod kernels;
mod lifetime;
mod memory;
pub(crate) mod observer;
mod phases;
mod problem;
mod ranges;
mod ranks;
mod scope;
mod sites;
mod steady;
mod sweep;
mod tables;

pub use host_time::HostTime;
pub use kernels::{KernelSummary, ShapeCount};
pub use lifetime::ProcessEnd;
pub use observer::InFlight;
pub use problem::{Emptiness, Problem, ProblemKind};
pub use ranges::{MarkSummary, RangeSummary};
pub use ranks::{Clocks, HostClock, Imbalance, RankSummary, Spread};
pub use scope::{Scope, Setting};
pub use sites::{CallSite, DeviceStack};
pub use steady::SteadyState;
pub use sweep::Busy;
pub(crate) use tables::other_kind;
pub use tables::{
    CallSummary, CommandSummary, ErrorSummary, Outcomes, Totals, TransferSummary, UnfinishedSummary,
};

use crate::ending::Failure;
use crate::host::{self, HostProfile};
use clscope_model::{Catalog, Device, MemoryUse, Spans, Window};

use clscope_model::{Error, Trace};
use clscope_trace::StatusWord;
use observer::Digest;
use serde::Serialize;
use std::collections::HashSet;
use std::path::PathBuf;
use tables::Tables;

/// Rises only if a key goes or changes its meaning.
pub const SCHEMA: u32 = 1;

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Summary {
    pub schema: u32,
    pub complete: bool,
    pub command: Vec<String>,
    /// The part of the run that the figures are of. Absent for the whole run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<Window>,
    pub wall_ns: u64,
    /// Why there are no calls, if there are none.
    pub empty: Option<Emptiness>,
    /// Why the trace is not complete.
    pub problems: Vec<Problem>,
    /// Hangs, crashes and lost GPU contexts.
    pub failures: Vec<Failure>,
    /// Summed over the processes.
    pub host_time: HostTime,
    /// Null without `--host-profile`.
    pub host_profile: Option<HostProfile>,
    /// Null unless the run has a repeating phase, and much else.
    pub steady_state: Option<SteadyState>,
    pub devices: Vec<DeviceSummary>,
    pub kernels: Vec<KernelSummary>,
    pub transfers: Vec<TransferSummary>,
    pub other_commands: Vec<CommandSummary>,
    pub ranges: Vec<RangeSummary>,
    pub marks: Vec<MarkSummary>,
    pub scope: Scope,
    pub commands: Outcomes,
    pub unfinished_commands: Vec<UnfinishedSummary>,
    pub calls_in_flight: Vec<InFlight>,
    /// That of the process with the highest.
    pub peak_memory_bytes: u64,
    pub calls: Vec<CallSummary>,
    pub errors: Vec<ErrorSummary>,
    /// Extension functions that the program was given, and whose calls are not in the trace.
    pub untraced_functions: Vec<String>,
    /// Under `--stacks`: time by line and device time by stack, the most device time first.
    pub call_sites: Vec<CallSite>,
    pub device_stacks: Vec<DeviceStack>,
    /// Executables and libraries whose frames could not be named.
    pub missing_modules: Vec<String>,
    pub ranks: Vec<RankSummary>,
    pub imbalance: Option<Imbalance>,
    pub clocks: Clocks,
    pub overhead: Overhead,
    pub processes: Vec<ProcessSummary>,
}

/// One process's use of a device.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct DeviceSummary {
    pub pid: u32,
    pub rank: Option<u32>,
    #[serde(flatten)]
    pub device: Device,
    /// The lifetime of the process.
    pub wall_ns: u64,
    #[serde(flatten)]
    pub busy: Busy,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ProcessSummary {
    pub pid: u32,
    pub host: String,
    pub rank: Option<u32>,
    pub command: Vec<String>,
    pub start_ns: u64,
    pub end_ns: u64,
    pub ending: ProcessEnd,
    pub host_time: HostTime,
    pub memory: MemoryUse,
    #[serde(flatten)]
    pub catalog: Catalog,
    #[serde(skip)]
    pub log: PathBuf,
    /// The id of the process that started it.
    #[serde(skip)]
    pub parent: u32,
    #[serde(skip)]
    pub window: Option<Spans>,
    #[serde(skip)]
    steady: Option<phases::Phase>,
}

#[derive(Default)]
pub struct Builds {
    pub count: u64,
    /// Those of code that some process had built with the same options.
    pub repeats: u64,
}

/// What recording the whole run cost. What the driver charges for its timestamps cannot be seen from here.
#[derive(Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Overhead {
    /// The number of calls times a cost per call that the process measured at its start.
    pub calls_ns: u64,
    /// Start-up, exit, and work done for the recorder on the program's threads.
    pub setup_ns: u64,
    /// Threads waiting for the trace to be written.
    pub stalled_ns: u64,
    pub background_cpu_ns: u64,
    pub trace_bytes: u64,
}

impl Overhead {
    pub fn on_program_threads_ns(&self) -> u64 {
        self.calls_ns.saturating_add(self.setup_ns).saturating_add(self.stalled_ns)
    }

    fn add(&mut self, digest: &Digest) {
        let add = |total: &mut u64, ns: u64| *total = total.saturating_add(ns);
        add(
            &mut self.calls_ns,
            digest.all_calls.saturating_mul(digest.status_block.get(StatusWord::CallPicos)) / 1000,
        );
        add(&mut self.setup_ns, digest.status_block.get(StatusWord::SetupNs));
        add(&mut self.stalled_ns, digest.status_block.get(StatusWord::StallNs));
        add(&mut self.background_cpu_ns, digest.status_block.get(StatusWord::BackgroundNs));
    }
}

impl Summary {
    pub fn of(trace: &Trace) -> Result<Self, Error> {
        Self::of_digests(trace, trace.each_process(|log, process| Digest::of(trace, log, process)))
    }

    pub(crate) fn of_digests(
        trace: &Trace,
        all: Vec<Result<Digest, Error>>,
    ) -> Result<Self, Error> {
        let (mut digests, mut problems) = Problem::sift(trace, all)?;
        digests.sort_by(|a, b| a.order().cmp(&b.order()));
        let lifetimes = lifetime::of_all(trace, &digests);
        let wall_ns = lifetime::wall_ns(trace, &digests, &lifetimes);

        let clocks = Clocks::of(digests.iter().map(|digest| &digest.info));
        let (mut sites, mut ranks) = (sites::Sites::default(), ranks::Ranks::default());
        let mut overhead = Overhead { trace_bytes: trace.size(), ..Overhead::default() };
        let (mut tables, mut host_time) = (Tables::default(), HostTime::default());
        let resolver = crate::resources::Resolver::new(trace);
        let (mut devices, mut processes, mut calls_in_flight) =
            (Vec::new(), Vec::new(), Vec::new());
        let (mut found_no_platform, mut sampled) = (false, host::Totals::default());
        let mut failures = Vec::new();
        for (mut digest, lifetime) in digests.into_iter().zip(lifetimes) {
            let (pid, mut life) = (digest.info.pid, lifetime.start_ns..lifetime.end_ns);
            // The life on the window's clock, and then the part of it that the window reaches over.
            let mut counted = life.clone();
            if let Some(window) = &digest.window {
                counted = window.elapsed(life.start)..window.elapsed(life.end);
                let inside = Some(window.within(life.clone()).hull()).filter(|it| !it.is_empty());
                life = inside.unwrap_or(life.start..life.start);
            }
            overhead.add(&digest);
            problems.append(&mut digest.problems);
            problems.extend(Problem::of_ending(pid, lifetime.ending));
            if digest.in_flight.is_empty()
                && digest.all_calls == digest.calls
                && digest.catalog.platforms.is_empty()
                && digest.tables.has_only_found_no_platform()
            {
                found_no_platform |= !digest.tables.is_empty();
                continue;
            }
            let mut own_time = digest.host_time.over(counted.clone());
            digest.failures.iter().take(1).for_each(|failure| own_time.charge(failure));
            failures.append(&mut digest.failures);
            host_time.add(&own_time);
            ranks.add(&digest, life.start..life.start + (counted.end - counted.start), &own_time);
            sampled.merge(digest.sampled);
            sites.merge(digest.sites);
            digest.tables.resources.resolve(&resolver, &digest.catalog);
            tables.merge(digest.tables);
            calls_in_flight
                .extend(digest.in_flight.into_iter().map(|call| call.until(lifetime.end_ns)));
            let used = sweep::in_family_order(&digest.catalog, &digest.busy);
            devices.extend(used.into_iter().map(|(device, busy)| DeviceSummary {
                pid,
                rank: digest.info.rank,
                device,
                wall_ns: counted.end - counted.start,
                busy,
            }));
            processes.push(ProcessSummary {
                pid,
                host: digest.info.host,
                rank: digest.info.rank,
                command: digest.info.command,
                start_ns: life.start,
                end_ns: life.end,
                window: digest.window,
                steady: digest.steady,
                ending: lifetime.ending,
                host_time: own_time,
                memory: digest.memory,
                catalog: digest.catalog,
                log: digest.log,
                parent: digest.info.parent,
            });
        }
        problems.extend(Problem::of_runs(trace, &processes));
        let empty =
            processes.is_empty().then(|| Emptiness::of(trace, &problems, found_no_platform));
        problems.extend(empty.as_ref().and_then(|empty| Problem::of_emptiness(empty, &problems)));
        let empty = empty
            .or_else(|| trace.window().filter(|_| wall_ns == 0).map(|_| Emptiness::of_window()));
        let launched = trace.runs.first().map(|run| &run.command);
        let (ranks, kernels) = (ranks.finish(), tables.kernels());
        Ok(Self {
            schema: SCHEMA,
            complete: problems.is_empty(),
            command: launched
                .or(processes.first().map(|process| &process.command))
                .cloned()
                .unwrap_or_default(),
            window: trace.window().cloned(),
            wall_ns,
            empty,
            problems,
            failures,
            host_time,
            host_profile: sampled.finish(trace),
            steady_state: None,
            devices,
            transfers: tables.transfers(),
            other_commands: tables.other_commands(),
            ranges: tables.markers.ranges(),
            marks: tables.markers.marks(),
            scope: tables.scope.summary(),
            commands: tables.outcomes,
            unfinished_commands: tables.unfinished(),
            calls_in_flight,
            peak_memory_bytes: processes
                .iter()
                .map(|process| process.memory.peak_bytes)
                .max()
                .unwrap_or(0),
            calls: tables.calls(),
            errors: tables.errors(|failure| sites.of_failure(failure)),
            untraced_functions: tables.untraced.into_iter().collect(),
            call_sites: sites.call_sites(&kernels),
            kernels,
            missing_modules: sites.missing.iter().cloned().collect(),
            device_stacks: sites.into_device_stacks(),
            imbalance: Imbalance::of(&ranks),
            ranks,
            clocks,
            overhead,
            processes,
        })
    }

    /// The time of all kernels, as far as it is known.
    pub fn kernel_ns(&self) -> u64 {
        self.kernels.iter().filter_map(|kernel| kernel.total_ns).fold(0, u64::saturating_add)
    }

    pub fn builds(&self) -> Builds {
        let (mut builds, mut built) = (Builds::default(), HashSet::new());
        for process in &self.processes {
            for program in &process.catalog.programs {
                for build in &program.builds {
                    let is_new =
                        program.code.is_empty() || built.insert((&program.code, &build.options));
                    let times = build.start_ns..build.start_ns.saturating_add(build.total_ns);
                    if process.window.as_ref().is_none_or(|window| window.meets(times)) {
                        builds.count += 1;
                        builds.repeats += u64::from(!is_new);
                    }
                }
            }
        }
        builds
    }
}
