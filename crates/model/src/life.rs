//! When a run and its processes began and ended. Each host has a clock of its own.

use clscope_trace::ProcessInfo;
use clscope_trace::read::{Process, Run, Trace};
use rustc_hash::FxHashMap;

/// When the run began on each host: with its first launcher, or without one with its first process.
#[derive(Clone)]
pub struct Origins(FxHashMap<String, u64>);

impl Origins {
    /// `processes` gives each one's host and start.
    pub fn of<'a>(trace: &Trace, processes: impl Iterator<Item = (&'a String, u64)>) -> Self {
        let mut origins = earliest(processes);
        origins.extend(earliest(trace.runs.iter().map(|run| (&run.host, run.start_ns))));
        Self(origins)
    }

    pub fn on(&self, host: &str) -> Option<u64> {
        self.0.get(host).copied()
    }
}

/// A start of 0 is unknown, as where a log's header is lost.
fn earliest<'a>(starts: impl Iterator<Item = (&'a String, u64)>) -> FxHashMap<String, u64> {
    let mut by_host = FxHashMap::default();
    for (host, ns) in starts.filter(|&(_, ns)| ns != 0) {
        let first = by_host.entry(host.clone()).or_insert(ns);
        *first = ns.min(*first);
    }
    by_host
}

/// The account of the launcher that started this very process.
pub fn run_of<'t>(trace: &'t Trace, info: &ProcessInfo) -> Option<&'t Run> {
    trace.runs.iter().find(|run| run.pid == info.pid && run.host == info.host)
}

/// When a process's first image began.
pub fn start_ns(trace: &Trace, info: &ProcessInfo) -> Option<u64> {
    // A launched program's life is its run, so that its parts add up to the wall time.
    if let Some(run) = run_of(trace, info) {
        return Some(run.start_ns);
    }
    // The kernel rounds a process's start down, to before its launcher's perhaps.
    let runs = trace.runs.iter().filter(|run| run.host == info.host);
    runs.map(|run| run.start_ns).min().max(Some(info.started_ns).filter(|&ns| ns != 0))
}

/// The last time at which a process is known to have lived. A call in flight and an open range last
/// until then. The launcher sees the end of the last image only.
pub fn last_alive_ns(trace: &Trace, process: &Process) -> u64 {
    let run = run_of(trace, &process.info).filter(|_| is_last_image(trace, process));
    process.status_block.last_alive_ns().max(run.and_then(|run| run.end_ns).unwrap_or(0))
}

/// False if the process went on to call `exec`, and wrote another log.
pub fn is_last_image(trace: &Trace, process: &Process) -> bool {
    let logs = trace.logs_on(&process.info.host).filter(|&(pid, _)| pid == process.info.pid);
    logs.count() <= process.image as usize + 1
}
