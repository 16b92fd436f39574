//! Folds the pool of a process that has ended into its log, which leaves a trace small.

use super::log::Index;
use super::pool::Snapshot;
use super::{Trace, Vitals};
use crate::frame::{Framer, Label, kind};
use crate::{Vital, folder};
use std::collections::HashSet;
use std::fs;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// Seals the logs of the processes of `host` that have ended. A log that cannot be sealed, as on a
/// full disk, keeps its pool and reads the same.
pub fn seal(trace: &Trace, host: &str) {
    // Another host's locks and mapped pages may not be visible here.
    for (pid, log) in trace.logs_on(host) {
        let _ = seal_log(log, pid);
    }
}

/// A process can hold its pool without a lock, on a file system that has none.
fn is_mapped_by(pid: u32, pool: &Path) -> bool {
    let name = pool.file_name().unwrap_or_default().to_string_lossy();
    fs::read_to_string(format!("/proc/{pid}/maps")).is_ok_and(|maps| maps.contains(&*name))
}

fn seal_log(path: &Path, pid: u32) -> io::Result<()> {
    let pool_path = path.with_extension(folder::POOL);
    if !pool_path.exists() {
        return Ok(());
    }
    let log = folder::private_file().create(false).open(path)?;
    // Several ranks' launchers may end together.
    log.try_lock()?;
    let Some(pool) = Snapshot::take(&pool_path) else { return Ok(()) };
    if pool.alive || pool.damaged || is_mapped_by(pid, &pool_path) {
        return Ok(());
    }
    let index = Index::build(&log)?;
    let labels = index.frames.iter().map(|frame| frame.header.label);
    let chunks = labels.filter(|label| label.kind == kind::CHUNK);
    let logged: HashSet<_> = chunks.map(|label| (label.lane, label.sequence)).collect();
    let vitals = Vitals::decode(&pool.vitals);
    let base = Label {
        table: vitals.get(Vital::Table) as u32,
        anchor: vitals.last_beat(),
        ..Label::default()
    };
    let mut framer = Framer::new()?;
    let mut frames = Vec::new();
    for chunk in pool.chunks.iter().filter(|chunk| !logged.contains(&(chunk.lane, chunk.sequence)))
    {
        let label = Label { kind: kind::CHUNK, lane: chunk.lane, sequence: chunk.sequence, ..base };
        frames.extend_from_slice(framer.frame(label, &chunk.data)?);
    }
    frames.extend_from_slice(framer.frame(Label { kind: kind::VITALS, ..base }, &pool.vitals)?);
    // A frame that the process died in the middle of is still in the pool.
    let end = index.len - index.tail;
    if let Err(error) = log.write_all_at(&frames, end) {
        log.set_len(end)?;
        return Err(error);
    }
    log.set_len(end + frames.len() as u64)?;
    fs::remove_file(pool_path)
}
