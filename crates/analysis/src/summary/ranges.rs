//! Each marker range's host time, and the device time of the commands issued in it.

use clscope_model::command::Command;
use clscope_model::ranges::{Marker, Range, Ranges};
use clscope_model::{Outcome, Spans};
use clscope_trace::read::Note;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Programs that number their ranges have names without end. The rest share a row.
const MAX_NAMES: usize = 10_000;
const OTHERS: &str = "(other names)";
/// A command counts in no more ranges than this, however many a program leaves open.
const MAX_ENCLOSING: usize = 64;

/// All ranges of one name, with what is inside them.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RangeSummary {
    pub name: String,
    pub count: u64,
    pub host_ns: u64,
    /// How many were still open when the recording ended. They count until then.
    pub open: u64,
    /// Kernels and commands that move data, how many of them were timed, and for how long.
    pub commands: u64,
    pub timed: u64,
    pub device_ns: Option<u64>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct MarkSummary {
    pub name: String,
    pub count: u64,
}

#[derive(Default)]
pub struct Markers {
    ranges: BTreeMap<String, RangeSummary>,
    marks: BTreeMap<String, u64>,
}

fn row<T: Default>(rows: &mut BTreeMap<String, T>, name: String) -> &mut T {
    let name =
        if rows.len() < MAX_NAMES || rows.contains_key(&name) { name } else { OTHERS.into() };
    rows.entry(name).or_default()
}

impl Markers {
    fn add(&mut self, range: RangeSummary) {
        let row = row(&mut self.ranges, range.name);
        row.count += range.count;
        row.open += range.open;
        row.host_ns = row.host_ns.saturating_add(range.host_ns);
        row.commands += range.commands;
        row.timed += range.timed;
        row.device_ns =
            Some(row.device_ns.unwrap_or(0).saturating_add(range.device_ns.unwrap_or(0)));
    }

    pub fn merge(&mut self, other: Self) {
        other.ranges.into_iter().for_each(|(name, range)| self.add(RangeSummary { name, ..range }));
        other.marks.into_iter().for_each(|(name, count)| *row(&mut self.marks, name) += count);
    }

    pub fn ranges(&self) -> Vec<RangeSummary> {
        let named = |(name, range): (&String, &RangeSummary)| RangeSummary {
            name: name.clone(),
            device_ns: range.device_ns.filter(|_| range.timed > 0 || range.commands == 0),
            ..*range
        };
        let mut ranges: Vec<_> = self.ranges.iter().map(named).collect();
        ranges.sort_by_key(|range| Reverse(range.host_ns));
        ranges
    }

    pub fn marks(&self) -> Vec<MarkSummary> {
        self.marks.iter().map(|(name, &count)| MarkSummary { name: name.clone(), count }).collect()
    }
}

/// One range, until it has closed and its commands have completed.
struct Instance {
    totals: RangeSummary,
    unsettled: u64,
}

#[derive(Default)]
pub struct RangeTotals {
    ranges: Ranges,
    /// By the range's number. A range inside another of the same name has none, as it would count twice.
    instances: FxHashMap<u64, Instance>,
    /// By the command's number, the numbers of the ranges around its call.
    issued_in: FxHashMap<u64, Vec<u64>>,
    markers: Markers,
}

impl RangeTotals {
    pub fn note(&mut self, now_ns: u64, note: &Note, window: Option<&Spans>) {
        match self.ranges.apply(now_ns, note) {
            Some(Marker::Opened(range)) => {
                let range = range.clone();
                let shares_name = |other: &Range| {
                    other.stacked && other.number != range.number && other.name == range.name
                };
                if !range.stacked
                    || !self.ranges.around(range.tid).take(MAX_ENCLOSING).any(shares_name)
                {
                    self.instances.insert(
                        range.number,
                        Instance { totals: RangeSummary::default(), unsettled: 1 },
                    );
                }
            }
            Some(Marker::Closed(range)) => self.close(range, now_ns, window),
            Some(Marker::Mark(name)) if window.is_none_or(|window| window.contains(now_ns)) => {
                *row(&mut self.markers.marks, name) += 1
            }
            Some(Marker::Mark(_)) | None => {}
        }
    }

    fn close(&mut self, range: Range, now_ns: u64, window: Option<&Spans>) {
        let Range { number, name, start_ns, .. } = range;
        let clock = |ns| window.map_or(ns, |window| window.elapsed(ns));
        if window.is_some_and(|window| !window.meets(start_ns..now_ns)) {
            self.instances.remove(&number);
        } else if self.instances.contains_key(&number) {
            self.complete_one(number, |totals| {
                (totals.name, totals.count, totals.host_ns) =
                    (name, 1, clock(now_ns).saturating_sub(clock(start_ns)))
            });
        } else {
            self.markers.add(RangeSummary { name, count: 1, ..RangeSummary::default() });
        }
    }

    fn complete_one(&mut self, number: u64, update: impl FnOnce(&mut RangeSummary)) {
        let Some(instance) = self.instances.get_mut(&number) else { return };
        update(&mut instance.totals);
        instance.unsettled -= 1;
        if instance.unsettled == 0
            && let Some(instance) = self.instances.remove(&number)
        {
            self.markers.add(instance.totals);
        }
    }

    #[inline]
    pub fn issue(&mut self, command: &Command, tid: u32) {
        if self.instances.is_empty() {
            return;
        }
        let numbers = self.issued_in.entry(command.number).or_default();
        for range in self.ranges.around(tid).take(MAX_ENCLOSING) {
            if let Some(instance) = self.instances.get_mut(&range.number) {
                instance.unsettled += 1;
                numbers.push(range.number);
            }
        }
    }

    #[inline]
    pub fn complete(&mut self, command: &Command, outcome: Outcome) {
        if self.issued_in.is_empty() {
            return;
        }
        let works = command.is_work();
        for number in self.issued_in.remove(&command.number).unwrap_or_default() {
            self.complete_one(number, |totals| {
                totals.commands += u64::from(works);
                if let Some(times) = outcome.times().filter(|_| works) {
                    totals.timed += 1;
                    totals.device_ns =
                        Some(totals.device_ns.unwrap_or(0).saturating_add(times.duration_ns()));
                }
            });
        }
    }

    /// Closes what is still open at `end_ns`.
    pub fn finish(&mut self, end_ns: u64, window: Option<&Spans>) -> Markers {
        for range in self.ranges.take_open() {
            self.instances.entry(range.number).and_modify(|it| it.totals.open = 1);
            self.close(range, end_ns, window);
        }
        std::mem::take(&mut self.markers)
    }
}
