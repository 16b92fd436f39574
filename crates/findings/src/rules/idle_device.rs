//! Each gap between two commands of a device is shared out among its causes: up to the call that
//! enqueued the next command by what the host did, and from there by what that command waited for.

use super::prelude::*;
use crate::Cited;
use crate::schedule::{Activity, Release};
use clscope_analysis::host::{self, Activities};
use clscope_model::{Outcome, Times};
use std::collections::BTreeMap;
use std::ops::Range;

pub const SPEC: Spec = Spec {
    name: "idle-device",
    finds: "Times when a device is idle, grouped by cause",
    needs: Needs::Stretches,
    uses_times: true,
    new: on_times::<IdleDevice>,
};

/// Shorter gaps are the price of launches and waits, which other rules look at.
const MIN_GAP_NS: u64 = 200_000;
/// A device is idle for a millisecond or two in any program.
const MIN_TOTAL_NS: u64 = 5_000_000;
/// How far a device's stamp may be from the host's clock.
const CLOCK_ERROR_NS: u64 = 50_000;
/// How many calls after a command are searched for the one that flushed it.
const MAX_UNFLUSHED: usize = 1024;
/// How many calls that end after a gap are searched for one that began in it.
const OVERLAPPING: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cause {
    OwnCode,
    Compiling,
    Calls,
    Transfer,
    UserEvent,
    MissingFlush,
    OtherWork,
    Driver,
}

#[derive(Default)]
struct DeviceState {
    busy_until: Option<u64>,
    /// The end of the last gap.
    busy_from: u64,
    has_run_kernel: bool,
    /// Transfers since the last kernel with no kernel beside them: the first's start, and their time.
    transfers: Option<(u64, u64)>,
    /// A command whose times are unknown may have run from this moment on.
    unknown_from: Option<u64>,
}

#[derive(Default)]
struct IdleDevice {
    devices: BTreeMap<DeviceId, DeviceState>,
    /// A tally cites its longest gap, whose length it keeps, with the samples of all its gaps.
    gaps: Tallies<(DeviceId, Cause, Option<Place>), (u64, Activities)>,
}

/// How long the host waited for commands during `busy`. That is the most work that it could do instead.
fn waited_ns(schedule: &Schedule, busy: Range<u64>) -> u64 {
    let first = schedule.spans.partition_point(|span| span.call.end_ns <= busy.start);
    let last = schedule.spans.partition_point(|span| span.call.end_ns <= busy.end);
    let spans = schedule.spans[first..].iter().take(last.saturating_sub(first) + OVERLAPPING);
    let waits =
        spans.filter(|it| matches!(it.activity, Activity::Waiting | Activity::Transferring));
    let within = waits
        .map(|it| it.call.end_ns.min(busy.end).saturating_sub(it.call.start_ns.max(busy.start)));
    within.sum::<u64>().min(busy.end.saturating_sub(busy.start))
}

/// What the host did during `gap`, which ends where it enqueues `next`.
fn host_causes(schedule: &Schedule, gap: Range<u64>, next: &Op, mut add: impl FnMut(Cause, u64)) {
    let first = schedule.spans.partition_point(|span| span.call.end_ns <= gap.start);
    let last = schedule.spans.partition_point(|span| span.call.end_ns <= gap.end);
    let (mut now_ns, mut own_ns) = (gap.start, 0);
    for span in schedule.spans[first..].iter().take(last - first + OVERLAPPING) {
        let cause = match span.activity {
            Activity::Compiling => Cause::Compiling,
            _ if span.call.tid != next.call.tid && !span.awaited.is_empty() => continue,
            Activity::Waiting | Activity::Transferring => {
                let mut awaited = span.awaited.iter().filter_map(|&id| schedule.op(id));
                let is_elsewhere = awaited.any(|op| op.device != next.device);
                if is_elsewhere { Cause::OtherWork } else { Cause::Calls }
            }
            Activity::Flushing | Activity::Other => Cause::Calls,
        };
        let (start_ns, end_ns) = (span.call.start_ns.max(now_ns), span.call.end_ns.min(gap.end));
        if start_ns < end_ns {
            own_ns += start_ns - now_ns;
            add(cause, end_ns - start_ns);
            now_ns = end_ns;
        }
    }
    own_ns += gap.end - now_ns;
    add(Cause::Calls, own_ns.min(next.brief_ns));
    add(Cause::OwnCode, own_ns.saturating_sub(next.brief_ns));
}

