//! Findings and the critical path as text.

use crate::summary::notes;
use crate::table::{BOLD, DIM, Table, WARNING, warnings, wrapped};
use crate::units::{count, counted, duration, kernel_names, plain, share};
use anstyle::{AnsiColor, Style};
use clscope_findings::{Cited, CriticalPath, Finding, Findings, Severity, StepKind};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter};

const PER_RULE: usize = 5;
const LOG_LINES: usize = 12;
const PATH_ROWS: usize = 8;
const MESSAGE_CHARS: usize = 400;

fn style(severity: Severity) -> Style {
    match severity {
        Severity::Error => AnsiColor::Red.on_default().bold(),
        Severity::Warning => WARNING.bold(),
        Severity::Note => BOLD,
    }
}

/// `warning rebuild, saves about 1.20 s`, and how many columns that takes.
fn heading(finding: &Finding) -> (String, usize) {
    let (style, severity, rule) = (style(finding.severity), finding.severity.word(), finding.rule);
    let saving =
        finding.saving_ns.map_or_else(String::new, |ns| format!(", saves about {}", duration(ns)));
    let width = severity.len() + 1 + rule.len() + saving.chars().count();
    (format!("{style}{severity}{style:#} {BOLD}{rule}{BOLD:#}{saving}"), width)
}

/// `1 error, 2 notes`.
fn totals(findings: &[Finding]) -> String {
    let of = |severity: Severity| {
        let number = findings.iter().filter(|finding| finding.severity == severity).count() as u64;
        (number > 0).then(|| counted(number, severity.word(), &format!("{}s", severity.word())))
    };
    Severity::ALL.into_iter().filter_map(of).collect::<Vec<_>>().join(", ")
}

/// All that `clscope check` prints.
pub struct Text<'a> {
    pub findings: &'a Findings,
    /// Show every finding, and the whole of each log.
    pub all: bool,
}

impl Text<'_> {
    fn limit(&self, most: usize) -> usize {
        if self.all { usize::MAX } else { most }
    }

    fn finding(&self, f: &mut Formatter, finding: &Finding) -> fmt::Result {
        writeln!(f, "{}", heading(finding).0)?;
        writeln!(f, "  {}.", plain(&finding.message, self.limit(MESSAGE_CHARS)))?;
        let mut log = finding.detail.iter().flat_map(|log| log.lines());
        for line in log.by_ref().take(self.limit(LOG_LINES)) {
            writeln!(f, "  | {}", plain(&line.replace('\t', " "), self.limit(MESSAGE_CHARS)))?;
        }
        if log.next().is_some() {
            writeln!(f, "  | {DIM}and more; see --all{DIM:#}")?;
        }
        writeln!(f, "  Fix: {}.", plain(&finding.fix, usize::MAX))?;
        let first = &finding.first;
        let lead = match (first.cited_as, finding.count) {
            (Cited::LongestGap, 1) => "The gap ends with".into(),
            (Cited::LongestGap, _) => "The longest gap ends with".into(),
            (Cited::First, 1) => "Once:".into(),
            (Cited::First, times) => format!("{} times, first:", count(times)),
        };
        write!(f, "  {DIM}{lead} {}", plain(&first.function, 80))?;
        if let Some(source) = &first.source {
            write!(f, " in {}", plain(&source.to_string(), self.limit(100)))?;
        }
        write!(f, ", {} into the run, process {}", duration(first.offset_ns), first.pid)?;
        if finding.processes > 1 {
            write!(f, " and {} more", finding.processes - 1)?;
        }
        writeln!(f, ".{DIM:#}\n")
    }

    fn path(&self, f: &mut Formatter, path: &CriticalPath) -> fmt::Result {
        let whole_ns = path.parts.iter().map(|part| part.total_ns).fold(0, u64::saturating_add);
        let host: Vec<_> = path
            .host
            .iter()
            .filter(|it| it.wall_ns >= whole_ns / 100)
            .take(self.limit(3))
            .collect();
        let names = kernel_names(path.parts.iter().map(|it| &it.name), self.limit(40));
        let rows = path.parts.iter().flat_map(|part| {
            let name = &names[&*part.name];
            let what = match part.kind {
                StepKind::Host => "the program's own code".into(),
                StepKind::Call => format!("{name}, on the host"),
                StepKind::Kernel => format!("kernel {name}"),
                StepKind::Command => format!("{name}, on the device"),
                StepKind::Latency => format!("{name}, about to start"),
                StepKind::Compile => format!("{name}, being compiled"),
            };
            let row = vec![
                what,
                duration(part.total_ns),
                share(part.total_ns, whole_ns),
                count(part.count),
            ];
            let inside = host.iter().filter(|_| part.kind == StepKind::Host).map(|it| {
                vec![
                    format!("  {}", plain(&it.phrase(), self.limit(68))),
                    duration(it.wall_ns),
                    share(it.wall_ns, whole_ns),
                ]
            });
            [row].into_iter().chain(inside)
        });
        if let Some(rank) = path.rank {
            writeln!(f, "The critical path is that of rank {rank}, process {}.", path.pid)?;
        }
        Table::new(
            &["Critical path", ">time", ">share", ">steps"],
            rows,
            self.limit(PATH_ROWS + host.len()),
        )
        .fmt(f)
    }
}

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Findings { critical_path, window, .. } = self.findings;
        if let Some(window) = window {
            writeln!(f, "{DIM}{}.{DIM:#}\n", notes::window(window))?;
        }
        let left_out = self.list(f)?;
        if let Some(path) = critical_path {
            self.path(f, path)?;
        }
        self.ending(f, left_out)
    }
}

