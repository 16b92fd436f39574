//! Turns ticks into nanoseconds on the host's clock.

use crate::frame::Anchor;

/// Anchors closer than this would add their own noise to the slope between them.
const MIN_SPACING_NS: u64 = 50_000_000;

/// No real time is later, and sums of a few times then cannot overflow.
const LATEST_NS: u64 = 1 << 61;

#[derive(Clone, Copy)]
struct Segment {
    from: Anchor,
    /// In fixed point, with 32 bits of fraction.
    ns_per_tick: i64,
}

#[derive(Clone)]
pub struct Timebase {
    /// Never empty. The first and last reach on beyond their anchors.
    segments: Vec<Segment>,
    current: Segment,
    /// The ticks that `current` serves.
    range: std::ops::Range<u64>,
}

impl Timebase {
    pub fn new(mut anchors: Vec<Anchor>) -> Self {
        anchors.retain(|anchor| anchor.ns != 0 && anchor.ns < LATEST_NS);
        anchors.sort_unstable();
        let last = anchors.last().copied().unwrap_or_default();
        let mut kept = vec![anchors.first().copied().unwrap_or_default()];
        for anchor in anchors {
            let previous = kept[kept.len() - 1];
            let apart =
                anchor.ns >= previous.ns + MIN_SPACING_NS && anchor.ns + MIN_SPACING_NS <= last.ns;
            if anchor.tick > previous.tick && (apart || anchor == last && anchor.ns > previous.ns) {
                kept.push(anchor);
            }
        }
        let between = |pair: &[Anchor]| Segment {
            from: pair[0],
            ns_per_tick: ((u128::from(pair[1].ns - pair[0].ns) << 32)
                / u128::from(pair[1].tick - pair[0].tick)) as i64,
        };
        let mut segments: Vec<_> = kept.windows(2).map(between).collect();
        if segments.is_empty() {
            segments.push(Segment { from: kept[0], ns_per_tick: 1 << 32 });
        }
        Self { current: segments[0], segments, range: 0..0 }
    }

    #[inline(always)]
    pub fn ns(&mut self, tick: u64) -> u64 {
        if !self.range.contains(&tick) {
            self.seek(tick);
        }
        let Segment { from, ns_per_tick } = self.current;
        let elapsed = ((i128::from(tick.wrapping_sub(from.tick) as i64) * i128::from(ns_per_tick))
            >> 32) as i64;
        from.ns.saturating_add_signed(elapsed).min(LATEST_NS)
    }

    #[cold]
    fn seek(&mut self, tick: u64) {
        let next = self.segments.partition_point(|segment| segment.from.tick <= tick).max(1);
        self.current = self.segments[next - 1];
        let start = if next == 1 { 0 } else { self.current.from.tick };
        self.range = start..self.segments.get(next).map_or(u64::MAX, |segment| segment.from.tick);
    }
}