/// What `next`, which was enqueued by `from_ns`, waited for from then on.
fn queue_causes(
    schedule: &Schedule,
    from_ns: u64,
    next: &Op,
    times: Times,
    mut add: impl FnMut(Cause, u64),
) {
    let Some((ready_ns, release)) = next.ready else { return };
    let ready_ns = ready_ns.clamp(from_ns, times.start_ns);
    // A marker passes on what it waited for.
    let mut source = release;
    for _ in 0..OVERLAPPING {
        let Release::Command(id) = source else { break };
        let Some(marker) = schedule.op(id).filter(|op| !op.command.is_work()) else { break };
        source = marker.ready.map_or(Release::Earlier, |ready| ready.1);
    }
    match source {
        Release::UserEvent => add(Cause::UserEvent, ready_ns - from_ns),
        Release::Command(_) => add(Cause::OtherWork, ready_ns - from_ns),
        Release::Call | Release::Earlier => add(Cause::Driver, ready_ns - from_ns),
    }
    let later = &schedule.spans
        [schedule.spans.partition_point(|span| span.call.end_ns < next.call.end_ns)..];
    let flushes = |activity| {
        matches!(activity, Activity::Waiting | Activity::Transferring | Activity::Flushing)
    };
    let flush = later.iter().take(MAX_UNFLUSHED).find(|span| flushes(span.activity));
    let held_until = flush.map(|flush| flush.call.start_ns).filter(|&ns| {
        ns > ready_ns.saturating_add(MIN_GAP_NS)
            && times.submit_ns.saturating_add(CLOCK_ERROR_NS) >= ns
    });
    let free_ns = held_until.unwrap_or(ready_ns).min(times.start_ns);
    add(Cause::MissingFlush, free_ns - ready_ns);
    let compile_ns = times.compile_ns.min(times.start_ns - free_ns);
    add(Cause::Compiling, compile_ns);
    add(Cause::Driver, times.start_ns - free_ns - compile_ns);
}

impl IdleDevice {
    fn add(
        &mut self,
        device: DeviceId,
        cause: Cause,
        ns: u64,
        gap: Range<u64>,
        next: &Op,
    ) -> (&mut Tally, &mut Activities) {
        let place = next.call.place.filter(|_| cause != Cause::Driver);
        let first = Site { start_ns: gap.start, end_ns: gap.end, ..next.call };
        let (tally, (longest_ns, activities)) =
            self.gaps.count_with((device, cause, place), Default::default);
        if ns > *longest_ns {
            (tally.first, tally.kernel, *longest_ns) = (first, next.command.kernel, ns);
        }
        tally.add_cost(ns);
        (tally, activities)
    }

    fn gap(
        &mut self,
        (lookup, schedule): (&Lookup, &Schedule),
        device: DeviceId,
        busy: Range<u64>,
        next: &Op,
        times: Times,
    ) {
        let from_ns = busy.end;
        let mut causes = Vec::<(Cause, u64)>::new();
        let mut add = |cause, ns| match causes.iter_mut().find(|known| known.0 == cause) {
            Some(known) => known.1 += ns,
            None => causes.push((cause, ns)),
        };
        let enqueued_ns = next.call.start_ns.clamp(from_ns, times.start_ns);
        host_causes(schedule, from_ns..enqueued_ns, next, &mut add);
        queue_causes(schedule, enqueued_ns, next, times, &mut add);
        for (cause, ns) in causes.into_iter().filter(|cause| cause.1 >= MIN_GAP_NS / 2) {
            let (tally, activities) = self.add(device, cause, ns, from_ns..times.start_ns, next);
            match cause {
                Cause::OwnCode => {
                    tally.add_saving(ns.min(waited_ns(schedule, busy.clone())));
                    activities.add(lookup.samples_during(from_ns..enqueued_ns));
                }
                Cause::MissingFlush => tally.add_saving(ns.min(times.duration_ns())),
                _ => {}
            }
        }
    }

    fn sweep(
        &mut self,
        (lookup, schedule): (&Lookup, &Schedule),
        device: DeviceId,
        state: &mut DeviceState,
        ops: &[(Times, &Op)],
    ) {
        let known_until = state.unknown_from.unwrap_or(u64::MAX);
        for &(times, op) in ops.iter().take_while(|(times, _)| times.start_ns <= known_until) {
            if state.busy_until.is_none() {
                state.busy_from = times.start_ns;
            }
            let busy_until =
                state.busy_until.unwrap_or(times.start_ns).max(schedule.hidden_until_ns);
            if times.start_ns.saturating_sub(busy_until) >= MIN_GAP_NS
                && times.start_ns <= schedule.horizon_ns
            {
                let busy_from = std::mem::replace(&mut state.busy_from, times.start_ns);
                self.gap((lookup, schedule), device, busy_from..busy_until, op, times);
            }
            if op.command.work.computes() {
                if let Some((from_ns, ns @ MIN_GAP_NS..)) = state.transfers.take() {
                    // A transfer may go on beside this kernel.
                    let alone_ns = ns.saturating_sub(busy_until.saturating_sub(times.start_ns));
                    self.add(device, Cause::Transfer, alone_ns, from_ns..times.start_ns, op);
                }
                state.has_run_kernel = true;
            } else if state.has_run_kernel {
                let alone_ns = times.end_ns.saturating_sub(times.start_ns.max(busy_until));
                state.transfers.get_or_insert((times.start_ns, 0)).1 += alone_ns;
            }
            state.busy_until = Some(busy_until.max(times.end_ns));
        }
    }
}

