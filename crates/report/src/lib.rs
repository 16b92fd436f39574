//! Presents an analysed trace as text or JSON. Text carries ANSI styles, which the caller strips
//! where they are not wanted.
//!
//! Internal to clscope; nothing here is a stable interface.

#![forbid(unsafe_code)]

pub mod calls;
pub mod summary;
pub mod table;
pub mod units;

pub mod scaling;
