//! Starts a program with the layer attached, and otherwise as it would have been started.

pub mod capture;
mod child;
pub mod counters;
mod device;
mod earlier;
mod environment;
mod folder;
mod job;
pub mod libraries;
mod options;
mod program;
pub mod resources;
mod scope;
mod signals;
mod strays;
mod watch;

pub use child::{Said, own_command, own_program};
pub use device::DeviceOptions;
pub use environment::Environment;
pub use job::is_last;
pub use libraries::Libraries;
pub use options::Recording;
pub use program::{NotStarted, find};
pub use signals::{end_as_the_program_did, on_termination};

use anyhow::{Context, ensure};
use clscope_trace::clock::monotonic_ns;
use clscope_trace::read::{Ending, LoaderNote, Run, Trace, seal};
use folder::Claim;
use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

/// The status of a failure of ours before the program starts.
pub const OWN_FAILURE: u8 = 125;

/// The status that a shell would report.
pub fn exit_status(ending: Ending) -> u8 {
    match ending {
        Ending::Exited(status) => status as u8,
        Ending::Signalled(signal) => 128 + signal as u8,
    }
}

/// A folder for traces that are not kept.
pub fn scratch_folder() -> anyhow::Result<tempfile::TempDir> {
    tempfile::tempdir()
        .or_else(|_| tempfile::tempdir_in("."))
        .context("cannot create a temporary folder; set TMPDIR")
}

/// The environment that records with no launcher. Its libraries go to `libraries` if that is given.
pub fn standalone(recording: &Recording, libraries: Option<&Path>) -> anyhow::Result<Environment> {
    ensure!(
        recording.counters.counters.is_none(),
        "--counters needs `clscope run`, which samples them from outside the program"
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
    let settings = recording.settings(&libraries)?;
    let claim = Claim::new(recording.output.as_deref(), Path::new("env"), recording.force)?;
    earlier::discard(&claim.path);
    Environment::new(&claim.path, &libraries, settings)
}

pub struct Launch {
    pub command: Command,
    words: Vec<String>,
    obstacle: Option<String>,
    claim: Claim,
    recording: Recording,
    counters: Option<counters::Prepared>,
    /// They may exist only as long as this does.
    _libraries: Libraries,
}

impl Launch {
    /// Checks all that can be checked before it touches the trace, so that a mistake loses nothing.
    pub fn prepare(recording: &Recording, words: &[OsString]) -> anyhow::Result<Self> {
        let (name, arguments) = words.split_first().context("no program was given")?;
        let file = find(name)?;
        let libraries = Libraries::unpack()?;
        let settings = recording.settings(&libraries)?;
        let counters = recording.counters.prepare()?;
        let claim = Claim::new(recording.output.as_deref(), &file, recording.force)?;
        let trace = &claim.path;
        if let Some(outer) = std::env::var_os(clscope_layer::settings::TRACE) {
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
            recording: recording.clone(),
            counters,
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
        let (trace, max_size) = (&self.claim.path, self.recording.max_size);
        let mut counters = self.counters.take().map(|counters| counters.start(trace, max_size));
        let signals = signals::Relay::install(&mut self.command)?;
        let start_ns = monotonic_ns();
        let mut child = self.command.spawn().map_err(|cause| {
            drop(counters.take());
            self.claim.withdraw();
            NotStarted { program: self.words[0].clone(), cause }
        })?;
        let sampling = counters.as_mut().and_then(counters::Started::follow);
        let watch = watch::Watch::start(child.id(), trace.clone());
        let mut run = Run {
            host: clscope_trace::folder::host_name(),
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
        let ending =
            status.signal().map_or(Ending::Exited(status.code().unwrap_or(0)), Ending::Signalled);
        (run.end_ns, run.ending) = (Some(monotonic_ns()), Some(ending));
        run.strays = watch.map(watch::Watch::finish).unwrap_or_default();
        // A saved ending tells other ranks that this one's files are whole.
        drop((sampling, counters));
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
        seal(&opened, &run.host);
        resources::keep(&opened, &run);
        self.recording.capture.finish(&opened);
        if self.recording.stacks {
            clscope_analysis::stacks::keep_symbols(&opened, &run);
        }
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
