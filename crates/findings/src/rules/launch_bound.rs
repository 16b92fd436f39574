//! A launch takes the host a call, and the device a pause before the kernel starts. The two overlap
//! from one launch to the next, so the saving counts only what the device waited.

use super::prelude::*;

pub const SPEC: Spec = Spec {
    name: "launch-bound",
    finds: "Kernels that take less time to run than to launch",
    needs: Needs::Stretches,
    uses_times: true,
    new: on_times::<LaunchBound>,
};

const MIN_LAUNCHES: u64 = 100;
/// A call or a pause that takes longer was held up by something else, such as compiling.
const MAX_LAUNCH_NS: u64 = 200_000;

/// A CPU's driver counts waking its threads as part of the kernel, which can take this long.
const MAX_WAKING_NS: u64 = 50_000;
const MIN_BRIEF_LAUNCHES: u64 = 1000;
const FIX: &str = "Do more work in each launch: use a larger global size, move the loop into the kernel, or fuse kernels";

#[derive(Default)]
struct Launches {
    /// On a CPU, those that may have been all waking, and their time.
    brief: u64,
    brief_ns: u64,
    shorter: u64,
    running_ns: u64,
    launching_ns: u64,
}

#[derive(Default)]
struct LaunchBound(Tallies<KernelId, Launches>);

impl Rule for LaunchBound {
    fn schedule(&mut self, process_view: &Lookup, schedule: &Schedule) {
        for op in schedule.ops {
            let (Some(kernel), Some(times), Some(cost_ns)) =
                (op.command.kernel, op.times(), op.cost_ns)
            else {
                continue;
            };
            let running_ns = times.duration_ns();
            let pause_ns = cost_ns.saturating_sub(running_ns).min(MAX_LAUNCH_NS);
            let launching_ns = pause_ns.max(op.call.duration_ns().min(MAX_LAUNCH_NS));
            let (tally, launches) =
                self.0.count_with(kernel, || (Tally::of(op), Launches::default()));
            if running_ns < MAX_WAKING_NS
                && process_view.device(op.device).is_some_and(Device::is_cpu)
            {
                launches.brief += 1;
                launches.brief_ns += running_ns;
            }
            if running_ns < launching_ns {
                tally.add_cost(cost_ns);
                tally.add_saving(pause_ns);
                launches.shorter += 1;
                launches.running_ns += running_ns;
                launches.launching_ns += launching_ns;
            }
        }
    }

    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        self.0.drafts(|kernel, tally, launches| {
            let Launches { brief, brief_ns, shorter, running_ns, launching_ns } = launches;
            let name = process_view.title(kernel);
            if shorter >= MIN_LAUNCHES.max(tally.count / 2) {
                let message = format!(
                    "in {} launches, kernel {name} ran for {} on average, and took {} to launch",
                    count(shorter),
                    duration(running_ns / shorter),
                    duration(launching_ns / shorter)
                );
                let severity = process_view.weigh(tally.saving_ns?)?;
                return Some(Tally { count: shorter, ..tally }.draft(severity, message, FIX));
            }
            process_view.weigh(brief_ns / 10).filter(|_| brief >= MIN_BRIEF_LAUNCHES.max(tally.count / 2))?;
            let message = format!(
                "in {} launches, kernel {name} ran for {} on average, which on a CPU includes waking its threads",
                count(brief),
                duration(brief_ns / brief)
            );
            let tally = Tally { count: brief, saving_ns: None, cost_ns: Some(brief_ns), ..tally };
            Some(tally.draft(Severity::Note, message, FIX))
        })
    }
}
