//! Sums each kernel's launches by all that decides their occupancy.

use super::{Estimate, Request, Resolver, Resources};
use clscope_model::command::Command;
use clscope_model::{Catalog, Kernel, KernelId, Outcome, QueueId};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A process's further kinds of launch are left out, and so are a kernel's on one device.
const MAX_KINDS: usize = 1 << 16;
const MAX_GROUPS: usize = 64;

/// A kernel on one device, or on several that are alike.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct KernelOnDevice {
    /// Its name.
    pub device: Option<String>,
    #[serde(flatten)]
    pub resources: Resources,
    /// The one with the most time first.
    pub launches: Vec<LaunchGroup>,
}

/// The launches with one group size and one amount of local memory.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct LaunchGroup {
    /// `None` where the driver chose.
    pub group_size: Option<u64>,
    pub local_bytes: Option<u64>,
    pub count: u64,
    /// Of the timed ones.
    pub total_ns: Option<u64>,
    pub theoretical: Option<Estimate>,
    /// Where the driver chose the group's size: with the best that it could have chosen.
    pub at_best: Option<Estimate>,
}

impl LaunchGroup {
    pub fn estimate(&self) -> Option<&Estimate> {
        self.theoretical.as_ref().or(self.at_best.as_ref())
    }
}

impl KernelOnDevice {
    /// That of the launches with the most time.
    pub fn occupancy(&self) -> Option<f64> {
        let modelled = || Some(self.launches.first()?.theoretical.as_ref()?.occupancy.occupancy);
        modelled().or(self.resources.driver_occupancy)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Sum {
    total_ns: Option<u64>,
    count: u64,
}

impl Sum {
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.total_ns = self.total_ns.into_iter().chain(other.total_ns).reduce(u64::saturating_add);
    }
}

type Sums = BTreeMap<Request, Sum>;

struct Placed {
    device: Option<String>,
    resources: Resources,
    sums: Sums,
}

#[derive(Default)]
pub(crate) struct LaunchTotals {
    /// A command buffer's launches have no request.
    launches: FxHashMap<(KernelId, QueueId, Option<Request>), Sum>,
    resolved: FxHashMap<Kernel, Vec<Placed>>,
}

impl LaunchTotals {
    #[inline]
    pub fn add(&mut self, command: &Command, outcome: Outcome) {
        let Some(queue) = command.queue else { return };
        let own = |kernel| (kernel, Some(Request::new(&command.shape, command.local_arguments)));
        let batched = command.batched.iter().map(|&kernel| (kernel, None));
        for (kernel, request) in command.kernel.map(own).into_iter().chain(batched) {
            let sum = Sum { count: 1, total_ns: outcome.duration_ns() };
            let (key, has_room) = ((kernel, queue, request), self.launches.len() < MAX_KINDS);
            match self.launches.get_mut(&key) {
                Some(known) => known.add(sum),
                None if has_room => _ = self.launches.insert(key, sum),
                None => {}
            }
        }
    }

    /// Turns one process's positions into what processes share.
    pub fn resolve(&mut self, resolver: &Resolver, catalog: &Catalog) {
        let mut by_device = BTreeMap::<_, Sums>::new();
        for ((kernel, queue, request), sum) in std::mem::take(&mut self.launches) {
            let Some(device) = catalog.queues[queue].device_index else { continue };
            let sums = by_device.entry((kernel, device)).or_default();
            request.into_iter().for_each(|request| sums.entry(request).or_default().add(sum));
        }
        for ((kernel, device), sums) in by_device {
            let resources = resolver.of(catalog, kernel, device);
            let placed = Placed { device: catalog.devices[device].name.clone(), resources, sums };
            self.place(&catalog.kernels[kernel], placed);
        }
    }

    fn place(&mut self, kernel: &Kernel, new: Placed) {
        let known = self.resolved.entry(kernel.clone()).or_default();
        match known
            .iter_mut()
            .find(|old| (&old.device, &old.resources) == (&new.device, &new.resources))
        {
            Some(old) => new
                .sums
                .into_iter()
                .for_each(|(key, sum)| old.sums.entry(key).or_default().add(sum)),
            None => known.push(new),
        }
    }

    pub fn merge(&mut self, other: Self) {
        for (kernel, all) in other.resolved {
            all.into_iter().for_each(|placed| self.place(&kernel, placed));
        }
    }

    pub fn of(&self, kernel: &Kernel) -> Vec<KernelOnDevice> {
        let mut all: Vec<_> = self.resolved.get(kernel).into_iter().flatten().collect();
        all.sort_by_cached_key(|placed| {
            let mut whole = Sum::default();
            placed.sums.values().for_each(|&sum| whole.add(sum));
            Reverse(whole)
        });
        all.into_iter().map(Placed::summary).collect()
    }
}

impl Placed {
    fn summary(&self) -> KernelOnDevice {
        let resources = &self.resources;
        let mut groups = BTreeMap::new();
        for (&request, &sum) in &self.sums {
            let key = (resources.group_size(request), resources.group_local_bytes(request));
            groups.entry(key).or_insert((request, Sum::default())).1.add(sum);
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|&(_, (_, sum))| Reverse(sum));
        let launches = groups.into_iter().take(MAX_GROUPS).map(|(key, (request, sum))| {
            let ((group_size, local_bytes), Sum { count, total_ns }) = (key, sum);
            let (theoretical, at_best) = match resources.estimate(request) {
                estimate if group_size.is_some() => (estimate, None),
                estimate => (None, estimate),
            };
            LaunchGroup { group_size, local_bytes, count, total_ns, theoretical, at_best }
        });
        KernelOnDevice {
            device: self.device.clone(),
            resources: resources.clone(),
            launches: launches.collect(),
        }
    }
}
