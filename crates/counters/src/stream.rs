//! One source's samples, on their way to its file.

use clscope_sys::clock::{monotonic_ns, thread_cpu_ns};
use clscope_sys::machine::host_name;
use clscope_trace::samples::{BATCH, Counter, Gpu, Header, Kind, Remark, Samples, Source, Writer};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::io;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

/// A kill loses no sample that is older than this.
const FLUSH_NS: u64 = 250_000_000;
/// Samples in which nothing happened are joined, up to this length.
const MAX_IDLE_NS: u64 = 20_000_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Destination {
    /// A path, which need not be text.
    pub trace: OsString,
    pub launcher: u32,
    pub rank: Option<u32>,
    pub max_size: Option<u64>,
}

pub(crate) struct Stream {
    writer: Writer,
    counters: Vec<Counter>,
    samples: Samples,
    last_ns: u64,
    was_idle: bool,
    flushed_ns: u64,
}

impl Destination {
    /// `gpu` comes with its position among this machine's.
    pub(crate) fn open(
        &self,
        source: Source,
        gpu: Option<(usize, Gpu)>,
        interval_ns: u64,
        counters: Vec<Counter>,
    ) -> io::Result<Stream> {
        let (number, gpu) = gpu.unzip();
        let (host, launcher, rank) = (host_name(), self.launcher, self.rank);
        let header = Header { host, launcher, rank, source, gpu, interval_ns, counters };
        Ok(Stream {
            writer: Writer::create(
                self.trace.as_ref(),
                &header,
                number.unwrap_or(0),
                self.max_size,
            )?,
            counters: header.counters,
            samples: Samples::default(),
            last_ns: 0,
            was_idle: false,
            flushed_ns: monotonic_ns(),
        })
    }

    /// Leaves a file that only says why `source` has no samples.
    pub fn excuse(&self, source: Source, gpu: Option<(usize, Gpu)>, why: String) {
        if let Ok(stream) = self.open(source, gpu, 0, Vec::new()) {
            stream.finish(Err(why));
        }
    }
}

impl Stream {
    /// Adds a sample, or as much of it as follows the last.
    pub fn push(
        &mut self,
        (start_ns, end_ns): (u64, u64),
        values: &[f32],
        is_idle: bool,
    ) -> Result<(), String> {
        let start_ns = start_ns.max(self.last_ns);
        if end_ns <= start_ns {
            return Ok(());
        }
        let joins = |&(first_ns, last_ns): &(u64, u64)| {
            start_ns - last_ns < end_ns - start_ns && end_ns - first_ns <= MAX_IDLE_NS
        };
        if is_idle && self.was_idle && self.samples.times.last().is_some_and(joins) {
            self.samples.lengthen(&self.counters, start_ns, end_ns, values);
        } else {
            if self.samples.times.len() == BATCH || monotonic_ns() - self.flushed_ns > FLUSH_NS {
                self.flush()?;
            }
            self.samples.push(start_ns, end_ns, values);
        }
        (self.last_ns, self.was_idle) = (end_ns, is_idle);
        Ok(())
    }

    fn flush(&mut self) -> Result<(), String> {
        let written = self.writer.samples(&self.samples);
        self.samples.clear();
        self.flushed_ns = monotonic_ns();
        written.map_err(|error| format!("cannot store more samples: {error}"))
    }

    /// A remark that cannot be written is not missed: the file then lacks its end too.
    pub fn remark(&mut self, remark: Remark) {
        let _ = self.writer.remark(&remark);
    }

    pub fn finish(mut self, outcome: Result<(), String>) {
        if let Err(why) = outcome.and(self.flush()) {
            self.remark(Remark::Failed(why));
        }
        self.remark(Remark::Ended { cpu_ns: thread_cpu_ns() });
    }

    /// Takes a sample at each interval, and a last one when `stop`'s sender is dropped. `read` gives
    /// a running sum for each total, and the present value of anything else.
    pub fn poll(
        mut self,
        interval_ns: u64,
        stop: Receiver<()>,
        mut read: impl FnMut() -> Vec<f64>,
        is_idle: impl Fn(&[f32]) -> bool,
    ) {
        let mut sample = || (read(), monotonic_ns());
        let (mut before, mut start_ns) = sample();
        let outcome = loop {
            let waited = stop.recv_timeout(Duration::from_nanos(interval_ns));
            let (now, end_ns) = sample();
            let change = |(counter, (before, now)): (&Counter, (&f64, &f64))| match counter.kind {
                Kind::Total => (now - before) as f32,
                _ => ((now + before) / 2.0) as f32,
            };
            let values: Vec<_> =
                self.counters.iter().zip(before.iter().zip(&now)).map(change).collect();
            let pushed = self.push((start_ns, end_ns), &values, is_idle(&values));
            if pushed.is_err() || waited != Err(RecvTimeoutError::Timeout) {
                break pushed;
            }
            (before, start_ns) = (now, end_ns);
        };
        self.finish(outcome);
    }
}
