//! The background threads that move full chunks to the log, grow the pool and keep the heartbeat.

use super::files::{Failure, Files};
use super::pool::Chunk;
use super::recorder::{Errand, Queues};
use super::{Options, Recorder, spawn_background, thread};
use crate::clock::{Clock, thread_cpu_ns};
use crate::frame::{Framer, Label, kind};
use crate::pool_layout::{BLOCK_LEN, POOL_MAGIC};
use crate::{Signature, StopReason, Vital};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::mpsc::SyncSender;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Full chunks that are worth a wake-up, which costs the waker several microseconds.
pub const BATCH: usize = 4;
/// With fewer free chunks than this, the pool grows.
pub const LOW_WATER: usize = 2;
const FIRST_CHUNKS: usize = 4;
/// The chunks that the pool may have beyond one for each lane: 12 MiB.
const SPARE_CHUNKS: usize = 192;
/// Full chunks per thread of the drain at which it takes on another.
const BACKLOG: usize = 12;
const HEARTBEAT: Duration = Duration::from_millis(20);

struct Drain {
    recorder: Recorder,
    files: Mutex<Files>,
    table: u32,
    spare_chunks: usize,
    max_threads: usize,
    /// Signalled when the helpers have chunks to compress.
    backlog: Condvar,
}

/// The drain's first thread.
pub fn run(options: &Options, reply: &SyncSender<io::Result<&'static Recorder>>) {
    thread::leave_descriptor_table();
    match Framer::new().and_then(|mut framer| Ok((Drain::new(options, &mut framer)?, framer))) {
        Ok((drain, mut framer)) => {
            let _ = reply.send(Ok(&drain.recorder));
            drain.guarded(|| drain.lead(&mut framer));
        }
        Err(error) => drop(reply.send(Err(error))),
    }
}

