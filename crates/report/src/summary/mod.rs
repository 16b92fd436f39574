//! The summary as text: the answer first, then every table. `Brief` is the form for one screen.

mod brief;
pub(crate) mod failures;
pub(crate) mod headline;
pub(crate) mod host;
pub(crate) mod notes;
pub(crate) mod ranks;
pub(crate) mod sites;
mod tables;

pub use brief::{Brief, NextSteps};

use crate::counters::Verdicts;
use crate::table::{BOLD, DIM, paragraph, warnings};
use crate::units::{bytes, counted, duration, plain, share};
use anstyle::Style;
use clscope_analysis::counters::Counters;
use clscope_analysis::summary::Summary;
use std::fmt::{self, Display, Formatter};

pub struct Report<'a> {
    pub summary: &'a Summary,
    pub counters: Option<&'a Counters>,
}

/// Writes what ran and where its time went. Says whether there is more to tell.
fn opening(f: &mut Formatter, summary: &Summary, all: bool) -> Result<bool, fmt::Error> {
    let limit = |rows| if all { usize::MAX } else { rows };
    let command = plain(&summary.command.join(" "), limit(56));
    write!(f, "{BOLD}{command}{BOLD:#}: {} wall", duration(summary.wall_ns))?;
    if summary.window.is_some() {
        write!(f, " in the window")?;
    }
    if let Some(empty) = &summary.empty {
        let why = plain(&empty.message, usize::MAX);
        let lead =
            if summary.window.is_some() { "Nothing to show" } else { "Nothing was recorded" };
        writeln!(f, "\n{BOLD}{lead}:{BOLD:#} {why}.")?;
        let others = summary.problems.iter().filter(|problem| !problem.explains_emptiness());
        return warnings(f, others.map(notes::problem), limit(4)).map(|()| false);
    }
    let calls = summary.calls.iter().map(|calls| calls.count).sum();
    write!(f, ", {}", counted(calls, "OpenCL call", "OpenCL calls"))?;
    if summary.processes.len() > 1 {
        write!(f, " in {} processes", summary.processes.len())?;
    }
    writeln!(f)?;
    match summary.host_profile {
        _ if !summary.failures.is_empty() => failures::write(f, summary, all)?,
        Some(_) => paragraph(f, 0, Style::new(), &headline::of(summary))?,
        None => writeln!(f, "{}", headline::of(summary))?,
    }
    if let Some(steady) = headline::steady(summary) {
        paragraph(f, 0, Style::new(), &steady)?;
    }
    if summary.kernels.is_empty() && summary.failures.is_empty() {
        paragraph(f, 0, Style::new(), &format!("{}.", notes::no_kernels(summary)))?;
    }
    warnings(f, notes::incompleteness(summary), limit(4))?;
    writeln!(f).map(|()| true)
}

impl Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        const ALL: usize = usize::MAX;
        let summary = self.summary;
        if !opening(f, summary, true)? {
            return Ok(());
        }
        tables::host_time(summary, ALL).fmt(f)?;
        if let Some(profile) = &summary.host_profile {
            host::idle(profile, ALL, ALL).fmt(f)?;
            host::functions(profile).fmt(f)?;
        }
        ranks::write(f, summary, true)?;
        let tables = [
            tables::devices(summary, ALL),
            tables::kernels(summary, ALL, ALL),
            crate::resources::table(summary),
            sites::table(summary, ALL, ALL),
            tables::ranges(summary, ALL, ALL),
            tables::transfers(summary, ALL),
            tables::calls(summary, ALL),
            tables::errors(summary),
            tables::programs(summary),
            tables::allocations(summary),
        ];
        tables.iter().try_for_each(|table| table.fmt(f))?;
        if let Some(counters) = self.counters {
            writeln!(f, "{}", Verdicts { counters, all: true })?;
        }
        warnings(f, notes::caveats(summary), ALL)?;
        memory(f, summary)?;
        // It is known only for the whole run.
        if summary.window.is_some() { Ok(()) } else { overhead(f, summary) }
    }
}

/// What `explain` says of the host, before the kernels.
pub struct HostPart<'a>(pub &'a Summary);

impl Display for HostPart<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let summary = self.0;
        failures::write(f, summary, false)?;
        let Some(whole) = &summary.host_profile else { return Ok(()) };
        for sentence in [headline::of(summary)].into_iter().chain(headline::steady(summary)) {
            paragraph(f, 0, Style::new(), &sentence)?;
        }
        warnings(f, whole.lacks.iter().cloned(), usize::MAX)?;
        writeln!(f)?;
        host::idle(whole, 3, 32).fmt(f)
    }
}

fn memory(f: &mut Formatter, summary: &Summary) -> fmt::Result {
    let Some(memory) = summary
        .processes
        .iter()
        .map(|process| &process.memory)
        .max_by_key(|memory| memory.peak_bytes)
    else {
        return Ok(());
    };
    let Some(largest) = memory.largest.first() else { return Ok(()) };
    writeln!(
        f,
        "{BOLD}Peak device memory{BOLD:#} {} in {}; the largest is {}, {}.",
        bytes(memory.peak_bytes),
        counted(memory.peak_count, "object", "objects"),
        largest.id,
        bytes(largest.bytes)
    )
}

fn overhead(f: &mut Formatter, summary: &Summary) -> fmt::Result {
    let overhead = &summary.overhead;
    let added = overhead.on_program_threads_ns();
    write!(
        f,
        "{DIM}Tracing took about {} ({}) on the program's threads",
        duration(added),
        share(added, summary.host_time.total_ns())
    )?;
    write!(f, " and {} in the background", duration(overhead.background_cpu_ns))?;
    if summary.commands.timed > 0 {
        write!(f, ", plus the driver's timestamps")?;
    }
    writeln!(f, ".{DIM:#}")
}
