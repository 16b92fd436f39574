//! Watches the threads of one process.

use super::output::Output;
use super::stacks::{Found, Stacks};
use clscope_sys::clock::monotonic_ns;
use clscope_sys::remote::{self, Event, Position, Running, Wait};
use clscope_sys::{perf, processes};
use clscope_trace::host::{Line, State};
use std::collections::{BTreeMap, BTreeSet};
use std::io;

/// Python's frames are read when a snapshot arrives. After this long they no longer go with it.
const FRESH_NS: u64 = 500_000;

struct Thread {
    /// In the output.
    number: u32,
    files: remote::Thread,
    /// It is opened when the thread is first seen running. The inner `None` means that that failed.
    running: Option<Option<Running>>,
    /// What was last written.
    last: Option<(State, Option<u32>)>,
    /// The ticks that have found it running since its last snapshot.
    unseen_ticks: u32,
    is_foreign: bool,
}

pub struct Process {
    pid: u32,
    period_ns: u64,
    image: Option<processes::Image>,
    threads: BTreeMap<u32, Thread>,
    /// Threads that are not the program's, or cannot be read.
    ignored: BTreeSet<u32>,
    stacks: Stacks,
}

pub fn no_snapshots(error: &io::Error) -> String {
    let why = match error.kind() {
        _ if !remote::CAN_UNWIND => "clscope unwinds them only on x86-64".into(),
        io::ErrorKind::OutOfMemory => "too little memory may be locked; raise `ulimit -l`".into(),
        _ => perf::remedy(error),
    };
    format!("the native stacks of running threads are missing: {why}")
}

impl Process {
    pub fn new(pid: u32, period_ns: u64) -> Self {
        let (image, threads, ignored, stacks) = Default::default();
        Self { pid, period_ns, image, threads, ignored, stacks }
    }

    pub fn watched(&self) -> usize {
        self.threads.len()
    }

    pub fn running(&mut self) -> impl Iterator<Item = &mut Running> {
        self.threads.values_mut().filter_map(|thread| thread.running.as_mut()?.as_mut())
    }

    /// Starts to watch at most `room` new threads. Returns whether the process is still there.
    pub fn find_threads(&mut self, room: &mut usize, output: &mut Output) -> bool {
        let (image, present) =
            (processes::Image::of(self.pid), BTreeSet::from_iter(processes::threads(self.pid)));
        if image.is_some() && image != self.image {
            (self.image, self.stacks) = (image, Stacks::default());
        }
        self.ignored.retain(|tid| present.contains(tid));
        for &tid in present.difference(&self.ignored) {
            if self.threads.contains_key(&tid) {
                continue;
            }
            let Some(rest) = room.checked_sub(1) else {
                output.lacks(format!("only {} threads are sampled at a time", super::MAX_THREADS));
                break;
            };
            let files = remote::Thread::open(self.pid, tid);
            let number = output.thread(self.pid, tid, files.name());
            self.threads.insert(
                tid,
                Thread {
                    number,
                    files,
                    running: None,
                    last: None,
                    unseen_ticks: 0,
                    is_foreign: false,
                },
            );
            *room = rest;
        }
        !present.is_empty() || !self.threads.is_empty()
    }

    pub fn take_snapshots(&mut self, output: &mut Output) {
        let stacks = &mut self.stacks;
        for (&tid, thread) in &mut self.threads {
            let Some(Some(running)) = &mut thread.running else { continue };
            running.drain(|event| {
                let Event::Snapshot(snapshot) = event else { return stacks.is_stale = true };
                let now_ns = monotonic_ns();
                let is_late =
                    stacks.has_python() && now_ns.saturating_sub(snapshot.time_ns) > FRESH_NS;
                let python_only =
                    is_late.then(|| stacks.read(tid, None, &[], output).stack).flatten();
                let (time_ns, Found { stack, is_foreign }) = match python_only {
                    Some(stack) => (now_ns, Found { stack: Some(stack), is_foreign: false }),
                    None => (
                        snapshot.time_ns,
                        stacks.read(tid, Some(snapshot.registers), snapshot.stack, output),
                    ),
                };
                thread.is_foreign |= is_foreign;
                if let Some(stack) = stack {
                    thread.unseen_ticks = 0;
                    output.add(Line::Snapshot(thread.number, time_ns, stack));
                }
            });
        }
    }

    pub fn tick(&mut self, output: &mut Output) {
        /// After this many ticks with no snapshot, Python's frames are read without one.
        const PATIENCE: u32 = 3;
        let Self { pid, period_ns, threads, ignored, stacks, .. } = self;
        threads.retain(|&tid, thread| {
            let position = thread.files.position().unwrap_or_else(|error| {
                output.lacks(remote::remedy(&error));
                Position::Gone
            });
            let now = match position {
                Position::Unchanged => thread.last,
                Position::Gone => None,
                Position::Running => {
                    stacks.is_stale |= thread.running.is_none();
                    let open = || {
                        Running::new(tid, *period_ns).unwrap_or_else(|error| {
                            output.lacks(no_snapshots(&error));
                            None
                        })
                    };
                    let has_snapshots = thread.running.get_or_insert_with(open).is_some();
                    thread.unseen_ticks += 1;
                    let is_unseen = !has_snapshots || thread.unseen_ticks > PATIENCE;
                    Some((
                        State::Running,
                        is_unseen.then(|| stacks.read(tid, None, &[], output).stack).flatten(),
                    ))
                }
                Position::Waiting(wait, registers) => {
                    let found = stacks.read(tid, Some(registers), &[], output);
                    thread.is_foreign |= found.is_foreign;
                    Some((state_of(wait), found.stack))
                }
            };
            if thread.is_foreign && tid != *pid {
                output.add(Line::Foreign(thread.number));
                return !ignored.insert(tid);
            }
            if std::mem::replace(&mut thread.last, now) != now {
                output.add(Line::Change(
                    thread.number,
                    now.map(|it| it.0),
                    now.and_then(|it| it.1),
                ));
            }
            now.is_some() || !ignored.insert(tid)
        });
    }
}

fn state_of(wait: Wait) -> State {
    match wait {
        Wait::Time => State::Sleeping,
        Wait::Io => State::Io,
        Wait::Lock => State::Lock,
        Wait::Child => State::Child,
    }
}
