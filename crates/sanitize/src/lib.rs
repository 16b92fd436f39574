//! Checks captured launches for undefined behaviour, and stores what it finds.
//!
//! Each engine runs the launch in a replay's worker. Those that keep a log turn it into `Report`s, from
//! which `verdict` makes faults. `clscope_findings` presents them.
//!
//! Internal to clscope; nothing here is a stable interface.

#![forbid(unsafe_code)]

mod compute_sanitizer;
mod engines;
mod guards;
mod images;
mod launch;
mod oclgrind;
mod report;
mod schedule;
mod subject;
mod verdict;
mod work;

pub use engines::Engines;
pub use schedule::{Options, Outcome, Progress, sanitize};

/// How many reports each engine's parser finds in a text. This is for fuzzing.
pub fn count_reports(log: &str) -> [usize; 2] {
    [oclgrind::log::parse(log, "k").len(), compute_sanitizer::log::parse(log).len()]
}
