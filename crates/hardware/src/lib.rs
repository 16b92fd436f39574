//! Occupancy models and readers of compiled code. Nothing here starts a process, touches a file
//! or loads a driver.
//!
//! Internal to clscope; nothing here is a stable interface.

#![forbid(unsafe_code)]

pub mod code;
mod occupancy;

pub use occupancy::{
    Change, Curve, Demand, Limit, Limits, MAX_GROUP_SIZE, Model, Occupancy, Resource, Vendor,
};
