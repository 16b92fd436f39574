//! Waits that achieved nothing, because the thread's next command went to the same in-order queue.

use super::rule::{Event, Site, Tallies, Tally, Wait};
use super::schedule::Schedule;
use crate::call::Known;
use clscope_api::{Class, Id};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// Fewer are a program's phases, or its timers, rather than a habit.
pub const MIN_REPEATS: u64 = 8;

#[derive(Default)]
pub struct Stalls {
    /// By thread: the wait, its queue and the command that it waited for.
    open: FxHashMap<u32, (Site, usize, u64)>,
    /// The command after a wait, the wait, and the command before it.
    unpriced: VecDeque<(u64, (Site, u64))>,
    pub tallies: Tallies<(usize, Option<u32>)>,
}

impl Stalls {
    pub fn wants(function: &Known) -> bool {
        let id = function.row.map(|row| row.id);
        matches!(function.class, Class::Command(_) | Class::Wait)
            || matches!(id, Some(Id::clGetEventInfo | Id::clGetEventProfilingInfo))
    }

    /// `suspect` is the call's wait, if it is of the kind that the rule is after.
    pub fn call(&mut self, event: &Event, suspect: Option<Wait>) {
        let tid = event.site.tid;
        // Any other query or wait in between, such as for a command's times, may be the point.
        if let Some((wait, queue, before)) = self.open.remove(&tid)
            && let Some(next) = event.enqueued
            && next.op.command.queue == Some(queue)
            && next.op.is_work()
        {
            self.unpriced.push_back((next.op.id, (wait, before)));
        }
        if let Some(Wait { site, only_for: Some((queue, before)), .. }) = suspect {
            self.open.insert(tid, (site, queue, before));
        }
    }

    /// Without the wait, the next command would have been enqueued that much sooner, and would have
    /// started that much sooner as far as the device was idle.
    pub fn schedule(&mut self, schedule: &Schedule) {
        while let Some((after, (wait, before))) = schedule.take_due(&mut self.unpriced) {
            let Some(before) = schedule.op(before) else { continue };
            let (Some(end_ns), Some(next)) = (before.end_ns(), after.times()) else { continue };
            let first = || (Tally { first: wait, ..Tally::of(before) }, ());
            let (tally, ()) = self.tallies.count((wait.function, wait.place), first);
            let latency_ns = next.start_ns.saturating_sub(after.call.start_ns.max(end_ns));
            // A command takes a while to start even when it is queued behind another.
            let idle_ns = next.start_ns.saturating_sub(end_ns) - latency_ns / 2;
            tally.add_saving(idle_ns.min(wait.duration_ns()));
            tally.add_cost(wait.duration_ns());
        }
    }
}
