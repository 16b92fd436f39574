//! The ways into the layer.

pub mod attach;
pub mod markers;
mod wrappers;
