//! The background thread that moves full chunks to the log, grows the pool and keeps the heartbeat.

use super::clock::Clock;
use super::files::Files;
use super::pool::Chunk;
use super::recorder::{Cost, DISK_TIMEOUT, LOW_WATER, Options, Queues, Recorder, Request};
use crate::budget::Failure;
use crate::frame::{CODEC_STORED, Framer, Header, Label, kind};
use crate::pool_layout::{BLOCK_LEN, POOL_MAGIC};
use crate::{Signature, StatusWord, StopReason};
use clscope_sys::clock::thread_cpu_ns;
use clscope_sys::thread::{self, Reply, Then};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Release;
use std::time::{Duration, Instant};

const FIRST_CHUNKS: usize = 4;
/// The chunks that the pool may have beyond one for each lane: 12 MiB.
const SPARE_CHUNKS: usize = 192;
const HEARTBEAT: Duration = Duration::from_millis(20);

/// Compressing a call costs more than recording it, and takes a processor that the program may
/// want. So it gets one part in this many of the time; in a flood, chunks are stored as they are.
const COMPRESSION_SHARE: u32 = 16;
/// How far compression may run ahead of its share.
const COMPRESSION_CREDIT: Duration = Duration::from_millis(50);

struct Drain {
    recorder: &'static Recorder,
    files: Files,
    framer: Framer,
    table: u32,
    spare_chunks: usize,
    /// When the compression done so far will have been within its share.
    paid_up: Instant,
    last_beat: Instant,
    counted_cpu_ns: u64,
}

impl Recorder {
    /// Creates the process's files and starts the drain.
    pub fn start(options: Options) -> io::Result<&'static Self> {
        let (reply, started) = Reply::pair();
        thread::spawn_background("drain", move || {
            run(&options, reply);
            Then::EndThread
        })?;
        started.wait(DISK_TIMEOUT).ok_or(io::ErrorKind::TimedOut)?
    }
}

fn run(options: &Options, reply: Reply<io::Result<&'static Recorder>>) {
    thread::leave_descriptor_table();
    match Drain::new(options) {
        Ok(mut drain) => {
            let recorder = drain.recorder;
            reply.send(Ok(recorder));
            let _ = catch_unwind(AssertUnwindSafe(|| drain.serve()));
            // No lane may wait for a thread that has died.
            recorder.stop(StopReason::Panic);
        }
        Err(error) => reply.send(Err(error)),
    }
}

impl Drain {
    fn new(options: &Options) -> io::Result<Self> {
        let clock = Clock::detect();
        let anchor = clock.anchor();
        let (files, status_block) = Files::create(options)?;
        let (costs_ns, queues, work, room) = Default::default();
        let signatures = Signature::encode_table();
        let mut drain = Self {
            recorder: Box::leak(Box::new(Recorder {
                clock,
                status_block,
                costs_ns,
                queues,
                work,
                room,
            })),
            files,
            framer: Framer::new()?,
            table: Signature::table_id(&signatures),
            // Under a size limit, leave most of it to the log.
            spare_chunks: options.max_size.map_or(SPARE_CHUNKS, |limit| {
                (limit as usize / 8 / BLOCK_LEN).clamp(1, SPARE_CHUNKS)
            }),
            paid_up: Instant::now(),
            last_beat: Instant::now(),
            counted_cpu_ns: 0,
        };
        status_block.set(StatusWord::Table, drain.table.into());
        status_block.set(StatusWord::Magic, POOL_MAGIC);
        drain.attempt(|Self { files, framer, table, .. }| {
            // With two anchors, the log can convert ticks even if the pool's anchors are lost.
            for (kind, payload, anchor) in [
                (kind::PROCESS, options.process.encode(), anchor),
                (kind::SIGNATURES, signatures, clock.anchor()),
            ] {
                let label = Label { kind, table: *table, anchor, ..Label::default() };
                files.append(&[framer.frame(label, &payload)?])?;
            }
            files.charge(BLOCK_LEN)
        });
        drain.grow(FIRST_CHUNKS, true);
        drain.beat();
        Ok(drain)
    }

