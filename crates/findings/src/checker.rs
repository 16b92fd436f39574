//! Reads one process past the trackers and the rules.

use super::backlog::{Backlog, Batch};
use super::coverage::{Coverage, Needs};
use super::memory::{Access, Memory};
use super::order::{News, Order, Request, Stamp};
use super::places::{Places, Site};
use super::rule::{Enqueued, Event, Lookup, NewRule, ProcessView, Rule, Spec};
use super::schedule::Op;
use super::tally::Draft;
use super::timing::{Slice, Timing};
use super::waits::{self, Host, Waited};
use super::{Example, Finding, Findings, Skipped, rules};
use clscope_analysis::ending::{Failure, Suspicion};
use clscope_analysis::resources::Resolver;
use clscope_analysis::summary::Problem;
use clscope_api::{Kind, Param, Quirk, TIMESTAMP_OVERHEAD_NS, Work};
use clscope_model::call::{Call, Known};
use clscope_model::command::Command;
use clscope_model::host::Samples;
use clscope_model::walk::{Observer, Reach, World};
use clscope_model::{Catalog, Outcome, Process, Queue, QueueId, Spans, Trace, life};
use clscope_trace::read::Note;
use clscope_trace::{NoteKind, ProcessInfo};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};

pub struct Checked {
    pub info: ProcessInfo,
    /// Their `offset_ns` are yet to be set.
    pub found: Findings,
    pub wall_ns: u64,
    pub failures: Vec<Failure>,
}

pub fn check(
    trace: &Trace,
    process: &Process,
    disabled: &[&str],
    max_calls: Option<u64>,
) -> Checked {
    let (functions, info) = (&process.functions, &process.info);
    let specs: Vec<_> = rules::all().filter(|spec| !disabled.contains(&spec.name)).collect();
    let (mut rules, mut timing) = (Vec::new(), Timing::default());
    for (position, spec) in specs.iter().enumerate() {
        match (spec.new)() {
            NewRule::OnCalls(rule) => rules.push((position, spec.needs, rule)),
            NewRule::OnTimes(rule) => timing.rules.push((position, rule)),
        }
    }
    let listeners = |known| (0..rules.len()).filter(|&rule| rules[rule].2.wants(known)).collect();
    let ((batches, to_do), (done, slices)) = (mpsc::sync_channel(0), mpsc::channel());
    let samples = trace.samples(process);
    let mut checker = Checker {
        functions,
        listeners: functions.iter().map(listeners).collect(),
        rules,
        coverage: Coverage::of(process),
        memory: Memory::new(trace),
        order: Order::default(),
        resolver: Resolver::new(trace),
        samples,
        backlog: Backlog::default(),
        batches: Some(batches),
        slices,
        catalog: Arc::default(),
        places: Places::default(),
        accesses: Vec::new(),
        host: Host::default(),
        overhead: Default::default(),
        // A later image of a process starts with its first call.
        start_ns: life::start_ns(trace, info).filter(|_| process.image == 0),
        calls: 0,
        max_calls: max_calls.unwrap_or(u64::MAX),
        resumed: false,
        window: process.window.as_ref(),
        part: None,
        passed_ns: 0,
        suspicion: Suspicion::default(),
    };
    std::thread::scope(|scope| {
        let worker = scope.spawn(move || timing.serve(trace, functions, samples, to_do, done));
        let (world, damage) = process.walk(&mut checker);
        checker.coverage.damaged(damage);
        if checker.is_satisfied() {
            checker.coverage.cut("only the first calls were checked");
        }
        let last_ns =
            process.window.as_ref().map_or(world.now_ns, |_| process.index().whole().last_ns);
        let launched = life::run_of(trace, info).and_then(|run| run.end_ns);
        let end_ns = match checker.coverage.ends_early() {
            true => last_ns,
            false => launched.or(process.status_block.exit_ns()).unwrap_or(0).max(last_ns),
        };
        let end_ns = checker.coverage.paused_ns.unwrap_or(end_ns);
        if world.now_ns < last_ns {
            checker.coverage.cut("the window ends before the process does");
        }
        checker.drain(&world, end_ns);
        let timing = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let life = checker.start_ns.unwrap_or(end_ns)..end_ns;
        let wall_ns = checker
            .window
            .map_or(life.end.saturating_sub(life.start), |it| it.within(life).total_ns());
        let problems = Problem::of_recording(process, &world, damage);
        let failures = if checker.is_satisfied() {
            Vec::new()
        } else {
            checker.suspicion.failures(trace, process)
        };
        let found = Findings {
            problems,
            calls: checker.calls,
            ..checker.finish(&world, info, wall_ns, &specs, timing)
        };
        Checked { info: info.clone(), found, wall_ns, failures }
    })
}

