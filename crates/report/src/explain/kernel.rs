//! One kernel's verdict and lines.

use super::{NAME_CHARS, words};
use crate::table::{BOLD, DIM, WARNING, paragraph};
use crate::units::{counted, kernel_label, percent, plain};
use anstyle::Style;
use clscope_analysis::explain::{Cause, Kernel, Kind, Line};
use std::collections::BTreeSet;
use std::fmt::{self, Formatter};

const LINES: usize = 10;
const PEAKS: usize = 3;
/// A line with less of the time, and no problem, is only counted.
const LEAST_SHARE: f64 = 0.02;
const INDENT: usize = 16;

pub fn code(text: &str, width: usize) -> String {
    plain(&text.trim().replace('\t', " "), width)
}

pub fn write(f: &mut Formatter, kernel: &Kernel, all: bool) -> fmt::Result {
    writeln!(
        f,
        "{BOLD}{}{BOLD:#}: {}",
        kernel_label(&kernel.name, None, if all { usize::MAX } else { NAME_CHARS }),
        words::usage(kernel)
    )?;
    let peaks = kernel.peaks.iter().skip(1).take(if all { usize::MAX } else { PEAKS - 1 });
    let peaks: Vec<_> = peaks.map(|it| format!("{} at {}", it.title, percent(it.share))).collect();
    let peaks = peaks
        .first()
        .map(|_| format!("Other units, as a share of their peak: {}", peaks.join(", ")));
    let sentences = |all: &[Option<String>]| {
        all.iter().flatten().map(|it| format!("{it}.")).collect::<Vec<_>>().join(" ")
    };
    paragraph(
        f,
        2,
        Style::new(),
        &sentences(&[
            Some(kernel.summary.clone()),
            kernel.advice.clone(),
            words::vectorization(kernel),
        ]),
    )?;
    paragraph(
        f,
        2,
        DIM,
        &sentences(&[peaks, words::occupancy(kernel), Some(words::measurement(kernel))]),
    )?;
    for caveat in words::caveats(kernel) {
        paragraph(f, 2, WARNING, &format!("{caveat}."))?;
    }
    lines(f, kernel, all)?;
    writeln!(f)
}

fn lines(f: &mut Formatter, kernel: &Kernel, all: bool) -> fmt::Result {
    let mut shown: Vec<_> = kernel.lines.iter().collect();
    let weight =
        |line: &Line| line.problems.iter().map(|it| it.max_gain).fold(line.share, f64::max);
    if !all {
        shown.retain(|it| it.share >= LEAST_SHARE || !it.problems.is_empty());
        shown.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        shown.truncate(LINES);
        shown.sort_by_key(|it| (&it.file, it.line));
    }
    if !kernel.lines.is_empty() || !kernel.unattributed.is_empty() {
        writeln!(f, "{BOLD}{:>7} {:>6}  source{BOLD:#}", "line", "time")?;
    }
    let has_files =
        kernel.lines.iter().any(|it| !it.file.starts_with('<') || it.file != kernel.lines[0].file);
    let (mut file, mut advised) = (None, BTreeSet::new());
    for line in &shown {
        if has_files && file.replace(&line.file) != Some(&line.file) {
            writeln!(f, "  {DIM}in {}{DIM:#}", plain(&line.file, 90))?;
        }
        // The cause is worth a word where the line's text does not suggest it.
        let cause = line
            .causes
            .first()
            .filter(|it| it.cause != Cause::Instructions && line.problems.is_empty());
        let cause = cause.map(|it| format!("  [{}]", it.title)).unwrap_or_default();
        let text = code(&line.text, if all { 400 } else { 84 - cause.len() });
        writeln!(f, "{:>7} {:>6}  {text}{DIM}{cause}{DIM:#}", line.line, percent(line.share))?;
        for problem in &line.problems {
            let (title, gain) = (problem.kind.title(), words::gain(kernel, problem.max_gain));
            let times = problem
                .actual
                .zip(problem.ideal.filter(|&it| it > 0))
                .filter(|_| problem.kind != Kind::Divergence);
            if advised.insert(problem.fix) || all {
                paragraph(
                    f,
                    INDENT,
                    WARNING,
                    &format!("^ {title}: {}.", lowered(&problem.message)),
                )?;
                paragraph(f, INDENT + 2, Style::new(), &format!("{}. {gain}.", problem.fix))?;
            } else {
                let times = times.map(|(actual, ideal)| {
                    format!(", {:.1} times the ideal", actual as f64 / ideal as f64)
                });
                let text = format!(
                    "^ {title}{}; fixing it saves at most {}.",
                    times.unwrap_or_default(),
                    percent(problem.max_gain)
                );
                paragraph(f, INDENT, WARNING, &text)?;
            }
        }
    }
    let left_out = kernel.lines.len() - shown.len();
    if left_out > 0 {
        let share = |lines: &mut dyn Iterator<Item = &Line>| lines.map(|it| it.share).sum::<f64>();
        let rest = (share(&mut kernel.lines.iter()) - share(&mut shown.iter().copied())).max(0.0);
        writeln!(
            f,
            "{DIM}{:>14}  {}{DIM:#}",
            percent(rest),
            counted(left_out as u64, "other line", "other lines")
        )?;
    }
    let (large, small): (Vec<_>, Vec<_>) =
        kernel.unattributed.iter().partition(|it| all || it.share >= LEAST_SHARE);
    for part in large {
        writeln!(
            f,
            "{DIM}{:>14}  unattributed: {}{DIM:#}",
            percent(part.share),
            plain(&part.place, 70)
        )?;
    }
    match small.iter().map(|it| it.share).sum::<f64>() {
        share if share >= 0.001 => writeln!(f, "{DIM}{:>14}  unattributed{DIM:#}", percent(share)),
        _ => Ok(()),
    }
}

fn lowered(sentence: &str) -> String {
    let mut chars = sentence.chars();
    chars.next().into_iter().flat_map(char::to_lowercase).chain(chars).collect()
}
