//! Replays, tunes and instruments captured kernels.
//!
//! A [`Replayer`] sends requests to a child process, in which [`worker`] loads the driver and runs
//! the kernel. So a crash or a hang is only an [`Error`].
//!
//! Internal to clscope; nothing here is a stable interface.

#![forbid(unsafe_code)]

mod capture;
mod catalog;
mod check;
mod error;
mod includes;
pub mod inside;
mod protocol;
mod relocation;
mod replay;
mod replayer;
mod statistics;
mod trial;
pub mod tune;
mod variant;
pub mod worker;

pub use capture::Capture;
pub use catalog::Catalog;
pub use check::{Difference, Element, Tolerance};
pub use error::Error;
pub use protocol::{Batch, Code, Job, Measurement, Rounds, Step};
pub use relocation::Relocation;
pub use replay::{Measured, Replay, Subject};
pub use replayer::{Replayer, Setup, Tool};
pub use statistics::{Speedup, Spread, Verdict};
pub use trial::{Layout, Observed, ObservedRegion, Trial};
pub use variant::{Group, Lines, Rewrite, Variant};

use check::Check;
