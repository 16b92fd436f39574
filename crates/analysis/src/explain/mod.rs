//! Explains kernels line by line, from the profiles that `clscope explain` has measured.
//!
//! `blame` charges samples to instructions, `source` gives those their lines, and `waste`,
//! `problems` and `verdict` draw the conclusions.

mod blame;
mod change;
mod code;
pub mod identity;
mod kernel;
mod literals;
mod problems;
pub mod profile;
pub mod ranking;
mod source;
mod stored;
mod verdict;
mod waste;

pub use blame::Cause;
pub use change::{Change, PlacedProblem};
pub use code::Code;
pub use kernel::{Kernel, Leading, Line};
pub use problems::{Combined, Kind, Problem};
pub use source::{PTX_FILE, Source};
pub use stored::Stored;
pub use verdict::Bound;

use identity::Usage;
use serde::Serialize;

/// A replay through CUDA.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CudaReplay {
    /// Whether its output is that of the replay through OpenCL. Null if that varies, or has failed.
    pub matches: Option<bool>,
    pub median_ns: Option<u64>,
    pub failure: Option<String>,
    /// Also where OpenCL's driver chose it.
    pub local: Vec<u64>,
}

/// The shape of `explain --json`.
#[derive(Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Explanation {
    pub schema: u32,
    /// The one with the most time first.
    pub kernels: Vec<Kernel>,
    pub unexplained: Vec<Unexplained>,
    /// The share of all kernels' time that those with lines have. Null if no launch was timed.
    pub explained_share: Option<f64>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Unexplained {
    pub name: String,
    #[serde(flatten)]
    pub usage: Usage,
    pub reason: String,
    /// It was passed over for having so little of the time.
    pub is_minor: bool,
}
