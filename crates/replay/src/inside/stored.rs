//! The `*.inside` file that keeps a result beside its capture.

use super::{Figures, Picture};
use clscope_trace::folder;
use clscope_trace::read::Trace;
use serde::{Deserialize, Serialize};
use std::io;
use std::path::{Path, PathBuf};

pub const SCHEMA: u32 = 1;
/// Several times what is ever written.
const MAX_BYTES: u64 = 32 << 20;
const DISTORTING_PERCENT: f64 = 25.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Stored {
    pub schema: u32,
    pub kernel: String,
    pub launch: u64,
    pub pid: u32,
    pub device: String,
    /// Its source, options or group size were not the captured ones.
    pub edited: bool,
    /// It ran on a processor that other programs were using.
    pub contended: bool,
    pub matches: Option<bool>,
    /// Medians of launches in turn, and the median of their ratios.
    pub plain_ns: u64,
    pub instrumented_ns: u64,
    pub time_change_percent: f64,
    /// Its 99% confidence interval.
    #[serde(default)]
    pub time_change_interval: Option<[f64; 2]>,
    pub figures: Figures,
    pub picture: Picture,
}

impl Stored {
    /// Whether instrumenting changed the kernel's time so much that it may have changed the balance.
    pub fn is_distorted(&self) -> bool {
        self.time_change_percent.abs() > DISTORTING_PERCENT
    }

    pub fn files(trace: &Trace) -> impl Iterator<Item = &Path> {
        trace.files(folder::INSIDE)
    }

    /// Replaces an earlier result for the same capture and device, edited or not as this one is.
    pub fn write(&self, capture: &Path) -> io::Result<PathBuf> {
        let device = clscope_trace::BlobId::of(self.device.as_bytes()).hash as u32;
        let edited = if self.edited { "-edited" } else { "" };
        let path = capture.with_extension(format!("{device:08x}{edited}.{}", folder::INSIDE));
        folder::write_whole(&path, &serde_json::to_vec(self)?)?;
        Ok(path)
    }

    /// Says why not, if it cannot.
    pub fn read(path: &Path) -> Result<Self, String> {
        let read = || -> io::Result<Self> {
            let stored: Self = folder::read_json(path, MAX_BYTES)?;
            (stored.schema <= SCHEMA)
                .then_some(stored)
                .ok_or_else(|| io::Error::other("a newer clscope wrote it"))
        };
        read().map_err(|cause| {
            let name = path.file_name().unwrap_or_default().display();
            format!("{name} cannot be read ({cause}); `clscope replay --inside` creates it again")
        })
    }
}
