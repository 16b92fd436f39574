//! Every launch with what its kernel uses, for the tables that have a line for each.

use super::{ProcessRow, ThreadIds};
use crate::resources::{Estimate, Request, Resolver, Resources};
use crate::summary::Summary;
use clscope_api::work_items;
use clscope_model::call::Call;
use clscope_model::command::Command;
use clscope_model::walk::{Observer, World};
use clscope_model::{Device, DeviceId, Error, Kernel, KernelId, Outcome, Shape, Trace};
use clscope_trace::read::Note;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// What the launches of one kernel, with the same sizes and local arguments, have in common.
pub struct LaunchKind {
    pub kernel: String,
    /// Tells kernels of one name apart. It counts from 1.
    pub kernel_number: usize,
    pub device: Device,
    pub shape: Shape,
    pub resources: Rc<Resources>,
    pub group_size: Option<u64>,
    pub local_bytes: Option<u64>,
    /// Only where the group's size is known: never "at best".
    pub estimate: Option<Estimate>,
}

impl LaunchKind {
    pub fn work_items(&self) -> u64 {
        work_items(self.shape.global())
    }

    /// The product of the device's largest sizes in each dimension.
    pub fn max_work_items(&self) -> Option<u64> {
        let sizes = &self.device.max_work_item_sizes;
        (!sizes.is_empty()).then(|| work_items(sizes))
    }
}

pub struct Launch {
    pub kind: Rc<LaunchKind>,
    pub pid: u32,
    /// As [`ThreadIds`] gives it.
    pub thread: u64,
    /// When its call began, and that call's place among its thread's, from 1.
    pub call_ns: u64,
    pub call_index: u64,
    pub duration_ns: Option<u64>,
}

/// In the order of their calls, process by process.
pub fn launches(trace: &Trace, summary: &Summary) -> Result<Vec<Launch>, Error> {
    let mut all = All {
        resolver: Resolver::new(trace),
        kernel_numbers: FxHashMap::default(),
        threads: ThreadIds::default(),
        launches: Vec::new(),
    };
    for row in super::processes(summary) {
        let process = trace.process(&row.summary.log)?;
        let (resources, kinds, calls, running) = Default::default();
        let mut lister = Lister { all: &mut all, process: &row, resources, kinds, calls, running };
        process.walk(&mut lister);
    }
    Ok(all.launches)
}

struct All<'a> {
    resolver: Resolver<'a>,
    kernel_numbers: FxHashMap<Kernel, usize>,
    threads: ThreadIds,
    launches: Vec<Launch>,
}

type OnDevice = (KernelId, DeviceId);

struct Lister<'a, 't> {
    all: &'a mut All<'t>,
    process: &'a ProcessRow<'a>,
    resources: FxHashMap<OnDevice, Rc<Resources>>,
    kinds: FxHashMap<(OnDevice, Shape, Request), Rc<LaunchKind>>,
    /// By thread, its calls so far.
    calls: FxHashMap<u32, u64>,
    /// By the command's number, its position among all launches.
    running: FxHashMap<u64, usize>,
}

impl Lister<'_, '_> {
    fn kind(&mut self, world: &World, command: &Command) -> Option<Rc<LaunchKind>> {
        let (catalog, shape) = (&world.model.catalog, command.shape);
        let on @ (kernel, device) = command.kernel.zip(command.device(&world.model))?;
        let request = Request::new(&shape, command.local_arguments);
        let kind = self.kinds.entry((on, shape, request)).or_insert_with(|| {
            let resolve = || Rc::new(self.all.resolver.of(catalog, kernel, device));
            let resources = self.resources.entry(on).or_insert_with(resolve).clone();
            let (kernel, numbers) = (&catalog.kernels[kernel], &mut self.all.kernel_numbers);
            let (next, group_size) = (numbers.len() + 1, resources.group_size(request));
            Rc::new(LaunchKind {
                kernel: kernel.name.clone(),
                kernel_number: *numbers.entry(kernel.clone()).or_insert(next),
                device: catalog.devices[device].clone(),
                shape,
                group_size,
                local_bytes: resources.group_local_bytes(request),
                estimate: group_size.and_then(|_| resources.estimate(request)),
                resources,
            })
        });
        Some(kind.clone())
    }
}

impl Observer for Lister<'_, '_> {
    fn leave(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        let thread = self.all.threads.of(self.process, call.raw.tid);
        let call_index = *self.calls.entry(call.raw.tid).and_modify(|n| *n += 1).or_insert(1);
        if let Some(command) = command
            && let Some(kind) = self.kind(world, command)
        {
            let (pid, call_ns) = (self.process.summary.pid, call.raw.start_ns());
            let launch = Launch { kind, pid, thread, call_ns, call_index, duration_ns: None };
            self.running.insert(command.number, self.all.launches.len());
            self.all.launches.push(launch);
        }
    }

    fn completed(&mut self, _: &World, command: &Command, outcome: Outcome) {
        if let Some(position) = self.running.remove(&command.number) {
            self.all.launches[position].duration_ns = outcome.duration_ns();
        }
    }

    /// A thread that only sets markers has a row too, and so takes its id.
    fn note(&mut self, _: &World, note: &Note) {
        self.all.threads.of(self.process, note.tid);
    }
}
