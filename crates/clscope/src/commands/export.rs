use crate::output;
use crate::reading::WindowOptions;
use crate::save::{self, Destination};
use anyhow::ensure;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clscope_analysis::summary::Summary;
use clscope_report::export::{FORMATS, Format, Source, Writer};
use clscope_report::units::plain;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  clscope export app.trace --format perfetto -o app.pftrace\n  clscope export job --format parquet -o tables"
)]
pub struct Args {
    /// The folder that `clscope run` wrote
    trace: PathBuf,
    /// The format to write
    #[arg(long, short, value_parser = format_parser())]
    format: &'static Format,
    /// The file or folder to write, or - for stdout. An earlier file is replaced
    #[arg(long, short, value_name = "PATH")]
    output: PathBuf,
    #[command(flatten)]
    window: WindowOptions,
}

fn format_parser() -> impl TypedValueParser<Value = &'static Format> {
    let names = FORMATS.iter().map(|format| PossibleValue::new(format.name).help(format.about));
    PossibleValuesParser::new(names)
        .try_map(|name| FORMATS.iter().find(|format| format.name == name).ok_or("no such format"))
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    let trace = args.window.open(&args.trace, Default::default())?;
    let summary = Summary::of(&trace)?;
    write(&Source { trace: &trace, summary: &summary }, args.format, &args.output)?;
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
    let (name, place) = (format.name, path.display());
    match format.writer {
        Writer::Stream(write) => Destination::new(path, &[])?.stream(|out| write(source, out)),
        Writer::File(write) => {
            let destination = Destination::new(path, &[])?;
            ensure!(
                destination.is_regular_file(),
                "cannot write {place}: {name} needs a regular file"
            );
            destination.file(|fresh| write(source, fresh))
        }
        Writer::Folder(write) => {
            let is_folder = path != Path::new("-") && (path.is_dir() || !path.exists());
            ensure!(
                is_folder,
                "cannot write {place}: {name} needs a folder, for a file for each table"
            );
            save::folder(path, |stage| write(source, stage))
        }
    }
}
