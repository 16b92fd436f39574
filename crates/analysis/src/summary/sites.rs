//! Time by where in the program it was asked for.

use super::{ErrorSummary, Summary};
use crate::call::{Call, Known};
use crate::command::Command;
use crate::stacks::{DeviceStack, Frame, StackId};
use crate::walk::World;
use crate::{Fate, Status};
use clscope_api::Class;
use clscope_trace::Timing;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// What one line of the user's asked of one kernel or OpenCL function.
#[derive(Debug, Serialize)]
pub struct CallSite {
    pub site: Frame,
    /// The kernel, or else the OpenCL function.
    pub name: String,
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
    /// In buffers and shared memory.
    pub allocated_bytes: u64,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    count: u64,
    errors: u64,
    host_ns: u64,
    commands: u64,
    timed: u64,
    device_ns: u64,
    /// Those of the timed that were drawn for the sample, and the launches that were not.
    sampled: u64,
    sampled_ns: u64,
    passed_over: u64,
    allocated_bytes: u64,
}

impl Sums {
    fn add(&mut self, other: Self) {
        *self = Self {
            count: self.count + other.count,
            errors: self.errors + other.errors,
            host_ns: self.host_ns.saturating_add(other.host_ns),
            commands: self.commands + other.commands,
            timed: self.timed + other.timed,
            device_ns: self.device_ns.saturating_add(other.device_ns),
            sampled: self.sampled + other.sampled,
            sampled_ns: self.sampled_ns.saturating_add(other.sampled_ns),
            passed_over: self.passed_over + other.passed_over,
            allocated_bytes: self.allocated_bytes.saturating_add(other.allocated_bytes),
        };
    }

    fn total_ns(&self) -> Option<u64> {
        let (ns, count) = match self.sampled {
            0 | 1 => (self.device_ns, self.timed),
            _ => (self.sampled_ns, self.sampled),
        };
        let unseen = ns as f64 / count as f64 * self.passed_over as f64;
        (count > 0).then(|| self.device_ns.saturating_add(unseen as u64))
    }
}

/// One process's sums, by stack, function and kernel.
#[derive(Default)]
pub struct SiteTally {
    sums: FxHashMap<(StackId, usize, Option<usize>), Sums>,
    /// By stack, function, status and whether it was the command that failed.
    errors: FxHashMap<(StackId, usize, Option<Status>, bool), u64>,
}

impl SiteTally {
    #[inline(never)]
    pub fn call(&mut self, stack: StackId, call: &Call, command: Option<&Command>) {
        let Some(end_ns) = call.end_ns else { return };
        let (function, failed) = (call.raw.function(), call.failed());
        let allocates = matches!(call.known.class, Class::Create | Class::Allocate) && !failed;
        self.sums
            .entry((stack, function, command.and_then(|command| command.kernel)))
            .or_default()
            .add(Sums {
                count: 1,
                errors: failed.into(),
                host_ns: end_ns.saturating_sub(call.raw.start_ns()),
                allocated_bytes: allocates.then(|| call.word("size")).flatten().unwrap_or(0),
                ..Sums::default()
            });
        if failed {
            *self.errors.entry((stack, function, call.status(), false)).or_default() += 1;
        }
    }

    pub fn settled(&mut self, command: &Command, fate: Fate) {
        let Some(stack) = command.stack else { return };
        let ns = fate.times().map(|times| times.duration_ns());
        let sampled_ns = ns.filter(|_| command.timing == Timing::Sampled);
        self.sums.entry((stack, command.function, command.kernel)).or_default().add(Sums {
            errors: matches!(fate, Fate::Failed(_)).into(),
            commands: 1,
            timed: ns.is_some().into(),
            device_ns: ns.unwrap_or(0),
            sampled: sampled_ns.is_some().into(),
            sampled_ns: sampled_ns.unwrap_or(0),
            passed_over: (fate == Fate::NotSampled).into(),
            ..Sums::default()
        });
        if let Fate::Failed(status) = fate {
            *self.errors.entry((stack, command.function, Some(status), true)).or_default() += 1;
        }
    }

