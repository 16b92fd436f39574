//! Reads one process past the trackers and the rules.

use super::coverage::Coverage;
use super::memory::{Access, Memory};
use super::order::{News, Order, Request, Stamp};
use super::path::Path;
use super::rule::{Draft, Enqueued, Event, Rule, Scene, Site, Spec, Wait};
use super::schedule::{Activity, Backlog, Op, Span};
use super::{Example, Finding, Findings, Skipped, rules};
use crate::call::{Call, Known, number};
use crate::command::Command;
use crate::model::{Catalog, Device, Queue};
use crate::resources::Resolver;
use crate::stacks::{Frame, StackId};
use crate::summary::Problem;
use crate::walk::{self, Observer, World};
use crate::{Fate, Trace};
use clscope_api::{Class, Id, Kind, Returns, Scalar, Work, cl};
use clscope_trace::read::{Note, Process, Value};
use clscope_trace::{ProcessInfo, Vital};
use rustc_hash::FxHashMap;

/// A shorter call that does not enqueue, wait or flush counts with the program's own code.
const BRIEF_NS: u64 = 20_000;

/// Returns what was found in the process, and its wall time.
pub fn check(
    trace: &Trace,
    process: &Process,
    disabled: &[&str],
    max_calls: Option<u64>,
) -> (Findings, u64) {
    let (functions, info) = (walk::functions(process), &process.info);
    let enabled = rules::ALL.iter().filter(|spec| !disabled.contains(&spec.name));
    let rules: Vec<_> = enabled.map(|spec| (spec, (spec.new)())).collect();
    let listeners = |known| (0..rules.len()).filter(|&rule| rules[rule].1.wants(known)).collect();
    let runs = || trace.runs.iter().filter(|run| run.host == info.host);
    let origin_ns = runs().map(|run| run.start_ns).min().unwrap_or(info.started_ns);
    // As in the summary, a launched program's life is its run.
    let run = runs().find(|run| run.pid == info.pid);
    let began_ns = run.map_or(info.started_ns.max(origin_ns), |run| run.start_ns);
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
        polls: FxHashMap::default(),
        // A later image of a process starts with its first call.
        start_ns: (process.image == 0).then_some(began_ns),
        calls: 0,
        max_calls: max_calls.unwrap_or(u64::MAX),
        brief_ns: 0,
        resumed: false,
    };
    let (world, damage) = walk::walk(process, &functions, &mut checker);
    checker.coverage.damaged(damage);
    if checker.is_satisfied() {
        checker.coverage.cut("only the first calls were checked");
    }
    let launched = run.and_then(|run| run.end_ns);
    let end_ns = match checker.coverage.ends_early() {
        true => world.now_ns,
        false => launched.unwrap_or(process.vitals.get(Vital::ExitNs)).max(world.now_ns),
    };
    let end_ns = checker.coverage.paused_ns.unwrap_or(end_ns);
    checker.slice(&world, end_ns, true);
    let wall_ns = end_ns.saturating_sub(checker.start_ns.unwrap_or(end_ns));
    let mut findings = checker.finish(&world, info, origin_ns, wall_ns);
    findings.problems = Problem::of_recording(process, damage);
    (findings, wall_ns)
}

/// The source lines of calls, numbered.
#[derive(Default)]
struct Places {
    by_stack: FxHashMap<StackId, Option<u32>>,
    numbers: FxHashMap<Frame, u32>,
    frames: Vec<Frame>,
}

impl Places {
    fn number(&mut self, world: &World, stack: StackId) -> Option<u32> {
        *self.by_stack.entry(stack).or_insert_with(|| {
            let frame = world.stacks.site(stack)?;
            Some(*self.numbers.entry(frame.clone()).or_insert_with(|| {
                self.frames.push(frame.clone());
                self.frames.len() as u32 - 1
            }))
        })
    }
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
    /// By thread: since when, and how often, it has done nothing but find an event unfinished.
    polls: FxHashMap<u32, (u64, u64)>,
    start_ns: Option<u64>,
    calls: u64,
    max_calls: u64,
    brief_ns: u64,
    /// Recording went off and on again between recorded calls.
    resumed: bool,
}

