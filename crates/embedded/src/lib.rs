//! The libraries that clscope loads into a program, as bytes. `build.rs` builds them.
//!
//! Internal to clscope; nothing here is a stable interface.

pub static LAYER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/layer.so"));
pub static PRELOAD: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"));
