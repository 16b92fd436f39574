//! How long a kernel's launches took: their spread, and their course through the run.

use serde::Serialize;

const BARS: usize = 48;
/// Up to this many launches are each a point; more are put in as many spans of time.
const POINTS: usize = 600;
const SLOWEST: usize = 10;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Launch {
    pub process: u32,
    pub track: u32,
    pub index: u32,
    /// From the timeline's zero.
    pub start_ns: u64,
    pub ns: u64,
}

/// The launches of a span of time.
#[derive(Debug, Serialize)]
pub struct Point {
    count: u64,
    min_ns: u64,
    mean_ns: u64,
    slowest: Launch,
}

#[derive(Debug, Default, Serialize)]
pub struct Launches {
    /// Each bar's least duration, and then the one that the last stops short of.
    edges: Vec<u64>,
    bars: Vec<u64>,
    logarithmic: bool,
    points: Vec<Point>,
    pub slowest: Vec<Launch>,
}

impl Launches {
    pub(super) fn of(mut launches: Vec<Launch>) -> Self {
        let durations = launches.iter().map(|launch| launch.ns);
        let (Some(min), Some(max)) = (durations.clone().min(), durations.clone().max()) else {
            return Self::default();
        };
        let logarithmic = max / min.max(1) >= 8;
        let edges = edges(min, max.saturating_add(1), logarithmic);
        let mut bars = vec![0; edges.len().max(2) - 1];
        let last = bars.len() - 1;
        durations
            .for_each(|ns| bars[(edges.partition_point(|&edge| edge <= ns) - 1).min(last)] += 1);

        launches.sort_by_key(|launch| launch.start_ns);
        let (first_ns, last_ns) = (launches[0].start_ns, launches[launches.len() - 1].start_ns);
        let span = |launch: &Launch| {
            (launch.start_ns - first_ns) / ((last_ns - first_ns) / POINTS as u64 + 1)
        };
        let together = |a: &Launch, b: &Launch| launches.len() > POINTS && span(a) == span(b);
        let points = launches.chunk_by(together).filter_map(point).collect();

        let key = |launch: &Launch| (std::cmp::Reverse(launch.ns), launch.start_ns);
        if launches.len() > SLOWEST {
            launches.select_nth_unstable_by_key(SLOWEST, key);
        }
        let mut slowest = launches[..launches.len().min(SLOWEST)].to_vec();
        slowest.sort_by_key(key);
        Self { edges, bars, logarithmic, points, slowest }
    }
}

fn edges(from: u64, to: u64, logarithmic: bool) -> Vec<u64> {
    let (low, high) = (from.max(1) as f64, to as f64);
    let inner = (1..BARS).map(|bar| bar as f64 / BARS as f64).map(|part| match logarithmic {
        true => low * (high / low).powf(part),
        false => low + (high - low) * part,
    });
    let inner = inner.map(|edge| (edge as u64).clamp(from, to));
    let mut edges: Vec<_> = [from].into_iter().chain(inner).chain([to]).collect();
    edges.dedup();
    edges
}

fn point(launches: &[Launch]) -> Option<Point> {
    let durations = launches.iter().map(|launch| launch.ns);
    let count = launches.len() as u64;
    Some(Point {
        count,
        min_ns: durations.clone().min()?,
        mean_ns: durations.fold(0, u64::saturating_add) / count,
        slowest: *launches.iter().max_by_key(|launch| launch.ns)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(5), ..Default::default() })]

        #[test]
        fn every_launch_is_in_one_bar_and_one_point(
            times in prop::collection::vec((any::<u64>(), any::<u64>()), 1..2000),
            shift in 0..64u32,
        ) {
            let launch = |&(start_ns, ns): &(u64, u64)| {
                Launch { process: 0, track: 0, index: 0, start_ns, ns: ns >> shift }
            };
            let launches = Launches::of(times.iter().map(launch).collect());
            let count = times.len() as u64;
            prop_assert_eq!(launches.bars.iter().sum::<u64>(), count);
            prop_assert_eq!(launches.points.iter().map(|point| point.count).sum::<u64>(), count);
            prop_assert!(launches.points.len() <= POINTS);
            prop_assert_eq!(Some(launches.slowest[0].ns), times.iter().map(|time| time.1 >> shift).max());
        }
    }
}
