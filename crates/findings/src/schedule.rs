//! A slice of a process: commands with their times, and the host's notable calls.

use super::order::Predecessors;
use super::places::Site;
use clscope_model::command::Command;
use clscope_model::{DeviceId, Name, Outcome, Times};
use std::collections::VecDeque;
use std::ops::Range;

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
    pub overhead_ns: u64,
    /// The memory object of a transfer, and the offset into its allocation.
    pub object: Option<Name>,
    pub offset: Option<u64>,
    /// The time in calls too brief to be a `Span`, since the previous command.
    pub brief_ns: u64,
    pub predecessors: Predecessors,
    pub outcome: Option<Outcome>,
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
        self.outcome?.times()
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
    /// Recording was off before this slice, or the window begins with it.
    pub resumes: bool,
    /// Commands from before the window may have run until this moment.
    pub hidden_until_ns: u64,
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
