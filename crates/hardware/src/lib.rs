//! Occupancy models and readers of compiled code. Only [`tools`] starts a process or touches a
//! file, and nothing here loads a driver.
//!
//! Internal to clscope; nothing here is a stable interface.

#![forbid(unsafe_code)]

pub mod code;
mod occupancy;
pub mod tools;

pub use occupancy::{
    Change, Curve, Demand, Limit, Limits, MAX_GROUP_SIZE, Model, Occupancy, Resource, Vendor,
};
