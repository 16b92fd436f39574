//! Starts a program with the layer attached, and otherwise as it would have been started.

pub mod counters;
mod earlier;
mod folder;
mod job;
mod program;
mod strays;
mod watch;

pub use job::is_last;
pub use program::{NotStarted, find};

use crate::{Environment, Libraries, Settings, finalize};
use anyhow::{Context, ensure};
use clscope_counters::host;
use clscope_counters::nvidia::Order;
use clscope_sys::clock::monotonic_ns;
use clscope_sys::signals;
use clscope_trace::read::{Ending, LoaderNote, Run, Trace};
use folder::Claim;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What to record, and where.
pub struct Request<'a> {
    /// `None` for a new folder that is named after the program.
    pub trace: Option<PathBuf>,
    /// Replace the trace if it exists.
    pub force: bool,
    pub max_size: Option<u64>,
    pub counters: Option<Order>,
    /// How many times a second to sample the host's stacks.
    pub host_rate: Option<u64>,
    /// Gives the layer's settings. It may try some of them on the libraries first.
    pub settings: &'a dyn Fn(&Libraries) -> anyhow::Result<Settings>,
}

/// The status of a failure of ours before the program starts.
pub const OWN_FAILURE: u8 = 125;

/// The status that a shell would report.
pub fn exit_status(ending: Ending) -> u8 {
    match ending {
        Ending::Exited(status) => status as u8,
        Ending::Signalled(signal) => 128 + signal as u8,
    }
}

/// The environment that records with no launcher. Its libraries go to `libraries` if that is given.
pub fn standalone(request: Request, libraries: Option<&Path>) -> anyhow::Result<Environment> {
    ensure!(
        request.counters.is_none(),
        "--counters needs `clscope run`, which samples them from outside the program"
    );
    ensure!(
        request.host_rate.is_none(),
        "--host-profile needs `clscope run`, which samples from outside the program"
    );
    let libraries = match libraries {
        Some(folder) => {
            std::fs::create_dir_all(folder)
                .with_context(|| format!("cannot create {}", folder.display()))?;
            Libraries::in_folder(&std::path::absolute(folder)?)?
        }
        None => Libraries::in_cache()
            .context("cannot unpack clscope's libraries; give a folder with --libraries")?,
    };
    let settings = (request.settings)(&libraries)?;
    let claim = Claim::new(request.trace.as_deref(), Path::new("env"), request.force)?;
    earlier::discard(&claim.path);
    Environment::new(&claim.path, &libraries, settings)
}

pub struct Launch {
    pub command: Command,
    words: Vec<String>,
    obstacle: Option<String>,
    claim: Claim,
    max_size: Option<u64>,
    counters: Option<counters::Prepared>,
    host_rate: Option<u64>,
    /// They may exist only as long as this does.
    _libraries: Libraries,
}

impl Launch {
    /// Checks all that can be checked before it touches the trace, so that a mistake loses nothing.
    pub fn prepare(request: Request, words: &[OsString]) -> anyhow::Result<Self> {
        let (name, arguments) = words.split_first().context("no program was given")?;
        let file = find(name)?;
        let libraries = Libraries::unpack()?;
        let settings = (request.settings)(&libraries)?;
        let counters = request.counters.map(counters::Prepared::new).transpose()?;
        let claim = Claim::new(request.trace.as_deref(), &file, request.force)?;
        let trace = &claim.path;
        if let Some(outer) = std::env::var_os(clscope_trace::setting::TRACE) {
            let _ = LoaderNote::leave_nested(outer.as_ref(), &std::path::absolute(trace)?);
        }
        let mut command = Command::new(name);
        command.args(arguments);
        Environment::new(trace, &libraries, settings)?.apply(&mut command);
        let words = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        Ok(Self {
            command,
            words,
            obstacle: program::obstacle(&file),
            claim,
            max_size: request.max_size,
            counters,
            host_rate: request.host_rate,
            _libraries: libraries,
        })
    }

    pub fn trace(&self) -> &Path {
        &self.claim.path
    }

    /// How many runs it takes to sample all the counters.
    pub fn passes(&self) -> usize {
        self.counters.as_ref().map_or(1, |counters| counters.passes)
    }

    /// Runs the program to its end. The trace stays claimed for as long as `self` exists.
    pub fn run(&mut self) -> anyhow::Result<Ending> {
        let (trace, max_size) = (&self.claim.path, self.max_size);
        let mut counters = self.counters.take().map(|counters| counters.start(trace, max_size));
        let signals = signals::Relay::install(&mut self.command)?;
        let start_ns = monotonic_ns();
        let mut child = self.command.spawn().map_err(|cause| {
            drop(counters.take());
            self.claim.withdraw();
            NotStarted { program: self.words[0].clone(), cause }
        })?;
        let sampling = counters.as_mut().and_then(counters::Started::follow);
        // On a full disk the layer has its say.
        let host =
            self.host_rate.map(|rate| host::Sampling::start(child.id(), rate, trace, max_size));
        let watch = watch::Watch::start(child.id(), trace.clone());
        let mut run = Run {
            host: clscope_sys::machine::host_name(),
            pid: child.id(),
            command: self.words.clone(),
            start_ns,
            end_ns: None,
            ending: None,
            obstacle: self.obstacle.clone(),
            strays: Vec::new(),
        };
        // The logs are whole without this file, and on a full disk the layer has its say.
        let _ = run.save(trace);
        let status = signals.wait(&mut child).context("lost track of the program")?;
        let ending = clscope_sys::child::signal_of(status)
            .map_or(Ending::Exited(status.code().unwrap_or(0)), Ending::Signalled);
        (run.end_ns, run.ending) = (Some(monotonic_ns()), Some(ending));
        run.strays = watch.map(watch::Watch::finish).unwrap_or_default();
        // A saved ending tells other ranks that this one's files are whole.
        drop((host, sampling, counters));
        let _ = run.save(trace);
        let Ok(opened) = Trace::open(trace) else { return Ok(ending) };
        if let Some(kind) = failure_to_start(ending)
            && opened.logs().is_empty()
            && earlier::is_kept(trace)
        {
            self.claim.withdraw();
            let cause = format!(
                "it ended with status {}, so {} is not replaced",
                exit_status(ending),
                trace.display()
            );
            let cause = io::Error::new(kind, cause);
            return Err(NotStarted { program: self.words[0].clone(), cause }.into());
        }
        earlier::discard(trace);
        finalize::after_run(trace, &run);
        Ok(ending)
    }
}

/// A shell, `env` and the dynamic linker end with these statuses when they cannot start a program.
fn failure_to_start(ending: Ending) -> Option<io::ErrorKind> {
    match ending {
        Ending::Exited(126) => Some(io::ErrorKind::PermissionDenied),
        Ending::Exited(127) => Some(io::ErrorKind::NotFound),
        _ => None,
    }
}
