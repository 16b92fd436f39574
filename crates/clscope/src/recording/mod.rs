//! The options of every command that records.

mod capture;
pub mod counters;
mod device;
mod scope;

pub use device::DeviceOptions;

use crate::{output, values};
use capture::CaptureOptions;
use clscope_record::launch::{self, Launch, Request};
use clscope_record::{Environment, Libraries, Settings};
use clscope_trace::setting;
use counters::CounterOptions;
use scope::ScopeOptions;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Below this the pool alone would not fit.
const MIN_SIZE: u64 = 1_000_000;

#[derive(clap::Args, Clone, Default, PartialEq)]
pub struct Recording {
    /// The folder to write the trace to [default: a new clscope-PROGRAM.trace]
    #[arg(long, short, value_name = "TRACE")]
    pub output: Option<PathBuf>,
    /// Replace the trace if it exists
    #[arg(long)]
    pub force: bool,
    /// Stop recording when the trace has this size, such as 500MB or 2GiB
    #[arg(long, value_name = "SIZE", value_parser = parse_max_size)]
    pub max_size: Option<u64>,
    /// Time one launch in N, at random, and estimate the totals
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    sample: Option<u64>,
    /// Record the source line and stack of commands, allocations, builds, waits and errors
    #[arg(long)]
    pub stacks: bool,
    /// Sample the program's threads, to find the functions that take the host's time
    #[arg(long)]
    pub host_profile: bool,
    /// How many samples to take in a second [default: 100]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(10..=5000))]
    host_rate: Option<u64>,
    /// Record a hash of each write to a device, to find data that is sent twice
    #[arg(long)]
    hash_transfers: bool,
    /// Watch the host memory that commands use.
    #[arg(skip)]
    pub sanitize: bool,
    /// Add these options to every build, such as --build-options=-cl-fast-relaxed-math
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    build_options: Option<String>,
    /// Build FILE instead of a source, chosen by a kernel's name, program#N or its blob's name
    #[arg(long, value_name = "WHICH=FILE", value_parser = parse_replacement)]
    replace_source: Vec<String>,
    /// Keep programs' binaries for `dump` even on PoCL, which compiles every kernel to make one
    #[arg(long)]
    binaries: bool,
    #[command(flatten)]
    pub capture: CaptureOptions,
    #[command(flatten)]
    pub counters: CounterOptions,
    #[command(flatten)]
    pub device: DeviceOptions,
    #[command(flatten)]
    pub scope: ScopeOptions,
}

fn parse_max_size(text: &str) -> Result<u64, String> {
    Some(values::size(text)?).filter(|&size| size >= MIN_SIZE).ok_or("the minimum is 1MB".into())
}

fn parse_replacement(text: &str) -> Result<String, String> {
    let (which, file) = text
        .split_once('=')
        .filter(|(which, _)| !which.trim().is_empty())
        .ok_or("expected WHICH=FILE")?;
    let path =
        std::path::absolute(file).and_then(|path| std::fs::read(&path).map(|text| (path, text)));
    match path.map_err(|error| format!("cannot read {file}: {error}"))? {
        (_, text) if text.is_empty() || text.contains(&0) => {
            Err(format!("{file} is empty, or is not UTF-8 text"))
        }
        (path, _) => Ok(format!("{}={}", which.trim(), path.display())),
    }
}

impl Recording {
    fn with_request<T>(&self, work: impl FnOnce(Request) -> T) -> T {
        let (trace, counters) = (self.output.clone(), self.counters.order());
        let settings = &|libraries: &Libraries| self.settings(libraries);
        let host_rate =
            self.host_rate.or(self.host_profile.then_some(clscope_counters::host::DEFAULT_RATE));
        work(Request {
            trace,
            force: self.force,
            max_size: self.max_size,
            counters,
            host_rate,
            settings,
        })
    }

    /// For a command that was given a trace in place of a program.
    pub fn refuse_for(&self, command: &str, trace: &Path) -> anyhow::Result<()> {
        anyhow::ensure!(
            *self == Self::default(),
            "the options of `run` need a program to record, as in `clscope {command} -o app.trace -- ./app`"
        );
        anyhow::ensure!(
            !trace.is_file(),
            "{0} is a file, not a trace; to record a program, use `clscope {command} -- {0}`",
            trace.display()
        );
        Ok(())
    }

    /// The environment that records with no launcher.
    pub fn standalone(&self, libraries: Option<&Path>) -> anyhow::Result<Environment> {
        self.with_request(|request| launch::standalone(request, libraries))
    }

    pub fn prepare(&self, command: &[OsString]) -> anyhow::Result<Launch> {
        self.with_request(|request| Launch::prepare(request, command))
    }

    /// Runs the program, and gives the status that a shell would report.
    pub fn run(&self, launch: &mut Launch) -> anyhow::Result<u8> {
        let ending = launch.run()?;
        self.capture.finish(launch.trace());
        Ok(launch::exit_status(ending))
    }

    fn settings(&self, libraries: &Libraries) -> anyhow::Result<Settings> {
        let mut all = self.device.settings(libraries)?;
        self.scope.add_to(&mut all)?;
        all.set(setting::BINARIES, self.binaries.then_some(1));
        self.capture.add_to(&mut all)?;
        all.set(setting::MAX_SIZE, self.max_size);
        all.set(setting::SAMPLE, self.sample);
        all.set(setting::STACKS, self.stacks.then_some(1));
        all.set(setting::HASH_TRANSFERS, self.hash_transfers.then_some(1));
        all.set(setting::SANITIZE, self.sanitize.then_some(1));
        all.set(setting::BUILD_OPTIONS, &self.build_options);
        all.set(setting::REPLACE_SOURCE, &self.replace_source);
        Ok(all)
    }
}

/// Whether this launcher is the one of its job that prints the summary.
pub fn is_last(trace: &Path) -> bool {
    launch::is_last(trace, output::tell)
}
