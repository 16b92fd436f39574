//! Which kernels took the time, and which of their launches are typical.

use super::identity::{Identity, Usage};
use super::profile::Compiled;
use crate::resources::{Request, Resolver, Resources};
use clscope_model::call::Call;
use clscope_model::command::Command;
use clscope_model::walk::{Observer, World};
use clscope_model::{DeviceId, KernelId, Outcome, Shape, Trace};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Launches of further sizes count for their kernel only.
const MAX_SHAPES: usize = 1 << 16;

#[derive(Clone, Copy, Default)]
struct Total {
    launches: u64,
    timed: u64,
    ns: u64,
    /// Of one of the launches.
    request: Request,
}

/// A kernel on the first device that it ran on.
struct OnDevice {
    name: String,
    units: Option<u64>,
    resources: Resources,
}

impl Total {
    fn add(&mut self, other: Self) {
        let (launches, timed) = (self.launches + other.launches, self.timed + other.timed);
        *self =
            Self { launches, timed, ns: self.ns.saturating_add(other.ns), request: other.request };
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
    on_device: Option<OnDevice>,
}

impl Ranked {
    fn with_sizes(&self, global: &[u64], local: Option<&[u64]>) -> Option<&Total> {
        Some(self.shapes.iter().find(|(it, _)| (it.global(), it.local()) == (global, local))?.1)
    }

    pub fn compiled(&self, global: &[u64], local: Option<&[u64]>) -> Option<Compiled> {
        let (OnDevice { name, units, resources }, total) =
            (self.on_device.as_ref()?, self.with_sizes(global, local)?);
        let is_sized = resources.group_size(total.request).is_some();
        let theory = resources.estimate(total.request).filter(|_| is_sized).map(|it| it.occupancy);
        Some(Compiled {
            device: name.clone(),
            units: *units,
            registers: resources.registers,
            wave_size: resources.wave_size,
            spill_bytes: resources.spill_bytes,
            local_bytes: resources.group_local_bytes(total.request),
            occupancy: theory.as_ref().map(|it| it.occupancy).or(resources.driver_occupancy),
            groups_per_unit: theory.as_ref().map(|it| it.groups_per_unit),
            limited_by: theory.map(|it| it.limited_by).unwrap_or_default(),
        })
    }

    /// The time of the launches of these sizes, and their mean.
    pub fn time_of(&self, global: &[u64], local: Option<&[u64]>) -> Option<(u64, u64)> {
        let total = self.with_sizes(global, local)?;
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
    devices: FxHashMap<KernelId, Option<DeviceId>>,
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

    fn completed(&mut self, world: &World, command: &Command, outcome: Outcome) {
        let (Some(kernel), ns) = (command.kernel, outcome.duration_ns()) else { return };
        self.durations_ns.extend(self.pending.remove(&command.number).zip(ns));
        let has_room =
            self.totals.len() < MAX_SHAPES || self.totals.contains_key(&(kernel, command.shape));
        let shape = if has_room { command.shape } else { Shape::default() };
        let request = Request::new(&command.shape, command.local_arguments);
        let launch =
            Total { launches: 1, timed: ns.is_some().into(), ns: ns.unwrap_or(0), request };
        self.devices.entry(kernel).or_insert_with(|| command.device(&world.model));
        self.totals.entry((kernel, shape)).or_default().add(launch);
    }
}

impl Ranking {
    pub fn of(trace: &Trace, wanted: &FxHashSet<Launch>) -> Self {
        let processes = trace.each_process(|_, process| {
            let (launched, pending, durations_ns, totals, devices) = Default::default();
            let pid = process.info.pid;
            let mut counter =
                Counter { pid, wanted, launched, pending, durations_ns, totals, devices };
            let (world, _) = process.walk(&mut counter);
            let (catalog, resolver) = (&world.model.catalog, Resolver::new(trace));
            let kernels = &catalog.kernels;
            let placed = counter.devices.into_iter().filter_map(|(kernel, device)| {
                let (resources, device) =
                    (resolver.of(catalog, kernel, device?), &catalog.devices[device?]);
                let (name, units) = (device.name.clone()?, catalog.group_units(device));
                Some((Identity::from(&kernels[kernel]), OnDevice { name, units, resources }))
            });
            let named = |((kernel, shape), total): ((KernelId, _), _)| {
                (Identity::from(&kernels[kernel]), shape, total)
            };
            (
                Vec::from_iter(counter.totals.into_iter().map(named)),
                counter.durations_ns,
                Vec::from_iter(placed),
            )
        });
        let (mut by_kernel, mut durations_ns) =
            (BTreeMap::<_, FxHashMap<_, Total>>::new(), FxHashMap::default());
        let mut on_devices = BTreeMap::new();
        for (totals, durations, placed) in processes.into_iter().flatten() {
            on_devices.extend(placed);
            durations_ns.extend(durations);
            for (identity, shape, total) in totals {
                by_kernel.entry(identity).or_default().entry(shape).or_default().add(total);
            }
        }
        let ranked = |(identity, shapes): (_, FxHashMap<_, Total>)| {
            let mut total = Total::default();
            shapes.values().for_each(|&shape| total.add(shape));
            let usage = Usage { launches: total.launches, total_ns: total.whole_ns(), share: None };
            Ranked { on_device: on_devices.remove(&identity), identity, usage, shapes }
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
