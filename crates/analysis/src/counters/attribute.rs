//! Gives each sample to the one kernel that ran in it, or to none.
//!
//! A sample is of the whole device, so one that two kernels share is not split between them: that
//! would assume what the counters are there to find out.

use super::align::{Cover, busy_ns};
use super::work::{Span, What};
use clscope_trace::samples::{Counter, Header, Kind, Samples, Source, Unit, name};
use rustc_hash::FxHashMap;
use std::hash::Hash;

/// A command this near to a sample may have been in it.
const GUARD_NS: u64 = 3_000;
/// A launch's times may take in this much in which no compute unit works.
const LAUNCHING_NS: u64 = 30_000;
/// The hundredths of a sample that a kernel must fill, where the source also counts without it.
const FILLED: u64 = 90;

/// What became of the time of a kernel, or of a launch, that was sampled.
#[derive(Clone, Copy, Debug, Default)]
pub struct Coverage {
    /// In samples that were its alone.
    pub measured_ns: u64,
    /// In samples in which it ran at the same time as another command.
    pub overlapped_ns: u64,
    /// In samples that it was too short to have to itself.
    pub crowded_ns: u64,
    /// In samples that show other work than the trace's.
    pub foreign_ns: u64,
    /// The part of the measured time with a transfer beside it.
    pub beside_transfers_ns: u64,
}

impl Coverage {
    pub fn add(&mut self, other: &Self) {
        for (sum, ns) in [
            (&mut self.measured_ns, other.measured_ns),
            (&mut self.overlapped_ns, other.overlapped_ns),
            (&mut self.crowded_ns, other.crowded_ns),
            (&mut self.foreign_ns, other.foreign_ns),
            (&mut self.beside_transfers_ns, other.beside_transfers_ns),
        ] {
            *sum = sum.saturating_add(ns);
        }
    }

    /// Too few samples of its own would be those of unusual launches.
    fn is_enough(&self) -> bool {
        let others = [self.overlapped_ns, self.crowded_ns, self.foreign_ns];
        self.measured_ns > 0 && self.measured_ns >= others.iter().map(|ns| ns / 9).sum()
    }
}

/// A counter over the samples that were attributed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum {
    amount: f64,
    /// The time in which the kernel ran, and the same with launches side by side counted apart.
    running_ns: f64,
    launched_ns: f64,
}

impl Sum {
    pub fn add(&mut self, other: Self) {
        self.amount += other.amount;
        self.running_ns += other.running_ns;
        self.launched_ns += other.launched_ns;
    }

    pub fn per_ns(&self) -> Option<f64> {
        Some(self.amount / self.running_ns).filter(|value| value.is_finite())
    }

    /// A total in a launch of `launch_ns`; for anything else, its mean.
    pub fn value(&self, counter: &Counter, launch_ns: f64) -> Option<f64> {
        let mean = self.per_ns()?;
        Some(match (counter.kind, counter.unit) {
            (Kind::Total, _) => self.amount / self.launched_ns * launch_ns,
            (Kind::Activity, Unit::Share) => mean.min(1.0),
            _ => mean,
        })
    }
}

#[derive(Debug, Default)]
pub struct KernelSums {
    pub coverage: Coverage,
    samples: u64,
    /// On a CPU, the unmeasured time of launches that are too brief to fill a sample.
    brief_ns: u64,
    sums: Vec<Sum>,
}

impl KernelSums {
    /// By counter, if there is enough to go by.
    pub fn sums(&self, source: Source) -> Option<&[Sum]> {
        let least = if source.reads_sensors() { 5 } else { 1 };
        // Among brief launches, those that do fill a sample are the ones that stalled.
        let is_typical = self.coverage.measured_ns >= self.brief_ns;
        (self.coverage.is_enough() && is_typical && self.samples >= least).then_some(&self.sums)
    }
}

/// A GPU's busy time, and how much of it no command explains.
#[derive(Clone, Copy, Default)]
pub struct Activity {
    pub busy_ns: f64,
    pub unexplained_ns: f64,
}

pub struct Attribution<'a, Key> {
    header: &'a Header,
    busy: Option<usize>,
    spans: &'a [Span],
    /// For each span, the latest end so far.
    ends: Vec<u64>,
    key_of: fn(&Span) -> Option<Key>,
    pub tallies: FxHashMap<Key, KernelSums>,
    pub activity: Activity,
}

impl<'a, Key: Copy + Ord + Hash> Attribution<'a, Key> {
    /// `key_of` says what a span's samples count for; `spans` are in the order of their starts.
    pub fn new(header: &'a Header, spans: &'a [Span], key_of: fn(&Span) -> Option<Key>) -> Self {
        let latest = |latest: &mut u64, span: &Span| {
            *latest = span.end_ns.max(*latest);
            Some(*latest)
        };
        Self {
            header,
            busy: header.position(name::BUSY),
            spans,
            ends: spans.iter().scan(0, latest).collect(),
            key_of,
            tallies: FxHashMap::default(),
            activity: Activity::default(),
        }
    }