impl Rule for IdleDevice {
    fn schedule(&mut self, lookup: &Lookup, schedule: &Schedule) {
        if schedule.resumes {
            self.devices.values_mut().for_each(|state| *state = DeviceState::default());
        }
        let mut by_device = BTreeMap::<DeviceId, Vec<_>>::new();
        for op in schedule.ops.iter().filter(|op| op.command.is_work()) {
            let Some(device) = op.device else { continue };
            match op.times() {
                Some(times) => by_device.entry(device).or_default().push((times, op)),
                None if matches!(op.outcome, Some(Outcome::Failed(_))) => {}
                None => {
                    let state = self.devices.entry(device).or_default();
                    state.unknown_from.get_or_insert(op.call.start_ns);
                }
            }
        }
        for (device, mut ops) in by_device {
            ops.sort_by_key(|(times, _)| times.start_ns);
            let mut state = self.devices.remove(&device).unwrap_or_default();
            self.sweep((lookup, schedule), device, &mut state, &ops);
            self.devices.insert(device, state);
        }
    }

    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        let is_alone = self.devices.len() == 1;
        self.gaps.drafts(|(device, cause, _), mut tally, (longest_ns, activities)| {
            let idle_ns = tally
                .cost_ns
                .filter(|&ns| ns >= MIN_TOTAL_NS && ns >= process_view.wall_ns / 50)?;
            let (reason, fix, gravest) = explain(cause);
            // Another device may have been setting the pace.
            let worth = match tally.saving_ns.filter(|_| cause == Cause::OwnCode) {
                Some(ns) => process_view.weigh(ns).unwrap_or(Severity::Note),
                None => process_view.weigh(idle_ns)?,
            };
            let fix = if cause == Cause::OwnCode
                && worth == Severity::Note
                && tally.saving_ns < Some(idle_ns / 4)
            {
                FASTER
            } else {
                fix
            };
            let activities =
                process_view.samples.map(|it| activities.finish(&it.file)).unwrap_or_default();
            let (leading, detail) = describe(&activities);
            tally.saving_ns =
                tally.saving_ns.filter(|&ns| is_alone && process_view.weigh(ns).is_some());
            tally.object = process_view.catalog().devices[device].id;
            let state = if cause == Cause::Transfer { "ran no kernel" } else { "was idle" };
            let gaps = match tally.count {
                1 => String::new(),
                gaps => format!(" in {} gaps of up to {}", count(gaps), duration(longest_ns)),
            };
            let message = format!(
                "{} {state} for {}{gaps} {reason}{leading}",
                tally.object_name(),
                duration(idle_ns)
            );
            let draft = tally.draft(worth.min(gravest), message, fix);
            Some(Draft { cited_as: Cited::LongestGap, detail, ..draft })
        })
    }
}

const FASTER: &str = "Make that host code faster. Overlapping it with the device's work would gain little, because the device has too little work";

/// The end of the message, and a line for each activity that matters.
fn describe(activities: &[host::Activity]) -> (String, Option<String>) {
    let Some(first) = activities.first() else { return Default::default() };
    let all_ns: u64 = activities.iter().map(|it| it.wall_ns).sum();
    let percent = |it: &host::Activity| it.wall_ns as f64 * 100.0 / all_ns as f64;
    let lines = activities.iter().take(5).filter(|it| percent(it) >= 5.0);
    let lines: Vec<_> = lines.map(|it| format!("{:3.0}% {}", percent(it), it.phrase())).collect();
    let leading = format!(", {:.0}% of it {}", percent(first), first.phrase());
    (leading, (lines.len() > 1).then(|| lines.join("\n")))
}

/// The reason, the fix, and the gravest that it can be: some causes are seldom the program's fault.
fn explain(cause: Cause) -> (&'static str, &'static str, Severity) {
    use Severity::{Note, Warning};
    match cause {
        Cause::OwnCode => (
            "while the program ran its own code",
            "Do that work while the device runs: enqueue first, and wait only where the result is needed",
            Warning,
        ),
        Cause::Compiling => (
            "while kernels were being compiled",
            "Build the programs earlier on another thread, or cache their binaries between runs",
            Note,
        ),
        Cause::UserEvent => (
            "while its next command waited for a user event",
            "Set the event sooner, or enqueue other work that does not wait for it",
            Warning,
        ),
        Cause::MissingFlush => (
            "while the driver held commands back because the queue was not flushed",
            "Call clFlush after enqueueing, before the host starts other work",
            Warning,
        ),
        Cause::Transfer => (
            "while it transferred data between kernels",
            "Keep the data on the device, or transfer on a second queue while kernels run",
            Note,
        ),
        Cause::Calls => (
            "while the program was in other OpenCL calls, or returning from waits",
            "Create objects once, before the work starts, and enqueue the next command before waiting",
            Note,
        ),
        Cause::OtherWork => (
            "while it waited for another device",
            "Share the work more evenly, or give this device work that does not depend on the other device",
            Note,
        ),
        Cause::Driver => (
            "while the driver prepared commands that were ready to run",
            "Use few different work-group sizes, and launch each kernel once in advance. Some drivers compile a kernel at its first launch",
            Note,
        ),
    }
}
