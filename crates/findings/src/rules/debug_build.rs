//! A kernel that was built without optimisation is often ten times slower. How much is not known.

use super::prelude::*;

pub const SPEC: Spec = Spec {
    name: "debug-build",
    finds: "Kernels that take much time and were built without optimisation",
    needs: Needs::Nothing,
    uses_times: true,
    new: on_times::<DebugBuild>,
};

/// The standard's option, AMD's and NVIDIA's.
const OPTIONS: [&str; 3] = ["-cl-opt-disable", "-O0", "-cl-nv-opt-level=0"];

#[derive(Default)]
struct DebugBuild(Tallies<(KernelId, DeviceId)>);

impl Rule for DebugBuild {
    fn schedule(&mut self, _: &Lookup, schedule: &Schedule) {
        self.0.count_launches(schedule);
    }

    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        let catalog = process_view.catalog();
        self.0.drafts(|(id, _), tally, ()| {
            let kernel = &catalog.kernels[id];
            let inputs = catalog.program(kernel.program?)?.inputs.iter();
            let compiled =
                inputs.filter_map(|&it| catalog.program(it)?.builds.last()?.options.as_ref());
            let mut options =
                kernel.options.iter().chain(compiled).flat_map(|it| it.split_whitespace());
            let (option, ns) = (options.find(|it| OPTIONS.contains(it))?, tally.cost_ns?);
            let name = process_view.title(id);
            let message = format!(
                "kernel {name} ran for {}, and was built without optimisation, with {option}",
                duration(ns)
            );
            Some(tally.draft(
                process_view.weigh(ns / 2)?,
                message,
                format!("Remove {option} from the build's options"),
            ))
        })
    }
}
