//! Why a trace is incomplete, or empty.

use super::{ProcessEnd, ProcessSummary};
use crate::ending::signal_name;
use ProblemKind::*;
use clscope_model::walk::World;
use clscope_model::{Attachment, Ending, Error, Process, Trace};
use clscope_trace::read::{Damage, Stray};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
pub enum ProblemKind {
    Running,
    Killed,
    Vanished,
    Stopped,
    Damaged,
    NotAttached,
    Untraced,
    Empty,
}

impl ProblemKind {
    pub fn word(self) -> &'static str {
        match self {
            Running => "running",
            Killed => "killed",
            Vanished => "vanished",
            Stopped => "stopped",
            Damaged => "damaged",
            NotAttached => "not_attached",
            Untraced => "untraced",
            Empty => "empty",
        }
    }
}

impl Serialize for ProblemKind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.word())
    }
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Problem {
    pub kind: ProblemKind,
    pub pid: Option<u32>,
    pub message: String,
}

const STRAY_CAUSE: &str = "it ran without clscope's environment variables or libraries. If a wrapper \
                           removes them, put `clscope run` inside the wrapper";

/// The processes that ran without the preload library or its variables, and have no log.
fn unrecorded_strays(trace: &Trace) -> impl Iterator<Item = &Stray> {
    trace.runs.iter().flat_map(|run| {
        let has_log = |stray: &Stray| trace.logs_on(&run.host).any(|(pid, _)| pid == stray.pid);
        run.strays.iter().filter(move |stray| !has_log(stray))
    })
}

impl Problem {
    fn of_process(kind: ProblemKind, pid: u32, what: &str) -> Self {
        Self { kind, pid: Some(pid), message: format!("process {pid} {what}") }
    }

    /// Splits the per-log results into successes and file errors. One bad log does
    /// not spoil the others; one from a newer format does.
    pub fn sift<T>(
        trace: &Trace,
        all: Vec<Result<T, Error>>,
    ) -> Result<(Vec<T>, Vec<Self>), Error> {
        let (mut read, mut problems) = (Vec::new(), Self::of_folder(trace));
        for result in all {
            match result {
                Ok(one) => read.push(one),
                Err(error @ Error::Io { .. }) => {
                    problems.push(Self { kind: Damaged, pid: None, message: error.to_string() })
                }
                Err(error) => return Err(error),
            }
        }
        Ok((read, problems))
    }

    /// Whether the run may look quicker for it. Worker processes often end with `_exit`, and lose
    /// nothing. The time in an untraced function still counts, as the program's own.
    pub fn loses_work(&self) -> bool {
        !matches!(self.kind, Vanished | Untraced)
    }

    /// Whether the [`Emptiness`] of a trace with this problem says the same.
    pub fn explains_emptiness(&self) -> bool {
        matches!(self.kind, NotAttached | Killed)
    }

    fn of_folder(trace: &Trace) -> Vec<Self> {
        let damaged =
            trace.unreadable.iter().map(|path| (Damaged, format!("{} is damaged", path.display())));
        let failed = trace.loaders.iter().filter(|loader| loader.attachment == Attachment::Failed);
        let failed = failed.map(|loader| {
            (
                NotAttached,
                format!(
                    "calls through {} are missing: clscope could not attach to it",
                    loader.path
                ),
            )
        });
        let of_files =
            damaged.chain(failed).map(|(kind, message)| Self { kind, pid: None, message });
        let strays = unrecorded_strays(trace).filter_map(|stray| {
            let (name, library) = (&stray.name, stray.library.as_ref()?);
            let what = format!("({name}) is not recorded, and it loaded {library}: {STRAY_CAUSE}");
            Some(Self::of_process(NotAttached, stray.pid, &what))
        });
        of_files.chain(strays).collect()
    }

    /// The problem of a trace that is empty because clscope could not enter the program.
    pub(super) fn of_emptiness(empty: &Emptiness, known: &[Self]) -> Option<Self> {
        let is_told = known.iter().any(|problem| problem.kind == NotAttached);
        (empty.reason == "not_attached" && !is_told).then(|| Self {
            kind: NotAttached,
            pid: None,
            message: empty.message.clone(),
        })
    }

    pub fn of_recording(process: &Process, world: &World, damage: Damage) -> Vec<Self> {
        let pid = process.info.pid;
        let losses = [
            (damage.truncated, "its end is missing".into()),
            (
                damage.lost_chunks > 0,
                format!("{} of its chunks of records are lost", damage.lost_chunks),
            ),
            (damage.stray_bytes > 0, format!("{} bytes are unreadable", damage.stray_bytes)),
            (damage.pool, "its pool file is damaged".into()),
            (damage.preamble, "its header is lost".into()),
        ];
        let losses: Vec<String> =
            losses.into_iter().filter_map(|(lost, what)| lost.then_some(what)).collect();
        let damaged = (!damage.is_none()).then(|| {
            Self::of_process(Damaged, pid, &format!("has a damaged log: {}", losses.join(", ")))
        });
        let stopped = process.status_block.stop_cause().map(|cause| {
            Self::of_process(Stopped, pid, &format!("is recorded only in part: {cause}"))
        });
        let untraced = world.untraced_calls.iter().map(|function| {
            Self::of_process(
                Untraced,
                pid,
                &format!("called {function}, which clscope cannot record"),
            )
        });
        damaged.into_iter().chain(stopped).chain(untraced).collect()
    }

