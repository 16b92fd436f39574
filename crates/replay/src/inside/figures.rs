//! What a recording says of balance. These types are also the shape of `inside` in `replay --json`.

use super::spans::{Recording, Span};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

const LISTED: usize = 10;

/// A work-group, with those of its warps that were recorded.
#[derive(Clone, Copy)]
pub struct Group<'a> {
    pub number: u64,
    pub unit: u32,
    pub start_ns: u64,
    pub end_ns: u64,
    pub warps: &'a [Span],
}

impl Group<'_> {
    pub fn ns(&self) -> u64 {
        self.end_ns - self.start_ns
    }
}

/// In the order of their starts.
pub fn groups(recording: &Recording) -> Vec<Group<'_>> {
    let group = |warps| {
        let (warps, first): (&[Span], _) = (warps, warps[0]);
        Group {
            number: first.group,
            unit: first.unit,
            start_ns: warps.iter().fold(first.start_ns, |ns, warp| ns.min(warp.start_ns)),
            end_ns: warps.iter().fold(first.end_ns, |ns, warp| ns.max(warp.end_ns)),
            warps,
        }
    };
    let mut groups: Vec<_> =
        recording.spans.chunk_by(|a, b| a.group == b.group).map(group).collect();
    groups.sort_by_key(|group| group.start_ns);
    groups
}

/// How many groups a unit ran, and when it had any.
#[derive(Default)]
pub struct Busy {
    count: u64,
    pub times: Vec<Range<u64>>,
}

/// By unit. Gaps up to `slack_ns` are closed.
pub fn busy_times(groups: &[Group], slack_ns: u64) -> BTreeMap<u32, Busy> {
    let mut units = BTreeMap::<u32, Busy>::new();
    for group in groups {
        let Busy { count, times } = units.entry(group.unit).or_default();
        *count += 1;
        match times.last_mut().filter(|last| group.start_ns <= last.end.saturating_add(slack_ns)) {
            Some(last) => last.end = last.end.max(group.end_ns),
            None => times.push(group.start_ns..group.end_ns),
        }
    }
    units
}

