//! Every call with its decoded arguments and its command's times, in the order of returning.

use crate::summary::Problem;
use clscope_model::argument::Decoder;
use clscope_model::call::{Call, Known};
use clscope_model::command::Command;
use clscope_model::life::Origins;
use clscope_model::stacks::Stack;
use clscope_model::walk::{Observer, World};
use clscope_model::{Argument, Error, Outcome, Process, Spans, Status, Trace, Window};
use clscope_trace::read::Damage;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::rc::Rc;

/// The most lines that wait for a command's outcome. Beyond that, a second walk looks ahead.
const MAX_HELD: usize = 20_000;

pub struct Filter<'a> {
    pub function: &'a dyn Fn(&str) -> bool,
    /// Empty for all.
    pub threads: &'a [u32],
    pub processes: &'a [u32],
    /// Keeps calls that overlap this span, in nanoseconds from the start of the run.
    pub span: std::ops::RangeInclusive<u64>,
    /// Keeps only calls that failed, or whose command did.
    pub failed: bool,
}

pub struct Line<'a> {
    pub name: &'a str,
    pub pid: u32,
    pub tid: u32,
    pub start_ns: u64,
    /// When the run began on this line's host.
    pub origin_ns: u64,
    /// `None` for a call that never returned.
    pub end_ns: Option<u64>,
    pub status: Option<Status>,
    pub failed: bool,
    pub result: Option<Argument>,
    pub arguments: Vec<(&'a str, Argument)>,
    /// The kernel that the call launched.
    pub kernel: Option<String>,
    pub command: Option<Outcome>,
    /// Of the bytes that the call takes from the host.
    pub hash: Option<u64>,
    pub stack: Option<Rc<Stack>>,
}

/// Gives `emit` each line that passes, while it returns true. Returns what could not be read.
pub fn list(
    trace: &Trace,
    filter: &Filter,
    emit: &mut dyn FnMut(&Line) -> bool,
) -> Result<Vec<Problem>, Error> {
    let headers = trace.each_process(|log, process| (process.info.clone(), process.image, log));
    let (mut headers, mut problems) = Problem::sift(trace, headers)?;
    let origins =
        Origins::of(trace, headers.iter().map(|(info, ..)| (&info.host, info.started_ns)));
    headers.sort_by_cached_key(|(info, image, _)| {
        (info.host.clone(), info.started_ns, info.pid, *image)
    });
    for (info, _, log) in headers {
        if !filter.processes.is_empty() && !filter.processes.contains(&info.pid) {
            continue;
        }
        let process = trace.process(log)?;
        let functions = &process.functions;
        let mut lister = Lister {
            wanted: functions
                .iter()
                .map(|known| (filter.function)(&known.signature.name))
                .collect(),
            functions,
            filter,
            process: &process,
            origin_ns: origins.on(&info.host).unwrap_or(0),
            late: None,
            held: VecDeque::new(),
            waiting: FxHashMap::default(),
            emitted: 0,
            emit,
            going: true,
        };
        let (world, damage) = walk(&process, lister.spans().as_ref(), &mut lister);
        if !lister.going {
            break;
        }
        problems.extend(Problem::of_recording(&process, &world, damage));
    }
    Ok(problems)
}

/// How many calls the trace has, and when its last record is, from the start of the run. With
/// indexes, it reads no log.
pub fn extent(trace: &Trace) -> (u64, u64) {
    let all = trace.each_process(|_, process| {
        let whole = process.index().whole();
        (process.info.clone(), whole.calls, whole.last_ns)
    });
    let all: Vec<_> = all.into_iter().flatten().collect();
    let origins = Origins::of(trace, all.iter().map(|(info, ..)| (&info.host, info.started_ns)));
    let ends = all.iter().filter_map(|(info, _, ns)| ns.checked_sub(origins.on(&info.host)?));
    (all.iter().map(|(_, calls, _)| calls).sum(), ends.max().unwrap_or(0))
}

/// Finds the commands whose outcome comes long after their call.
#[derive(Default)]
struct Scout {
    calls: usize,
    /// Both by the command's number.
    enqueued_at: FxHashMap<u64, usize>,
    late: FxHashMap<u64, Outcome>,
}

impl Observer for Scout {
    fn leave_outside(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        self.leave(world, call, command);
    }

    fn completed_outside(&mut self, world: &World, command: &Command, outcome: Outcome) {
        self.completed(world, command, outcome);
    }

    fn leave(&mut self, _: &World, _: &Call, command: Option<&Command>) {
        self.calls += 1;
        self.enqueued_at.extend(command.map(|command| (command.number, self.calls)));
    }

    fn completed(&mut self, _: &World, command: &Command, outcome: Outcome) {
        if self.enqueued_at.remove(&command.number).is_some_and(|at| self.calls - at > MAX_HELD) {
            self.late.insert(command.number, outcome);
        }
    }
}

