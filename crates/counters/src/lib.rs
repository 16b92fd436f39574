//! Samples hardware counters and the host's stacks from outside a program, and writes them to its trace.
//!
//! Internal to clscope; nothing here is a stable interface.

mod choice;
pub mod cpu;
pub mod host;
mod inventory;
pub mod nvidia;
mod stream;

pub use choice::Choice;
pub use inventory::{Inventory, Listed, Supply, all};
pub use stream::Destination;