impl Text<'_> {
    /// Writes the findings, and says how many it left out.
    pub(crate) fn list(&self, f: &mut Formatter) -> Result<usize, fmt::Error> {
        let (mut shown, mut left_out) = (BTreeMap::<_, usize>::new(), 0);
        for finding in &self.findings.findings {
            if *shown.entry(finding.rule).and_modify(|shown| *shown += 1).or_default()
                < self.limit(PER_RULE)
            {
                self.finding(f, finding)?;
            } else {
                left_out += 1;
            }
        }
        Ok(left_out)
    }

    /// Writes what the trace lacks, and the totals.
    pub(crate) fn ending(&self, f: &mut Formatter, left_out: usize) -> fmt::Result {
        let Findings { findings, problems, skipped, .. } = self.findings;
        warnings(f, problems.iter().map(notes::problem), self.limit(4))?;
        let mut reasons = BTreeMap::<_, Vec<_>>::new();
        skipped
            .iter()
            .for_each(|skipped| reasons.entry(skipped.reason).or_default().push(skipped.rule));
        for (reason, rules) in reasons {
            writeln!(
                f,
                "{WARNING}Not checked in full, because {reason}: {}.{WARNING:#}",
                rules.join(", ")
            )?;
        }
        match (findings.len(), left_out) {
            (0, _) if self.findings.calls == 0 => writeln!(f, "There is no call to check."),
            (0, _) => writeln!(f, "No findings."),
            (_, 0) => writeln!(f, "{}.", totals(findings)),
            _ => writeln!(f, "{}; --all shows {left_out} more.", totals(findings)),
        }
    }
}

/// The first things to change, of different rules where there are enough.
pub(crate) struct Top<'a>(pub &'a Findings);

impl Display for Top<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let findings = &self.0.findings;
        if findings.is_empty() {
            return Ok(());
        }
        let scope = if self.0.is_abridged { " at the start of the run" } else { "" };
        writeln!(
            f,
            "{BOLD}Findings{BOLD:#}{scope}: {}. `clscope check` lists them all.",
            totals(findings)
        )?;
        // A hang or a crash leads the summary. Notes count only by what they save, and where nothing is worse.
        let are_notes = findings.iter().all(|it| it.severity == Severity::Note);
        let matters = |it: &&Finding| match it.severity {
            Severity::Note => are_notes && it.saving_ns.is_some(),
            _ => !["hang", "crash"].contains(&it.rule),
        };
        // One rule's repeats must not hide what the next has to say.
        let (mut rules, mut shown) =
            (BTreeSet::new(), Vec::from_iter(findings.iter().filter(matters).enumerate()));
        shown.sort_by_cached_key(|(_, finding)| !rules.insert(finding.rule));
        shown.truncate(if are_notes { 1 } else { 3 });
        shown.sort_by_key(|&(rank, _)| rank);
        for (_, finding) in shown {
            let source = finding.first.source.as_ref();
            let place = source.map(|source| format!(" ({})", plain(&source.place(), 60)));
            let (message, fix) = (plain(&finding.message, 200), plain(&finding.fix, 300));
            let (heading, width) = heading(finding);
            write!(f, "  {heading}:")?;
            wrapped(f, &format!("{message}{}. {fix}.", place.unwrap_or_default()), width + 3, 4)?;
        }
        writeln!(f)
    }
}
