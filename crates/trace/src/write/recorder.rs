//! What a process's lanes and its drain share.

use super::files::Failure;
use super::pool::{Chunk, Vitals};
use super::{Reply, Then, drain, spawn_background};
use crate::clock::{Clock, monotonic_ns};
use crate::pool_layout::MAX_LANES;
use crate::{BlobId, ProcessInfo, StopReason, Vital};
use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The longest that a thread of the program waits for a file to be written.
const DISK_PATIENCE: Duration = Duration::from_secs(60);

pub struct Options {
    /// An absolute path: the program may change its working folder.
    pub folder: PathBuf,
    pub max_size: Option<u64>,
    pub process: ProcessInfo,
}

/// Work that a thread hands to the drain and waits for.
pub(super) enum Errand {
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
    pub errands: VecDeque<(Errand, Reply<()>)>,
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
    pub(super) vitals: &'static Vitals,
    /// By [`Cost`]. Any thread adds to them, and each heartbeat copies them to the vitals.
    pub(super) costs_ns: [AtomicU64; 3],
    pub(super) queues: Mutex<Queues>,
    /// Signalled when the drain has something to do.
    pub(super) work: Condvar,
    /// Signalled when a chunk is free, or none will ever be.
    pub(super) room: Condvar,
}

impl Recorder {
    /// Creates the process's files and starts the drain.
    pub fn start(options: Options) -> io::Result<&'static Self> {
        let (reply, started) = Reply::pair();
        spawn_background("drain", move || {
            drain::run(&options, reply);
            Then::EndThread
        })?;
        started.wait(DISK_PATIENCE).ok_or(io::ErrorKind::TimedOut)?
    }

    pub fn charge(&self, cost: Cost, ns: u64) {
        self.costs_ns[cost as usize].fetch_add(ns, Relaxed);
    }

    pub(super) fn publish_costs(&self) {
        let vitals = [Vital::StallNs, Vital::SetupNs, Vital::BackgroundNs];
        for (vital, ns) in vitals.into_iter().zip(&self.costs_ns) {
            self.vitals.set(vital, ns.load(Relaxed));
        }
    }

    /// Notes what recording one call costs.
    pub fn set_call_cost(&self, picoseconds: u64) {
        self.vitals.set(Vital::CallPicos, picoseconds);
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Queues> {
        self.queues.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_stopped(&self) -> bool {
        self.vitals.get(Vital::Stopped) != 0
    }

    /// Why the recording has stopped, if it has.
    pub fn stop_cause(&self) -> Option<String> {
        let word = |vital| self.vitals.get(vital);
        self.is_stopped()
            .then(|| StopReason::explain(word(Vital::Stopped), word(Vital::StoppedErrno)))
    }

    /// Ends the recording. What is in the pool stays there, and no lane gets another chunk.
    pub fn stop(&self, reason: StopReason) {
        self.stop_with(reason, 0);
    }

    fn stop_with(&self, reason: StopReason, errno: i32) {
        let _queues = self.lock();
        if !self.is_stopped() {
            self.vitals.set(Vital::StoppedErrno, errno as u64);
            self.vitals.set(Vital::StoppedNs, monotonic_ns());
            self.vitals.set(Vital::Stopped, reason as u64);
        }
        self.room.notify_all();
    }

    pub(super) fn fail(&self, failure: Failure) {
        match failure {
            Failure::SizeLimit => self.stop(StopReason::SizeLimit),
            Failure::Io(error) => {
                self.stop_with(StopReason::WriteFailed, error.raw_os_error().unwrap_or(libc::EIO));
            }
        }
    }

    /// Stores `bytes` in the trace, unless they are there.
    pub fn store_blob(&self, bytes: Vec<u8>) -> BlobId {
        let id = BlobId::of(&bytes);
        self.send(Errand::Blob(id, bytes), DISK_PATIENCE);
        id
    }

    /// Writes or removes the process's small file whose name ends in `suffix`. This works after a
    /// stop too, so that the file can tell of it.
    pub fn replace_file(&self, suffix: String, bytes: Option<Vec<u8>>) {
        self.send(Errand::File(suffix, bytes), DISK_PATIENCE);
    }

    /// Notes that the process is exiting in order. Recording goes on.
    pub fn mark_exit(&self) {
        self.vitals.set(Vital::ExitNs, monotonic_ns());
        self.send(Errand::Beat, Duration::from_millis(500));
    }

    fn send(&self, errand: Errand, patience: Duration) {
        let (done, wait) = Reply::pair();
        self.lock().errands.push_back((errand, done));
        self.work.notify_one();
        wait.wait(patience);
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
        let wake = queues.full.len() >= drain::BATCH || queues.free.len() < drain::LOW_WATER;
        drop(queues);
        if wake {
            self.work.notify_one();
        }
        chunk
    }
}
