//! The trace format, as `docs/format.md` specifies it: the writer, and the reader behind `read`.
//!
//! Internal to clscope; nothing here is a stable interface.

mod assembly;
pub mod capture;
pub mod clock;
pub mod folder;
pub mod frame;
mod pool_layout;
mod process_info;
#[cfg(feature = "read")]
pub mod read;
mod record;
#[cfg(feature = "read")]
pub mod samples;
pub mod setting;
mod signature;
mod varint;
pub mod write;

pub use assembly::AssemblyJob;
pub use pool_layout::{StopReason, Vital};
pub use process_info::ProcessInfo;
pub use record::{BlobId, Completion, NoteKind, PYTHON_MODULE, Timing};
pub use signature::{Signature, Wire};

/// The version of the format that this build writes, and the newest that it reads.
pub const FORMAT_VERSION: u16 = 1;
