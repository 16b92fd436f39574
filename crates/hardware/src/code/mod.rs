//! Reads what compilers say of their kernels. All input is untrusted.

pub mod amd;
pub mod elf;
pub mod intel;
pub mod ptx;
pub mod spirv;

use std::collections::BTreeMap;

/// What is known of one compiled kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelCode {
    /// Of a work-item; on Intel, of a wave.
    pub registers: Option<u32>,
    /// Of a wave.
    pub scalar_registers: Option<u32>,
    /// What a work-item's code stores for want of registers.
    pub spill_bytes: Option<u64>,
    /// These go to lanes of a vector register, not to memory.
    pub spilled_scalar_registers: Option<u32>,
    /// Without what arguments add.
    pub local_bytes: Option<u64>,
    pub private_bytes: Option<u64>,
    pub wave_size: Option<u32>,
    /// On RDNA, a group keeps to one CU of a pair.
    pub cu_mode: bool,
    /// Only Intel's code says so.
    pub has_barrier: bool,
    pub argument_names: Option<Vec<String>>,
    /// How many of its arguments point to local memory.
    pub local_arguments: Option<u32>,
}

/// By name.
pub type Kernels = BTreeMap<String, KernelCode>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Ptx,
    AmdCodeObject,
    IntelBinary,
    SpirV,
    Other,
}

impl Format {
    pub fn of(bytes: &[u8]) -> Self {
        match bytes {
            [3, 2, 0x23, 7, ..] | [7, 0x23, 2, 3, ..] => Self::SpirV,
            _ if amd::is_code_object(bytes) => Self::AmdCodeObject,
            _ if intel::is_binary(bytes) => Self::IntelBinary,
            _ if ptx::text(bytes).is_some() => Self::Ptx,
            _ => Self::Other,
        }
    }
}
