//! Streams one process past an observer, keeping its model and joining commands to their times.

mod device_clock;
mod host_reads;
mod pending;

use crate::call::{Call, Known};
use crate::command::{Command, CommandId};
use crate::model::Model;
use crate::stacks::Stacks;
use crate::{Error, Fate, Status, Trace};
use clscope_api::Work;
use clscope_trace::read::{Damage, Note, Process, Record};
use clscope_trace::{NoteKind, Timing, setting};
use device_clock::DeviceClocks;
use host_reads::HostReads;
use pending::Pending;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[derive(Default)]
pub struct World {
    pub model: Model,
    pub stacks: Stacks,
    pub pending: Pending,
    /// How many commands there have been.
    commands: u64,
    /// The time of the latest record.
    pub now_ns: u64,
    /// Kept only where transfers are hashed.
    host_reads: Option<HostReads>,
    /// The extension functions that the program called, and that could not be recorded.
    pub untraced_calls: BTreeSet<String>,
}

/// Sees only the calls that are in scope.
#[allow(unused_variables)]
pub trait Observer {
    fn enter(&mut self, world: &World, call: &Call) {}
    /// The call has returned, and the model shows what it did; or it never will return.
    /// `command` is what it enqueued, whose fate follows at once or later.
    fn leave(&mut self, world: &World, call: &Call, command: Option<&Command>) {}
    /// Precedes `leave` for a call that was in progress where the recording ends.
    fn in_flight(&mut self, world: &World, call: &Call) {}
    fn settled(&mut self, world: &World, command: &Command, fate: Fate) {}
    fn note(&mut self, world: &World, note: &Note) {}
    fn is_satisfied(&self) -> bool {
        false
    }
}

/// Two observers of one walk. Neither can end it early.
impl<A: Observer, B: Observer> Observer for (&mut A, &mut B) {
    #[inline(always)]
    fn enter(&mut self, world: &World, call: &Call) {
        self.0.enter(world, call);
        self.1.enter(world, call);
    }

    #[inline(always)]
    fn leave(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        self.0.leave(world, call, command);
        self.1.leave(world, call, command);
    }

    fn in_flight(&mut self, world: &World, call: &Call) {
        self.0.in_flight(world, call);
        self.1.in_flight(world, call);
    }

    #[inline(always)]
    fn settled(&mut self, world: &World, command: &Command, fate: Fate) {
        self.0.settled(world, command, fate);
        self.1.settled(world, command, fate);
    }

    fn note(&mut self, world: &World, note: &Note) {
        self.0.note(world, note);
        self.1.note(world, note);
    }
}

pub fn functions(process: &Process) -> Vec<Known> {
    process.signatures.iter().map(Known::new).collect()
}

/// Gives `read` each log and its process, several at a time. The results are in the logs' order.
pub fn each_process<'t, T: Send>(
    trace: &'t Trace,
    read: impl Fn(&'t Path, &Process) -> T + Sync,
) -> Vec<Result<T, Error>> {
    let (logs, next) = (trace.logs(), AtomicUsize::new(0));
    let work = || {
        let taken = std::iter::from_fn(|| logs.get(next.fetch_add(1, Relaxed)));
        let read = |log| (log, trace.process(log).map(|process| read(log, &process)));
        taken.map(PathBuf::as_path).map(read).collect::<Vec<_>>()
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(logs.len());
    let mut results = std::thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
        let mut results = work();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|&(log, _)| log);
    results.into_iter().map(|(_, result)| result).collect()
}

pub fn walk(
    process: &Process,
    functions: &[Known],
    observer: &mut impl Observer,
) -> (World, Damage) {
    let clocks = DeviceClocks::of(process);
    let hashes = process.info.settings.iter().any(|(name, _)| name == setting::HASH_TRANSFERS);
    let mut world = World {
        stacks: Stacks::in_trace(&process.trace),
        host_reads: hashes.then(HostReads::default),
        ..World::default()
    };
    let damage = process.records().visit(
        #[inline(always)]
        |now_ns, record| {
            world.now_ns = now_ns;
            let call = |raw: _, end_ns| Call {
                raw,
                known: &functions[clscope_trace::read::Call::function(&raw)],
                end_ns,
            };
            match record {
                Record::Enter(raw) if raw.in_scope() => observer.enter(&world, &call(raw, None)),
                Record::Exit(raw) => world.exit(&call(raw, Some(now_ns)), observer),
                Record::Abandoned(raw) if raw.in_scope() => {
                    observer.leave(&world, &call(raw, None), None)
                }
                Record::InFlight(raw) if raw.in_scope() => {
                    observer.in_flight(&world, &call(raw, None));
                    observer.leave(&world, &call(raw, None), None);
                }
                Record::Enter(_) | Record::Abandoned(_) | Record::InFlight(_) => {}
                Record::Completion(completion) => {
                    let id = CommandId { start_ns: completion.call_start, lane: completion.lane };
                    world.host_reads.iter_mut().for_each(|reads| reads.completed(id));
                    if world.pending.seek(id)
                        && let Some(command) = world.pending.front()
                    {
                        let fate = match completion.status {
                            0 => clocks
                                .times(&completion, now_ns)
                                .map_or(Fate::NoTrueTimes, Fate::Timed),
                            status => Fate::Failed(Status(status)),
                        };
                        observer.settled(&world, command, fate);
                        world.pending.drop_front();
                    }
                }
                Record::Note(note) if note.kind == NoteKind::Fact => {
                    _ = world.model.learn(note.words, note.bytes)
                }
                Record::Note(note) if matches!(note.kind, NoteKind::Module | NoteKind::Stack) => {
                    world.stacks.learn(&note)
                }
                Record::Note(note) if note.kind == NoteKind::UntracedCall => {
                    world.untraced_calls.insert(crate::call::text(note.bytes));
                }
                Record::Note(note) => observer.note(&world, &note),
            }
            !observer.is_satisfied()
        },
    );
    let unfinished = std::mem::take(&mut world.pending).into_list();
    unfinished.iter().for_each(|command| observer.settled(&world, command, Fate::Unfinished));
    (world, damage)
}

impl World {
    #[inline(always)]
    fn exit(&mut self, call: &Call, observer: &mut impl Observer) {
        match call.work() {
            _ if !call.raw.in_scope() => self.model.apply(call),
            Some(work) if !call.failed() => self.enqueue(call, work, observer),
            _ => {
                self.model.apply(call);
                self.host_reads.iter_mut().for_each(|reads| reads.returned(call));
                observer.leave(self, call, None);
            }
        }
    }

    #[inline(never)]
    fn enqueue(&mut self, call: &Call, work: Work, observer: &mut impl Observer) {
        let mut command = Command::of(call, work, self.commands, &mut self.model);
        self.commands += 1;
        self.host_reads.iter_mut().for_each(|reads| reads.enqueued(call, &mut command));
        self.model.apply(call);
        observer.leave(self, call, Some(&command));
        match command.timing {
            Timing::Off => observer.settled(self, &command, Fate::NotTimeable),
            Timing::Skipped => observer.settled(self, &command, Fate::NotSampled),
            Timing::Always | Timing::Sampled => self.pending.push(command),
        }
    }
}
