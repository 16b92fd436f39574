//! Everything that is specific to an operating system or a processor.
//!
//! Each system has a folder. Recording works only on Linux. For any other system, `other` has just
//! what the crates that read a trace need.
//!
//! Internal to clscope; nothing here is a stable interface.

#![allow(unsafe_code)]

pub mod cpu;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod other;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use other::*;
