//! A hidden folder beside the output, in which it is written. An interruption leaves none behind.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use tempfile::TempDir;

/// It differs between hosts, as another host's locks may not be seen here.
fn prefix() -> String {
    let host = xxhash_rust::xxh3::xxh3_64(clscope_sys::machine::host_name().as_bytes());
    format!(".clscope-export-{host:x}-")
}

/// The stage in use. Whoever holds the lock has the say over it.
static CURRENT: Mutex<Option<PathBuf>> = Mutex::new(None);

fn current() -> MutexGuard<'static, Option<PathBuf>> {
    CURRENT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns the lock, so that nothing is committed while the process ends.
fn remove_current() -> MutexGuard<'static, Option<PathBuf>> {
    let current = current();
    if let Some(path) = &*current {
        // Under another name, the writer can add no file to it.
        let doomed = path.with_extension("gone");
        let _ = fs::remove_dir_all(fs::rename(path, &doomed).map_or(path, |()| &doomed));
    }
    current
}

/// Removes the stages of commands that were killed outright. A stage is locked before it is filled.
fn remove_abandoned(folder: &Path, prefix: &str) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in entries.filter(|it| it.file_name().to_string_lossy().starts_with(prefix)) {
        let is_filled = fs::read_dir(entry.path()).is_ok_and(|mut files| files.next().is_some());
        if is_filled && File::open(entry.path()).is_ok_and(|it| it.try_lock().is_ok()) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

pub struct Stage {
    folder: TempDir,
    destination: PathBuf,
    _lock: File,
}

impl Stage {
    pub fn new(destination: &Path) -> io::Result<Self> {
        static HANDLER: Once = Once::new();
        HANDLER.call_once(|| _ = clscope_sys::signals::on_termination(remove_current));
        let prefix = prefix();
        remove_abandoned(destination, &prefix);
        let mut current = current();
        let private = clscope_sys::fs::owner_only();
        let folder = tempfile::Builder::new()
            .prefix(&prefix)
            .permissions(private)
            .tempdir_in(destination)?;
        *current = Some(folder.path().into());
        let lock = File::open(&folder)?;
        let _ = lock.try_lock();
        Ok(Self { folder, destination: destination.into(), _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Each file that has been written, and where it is to go.
    pub fn moves(&self) -> io::Result<Vec<(PathBuf, PathBuf)>> {
        let (mut moves, mut folders) =
            (Vec::new(), vec![(self.path().to_owned(), self.destination.clone())]);
        while let Some((from, to)) = folders.pop() {
            for entry in fs::read_dir(from)? {
                let entry = entry?;
                let list = if entry.file_type()?.is_dir() { &mut folders } else { &mut moves };
                list.push((entry.path(), to.join(entry.file_name())));
            }
        }
        Ok(moves)
    }

    pub fn commit(self) -> io::Result<()> {
        let _current = current();
        for (from, to) in self.moves()? {
            if let Ok(earlier) = fs::metadata(&to) {
                clscope_sys::fs::inherit_permissions(&from, &earlier)?;
            }
            to.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::rename(from, to)?;
        }
        Ok(())
    }
}

impl Drop for Stage {
    /// A write that fails because a signal has taken the stage away waits here for the end.
    fn drop(&mut self) {
        let mut current = current();
        let _ = fs::remove_dir_all(self.path());
        *current = None;
    }
}
