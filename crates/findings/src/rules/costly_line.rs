//! The costliest problems that `explain` has measured on the lines of kernels.

use super::prelude::*;
use crate::KernelSource;
use clscope_analysis::explain::identity::Identity;
use clscope_analysis::explain::{Kernel, Leading, Stored};

pub const SPEC: Spec = Spec {
    name: "costly-line",
    finds: "Lines of a kernel that waste its time, once `explain` has measured it",
    needs: Needs::Nothing,
    uses_times: true,
    new: on_times::<CostlyLine>,
};

const PER_KERNEL: usize = 3;
/// A problem must have this share of its kernel's time, and the other of all kernels' time.
const LEAST_OF_KERNEL: f64 = 0.05;
const LEAST_OF_ALL: f64 = 0.01;

/// Every kernel's launches, by kernel and device.
#[derive(Default)]
struct CostlyLine(Tallies<(KernelId, DeviceId)>);

impl Rule for CostlyLine {
    fn schedule(&mut self, _: &Lookup, schedule: &Schedule) {
        self.0.count_launches(schedule);
    }

    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        let (stored, catalog) = (Stored::of(process_view.resolver.trace), process_view.catalog());
        // A program may create one kernel many times.
        let (mut by_profile, mut all_ns) = (FxHashMap::<usize, Tally>::default(), 0u64);
        for ((kernel, device), tally) in
            self.0.into_tallies().filter(|_| !stored.profiles.is_empty())
        {
            let (identity, ns) =
                (Identity::from(&catalog.kernels[kernel]), tally.cost_ns.unwrap_or(0));
            let device = catalog.devices[device].name.as_deref().map(str::trim);
            let mut profiles = stored.profiles.iter().map(|(_, it)| it);
            all_ns = all_ns.saturating_add(ns);
            if let Some(at) =
                profiles.position(|it| it.kernel == identity && Some(it.device.trim()) == device)
            {
                by_profile.entry(at).and_modify(|sum| sum.absorb(tally)).or_insert(tally);
            }
        }
        let drafts = |(at, tally): (usize, Tally)| {
            drafts(&Kernel::of(&stored.profiles[at].1), tally, all_ns, process_view)
        };
        by_profile.into_iter().flat_map(drafts).collect()
    }
}

fn drafts(kernel: &Kernel, tally: Tally, all_ns: u64, process_view: &ProcessView) -> Vec<Draft> {
    let time_of = |share| kernel.saving_ns(share, tally.count, tally.cost_ns.unwrap_or(0));
    let mut problems = kernel.leading_problems();
    problems.retain(|it| {
        it.max_gain >= LEAST_OF_KERNEL
            && time_of(it.max_gain) as f64 >= LEAST_OF_ALL * all_ns as f64
    });
    let drafts = problems.into_iter().take(PER_KERNEL).map(|leading| {
        let (Leading { line, problem, .. }, most_ns) = (leading, time_of(leading.max_gain));
        let message = format!(
            "kernel {} has {} on {}. {}. Fixing that saves at most {}",
            kernel.name,
            problem.kind.title(),
            leading.place(),
            problem.message,
            duration(most_ns)
        );
        let severity = process_view.weigh(most_ns).unwrap_or(Severity::Note);
        Draft {
            detail: Some(line.text.trim().into()),
            kernel_source: Some(KernelSource { file: line.file.clone(), line: line.line }),
            ..Tally { cost_ns: Some(most_ns), ..tally }.draft(severity, message, problem.fix)
        }
    });
    drafts.collect()
}
