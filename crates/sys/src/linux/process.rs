//! The calling process.

use super::clock::{boottime_ns, monotonic_ns};
use super::fs::FileId;
use super::processes;
use std::ffi::{CStr, OsString};
use std::io;
use std::path::PathBuf;

pub use std::os::unix::process::parent_id;

pub fn arguments() -> Vec<String> {
    processes::arguments("self")
}

/// The variables that the process started with, whatever it has done to them since.
pub fn initial_environment() -> Vec<(OsString, OsString)> {
    processes::initial_environment("self").unwrap_or_default()
}

/// The files that are mapped as code.
pub fn code_files() -> Vec<PathBuf> {
    processes::code_files("self").unwrap_or_default()
}

/// The address of a variable's value in the environment itself, or 0.
pub fn address_of_variable(name: &CStr) -> u64 {
    // SAFETY: the name is a C string.
    unsafe { libc::getenv(name.as_ptr()) as u64 }
}

/// When the process started, on the monotonic clock. Readers order by this, so it must be the very
/// same number after an `exec`: the difference of the two clocks is rounded to whole jiffies too.
pub fn started_ns() -> Option<u64> {
    const NS_PER_JIFFY: i64 = 10_000_000;
    let jiffies: i64 = processes::status("self")?.1.get(19)?.parse().ok()?;
    // An interrupted reading is too high.
    let reading = |_| monotonic_ns().wrapping_neg().wrapping_add(boottime_ns()) as i64;
    let asleep = ((0..3).map(reading).min()? + NS_PER_JIFFY / 2).div_euclid(NS_PER_JIFFY);
    (jiffies - asleep).checked_mul(NS_PER_JIFFY)?.try_into().ok()
}

/// The file behind stderr. A program may close that descriptor, and reuse it for another file.
pub fn stderr_id() -> Option<FileId> {
    let mut status = std::mem::MaybeUninit::uninit();
    // SAFETY: on success `fstat` fills `status`.
    let status =
        unsafe { (libc::fstat(2, status.as_mut_ptr()) == 0).then(|| status.assume_init()) }?;
    Some(FileId(status.st_dev, status.st_ino))
}

/// One write, with no lock and no buffer.
pub fn write_to_stderr(bytes: &[u8]) {
    // SAFETY: the bytes are readable.
    unsafe { libc::write(libc::STDERR_FILENO, bytes.as_ptr().cast(), bytes.len()) };
}

/// Handlers run in the reverse of the order in which they were added.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the C library drops the handlers of a library that is unloaded.
    unsafe { libc::atexit(handler) };
}

pub fn in_forked_child(handler: extern "C" fn()) {
    // SAFETY: as above.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

/// Has this process die with its parent, and write no core dump.
pub fn become_disposable() -> io::Result<()> {
    let none = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls only read their arguments.
    let results = unsafe {
        [
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL),
            libc::setrlimit(libc::RLIMIT_CORE, &none),
        ]
    };
    if results == [0, 0] { Ok(()) } else { Err(io::Error::last_os_error()) }
}
