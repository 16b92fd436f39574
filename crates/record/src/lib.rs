//! Launches a program with the layer attached, and finalizes its trace. It prints nothing.
//!
//! Internal to clscope; nothing here is a stable interface.

#![forbid(unsafe_code)]

mod cache;
pub mod child;
mod environment;
pub mod finalize;
pub mod launch;
mod libraries;
pub mod sources;

pub use cache::scratch_folder;
pub use environment::{Environment, Settings};
pub use libraries::Libraries;
