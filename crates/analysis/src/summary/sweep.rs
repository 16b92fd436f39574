//! A sweep through time over commands and blocked calls. It finds how busy each device was, and
//! what a blocked thread was really waiting for: a read is not blamed for the kernels before it.

use super::HostTime;
use clscope_api::Work;
use clscope_model::{Catalog, Device, DeviceId, Outcome};
use serde::Serialize;
use std::ops::Range;

const BATCH: usize = 1 << 14;
/// A command that never finishes would hold up the sweep. Past this many changes it goes on, and
/// counts what arrives later only from where it has got to.
const MAX_HELD: usize = 1 << 21;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blocked {
    Transferring,
    Waiting,
    Submitting,
}

#[derive(Clone, Copy)]
enum Load {
    Kernel,
    Transfer,
}

#[derive(Clone, Copy)]
enum Change {
    Block(Blocked),
    Unblock,
    Drained,
    /// The driver begins or ends compiling for a launch.
    Compile(bool),
    /// A command whose times are unknown was enqueued.
    Untimed(Load),
    Enqueue(Load),
    Start(Load, Option<u32>),
    End(Load, Option<u32>),
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Busy {
    /// Kernels and commands that move data, and how many of them were timed.
    pub commands: u64,
    pub timed: u64,
    /// The time in which a timed one ran.
    pub busy_ns: Option<u64>,
    /// The longest gap between two of them, where all were timed.
    pub longest_idle_ns: Option<u64>,
    pub longest_idle_start_ns: Option<u64>,
}

#[derive(Default)]
struct DeviceState {
    busy: Busy,
    running: u32,
    since_ns: Option<u64>,
    /// A command ran at a time that we don't know.
    has_untimed: bool,
}

/// A time, and below it two bits that order the changes of one nanosecond.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Moment(u64);

/// Where one command ends as the next starts, the gap between them is seen.
#[derive(Clone, Copy)]
enum Turn {
    End,
    Host,
    Start,
    EndAtStart,
}

impl Moment {
    fn new(ns: u64, turn: Turn) -> Self {
        Self(ns.min(u64::MAX >> 3) << 2 | turn as u64)
    }

    fn ns(self) -> u64 {
        self.0 >> 2
    }
}

#[derive(Default)]
pub struct Sweep {
    /// Those that a sweep has left, and then the host's.
    changes: Vec<(Moment, Change)>,
    /// Enqueues, starts and ends. Apart, each list is nearly in order, so that sorting is merging.
    commands: [Vec<(Moment, Change)>; 3],
    sweep_at: usize,
    now_ns: u64,
    blocked: Option<Blocked>,
    /// By [`Load`].
    queued: [u32; 2],
    running: [u32; 2],
    untimed: [bool; 2],
    compiling: u32,
    devices: Vec<DeviceState>,
    time: HostTime,
}

impl Sweep {
    #[inline(never)]
    pub fn block(&mut self, span: Range<u64>, how: Blocked) {
        self.on_host(span.start, Change::Block(how));
        self.on_host(span.end, Change::Unblock);
    }

    fn on_host(&mut self, ns: u64, change: Change) {
        self.changes.push((Moment::new(ns, Turn::Host), change));
    }

    /// A command that is not `counted` keeps the device busy, but is not among its commands.
    #[inline]
    pub fn add(
        &mut self,
        work: Work,
        enqueued_ns: u64,
        outcome: Outcome,
        device: Option<DeviceId>,
        counted: bool,
    ) {
        let load = match work {
            work if work.computes() => Load::Kernel,
            work if work.moves_data() => Load::Transfer,
            _ => return,
        };
        if let Some(DeviceId(index)) = device {
            if self.devices.len() <= index {
                self.devices.resize_with(index + 1, DeviceState::default);
            }
            let state = &mut self.devices[index];
            state.busy.commands += u64::from(counted);
            state.busy.timed += u64::from(counted && outcome.times().is_some());
            state.has_untimed |= matches!(
                outcome,
                Outcome::NoTrueTimes | Outcome::NotSampled | Outcome::NotTimeable
            );
        }
        let device = device.map(|device| device.0 as u32);
        match outcome {
            Outcome::Timed(times) => {
                if times.compile_ns > 0 {
                    self.on_host(times.compiling().start, Change::Compile(true));
                    self.on_host(times.start_ns, Change::Compile(false));
                }
                let [enqueues, starts, ends] = &mut self.commands;
                let start = Moment::new(times.start_ns, Turn::Start);
                let end = Moment::new(times.end_ns, Turn::End);
                let end = end.max(Moment::new(times.start_ns, Turn::EndAtStart));
                enqueues.push((Moment::new(enqueued_ns, Turn::Host), Change::Enqueue(load)));
                starts.push((start, Change::Start(load, device)));
                ends.push((end, Change::End(load, device)));
            }
            Outcome::Failed(_) => {}
            _ => self.on_host(enqueued_ns, Change::Untimed(load)),
        }
    }

    #[inline]
    pub fn is_due(&self) -> bool {
        self.changes.len() + 3 * self.commands[0].len() >= self.sweep_at + BATCH
    }

