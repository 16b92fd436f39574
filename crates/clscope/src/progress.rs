//! A progress bar on stderr, or lines where that is a log.

use crate::output;
use indicatif::{ProgressBar, ProgressStyle};
use std::time::Duration;

pub struct Bar {
    bar: ProgressBar,
    quiet: bool,
}

impl Bar {
    pub fn new(message: &'static str, quiet: bool) -> anyhow::Result<Self> {
        let bar = if quiet { ProgressBar::hidden() } else { ProgressBar::new(1) };
        bar.set_style(ProgressStyle::with_template("{bar:30} {elapsed:>4}  {wide_msg}")?);
        bar.set_message(message);
        bar.enable_steady_tick(Duration::from_millis(500));
        Ok(Self { bar, quiet })
    }

    pub fn show(&self, done: usize, all: usize, text: String) {
        if self.bar.is_hidden() && !self.quiet {
            output::tell(&text);
        }
        self.bar.set_length(all as u64);
        self.bar.set_position(done as u64);
        self.bar.set_message(text);
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}
