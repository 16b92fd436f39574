//! The environment, the layer's library and the notes left in the trace.

use core::ffi::{CStr, c_char, c_void};
use core::ptr::null_mut;
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

fn variable(name: &CStr) -> Option<&'static CStr> {
    // SAFETY: `getenv` gives null or a C string, which libc never frees.
    unsafe { libc::getenv(name.as_ptr()).as_ref().map(|value| CStr::from_ptr(value)) }
}

/// Remembers a variable from start-up, as the program may clear its environment later.
fn remembered(name: &CStr, cache: &AtomicPtr<c_char>) -> Option<&'static CStr> {
    if cache.load(Relaxed).is_null() {
        // A copy, as programs that set their title overwrite the original.
        // SAFETY: the argument is a C string.
        cache.store(unsafe { libc::strdup(variable(name)?.as_ptr()) }, Relaxed);
    }
    // SAFETY: the cache holds null or a C string that is never freed.
    unsafe { cache.load(Relaxed).as_ref().map(|value| CStr::from_ptr(value)) }
}

fn layer() -> Option<&'static CStr> {
    static LAYER: AtomicPtr<c_char> = AtomicPtr::new(null_mut());
    remembered(c"CLSCOPE_LAYER", &LAYER)
}

/// The trace's folder, if this process is part of a run.
pub fn trace() -> Option<&'static CStr> {
    static TRACE: AtomicPtr<c_char> = AtomicPtr::new(null_mut());
    layer().and(remembered(c"CLSCOPE_TRACE", &TRACE))
}

pub fn contains(haystack: &[u8], needle: &[u8]) -> bool {
    // SAFETY: both ranges are readable.
    !unsafe {
        libc::memmem(haystack.as_ptr().cast(), haystack.len(), needle.as_ptr().cast(), needle.len())
    }
    .is_null()
}

pub fn layer_is_listed() -> bool {
    let listed = variable(c"OPENCL_LAYERS").zip(layer());
    listed.is_some_and(|(list, layer)| contains(list.to_bytes(), layer.to_bytes()))
}

fn open_layer(flags: i32) -> Option<*mut c_void> {
    // SAFETY: the path is a C string, and the layer has no constructor.
    unsafe {
        let handle = libc::dlopen(layer()?.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL | flags);
        if handle.is_null() {
            // The program must not find our error.
            libc::dlerror();
        }
        (!handle.is_null()).then_some(handle)
    }
}

pub fn layer_is_loaded() -> bool {
    open_layer(libc::RTLD_NOLOAD).is_some()
}

/// Loads the layer, and finds one of its functions.
///
/// # Safety
/// `F` must be that function's type.
pub unsafe fn layer_function<F>(name: &CStr) -> Option<F> {
    // SAFETY: the handle is open, and the caller vouches for the type.
    unsafe {
        let address = libc::dlsym(open_layer(0)?, name.as_ptr());
        (!address.is_null()).then(|| core::mem::transmute_copy(&address))
    }
}

pub fn keeping_errno(work: impl FnOnce()) {
    // SAFETY: the location is this thread's `errno`.
    let errno = unsafe { libc::__errno_location().read() };
    work();
    // SAFETY: as above.
    unsafe { libc::__errno_location().write(errno) };
}

/// Leaves `what` and the loader's path in the trace, once for all processes.
pub fn note(what: &str, loader: &CStr) {
    let Some(trace) = trace() else { return };
    let parts = [what.as_bytes(), b" ", loader.to_bytes()];
    let bytes = parts.iter().copied().flatten();
    let hash = bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    let mut path = [0 as c_char; libc::PATH_MAX as usize];
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: each pointer is to a C string or to memory of the stated size.
    unsafe {
        // A write past the limit on file sizes would raise SIGXFSZ in the program.
        libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit);
        if limit.rlim_cur < 2 * path.len() as u64 {
            return;
        }
        libc::snprintf(
            path.as_mut_ptr(),
            path.len(),
            c"%s/%016lx.loader".as_ptr(),
            trace.as_ptr(),
            hash,
        );
        let flags = libc::O_WRONLY | libc::O_CREAT | libc::O_EXCL | libc::O_CLOEXEC;
        let file = libc::open(path.as_ptr(), flags, 0o600);
        if file >= 0 {
            let pieces =
                parts.map(|part| libc::iovec { iov_base: part.as_ptr() as _, iov_len: part.len() });
            libc::writev(file, pieces.as_ptr(), pieces.len() as i32);
            libc::close(file);
        }
    }
}
