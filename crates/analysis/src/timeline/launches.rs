//! How long a kernel's launches took: their spread, and their course through the run.

use serde::Serialize;

const BARS: usize = 48;
/// Up to this many launches are each a point; more are put in as many spans of time.
const POINTS: usize = 600;
const SLOWEST: usize = 10;

#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Launch {
    pub process: u32,
    pub track: u32,
    pub index: u32,
    /// From the timeline's zero.
    pub start_ns: u64,
    pub ns: u64,
}

/// The launches of a span of time.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Point {
    count: u64,
    min_ns: u64,
    mean_ns: u64,
    slowest: Launch,
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Launches {
    /// Each bar's least duration, and then the one that the last stops short of.
    edges: Vec<u64>,
    bars: Vec<u64>,
    logarithmic: bool,
    points: Vec<Point>,
    pub slowest: Vec<Launch>,
}

/// What a first pass over a kernel's launches finds.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    count: usize,
    pub total_ns: u64,
    /// The least and the greatest.
    ns: (u64, u64),
    start_ns: (u64, u64),
}

impl Extent {
    pub const NONE: Self =
        Self { count: 0, total_ns: 0, ns: (u64::MAX, 0), start_ns: (u64::MAX, 0) };

    pub fn add(&mut self, launch: Launch) {
        let widen = |(least, most): (u64, u64), value: u64| (least.min(value), most.max(value));
        (self.count, self.total_ns) = (self.count + 1, self.total_ns.saturating_add(launch.ns));
        (self.ns, self.start_ns) =
            (widen(self.ns, launch.ns), widen(self.start_ns, launch.start_ns));
    }
}

/// The second pass.
pub(super) struct Binner {
    extent: Extent,
    launches: Launches,
    /// By span of time, or with few launches one for each. `mean_ns` holds the sum for now.
    points: Vec<Option<Point>>,
}

impl Binner {
    pub fn new(extent: Extent) -> Self {
        let (mut launches, (min, max)) = (Launches::default(), extent.ns);
        if extent.count > 0 {
            launches.logarithmic = max / min.max(1) >= 8;
            launches.edges = edges(min, max.saturating_add(1), launches.logarithmic);
            launches.bars = vec![0; launches.edges.len().max(2) - 1];
        }
        let spans = if extent.count > POINTS { POINTS } else { 0 };
        Self { extent, launches, points: vec![None; spans] }
    }

    pub fn add(&mut self, launch: Launch) {
        let Launches { edges, bars, slowest, .. } = &mut self.launches;
        let bar =
            edges.partition_point(|&edge| edge <= launch.ns).saturating_sub(1).min(bars.len() - 1);
        bars[bar] += 1;

        let key = |launch: &Launch| (std::cmp::Reverse(launch.ns), launch.start_ns);
        if slowest.get(SLOWEST - 1).is_none_or(|last| key(&launch) < key(last)) {
            slowest.insert(slowest.partition_point(|known| key(known) <= key(&launch)), launch);
            slowest.truncate(SLOWEST);
        }

        let alone = Point { count: 1, min_ns: launch.ns, mean_ns: launch.ns, slowest: launch };
        if self.extent.count <= POINTS {
            return self.points.push(Some(alone));
        }
        let (first_ns, last_ns) = self.extent.start_ns;
        let span = (launch.start_ns - first_ns) / ((last_ns - first_ns) / POINTS as u64 + 1);
        match &mut self.points[span as usize] {
            Some(point) => {
                (point.count, point.min_ns) = (point.count + 1, point.min_ns.min(launch.ns));
                point.mean_ns = point.mean_ns.saturating_add(launch.ns);
                point.slowest =
                    std::cmp::max_by_key(point.slowest, launch, |it| (it.ns, it.start_ns));
            }
            empty => *empty = Some(alone),
        }
    }

    pub fn finish(self) -> Launches {
        let points = self.points.into_iter().flatten();
        let mut points: Vec<_> =
            points.map(|point| Point { mean_ns: point.mean_ns / point.count, ..point }).collect();
        points.sort_by_key(|point| point.slowest.start_ns);
        Launches { points, ..self.launches }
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
            let mut extent = Extent::NONE;
            times.iter().for_each(|time| extent.add(launch(time)));
            let mut binner = Binner::new(extent);
            times.iter().for_each(|time| binner.add(launch(time)));
            let launches = binner.finish();
            let count = times.len() as u64;
            prop_assert_eq!(launches.bars.iter().sum::<u64>(), count);
            prop_assert_eq!(launches.points.iter().map(|point| point.count).sum::<u64>(), count);
            prop_assert!(launches.points.len() <= POINTS);
            prop_assert_eq!(Some(launches.slowest[0].ns), times.iter().map(|time| time.1 >> shift).max());
        }
    }
}
