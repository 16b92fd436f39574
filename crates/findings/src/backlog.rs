//! Holds commands until their times have come, and then hands them out in batches, so that memory
//! does not grow with the trace.

use crate::schedule::{Op, Span};
use clscope_model::Outcome;
use std::collections::VecDeque;
use std::mem::MaybeUninit;

/// Where a batch ends, the rules lose track of what waited for what. So a batch is long, unless
/// there is a quiet moment to end it at: then it stays small enough for the processor's cache.
const BATCH: usize = 1 << 15;
const SMALL_BATCH: usize = 1 << 11;
/// A longer pause is an idle gap, whose causes must be in one batch with its end.
const MAX_QUIET_NS: u64 = 100_000;
/// Past this many, what is held goes out with whatever times it has.
const MAX_HELD: usize = 1 << 20;

/// Commands and calls, in order and without a gap.
#[derive(Default)]
pub struct Batch {
    pub ops: Vec<Op>,
    pub spans: Vec<Span>,
    /// When it starts, if what came before it is unknown.
    pub resumes_ns: Option<u64>,
    pub hidden_until_ns: u64,
    /// The latest time at which it can end.
    pub now_ns: u64,
    /// Later commands may have run from this moment on.
    pub horizon_ns: u64,
    /// A gap or the end follows it.
    pub is_last: bool,
}

/// A batch that is still waiting for times.
#[derive(Default)]
struct Held {
    batch: Batch,
    /// How many commands at the front have their outcomes.
    completed: usize,
    /// When the last of those ended.
    last_end_ns: u64,
}

#[derive(Default)]
pub struct Backlog {
    /// The parts of the window that have ended, and then the present one.
    ended: VecDeque<Held>,
    ended_len: usize,
    current: Held,
    /// Some command has waited for a user event.
    has_gates: bool,
    /// Lists that have come back empty.
    spare: Vec<(Vec<Op>, Vec<Span>)>,
}

impl Held {
    #[inline]
    fn complete(&mut self, id: u64, outcome: Outcome) -> bool {
        let ops = &mut self.batch.ops;
        let Some(at) = ops.first().and_then(|first| id.checked_sub(first.id())) else {
            return false;
        };
        ops.get_mut(at as usize).into_iter().for_each(|op| op.outcome = Some(outcome));
        while let Some(op) = ops.get(self.completed).filter(|op| op.outcome.is_some()) {
            self.last_end_ns = op.times().map_or(0, |times| times.end_ns).max(self.last_end_ns);
            self.completed += 1;
        }
        true
    }

    /// Whether the commands that have their outcomes are enough for a batch.
    #[inline]
    fn has_batch(&self) -> bool {
        let is_quiet = |next: &Op| next.call.start_ns.wrapping_sub(self.last_end_ns) < MAX_QUIET_NS;
        self.completed >= BATCH
            || self.completed >= SMALL_BATCH
                && self.batch.ops.get(self.completed).is_some_and(is_quiet)
    }

    fn len(&self) -> usize {
        self.batch.ops.len() + self.batch.spans.len()
    }
}

impl Backlog {
    #[inline(always)]
    pub fn add(&mut self, op: Op) {
        self.has_gates |= !op.predecessors.gates.is_empty();
        self.current.batch.ops.push(op);
    }

    #[inline(always)]
    pub fn last(&self) -> Option<&Op> {
        self.current.batch.ops.last()
    }

    #[inline(always)]
    pub fn add_span(&mut self, span: Span) {
        self.current.batch.spans.push(span);
    }

    /// A command that has gone out already keeps the outcome that it had.
    #[inline]
    pub fn complete(&mut self, id: u64, outcome: Outcome) {
        if !self.current.complete(id, outcome) {
            self.ended.iter_mut().rev().any(|held| held.complete(id, outcome));
        }
    }

    /// A command from outside the window has run until `end_ns`.
    pub fn hide(&mut self, id: u64, end_ns: u64) {
        let later = std::iter::once(&mut self.current).chain(self.ended.iter_mut().rev());
        for Held { batch, .. } in
            later.take_while(|held| held.batch.ops.first().is_none_or(|op| op.id() > id))
        {
            batch.hidden_until_ns = batch.hidden_until_ns.max(end_ns);
        }
    }

    /// The next batch starts at `now_ns`, and what came before is unknown.
    pub fn resume(&mut self, now_ns: u64) {
        self.current.batch.resumes_ns = Some(now_ns);
    }

    /// Ends the present batch at `now_ns`. It goes out once its times have come.
    pub fn end(&mut self, now_ns: u64, horizon_ns: u64) {
        let mut held = std::mem::take(&mut self.current);
        self.current.batch.hidden_until_ns = held.batch.hidden_until_ns;
        (held.batch.now_ns, held.batch.horizon_ns, held.batch.is_last) = (now_ns, horizon_ns, true);
        self.ended_len += held.len();
        self.ended.push_back(held);
    }

    #[inline(always)]
    pub fn is_due(&self) -> bool {
        self.ended_len + self.current.len() >= MAX_HELD
            || self
                .ended
                .front()
                .map_or(self.current.has_batch(), |held| held.completed == held.batch.ops.len())
    }

    /// The oldest batch that has ended, whatever times it has.
    pub fn take_ended(&mut self) -> Option<Batch> {
        let held = self.ended.pop_front()?;
        self.ended_len -= held.len();
        Some(self.release(held.batch))
    }

    /// The next batch: the commands that have their outcomes, or if those are few, all.
    pub fn take(&mut self, now_ns: u64) -> Batch {
        self.take_ended().unwrap_or_else(|| {
            let has_batch = self.current.has_batch();
            let Held { mut batch, completed, .. } = std::mem::take(&mut self.current);
            let (mut ops, spans) = self.spare.pop().unwrap_or_default();
            ops.extend(batch.ops.drain(if has_batch { completed } else { batch.ops.len() }..));
            let horizon_ns = ops.first().map_or(u64::MAX, |next| next.call.start_ns);
            self.current.batch =
                Batch { ops, spans, hidden_until_ns: batch.hidden_until_ns, ..Batch::default() };
            self.release(Batch { now_ns, horizon_ns, ..batch })
        })
    }

    /// Another thread reads the batch later, and must find its user events as they are now.
    fn release(&self, mut batch: Batch) -> Batch {
        let ops = batch.ops.iter_mut().take(if self.has_gates { usize::MAX } else { 0 });
        ops.flat_map(|op| &mut op.predecessors.gates).for_each(|gate| *gate = gate.frozen());
        batch
    }

    /// Keeps the memory of a batch for a later one.
    pub fn recycle(&mut self, mut ops: Vec<Op>, mut spans: Vec<Span>) {
        if ops.capacity() >= SMALL_BATCH && self.spare.is_empty() {
            let used = ops.len();
            ops.clear();
            // The other thread's cache holds this memory. One long write takes it back, so that
            // adding a command does not wait for it.
            ops.spare_capacity_mut()[..used].fill_with(MaybeUninit::zeroed);
            spans.clear();
            self.spare.push((ops, spans));
        }
    }
}
