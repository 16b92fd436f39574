//! Folds the pool of a process that has ended into its log, which leaves a trace small.

use crate::frame::{Framer, Label, kind};
use crate::read::log::{Frames, SharedFile};
use crate::read::pool::Snapshot;
use crate::read::{StatusBlock, Trace};
use crate::{StatusWord, folder};
use clscope_sys::fs::write_all_at;
use clscope_sys::processes;
use std::collections::HashSet;
use std::path::Path;
use std::{fs, io};

/// Does so for the processes of `host` that have ended. A log that cannot be written, as on a
/// full disk, keeps its pool and reads the same.
pub fn fold_pools(trace: &Trace, host: &str) {
    // Another host's locks and mapped pages may not be visible here.
    for (pid, log) in trace.logs_on(host) {
        let _ = fold_pool(log, pid);
    }
}

/// A process can hold its pool without a lock, on a file system that has none.
fn is_mapped_by(pid: u32, pool: &Path) -> bool {
    processes::mappings(pid)
        .is_ok_and(|all| all.iter().any(|it| it.file.file_name() == pool.file_name()))
}

fn fold_pool(path: &Path, pid: u32) -> io::Result<()> {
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
    let found = Frames::find(&SharedFile::new(log.try_clone()?))?;
    let labels = found.frames.iter().map(|frame| frame.header.label);
    let chunks = labels.filter(|label| label.kind == kind::CHUNK);
    let logged: HashSet<_> = chunks.map(|label| (label.lane, label.sequence)).collect();
    let status_block = StatusBlock::decode(&pool.status_block);
    let base = Label {
        table: status_block.get(StatusWord::Table) as u32,
        anchor: status_block.last_beat(),
        ..Label::default()
    };
    let mut framer = Framer::new()?;
    let mut frames = Vec::new();
    for chunk in pool.chunks.iter().filter(|chunk| !logged.contains(&(chunk.lane, chunk.sequence)))
    {
        let label = Label { kind: kind::CHUNK, lane: chunk.lane, sequence: chunk.sequence, ..base };
        frames.extend_from_slice(framer.frame(label, &chunk.data)?);
    }
    frames.extend_from_slice(
        framer.frame(Label { kind: kind::STATUS_BLOCK, ..base }, &pool.status_block)?,
    );
    // A frame that the process died in the middle of is still in the pool.
    let end = found.len - found.tail;
    if let Err(error) = write_all_at(&log, &frames, end) {
        log.set_len(end)?;
        return Err(error);
    }
    log.set_len(end + frames.len() as u64)?;
    fs::remove_file(pool_path)
}
