//! The ranks of a parallel job: what each did, how evenly, and how well their clocks agree.

use super::observer::Digest;
use super::{HostTime, Totals};
use clscope_trace::ProcessInfo;
use serde::Serialize;
use std::collections::BTreeMap;
use std::ops::Range;

/// One rank, with all its processes.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RankSummary {
    pub rank: u32,
    pub host: String,
    pub processes: u64,
    pub wall_ns: u64,
    pub calls: u64,
    pub launches: u64,
    /// Device time. `None` if there was such work and none of it was timed.
    pub kernel_ns: Option<u64>,
    pub transfer_ns: Option<u64>,
    /// The host's time in waits and blocking transfers.
    pub waiting_ns: u64,
}

/// How one figure varies between the ranks.
#[derive(Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "RankSpread"))]
pub struct Spread {
    pub min_ns: u64,
    pub median_ns: u64,
    pub mean_ns: u64,
    pub max_ns: u64,
    pub min_rank: u32,
    pub max_rank: u32,
    /// 1 where all are even.
    pub max_over_mean: f64,
}

impl Spread {
    /// `None` unless every rank's figure is known.
    fn of(figures: impl Iterator<Item = (Option<u64>, u32)>) -> Option<Self> {
        let mut sorted: Vec<_> =
            figures.map(|(ns, rank)| Some((ns?, rank))).collect::<Option<_>>()?;
        sorted.sort_unstable();
        let (&(min_ns, min_rank), &(max_ns, max_rank)) = sorted.first().zip(sorted.last())?;
        let (count, total) =
            (sorted.len(), sorted.iter().map(|&(ns, _)| u128::from(ns)).sum::<u128>());
        Some(Self {
            min_ns,
            median_ns: clscope_model::statistics::quantile(count as u64, 0.5, |rank| {
                sorted[rank as usize].0
            })?,
            mean_ns: (total / count as u128) as u64,
            max_ns,
            min_rank,
            max_rank,
            max_over_mean: if total == 0 {
                1.0
            } else {
                max_ns as f64 * count as f64 / total as f64
            },
        })
    }
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Imbalance {
    pub wall: Option<Spread>,
    pub kernel: Option<Spread>,
    pub transfer: Option<Spread>,
    pub waiting: Option<Spread>,
}

impl Imbalance {
    /// `None` with fewer than two ranks.
    pub(super) fn of(ranks: &[RankSummary]) -> Option<Self> {
        let spread = |figure: fn(&RankSummary) -> Option<u64>| {
            Spread::of(ranks.iter().map(|rank| (figure(rank), rank.rank)))
        };
        (ranks.len() > 1).then(|| Self {
            wall: spread(|rank| Some(rank.wall_ns)),
            kernel: spread(|rank| rank.kernel_ns),
            transfer: spread(|rank| rank.transfer_ns),
            waiting: spread(|rank| Some(rank.waiting_ns)),
        })
    }
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct HostClock {
    pub host: String,
    /// What to add to this host's times to get the time since the Unix epoch.
    pub epoch_offset_ns: Option<u64>,
    /// How far that may be from true time, by the kernel's account when the processes began.
    pub max_error_ns: Option<u64>,
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Clocks {
    /// The most by which two hosts disagree once their offsets are added; 0 for one host.
    pub alignment_ns: Option<u64>,
    pub hosts: Vec<HostClock>,
}

impl Clocks {
    pub(super) fn of<'a>(processes: impl Iterator<Item = &'a ProcessInfo>) -> Self {
        let mut by_host = BTreeMap::<_, Vec<_>>::new();
        for info in processes {
            // A process whose header is lost has no offset.
            by_host
                .entry(&info.host)
                .or_default()
                .extend((info.epoch_offset_ns != 0).then_some(info));
        }
        let clock = |(host, processes): (&String, Vec<&ProcessInfo>)| {
            let epoch_offset_ns = processes.first().map(|info| info.epoch_offset_ns);
            // Offsets differ if the clock was set in between, and the first is then that much off.
            let errors = processes.iter().map(|info| {
                Some(
                    info.clock_error_ns?
                        .saturating_add(info.epoch_offset_ns.abs_diff(epoch_offset_ns?)),
                )
            });
            let max_error_ns = errors.reduce(|a, b| a.zip(b).map(|(a, b)| a.max(b))).flatten();
            HostClock { host: host.clone(), epoch_offset_ns, max_error_ns }
        };
        let hosts: Vec<_> = by_host.into_iter().map(clock).collect();
        let errors: Option<Vec<_>> = hosts.iter().map(|host| host.max_error_ns).collect();
        let worst_pair = |mut errors: Vec<u64>| {
            errors.sort_unstable();
            errors.into_iter().rev().take(2).fold(0, u64::saturating_add)
        };
        Self { alignment_ns: if hosts.len() > 1 { errors.map(worst_pair) } else { Some(0) }, hosts }
    }
}

#[derive(Default)]
struct Sums {
    /// By host, since hosts' clocks are unrelated.
    spans: BTreeMap<String, Range<u64>>,
    processes: u64,
    calls: u64,
    kernels: Totals,
    transfers: Totals,
    waiting_ns: u64,
}

#[derive(Default)]
pub struct Ranks(BTreeMap<u32, Sums>);

impl Ranks {
    pub fn add(&mut self, digest: &Digest, life: Range<u64>, time: &HostTime) {
        let Some(rank) = digest.info.rank else { return };
        let sums = self.0.entry(rank).or_default();
        let span = sums.spans.entry(digest.info.host.clone()).or_insert(life.clone());
        *span = span.start.min(life.start)..span.end.max(life.end);
        sums.processes += 1;
        sums.calls += digest.calls;
        for launches in digest.tables.kernels.values() {
            let (count, total_ns) = (launches.time.commands, launches.time.total_ns());
            sums.kernels.add(Totals { count, total_ns, ..Totals::default() });
        }
        for row in digest.tables.transfers() {
            sums.transfers.add(row.totals);
        }
        let waits = [time.waiting_for_kernels_ns, time.transferring_ns, time.waiting_unknown_ns];
        sums.waiting_ns = waits.into_iter().fold(sums.waiting_ns, u64::saturating_add);
    }

