//! A driver may export the whole API, as Arm's does, so that a program can use it with no loader.
//! Such a driver is attached to like a loader, unless a loader has opened it.

use crate::elf::{self, Object};
use crate::host;
use core::ffi::CStr;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Only a driver has this function.
pub const DRIVER_ENTRY: &CStr = c"clIcdGetPlatformIDsKHR";

/// The layer's `clscope_is_in_call`: whether the calling thread is inside an OpenCL call.
pub type IsInCall = unsafe extern "C" fn() -> bool;

/// The addresses of the drivers that loaders have opened. The oldest is overwritten.
static BEHIND_LOADERS: [AtomicUsize; 32] = [const { AtomicUsize::new(0) }; _];
static COUNT: AtomicUsize = AtomicUsize::new(0);

fn is_driver(object: &Object) -> bool {
    object.address_of(DRIVER_ENTRY).is_some()
}

pub fn is_behind_a_loader(object: &Object) -> bool {
    is_driver(object) && BEHIND_LOADERS.iter().any(|base| base.load(Relaxed) == object.base)
}

/// Whether a loader is linked into the program or a library, where its calls cannot be seen.
fn has_hidden_loader() -> bool {
    let (mut found, own) = (false, has_hidden_loader as *const () as usize);
    elf::for_each(|object| {
        found = found
            || !object.contains(own)
                && object.address_of(crate::PLATFORM_IDS).is_none()
                && object.has_constant(b"OCL_ICD_VENDORS\0");
    });
    found
}

/// Decides about each driver that has just been mapped. A loader opens drivers inside its calls.
pub fn find_those_behind_loaders(is_unattached: fn(&Object) -> bool) {
    // SAFETY: the layer exports this name with this type.
    let is_in_call = || unsafe {
        host::layer_is_loaded()
            && host::layer_function::<IsInCall>(c"clscope_is_in_call").is_some_and(|ask| ask())
    };
    let is_new = |it: &Object| is_unattached(it) && is_driver(it) && !is_behind_a_loader(it);
    elf::for_each_matching(is_new, |driver| {
        if is_in_call() || has_hidden_loader() {
            let slot = COUNT.fetch_add(1, Relaxed) % BEHIND_LOADERS.len();
            BEHIND_LOADERS[slot].store(driver.base, Relaxed);
        }
    });
}
