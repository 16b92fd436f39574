//! The table of commands whose times are still to be read.
//!
//! A command is found finished only once, but can be found unfinished any number of times. If each
//! sweep asked about every command, a program that runs far ahead of its device would take time
//! quadratic in its backlog. So the questions that find a command unfinished come out of a budget.

use super::queues::Queue;
use crate::base::loader::Loader;
use clscope_api::Id;
use clscope_api::cl::*;
use clscope_trace::Completion;
use clscope_trace::write::{Lane, Recorder};
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, VecDeque};

const BATCH_LEN: usize = 256;
/// The most that a budget can save up.
const MAX_BALANCE: i64 = 1 << 16;
/// A sweep without a budget still looks at the oldest command of each queue, if there are no more
/// queues than this.
const FEW_QUEUES: usize = 16;

/// A command, and our reference to its event.
pub struct Pending {
    pub event: u64,
    pub queue: Queue,
    pub loader: &'static Loader,
    pub lane: u32,
    /// The ticks of its call.
    pub start: u64,
    pub end: u64,
}

/// How far past unfinished commands a sweep looks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Not at all, and in this queue alone.
    Queue(u64),
    Heads,
    OutOfOrder,
    All,
}

/// Who sweeps.
#[derive(Clone, Copy)]
pub enum Budget {
    Program,
    Background,
}

impl Budget {
    /// How many questions each sweep adds to the budget. With no more unfinished commands than
    /// this, every sweep is complete.
    fn income(self) -> i64 {
        match self {
            Self::Program => 16,
            Self::Background => 8192,
        }
    }
}

pub struct Table {
    queues: BTreeMap<u64, VecDeque<Pending>>,
    /// The queue of the newest command.
    newest_queue: u64,
    /// The commands' events. Few programs need this, so it is kept only once one has.
    events: Option<FxHashSet<u64>>,
    /// By [`Budget`]. A sweep that starts with a positive balance is finished, and may leave a debt.
    balances: [i64; 2],
    batch: Vec<Completion>,
    lane: Lane,
}

impl Table {
    pub fn new(recorder: &'static Recorder) -> Self {
        Self {
            queues: BTreeMap::new(),
            newest_queue: 0,
            events: None,
            balances: [MAX_BALANCE; 2],
            batch: Vec::new(),
            lane: Lane::for_completions(recorder),
        }
    }

    pub fn add(&mut self, pending: Pending) {
        self.events.iter_mut().for_each(|events| _ = events.insert(pending.event));
        self.newest_queue = pending.queue.handle;
        self.queues.entry(pending.queue.handle).or_default().push_back(pending);
    }

    pub fn holds(&mut self, event: u64) -> bool {
        let all = || self.queues.values().flatten().map(|pending| pending.event).collect();
        self.events.get_or_insert_with(all).contains(&event)
    }

    /// Records and releases the finished commands, and says how many there were.
    pub fn collect(&mut self, depth: Depth, budget: Option<Budget>) -> usize {
        let Some(budget) = budget else { return self.sweep(depth).finished };
        let balance = (self.balances[budget as usize] + budget.income()).min(MAX_BALANCE);
        let (depth, is_charged) = match depth {
            Depth::Queue(_) => (depth, false),
            _ if balance > 0 => (depth, true),
            _ if self.queues.len() <= FEW_QUEUES => (Depth::Heads, false),
            _ => (Depth::Queue(self.newest_queue), false),
        };
        let Found { finished, unfinished } = self.sweep(depth);
        self.balances[budget as usize] = balance - if is_charged { unfinished } else { 0 };
        finished
    }

    fn sweep(&mut self, depth: Depth) -> Found {
        let Self { queues, events, batch, lane, .. } = self;
        let mut found = Found::default();
        let mut collect = |pending: &Pending| {
            let Some(completion) = pending.collect() else {
                found.unfinished += 1;
                return false;
            };
            found.finished += 1;
            events.iter_mut().for_each(|events| _ = events.remove(&pending.event));
            batch.push(completion);
            if batch.len() == BATCH_LEN {
                write(lane, batch);
            }
            true
        };
        let mut has_more = |commands: &mut VecDeque<Pending>| {
            let unordered = commands.back().is_some_and(|pending| !pending.queue.in_order);
            if depth == Depth::All || depth == Depth::OutOfOrder && unordered {
                commands.retain(|pending| !collect(pending));
            } else {
                while commands.front().is_some_and(&mut collect) {
                    commands.pop_front();
                }
            }
            !commands.is_empty()
        };
        match depth {
            Depth::Queue(only) => {
                if queues.get_mut(&only).is_some_and(|commands| !has_more(commands)) {
                    queues.remove(&only);
                }
            }
            _ => queues.retain(|_, commands| has_more(commands)),
        }
        write(lane, batch);
        found
    }
}

/// How many commands a sweep found in each state.
#[derive(Default)]
struct Found {
    finished: usize,
    unfinished: i64,
}

/// Stamps a batch once, with a time by which all of its commands had finished.
fn write(lane: &mut Lane, batch: &mut Vec<Completion>) {
    lane.now();
    batch.drain(..).for_each(|completion| _ = lane.complete(&completion));
}

impl Pending {
    /// If the command has finished, reads its times and releases its event.
    fn collect(&self) -> Option<Completion> {
        const STAMPS: [u32; 4] = [
            CL_PROFILING_COMMAND_QUEUED,
            CL_PROFILING_COMMAND_SUBMIT,
            CL_PROFILING_COMMAND_START,
            CL_PROFILING_COMMAND_END,
        ];
        let event = [self.event];
        // SAFETY: we hold a reference to the event until the release below.
        let query = |id| unsafe { self.loader.query(id, &event) };
        if self.queue.status_flushes {
            query(Id::clGetEventProfilingInfo).word(CL_PROFILING_COMMAND_END)?;
        }
        let answer = query(Id::clGetEventInfo).int(CL_EVENT_COMMAND_EXECUTION_STATUS);
        // An event that the driver no longer knows, as in a terminated context, will not finish.
        let status =
            Some(answer.unwrap_or(CL_INVALID_EVENT)).filter(|&status| status <= CL_COMPLETE)?;
        let timed = status == CL_COMPLETE && self.queue.device != 0;
        let stamps = STAMPS.map(|name| {
            timed.then(|| query(Id::clGetEventProfilingInfo).word(name)).flatten().unwrap_or(0)
        });
        if answer.is_some() {
            // SAFETY: this is our reference.
            unsafe { self.loader.status(Id::clReleaseEvent, &event) };
        }
        Some(Completion {
            lane: self.lane,
            call_start: self.start,
            call_end: self.end,
            device: self.queue.device,
            status,
            stamps,
        })
    }
}
