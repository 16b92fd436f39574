//! What a pool file holds, read while its process may still be writing.

use crate::folder::open_plain;
use crate::pool_layout::{
    BLOCK_LEN, CHUNK_CAPACITY, CHUNK_HEADER_LEN, MAX_LANES, POOL_MAGIC, VITAL_WORDS,
};
use std::fs::{File, TryLockError};
use std::os::unix::fs::FileExt;
use std::path::Path;

pub struct PoolChunk {
    pub lane: u32,
    pub sequence: u32,
    pub data: Vec<u8>,
}

pub struct Snapshot {
    /// The process still holds the file's lock.
    pub alive: bool,
    pub vitals: Vec<u8>,
    pub chunks: Vec<PoolChunk>,
    pub damaged: bool,
}

fn chunk_header(file: &File, offset: u64) -> Option<[u32; 3]> {
    let mut bytes = [[0; 4]; 3];
    file.read_exact_at(bytes.as_flattened_mut(), offset).ok()?;
    Some(bytes.map(u32::from_le_bytes))
}

impl Snapshot {
    /// `None` if there is no pool, or its process died before setting it up.
    ///
    /// Read the log afterwards: a chunk that has been freed meanwhile is then on it.
    pub fn take(path: &Path) -> Option<Self> {
        let file = open_plain(path).ok()?;
        let alive = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        let mut vitals = vec![0; VITAL_WORDS * 8];
        let readable = file.read_exact_at(&mut vitals, 0).is_ok();
        if !readable || !vitals.starts_with(&POOL_MAGIC.to_le_bytes()) {
            vitals.clear();
        }
        let len = file.metadata().ok()?.len();
        let damaged = !alive && (vitals.is_empty() || len % BLOCK_LEN as u64 != 0);
        let mut snapshot = Self { alive, vitals, chunks: Vec::new(), damaged };
        for offset in (0..len).step_by(BLOCK_LEN).skip(1).take(2 * MAX_LANES as usize) {
            let Some([published, lane, sequence]) = chunk_header(&file, offset) else { break };
            let left = (len - offset).saturating_sub(CHUNK_HEADER_LEN as u64);
            if published as usize > CHUNK_CAPACITY || lane >= MAX_LANES {
                snapshot.damaged = true;
            } else if published > 0 {
                let mut data = vec![0; left.min(published.into()) as usize];
                let read = file.read_exact_at(&mut data, offset + CHUNK_HEADER_LEN as u64).is_ok();
                let after = chunk_header(&file, offset);
                if read && after.is_some_and(|after| after[0] > 0 && after[1..] == [lane, sequence])
                {
                    snapshot.chunks.push(PoolChunk { lane, sequence, data });
                }
            }
        }
        Some(snapshot)
    }
}
