//! Measures captured kernels instruction by instruction, and stores their profiles.
//!
//! Each kernel is measured in a replay's worker, which [`Extension`] teaches to launch through CUDA
//! and to sample itself. `clscope_analysis::explain` draws the conclusions.
//!
//! Internal to clscope; nothing here is a stable interface.

#![forbid(unsafe_code)]

mod choice;
mod cpu;
mod cuda;
mod extension;
mod request;
mod schedule;
mod stream;
mod task;

pub use cuda::{Watched, launch_watched as launch_through_cuda, replay as replay_through_cuda};
pub use extension::Extension;
pub use schedule::{Options, Outcome, Progress, explain};
pub use task::{DeviceCounters, profile_edit};
