//! A wait that ended only because this driver starts commands without a flush. The hangs that did
//! happen come from `crate::reported`, under the same name.

use super::prelude::*;
use clscope_api::Param;
use std::collections::VecDeque;

pub const SPEC: Spec = Spec {
    name: "hang",
    finds: "What a blocked program is waiting for",
    needs: Needs::Stretches,
    uses_times: false,
    new: on_calls::<UnflushedCallback>,
};

/// A callback is set soon after its command is enqueued.
const RECENT: usize = 16;

struct Unflushed {
    event: u64,
    queue: QueueId,
    site: Site,
    /// What its callback is given.
    data: Option<u64>,
}

#[derive(Default)]
struct UnflushedCallback {
    commands: VecDeque<Unflushed>,
    faults: Tallies<Caller, Site>,
}

impl UnflushedCallback {
    fn flush(&mut self, queue: Option<QueueId>) {
        self.commands.retain(|it| Some(it.queue) != queue);
    }

    fn wait(&mut self, process_view: &ProcessView, event: &Event) {
        let events = event.call.wait_list();
        for handle in events {
            self.flush(self.commands.iter().find(|it| it.event == *handle).map(|it| it.queue));
        }
        if let Some(it) =
            self.commands.iter().find(|it| it.data.is_some_and(|data| events.contains(&data)))
        {
            let queue = process_view.catalog().queues[it.queue].id;
            self.faults.count_with(event.site.caller(), || (Tally::on(queue, event.site), it.site));
        }
    }
}

impl Rule for UnflushedCallback {
    fn wants(&self, function: &Known) -> bool {
        matches!(function.class, Class::Command(_) | Class::Wait)
            || matches!(
                function.id(),
                Some(Id::clFlush | Id::clReleaseCommandQueue | Id::clSetEventCallback)
            )
    }

    fn call(&mut self, process_view: &ProcessView, event: &Event) {
        let call = event.call;
        match (event.enqueued, call.id()) {
            (Some(Enqueued { op, .. }), _) if op.blocking => self.flush(op.command.queue),
            (Some(Enqueued { op, .. }), _) => {
                if let (&[handle], Some(queue)) = (call.event_out(), op.command.queue) {
                    self.commands.truncate(RECENT - 1);
                    self.commands.push_front(Unflushed {
                        event: handle,
                        queue,
                        site: op.call,
                        data: None,
                    });
                }
            }
            _ if self.commands.is_empty() || !event.succeeded() => {}
            (_, Some(Id::clSetEventCallback)) => {
                let found =
                    self.commands.iter_mut().find(|it| Some(it.event) == call.word(Param::event));
                found.into_iter().for_each(|it| it.data = call.word(Param::user_data));
            }
            (_, Some(Id::clWaitForEvents)) => self.wait(process_view, event),
            _ => self.flush(process_view.model.listed_arg(call, Param::command_queue)),
        }
    }

    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        self.faults.drafts(|_, tally, command| {
            let (queue, command) = (tally.object_name(), process_view.function(&command));
            let message = format!(
                "clWaitForEvents waits for a user event that the callback of {command} sets, and {queue} was not \
                 flushed before the wait. This driver started the command anyway; others hang here"
            );
            Some(tally.draft(Severity::Warning, message, "Call clFlush on that queue before the wait"))
        })
    }
}
