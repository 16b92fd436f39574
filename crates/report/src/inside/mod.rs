//! What `replay --inside` found, as text and as JSON.

use crate::replay::{caveats, heading, output};
use crate::table::{BOLD, Table, WARNING};
use crate::units::{count, counted, duration, or_unknown, percent, sizes};
use clscope_replay::Replay;
use clscope_replay::inside::{Balance, Cause, Durations, Figures, Inside, Listed, Stored};
use serde::Serialize;
use std::fmt::{self, Display, Formatter};
use std::path::Path;

const ROWS: usize = 5;

fn id(group: &Listed) -> String {
    match &group.id[..] {
        [only] => only.to_string(),
        id => format!("({})", id.iter().map(u64::to_string).collect::<Vec<_>>().join(", ")),
    }
}

fn explanation(figures: &Figures, cause: Cause) -> String {
    match cause {
        Cause::SlowGroup(group) => format!(
            "Work-group {} ran into the tail, and took {:.1}× as long as the median work-group. Split the work of \
             such work-groups, or give them the lowest ids, which start first.",
            id(group),
            figures.over_median(group)
        ),
        Cause::LastGroups => "The last work-groups were not slow, but too few to fill the device. Use \
                              more and smaller work-groups."
            .into(),
        Cause::Unknown => {
            "No single work-group explains it. It happens when the driver assigns work-groups in batches and the slow work-groups are neighbours, or when other programs use the device."
                .into()
        }
    }
}

/// The answer in a sentence, and what to do about it.
pub fn verdict(figures: &Figures) -> (String, Vec<String>) {
    let units = counted(figures.compute_units, "compute unit", "compute units");
    let share = percent(figures.tail_share);
    match figures.balance() {
        Balance::TooFewGroups => {
            let groups = counted(figures.groups, "work-group", "work-groups");
            let advice = "Use smaller work-groups, or give the launch more of them.";
            (format!("The launch has {groups} for {units}."), vec![advice.into()])
        }
        Balance::Even => (
            format!("The compute units are evenly loaded: the tail is {share} of the launch."),
            Vec::new(),
        ),
        Balance::Idle(idle) => {
            let advice = "They waited to start, or between work-groups. Give each work-group more work, \
                          unless other programs were using the device.";
            let idle = percent(idle);
            (
                format!("Compute units had no work-group for {idle} of the time."),
                vec![advice.into()],
            )
        }
        Balance::Tail(cause) => {
            let (tail, span) = (duration(figures.tail_ns), duration(figures.span_ns));
            let meaning = format!(
                "For the last {tail} of {span}, at least half of the {units} had no work left."
            );
            (
                format!("The tail is {share} of the launch."),
                vec![meaning, explanation(figures, cause)],
            )
        }
    }
}

/// What limits the worth of the figures.
pub fn notes(stored: &Stored) -> Vec<String> {
    let Figures { groups, recorded_groups, clock_step_ns, .. } = stored.figures;
    let sampled = (recorded_groups < groups).then(|| {
        format!(
            "{} of {} work-groups were recorded: an even sample, and the last to finish. A slow \
             work-group before the tail may be missing, and the imbalance is unknown",
            count(recorded_groups),
            count(groups)
        )
    });
    let distorted = stored.is_distorted().then(|| {
        "Instrumenting changed the kernel's time so much that it may have changed the balance too"
            .into()
    });
    let coarse = stored.figures.is_coarse().then(|| {
        format!(
            "The device's clock has a resolution of {}, which is close to a work-group's time",
            duration(clock_step_ns)
        )
    });
    let contended = stored.contended.then(|| {
        "Other programs were using the processor, so a work-group may be slow because it was interrupted"
            .into()
    });
    [sampled, distorted, coarse, contended].into_iter().flatten().collect()
}

/// The keys of `replay --json`, for the instrumented kernel, and what it recorded.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct InsideJson<'a> {
    #[serde(flatten)]
    replay: &'a Replay,
    time_change_percent: f64,
    inside: &'a Figures,
    file: Option<String>,
}

pub fn json<'a>(inside: &'a Inside, file: Option<&Path>) -> InsideJson<'a> {
    InsideJson {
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
        ("compute units' time with no work-group", or_unknown(figures.idle_share, percent)),
        ("compute units used", units),
    ];
    let warps = figures
        .warps
        .iter()
        .map(|it| ("warps' time idle in their work-groups", percent(it.idle_share)));
    let rows = balance.into_iter().chain(warps).map(|(name, value)| vec![name.into(), value]);
    Table::new(&["Balance", ">"], rows, usize::MAX).fmt(f)?;

    let rows = figures.slowest.iter().take(ROWS).map(|group| {
        vec![
            id(group),
            duration(group.ns),
            format!("{:.1}×", figures.over_median(group)),
            duration(group.start_ns),
            group.unit.to_string(),
        ]
    });
    Table::new(&["Slowest work-groups", ">time", ">of median", ">start", ">unit"], rows, ROWS)
        .fmt(f)
}

/// How much the instrumentation slowed the kernel.
pub(crate) fn overhead(stored: &Stored) -> String {
    let interval = stored
        .time_change_interval
        .map(|[low, high]| format!(" ({low:+.1}% to {high:+.1}%, at 99% confidence)"));
    format!(
        "Instrumenting changed the kernel's time by {:+.1}%{}, comparing launches in pairs. The median time was {} without it and {} with it.",
        stored.time_change_percent,
        interval.unwrap_or_default(),
        duration(stored.plain_ns),
        duration(stored.instrumented_ns)
    )
}

pub struct Text<'a>(pub &'a Inside);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Inside { replay: Replay { subject, measured, original, .. }, stored } = self.0;
        heading(f, subject)?;
        let (headline, advice) = verdict(&stored.figures);
        writeln!(f, "{BOLD}{headline}{BOLD:#}")?;
        advice.iter().try_for_each(|advice| writeln!(f, "{advice}"))?;
        writeln!(f)?;
        tables(f, &stored.figures)?;

        writeln!(f, "{}", overhead(stored))?;
        if let Some(plain) = original.as_ref().filter(|it| it.matches == Some(false)) {
            output(f, "The plain kernel", plain, &subject.tolerance)?;
        }
        output(f, "The instrumented kernel", measured, &subject.tolerance)?;
        caveats(f, subject, measured)?;
        notes(stored).iter().try_for_each(|note| writeln!(f, "{WARNING}{note}.{WARNING:#}"))
    }
}
