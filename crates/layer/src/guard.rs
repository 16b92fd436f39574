//! Keeps our failures and side effects from the program.

use clscope_trace::write::{Reply, Then, sanitizers, spawn_background};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic of ours under a lock must not become the program's.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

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
    let _ = catch_unwind(crate::process::stop_after_panic);
}

/// Runs `work` and puts `errno` back.
#[inline(always)]
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the location is this thread's `errno`.
    let errno = unsafe { libc::__errno_location().read() };
    let value = work();
    // SAFETY: as above.
    unsafe { libc::__errno_location().write(errno) };
    value
}

/// Tells the user something on stderr, from a thread of ours: a closed pipe or a limit on file
/// sizes then raises its signal where it is blocked.
pub fn tell(message: &str) {
    let line = format!("clscope: {message}\n");
    let (done, wait) = Reply::pair();
    let write = move || {
        // SAFETY: the line is readable.
        unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
        done.send(());
        Then::EndThread
    };
    keeping_errno(|| {
        if spawn_background("tell", write).is_ok() {
            wait.wait(std::time::Duration::from_secs(1));
        }
    });
}
