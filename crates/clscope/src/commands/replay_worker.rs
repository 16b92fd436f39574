//! The process that `replay` and `tune` run kernels in.

use super::replay::edited_source;
use clscope_replay::{Batch, Capture, Job, Replayer, Setup, Variant, worker};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    capture: PathBuf,
    /// A `Job`, as JSON
    job: String,
    /// The source for the job's batch, which may be too long for an argument
    source: Option<PathBuf>,
}

/// The start of a worker's command line.
pub fn program() -> anyhow::Result<Vec<OsString>> {
    let this = crate::launch::own_program()?;
    Ok(vec![this.into(), "replay-worker".into()])
}

/// The command line of a process that launches `edit` this many times, with the device idle for
/// `pause` before and after each. `source` is the file that the edit's source came from.
pub fn batch_command(
    replayer: &Replayer,
    edit: &Variant,
    source: Option<&Path>,
    launches: usize,
    pause: Duration,
) -> Vec<OsString> {
    let batch = Batch { variant: Variant { source: None, ..edit.clone() }, launches, pause };
    let job = Job { batch: Some(batch), ..replayer.setup.job.clone() };
    let mut words = Setup { job, ..replayer.setup.clone() }.command_line(&replayer.capture);
    words.extend(source.map(OsString::from));
    words
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    let (capture, mut job): (_, Job) =
        (Capture::open(&args.capture)?, serde_json::from_str(&args.job)?);
    if let Some((batch, source)) = job.batch.as_mut().zip(args.source) {
        batch.variant.source = Some(edited_source(&capture, &source)?);
    }
    worker::main(capture, job)?;
    Ok(0)
}
