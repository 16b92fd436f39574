//! Stands in for AMD's ActivityLogger library, whose own functions serve only AMD's profiler.

use crate::elf::Object;
use crate::{host, redirect};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[derive(Clone, Copy)]
#[repr(usize)]
pub enum LoggerCall {
    Begin,
    End,
    Stop,
    Resume,
}

/// The layer's `clscope_logger`.
pub type Logger = extern "C" fn(LoggerCall, argument: usize) -> i32;

/// Passes a call to the layer.
pub fn pass(call: LoggerCall, argument: usize) -> i32 {
    const PROFILER_NOT_DETECTED: i32 = -4;
    static LOGGER: AtomicUsize = AtomicUsize::new(0);
    if LOGGER.load(Relaxed) == 0 {
        host::keeping_errno(|| {
            // SAFETY: an address fits any function.
            LOGGER.store(unsafe { host::layer_function(c"clscope_logger") }.unwrap_or(0), Relaxed)
        });
    }
    // SAFETY: the address is 0 or that of a function of this type.
    let logger = unsafe { core::mem::transmute::<usize, Option<Logger>>(LOGGER.load(Relaxed)) };
    logger.map_or(PROFILER_NOT_DETECTED, |logger| logger(call, argument))
}

/// Defines the library's functions. Of their arguments, only the first matters.
#[macro_export]
macro_rules! export_activity_logger {
    ($($name:ident($first:pat) => $body:expr;)+) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($first: usize) -> i32 {
            #[allow(unused_imports)]
            use $crate::{LoggerCall::*, pass};
            $body
        }
    )+};
    () => {
        $crate::export_activity_logger! {
            amdtInitializeActivityLogger(_) => 0;
            amdtFinalizeActivityLogger(_) => 0;
            amdtBeginMarker(name) => pass(Begin, name);
            amdtEndMarker(_) => pass(End, 0);
            amdtEndMarkerEx(name) => pass(End, name);
            amdtStopProfiling(modes) => pass(Stop, modes);
            amdtResumeProfiling(modes) => pass(Resume, modes);
            amdtStopProfilingEx(_) => pass(Stop, usize::MAX);
            amdtResumeProfilingEx(_) => pass(Resume, usize::MAX);
        }
    };
}

fn is_this_library(object: &Object) -> bool {
    object.contains(pass as *const () as usize)
}

/// Our exports win where a program links the real library, but not where it opens that itself.
pub fn is_new_library(object: &Object) -> bool {
    object.address_of(c"amdtBeginMarker").is_some_and(|address| object.contains(address))
        && !is_this_library(object)
}

pub fn attach(library: &Object) {
    crate::elf::for_each_matching(is_this_library, |this| {
        redirect::redirect(library, b"amdt", |name, _| this.address_of(name).unwrap_or(0));
    });
}
