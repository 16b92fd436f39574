//! Opens a trace for a command that reads it.

use crate::{output, values};
use anyhow::{anyhow, ensure};
use clscope_model::{NoSuchRange, Trace, Window};
use clscope_record::finalize::{self, Needs, OnDemand};
use clscope_report::units::plain;
use clscope_report::viewer::Site;
use std::path::Path;
use std::time::Duration;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Window")]
pub struct WindowOptions {
    /// Start at this time after the start of the run, such as 250ms
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    from: Option<u64>,
    /// End at this time after the start of the run
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    to: Option<u64>,
    /// Only while a marker range of this name is open; * and ? are wildcards
    #[arg(long, value_name = "NAME")]
    range: Option<String>,
}

impl WindowOptions {
    pub fn is_given(&self) -> bool {
        self.from.is_some() || self.to.is_some() || self.range.is_some()
    }

    pub fn open(&self, path: &Path, needs: Needs) -> anyhow::Result<Trace> {
        self.apply(Trace::open(path)?, needs)
    }

    /// Finalizes the trace, and restricts it to the window.
    pub fn apply(&self, mut trace: Trace, needs: Needs) -> anyhow::Result<Trace> {
        ensure!(self.to.is_none() || self.from <= self.to, "--from is later than --to");
        let needs = Needs { index: needs.index || self.is_given(), ..needs };
        if let Err(error) = finalize::finalize(&mut trace, needs) {
            let why = plain(&format!("{error:#}"), 400);
            output::tell(format_args!("cannot count the registers of NVIDIA's kernels: {why}"));
        }
        if self.is_given() {
            let window = Window { from_ns: self.from, to_ns: self.to, range: self.range.clone() };
            trace.restrict(window).map_err(|error| self.no_such_range(&trace, error))?;
        }
        Ok(trace)
    }

    fn no_such_range(&self, trace: &Trace, NoSuchRange { names }: NoSuchRange) -> anyhow::Error {
        let (path, wanted) =
            (trace.path().display(), plain(self.range.as_deref().unwrap_or_default(), 80));
        let names: Vec<_> = names.iter().map(|name| format!("`{}`", plain(name, 40))).collect();
        match names.is_empty() {
            true => anyhow!(
                "{path} has no marker ranges, so `{wanted}` is not among them; add NVTX ranges to the program, or use --from and --to"
            ),
            false => anyhow!(
                "{path} has no marker range called `{wanted}`; its ranges include {}",
                names.join(", ")
            ),
        }
    }
}

/// A whole trace, finalized.
pub fn open(path: &Path, needs: Needs) -> anyhow::Result<Trace> {
    WindowOptions::default().open(path, needs)
}

pub const WITH_REGISTERS: Needs = Needs { registers: true, index: false };
pub const FOR_VIEWER: Needs = Needs { registers: true, index: true };

/// Someone is waiting for the viewer, so a disassembler does not get long.
pub fn viewer(trace: Trace) -> Site {
    Site::new(trace, Box::new(OnDemand { timeout: Duration::from_secs(20) }))
}
