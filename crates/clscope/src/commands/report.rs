use crate::output;
use anyhow::Context;
use clscope_analysis::Trace;
use clscope_analysis::counters::Counters;
use clscope_analysis::summary::Summary;

use clscope_report::summary::Report;
use clscope_report::{page, units};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  clscope report app.trace --all\n  clscope report app.trace --html app.html"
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
    #[arg(long, value_name = "SIZE", default_value = "5MB", requires = "html", value_parser = size)]
    html_limit: u64,
}

fn size(text: &str) -> Result<u64, &'static str> {
    parse_size::parse_size(text.trim()).map_err(|_| "expected a size such as 5MB or 800KiB")
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    let mut trace = Trace::open(&args.trace)?;
    crate::launch::resources::complete(&trace);
    if let Some(path) = &args.html {
        write_page(&page::Site::new(trace), path, args.html_limit)?;
        if !args.json && !args.all {
            return Ok(0);
        }
        trace = Trace::open(&args.trace)?;
    }
    let (summary, counters) = (Summary::of(&trace)?, Counters::of(&trace));
    if args.json {
        output::print_json(&output::WithCounters { rest: summary, counters })?;
    } else {
        output::print(Report { summary: &summary, counters: counters.as_ref(), all: args.all })?;
    }
    Ok(0)
}

pub fn write_page(site: &page::Site, path: &Path, limit: u64) -> anyhow::Result<()> {
    let file =
        page::file(site, limit.try_into().unwrap_or(usize::MAX)).map_err(anyhow::Error::msg)?;
    std::fs::write(path, &file.html).with_context(|| format!("cannot write {}", path.display()))?;
    let bytes = file.html.len() as u64;
    output::tell(format_args!("wrote {} ({})", path.display(), units::bytes(bytes)));
    if bytes > limit {
        output::tell("that is over --html-limit: the viewer and the tables are never left out");
    }
    if !file.whole {
        let what = match file.sketched_events {
            0 => "some arguments or sources are left out".into(),
            sketched => format!(
                "{} of {} events are drawn only in outline",
                units::count(sketched),
                units::count(file.events)
            ),
        };
        output::tell(format_args!("to fit, {what}; raise --html-limit, or use `clscope view`"));
    }
    Ok(())
}
