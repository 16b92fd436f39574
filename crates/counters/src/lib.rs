//! Samples hardware counters from outside a program, and writes them to its trace.
//!
//! Internal to clscope; nothing here is a stable interface.

mod choice;
pub mod cpu;
pub mod nvidia;
mod stream;

pub use choice::{Choice, Listed, SETS, all};
pub use stream::Destination;
