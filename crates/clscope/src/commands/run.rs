use crate::output;
use crate::recording::Recording;
use clscope_analysis::counters::Counters;
use clscope_analysis::summary::Summary;
use clscope_findings::{Findings, Options};

use clscope_report::findings::Top;
use clscope_report::summary::Report;
use clscope_report::table::DIM;
use clscope_report::units::{bytes, plain};
use std::ffi::OsString;
use std::path::Path;

/// The summary's findings are of this many calls at most, so that a long run still ends promptly.
const MAX_CHECKED_CALLS: u64 = 500_000;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  clscope run -- ./app --size 4096\n  clscope run -o app.trace --sample 100 -- python3 train.py"
)]
pub struct Args {
    /// Print no summary
    #[arg(long, short)]
    quiet: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
    #[command(flatten)]
    recording: Recording,
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    record(&args.recording, &args.command, args.quiet)
}

/// Fails only before the program starts. After that, the status is the program's.
pub fn record(recording: &Recording, command: &[OsString], quiet: bool) -> anyhow::Result<u8> {
    let mut launch = recording.prepare(command)?;
    let trace = launch.trace().to_owned();
    let status = recording.run(&mut launch)?;
    if !quiet
        && crate::recording::is_last(&trace)
        && let Err(error) = summarise(&trace)
    {
        output::tell(format_args!("{error:#}"));
    }
    Ok(status)
}

fn summarise(trace: &Path) -> anyhow::Result<()> {
    let opened = crate::reading::open(trace, Default::default())?;
    let options = Options { max_calls: Some(MAX_CHECKED_CALLS), ..Options::default() };
    let (summary, findings) = std::thread::scope(|scope| {
        // The summary takes as long as both of these, so the next command gets its index for free.
        let findings = scope.spawn(|| {
            let findings = Findings::of(&opened, &options);
            clscope_record::finalize::make_indexes(&opened);
            findings
        });
        (Summary::of(&opened).map(|it| it.with_steady_state(&opened)), findings.join())
    });
    let summary = summary?;
    let (path, size) =
        (plain(&trace.to_string_lossy(), usize::MAX), bytes(summary.overhead.trace_bytes));
    let counters = Counters::of(&opened);
    let report = Report { summary: &summary, counters: counters.as_ref(), all: false };
    output::print_aside(format_args!("\n{report}"));
    if summary.empty.is_none() {
        output::print_aside(format_args!(
            "{DIM}The trace is {path} ({size}): see `clscope report --all` and `clscope calls`.{DIM:#}\n"
        ));
    }
    // A fault in a rule has been reported by its panic, and must not cost the program's status.
    if let Ok(findings) = findings {
        output::print_aside(Top(&findings?));
    }
    Ok(())
}
