//! As much of a recording as the page needs to draw it, in bounded room.

use super::figures::{Group, busy_times, leading};
use super::spans::Recording;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

const MOST_GROUPS: usize = 20_000;
const MOST_WARPS: usize = 60_000;
const BINS: usize = 400;

/// A group's number, unit, start and duration; and its warps' numbers, delays and durations.
type Drawn = (u64, u32, u64, u64, Vec<[u64; 3]>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Picture {
    /// In the order of their starts.
    pub groups: Vec<Drawn>,
    /// Each unit, and from when to when it had a group, for those that are left out above.
    pub busy: Vec<(u32, Vec<[u64; 2]>)>,
    /// How many groups ran at once in equal parts of the time. Empty unless all were recorded.
    pub running: Vec<f64>,
}

/// The slowest groups, the last to finish, and an even spread of the rest.
fn choose(groups: &[Group], most: usize) -> BTreeSet<usize> {
    if groups.len() <= most {
        return (0..groups.len()).collect();
    }
    let (slowest, last) =
        (leading(groups, most / 4, |it| it.ns()), leading(groups, most / 4, |it| it.end_ns));
    let spread = (0..most / 2).map(|step| step * groups.len() / (most / 2));
    slowest.into_iter().chain(last).chain(spread).collect()
}

fn running(groups: &[Group], span_ns: u64) -> Vec<f64> {
    // Each start and each end changes the count for the rest of its bin, and for all later ones.
    let (mut within, mut after) = ([0.0; BINS], [0.0; BINS]);
    for (ns, change) in groups.iter().flat_map(|it| [(it.start_ns, 1.0), (it.end_ns, -1.0)]) {
        let at = ns as f64 / span_ns.max(1) as f64 * BINS as f64;
        let bin = (at as usize).min(BINS - 1);
        within[bin] += change * (bin as f64 + 1.0 - at);
        after[bin] += change;
    }
    let level = |level: &mut f64, (within, after): (f64, f64)| {
        Some(((std::mem::replace(level, *level + after) + within) * 100.0).round().abs() / 100.0)
    };
    within.into_iter().zip(after).scan(0.0, level).collect()
}

impl Picture {
    pub(super) fn of(recording: &Recording, groups: &[Group], span_ns: u64) -> Self {
        let Recording { warps_per_group, is_whole, .. } = *recording;
        let detailed = warps_per_group
            .map_or_else(BTreeSet::new, |warps| choose(groups, MOST_WARPS / warps as usize));
        let drawn = |&position: &usize| {
            let group = groups[position];
            let warps = group.warps.iter().filter(|_| detailed.contains(&position)).map(|warp| {
                [warp.warp.into(), warp.start_ns - group.start_ns, warp.end_ns - warp.start_ns]
            });
            (group.number, group.unit, group.start_ns, group.ns(), warps.collect())
        };
        // Between the groups of a sample, nothing shows that a unit was idle.
        let slack_ns = if is_whole { span_ns / BINS as u64 } else { span_ns };
        let busy = busy_times(groups, slack_ns).into_iter().map(|(unit, busy)| {
            (unit, busy.times.into_iter().map(|time| [time.start, time.end]).collect())
        });
        Self {
            groups: choose(groups, MOST_GROUPS).union(&detailed).map(drawn).collect(),
            busy: busy.collect(),
            running: if is_whole { running(groups, span_ns) } else { Vec::new() },
        }
    }
}
