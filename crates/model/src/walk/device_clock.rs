//! Maps each device's clock onto the host's.
//!
//! A driver stamps a command as queued during the call that enqueues it. So each command brackets
//! the offset between the clocks, and a line through the tightest brackets follows their drift.
//! Where no line fits, as when a clock is set, the run is split and each part gets its own.

use super::spans::{SharedSpans, Spans};
use crate::Times;
use borsh::{BorshDeserialize, BorshSerialize};
use clscope_trace::Completion;
use clscope_trace::read::{Process, Record};
use rustc_hash::FxHashMap;
use std::ops::Range;

const FIRST_WINDOW_NS: u64 = 1_000_000;
const MAX_WINDOWS: usize = 1024;
const MAX_DRIFT: f64 = 2e-3;
/// Brackets that miss each other by less are taken to agree: clocks have steps of their own.
const TOLERANCE_NS: f64 = 1_000.0;
/// Drivers stamp a command soon after its call starts, however long the call then takes.
const MAX_MARGIN_NS: f64 = 1_000.0;

/// How far a stamp may stray from where it can be, before it is taken for fake.
const SLACK_NS: u64 = 1_000_000;

/// A bound on the host's clock minus the device's, at a time on the host's.
#[derive(Clone, Copy)]
struct Bound {
    at_ns: u64,
    offset: f64,
}

/// The tightest bounds in a stretch of the run.
#[derive(Clone, Copy)]
struct Window {
    first_ns: u64,
    low: Bound,
    high: Bound,
}

impl Window {
    fn absorb(&mut self, other: &Self) {
        self.first_ns = self.first_ns.min(other.first_ns);
        if other.low.offset > self.low.offset {
            self.low = other.low;
        }
        if other.high.offset < self.high.offset {
            self.high = other.high;
        }
    }
}

struct Brackets {
    /// The first offset, which the others are relative to so that floats hold them exactly.
    base: u64,
    window_ns: u64,
    windows: std::collections::BTreeMap<u64, Window>,
    /// The window that is being filled, and the times that it stands for. It is not in `windows`.
    open: Option<(Range<u64>, Window)>,
    spans: Spans,
}

impl Brackets {
    #[inline]
    fn add(&mut self, completion: &Completion) {
        let bound = |at_ns: u64| Bound {
            at_ns,
            offset: at_ns.wrapping_sub(completion.stamps[0]).wrapping_sub(self.base) as i64 as f64,
        };
        let first_ns = completion.call_start;
        let window = Window { first_ns, low: bound(first_ns), high: bound(completion.call_end) };
        match &mut self.open {
            Some((times, open)) if times.contains(&first_ns) => open.absorb(&window),
            _ => {
                self.close();
                let from_ns = first_ns - first_ns % self.window_ns;
                self.open = Some((from_ns..from_ns.saturating_add(self.window_ns), window));
            }
        }
    }

    fn close(&mut self) {
        self.open.take().into_iter().for_each(|(_, window)| self.insert(window));
        while self.windows.len() > MAX_WINDOWS {
            self.window_ns *= 2;
            std::mem::take(&mut self.windows).into_values().for_each(|window| self.insert(window));
        }
    }

    fn insert(&mut self, window: Window) {
        self.windows.entry(window.first_ns / self.window_ns).or_insert(window).absorb(&window);
    }
}

#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
struct Line {
    from_ns: u64,
    offset: f64,
    slope: f64,
}

impl Line {
    fn at(&self, ns: u64) -> i64 {
        (self.offset + self.slope * ns.wrapping_sub(self.from_ns) as i64 as f64) as i64
    }
}

/// The lowest and highest offset, at the first window, of lines with `slope` within all bounds.
fn corridor(windows: &[Window], slope: f64) -> (f64, f64) {
    let project = |bound: Bound| {
        bound.offset - slope * bound.at_ns.wrapping_sub(windows[0].first_ns) as i64 as f64
    };
    let narrow = |(low, high): (f64, f64), window: &Window| {
        (low.max(project(window.low)), high.min(project(window.high)))
    };
    windows.iter().fold((f64::MIN, f64::MAX), narrow)
}

