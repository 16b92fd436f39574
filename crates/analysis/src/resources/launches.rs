//! Every launch of a trace, one by one, with its kernel's resources.

use super::{Request, Resolver, Resources};
use crate::call::Call;
use crate::command::Command;
use crate::model::{Device, Kernel};
use crate::walk::{self, Observer, World};
use crate::{Fate, Shape, Trace};
use rustc_hash::FxHashMap;

pub struct Launch<'a> {
    pub pid: u32,
    pub tid: u32,
    /// When the call that enqueued it began.
    pub start_ns: u64,
    pub kernel: &'a Kernel,
    pub device: &'a Device,
    pub shape: Shape,
    pub resources: &'a Resources,
    /// For the methods of `resources`.
    pub request: Request,
}

struct Visitor<'a, F> {
    pid: u32,
    resolver: &'a Resolver<'a>,
    /// By the positions of the kernel and the device.
    known: FxHashMap<(usize, usize), Resources>,
    visit: &'a mut F,
}

impl<F: FnMut(&Launch)> Observer for Visitor<'_, F> {
    fn leave(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        let (Some(command), catalog) = (command, &world.model.catalog) else { return };
        let Some((kernel, device)) = command.kernel.zip(command.device(&world.model)) else {
            return;
        };
        let resolve = || self.resolver.of(catalog, kernel, device);
        (self.visit)(&Launch {
            pid: self.pid,
            tid: call.raw.tid,
            start_ns: call.raw.start_ns(),
            kernel: &catalog.kernels[kernel],
            device: &catalog.devices[device],
            shape: command.shape,
            resources: self.known.entry((kernel, device)).or_insert_with(resolve),
            request: Request::new(&command.shape, command.local_arguments),
        });
    }

    fn settled(&mut self, _: &World, _: &Command, _: Fate) {}
}

/// Visits each process's launches in the order of their calls. Unreadable logs are passed over.
pub fn each_launch(trace: &Trace, mut visit: impl FnMut(&Launch)) {
    let resolver = &Resolver::new(trace);
    for process in trace.logs().iter().filter_map(|log| trace.process(log).ok()) {
        let (pid, known) = (process.info.pid, FxHashMap::default());
        let mut visitor = Visitor { pid, resolver, known, visit: &mut visit };
        walk::walk(&process, &walk::functions(&process), &mut visitor);
    }
}
