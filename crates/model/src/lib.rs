//! Turns the records of a trace into calls, commands and objects, and walks them past observers.
//! It only reads: what must be made first is made by `clscope-record`.
//!
//! Internal to clscope; nothing here is a stable interface.

#![forbid(unsafe_code)]

pub mod argument;
pub mod call;
pub mod command;
pub mod host;
pub mod index;
pub mod kernel_arguments;
pub mod life;
pub mod names;
mod objects;
mod process;
pub mod ranges;
pub mod stacks;
pub mod statistics;
pub mod threads;
mod trace;
pub mod units;
pub mod walk;
mod window;

pub use argument::Argument;
pub use call::Status;
pub use clscope_trace::read::{Attachment, Ending, Error};
pub use command::{Direction, Outcome, Shape, Times};
pub use objects::*;
pub use process::Process;
pub use trace::{NoSuchRange, Trace};
pub use window::{Spans, Window};