struct Checker<'a> {
    functions: &'a [Known],
    /// The rules that see calls, each with its position among all the rules.
    rules: Vec<(usize, Needs, Box<dyn Rule>)>,
    /// By function, the positions in `rules` of those that want it.
    listeners: Vec<Vec<usize>>,
    coverage: Coverage,
    memory: Memory<'a>,
    order: Order,
    resolver: Resolver<'a>,
    samples: Option<&'a Samples>,
    backlog: Backlog,
    /// To and from the thread that works on the times, which has this copy of the catalog.
    batches: Option<SyncSender<(Batch, Arc<Catalog>)>>,
    slices: Receiver<Slice>,
    catalog: Arc<Catalog>,
    places: Places,
    accesses: Vec<Access>,
    host: Host,
    overhead: ((Option<QueueId>, u64), u64),
    start_ns: Option<u64>,
    calls: u64,
    max_calls: u64,
    /// Recording went off and on again between recorded calls.
    resumed: bool,
    window: Option<&'a Spans>,
    /// The end of the span of the window that is being checked, and of the last one that was.
    part: Option<u64>,
    passed_ns: u64,
    suspicion: Suspicion,
}

macro_rules! process_view {
    ($checker:ident, $world:ident) => {
        ProcessView {
            model: &$world.model,
            lookup: Lookup {
                catalog: &$world.model.catalog,
                functions: $checker.functions,
                resolver: &$checker.resolver,
                samples: $checker.samples,
            },
            memory: &$checker.memory,
            order: &$checker.order,
            sees_every_call: $checker.coverage.is_whole_so_far(),
            has_exited: !$checker.coverage.ends_early(),
            wall_ns: 0,
        }
    };
}

