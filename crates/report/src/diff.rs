//! A comparison as text: the verdict first, then the rows that changed most.

use crate::table::{BOLD, DIM, Table, WARNING};
use crate::units::{
    UNKNOWN, count, counted, duration, kernel_label, kernel_names, or_unknown, plain,
};
use clscope_analysis::compare::{Basis, Change, Comparison, Figures, Row, Side, Verdict};
use std::fmt::{self, Display, Formatter};

const NAME_WIDTH: usize = 28;
const KERNEL: &str = "Kernels";
const TRANSFER: &str = "Transfers";

pub struct Text<'a> {
    pub comparison: &'a Comparison,
    /// Show every row, however many screens that takes.
    pub all: bool,
}

fn signed(percent: f64) -> String {
    match percent.abs() {
        ..0.05 => "0%".into(),
        ..9.95 => format!("{percent:+.1}%"),
        ..900.0 => format!("{percent:+.0}%"),
        ..999_900.0 => format!("×{:.0}", 1.0 + percent / 100.0),
        _ => format!("×{:.0e}", 1.0 + percent / 100.0),
    }
}

fn interval(change: Change) -> Option<String> {
    Some(format!("{} to {}", signed(change.low_percent?), signed(change.high_percent?)))
}

fn basis(row: &Row) -> &'static str {
    let is_single = row.before.is_some_and(|figures| figures.count == 1);
    let counts = row.before.zip(row.after).map(|(before, after)| after.count.cmp(&before.count));
    let by_count = row.each.is_some_and(|each| !each.is_slower() && !each.is_faster());
    match row.change.map(|change| change.basis) {
        Some(Basis::Typical | Basis::Total) if by_count && counts.is_some_and(|it| it.is_ne()) => {
            " by its count alone"
        }
        Some(Basis::Total) if !is_single => " in total",
        Some(Basis::Each) => " each",
        _ => "",
    }
}

fn verdict(row: &Row) -> String {
    match row.verdict {
        Verdict::Slower => format!("slower{}", basis(row)),
        Verdict::Faster => format!("faster{}", basis(row)),
        Verdict::WithinNoise | Verdict::Unknown => String::new(),
        Verdict::Added => "added".into(),
        Verdict::Removed => "removed".into(),
        Verdict::Moved => "launches moved".into(),
    }
}

/// One figure if both sides show the same.
fn both(row: &Row, show: fn(Figures) -> String) -> String {
    match [row.before, row.after].map(|side| side.map_or("-".into(), show)) {
        [before, after] if before == after => before,
        [before, after] => format!("{before} → {after}"),
    }
}

fn table<'a>(
    title: &'static str,
    rows: impl IntoIterator<Item = &'a Row> + Clone,
    limit: usize,
    width: usize,
) -> Table {
    let has_typical = matches!(title, KERNEL | TRANSFER);
    let names = kernel_names(rows.clone().into_iter().map(|it| &it.name), width);
    let cells = |row: &Row| {
        let is_matched = row.before.is_some() && row.after.is_some();
        let change = |show: fn(Change) -> Option<String>| {
            row.change.and_then(show).unwrap_or(if is_matched { UNKNOWN } else { "" }.into())
        };
        let mut cells = vec![
            kernel_label(&names[&*row.name], row.program, width),
            both(row, |figures| count(figures.count)),
            both(row, |figures| or_unknown(figures.total_ns, duration)),
            change(|change| Some(signed(change.percent))),
            change(interval),
            verdict(row),
        ];
        if has_typical {
            cells.insert(3, both(row, |figures| or_unknown(figures.typical_ns, duration)));
        }
        cells
    };
    let mut columns = vec![title, ">count", ">total", ">change", ">interval", ""];
    if has_typical {
        columns.insert(3, ">typical");
    }
    Table::new(&columns, rows.into_iter().map(cells), limit)
}

fn side(side: &Side) -> String {
    let first = plain(side.traces.first().map_or("", String::as_str), 48);
    match side.traces.len() {
        0 | 1 => first,
        traces => format!("{first} and {} more", traces - 1),
    }
}

