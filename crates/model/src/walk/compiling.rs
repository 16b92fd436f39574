//! Finds the time that a driver spends compiling inside the times of launches.

use crate::call::Call;
use crate::command::Command;
use crate::{Catalog, Times};
use borsh::{BorshDeserialize, BorshSerialize};
use clscope_api::{Quirk, work_items};
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::collections::VecDeque;
use std::hash::BuildHasher;

/// No compiler is quicker. Loading a kernel from the driver's cache is.
const LEAST_NS: u64 = 5_000_000;
const MAX_QUERIES: usize = 64;
const MAX_VARIANTS: usize = 1 << 16;
/// PoCL compiles a kernel differently for ranges below this size.
const SMALL_RANGE: u64 = 65_535;

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub(super) struct Compiling {
    /// The starts and ends of the latest long calls that asked for binaries. One in progress has no end.
    queries: VecDeque<(u64, u64)>,
    /// Hashes of the kernels and sizes that have been launched, and the latest of them.
    variants: FxHashSet<u64>,
    latest: u64,
    /// The latest end of a command.
    busy_until_ns: u64,
}

impl Compiling {
    #[cold]
    pub fn query(&mut self, call: &Call) {
        let start_ns = call.raw.start_ns();
        self.queries.retain(|&query| query != (start_ns, u64::MAX));
        if call.duration_ns().is_none_or(|ns| ns >= LEAST_NS) {
            self.queries.drain(..self.queries.len().saturating_sub(MAX_QUERIES));
            self.queries.push_back((start_ns, call.end_ns.unwrap_or(u64::MAX)));
        }
    }

    #[inline(always)]
    pub fn correct(&mut self, catalog: &Catalog, command: &Command, times: &mut Times) {
        let free_ns = times.submit_ns.max(self.busy_until_ns);
        self.busy_until_ns = self.busy_until_ns.max(times.end_ns);
        let Some(kernel) = command.kernel else { return };
        let (global, local) = (command.shape.global(), command.shape.local());
        let variant = FxBuildHasher.hash_one((
            kernel,
            local.unwrap_or(global),
            work_items(global) < SMALL_RANGE,
        ));
        let is_first = std::mem::replace(&mut self.latest, variant) != variant
            && self.variants.len() < MAX_VARIANTS
            && self.variants.insert(variant);
        if is_first && times.end_ns.saturating_sub(free_ns) >= LEAST_NS {
            self.first_launch(catalog, command, times, free_ns);
        }
    }

    #[cold]
    fn first_launch(&self, catalog: &Catalog, command: &Command, times: &mut Times, free_ns: u64) {
        let device = command.queue.and_then(|queue| catalog.queues[queue].device_index);
        if !device
            .is_some_and(|it| catalog.has_quirk(&catalog.devices[it], Quirk::CompilesAtLaunch))
        {
            return;
        }
        let (start_ns, end_ns, ns) = (times.start_ns, times.end_ns, times.duration_ns());
        let covers = |&(from_ns, to_ns): &(u64, u64)| {
            to_ns.min(end_ns).saturating_sub(from_ns.max(start_ns)) >= ns / 10 * 9
        };
        if ns >= LEAST_NS && self.queries.iter().any(covers) {
            (times.start_ns, times.was_held) = (end_ns, true);
        }
        times.compile_ns =
            Some(times.start_ns.saturating_sub(free_ns)).filter(|&ns| ns >= LEAST_NS).unwrap_or(0);
    }
}
