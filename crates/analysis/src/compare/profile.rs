//! What is compared of one trace.

use super::series::{Durations, Series, Size};
use crate::call::Call;
use crate::command::Command;
use crate::model::Kernel;
use crate::summary::{Problem, Summary};
use crate::walk::{self, Observer, World};
use crate::{Direction, Error, Fate, Trace};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

/// How much even the shortest command differs between runs. A processor's depend on which cores
/// run them and on what is in their caches.
const CPU_JITTER_NS: f64 = 3_000.0;
const OTHER_JITTER_NS: f64 = 1_000.0;
const CALL_JITTER_NS: f64 = 100.0;

pub struct Profile {
    /// As the user named it.
    pub path: String,
    pub problems: Vec<Problem>,
    pub(super) devices: BTreeSet<String>,
    pub(super) wall: Series,
    pub(super) kernels: Vec<(Kernel, Series)>,
    pub(super) transfers: BTreeMap<String, Series>,
    pub(super) calls: BTreeMap<String, Series>,
}

#[derive(Default)]
struct Tally {
    kernels: FxHashMap<Kernel, Durations>,
    transfers: BTreeMap<Direction, Durations>,
    /// Those of the process being read, by function.
    calls: Vec<Durations>,
}

impl Profile {
    pub fn of(trace: &Trace) -> Result<Self, Error> {
        let summary = Summary::of(trace)?;
        // The summary has told of those that cannot be read.
        let order = |log| Some((trace.process(log).ok()?.info, log));
        let mut logs: Vec<_> = trace.logs().iter().filter_map(|log| order(log.as_path())).collect();
        logs.sort_by_key(|(info, _)| (info.rank, info.started_ns, info.pid));
        let (mut tally, mut calls) = (Tally::default(), BTreeMap::<String, Durations>::new());
        for (_, log) in logs {
            let process = trace.process(log)?;
            let functions = walk::functions(&process);
            let names = || functions.iter().map(|known| &known.signature.name);
            tally.calls = names().map(|name| calls.remove(name).unwrap_or_default()).collect();
            walk::walk(&process, &functions, &mut tally);
            let called = names().zip(tally.calls.drain(..)).filter(|(_, calls)| calls.count > 0);
            calls.extend(called.map(|(name, durations)| (name.clone(), durations)));
        }
        let mut wall = Durations::default();
        wall.count += 1;
        wall.add(Size::default(), Some(summary.wall_ns));
        let empty = summary.empty.map(|empty| Problem {
            kind: "empty",
            pid: None,
            message: format!("nothing was recorded: {}", empty.message),
        });
        Ok(Self {
            path: trace.path().to_string_lossy().into(),
            problems: summary.problems.into_iter().chain(empty).collect(),
            devices: summary.devices.into_iter().filter_map(|used| used.device.name).collect(),
            wall: wall.series(),
            kernels: finish(tally.kernels).collect(),
            transfers: finish(tally.transfers).map(|(way, all)| (way.word().into(), all)).collect(),
            calls: finish(calls).collect(),
        })
    }

    /// Whether any kernel or transfer has a true time.
    pub fn has_device_times(&self) -> bool {
        let kernels = self.kernels.iter().map(|(_, series)| series);
        kernels.chain(self.transfers.values()).any(|series| series.timed > 0)
    }
}

fn finish<K>(all: impl IntoIterator<Item = (K, Durations)>) -> impl Iterator<Item = (K, Series)> {
    all.into_iter().map(|(key, durations)| (key, durations.series()))
}

impl Tally {
    fn launches(&mut self, kernel: &Kernel) -> Option<&mut Durations> {
        if !self.kernels.contains_key(kernel) {
            self.kernels.insert(kernel.clone(), Durations::default());
        }
        self.kernels.get_mut(kernel)
    }
}

fn product(sizes: &[u64]) -> u64 {
    sizes.iter().fold(1, |product, &size| product.saturating_mul(size))
}

impl Observer for Tally {
    fn leave(&mut self, _: &World, call: &Call, _: Option<&Command>) {
        let Some(end_ns) = call.end_ns else { return };
        let calls = &mut self.calls[call.raw.function()];
        (calls.count, calls.jitter_ns) = (calls.count + 1, CALL_JITTER_NS);
        calls.add(Size::default(), Some(end_ns.saturating_sub(call.raw.start_ns())));
    }

    fn settled(&mut self, world: &World, command: &Command, fate: Fate) {
        let catalog = &world.model.catalog;
        for &kernel in &command.batched {
            self.launches(&catalog.kernels[kernel]).into_iter().for_each(|all| all.count += 1);
        }
        let shape = command.shape;
        let (durations, size) = match (command.kernel, command.direction) {
            (Some(kernel), _) => (
                self.launches(&catalog.kernels[kernel]),
                Size::new(product(shape.global()), shape.local().map_or(0, product)),
            ),
            (_, direction) => (
                direction.map(|direction| self.transfers.entry(direction).or_default()),
                Size::new(command.bytes.unwrap_or(0), 0),
            ),
        };
        let Some(durations) = durations else { return };
        let r#type = command.device(&world.model).and_then(|index| catalog.devices[index].r#type);
        let is_cpu = r#type.is_none_or(|word| word.eq_ignore_ascii_case("cpu"));
        let jitter_ns = if is_cpu { CPU_JITTER_NS } else { OTHER_JITTER_NS };
        durations.jitter_ns = durations.jitter_ns.max(jitter_ns);
        durations.count += 1;
        if matches!(fate, Fate::Timed(_) | Fate::NotSampled) {
            durations.add(size, fate.times().map(|times| times.duration_ns()));
        }
    }
}
