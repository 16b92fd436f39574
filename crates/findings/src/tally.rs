//! What a rule counts, and what it gives back.

use super::places::Site;
use super::schedule::{Op, Schedule};
use super::{Cited, KernelSource, Severity};
use clscope_model::{DeviceId, KernelId, Name};
use rustc_hash::FxHashMap;
use std::hash::Hash;

/// The repeats of one fault. The call, object and kernel are those of the first.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub first: Site,
    pub object: Option<Name>,
    pub kernel: Option<KernelId>,
    pub count: u64,
    pub bytes: u64,
    pub saving_ns: Option<u64>,
    pub cost_ns: Option<u64>,
}

impl Tally {
    pub fn at(first: Site) -> Self {
        Self { first, ..Self::default() }
    }

    pub fn on(object: Name, first: Site) -> Self {
        Self { object: Some(object), ..Self::at(first) }
    }

    pub fn of(op: &Op) -> Self {
        Self { object: op.object, kernel: op.command.kernel, ..Self::at(op.call) }
    }

    pub fn add_bytes(&mut self, bytes: u64) {
        self.bytes = self.bytes.saturating_add(bytes);
    }

    pub fn add_saving(&mut self, ns: u64) {
        self.saving_ns = Some(self.saving_ns.unwrap_or(0).saturating_add(ns));
    }

    pub fn add_cost(&mut self, ns: u64) {
        self.cost_ns = Some(self.cost_ns.unwrap_or(0).saturating_add(ns));
    }

    /// Adds the repeats and the cost of `other`.
    pub fn absorb(&mut self, mut other: Self) {
        if other.first.start_ns < self.first.start_ns {
            std::mem::swap(self, &mut other);
        }
        self.count += other.count;
        self.add_cost(other.cost_ns.unwrap_or(0));
    }

    pub fn object_name(&self) -> String {
        self.object.map_or("memory".into(), |name| name.to_string())
    }

    pub fn draft(self, severity: Severity, message: String, fix: impl Into<String>) -> Draft {
        Draft {
            tally: self,
            severity,
            message,
            fix: fix.into(),
            detail: None,
            kernel_source: None,
            cited_as: Cited::First,
        }
    }
}

/// Tallies by what makes faults the same, each with whatever else its rule keeps.
pub struct Tallies<K, X = ()>(FxHashMap<K, (Tally, X)>);

impl<K, X> Default for Tallies<K, X> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<K: Hash + Eq> Tallies<K> {
    /// Counts a repeat. `first` describes the fault if it is new.
    pub fn count(&mut self, key: K, first: impl FnOnce() -> Tally) -> &mut Tally {
        &mut self.count_with(key, || (first(), ())).0
    }
}

impl Tallies<(KernelId, DeviceId)> {
    /// Counts each timed launch, with its time as the cost.
    pub fn count_launches(&mut self, schedule: &Schedule) {
        for op in schedule.ops.iter() {
            if let (Some(key), Some(times)) = (op.command.kernel.zip(op.device), op.times()) {
                self.count(key, || Tally::of(op)).add_cost(times.duration_ns());
            }
        }
    }
}

impl<K: Hash + Eq, X> Tallies<K, X> {
    pub fn count_with(&mut self, key: K, first: impl FnOnce() -> (Tally, X)) -> &mut (Tally, X) {
        let entry = self.0.entry(key).or_insert_with(first);
        entry.0.count += 1;
        entry
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get_mut(&mut self, key: &K) -> Option<&mut Tally> {
        self.0.get_mut(key).map(|(tally, _)| tally)
    }

    pub fn more_mut(&mut self, key: &K) -> Option<&mut X> {
        self.0.get_mut(key).map(|(_, more)| more)
    }

    pub fn into_entries(self) -> impl Iterator<Item = (K, Tally, X)> {
        self.0.into_iter().map(|(key, (tally, more))| (key, tally, more))
    }

    pub fn into_tallies(self) -> impl Iterator<Item = (K, Tally)> {
        self.0.into_iter().map(|(key, (tally, _))| (key, tally))
    }

    pub fn drafts(self, mut draft: impl FnMut(K, Tally, X) -> Option<Draft>) -> Vec<Draft> {
        self.0.into_iter().filter_map(|(key, (tally, more))| draft(key, tally, more)).collect()
    }
}

pub struct Draft {
    pub tally: Tally,
    pub severity: Severity,
    pub message: String,
    pub fix: String,
    pub detail: Option<String>,
    pub kernel_source: Option<KernelSource>,
    pub cited_as: Cited,
}
