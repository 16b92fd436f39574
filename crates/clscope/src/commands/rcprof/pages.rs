//! `--tracesummary` and `--occupancydisplay`.

use super::Args;
use super::outputs::Outputs;

use crate::{output, save, typed};
use anyhow::Context;
use clscope_analysis::counters::Counters;
use clscope_analysis::summary::Summary;
use clscope_findings::{Findings, Options};
use clscope_model::Trace;

use clscope_report::rcp::atp::read::Digest;
use clscope_report::rcp::occupancy::Entry;
use clscope_report::{findings, rcp, summary};
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

const PAGE_BYTES: u64 = 5_000_000;
/// About two million launches.
const MAX_OCCUPANCY_BYTES: u64 = 256 << 20;

/// What `report`, `check` and `report --html` give. The text is on stderr, as `run` has it.
pub fn of_trace(
    trace: Trace,
    outputs: &Outputs,
    disabled: Vec<&'static str>,
) -> anyhow::Result<()> {
    let options = Options { disabled, ..Options::default() };
    output::print_aside(format_args!(
        "\n{}\n{}",
        summary::Brief {
            summary: &Summary::of(&trace)?,
            counters: Counters::of(&trace).as_ref(),
            findings: None,
            next: None,
        },
        findings::Text { findings: &Findings::of(&trace, &options)?, all: false }
    ));

    let site = crate::reading::viewer(trace).without_rules(options.disabled);
    save::page(&site, &outputs.destination("html")?, PAGE_BYTES)
}

pub fn of_atp(path: &Path, args: &Args, disabled: Vec<&'static str>) -> anyhow::Result<()> {
    let outputs = Outputs::named(args.outputfile.as_deref().unwrap_or(path), "", args)?;
    let mut digest = File::open(path)
        .and_then(|file| Digest::read(BufReader::new(file)))
        .with_context(|| format!("cannot read {}", path.display()))?;
    if let Some(trace) = digest.trace()
        && Summary::of(&trace).is_ok_and(|summary| digest.is_of(&summary))
    {
        return of_trace(trace, &outputs, disabled);
    }
    if disabled.contains(&"failed-call") {
        digest.failures.clear();
    }
    output::print_aside(rcp::summary::text(&digest));
    output::tell("the file comes without a trace; for the timeline and all findings, record again");
    outputs.write("html", |out| out.write_all(rcp::summary::page(&digest).as_bytes()))
}

pub fn of_launch(path: &Path, args: &Args) -> anyhow::Result<()> {
    let context = || format!("cannot read {}", path.display());
    let text = typed::read(path, MAX_OCCUPANCY_BYTES).with_context(context)?;
    let entry = Entry::parse(&text, args.occupancyindex);
    let page = rcp::display::page(&entry.map_err(anyhow::Error::msg).with_context(context)?);
    let named = args.outputfile.as_deref().context("name the page with --outputfile")?;
    Outputs::named(named, "html", args)?.write("html", |out| out.write_all(page.as_bytes()))
}
