//! Gives each tick of each thread a stack, its call and the state of the devices.
//!
//! Ticks measure the time, so a thread's samples add up to its life. One that finds a thread running
//! takes the stack of the nearest snapshot that is like it: in a call or not, beside a busy device or not.

use super::file::{SampleFile, SampledStack, Seen, Thread};
use crate::call::Call;
use crate::command::Command;
use crate::walk::{Observer, World};
use crate::{Outcome, Spans};
use clscope_trace::host::State;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// A snapshot that is further away, in periods, says nothing about a tick.
const MAX_DISTANCE: u64 = 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Inside {
    Program,
    /// A call of this function.
    Call(usize),
    /// clscope's own work between calls, such as a capture.
    Tracer,
}

#[derive(Clone, Debug)]
pub struct Sample {
    pub ns: u64,
    /// The time that it stands for.
    pub span: Range<u64>,
    /// Its part of the process's time outside OpenCL. The threads that most likely hold the process up
    /// share each tick.
    pub wall_ns: u64,
    pub tid: u32,
    pub state: State,
    pub stack: Option<SampledStack>,
    pub inside: Inside,
    /// No device was running a timed command.
    pub is_idle: bool,
}

impl Sample {
    pub fn weight_ns(&self) -> u64 {
        self.span.end - self.span.start
    }
}

/// Those of one process.
pub struct Samples {
    pub file: Arc<SampleFile>,
    /// In the order of time.
    pub all: Vec<Sample>,
    pub thread_names: BTreeMap<u32, String>,
    /// Every command was timed, so a device was idle where a sample says so.
    pub knows_idleness: bool,
}

impl Samples {
    pub fn during(&self, times: Range<u64>) -> &[Sample] {
        let later = &self.all[self.all.partition_point(|it| it.ns < times.start)..];
        &later[..later.partition_point(|it| it.ns < times.end)]
    }

    pub fn within<'a>(&'a self, window: Option<&'a Spans>) -> impl Iterator<Item = &'a Sample> {
        self.all.iter().filter(move |it| window.is_none_or(|window| window.contains(it.ns)))
    }
}

/// Learns from a walk what was going on at the moments of the ticks and snapshots.
pub(crate) struct Joiner {
    file: Arc<SampleFile>,
    pid: u32,
    last_alive_ns: u64,
    moments: Vec<u64>,
    is_busy: Vec<bool>,
    /// By thread and moment.
    calls: FxHashMap<(u32, u64), usize>,
    enqueuers: FxHashSet<u32>,
    lacks_times: bool,
    pub first_ns: Option<u64>,
}

fn own_threads(file: &SampleFile, pid: u32) -> impl Iterator<Item = &Thread> {
    file.threads.iter().filter(move |it| it.pid == pid && !it.is_foreign)
}

impl Joiner {
    pub fn new(file: Arc<SampleFile>, pid: u32, last_alive_ns: u64) -> Self {
        let snapshots = own_threads(&file, pid).flat_map(|it| &it.snapshots).map(|it| it.0);
        let mut moments: Vec<_> = snapshots.chain(file.ticks.iter().copied()).collect();
        moments.sort_unstable();
        let (is_busy, (calls, enqueuers, lacks_times, first_ns)) =
            (vec![false; moments.len()], Default::default());
        Self { file, pid, last_alive_ns, moments, is_busy, calls, enqueuers, lacks_times, first_ns }
    }

    pub fn has(file: &SampleFile, pid: u32) -> bool {
        own_threads(file, pid).next().is_some()
    }

    fn positions(&self, times: Range<u64>) -> Range<usize> {
        let first = self.moments.partition_point(|&ns| ns < times.start);
        first..first + self.moments[first..].iter().take_while(|&&ns| ns < times.end).count()
    }

    fn is_idle(&self, ns: u64) -> bool {
        self.moments.binary_search(&ns).is_ok_and(|at| !self.is_busy[at])
    }

    fn nearest(&self, thread: &Thread, ns: u64) -> Option<Seen> {
        let reach_ns = self.file.period_ns.saturating_mul(MAX_DISTANCE);
        let near = &thread.snapshots
            [thread.snapshots.partition_point(|it| it.0 < ns.saturating_sub(reach_ns))..];
        let near = near
            .iter()
            .take_while(|it| it.0 <= ns.saturating_add(reach_ns))
            .take(4 * MAX_DISTANCE as usize);
        let call = |ns| self.calls.get(&(thread.tid, ns));
        let (own_call, is_idle) = (call(ns), self.is_idle(ns));
        let alike = near.filter(|it| call(it.0).is_some() == own_call.is_some());
        alike
            .min_by_key(|it| {
                (call(it.0) != own_call, self.is_idle(it.0) != is_idle, it.0.abs_diff(ns))
            })
            .map(|it| it.1)
    }

