//! The counts and totals that add up across processes.

use super::kernels::{KernelSummary, Launches};
use crate::command::Command;
use crate::model::Kernel;
use crate::{Direction, Fate, Status};
use clscope_api::Work;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default, Serialize)]
pub struct CallSummary {
    pub name: String,
    pub count: u64,
    pub errors: u64,
    pub total_ns: u64,
    /// It neither compiles, transfers nor waits.
    #[serde(skip)]
    pub is_plain: bool,
}

#[derive(Debug, Serialize)]
pub struct ErrorSummary {
    pub name: String,
    /// `None` for a function that only returns null.
    pub status: Option<Status>,
    /// The call succeeded, and its command then failed.
    pub in_command: bool,
    pub count: u64,
    /// Under `--stacks`, where it came from: the most frequent first.
    pub sites: Vec<crate::stacks::Frame>,
}

#[derive(Debug, Serialize)]
pub struct UnfinishedSummary {
    pub name: String,
    pub kernel: Option<String>,
    pub count: u64,
}

/// Commands of one kind. The time and the bandwidth are those of the timed ones.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Totals {
    pub count: u64,
    pub timed: u64,
    pub bytes: Option<u64>,
    pub total_ns: Option<u64>,
    pub timed_bytes: Option<u64>,
}

impl Totals {
    fn add(&mut self, other: Self) {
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

    pub fn bytes_per_second(&self) -> Option<f64> {
        Some(self.timed_bytes? as f64 * 1e9 / self.total_ns.filter(|&ns| ns > 0)? as f64)
    }
}

#[derive(Debug, Serialize)]
pub struct TransferSummary {
    pub direction: Direction,
    #[serde(flatten)]
    pub totals: Totals,
}

/// Commands that are neither launches nor copies to, from or on a device.
#[derive(Debug, Serialize)]
pub struct CommandSummary {
    pub kind: &'static str,
    #[serde(skip)]
    pub moves_data: bool,
    #[serde(flatten)]
    pub totals: Totals,
}

fn kind(work: Work) -> &'static str {
    match work {
        Work::Native => "native_kernel",
        Work::Batch => "command_buffer",
        Work::Memcpy => "host_to_host",
        Work::Fill => "fill",
        Work::Map => "map",
        Work::Unmap => "unmap",
        Work::Migrate => "migrate",
        Work::Marker => "marker",
        Work::Barrier => "barrier",
        Work::Free => "free",
        Work::Kernel | Work::Read | Work::Write | Work::Copy | Work::Other => "other",
    }
}

/// How many commands met each [`Fate`].
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Fates {
    pub count: u64,
    pub timed: u64,
    pub no_true_times: u64,
    pub failed: u64,
    pub unfinished: u64,
    pub not_sampled: u64,
    pub not_timeable: u64,
}

impl Fates {
    fn add(&mut self, fate: Fate) {
        self.count += 1;
        *match fate {
            Fate::Timed(_) => &mut self.timed,
            Fate::NoTrueTimes => &mut self.no_true_times,
            Fate::Failed(_) => &mut self.failed,
            Fate::Unfinished => &mut self.unfinished,
            Fate::NotSampled => &mut self.not_sampled,
            Fate::NotTimeable => &mut self.not_timeable,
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
    }
}

#[derive(Default)]
pub struct Tables {
    calls: BTreeMap<String, CallSummary>,
    pub errors: BTreeMap<(String, Option<Status>, bool), u64>,
    /// Processes that run the same code share a row.
    pub kernels: FxHashMap<Kernel, Launches>,
    pub resources: crate::resources::Tally,
    transfers: BTreeMap<Direction, Totals>,
    others: BTreeMap<Work, Totals>,
    unfinished: BTreeMap<(String, Option<String>), u64>,
    pub markers: super::ranges::Markers,
    pub scope: super::scope::Settings,
    pub fates: Fates,
    pub untraced: BTreeSet<String>,
}

fn sorted_by<T, K: Ord>(rows: impl Iterator<Item = T>, cost: impl Fn(&T) -> K) -> Vec<T> {
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|row| Reverse(cost(row)));
    rows
}

impl Tables {
    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub fn add_calls(&mut self, calls: CallSummary) {
        let row = self.calls.entry(calls.name.clone()).or_default();
        (row.name, row.is_plain) = (calls.name, calls.is_plain);
        row.count += calls.count;
        row.errors += calls.errors;
        row.total_ns = row.total_ns.saturating_add(calls.total_ns);
    }

    pub fn add_command(
        &mut self,
        command: &Command,
        fate: Fate,
        function: &str,
        kernel: Option<&Kernel>,
    ) {
        self.fates.add(fate);
        self.resources.add(command, fate);
        match fate {
            Fate::Failed(status) => {
                *self.errors.entry((function.into(), Some(status), true)).or_default() += 1
            }
            Fate::Unfinished => {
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
        let total_ns = fate.times().map(|times| times.duration_ns());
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
        other
            .errors
            .into_iter()
            .for_each(|(key, count)| *self.errors.entry(key).or_default() += count);
        other
            .kernels
            .into_iter()
            .for_each(|(key, launches)| self.kernels.entry(key).or_default().merge(&launches));
        other
            .transfers
            .into_iter()
            .for_each(|(key, totals)| self.transfers.entry(key).or_default().add(totals));
        other
            .others
            .into_iter()
            .for_each(|(key, totals)| self.others.entry(key).or_default().add(totals));
        other
            .unfinished
            .into_iter()
            .for_each(|(key, count)| *self.unfinished.entry(key).or_default() += count);
        self.resources.merge(other.resources);
        self.markers.merge(other.markers);
        self.scope.merge(other.scope);
        self.fates.merge(other.fates);
        self.untraced.extend(other.untraced);
    }

    pub fn calls(&self) -> Vec<CallSummary> {
        sorted_by(self.calls.values().cloned(), |row| row.total_ns)
    }

    pub fn errors(&self) -> Vec<ErrorSummary> {
        let rows = self.errors.iter().map(|((name, status, in_command), &count)| ErrorSummary {
            name: name.clone(),
            status: *status,
            in_command: *in_command,
            count,
            sites: Vec::new(),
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
            kind: kind(work),
            moves_data: work.moves_data(),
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
