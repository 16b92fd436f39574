//! Writes results where the user asks for them. A failure leaves an earlier file as it was.

use crate::output;
use anyhow::{Context, ensure};
use clscope_report::{page, units};
use std::fs::{self, File};
use std::io;
use std::path::Path;

/// Writes a stream to stdout, a pipe or a device, or in place of a file once it is whole.
pub fn stream(
    path: &Path,
    write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>,
) -> anyhow::Result<()> {
    match path {
        _ if path == Path::new("-") => Ok(write(&mut io::stdout().lock())?),
        _ if is_special(path) => Ok(write(&mut File::create(path)?)?),
        _ => file(path, |fresh| write(&mut File::create(fresh)?)),
    }
}

pub fn is_special(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

pub fn file(path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> anyhow::Result<()> {
    // A link keeps pointing to its file.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let (folder, name) = path.parent().zip(path.file_name()).context("it names no file")?;
    ensure!(folder.is_dir(), "there is no folder {}", folder.display());
    staged(folder, |stage| write(&stage.join(name)))
}

/// Moves what `write` makes into `folder` once all is written, so that a failure loses nothing.
pub fn staged(folder: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> anyhow::Result<()> {
    let stage = tempfile::Builder::new().prefix(".clscope-export-").tempdir_in(folder)?;
    write(stage.path())?;
    for file in fs::read_dir(&stage)?.collect::<io::Result<Vec<_>>>()? {
        fs::rename(file.path(), folder.join(file.file_name()))?;
    }
    Ok(())
}

pub fn page(site: &page::Site, path: &Path, limit: u64) -> anyhow::Result<()> {
    let file =
        page::file(site, limit.try_into().unwrap_or(usize::MAX)).map_err(anyhow::Error::msg)?;
    stream(path, |out| out.write_all(file.html.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))?;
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
