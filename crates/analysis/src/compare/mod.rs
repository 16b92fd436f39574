//! Compares runs. These types are also the shape of `diff --json`.

mod change;
mod matching;
mod profile;
mod series;
#[cfg(test)]
mod tests;

pub use change::{Basis, Change};
pub use profile::Profile;

use clscope_model::Name;
use matching::Matched;
use serde::Serialize;
use series::{STRETCHES, Series};
use std::collections::{BTreeMap, BTreeSet};

/// Rises only if a key goes or changes its meaning.
pub const SCHEMA: u32 = 1;

/// How much a kernel's typical time is assumed to differ between runs, in percent.
pub const DEFAULT_NOISE: f64 = 2.5;
/// What the host does differs this much more: it pages, allocates and is scheduled.
const HOST_NOISE: f64 = 0.25;
/// And a lone transfer this much more again, as it may be the first to touch its pages.
const LONE_TRANSFER_NOISE: f64 = 0.5;

/// The chance that, between identical runs, any row that can fail the gate is called slower.
/// The rows share it, and so do the calls a second one.
const RISK: f64 = 0.025;
/// The part of it that goes to each of the two totals, and to each further basis of a row.
const MINOR_PART: f64 = 0.1;
/// The wall time can fail the gate from this many runs a side.
const WALL_RUNS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Slower,
    Faster,
    /// The interval holds 0.
    WithinNoise,
    Added,
    Removed,
    /// Its count changed because other kernels took over its launches, or it theirs.
    Moved,
    /// A side has no true times, or there are too few to judge by.
    Unknown,
}

