//! What the trace knows of a launch beyond its capture: its call, its buffers' names and flags, and
//! which of their bytes nothing has written.

use crate::coverage::Coverage;
use crate::memory::{Access, Argument, Memory, StoreId};
use clscope_analysis::parameters::Mode;
use clscope_analysis::{CallRef, CitedCall};
use clscope_api::{Id, Param, Work, cl};
use clscope_model::call::Call;
use clscope_model::command::Command;
use clscope_model::walk::{Observer, World};
use clscope_model::{KernelId, Process, Spans, Trace};
use clscope_trace::read::Note;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::ops::Range;

/// With more pieces than this, all of a buffer counts as written.
const MAX_PIECES: usize = 64;

/// The name of a log without its extension, a kernel's name, and the launch's number as a capture counts.
pub type LaunchKey = (String, String, u64);

#[derive(Clone, Default)]
pub struct LaunchFacts {
    pub call: Option<CitedCall>,
    pub is_on_gpu: bool,
    /// By index. `None` for what is not memory.
    pub arguments: Vec<Option<ArgumentFacts>>,
    /// The parameters' names, if the driver gave them.
    pub names: Vec<String>,
}

#[derive(Clone)]
pub struct ArgumentFacts {
    pub object: String,
    pub flags: u64,
    /// Counted from the argument's start.
    pub unwritten: Vec<Range<u64>>,
}

#[derive(Default)]
pub struct Launches {
    pub facts: FxHashMap<LaunchKey, LaunchFacts>,
    /// How often the kernels of each name were launched.
    pub counts: BTreeMap<String, u64>,
}

impl Launches {
    pub fn of(trace: &Trace, wanted: &FxHashSet<LaunchKey>) -> Self {
        let read = |log: &std::path::Path, process: &Process| {
            let mut collector = Collector {
                process,
                log: log.file_stem().unwrap_or_default().to_string_lossy().into(),
                wanted,
                found: Self::default(),
                coverage: Coverage::of(process),
                memory: Memory::new(trace),
                accesses: Vec::new(),
                written: FxHashMap::default(),
                open_user_events: 0,
            };
            let (_, damage) = process.walk(&mut collector);
            // With calls missing, neither the numbers nor the writes are known.
            collector
                .found
                .facts
                .retain(|_, _| damage.is_none() && !collector.coverage.has_holes());
            collector.found
        };
        let mut all = Self::default();
        for own in trace.each_process(read).into_iter().flatten() {
            all.facts.extend(own.facts);
            own.counts
                .into_iter()
                .for_each(|(name, count)| *all.counts.entry(name).or_default() += count);
        }
        all
    }
}

struct Collector<'a> {
    process: &'a Process,
    log: String,
    wanted: &'a FxHashSet<LaunchKey>,
    found: Launches,
    coverage: Coverage,
    memory: Memory<'a>,
    accesses: Vec<Access>,
    /// The bytes that may have been written.
    written: FxHashMap<StoreId, Spans>,
    /// While one is open, a launch may run after a write that is enqueued later.
    open_user_events: u64,
}

impl Collector<'_> {
    fn argument(&self, argument: &Argument) -> Option<ArgumentFacts> {
        let Argument::Memory(view, range) = argument else { return None };
        let is_known = !(view.store.filled
            || view.store.shared.get()
            || range.end == u64::MAX
            || self.open_user_events > 0);
        let (mut unwritten, mut done) = (Vec::new(), range.start);
        let written =
            self.written.get(&view.store.id).map(|it| it.within(range.clone())).unwrap_or_default();
        for piece in written.all().iter().chain([&(range.end..range.end)]).filter(|_| is_known) {
            unwritten.extend(
                (piece.start > done).then(|| done - range.start..piece.start - range.start),
            );
            done = piece.end;
        }
        Some(ArgumentFacts { object: view.name.to_string(), flags: view.flags, unwritten })
    }

    fn launch(&mut self, world: &World, call: &Call) -> Option<()> {
        let (catalog, kernel) =
            (&world.model.catalog, world.model.listed_arg::<KernelId>(call, Param::kernel)?);
        let name = &catalog.kernels[kernel].name;
        let number =
            *self.found.counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        let key = (self.log.clone(), name.clone(), number);
        (self.wanted.contains(&key) && self.coverage.is_whole_so_far()).then_some(())?;
        let facts = LaunchFacts {
            call: Some(CallRef::of(call).cite(world, &self.process.functions, world.now_ns)),
            is_on_gpu: world
                .model
                .device_of(call)
                .is_some_and(|device| catalog.devices[device].is_gpu()),
            arguments: self
                .memory
                .kernel_of(call)?
                .arguments
                .iter()
                .map(|it| self.argument(it))
                .collect(),
            names: catalog.argument_names.get(&kernel).cloned().unwrap_or_default(),
        };
        self.found.facts.insert(key, facts).map(drop)
    }

    fn command(&mut self, world: &World, call: &Call, command: &Command) {
        self.memory.touch(&world.model, call, command, &mut self.accesses);
        // Programs store to buffers that they have declared read-only, or mapped for reading.
        let is_doubtful = |access: &Access| {
            command.work == Work::Map
                || command.kernel.is_some() && access.view.flags & cl::CL_MEM_READ_ONLY != 0
        };
        for access in self.accesses.iter().filter(|it| it.mode != Mode::Read || is_doubtful(it)) {
            let written = self.written.entry(access.view.store.id).or_default();
            let pieces = written.all().iter().cloned().chain([access.range.clone()]);
            *written = if written.all().len() < MAX_PIECES {
                pieces.collect()
            } else {
                std::iter::once(0..u64::MAX).collect()
            };
        }
    }
}

impl Observer for Collector<'_> {
    fn leave(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        self.coverage.call(call.known, call.raw.tid);
        if call.work() == Some(Work::Kernel) && !call.failed() {
            self.launch(world, call);
        }
        match (command, call.id()) {
            (Some(command), _) => self.command(world, call, command),
            _ if call.end_ns.is_none() || call.failed() => {}
            (_, Some(Id::clCreateUserEvent)) => self.open_user_events += 1,
            (_, Some(Id::clSetUserEventStatus)) => {
                self.open_user_events = self.open_user_events.saturating_sub(1)
            }
            _ => self.memory.apply(&world.model, call),
        }
        while let Some(store) = self.memory.take_freed() {
            self.written.remove(&store);
        }
    }

    fn note(&mut self, world: &World, note: &Note) {
        self.coverage.note(note, world.now_ns);
    }
}
