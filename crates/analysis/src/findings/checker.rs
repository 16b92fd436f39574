//! Reads one process past the trackers and the rules.

use super::coverage::Coverage;
use super::memory::{Access, Memory};
use super::order::{News, Order, Request, Stamp};
use super::path::Path;
use super::places::{Places, Site};
use super::rule::{Enqueued, Event, Rule, Scene, Spec};
use super::schedule::{Backlog, Extent, Op};
use super::tally::Draft;
use super::waits::{self, Host, Wait, Waited};
use super::{Example, Finding, Findings, Skipped, rules};
use crate::call::{Call, Known};
use crate::command::Command;
use crate::model::{Catalog, Device, Queue};
use crate::resources::Resolver;
use crate::summary::Problem;
use crate::walk::{self, Observer, World};
use crate::{Fate, Trace, life};
use clscope_api::{Kind, Work};
use clscope_trace::ProcessInfo;
use clscope_trace::read::{Note, Process};

pub struct Checked {
    pub info: ProcessInfo,
    /// Their `offset_ns` are yet to be set.
    pub found: Findings,
    pub wall_ns: u64,
}

pub fn check(
    trace: &Trace,
    process: &Process,
    disabled: &[&str],
    max_calls: Option<u64>,
) -> Checked {
    let (functions, info) = (walk::functions(process), &process.info);
    let enabled = rules::ALL.iter().filter(|spec| !disabled.contains(&spec.name));
    let rules: Vec<_> = enabled.map(|spec| (spec, (spec.new)())).collect();
    let listeners = |known| (0..rules.len()).filter(|&rule| rules[rule].1.wants(known)).collect();
    let mut checker = Checker {
        functions: &functions,
        listeners: functions.iter().map(listeners).collect(),
        rules,
        coverage: Coverage::of(process),
        memory: Memory::new(trace),
        order: Order::default(),
        resolver: Resolver::new(trace),
        backlog: Backlog::default(),
        path: Path::default(),
        places: Places::default(),
        accesses: Vec::new(),
        host: Host::default(),
        // A later image of a process starts with its first call.
        start_ns: life::start_ns(trace, info).filter(|_| process.image == 0),
        calls: 0,
        max_calls: max_calls.unwrap_or(u64::MAX),

        resumed: false,
    };
    let (world, damage) = walk::walk(process, &functions, &mut checker);
    checker.coverage.damaged(damage);
    if checker.is_satisfied() {
        checker.coverage.cut("only the first calls were checked");
    }
    let launched = life::run_of(trace, info).and_then(|run| run.end_ns);
    let end_ns = match checker.coverage.ends_early() {
        true => world.now_ns,
        false => launched.or(process.vitals.exit_ns()).unwrap_or(0).max(world.now_ns),
    };
    let end_ns = checker.coverage.paused_ns.unwrap_or(end_ns);
    checker.slice(&world, end_ns, Extent::All);
    let wall_ns = end_ns.saturating_sub(checker.start_ns.unwrap_or(end_ns));
    let problems = Problem::of_recording(process, &world, damage);
    let found =
        Findings { problems, calls: checker.calls, ..checker.finish(&world, info, wall_ns) };
    Checked { info: info.clone(), found, wall_ns }
}

struct Checker<'a> {
    functions: &'a [Known],
    rules: Vec<(&'static Spec, Box<dyn Rule>)>,
    /// By function, the positions of the rules that want it.
    listeners: Vec<Vec<usize>>,
    coverage: Coverage,
    memory: Memory<'a>,
    order: Order,
    resolver: Resolver<'a>,
    backlog: Backlog,
    path: Path,
    places: Places,
    accesses: Vec<Access>,
    host: Host,
    start_ns: Option<u64>,
    calls: u64,
    max_calls: u64,

    /// Recording went off and on again between recorded calls.
    resumed: bool,
}

macro_rules! scene {
    ($checker:ident, $world:ident) => {
        Scene {
            model: &$world.model,
            functions: $checker.functions,
            memory: &$checker.memory,
            order: &$checker.order,
            resolver: &$checker.resolver,
            sees_every_call: $checker.coverage.is_whole_so_far(),
            wall_ns: 0,
        }
    };
}