/// Averages over a side's runs.
#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "ComparedFigures"))]
pub struct Figures {
    pub count: u64,
    pub total_ns: Option<u64>,
    pub typical_ns: Option<u64>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Row {
    pub name: String,
    /// Given where they tell a kernel from another of the same name.
    pub program: Option<Name>,
    pub options: Option<String>,
    pub before: Option<Figures>,
    pub after: Option<Figures>,
    pub change: Option<Change>,
    /// Where the count changed and the sizes did not: the change in the typical time of one.
    pub each: Option<Change>,
    pub verdict: Verdict,
    pub fails_gate: bool,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Side {
    pub traces: Vec<String>,
    pub devices: BTreeSet<String>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Comparison {
    pub schema: u32,
    pub before: Side,
    pub after: Side,
    pub noise_percent: f64,
    pub fail_above_percent: Option<f64>,
    pub failed: bool,
    /// Why a trace is incomplete.
    pub problems: Vec<String>,
    pub wall: Row,
    pub all_kernels: Option<Row>,
    pub kernels: Vec<Row>,
    pub transfers: Vec<Row>,
    pub calls: Vec<Row>,
}

pub struct Settings {
    pub noise_percent: f64,
    pub fail_above_percent: Option<f64>,
}

#[derive(Clone, Copy)]
struct Judge {
    runs_before: usize,
    noise: f64,
    /// Added to it, divided by the number of samples.
    lone_noise: f64,
    gate: Option<f64>,
    is_host: bool,
}

fn figures(runs: &[Option<Series>]) -> Option<Figures> {
    let present: Vec<_> = runs.iter().flatten().collect();
    let sum = |of: fn(&Series) -> f64| present.iter().map(|series| of(series)).sum::<f64>();
    let (count, is_timed) = (sum(|series| series.count as f64), sum(|one| one.timed as f64) > 0.0);
    (!present.is_empty()).then(|| Figures {
        count: (count / runs.len() as f64).round() as u64,
        total_ns: is_timed.then(|| (sum(|one| one.total.ns) / runs.len() as f64).round() as u64),
        typical_ns: is_timed.then(|| (sum(|one| one.typical.ns) / count).round() as u64),
    })
}

fn is_recounted(before: &[&Series], after: &[&Series]) -> bool {
    let all = || before.iter().chain(after);
    all().all(|series| series.sizes == before[0].sizes)
        && all().any(|series| series.count != before[0].count)
}

/// The time that a row gained by its count alone.
fn recounted_ns(row: &Row) -> f64 {
    let [before, after] =
        [row.before, row.after].map(|side| side.map_or(0.0, |it| it.count as f64));
    let most = if before > after { row.before } else { row.after };
    (after - before) * most.and_then(|it| it.typical_ns).unwrap_or(0) as f64
}

impl Judge {
    /// A kernel is not faster for launches that went to others, nor slower for those that it took over.
    fn find_moves(&self, rows: &mut [Row]) {
        let sum =
            |sign: f64| rows.iter().map(|row| (recounted_ns(row) * sign).max(0.0)).sum::<f64>();
        let (gained_ns, lost_ns) = (sum(1.0), sum(-1.0));
        for row in
            rows.iter_mut().filter(|row| matches!(row.verdict, Verdict::Slower | Verdict::Faster))
        {
            let (ns, Some([before, after])) =
                (recounted_ns(row), row.before.zip(row.after).map(<[_; 2]>::from))
            else {
                continue;
            };
            let change_ns =
                after.total_ns.unwrap_or(0) as f64 - before.total_ns.unwrap_or(0) as f64;
            let opposite_ns = if ns > 0.0 { lost_ns } else { gained_ns };
            if ns / change_ns < 0.5 || ns == 0.0 || opposite_ns < gained_ns.max(lost_ns) / 2.0 {
                continue;
            }
            // A few launches say little, as the first is often slow.
            let each = row.each.filter(|_| before.count.min(after.count) >= STRETCHES as u64);
            let each = each.filter(|each| each.is_slower() || each.is_faster());
            row.verdict = each.map_or(Verdict::Moved, |it| {
                if it.is_slower() { Verdict::Slower } else { Verdict::Faster }
            });
            (row.change, row.fails_gate) =
                (each.or(row.change), each.is_some_and(|each| self.fails(&each)));
        }
    }

    fn change(&self, before: &[&Series], after: &[&Series], risk: f64) -> Change {
        let all = || before.iter().chain(after);
        let fewest = all().map(|series| series.timed).min().unwrap_or(1);
        let noise = self.noise + self.lone_noise / fewest as f64;
        let on = |basis, part| Change::between([before, after], basis, noise, risk * part);
        if self.is_host && fewest < STRETCHES as u64 && all().count() == 2 {
            // A cold cache alone makes a build ten times slower.
            return Change { low_percent: None, high_percent: None, ..on(Basis::Total, 1.0) };
        }
        if self.is_host {
            return on(Basis::Total, 1.0);
        }
        // A benchmark that runs for a fixed time launches a slower kernel less often.
        let typical = on(Basis::Typical, 1.0 - 2.0 * MINOR_PART);
        let each = is_recounted(before, after).then(|| on(Basis::Each, MINOR_PART));
        let changes = || [typical, on(Basis::Total, MINOR_PART)].into_iter().chain(each);
        let clear = changes().find(|change| change.is_slower() || change.is_faster());
        // A slight rise in the typical time must not hide a steep one in the total.
        let failing = changes().find(|change| self.fails(change));
        failing
            .filter(|_| clear.is_some_and(|clear| clear.is_slower()))
            .or(clear)
            .unwrap_or(typical)
    }

    fn fails(&self, change: &Change) -> bool {
        change.is_slower() && self.gate.is_some_and(|limit| change.percent > limit)
    }

    fn row(&self, matched: Matched, risk: f64) -> Row {
        let sides = <[_; 2]>::from(matched.runs.split_at(self.runs_before));
        let [before, after] = sides.map(figures);
        let timed: [Vec<_>; 2] =
            sides.map(|side| side.iter().flatten().filter(|series| series.timed > 0).collect());
        let change = (timed.iter().all(|side| !side.is_empty()))
            .then(|| self.change(&timed[0], &timed[1], risk));
        let verdict = match change {
            _ if before.is_none() => Verdict::Added,
            _ if after.is_none() => Verdict::Removed,
            Some(change) if change.is_slower() => Verdict::Slower,
            Some(change) if change.is_faster() => Verdict::Faster,
            Some(Change { low_percent: Some(_), .. }) => Verdict::WithinNoise,
            _ => Verdict::Unknown,
        };
        let Matched { name, program, options, .. } = matched;
        let fails_gate = change.is_some_and(|change| self.fails(&change));
        let each = change.filter(|_| !self.is_host && is_recounted(&timed[0], &timed[1]));
        let each = each.map(|_| {
            Change::between([&timed[0], &timed[1]], Basis::Each, self.noise, risk * MINOR_PART)
        });
        Row { name, program, options, before, after, change, each, verdict, fails_gate }
    }

    /// The row that changed by the most time comes first.
    fn rows(&self, matched: Vec<Matched>, shares: &Shares) -> Vec<Row> {
        let judged = matched.into_iter().map(|matched| {
            let risk = shares.of(&matched);
            self.row(matched, risk)
        });
        let mut rows: Vec<_> = judged.collect();
        rows.sort_by_key(|row| {
            let [before, after] = [row.before, row.after].map(|side| side?.total_ns);
            let is_plain = matches!(row.verdict, Verdict::WithinNoise | Verdict::Unknown);
            let moved_ns = before.unwrap_or(0).abs_diff(after.unwrap_or(0));
            let weight_ns = if is_plain { before.max(after).unwrap_or(0) } else { moved_ns };
            (!row.fails_gate, is_plain, std::cmp::Reverse(weight_ns))
        });
        rows
    }
}

/// Divides a risk among rows, half evenly and half by their time, so that a hundred small kernels
/// neither raise false alarms nor blunt the test of the large one.
struct Shares {
    risk: f64,
    rows: f64,
    total_ns: f64,
}

fn time_ns(matched: &Matched) -> f64 {
    matched.runs.iter().flatten().map(|series| series.total.ns).sum()
}

impl Shares {
    fn among<'a>(risk: f64, rows: impl Iterator<Item = &'a Matched> + Clone) -> Self {
        Self { risk, rows: rows.clone().count() as f64, total_ns: rows.map(time_ns).sum() }
    }

    fn of(&self, row: &Matched) -> f64 {
        self.risk * (1.0 / self.rows + time_ns(row) / self.total_ns.max(1.0)) / 2.0
    }
}

fn named(name: &str, runs: impl Iterator<Item = Option<Series>>) -> Matched {
    Matched { name: name.into(), program: None, options: None, runs: runs.collect() }
}

fn by_name(runs: &[&Profile], of: fn(&Profile) -> &BTreeMap<String, Series>) -> Vec<Matched> {
    let names: BTreeSet<_> = runs.iter().flat_map(|run| of(run).keys()).collect();
    let row = |name: &String| named(name, runs.iter().map(|run| of(run).get(name).cloned()));
    names.into_iter().map(row).collect()
}

fn sum_of_kernels(run: &Profile) -> Option<Series> {
    let mut sum = Series::default();
    run.kernels.iter().for_each(|(_, series)| sum.add(series));
    (sum.count > 0).then_some(sum)
}

impl Side {
    fn of(runs: &[Profile]) -> Self {
        Self {
            traces: runs.iter().map(|run| run.path.clone()).collect(),
            devices: runs.iter().flat_map(|run| run.devices.iter().cloned()).collect(),
        }
    }
}

impl Comparison {
    /// Each side has at least one run.
    pub fn of(before: &[Profile], after: &[Profile], settings: &Settings) -> Self {
        let runs: Vec<_> = before.iter().chain(after).collect();
        let (noise, gate) = (settings.noise_percent / 100.0, settings.fail_above_percent);
        let kernel =
            Judge { runs_before: before.len(), noise, lone_noise: 0.0, gate, is_host: false };
        let transfer =
            Judge { noise: noise + HOST_NOISE, lone_noise: LONE_TRANSFER_NOISE, ..kernel };
        let call = Judge { noise: noise + HOST_NOISE, gate: None, is_host: true, ..kernel };
        let wall_gate = gate.filter(|_| before.len().min(after.len()) >= WALL_RUNS);
        let wall = Judge { gate: wall_gate, is_host: true, ..kernel };

        let kernels = matching::kernels(&runs);
        let transfers = by_name(&runs, |run| &run.transfers);
        let calls = by_name(&runs, |run| &run.calls);
        let minor_risk = RISK * MINOR_PART;
        let shares = Shares::among(RISK - 2.0 * minor_risk, kernels.iter().chain(&transfers));
        let call_shares = Shares::among(RISK, calls.iter());
        let all_kernels = named("all kernels", runs.iter().map(|run| sum_of_kernels(run)));
        let walls = named("wall time", runs.iter().map(|run| Some(run.wall.clone())));
        let problems = runs.iter().flat_map(|run| {
            run.problems.iter().map(|problem| format!("{}: {}", run.path, problem.message))
        });
        let mut comparison = Self {
            schema: SCHEMA,
            before: Side::of(before),
            after: Side::of(after),
            noise_percent: settings.noise_percent,
            fail_above_percent: gate,
            failed: false,
            problems: problems.collect(),
            wall: wall.row(walls, minor_risk),
            all_kernels: (!kernels.is_empty()).then(|| kernel.row(all_kernels, minor_risk)),
            kernels: kernel.rows(kernels, &shares),
            transfers: transfer.rows(transfers, &shares),
            calls: call.rows(calls, &call_shares),
        };
        kernel.find_moves(&mut comparison.kernels);
        let failed = comparison.main_rows().any(|row| row.fails_gate);
        Self { failed, ..comparison }
    }

    /// Whether any kernel or transfer has valid timestamps on both sides.
    pub fn judges_commands(&self) -> bool {
        let mut rows = self.kernels.iter().chain(&self.transfers).chain(&self.all_kernels);
        rows.any(|row| row.change.is_some())
    }

    /// All but the calls.
    pub fn main_rows(&self) -> impl Iterator<Item = &Row> {
        self.kernels.iter().chain(&self.transfers).chain(&self.all_kernels).chain([&self.wall])
    }
}
