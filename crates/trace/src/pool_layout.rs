//! The pool file: a status block, then chunks. All blocks have one size, a multiple of any
//! page size, so that the file can be mapped piece by piece as it grows.

use clscope_api::coded;

pub const BLOCK_LEN: usize = 64 << 10;

/// A chunk starts with three `u32`: the bytes published, the lane and the sequence number.
pub const CHUNK_HEADER_LEN: usize = 64;
pub const CHUNK_CAPACITY: usize = BLOCK_LEN - CHUNK_HEADER_LEN;

/// The lane that holds completions. Every other lane belongs to one thread at a time.
pub const DEVICE_LANE: u32 = 0;
pub const MAX_LANES: u32 = 16_384;

pub const POOL_MAGIC: u64 = u64::from_le_bytes(*b"CLSPOOL1");
pub const STATUS_WORDS: usize = 32;

/// The status block is followed by two arrays of check words. A writer stores a word's check in the
/// first array, then the word, then its check in the second array. So wherever the process is
/// killed, an intact word matches at least one of its two checks.
pub const CHECK_ARRAYS: usize = 2;

/// The check of 0 is 0, so a word that was never written is intact.
pub const fn check_of(word: u64) -> u64 {
    word.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// The position of a word in a process's status block.
#[derive(Clone, Copy, Debug)]
pub enum StatusWord {
    Magic,
    Table,
    /// Counts heartbeats. Its parity says which of the two anchors is whole.
    Beats,
    EvenTick,
    EvenNs,
    OddTick,
    OddNs,
    /// When the exit handlers ran, or 0.
    ExitNs,
    /// A [`StopReason`], or 0.
    Stopped,
    StoppedNs,
    /// The `errno` behind [`StopReason::WriteFailed`].
    StoppedErrno,
    /// How long threads waited for a free chunk.
    StallNs,
    /// Time on the program's threads for start-up, descriptions of objects and exit.
    SetupNs,
    /// Processor time of the recorder's own threads.
    BackgroundNs,
    /// What recording one call costs, as measured at start-up.
    CallPicos,
}

coded! {
    /// Why a recording stopped before its process did.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum StopReason {
        SizeLimit = 1,
        WriteFailed = 2,
        TooManyThreads = 3,
        Panic = 4,
    }
}

impl StopReason {
    /// The cause behind the words [`StatusWord::Stopped`] and [`StatusWord::StoppedErrno`].
    pub fn explain(code: u64, errno: u64) -> String {
        match Self::from_code(code) {
            Some(Self::SizeLimit) => "the trace reached its size limit (--max-size)".into(),
            Some(Self::WriteFailed) => {
                let error = std::io::Error::from_raw_os_error(errno as i32);
                format!("the trace could not be written: {error}")
            }
            Some(Self::TooManyThreads) => {
                format!("more than {} threads used OpenCL at once", MAX_LANES - 1)
            }
            Some(Self::Panic) | None => "clscope had an internal error".into(),
        }
    }
}
