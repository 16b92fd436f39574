//! One launch on memory that is laid out to show faults.

use crate::Variant;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// How the capture's memory is put on the device. A worker keeps that of its first trial.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Layout {
    /// This many bytes of zeros lie before and after each region that is no image.
    pub margin: u64,
    /// By region, the flags that say how kernels may use it.
    pub access: Vec<u64>,
    /// By region, the bytes that nothing wrote in the program. They start as zeros.
    pub unwritten: Vec<Vec<Range<u64>>>,
    /// The driver is not given those bytes, so that it can tell when they are used.
    pub leaves_unwritten: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trial {
    pub variant: Variant,
    pub layout: Layout,
    /// In place of the captured global size and offset.
    pub global: Option<Vec<u64>>,
    /// The regions whose margins, and those whose unwritten bytes, hold a pattern in place of zeros.
    pub poisoned_margins: Vec<usize>,
    pub poisoned_unwritten: Vec<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observed {
    pub ns: u64,
    /// Empty without margins.
    pub regions: Vec<ObservedRegion>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ObservedRegion {
    /// Of its contents. Poison that is still in place makes no difference to it.
    pub hash: u128,
    /// Whether the launch changed its contents.
    pub is_changed: bool,
    /// The nearest and the furthest changed byte of the margin before it, and of that after it, as
    /// distances from the region.
    pub overruns: [Option<[u64; 2]>; 2],
}
