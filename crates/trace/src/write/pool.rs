//! The pool file and its mapping.

use crate::StatusWord;
use crate::pool_layout::{BLOCK_LEN, CHECK_ARRAYS, CHUNK_HEADER_LEN, STATUS_WORDS, check_of};
use clscope_sys::fs::{allocate, lock_with_mapping, write_all_at};
use clscope_sys::memory::{map_file, map_zeroes};
use std::fs::File;
use std::io;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering, fence};

/// The start of the pool's first block.
#[repr(C)]
pub struct StatusBlock {
    words: [AtomicU64; STATUS_WORDS],
    checks: [[AtomicU64; STATUS_WORDS]; CHECK_ARRAYS],
}

impl StatusBlock {
    pub fn get(&self, status_word: StatusWord) -> u64 {
        self.words[status_word as usize].load(Ordering::Acquire)
    }

    /// Only one thread at a time may set a given word.
    pub fn set(&self, status_word: StatusWord, value: u64) {
        let [before, after] = self.checks.each_ref().map(|checks| &checks[status_word as usize]);
        before.store(check_of(value), Ordering::Release);
        self.words[status_word as usize].store(value, Ordering::Release);
        after.store(check_of(value), Ordering::Release);
    }

    /// Reads in the reverse of the writer's order, so each word still matches one of its checks.
    fn to_bytes(&self) -> Vec<u8> {
        let load = |words: &[AtomicU64; STATUS_WORDS]| {
            words.each_ref().map(|word| word.load(Ordering::Acquire).to_le_bytes())
        };
        let [after, words, before] = [&self.checks[1], &self.words, &self.checks[0]].map(load);
        [words, before, after].as_flattened().concat()
    }
}

/// One block of the pool, which is never unmapped.
///
/// A chunk is *free* with nothing published, then *held* by one lane that appends and publishes,
/// then *full* and waiting for the drain, which frees it once it is on the log. So at any moment
/// every published byte is in the pool, in the log, or in both.
pub struct Chunk(NonNull<u8>);

// SAFETY: a chunk has one owner at a time, and its header is atomic.
unsafe impl Send for Chunk {}

impl Chunk {
    fn header(&self) -> &'static [AtomicU32; 3] {
        // SAFETY: the block is page-aligned, mapped for good, and starts with these words.
        unsafe { self.0.cast().as_ref() }
    }

    pub fn published(&self) -> &'static AtomicU32 {
        &self.header()[0]
    }

    /// A reader in another process tells by these words whether the chunk was reused while it copied
    /// it. So they must be seen after the count has been cleared, and before any new record.
    pub fn assign(&self, lane: u32, sequence: u32) {
        self.header()[1].store(lane, Ordering::Release);
        self.header()[2].store(sequence, Ordering::Release);
        fence(Ordering::Release);
    }

    pub fn lane_and_sequence(&self) -> (u32, u32) {
        (self.header()[1].load(Ordering::Relaxed), self.header()[2].load(Ordering::Relaxed))
    }

    pub fn data(&self) -> *mut u8 {
        self.0.as_ptr().wrapping_add(CHUNK_HEADER_LEN)
    }

    pub fn contents(&self) -> &[u8] {
        let len = self.published().load(Ordering::Acquire) as usize;
        // SAFETY: published bytes are initialised, and do not change until the chunk is freed.
        unsafe { std::slice::from_raw_parts(self.data(), len) }
    }
}

/// A block in anonymous memory, and the header that the file last got for it.
struct Mirrored {
    block: Chunk,
    header: [u32; 3],
}

pub struct PoolFile {
    file: File,
    blocks: usize,
    /// Where the file system refuses shared mappings, every block, to be copied to the file.
    mirrored: Option<Vec<Mirrored>>,
}

impl PoolFile {
    /// Takes an empty file. Its lock tells readers that the process is alive; the mapping keeps
    /// the lock even if the descriptor is closed, and gives it up on exit and `exec`.
    pub fn new(file: File) -> io::Result<(Self, &'static StatusBlock)> {
        // A file system without locks only loses the hint.
        lock_with_mapping(&file);
        let mut pool = Self { file, blocks: 0, mirrored: None };
        let first = pool.grow(1)?.remove(0);
        // SAFETY: the block is zeroed, aligned, mapped for good, and used for nothing else.
        Ok((pool, unsafe { first.0.cast().as_ref() }))
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Carries on with a new descriptor for the same file.
    pub fn replace_file(&mut self, file: File) {
        // The old number may be one of the program's files by now.
        std::mem::forget(std::mem::replace(&mut self.file, file));
    }

    pub fn grow(&mut self, count: usize) -> io::Result<Vec<Chunk>> {
        let (offset, len) = (self.blocks * BLOCK_LEN, count * BLOCK_LEN);
        allocate(&self.file, offset, len)?;
        let shared = match self.mirrored {
            None => map_file(&self.file, offset, len),
            Some(_) => Err(io::ErrorKind::Unsupported.into()),
        };
        let start = match shared {
            Ok(start) => start,
            Err(error) if self.blocks > 0 && self.mirrored.is_none() => return Err(error),
            Err(_) => {
                self.mirrored.get_or_insert_default();
                map_zeroes(len)?
            }
        };
        self.blocks += count;
        // SAFETY: each offset is inside the mapping.
        let block = |index: usize| Chunk(unsafe { start.add(index * BLOCK_LEN) });
        if let Some(mirrored) = &mut self.mirrored {
            mirrored
                .extend((0..count).map(|index| Mirrored { block: block(index), header: [0; 3] }));
        }
        Ok((0..count).map(block).collect())
    }

    pub fn is_mirrored(&self) -> bool {
        self.mirrored.is_some()
    }

    /// Copies what has changed to the file, if the pool is not mapped from it. No chunk may be
    /// freed meanwhile.
    pub fn mirror(&mut self, status_block: &StatusBlock) -> io::Result<()> {
        let Some(blocks) = &mut self.mirrored else { return Ok(()) };
        for (index, Mirrored { block, header }) in blocks.iter_mut().enumerate().skip(1) {
            let contents = block.contents();
            let (lane, sequence) = block.lane_and_sequence();
            let now = [contents.len() as u32, lane, sequence];
            if now != *header {
                let offset = (index * BLOCK_LEN) as u64;
                if now[1..] != header[1..] {
                    write_all_at(&self.file, &[0; 4], offset)?;
                }
                write_all_at(&self.file, contents, offset + CHUNK_HEADER_LEN as u64)?;
                write_all_at(&self.file, now.map(u32::to_le_bytes).as_flattened(), offset)?;
                *header = now;
            }
        }
        write_all_at(&self.file, &status_block.to_bytes(), 0)
    }
}
