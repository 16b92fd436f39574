//! The command line.

mod commands;
mod device_list;
mod output;
mod progress;
mod reading;
mod recording;
mod save;
#[cfg(test)]
mod schema;
#[cfg(test)]
mod tests;
mod typed;
mod values;

use clap::{CommandFactory, Parser, Subcommand};
use clscope_record::launch;
use commands::*;
use std::path::PathBuf;
use std::process::ExitCode;

/// Bad usage, or input that cannot be read.
const USAGE: u8 = 2;

/// Find out where an OpenCL program's time goes
#[derive(Parser)]
#[command(version, max_term_width = 100)]
#[command(after_help = "Examples:\n  clscope demo\n  clscope run -o app.trace -- ./app\n  \
                        clscope check app.trace\n  clscope help run")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Profile a built-in workload
    Demo(demo::Args),
    /// Record a program, then print the summary on stderr
    Run(run::Args),
    /// Record a program, and show line by line what to change in its kernels
    Explain(explain::Args),
    /// Record a program, and check its kernels and its use of memory for bugs
    Sanitize(sanitize::Args),
    /// Print the variables that record a program without `run`
    Env(env::Args),
    /// Summarise a trace
    Report(report::Args),
    /// List a trace's calls with their arguments
    Calls(calls::Args),
    /// Find what is wrong, what it costs and how to fix it
    Check(check::Args),
    /// Explore a trace in the browser
    View(view::Args),
    /// Compare runs
    Diff(diff::Args),
    /// Write a trace in another tool's format
    Export(export::Args),
    /// List the OpenCL devices
    Devices(devices::Args),
    /// Rerun a program on 1, 2, 4… compute units, and show how its kernels scale
    Scale(scale::Args),
    /// Write each program's source, options, log and compiled code
    Dump(dump::Args),
    /// Work out a kernel's occupancy, with no device
    Occupancy(occupancy::Args),
    /// Show a trace's hardware counters, or list those that `run --counters` can sample
    Counters(counters::Args),
    /// Rerun a captured kernel without its program
    Replay(replay::Args),
    /// Search for a captured kernel's best group size and build options
    Tune(tune::Args),
    /// Take the command line of AMD's rcprof, and write its files
    Rcprof(Box<rcprof::Args>),
    /// Test the loader, drivers and counters, and say how to get what is missing
    Doctor(doctor::Args),
    /// Print a shell's completions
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
    let cli = match Cli::try_parse() {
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
