//! The critical path, found by walking back in time: from the host into the command that it last
//! waited for, from a command to whatever let it start, and from there to the host again.
//!
//! The host's threads count as one, since the trace does not show how they wait for each other.

use super::rule::{Lookup, ProcessView};
use super::schedule::{Activity, Op, Release, Schedule, Span};
use super::{CriticalPath, Part, Step, StepKind};
use clscope_analysis::host::Activities;
use clscope_model::KernelId;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

const MAX_STEPS: usize = 2000;
const MAX_ACTIVITIES: usize = 20;
/// How many later calls are searched for one that another thread was in at a given moment.
const OVERLAPPING: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Subject {
    None,
    Function(usize),
    Kernel(KernelId),
}

impl Subject {
    fn of(op: &Op) -> Self {
        op.command.kernel.map_or(Self::Function(op.call.function), Self::Kernel)
    }

    fn name(self, process_view: &ProcessView) -> String {
        match self {
            Self::None => String::new(),
            Self::Function(function) => process_view.functions[function].signature.name.clone(),
            Self::Kernel(kernel) => process_view.kernel(kernel).into(),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Sum {
    count: u64,
    total_ns: u64,
}

impl Sum {
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.total_ns = self.total_ns.saturating_add(other.total_ns);
    }
}

#[derive(Default)]
pub struct Path {
    start_ns: Option<u64>,
    end_ns: u64,
    parts: FxHashMap<(StepKind, Subject), Sum>,
    /// Starts and ends. None is shorter than `floor_ns`.
    steps: Vec<(u64, u64, StepKind, Subject)>,
    floor_ns: u64,
    host: Activities,
    /// The walk is at `now_ns`, and stops at `from_ns`.
    now_ns: u64,
    from_ns: u64,
}

impl Path {
    /// Goes back to `ns`, if that is earlier.
    fn step(&mut self, ns: u64, kind: StepKind, subject: Subject) {
        let start_ns = ns.max(self.from_ns);
        if start_ns >= self.now_ns {
            return;
        }
        let end_ns = std::mem::replace(&mut self.now_ns, start_ns);
        self.parts
            .entry((kind, subject))
            .or_default()
            .add(Sum { count: 1, total_ns: end_ns - start_ns });
        if end_ns - start_ns > self.floor_ns {
            self.steps.push((start_ns, end_ns, kind, subject));
            if self.steps.len() >= 2 * MAX_STEPS {
                self.keep_longest();
            }
        }
    }

    fn keep_longest(&mut self) {
        if self.steps.len() > MAX_STEPS {
            let first_dropped =
                self.steps.select_nth_unstable_by_key(MAX_STEPS, |step| Reverse(step.1 - step.0)).1;
            self.floor_ns = first_dropped.1 - first_dropped.0;
            self.steps.truncate(MAX_STEPS);
        }
    }

    fn own_code(&mut self, lookup: &Lookup, from_ns: u64) {
        self.host.add(lookup.samples_during(from_ns.max(self.from_ns)..self.now_ns));
        self.step(from_ns, StepKind::Host, Subject::None);
    }

    pub fn add(&mut self, lookup: &Lookup, schedule: &Schedule) {
        (self.from_ns, self.now_ns) = (schedule.from_ns, schedule.until_ns);
        self.start_ns.get_or_insert(schedule.from_ns);
        self.end_ns = schedule.until_ns;
        // Where the host has run ahead of the device, the slice ends with a command.
        let is_last = |op: &&Op| op.end_ns() == Some(schedule.until_ns);
        if let Some(op) = schedule.ops.iter().rfind(is_last) {
            self.follow_commands(schedule, op);
        }
        let mut spans = schedule.spans;
        while self.now_ns > self.from_ns {
            let ended = spans.partition_point(|span| span.call.end_ns <= self.now_ns);
            let is_running =
                |span: &Span| span.call.start_ns < self.now_ns && span.awaited.is_empty();
            let running = spans[ended..].iter().take(OVERLAPPING).position(is_running);
            let Some(index) = running.map(|index| ended + index).or(ended.checked_sub(1)) else {
                return self.own_code(lookup, 0);
            };
            self.own_code(lookup, spans[index].call.end_ns);
            self.follow_call(schedule, &spans[index]);
            spans = &spans[..index];
        }
    }

    fn follow_call(&mut self, schedule: &Schedule, span: &Span) {
        let function = Subject::Function(span.call.function);
        let awaited = span.awaited.iter().filter_map(|&id| schedule.op(id));
        match awaited.filter_map(|op| Some((op.end_ns()?, op))).max_by_key(|last| last.0) {
            Some((end_ns, op))
                if end_ns > span.call.start_ns || span.activity == Activity::Transferring =>
            {
                self.step(end_ns, StepKind::Call, function);
                self.follow_commands(schedule, op);
            }
            _ => self.step(span.call.start_ns, StepKind::Call, function),
        }
    }

    fn follow_commands<'a>(&mut self, schedule: &'a Schedule, mut op: &'a Op) {
        while self.now_ns > self.from_ns {
            let subject = Subject::of(op);
            if let Some(times) = op.times() {
                let is_kernel = op.command.kernel.is_some();
                let kind = if is_kernel { StepKind::Kernel } else { StepKind::Command };
                self.step(times.start_ns, kind, subject);
                self.step(times.compiling().start, StepKind::Compile, subject);
            }
            let Some((ready_ns, release)) = op.ready else { return };
            if release == Release::Call && !op.blocking {
                self.step(op.call.end_ns, StepKind::Latency, subject);
                return self.step(ready_ns, StepKind::Call, Subject::Function(op.call.function));
            }
            self.step(ready_ns, StepKind::Latency, subject);
            let Release::Command(id) = release else { return };
            let Some(previous) = schedule.op(id) else { return };
            op = previous;
        }
    }

    pub fn finish(
        mut self,
        process_view: &ProcessView,
        pid: u32,
        rank: Option<u32>,
    ) -> Option<CriticalPath> {
        self.keep_longest();
        self.steps.sort_unstable();
        let all: u64 = self.parts.values().map(|part| part.count).sum();
        // Kernels of one name from several programs make one part.
        let mut named = std::collections::BTreeMap::<_, Sum>::new();
        for ((kind, subject), sum) in self.parts {
            named.entry((kind, subject.name(process_view))).or_default().add(sum);
        }
        let part = |((kind, name), Sum { count, total_ns })| Part { kind, name, count, total_ns };
        let mut parts: Vec<_> = named.into_iter().map(part).collect();
        parts.sort_by_key(|part| Reverse(part.total_ns));
        let steps = self.steps.iter().map(|&(start_ns, end_ns, kind, subject)| Step {
            kind,
            name: subject.name(process_view),
            start_ns,
            end_ns,
        });
        let mut host =
            process_view.samples.map(|it| self.host.finish(&it.file)).unwrap_or_default();
        host.truncate(MAX_ACTIVITIES);
        Some(CriticalPath {
            host,
            pid,
            rank,
            start_ns: self.start_ns?,
            end_ns: self.end_ns,
            parts,
            steps: steps.collect(),
            steps_left_out: all - self.steps.len() as u64,
        })
    }
}
