//! The options that narrow what is recorded.

use super::options::Settings;
use crate::commands::parse_time;
use anyhow::{Context, ensure};
use clscope_layer::settings;
use std::io::Read;

/// A list must fit in one environment variable, which Linux limits to 128 KiB.
const MAX_LIST_BYTES: usize = 100 << 10;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Scope (a PATTERN has * and ?; @FILE reads one a line)")]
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
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    delay: Option<u64>,
    /// Record for this long; the program goes on
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    duration: Option<u64>,
    /// Record this many calls of each process
    #[arg(long, value_name = "N")]
    max_calls: Option<u64>,
    /// Record nothing until the program calls amdtResumeProfiling
    #[arg(long)]
    start_paused: bool,
}

/// The text of a file that a person saved, in UTF-8 or, with its mark, UTF-16.
fn read_text(path: &str) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_LIST_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= MAX_LIST_BYTES,
        "it is longer than {} KiB; use wildcards",
        MAX_LIST_BYTES >> 10
    );
    let wide = |units: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&units.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let text = match &bytes[..] {
        [0xff, 0xfe, units @ ..] => wide(units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => wide(units, u16::from_be_bytes),
        bytes => String::from_utf8_lossy(bytes).replace('\u{feff}', ""),
    };
    ensure!(!text.contains('\0'), "it is not text");
    Ok(text)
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
        let text = read_text(path).with_context(|| format!("cannot read the list {path}"))?;
        let lines = text
            .split(['\n', '\r', '\x1a'])
            .filter_map(|line| line.split('#').next())
            .map(str::trim);
        let before = patterns.len();
        patterns.extend(lines.filter(|line| !line.is_empty()).map(String::from));
        ensure!(patterns.len() > before, "the list {path} has no names");
    }
    ensure!(
        settings::encode(&patterns).len() <= MAX_LIST_BYTES,
        "a list is longer than {} KiB; use wildcards",
        MAX_LIST_BYTES >> 10
    );
    Ok(patterns)
}

impl ScopeOptions {
    pub fn add_to(&self, all: &mut Settings) -> anyhow::Result<()> {
        all.set(settings::FUNCTIONS, expand(&self.function)?);
        all.set(settings::SKIP_FUNCTIONS, expand(&self.skip_function)?);
        all.set(settings::KERNELS, expand(&self.kernel)?);
        all.set(settings::SKIP_KERNELS, expand(&self.skip_kernel)?);
        all.set(settings::RANGES, expand(&self.range)?);
        all.set(settings::DELAY_NS, self.delay);
        all.set(settings::DURATION_NS, self.duration);
        all.set(settings::MAX_CALLS, self.max_calls);
        all.set(settings::START_PAUSED, self.start_paused.then_some(1));
        Ok(())
    }
}
