//! Shared and unified memory that is freed while commands use it.

use super::faults::Faults;
use crate::order::Stamp;
use crate::rules::prelude::*;
use clscope_analysis::parameters::Mode;

/// How many commands with no order between them are kept for an allocation.
const MAX_USES: usize = 8;

#[derive(Default)]
struct Allocation {
    name: Name,
    uses: Vec<(Stamp, Site, Option<KernelId>)>,
    is_written: bool,
}

#[derive(Default)]
pub struct Shared {
    /// By address.
    allocations: FxHashMap<u64, Allocation>,
    /// Some kernel can reach memory that no argument names.
    has_indirect_access: bool,
}

impl Shared {
    #[inline]
    pub fn call(&mut self, process_view: &ProcessView, event: &Event, faults: &mut Faults) {
        let Some(Enqueued { op, stamp, accesses }) =
            event.enqueued.filter(|it| it.op.command.work != Work::Free)
        else {
            return self.free(process_view, event, faults);
        };
        for access in accesses.iter().filter(|access| access.view.is_pointer) {
            let allocation = self.allocations.entry(access.view.handle).or_default();
            allocation.uses.retain(|(earlier, ..)| !process_view.order.is_ordered(earlier, stamp));
            allocation.uses.truncate(MAX_USES - 1);
            allocation.uses.push((stamp.clone(), op.call, op.command.kernel));
            allocation.is_written |= access.mode >= Mode::MayWrite;
            allocation.name = access.view.name;
            self.has_indirect_access |=
                process_view.memory.kernel_of(event.call).is_some_and(|it| it.opaque);
        }
    }

    fn free(&mut self, process_view: &ProcessView, event: &Event, faults: &mut Faults) {
        let order = process_view.order;
        for Allocation { name, uses, .. } in
            event.call.freed().filter_map(|address| self.allocations.remove(&address))
        {
            let is_open = |(stamp, ..): &&(Stamp, Site, _)| match event.enqueued {
                Some(free) => order.is_unordered(stamp, free.stamp),
                None => {
                    !order.is_done(stamp) && event.call.id() != Some(Id::clMemBlockingFreeINTEL)
                }
            };
            let Some((_, site, kernel)) = uses.iter().find(is_open) else { continue };
            let fix = "Wait for the commands that use the memory before it is freed, or enqueue the free behind them with clEnqueueSVMFree";
            faults.count(Tally::on(name, event.site), Severity::Error, fix, || {
                let (function, command) = (process_view.function(&event.site), process_view.command(site, *kernel));
                format!("{function}, which does not wait, freed {name} before {command}, which uses it, was known to have ended")
            });
        }
    }

    /// Whether a device may change the memory at this address.
    pub fn may_be_written(&self, process_view: &ProcessView, address: u64) -> bool {
        process_view.model.memory.region(address).is_some_and(|(_, offset)| {
            self.has_indirect_access
                || self.allocations.get(&(address - offset)).is_some_and(|it| it.is_written)
        })
    }
}
