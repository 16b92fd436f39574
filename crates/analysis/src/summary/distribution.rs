//! Quantiles in bounded memory.

use rustc_hash::FxHashMap;

/// Up to this many different values are counted exactly.
const MAX_EXACT: usize = 32_768;
/// Beyond that, values keep this many leading bits, which is within 0.03%.
const KEPT_BITS: u32 = 12;

#[derive(Clone, Debug, Default)]
pub struct Distribution {
    counts: FxHashMap<u64, u64>,
    coarse: bool,
}

/// The middle of the value's bucket.
fn coarsen(value: u64) -> u64 {
    match (u64::BITS - value.leading_zeros()).checked_sub(KEPT_BITS + 1) {
        Some(shift) => (value >> shift | 1) << shift,
        None => value,
    }
}

impl Distribution {
    pub fn add(&mut self, value: u64, count: u64) {
        *self.counts.entry(if self.coarse { coarsen(value) } else { value }).or_default() += count;
        if !self.coarse && self.counts.len() > MAX_EXACT {
            let exact =
                std::mem::replace(self, Self { counts: FxHashMap::default(), coarse: true });
            self.merge(&exact);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.counts.iter().for_each(|(&value, &count)| self.add(value, count));
    }

    /// The quantiles at `shares`, interpolated between neighbours. `None` if there are no values.
    pub fn quantiles<const N: usize>(&self, shares: [f64; N]) -> [Option<u64>; N] {
        let mut sorted: Vec<_> =
            self.counts.iter().map(|(&value, &count)| (value, count)).collect();
        sorted.sort_unstable();
        let mut total = 0;
        for (_, count) in &mut sorted {
            total += *count;
            *count = total;
        }
        let nth = |rank| sorted[sorted.partition_point(|&(_, upto)| upto <= rank)].0;
        shares.map(|share| clscope_model::statistics::quantile(total, share, nth))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(values: impl IntoIterator<Item = u64>) -> Distribution {
        let mut distribution = Distribution::default();
        values.into_iter().for_each(|value| distribution.add(value, 1));
        distribution
    }

    #[test]
    fn few_values_are_exact() {
        assert_eq!(of([]).quantiles([0.5]), [None]);
        assert_eq!(
            of([1_000_003, 7, 1_000_001]).quantiles([0.0, 0.5, 1.0]),
            [Some(7), Some(1_000_001), Some(1_000_003)]
        );
        assert_eq!(of([10, 20, 20, 40, 50, 60]).quantiles([0.5]), [Some(30)]);
    }

    #[test]
    fn many_values_stay_close_in_bounded_memory() {
        let distribution = of((1..=1_000_001).map(|value| value * 1000));
        assert!(distribution.counts.len() <= MAX_EXACT);
        for (found, exact) in
            distribution.quantiles([0.5, 0.95]).into_iter().zip([500_001_000, 950_001_000u64])
        {
            assert!(found.unwrap().abs_diff(exact) * 10_000 <= exact * 3, "{found:?} for {exact}");
        }
    }
}
