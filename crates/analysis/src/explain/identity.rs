//! What identifies a kernel across a trace, and how much it was used.

use clscope_model::Kernel;
use serde::{Deserialize, Serialize};

/// A kernel, whichever program object or process it is in.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    /// The blob of its program's source, IL or binary.
    pub code: Option<String>,
    pub options: Option<String>,
}

impl From<&Kernel> for Identity {
    fn from(kernel: &Kernel) -> Self {
        let code = kernel.code.as_ref().map(|code| code.blob.clone());
        Self { name: kernel.name.clone(), code, options: kernel.options.clone() }
    }
}

/// A kernel in the recorded run.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "KernelUsage"))]
pub struct Usage {
    pub launches: u64,
    pub total_ns: Option<u64>,
    /// Of all kernels' time.
    pub share: Option<f64>,
}
