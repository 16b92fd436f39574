//! One run's durations of one thing, such as a kernel, in bounded memory.

use std::collections::BTreeMap;

/// A run is cut into this many stretches, to see how steady the machine was.
pub const STRETCHES: usize = 6;
/// Of each size, a random sample of this many durations is kept.
const KEPT: usize = 1200;
/// Interference only ever adds time, so the quickest few are far steadier than the median.
const TYPICAL_QUANTILE: f64 = 0.02;
/// The typical time is the mean of this many stretches, the quickest. Taken over the whole run, it
/// would hang on whether one launch happened to have the machine to itself.
const TYPICAL_STRETCHES: usize = 4;

/// Sizes of work that are within about 6% of each other are alike.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(u16, u8);

impl Size {
    /// `group` is the size of a work-group, or 0.
    pub fn new(amount: u64, group: u64) -> Self {
        let exponent_and_four_bits = (amount as f32).to_bits() >> (f32::MANTISSA_DIGITS - 5);
        Self(exponent_and_four_bits as u16, group.checked_ilog2().map_or(0, |log| log as u8 + 1))
    }
}

#[derive(Clone, Default)]
struct Sample {
    /// Those that are timed, and those that `--sample` passed over.
    count: u64,
    timed: u64,
    timed_ns: f64,
    /// Each with its position among the timed.
    kept: Vec<(u64, u64)>,
}

impl Sample {
    fn add(&mut self, ns: u64) {
        if self.kept.len() < KEPT {
            self.kept.push((self.timed, ns));
        } else if let Some(slot) = self.kept.get_mut((mix(self.timed) % (self.timed + 1)) as usize)
        {
            *slot = (self.timed, ns);
        }
        self.timed += 1;
        self.timed_ns += ns as f64;
    }
}

/// Stands in for a random number, so that a comparison is the same each time.
fn mix(mut number: u64) -> u64 {
    for _ in 0..2 {
        number = number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        number ^= number >> 32;
    }
    number
}

#[derive(Clone, Default)]
pub struct Durations {
    /// All of them, timed or not.
    pub count: u64,
    by_size: BTreeMap<Size, Sample>,
    /// What may be added to each, however short, in one run and not in the next.
    pub jitter_ns: f64,
}

impl Durations {
    /// `None` for one that ran, but that `--sample` passed over.
    pub fn add(&mut self, size: Size, ns: Option<u64>) {
        let sample = self.by_size.entry(size).or_default();
        sample.count += 1;
        ns.into_iter().for_each(|ns| sample.add(ns));
    }

    pub fn series(self) -> Series {
        let mut series = Series { count: self.count, ..Series::default() };
        let (mut covered, mut all) = (0, 0);
        for (size, mut sample) in self.by_size {
            all += sample.count;
            if sample.timed == 0 {
                continue;
            }
            covered += sample.count;
            sample.kept.sort_unstable();
            let durations: Vec<_> = sample.kept.iter().map(|&(_, ns)| ns as f64).collect();
            let (count, mean_ns) = (sample.count as f64, sample.timed_ns / sample.timed as f64);
            let stretches = stretches_of(&durations, quickest);
            let mut sorted = stretches;
            sorted.sort_by(f64::total_cmp);
            series.typical.add(&Level { ns: mean(&sorted[..TYPICAL_STRETCHES]), stretches }, count);
            series
                .total
                .add(&Level { ns: mean_ns, stretches: stretches_of(&durations, mean) }, count);
            series.timed += sample.timed;
            series.sizes.push(size);
        }
        // Sizes of which none was sampled count as the average.
        for level in [&mut series.typical, &mut series.total] {
            level.add(&level.clone(), (all - covered) as f64 / covered.max(1) as f64);
        }
        series.jitter_ns = self.jitter_ns * all as f64;
        series
    }
}

fn quickest(values: &[f64]) -> f64 {
    let rank = (values.len() as f64 * TYPICAL_QUANTILE) as usize;
    *values.to_vec().select_nth_unstable_by(rank, f64::total_cmp).1
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// A time for the whole run, and what it would have been going by each stretch alone.
#[derive(Clone, Copy, Default)]
pub struct Level {
    pub ns: f64,
    pub stretches: [f64; STRETCHES],
}

fn stretches_of(durations: &[f64], statistic: fn(&[f64]) -> f64) -> [f64; STRETCHES] {
    std::array::from_fn(|index| {
        let [from, to] = [index, index + 1].map(|edge| edge * durations.len() / STRETCHES);
        statistic(&durations[from..to.max(from + 1)])
    })
}

impl Level {
    fn add(&mut self, other: &Self, times: f64) {
        self.ns += other.ns * times;
        self.stretches.iter_mut().zip(other.stretches).for_each(|(ns, more)| *ns += more * times);
    }

    pub fn divided_by(&self, divisor: f64) -> Self {
        Self { ns: self.ns / divisor, stretches: self.stretches.map(|ns| ns / divisor) }
    }
}

/// What one run says about one thing.
#[derive(Clone, Default)]
pub struct Series {
    pub count: u64,
    pub timed: u64,
    /// The time of all, had each taken the typical time for its size.
    pub typical: Level,
    pub total: Level,
    /// Of all together.
    pub jitter_ns: f64,
    pub sizes: Vec<Size>,
}

impl Series {
    /// The logarithm of how much longer than typical one usually takes.
    pub fn inflation(&self) -> f64 {
        let mut ratios: [f64; STRETCHES] = std::array::from_fn(|index| {
            self.total.stretches[index] / self.typical.stretches[index].max(1.0)
        });
        ratios.select_nth_unstable_by(STRETCHES / 2, f64::total_cmp).1.max(1.0).ln()
    }

    pub fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.timed += other.timed;
        self.typical.add(&other.typical, 1.0);
        self.total.add(&other.total, 1.0);
        self.jitter_ns += other.jitter_ns;
        self.sizes.extend(&other.sizes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_size_has_its_own_typical_time_and_outliers_count_only_in_the_total() {
        let mut durations = Durations::default();
        for index in 0..100_000 {
            durations.add(Size::new(64, 0), Some(if index % 2 == 0 { 10 } else { 30 }));
            durations.add(Size::new(4096, 0), (index % 4 == 0).then_some(500));
        }
        assert!(durations.by_size.values().all(|sample| sample.kept.len() == KEPT));
        let series = durations.series();
        assert_eq!([series.typical.ns, series.total.ns], [510e5, 520e5]);
        assert_eq!(series.typical.stretches, [510e5; STRETCHES]);
    }

    #[test]
    fn stretches_follow_the_order_of_the_run() {
        let mut durations = Durations::default();
        (0..60_000).for_each(|ns| durations.add(Size::default(), Some(ns)));
        for (index, ns) in
            durations.series().total.divided_by(60_000.0).stretches.iter().enumerate()
        {
            assert!((ns - (index as f64 + 0.5) * 10_000.0).abs() < 2_000.0, "{index}: {ns}");
        }
    }
}
