//! A group runs on one compute unit, and on a GPU takes whole waves of lanes.

use super::prelude::*;
use clscope_analysis::parameters::depends_on_groups;
use clscope_model::Shape;

pub const SPEC: Spec = Spec {
    name: "work-group-size",
    finds: "Work sizes that waste a device's SIMD lanes or leave its compute units empty",
    needs: Needs::Stretches,
    uses_times: true,
    new: on_times::<WorkGroupSize>,
};

/// The time of a shorter kernel is mostly that of starting it.
const MIN_KERNEL_NS: u64 = 50_000;
/// A size that uses more of the lanes or units than this is left alone.
const MAX_USE: f64 = 0.6;
/// A GPU's compute unit runs about this many waves side by side at no cost in time.
const FREE_WAVES: u64 = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Waste {
    /// Of a wave with this many lanes.
    Lanes(u64),
    /// There are only this many groups, and smaller ones would spread.
    LargeGroups(u64),
    FewItems,
    /// The driver chose the groups, and no more work-items than this divide the range.
    Indivisible(u64),
}

/// The largest group that divides `global`, if that is very small.
fn tiny_group(global: &[u64], max_group: u64) -> Option<u64> {
    const TINY: u64 = 8;
    let largest = |&size: &u64| match (TINY..=max_group.min(size)).any(|it| size.is_multiple_of(it))
    {
        true => None,
        false => (1..TINY).rev().find(|&it| size.is_multiple_of(it)),
    };
    global.iter().map(largest).product::<Option<u64>>().filter(|&items| items < TINY)
}

#[derive(Default)]
struct WorkGroupSize(Tallies<(KernelId, DeviceId, std::mem::Discriminant<Waste>), (Waste, Shape)>);

/// What a launch wastes, and the share of its time that a better size would save, if that is known.
fn judge(process_view: &Lookup, op: &Op, is_alone: bool) -> Option<(Waste, Option<f64>)> {
    let (shape, device) = (op.command.shape, process_view.device(op.device)?);
    let limits = process_view.catalog().limits_on(op.command.kernel?, op.device?);
    let (items, is_gpu) = (work_items(shape.global()), device.is_gpu());
    let units = process_view.catalog().group_units(device);
    // Each of the execution units of Intel's subslice runs a wave of its own.
    let free_waves = device.units_per_subslice.unwrap_or(0).max(FREE_WAVES);
    let wave = limits.preferred_multiple.filter(|_| is_gpu).unwrap_or(1);
    let used =
        |part: u64, whole: u64| Some(part as f64 / whole as f64).filter(|&used| used <= MAX_USE);
    if items == 0 {
        return None;
    }
    // From OpenCL C 2.0 on, the last group may be smaller than the others.
    let options = process_view.catalog().kernels[op.command.kernel?].options.as_deref();
    let may_be_uneven =
        || ["CL2", "CL3"].iter().any(|it| options.is_some_and(|all| all.contains(it)));
    if let Some(most) =
        limits.max_group.or(device.max_work_group_size).filter(|_| shape.local().is_none())
        && items > most
        && let Some(group) =
            tiny_group(shape.global(), most.min(1 << 13)).filter(|_| !may_be_uneven())
    {
        return Some((Waste::Indivisible(group), None));
    }
    if let Some(local) = shape.local() {
        let group = work_items(local).max(1);
        let groups = items.div_ceil(group);
        // How many units the work could keep busy.
        let spread = units.map(|units| {
            units.min(items / wave.saturating_mul(if is_gpu { free_waves } else { 1 }))
        });
        if let Some(used) = spread.and_then(|spread| used(groups, spread)).filter(|_| is_alone) {
            return Some((Waste::LargeGroups(groups), Some(1.0 - used)));
        }
        let lanes = limits.preferred_multiple.unwrap_or(1);
        if let Some(used) =
            used(group, group.checked_next_multiple_of(lanes)?).filter(|_| groups > 1)
        {
            // Empty lanes cost time only once the waves queue for the units. Whether a CPU has
            // lanes at all depends on what its compiler made of the kernel.
            let waves = groups.saturating_mul(group.div_ceil(lanes));
            let is_full =
                is_gpu && units.is_some_and(|units| waves / 4 >= units.saturating_mul(free_waves));
            return Some((Waste::Lanes(lanes), is_full.then_some(1.0 - used)));
        }
    }
    used(items.div_ceil(wave), units?).filter(|_| is_alone).map(|_| (Waste::FewItems, None))
}

