//! The counts and totals that add up across processes.

use super::kernels::{KernelSummary, Launches};
use clscope_api::Work;
use clscope_model::command::{self, Command};
use clscope_model::{Direction, Kernel, Outcome, Status};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CallSummary {
    pub name: String,
    pub count: u64,
    pub errors: u64,
    pub total_ns: u64,
    /// It neither compiles, transfers nor waits.
    #[serde(skip)]
    pub is_plain: bool,
    #[serde(skip)]
    pub compiling_ns: u64,
}

/// What makes errors the same. The fields are those of [`ErrorSummary`].
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Failure {
    pub name: String,
    pub status: Option<Status>,
    pub in_command: bool,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ErrorSummary {
    pub name: String,
    /// `None` for a function that only returns null.
    pub status: Option<Status>,
    /// The call succeeded, and its command then failed.
    pub in_command: bool,
    pub count: u64,
    /// Under `--stacks`, where it came from: the most frequent first.
    pub sites: Vec<clscope_model::stacks::Frame>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct UnfinishedSummary {
    pub name: String,
    pub kernel: Option<String>,
    pub count: u64,
}

/// Commands of one kind. The time and the bandwidth are those of the timed ones.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Totals {
    pub count: u64,
    pub timed: u64,
    pub bytes: Option<u64>,
    pub total_ns: Option<u64>,
    pub timed_bytes: Option<u64>,
}

impl Totals {
    pub(super) fn add(&mut self, other: Self) {
        let sum =
            |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).reduce(u64::saturating_add);
        *self = Self {
            count: self.count + other.count,
            timed: self.timed + other.timed,
            bytes: sum(self.bytes, other.bytes),
            total_ns: sum(self.total_ns, other.total_ns),
            timed_bytes: sum(self.timed_bytes, other.timed_bytes),
        };
    }

    /// The time of them all: 0 for no commands, and unknown if none was timed.
    pub(super) fn known_ns(&self) -> Option<u64> {
        if self.count == 0 { Some(0) } else { self.total_ns }
    }

    pub fn bytes_per_second(&self) -> Option<f64> {
        Some(self.timed_bytes? as f64 * 1e9 / self.total_ns.filter(|&ns| ns > 0)? as f64)
    }
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct TransferSummary {
    pub direction: Direction,
    #[serde(flatten)]
    pub totals: Totals,
}

/// Commands that are neither launches nor copies to, from or on a device.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CommandSummary {
    pub kind: &'static str,
    #[serde(skip)]
    pub work: Work,
    /// A map or a migration may copy nothing, so it has no bandwidth.
    pub has_bandwidth: bool,
    #[serde(flatten)]
    pub totals: Totals,
}

/// The `kind` of a [`CommandSummary`]. A copy between pointers that has no direction touches no device.
pub(crate) fn other_kind(work: Work) -> &'static str {
    if work == Work::Memcpy { "host_to_host" } else { command::kind(work) }
}

/// How many commands had each [`Outcome`].
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Outcomes {
    pub count: u64,
    pub timed: u64,
    pub no_true_times: u64,
    pub failed: u64,
    pub unfinished: u64,
    pub not_sampled: u64,
    pub not_timeable: u64,
    /// Some have no true times because the driver gave them those of their whole batch.
    #[serde(skip)]
    pub has_batch_times: bool,
}

impl Outcomes {
    fn add(&mut self, outcome: Outcome) {
        self.count += 1;
        *match outcome {
            Outcome::Timed(_) => &mut self.timed,
            Outcome::NoTrueTimes => &mut self.no_true_times,
            Outcome::Failed(_) => &mut self.failed,
            Outcome::Unfinished => &mut self.unfinished,
            Outcome::NotSampled => &mut self.not_sampled,
            Outcome::NotTimeable => &mut self.not_timeable,
        } += 1;
    }

    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.timed += other.timed;
        self.no_true_times += other.no_true_times;
        self.failed += other.failed;
        self.unfinished += other.unfinished;
        self.not_sampled += other.not_sampled;
        self.not_timeable += other.not_timeable;
        self.has_batch_times |= other.has_batch_times;
    }
}

#[derive(Default)]
pub struct Tables {
    calls: BTreeMap<String, CallSummary>,
    errors: BTreeMap<Failure, u64>,
    /// Processes that run the same code share a row.
    pub kernels: FxHashMap<Kernel, Launches>,
    pub resources: crate::resources::LaunchTotals,
    transfers: BTreeMap<Direction, Totals>,
    others: BTreeMap<Work, Totals>,
    unfinished: BTreeMap<(String, Option<String>), u64>,
    pub markers: super::ranges::Markers,
    pub scope: super::scope::Settings,
    pub outcomes: Outcomes,
    pub untraced: BTreeSet<String>,
}

pub fn merge<K: Ord, V: Default>(
    into: &mut BTreeMap<K, V>,
    from: BTreeMap<K, V>,
    add: impl Fn(&mut V, V),
) {
    from.into_iter().for_each(|(key, value)| add(into.entry(key).or_default(), value));
}

