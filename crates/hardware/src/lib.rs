//! Occupancy models, and readers and rewriters of compiled code. Nothing here starts a process, touches a file
//! or loads a driver.
//!
//! Internal to clscope; nothing here is a stable interface.

#![forbid(unsafe_code)]

pub mod code;
pub mod listing;
mod occupancy;
pub mod ptx;

pub use occupancy::{
    Change, Curve, Demand, Limit, Limits, MAX_GROUP_SIZE, Model, Occupancy, Resource, Vendor,
};
