//! The functions of CUPTI that we call. Each takes one structure, which starts with its own size.

use super::library;
use libloading::Library;
use std::ffi::{c_char, c_void};
use std::path::PathBuf;

pub type Object = *mut c_void;
pub type Text = *const c_char;

pub const OUT_OF_MEMORY: i32 = 8;
pub const UNKNOWN: i32 = 999;

pub trait Call: Default {
    const NAME: &str;
    /// Where the last field ends. CUPTI refuses a size that includes the padding after it.
    const LEN: usize;
}

/// A field after a semicolon is one that CUPTI's header leaves out of the size.
macro_rules! calls {
    ($($call:ident = $name:ident { $($field:ident: $type:ty),* $(; $last:ident: $uncounted:ty)? })*) => {$(
        #[repr(C)]
        #[derive(Default)]
        pub struct $call { $(pub $field: $type,)* $(pub $last: $uncounted)? }

        impl Call for $call {
            const NAME: &str = stringify!($name);
            const LEN: usize = {
                let ends = [0, $(std::mem::offset_of!($call, $field) + size_of::<$type>()),*];
                ends[ends.len() - 1]
            };
        }
    )*};
}
pub(super) use calls;

calls! {
    Initialize = cuptiProfilerInitialize {}
    ChipName = cuptiDeviceGetChipName { device: usize, name: Text }
    Availability = cuptiPmSamplingGetCounterAvailability { device: usize, len: usize, image: *mut u8 }

    Chips = cuptiProfilerHostGetSupportedChips { count: usize, names: *const Text }
    OpenHost = cuptiProfilerHostInitialize {
        profiler: u32, chip: Text, availability: *const u8, host: Object
    }
    CloseHost = cuptiProfilerHostDeinitialize { host: Object }
    BaseMetrics = cuptiProfilerHostGetBaseMetrics {
        host: Object, kind: u32, names: *const Text, count: usize
    }
    Properties = cuptiProfilerHostGetMetricProperties {
        host: Object, name: Text, description: Text, hardware: Text, unit: Text, kind: u32
    }
    AddMetrics = cuptiProfilerHostConfigAddMetrics { host: Object, names: *const Text, count: usize }
    ConfigLen = cuptiProfilerHostGetConfigImageSize { host: Object, len: usize }
    Config = cuptiProfilerHostGetConfigImage { host: Object, len: usize, image: *mut u8 }
    Passes = cuptiProfilerHostGetNumOfPasses { len: usize, image: *mut u8, passes: usize }
    Evaluate = cuptiProfilerHostEvaluateToGpuValues {
        host: Object, image: *const u8, len: usize, sample: usize,
        names: *const Text, count: usize, values: *mut f64
    }

    Enable = cuptiPmSamplingEnable { device: usize, sampler: Object }
    Disable = cuptiPmSamplingDisable { sampler: Object }
    Configure = cuptiPmSamplingSetConfig {
        sampler: Object, len: usize, config: *const u8, buffer_len: usize,
        interval: u64, trigger: u32, append: u32
    }
    ImageLen = cuptiPmSamplingGetCounterDataSize {
        sampler: Object, names: *const Text, count: usize, samples: u32, len: usize
    }
    ClearImage = cuptiPmSamplingCounterDataImageInitialize {
        sampler: Object, len: usize, image: *mut u8
    }
    Start = cuptiPmSamplingStart { sampler: Object }
    Stop = cuptiPmSamplingStop { sampler: Object }
    Decode = cuptiPmSamplingDecodeData {
        sampler: Object, image: *mut u8, len: usize, stop_reason: u32, overflow: u8
    }
    ImageInfo = cuptiPmSamplingGetCounterDataInfo {
        image: *const u8, len: usize, room: usize, begun: usize, completed: usize
    }
    SampleInfo = cuptiPmSamplingCounterDataGetSampleInfo {
        sampler: Object, image: *const u8, len: usize, sample: usize, start_ns: u64, end_ns: u64
    }
}

#[derive(Debug)]
pub struct Failure {
    function: &'static str,
    pub status: i32,
}

impl From<Failure> for String {
    fn from(Failure { function, status }: Failure) -> Self {
        let why = match status {
            35 | 40 => {
                "this user may not read the GPU's counters; run as root, or load the nvidia module \
                 with NVreg_RestrictProfilingToAdminUsers=0. A container also needs CAP_SYS_ADMIN"
            }
            7 | 9 | 26 | 36 | 39 => {
                "another tool has the GPU's counters; stop Nsight or the other clscope, or run \
                 `dcgmi profile --pause`"
            }
            15 => {
                "CUPTI did not start; it needs libnvperf_host.so and libnvperf_target.so beside it, \
                 and a driver as new as itself"
            }
            27 | 46 => "this CUPTI cannot sample this GPU, which must be Ampere or later",
            33 | 41..=45 => {
                "NVIDIA allows no sampling under MIG, vGPU, WSL, SLI or confidential computing"
            }
            _ => "CUPTI failed; try the one of the CUDA version that `nvidia-smi` shows",
        };
        format!("{why} ({function} gave {status})")
    }
}

#[derive(Clone)]
pub struct Cupti {
    library: &'static Library,
    pub file: PathBuf,
}

impl Cupti {
    /// `major` is the newest version of CUDA that the driver serves, if there is a driver.
    pub fn open(major: Option<i32>) -> Result<Self, String> {
        library::cupti(major).map(|(library, file)| Self { library, file })
    }

    /// Returns the structure as CUPTI left it.
    ///
    /// # Safety
    /// Each pointer in `fields` must be what CUPTI's header asks for.
    pub unsafe fn call<C: Call>(&self, fields: C) -> Result<C, Failure> {
        #[repr(C)]
        struct Sized<C>(usize, Object, C);
        let mut params = Sized(2 * size_of::<usize>() + C::LEN, Object::default(), fields);
        // SAFETY: the structure has the header's layout, and the caller vouches for its contents.
        unsafe {
            self.call_with(C::NAME, |call: unsafe extern "C" fn(*mut Sized<C>) -> i32| {
                call(&mut params)
            })
        }
        .map(|()| params.2)
    }

    /// Gives `call` the function of this name, and checks the status that it returns.
    ///
    /// # Safety
    /// `F` must be the function's type.
    pub unsafe fn call_with<F: Copy>(
        &self,
        function: &'static str,
        call: impl FnOnce(F) -> i32,
    ) -> Result<(), Failure> {
        const NOT_IMPLEMENTED: i32 = 11;
        // SAFETY: the caller's contract.
        let status =
            unsafe { self.library.get::<F>(function) }.map_or(NOT_IMPLEMENTED, |it| call(*it));
        if status == 0 { Ok(()) } else { Err(Failure { function, status }) }
    }
}
