//! Safe calls into the system's OpenCL loader, and into NVIDIA's driver.
//!
//! A kernel can do anything to its process, and no type here prevents that. Others' kernels are
//! therefore run only in a child.
//!
//! Internal to clscope; nothing here is a stable interface.

#![allow(unsafe_code)]

pub mod cuda;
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
