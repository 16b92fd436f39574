//! Linux with glibc.

pub mod channel;
pub mod child;
pub mod clock;
pub mod fs;
pub mod jit;
pub mod library;
pub mod machine;
pub mod memory;
pub mod modules;
#[cfg(feature = "launcher")]
pub mod perf;
pub mod process;
pub mod processes;
pub mod python;
#[cfg(feature = "launcher")]
pub mod remote;
#[cfg(feature = "launcher")]
pub mod sampling;
pub mod sanitizers;
#[cfg(feature = "launcher")]
pub mod signals;
pub mod thread;
#[cfg(feature = "unwind")]
pub mod unwind;

mod fork_gate;

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

/// The inverse of `OsStr::as_encoded_bytes`, for any bytes.
pub fn os_string(bytes: impl Into<Vec<u8>>) -> OsString {
    OsString::from_vec(bytes.into())
}
