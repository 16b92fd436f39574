//! The summary on one screen: the cause, the rows that matter, the first things to change, and the
//! next command.

use super::headline::{Part, leading};
use super::{host, notes, opening, ranks, sites, tables};
use crate::counters::Verdicts;
use crate::findings::Top;
use crate::table::{DIM, Table, paragraph, warnings};
use crate::units::plain;
use anstyle::Style;
use clscope_analysis::counters::Counters;
use clscope_analysis::summary::Summary;
use clscope_findings::Findings;
use std::fmt::{self, Display, Formatter};

/// Beyond the first, a table is shown only if the whole stays within this many lines.
const SCREEN_LINES: usize = 32;
const ROWS: usize = 3;

pub struct Brief<'a> {
    pub summary: &'a Summary,
    pub counters: Option<&'a Counters>,
    pub findings: Option<&'a Findings>,
    pub next: Option<NextSteps<'a>>,
}

/// What the suggested commands take, quoted for a shell.
pub struct NextSteps<'a> {
    pub trace: &'a str,
    pub program: &'a str,
}

/// Text that a function writes.
struct Written<F>(F);

impl<F: Fn(&mut Formatter) -> fmt::Result> Display for Written<F> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0(f)
    }
}

impl Brief<'_> {
    /// What most of the time went to, once the program had started up.
    fn cause(&self) -> Part {
        let steady = self.summary.steady_state.as_ref().map(|it| &*it.summary);
        leading(&steady.unwrap_or(self.summary).host_time).0
    }

    /// The one that explains the cause comes first. Then come those that an option asked for.
    fn tables(&self) -> Vec<Table> {
        let (summary, cause) = (self.summary, self.cause());
        let idle = summary.host_profile.as_ref().map(|it| host::idle(it, ROWS, 32));
        let mut all = [
            (cause == Part::OwnCode, idle),
            (cause == Part::Kernels, Some(tables::kernels(summary, ROWS, 32))),
            (false, Some(sites::table(summary, ROWS, 36))),
            (false, Some(tables::ranges(summary, ROWS, 40))),
            (cause == Part::Transfers, Some(tables::transfers(summary, ROWS))),
            (cause == Part::OtherCalls, Some(tables::calls(summary, ROWS))),
            (false, Some(tables::devices(summary, 2))),
        ];
        all.sort_by_key(|(is_cause, _)| !is_cause);
        all.into_iter().filter_map(|(_, table)| table).filter(|it| !it.is_empty()).collect()
    }

    fn start(&self, f: &mut Formatter) -> fmt::Result {
        if opening(f, self.summary, false)? {
            tables::host_time(self.summary, ROWS).fmt(f)?;
            ranks::write(f, self.summary, false)?;
        }
        Ok(())
    }

    fn end(&self, f: &mut Formatter) -> fmt::Result {
        if let Some(counters) = self.counters {
            writeln!(f, "{}", Verdicts { counters, all: false })?;
        }
        warnings(f, notes::caveats(self.summary), 4)?;
        if let Some(findings) = self.findings {
            Top(findings).fmt(f)?;
        }
        let Some(NextSteps { trace, program }) = self.next else { return Ok(()) };
        let (trace, program) = (plain(trace, usize::MAX), plain(program, usize::MAX));
        paragraph(f, 0, Style::new(), &self.advice(&trace, &program))?;
        writeln!(
            f,
            "{DIM}The trace is {trace}. `clscope report --all` shows every table of it.{DIM:#}"
        )
    }

    fn advice(&self, trace: &str, program: &str) -> String {
        let (summary, cause) = (self.summary, self.cause());
        let has_findings = self.findings.is_none_or(|it| !it.findings.is_empty());
        let (command, effect) = match summary.failures.first() {
            Some(failure) if failure.kernel.is_some() => {
                (format!("sanitize -- {program}"), "checks the kernels for bugs")
            }
            None if cause == Part::Kernels => {
                (format!("explain -- {program}"), "shows which lines of the kernels take the time")
            }
            None if cause == Part::OwnCode && summary.host_profile.is_none() => (
                format!("run --host-profile -- {program}"),
                "names the functions that take the time",
            ),
            _ if has_findings => (format!("check {trace}"), "lists all findings, with their fixes"),
            _ => (format!("view {trace}"), "shows the timeline"),
        };
        format!("Next: `clscope {command}` {effect}.")
    }
}

impl Display for Brief<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let start = Written(|f: &mut Formatter| self.start(f)).to_string();
        f.write_str(&start)?;
        if self.summary.empty.is_some() {
            return Ok(());
        }
        let end = Written(|f: &mut Formatter| self.end(f)).to_string();
        let mut lines = start.lines().count() + end.lines().count();
        for (position, table) in self.tables().iter().map(Table::to_string).enumerate() {
            lines += table.lines().count();
            if position > 0 && lines > SCREEN_LINES {
                break;
            }
            f.write_str(&table)?;
        }
        f.write_str(&end)
    }
}
