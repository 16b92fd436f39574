//! A GPU hides latency by switching among waves, so it needs many on each unit at once.

use super::prelude::*;
use clscope_analysis::resources::{Estimate, Request, Resources, words};
use clscope_hardware::Resource;

pub const SPEC: Spec = Spec {
    name: "low-occupancy",
    finds: "Kernels whose registers, local memory or work-group size leave a GPU's compute units mostly empty",
    needs: Needs::Nothing,
    uses_times: true,
    new: on_times::<LowOccupancy>,
};

/// From about here, more waves seldom help.
const ENOUGH: f64 = 0.5;
/// Below this, few kernels have the independent work to make up for it.
const POOR: f64 = 0.25;
/// Kinds of launch beyond this many are not judged.
const MAX_KINDS: usize = 1 << 14;

#[derive(Default)]
struct LowOccupancy {
    /// By kernel and device.
    resources: FxHashMap<(KernelId, DeviceId), Resources>,
    /// `None` for a launch that is fine, or cannot be judged.
    estimates: FxHashMap<(KernelId, DeviceId, Request), Option<Estimate>>,
    tallies: Tallies<(KernelId, DeviceId, Request)>,
}

impl LowOccupancy {
    fn launch(&mut self, process_view: &Lookup, op: &Op) -> Option<()> {
        let (kernel, device, times) = (op.command.kernel?, op.device?, op.times()?);
        let resolve = || process_view.resolver.of(process_view.catalog(), kernel, device);
        let resources = self.resources.entry((kernel, device)).or_insert_with(resolve);
        let wave_size = resources.model.filter(|_| self.estimates.len() < MAX_KINDS)?.wave_size;
        let key = (kernel, device, Request::new(&op.command.shape, op.command.local_arguments));
        // A launch that ran cannot have had no room, so 0 would be a fault of the model.
        let is_low =
            |low: &Estimate| low.occupancy.groups_per_unit > 0 && low.occupancy.occupancy < ENOUGH;
        let judge = || resources.estimate(key.2).filter(is_low);
        let estimate = self.estimates.entry(key).or_insert_with(judge).as_ref()?;
        // Where all the groups are resident at once, more room would stay empty.
        let groups = work_items(op.command.shape.global())
            .div_ceil(estimate.demand.group_size.max(1).into());
        let units = process_view.catalog().group_units(process_view.device(Some(device))?)?;
        let room = units.saturating_mul(estimate.occupancy.groups_per_unit.into());
        // Groups smaller than a wave are `work-group-size`'s.
        if groups > room && estimate.demand.group_size >= wave_size {
            self.tallies.count(key, || Tally::of(op)).add_cost(times.duration_ns());
        }
        Some(())
    }
}

impl Rule for LowOccupancy {
    fn schedule(&mut self, process_view: &Lookup, schedule: &Schedule) {
        schedule.ops.iter().for_each(|op| _ = self.launch(process_view, op));
    }

    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        self.tallies.drafts(|key @ (kernel, device, request), tally, ()| {
            let (resources, estimate) =
                (&self.resources[&(kernel, device)], self.estimates[&key].as_ref()?);
            let occupancy = estimate.occupancy.occupancy;
            let gravest = if occupancy <= POOR { Severity::Warning } else { Severity::Note };
            let severity = process_view.weigh(tally.cost_ns?)?.min(gravest);
            let groups = match resources.group_size(request) {
                Some(size) => format!("in work-groups of {}", count(size)),
                None => "in work-groups of any size".into(),
            };
            let message = format!(
                "kernel {} fills at most {} of each compute unit {groups}, limited by {}",
                process_view.kernel(kernel),
                words::percent(occupancy),
                words::limits(estimate)?
            );
            let cut = estimate.changes.iter().find(|change| change.of == [Resource::Registers]);
            let how = match cut.filter(|_| {
                process_view.catalog().has_quirk(
                    &process_view.catalog().devices[device],
                    clscope_api::Quirk::RegisterLimitOption,
                )
            }) {
                Some(cut) => {
                    format!(". Try -cl-nv-maxrregcount={}, which may spill", cut.to.registers)
                }
                None => String::new(),
            };
            let mut uses = words::amount(Resource::Registers, estimate.demand.registers);
            // NVIDIA's driver gives every kernel a few bytes.
            if let local_bytes @ 16.. = estimate.demand.local_bytes {
                uses += &format!(" and {}", words::amount(Resource::LocalBytes, local_bytes));
            }
            let fix = format!("It uses {uses}. Using {}{how}", words::changes(estimate)?);
            Some(tally.draft(severity, message, fix))
        })
    }
}