impl Checker<'_> {
    fn enqueue(&mut self, world: &World, call: &Call, site: Site, command: &Command) -> Stamp {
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
        let blocking = call.blocks();
        let uses_host = matches!(command.work, Work::Read | Work::Write | Work::Map | Work::Memcpy);
        let mut stores = self.accesses.iter().map(|access| &access.view.store);
        if is_vague
            || uses_host && !blocking
            || stores.any(|store| store.shared.get() || store.crosses_queues.get())
        {
            self.order.expose(&stamp);
        }
        let target = self.accesses.last().filter(|_| command.work.moves_data());
        let named = || {
            let handle = call.word("buffer").or(call.word("image"))?;
            world.model.objects.name(Kind::Memory, handle, site.start_ns)
        };
        self.backlog.add(Op {
            call: site,
            command: command.clone(),
            device: command.device(&world.model),
            blocking,
            toll_ns: queue.map_or(0, |queue| timestamp_toll_ns(&world.model.catalog, queue)),
            object: target.map(|access| access.view.name).or_else(|| uses_host.then(named)?),
            offset: target.filter(|access| access.exact).map(|access| access.range.start),
            brief_ns: self.host.take_brief_ns(),
            predecessors,
            fate: None,
            ready: None,
            cost_ns: None,
        });
        stamp
    }

    fn tell(
        &mut self,
        world: &World,
        call: &Call,
        site: Site,
        stamp: Option<&Stamp>,
        wait: Option<Wait>,
    ) {
        let accesses = &self.accesses;
        let enqueued = stamp.zip(self.backlog.last());
        let enqueued = enqueued.map(|(stamp, op)| Enqueued { op, stamp, accesses });
        let (scene, event) = (scene!(self, world), Event { call, site, enqueued, wait });
        for &index in &self.listeners[site.function] {
            let (spec, rule) = &mut self.rules[index];
            if self.coverage.feeds(spec.needs) {
                rule.call(&scene, &event);
            }
        }
        while let Some(store) = self.memory.take_freed() {
            self.rules.iter_mut().for_each(|(_, rule)| rule.freed(store));
        }
    }

    fn slice(&mut self, world: &World, now_ns: u64, extent: Extent) {
        let scene = scene!(self, world);
        self.backlog.slice(now_ns, extent, |schedule| {
            let is_untimed = |op: &Op| {
                op.command.is_work()
                    && !matches!(op.fate, Some(Fate::Timed(_) | Fate::Failed(_) | Fate::Unfinished))
            };
            self.coverage.lacks_times |= schedule.ops.iter().any(is_untimed);
            self.rules.iter_mut().for_each(|(_, rule)| rule.schedule(&scene, schedule));
            self.path.add(schedule);
        });
    }

    fn finish(self, world: &World, info: &ProcessInfo, wall_ns: u64) -> Findings {
        let (pid, rank) = (info.pid, info.rank);
        let scene = Scene { wall_ns, ..scene!(self, world) };
        let mut all = Findings { is_abridged: self.is_satisfied(), ..Findings::default() };
        for (spec, rule) in self.rules {
            let reason = self.coverage.limits(spec.needs, spec.uses_times);
            all.skipped.extend(reason.map(|reason| Skipped { rule: spec.name, reason }));
            if self.coverage.voids(spec.needs).is_some() {
                continue;
            }
            let finding = |Draft { tally, severity, message, fix, detail, cited_as }| Finding {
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
                kernel: tally.kernel.map(|kernel| scene.kernel(kernel).into()),
                first: Example {
                    function: scene.function(&tally.first).into(),
                    pid,
                    rank,
                    tid: tally.first.tid,
                    start_ns: tally.first.start_ns,
                    end_ns: tally.first.end_ns,
                    offset_ns: 0,
                    source: tally.first.place.map(|place| self.places.frame(place).clone()),
                    cited_as,
                },
            };
            all.findings.extend(rule.finish(&scene).into_iter().map(finding));
        }
        if !(self.coverage.has_holes() || self.coverage.lacks_times || self.resumed) {
            all.critical_path = self.path.finish(&scene, pid, rank).filter(|_| self.calls > 0);
        }
        all
    }
}

/// What the driver charges a command for timestamps that only the tracer asked for. On an H100 a
/// tiny launch takes 7 µs without them and 14 µs with them; the other drivers charge next to nothing.
fn timestamp_toll_ns(catalog: &Catalog, queue: &Queue) -> u64 {
    let device = queue.device_index.map(|device| &catalog.devices[device]);
    if !queue.profiling && device.is_some_and(Device::is_nvidia) { 7_000 } else { 0 }
}

impl Observer for Checker<'_> {
    fn leave(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        let site = Site {
            function: call.raw.function(),
            tid: call.raw.tid,
            place: call.stack().and_then(|stack| self.places.of(&world.stacks, stack)),
            start_ns: call.raw.start_ns(),
            end_ns: call.end_ns.unwrap_or(world.now_ns),
        };
        if self.calls == 0 {
            let start_ns = self.start_ns.filter(|&ns| ns != 0 && ns < site.start_ns);
            self.backlog.resume(*self.start_ns.insert(start_ns.unwrap_or(site.start_ns)));
        }
        self.calls += 1;
        self.coverage.call(call.known, site.tid);
        if let Some(command) = command {
            let stamp = self.enqueue(world, call, site, command);
            // The rules see the command as it was enqueued, before the host knew its end.
            let waited =
                || Waited { news: self.order.news_of(&stamp), awaited: vec![command.number] };
            let wait = self.host.account(call, site, call.blocks().then(waited), &mut self.backlog);
            self.tell(world, call, site, Some(&stamp), wait);
            if call.blocks() {
                self.order.observe(&stamp, &mut News::None);
            }
        } else {
            let mut waited = None;
            if call.end_ns.is_some() {
                self.memory.apply(&world.model, call);
                waited = waits::synchronise(&mut self.order, &world.model, call);
            }
            let wait = self.host.account(call, site, waited, &mut self.backlog);
            self.tell(world, call, site, None, wait);
        }
        if self.backlog.is_due() {
            self.slice(world, world.now_ns, Extent::Settled);
        }
    }

    fn settled(&mut self, _: &World, command: &Command, fate: Fate) {
        self.backlog.settle(command.number, fate);
    }

    fn note(&mut self, world: &World, note: &Note) {
        if !self.coverage.note(note, world.now_ns) {
            return;
        }
        self.memory.forget();
        self.order.forget_events();
        if self.calls == 0 {
            self.start_ns = Some(world.now_ns);
        } else {
            self.resumed = true;
            self.slice(world, world.now_ns, Extent::All);
            self.backlog.resume(world.now_ns);
        }
    }

    fn is_satisfied(&self) -> bool {
        self.calls >= self.max_calls
    }
}
