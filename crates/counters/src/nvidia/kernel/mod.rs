//! Measures a kernel that this process launches through CUDA.
//!
//! CUPTI counts instructions only once in a process, so each kernel needs a process of its own.

mod calls;
mod counts;
mod stalls;
mod totals;

pub use counts::Count;
pub use stalls::Sampling;

use super::chip::Chip;
use super::cupti::{Cupti, Failure, Object};
use clscope_driver::cuda::Context;
use std::sync::{Mutex, PoisonError};

/// An instruction: the name of its function, and its offset.
pub type Place = (String, u64);

/// The machine code of the modules that have been loaded.
static MODULES: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

pub struct Profiler {
    chip: Chip,
    context: Object,
    ordinal: usize,
}

/// `CUpti_ResourceData`, for a module.
#[repr(C)]
struct Loaded {
    context: Object,
    stream: Object,
    module: *const LoadedModule,
}

#[repr(C)]
struct LoadedModule {
    id: u32,
    len: usize,
    cubin: *const u8,
}

unsafe extern "C" fn keep_module(_: Object, _domain: u32, _id: u32, loaded: *const Loaded) {
    // SAFETY: the only callback that is enabled is that of a loaded module, which has this data.
    let cubin = unsafe {
        let module = &*(*loaded).module;
        std::slice::from_raw_parts(module.cubin, module.len)
    };
    MODULES.lock().unwrap_or_else(PoisonError::into_inner).push(cubin.into());
}

fn watch_modules(cupti: &Cupti) -> Result<(), Failure> {
    type Callback = unsafe extern "C" fn(Object, u32, u32, *const Loaded);
    type Subscribe = unsafe extern "C" fn(*mut Object, Callback, Object) -> i32;
    type Enable = unsafe extern "C" fn(u32, Object, u32, u32) -> i32;
    const RESOURCES: u32 = 3;
    const MODULE_LOADED: u32 = 6;
    let mut subscriber = Object::default();
    // SAFETY: the types are those of `cupti_callbacks.h`, and the pointer is to a local of its type.
    unsafe {
        cupti.call_with("cuptiSubscribe", |subscribe: Subscribe| {
            subscribe(&mut subscriber, keep_module, Object::default())
        })?;
        cupti.call_with("cuptiEnableCallback", |enable: Enable| {
            enable(1, subscriber, RESOURCES, MODULE_LOADED)
        })
    }
}

impl Profiler {
    /// The error names its remedy.
    pub fn new(context: &Context) -> Result<Self, String> {
        let cupti = Cupti::open(context.major_version().ok())?;
        let chip = Chip::for_kernels(cupti, context.ordinal)?;
        watch_modules(&chip.cupti)?;
        Ok(Self { chip, context: context.handle as Object, ordinal: context.ordinal })
    }

    /// The ELF file of the last module with `kernel` that has been loaded and used.
    pub fn machine_code(&self, kernel: &str) -> Option<Vec<u8>> {
        let section = format!(".text.{kernel}\0");
        let has_it =
            |cubin: &&Vec<u8>| cubin.windows(section.len()).any(|it| it == section.as_bytes());
        MODULES.lock().unwrap_or_else(PoisonError::into_inner).iter().rfind(has_it).cloned()
    }
}
