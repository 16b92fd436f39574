//! The trace format, as `docs/format.md` specifies it: the writer behind the feature `write`, and
//! the reader behind `read`.
//!
//! Internal to clscope; nothing here is a stable interface.

// Some of what the two share is used by only one of them.
#![cfg_attr(not(all(feature = "read", feature = "write")), allow(dead_code))]

mod assembly;
mod budget;
pub mod capture;
#[cfg(all(feature = "read", feature = "write"))]
pub mod finalize;
pub mod folder;
pub mod frame;
#[cfg(feature = "read")]
pub mod host;
mod pool_layout;
mod process_info;
#[cfg(feature = "read")]
pub mod read;
mod record;
#[cfg(feature = "read")]
pub mod samples;
pub mod setting;
mod signature;
pub mod varint;
#[cfg(feature = "write")]
pub mod write;

pub use assembly::AssemblyJob;
pub use budget::Budget;
pub use pool_layout::{StatusWord, StopReason};
pub use process_info::ProcessInfo;
pub use record::{BlobId, Completion, HostChange, NoteKind, PYTHON_MODULE, Timing};
pub use signature::{Signature, Wire};

/// The version of the format that this build writes, and the newest that it reads.
pub const FORMAT_VERSION: u16 = 1;
