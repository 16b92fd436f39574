//! The options of every command that records.

use super::capture::CaptureOptions;
use super::counters::CounterOptions;
use super::device::DeviceOptions;
use super::libraries::Libraries;
use super::resources::ResourceOptions;
use super::scope::ScopeOptions;
use crate::values;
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
    #[arg(long, value_name = "SIZE", value_parser = parse_max_size)]
    pub max_size: Option<u64>,
    /// Time one launch in N, at random, and estimate the totals
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    sample: Option<u64>,
    /// Record the source line and stack of commands, allocations, builds, waits and errors
    #[arg(long)]
    pub stacks: bool,
    /// Record a hash of each write to a device, to find data that is sent twice
    #[arg(long)]
    hash_transfers: bool,
    /// Add these options to every build, such as --build-options=-cl-fast-relaxed-math
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    build_options: Option<String>,
    /// Build FILE in place of a source, chosen by a kernel's name, program#N or its blob's name
    #[arg(long, value_name = "WHICH=FILE", value_parser = parse_replacement)]
    replace_source: Vec<String>,
    #[command(flatten)]
    resources: ResourceOptions,
    #[command(flatten)]
    pub capture: CaptureOptions,
    #[command(flatten)]
    pub counters: CounterOptions,
    #[command(flatten)]
    pub device: DeviceOptions,
    #[command(flatten)]
    scope: ScopeOptions,
}

fn parse_max_size(text: &str) -> Result<u64, String> {
    Some(values::size(text)?).filter(|&size| size >= MIN_SIZE).ok_or("the least is 1MB".into())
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

/// The layer's settings, by name.
#[derive(Clone, Default)]
pub struct Settings(pub Vec<(&'static str, String)>);

impl Settings {
    /// Sets `name` to a value or a list, unless there is none.
    pub fn set<T: ToString>(&mut self, name: &'static str, items: impl IntoIterator<Item = T>) {
        let value = settings::encode(items.into_iter().map(|item| item.to_string()));
        self.0.extend((!value.is_empty()).then_some((name, value)));
    }
}

impl Recording {
    pub fn settings(&self, libraries: &Libraries) -> anyhow::Result<Settings> {
        let mut all = self.device.settings(libraries)?;
        self.scope.add_to(&mut all)?;
        self.resources.add_to(&mut all);
        self.capture.add_to(&mut all)?;
        all.set(settings::MAX_SIZE, self.max_size);
        all.set(settings::SAMPLE, self.sample);
        all.set(settings::STACKS, self.stacks.then_some(1));
        all.set(settings::HASH_TRANSFERS, self.hash_transfers.then_some(1));
        all.set(settings::BUILD_OPTIONS, &self.build_options);
        all.set(settings::REPLACE_SOURCE, &self.replace_source);
        Ok(all)
    }
}
