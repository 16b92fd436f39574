//! The part of a run that a command is asked about.

use serde::Serialize;
use std::ops::Range;

/// A window as the user gives it. A moment is in it if it meets all the conditions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Window {
    /// Counted from the start of the run.
    pub from_ns: Option<u64>,
    pub to_ns: Option<u64>,
    /// A marker range with this name is open in the process. `*` and `?` are wildcards.
    pub range: Option<String>,
}

impl Window {
    /// What its times allow, on a host where the run began at `origin_ns`.
    pub fn times(&self, origin_ns: u64) -> Range<u64> {
        let at = |ns: u64| origin_ns.saturating_add(ns);
        self.from_ns.map_or(0, at)..self.to_ns.map_or(u64::MAX, at)
    }
}

/// A window on one host's clock: spans of time, in order, that do not touch.
#[derive(Clone, Debug, Default)]
pub struct Spans {
    spans: Vec<Range<u64>>,
    /// For each, the total length of those before it.
    earlier_ns: Vec<u64>,
}

impl FromIterator<Range<u64>> for Spans {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(all: I) -> Self {
        let mut spans: Vec<_> = all.into_iter().filter(|span| !span.is_empty()).collect();
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|next, last| {
            let joins = next.start <= last.end;
            if joins {
                last.end = last.end.max(next.end);
            }
            joins
        });
        let before = |total: &mut u64, span: &Range<u64>| {
            Some(std::mem::replace(total, *total + (span.end - span.start)))
        };
        Self { earlier_ns: spans.iter().scan(0, before).collect(), spans }
    }
}

impl Spans {
    pub fn all(&self) -> &[Range<u64>] {
        &self.spans
    }

    /// The parts that are inside `limits`.
    pub fn within(&self, limits: Range<u64>) -> Self {
        self.spans
            .iter()
            .map(|span| span.start.max(limits.start)..span.end.min(limits.end))
            .collect()
    }

    /// From the start of the first to the end of the last.
    pub fn hull(&self) -> Range<u64> {
        self.spans
            .first()
            .zip(self.spans.last())
            .map_or(0..0, |(first, last)| first.start..last.end)
    }

    /// The position of the last span that starts no later than `ns`.
    fn latest(&self, ns: u64) -> Option<usize> {
        self.spans.partition_point(|span| span.start <= ns).checked_sub(1)
    }

    /// The span that holds `ns`.
    pub fn holding(&self, ns: u64) -> Option<&Range<u64>> {
        Some(&self.spans[self.latest(ns)?]).filter(|span| ns < span.end)
    }

    pub fn contains(&self, ns: u64) -> bool {
        self.holding(ns).is_some()
    }

    /// Whether something that lasts for `times` begins in the window or reaches into it.
    pub fn meets(&self, times: Range<u64>) -> bool {
        self.contains(times.start) || self.elapsed(times.end) > self.elapsed(times.start)
    }

    /// The time on a clock that runs only inside the window. A difference of two such times leaves
    /// out all that is outside.
    pub fn elapsed(&self, ns: u64) -> u64 {
        self.latest(ns).map_or(0, |at| {
            self.earlier_ns[at] + (ns.min(self.spans[at].end) - self.spans[at].start)
        })
    }

    /// Undoes [`Self::elapsed`].
    pub fn moment(&self, elapsed_ns: u64) -> u64 {
        let at =
            self.earlier_ns.partition_point(|&earlier_ns| earlier_ns <= elapsed_ns).checked_sub(1);
        at.map_or(0, |at| self.spans[at].start + (elapsed_ns - self.earlier_ns[at]))
    }

    pub fn total_ns(&self) -> u64 {
        self.elapsed(u64::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_clock_counts_exactly_the_moments_inside(given in prop::collection::vec((0..90u64, 0..12u64), 0..8)) {
            let spans: Spans = given.iter().map(|&(start, len)| start..start + len).collect();
            let mut counted = 0;
            for ns in 0..110 {
                let is_inside = given.iter().any(|&(start, len)| (start..start + len).contains(&ns));
                prop_assert_eq!((spans.contains(ns), spans.elapsed(ns)), (is_inside, counted));
                prop_assert!(!is_inside || spans.moment(counted) == ns);
                counted += u64::from(is_inside);
            }
            prop_assert_eq!(spans.total_ns(), counted);
        }
    }
}
