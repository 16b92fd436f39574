//! Claims the trace's folder. The ranks of one job agree on it through the folder alone.

use super::job::{self, JOB};
use anyhow::{Context, bail};
use clscope_trace::folder::{self, private_file, private_folder};
use clscope_trace::read::Trace;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const REPLACING: &str = "replacing-";
const REPLACE_PATIENCE: Duration = Duration::from_secs(60);

pub fn claim(requested: Option<&Path>, program: &Path, force: bool) -> anyhow::Result<PathBuf> {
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
        format!("{:x}", clscope_trace::clock::realtime_ns() ^ u64::from(std::process::id()))
    });
    take(&path, &job, force).map(|()| path)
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

fn take(path: &Path, job: &str, force: bool) -> anyhow::Result<()> {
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
        (true, _) => {}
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
    let private = fs::set_permissions(path, fs::Permissions::from_mode(0o700));
    private
        .or_else(
            |error| if error.kind() == ErrorKind::PermissionDenied { Ok(()) } else { Err(error) },
        )
        .with_context(context)?;
    private_file().open(&token).and_then(|_| folder::prepare(path)).with_context(context)
}

/// One rank empties the folder while the others wait for the token.
fn replace(path: &Path, token: &Path, lock: &Path) -> io::Result<()> {
    match private_file().create_new(true).open(lock) {
        Ok(_) if token.exists() => fs::remove_file(lock),
        Ok(_) => {
            remove_contents(path, lock)?;
            folder::write_marker(path)?;
            fs::rename(lock, token)
        }
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let began = Instant::now();
            while !token.exists() {
                if began.elapsed() > REPLACE_PATIENCE {
                    return Err(io::Error::other(
                        "another rank began to replace it and did not finish",
                    ));
                }
                std::thread::sleep(Duration::from_millis(10));
            }
            Ok(())
        }
        Err(error) => Err(error),
    }
}

/// Removes what a recording wrote, but for the marker and `spared`. A user's own files stay.
fn remove_contents(path: &Path, spared: &Path) -> io::Result<()> {
    for entry in fs::read_dir(path)? {
        let file = entry?.path();
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if name == folder::BLOBS {
            fs::remove_dir_all(&file)?;
        } else if file != spared
            && (folder::is_recorded(&name) || name.starts_with(JOB) || name.starts_with(REPLACING))
        {
            fs::remove_file(&file)?;
        }
    }
    Ok(())
}

/// Removes the trace of a program that did not start, unless another rank has written to it.
pub fn discard_if_unused(path: &Path) {
    if job::id().is_none() && remove_contents(path, path).is_ok() {
        let _ = fs::remove_file(path.join(folder::MARKER)).and_then(|()| fs::remove_dir(path));
    }
}
