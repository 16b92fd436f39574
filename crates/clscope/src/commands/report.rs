use crate::output;
use clscope_analysis::Trace;
use clscope_analysis::summary::Summary;
use clscope_report::summary::Text;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that `clscope run` wrote; its program may still be running
    trace: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Show every row, and the builds and largest memory objects
    #[arg(long)]
    all: bool,
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    let summary = Summary::of(&Trace::open(&args.trace)?)?;
    if args.json {
        output::print_json(&summary)?;
    } else {
        output::print(Text { summary: &summary, all: args.all })?;
    }
    Ok(0)
}
