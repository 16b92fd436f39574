//! Threads that the program cannot notice.

use std::io;
use std::mem::MaybeUninit;

/// The start of the name of every thread that [`spawn_background`] starts.
pub const BACKGROUND_PREFIX: &str = "clscope-";

/// Starts a thread with every signal blocked, so that none of the program's is delivered to it.
pub fn spawn_background(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is written before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
    }
    let spawned = std::thread::Builder::new()
        .name(format!("{BACKGROUND_PREFIX}{name}"))
        .stack_size(8 << 20)
        .spawn(work);
    // SAFETY: the call above filled `before`.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    spawned.map(drop)
}

/// Gives the calling thread an empty descriptor table of its own. The program then cannot close
/// our files, and its own get the numbers that they would have had. Before Linux 5.9 this fails,
/// and `Files` has to check its descriptors instead.
pub(super) fn leave_descriptor_table() {
    // SAFETY: the table is unshared before anything is closed, so no other thread is affected.
    let left = unsafe {
        libc::syscall(libc::SYS_close_range, 0u32, u32::MAX, libc::CLOSE_RANGE_UNSHARE) == 0
    };
    if left {
        // Keep stray writes to the standard streams, such as a panic's, out of our files.
        for _ in 0..3 {
            std::mem::forget(std::fs::File::open("/dev/null"));
        }
    }
}
