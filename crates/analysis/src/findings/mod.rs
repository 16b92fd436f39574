//! What is wrong, what it costs and how to fix it.

mod result;
pub mod units;

pub use result::{
    CriticalPath, Example, Finding, Findings, Part, Severity, Skipped, Source, Step, StepKind,
};

use crate::{Error, Trace};

#[derive(Default)]
pub struct Options {}

impl Findings {
    pub fn of(_: &Trace, _: &Options) -> Result<Self, Error> {
        Ok(Self::default())
    }
}
