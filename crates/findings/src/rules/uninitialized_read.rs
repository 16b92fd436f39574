//! Only memory that nothing can have written counts: a kernel that may write is taken to.

use super::prelude::*;
use crate::memory::overlap;
use clscope_analysis::parameters::Mode;
use std::ops::Range;

pub const SPEC: Spec = Spec {
    name: "uninitialized-read",
    finds: "Memory read back that nothing wrote",
    needs: Needs::Beginning,
    uses_times: false,
    new: on_calls::<UninitializedRead>,
};

#[derive(Default)]
struct UninitializedRead {
    /// A range around all that may have been written.
    written: FxHashMap<StoreId, Range<u64>>,
    faults: Tallies<Caller>,
}

impl Rule for UninitializedRead {
    fn wants(&self, function: &Known) -> bool {
        matches!(function.class, Class::Command(_))
    }

    fn call_outside(&mut self, process_view: &ProcessView, event: &Event) {
        let faults = std::mem::take(&mut self.faults);
        self.call(process_view, event);
        self.faults = faults;
    }

    fn call(&mut self, _: &ProcessView, event: &Event) {
        let Some(Enqueued { op, stamp, accesses }) = event.enqueued else { return };
        for access in accesses {
            let (store, range) = (&access.view.store, &access.range);
            if store.filled || store.shared.get() {
                continue;
            }
            // A program maps such a buffer to get pinned memory, which it then fills by other means.
            let is_staging =
                op.command.work == Work::Map && access.view.flags & cl::CL_MEM_ALLOC_HOST_PTR != 0;
            if access.mode != Mode::Read || is_staging {
                let all = self.written.entry(store.id).or_insert(range.clone());
                *all = all.start.min(range.start)..all.end.max(range.end);
            } else if matches!(op.command.work, Work::Read | Work::Map)
                // A command that is held back may run after a write that is yet to be enqueued.
                && !stamp.is_held()
                && !range.is_empty()
                && self.written.get(&store.id).is_none_or(|written| !overlap(written, range))
            {
                let first = || Tally { bytes: op.command.bytes.unwrap_or(0), ..Tally::of(op) };
                self.faults.count(op.call.caller(), first);
            }
        }
    }

    fn freed(&mut self, store: StoreId) {
        self.written.remove(&store);
    }

    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        self.faults.drafts(|_, tally, ()| {
            let (function, name) = (process_view.function(&tally.first), tally.object_name());
            let message = format!("{function} read {} of {name} that nothing had written", bytes(tally.bytes));
            let fix = "Write or fill the buffer first, or check that the kernel is given this buffer as its output";
            Some(tally.draft(Severity::Warning, message, fix))
        })
    }
}