    pub fn finish(self) -> Vec<RankSummary> {
        let row = |(rank, sums): (u32, Sums)| RankSummary {
            rank,
            wall_ns: sums.spans.values().map(|span| span.end - span.start).max().unwrap_or(0),
            host: sums.spans.into_keys().next().unwrap_or_default(),
            processes: sums.processes,
            calls: sums.calls,
            launches: sums.kernels.count,
            kernel_ns: sums.kernels.known_ns(),
            transfer_ns: sums.transfers.known_ns(),
            waiting_ns: sums.waiting_ns,
        };
        self.0.into_iter().map(row).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn alignment(processes: &[(&str, u64, Option<u64>)]) -> Option<u64> {
        let info = |&(host, epoch_offset_ns, clock_error_ns): &(&str, _, _)| ProcessInfo {
            host: host.into(),
            epoch_offset_ns,
            clock_error_ns,
            ..ProcessInfo::default()
        };
        Clocks::of(processes.iter().map(info).collect::<Vec<_>>().iter()).alignment_ns
    }

    #[test]
    fn alignment_is_that_of_the_worst_two_hosts_or_unknown() {
        assert_eq!(alignment(&[("a", 5, None), ("a", 5, None)]), Some(0));
        assert_eq!(
            alignment(&[("a", 5, Some(10)), ("b", 9, Some(300)), ("c", 7, Some(20))]),
            Some(320)
        );
        assert_eq!(alignment(&[("a", 5, Some(10)), ("b", 9, None)]), None);
        assert_eq!(alignment(&[("a", 5, Some(10)), ("b", 0, Some(1))]), None);
        assert_eq!(
            alignment(&[("a", 5, Some(1)), ("a", 1005, Some(1)), ("b", 9, Some(1))]),
            Some(1002)
        );
    }

    #[test]
    fn a_spread_needs_every_rank() {
        let spread = |figures: &[Option<u64>]| Spread::of(figures.iter().copied().zip(0..));
        let expected = Spread {
            min_ns: 10,
            median_ns: 25,
            mean_ns: 40,
            max_ns: 100,
            min_rank: 3,
            max_rank: 1,
            max_over_mean: 2.5,
        };
        assert_eq!(spread(&[20, 100, 30, 10].map(Some)), Some(expected));
        assert_eq!(spread(&[Some(0), Some(0)]).unwrap().max_over_mean, 1.0);
        assert_eq!(spread(&[Some(20), None]), None);
    }
}
