//! Claims the trace's folder. The ranks of one job agree on it through the folder alone.

use super::{earlier, job};
use anyhow::{Context, bail, ensure};
use clscope_trace::folder::{self, JOB, REPLACING, private_file, private_folder};
use clscope_trace::read::Trace;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const REPLACE_TIMEOUT: Duration = Duration::from_secs(60);

/// A trace's folder, which no other run replaces while this exists.
pub struct Claim {
    pub path: PathBuf,
    /// Each launcher holds a shared lock on it. Replacing the trace takes an exclusive one.
    marker: File,
}

impl Claim {
    pub fn new(requested: Option<&Path>, program: &Path, force: bool) -> anyhow::Result<Self> {
        let job = job::id();
        let stem = format!("clscope-{}", program.file_name().unwrap_or_default().to_string_lossy());
        let path = match (requested, &job) {
            (Some(path), _) => path.into(),
            (None, Some(job)) => format!("{stem}-{job}.trace").into(),
            (None, None) if force => format!("{stem}.trace").into(),
            (None, None) => unused_name(&stem)
                .context("cannot create a trace in this folder; choose another with -o")?,
        };
        // A lone run is a job of one, so that two which race for a folder do not share it unawares.
        let job = job.unwrap_or_else(|| {
            format!("{:016x}", clscope_sys::clock::realtime_ns() ^ u64::from(std::process::id()))
        });
        let began = Instant::now();
        loop {
            if let Some(marker) = take(&path, &job, force)? {
                return Ok(Self { path, marker });
            }
            ensure!(
                began.elapsed() < REPLACE_TIMEOUT,
                "cannot replace {}: another rank began to replace it and did not finish",
                path.display()
            );
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Gives the folder up, as the program did not start. The last of a job's ranks to do so puts
    /// back the trace that was there before, or a lone run removes the folder that it made.
    pub fn withdraw(&self) {
        let _ = self.marker.unlock();
        let is_unused = || Trace::open(&self.path).is_ok_and(|trace| trace.logs().is_empty());
        if is_locked_by_others(&self.marker) || !is_unused() {
            return;
        }
        if earlier::is_kept(&self.path) {
            let _ = earlier::restore(&self.path);
        } else if job::id().is_none() && earlier::remove_recording(&self.path).is_ok() {
            let marker = self.path.join(folder::MARKER);
            let _ = fs::remove_file(marker).and_then(|()| fs::remove_dir(&self.path));
        }
    }
}

/// Takes the exclusive lock if it can. On a file system without locks, nobody has one.
fn is_locked_by_others(marker: &File) -> bool {
    matches!(marker.try_lock(), Err(TryLockError::WouldBlock))
}

fn unused_name(stem: &str) -> io::Result<PathBuf> {
    let mut name = format!("{stem}.trace");
    for number in 2.. {
        match fs::create_dir(&name) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                name = format!("{stem}-{number}.trace")
            }
            created => return created.map(|()| name.into()),
        }
    }
    unreachable!("the numbers do not run out")
}

/// Gives the locked marker, or `None` if another rank is changing the folder.
fn take(path: &Path, job: &str, force: bool) -> anyhow::Result<Option<File>> {
    let context = || format!("cannot create the trace {}", path.display());
    if path.exists() && !path.is_dir() {
        bail!(
            "{} exists and is not a trace, so it is never replaced; choose another name",
            path.display()
        );
    }
    private_folder(path).with_context(context)?;
    let (token, lock) = (path.join(format!("{JOB}{job}")), path.join(format!("{REPLACING}{job}")));
    let is_empty = fs::read_dir(path).with_context(context)?.next().is_none();
    // The token is the first file of a job's trace, so it is looked for last.
    let is_trace = Trace::version(path).is_some();
    match (is_empty || token.exists(), is_trace) {
        (true, _) if !is_empty => {}
        (true, _) => _ = private_file().open(&token).with_context(context)?,
        (false, false) => bail!(
            "{} holds files and is not a trace, so it is never replaced; choose another name",
            path.display()
        ),
        (false, true) if !force => bail!(
            "the trace {} exists; replace it with --force, or choose another name",
            path.display()
        ),
        (false, true) => replace(path, &token, &lock)
            .with_context(|| format!("cannot replace {}", path.display()))?,
    }
    let private = fs::set_permissions(path, clscope_sys::fs::owner_only());
    private
        .or_else(
            |error| if error.kind() == ErrorKind::PermissionDenied { Ok(()) } else { Err(error) },
        )
        .with_context(context)?;
    folder::prepare(path).with_context(context)?;
    let marker = open_marker(path).with_context(context)?;
    let _ = marker.lock_shared();
    Ok(token.exists().then_some(marker))
}

/// On NFS, an exclusive lock needs a file that is open for writing.
fn open_marker(path: &Path) -> io::Result<File> {
    private_file().open(path.join(folder::MARKER))
}

/// One rank sets the recording aside, and turns its lock into the token. For the others this does nothing.
fn replace(path: &Path, token: &Path, lock: &Path) -> anyhow::Result<()> {
    match private_file().create_new(true).open(lock) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(()),
        created => created?,
    };
    let replace_alone = || {
        if token.exists() {
            return Ok(());
        }
        let marker = open_marker(path)?;
        let is_written = || Trace::open(path).is_ok_and(|trace| trace.is_being_written());
        ensure!(
            !is_locked_by_others(&marker) && !is_written(),
            "another run is still writing it; wait for that run, or choose another name"
        );
        earlier::set_aside(path, lock)?;
        folder::write_marker(path)?;
        Ok(fs::rename(lock, token)?)
    };
    let replaced = replace_alone();
    let _ = fs::remove_file(lock);
    replaced
}