    /// Stops the recording if `work` fails.
    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Failure>) {
        work(self).unwrap_or_else(|failure| self.recorder.fail(failure));
    }

    fn serve(&mut self) -> ! {
        let recorder = self.recorder;
        loop {
            let mut queues = recorder.lock();
            if let Some((request, done)) = queues.requests.pop_front() {
                drop(queues);
                match request {
                    Request::Blob(..) if recorder.is_stopped() => {}
                    Request::Blob(id, bytes) => {
                        self.attempt(|drain| drain.files.store_blob(id, &bytes))
                    }
                    Request::File(suffix, bytes) => {
                        self.attempt(|drain| drain.files.replace(&suffix, bytes.as_deref()))
                    }
                    Request::Beat => self.beat(),
                }
                done.send(());
            } else if let Some((count, needed)) = self.growth(&queues) {
                drop(queues);
                self.grow(count, needed);
            } else if !recorder.is_stopped()
                && let Some(chunk) = queues.full.pop_front()
            {
                drop(queues);
                self.attempt(|drain| drain.write(chunk));
            } else {
                drop(recorder.work.wait_timeout(queues, HEARTBEAT));
            }
            if self.last_beat.elapsed() >= HEARTBEAT {
                self.beat();
            }
        }
    }

    /// How many chunks to add, and whether a lane would wait for ever without them.
    fn growth(&self, queues: &Queues) -> Option<(usize, bool)> {
        // The device lane is not among `lanes`.
        let held = queues.lanes as usize + 1;
        let room = (held + self.spare_chunks).saturating_sub(queues.chunks);
        let low = queues.free.len() < LOW_WATER && !self.recorder.is_stopped();
        (low && room > 0).then_some((room.min(queues.chunks).min(32), queues.chunks < held))
    }

    fn grow(&mut self, count: usize, needed: bool) {
        match self.files.grow_pool(count) {
            Ok(chunks) => {
                let mut queues = self.recorder.lock();
                queues.chunks += chunks.len();
                queues.free.splice(..0, chunks);
                self.recorder.room.notify_all();
            }
            Err(failure) if needed => self.recorder.fail(failure),
            Err(_) => self.spare_chunks = 0,
        }
    }

    fn write(&mut self, chunk: Chunk) -> Result<(), Failure> {
        let (lane, sequence) = chunk.lane_and_sequence();
        let anchor = self.recorder.clock.anchor();
        let label = Label { kind: kind::CHUNK, lane, sequence, table: self.table, anchor };
        let (contents, began) = (chunk.contents(), Instant::now());
        if self.paid_up <= began + COMPRESSION_CREDIT {
            let cpu_ns = thread_cpu_ns();
            let frame = self.framer.frame(label, contents)?;
            let cost = Duration::from_nanos(thread_cpu_ns() - cpu_ns);
            self.paid_up = self.paid_up.max(began) + cost * COMPRESSION_SHARE;
            self.files.append(&[frame])?;
        } else {
            let header = Header::of(label, CODEC_STORED, contents, contents.len());
            self.files.append(&[&header.encode(), contents])?;
        }
        chunk.published().store(0, Release);
        let mut queues = self.recorder.lock();
        queues.free.push(chunk);
        if queues.stalled > 0 {
            self.recorder.room.notify_one();
        }
        Ok(())
    }

    /// Leaves an anchor in the pool: it calibrates the ticks, and dates a sudden death.
    fn beat(&mut self) {
        let recorder = self.recorder;
        self.last_beat = Instant::now();
        let counted = std::mem::replace(&mut self.counted_cpu_ns, thread_cpu_ns());
        recorder.charge(Cost::Background, self.counted_cpu_ns - counted);
        recorder.publish_costs();
        let anchor = recorder.clock.anchor();
        let beats = recorder.status_block.get(StatusWord::Beats) + 1;
        let (tick, ns) = match beats % 2 {
            0 => (StatusWord::EvenTick, StatusWord::EvenNs),
            _ => (StatusWord::OddTick, StatusWord::OddNs),
        };
        recorder.status_block.set(tick, anchor.tick);
        recorder.status_block.set(ns, anchor.ns);
        recorder.status_block.set(StatusWord::Beats, beats);
        self.attempt(|drain| drain.files.mirror(recorder.status_block));
    }
}