/// `same_clock` is the offset that the device would have if its clock were the host's.
fn fit(windows: &[Window], same_clock: f64, lines: &mut Vec<Line>) {
    let width = |slope| {
        let (low, high) = corridor(windows, slope);
        high - low
    };
    let mut slope = 0.0;
    if width(0.0) < 0.0 && windows.len() > 1 {
        // The width is concave in the slope.
        let (mut left, mut right) = (-MAX_DRIFT, MAX_DRIFT);
        for _ in 0..48 {
            let third = (right - left) / 3.0;
            if width(left + third) < width(right - third) { left += third } else { right -= third }
        }
        slope = left;
        if width(slope) < -TOLERANCE_NS {
            let (early, late) = windows.split_at(windows.len() / 2);
            fit(early, same_clock, lines);
            return fit(late, same_clock, lines);
        }
    }
    let (low, high) = corridor(windows, slope);
    let offset = if slope == 0.0 && (low..=high).contains(&same_clock) {
        same_clock
    } else {
        low + ((high - low) / 2.0).clamp(0.0, MAX_MARGIN_NS)
    };
    lines.push(Line { from_ns: windows[0].first_ns, offset, slope });
}

/// Whether a command's stamps can be real, given that it had finished by `seen_ns`.
fn is_plausible(completion: &Completion, seen_ns: u64) -> bool {
    let [queued, _, start, end] = completion.stamps;
    let longest = seen_ns.saturating_sub(completion.call_start);
    let longest = longest + longest / 64 + SLACK_NS;
    queued != 0
        && start != 0
        && start <= end
        && start.abs_diff(queued) <= longest
        && end - start <= longest
}

/// By device handle.
#[derive(Default)]
struct Evidence(FxHashMap<u64, Brackets>);

impl Evidence {
    #[inline]
    fn add(&mut self, completion: &Completion, seen_ns: u64) {
        if is_plausible(completion, seen_ns) {
            let new = || Brackets {
                base: completion.call_start.wrapping_sub(completion.stamps[0]),
                window_ns: FIRST_WINDOW_NS,
                windows: Default::default(),
                open: None,
                spans: Spans::default(),
            };
            let brackets = self.0.entry(completion.device).or_insert_with(new);
            brackets.add(completion);
            brackets.spans.add(completion);
        }
    }
}

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct DeviceClocks {
    /// By device handle: the base offset, and lines in the order of time.
    devices: FxHashMap<u64, (u64, Vec<Line>)>,
    /// By device handle, for the few that have any.
    shared: Vec<(u64, SharedSpans)>,
}

impl DeviceClocks {
    pub fn of(process: &Process) -> Self {
        let mut devices = Evidence::default();
        process.completions().visit_all(
            #[inline(always)]
            |seen_ns, record| {
                if let Record::Completion(completion) = record {
                    devices.add(&completion, seen_ns);
                }
            },
        );
        Self::fit(devices)
    }

    fn fit(Evidence(mut devices): Evidence) -> Self {
        let shared =
            devices.iter_mut().filter_map(|(&device, it)| Some((device, it.spans.take_shared()?)));
        let shared = shared.collect();
        let lines = |(device, mut brackets): (u64, Brackets)| {
            brackets.close();
            let mut lines = Vec::new();
            let windows: Vec<_> = brackets.windows.into_values().collect();
            fit(&windows, brackets.base.wrapping_neg() as i64 as f64, &mut lines);
            (device, (brackets.base, lines))
        };
        Self { devices: devices.into_iter().map(lines).collect(), shared }
    }

