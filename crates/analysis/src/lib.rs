//! The observers that make a trace's summary, listing, timeline, comparison and rows. It prints
//! nothing, writes nothing to a trace and calls no driver.
//!
//! Internal to clscope; nothing here is a stable interface.

#![forbid(unsafe_code)]

pub mod body;
mod cited;
pub mod compare;
pub mod counters;
pub mod ending;
pub mod explain;
mod finalizer;
pub mod host;
mod listing;
pub mod parameters;
pub mod resources;
pub mod rows;
pub mod sanitize;
pub mod scaling;
mod subtracks;
pub mod summary;
pub mod timeline;

pub use cited::{CallRef, CitedCall};
pub use finalizer::{Disassembly, Finalizer};
pub use listing::{Filter, Line, extent, list};
pub use subtracks::Subtracks;
