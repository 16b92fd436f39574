//! What a pool file holds, read while its process may still be writing.

use super::log::SharedFile;
use crate::pool_layout::{
    BLOCK_LEN, CHECK_ARRAYS, CHUNK_CAPACITY, CHUNK_HEADER_LEN, MAX_LANES, POOL_MAGIC, STATUS_WORDS,
    check_of,
};
use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::atomic::{Ordering::Acquire, fence};

pub struct PoolChunk {
    pub lane: u32,
    pub sequence: u32,
    pub data: Vec<u8>,
}

pub struct Snapshot {
    /// The process still holds the file's lock.
    pub alive: bool,
    pub status_block: Vec<u8>,
    pub chunks: Vec<PoolChunk>,
    pub damaged: bool,
}

/// Whether a running process is writing to this pool.
pub(super) fn is_locked(pool: &File) -> bool {
    matches!(pool.try_lock_shared(), Err(TryLockError::WouldBlock))
}

/// Neither a copy nor a system call orders loads on AArch64, so the fence comes before the next read.
fn read_in_order(file: &SharedFile, bytes: &mut [u8], offset: u64) -> Option<()> {
    let read = file.read_exact_at(bytes, offset).ok();
    fence(Acquire);
    read
}

fn words<const N: usize>(file: &SharedFile, offset: u64) -> Option<[u32; N]> {
    let mut bytes = [[0; 4]; N];
    read_in_order(file, bytes.as_flattened_mut(), offset)?;
    Some(bytes.map(u32::from_le_bytes))
}

/// The status block, and whether all of it is intact. A damaged word reads as 0, which means unknown.
fn read_status_block(file: &SharedFile, alive: bool) -> Option<(Vec<u8>, bool)> {
    let mut bytes = [[[0; 8]; STATUS_WORDS]; 1 + CHECK_ARRAYS];
    file.read_exact_at(bytes.as_flattened_mut().as_flattened_mut(), 0).ok()?;
    let [mut words, before, after] = bytes.map(|words| words.map(u64::from_le_bytes));
    if words[0] != POOL_MAGIC {
        return None;
    }
    // The first release wrote no checks. A running process changes the words while we read them.
    let is_checked = !alive && (before, after) != Default::default();
    let mut is_intact = true;
    for (index, word) in words.iter_mut().enumerate().filter(|_| is_checked) {
        if ![before[index], after[index]].contains(&check_of(*word)) {
            (*word, is_intact) = (0, false);
        }
    }
    Some((words.map(u64::to_le_bytes).concat(), is_intact))
}

impl Snapshot {
    /// `None` if there is no pool, or its process died before setting it up.
    ///
    /// Read the log afterwards: a chunk that has been freed meanwhile is then on it.
    pub fn take(path: &Path) -> Option<Self> {
        let file = SharedFile::open(path).ok()?;
        let alive = is_locked(&file.file());
        let (status_block, is_intact) = read_status_block(&file, alive).unwrap_or_default();
        let len = file.metadata().ok()?.len();
        let damaged = !alive && (!is_intact || len % BLOCK_LEN as u64 != 0);
        let mut snapshot = Self { alive, status_block, chunks: Vec::new(), damaged };
        for offset in (0..len).step_by(BLOCK_LEN).skip(1).take(2 * MAX_LANES as usize) {
            // The count belongs to this lane and sequence number if they are the same before and after.
            let owner = || words(&file, offset + 4);
            let Some(([lane, sequence], [published])) = owner().zip(words(&file, offset)) else {
                break;
            };
            let left = (len - offset).saturating_sub(CHUNK_HEADER_LEN as u64);
            if published as usize > CHUNK_CAPACITY || lane >= MAX_LANES {
                snapshot.damaged = true;
            } else if published > 0 {
                let mut data = vec![0; left.min(published.into()) as usize];
                let read = read_in_order(&file, &mut data, offset + CHUNK_HEADER_LEN as u64);
                if read.is_some() && owner() == Some([lane, sequence]) {
                    snapshot.chunks.push(PoolChunk { lane, sequence, data });
                }
            }
        }
        Some(snapshot)
    }
}
