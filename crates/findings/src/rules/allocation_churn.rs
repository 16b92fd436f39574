//! A buffer is made again if one with its context, size and flags was released before.
//!
//! A GPU's driver allocates at a buffer's first use, so the wait for that command to start is part
//! of the price. A CPU pays for fresh pages inside its commands, where the trace cannot see it:
//! there a large buffer gets no estimate.

mod objects;

use super::prelude::*;
use clscope_api::Param;
use objects::Objects;
use std::collections::VecDeque;

pub const SPEC: Spec = Spec {
    name: "allocation-churn",
    finds: "The same memory or other object, created and released again and again",
    needs: Needs::Stretches,
    uses_times: false,
    new: on_calls::<AllocationChurn>,
};

const MIN_REPEATS: u64 = 8;
/// From this size on, the C library may take a buffer's pages afresh from the system.
const PAGED_BYTES: u64 = 128 << 10;
/// What a copy at creation moves in a nanosecond. A buffer that is kept needs the copy too.
const BYTES_PER_NS: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Shape {
    context: ContextId,
    size: u64,
    flags: u64,
}

struct Live {
    shape: Shape,
    is_repeat: bool,
    is_used: bool,
}

#[derive(Default)]
struct AllocationChurn {
    live: FxHashMap<StoreId, Live>,
    /// How many buffers of each shape have been released, and not yet made again.
    spare: FxHashMap<Shape, u64>,
    last_release_ns: u64,
    first_uses: VecDeque<(u64, Shape)>,
    repeats: Tallies<Shape>,
    objects: Objects,
}

impl AllocationChurn {
    fn create(&mut self, process_view: &ProcessView, event: &Event) -> Option<()> {
        let (call, view) = (event.call, process_view.memory.view(event.call.raw.result())?);
        let context = process_view.model.listed_arg(call, Param::context)?;
        let size = call.word(Param::size).filter(|_| !view.store.shared.get())?;
        let shape = Shape { context, size, flags: view.flags };
        let spare = self.spare.get_mut(&shape).filter(|spare| **spare > 0);
        let is_repeat = spare.map(|spare| *spare -= 1).is_some();
        self.live.insert(view.store.id, Live { shape, is_repeat, is_used: false });
        if is_repeat {
            let copy_ns = if view.store.filled { size / BYTES_PER_NS } else { 0 };
            let tally = self.repeats.count(shape, || Tally::on(view.name, event.site));
            tally.add_cost(event.site.duration_ns().saturating_sub(copy_ns));
        }
        Some(())
    }
}

fn makes_buffer(function: &Known) -> bool {
    matches!(function.id(), Some(Id::clCreateBuffer | Id::clCreateBufferWithProperties))
}

impl Rule for AllocationChurn {
    fn wants(&self, function: &Known) -> bool {
        use Class::{Allocate, Command, Create, Free, Release};
        matches!(function.class, Command(_) | Create | Allocate | Free | Release)
            && function.id() != Some(Id::clReleaseEvent)
    }

    fn call_outside(&mut self, _: &ProcessView, event: &Event) {
        // A buffer that is made or first used out there is not blamed.
        self.last_release_ns = 0;
        for access in event.enqueued.iter().flat_map(|enqueued| enqueued.accesses) {
            self.live.entry(access.view.store.id).and_modify(|live| live.is_used = true);
        }
    }

    fn call(&mut self, process_view: &ProcessView, event: &Event) {
        if !makes_buffer(event.call.known) {
            self.objects.call(process_view, event);
        }
        match (event.call.known.class, event.enqueued) {
            (Class::Create, _) if event.succeeded() && makes_buffer(event.call.known) => {
                _ = self.create(process_view, event)
            }
            (Class::Release, _) => self.last_release_ns = event.site.duration_ns(),
            (_, Some(Enqueued { op, accesses, .. })) if !self.repeats.is_empty() => {
                let mut fresh = None;
                for access in accesses {
                    if let Some(live) = self.live.get_mut(&access.view.store.id)
                        && !std::mem::replace(&mut live.is_used, true)
                        && live.is_repeat
                    {
                        fresh = fresh.max(Some(live.shape));
                    }
                }
                if !process_view.device(op.device).is_some_and(Device::is_cpu) {
                    self.first_uses.extend(fresh.map(|shape| (op.id(), shape)));
                }
            }
            _ => {}
        }
    }

    fn freed(&mut self, store: StoreId) {
        let Some(live) = self.live.remove(&store) else { return };
        *self.spare.entry(live.shape).or_default() += 1;
        if let Some(tally) = self.repeats.get_mut(&live.shape).filter(|_| live.is_repeat) {
            tally.add_cost(self.last_release_ns);
        }
    }

    fn schedule(&mut self, _: &Lookup, schedule: &Schedule) {
        /// What a command needs to start on any device.
        const LAUNCH_NS: u64 = 20_000;
        while let Some((op, shape)) = schedule.take_due(&mut self.first_uses) {
            if let (Some(cost_ns), Some(times), Some(tally)) =
                (op.cost_ns, op.times(), self.repeats.get_mut(&shape))
            {
                tally.add_cost(
                    cost_ns.saturating_sub(times.duration_ns()).saturating_sub(LAUNCH_NS),
                );
            }
        }
    }

    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        let mut drafts = self.repeats.drafts(|Shape { context, size, .. }, mut tally, ()| {
            let catalog = process_view.catalog();
            let mut devices = catalog.devices_of(context).map(|device| &catalog.devices[device]);
            let is_paged = size >= PAGED_BYTES && devices.any(Device::is_cpu);
            tally.saving_ns = tally.cost_ns.filter(|_| !is_paged);
            let severity =
                process_view.weigh(tally.cost_ns?).filter(|_| tally.count >= MIN_REPEATS)?;
            let message = format!(
                "{} buffers of {} (starting with {}) were each created after an identical buffer was released",
                count(tally.count),
                bytes(size),
                tally.object_name()
            );
            Some(tally.draft(
                severity,
                message,
                "Create the buffer once and reuse it, or keep a pool of buffers",
            ))
        });
        drafts.extend(self.objects.drafts(process_view));
        drafts
    }
}
