//! Keeps our failures and side effects from the program.

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs `work`. If it panics, the recording stops and says so, and the program goes on.
#[inline(always)]
pub fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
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
    let (done, wait) = std::sync::mpsc::sync_channel(1);
    let write = move || {
        let _ = std::io::stderr().write_all(line.as_bytes());
        let _ = done.send(());
    };
    keeping_errno(|| {
        if clscope_trace::write::spawn_background("tell", write).is_ok() {
            let _ = wait.recv_timeout(std::time::Duration::from_secs(1));
        }
    });
}
