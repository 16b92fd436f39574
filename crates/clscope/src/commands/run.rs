use crate::recording::{self, Recording};
use crate::{output, reading, summarising};
use std::ffi::OsString;
use std::path::Path;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  clscope run -- ./app --size 4096\n  clscope run -o app.trace --sample 100 -- python3 train.py"
)]
pub struct Args {
    /// Print no summary
    #[arg(long, short)]
    quiet: bool,
    /// Print every table of the summary, instead of one screen
    #[arg(long, conflicts_with = "quiet")]
    all: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
    #[command(flatten)]
    recording: Recording,
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    if args.quiet {
        return args.recording.run(&mut args.recording.prepare(&args.command)?);
    }
    record(&args.recording, &args.command, |path| {
        let trace = reading::open(path, Default::default())?;
        // The summary takes long enough for the next command to get its index for free.
        let index = || clscope_record::finalize::make_indexes(&trace);
        let text = if args.all {
            summarising::whole(&trace)
        } else {
            summarising::brief(&trace, true, index)
        };
        output::print_aside(format_args!("\n{}", text?));
        Ok(())
    })
}

/// Fails only before the program starts. After that, the status is the program's. Of a job's
/// launchers, the last gives the trace to `present`.
pub fn record(
    recording: &Recording,
    command: &[OsString],
    present: impl FnOnce(&Path) -> anyhow::Result<()>,
) -> anyhow::Result<u8> {
    let mut launch = recording.prepare(command)?;
    let trace = launch.trace().to_owned();
    let status = recording.run(&mut launch)?;
    if recording::is_last(&trace)
        && let Err(error) = present(&trace)
    {
        output::tell(format_args!("{error:#}"));
    }
    Ok(status)
}
