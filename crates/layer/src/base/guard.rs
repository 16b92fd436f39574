//! Keeps our failures from the program.

use super::process;
use clscope_sys::sanitizers;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs `work` unseen by sanitizers. If it panics, the recording stops and says so, and the program
/// goes on.
#[inline(always)]
pub fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    let _hidden = sanitizers::hide();
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(value) => Some(value),
        Err(payload) => {
            panicked(payload);
            None
        }
    }
}

#[cold]
#[inline(never)]
fn panicked(_payload: Box<dyn std::any::Any + Send>) {
    let _ = catch_unwind(process::stop_after_panic);
}
