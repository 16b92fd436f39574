//! Occupancy models and readers of compiled code.
//!
//! Internal to clscope; nothing here is a stable interface.

#![forbid(unsafe_code)]
