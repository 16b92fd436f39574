//! Replays, tunes and instruments captured kernels.
//!
//! A [`Replayer`] sends requests to a child process, in which [`worker`] loads the driver and runs
//! the kernel. So a crash or a hang is only an [`Error`].
//!
//! Internal to clscope; nothing here is a stable interface.

#![forbid(unsafe_code)]

mod capture;
pub mod check;
mod error;
mod includes;
pub mod inside;
mod protocol;
mod replay;
mod replayer;
mod statistics;
pub mod tune;
pub mod worker;

pub use capture::{Capture, Catalog};
pub use check::{Check, Tolerance};
pub use clscope_driver::{DeviceInfo, Limits, Parameter};
pub use clscope_trace::capture::{Choice, Form, Tuning};
pub use error::Error;
pub use protocol::{Batch, Group, Job, Outcome, Rounds, Variant};
pub use replay::{Measured, Replay, Subject};
pub use replayer::{Replayer, Setup};
pub use statistics::{Speedup, Spread, Verdict};
