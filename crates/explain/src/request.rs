//! What this crate asks of a replay's worker.

use clscope_hardware::ptx::cuda::Translated;
use clscope_replay::{Rounds, Variant};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::Duration;

pub const TIMING: Rounds = Rounds { least: 2, most: 15, time: Duration::from_millis(50) };

#[derive(Serialize, Deserialize)]
pub enum Request {
    LoadCuda(Box<CudaPlan>),
    /// These two follow `LoadCuda`.
    TimeCuda(Rounds),
    /// With the file to write the machine code to.
    ProfileCuda(PathBuf),
    SampleCpu(Box<CpuPlan>),
    /// With the number of work-items.
    TimeCopy(u64),
}

#[derive(Serialize, Deserialize)]
pub struct CudaPlan {
    pub translated: Translated,
    pub max_registers: Option<u32>,
    pub optimisation: Option<u32>,
    /// What to launch through OpenCL, for the output to compare with.
    pub reference: Option<Variant>,
}

#[derive(Serialize, Deserialize)]
pub struct CpuPlan {
    pub variant: Variant,
    pub launch_ns: u64,
    /// For code that is only in memory.
    pub folder: PathBuf,
}
