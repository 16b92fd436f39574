//! The writer. Threads fill chunks of a mapped pool through their [`Lane`]s, and the drain
//! moves full chunks to the log.

#![allow(unsafe_code)]

mod drain;
mod encode;
mod files;
mod lane;
mod pool;
mod recorder;
pub mod sanitizers;
mod thread;

pub use encode::{Field, Outcome};
pub(crate) use files::{Budget, Failure};
pub use lane::Lane;
pub use recorder::{Cost, Options, Recorder};
pub use thread::{BACKGROUND_PREFIX, Reply, Then, spawn_background};
