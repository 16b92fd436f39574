//! Learns, outside the program, how many registers NVIDIA's driver gave its kernels.
//!
//! The driver hands out PTX, and logs nothing for a cached build. So the PTX is assembled again,
//! by the driver in a child or else by `ptxas`, and the log is kept in the trace and in a cache.

use super::tools::{self, Workspace};
use crate::cache::cache_folder;
use crate::child::{MESSAGE_PREFIX, own_command};
use anyhow::{Context, ensure};
use clscope_analysis::resources::{Assembled, Assembly};
use clscope_driver::cuda::{self, Cuda};
use clscope_hardware::code::ptx;
use clscope_model::Trace;
use clscope_trace::folder;
use clscope_trace::read::{Ending, Run};
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// The end of a run may take this long, and a twentieth of the run.
const RUN_TIMEOUT: Duration = Duration::from_secs(2);
const READER_TIMEOUT: Duration = Duration::from_secs(300);

/// Runs once the program has ended. The summary tells of anything that is left to do.
pub fn keep(trace: &Trace, run: &Run) {
    let wall = Duration::from_nanos(run.end_ns.unwrap_or(0).saturating_sub(run.start_ns));
    // Whoever interrupts a program wants the prompt back.
    let is_interrupted = matches!(run.ending, Some(Ending::Signalled(signal)) if clscope_sys::child::is_interruption(signal));
    let timeout = if is_interrupted { Duration::ZERO } else { RUN_TIMEOUT + wall / 20 };
    let pending = left_after_cache(trace, trace.path());
    let Some(first) = pending.first().filter(|_| !timeout.is_zero()) else { return };
    // The ranks of a job end together, and one can work for all.
    let lock = File::open(trace.path().join(folder::BLOBS));
    if matches!(lock.as_ref().map(File::try_lock), Ok(Err(TryLockError::WouldBlock))) {
        return;
    }
    // Code that outlasted one run's timeout must not hold up every later run too.
    let note = cache().map(|cache| cache.join(format!("{}.outlasted", first.name)));
    let outlasted_ms = note.as_ref().and_then(|note| fs::read_to_string(note).ok()?.parse().ok());
    if outlasted_ms.is_some_and(|ms: u128| timeout.as_millis() / 2 <= ms) {
        return;
    }
    let deadline = Instant::now() + timeout;
    let _ = assemble(trace, trace.path(), deadline);
    if let Some(note) = note
        && Instant::now() >= deadline
        && Assembled::read(trace.path(), &first.name).is_none()
    {
        let _ = fs::write(note, timeout.as_millis().to_string());
    }
}

/// Does what the run left undone, or had no launcher to do. The results go to `results`.
pub fn complete(trace: &Trace, results: &Path) -> anyhow::Result<()> {
    if left_after_cache(trace, results).is_empty() {
        return Ok(());
    }
    assemble(trace, results, Instant::now() + READER_TIMEOUT)
}

/// Others may be reading or saving it at the same time.
fn save(assembled: &Assembled, folder: &Path, job: &Assembly) -> io::Result<()> {
    folder::write_whole(&Assembled::path(folder, &job.name), &serde_json::to_vec(assembled)?)
}

fn cache() -> Option<PathBuf> {
    let folder = cache_folder().ok()?.join("assembled");
    folder::private_folder(&folder).ok().map(|()| folder)
}

fn left_after_cache(trace: &Trace, results: &Path) -> Vec<Assembly> {
    let mut pending = Assembly::pending(trace);
    if let Some(cache) = pending.first().and_then(|_| cache()) {
        let copy = |job: &Assembly| save(&Assembled::read(&cache, &job.name)?, results, job).ok();
        pending.retain(|job| copy(job).is_none());
    }
    pending
}

fn assemble(trace: &Trace, results: &Path, deadline: Instant) -> anyhow::Result<()> {
    // Minutes of work must not be lost to a trace that cannot take the result.
    let scratch = tempfile::Builder::new().prefix(".").tempdir_in(results);
    let scratch = scratch.context("cannot write to the trace")?;
    let mut child = own_command()?;
    child.envs(cuda::ASSEMBLER_ENVIRONMENT).args(["assemble", "--"]);
    child.arg(trace.path()).arg(cache().unwrap_or(scratch.path().into())).arg(results);
    let Err(by_driver) = tools::run(&mut child, deadline) else { return Ok(()) };
    let by_driver = by_driver.trim_start_matches(MESSAGE_PREFIX);
    ensure!(Instant::now() < deadline, "{by_driver}");
    let bench = Workspace::until(deadline).map_err(anyhow::Error::msg)?;
    let with_ptxas = || {
        let assembler = bench.ptxas_version().map_err(anyhow::Error::msg)?;
        each_pending(trace, results, |job, text| {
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
    results: &Path,
    make: impl Fn(&Assembly, &str) -> anyhow::Result<Assembled>,
) -> anyhow::Result<()> {
    let outcomes = Assembly::pending(trace).into_iter().map(|job| {
        let bytes = job.binary.read(trace).context("a program's binary is missing or damaged")?;
        let assembled = match ptx::text(&bytes) {
            Some(text) => make(&job, text)?,
            // PoCL runs on NVIDIA's GPUs too, and has binaries of its own kind.
            None => Assembled::default(),
        };
        save(&assembled, results, &job).context("cannot write to the trace")
    });
    outcomes.collect::<Vec<_>>().into_iter().collect()
}

/// The child's work. What the program's own driver version says also goes to `cache`.
pub fn assemble_with_driver(trace: &Path, cache: &Path, results: &Path) -> anyhow::Result<()> {
    let (mut trace, cuda) = (Trace::open(trace)?, Cuda::open()?);
    trace.set_spare_folder(Box::new(results.to_owned()));
    let version = cuda.driver_version();
    each_pending(&trace, results, |job, text| {
        let ptx::AssemblerOptions { max_registers, optimisation } = job.options;
        let assembled = Assembled {
            log: cuda.assemble(text, &job.architecture, max_registers, optimisation)?,
            assembler: format!("NVIDIA's driver {}", version.as_ref().unwrap_or(&job.driver)),
            exact: version.as_ref().is_none_or(|version| *version == job.driver),
        };
        let is_silent = ptx::read_log(&assembled.log).is_empty() && text.contains(".entry");
        ensure!(!is_silent, "the driver logged no registers");
        if assembled.exact {
            let _ = save(&assembled, cache, job);
        }
        Ok(assembled)
    })
}
