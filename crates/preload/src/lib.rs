//! The small library that every process of a run preloads. It finds OpenCL loaders as they are
//! mapped, and attaches the layer to those that will not load it themselves.
//!
//! It exports no OpenCL function and replaces none of libc's, so a program finds the loader that
//! it would have found. It needs libc alone, so it changes no other library's choice either.
//!
//! Internal to clscope; nothing here is a stable interface.

#![no_std]
#![allow(unsafe_code)]

mod activity_logger;
mod elf;
mod host;
mod redirect;
mod watch;

pub use activity_logger::{Logger, LoggerCall, pass};

use core::ffi::{CStr, c_char, c_void};
use core::sync::atomic::{AtomicBool, AtomicU64, Ordering::*};
use elf::Object;

/// Defines the library's exports, in the `cdylib` that wraps this crate.
#[macro_export]
macro_rules! export {
    () => {
        $crate::export_activity_logger!();

        /// The start-up code of every library calls this profiling hook if anything defines it:
        /// after the library and its dependencies are relocated, and before its constructors.
        #[unsafe(no_mangle)]
        extern "C" fn __gmon_start__() {
            $crate::scan();
        }

        /// AddressSanitizer otherwise refuses to run behind a preloaded library.
        #[unsafe(no_mangle)]
        extern "C" fn __asan_default_options() -> *const core::ffi::c_char {
            c"verify_asan_link_order=0".as_ptr()
        }
    };
}

const PLATFORM_IDS: &CStr = c"clGetPlatformIDs";

/// Attaches to every loader that has been mapped since the last call.
pub fn scan() {
    static SCANNING: AtomicBool = AtomicBool::new(false);
    static SEEN: AtomicU64 = AtomicU64::new(0);
    // Loading the layer comes back here. Other threads are held off by the dynamic linker's lock.
    if host::trace().is_none() || SCANNING.swap(true, Acquire) {
        return;
    }
    let loads = elf::loads();
    if SEEN.swap(loads, Relaxed) != loads {
        host::keeping_errno(|| {
            elf::for_each_matching(is_new_loader, attach);
            elf::for_each_matching(activity_logger::is_new_library, activity_logger::attach);
        });
    }
    SCANNING.store(false, Release);
}

fn is_new_loader(object: &Object) -> bool {
    // An attached loader's symbol points out of it. A driver may export the whole API too.
    object.address_of(PLATFORM_IDS).is_some_and(|address| object.contains(address))
        && (object.address_of(c"clIcdGetPlatformIDsKHR").is_none()
            || host::contains(object.path().to_bytes(), b"libOpenCL"))
}

fn attach(loader: &Object) {
    if host::layer_is_listed() && loader.has_constant(b"OPENCL_LAYERS\0") {
        watch::attach(loader);
        host::note("layer", loader.path());
    } else {
        host::note(
            if attach_by_symbols(loader).is_some() { "symbols" } else { "failed" },
            loader.path(),
        );
    }
}

/// Gives the address of the loader's function of a name, or 0.
pub type Lookup = unsafe extern "C" fn(loader: *const c_void, name: *const c_char) -> usize;
/// The layer's `clscope_adopt`: takes on a loader, and returns a token for [`Wrap`].
pub type Adopt = unsafe extern "C" fn(Lookup, loader: *const c_void) -> *const c_void;
/// The layer's `clscope_wrap`: the wrapper for a loader's function, or 0.
pub type Wrap =
    unsafe extern "C" fn(token: *const c_void, name: *const c_char, real: usize) -> usize;

fn attach_by_symbols(loader: &Object) -> Option<()> {
    unsafe extern "C" fn lookup(loader: *const c_void, name: *const c_char) -> usize {
        // SAFETY: the layer passes back the object given below, and a C string.
        unsafe { (*loader.cast::<Object>()).address_of(CStr::from_ptr(name)).unwrap_or(0) }
    }
    // SAFETY: the layer exports these names with these types.
    unsafe {
        let adopt: Adopt = host::layer_function(c"clscope_adopt")?;
        let wrap: Wrap = host::layer_function(c"clscope_wrap")?;
        let token = adopt(lookup, core::ptr::from_ref(loader).cast());
        redirect::redirect(loader, b"cl", |name, real| wrap(token, name.as_ptr(), real))
    }
}
