//! A write need not block if the next command goes to the same in-order queue.

use super::prelude::*;
use crate::stalls::Stalls;
use clscope_model::Direction;

pub const SPEC: Spec = Spec {
    name: "blocking-write",
    finds: "Blocking writes that delay the next command",
    needs: Needs::Beginning,
    uses_times: true,
    new: on_calls::<BlockingWrite>,
};

const FIX: &str = "Make the write non-blocking (CL_FALSE), and do not change the host's data until a later wait. To refill the data meanwhile, alternate between two arrays";

#[derive(Default)]
struct BlockingWrite(Stalls);

impl Rule for BlockingWrite {
    fn wants(&self, function: &Known) -> bool {
        Stalls::wants(function)
    }

    fn call_outside(&mut self, _: &ProcessView, event: &Event) {
        self.0.interrupt(event);
    }

    fn call(&mut self, _: &ProcessView, event: &Event) {
        let direction = event.enqueued.and_then(|enqueued| enqueued.op.command.direction);
        self.0.call(event, event.wait.filter(|_| direction == Some(Direction::HostToDevice)));
    }

    fn schedule(&mut self, _: &Lookup, schedule: &Schedule) {
        self.0.schedule(schedule);
    }

    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        self.0.drafts(process_view, FIX, |tally| {
            let (writes, name) = (count(tally.count), tally.object_name());
            format!("{writes} blocking writes (starting with {name}) delayed the next command of the same in-order queue")
        })
    }
}
