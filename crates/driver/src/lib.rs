//! Safe calls into the system's OpenCL loader, for listing devices and for the demo.
//!
//! Internal to clscope; nothing here is a stable interface.

#![allow(unsafe_code)]

mod device;
mod library;
mod session;

pub use device::{Device, DeviceInfo};
pub use library::{Error, Library};
pub use session::{Buffer, Kernel, Session};
