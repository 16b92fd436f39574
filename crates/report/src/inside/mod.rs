//! What `replay --inside` found, as text and as JSON.

use crate::replay::{caveats, heading, output};
use crate::table::{BOLD, Table, WARNING};
use crate::units::{count, counted, duration, or_unknown, percent, sizes};
use clscope_replay::Replay;
use clscope_replay::inside::{Durations, Figures, Inside, Listed, Stored};
use serde::Serialize;
use std::fmt::{self, Display, Formatter};
use std::path::Path;

/// Below this share of the launch, a tail or idle time is not worth a change.
const SLIGHT: f64 = 0.1;
/// A group that takes this many times the median is slow in itself.
const SLOW: f64 = 2.0;
/// A change of more percent than this may have changed the picture too.
const DISTORTING: f64 = 25.0;
const ROWS: usize = 5;

fn id(group: &Listed) -> String {
    match &group.id[..] {
        [only] => only.to_string(),
        id => format!("({})", id.iter().map(u64::to_string).collect::<Vec<_>>().join(", ")),
    }
}

fn over_median(figures: &Figures, group: &Listed) -> f64 {
    group.ns as f64 / figures.group_time.median_ns.max(figures.clock_step_ns).max(1) as f64
}

/// The answer in a sentence, and what to do about it.
pub fn verdict(figures: &Figures) -> (String, Vec<String>) {
    let Figures { groups, compute_units, tail_ns, tail_share, span_ns, .. } = *figures;
    let units = counted(compute_units, "compute unit", "compute units");
    let idle = figures.idle_share.filter(|&idle| idle >= 2.0 * SLIGHT);
    let explains = |group: &&Listed| {
        let end_ns = group.start_ns.saturating_add(group.ns);
        end_ns > span_ns.saturating_sub(tail_ns) && group.ns >= tail_ns / 2
    };
    let cause = figures.slowest.iter().chain(&figures.last).find(explains);
    if groups < compute_units {
        let groups = counted(groups, "work-group", "work-groups");
        let advice = "Use smaller work-groups, or give the launch more of them.";
        return (format!("The launch has {groups} for {units}."), vec![advice.into()]);
    }
    if tail_share < SLIGHT && idle.is_none() {
        return (
            format!(
                "The compute units are evenly loaded: the tail is {} of the launch.",
                percent(tail_share)
            ),
            Vec::new(),
        );
    }
    if let Some(idle) = idle.filter(|_| tail_share < SLIGHT) {
        let advice = "They waited to start, or between groups. Give each group more work, unless \
                      other programs were using the device.";
        let headline =
            format!("Compute units had no work-group for {} of the time.", percent(idle));
        return (headline, vec![advice.into()]);
    }
    let (tail, span) = (duration(tail_ns), duration(span_ns));
    let meaning =
        format!("For the last {tail} of {span}, at least half of the {units} had no work left.");
    let advice = match cause {
        Some(group) if over_median(figures, group) >= SLOW => format!(
            "Group {} ran into the tail, and took {:.1}× as long as the median group. Split the work of \
             such groups, or give them the lowest ids, which start first.",
            id(group),
            over_median(figures, group)
        ),
        Some(_) => "The last groups were not slow, but too few to fill the device. Use more and \
                    smaller work-groups."
            .into(),
        None => "No one group explains it. A driver that hands out groups in batches does this if \
                 slow groups are neighbours, and so do other programs that use the device."
            .into(),
    };
    (format!("The tail is {} of the launch.", percent(tail_share)), vec![meaning, advice])
}

/// What limits the worth of the figures.
pub fn notes(stored: &Stored) -> Vec<String> {
    let Figures { groups, recorded_groups, clock_step_ns, group_time, .. } = stored.figures;
    let sampled = (recorded_groups < groups).then(|| {
        format!(
            "{} of {} work-groups were recorded: an even sample, and the last to finish. A slow \
             group before the tail may be missing, and the imbalance is unknown",
            count(recorded_groups),
            count(groups)
        )
    });
    let distorted = (stored.time_change_percent.abs() > DISTORTING).then(|| {
        "Instrumenting changed the kernel's time so much that it may have changed the balance too"
            .into()
    });
    let coarse = (clock_step_ns > 1 && group_time.median_ns / 10 < clock_step_ns).then(|| {
        format!("The device's clock has steps of {}, near a group's time", duration(clock_step_ns))
    });
    let contended = stored.contended.then(|| {
        "Other programs were using the processor, so a group may be slow for being interrupted"
            .into()
    });
    [sampled, distorted, coarse, contended].into_iter().flatten().collect()
}

