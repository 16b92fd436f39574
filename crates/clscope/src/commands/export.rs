use crate::{output, save};
use anyhow::{Context, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clscope_analysis::Trace;
use clscope_analysis::summary::Summary;
use clscope_report::export::{FORMATS, Format, Source, Writer};
use clscope_report::units::plain;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  clscope export app.trace --format perfetto -o app.pftrace\n  clscope export job --format parquet -o tables"
)]
pub struct Args {
    /// The folder that `clscope run` wrote
    trace: PathBuf,
    /// What to write
    #[arg(long, short, value_parser = format_parser())]
    format: &'static Format,
    /// The file or folder to write, or - for stdout. An earlier file is replaced
    #[arg(long, short, value_name = "PATH")]
    output: PathBuf,
}

fn format_parser() -> impl TypedValueParser<Value = &'static Format> {
    let names = FORMATS.iter().map(|format| PossibleValue::new(format.name).help(format.about));
    PossibleValuesParser::new(names)
        .try_map(|name| FORMATS.iter().find(|format| format.name == name).ok_or("no such format"))
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    let trace = Trace::open(&args.trace)?;
    let summary = Summary::of(&trace)?;
    write(&Source { trace: &trace, summary: &summary }, args.format, &args.output)
        .with_context(|| format!("cannot write {}", args.output.display()))?;
    tell_problems(&summary);
    Ok(0)
}

/// Says why what was written is not all of the run.
pub fn tell_problems(summary: &Summary) {
    let empty =
        summary.empty.iter().map(|empty| format!("nothing was recorded: {}", empty.message));
    for message in summary.problems.iter().map(|problem| problem.message.clone()).chain(empty) {
        output::tell(plain(&message, usize::MAX));
    }
}

fn write(source: &Source, format: &Format, path: &Path) -> anyhow::Result<()> {
    let name = format.name;
    let is_stdout = path == Path::new("-");
    let is_one_file = !matches!(format.writer, Writer::Folder(_));
    ensure!(!is_one_file || !path.is_dir(), "it is a folder, and {name} is one file");
    match format.writer {
        Writer::Stream(write) => save::stream(path, |out| write(source, out)),
        Writer::File(write) => {
            ensure!(!is_stdout && !save::is_special(path), "{name} needs a regular file");
            save::file(path, |fresh| write(source, fresh))
        }
        Writer::Folder(write) => {
            let is_folder = !is_stdout && (path.is_dir() || !path.exists());
            ensure!(is_folder, "{name} needs a folder, for a file for each table");
            fs::create_dir_all(path)?;
            save::staged(path, |stage| write(source, stage))
        }
    }
}
