//! Time by where in the program it was asked for.

use super::KernelSummary;
use super::estimate::DeviceTime;
use super::tables::{Failure, merge, sorted_by};
use clscope_api::{Class, Param};
use clscope_model::call::{Call, Known};
use clscope_model::command::Command;
use clscope_model::stacks::{Frame, StackId};
use clscope_model::walk::World;
use clscope_model::{Kernel, KernelId, Outcome, Status};

use rustc_hash::FxHashMap;
use serde::Serialize;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

/// What one line of the user's asked of one kernel or OpenCL function.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CallSite {
    pub site: Frame,
    /// The kernel, or else the OpenCL function.
    pub name: String,
    /// The kernel's position in `kernels`.
    pub kernel: Option<usize>,
    /// Calls, and those of them that failed or whose command did.
    pub count: u64,
    pub errors: u64,
    /// Time inside the calls.
    pub host_ns: u64,
    /// Commands, and those of them whose times are known.
    pub commands: u64,
    pub timed: u64,
    /// Device time of the timed commands; under `--sample`, an estimate for all.
    pub total_ns: Option<u64>,
    pub estimated: bool,
    /// In buffers, images and shared memory.
    pub allocated_bytes: u64,
}

/// The commands of one name that one stack enqueued: a tip of the flame graph.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct DeviceStack {
    /// The kernel, or for another command the OpenCL function.
    pub name: String,
    pub count: u64,
    pub timed: u64,
    /// Device time. Under `--sample` it is an estimate for all the commands.
    pub total_ns: u64,
    /// Innermost first.
    pub stack: Vec<Frame>,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    count: u64,
    errors: u64,
    host_ns: u64,
    device: DeviceTime,
    allocated_bytes: u64,
}

impl Sums {
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.errors += other.errors;
        self.host_ns = self.host_ns.saturating_add(other.host_ns);
        self.device.merge(other.device);
        self.allocated_bytes = self.allocated_bytes.saturating_add(other.allocated_bytes);
    }
}

/// One process's sums, by stack, function and kernel.
#[derive(Default)]
pub struct SiteSums {
    sums: FxHashMap<(StackId, usize, Option<KernelId>), Sums>,
    /// By stack, function, status and whether it was the command that failed.
    errors: FxHashMap<(StackId, usize, Option<Status>, bool), u64>,
    /// By handle, the stack and function that created a memory object whose size is yet to come.
    awaiting_size: FxHashMap<u64, (StackId, usize)>,
}

impl SiteSums {
    #[inline(never)]
    pub fn call(&mut self, world: &World, stack: StackId, call: &Call, command: Option<&Command>) {
        let Some(host_ns) = call.duration_ns() else { return };
        let (function, failed) = (call.raw.function(), call.failed());
        let allocates = matches!(call.known.class, Class::Create | Class::Allocate) && !failed;
        self.sums
            .entry((stack, function, command.and_then(|command| command.kernel)))
            .or_default()
            .add(Sums {
                count: 1,
                errors: failed.into(),
                host_ns,
                allocated_bytes: allocates.then(|| call.word(Param::size)).flatten().unwrap_or(0),
                ..Sums::default()
            });
        if failed {
            *self.errors.entry((stack, function, call.status(), false)).or_default() += 1;
        } else if world.model.awaits_size(call) {
            self.awaiting_size.insert(call.raw.result(), (stack, function));
        }
    }

    pub fn sized(&mut self, handle: u64, allocated_bytes: u64) {
        let Some((stack, function)) = self.awaiting_size.remove(&handle) else { return };
        self.sums
            .entry((stack, function, None))
            .or_default()
            .add(Sums { allocated_bytes, ..Sums::default() });
    }

    pub fn completed(&mut self, command: &Command, outcome: Outcome) {
        let Some(stack) = command.stack else { return };
        let sums = self.sums.entry((stack, command.function, command.kernel)).or_default();
        sums.device.add(command.timing, outcome);
        if let Some(status) = outcome.error() {
            sums.errors += 1;
            *self.errors.entry((stack, command.function, Some(status), true)).or_default() += 1;
        }
    }

    pub fn finish(self, world: &World, functions: &[Known]) -> Sites {
        let mut sites = Sites { missing: world.stacks.missing_modules(), ..Sites::default() };
        let function_name = |function: usize| functions[function].signature.name.clone();
        for ((stack, function, kernel), sums) in self.sums {
            let Some(site) = world.stacks.site(stack) else { continue };
            let kernel = kernel.map(|kernel| world.model.catalog.kernels[kernel].clone());
            let name =
                kernel.as_ref().map_or_else(|| function_name(function), |it| it.name.clone());
            if sums.device.commands > 0 {
                let frames = world.stacks.frames(stack).cloned().collect();
                sites.by_stack.entry((name.clone(), frames)).or_default().add(sums);
            }
            sites.by_site.entry((site.clone(), name, kernel)).or_default().add(sums);
        }
        for ((stack, function, status, in_command), count) in self.errors {
            if let Some(site) = world.stacks.site(stack) {
                let failure = Failure { name: function_name(function), status, in_command };
                *sites.errors.entry(failure).or_default().entry(site.clone()).or_default() += count;
            }
        }
        sites
    }
}

/// Sums by name, which add up across processes.
#[derive(Default)]
pub struct Sites {
    by_site: BTreeMap<(Frame, String, Option<Kernel>), Sums>,
    by_stack: BTreeMap<(String, Vec<Frame>), Sums>,
    errors: BTreeMap<Failure, BTreeMap<Frame, u64>>,
    pub missing: BTreeSet<String>,
}

impl Sites {
    pub fn merge(&mut self, other: Self) {
        merge(&mut self.by_site, other.by_site, Sums::add);
        merge(&mut self.by_stack, other.by_stack, Sums::add);
        merge(&mut self.errors, other.errors, |sites, more| merge(sites, more, u64::add_assign));
        self.missing.extend(other.missing);
    }

    /// Where a failure came from, the most frequent first.
    pub fn of_failure(&self, failure: &Failure) -> Vec<Frame> {
        let sites = sorted_by(self.errors.get(failure).into_iter().flatten(), |&(_, &count)| count);
        sites.into_iter().map(|(site, _)| site.clone()).collect()
    }

    pub fn call_sites(&self, kernels: &[KernelSummary]) -> Vec<CallSite> {
        let positions: FxHashMap<_, _> = kernels.iter().map(|it| &it.kernel).zip(0..).collect();
        let rows = self.by_site.iter().map(|((site, name, kernel), sums)| CallSite {
            site: site.clone(),
            name: name.clone(),
            kernel: kernel.as_ref().and_then(|kernel| positions.get(kernel).copied()),
            count: sums.count,
            errors: sums.errors,
            host_ns: sums.host_ns,
            commands: sums.device.commands,
            timed: sums.device.timed(),
            total_ns: sums.device.total_ns(),
            estimated: sums.device.is_estimated(),
            allocated_bytes: sums.allocated_bytes,
        });
        sorted_by(rows, |row| (row.total_ns, row.host_ns))
    }

    pub fn into_device_stacks(self) -> Vec<DeviceStack> {
        let rows = self.by_stack.into_iter().filter_map(|((name, stack), Sums { device, .. })| {
            let total_ns = device.total_ns()?;
            Some(DeviceStack {
                name,
                count: device.commands,
                timed: device.timed(),
                total_ns,
                stack,
            })
        });
        sorted_by(rows, |row| row.total_ns)
    }
}