/// The keys of `replay --json`, for the instrumented kernel, and what it recorded.
pub fn json<'a>(inside: &'a Inside, file: Option<&Path>) -> impl Serialize + use<'a> {
    #[derive(Serialize)]
    struct Json<'a> {
        #[serde(flatten)]
        replay: &'a Replay,
        time_change_percent: f64,
        inside: &'a Figures,
        file: Option<String>,
    }
    Json {
        replay: &inside.replay,
        time_change_percent: inside.stored.time_change_percent,
        inside: &inside.stored.figures,
        file: file.map(|path| path.to_string_lossy().into()),
    }
}

fn tables(f: &mut Formatter, figures: &Figures) -> fmt::Result {
    let times = |name: String, number: u64, it: &Durations| {
        let times = [it.min_ns, it.median_ns, it.p95_ns, it.max_ns].map(duration);
        [name, count(number)].into_iter().chain(times).collect()
    };
    let name = format!("work-groups of {}", sizes(&figures.local));
    let warps = figures.warps.iter().map(|warps| {
        times("warps".into(), figures.groups.saturating_mul(warps.per_group), &warps.durations)
    });
    let rows = [times(name, figures.groups, &figures.group_time)].into_iter().chain(warps);
    Table::new(&["Time of", ">count", ">shortest", ">median", ">95%", ">longest"], rows, 2)
        .fmt(f)?;

    let units = format!("{} of {}", figures.units.len(), figures.compute_units);
    let balance = [
        ("tail", format!("{}, {}", duration(figures.tail_ns), percent(figures.tail_share))),
        (
            "imbalance: busiest unit over the mean",
            or_unknown(figures.imbalance, |it| format!("{it:.2}×")),
        ),
        ("units' time with no group", or_unknown(figures.idle_share, percent)),
        ("compute units used", units),
    ];
    let warps =
        figures.warps.iter().map(|it| ("warps' time idle in their groups", percent(it.idle_share)));
    let rows = balance.into_iter().chain(warps).map(|(name, value)| vec![name.into(), value]);
    Table::new(&["Balance", ">"], rows, usize::MAX).fmt(f)?;

    let rows = figures.slowest.iter().take(ROWS).map(|group| {
        vec![
            id(group),
            duration(group.ns),
            format!("{:.1}×", over_median(figures, group)),
            duration(group.start_ns),
            group.unit.to_string(),
        ]
    });
    Table::new(&["Slowest groups", ">time", ">of median", ">start", ">unit"], rows, ROWS).fmt(f)
}

pub struct Text<'a>(pub &'a Inside);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Inside { replay: Replay { subject, measured, original, speedup, .. }, stored } = self.0;
        heading(f, subject)?;
        let (headline, advice) = verdict(&stored.figures);
        writeln!(f, "{BOLD}{headline}{BOLD:#}")?;
        advice.iter().try_for_each(|advice| writeln!(f, "{advice}"))?;
        writeln!(f)?;
        tables(f, &stored.figures)?;

        let (plain, instrumented) = (duration(stored.plain_ns), duration(stored.instrumented_ns));
        let change = stored.time_change_percent;
        write!(f, "Instrumenting changed the kernel's time by {change:+.1}%")?;
        if let Some((low, high)) = speedup.and_then(|it| it.low.zip(it.high)) {
            let [low, high] = [high, low].map(|ratio| (1.0 / ratio - 1.0) * 100.0);
            write!(f, " ({low:+.1}% to {high:+.1}%, at 99% confidence)")?;
        }
        writeln!(f, "; the medians are {plain} and {instrumented}.")?;
        if let Some(plain) = original.as_ref().filter(|it| it.matches == Some(false)) {
            output(f, "The plain kernel", plain, &subject.tolerance)?;
        }
        output(f, "The instrumented kernel", measured, &subject.tolerance)?;
        caveats(f, subject, measured)?;
        notes(stored).iter().try_for_each(|note| writeln!(f, "{WARNING}{note}.{WARNING:#}"))
    }
}
