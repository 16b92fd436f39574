//! The command line.

mod commands;
mod device_list;
mod help;
mod output;
mod progress;
mod reading;
mod recording;
mod save;
#[cfg(test)]
mod schema;
mod summarising;
#[cfg(test)]
mod tests;
mod typed;
mod values;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use clscope_record::launch;
use commands::*;
use std::path::PathBuf;
use std::process::ExitCode;

/// Bad usage, or input that cannot be read.
const USAGE: u8 = 2;

/// Find out why an OpenCL program is slow or wrong, and what to change
#[derive(Parser)]
#[command(version, max_term_width = 100)]
#[command(after_help = "Examples:\n  clscope run -- ./app\n  clscope explain -- ./app\n  \
                        clscope sanitize -- ./app\n  clscope help run")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Profile a built-in workload, to see what clscope does
    Demo(demo::Args),
    /// Record a program, and say where its time went or why it hangs
    Run(run::Args),
    /// Record a program, and show which lines of its kernels are slow and why
    Explain(explain::Args),
    /// Record a program, and find out-of-bounds accesses, races and other bugs
    Sanitize(sanitize::Args),
    /// Print the environment variables that record a program without `run`
    Env(env::Args),
    /// Print the summary of a trace, or write an HTML report
    Report(report::Args),
    /// List a trace's calls with their arguments
    Calls(calls::Args),
    /// List what is wrong in a trace, what it costs and how to fix it
    Check(check::Args),
    /// Explore a trace's timeline and tables in the browser
    View(view::Args),
    /// Compare the traces from before and after a change
    Diff(diff::Args),
    /// Convert a trace for Perfetto, SQLite, Parquet and other tools
    Export(export::Args),
    /// List the OpenCL devices
    Devices(devices::Args),
    /// Rerun a program on 1, 2, 4… compute units, and show how its kernels scale
    Scale(scale::Args),
    /// Write each program's source, options, log and compiled code
    Dump(dump::Args),
    /// Calculate a kernel's occupancy, without a device
    Occupancy(occupancy::Args),
    /// Show a trace's hardware counters, or list those that `run --counters` can sample
    Counters(counters::Args),
    /// Rerun a captured kernel without its program, or try an edit of it
    Replay(replay::Args),
    /// Search for a captured kernel's best work-group size and build options
    Tune(tune::Args),
    /// Accept the options of AMD's rcprof, and write its file formats
    Rcprof(Box<rcprof::Args>),
    /// Test the loader, drivers and counters, and say how to get what is missing
    Doctor(doctor::Args),
    /// Print the completion script for a shell
    Completions(completions::Args),
    /// Write the manual pages
    Man(man::Args),
    #[command(hide = true)]
    DoctorWorkload { device: usize },
    #[command(hide = true)]
    ReplayWorker(replay_worker::Args),
    #[command(hide = true)]
    DemoWorkload,
    #[command(hide = true)]
    Assemble { trace: PathBuf, cache: PathBuf, results: PathBuf },
}

fn main() -> ExitCode {
    // A command that runs a program keeps its own failures apart from any status of the program.
    let mut words = std::env::args_os().skip(1);
    let is_run = words.next().is_some_and(|command| {
        command == "run"
            || (command == "explain" || command == "sanitize") && words.any(|it| it == "--")
    });
    let failure = ExitCode::from(if is_run { launch::OWN_FAILURE } else { USAGE });
    let cli = match help::grouped(Cli::command())
        .try_get_matches()
        .and_then(|it| Cli::from_arg_matches(&it))
    {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { failure } else { ExitCode::SUCCESS };
        }
    };
    let outcome = match cli.command {
        Command::Demo(args) => demo::main(args),
        Command::Run(args) => run::main(args),
        Command::Explain(args) => explain::main(args),
        Command::Sanitize(args) => sanitize::main(args),
        Command::Report(args) => report::main(args),
        Command::Calls(args) => calls::main(args),
        Command::Check(args) => check::main(args),
        Command::View(args) => view::main(args),
        Command::Diff(args) => diff::main(args),
        Command::Export(args) => export::main(args),
        Command::Devices(args) => devices::main(args),
        Command::Env(args) => env::main(args),
        Command::Scale(args) => scale::main(args),
        Command::Dump(args) => dump::main(args),
        Command::Occupancy(args) => occupancy::main(args),
        Command::Counters(args) => counters::main(args),
        Command::Replay(args) => replay::main(args),
        Command::Tune(args) => tune::main(args),
        Command::ReplayWorker(args) => replay_worker::main(args),
        Command::Rcprof(args) => rcprof::main(*args),
        Command::Doctor(args) => doctor::main(args),
        Command::Completions(args) => completions::main(args, Cli::command()),
        Command::Man(args) => man::main(args, Cli::command()),
        Command::DoctorWorkload { device } => doctor::workload(device),
        Command::DemoWorkload => demo::workload(),
        Command::Assemble { trace, cache, results } => {
            clscope_record::finalize::assemble_with_driver(&trace, &cache, &results).map(|()| 0)
        }
    };
    let status = match outcome {
        Ok(status) => ExitCode::from(status),
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::tell(format_args!("{error:#}"));
            error
                .downcast_ref::<launch::NotStarted>()
                .map_or(failure, |cause| cause.status().into())
        }
    };
    clscope_sys::signals::end_as_the_program_did();
    status
}
