//! A launch takes the host a call, and the device a pause before the kernel starts. The two overlap
//! from one launch to the next, so the saving counts only what the device waited.

use super::prelude::*;

pub const SPEC: Spec = Spec {
    name: "launch-bound",
    finds: "Kernels that are shorter than their launch",
    needs: Needs::Stretches,
    uses_times: true,
    new: boxed::<LaunchBound>,
};

const MIN_LAUNCHES: u64 = 100;
/// A call or a pause that takes longer was held up by something else, such as compiling.
const MAX_LAUNCH_NS: u64 = 200_000;

#[derive(Default)]
struct Launches {
    shorter: u64,
    running_ns: u64,
    launching_ns: u64,
}

#[derive(Default)]
struct LaunchBound(Tallies<usize, Launches>);

impl Rule for LaunchBound {
    fn schedule(&mut self, _: &Scene, schedule: &Schedule) {
        for op in schedule.ops {
            let (Some(kernel), Some(times), Some(cost_ns)) =
                (op.command.kernel, op.times(), op.cost_ns)
            else {
                continue;
            };
            let running_ns = times.duration_ns();
            let pause_ns = cost_ns.saturating_sub(running_ns).min(MAX_LAUNCH_NS);
            let launching_ns = pause_ns.max(op.call.duration_ns().min(MAX_LAUNCH_NS));
            let (tally, launches) = self.0.count(kernel, || (Tally::of(op), Launches::default()));
            if running_ns < launching_ns {
                tally.add_cost(cost_ns);
                tally.add_saving(pause_ns);
                launches.shorter += 1;
                launches.running_ns += running_ns;
                launches.launching_ns += launching_ns;
            }
        }
    }

    fn finish(self: Box<Self>, scene: &Scene) -> Vec<Draft> {
        self.0.drafts(|kernel, mut tally, Launches { shorter, running_ns, launching_ns }| {
            let is_bound = shorter >= MIN_LAUNCHES.max(tally.count / 2);
            let severity = scene.weigh(tally.saving_ns?).filter(|_| is_bound)?;
            tally.count = shorter;
            let message = format!(
                "in {} launches, kernel {} ran for {} on average, and took {} to launch",
                count(shorter),
                scene.kernel(kernel),
                duration(running_ns / shorter),
                duration(launching_ns / shorter)
            );
            let fix =
                "Do more in a launch: a larger range, the loop inside the kernel, or kernels fused";
            Some(tally.draft(severity, message, fix))
        })
    }
}