/// The positions of the `count` groups with the highest `key`, from the top.
pub fn leading(groups: &[Group], count: usize, key: fn(&Group) -> u64) -> Vec<usize> {
    let mut positions = Vec::from_iter(0..groups.len());
    let rank = |&position: &usize| (Reverse(key(&groups[position])), position);
    if count < positions.len() {
        positions.select_nth_unstable_by_key(count, rank);
        positions.truncate(count);
    }
    positions.sort_by_key(rank);
    positions
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Listed {
    /// What `get_group_id` gives it.
    pub id: Vec<u64>,
    pub unit: u32,
    pub start_ns: u64,
    pub ns: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Unit {
    pub number: u32,
    /// These two are unknown unless every group was recorded.
    pub groups: Option<u64>,
    pub busy_ns: Option<u64>,
    pub end_ns: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Durations {
    pub min_ns: u64,
    pub median_ns: u64,
    pub p95_ns: u64,
    pub max_ns: u64,
}

impl Durations {
    /// The quantiles are of those that are typical, and the extremes of all.
    fn of(all: impl Iterator<Item = (u64, bool)> + Clone) -> Self {
        let mut typical: Vec<_> = all.clone().filter_map(|(ns, is)| is.then_some(ns)).collect();
        typical.sort_unstable();
        let at = |percent| typical.get(typical.len().saturating_sub(1) * percent / 100).copied();
        let all = all.map(|(ns, _)| ns);
        let [min_ns, median_ns, p95_ns, max_ns] =
            [all.clone().min(), at(50), at(95), all.max()].map(Option::unwrap_or_default);
        Self { min_ns, median_ns, p95_ns, max_ns }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Warps {
    pub per_group: u64,
    #[serde(flatten)]
    pub durations: Durations,
    /// The share of their groups' time for which warps were not running.
    pub idle_share: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Figures {
    pub local: Vec<u64>,
    pub grid: Vec<u64>,
    pub groups: u64,
    pub recorded_groups: u64,
    pub compute_units: u64,
    /// From the first start to the last end.
    pub span_ns: u64,
    /// Every time is a multiple of this.
    pub clock_step_ns: u64,
    /// The time at the end in which half of the units or more had no work left.
    pub tail_ns: u64,
    pub tail_share: f64,
    /// The busiest unit's time over the mean, and the share of all compute units' time with no group.
    pub imbalance: Option<f64>,
    pub idle_share: Option<f64>,
    pub group_time: Durations,
    pub warps: Option<Warps>,
    pub slowest: Vec<Listed>,
    /// Those that finished last, from the very last.
    pub last: Vec<Listed>,
    /// Those that ran a group.
    pub units: Vec<Unit>,
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (part / whole * 1e4).round() / 1e4 } else { 0.0 }
}

fn warps(recording: &Recording, groups: &[Group]) -> Option<Warps> {
    let (per_group, ns) = (recording.warps_per_group?, |warp: &Span| warp.end_ns - warp.start_ns);
    let (mut idle, mut held) = (0.0, 0.0);
    for group in groups.iter().filter(|group| group.warps[0].is_typical) {
        idle += group.warps.iter().map(|warp| (group.ns() - ns(warp)) as f64).sum::<f64>();
        held += group.ns() as f64 * group.warps.len() as f64;
    }
    let durations = Durations::of(recording.spans.iter().map(|warp| (ns(warp), warp.is_typical)));
    Some(Warps { per_group, durations, idle_share: ratio(idle, held) })
}

impl Figures {
    pub(super) fn of(recording: &Recording, groups: &[Group], compute_units: Option<u64>) -> Self {
        let is_whole = recording.is_whole;
        let unit = |(number, Busy { count, times })| Unit {
            number,
            groups: is_whole.then_some(count),
            busy_ns: is_whole.then(|| times.iter().map(|time| time.end - time.start).sum()),
            end_ns: times.last().map_or(0, |time| time.end),
        };
        let units: Vec<_> = busy_times(groups, 0).into_iter().map(unit).collect();
        let compute_units = compute_units.unwrap_or(0).max(units.len() as u64);

        // A unit that ran nothing had no work left from the start.
        let mut ends: Vec<_> = units.iter().map(|unit| unit.end_ns).collect();
        ends.sort_by_key(|&ns| Reverse(ns));
        let span_ns = ends.first().copied().unwrap_or(0);
        let tail_ns = span_ns - ends.get(compute_units as usize / 2).unwrap_or(&0);
        let busy = || units.iter().filter_map(|unit| unit.busy_ns).map(|ns| ns as f64);
        let mean_busy = is_whole.then(|| busy().sum::<f64>() / compute_units as f64);

        let listed = |key| {
            let entry = |position: usize| {
                let Group { number, unit, start_ns, .. } = groups[position];
                let next =
                    |rest: &mut u64, &side| Some(std::mem::replace(rest, *rest / side) % side);
                let id = recording.grid.iter().scan(number, next).collect();
                Listed { id, unit, start_ns, ns: groups[position].ns() }
            };
            leading(groups, LISTED, key).into_iter().map(entry).collect()
        };
        Self {
            local: recording.local.clone(),
            grid: recording.grid.clone(),
            groups: clscope_api::work_items(&recording.grid),
            recorded_groups: groups.len() as u64,
            compute_units,
            span_ns,
            clock_step_ns: recording.clock_step_ns,
            tail_ns,
            tail_share: ratio(tail_ns as f64, span_ns as f64),
            imbalance: mean_busy.map(|mean| ratio(busy().fold(0.0, f64::max), mean).max(1.0)),
            idle_share: mean_busy.map(|mean| ratio(span_ns as f64 - mean, span_ns as f64)),
            group_time: Durations::of(groups.iter().map(|it| (it.ns(), it.warps[0].is_typical))),
            warps: warps(recording, groups),
            slowest: listed(|group| group.ns()),
            last: listed(|group| group.end_ns),
            units,
        }
    }
}