    fn samples_of(&self, thread: &Thread, life: &Range<u64>, all: &mut Vec<Sample>) {
        let (ticks, tid) = (&self.file.ticks, thread.tid);
        let ends = thread.changes.iter().skip(1).map(|it| it.0).chain([ticks.len()]);
        for (&(first, state, seen), end) in thread.changes.iter().zip(ends) {
            // A thread of a pool waits for as long as the process lives, and that is nobody's time.
            let Some(state) = state.filter(|&it| it == State::Running || self.drives(tid)) else {
                continue;
            };
            for at in (first..end).filter(|&at| life.contains(&ticks[at])) {
                let ns = ticks[at];
                let halfway = |other: Option<&u64>| ns.midpoint(other.copied().unwrap_or(ns));
                let span = halfway(ticks.get(at.wrapping_sub(1)))..halfway(ticks.get(at + 1));
                let Seen { stack, is_cut } = seen
                    .or_else(|| self.nearest(thread, ns).filter(|_| state == State::Running))
                    .unwrap_or_default();
                let inside = match self.calls.get(&(tid, ns)) {
                    Some(&function) => Inside::Call(function),
                    None if is_cut => Inside::Tracer,
                    None => Inside::Program,
                };
                all.push(Sample {
                    ns,
                    span,
                    wall_ns: 0,
                    tid,
                    state,
                    stack,
                    inside,
                    is_idle: self.is_idle(ns),
                });
            }
        }
    }

    fn drives(&self, tid: u32) -> bool {
        tid == self.pid || self.enqueuers.contains(&tid)
    }

    /// `life` is the part of the run in which the process had this image.
    pub fn finish(self, life: Range<u64>) -> Samples {
        let mut all = Vec::new();
        own_threads(&self.file, self.pid)
            .for_each(|thread| self.samples_of(thread, &life, &mut all));
        all.sort_by_key(|it| it.ns);
        let rank = |it: &Sample| match (it.inside, self.drives(it.tid), it.state) {
            (Inside::Call(_), ..) => 0,
            (_, true, State::Running) => 1,
            (_, true, State::Lock) => 4,
            (_, true, _) => 2,
            (_, false, _) => 3,
        };
        for tick in all.chunk_by_mut(|a, b| a.ns == b.ns) {
            let first = tick.iter().map(rank).min().filter(|&rank| rank > 0);
            let sharers = tick.iter().filter(|it| Some(rank(it)) == first).count() as u64;
            tick.iter_mut()
                .filter(|it| Some(rank(it)) == first)
                .for_each(|it| it.wall_ns = it.weight_ns() / sharers);
        }
        all.retain(|it| it.state != State::Lock || it.wall_ns > 0 || it.inside != Inside::Program);
        let thread_names =
            own_threads(&self.file, self.pid).map(|it| (it.tid, it.name.clone())).collect();
        Samples { all, thread_names, knows_idleness: !self.lacks_times, file: self.file }
    }
}

impl Observer for Joiner {
    fn leave(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        let (tid, start_ns) = (call.raw.tid, call.raw.start_ns());
        self.first_ns.get_or_insert(start_ns);
        self.enqueuers.extend(command.map(|_| tid));
        for at in self.positions(start_ns..call.end_ns.unwrap_or(world.now_ns)) {
            self.calls.insert((tid, self.moments[at]), call.raw.function());
        }
    }

    fn in_flight(&mut self, world: &World, call: &Call) {
        for at in self.positions(world.now_ns..self.last_alive_ns) {
            self.calls.insert((call.raw.tid, self.moments[at]), call.raw.function());
        }
    }

    fn completed(&mut self, _: &World, command: &Command, outcome: Outcome) {
        match outcome {
            Outcome::Timed(times) if command.is_work() => {
                let positions = self.positions(times.start_ns..times.end_ns);
                self.is_busy[positions].fill(true);
            }
            Outcome::Failed(_) => {}
            _ => self.lacks_times |= command.is_work(),
        }
    }
}
