//! Learns, outside the program, how many registers NVIDIA's driver gave its kernels.
//!
//! The driver hands out PTX, and logs nothing for a cached build. So the PTX is assembled again,
//! by the driver in a child or else by `ptxas`, and the log is kept in the trace and in a cache.

use super::options::Settings;
use crate::output;
use anyhow::{Context, ensure};
use clscope_analysis::resources::{Assembled, Assembly};
use clscope_driver::cuda::{self, Cuda};
use clscope_hardware::code::ptx;
use clscope_hardware::tools::{self, Bench};
use clscope_layer::settings;
use clscope_report::units::plain;
use clscope_trace::folder;
use clscope_trace::read::{Ending, Run, Trace};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// The end of a run may take this long, and a twentieth of the run.
const RUN_PATIENCE: Duration = Duration::from_secs(2);
const READER_PATIENCE: Duration = Duration::from_secs(300);

#[derive(clap::Args, Clone, Default)]
pub struct ResourceOptions {
    /// Keep programs' binaries for `dump` even on PoCL, which compiles every kernel to make one
    #[arg(long)]
    binaries: bool,
}

impl ResourceOptions {
    pub fn add_to(&self, all: &mut Settings) {
        all.set(settings::BINARIES, self.binaries.then_some(1));
    }
}

/// Runs once the program has ended. The summary tells of anything that is left to do.
pub fn keep(trace: &Trace, run: &Run) {
    let wall = Duration::from_nanos(run.end_ns.unwrap_or(0).saturating_sub(run.start_ns));
    // Whoever interrupts a program wants the prompt back.
    let is_interrupted =
        matches!(run.ending, Some(Ending::Signalled(libc::SIGINT | libc::SIGTERM)));
    let patience = if is_interrupted { Duration::ZERO } else { RUN_PATIENCE + wall / 20 };
    let pending = left_after_cache(trace);
    let Some(first) = pending.first().filter(|_| !patience.is_zero()) else { return };
    // The ranks of a job end together, and one can work for all.
    let lock = File::open(trace.path().join(folder::BLOBS));
    if matches!(lock.as_ref().map(File::try_lock), Ok(Err(TryLockError::WouldBlock))) {
        return;
    }
    // Code that outlasted one run's patience must not hold up every later run too.
    let note = cache().map(|cache| cache.join(format!("{}.outlasted", first.name)));
    let outlasted_ms = note.as_ref().and_then(|note| fs::read_to_string(note).ok()?.parse().ok());
    if outlasted_ms.is_some_and(|ms: u128| patience.as_millis() / 2 <= ms) {
        return;
    }
    let deadline = Instant::now() + patience;
    let _ = assemble(trace, deadline);
    if let Some(note) = note
        && Instant::now() >= deadline
        && Assembled::read(trace.path(), &first.name).is_none()
    {
        let _ = fs::write(note, patience.as_millis().to_string());
    }
}

/// Does, before a trace is read, what its run left undone or had no launcher to do.
pub fn complete(trace: &Trace) {
    if !left_after_cache(trace).is_empty()
        && let Err(error) = assemble(trace, Instant::now() + READER_PATIENCE)
    {
        let why = plain(&format!("{error:#}"), 400);
        output::tell(format_args!("cannot count the registers of NVIDIA's kernels: {why}"));
    }
}

fn cache() -> Option<PathBuf> {
    let folder = super::libraries::cache_folder().ok()?.join("assembled");
    folder::private_folder(&folder).ok().map(|()| folder)
}

fn left_after_cache(trace: &Trace) -> Vec<Assembly> {
    let mut pending = Assembly::pending(trace);
    if let Some(cache) = pending.first().and_then(|_| cache()) {
        let copy =
            |job: &Assembly| Assembled::read(&cache, &job.name)?.save(trace.path(), &job.name).ok();
        pending.retain(|job| copy(job).is_none());
    }
    pending
}

fn assemble(trace: &Trace, deadline: Instant) -> anyhow::Result<()> {
    // Minutes of work must not be lost to a trace that cannot take the result.
    let scratch = tempfile::Builder::new().prefix(".").tempdir_in(trace.path());
    let scratch = scratch.context("cannot write to the trace")?;
    let mut child = super::own_command()?;
    child.envs(cuda::ASSEMBLER_ENVIRONMENT).args(["assemble", "--"]);
    child.arg(trace.path()).arg(cache().unwrap_or(scratch.path().into()));
    let Err(by_driver) = tools::run(&mut child, deadline) else { return Ok(()) };
    let by_driver = by_driver.trim_start_matches(output::PREFIX);
    ensure!(Instant::now() < deadline, "{by_driver}");
    let bench = Bench::until(deadline).map_err(anyhow::Error::msg)?;
    let with_ptxas = || {
        let assembler = bench.ptxas_version().map_err(anyhow::Error::msg)?;
        each_pending(trace, |job, text| {
            let log = bench.ptxas(text, &job.architecture, job.options, None);
            Ok(Assembled {
                assembler: assembler.clone(),
                exact: false,
                log: log.map_err(anyhow::Error::msg)?,
            })
        })
    };
    with_ptxas().context(by_driver.to_owned())
}

/// Saves what `make` gives for each pending job, and goes on after a failure.
fn each_pending(
    trace: &Trace,
    make: impl Fn(&Assembly, &str) -> anyhow::Result<Assembled>,
) -> anyhow::Result<()> {
    let outcomes = Assembly::pending(trace).into_iter().map(|job| {
        let bytes = job.binary.read(trace).context("a program's binary is missing or damaged")?;
        let assembled = match ptx::text(&bytes) {
            Some(text) => make(&job, text)?,
            // PoCL runs on NVIDIA's GPUs too, and has binaries of its own kind.
            None => Assembled::default(),
        };
        assembled.save(trace.path(), &job.name).context("cannot write to the trace")
    });
    outcomes.collect::<Vec<_>>().into_iter().collect()
}

/// The child's work. What the program's own driver version says also goes to `cache`.
pub fn assemble_with_driver(trace: &Path, cache: &Path) -> anyhow::Result<()> {
    let (trace, cuda) = (&Trace::open(trace)?, Cuda::open()?);
    let version = cuda.driver_version();
    each_pending(trace, |job, text| {
        let ptx::AssemblerOptions { max_registers, optimisation } = job.options;
        let assembled = Assembled {
            log: cuda.assemble(text, &job.architecture, max_registers, optimisation)?,
            assembler: format!("NVIDIA's driver {}", version.as_ref().unwrap_or(&job.driver)),
            exact: version.as_ref().is_none_or(|version| *version == job.driver),
        };
        let is_silent = ptx::read_log(&assembled.log).is_empty() && text.contains(".entry");
        ensure!(!is_silent, "the driver logged no registers");
        if assembled.exact {
            let _ = assembled.save(cache, &job.name);
        }
        Ok(assembled)
    })
}
