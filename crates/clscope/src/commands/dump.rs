use crate::reading::WindowOptions;
use crate::{output, save};
use anyhow::ensure;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clscope_analysis::summary::Summary;
use clscope_model::Trace;
use clscope_record::finalize::{Needs, OnDemand};
use clscope_report::resources::dump::{self, Kind};
use clscope_report::units::{counted, plain};
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  clscope dump app.trace -o code\n  clscope dump app.trace -o code --only source,log --force"
)]
pub struct Args {
    /// The folder that `clscope run` wrote
    trace: PathBuf,
    /// The folder to write, with a folder for each program
    #[arg(long, short, value_name = "FOLDER")]
    output: PathBuf,
    /// Write only these kinds of file
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = kind_parser())]
    only: Vec<Kind>,
    /// Write into a folder that is not empty, and replace files of the same names
    #[arg(long)]
    force: bool,
}

fn kind_parser() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(Kind::ALL.map(|(word, _)| word)).try_map(|word| {
        Kind::ALL.iter().find(|kind| kind.0 == word).map(|kind| kind.1).ok_or("no such kind")
    })
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    let (trace, folder) = (Trace::open(&args.trace)?, &args.output);

    let place = folder.display();
    ensure!(folder.is_dir() || !folder.exists(), "{place} is a file, and dump writes a folder");
    let is_empty = fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_none());
    // A dumped source is what people edit for --replace-source.
    ensure!(is_empty || args.force, "{place} is not empty; give another folder, or --force");

    let kinds =
        if args.only.is_empty() { Kind::ALL.map(|(_, kind)| kind).into() } else { args.only };
    let needs = Needs { registers: kinds.contains(&Kind::Resources), index: false };
    let trace = WindowOptions::default().apply(trace, needs)?;
    let finalizer = &OnDemand { timeout: Duration::from_secs(300) };
    let summary = Summary::of(&trace)?;
    let written =
        save::folder(folder, |stage| dump::write(&trace, &summary, finalizer, stage, &kinds))?;
    for note in summary.problems.iter().map(|problem| &problem.message).chain(&written.notes) {
        output::tell(plain(note, usize::MAX));
    }
    output::tell(format_args!(
        "wrote {} of {} to {place}",
        counted(written.files.len() as u64, "file", "files"),
        counted(written.programs, "program", "programs")
    ));
    Ok(0)
}
