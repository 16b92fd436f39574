//! Machine code, as disassemblers print it.

pub mod cpu;
pub mod sass;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instruction {
    pub address: u64,
    pub text: String,
    /// The names of its address.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// On NVIDIA, the bits that schedule it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub control: Option<u32>,
    /// From the line table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}