impl Drain {
    fn new(options: &Options, framer: &mut Framer) -> io::Result<&'static Self> {
        let clock = Clock::detect();
        let anchor = clock.anchor();
        let (files, vitals) = Files::create(options)?;
        let signatures = Signature::encode_table();
        let processors = std::thread::available_parallelism().map_or(1, usize::from);
        let drain: &Self = Box::leak(Box::new(Self {
            recorder: Recorder {
                clock,
                vitals,
                queues: Mutex::default(),
                work: Condvar::new(),
                room: Condvar::new(),
            },
            files: Mutex::new(files),
            table: Signature::table_id(&signatures),
            // Under a size limit, leave most of it to the log.
            spare_chunks: options.max_size.map_or(SPARE_CHUNKS, |limit| {
                (limit as usize / 8 / BLOCK_LEN).clamp(1, SPARE_CHUNKS)
            }),
            max_threads: (processors / 2).clamp(1, 8),
            backlog: Condvar::new(),
        }));
        drain.recorder.vital(Vital::Table).store(drain.table.into(), Relaxed);
        drain.recorder.vital(Vital::Magic).store(POOL_MAGIC, Relaxed);
        drain.attempt(|files| {
            for (kind, payload) in
                [(kind::PROCESS, options.process.encode()), (kind::SIGNATURES, signatures)]
            {
                let label = Label { kind, table: drain.table, anchor, ..Label::default() };
                files.append(framer.frame(label, &payload)?)?;
            }
            files.charge(BLOCK_LEN)
        });
        drain.grow(FIRST_CHUNKS, true);
        drain.beat();
        Ok(drain)
    }

    fn files(&self) -> MutexGuard<'_, Files> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stops the recording if `work` fails.
    fn attempt(&self, work: impl FnOnce(&mut Files) -> Result<(), Failure>) {
        let result = work(&mut self.files());
        result.unwrap_or_else(|failure| self.recorder.fail(failure));
    }

    /// No lane may wait for a thread that has died.
    fn guarded(&self, work: impl FnOnce()) {
        if catch_unwind(AssertUnwindSafe(work)).is_err() {
            self.recorder.stop(StopReason::Panic);
        }
    }

    fn lead(&'static self, framer: &mut Framer) {
        let recorder = &self.recorder;
        let (mut threads, mut cpu_ns, mut last_beat) = (1, 0, Instant::now());
        let mut spare_chunks = self.spare_chunks;
        loop {
            let mut queues = recorder.lock();
            if let Some((errand, done)) = queues.errands.pop_front() {
                drop(queues);
                match errand {
                    Errand::Blob(..) if recorder.is_stopped() => {}
                    Errand::Blob(id, bytes) => self.attempt(|files| files.store_blob(id, &bytes)),
                    Errand::Beat => {
                        self.account(&mut cpu_ns);
                        self.beat();
                    }
                }
                let _ = done.send(());
            } else if let Some((count, needed)) = self.growth(&queues, spare_chunks) {
                drop(queues);
                if !self.grow(count, needed) {
                    spare_chunks = 0;
                }
            } else if let Some(chunk) = self.next_full(&mut queues) {
                let waiting = queues.full.len();
                drop(queues);
                if waiting > BACKLOG * threads && threads < self.max_threads {
                    threads += 1;
                    // Without the helper, lanes only wait longer.
                    let _ = spawn_background("drain", || self.guarded(|| self.help()));
                }
                if waiting > BATCH {
                    self.backlog.notify_all();
                }
                self.write(chunk, framer);
            } else {
                drop(recorder.work.wait_timeout(queues, HEARTBEAT));
            }
            if last_beat.elapsed() >= HEARTBEAT {
                last_beat = Instant::now();
                self.account(&mut cpu_ns);
                self.beat();
            }
        }
    }

    fn help(&self) {
        let Ok(mut framer) = Framer::new() else { return };
        let mut cpu_ns = 0;
        loop {
            let mut queues = self.recorder.lock();
            match self.next_full(&mut queues) {
                Some(chunk) => {
                    drop(queues);
                    self.write(chunk, &mut framer);
                    self.account(&mut cpu_ns);
                }
                None => drop(self.backlog.wait(queues)),
            }
        }
    }

    fn next_full(&self, queues: &mut Queues) -> Option<Chunk> {
        if self.recorder.is_stopped() { None } else { queues.full.pop_front() }
    }

    /// How many chunks to add, and whether a lane would wait for ever without them.
    fn growth(&self, queues: &Queues, spare_chunks: usize) -> Option<(usize, bool)> {
        // The device lane is not among `lanes`.
        let held = queues.lanes as usize + 1;
        let room = (held + spare_chunks).saturating_sub(queues.chunks);
        let low = queues.free.len() < LOW_WATER && !self.recorder.is_stopped();
        (low && room > 0).then_some((room.min(queues.chunks).min(32), queues.chunks < held))
    }

    fn grow(&self, count: usize, needed: bool) -> bool {
        let grown = self.files().grow_pool(count);
        match grown {
            Ok(chunks) => {
                let mut queues = self.recorder.lock();
                queues.chunks += chunks.len();
                queues.free.splice(..0, chunks);
                self.recorder.room.notify_all();
                return true;
            }
            Err(failure) if needed => self.recorder.fail(failure),
            Err(_) => {}
        }
        false
    }

    fn write(&self, chunk: Chunk, framer: &mut Framer) {
        let (lane, sequence) = chunk.lane_and_sequence();
        let anchor = self.recorder.clock.anchor();
        let label = Label { kind: kind::CHUNK, lane, sequence, table: self.table, anchor };
        let frame = framer.frame(label, chunk.contents());
        self.attempt(|files| {
            files.append(frame?)?;
            chunk.published().store(0, Release);
            let mut queues = self.recorder.lock();
            queues.free.push(chunk);
            if queues.stalled > 0 {
                self.recorder.room.notify_one();
            }
            Ok(())
        });
    }

    fn account(&self, counted_ns: &mut u64) {
        let now = thread_cpu_ns();
        self.recorder.vital(Vital::BackgroundNs).fetch_add(now - *counted_ns, Relaxed);
        *counted_ns = now;
    }

    /// Leaves an anchor in the pool: it calibrates the ticks, and dates a sudden death.
    fn beat(&self) {
        let recorder = &self.recorder;
        let anchor = recorder.clock.anchor();
        let beats = recorder.vital(Vital::Beats).load(Relaxed) + 1;
        let (tick, ns) = match beats % 2 {
            0 => (Vital::EvenTick, Vital::EvenNs),
            _ => (Vital::OddTick, Vital::OddNs),
        };
        recorder.vital(tick).store(anchor.tick, Relaxed);
        recorder.vital(ns).store(anchor.ns, Relaxed);
        recorder.vital(Vital::Beats).store(beats, Release);
        self.attempt(|files| files.mirror(recorder.vitals));
    }
}
