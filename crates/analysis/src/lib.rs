//! Walks a trace past observers, which make its summary, listing, findings, comparison and rows.
//! It prints nothing and calls no driver.
//!
//! Internal to clscope; nothing here is a stable interface.

#![forbid(unsafe_code)]

mod argument;
mod call;
mod command;
pub mod compare;
pub mod counters;

pub mod findings;
mod lanes;
mod life;
mod listing;
pub mod model;
pub mod page;
pub mod parameters;
mod ranges;
pub mod resources;
pub mod rows;
pub mod scaling;
pub mod stacks;
pub mod summary;
pub mod units;
mod walk;

pub use argument::Argument;
pub use call::Status;
pub use clscope_trace::read::{Attachment, Ending, Error, Trace};
pub use command::{Direction, Fate, Shape, Times};
pub use lanes::Lanes;
pub use listing::{Filter, Line, list};
