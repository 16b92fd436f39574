//! The OpenCL API as data: every entry point, constant, parameter and driver quirk, stated once.
//!
//! Internal to clscope; nothing here is a stable interface.

#![forbid(unsafe_code)]

mod coded;
#[macro_use]
mod function;
mod generated;
pub mod lines;
mod meaning;
pub mod modules;
mod names;
mod param;
mod quirks;
mod role;
pub mod source;
mod table;

pub use function::{Class, Function, Origin, Parameter, Returns, Version, Work};
pub use generated::constants as cl;
pub use generated::names::Bits;
pub use meaning::{Meaning, Property, PropertyShape, meaning, properties, property_shape};
pub use names::{
    DEVICE_TYPES, device_type_word, execution_name, flag_names, status_name, symbol_name,
};
pub use param::Param;
pub use quirks::{ARM_WARP_THROTTLING, Driver, NVIDIA_FAULT, Quirk, TIMESTAMP_OVERHEAD_NS};
pub use role::{Kind, Len, Role, Scalar};
pub use table::{FUNCTIONS, Id};

/// How many rows of [`FUNCTIONS`] make up the newest loaders' dispatch table.
pub const DISPATCH_ENTRIES: usize = 150;

/// The most parameters that any function has.
pub const MAX_PARAMS: usize = 16;

/// How many work-items a range of these sizes has, or `u64::MAX`.
#[inline]
pub fn work_items(sizes: &[u64]) -> u64 {
    sizes.iter().fold(1, |items, &size| items.saturating_mul(size))
}
