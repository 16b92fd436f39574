//! Reads the times of finished commands. It never flushes or waits on a queue, and uses no
//! callback: those cost more and go missing on some drivers.
//!
//! A thread that has just waited for a queue collects it, because on NVIDIA's driver releasing an
//! event of a busy queue, from any thread, costs as much as two launches. A thread of ours polls
//! for the commands that no wait has come for.

use super::pending::{Budget, Depth, Pending, Table};
use crate::base::features::EAGER_RELEASE;
use crate::base::guard::guarded;
use crate::base::process::PerProcess;
use crate::base::{lock, thread};
use clscope_sys::clock::{monotonic_ns, thread_cpu_ns};
use clscope_sys::thread::{Then, only_background_is_left, spawn_background};
use clscope_trace::write::{Cost, Recorder};
use crossbeam_queue::ArrayQueue;
use std::sync::atomic::Ordering::*;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::time::{Duration, Instant};

/// Well under the 100 ms within which a finished command's times must be safe from a kill.
/// A command is first polled for one to two periods after its call.
const POLL: Duration = Duration::from_millis(20);
/// Looking at every command of a long out-of-order queue is dear, so it is done less often.
const FULL_POLL_EVERY: u64 = 2;
/// At exit, commands are awaited only while they keep finishing, and not for long.
const EXIT_TIMEOUT: Duration = Duration::from_millis(20);
const EXIT_LIMIT: Duration = Duration::from_millis(250);
/// The lock's holder may be in the driver, waiting for a lock of the thread that wants this one.
const LOCK_TIMEOUT: Duration = Duration::from_millis(200);
const INBOX_LEN: usize = 8192;

pub static COLLECTOR: PerProcess<Collector> = PerProcess::new();

pub struct Collector {
    recorder: &'static Recorder,
    inbox: ArrayQueue<Pending>,
    /// What the inbox held when it was full; these are older than all that is in it.
    overflow: Mutex<Vec<Pending>>,
    held: AtomicUsize,
    table: Mutex<Table>,
    finished: AtomicBool,
}

impl Collector {
    pub fn start(recorder: &'static Recorder) -> std::io::Result<&'static Self> {
        let collector: &Self = Box::leak(Box::new(Self {
            recorder,
            inbox: ArrayQueue::new(INBOX_LEN),
            overflow: Mutex::default(),
            held: 0.into(),
            table: Mutex::new(Table::new(recorder)),
            finished: false.into(),
        }));
        spawn_background("collect", || {
            guarded(|| collector.poll()).map_or(Then::EndThread, |()| Then::EndProcess)
        })?;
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

    /// Returns once the program's own threads have all ended.
    fn poll(&self) {
        let mut counted_ns = 0;
        for round in 0u64.. {
            std::thread::sleep(POLL);
            let full = round.is_multiple_of(FULL_POLL_EVERY);
            self.with_table(LOCK_TIMEOUT, |table| {
                // After our exit handler, the driver's may run at any moment.
                if !self.finished.load(Relaxed) {
                    let depth = if full { Depth::OutOfOrder } else { Depth::Heads };
                    self.collect(table, depth, Some(Budget::Background));
                    self.enter(table);
                }
            });
            if full {
                let cpu_ns = thread_cpu_ns();
                self.recorder.charge(Cost::Background, cpu_ns - counted_ns);
                counted_ns = cpu_ns;
                if only_background_is_left() {
                    return;
                }
            }
        }
    }

    /// Runs `work` under the lock, unless we hold no event or the lock cannot be had.
    fn with_table<T>(&self, timeout: Duration, work: impl FnOnce(&mut Table) -> T) -> Option<T> {
        let collecting = &thread::local().collecting;
        if self.held.load(Acquire) == 0 || collecting.get() {
            return None;
        }
        let mut waiting_since = None;
        let mut table = loop {
            match self.table.try_lock() {
                Ok(table) => break table,
                Err(TryLockError::WouldBlock)
                    if waiting_since.get_or_insert_with(Instant::now).elapsed() < timeout =>
                {
                    std::thread::yield_now();
                }
                Err(_) => return None,
            }
        };
        collecting.set(true);
        let value = work(&mut table);
        collecting.set(false);
        Some(value)
    }

    /// Lets go of the events that have finished, on the calling thread. With very many unfinished
    /// commands, it may leave some for a later call.
    pub fn settle(&self) {
        self.sweep_here(LOCK_TIMEOUT, Depth::OutOfOrder, Some(Budget::Program));
    }

    /// [`Self::settle`] that leaves none, for a call that is slow anyway.
    pub fn settle_all(&self) {
        self.sweep_here(LOCK_TIMEOUT, Depth::OutOfOrder, None);
    }

    /// Collects what a wait has let finish, in `queue` or in any, unless another thread is at it.
    pub fn after_wait(&self, queue: Option<u64>) {
        self.sweep_here(
            Duration::ZERO,
            queue.map_or(Depth::Heads, Depth::Queue),
            Some(Budget::Program),
        );
    }

    fn sweep_here(&self, timeout: Duration, depth: Depth, budget: Option<Budget>) {
        self.with_table(timeout, |table| {
            let began = monotonic_ns();
            self.sweep(table, depth, budget);
            self.recorder.charge(Cost::Setup, monotonic_ns() - began);
        });
    }

    /// Runs `work` while we hold `event`, if we still do.
    pub fn if_held<T>(&self, event: u64, work: impl FnOnce() -> T) -> Option<T> {
        self.with_table(LOCK_TIMEOUT, |table| {
            self.sweep(table, Depth::OutOfOrder, Some(Budget::Program));
            table.holds(event).then(work)
        })?
    }

    /// Collects for the last time in the background's place. False if that has been done.
    pub fn finish(&self) -> bool {
        if self.finished.swap(true, Relaxed) {
            return false;
        }
        EAGER_RELEASE.turn_on();
        self.with_table(LOCK_TIMEOUT, |table| {
            let (began, mut progressed) = (Instant::now(), Instant::now());
            while self.held.load(Relaxed) > 0
                && progressed.elapsed() < EXIT_TIMEOUT
                && began.elapsed() < EXIT_LIMIT
            {
                if self.sweep(table, Depth::OutOfOrder, None) > 0 {
                    progressed = Instant::now();
                } else {
                    std::thread::sleep(Duration::from_micros(200));
                }
            }
            self.sweep(table, Depth::All, None);
        });
        true
    }

    fn enter(&self, table: &mut Table) {
        self.take_inbox().drain(..).for_each(|pending| table.add(pending));
    }

    /// Collects what has finished, and says how many commands that was.
    fn collect(&self, table: &mut Table, depth: Depth, budget: Option<Budget>) -> usize {
        let count = table.collect(depth, budget);
        self.held.fetch_sub(count, Release);
        count
    }

    fn sweep(&self, table: &mut Table, depth: Depth, budget: Option<Budget>) -> usize {
        self.enter(table);
        self.collect(table, depth, budget)
    }
}
