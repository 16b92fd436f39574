use crate::output;
use anyhow::{Context, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clscope_analysis::Trace;
use clscope_analysis::summary::Summary;
use clscope_report::export::{FORMATS, Format, Source, Writer};
use clscope_report::units::plain;
use std::fs::{self, File};
use std::io;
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

/// Writes a stream to stdout, a pipe or a device, or in place of a file once it is whole.
pub fn write_stream(
    path: &Path,
    write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>,
) -> anyhow::Result<()> {
    match path {
        _ if path == Path::new("-") => Ok(write(&mut io::stdout().lock())?),
        _ if is_special(path) => Ok(write(&mut File::create(path)?)?),
        _ => replace_file(path, |fresh| write(&mut File::create(fresh)?)),
    }
}

fn is_special(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

fn write(source: &Source, format: &Format, path: &Path) -> anyhow::Result<()> {
    let name = format.name;
    let is_stdout = path == Path::new("-");
    let is_one_file = !matches!(format.writer, Writer::Folder(_));
    ensure!(!is_one_file || !path.is_dir(), "it is a folder, and {name} is one file");
    match format.writer {
        Writer::Stream(write) => write_stream(path, |out| write(source, out)),
        Writer::File(write) => {
            ensure!(!is_stdout && !is_special(path), "{name} needs a regular file");
            replace_file(path, |fresh| write(source, fresh))
        }
        Writer::Folder(write) => {
            let is_folder = !is_stdout && (path.is_dir() || !path.exists());
            ensure!(is_folder, "{name} needs a folder, for a file for each table");
            fs::create_dir_all(path)?;
            staged(path, |stage| write(source, stage))
        }
    }
}

fn replace_file(path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> anyhow::Result<()> {
    // A link keeps pointing to its file.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let (folder, name) = path.parent().zip(path.file_name()).context("it names no file")?;
    ensure!(folder.is_dir(), "there is no folder {}", folder.display());
    staged(folder, |stage| write(&stage.join(name)))
}

/// Moves what `write` makes into `folder` once all is written, so that a failure loses nothing.
fn staged(folder: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> anyhow::Result<()> {
    let stage = tempfile::Builder::new().prefix(".clscope-export-").tempdir_in(folder)?;
    write(stage.path())?;
    for file in fs::read_dir(&stage)?.collect::<io::Result<Vec<_>>>()? {
        fs::rename(file.path(), folder.join(file.file_name()))?;
    }
    Ok(())
}