    /// Whether the command's stamps are those of a batch of commands. `is_usual` says whether its
    /// driver is known to do that.
    #[inline(always)]
    pub fn is_of_batch(&self, completion: &Completion, is_usual: impl Fn() -> bool) -> bool {
        let mut own = self.shared.iter().filter(|(device, _)| *device == completion.device);
        own.any(|(_, spans)| spans.contains(completion) && (spans.is_certain || is_usual()))
    }

    /// The command's times on the host's clock, unless they are not real.
    #[inline]
    pub fn times(&self, completion: &Completion, seen_ns: u64) -> Option<Times> {
        let (base, lines) = self.devices.get(&completion.device)?;
        let line = lines
            [lines.partition_point(|line| line.from_ns <= completion.call_start).saturating_sub(1)];
        let [mut queued, submit, start, end] = completion.stamps;
        let host = |stamp: u64| {
            if line.slope == 0.0 {
                return stamp.wrapping_add(*base).wrapping_add_signed(line.offset as i64);
            }
            let rough =
                stamp.wrapping_add(*base).wrapping_add_signed(line.at(completion.call_start));
            stamp.wrapping_add(*base).wrapping_add_signed(line.at(rough))
        };
        // Some drivers do not stamp markers as queued. The call stands in, if the rest fits it.
        if queued == 0
            && (completion.call_start.saturating_sub(SLACK_NS)..seen_ns).contains(&host(start))
        {
            queued = start.wrapping_sub(host(start).saturating_sub(completion.call_start));
        }
        if !is_plausible(
            &Completion { stamps: [queued, submit, start, end], ..*completion },
            seen_ns,
        ) {
            return None;
        }
        // Whatever the fit says, a command is queued within its call and starts no earlier.
        let queued_ns = host(queued).min(completion.call_end).max(completion.call_start);
        let shift = queued_ns.wrapping_sub(host(queued));
        let after_queued = |stamp| {
            queued_ns
                + (host(stamp).wrapping_add(shift).wrapping_sub(queued_ns) as i64).max(0) as u64
        };
        let start_ns = after_queued(start);
        let submit_ns = if submit == 0 { queued_ns } else { after_queued(submit).min(start_ns) };
        let end_ns = start_ns.checked_add(end - start)?;
        Some(Times { queued_ns, submit_ns, start_ns, end_ns, compile_ns: 0, was_held: false })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn recovers_true_times_through_drift_and_a_step(
            epoch in 1u64 << 40..1 << 61,
            drift in -500e-6..500e-6f64,
            step in prop_oneof![Just(0i64), -1_000_000_000..1_000_000_000i64],
            gaps in prop::collection::vec((1_000_000..20_000_000u64, 200..3_000u64, 200..3_000u64), 50..300),
        ) {
            let mut now = 1_000_000_000;
            let mut commands = Vec::new();
            for (index, &(gap, before, after)) in gaps.iter().enumerate() {
                now += gap;
                let jump = if index > gaps.len() / 3 { step } else { 0 };
                let device = |host: u64| (epoch + host).wrapping_add_signed((host as f64 * drift) as i64 + jump);
                let stamps = [0, 1_000, 50_000, 90_000].map(|delay| device(now + before + delay));
                let completion = Completion { call_start: now, call_end: now + before + after, stamps, ..Completion::default() };
                commands.push((completion, now + before + 50_000));
            }
            let mut evidence = Evidence::default();
            commands.iter().for_each(|(completion, _)| evidence.add(completion, now));
            let clocks = DeviceClocks::fit(evidence);
            for (completion, true_start) in commands {
                let times = clocks.times(&completion, now).unwrap();
                prop_assert!(times.start_ns.abs_diff(true_start) <= 3_200, "{times:?} for {true_start}");
                prop_assert!(completion.call_start <= times.queued_ns && times.queued_ns <= completion.call_end);
                prop_assert_eq!(times.duration_ns(), completion.stamps[3] - completion.stamps[2]);
            }
        }
    }
}
