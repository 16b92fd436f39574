//! Streams one process past an observer, keeping its model and joining commands to their times.

mod compiling;
mod device_clock;
mod engine;
mod host_reads;
mod observer;
mod pending;
mod spans;
mod windowed;
mod world;

pub use engine::Walk;
pub use observer::{Observer, Reach};
pub use world::World;

pub(crate) use device_clock::DeviceClocks;
pub(crate) use windowed::Windowed;
