//! The pool file and its mapping.

use crate::Vital;
use crate::pool_layout::{BLOCK_LEN, CHECK_ARRAYS, CHUNK_HEADER_LEN, VITAL_WORDS, check_of};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

/// The start of the pool's first block.
#[repr(C)]
pub struct Vitals {
    words: [AtomicU64; VITAL_WORDS],
    checks: [[AtomicU64; VITAL_WORDS]; CHECK_ARRAYS],
}

impl Vitals {
    pub fn get(&self, vital: Vital) -> u64 {
        self.words[vital as usize].load(Ordering::Acquire)
    }

    /// Only one thread at a time may set a given word.
    pub fn set(&self, vital: Vital, value: u64) {
        let [before, after] = self.checks.each_ref().map(|checks| &checks[vital as usize]);
        before.store(check_of(value), Ordering::Release);
        self.words[vital as usize].store(value, Ordering::Release);
        after.store(check_of(value), Ordering::Release);
    }

    /// Reads in the reverse of the writer's order, so each word still matches one of its checks.
    fn to_bytes(&self) -> Vec<u8> {
        let load = |words: &[AtomicU64; VITAL_WORDS]| {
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

    pub fn assign(&self, lane: u32, sequence: u32) {
        self.header()[1].store(lane, Ordering::Relaxed);
        self.header()[2].store(sequence, Ordering::Relaxed);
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
    pub fn new(file: File) -> io::Result<(Self, &'static Vitals)> {
        // SAFETY: the descriptor is open. A file system without locks only loses the hint.
        unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX) };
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
        // Take the disk space now: a store to a hole on a full disk would raise SIGBUS.
        // SAFETY: the descriptor is open.
        match unsafe { libc::posix_fallocate(self.file.as_raw_fd(), offset as _, len as _) } {
            0 => {}
            errno => return Err(io::Error::from_raw_os_error(errno)),
        }
        let shared = match self.mirrored {
            None => map(len, libc::MAP_SHARED, self.file.as_raw_fd(), offset),
            Some(_) => Err(io::ErrorKind::Unsupported.into()),
        };
        let start = match shared {
            Ok(start) => start,
            Err(error) if self.blocks > 0 && self.mirrored.is_none() => return Err(error),
            Err(_) => {
                self.mirrored.get_or_insert_default();
                map(len, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0)?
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
    pub fn mirror(&mut self, vitals: &Vitals) -> io::Result<()> {
        let Some(blocks) = &mut self.mirrored else { return Ok(()) };
        for (index, Mirrored { block, header }) in blocks.iter_mut().enumerate().skip(1) {
            let contents = block.contents();
            let (lane, sequence) = block.lane_and_sequence();
            let now = [contents.len() as u32, lane, sequence];
            if now != *header {
                let offset = (index * BLOCK_LEN) as u64;
                if now[1..] != header[1..] {
                    self.file.write_all_at(&[0; 4], offset)?;
                }
                self.file.write_all_at(contents, offset + CHUNK_HEADER_LEN as u64)?;
                self.file.write_all_at(now.map(u32::to_le_bytes).as_flattened(), offset)?;
                *header = now;
            }
        }
        self.file.write_all_at(&vitals.to_bytes(), 0)
    }
}

fn map(len: usize, flags: i32, descriptor: i32, offset: usize) -> io::Result<NonNull<u8>> {
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
    let start = unsafe {
        libc::mmap(std::ptr::null_mut(), len, protection, flags, descriptor, offset as _)
    };
    if start == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    // A child must neither write here nor keep the file's lock.
    // SAFETY: the range is the mapping just made.
    unsafe { libc::madvise(start, len, libc::MADV_DONTFORK) };
    NonNull::new(start.cast()).ok_or_else(|| io::ErrorKind::OutOfMemory.into())
}
