//! A wait is needless if it brings the host no data and the queue keeps the order anyway.

use super::prelude::*;
use crate::stalls::Stalls;
use crate::waits::Wait;

pub const SPEC: Spec = Spec {
    name: "needless-sync",
    finds: "Unnecessary waits and polling that leave a device idle",
    needs: Needs::Beginning,
    uses_times: true,
    new: on_calls::<NeedlessSync>,
};

/// A thread that asks about an event more often than this is spinning.
const SPIN_INTERVAL_NS: u64 = 20_000;
const MIN_POLLS: u64 = 100;

#[derive(Default)]
struct NeedlessSync {
    stalls: Stalls,
    /// With the number of polls.
    spins: Tallies<Option<Place>, u64>,
}

impl Rule for NeedlessSync {
    fn wants(&self, function: &Known) -> bool {
        Stalls::wants(function)
    }

    fn call_outside(&mut self, _: &ProcessView, event: &Event) {
        self.stalls.interrupt(event);
    }

    fn call(&mut self, _: &ProcessView, event: &Event) {
        let wait = event.wait.filter(|_| event.enqueued.is_none());
        self.stalls.call(event, wait);
        if let Some(Wait { site, polls: polls @ MIN_POLLS.., .. }) = wait
            && site.duration_ns() / polls < SPIN_INTERVAL_NS
        {
            let (tally, all) = self.spins.count_with(site.place, || (Tally::at(site), 0));
            tally.add_cost(site.duration_ns());
            *all += polls;
        }
    }

    fn schedule(&mut self, _: &Lookup, schedule: &Schedule) {
        self.stalls.schedule(schedule);
    }

    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        let fix = "Remove the wait, unless a timer needs it. An in-order queue already keeps the commands in order";
        let mut drafts = self.stalls.drafts(process_view, fix, |tally| {
            let wait = match process_view.function(&tally.first) {
                "clGetEventInfo" => "polling with clGetEventInfo",
                function => function,
            };
            let times = count(tally.count);
            format!("{wait} drained an in-order queue {times} times. Each time the host read no data, and then enqueued more on the same queue")
        });
        drafts.extend(self.spins.drafts(|_, tally, polls| {
            process_view.weigh(tally.cost_ns?)?;
            let message = format!(
                "{} calls of clGetEventInfo kept a core busy for {} until commands had finished",
                count(polls),
                duration(tally.cost_ns?)
            );
            Some(tally.draft(
                Severity::Note,
                message,
                "Wait with clWaitForEvents, or set a callback",
            ))
        }));
        drafts
    }
}