struct Lister<'a> {
    functions: &'a [Known],
    wanted: Vec<bool>,
    filter: &'a Filter<'a>,
    process: &'a Process,
    origin_ns: u64,
    /// What the scout found, once it has been sent.
    late: Option<FxHashMap<u64, Outcome>>,
    /// Lines in order, each with whether it is whole.
    held: VecDeque<(Line<'a>, bool)>,
    /// Which line, counted from the first, waits for each command.
    waiting: FxHashMap<u64, usize>,
    emitted: usize,
    emit: &'a mut dyn FnMut(&Line) -> bool,
    going: bool,
}

fn walk(process: &Process, spans: Option<&Spans>, observer: &mut impl Observer) -> (World, Damage) {
    match spans {
        Some(spans) => process.walk_spans(spans, observer),
        None => process.walk(observer),
    }
}

impl Lister<'_> {
    /// What must be walked, unless that is everything.
    fn spans(&self) -> Option<Spans> {
        let (from_ns, to_ns) = self.filter.span.clone().into_inner();
        let window = Window {
            from_ns: Some(from_ns).filter(|&ns| ns > 0),
            to_ns: to_ns.checked_add(1),
            range: None,
        };
        (window != Window::default()).then(|| [window.times(self.origin_ns)].into_iter().collect())
    }

    fn passes(&self, call: &Call, has_command: bool) -> bool {
        let Filter { threads, span, failed, .. } = self.filter;
        let since_origin = |ns: u64| ns.saturating_sub(self.origin_ns);
        self.wanted[call.raw.function()]
            && (threads.is_empty() || threads.contains(&call.raw.tid))
            && since_origin(call.raw.start_ns()) <= *span.end()
            && call.end_ns.is_none_or(|end_ns| since_origin(end_ns) >= *span.start())
            && (!failed || call.failed() || has_command)
    }

    /// Returns whether a line was waiting for the command.
    fn complete(&mut self, command: u64, outcome: Outcome) -> bool {
        let Some(number) = self.waiting.remove(&command) else { return false };
        let (line, whole) = &mut self.held[number - self.emitted];
        (line.command, *whole) = (Some(outcome), true);
        true
    }

    fn look_ahead(&mut self) {
        let mut scout = Scout::default();
        walk(self.process, self.spans().as_ref(), &mut scout);
        scout.late.retain(|&command, &mut outcome| !self.complete(command, outcome));
        self.late = Some(scout.late);
    }

    fn flush(&mut self) {
        while self.held.front().is_some_and(|(_, whole)| *whole)
            && let Some((line, _)) = self.held.pop_front()
        {
            self.emitted += 1;
            if !self.filter.failed || line.failed || line.command.and_then(Outcome::error).is_some()
            {
                self.going = self.going && (self.emit)(&line);
            }
        }
    }
}

/// A call that began before the span may reach into it, so the filter alone decides.
impl Observer for Lister<'_> {
    fn leave_outside(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        self.leave(world, call, command);
    }

    fn completed_outside(&mut self, world: &World, command: &Command, outcome: Outcome) {
        self.completed(world, command, outcome);
    }

    fn leave(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        if !self.passes(call, command.is_some()) {
            return;
        }
        // Lines are held for longer than `call` lives.
        let signature = &self.functions[call.raw.function()].signature;
        let names = signature.params.iter().map(|param| param.0.as_str());
        let decoder = Decoder { call, model: &world.model };
        let line = Line {
            name: &signature.name,
            pid: self.process.info.pid,
            tid: call.raw.tid,
            start_ns: call.raw.start_ns(),
            origin_ns: self.origin_ns,
            end_ns: call.end_ns,
            status: call.status(),
            failed: call.failed(),
            result: decoder.result(),
            arguments: names.zip(decoder.arguments()).collect(),
            kernel: command.and_then(|command| {
                Some(world.model.catalog.kernels[command.kernel?].name.clone())
            }),
            command: command.and_then(|command| self.late.as_mut()?.remove(&command.number)),
            hash: command.map_or_else(|| call.initial_hash(), |command| command.hash),
            stack: call.stack().map(|id| world.stacks.get(id)),
        };
        let awaited = command.filter(|_| line.command.is_none());
        self.waiting
            .extend(awaited.map(|command| (command.number, self.emitted + self.held.len())));
        self.held.push_back((line, awaited.is_none()));
        if self.held.len() > MAX_HELD && self.late.is_none() {
            self.look_ahead();
        }
        self.flush();
    }

    fn completed(&mut self, _: &World, command: &Command, outcome: Outcome) {
        self.complete(command.number, outcome);
        self.flush();
    }

    fn is_satisfied(&self) -> bool {
        !self.going
    }
}
