//! Applies records to the world, and tells an observer.

use super::device_clock::DeviceClocks;
use super::host_reads::HostReads;
use super::observer::Observer;
use super::world::World;
use crate::call::{Call, Known};
use crate::command::{Command, CommandId};
use crate::stacks::Stacks;
use crate::{Model, Outcome, Status};
use clscope_api::{Quirk, Work};
use clscope_trace::read::{self, Cursor, Process, Record};
use clscope_trace::{NoteKind, Timing, setting};

/// A walk, which can pause and go on.
pub struct Walk<'p> {
    pub(crate) cursor: Cursor<'p>,
    pub(crate) functions: &'p [Known],
    pub(crate) clocks: &'p DeviceClocks,
    pub world: World,
}

#[inline(always)]
fn join<'a>(functions: &'a [Known], raw: read::Call<'a>, end_ns: Option<u64>) -> Call<'a> {
    Call { raw, known: &functions[raw.function()], end_ns }
}

impl<'p> Walk<'p> {
    pub(crate) fn new(
        process: &'p Process,
        model: Model,
        functions: &'p [Known],
        clocks: &'p DeviceClocks,
        stacks: Stacks,
    ) -> Self {
        let hashes = process.info.settings.iter().any(|(name, _)| name == setting::HASH_TRANSFERS);
        let world = World {
            model,
            stacks,
            host_reads: hashes.then(HostReads::default),
            ..World::default()
        };
        Self { cursor: process.records(), functions, clocks, world }
    }

    /// Goes on up to `limit_ns`, or until the observer is satisfied.
    pub(crate) fn advance(&mut self, limit_ns: u64, observer: &mut impl Observer) {
        let Self { cursor, functions, clocks, world } = self;
        cursor.visit(
            limit_ns,
            #[inline(always)]
            |now_ns, record| {
                world.now_ns = now_ns;
                match record {
                    Record::Enter(raw) if raw.in_scope() => {
                        let call = &join(functions, raw, None);
                        if call.asks_for_binaries() {
                            world.compiling.query(call);
                        }
                        observer.enter(world, call)
                    }
                    Record::Exit(raw) => world.exit(&join(functions, raw, Some(now_ns)), observer),
                    Record::Abandoned(raw) if raw.in_scope() => {
                        abandon(world, &join(functions, raw, None), observer)
                    }
                    Record::Enter(_) | Record::Abandoned(_) => {}
                    Record::Completion(completion) => {
                        let id =
                            CommandId { start_ns: completion.call_start, lane: completion.lane };
                        world.host_reads.iter_mut().for_each(|reads| reads.completed(id));
                        if world.pending.seek(id)
                            && let Some(command) = world.pending.front()
                        {
                            let batches = || {
                                let (catalog, device) =
                                    (&world.model.catalog, command.device(&world.model));
                                device.is_some_and(|it| {
                                    catalog
                                        .has_quirk(&catalog.devices[it], Quirk::TimesWholeBatches)
                                })
                            };
                            let mut outcome = match completion.status {
                                0 if clocks.is_of_batch(&completion, batches) => {
                                    world.has_batch_times = true;
                                    Outcome::NoTrueTimes
                                }
                                0 => clocks
                                    .times(&completion, now_ns)
                                    .map_or(Outcome::NoTrueTimes, Outcome::Timed),
                                status => Outcome::Failed(Status(status)),
                            };
                            if let Outcome::Timed(times) = &mut outcome {
                                world.compiling.correct(&world.model.catalog, command, times);
                            }
                            observer.completed(world, command, outcome);
                            world.pending.drop_front();
                        }
                    }
                    Record::Note(note) => world.note(&note, observer),
                }
                !observer.is_satisfied()
            },
        );
    }

    /// Gives `visit` each call in scope that has been entered and has not ended.
    pub(crate) fn each_in_progress(&self, mut visit: impl FnMut(&Call)) {
        let calls = self.cursor.calls_in_progress().filter(read::Call::in_scope);
        calls.for_each(|raw| visit(&join(self.functions, raw, None)));
    }

    /// Goes on to the end, or until the observer is satisfied. The commands that have no outcome by
    /// then are unfinished.
    pub fn finish(&mut self, observer: &mut impl Observer) {
        self.advance(u64::MAX, observer);
        self.wind_up(observer);
    }

    fn wind_up(&mut self, observer: &mut dyn Observer) {
        self.each_in_progress(|call| {
            if !observer.is_satisfied() {
                observer.in_flight(&self.world, call);
                observer.leave(&self.world, call, None);
            }
        });
        let unfinished = std::mem::take(&mut self.world.pending).into_list();
        unfinished
            .iter()
            .for_each(|command| observer.completed(&self.world, command, Outcome::Unfinished));
    }
}

#[cold]
#[inline(never)]
fn abandon(world: &World, call: &Call, observer: &mut dyn Observer) {
    observer.leave(world, call, None);
}

impl World {
    #[inline(never)]
    fn note(&mut self, note: &read::Note, observer: &mut dyn Observer) {
        match note.kind {
            NoteKind::Fact => {
                let allocations = self.model.memory.usage.allocations;
                self.model.learn(note.words, note.bytes);
                if let &[_, handle, ..] = note.words
                    && self.model.memory.usage.allocations > allocations
                    && let Some(allocation) = self.model.allocation(handle)
                {
                    observer.sized(self, handle, allocation);
                }
            }
            NoteKind::Module | NoteKind::Stack => {
                self.stacks.learn(note);
                observer.definition(note);
            }
            NoteKind::UntracedCall => {
                self.untraced_calls.insert(crate::call::text(note.bytes));
                observer.note(self, note);
            }
            _ => observer.note(self, note),
        }
    }

    #[inline(always)]
    fn exit(&mut self, call: &Call, observer: &mut impl Observer) {
        match call.work() {
            _ if !call.raw.in_scope() => self.model.apply(call),
            Some(work) if !call.failed() => self.enqueue(call, work, observer),
            _ => {
                if call.asks_for_binaries() {
                    self.compiling.query(call);
                }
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
            Timing::Off => observer.completed(self, &command, Outcome::NotTimeable),
            Timing::Skipped => observer.completed(self, &command, Outcome::NotSampled),
            Timing::Always | Timing::Sampled => self.pending.push(command),
        }
    }
}
