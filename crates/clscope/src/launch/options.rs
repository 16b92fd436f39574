//! The options of every command that records.

use clscope_layer::settings;
use std::path::PathBuf;

/// Below this the pool alone would not fit.
const MIN_SIZE: u64 = 1_000_000;

#[derive(clap::Args, Clone, Default)]
pub struct Recording {
    /// The folder to write the trace to [default: a new clscope-PROGRAM.trace]
    #[arg(long, short, value_name = "TRACE")]
    pub output: Option<PathBuf>,
    /// Replace the trace if it exists
    #[arg(long)]
    pub force: bool,
    /// Stop recording when the trace has this size, such as 500MB or 2GiB
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_size: Option<u64>,
    /// Time one launch in N, at random, and estimate the totals
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    sample: Option<u64>,
    /// Record the source line and stack of commands, allocations, builds, waits and errors
    #[arg(long)]
    pub stacks: bool,
    /// Record a hash of each write to a device, to find data that is sent twice
    #[arg(long)]
    hash_transfers: bool,
}

fn parse_size(text: &str) -> Result<u64, String> {
    match parse_size::parse_size(text.trim()) {
        Ok(size) if size >= MIN_SIZE => Ok(size),
        Ok(_) => Err("the least is 1MB".into()),
        Err(_) => Err("expected a size such as 500MB or 2GiB".into()),
    }
}

/// The layer's settings, by name.
pub type Settings = Vec<(&'static str, String)>;

impl Recording {
    pub fn settings(&self) -> anyhow::Result<Settings> {
        let numbers = [(settings::MAX_SIZE, self.max_size), (settings::SAMPLE, self.sample)];
        let switches =
            [(settings::STACKS, self.stacks), (settings::HASH_TRANSFERS, self.hash_transfers)];
        Ok(numbers
            .into_iter()
            .chain(switches.map(|(name, on)| (name, on.then_some(1))))
            .filter_map(|(name, number)| Some((name, number?.to_string())))
            .collect())
    }
}
