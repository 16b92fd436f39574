//! A thread sets an argument, another sets it to something else, and the first then launches.
//!
//! A thread that launches with what another has prepared is not accused, since it set nothing itself.

use super::prelude::*;
use crate::memory::Argument;
use clscope_api::Param;

pub const SPEC: Spec = Spec {
    name: "shared-kernel",
    finds: "A launch with an argument that another thread set meanwhile",
    needs: Needs::Beginning,
    uses_times: false,
    new: on_calls::<SharedKernel>,
};

/// What tells one value of an argument from another.
type Value = (u64, u64);

/// The argument's index, and the threads that launched and that set it.
type Clash = (usize, u32, u32);

#[derive(Default)]
struct SharedKernel {
    /// The one thread that has used kernels, until there is a second.
    only: Option<u32>,
    has_threads: bool,
    /// By kernel handle and thread, what it has set since it last launched that kernel.
    prepared: FxHashMap<(u64, u32), Vec<(usize, Value)>>,
    /// By kernel handle and index, the thread that set it last.
    setters: FxHashMap<(u64, usize), u32>,
    faults: Tallies<(Caller, KernelId), Clash>,
}

fn value(process_view: &ProcessView, event: &Event, index: usize) -> Option<Value> {
    Some(match process_view.memory.kernel_of(event.call)?.arguments.get(index)? {
        Argument::Unset => return None,
        Argument::Plain(hash, size) => (*hash, *size as u64),
        Argument::Local(size) => (0, *size),
        Argument::Memory(view, range) => (view.handle, range.start),
    })
}

impl SharedKernel {
    fn set(&mut self, key: (u64, u32), index: usize, value: Value) {
        let prepared = self.prepared.entry(key).or_default();
        prepared.retain(|it| it.0 != index);
        prepared.push((index, value));
        self.setters.insert((key.0, index), key.1);
    }

    fn launch(&mut self, process_view: &ProcessView, event: &Event, key: (u64, u32)) -> Option<()> {
        let op = event.enqueued?.op;
        let clash = self.prepared.remove(&key)?.into_iter().find_map(|(index, own)| {
            let setter = *self.setters.get(&(key.0, index))?;
            (setter != key.1 && value(process_view, event, index)? != own)
                .then_some((index, key.1, setter))
        })?;
        self.faults.count_with((op.call.caller(), op.command.kernel?), || (Tally::of(op), clash));
        Some(())
    }
}

impl Rule for SharedKernel {
    fn wants(&self, function: &Known) -> bool {
        matches!(function.class, Class::SetArgument | Class::Command(Work::Kernel))
    }

    fn call(&mut self, process_view: &ProcessView, event: &Event) {
        let tid = event.site.tid;
        // What the first thread did while it was alone is not kept, as most programs have no second.
        self.has_threads = self.has_threads || *self.only.get_or_insert(tid) != tid;
        let Some(kernel) = self
            .has_threads
            .then(|| event.call.word(Param::kernel))
            .flatten()
            .filter(|_| event.succeeded())
        else {
            return;
        };
        match event.call.kernel_argument() {
            Some(set) => value(process_view, event, set.index)
                .into_iter()
                .for_each(|it| self.set((kernel, tid), set.index, it)),
            None => _ = self.launch(process_view, event, (kernel, tid)),
        }
    }

    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        self.faults.drafts(|(_, kernel), tally, (index, own, other)| {
            let parameters = process_view.memory.sources.parameters(process_view.model, kernel);
            let name = parameters.as_ref().and_then(|all| all.get(index)).map_or_else(String::new, |it| format!(" (`{}`)", it.name));
            let message = format!(
                "thread {own} launched kernel {} with argument {index}{name} as thread {other} had set it. That replaced the value from the launching thread",
                process_view.title(kernel)
            );
            // Once, this can be one task that prepares a kernel and another that changes it on purpose.
            let severity = if tally.count > 1 { Severity::Error } else { Severity::Warning };
            let fix = "Give each thread a cl_kernel of its own, or hold a lock from the first clSetKernelArg until the launch is enqueued";
            Some(tally.draft(severity, message, fix))
        })
    }
}
