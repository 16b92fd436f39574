//! The recording that `--force` replaces. It is kept aside until the new program is known to run.

use clscope_trace::folder::{BLOBS, DERIVED, MARKER, private_folder};
use clscope_trace::read::Contents;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

/// Inside the trace's folder. It is a trace itself.
const FOLDER: &str = ".clscope-replaced";

pub fn is_kept(trace: &Path) -> bool {
    trace.join(FOLDER).exists()
}

pub fn discard(trace: &Path) {
    let _ = fs::remove_dir_all(trace.join(FOLDER));
}

/// Applies `remove` to each file of the recording but `spared`. A user's own files stay.
fn clear(trace: &Path, spared: &Path, remove: impl Fn(&Path) -> io::Result<()>) -> io::Result<()> {
    let files = Contents::of(trace)?.recorded();
    files.iter().filter(|file| *file != spared).try_for_each(|file| remove(file))?;
    Contents::derived(trace).for_each(|file| _ = fs::remove_file(file));
    // This fails if a user's files are in them.
    [BLOBS, DERIVED].into_iter().for_each(|folder| _ = fs::remove_dir(trace.join(folder)));
    Ok(())
}

pub fn remove_recording(trace: &Path) -> io::Result<()> {
    clear(trace, trace, |file| fs::remove_file(file))
}

fn move_recording(from: &Path, to: &Path, spared: &Path) -> io::Result<()> {
    private_folder(&to.join(BLOBS))?;
    // The marker stays where it is, as launchers lock it.
    fs::copy(from.join(MARKER), to.join(MARKER))?;
    clear(from, spared, |file| fs::rename(file, to.join(file.strip_prefix(from).unwrap_or(file))))
}

pub fn set_aside(trace: &Path, spared: &Path) -> io::Result<()> {
    discard(trace);
    match move_recording(trace, &trace.join(FOLDER), spared) {
        // The new recording needs the room.
        Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {
            discard(trace);
            clear(trace, spared, |file| fs::remove_file(file))
        }
        moved => moved,
    }
}

pub fn restore(trace: &Path) -> io::Result<()> {
    remove_recording(trace)?;
    move_recording(&trace.join(FOLDER), trace, trace)?;
    discard(trace);
    Ok(())
}