    pub fn finish(self, world: &World, functions: &[Known]) -> Sites {
        let mut sites = Sites { missing: world.stacks.missing_modules(), ..Sites::default() };
        let function_name = |function: usize| functions[function].signature.name.clone();
        for ((stack, function, kernel), sums) in self.sums {
            let Some(site) = world.stacks.site(stack) else { continue };
            let kernel = kernel.map(|kernel| world.model.catalog.kernels[kernel].name.clone());
            let name = kernel.unwrap_or_else(|| function_name(function));
            if sums.commands > 0 {
                let frames = world.stacks.frames(stack).cloned().collect();
                sites.by_stack.entry((name.clone(), frames)).or_default().add(sums);
            }
            sites.by_site.entry((site.clone(), name)).or_default().add(sums);
        }
        for ((stack, function, status, in_command), count) in self.errors {
            if let Some(site) = world.stacks.site(stack) {
                let key = ((function_name(function), status, in_command), site.clone());
                *sites.errors.entry(key).or_default() += count;
            }
        }
        sites
    }
}

type ErrorKey = (String, Option<Status>, bool);

/// Sums by name, which add up across processes.
#[derive(Default)]
pub struct Sites {
    by_site: BTreeMap<(Frame, String), Sums>,
    by_stack: BTreeMap<(String, Vec<Frame>), Sums>,
    errors: BTreeMap<(ErrorKey, Frame), u64>,
    missing: BTreeSet<String>,
}

impl Sites {
    pub fn merge(&mut self, other: Self) {
        other
            .by_site
            .into_iter()
            .for_each(|(key, sums)| self.by_site.entry(key).or_default().add(sums));
        other
            .by_stack
            .into_iter()
            .for_each(|(key, sums)| self.by_stack.entry(key).or_default().add(sums));
        other
            .errors
            .into_iter()
            .for_each(|(key, count)| *self.errors.entry(key).or_default() += count);
        self.missing.extend(other.missing);
    }

    /// Completes `summary` with all that it says of stacks.
    pub fn add_to(self, mut summary: Summary) -> Summary {
        for error in &mut summary.errors {
            let ErrorSummary { name, status, in_command, .. } = error;
            let key = (name.clone(), *status, *in_command);
            let from = self.errors.range((key.clone(), Frame::default())..);
            let sites = from.take_while(|((found, _), _)| *found == key);
            let mut sites: Vec<_> = sites.map(|((_, site), &count)| (site, count)).collect();
            sites.sort_by_key(|&(_, count)| Reverse(count));
            error.sites = sites.into_iter().map(|(site, _)| site.clone()).collect();
        }
        let site = |((site, name), sums): ((Frame, String), Sums)| CallSite {
            site,
            name,
            count: sums.count,
            errors: sums.errors,
            host_ns: sums.host_ns,
            commands: sums.commands,
            timed: sums.timed,
            total_ns: sums.total_ns(),
            estimated: sums.passed_over > 0 && sums.timed > 0,
            allocated_bytes: sums.allocated_bytes,
        };
        summary.call_sites = self.by_site.into_iter().map(site).collect();
        summary.call_sites.sort_by_key(|row| Reverse((row.total_ns, row.host_ns)));
        let stack = |((name, stack), sums): ((String, Vec<Frame>), Sums)| {
            Some(DeviceStack {
                name,
                count: sums.commands,
                timed: sums.timed,
                total_ns: sums.total_ns()?,
                stack,
            })
        };
        summary.device_stacks = self.by_stack.into_iter().filter_map(stack).collect();
        summary.device_stacks.sort_by_key(|row| Reverse(row.total_ns));
        summary.missing_modules = self.missing.into_iter().collect();
        summary
    }
}