impl Checker<'_> {
    #[inline(always)]
    fn enqueue(
        &mut self,
        world: &World,
        call: &Call,
        site: Site,
        command: &Command,
    ) -> (Op, Stamp) {
        let is_vague = self.memory.touch(&world.model, call, command, &mut self.accesses);
        let queue = command.queue.map(|queue| &world.model.catalog.queues[queue]);
        let (stamp, predecessors) = self.order.enqueue(&Request {
            op: command.number,
            queue: command.queue,
            out_of_order: queue.is_some_and(|queue| queue.out_of_order),
            wait_list: call.wait_list(),
            gathers: matches!(command.work, Work::Marker | Work::Barrier),
            is_barrier: command.work == Work::Barrier,
            waits_elsewhere: command.work == Work::Other && call.name().contains("Wait"),
        });
        if let &[event] = call.event_out() {
            self.order.name_event(event, &stamp);
        }
        match command.work {
            // Semaphores are not followed, so all that comes later is taken to wait for a signal.
            Work::Other if call.name().contains("Signal") => {
                self.order.observe(&stamp, &mut News::None)
            }
            Work::Map if stamp.is_held() => self.accesses.iter().for_each(Access::hold_mapping),
            _ => {}
        }
        let blocking = call.blocks();
        let uses_host = matches!(command.work, Work::Read | Work::Write | Work::Map | Work::Memcpy);
        let mut stores = self.accesses.iter().map(|access| &access.view.store);
        if is_vague
            || uses_host && !blocking
            || stores.any(|store| store.shared.get() || store.crosses_queues.get())
        {
            self.order.expose(&stamp);
        }
        let overhead_ns = self.overhead_ns(&world.model.catalog, command.queue);
        let target = self.accesses.last().filter(|_| command.work.moves_data());
        let named = || {
            let handle = call.word(Param::buffer).or(call.word(Param::image))?;
            world.model.objects.name(Kind::Memory, handle, site.start_ns)
        };
        let op = Op {
            call: site,
            command: command.clone(),
            device: command.device(&world.model),
            blocking,
            overhead_ns,
            object: target.map(|access| access.view.name).or_else(|| uses_host.then(named)?),
            offset: target.filter(|access| access.exact).map(|access| access.range.start),
            brief_ns: self.host.take_brief_ns(),
            predecessors,
            outcome: None,
            ready: None,
            cost_ns: None,
        };
        (op, stamp)
    }

    /// It is looked up again only for another queue, or after a change.
    #[inline(always)]
    fn overhead_ns(&mut self, catalog: &Catalog, queue: Option<QueueId>) -> u64 {
        let key = (queue, catalog.changes);
        if self.overhead.0 != key {
            self.overhead = (
                key,
                queue.map_or(0, |queue| timestamp_overhead_ns(catalog, &catalog.queues[queue])),
            );
        }
        self.overhead.1
    }

    #[inline(always)]
    fn site(&mut self, world: &World, call: &Call) -> Site {
        Site {
            function: call.raw.function(),
            tid: call.raw.tid,
            place: call.stack().and_then(|stack| self.places.of(&world.stacks, stack)),
            start_ns: call.raw.start_ns(),
            end_ns: call.end_ns.unwrap_or(world.now_ns),
        }
    }

    #[inline(always)]
    fn tell_freed(&mut self) {
        while let Some(store) = self.memory.take_freed() {
            self.rules.iter_mut().for_each(|(.., rule)| rule.freed(store));
        }
    }

    /// Applies a call that is no command to the trackers.
    #[inline(always)]
    fn apply(&mut self, world: &World, call: &Call) -> Option<Waited> {
        call.end_ns?;
        self.memory.apply(&world.model, call);
        waits::synchronise(&mut self.order, &world.model, call)
    }

    fn check_call(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        let site = self.site(world, call);
        self.calls += 1;
        if call.end_ns.is_none() || call.raw.status() != 0 {
            self.suspicion.call(call);
        }
        self.coverage.call(call.known, site.tid);
        let stamp = command.map(|command| {
            let (op, stamp) = self.enqueue(world, call, site, command);
            self.backlog.add(op);
            stamp
        });
        let waited = match command.zip(stamp.as_ref()) {
            // The rules see the command as it was enqueued, before the host knew its end.
            Some((command, stamp)) => call
                .blocks()
                .then(|| Waited { news: self.order.news_of(stamp), awaited: vec![command.number] }),
            None => self.apply(world, call),
        };
        let wait = self.host.account(call, site, waited, &mut self.backlog);
        let enqueued = stamp.as_ref().zip(self.backlog.last());
        let enqueued = enqueued.map(|(stamp, op)| Enqueued { op, stamp, accesses: &self.accesses });
        let (process_view, event) =
            (process_view!(self, world), Event { call, site, enqueued, wait });
        for &index in &self.listeners[site.function] {
            let (_, needs, rule) = &mut self.rules[index];
            if self.coverage.feeds(*needs) {
                rule.call(&process_view, &event);
            }
        }
        self.tell_freed();
        if let Some(stamp) = stamp.filter(|_| call.blocks()) {
            self.order.observe(&stamp, &mut News::None);
        }
        while self.backlog.is_due() {
            let batch = self.backlog.take(world.now_ns);
            self.send(world, batch);
        }
    }

    /// Keeps the trackers and the rules up to date with a call outside the window.
    fn follow_call(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        let site = self.site(world, call);
        self.coverage.call(call.known, site.tid);
        let made = command.map(|command| self.enqueue(world, call, site, command));
        if made.is_none() {
            self.apply(world, call);
        }
        let enqueued =
            made.as_ref().map(|(op, stamp)| Enqueued { op, stamp, accesses: &self.accesses });
        let (process_view, event) =
            (process_view!(self, world), Event { call, site, enqueued, wait: None });
        for &index in &self.listeners[site.function] {
            let (_, needs, rule) = &mut self.rules[index];
            if self.coverage.feeds(*needs) {
                rule.call_outside(&process_view, &event);
            }
        }
        self.tell_freed();
        if let Some((_, stamp)) = made.filter(|_| call.blocks()) {
            self.order.observe(&stamp, &mut News::None);
        }
    }

    /// Decides whether a call is checked. The commands of a batch must follow each other without a
    /// gap, so a span of the window ends for all threads when one of them has left it.
    fn admit(&mut self, window: &Spans, start_ns: u64, has_command: bool) -> bool {
        if let Some(end_ns) = self.part.take_if(|end_ns| start_ns >= *end_ns) {
            self.backlog.end(end_ns, end_ns);
            self.passed_ns = end_ns;
        }
        let span = window.holding(start_ns).filter(|span| span.end > self.passed_ns);
        if let Some(span) = span.filter(|_| self.part.is_none()) {
            self.part = Some(span.end);
            self.host = Host::default();
            self.backlog.resume(span.start.max(self.start_ns.unwrap_or(0)).min(start_ns));
        }
        span.is_some() || has_command && self.part.is_some()
    }

    fn send(&mut self, world: &World, batch: Batch) {
        if self.catalog.changes != world.model.catalog.changes {
            self.catalog = Arc::new(world.model.catalog.clone());
        }
        // If the other thread has panicked, joining it tells.
        let _ = self.batches.as_ref().map(|batches| batches.send((batch, self.catalog.clone())));
        while let Ok(slice) = self.slices.try_recv() {
            self.receive(world, slice);
        }
    }

    fn receive(&mut self, world: &World, slice: Slice) {
        let (process_view, schedule) = (process_view!(self, world), slice.schedule());
        self.rules.iter_mut().for_each(|(.., rule)| rule.schedule(&process_view, &schedule));
        self.backlog.recycle(slice.batch.ops, slice.batch.spans);
    }

    /// Sends all that is held, with whatever times it has.
    fn flush(&mut self, world: &World, now_ns: u64) {
        match self.part.take() {
            Some(end_ns) => self.backlog.end(now_ns.min(end_ns), end_ns),
            None if self.window.is_none() => self.backlog.end(now_ns, u64::MAX),
            None => {}
        }
        while let Some(batch) = self.backlog.take_ended() {
            self.send(world, batch);
        }
    }

    /// Lets the other thread finish.
    fn drain(&mut self, world: &World, end_ns: u64) {
        self.flush(world, end_ns);
        self.batches = None;
        while let Ok(slice) = self.slices.recv() {
            self.receive(world, slice);
        }
    }

    fn finish(
        mut self,
        world: &World,
        info: &ProcessInfo,
        wall_ns: u64,
        specs: &[&'static Spec],
        timing: Timing,
    ) -> Findings {
        let (pid, rank) = (info.pid, info.rank);
        self.coverage.lacks_times = timing.lacks_times;
        let process_view = ProcessView { wall_ns, ..process_view!(self, world) };
        let mut all = Findings { is_abridged: self.is_satisfied(), ..Findings::default() };
        let on_times =
            timing.rules.into_iter().map(|(position, rule)| (position, rule as Box<dyn Rule>));
        let rules: BTreeMap<_, _> = self
            .rules
            .into_iter()
            .map(|(position, _, rule)| (position, rule))
            .chain(on_times)
            .collect();
        for (spec, rule) in specs.iter().zip(rules.into_values()) {
            let reason = self.coverage.limits(spec.needs, spec.uses_times);
            all.skipped.extend(reason.map(|reason| Skipped { rule: spec.name, reason }));
            if self.coverage.voids(spec.needs).is_some() {
                continue;
            }
            let finding =
                |Draft { tally, severity, message, fix, detail, kernel_source, cited_as }| {
                    Finding {
                        rule: spec.name,
                        severity,
                        message,
                        fix,
                        detail,
                        count: tally.count,
                        processes: 1,
                        // Threads lose time side by side.
                        saving_ns: tally.saving_ns.map(|ns| ns.min(wall_ns)),
                        cost_ns: tally.cost_ns,
                        object: tally.object.map(|name| name.to_string()),
                        kernel: tally.kernel.map(|kernel| process_view.kernel(kernel).into()),
                        kernel_source,
                        other_kernel_source: None,
                        work_item: None,
                        argument: None,
                        source_text: None,
                        first: Example {
                            function: process_view.function(&tally.first).into(),
                            pid,
                            rank,
                            tid: tally.first.tid,
                            start_ns: tally.first.start_ns,
                            end_ns: tally.first.end_ns,
                            offset_ns: 0,
                            source: tally.first.place.map(|place| self.places.frame(place).clone()),
                            cited_as,
                        },
                    }
                };
            all.findings.extend(rule.finish(&process_view).into_iter().map(finding));
        }
        if !(self.coverage.has_holes() || self.coverage.lacks_times || self.resumed) {
            all.critical_path =
                timing.path.finish(&process_view, pid, rank).filter(|_| self.calls > 0);
        }
        all
    }
}

