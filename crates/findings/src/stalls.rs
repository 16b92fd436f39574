//! Waits that achieved nothing, because the thread's next command went to the same in-order queue.

use super::order::Progress;
use super::places::{Caller, Site};
use super::rule::{Event, ProcessView};
use super::schedule::Schedule;
use super::tally::{Draft, Tallies, Tally};
use super::waits::Wait;
use clscope_api::{Class, Id};
use clscope_model::call::Known;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::ops::Range;

/// Fewer are a program's phases, or its timers, rather than a habit.
const MIN_REPEATS: u64 = 8;

struct Stall {
    wait: Site,
    /// The command before the wait.
    before: u64,
    /// When that command was compiled and ended, and a tally of it, if it was in an earlier slice than the next command.
    earlier: Option<Box<(Range<u64>, Tally)>>,
}

impl Stall {
    fn find_before(&self, schedule: &Schedule) -> Option<(Range<u64>, Tally)> {
        let before = schedule.op(self.before)?;
        let compiled_ns = before.times().filter(|it| it.compile_ns > 0).map_or(0, |it| it.start_ns);
        Some((compiled_ns..before.end_ns()?, Tally { first: self.wait, ..Tally::of(before) }))
    }
}

#[derive(Default)]
pub struct Stalls {
    /// By thread: the wait, and what it waited for.
    open: FxHashMap<u32, (Site, Progress)>,
    /// By the command after the wait.
    unpriced: VecDeque<(u64, Stall)>,
    tallies: Tallies<Caller>,
}

impl Stalls {
    pub fn wants(function: &Known) -> bool {
        matches!(function.class, Class::Command(_) | Class::Wait)
            || matches!(function.id(), Some(Id::clGetEventInfo | Id::clGetEventProfilingInfo))
    }

    /// The thread has gone on outside the window, so its last wait may have been of use.
    pub fn interrupt(&mut self, event: &Event) {
        self.open.remove(&event.site.tid);
    }

    /// `suspect` is the call's wait, if it is of the kind that the rule is after.
    pub fn call(&mut self, event: &Event, suspect: Option<Wait>) {
        let tid = event.site.tid;
        // Any other query or wait in between, such as for a command's times, may be the point.
        if !self.open.is_empty()
            && let Some((wait, Progress { queue, op: before })) = self.open.remove(&tid)
            && let Some(next) = event.enqueued
            && next.op.command.queue == Some(queue)
            && next.op.command.is_work()
        {
            self.unpriced.push_back((next.op.id(), Stall { wait, before, earlier: None }));
        }
        if let Some(Wait { site, only_for: Some(progress), .. }) = suspect {
            self.open.insert(tid, (site, progress));
        }
    }

    /// Without the wait, the next command would have been enqueued that much sooner, and would have
    /// started that much sooner as far as the device was idle.
    pub fn schedule(&mut self, schedule: &Schedule) {
        while let Some((after, mut stall)) = schedule.take_due(&mut self.unpriced) {
            let before =
                stall.earlier.take().map(|kept| *kept).or_else(|| stall.find_before(schedule));
            let (Some((Range { start: compiled_ns, end: end_ns }, first)), Some(next)) =
                (before, after.times())
            else {
                continue;
            };
            let wait = stall.wait;
            let tally = self.tallies.count(wait.caller(), || first);
            // The compiler's time stays, with the wait or without it.
            let waited_ns = wait.end_ns.saturating_sub(wait.start_ns.max(compiled_ns));
            let start_ns = next.compiling().start;
            let latency_ns = start_ns.saturating_sub(after.call.start_ns.max(end_ns));
            // A command takes a while to start even when it is queued behind another.
            let idle_ns = start_ns.saturating_sub(end_ns) - latency_ns / 2;
            tally.add_saving(idle_ns.min(waited_ns));
            tally.add_cost(waited_ns);
        }
        for (_, stall) in self.unpriced.iter_mut().filter(|(_, stall)| stall.earlier.is_none()) {
            stall.earlier = stall.find_before(schedule).map(Box::new);
        }
    }

    pub fn drafts(
        self,
        process_view: &ProcessView,
        fix: &str,
        message: impl Fn(&Tally) -> String,
    ) -> Vec<Draft> {
        self.tallies.drafts(|_, tally, ()| {
            let severity =
                process_view.weigh(tally.saving_ns?).filter(|_| tally.count >= MIN_REPEATS)?;
            Some(tally.draft(severity, message(&tally), fix))
        })
    }
}
