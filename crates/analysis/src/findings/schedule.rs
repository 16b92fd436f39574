//! Commands with their times, and the host's notable calls. They are held until the times have
//! come, and then handed out a slice at a time, so that memory does not grow with the trace.

use super::order::Predecessors;
use super::places::Site;
use crate::command::Command;
use crate::model::{DeviceId, Name};
use crate::{Fate, Times};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::ops::Range;

const SLICE: usize = 1 << 15;
/// Past this many, what is held goes out with whatever times it has.
const MAX_HELD: usize = 1 << 20;
/// A command that starts later than this after it could is held up by more than its launch.
const MAX_LATENCY_NS: u64 = 200_000;

/// What let a command start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Release {
    /// It had nothing to wait for.
    Call,
    Command(u64),
    UserEvent,
    /// A command of an earlier slice, perhaps.
    Earlier,
}

/// A command.
pub struct Op {
    pub call: Site,
    pub command: Command,
    pub device: Option<DeviceId>,
    pub blocking: bool,
    /// The part of its cost that is there only because it is traced.
    pub toll_ns: u64,
    /// The memory object of a transfer, and the offset into its allocation.
    pub object: Option<Name>,
    pub offset: Option<u64>,
    /// The time in calls too brief to be a `Span`, since the previous command.
    pub brief_ns: u64,
    pub predecessors: Predecessors,
    pub fate: Option<Fate>,
    /// This and the next are filled in for a `Schedule`: when it was free to start, and why then.
    pub ready: Option<(u64, Release)>,
    /// The time that would go with it: its call, its launch and its run, without the wait for
    /// other commands.
    pub cost_ns: Option<u64>,
}

impl Op {
    pub fn id(&self) -> u64 {
        self.command.number
    }

    pub fn times(&self) -> Option<Times> {
        self.fate?.times()
    }

    /// A marker without times ends as soon as it may start.
    pub fn end_ns(&self) -> Option<u64> {
        let untimed = || Some(self.ready.filter(|_| !self.command.is_work())?.0);
        self.times().map(|times| times.end_ns).or_else(untimed)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Compiling,
    Waiting,
    /// A blocking command.
    Transferring,
    Flushing,
    Other,
}

/// A call that enqueues, waits, flushes or takes long.
pub struct Span {
    pub call: Site,
    pub activity: Activity,
    /// The commands that had finished when it returned.
    pub awaited: Vec<u64>,
}

pub struct Schedule<'a> {
    pub ops: &'a [Op],
    /// In the order of their ends.
    pub spans: &'a [Span],
    /// The slices' times follow each other without a gap, unless `resumes`.
    pub from_ns: u64,
    pub until_ns: u64,
    /// Commands of later slices may have run from this moment on.
    pub horizon_ns: u64,
    /// Recording was off before this slice.
    pub resumes: bool,
}

impl Schedule<'_> {
    pub fn op(&self, id: u64) -> Option<&Op> {
        self.ops.get(usize::try_from(id.checked_sub(self.ops.first()?.id())?).ok()?)
    }

    /// When any device was running a command, in order and without overlaps.
    pub fn busy_times(&self) -> Vec<Range<u64>> {
        let times = self.ops.iter().filter(|op| op.command.is_work()).filter_map(Op::times);
        let mut busy: Vec<_> = times.map(|times| times.start_ns..times.end_ns).collect();
        busy.sort_by_key(|busy| busy.start);
        busy.dedup_by(|next, last| {
            let joins = next.start <= last.end;
            if joins {
                last.end = last.end.max(next.end);
            }
            joins
        });
        busy
    }

    /// Takes the first of a rule's remarks on commands, if its command is in this slice.
    pub fn take_due<T>(&self, remarks: &mut VecDeque<(u64, T)>) -> Option<(&Op, T)> {
        let op = self.op(remarks.front()?.0)?;
        Some((op, remarks.pop_front()?.1))
    }
}

/// How much of a backlog goes out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// The commands that have their fates, or if those are few, all.
    Settled,
    All,
}

