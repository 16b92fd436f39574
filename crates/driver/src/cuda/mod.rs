//! NVIDIA's driver, through CUDA: its GPUs, the PTX assembler that its OpenCL uses too, and launches.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::null_mut;

const LIBRARY: &str = "libcuda.so.1";
const LOG_BYTES: usize = 8 << 20;

const ATTRIBUTE_MAJOR: i32 = 75;
const ATTRIBUTE_MINOR: i32 = 76;
const MAX_REGISTERS: u32 = 0;
const INFO_LOG: u32 = 3;
const INFO_LOG_SIZE: u32 = 4;
const ERROR_LOG: u32 = 5;
const ERROR_LOG_SIZE: u32 = 6;
const OPTIMISATION: u32 = 7;
const VERBOSE: u32 = 12;

/// The driver logs nothing for code that it finds in its cache, or has put off assembling.
pub const ASSEMBLER_ENVIRONMENT: [(&str, &str); 2] =
    [("CUDA_CACHE_DISABLE", "1"), ("CUDA_MODULE_LOADING", "EAGER")];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("NVIDIA's driver ({LIBRARY}) is not installed")]
    NoDriver,
    #[error("NVIDIA's driver has no {0}; update it")]
    NoFunction(&'static str),
    #[error(
        "NVIDIA's driver answered {0} with error {1}; see whether `nvidia-smi` finds the GPU, and \
         what CUDA_VISIBLE_DEVICES says"
    )]
    Call(&'static str, i32),
    #[error("CUDA stopped it with error {0}, as after an illegal access")]
    Fault(i32),
    #[error("this machine has no GPU of the architecture {0}")]
    NoDevice(String),
    #[error("CUDA does not list the GPU that OpenCL uses; see what CUDA_VISIBLE_DEVICES says")]
    Hidden,
    #[error("the driver refused the PTX with error {0}: {1}")]
    Refused(i32, String),
}

impl Error {
    fn of(function: &'static str, status: i32) -> Self {
        match status {
            700 | 702 | 710 | 714..=719 => Self::Fault(status),
            _ => Self::Call(function, status),
        }
    }
}

/// Calls a function of the library, given each argument and its type, and yields its status.
macro_rules! call {
    ($cuda:expr, $name:ident($($argument:expr => $type:ty),*)) => {
        $cuda.0.get::<unsafe extern "C" fn($($type),*) -> i32>(stringify!($name))
            .map_err(|_| Error::NoFunction(stringify!($name)))?($($argument),*)
    };
}

/// [`call`], returning from the caller if it fails.
macro_rules! check {
    ($cuda:expr, $name:ident $arguments:tt) => {
        match call!($cuda, $name $arguments) {
            0 => {}
            status => return Err(Error::of(stringify!($name), status)),
        }
    };
}

mod context;
mod images;

pub use context::{Context, Function, Memory, Usage};
pub use images::{Array, Format, Pixels};