    pub fn add(&mut self, samples: &Samples) {
        let first_ns = samples.times.first().map_or(0, |times| times.0);
        let first = self.ends.partition_point(|&end_ns| end_ns + GUARD_NS <= first_ns);
        let (mut coming, mut near) = (self.spans[first..].iter().peekable(), Vec::new());
        for (start_ns, end_ns, row) in samples.rows() {
            near.extend(std::iter::from_fn(|| {
                coming.next_if(|it| it.start_ns < end_ns + GUARD_NS)
            }));
            near.retain(|span: &Span| span.end_ns + GUARD_NS > start_ns);
            self.add_sample(start_ns, end_ns, row, &near);
        }
    }

    fn add_sample(&mut self, start_ns: u64, end_ns: u64, row: &[f32], near: &[Span]) {
        let inside =
            |span: &Span| span.end_ns.min(end_ns).saturating_sub(span.start_ns.max(start_ns));
        let (ns, any_ns) = (end_ns - start_ns, Cover::of(near).within(start_ns, end_ns));
        let busy_ns = self.busy.map(|busy| busy_ns(row[busy], ns));
        let unexplained_ns = busy_ns.map_or(0.0, |busy_ns| (busy_ns - any_ns as f64).max(0.0));
        self.activity.busy_ns += busy_ns.unwrap_or(0.0);
        self.activity.unexplained_ns += unexplained_ns;
        let is_idle = busy_ns == Some(0.0);
        let is_whole = |span: &Span| start_ns <= span.start_ns && span.end_ns <= end_ns;
        // Only the launching of a kernel can fall in an idle sample, unless the clocks disagree.
        let is_foreign = |own: &[(Key, &Span)]| match is_idle {
            true => own.iter().any(|own| is_whole(own.1) || inside(own.1) > LAUNCHING_NS),
            false => unexplained_ns > (2 * GUARD_NS + ns / 32) as f64,
        };

        let mut launches: Vec<_> =
            near.iter().filter_map(|span| Some(((self.key_of)(span)?, span))).collect();
        launches.sort_by_key(|&(key, _)| key);
        let transfers = near.iter().filter(|span| span.what == What::HostTransfer).count();
        let all_ns = near.iter().map(inside).fold(0, u64::saturating_add);
        for own in launches.chunk_by(|a, b| a.0 == b.0) {
            let running_ns = Cover::of(own.iter().map(|own| own.1)).within(start_ns, end_ns);
            let launched_ns = own.iter().map(|own| inside(own.1)).fold(0, u64::saturating_add);
            let fills = |hundredths: u64| running_ns >= ns / 100 * hundredths;
            let is_alone = match (near.len() - own.len(), busy_ns) {
                // An idle GPU counts nothing, but a host and a board go on.
                (0, Some(_)) => true,
                (0, None) => fills(FILLED),
                // A transfer adds little to the memory traffic of a kernel that fills the sample.
                (others, _) => others == transfers && self.header.gpu.is_some() && fills(99),
            };
            let is_foreign = is_foreign(own);
            let tally = self.tallies.entry(own[0].0).or_default();
            let coverage = &mut tally.coverage;
            *match is_alone {
                _ if is_foreign => &mut coverage.foreign_ns,
                true => &mut coverage.measured_ns,
                _ if all_ns - launched_ns > any_ns - running_ns + GUARD_NS => {
                    &mut coverage.overlapped_ns
                }
                _ => &mut coverage.crowded_ns,
            } += running_ns;
            if is_foreign || !is_alone {
                let is_brief =
                    |span: &Span| span.end_ns.saturating_sub(span.start_ns) < ns / 100 * FILLED;
                if self.header.source == Source::Perf && own.iter().all(|own| is_brief(own.1)) {
                    tally.brief_ns += running_ns;
                }
                continue;
            }
            coverage.beside_transfers_ns += if transfers > 0 { running_ns } else { 0 };
            tally.samples += 1;
            tally.sums.resize(row.len(), Sum::default());
            let (running_ns, launched_ns) = (running_ns as f64, launched_ns as f64);
            let counters = tally.sums.iter_mut().zip(&self.header.counters).zip(row);
            for ((sum, counter), &value) in counters.filter(|(_, value)| value.is_finite()) {
                let weight = match counter.kind {
                    Kind::Total | Kind::Activity if is_idle => 0.0,
                    Kind::Total if busy_ns.is_some() => 1.0,
                    Kind::Total => running_ns / ns as f64,
                    Kind::Activity => ns as f64,
                    Kind::Level => running_ns,
                };
                sum.add(Sum { amount: f64::from(value) * weight, running_ns, launched_ns });
            }
        }
    }
}