/// The first of `rows` with its change, and how many more there are.
fn foremost(rows: &[&Row]) -> Option<String> {
    let (row, others) = rows.split_first()?;
    let change = row.change?;
    let mut text = format!(
        "{} changed by {}",
        kernel_label(&row.name, row.program, 64),
        signed(change.percent)
    );
    text += &format!("{} ({})", basis(row), interval(change)?);
    if !others.is_empty() {
        text += &format!(", and {}", counted(others.len() as u64, "other", "others"));
    }
    Some(text)
}

fn headline(f: &mut Formatter, comparison: &Comparison) -> fmt::Result {
    // The totals are news only where no row explains them.
    let those = |wanted: &dyn Fn(&Row) -> bool| {
        let parts = comparison.kernels.iter().chain(&comparison.transfers);
        let parts: Vec<_> = parts.filter(|row| wanted(row)).collect();
        let all: Vec<_> = comparison.main_rows().filter(|row| wanted(row)).collect();
        foremost(&parts).or_else(|| foremost(&all))
    };
    let changed = [("Slower", Verdict::Slower), ("Faster", Verdict::Faster)]
        .map(|(word, verdict)| Some((word, those(&|row| row.verdict == verdict)?)));
    for (word, rows) in changed.iter().flatten() {
        writeln!(f, "{BOLD}{word}:{BOLD:#} {rows}.")?;
    }
    if changed.iter().all(Option::is_none) {
        let text = match comparison.judges_commands() {
            true if comparison.kernels.iter().any(|row| row.verdict == Verdict::Moved) => {
                "No time changed by more than the noise."
            }
            true => "No kernel or transfer changed by more than the noise.",
            false => "No kernel or transfer has valid timestamps on both sides.",
        };
        writeln!(f, "{BOLD}{text}{BOLD:#}")?;
    }
    if let Some(row) = comparison.kernels.iter().find(|row| row.verdict == Verdict::Moved) {
        let (name, counts) =
            (kernel_label(&row.name, row.program, 64), both(row, |it| count(it.count)));
        writeln!(f, "{BOLD}Moved:{BOLD:#} launches between {name} ({counts}) and other kernels.")?;
    }
    match (comparison.fail_above_percent, those(&|row| row.fails_gate)) {
        (None, _) => Ok(()),
        (Some(limit), None) => writeln!(f, "{BOLD}The gate of {limit}% passes.{BOLD:#}"),
        (Some(limit), Some(rows)) => {
            writeln!(f, "{BOLD}The gate of {limit}% fails:{BOLD:#} {rows}.")
        }
    }
}

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let comparison = self.comparison;
        let Comparison { before, after, kernels, transfers, calls, .. } = comparison;
        let limit = |rows| if self.all { usize::MAX } else { rows };
        writeln!(f, "{BOLD}{}{BOLD:#} → {BOLD}{}{BOLD:#}", side(before), side(after))?;
        headline(f, comparison)?;
        let devices = [before, after].map(|side| Vec::from_iter(side.devices.clone()).join(", "));
        let moved = (before.devices != after.devices && !devices.contains(&String::new()))
            .then(|| format!("The devices differ: {} → {}", devices[0], devices[1]));
        for warning in moved.iter().chain(&comparison.problems) {
            writeln!(f, "{WARNING}{}.{WARNING:#}", plain(warning, usize::MAX))?;
        }
        writeln!(f)?;
        let width = limit(NAME_WIDTH);
        let failing = kernels.iter().filter(|row| row.fails_gate).count();
        let totals = [&comparison.wall].into_iter().chain(&comparison.all_kernels);
        table("Run", totals, usize::MAX, width).fmt(f)?;
        table(KERNEL, kernels, limit(failing.max(8)), width).fmt(f)?;
        table(TRANSFER, transfers, usize::MAX, width).fmt(f)?;
        table("Calls", calls, limit(5), width).fmt(f)?;
        let typical = "For commands, the change is that of count × typical time, which occasional interruptions do not affect";
        writeln!(f, "{DIM}{typical}.{DIM:#}")?;
        if before.traces.len() + after.traces.len() == 2 {
            writeln!(
                f,
                "{DIM}With one trace on each side, kernels are assumed to differ by {}% between runs. \
                 Give several traces to measure that.{DIM:#}",
                comparison.noise_percent
            )?;
        }
        Ok(())
    }
}