#[derive(Default)]
pub struct Backlog {
    ops: Vec<Op>,
    spans: Vec<Span>,
    /// How many commands have gone out, and how many of those at the front have their fates.
    first_id: u64,
    settled: usize,
    from_ns: u64,
    resumes: bool,
    /// By device, the latest end so far.
    busy_until: FxHashMap<Option<DeviceId>, u64>,
}

impl Backlog {
    pub fn add(&mut self, op: Op) {
        self.ops.push(op);
    }

    pub fn last(&self) -> Option<&Op> {
        self.ops.last()
    }

    pub fn add_span(&mut self, span: Span) {
        self.spans.push(span);
    }

    /// A command that has gone out already keeps the fate that it had.
    pub fn settle(&mut self, id: u64, fate: Fate) {
        if let Some(op) = id.checked_sub(self.first_id).and_then(|at| self.ops.get_mut(at as usize))
        {
            op.fate = Some(fate);
        }
        while self.ops.get(self.settled).is_some_and(|op| op.fate.is_some()) {
            self.settled += 1;
        }
    }

    #[inline]
    pub fn is_due(&self) -> bool {
        self.settled >= SLICE || self.ops.len() + self.spans.len() >= MAX_HELD
    }

    /// The next slice starts at `now_ns`, and what came before is unknown.
    pub fn resume(&mut self, now_ns: u64) {
        (self.from_ns, self.resumes) = (now_ns, true);
    }

    pub fn slice(&mut self, now_ns: u64, extent: Extent, take: impl FnOnce(&Schedule)) {
        let all = extent == Extent::All;
        let len = if all || self.settled < SLICE { self.ops.len() } else { self.settled };
        (0..len).for_each(|index| self.complete(index));
        let horizon_ns = self.ops.get(len).map_or(u64::MAX, |next| next.call.start_ns);
        let last_end_ns = self.ops[..len].iter().filter_map(Op::end_ns).max().unwrap_or(0);
        let until_ns = horizon_ns.max(last_end_ns).min(now_ns).max(self.from_ns);
        let spans = self.spans.partition_point(|span| all || span.call.end_ns <= until_ns);
        take(&Schedule {
            ops: &self.ops[..len],
            spans: &self.spans[..spans],
            from_ns: self.from_ns,
            until_ns,
            horizon_ns,
            resumes: self.resumes,
        });
        self.ops.drain(..len);
        self.spans.drain(..spans);
        self.first_id += len as u64;
        (self.settled, self.from_ns, self.resumes) = (0, until_ns, false);
    }

    fn complete(&mut self, index: usize) {
        let ready = self.ready(&self.ops[index]);
        let op = &mut self.ops[index];
        op.ready = ready;
        let Some(times) = op.times() else { return };
        let busy_until = self.busy_until.entry(op.device).or_default();
        let free_ns = times.start_ns.min(*busy_until);
        *busy_until = times.end_ns.max(*busy_until);
        op.cost_ns = ready.map(|(ready_ns, _)| {
            let span = times.end_ns.max(op.call.end_ns).saturating_sub(ready_ns.max(free_ns));
            let most = op.call.duration_ns().saturating_add(times.duration_ns());
            let cost_ns = span.min(most.saturating_add(MAX_LATENCY_NS));
            cost_ns - op.toll_ns.min(cost_ns.saturating_sub(times.duration_ns()) / 2)
        });
    }

    fn ready(&self, op: &Op) -> Option<(u64, Release)> {
        let mut ready = (op.call.start_ns, Release::Call);
        let mut after = |ns, release| {
            if ns > ready.0 {
                ready = (ns, release);
            }
        };
        let Predecessors { in_queue, others, gates } = &op.predecessors;
        for &id in in_queue.iter().chain(others) {
            match id.checked_sub(self.first_id) {
                Some(index) => after(self.ops[index as usize].end_ns()?, Release::Command(id)),
                None => after(self.from_ns, Release::Earlier),
            }
        }
        for gate in gates {
            after(gate.get()?, Release::UserEvent);
        }
        Some(ready)
    }
}