impl Rule for WorkGroupSize {
    fn schedule(&mut self, process_view: &Lookup, schedule: &Schedule) {
        let timed = schedule
            .ops
            .iter()
            .filter_map(|op| Some((op.device?, op.times()?, op.command.kernel?, op)));
        let mut launches: Vec<_> =
            timed.filter(|launch| launch.1.duration_ns() >= MIN_KERNEL_NS).collect();
        launches.sort_by_key(|&(device, times, ..)| (device, times.start_ns));
        for launches in launches.chunk_by(|a, b| a.0 == b.0) {
            let mut busy_until = 0;
            for (index, &(device, times, kernel, op)) in launches.iter().enumerate() {
                // Other kernels may fill the units that this one leaves.
                let next_ns = launches.get(index + 1).map_or(u64::MAX, |next| next.1.start_ns);
                let slack_ns = times.duration_ns() / 8;
                let is_alone = busy_until <= times.start_ns.saturating_add(slack_ns)
                    && times.end_ns - slack_ns <= next_ns;
                busy_until = busy_until.max(times.end_ns);
                let Some((waste, share)) = judge(process_view, op, is_alone) else { continue };
                let key = (kernel, device, std::mem::discriminant(&waste));
                let (tally, _) =
                    self.0.count_with(key, || (Tally::of(op), (waste, op.command.shape)));
                tally.add_cost(times.duration_ns());
                if let Some(share) = share {
                    tally.add_saving((times.duration_ns() as f64 * share) as u64);
                }
            }
        }
    }

    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        self.0.drafts(|(kernel, device, _), tally, (waste, shape)| {
            let severity = match tally.saving_ns {
                Some(ns) => process_view.weigh(ns)?,
                None if matches!(waste, Waste::Indivisible(_)) => process_view.weigh(tally.cost_ns? / 2)?,
                None => {
                    // Groups of one or two leave a CPU's compiler nothing to vectorise either.
                    let is_gross = matches!(waste, Waste::Lanes(lanes) if work_items(shape.local()?) <= lanes / 4);
                    let weight = process_view.weigh(tally.cost_ns? / 10)?;
                    if is_gross { weight } else { Severity::Note }
                }
            };
            let (name, units) = (process_view.title(kernel), process_view.catalog().group_units(process_view.device(Some(device))?).unwrap_or(1));
            let (global, local) = (sizes(shape.global()), sizes(shape.local().unwrap_or_default()));
            let (what, fix) = match waste {
                Waste::Lanes(lanes) => (
                    format!("ran in work-groups of {local}, and the device runs {lanes} work-items at a time"),
                    format!("Use a local size that is a multiple of {lanes}"),
                ),
                Waste::LargeGroups(groups) => (
                    format!("ran as {} of {local} on a device with {units} compute units", counted(groups, "work-group", "work-groups")),
                    format!("Use smaller work-groups, so that there are at least {units}"),
                ),
                Waste::Indivisible(group) => (
                    format!("ran with a global size of {global} and no local size, and the largest work-group that divides that size has {}", counted(group, "work-item", "work-items")),
                    "Round the global size up to a multiple of 64, and let the kernel return where its id is past the end".into(),
                ),
                Waste::FewItems => (
                    format!("ran with a global size of {global}, which is too small for the device's {units} compute units"),
                    "Divide the work among more work-items, or run other kernels beside it".into(),
                ),
            };
            let source = process_view.memory.sources.of_kernel(process_view.model, kernel);
            let depends = source.map(|it| depends_on_groups(&it, process_view.kernel(kernel)));
            let (severity, fix) = match depends.filter(|_| waste != Waste::FewItems) {
                Some(false) => (severity, fix),
                Some(true) => (Severity::Note, fix + ". The kernel's code depends on its work-groups, so change it to match, or its results will be wrong"),
                None if waste == Waste::FewItems => (severity, fix),
                None => (Severity::Note, fix + ", if the kernel's code does not depend on its work-groups"),
            };
            Some(tally.draft(severity, format!("kernel {name} {what}"), fix))
        })
    }
}
