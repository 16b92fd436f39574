//! Safe calls into the system's OpenCL loader, for listing devices, the demo and replay.
//!
//! A kernel can do anything to its process, and no type here prevents that. Others' kernels are
//! therefore run only in a child.
//!
//! Internal to clscope; nothing here is a stable interface.

#![allow(unsafe_code)]

pub mod cuda_jit;
mod device;
mod library;
mod memory;
mod program;
mod session;

pub use device::{Device, DeviceInfo};
pub use library::{Error, Library};
pub use memory::{Allocation, Buffer, Image, ImageShape, Pool, Sampler};
pub use program::{Argument, Kernel, Limits, Parameter, Program};
pub use session::{Grid, Session, Timed};
