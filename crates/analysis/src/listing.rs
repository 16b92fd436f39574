//! Every call with its decoded arguments and its command's times, in the order of returning.

use crate::argument::Decoder;
use crate::call::{Call, Known};
use crate::command::{Command, CommandId};
use crate::stacks::{Frame, StackId};
use crate::summary::Problem;
use crate::walk::{self, Observer, World};
use crate::{Argument, Error, Fate, Status, Trace};
use clscope_trace::read::Process;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::rc::Rc;

/// The most lines that wait for a command's fate. Fates that come later are found beforehand.
const MAX_HELD: u64 = 20_000;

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
    pub command: Option<Fate>,
    /// Of the bytes that the call takes from the host.
    pub hash: Option<u64>,
    /// Innermost first, and the position of the user's own frame.
    pub stack: Option<Rc<[Frame]>>,
    pub site: Option<usize>,
}

/// Gives `emit` each line that passes, while it returns true. Returns what could not be read.
pub fn list(
    trace: &Trace,
    filter: &Filter,
    emit: &mut dyn FnMut(&Line) -> bool,
) -> Result<Vec<Problem>, Error> {
    let (mut problems, mut origins) = (Vec::new(), FxHashMap::<String, u64>::default());
    let mut logs = Vec::new();
    for log in trace.logs() {
        match trace.process(log) {
            Ok(Process { info, image, .. }) => {
                let runs = trace.runs.iter().filter(|run| run.host == info.host);
                let origin = runs.map(|run| run.start_ns).min().unwrap_or(info.started_ns);
                origins
                    .entry(info.host.clone())
                    .and_modify(|known| *known = origin.min(*known))
                    .or_insert(origin);
                logs.push(((info.host, info.started_ns, info.pid, image), log));
            }
            Err(error) => problems.push(Problem::unreadable(error)?),
        }
    }
    logs.sort();
    for ((host, _, pid, _), log) in logs {
        if !filter.processes.is_empty() && !filter.processes.contains(&pid) {
            continue;
        }
        let process = trace.process(log)?;
        let functions = walk::functions(&process);
        let mut scout = Scout::default();
        walk::walk(&process, &functions, &mut scout);
        let mut lister = Lister {
            wanted: functions
                .iter()
                .map(|known| (filter.function)(&known.signature.name))
                .collect(),
            functions: &functions,
            filter,
            pid,
            origin_ns: origins[&host],
            late: scout.late,
            stacks: FxHashMap::default(),
            held: VecDeque::new(),
            waiting: FxHashMap::default(),
            emitted: 0,
            emit,
            going: true,
        };
        let (_, damage) = walk::walk(&process, &functions, &mut lister);
        if !lister.going {
            break;
        }
        problems.extend(Problem::of_recording(&process, damage));
    }
    Ok(problems)
}

/// Finds the commands whose fate comes long after their call.
#[derive(Default)]
struct Scout {
    calls: u64,
    enqueued_at: FxHashMap<CommandId, u64>,
    late: FxHashMap<CommandId, Fate>,
}

impl Observer for Scout {
    fn leave(&mut self, _: &World, _: &Call, command: Option<&Command>) {
        self.calls += 1;
        self.enqueued_at.extend(command.map(|command| (command.id, self.calls)));
    }

    fn settled(&mut self, _: &World, command: &Command, fate: Fate) {
        if self.enqueued_at.remove(&command.id).is_some_and(|at| self.calls - at > MAX_HELD) {
            self.late.insert(command.id, fate);
        }
    }
}

struct Lister<'a> {
    functions: &'a [Known],
    wanted: Vec<bool>,
    filter: &'a Filter<'a>,
    pid: u32,
    origin_ns: u64,
    late: FxHashMap<CommandId, Fate>,
    /// Lines share their frames, as many may be held.
    stacks: FxHashMap<StackId, Rc<[Frame]>>,
    /// Lines in order, each with whether it is whole.
    held: VecDeque<(Line<'a>, bool)>,
    /// Which line, counted from the first, waits for each command.
    waiting: FxHashMap<CommandId, usize>,
    emitted: usize,
    emit: &'a mut dyn FnMut(&Line) -> bool,
    going: bool,
}

impl Lister<'_> {
    fn passes(&self, call: &Call, has_command: bool) -> bool {
        let Filter { threads, span, failed, .. } = self.filter;
        let since_origin = |ns: u64| ns.saturating_sub(self.origin_ns);
        self.wanted[call.raw.function()]
            && (threads.is_empty() || threads.contains(&call.raw.tid))
            && since_origin(call.raw.start_ns()) <= *span.end()
            && call.end_ns.is_none_or(|end_ns| since_origin(end_ns) >= *span.start())
            && (!failed || call.failed() || has_command)
    }

    fn flush(&mut self) {
        while self.held.front().is_some_and(|(_, whole)| *whole)
            && let Some((line, _)) = self.held.pop_front()
        {
            self.emitted += 1;
            if !self.filter.failed || line.failed || matches!(line.command, Some(Fate::Failed(_))) {
                self.going = self.going && (self.emit)(&line);
            }
        }
    }
}

impl Observer for Lister<'_> {
    fn leave(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        if !self.passes(call, command.is_some()) {
            return;
        }
        let signature = &self.functions[call.raw.function()].signature;
        let decoder = Decoder { call, model: &world.model };
        let line = Line {
            name: &signature.name,
            pid: self.pid,
            tid: call.raw.tid,
            start_ns: call.raw.start_ns(),
            origin_ns: self.origin_ns,
            end_ns: call.end_ns,
            status: call.status(),
            failed: call.failed(),
            result: decoder.result(),
            arguments: signature
                .params
                .iter()
                .map(|param| param.0.as_str())
                .zip(decoder.arguments())
                .collect(),
            kernel: command.and_then(|command| {
                Some(world.model.catalog.kernels[command.kernel?].name.clone())
            }),
            command: command.and_then(|command| self.late.remove(&command.id)),
            hash: command.map_or_else(|| call.initial_hash(), |command| command.hash),
            stack: call.stack().map(|id| {
                let frames = || world.stacks.frames(id).cloned().collect();
                self.stacks.entry(id).or_insert_with(frames).clone()
            }),
            site: call.stack().and_then(|id| world.stacks.site_position(id)),
        };
        let awaited = command
            .filter(|command| line.command.is_none() && !self.waiting.contains_key(&command.id));
        self.waiting.extend(awaited.map(|command| (command.id, self.emitted + self.held.len())));
        self.held.push_back((line, awaited.is_none()));
        self.flush();
    }

    fn settled(&mut self, _: &World, command: &Command, fate: Fate) {
        if let Some(number) = self.waiting.remove(&command.id) {
            let (line, whole) = &mut self.held[number - self.emitted];
            (line.command, *whole) = (Some(fate), true);
            self.flush();
        }
    }

    fn is_satisfied(&self) -> bool {
        !self.going
    }
}