/// The dearest first.
pub fn sorted_by<T, K: Ord>(rows: impl Iterator<Item = T>, cost: impl Fn(&T) -> K) -> Vec<T> {
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|row| Reverse(cost(row)));
    rows
}

impl Tables {
    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    /// Whether every call, if there is any, asked for platforms and was told that there are none.
    pub fn has_only_found_no_platform(&self) -> bool {
        let status = Some(Status(clscope_api::cl::CL_PLATFORM_NOT_FOUND_KHR));
        self.calls.values().all(|calls| calls.errors == calls.count)
            && self.errors.keys().all(|failure| failure.status == status)
    }

    pub fn add_calls(&mut self, calls: CallSummary) {
        let row = self.calls.entry(calls.name.clone()).or_default();
        (row.name, row.is_plain) = (calls.name, calls.is_plain);
        row.count += calls.count;
        row.errors += calls.errors;
        row.compiling_ns = row.compiling_ns.saturating_add(calls.compiling_ns);
        row.total_ns = row.total_ns.saturating_add(calls.total_ns);
    }

    pub fn add_failure(&mut self, failure: Failure) {
        *self.errors.entry(failure).or_default() += 1;
    }

    pub fn add_command(
        &mut self,
        command: &Command,
        outcome: Outcome,
        function: &str,
        kernel: Option<&Kernel>,
    ) {
        self.outcomes.add(outcome);
        self.resources.add(command, outcome);
        match outcome {
            Outcome::Failed(status) => self.add_failure(Failure {
                name: function.into(),
                status: Some(status),
                in_command: true,
            }),
            Outcome::Unfinished => {
                *self
                    .unfinished
                    .entry((function.into(), kernel.map(|kernel| kernel.name.clone())))
                    .or_default() += 1;
            }
            _ => {}
        }
        let row = match command.direction {
            _ if command.work == Work::Kernel => return,
            Some(direction) => self.transfers.entry(direction).or_default(),
            None => self.others.entry(command.work).or_default(),
        };
        let total_ns = outcome.duration_ns();
        let timed_bytes = total_ns.and(command.bytes);
        row.add(Totals {
            count: 1,
            timed: total_ns.is_some().into(),
            bytes: command.bytes,
            total_ns,
            timed_bytes,
        });
    }

    pub fn merge(&mut self, other: Self) {
        other.calls.into_values().for_each(|calls| self.add_calls(calls));
        for (kernel, launches) in other.kernels {
            self.kernels.entry(kernel).or_default().merge(&launches);
        }
        merge(&mut self.errors, other.errors, u64::add_assign);
        merge(&mut self.transfers, other.transfers, Totals::add);
        merge(&mut self.others, other.others, Totals::add);
        merge(&mut self.unfinished, other.unfinished, u64::add_assign);
        self.resources.merge(other.resources);
        self.markers.merge(other.markers);
        self.scope.merge(other.scope);
        self.outcomes.merge(other.outcomes);
        self.untraced.extend(other.untraced);
    }

    pub fn calls(&self) -> Vec<CallSummary> {
        sorted_by(self.calls.values().cloned(), |row| row.total_ns)
    }

    pub fn errors(
        &self,
        sites_of: impl Fn(&Failure) -> Vec<clscope_model::stacks::Frame>,
    ) -> Vec<ErrorSummary> {
        let rows = self.errors.iter().map(|(failure, &count)| ErrorSummary {
            name: failure.name.clone(),
            status: failure.status,
            in_command: failure.in_command,
            count,
            sites: sites_of(failure),
        });
        sorted_by(rows, |row| row.count)
    }

    pub fn kernels(&self) -> Vec<KernelSummary> {
        let rows = self
            .kernels
            .iter()
            .map(|(kernel, launches)| launches.summary(kernel, self.resources.of(kernel)));
        sorted_by(rows, |row| {
            (row.total_ns, row.count, Reverse((row.program, row.name.clone(), row.options.clone())))
        })
    }

    pub fn transfers(&self) -> Vec<TransferSummary> {
        let rows = self
            .transfers
            .iter()
            .map(|(&direction, &totals)| TransferSummary { direction, totals });
        sorted_by(rows, |row| (row.totals.total_ns, row.totals.bytes))
    }

    pub fn other_commands(&self) -> Vec<CommandSummary> {
        let row = |(&work, &totals): (&Work, _)| CommandSummary {
            kind: other_kind(work),
            has_bandwidth: matches!(work, Work::Fill | Work::Memcpy),
            work,
            totals,
        };
        sorted_by(self.others.iter().map(row), |row| row.totals.total_ns)
    }

    pub fn unfinished(&self) -> Vec<UnfinishedSummary> {
        let rows = self.unfinished.iter().map(|((name, kernel), &count)| UnfinishedSummary {
            name: name.clone(),
            kernel: kernel.clone(),
            count,
        });
        sorted_by(rows, |row| row.count)
    }
}
