//! A run of small copies in one direction, with no other command of their queue in between, could
//! be one copy.

use super::prelude::*;
use crate::Direction;

pub const SPEC: Spec = Spec {
    name: "small-transfers",
    finds: "Runs of small copies that could be one",
    needs: Needs::Stretches,
    uses_times: true,
    new: boxed::<SmallTransfers>,
};

const SMALL_BYTES: u64 = 64 << 10;
const MIN_RUN: u64 = 8;
/// What a large copy moves in a nanosecond, at the least, between any host and device.
const BYTES_PER_NS: u64 = 8;

struct Run {
    tally: Tally,
    direction: Direction,
    /// Where the last copy went: one to the same place again is no part of a batch.
    target: (Option<Name>, Option<u64>),
}

#[derive(Default)]
struct SmallTransfers {
    /// By queue.
    runs: FxHashMap<Option<QueueId>, Run>,
    /// With the number of runs.
    faults: Tallies<(&'static str, Caller), u64>,
}

impl SmallTransfers {
    fn close_all(&mut self) {
        let mut runs: Vec<_> = std::mem::take(&mut self.runs).into_values().collect();
        runs.sort_by_key(|run| run.tally.first.start_ns);
        runs.into_iter().for_each(|run| self.close(run));
    }

    fn close(&mut self, run: Run) {
        let Tally { first, object, count, bytes, cost_ns, .. } = run.tally;
        let (MIN_RUN.., Some(cost_ns)) = (count, cost_ns) else { return };
        let kind = match run.direction {
            Direction::HostToDevice => "writes",
            Direction::DeviceToHost => "reads",
            Direction::DeviceToDevice => "copies",
        };
        let key = (kind, first.caller());
        let (tally, runs) =
            self.faults.count_with(key, || (Tally { object, ..Tally::at(first) }, 0));
        *runs += 1;
        tally.count += count - 1;
        tally.add_bytes(bytes);
        tally.add_cost(cost_ns);
        tally.add_saving((cost_ns - cost_ns / count).saturating_sub(bytes / BYTES_PER_NS));
    }
}

impl Rule for SmallTransfers {
    fn schedule(&mut self, _: &Scene, schedule: &Schedule) {
        if schedule.resumes {
            self.close_all();
        }
        for op in schedule.ops.iter().filter(|op| op.command.is_work()) {
            let (queue, target) = (op.command.queue, (op.object, op.offset));
            let size = op.command.bytes.filter(|&bytes| bytes <= SMALL_BYTES);
            let direction = op.command.direction.filter(|_| size.is_some());
            let continues = |run: &Run| {
                Some(run.direction) == direction && (run.target != target || op.offset.is_none())
            };
            if self.runs.get(&queue).is_some_and(|run| !continues(run))
                && let Some(run) = self.runs.remove(&queue)
            {
                self.close(run);
            }
            if let (Some(direction), Some(size), Some(cost_ns)) = (direction, size, op.cost_ns) {
                let run = self.runs.entry(queue).or_insert(Run {
                    tally: Tally::of(op),
                    direction,
                    target,
                });
                run.target = target;
                run.tally.count += 1;
                run.tally.add_bytes(size);
                run.tally.add_cost(cost_ns);
            }
        }
    }

    fn finish(mut self: Box<Self>, scene: &Scene) -> Vec<Draft> {
        self.close_all();
        self.faults.drafts(|(kind, ..), tally, runs| {
            let message = format!(
                "{} {kind} of about {} each, first of {}, came in {} with nothing in between",
                count(tally.count),
                bytes(tally.bytes / tally.count),
                tally.object_name(),
                counted(runs, "run", "runs"),
            );
            let fix = "Make each run one copy: of the whole range, of a rectangle, or of data packed together";
            Some(tally.draft(scene.weigh(tally.saving_ns?)?, message, fix))
        })
    }
}
