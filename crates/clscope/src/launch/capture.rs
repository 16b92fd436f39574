//! PLACEHOLDER: the options that capture a launch, or apply what `tune` found.

use super::options::Settings;
use clscope_trace::read::Trace;

#[derive(clap::Args, Clone, Default)]
pub struct CaptureOptions {}

impl CaptureOptions {
    pub fn add_to(&self, _: &mut Settings) -> anyhow::Result<()> {
        Ok(())
    }

    /// Runs once the program has ended.
    pub fn finish(&self, _: &Trace) {}
}
