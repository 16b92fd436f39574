//! Hides our work from the sanitizers that a program may be built with.
//!
//! We are not instrumented. ThreadSanitizer sees our calls of `memcpy` and `free` but not the
//! atomic operations that order them, and so would report races. LeakSanitizer does not search our
//! heap, and so would report what a library allocates for us.

use super::library::Symbols;
use std::ffi::{CStr, c_char};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// An annotation takes a file and a line. The other functions ignore these arguments.
type Hook = unsafe extern "C" fn(*const c_char, i32);

const THREAD_SANITIZER: &CStr = c"__tsan_init";

/// For each sanitizer: a function that only its runtime has, and the pairs of functions between
/// which it ignores the calling thread.
const RUNTIMES: [(&CStr, &[[&CStr; 2]]); 2] = [
    (
        THREAD_SANITIZER,
        &[
            [c"AnnotateIgnoreReadsBegin", c"AnnotateIgnoreReadsEnd"],
            [c"AnnotateIgnoreSyncBegin", c"AnnotateIgnoreSyncEnd"],
        ],
    ),
    (c"__lsan_disable", &[[c"__lsan_disable", c"__lsan_enable"]]),
];

static PRESENT: AtomicBool = AtomicBool::new(false);
static HAS_THREAD_SANITIZER: AtomicBool = AtomicBool::new(false);
static HOOKS: OnceLock<[Option<[Hook; 2]>; 3]> = OnceLock::new();

fn find(name: &CStr) -> Option<Hook> {
    // SAFETY: the names in `RUNTIMES` are those of functions.
    Symbols::GLOBAL
        .address(name)
        .map(|address| unsafe { std::mem::transmute::<usize, Hook>(address) })
}

/// Looks for the sanitizers' runtimes. It must come before any other work in the process.
pub fn detect() {
    if HOOKS.get().is_some() {
        return;
    }
    let loaded = RUNTIMES.iter().filter(|(marker, _)| find(marker).is_some());
    let pairs = loaded.flat_map(|(_, pairs)| *pairs);
    let mut found = pairs.filter_map(|[begin, end]| Some([find(begin)?, find(end)?]));
    let hooks = std::array::from_fn(|_| found.next());
    // `dlsym` takes the dynamic linker's lock, so no thread may wait for another one to finish it.
    let _ = HOOKS.set(hooks);
    HAS_THREAD_SANITIZER.store(find(THREAD_SANITIZER).is_some(), Relaxed);
    PRESENT.store(hooks[0].is_some(), Relaxed);
}

#[inline(always)]
pub fn are_present() -> bool {
    PRESENT.load(Relaxed)
}

/// ThreadSanitizer takes a descriptor's number to mean the same file in every thread.
pub fn tracks_descriptors() -> bool {
    HAS_THREAD_SANITIZER.load(Relaxed)
}

#[cold]
#[inline(never)]
fn call_hooks(which: usize) {
    for pair in HOOKS.get().into_iter().flatten().flatten() {
        // SAFETY: a sanitizer's runtime is never unloaded, and accepts these arguments.
        unsafe { pair[which](c"clscope".as_ptr(), 0) };
    }
}

/// The sanitizers ignore the calling thread while this exists.
pub struct Hidden {
    is_active: bool,
}

#[inline(always)]
pub fn hide() -> Hidden {
    let is_active = are_present();
    if is_active {
        call_hooks(0);
    }
    Hidden { is_active }
}

impl Drop for Hidden {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_active {
            call_hooks(1);
        }
    }
}

/// Lets ThreadSanitizer see the locks that `work` takes, on a thread that is hidden. A command that
/// we enqueue runs on the driver's threads, and only those locks order it after the program's work.
pub fn showing_locks<T>(work: impl FnOnce() -> T) -> T {
    let hooks = HOOKS.get().filter(|_| HAS_THREAD_SANITIZER.load(Relaxed)).and_then(|all| all[1]);
    // SAFETY: as in `call_hooks`.
    let call = |which: usize| hooks.inspect(|pair| unsafe { pair[which](c"clscope".as_ptr(), 0) });
    call(1);
    let value = work();
    call(0);
    value
}
