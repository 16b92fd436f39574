//! Reads the times of finished commands. It never flushes or waits on a queue, and uses no
//! callback: those cost more and go missing on some drivers.
//!
//! A thread that has just waited for a queue collects it, because on NVIDIA's driver releasing an
//! event of a busy queue, from any thread, costs as much as two launches. A thread of ours polls
//! for the commands that no wait has come for.

use super::hiding::EAGER;
use super::queues::Queue;
use crate::guard::{guarded, lock};
use crate::loader::Loader;
use crate::thread;
use clscope_api::{Id, cl::*};
use clscope_trace::clock::{monotonic_ns, thread_cpu_ns};
use clscope_trace::write::{BACKGROUND_PREFIX, Lane, Recorder, spawn_background};
use clscope_trace::{Completion, Vital};
use crossbeam_queue::ArrayQueue;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::time::{Duration, Instant};

/// Well under the 100 ms within which a finished command's times must be safe from a kill.
/// A command is first polled for one to two periods after its call.
const POLL: Duration = Duration::from_millis(20);
/// Looking at every command of a long out-of-order queue is dear, so it is done less often.
const FULL_POLL_EVERY: u32 = 2;
/// At exit, commands are awaited only while they keep finishing, and not for long.
const EXIT_PATIENCE: Duration = Duration::from_millis(20);
const EXIT_LIMIT: Duration = Duration::from_millis(250);
/// The lock's holder may be in the driver, waiting for a lock of the thread that wants this one.
const LOCK_PATIENCE: Duration = Duration::from_millis(200);
const INBOX_LEN: usize = 8192;
const BATCH_LEN: usize = 256;

/// A command, and our reference to its event.
pub struct Pending {
    pub event: u64,
    pub queue: Queue,
    pub loader: &'static Loader,
    pub lane: u32,
    /// The ticks of its call.
    pub start: u64,
    pub end: u64,
}

pub struct Collector {
    recorder: &'static Recorder,
    inbox: ArrayQueue<Pending>,
    /// What the inbox held when it was full; these are older than all that is in it.
    overflow: Mutex<Vec<Pending>>,
    held: AtomicUsize,
    books: Mutex<Books>,
    finished: AtomicBool,
}

struct Books {
    queues: BTreeMap<u64, VecDeque<Pending>>,
    batch: Vec<Completion>,
    lane: Lane,
}

/// How far past unfinished commands a sweep looks.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Depth {
    /// Not at all, and in this queue alone.
    Queue(u64),
    Heads,
    OutOfOrder,
    All,
}

impl Collector {
    pub fn start(recorder: &'static Recorder) -> std::io::Result<&'static Self> {
        let books = Books {
            queues: BTreeMap::new(),
            batch: Vec::new(),
            lane: Lane::for_completions(recorder),
        };
        let collector: &Self = Box::leak(Box::new(Self {
            recorder,
            inbox: ArrayQueue::new(INBOX_LEN),
            overflow: Mutex::default(),
            held: 0.into(),
            books: Mutex::new(books),
            finished: false.into(),
        }));
        spawn_background("collect", || _ = guarded(|| collector.poll()))?;
        Ok(collector)
    }

    #[inline]
    pub fn add(&self, pending: Pending) {
        self.held.fetch_add(1, Relaxed);
        if let Err(pending) = self.inbox.push(pending) {
            self.take_inbox().push(pending);
        }
    }

    fn take_inbox(&self) -> MutexGuard<'_, Vec<Pending>> {
        let mut overflow = lock(&self.overflow);
        overflow.extend(std::iter::from_fn(|| self.inbox.pop()).take(INBOX_LEN));
        overflow
    }

    fn poll(&self) {
        let mut counted_ns = 0;
        for round in 0u32.. {
            std::thread::sleep(POLL);
            let full = round.is_multiple_of(FULL_POLL_EVERY);
            self.with_books(LOCK_PATIENCE, |books| {
                // After our exit handler, the driver's may run at any moment.
                if !self.finished.load(Relaxed) {
                    self.collect(books, if full { Depth::OutOfOrder } else { Depth::Heads });
                    self.enter(books);
                }
            });
            if full {
                let cpu_ns = thread_cpu_ns();
                self.recorder.vital(Vital::BackgroundNs).fetch_add(cpu_ns - counted_ns, Relaxed);
                counted_ns = cpu_ns;
                exit_if_only_our_threads_are_left();
            }
        }
    }

    /// Runs `work` under the lock, unless we hold no event or the lock cannot be had.
    fn with_books<T>(&self, patience: Duration, work: impl FnOnce(&mut Books) -> T) -> Option<T> {
        let collecting = &thread::local().collecting;
        if self.held.load(Acquire) == 0 || collecting.get() {
            return None;
        }
        let mut waiting_since = None;
        let mut books = loop {
            match self.books.try_lock() {
                Ok(books) => break books,
                Err(TryLockError::WouldBlock)
                    if waiting_since.get_or_insert_with(Instant::now).elapsed() < patience =>
                {
                    std::thread::yield_now();
                }
                Err(_) => return None,
            }
        };
        collecting.set(true);
        let value = work(&mut books);
        collecting.set(false);
        Some(value)
    }

    /// Lets go of the events that have finished, on the calling thread.
    pub fn settle(&self) {
        self.sweep_here(LOCK_PATIENCE, Depth::OutOfOrder);
    }

