//! Keeps indexes in a trace's folder.

use clscope_model::index::Store;
use clscope_model::{Process, Trace};
use clscope_sys::fs::FileId;
use clscope_trace::folder::{self, PARTIAL};
use std::fs;
use std::io;
use std::path::Path;

/// A shorter log is read in a few milliseconds, and gets no index.
const MIN_LOG_BYTES: u64 = 512 << 10;

/// Makes sure that the folder of the derived file `path` exists, and is no link to another place.
pub fn prepare_folder(path: &Path) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.is_symlink());
    folder::private_folder(folder.ok_or(io::ErrorKind::NotADirectory)?)
}

/// Has `fill` write a file, which gets the name `path` only if that succeeds. Another process
/// that is making the same file is left to it.
fn write(path: &Path, fill: impl FnOnce(Store) -> io::Result<()>) -> io::Result<()> {
    prepare_folder(path)?;
    // The name is always the same, so that an interrupted attempt is overwritten by the next.
    let partial = path.with_extension(format!("{PARTIAL}0"));
    if fs::symlink_metadata(&partial).is_ok_and(|found| !found.is_file()) {
        return Err(io::Error::other("not a regular file"));
    }
    let file = folder::private_file().open(&partial)?;
    file.try_lock()?;
    // Whoever had the lock before may have just renamed this very file.
    if FileId::of(&file.metadata()?) != FileId::of(&fs::metadata(&partial)?) {
        return Ok(());
    }
    file.set_len(0)?;
    let written = fill(Store::new(file.try_clone()?)).and_then(|()| fs::rename(&partial, path));
    written.inspect_err(|_| _ = fs::remove_file(&partial))
}

/// Readers can do without an index, so a failure is no error.
pub fn keep_for(process: &Process) {
    if process.log_bytes >= MIN_LOG_BYTES && !process.alive && process.known_index().is_none() {
        let _ = write(process.index_path(), |store| process.make_index(store));
    }
}

/// An index of the whole trace.
pub fn keep(trace: &Trace, path: &Path, fill: &mut dyn FnMut(Store) -> bool) {
    let log_bytes: u64 = trace.logs().iter().flat_map(fs::metadata).map(|log| log.len()).sum();
    if log_bytes >= MIN_LOG_BYTES && !trace.is_being_written() {
        let _ = write(path, |store| fill(store).then_some(()).ok_or(io::ErrorKind::Other.into()));
    }
}
