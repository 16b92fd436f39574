//! Writes every result that the user asks for.
//!
//! An earlier file is replaced only by a whole new one, which keeps its permissions. No output is
//! ever one of the command's inputs, or a file of any trace.

mod stage;

use crate::output;
use anyhow::{Context, ensure};
use clscope_report::{units, viewer};
use clscope_sys::fs::{FileId, check_writable, descriptor_folder};
use clscope_trace::folder::{BLOBS, MARKER};
use clscope_trace::read::{Contents, Trace};
use stage::Stage;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

enum Target {
    Stdout,
    Stderr,
    /// A pipe, a device, or a descriptor that the shell has opened and may have written to.
    Stream,
    /// Without links, so that a link keeps pointing to its file.
    File(PathBuf),
}

/// Where one file's worth of output goes.
pub struct Destination {
    path: PathBuf,
    target: Target,
}

fn locate(path: &Path) -> anyhow::Result<Target> {
    if path == Path::new("-") {
        return Ok(Target::Stdout);
    }
    let (descriptors, mut path) = (descriptor_folder(), std::path::absolute(path)?);
    for _ in 0..MAX_LINKS {
        let (folder, name) = path.parent().zip(path.file_name()).context("it names no file")?;
        ensure!(folder.is_dir(), "there is no folder {}", folder.display());
        let folder = fs::canonicalize(folder)?;
        if descriptors.as_ref() == Some(&folder) {
            return Ok(match name.to_str() {
                Some("1") => Target::Stdout,
                Some("2") => Target::Stderr,
                _ => Target::Stream,
            });
        }
        let file = folder.join(name);
        match (fs::read_link(&file), fs::metadata(&file)) {
            (Ok(link), _) => path = folder.join(link),
            (_, Ok(found)) if found.is_dir() => anyhow::bail!("it is a folder"),
            (_, Ok(found)) if !found.is_file() => return Ok(Target::Stream),
            _ => return Ok(Target::File(file)),
        }
    }
    anyhow::bail!("it is a loop of symbolic links")
}

/// Fails if `file` exists and must not be replaced.
fn check_replaceable(file: &Path, inputs: &[&Path]) -> anyhow::Result<()> {
    let identity = |path: &Path| fs::metadata(path).ok().map(|found| FileId::of(&found));
    if identity(file).is_none() {
        return Ok(());
    }
    if let Some(input) = inputs.iter().find(|input| identity(input) == identity(file)) {
        anyhow::bail!("that would replace {}, which this command needs", input.display());
    }
    let folder = file.parent().unwrap_or(file);
    let trace = folder.parent().filter(|_| folder.ends_with(BLOBS)).unwrap_or(folder);
    let is_recorded =
        || Contents::of(trace).is_ok_and(|it| it.recorded().iter().any(|it| it == file));
    ensure!(
        Trace::version(trace).is_none() || file != trace.join(MARKER) && !is_recorded(),
        "it is a part of the trace {}",
        trace.display()
    );
    ensure!(check_writable(file).is_ok(), "it is read-only");
    Ok(())
}

fn cannot_write(path: &Path) -> impl Fn() -> String {
    move || format!("cannot write {}", path.display())
}

impl Destination {
    /// Checks all that can be checked before the work that makes the output.
    pub fn new(path: &Path, inputs: &[&Path]) -> anyhow::Result<Self> {
        let target = locate(path).with_context(cannot_write(path))?;
        if let Target::File(file) = &target {
            let folder = file.parent().unwrap_or(file);
            check_replaceable(file, inputs)
                .and_then(|()| Ok(check_writable(folder)?))
                .with_context(cannot_write(path))?;
        }
        Ok(Self { path: path.into(), target })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn is_regular_file(&self) -> bool {
        matches!(self.target, Target::File(_))
    }

    pub fn stream(
        &self,
        write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        let written = match self.target {
            Target::Stdout => write(&mut io::stdout().lock()),
            Target::Stderr => write(&mut io::stderr().lock()),
            Target::Stream => {
                File::options().append(true).open(&self.path).and_then(|mut it| write(&mut it))
            }
            Target::File(_) => return self.file(|fresh| write(&mut File::create(fresh)?)),
        };
        written.with_context(cannot_write(&self.path))
    }

    /// For a writer that needs the path of a new, regular file.
    pub fn file(&self, write: impl FnOnce(&Path) -> io::Result<()>) -> anyhow::Result<()> {
        let save = || {
            let Target::File(file) = &self.target else {
                anyhow::bail!("it is not a regular file")
            };
            let stage = Stage::new(file.parent().unwrap_or(file))?;
            write(&stage.path().join(file.file_name().unwrap_or_default()))?;
            Ok(stage.commit()?)
        };
        save().with_context(cannot_write(&self.path))
    }
}

/// Moves the files and folders that `write` makes into `folder`, once all are written.
pub fn folder<T>(folder: &Path, write: impl FnOnce(&Path) -> io::Result<T>) -> anyhow::Result<T> {
    let save = || {
        fs::create_dir_all(folder)?;
        let stage = Stage::new(&fs::canonicalize(folder)?)?;
        let value = write(stage.path())?;
        for (_, file) in stage.moves()? {
            check_replaceable(&file, &[]).with_context(|| file.display().to_string())?;
        }
        stage.commit()?;
        anyhow::Ok(value)
    };
    save().with_context(cannot_write(folder))
}

pub fn page(site: &viewer::Site, destination: &Destination, limit: u64) -> anyhow::Result<()> {
    let file =
        viewer::file(site, limit.try_into().unwrap_or(usize::MAX)).map_err(anyhow::Error::msg)?;
    destination.stream(|out| out.write_all(file.html.as_bytes()))?;
    let bytes = file.html.len() as u64;
    output::tell(format_args!("wrote {} ({})", destination.path.display(), units::bytes(bytes)));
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
