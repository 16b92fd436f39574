//! Watches `clGetPlatformIDs` of a loader that should load the layer itself. Such a loader skips
//! layers silently, and loads none if it finds no platform; this is how a report can say which.

use crate::elf::Object;
use crate::{PLATFORM_IDS, host, redirect};
use core::ffi::{CStr, c_void};
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};

type PlatformIds = unsafe extern "C" fn(u32, *mut c_void, *mut u32) -> i32;

const CL_PLATFORM_NOT_FOUND_KHR: i32 = -1001;
const WATCHERS: [PlatformIds; 4] = [watcher::<0>, watcher::<1>, watcher::<2>, watcher::<3>];

static REAL: [AtomicUsize; WATCHERS.len()] = [const { AtomicUsize::new(0) }; _];
static JUDGED: [AtomicBool; WATCHERS.len()] = [const { AtomicBool::new(false) }; _];

/// Loaders beyond the watchers are recorded all the same.
pub fn attach(loader: &Object) {
    redirect::redirect(loader, PLATFORM_IDS.to_bytes(), |_, real| {
        let claim = |slot: &AtomicUsize| {
            slot.compare_exchange(0, real, AcqRel, Acquire).is_ok() || slot.load(Acquire) == real
        };
        REAL.iter()
            .zip(WATCHERS)
            .find(|(slot, _)| claim(slot))
            .map_or(0, |(_, watcher)| watcher as usize)
    });
}

unsafe extern "C" fn watcher<const SLOT: usize>(
    capacity: u32,
    platforms: *mut c_void,
    count: *mut u32,
) -> i32 {
    let real = REAL[SLOT].load(Acquire);
    // SAFETY: the slot holds the loader's function, and the arguments are the program's.
    let status =
        unsafe { core::mem::transmute::<usize, PlatformIds>(real)(capacity, platforms, count) };
    if matches!(status, 0 | CL_PLATFORM_NOT_FOUND_KHR) && !JUDGED[SLOT].swap(true, Relaxed) {
        host::keeping_errno(|| match status {
            0 if host::layer_is_loaded() => {}
            0 => note("failed", real),
            _ => note("no-platform", real),
        });
    }
    status
}

fn note(what: &str, function: usize) {
    let mut info = core::mem::MaybeUninit::uninit();
    // SAFETY: on success `dladdr` fills `info`, whose file name is a C string.
    unsafe {
        if libc::dladdr(function as _, info.as_mut_ptr()) != 0 {
            host::note(what, CStr::from_ptr(info.assume_init().dli_fname));
        }
    }
}
