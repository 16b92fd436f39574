//! What a set of times says. Nothing here assumes how they are distributed.

use serde::Serialize;

/// The chance that the true ratio is beyond a given end of its interval.
const RISK: f64 = 0.005;
/// Two builds of one kernel can differ this much by where their code happens to lie.
pub const LEAST_CHANGE: f64 = 1.02;
/// With fewer pairs than this, no interval has that risk.
pub const LEAST_PAIRS: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Spread {
    pub runs: usize,
    pub min_ns: u64,
    pub p25_ns: u64,
    pub median_ns: u64,
    pub p75_ns: u64,
    pub max_ns: u64,
}

impl Spread {
    /// All zero for no times.
    pub fn of(times_ns: &[u64]) -> Self {
        let mut sorted = times_ns.to_vec();
        sorted.sort_unstable();
        let quantile =
            |share| clscope_model::statistics::quantile_of_sorted(&sorted, share).unwrap_or(0);
        let [min_ns, p25_ns, median_ns, p75_ns, max_ns] = [0.0, 0.25, 0.5, 0.75, 1.0].map(quantile);
        Self { runs: sorted.len(), min_ns, p25_ns, median_ns, p75_ns, max_ns }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "SpeedupVerdict"))]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Faster,
    Slower,
    /// The runs do not show a difference.
    Unclear,
}

/// How many times faster a variant is than the original.
#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Speedup {
    pub ratio: f64,
    /// The ends of a 99% interval. `None` for too few runs.
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub verdict: Verdict,
}

impl Speedup {
    /// The times are in pairs, each taken together. The interval is that of the sign test.
    pub fn of(original_ns: &[u64], variant_ns: &[u64]) -> Self {
        let ratio =
            |(&original, &variant): (&u64, &u64)| original.max(1) as f64 / variant.max(1) as f64;
        let mut ratios: Vec<_> = original_ns.iter().zip(variant_ns).map(ratio).collect();
        ratios.sort_by(f64::total_cmp);
        let count = ratios.len();
        let ratio =
            if count == 0 { 1.0 } else { (ratios[(count - 1) / 2] * ratios[count / 2]).sqrt() };
        let ends = rank(count).map(|rank| (ratios[rank], ratios[count - 1 - rank]));
        let verdict = match ends {
            Some((low, _)) if low > LEAST_CHANGE => Verdict::Faster,
            Some((_, high)) if high < 1.0 / LEAST_CHANGE => Verdict::Slower,
            _ => Verdict::Unclear,
        };
        Self { ratio, low: ends.map(|ends| ends.0), high: ends.map(|ends| ends.1), verdict }
    }
}

/// The greatest number such that no more than it of `count` values fall below their true median
/// with a chance of at most [`RISK`].
fn rank(count: usize) -> Option<usize> {
    let (mut log_chance, mut total) = (-(count as f64) * std::f64::consts::LN_2, 0.0);
    let within_risk = |&below: &usize| {
        total += log_chance.exp();
        log_chance += ((count - below) as f64 / (below + 1) as f64).ln();
        total <= RISK
    };
    (0..count).take_while(within_risk).last()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::RngExt;
    use proptest::test_runner::{RngAlgorithm, TestRng};

    #[test]
    fn ranks_are_those_of_the_sign_tests_table() {
        let ranks = [LEAST_PAIRS - 1, LEAST_PAIRS, 12, 20, 100].map(rank);
        assert_eq!(ranks, [None, Some(0), Some(1), Some(3), Some(36)]);
    }

    #[test]
    fn quartiles_lie_between_neighbours() {
        let spread = Spread::of(&[400, 100, 300, 200]);
        assert_eq!([spread.p25_ns, spread.median_ns, spread.p75_ns], [175, 250, 325]);
        assert_eq!([spread.min_ns, spread.max_ns, Spread::of(&[7]).median_ns], [100, 400, 7]);
    }

    #[test]
    fn noise_is_seldom_a_gain_and_a_gain_is_seen_through_it() {
        let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
        let mut times = |typical: f64| -> Vec<u64> {
            let mut time = || {
                let interrupted = if random.random_bool(0.1) { 5.0 } else { 1.0 };
                typical * random.random_range(0.8..1.2) * interrupted
            };
            (0..30).map(|_| time() as u64).collect()
        };
        let mut gains = |variant| {
            let faster =
                |_: &_| Speedup::of(&times(1e6), &times(variant)).verdict == Verdict::Faster;
            (0..1000).filter(faster).count()
        };
        assert!(gains(1e6) <= 5);
        assert!(gains(0.6e6) >= 950);
    }
}
