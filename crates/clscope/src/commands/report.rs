use crate::reading::{self, WindowOptions};
use crate::{output, save, summarising, values};
use clscope_analysis::counters::Counters;
use clscope_analysis::summary::Summary;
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
    /// Print every table with all its rows, instead of one screen
    #[arg(long)]
    all: bool,
    /// Write the interactive HTML report, as one file that works offline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Leave detail out of the HTML report to keep it under this size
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
    if args.json {
        let rest = Summary::of(&trace)?.with_steady_state(&trace);
        output::print_json(&output::WithCounters { rest, counters: Counters::of(&trace) })?;
    } else if args.all {
        output::print(summarising::whole(&trace)?)?;
    } else {
        output::print(summarising::brief(&trace, true, || ())?)?;
    }
    Ok(0)
}