/// What the driver charges a command for timestamps that only the tracer asked for.
#[inline]
fn timestamp_overhead_ns(catalog: &Catalog, queue: &Queue) -> u64 {
    let is_costly = |device| catalog.has_quirk(&catalog.devices[device], Quirk::CostlyTimestamps);
    if !queue.profiling && queue.device_index.is_some_and(is_costly) {
        TIMESTAMP_OVERHEAD_NS
    } else {
        0
    }
}

impl Observer for Checker<'_> {
    #[inline(always)]
    fn leave(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        let call_ns = call.raw.start_ns();
        if let Some(window) = self.window {
            self.start_ns.get_or_insert(call_ns);
            if !self.admit(window, call_ns, command.is_some()) {
                return self.follow_call(world, call, command);
            }
        } else if self.calls == 0 {
            let start_ns = self.start_ns.filter(|&ns| ns != 0 && ns < call_ns);
            self.backlog.resume(*self.start_ns.insert(start_ns.unwrap_or(call_ns)));
        }
        self.check_call(world, call, command);
    }

    fn leave_outside(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        self.leave(world, call, command);
    }

    fn completed_outside(&mut self, world: &World, command: &Command, outcome: Outcome) {
        self.completed(world, command, outcome);
        if let Some(times) = outcome.times().filter(|_| command.is_work()) {
            self.backlog.hide(command.number, times.end_ns);
        }
    }

    /// What a program did before the window decides whether a read in it has data, or a handle is stale.
    fn reach(&self) -> Reach {
        Reach::History
    }

    #[inline(always)]
    fn completed(&mut self, _: &World, command: &Command, outcome: Outcome) {
        self.suspicion.completed(command, outcome);
        self.backlog.complete(command.number, outcome);
    }

    fn note(&mut self, world: &World, note: &Note) {
        if note.kind == NoteKind::HostChange && self.coverage.feeds(Needs::Beginning) {
            let process_view = process_view!(self, world);
            self.rules
                .iter_mut()
                .for_each(|(.., rule)| rule.host_change(&process_view, note.words));
        }
        if !self.coverage.note(note, world.now_ns) {
            return;
        }
        self.memory.forget();
        self.order.forget_events();
        if self.calls == 0 {
            self.start_ns = Some(world.now_ns);
        } else {
            self.resumed = true;
            self.flush(world, world.now_ns);
            self.backlog.resume(world.now_ns);
        }
    }

    fn is_satisfied(&self) -> bool {
        self.calls >= self.max_calls
    }
}
