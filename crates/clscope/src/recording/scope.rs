//! The options that narrow what is recorded.

use crate::{typed, values};
use anyhow::{Context, ensure};
use clscope_record::Settings;
use clscope_trace::setting;

/// A list must fit in one environment variable, which Linux limits to 128 KiB.
const MAX_LIST_BYTES: usize = 100 << 10;

#[derive(clap::Args, Clone, Default, PartialEq)]
#[command(
    next_help_heading = "Scope (a PATTERN has * and ?; @FILE reads one pattern from each line)"
)]
pub struct ScopeOptions {
    /// Record only these functions
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    function: Vec<String>,
    /// Leave out these functions
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    skip_function: Vec<String>,
    /// Record the launches of only these kernels
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    kernel: Vec<String>,
    /// Leave out the launches of these kernels
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    skip_kernel: Vec<String>,
    /// Record only while a marker range of this name is open
    #[arg(long, value_name = "PATTERN")]
    range: Vec<String>,
    /// Start this long after the first OpenCL call, such as 2s
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    delay: Option<u64>,
    /// Record for this long; the program continues
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    duration: Option<u64>,
    /// Record this many calls of each process
    #[arg(long, value_name = "N")]
    max_calls: Option<u64>,
    /// Record nothing until the program calls amdtResumeProfiling
    #[arg(long)]
    start_paused: bool,
}

/// The patterns, with each `@FILE` replaced by its lines. A `#` starts a comment.
fn expand(given: &[String]) -> anyhow::Result<Vec<String>> {
    let mut patterns = Vec::new();
    for item in given.iter().map(|item| item.trim()) {
        let Some(path) = item.strip_prefix('@') else {
            ensure!(!item.is_empty(), "a pattern is empty");
            patterns.push(item.into());
            continue;
        };
        let text = typed::read(path, MAX_LIST_BYTES as u64)
            .with_context(|| format!("cannot read the list {path}"))?;
        let lines = text.lines().filter_map(|line| line.split('#').next()).map(str::trim);
        let before = patterns.len();
        patterns.extend(lines.filter(|line| !line.is_empty()).map(String::from));
        ensure!(patterns.len() > before, "the list {path} has no names");
    }
    ensure!(
        setting::encode(&patterns).len() <= MAX_LIST_BYTES,
        "a list is longer than {} KiB; use wildcards",
        MAX_LIST_BYTES >> 10
    );
    Ok(patterns)
}

impl ScopeOptions {
    pub fn take_kernels(&mut self) -> anyhow::Result<Vec<String>> {
        expand(&std::mem::take(&mut self.kernel))
    }

    pub fn add_to(&self, all: &mut Settings) -> anyhow::Result<()> {
        all.set(setting::FUNCTIONS, expand(&self.function)?);
        all.set(setting::SKIP_FUNCTIONS, expand(&self.skip_function)?);
        all.set(setting::KERNELS, expand(&self.kernel)?);
        all.set(setting::SKIP_KERNELS, expand(&self.skip_kernel)?);
        all.set(setting::RANGES, expand(&self.range)?);
        all.set(setting::DELAY_NS, self.delay);
        all.set(setting::DURATION_NS, self.duration);
        all.set(setting::MAX_CALLS, self.max_calls);
        all.set(setting::START_PAUSED, self.start_paused.then_some(1));
        Ok(())
    }
}