/// How a call waited: what the host learnt, and of which commands.
struct Waited {
    news: News,
    awaited: Vec<u64>,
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
            op: self.backlog.next_id(),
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
            id: self.backlog.next_id(),
            call: site,
            command: command.clone(),
            device: command.device(&world.model),
            blocking,
            toll_ns: queue.map_or(0, |queue| timestamp_toll_ns(&world.model.catalog, queue)),
            object: target.map(|access| access.view.name).or_else(|| uses_host.then(named)?),
            offset: target.filter(|access| access.exact).map(|access| access.range.start),
            brief_ns: std::mem::take(&mut self.brief_ns),
            predecessors,
            fate: None,
            ready: None,
            cost_ns: None,
        });
        stamp
    }

    /// Applies to the order a call that is no command. A wait that fails has still waited.
    #[inline]
    fn synchronise(&mut self, world: &World, call: &Call) -> Option<Waited> {
        let (order, mut news) = (&mut self.order, News::None);
        let event = || call.word("event").unwrap_or(0);
        let awaited = match call.known.row?.id {
            Id::clWaitForEvents => {
                let events = call.words("event_list").iter();
                events.filter_map(|&event| order.observe_event(event, &mut news)).collect()
            }
            _ if call.failed() => return None,
            Id::clFinish => {
                let queue = world.model.listed_arg(call, Kind::Queue, "command_queue")?;
                order.observe_queue(queue, &mut news)
            }
            Id::clGetEventInfo if polled_status(call)? <= cl::CL_COMPLETE => {
                order.observe_event(event(), &mut news).into_iter().collect()
            }
            // Times can be had only of a finished command, and a callback tells the host unseen.
            Id::clGetEventProfilingInfo | Id::clSetEventCallback => {
                order.observe_event(event(), &mut news);
                return None;
            }
            // Many drivers finish a queue that is released, and programs rely on it.
            Id::clReleaseCommandQueue => {
                let handle = call.word("command_queue")?;
                let queue = world.model.objects.get(Kind::Queue, handle, call.raw.start_ns())?;
                order.observe_queue(queue.listed().filter(|_| queue.references <= 0)?, &mut news);
                return None;
            }
            Id::clCreateUserEvent => {
                order.create_user_event(call.raw.result());
                return None;
            }
            Id::clSetUserEventStatus => {
                order.set_user_event(event(), call.raw.start_ns());
                return None;
            }
            _ => {
                if call.returns() == Returns::Value(Scalar::Handle(Kind::Event)) {
                    order.forget_event(call.raw.result());
                }
                return None;
            }
        };
        Some(Waited { news, awaited })
    }

    /// Files the call's time, and returns its wait.
    #[inline]
    fn account(&mut self, call: &Call, mut site: Site, waited: Option<Waited>) -> Option<Wait> {
        let id = call.known.row.map(|row| row.id);
        let is_poll = id == Some(Id::clGetEventInfo) && polled_status(call).is_some();
        if is_poll && waited.is_none() {
            self.polls.entry(site.tid).or_insert((site.start_ns, 0)).1 += 1;
            return None;
        }
        let run = if self.polls.is_empty() { None } else { self.polls.remove(&site.tid) };
        let (since_ns, polls) = run.filter(|_| is_poll).unwrap_or((site.start_ns, 0));
        site.start_ns = since_ns;
        // A single look that finds an event finished has not waited for it.
        let waited = waited.filter(|_| !is_poll || polls > 0);
        let activity = match call.known.class {
            Class::Build => Activity::Compiling,
            Class::Command(_) if waited.is_some() => Activity::Transferring,
            Class::Wait => Activity::Waiting,
            _ if waited.is_some() => Activity::Waiting,
            _ if id == Some(Id::clFlush) => Activity::Flushing,
            Class::Command(_) => Activity::Other,
            _ if site.duration_ns() >= BRIEF_NS => Activity::Other,
            _ => {
                self.brief_ns += site.duration_ns();
                return None;
            }
        };
        let wait = waited.as_ref().map(|waited| match waited.news {
            News::Progress(queue, op) => Wait { site, polls, only_for: Some((queue, op)) },
            _ => Wait { site, polls, only_for: None },
        });
        let awaited = waited.map(|waited| waited.awaited).unwrap_or_default();
        self.backlog.add_span(Span { call: site, activity, awaited });
        wait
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
    }

    fn slice(&mut self, world: &World, now_ns: u64, all: bool) {
        let scene = scene!(self, world);
        self.backlog.slice(now_ns, all, |schedule| {
            let is_untimed = |op: &Op| {
                op.is_work()
                    && !matches!(op.fate, Some(Fate::Timed(_) | Fate::Failed(_) | Fate::Unfinished))
            };
            self.coverage.lacks_times |= schedule.ops.iter().any(is_untimed);
            self.rules.iter_mut().for_each(|(_, rule)| rule.schedule(&scene, schedule));
            self.path.add(schedule);
        });
    }

    fn finish(self, world: &World, info: &ProcessInfo, origin_ns: u64, wall_ns: u64) -> Findings {
        let (pid, rank) = (info.pid, info.rank);
        let scene = Scene { wall_ns, ..scene!(self, world) };
        let mut all = Findings { is_abridged: self.is_satisfied(), ..Findings::default() };
        for (spec, rule) in self.rules {
            let reason = self.coverage.limits(spec.needs, spec.uses_times);
            all.skipped.extend(reason.map(|reason| Skipped { rule: spec.name, reason }));
            if self.coverage.voids(spec.needs).is_some() {
                continue;
            }
            let finding = |Draft { tally, severity, message, fix, detail }| Finding {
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
                    offset_ns: tally.first.start_ns.saturating_sub(origin_ns),
                    source: tally.first.place.map(|at| self.places.frames[at as usize].clone()),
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

/// The execution status that a call of `clGetEventInfo` gave, if it asked for that.
fn polled_status(call: &Call) -> Option<i32> {
    let asked = call.word("param_name")? == u64::from(cl::CL_EVENT_COMMAND_EXECUTION_STATUS);
    match call.value("param_value") {
        Value::Bytes(bytes) if asked => number(bytes).map(|status| status as i32),
        _ => None,
    }
}

impl Observer for Checker<'_> {
    fn leave(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        let site = Site {
            function: call.raw.function(),
            tid: call.raw.tid,
            place: call.stack().and_then(|stack| self.places.number(world, stack)),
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
            let blocked = self.backlog.last().filter(|op| op.blocking).map(|op| op.id);
            // The rules see the command as it was enqueued, before the host knew its end.
            let news = blocked.map(|_| self.order.news_of(&stamp));
            let waited = blocked.zip(news).map(|(op, news)| Waited { news, awaited: vec![op] });
            let wait = self.account(call, site, waited);
            self.tell(world, call, site, Some(&stamp), wait);
            if blocked.is_some() {
                self.order.observe(&stamp, &mut News::None);
            }
        } else if call.end_ns.is_some() {
            let freed = if call.failed() { None } else { self.memory.apply(&world.model, call) };
            let waited = self.synchronise(world, call);
            let wait = self.account(call, site, waited);
            self.tell(world, call, site, None, wait);
            if let Some(store) = freed {
                self.rules.iter_mut().for_each(|(_, rule)| rule.freed(store));
            }
        } else {
            self.account(call, site, None);
            self.tell(world, call, site, None, None);
        }
        if self.backlog.is_due() {
            self.slice(world, world.now_ns, false);
        }
    }

    fn settled(&mut self, _: &World, command: &Command, fate: Fate) {
        self.backlog.settle(command.id, fate);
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
            self.slice(world, world.now_ns, true);
            self.backlog.resume(world.now_ns);
        }
    }

    fn is_satisfied(&self) -> bool {
        self.calls >= self.max_calls
    }
}
