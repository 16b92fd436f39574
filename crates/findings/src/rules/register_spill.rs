//! What does not fit in a work-item's registers goes to memory, and is fetched back when needed.

use super::prelude::*;
use clscope_hardware::Vendor;

pub const SPEC: Spec = Spec {
    name: "register-spill",
    finds: "Kernels that spill values to memory because they have too few registers",
    needs: Needs::Nothing,
    uses_times: true,
    new: on_times::<RegisterSpill>,
};

/// A few values, which may well be outside every loop.
const FEW_BYTES: u64 = 64;

/// Every kernel's launches, by kernel and device.
#[derive(Default)]
struct RegisterSpill(Tallies<(KernelId, DeviceId)>);

impl Rule for RegisterSpill {
    fn schedule(&mut self, _: &Lookup, schedule: &Schedule) {
        self.0.count_launches(schedule);
    }

    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        self.0.drafts(|(kernel, device), tally, ()| {
            let weight = process_view.weigh(tally.cost_ns?)?;
            let resources = process_view.resolver.of(process_view.catalog(), kernel, device);
            // CDNA spills to its accumulation registers first, which takes no memory.
            let stays_on_chip = resources.scalar_registers.is_some() && resources.private_bytes == Some(0);
            let spilled = resources.spill_bytes.filter(|&bytes| bytes > 0 && !stays_on_chip)?;
            let severity = if spilled <= FEW_BYTES { Severity::Note } else { weight };
            let beyond = resources.registers.map(|all| format!(" beyond its {all} registers"));
            let is_wide = resources.model.is_some_and(|it| it.vendor == Vendor::Intel && it.wave_size > 8);
            let message = format!(
                "kernel {} spills {} to memory{}",
                process_view.kernel(kernel),
                bytes(spilled),
                beyond.unwrap_or_default()
            );
            let options = process_view.catalog().kernels[kernel].options.as_deref().unwrap_or_default();
            let fix = match resources.required_group_size {
                _ if options.contains("-cl-nv-maxrregcount") => "Raise or remove -cl-nv-maxrregcount",
                _ if is_wide => {
                    "Keep fewer values alive at once, or require a smaller intel_reqd_sub_group_size, which leaves each work-item more registers"
                }
                Some(sizes) if work_items(&sizes) > 256 => {
                    "Require a smaller work-group size, which leaves each work-item more registers"
                }
                _ => "Keep fewer values alive at once: unroll less, use smaller tiles, or split the kernel",
            };
            Some(tally.draft(severity, message, fix))
        })
    }
}
