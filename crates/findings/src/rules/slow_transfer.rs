//! A GPU with memory of its own copies pageable host memory through a staging buffer, and reaches
//! memory that stays on the host over its bus.
//!
//! How much faster pinned memory is depends on the machine, so a saving is given only where the
//! trace has pinned transfers to compare with.

use super::prelude::*;
use crate::memory::View;
use clscope_api::Quirk;
use clscope_model::Direction;
use std::collections::{BTreeMap, VecDeque};

pub const SPEC: Spec = Spec {
    name: "slow-transfer",
    finds: "Pageable or host-resident memory on a discrete GPU",
    needs: Needs::Beginning,
    uses_times: true,
    new: on_calls::<SlowTransfer>,
};

/// The time of a smaller transfer is mostly that of its call.
const LARGE_BYTES: u64 = 1 << 20;
/// In bytes a nanosecond. Pageable memory that is this fast is reached directly.
const FAST: f64 = 25.0;
/// A pinned transfer that is not this much faster shows that there is nothing to gain.
const MIN_GAIN: f64 = 1.25;

#[derive(Default)]
struct SlowTransfer {
    /// The ends of mappings, by their starts. Drivers pin what they map, and keep it pinned.
    mapped: BTreeMap<u64, u64>,
    /// Large transfers, and whether their host memory is pinned.
    transfers: VecDeque<(u64, bool)>,
    /// Launches, and their argument that is in the host's memory.
    launches: VecDeque<(u64, Name)>,
    /// By device, the best bytes a nanosecond of a pinned transfer.
    pinned_rates: FxHashMap<Option<DeviceId>, f64>,
    /// By device, direction and source line.
    pageable: Tallies<(Option<DeviceId>, Direction, Option<Place>)>,
    resident: Tallies<Option<KernelId>>,
}

fn is_discrete(device: &Device) -> bool {
    device.is_gpu() && device.unified_memory == Some(false)
}

fn stays_on_host(view: &View, device: &Device) -> bool {
    view.flags & cl::CL_MEM_ALLOC_HOST_PTR != 0
        && (view.is_pointer || !device.has(Quirk::MovesHostBuffers, None))
}

impl Rule for SlowTransfer {
    fn wants(&self, function: &Known) -> bool {
        matches!(function.class, Class::Command(_))
    }

    fn call_outside(&mut self, process_view: &ProcessView, event: &Event) {
        let counted = (std::mem::take(&mut self.transfers), std::mem::take(&mut self.launches));
        self.call(process_view, event);
        (self.transfers, self.launches) = counted;
    }

    fn call(&mut self, process_view: &ProcessView, event: &Event) {
        let (call, Some(Enqueued { op, accesses, .. })) = (event.call, event.enqueued) else {
            return;
        };
        let Some(device) = process_view.device(op.device).filter(|device| is_discrete(device))
        else {
            return;
        };
        let size = op.command.bytes.unwrap_or(0);
        match (op.command.work, op.command.direction) {
            (Work::Map, _) => {
                _ = self.mapped.insert(call.raw.result(), call.raw.result().saturating_add(size))
            }
            (Work::Kernel, _) => {
                let resident = accesses.iter().find(|access| stays_on_host(&access.view, device));
                self.launches.extend(resident.map(|access| (op.id(), access.view.name)));
            }
            (_, Some(direction))
                if direction != Direction::DeviceToDevice && size >= LARGE_BYTES =>
            {
                let address = call.host_address(direction).unwrap_or(0);
                let mapping = self.mapped.range(..=address).next_back();
                let is_pinned = mapping.is_some_and(|(_, &end)| address < end)
                    || process_view.model.memory.region(address).is_some();
                self.transfers.push_back((op.id(), is_pinned));
            }
            _ => {}
        }
    }

    fn schedule(&mut self, _: &Lookup, schedule: &Schedule) {
        while let Some((op, is_pinned)) = schedule.take_due(&mut self.transfers) {
            let (Some(ns), Some(size), Some(direction)) =
                (op.cost_ns, op.command.bytes, op.command.direction)
            else {
                continue;
            };
            if is_pinned {
                let best = self.pinned_rates.entry(op.device).or_default();
                *best = best.max(size as f64 / ns.max(1) as f64);
            } else {
                let tally =
                    self.pageable.count((op.device, direction, op.call.place), || Tally::of(op));
                tally.add_bytes(size);
                tally.add_cost(ns);
            }
        }
        while let Some((op, name)) = schedule.take_due(&mut self.launches) {
            if let Some(times) = op.times() {
                let first = || Tally { object: Some(name), ..Tally::of(op) };
                self.resident.count(op.command.kernel, first).add_cost(times.duration_ns());
            }
        }
    }

    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        let mut drafts = self.pageable.drafts(|(device, direction, _), mut tally, ()| {
            let cost_ns = tally.cost_ns?;
            let (rate, pinned) = (
                tally.bytes as f64 / cost_ns.max(1) as f64,
                self.pinned_rates.get(&device).copied(),
            );
            // Pinning memory for a single transfer costs more than it saves.
            if tally.count < 2 || pinned.map_or(rate >= FAST, |pinned| pinned < rate * MIN_GAIN) {
                return None;
            }
            tally.saving_ns =
                pinned.map(|pinned| cost_ns.saturating_sub((tally.bytes as f64 / pinned) as u64));
            let kind =
                if direction == Direction::HostToDevice { "writes from" } else { "reads into" };
            let against = tally
                .saving_ns
                .map(|ns| format!(", against {} for pinned memory", duration(cost_ns - ns)));
            let message = format!(
                "{} {kind} pageable memory ({}, starting with {}) took {}, including their calls{}",
                count(tally.count),
                bytes(tally.bytes),
                tally.object_name(),
                duration(cost_ns),
                against.unwrap_or_default()
            );
            let fix =
                "Use pinned memory: create a buffer with CL_MEM_ALLOC_HOST_PTR, map it, and transfer from that pointer";
            Some(tally.draft(
                process_view.weigh(tally.saving_ns.unwrap_or(cost_ns / 2))?,
                message,
                fix,
            ))
        });
        drafts.extend(self.resident.drafts(|kernel, tally, ()| {
            process_view.weigh(tally.cost_ns?)?;
            let message = format!(
                "{} ran for {} on {}, which was allocated in the host's memory",
                process_view.command(&tally.first, kernel),
                duration(tally.cost_ns?),
                tally.object_name()
            );
            let fix = "If the kernel reads the data more than once, copy the data to the device's memory first";
            Some(tally.draft(Severity::Note, message, fix))
        }));
        drafts
    }
}
