//! Samples the stacks of a program and of all that it starts, from a thread of the launcher.
//!
//! `clscope_trace::host` explains ticks and snapshots.

mod lines;
mod memory;
mod modules;
mod output;
mod process;
mod python;
mod stacks;
mod unwind;

use clscope_sys::clock::{monotonic_ns, thread_cpu_ns};
use clscope_sys::{machine, processes, remote};
use clscope_trace::host::{Line, Writer};
use output::Output;
use process::Process;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::Duration;

pub const DEFAULT_RATE: u64 = 100;
/// New threads and processes are looked for at least this often.
const SEARCH_NS: u64 = 20_000_000;
/// A kill loses no sample that is older than this.
const FLUSH_NS: u64 = 250_000_000;
/// Each takes up to two descriptors, of the 1,024 that a process usually gets.
const MAX_THREADS: usize = 384;

/// Samples until it is dropped.
pub struct Sampling {
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

struct Sampler {
    root: u32,
    period_ns: u64,
    processes: BTreeMap<u32, Process>,
    output: Output,
}

impl Sampling {
    /// `rate` is the number of ticks in a second. The thread has the caller's signal mask.
    pub fn start(
        root: u32,
        rate: u64,
        trace: &Path,
        max_size: Option<u64>,
    ) -> std::io::Result<Self> {
        let (host, period_ns) = (machine::host_name(), 1_000_000_000 / rate.max(1));
        let mut writer = Writer::create(trace, &host, std::process::id(), max_size)?;
        writer.add(&Line::Start { host, period_ns });
        writer.flush()?;
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = stop.clone();
        let sample = move || {
            Sampler { root, period_ns, processes: BTreeMap::new(), output: Output::new(writer) }
                .run(&stopped)
        };
        Ok(Self { stop, thread: Some(std::thread::Builder::new().spawn(sample)?) })
    }
}

impl Drop for Sampling {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Sampler {
    fn search(&mut self) {
        // An orphan is no longer among the descendants, and is watched for as long as it has threads.
        for pid in processes::descendants(self.root) {
            self.processes.entry(pid).or_insert_with(|| Process::new(pid, self.period_ns));
        }
        let mut room =
            MAX_THREADS.saturating_sub(self.processes.values().map(Process::watched).sum());
        self.processes.retain(|_, process| process.find_threads(&mut room, &mut self.output));
    }

    fn run(mut self, stop: &AtomicBool) {
        let mut random = fastrand::Rng::with_seed(self.root.into());
        let (began_ns, mut tick_ns, mut search_ns, mut flush_ns) = (monotonic_ns(), 0, 0, 0);
        while !stop.load(Relaxed) {
            self.processes.values_mut().for_each(|it| it.take_snapshots(&mut self.output));
            let now_ns = monotonic_ns();
            if now_ns >= tick_ns {
                if now_ns >= search_ns {
                    self.search();
                    // With many threads, searching takes no more than a hundredth of the time.
                    let pause_ns =
                        SEARCH_NS.min((now_ns - began_ns) / 8).max(100 * (monotonic_ns() - now_ns));
                    search_ns = now_ns + pause_ns.min(10 * SEARCH_NS);
                }
                self.output.add(Line::Tick(monotonic_ns()));
                self.processes.values_mut().for_each(|it| it.tick(&mut self.output));
                // Even ticks would fall in step with a program that repeats itself.
                tick_ns = now_ns + random.u64(self.period_ns / 2..=self.period_ns * 3 / 2);
            }
            if now_ns >= flush_ns {
                if self.output.flush().is_err() {
                    return;
                }
                flush_ns = now_ns + FLUSH_NS;
            }
            let pause = Duration::from_nanos(tick_ns.saturating_sub(monotonic_ns()));
            remote::wait_for_any(self.processes.values_mut().flat_map(Process::running), pause);
        }
        self.output.add(Line::End { cpu_ns: thread_cpu_ns() });
        let _ = self.output.flush();
    }
}

/// What keeps this user from taking snapshots on this machine, with its remedy.
pub fn obstacle() -> Option<String> {
    remote::Running::new(std::process::id(), 1_000_000_000)
        .err()
        .map(|error| process::no_snapshots(&error))
}
