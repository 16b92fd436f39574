//! Samples of the host's stacks, joined to what the trace knows of each moment.

mod file;
mod join;

pub use clscope_trace::host::State;
pub use file::{SampleFile, SampledStack};
pub(crate) use join::Joiner;
pub use join::{Inside, Sample, Samples};
