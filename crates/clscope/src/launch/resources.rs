//! PLACEHOLDER: learns, outside the program, what its kernels use.

use clscope_trace::read::{Run, Trace};

/// Runs once the program has ended.
pub fn keep(_: &Trace, _: &Run) {}
