//! The command line.

mod commands;
mod launch;
mod output;

use clap::{Parser, Subcommand};
use commands::{calls, demo, devices, report, run};
use std::process::ExitCode;

/// Bad usage, or input that cannot be read.
const USAGE: u8 = 2;

/// Find out where an OpenCL program's time goes
#[derive(Parser)]
#[command(version, after_help = "Try `clscope demo`, then `clscope run -- ./your-program`.")]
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
    /// Print the variables that record a program without `run`
    Env(commands::env::Args),
    /// Summarise a trace
    Report(report::Args),
    /// List a trace's calls with their arguments
    Calls(calls::Args),
    /// Find what is wrong, what it costs and how to fix it
    Check(commands::check::Args),
    /// Explore a trace in the browser
    View(commands::view::Args),
    /// Compare runs
    Diff(commands::diff::Args),
    /// Write a trace in another tool's format
    Export(commands::export::Args),
    /// List the OpenCL devices
    Devices(devices::Args),
    /// Rerun a program on 1, 2, 4… compute units, and show how its kernels scale
    Scale(commands::scale::Args),
    /// Write each program's source, options, log and compiled code
    Dump(commands::dump::Args),
    /// Work out a kernel's occupancy, with no device
    Occupancy(commands::occupancy::Args),
    /// List the hardware counters that `run --counters` can sample
    Counters(commands::counters::Args),
    /// Rerun a captured kernel without its program
    Replay(commands::replay::Args),
    /// Search for a captured kernel's best group size and build options
    Tune(commands::tune::Args),
    #[command(hide = true)]
    ReplayWorker(commands::replay_worker::Args),
    #[command(hide = true)]
    DemoWorkload,
}

fn main() -> ExitCode {
    // `run` keeps its own failures apart from any status of the program.
    let is_run = std::env::args_os().nth(1).is_some_and(|command| command == "run");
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
        Command::Report(args) => report::main(args),
        Command::Calls(args) => calls::main(args),
        Command::Check(args) => commands::check::main(args),
        Command::View(args) => commands::view::main(args),
        Command::Diff(args) => commands::diff::main(args),
        Command::Export(args) => commands::export::main(args),
        Command::Devices(args) => devices::main(args),
        Command::Env(args) => commands::env::main(args),
        Command::Scale(args) => commands::scale::main(args),
        Command::Dump(args) => commands::dump::main(args),
        Command::Occupancy(args) => commands::occupancy::main(args),
        Command::Counters(args) => commands::counters::main(args),
        Command::Replay(args) => commands::replay::main(args),
        Command::Tune(args) => commands::tune::main(args),
        Command::ReplayWorker(args) => commands::replay_worker::main(args),
        Command::DemoWorkload => demo::workload(),
    };
    match outcome {
        Ok(status) => ExitCode::from(status),
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::tell(format_args!("{error:#}"));
            error
                .downcast_ref::<launch::NotStarted>()
                .map_or(failure, |cause| cause.status().into())
        }
    }
}
