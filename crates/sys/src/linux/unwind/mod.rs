//! The calling thread's native frames, from the unwind tables: no frame pointer is needed.

#[cfg(not(target_arch = "x86_64"))]
mod other;
#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(not(target_arch = "x86_64"))]
pub use other::{Rule, by_rules};
#[cfg(target_arch = "x86_64")]
pub use x86_64::{Rule, by_rules};

use std::ffi::{c_int, c_void};

/// Each frame's address and stack pointer, by the unwinder that serves exceptions.
pub fn by_the_system(max_frames: usize) -> Vec<(u64, u64)> {
    type Found = (Vec<(u64, u64)>, usize);
    #[allow(improper_ctypes, reason = "the unwinder only passes `found` on")]
    unsafe extern "C" {
        fn _Unwind_Backtrace(
            step: extern "C" fn(*mut c_void, &mut Found) -> c_int,
            found: &mut Found,
        ) -> c_int;
        fn _Unwind_GetIPInfo(context: *mut c_void, interrupted: &mut c_int) -> u64;
        fn _Unwind_GetCFA(context: *mut c_void) -> u64;
    }
    extern "C" fn step(context: *mut c_void, (found, max_frames): &mut Found) -> c_int {
        const GO_ON: c_int = 0;
        const END_OF_STACK: c_int = 5;
        let mut interrupted = 0;
        // SAFETY: `context` is the unwinder's, and valid for this call.
        let (pc, sp) =
            unsafe { (_Unwind_GetIPInfo(context, &mut interrupted), _Unwind_GetCFA(context)) };
        if pc == 0 || found.len() == *max_frames {
            return END_OF_STACK;
        }
        found.push((pc - u64::from(interrupted == 0), sp));
        GO_ON
    }
    let mut found = (Vec::with_capacity(64), max_frames);
    // SAFETY: `step` gets the type that it expects.
    unsafe { _Unwind_Backtrace(step, &mut found) };
    found.0
}
