//! The commands that have not finished, and what each waits for.

use crate::CallRef;
use clscope_api::{Class, Id, Kind, NVIDIA_FAULT, Param, Work, cl};
use clscope_model::call::Call;
use clscope_model::command::Command;
use clscope_model::kernel_arguments::KernelArguments;
use clscope_model::walk::{Observer, World};
use clscope_model::{Argument, KernelId, NOW, Name, Outcome, QueueId, Status};
use clscope_trace::read::Note;
use clscope_trace::{NoteKind, Timing};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

/// How many finished launches are kept as suspects of a lost context.
const MAX_SUSPECTS: usize = 64;

/// Whether a call failed as calls do once a kernel has destroyed its context.
pub fn tells_of_loss(call: &Call) -> bool {
    let waits = call.blocks() || call.known.class == Class::Wait;
    match call.raw.status() {
        NVIDIA_FAULT => true,
        cl::CL_OUT_OF_RESOURCES => waits || call.work().is_some_and(|work| work != Work::Kernel),
        cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => waits,
        cl::CL_INVALID_COMMAND_QUEUE => call.id() == Some(Id::clFinish),
        _ => false,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Awaited {
    Command(u64),
    UserEvent(Name),
}

#[derive(Clone)]
pub struct Unfinished {
    pub command: Command,
    pub call: CallRef,
    pub wait_list: Vec<Awaited>,
    pub arguments: Vec<Argument>,
    /// Each with the user event that it is given, if any.
    pub callbacks: Vec<(CallRef, Option<Name>)>,
}

#[derive(Default)]
pub struct QueueState {
    pub open: BTreeSet<u64>,
    /// The commands below this number have been flushed.
    pub flushed: u64,
    /// When a command last finished.
    pub progress_ns: u64,
}

/// A call that has not returned, or the last of a thread's polls of an event.
pub struct Blocked {
    pub call: CallRef,
    pub queue: Option<QueueId>,
    /// `None` if the trace does not have them.
    pub events: Option<Vec<Awaited>>,
    /// The launch that the call itself makes.
    pub launch: Option<(KernelId, Vec<Argument>)>,
    pub blocks: bool,
}

pub struct Thread {
    pub first_ns: u64,
    pub last: CallRef,
    pub polling: Option<Blocked>,
    noted: Option<Vec<Awaited>>,
}

/// The first call that failed as calls do in a lost context.
pub struct Loss {
    pub call: CallRef,
    pub status: Status,
    pub suspects: Vec<Unfinished>,
}

#[derive(Default)]
pub struct Outstanding {
    pub commands: BTreeMap<u64, Unfinished>,
    pub queues: FxHashMap<QueueId, QueueState>,
    /// Those that are not set, with the calls that made them.
    pub user_events: FxHashMap<Name, CallRef>,
    pub blocked: Vec<Blocked>,
    pub threads: FxHashMap<u32, Thread>,
    pub buffer_bytes: FxHashMap<Name, u64>,
    /// The longest launch of each kernel that finished.
    pub longest_ns: FxHashMap<KernelId, u64>,
    pub last_failure: Option<(CallRef, Status)>,
    pub first_callback: Option<CallRef>,
    pub loss: Option<Loss>,
    events: FxHashMap<u64, Awaited>,
    arguments: KernelArguments,
    /// The launches that have ended since the last wait that succeeded.
    suspects: Vec<Unfinished>,
    has_failed_user_event: bool,
    count: u64,
}

impl Unfinished {
    /// Whether the trace would show its end.
    pub fn is_timed(&self) -> bool {
        matches!(self.command.timing, Timing::Always | Timing::Sampled)
    }
}

impl Outstanding {
    pub fn is_open(&self, awaited: &Awaited) -> bool {
        match awaited {
            Awaited::Command(number) => self.commands.contains_key(number),
            Awaited::UserEvent(name) => self.user_events.contains_key(name),
        }
    }

    pub fn launches(&self) -> impl Iterator<Item = &Unfinished> {
        self.commands.values().filter(|it| it.command.kernel.is_some())
    }

    fn resolve(&self, events: &[u64]) -> Vec<Awaited> {
        events.iter().filter_map(|event| self.events.get(event).copied()).collect()
    }

    fn queue_of(&self, awaited: Awaited) -> Option<QueueId> {
        let Awaited::Command(number) = awaited else { return None };
        self.commands.get(&number)?.command.queue
    }

    fn flush(&mut self, queue: Option<QueueId>) {
        queue
            .into_iter()
            .for_each(|queue| self.queues.entry(queue).or_default().flushed = self.count);
    }

    fn remove(&mut self, number: u64) -> Option<Unfinished> {
        let finished = self.commands.remove(&number)?;
        self.queues.get_mut(&finished.command.queue?)?.open.remove(&number);
        Some(finished)
    }

    /// Takes as finished the commands of a queue up to `last`, if the queue runs in order or `all` have.
    fn finish_up_to(&mut self, world: &World, queue: QueueId, last: u64, all: bool) {
        let state = self.queues.entry(queue).or_default();
        let first = if all || !world.model.catalog.queues[queue].out_of_order { 0 } else { last };
        state.progress_ns = world.now_ns;
        for number in Vec::from_iter(state.open.range(first..=last).copied()) {
            self.remove(number);
        }
    }

    fn enqueue(&mut self, world: &World, call: &Call, command: &Command) {
        let (number, wait_list) = (command.number, self.resolve(call.wait_list()));
        self.count = number + 1;
        self.events.extend(call.event_out().iter().map(|&event| (event, Awaited::Command(number))));
        let Some(queue) = command.queue else { return };
        self.queues.entry(queue).or_default().open.insert(number);
        let arguments =
            command.kernel.map(|_| self.arguments.of(&world.model, call)).unwrap_or_default();
        let (command, callbacks) = (command.clone(), Vec::new());
        self.commands.insert(
            number,
            Unfinished { command, call: CallRef::of(call), wait_list, arguments, callbacks },
        );
        if call.blocks() {
            self.finish_up_to(world, queue, number, false);
        }
    }

    fn follow(&mut self, world: &World, call: &Call) -> Option<()> {
        let (objects, event) = (&world.model.objects, call.word(Param::event));
        let user_event = |handle| objects.name(Kind::Event, handle, NOW);
        match call.id()? {
            Id::clCreateUserEvent => {
                let name = user_event(call.raw.result())?;
                self.events.insert(call.raw.result(), Awaited::UserEvent(name));
                self.user_events.insert(name, CallRef::of(call));
            }
            Id::clSetUserEventStatus => {
                self.has_failed_user_event |= (call.word(Param::execution_status)? as i32) < 0;
                self.user_events.remove(&user_event(event?)?);
            }
            Id::clSetEventCallback => {
                self.first_callback.get_or_insert(CallRef::of(call));
                let Awaited::Command(number) = self.events.get(&event?)? else { return None };
                let given = call.word(Param::user_data).and_then(user_event);
                self.commands.get_mut(number)?.callbacks.push((CallRef::of(call), given));
            }
            Id::clFinish => {
                let queue = world.model.listed_arg(call, Param::command_queue)?;
                let open = self.queues.get(&queue)?.open.iter();
                let earlier =
                    open.take_while(|it| self.commands[it].call.start_ns < call.raw.start_ns());
                self.finish_up_to(world, queue, *earlier.last()?, true);
            }
            Id::clWaitForEvents => {
                for awaited in self.resolve(call.wait_list()) {
                    if let (Awaited::Command(number), Some(queue)) =
                        (awaited, self.queue_of(awaited))
                    {
                        self.finish_up_to(world, queue, number, false);
                    }
                }
            }
            _ if call.known.class == Class::Create => {
                let name = objects.name(Kind::Memory, call.raw.result(), NOW)?;
                let bytes = call
                    .word(Param::size)
                    .or(call.words(Param::buffer_create_info).get(1).copied());
                self.buffer_bytes.insert(name, bytes?);
            }
            _ => {}
        }
        Some(())
    }

    fn poll(&mut self, call: &Call) {
        let is_poll = call.id() == Some(Id::clGetEventInfo)
            && call.question() == Some(cl::CL_EVENT_COMMAND_EXECUTION_STATUS);
        let events = is_poll.then(|| self.resolve(call.word(Param::event).as_slice()));
        let Some(thread) = self.threads.get_mut(&call.raw.tid) else { return };
        if thread.polling.as_ref().map(|it| &it.events) != Some(&events) {
            let call = CallRef::of(call);
            thread.polling = is_poll.then_some(Blocked {
                call,
                queue: None,
                events,
                launch: None,
                blocks: true,
            });
        }
    }

    fn fail(&mut self, call: &Call, status: Status) {
        self.last_failure = Some((CallRef::of(call), status));
        if self.loss.is_none() && !self.has_failed_user_event && tells_of_loss(call) {
            let suspects = self.suspects.iter().chain(self.launches()).cloned().collect();
            self.loss = Some(Loss { call: CallRef::of(call), status, suspects });
        }
    }
}

impl Observer for Outstanding {
    fn enter(&mut self, world: &World, call: &Call) {
        let last = CallRef::of(call);
        let new = Thread { first_ns: last.start_ns, last, polling: None, noted: None };
        let thread = self.threads.entry(last.tid).or_insert(new);
        (thread.last, thread.noted) = (last, None);
        if call.blocks()
            || matches!(call.id(), Some(Id::clFlush | Id::clFinish | Id::clReleaseCommandQueue))
        {
            self.flush(world.model.listed_arg(call, Param::command_queue));
        }
    }

    fn note(&mut self, _: &World, note: &Note) {
        if note.kind != NoteKind::Awaited {
            return;
        }
        let events = self.resolve(note.words);
        events.iter().for_each(|&event| self.flush(self.queue_of(event)));
        self.threads.entry(note.tid).and_modify(|thread| thread.noted = Some(events));
    }

    fn in_flight(&mut self, world: &World, call: &Call) {
        let kernel = world
            .model
            .listed_arg(call, Param::kernel)
            .filter(|_| call.work() == Some(Work::Kernel));
        self.blocked.push(Blocked {
            call: CallRef::of(call),
            queue: world.model.listed_arg(call, Param::command_queue),
            events: self.threads.get_mut(&call.raw.tid).and_then(|thread| thread.noted.take()),
            launch: kernel.map(|kernel| (kernel, self.arguments.of(&world.model, call))),
            blocks: call.blocks() || call.known.class == Class::Wait,
        });
    }

    fn leave(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        let Some(status) = call.status() else { return };
        self.arguments.apply(call);
        self.poll(call);
        if call.failed() {
            return self.fail(call, status);
        }
        match command {
            Some(command) => self.enqueue(world, call, command),
            None => _ = self.follow(world, call),
        }
        if call.blocks() || call.known.class == Class::Wait {
            self.suspects.clear();
        }
    }

    fn completed(&mut self, world: &World, command: &Command, outcome: Outcome) {
        if matches!(outcome, Outcome::Unfinished | Outcome::NotSampled | Outcome::NotTimeable) {
            return;
        }
        if let Some((kernel, ns)) = command.kernel.zip(outcome.duration_ns()) {
            let longest = self.longest_ns.entry(kernel).or_default();
            *longest = ns.max(*longest);
        }
        let finished = self.remove(command.number).filter(|it| it.command.kernel.is_some());
        if outcome.times().is_none() && self.suspects.len() < MAX_SUSPECTS {
            self.suspects.extend(finished);
        }
        command
            .queue
            .into_iter()
            .for_each(|queue| self.finish_up_to(world, queue, command.number, false));
    }
}