    /// Collects what a wait has let finish, in `queue` or in any, unless another thread is at it.
    pub fn after_wait(&self, queue: Option<u64>) {
        self.sweep_here(Duration::ZERO, queue.map_or(Depth::Heads, Depth::Queue));
    }

    fn sweep_here(&self, patience: Duration, depth: Depth) {
        self.with_books(patience, |books| {
            let began = monotonic_ns();
            self.sweep(books, depth);
            self.recorder.vital(Vital::SetupNs).fetch_add(monotonic_ns() - began, Relaxed);
        });
    }

    /// Runs `work` while we hold `event`, if we still do.
    pub fn if_held<T>(&self, event: u64, work: impl FnOnce() -> T) -> Option<T> {
        self.with_books(LOCK_PATIENCE, |books| {
            self.sweep(books, Depth::OutOfOrder);
            books.queues.values().flatten().any(|pending| pending.event == event).then(work)
        })?
    }

    /// Collects for the last time in the background's place. False if that has been done.
    pub fn finish(&self) -> bool {
        if self.finished.swap(true, Relaxed) {
            return false;
        }
        EAGER.store(true, Relaxed);
        self.with_books(LOCK_PATIENCE, |books| {
            let (began, mut progressed) = (Instant::now(), Instant::now());
            while self.held.load(Relaxed) > 0
                && progressed.elapsed() < EXIT_PATIENCE
                && began.elapsed() < EXIT_LIMIT
            {
                if self.sweep(books, Depth::OutOfOrder) > 0 {
                    progressed = Instant::now();
                } else {
                    std::thread::sleep(Duration::from_micros(200));
                }
            }
            self.sweep(books, Depth::All);
        });
        true
    }

    fn enter(&self, books: &mut Books) {
        for pending in self.take_inbox().drain(..) {
            books.queues.entry(pending.queue.handle).or_default().push_back(pending);
        }
    }

    fn sweep(&self, books: &mut Books, depth: Depth) -> usize {
        self.enter(books);
        self.collect(books, depth)
    }

    /// Records and releases the finished commands in the books, and says how many there were.
    fn collect(&self, books: &mut Books, depth: Depth) -> usize {
        let Books { queues, batch, lane } = books;
        let mut count = 0;
        let mut collect = |pending: &Pending| {
            let Some(completion) = pending.collect() else { return false };
            count += 1;
            batch.push(completion);
            if batch.len() == BATCH_LEN {
                write(lane, batch);
            }
            true
        };
        queues.retain(|&queue, commands| {
            if matches!(depth, Depth::Queue(only) if only != queue) {
                return true;
            }
            while commands.front().is_some_and(&mut collect) {
                commands.pop_front();
            }
            let unordered = commands.back().is_some_and(|pending| !pending.queue.in_order);
            if depth == Depth::All || depth == Depth::OutOfOrder && unordered {
                commands.retain(|pending| !collect(pending));
            }
            !commands.is_empty()
        });
        write(lane, batch);
        self.held.fetch_sub(count, Release);
        count
    }
}

/// Stamps a batch once, with a time by which all of its commands had finished.
fn write(lane: &mut Lane, batch: &mut Vec<Completion>) {
    lane.now();
    batch.drain(..).for_each(|completion| _ = lane.complete(&completion));
}

impl Pending {
    /// If the command has finished, reads its times and releases its event.
    fn collect(&self) -> Option<Completion> {
        const STAMPS: [u32; 4] = [
            CL_PROFILING_COMMAND_QUEUED,
            CL_PROFILING_COMMAND_SUBMIT,
            CL_PROFILING_COMMAND_START,
            CL_PROFILING_COMMAND_END,
        ];
        let event = [self.event];
        // SAFETY: we hold a reference to the event until the release below.
        let query = |id| unsafe { self.loader.query(id, &event) };
        let answer = query(Id::clGetEventInfo).int(CL_EVENT_COMMAND_EXECUTION_STATUS);
        // An event that the driver no longer knows, as in a terminated context, will not finish.
        let status =
            Some(answer.unwrap_or(CL_INVALID_EVENT)).filter(|&status| status <= CL_COMPLETE)?;
        let timed = status == CL_COMPLETE && self.queue.device != 0;
        let stamps = STAMPS.map(|name| {
            timed.then(|| query(Id::clGetEventProfilingInfo).word(name)).flatten().unwrap_or(0)
        });
        if answer.is_some() {
            // SAFETY: this is our reference.
            unsafe { self.loader.status(Id::clReleaseEvent, &event) };
        }
        Some(Completion {
            lane: self.lane,
            call_start: self.start,
            call_end: self.end,
            device: self.queue.device,
            status,
            stamps,
        })
    }
}

/// A process ends with its last thread, which ours must not prevent.
fn exit_if_only_our_threads_are_left() {
    // The link goes with the main thread, and reading it takes none of the program's descriptors.
    if std::fs::read_link("/proc/self/exe").is_ok() {
        return;
    }
    let Ok(tasks) = std::fs::read_dir("/proc/self/task") else { return };
    let main = std::process::id().to_string();
    let is_gone_or_ours = |task: std::fs::DirEntry| {
        let stat = std::fs::read_to_string(task.path().join("stat")).unwrap_or_default();
        if task.file_name() == *main {
            stat.contains(") Z ")
        } else {
            stat.contains(&format!("({BACKGROUND_PREFIX}"))
        }
    };
    if tasks.flatten().all(is_gone_or_ours) {
        // SAFETY: this is what the program's last thread would have done.
        unsafe { libc::exit(0) };
    }
}
