//! Quantiles and confidence intervals.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// The quantile at `share` of `count` values, interpolated between its neighbours. `nth` gives the
/// values in ascending order. `None` if there are no values.
pub fn quantile(count: u64, share: f64, nth: impl Fn(u64) -> u64) -> Option<u64> {
    let rank = count.checked_sub(1)? as f64 * share;
    let (below, above) = (nth(rank.floor() as u64), nth(rank.ceil() as u64));
    Some(below + ((above - below) as f64 * rank.fract()) as u64)
}

pub fn quantile_of_sorted(values: &[u64], share: f64) -> Option<u64> {
    quantile(values.len() as u64, share, |rank| values[rank as usize])
}

/// The value that Student's t exceeds with the probability `risk`.
pub fn students_t(risk: f64, degrees_of_freedom: f64) -> f64 {
    // With more degrees of freedom the value no longer changes, and is slow to find.
    let distribution = StudentsT::new(0.0, 1.0, degrees_of_freedom.min(1e5));
    distribution.map_or(f64::INFINITY, |t| -t.inverse_cdf(risk))
}

#[cfg(test)]
mod tests {
    #[test]
    fn students_t_matches_the_tables() {
        for (risk, freedom, wanted) in [
            (0.025, 1.0, 12.706),
            (0.025, 5.0, 2.571),
            (0.001, 5.0, 5.893),
            (0.0005, 20.0, 3.850),
            (0.025, 1e9, 1.960),
        ] {
            let found = super::students_t(risk, freedom);
            assert!((found - wanted).abs() < 0.001, "{found} for {wanted}");
        }
    }
}
