//! Which context each object belongs to, and which queue each event.

use crate::rules::prelude::*;
use clscope_api::Param;

#[derive(Default)]
pub struct Origins {
    contexts: FxHashMap<(Kind, u64), ContextId>,
    /// `None` for a user event.
    queues: FxHashMap<u64, Option<QueueId>>,
}

impl Origins {
    #[inline]
    pub fn learn(&mut self, process_view: &ProcessView, event: &Event) {
        let call = event.call;
        if let (Some(enqueued), &[made]) = (event.enqueued, call.event_out()) {
            self.queues.insert(made, enqueued.op.command.queue);
        } else if call.known.class == Class::Create {
            let model = process_view.model;
            let context = model.listed_arg(call, Param::context);
            let context = context.or_else(|| self.context(Kind::Memory, call.word(Param::buffer)?));
            let context =
                context.or_else(|| model.catalog.programs[model.program_of(call)?].context);
            call.each_made(|kind, handle| {
                self.contexts.remove(&(kind, handle));
                self.contexts.extend(context.map(|context| ((kind, handle), context)));
                self.queues.extend((kind == Kind::Event).then_some((handle, None)));
            });
        }
    }

    pub fn context(&self, kind: Kind, handle: u64) -> Option<ContextId> {
        self.contexts.get(&(kind, handle)).copied()
    }

    pub fn queue(&self, event: u64) -> Option<Option<QueueId>> {
        self.queues.get(&event).copied()
    }
}
