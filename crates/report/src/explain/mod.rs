//! What `explain` prints, and what `replay` and `tune` add from its measurements.

mod kernel;
mod replay;
pub(crate) mod words;

pub use replay::{ChangeText, CudaText, advice_for_tune};

use crate::table::{BOLD, DIM, Table, WARNING, paragraph};
use crate::units::{count, counted, duration, kernel_label, or_unknown, percent, plain};
use anstyle::Style;
use clscope_analysis::explain::{Explanation, Kernel, Leading};
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

const SUGGESTIONS: usize = 3;
const DETAILED: usize = 3;
const ROWS: usize = 12;
const NAME_CHARS: usize = 60;
/// A change that can gain less of all kernels' time is not suggested.
const LEAST_GAIN: f64 = 0.01;
/// General advice has no measured gain. It ranks as if it gained this share of its kernel's time.
const GAIN_OF_SIZES: f64 = 0.4;
const GAIN_OF_ADVICE: f64 = 0.1;

enum Suggestion<'a> {
    Problem(Leading<'a>),
    Advice(&'a str),
}

pub struct Text<'a> {
    pub explanation: &'a Explanation,
    /// Show every kernel and line.
    pub all: bool,
}

/// Each with what it can gain, as a share of the kernel's time.
fn suggestions(kernel: &Kernel) -> impl Iterator<Item = (f64, Suggestion<'_>)> {
    let problems =
        kernel.leading_problems().into_iter().map(|it| (it.max_gain, Suggestion::Problem(it)));
    let gain = if kernel.advises_other_sizes { GAIN_OF_SIZES } else { GAIN_OF_ADVICE };
    // A problem on a line says the same as general advice, and more exactly.
    let is_covered = !kernel.advises_other_sizes
        && kernel.combined_problems.first().is_some_and(|it| it.max_gain >= gain);
    problems.chain(
        kernel
            .advice
            .as_deref()
            .filter(|_| !is_covered)
            .map(|advice| (gain, Suggestion::Advice(advice))),
    )
}

