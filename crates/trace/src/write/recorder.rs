//! What a process's lanes and its drain share.

use super::clock::Clock;
use super::pool::{Chunk, StatusBlock};
use crate::budget::Failure;
use crate::pool_layout::MAX_LANES;
use crate::{BlobId, ProcessInfo, StatusWord, StopReason};
use clscope_sys::clock::monotonic_ns;
use clscope_sys::thread::Reply;
use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The longest that a thread of the program waits for a file to be written.
pub(super) const DISK_TIMEOUT: Duration = Duration::from_secs(60);
/// Full chunks that are worth a wake-up, which costs the waker several microseconds.
const BATCH: usize = 8;
/// With fewer free chunks than this, the pool grows.
pub(super) const LOW_WATER: usize = 2;

pub struct Options {
    /// An absolute path: the program may change its working folder.
    pub folder: PathBuf,
    pub max_size: Option<u64>,
    pub process: ProcessInfo,
}

/// Work that a thread hands to the drain and waits for.
pub(super) enum Request {
    Blob(BlobId, Vec<u8>),
    /// The end of a file's name, and what it is to hold if it is to exist.
    File(String, Option<Vec<u8>>),
    Beat,
}

#[derive(Default)]
pub(super) struct Queues {
    /// A stack, so that the chunks in use stay few and in the cache.
    pub free: Vec<Chunk>,
    pub full: VecDeque<Chunk>,
    pub requests: VecDeque<(Request, Reply<()>)>,
    /// How many chunks the pool has.
    pub chunks: usize,
    pub lanes: u32,
    /// How many threads wait for a chunk.
    pub stalled: usize,
}

/// A kind of time that recording costs.
#[derive(Clone, Copy)]
pub enum Cost {
    /// A thread of the program waited for a free chunk.
    Stall,
    /// A thread of the program did work for the recorder.
    Setup,
    /// Processor time of the recorder's own threads.
    Background,
}

/// One process's recording. It is never torn down: calls can come until the process is gone.
pub struct Recorder {
    pub clock: Clock,
    pub(super) status_block: &'static StatusBlock,
    /// By [`Cost`]. Any thread adds to them, and each heartbeat copies them to the status block.
    pub(super) costs_ns: [AtomicU64; 3],
    pub(super) queues: Mutex<Queues>,
    /// Signalled when the drain has something to do.
    pub(super) work: Condvar,
    /// Signalled when a chunk is free, or none will ever be.
    pub(super) room: Condvar,
}

impl Recorder {
    pub fn charge(&self, cost: Cost, ns: u64) {
        self.costs_ns[cost as usize].fetch_add(ns, Relaxed);
    }

    pub(super) fn publish_costs(&self) {
        let status_block = [StatusWord::StallNs, StatusWord::SetupNs, StatusWord::BackgroundNs];
        for (status_word, ns) in status_block.into_iter().zip(&self.costs_ns) {
            self.status_block.set(status_word, ns.load(Relaxed));
        }
    }

    /// Notes what recording one call costs.
    pub fn set_call_cost(&self, picoseconds: u64) {
        self.status_block.set(StatusWord::CallPicos, picoseconds);
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Queues> {
        self.queues.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_stopped(&self) -> bool {
        self.status_block.get(StatusWord::Stopped) != 0
    }

    /// Why the recording has stopped, if it has.
    pub fn stop_cause(&self) -> Option<String> {
        let word = |status_word| self.status_block.get(status_word);
        self.is_stopped()
            .then(|| StopReason::explain(word(StatusWord::Stopped), word(StatusWord::StoppedErrno)))
    }

    /// Ends the recording. What is in the pool stays there, and no lane gets another chunk.
    pub fn stop(&self, reason: StopReason) {
        self.stop_with(reason, 0);
    }

    fn stop_with(&self, reason: StopReason, errno: i32) {
        let _queues = self.lock();
        if !self.is_stopped() {
            self.status_block.set(StatusWord::StoppedErrno, errno as u64);
            self.status_block.set(StatusWord::StoppedNs, monotonic_ns());
            self.status_block.set(StatusWord::Stopped, reason as u64);
        }
        self.room.notify_all();
    }

    pub(super) fn fail(&self, failure: Failure) {
        match failure {
            Failure::SizeLimit => self.stop(StopReason::SizeLimit),
            Failure::Io(error) => {
                self.stop_with(StopReason::WriteFailed, clscope_sys::fs::error_number(&error));
            }
        }
    }

    /// Stores `bytes` in the trace, unless they are there.
    pub fn store_blob(&self, bytes: Vec<u8>) -> BlobId {
        let id = BlobId::of(&bytes);
        self.send(Request::Blob(id, bytes), DISK_TIMEOUT);
        id
    }

    /// Writes or removes the process's small file whose name ends in `suffix`. This works after a
    /// stop too, so that the file can tell of it.
    pub fn replace_file(&self, suffix: String, bytes: Option<Vec<u8>>) {
        self.send(Request::File(suffix, bytes), DISK_TIMEOUT);
    }

    /// Notes that the process is exiting in order. Recording goes on.
    pub fn mark_exit(&self) {
        self.status_block.set(StatusWord::ExitNs, monotonic_ns());
        self.send(Request::Beat, Duration::from_millis(500));
    }

    fn send(&self, request: Request, timeout: Duration) {
        let (done, wait) = Reply::pair();
        self.lock().requests.push_back((request, done));
        self.work.notify_one();
        wait.wait(timeout);
    }

    pub(super) fn next_lane(&self) -> u32 {
        let id = {
            let mut queues = self.lock();
            queues.lanes += 1;
            queues.lanes
        };
        if id >= MAX_LANES {
            self.stop(StopReason::TooManyThreads);
        }
        id
    }

    /// Takes a lane's full chunk and gives it a free one, waiting if there is none.
    pub(super) fn exchange(&self, full: Option<Chunk>) -> Option<Chunk> {
        let mut queues = self.lock();
        queues.full.extend(full);
        if queues.free.is_empty() && !self.is_stopped() {
            let start = monotonic_ns();
            queues.stalled += 1;
            self.work.notify_one();
            queues = self
                .room
                .wait_while(queues, |queues| queues.free.is_empty() && !self.is_stopped())
                .unwrap_or_else(PoisonError::into_inner);
            queues.stalled -= 1;
            self.charge(Cost::Stall, monotonic_ns() - start);
        }
        let chunk = if self.is_stopped() { None } else { queues.free.pop() };
        let wake = queues.full.len() >= BATCH || queues.free.len() < LOW_WATER;
        drop(queues);
        if wake {
            self.work.notify_one();
        }
        chunk
    }
}
