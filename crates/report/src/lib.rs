//! Presents an analysed trace as text or JSON. Text carries ANSI styles, which the caller strips
//! where they are not wanted.
//!
//! Internal to clscope; nothing here is a stable interface.

#![forbid(unsafe_code)]

pub mod calls;
pub mod counters;
pub mod diff;
pub mod explain;
pub mod export;
pub mod findings;
pub mod inside;
pub mod rcp;
pub mod replay;
pub mod resources;
pub mod sanitize;
pub mod scaling;
pub mod summary;
pub mod table;
pub mod units;
pub mod viewer;
