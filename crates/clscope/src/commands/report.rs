use crate::reading::{self, WindowOptions};
use crate::{output, save, values};
use clscope_analysis::counters::Counters;
use clscope_analysis::summary::Summary;

use clscope_report::summary::Report;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  clscope report app.trace --all\n  clscope report app.trace --html app.html\n  clscope report app.trace --from 2s --to 3s"
)]
pub struct Args {
    /// The folder that `clscope run` wrote; its program may still be running
    trace: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Show every row, and the builds and largest memory objects
    #[arg(long)]
    all: bool,
    /// Write the interactive page, as one file that works offline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Leave detail out of the page to keep its file under this size
    #[arg(long, value_name = "SIZE", default_value = "5MB", requires = "html", value_parser = values::size)]
    html_limit: u64,
    #[command(flatten)]
    window: WindowOptions,
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    if let Some(path) = &args.html {
        let trace = args.window.open(&args.trace, reading::FOR_VIEWER)?;
        let destination = save::Destination::new(path, &[])?;
        save::page(&reading::viewer(trace), &destination, args.html_limit)?;
        if !args.json && !args.all {
            return Ok(0);
        }
    }
    let trace = args.window.open(&args.trace, reading::WITH_REGISTERS)?;
    let (summary, counters) =
        (Summary::of(&trace)?.with_steady_state(&trace), Counters::of(&trace));
    if args.json {
        output::print_json(&output::WithCounters { rest: summary, counters })?;
    } else {
        output::print(Report { summary: &summary, counters: counters.as_ref(), all: args.all })?;
    }
    Ok(0)
}
