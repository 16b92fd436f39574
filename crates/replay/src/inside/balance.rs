//! What the figures of a launch amount to.

use super::{Figures, Listed};

/// Below this share of the launch, a tail or idle time is not worth a change.
const SLIGHT: f64 = 0.1;
/// A group that takes this many times the median is slow in itself.
const SLOW: f64 = 2.0;

pub enum Balance<'a> {
    /// There are fewer groups than compute units.
    TooFewGroups,
    Even,
    /// There is little tail, but units had no group for this share of the time.
    Idle(f64),
    Tail(Cause<'a>),
}

pub enum Cause<'a> {
    SlowGroup(&'a Listed),
    /// The groups in the tail were not slow, but too few to fill the device.
    LastGroups,
    /// No one group lasts for much of the tail.
    Unknown,
}

impl Figures {
    /// How many times as long as the median `group` took.
    pub fn over_median(&self, group: &Listed) -> f64 {
        group.ns as f64 / self.group_time.median_ns.max(self.clock_step_ns).max(1) as f64
    }

    /// Whether the clock's steps are near a group's time.
    pub fn is_coarse(&self) -> bool {
        self.clock_step_ns > 1 && self.group_time.median_ns / 10 < self.clock_step_ns
    }

    pub fn balance(&self) -> Balance<'_> {
        if self.groups < self.compute_units {
            Balance::TooFewGroups
        } else if self.tail_share >= SLIGHT {
            Balance::Tail(self.cause_of_tail())
        } else {
            self.idle_share
                .filter(|&idle| idle >= 2.0 * SLIGHT)
                .map_or(Balance::Even, Balance::Idle)
        }
    }

    fn cause_of_tail(&self) -> Cause<'_> {
        let explains = |group: &&Listed| {
            let end_ns = group.start_ns.saturating_add(group.ns);
            end_ns > self.span_ns.saturating_sub(self.tail_ns) && group.ns >= self.tail_ns / 2
        };
        match self.slowest.iter().chain(&self.last).find(explains) {
            Some(group) if self.over_median(group) >= SLOW => Cause::SlowGroup(group),
            Some(_) => Cause::LastGroups,
            None => Cause::Unknown,
        }
    }
}
