//! The `*.profile` file: what was measured of one captured launch.
//!
//! It holds measurements and no conclusions, so a later clscope draws its own from it.

use super::identity::{Identity, Usage};
use clscope_hardware::Limit;
use clscope_hardware::listing::Instruction;
use clscope_trace::{BlobId, folder};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

pub const SCHEMA: u32 = 1;
const MAX_BYTES: u64 = 256 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Profile {
    pub schema: u32,
    pub kernel: Identity,
    pub usage: Usage,
    pub launch: u64,
    pub pid: u32,
    pub device: String,
    pub compute_units: Option<u64>,
    pub global: Vec<u64>,
    /// `None` if the driver chose, and did not say.
    pub local: Option<Vec<u64>>,
    pub method: Method,
    /// The medians of the replay through each.
    pub opencl_ns: Option<u64>,
    pub cuda_ns: Option<u64>,
    /// Whether the measured launch gave the output that it should. `None` if that cannot be told.
    pub is_verified: Option<bool>,
    /// Why there are no lines.
    pub obstacle: Option<Obstacle>,
    #[serde(default)]
    pub line_limit: Option<LineLimit>,
    /// The text of each unit of the program, as `clscope_api::lines` takes it.
    pub sources: Vec<Option<String>>,
    /// As OpenCL's compiler wrote it.
    pub ptx: Option<String>,
    pub resources: Option<Resources>,
    /// These two stand in where a GPU has no counters.
    #[serde(default)]
    pub compiled: Option<Compiled>,
    #[serde(default)]
    pub stream: Option<Stream>,
    /// By the names in `clscope_trace::samples::name`.
    pub counters: BTreeMap<String, f64>,
    pub vectorization: Option<Vectorization>,
    /// Each function starts with a label that is its name.
    pub code: Vec<Measured>,
    /// The samples that are not in `code`, by where they fell.
    pub elsewhere: BTreeMap<String, u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// A launch through CUDA, with samples and exact counts for each instruction.
    Cuda,
    /// Samples of the threads that run the kernel on the CPU.
    Sampling,
    /// The counters of the whole device during a replay.
    DeviceCounters,
    /// Only the replay's time.
    #[default]
    Timing,
}

/// What is left of the lines where the driver's compiler fails to build with all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum LineLimit {
    /// A function's time is on the line of the kernel that calls it.
    KernelOnly,
    PtxOnly,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Obstacle {
    pub reason: String,
    /// It is of the machine and not of the kernel, so another attempt may succeed.
    pub has_remedy: bool,
}

pub fn obstacle(reason: impl Into<String>, has_remedy: bool) -> Option<Obstacle> {
    Some(Obstacle { reason: reason.into(), has_remedy })
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resources {
    pub architecture: String,
    pub registers: u32,
    pub local_bytes: u32,
    pub private_bytes: u32,
}

/// What the trace says of the kernel's code, and of a launch with these sizes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Compiled {
    pub device: String,
    /// The parts of the device that each take whole work-groups.
    pub units: Option<u64>,
    pub registers: Option<u32>,
    pub wave_size: Option<u32>,
    pub spill_bytes: Option<u64>,
    pub local_bytes: Option<u64>,
    pub occupancy: Option<f64>,
    pub groups_per_unit: Option<u32>,
    pub limited_by: Vec<Limit>,
}

/// The memory that a launch is certain to move, because each work-item takes its own element.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Stream {
    pub bytes: u64,
    /// The time of a kernel that only copies, and moves as many bytes.
    pub copy_ns: Option<u64>,
}

/// What a CPU's compiler said.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Vectorization {
    /// 1 if it vectorized nothing.
    pub width: u32,
    /// Otherwise the width is that of its widest loop, which may be the one over work-items.
    pub is_of_whole_kernel: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Measured {
    /// Its line is one of the PTX, or on a CPU one of `unit`.
    #[serde(flatten)]
    pub instruction: Instruction,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counts: Option<Counts>,
    /// By the reason that NVIDIA gives for a stall. A CPU has only `running`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub samples: BTreeMap<String, u64>,
}

/// Exact counts of one launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Counts {
    /// How many instructions warps executed.
    pub instructions: u64,
    /// The sum of their active work-items.
    pub active_lanes: u64,
    /// The 32-byte sectors of global memory that they accessed, and the fewest that would do.
    pub sectors: u64,
    pub ideal_sectors: u64,
    /// The passes through local memory that they took, and the fewest that would do.
    pub wavefronts: u64,
    pub ideal_wavefronts: u64,
    pub private_sectors: u64,
}

impl Counts {
    /// Adds this part of `other`.
    pub(super) fn add(&mut self, other: &Self, part: f64) {
        let add = |to: &mut u64, count: u64| {
            *to = to.saturating_add((count as f64 * part).round() as u64)
        };
        add(&mut self.instructions, other.instructions);
        add(&mut self.active_lanes, other.active_lanes);
        add(&mut self.sectors, other.sectors);
        add(&mut self.ideal_sectors, other.ideal_sectors);
        add(&mut self.wavefronts, other.wavefronts);
        add(&mut self.ideal_wavefronts, other.ideal_wavefronts);
        add(&mut self.private_sectors, other.private_sectors);
    }
}

impl Profile {
    pub(super) fn counter(&self, name: &str) -> Option<f64> {
        self.counters.get(name).copied()
    }

    /// Beside the capture, and one for each device.
    pub fn path(capture: &Path, device: &str) -> PathBuf {
        let device = BlobId::of(device.as_bytes()).hash as u32;
        capture.with_extension(format!("{device:08x}.{}", folder::PROFILE))
    }

    pub fn write(&self, capture: &Path) -> io::Result<()> {
        folder::write_whole(&Self::path(capture, &self.device), &serde_json::to_vec(self)?)
    }

    /// Says why not, if it cannot.
    pub fn read(path: &Path) -> Result<Self, String> {
        let is_known = |it: Self| match it.schema <= SCHEMA {
            true => Ok(it),
            false => Err(io::Error::other("a newer clscope wrote it")),
        };
        folder::read_json(path, MAX_BYTES).and_then(is_known).map_err(|cause| {
            let name = path.file_name().unwrap_or_default().display();
            format!("{name} cannot be read ({cause}); `clscope explain` measures the kernel again")
        })
    }
}
