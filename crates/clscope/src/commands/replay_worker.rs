//! The process that `replay`, `tune` and `explain` run kernels in.

use std::ffi::OsString;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    capture: PathBuf,
    job: String,
    batch: Option<PathBuf>,
}

/// The start of a worker's command line.
pub fn program() -> anyhow::Result<Vec<OsString>> {
    let this = clscope_record::child::own_program()?;
    Ok(vec![this.into(), "replay-worker".into()])
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    let mut extension = clscope_explain::Extension::default();
    let answer = &mut |worker: &mut _, request| extension.answer(worker, request);
    clscope_replay::worker::main(&args.capture, &args.job, args.batch.as_deref(), answer)?;
    Ok(0)
}