impl Text<'_> {
    fn limit(&self, most: usize) -> usize {
        if self.all { usize::MAX } else { most }
    }

    fn change_first(&self, f: &mut Formatter) -> fmt::Result {
        let mut all = Vec::new();
        for kernel in &self.explanation.kernels {
            let share = kernel.usage.share.unwrap_or(1.0);
            all.extend(suggestions(kernel).map(|(gain, it)| (gain * share, kernel, it)));
        }
        let is_only = self.explanation.kernels.len() == 1;
        all.retain(|(gain, ..)| is_only || *gain >= LEAST_GAIN);
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        if !all.is_empty() {
            writeln!(f, "{BOLD}Change first{BOLD:#}")?;
        }
        for (number, (_, kernel, suggestion)) in (1..=SUGGESTIONS).zip(&all) {
            write!(
                f,
                "  {number}. {BOLD}{}{BOLD:#}",
                kernel_label(&kernel.name, None, NAME_CHARS)
            )?;
            match suggestion {
                Suggestion::Problem(leading @ Leading { line, problem, max_gain, .. }) => {
                    writeln!(
                        f,
                        ", {}: {WARNING}{}{WARNING:#}",
                        plain(&leading.place(), 80),
                        problem.kind.title()
                    )?;
                    writeln!(f, "     {DIM}| {}{DIM:#}", kernel::code(&line.text, 92))?;
                    let gain = words::gain(kernel, *max_gain);
                    paragraph(f, 5, Style::new(), &format!("{}. {gain}.", problem.fix))?;
                }
                Suggestion::Advice(advice) => {
                    let share = kernel
                        .usage
                        .share
                        .map(|it| format!(" has {} of the kernel time", percent(it)));
                    writeln!(f, "{}", share.unwrap_or_default())?;
                    paragraph(f, 5, Style::new(), &format!("{}. {advice}.", kernel.summary))?;
                }
            }
        }
        all.first().map_or(Ok(()), |_| writeln!(f))
    }

    fn others(&self, f: &mut Formatter, kernels: &[Kernel]) -> fmt::Result {
        let rows = kernels.iter().map(|kernel| {
            let problem = kernel
                .leading_problems()
                .first()
                .map(|it| format!("{} on {}", it.problem.kind.title(), it.place()));
            let obstacle = kernel.obstacle.as_ref().map(|_| "no lines; see below".to_owned());
            vec![
                kernel_label(&kernel.name, None, 40),
                or_unknown(kernel.usage.share, percent),
                count(kernel.usage.launches),
                format!(
                    "{}{}",
                    words::bound(kernel.verdict),
                    if words::unverified(kernel).is_some() { " (unverified)" } else { "" }
                ),
                plain(&problem.or(obstacle).unwrap_or_default(), 60),
            ]
        });
        Table::new(
            &["Other kernels", ">time", ">launches", "bound by", "largest problem"],
            rows,
            ROWS,
        )
        .fmt(f)
    }

    /// Names each kernel that has no lines, under its reason.
    fn unexplained(&self, f: &mut Formatter, undetailed: &[Kernel]) -> fmt::Result {
        let (minor, others): (Vec<_>, Vec<_>) =
            self.explanation.unexplained.iter().partition(|it| it.is_minor && !self.all);
        let lineless =
            undetailed.iter().filter_map(|it| Some((it.obstacle.as_ref()?, &it.name, it.usage)));
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        for (reason, name, usage) in
            others.iter().map(|it| (&it.reason, &it.name, it.usage)).chain(lineless)
        {
            let share = usage.share.map(|it| format!(" ({})", percent(it))).unwrap_or_default();
            by_reason
                .entry(reason)
                .or_default()
                .push(format!("{}{share}", kernel_label(name, None, NAME_CHARS)));
        }
        for (reason, names) in &by_reason {
            writeln!(f, "{WARNING}Not explained:{WARNING:#} {}", crate::replay::message(reason))?;
            paragraph(f, 2, Style::new(), &names.join(", "))?;
        }
        if !minor.is_empty() {
            let share = minor.iter().map(|it| it.usage.share).sum::<Option<f64>>();
            let number = counted(minor.len() as u64, "other kernel", "other kernels");
            let share = or_unknown(share, percent);
            writeln!(
                f,
                "{DIM}Skipped {number}, with {share} of the kernel time; --all lists and --kernel explains them.{DIM:#}"
            )?;
        }
        if by_reason.is_empty() && minor.is_empty() { Ok(()) } else { writeln!(f) }
    }
}

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Explanation { kernels, explained_share, .. } = self.explanation;
        let with_lines = kernels.iter().filter(|it| !it.lines.is_empty());
        let (number, total_ns) = (
            with_lines.clone().count() as u64,
            with_lines.map(|it| it.usage.total_ns).sum::<Option<u64>>(),
        );
        match (number, explained_share.zip(total_ns)) {
            (0, _) if !kernels.is_empty() => writeln!(
                f,
                "{BOLD}Replayed {}{BOLD:#}, but could not measure single lines.\n",
                counted(kernels.len() as u64, "kernel", "kernels")
            ),
            (0, _) => writeln!(f, "{BOLD}No kernel could be explained line by line.{BOLD:#}\n"),
            (_, time) => {
                let time = time.map(|(share, ns)| {
                    format!(", with {} of the kernel time ({})", percent(share), duration(ns))
                });
                writeln!(
                    f,
                    "{BOLD}Explained {}{BOLD:#}{}.\n",
                    counted(number, "kernel", "kernels"),
                    time.unwrap_or_default()
                )
            }
        }?;
        self.change_first(f)?;
        let (detailed, rest) = kernels.split_at(kernels.len().min(self.limit(DETAILED)));
        detailed.iter().try_for_each(|kernel| kernel::write(f, kernel, self.all))?;
        self.others(f, rest)?;
        self.unexplained(f, rest)
    }
}
