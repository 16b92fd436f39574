//! The host's end of reads and writes that do not block.

use super::faults::{Faults, verb};
use crate::memory::overlap;
use crate::order::Stamp;
use crate::rules::prelude::*;
use clscope_api::Param;
use clscope_model::Direction;
use clscope_trace::HostChange;
use std::collections::VecDeque;
use std::ops::Range;

/// Only the newest are followed.
const MAX_PENDING: usize = 256;

struct Transfer {
    stamp: Stamp,
    tally: Tally,
    host: Range<u64>,
    is_read: bool,
    /// A read may be filling the source of this write.
    is_relayed: bool,
}

#[derive(Default)]
pub struct Transfers {
    pending: VecDeque<Transfer>,
    /// Reads whose queue was released, and that nothing has waited for since.
    abandoned: Vec<Tally>,
}

impl Transfers {
    #[inline]
    pub fn call(&mut self, process_view: &ProcessView, event: &Event) {
        let order = process_view.order;
        match event.enqueued {
            Some(enqueued)
                if matches!(
                    enqueued.op.command.work,
                    Work::Read | Work::Write | Work::Memcpy | Work::Map
                ) =>
            {
                self.transfer(process_view, event, enqueued)
            }
            Some(_) => {}
            None if event.call.id() == Some(Id::clReleaseCommandQueue) => {
                let ended = self.pending.iter().filter(|it| it.is_read && order.is_done(&it.stamp));
                self.abandoned.extend(ended.map(|it| it.tally));
                self.pending.retain(|it| !order.is_done(&it.stamp));
            }
            None if !matches!(event.call.known.class, Class::Create | Class::Free) => {
                self.abandoned.clear();
                self.pending.retain(|it| !order.is_done(&it.stamp));
            }
            None => {}
        }
    }

    fn transfer(
        &mut self,
        process_view: &ProcessView,
        event: &Event,
        Enqueued { op, stamp, .. }: Enqueued,
    ) {
        let (call, order) = (event.call, process_view.order);
        let is_read =
            op.command.work == Work::Read || op.command.direction == Some(Direction::DeviceToHost);
        let address = call.word(Param::ptr).or(call.word(if is_read {
            Param::dst_ptr
        } else {
            Param::src_ptr
        }));
        let host = address
            .map_or(0..0, |start| start..start.saturating_add(op.command.bytes.unwrap_or(1)));
        let mut is_relayed = false;
        for other in
            self.pending.iter_mut().filter(|it| it.is_read != is_read && overlap(&it.host, &host))
        {
            (is_relayed, other.is_relayed) = (true, true);
        }
        if op.blocking {
            self.pending.retain(|it| !order.is_ordered(&it.stamp, stamp));
        } else if !host.is_empty() {
            self.pending.truncate(MAX_PENDING - 1);
            let tally = Tally { bytes: op.command.bytes.unwrap_or(0), ..Tally::of(op) };
            self.pending.push_front(Transfer {
                stamp: stamp.clone(),
                tally,
                host,
                is_read,
                is_relayed,
            });
        }
    }

    pub fn changed(
        &mut self,
        process_view: &ProcessView,
        address: u64,
        change: HostChange,
        faults: &mut Faults,
    ) {
        let is_hit = |it: &&Transfer| {
            let is_excused = change == HostChange::Changed && (it.is_read || it.is_relayed);
            it.host.start == address && !is_excused && !process_view.order.is_done(&it.stamp)
        };
        let Some(&Transfer { tally, is_read, .. }) = self.pending.iter().find(is_hit) else {
            return;
        };
        let fix = "Do not change or free that memory until the command has finished: make the call blocking, or wait for its event first";
        faults.count(tally, Severity::Error, fix, || {
            let (end, kind, way) = if is_read { ("destination", "read", "from") } else { ("source", "write", "to") };
            let (size, name, verb) = (bytes(tally.bytes), tally.object_name(), verb(change));
            format!("the {end} of a non-blocking {kind} of {size} {way} {name} {verb} before anything had waited for the {kind} to complete")
        });
    }

    pub fn finish(&mut self, process_view: &ProcessView, faults: &mut Faults) {
        let is_over = process_view.has_exited && process_view.sees_every_call;
        let open = self
            .pending
            .iter()
            .rev()
            .filter(|it| it.is_read && !process_view.order.is_done(&it.stamp));
        for tally in
            self.abandoned.iter().copied().chain(open.map(|it| it.tally)).filter(|_| is_over)
        {
            let fix = "Make the read blocking, or wait for its event before the data is used. Releasing the queue only flushes it";
            faults.count(tally, Severity::Warning, fix, || {
                let (size, name) = (bytes(tally.bytes), tally.object_name());
                format!("nothing waits for a non-blocking read of {size} from {name}, so the host cannot know when it has the data")
            });
        }
    }
}
