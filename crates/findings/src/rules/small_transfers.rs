//! A burst of small copies in one direction, with no other command of their queue in between, could
//! be one copy.

use super::prelude::*;
use clscope_model::Direction;

pub const SPEC: Spec = Spec {
    name: "small-transfers",
    finds: "Bursts of small transfers that could be one transfer",
    needs: Needs::Stretches,
    uses_times: true,
    new: on_times::<SmallTransfers>,
};

const SMALL_BYTES: u64 = 64 << 10;
const MIN_RUN: u64 = 8;
/// What a large copy moves in a nanosecond, at the least, between any host and device.
const BYTES_PER_NS: u64 = 8;

struct Burst {
    tally: Tally,
    direction: Direction,
    /// Where the last copy went: one to the same place again is no part of a batch.
    target: (Option<Name>, Option<u64>),
}

#[derive(Default)]
struct SmallTransfers {
    /// By queue.
    bursts: FxHashMap<Option<QueueId>, Burst>,
    /// With the number of bursts.
    faults: Tallies<(&'static str, Caller), u64>,
}

impl SmallTransfers {
    fn close_all(&mut self) {
        let mut bursts: Vec<_> = std::mem::take(&mut self.bursts).into_values().collect();
        bursts.sort_by_key(|burst| burst.tally.first.start_ns);
        bursts.into_iter().for_each(|burst| self.close(burst));
    }

    fn close(&mut self, burst: Burst) {
        let Tally { first, object, count, bytes, cost_ns, .. } = burst.tally;
        let (MIN_RUN.., Some(cost_ns)) = (count, cost_ns) else { return };
        let kind = match burst.direction {
            Direction::HostToDevice => "writes",
            Direction::DeviceToHost => "reads",
            Direction::DeviceToDevice => "copies",
        };
        let key = (kind, first.caller());
        let (tally, bursts) =
            self.faults.count_with(key, || (Tally { object, ..Tally::at(first) }, 0));
        *bursts += 1;
        tally.count += count - 1;
        tally.add_bytes(bytes);
        tally.add_cost(cost_ns);
        tally.add_saving((cost_ns - cost_ns / count).saturating_sub(bytes / BYTES_PER_NS));
    }
}

impl Rule for SmallTransfers {
    fn schedule(&mut self, _: &Lookup, schedule: &Schedule) {
        if schedule.resumes {
            self.close_all();
        }
        for op in schedule.ops.iter().filter(|op| op.command.is_work()) {
            let (queue, target) = (op.command.queue, (op.object, op.offset));
            let size = op.command.bytes.filter(|&bytes| bytes <= SMALL_BYTES);
            let direction = op.command.direction.filter(|_| size.is_some());
            let continues = |burst: &Burst| {
                Some(burst.direction) == direction
                    && (burst.target != target || op.offset.is_none())
            };
            if self.bursts.get(&queue).is_some_and(|burst| !continues(burst))
                && let Some(burst) = self.bursts.remove(&queue)
            {
                self.close(burst);
            }
            if let (Some(direction), Some(size), Some(cost_ns)) = (direction, size, op.cost_ns) {
                let burst = self.bursts.entry(queue).or_insert(Burst {
                    tally: Tally::of(op),
                    direction,
                    target,
                });
                burst.target = target;
                burst.tally.count += 1;
                burst.tally.add_bytes(size);
                burst.tally.add_cost(cost_ns);
            }
        }
    }

    fn finish(mut self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        self.close_all();
        self.faults.drafts(|(kind, ..), tally, bursts| {
            let message = format!(
                "{} small {kind} (about {} each, starting with {}) were enqueued back to back in {}",
                count(tally.count),
                bytes(tally.bytes / tally.count),
                tally.object_name(),
                counted(bursts, "burst", "bursts"),
            );
            let fix = "Merge each burst into one transfer: copy the whole range, use a rectangular transfer such as clEnqueueWriteBufferRect, or pack the data first";
            Some(tally.draft(process_view.weigh(tally.saving_ns?)?, message, fix))
        })
    }
}
