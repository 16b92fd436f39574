//! The writer. Threads fill chunks of a mapped pool through their [`Lane`]s, and the drain
//! moves full chunks to the log.

#![allow(unsafe_code)]

mod clock;
mod drain;
mod encode;
mod files;
mod lane;
mod pool;
mod recorder;

pub use encode::{CallResult, Field};
pub use lane::Lane;
pub use recorder::{Cost, Options, Recorder};
