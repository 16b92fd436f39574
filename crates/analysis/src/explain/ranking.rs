//! Which kernels took the time, and which of their launches are typical.

use clscope_model::call::Call;
use clscope_model::command::Command;
use clscope_model::walk::{Observer, World};
use clscope_model::{Kernel, KernelId, Outcome, Shape, Trace};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Launches of further sizes count for their kernel only.
const MAX_SHAPES: usize = 1 << 16;

/// A kernel, whichever program object or process it is in.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    /// The blob of its program's source, IL or binary.
    pub code: Option<String>,
    pub options: Option<String>,
}

impl From<&Kernel> for Identity {
    fn from(kernel: &Kernel) -> Self {
        let code = kernel.code.as_ref().map(|code| code.blob.clone());
        Self { name: kernel.name.clone(), code, options: kernel.options.clone() }
    }
}

/// A kernel in the recorded run.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "KernelUsage"))]
pub struct Usage {
    pub launches: u64,
    pub total_ns: Option<u64>,
    /// Of all kernels' time.
    pub share: Option<f64>,
}

#[derive(Clone, Copy, Default)]
struct Total {
    launches: u64,
    timed: u64,
    ns: u64,
}

impl Total {
    fn add(&mut self, other: Self) {
        let (launches, timed) = (self.launches + other.launches, self.timed + other.timed);
        *self = Self { launches, timed, ns: self.ns.saturating_add(other.ns) };
    }

    /// With an estimate for the launches that were not timed.
    fn whole_ns(self) -> Option<u64> {
        (self.timed > 0).then(|| (self.ns as f64 * self.launches as f64 / self.timed as f64) as u64)
    }
}

pub struct Ranked {
    pub identity: Identity,
    pub usage: Usage,
    shapes: FxHashMap<Shape, Total>,
}

impl Ranked {
    /// The time of the launches of these sizes, and their mean.
    pub fn time_of(&self, global: &[u64], local: Option<&[u64]>) -> Option<(u64, u64)> {
        let (_, total) =
            self.shapes.iter().find(|(it, _)| (it.global(), it.local()) == (global, local))?;
        Some((total.whole_ns()?, total.ns / total.timed))
    }
}

/// A launch as a capture names it: by its process, its kernel's name and its number.
pub type Launch = (u32, String, u64);

pub struct Ranking {
    /// The one with the most time first.
    pub kernels: Vec<Ranked>,
    /// Of the launches that were asked about.
    pub durations_ns: FxHashMap<Launch, u64>,
}

struct Counter<'a> {
    pid: u32,
    wanted: &'a FxHashSet<Launch>,
    launched: FxHashMap<String, u64>,
    /// By the number of the command.
    pending: FxHashMap<u64, Launch>,
    durations_ns: Vec<(Launch, u64)>,
    totals: FxHashMap<(KernelId, Shape), Total>,
}

impl Observer for Counter<'_> {
    fn leave(&mut self, world: &World, _: &Call, command: Option<&Command>) {
        let Some((number, kernel)) = command.and_then(|it| Some((it.number, it.kernel?))) else {
            return;
        };
        let name = &world.model.catalog.kernels[kernel].name;
        let count = *self.launched.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        let launch = (self.pid, name.clone(), count);
        self.pending.extend(self.wanted.contains(&launch).then_some((number, launch)));
    }

    fn completed(&mut self, _: &World, command: &Command, outcome: Outcome) {
        let (Some(kernel), ns) = (command.kernel, outcome.duration_ns()) else { return };
        self.durations_ns.extend(self.pending.remove(&command.number).zip(ns));
        let has_room =
            self.totals.len() < MAX_SHAPES || self.totals.contains_key(&(kernel, command.shape));
        let shape = if has_room { command.shape } else { Shape::default() };
        let launch = Total { launches: 1, timed: ns.is_some().into(), ns: ns.unwrap_or(0) };
        self.totals.entry((kernel, shape)).or_default().add(launch);
    }
}

impl Ranking {
    pub fn of(trace: &Trace, wanted: &FxHashSet<Launch>) -> Self {
        let processes = trace.each_process(|_, process| {
            let (launched, pending, durations_ns, totals) = Default::default();
            let pid = process.info.pid;
            let mut counter = Counter { pid, wanted, launched, pending, durations_ns, totals };
            let (world, _) = process.walk(&mut counter);
            let kernels = &world.model.catalog.kernels;
            let named = |((kernel, shape), total): ((KernelId, _), _)| {
                (Identity::from(&kernels[kernel]), shape, total)
            };
            (counter.totals.into_iter().map(named).collect::<Vec<_>>(), counter.durations_ns)
        });
        let (mut by_kernel, mut durations_ns) =
            (BTreeMap::<_, FxHashMap<_, Total>>::new(), FxHashMap::default());
        for (totals, durations) in processes.into_iter().flatten() {
            durations_ns.extend(durations);
            for (identity, shape, total) in totals {
                by_kernel.entry(identity).or_default().entry(shape).or_default().add(total);
            }
        }
        let ranked = |(identity, shapes): (_, FxHashMap<_, Total>)| {
            let mut total = Total::default();
            shapes.values().for_each(|&shape| total.add(shape));
            let usage = Usage { launches: total.launches, total_ns: total.whole_ns(), share: None };
            Ranked { identity, usage, shapes }
        };
        let mut kernels: Vec<_> = by_kernel.into_iter().map(ranked).collect();
        let all_ns: f64 =
            kernels.iter().filter_map(|it| it.usage.total_ns).map(|ns| ns as f64).sum();
        for Ranked { usage, .. } in &mut kernels {
            usage.share = usage.total_ns.map(|ns| ns as f64 / all_ns.max(1.0));
        }
        kernels.sort_by_key(|it| Reverse((it.usage.total_ns, it.usage.launches)));
        Self { kernels, durations_ns }
    }

    /// The position of the kernel that a capture is of. The capture's options may have had more
    /// added, and a linked program has no code of its own.
    pub fn find(&self, captured: &Identity) -> Option<usize> {
        let named = self.kernels.iter().map(|it| &it.identity).enumerate();
        let named = named.filter(|(_, it)| it.name == captured.name);
        let options =
            |it: &'_ Identity| it.options.as_deref().unwrap_or_default().trim().to_owned();
        let likeness = |it: &Identity| {
            let shared = options(captured).starts_with(&options(it)).then(|| options(it).len());
            (it.code == captured.code, shared)
        };
        named.rev().max_by_key(|(_, it)| likeness(it)).map(|(position, _)| position)
    }
}
