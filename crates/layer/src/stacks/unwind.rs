//! The calling thread's native frames, from the unwind tables: no frame pointer is needed.

use super::modules::{Modules, Place};
use crate::thread::ThreadLane;
use std::ffi::{c_int, c_void};

/// Our own frames count too.
pub const MAX_STEPS: usize = super::MAX_FRAMES + 8;

pub struct Frame {
    pub place: Place,
    /// The stack pointer while this frame's callee runs.
    pub sp: u64,
}

/// Replaces `frames`, innermost first.
pub fn frames(modules: &mut Modules, lane: ThreadLane, frames: &mut Vec<Frame>) {
    frames.clear();
    #[cfg(target_arch = "x86_64")]
    if super::rules::frames(modules, lane, frames) {
        return;
    }
    frames.clear();
    let found = by_the_system().into_iter();
    frames.extend(found.map(|(address, sp)| Frame { place: modules.place(address, lane), sp }));
}

/// Each frame's address and stack pointer, by the unwinder that serves exceptions.
fn by_the_system() -> Vec<(u64, u64)> {
    type Found = Vec<(u64, u64)>;
    #[allow(improper_ctypes, reason = "the unwinder only passes `found` on")]
    unsafe extern "C" {
        fn _Unwind_Backtrace(
            step: extern "C" fn(*mut c_void, &mut Found) -> c_int,
            found: &mut Found,
        ) -> c_int;
        fn _Unwind_GetIPInfo(context: *mut c_void, interrupted: &mut c_int) -> u64;
        fn _Unwind_GetCFA(context: *mut c_void) -> u64;
    }
    extern "C" fn step(context: *mut c_void, found: &mut Found) -> c_int {
        const GO_ON: c_int = 0;
        const END_OF_STACK: c_int = 5;
        let mut interrupted = 0;
        // SAFETY: `context` is the unwinder's, and valid for this call.
        let (pc, sp) =
            unsafe { (_Unwind_GetIPInfo(context, &mut interrupted), _Unwind_GetCFA(context)) };
        if pc == 0 || found.len() == MAX_STEPS {
            return END_OF_STACK;
        }
        found.push((pc - u64::from(interrupted == 0), sp));
        GO_ON
    }
    let mut found = Vec::with_capacity(64);
    // SAFETY: `step` gets the type that it expects.
    unsafe { _Unwind_Backtrace(step, &mut found) };
    found
}
