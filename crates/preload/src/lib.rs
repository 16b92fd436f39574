//! The small library that every process of a run preloads. It finds OpenCL loaders as they are
//! mapped, and points their symbols at the layer.
//!
//! A loader's own support for layers is not enough. Some loaders have none, and the others start
//! their layers only when asked for platforms. A library that is handed OpenCL objects never asks.
//!
//! It exports no OpenCL function and replaces none of libc's, so a program finds the loader that
//! it would have found. It needs libc alone, so it changes no other library's choice either.
//!
//! Internal to clscope; nothing here is a stable interface.

#![no_std]
#![allow(unsafe_code)]

mod activity_logger;
mod drivers;
mod elf;
mod host;
mod redirect;

pub use activity_logger::{Logger, LoggerCall, pass};
pub use drivers::{DRIVER_ENTRY, IsInCall};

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
            $crate::on_library_start();
        }

        #[used]
        #[unsafe(link_section = ".init_array")]
        static AT_START: extern "C" fn() = $crate::scan;

        #[used]
        #[unsafe(link_section = ".fini_array")]
        static AT_EXIT: extern "C" fn() = $crate::note_missed_loaders;

        /// AddressSanitizer otherwise refuses to run behind a preloaded library.
        #[unsafe(no_mangle)]
        extern "C" fn __asan_default_options() -> *const core::ffi::c_char {
            c"verify_asan_link_order=0".as_ptr()
        }
    };
}

const PLATFORM_IDS: &CStr = c"clGetPlatformIDs";

/// A program that is built with `-pg` has a profiling hook of its own, which hides ours.
static HOOK_IS_CALLED: AtomicBool = AtomicBool::new(false);

pub fn on_library_start() {
    HOOK_IS_CALLED.store(true, Relaxed);
    scan();
}

/// Without the hook, a loader that the program opened itself is recorded only if it supports layers.
pub extern "C" fn note_missed_loaders() {
    if !HOOK_IS_CALLED.load(Relaxed) && host::trace().is_some() {
        elf::for_each_matching(is_new_loader, note_unattached);
    }
}

/// Attaches to every loader that has been mapped since the last call.
pub extern "C" fn scan() {
    static SCANNING: AtomicBool = AtomicBool::new(false);
    static SEEN: AtomicU64 = AtomicU64::new(0);
    // Loading the layer comes back here. Other threads are held off by the dynamic linker's lock.
    if host::trace().is_none() || SCANNING.swap(true, Acquire) {
        return;
    }
    let loads = elf::loads();
    if SEEN.swap(loads, Relaxed) != loads {
        host::keeping_errno(|| {
            drivers::find_those_behind_loaders(is_unattached);
            elf::for_each_matching(is_new_loader, attach);
            elf::for_each_matching(activity_logger::is_new_library, activity_logger::attach);
        });
    }
    SCANNING.store(false, Release);
}

/// An attached loader's symbol points out of it.
fn is_unattached(object: &Object) -> bool {
    object.address_of(PLATFORM_IDS).is_some_and(|address| object.contains(address))
}

fn is_new_loader(object: &Object) -> bool {
    is_unattached(object) && !drivers::is_behind_a_loader(object)
}

fn attach(loader: &Object) {
    match attach_by_symbols(loader) {
        Some(true) => host::note("symbols", loader.path()),
        // The layer has wrappers for only so many loaders, whichever way they come in.
        Some(false) => host::note("failed", loader.path()),
        None => note_unattached(loader),
    }
}

fn note_unattached(loader: &Object) {
    let takes_layers = host::layer_is_listed() && loader.has_constant(b"OPENCL_LAYERS\0");
    let how = if takes_layers && host::layer_is_loaded() { "layer" } else { "failed" };
    host::note(how, loader.path());
}

/// Whether the library is nothing but a loader. One with a loader linked into it has calls of
/// its own, which do not go through its symbols.
fn is_only_a_loader(library: &Object) -> bool {
    let Some(symbols) = library.symbols() else { return false };
    let mut is_only = true;
    library.for_each_symbol(|index| {
        let name = symbols.name(index).to_bytes();
        is_only &= symbols.function(index).is_none()
            || matches!(name, [b'c', b'l', ..] | b"_init" | b"_fini");
    });
    is_only
}

/// Gives the address of the loader's function of a name, or 0.
pub type Lookup = unsafe extern "C" fn(loader: *const c_void, name: *const c_char) -> usize;
/// The layer's `clscope_adopt`: takes on a loader, and returns a token for [`Wrap`].
pub type Adopt = unsafe extern "C" fn(Lookup, loader: *const c_void) -> *const c_void;
/// The layer's `clscope_wrap`: the wrapper for a loader's function, or 0.
pub type Wrap =
    unsafe extern "C" fn(token: *const c_void, name: *const c_char, real: usize) -> usize;

/// The layer's `clscope_cover`: says that every call of a loader now comes through the wrappers.
pub type Cover = unsafe extern "C" fn(token: *const c_void);

/// Whether the layer had wrappers left. `None` if the layer or the loader's symbols are out of reach.
fn attach_by_symbols(loader: &Object) -> Option<bool> {
    unsafe extern "C" fn lookup(loader: *const c_void, name: *const c_char) -> usize {
        // SAFETY: the layer passes back the object given below, and a C string.
        unsafe { (*loader.cast::<Object>()).address_of(CStr::from_ptr(name)).unwrap_or(0) }
    }
    // SAFETY: the layer exports these names with these types.
    unsafe {
        let adopt: Adopt = host::layer_function(c"clscope_adopt")?;
        let wrap: Wrap = host::layer_function(c"clscope_wrap")?;
        let cover: Cover = host::layer_function(c"clscope_cover")?;
        let token = adopt(lookup, core::ptr::from_ref(loader).cast());
        redirect::redirect(loader, b"cl", |name, real| wrap(token, name.as_ptr(), real))?;
        if is_unattached(loader) {
            return Some(false);
        }
        if is_only_a_loader(loader) {
            cover(token);
        }
    }
    Some(true)
}