pub struct Cuda(&'static libloading::Library);

pub struct Gpu {
    pub name: String,
    /// As 32 hexadecimal digits.
    pub uuid: String,
}

fn text(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
}

impl Cuda {
    /// Loads the driver for good: it starts threads and registers exit handlers.
    pub fn open() -> Result<Self, Error> {
        // SAFETY: the library of this name is CUDA's driver, and `cuInit` takes flags of 0.
        unsafe {
            let library = libloading::Library::new(LIBRARY).map_err(|_| Error::NoDriver)?;
            let cuda = Self(Box::leak(Box::new(library)));
            check!(cuda, cuInit(0 => u32));
            Ok(cuda)
        }
    }

    /// The newest major version of CUDA that the driver serves.
    pub fn major_version(&self) -> Result<i32, Error> {
        let mut version = 0;
        // SAFETY: the type is that of `cuda.h`, and the pointer is to a local of its type.
        unsafe { check!(self, cuDriverGetVersion(&raw mut version => *mut i32)) };
        Ok(version / 1000)
    }

    /// Such as `580.65.06`. No function gives it, but the library's file is named after it.
    pub fn driver_version(&self) -> Option<String> {
        clscope_sys::process::code_files().iter().find_map(|file| {
            let version = file.file_name()?.to_str()?.strip_prefix("libcuda.so.")?;
            (version.len() > 3).then(|| version.into())
        })
    }

    fn devices(&self) -> Result<Vec<i32>, Error> {
        let mut count = 0;
        // SAFETY: the types are those of `cuda.h`, and each pointer is to a number of its type.
        unsafe {
            check!(self, cuDeviceGetCount(&raw mut count => *mut i32));
            let mut devices = vec![0; count.max(0) as usize];
            for (ordinal, device) in (0..).zip(&mut devices) {
                check!(self, cuDeviceGet(device => *mut i32, ordinal => i32));
            }
            Ok(devices)
        }
    }

    /// In CUDA's order.
    pub fn gpus(&self) -> Result<Vec<Gpu>, Error> {
        let describe = |device| {
            let (mut name, mut uuid) = ([0u8; 256], [0u8; 16]);
            // SAFETY: the types are those of `cuda.h`, and each array has the room that it asks.
            unsafe {
                check!(self, cuDeviceGetName(name.as_mut_ptr() => *mut u8, 255 => i32, device => i32));
                check!(self, cuDeviceGetUuid_v2(&raw mut uuid => *mut [u8; 16], device => i32));
            }
            Ok(Gpu { name: text(&name), uuid: format!("{:032x}", u128::from_be_bytes(uuid)) })
        };
        self.devices()?.into_iter().map(describe).collect()
    }

    /// Makes a GPU of `architecture`, such as `sm_90`, this thread's.
    fn select(&self, architecture: &str) -> Result<(), Error> {
        for device in self.devices()? {
            let (mut major, mut minor, mut context) = (0, 0, null_mut());
            // SAFETY: the types are those of `cuda.h`, and each pointer is to a local of its type.
            unsafe {
                for (number, name) in [(&mut major, ATTRIBUTE_MAJOR), (&mut minor, ATTRIBUTE_MINOR)]
                {
                    check!(self, cuDeviceGetAttribute(number => *mut i32, name => i32, device => i32));
                }
                if format!("sm_{major}{minor}") == architecture {
                    check!(self, cuDevicePrimaryCtxRetain(&raw mut context => *mut *mut c_void, device => i32));
                    check!(self, cuCtxSetCurrent(context => *mut c_void));
                    return Ok(());
                }
            }
        }
        Err(Error::NoDevice(architecture.into()))
    }

    /// Assembles `ptx`, runs none of it, and returns the assembler's log. The process must have
    /// been started with [`ASSEMBLER_ENVIRONMENT`].
    pub fn assemble(
        &self,
        ptx: &str,
        architecture: &str,
        max_registers: Option<u32>,
        optimisation: Option<u32>,
    ) -> Result<String, Error> {
        self.select(architecture)?;
        let ptx = CString::new(ptx).unwrap_or_default();
        let (mut info, mut errors) = (vec![0u8; LOG_BYTES + 1], vec![0u8; LOG_BYTES + 1]);
        let logs = [
            (INFO_LOG, info.as_mut_ptr() as usize),
            (INFO_LOG_SIZE, LOG_BYTES),
            (ERROR_LOG, errors.as_mut_ptr() as usize),
            (ERROR_LOG_SIZE, LOG_BYTES),
            (VERBOSE, 1),
        ];
        let chosen = [(MAX_REGISTERS, max_registers), (OPTIMISATION, optimisation)];
        let chosen = chosen.into_iter().filter_map(|(name, value)| Some((name, value? as usize)));
        let (mut names, mut values): (Vec<_>, Vec<_>) = logs.into_iter().chain(chosen).unzip();
        let mut module = null_mut();
        // SAFETY: the types are those of `cuda.h`, where a value is a number in a pointer's place.
        // The text is terminated, the lists have one length, and the logs have their stated sizes.
        unsafe {
            let status = call!(self, cuModuleLoadDataEx(
                &raw mut module => *mut *mut c_void,
                ptx.as_ptr() => *const c_char,
                names.len() as u32 => u32,
                names.as_mut_ptr() => *mut u32,
                values.as_mut_ptr() => *mut usize
            ));
            // A module can fail to load after it has been assembled, and its log is then as good.
            let log = text(&info);
            match status {
                0 => check!(self, cuModuleUnload(module => *mut c_void)),
                _ if log.contains(" registers") => {}
                _ => return Err(Error::Refused(status, text(&errors))),
            }
            Ok(log)
        }
    }
}