    pub(super) fn of_ending(pid: u32, ending: ProcessEnd) -> Option<Self> {
        Some(match ending {
            ProcessEnd::Running => Self::of_process(Running, pid, "is still running"),
            ProcessEnd::Killed { signal } => {
                Self::of_process(Killed, pid, &format!("was killed by {}", signal_name(signal)))
            }
            ProcessEnd::Vanished => Self::of_process(
                Vanished,
                pid,
                "ended abruptly: it was killed, or called _exit or exec",
            ),
            ProcessEnd::Exited { .. } | ProcessEnd::Replaced => return None,
        })
    }

    /// What befell launched programs that made no call themselves.
    pub(super) fn of_runs(trace: &Trace, processes: &[ProcessSummary]) -> Vec<Self> {
        let silent = trace.runs.iter().filter(|run| {
            !processes.iter().any(|process| (process.pid, &process.host) == (run.pid, &run.host))
        });
        let problem = |run: &clscope_trace::read::Run| match run.ending {
            Some(Ending::Signalled(signal)) => {
                Self::of_ending(run.pid, ProcessEnd::Killed { signal })
            }
            Some(Ending::Exited(_)) => None,
            None => Some(Self::of_process(
                Running,
                run.pid,
                "is still running, or was killed with its launcher",
            )),
        };
        silent.filter_map(problem).collect()
    }
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Emptiness {
    /// `not_attached`, `no_platform`, `died_first`, `no_calls`, `never_loaded`, `nested`,
    /// `unreadable` or `outside_window`.
    pub reason: &'static str,
    pub message: String,
}

impl From<Emptiness> for Problem {
    fn from(empty: Emptiness) -> Self {
        Self { kind: Empty, pid: None, message: format!("nothing was recorded: {}", empty.message) }
    }
}

impl Emptiness {
    pub(super) fn of_window() -> Self {
        Self { reason: "outside_window", message: "no part of the run is in the window".into() }
    }

    /// `found_no_platform` says that a process asked for platforms, and got none.
    pub(super) fn of(trace: &Trace, problems: &[Problem], found_no_platform: bool) -> Self {
        let damaged = problems.iter().any(|problem| matches!(problem.kind, Damaged | Stopped));
        let loader = |wanted| {
            trace
                .loaders
                .iter()
                .find(|loader| loader.attachment == wanted)
                .map(|loader| &loader.path)
        };
        let signal = trace.runs.iter().find_map(|run| match run.ending? {
            Ending::Signalled(signal) => Some(signal),
            Ending::Exited(_) => None,
        });
        let run = trace.runs.first();
        let exit = match run.and_then(|run| run.ending) {
            Some(Ending::Exited(status @ 1..)) => format!(" and exited with status {status}"),
            _ => String::new(),
        };
        let (reason, message) = if let Some(path) = loader(Attachment::Nested) {
            ("nested", format!("the program ran clscope itself, and its calls are in {path}"))
        } else if let Some(path) = loader(Attachment::Failed) {
            (
                "not_attached",
                format!(
                    "clscope could not attach to {path}; is the folder of clscope's libraries readable to the program?"
                ),
            )
        } else if let Some(stray) = unrecorded_strays(trace).find(|stray| stray.library.is_some()) {
            let (name, library) = (&stray.name, stray.library.as_deref().unwrap_or_default());
            ("not_attached", format!("{name} loaded {library}, but {STRAY_CAUSE}"))
        } else if let Some(path) = loader(Attachment::NoPlatform).or(trace
            .loaders
            .first()
            .filter(|_| found_no_platform)
            .map(|loader| &loader.path))
        {
            (
                "no_platform",
                format!(
                    "the program found no OpenCL platform through {path}; install a driver, and see `clscope devices`"
                ),
            )
        } else if let Some(signal) = signal {
            (
                "died_first",
                format!(
                    "the program was killed by {} before its first OpenCL call",
                    signal_name(signal)
                ),
            )
        } else if damaged {
            ("unreadable", "no call that was recorded can be read".into())
        } else if let Some(loader) = trace.loaders.first() {
            (
                "no_calls",
                format!("the program loaded {}{exit} without a call that clscope saw", loader.path),
            )
        } else if let Some(obstacle) = run.and_then(|run| run.obstacle.as_ref()) {
            ("not_attached", format!("clscope could not attach: {obstacle}"))
        } else if let Some(stray) = unrecorded_strays(trace).last() {
            ("not_attached", format!("{} may have used OpenCL, but {STRAY_CAUSE}", stray.name))
        } else {
            ("never_loaded", format!("the program never loaded an OpenCL library{exit}"))
        };
        Self { reason, message }
    }
}
