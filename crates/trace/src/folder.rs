//! The names inside a trace's folder, its marker, and how its files are opened.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

pub use clscope_sys::fs::{private_file, private_folder};

/// Holds [`MARKER_PREFIX`] and the format's version.
pub const MARKER: &str = "FORMAT";
pub const MARKER_PREFIX: &str = "clscope trace ";
pub const LOG: &str = "log";
pub const POOL: &str = "pool";
pub const RUN: &str = "run";
pub const LOADER: &str = "loader";
pub const SYMBOLS: &str = "symbols";
pub const COUNTERS: &str = "counters";
/// Samples of the host's stacks.
pub const HOST: &str = "host";
pub const RESOURCES: &str = "resources";
pub const CAPTURE: &str = "capture";
pub const INSIDE: &str = "inside";
/// The source that a binary was built from.
pub const ORIGIN: &str = "origin";
/// What `explain` measured.
pub const PROFILE: &str = "profile";
/// What `sanitize` found in a launch.
pub const CHECKED: &str = "checked";
/// What `tune` found. It is not part of a recording, and outlives one that is replaced.
pub const TUNED: &str = "tuned";
pub const BLOBS: &str = "blobs";
/// A folder of indexes and disassembly, all of which can be made again.
pub const DERIVED: &str = "derived";
pub const INDEX: &str = "index";
pub const LISTING: &str = "listing";
/// A kernel's source, for other tools. The name before it ends in `-` and a hash.
pub const SOURCE: &str = "cl";
/// Grows by a byte for each KiB that any process takes under a size limit.
pub const LEDGER: &str = "ledger";
/// The same for the captures that `explain` chooses.
pub const CAPTURE_LEDGER: &str = "capture-ledger";
/// Made by the process that tells the user that recording has stopped.
pub const ANNOUNCED: &str = "announced";
/// Start the names of the empty files through which a job's ranks agree.
pub const JOB: &str = "job-";
pub const REPLACING: &str = "replacing-";
/// Starts the extension of a file that [`write_whole`] has not finished.
pub const PARTIAL: &str = "partial-";

/// Creates the first of `path(0)`, `path(1)`… that does not exist, and gives its number too.
pub(crate) fn create_numbered(path: impl Fn(u32) -> PathBuf) -> io::Result<(u32, File)> {
    let mut number = 0;
    loop {
        match private_file().create_new(true).open(path(number)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            created => return created.map(|file| (number, file)),
        }
    }
}

/// Creates or replaces a file so that others, who may be reading or writing it, see it whole.
pub fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let partial = |number| path.with_extension(format!("{PARTIAL}{number}"));
    let (number, mut file) = create_numbered(partial)?;
    let written = file.write_all(bytes).and_then(|()| fs::rename(partial(number), path));
    written.inspect_err(|_| _ = fs::remove_file(partial(number)))
}

/// Opens `path` if it is a plain file. Opening a pipe would block.
pub fn open_plain(path: &Path) -> io::Result<File> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    File::open(path)
}

/// A file's length and the time of its last change.
pub fn stamp(path: &Path) -> Option<(u64, std::time::SystemTime)> {
    let status = fs::metadata(path).ok()?;
    Some((status.len(), status.modified().ok()?))
}

/// At most `limit` bytes of a plain file.
pub fn read_start(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_plain(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The JSON in a plain file of at most `limit` bytes.
pub fn read_json<T: serde::de::DeserializeOwned>(path: &Path, limit: u64) -> io::Result<T> {
    let bytes = read_start(path, limit.saturating_add(1))?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::other(format!("longer than {limit} bytes")));
    }
    Ok(serde_json::from_slice(&bytes)?)
}

/// Makes `path` a trace, unless it is one.
pub fn prepare(path: &Path) -> io::Result<()> {
    private_folder(path)?;
    if path.join(MARKER).exists() { Ok(()) } else { write_marker(path) }
}

/// Processes may do this at once, as they write the same bytes.
pub fn write_marker(path: &Path) -> io::Result<()> {
    let text = format!("{MARKER_PREFIX}{}\n", crate::FORMAT_VERSION);
    let mut marker = private_file().open(path.join(MARKER))?;
    marker.write_all(text.as_bytes())?;
    marker.set_len(text.len() as u64)
}

/// The start of the names of a process's files.
pub fn stem(host: &str, pid: u32) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    format!("{}-{pid}", host.chars().map(safe).collect::<String>())
}
