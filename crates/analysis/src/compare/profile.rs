//! What is compared of one trace.

use super::series::{Durations, Series, Size};
use crate::summary::observer::Digest;
use crate::summary::{Problem, Summary};
use clscope_api::work_items;
use clscope_model::call::Call;
use clscope_model::command::Command;
use clscope_model::walk::{Observer, World};
use clscope_model::{Direction, Error, Kernel, Outcome, Process, Trace};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// How much even the shortest command differs between runs. A processor's depend on which cores
/// run them and on what is in their caches.
const CPU_JITTER_NS: f64 = 3_000.0;
const OTHER_JITTER_NS: f64 = 1_000.0;
const CALL_JITTER_NS: f64 = 100.0;

pub struct Profile {
    /// As the user named it.
    pub path: String,
    pub(super) problems: Vec<Problem>,
    pub(super) devices: BTreeSet<String>,
    pub(super) wall: Series,
    pub(super) kernels: Vec<(Kernel, Series)>,
    pub(super) transfers: BTreeMap<String, Series>,
    pub(super) calls: BTreeMap<String, Series>,
}

#[derive(Default)]
struct AllDurations {
    kernels: FxHashMap<Kernel, Durations>,
    transfers: BTreeMap<Direction, Durations>,
    calls: BTreeMap<String, Durations>,
    /// While a process is read, its functions' are here instead, by position.
    by_function: Vec<Durations>,
}

impl Profile {
    pub fn of(trace: &Trace) -> Result<Self, Error> {
        // The stretches of a series follow the order in which its durations are read.
        let mut logs: Vec<_> = trace.logs().iter().collect();
        logs.sort_by_cached_key(|log| {
            trace
                .process(log)
                .ok()
                .map(|process| (process.info.rank, process.info.started_ns, process.info.pid))
        });
        let mut tally = AllDurations::default();
        let digests = logs.into_iter().map(|log| Ok(tally.read(trace, log, &trace.process(log)?)));
        let summary = Summary::of_digests(trace, digests.collect())?;
        let mut wall = Durations::default();
        wall.count += 1;
        wall.add(Size::default(), Some(summary.wall_ns));
        Ok(Self {
            path: trace.path().to_string_lossy().into(),
            problems: summary
                .problems
                .into_iter()
                .chain(summary.empty.map(Problem::from))
                .collect(),
            devices: summary.devices.into_iter().filter_map(|used| used.device.name).collect(),
            wall: wall.series(),
            kernels: finish(tally.kernels).collect(),
            transfers: finish(tally.transfers).map(|(way, all)| (way.word().into(), all)).collect(),
            calls: finish(tally.calls).collect(),
        })
    }

    /// Why a gate cannot judge this run. One that crashed or did nothing looks quick.
    pub fn unfitness(&self) -> Option<&str> {
        let mut all = self.kernels.iter().map(|(_, series)| series).chain(self.transfers.values());
        let is_timed = all.any(|series| series.timed > 0);
        let problem = self.problems.iter().find(|problem| problem.loses_work());
        let untimed = (!is_timed).then_some("no kernel or transfer in it has valid timestamps");
        problem.map(|problem| problem.message.as_str()).or(untimed)
    }
}

fn finish<K>(all: impl IntoIterator<Item = (K, Durations)>) -> impl Iterator<Item = (K, Series)> {
    all.into_iter().map(|(key, durations)| (key, durations.series()))
}

impl AllDurations {
    fn read(&mut self, trace: &Trace, log: &Path, process: &Process) -> Digest {
        let functions = &process.functions;
        let names = || functions.iter().map(|known| &known.signature.name);
        self.by_function =
            names().map(|name| self.calls.remove(name).unwrap_or_default()).collect();
        let digest = Digest::beside(self, trace, log, process);
        let called = names().zip(self.by_function.drain(..)).filter(|(_, calls)| calls.count > 0);
        self.calls.extend(called.map(|(name, durations)| (name.clone(), durations)));
        digest
    }

    fn launches(&mut self, kernel: &Kernel) -> Option<&mut Durations> {
        if !self.kernels.contains_key(kernel) {
            self.kernels.insert(kernel.clone(), Durations::default());
        }
        self.kernels.get_mut(kernel)
    }
}

impl Observer for AllDurations {
    fn leave(&mut self, _: &World, call: &Call, _: Option<&Command>) {
        let Some(ns) = call.duration_ns() else { return };
        let calls = &mut self.by_function[call.raw.function()];
        (calls.count, calls.jitter_ns) = (calls.count + 1, CALL_JITTER_NS);
        calls.add(Size::default(), Some(ns));
    }

    fn completed(&mut self, world: &World, command: &Command, outcome: Outcome) {
        let catalog = &world.model.catalog;
        for &kernel in &command.batched {
            self.launches(&catalog.kernels[kernel]).into_iter().for_each(|all| all.count += 1);
        }
        let shape = command.shape;
        let (durations, size) = match (command.kernel, command.direction) {
            (Some(kernel), _) => (
                self.launches(&catalog.kernels[kernel]),
                Size::new(work_items(shape.global()), shape.local().map_or(0, work_items)),
            ),
            (_, direction) => (
                direction.map(|direction| self.transfers.entry(direction).or_default()),
                Size::new(command.bytes.unwrap_or(0), 0),
            ),
        };
        let Some(durations) = durations else { return };
        let device = command.device(&world.model).map(|index| &catalog.devices[index]);
        let is_cpu = device.is_none_or(|device| device.r#type.is_none() || device.is_cpu());
        let jitter_ns = if is_cpu { CPU_JITTER_NS } else { OTHER_JITTER_NS };
        durations.jitter_ns = durations.jitter_ns.max(jitter_ns);
        durations.count += 1;
        if matches!(outcome, Outcome::Timed(_) | Outcome::NotSampled) {
            durations.add(size, outcome.duration_ns());
        }
    }
}
