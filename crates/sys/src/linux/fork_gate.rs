//! Keeps a fork from coming while one of our threads holds the dynamic linker's lock.
//!
//! glibc does not reset the lock of `dl_iterate_phdr` in a child, whose next `dlopen` would hang.

use super::clock::monotonic_ns;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

/// How many threads are inside, and how many are forking.
static INSIDE: AtomicU32 = AtomicU32::new(0);
static FORKING: AtomicU32 = AtomicU32::new(0);

/// Neither side waits for ever, as a signal handler may fork on a thread that is inside.
fn wait_for_none(count: &AtomicU32) {
    const TIMEOUT_NS: u64 = 2_000_000_000;
    let began = monotonic_ns();
    while count.load(SeqCst) != 0 && monotonic_ns() - began < TIMEOUT_NS {
        std::thread::sleep(std::time::Duration::from_micros(20));
    }
}

/// Call it once in a process, before the first use of the loaded modules.
pub fn guard_against_forks() {
    extern "C" fn before() {
        FORKING.fetch_add(1, SeqCst);
        super::thread::keeping_errno(|| wait_for_none(&INSIDE));
    }
    extern "C" fn in_parent() {
        FORKING.fetch_sub(1, SeqCst);
    }
    extern "C" fn in_child() {
        FORKING.store(0, SeqCst);
        INSIDE.store(0, SeqCst);
    }
    // SAFETY: the layer is never unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

pub fn inside<T>(work: impl FnOnce() -> T) -> T {
    const MAX_WAITS: usize = 4;
    INSIDE.fetch_add(1, SeqCst);
    for _ in (0..MAX_WAITS).take_while(|_| FORKING.load(SeqCst) != 0) {
        INSIDE.fetch_sub(1, SeqCst);
        wait_for_none(&FORKING);
        INSIDE.fetch_add(1, SeqCst);
    }
    let value = work();
    INSIDE.fetch_sub(1, SeqCst);
    value
}