    /// Sweeps up to `until_ns`, before which nothing more will be added.
    pub fn advance_to(&mut self, until_ns: u64) {
        let mut changes = std::mem::take(&mut self.changes);
        self.commands.iter_mut().for_each(|list| changes.append(list));
        // The sort is stable, so the host's changes keep their order.
        changes.sort_by_key(|change| change.0);
        let due = changes.partition_point(|change| change.0.ns() < until_ns);
        let due = if changes.len() > MAX_HELD { due.max(changes.len() / 2) } else { due };
        for (moment, change) in changes.drain(..due) {
            self.advance(moment.ns());
            self.apply(change);
        }
        self.sweep_at = changes.len() * 3 / 2;
        self.changes = changes;
    }

    fn advance(&mut self, ns: u64) {
        let elapsed = ns.saturating_sub(self.now_ns);
        self.now_ns += elapsed;
        let Some(blocked) = self.blocked else { return };
        let [kernel_runs, transfer_runs] = self.running.map(|count| count > 0);
        let [kernel_queued, transfer_queued] = self.queued.map(|count| count > 0);
        let time = &mut self.time;
        *match blocked {
            Blocked::Transferring if transfer_runs => &mut time.transferring_ns,
            _ if kernel_runs => &mut time.waiting_for_kernels_ns,
            _ if self.compiling > 0 => &mut time.compiling_ns,
            Blocked::Submitting => &mut time.other_calls_ns,
            _ if transfer_runs => &mut time.transferring_ns,
            _ if kernel_queued => &mut time.waiting_for_kernels_ns,
            _ if self.untimed == [true, true] => &mut time.waiting_unknown_ns,
            _ if self.untimed[Load::Kernel as usize] => &mut time.waiting_for_kernels_ns,
            Blocked::Transferring => &mut time.transferring_ns,
            _ if transfer_queued || self.untimed[Load::Transfer as usize] => {
                &mut time.transferring_ns
            }
            _ => &mut time.other_calls_ns,
        } += elapsed;
    }

    fn apply(&mut self, change: Change) {
        let now_ns = self.now_ns;
        match change {
            Change::Block(how) => self.blocked = Some(how),
            Change::Unblock => self.blocked = None,
            Change::Compile(true) => self.compiling += 1,
            Change::Compile(false) => self.compiling = self.compiling.saturating_sub(1),
            Change::Drained => self.untimed = [false; 2],
            Change::Untimed(load) => self.untimed[load as usize] = true,
            Change::Enqueue(load) => self.queued[load as usize] += 1,
            Change::Start(load, device) => {
                self.queued[load as usize] -= 1;
                self.running[load as usize] += 1;
                device.into_iter().for_each(|index| self.devices[index as usize].start(now_ns));
            }
            Change::End(load, device) => {
                self.running[load as usize] -= 1;
                device.into_iter().for_each(|index| self.devices[index as usize].end(now_ns));
            }
        }
    }

    /// A wait has returned, so the untimed commands before it are taken to have finished.
    pub fn drained(&mut self, ns: u64) {
        self.on_host(ns, Change::Drained);
    }

    /// The blocked time by its cause, and each device's use by its position in the catalog.
    /// `narrowed` says that commands may have run unrecorded.
    pub fn finish(mut self, narrowed: bool) -> (HostTime, Vec<Busy>) {
        self.advance_to(u64::MAX);
        let busy = |state: DeviceState| match state.has_untimed || narrowed {
            true => Busy { longest_idle_ns: None, longest_idle_start_ns: None, ..state.busy },
            false => state.busy,
        };
        (self.time, self.devices.into_iter().map(busy).collect())
    }
}

impl DeviceState {
    fn start(&mut self, now_ns: u64) {
        self.running += 1;
        if self.running == 1
            && let Some(idle_since) = self.since_ns.replace(now_ns)
            && Some(now_ns - idle_since) > self.busy.longest_idle_ns
        {
            self.busy.longest_idle_ns = Some(now_ns - idle_since);
            self.busy.longest_idle_start_ns = Some(idle_since);
        }
    }

    fn end(&mut self, now_ns: u64) {
        self.running -= 1;
        if self.running == 0
            && let Some(busy_since) = self.since_ns.replace(now_ns)
        {
            *self.busy.busy_ns.get_or_insert(0) += now_ns - busy_since;
        }
    }
}

/// The devices that had commands, each after the devices that it is a part of.
pub fn in_family_order(catalog: &Catalog, busy: &[Busy]) -> Vec<(Device, Busy)> {
    /// Also ends a cycle in a damaged trace.
    const MAX_GENERATIONS: usize = 8;
    let parent = |&device: &DeviceId| catalog.parent_of(device);
    let mut lineages = std::collections::BTreeSet::new();
    for (index, _) in
        busy.iter().enumerate().filter(|(_, busy)| busy.commands > 0 || busy.busy_ns > Some(0))
    {
        let mut lineage: Vec<_> =
            std::iter::successors(Some(DeviceId(index)), parent).take(MAX_GENERATIONS).collect();
        lineage.reverse();
        lineages.extend((1..=lineage.len()).map(|len| lineage[..len].to_vec()));
    }
    let rows = lineages.iter().filter_map(|lineage| lineage.last());
    rows.map(|&index| {
        (catalog.devices[index].clone(), busy.get(index.0).copied().unwrap_or_default())
    })
    .collect()
}
