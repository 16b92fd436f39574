//! The PTX assembler in NVIDIA's driver, which is the one that its OpenCL uses.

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
pub const ENVIRONMENT: [(&str, &str); 2] =
    [("CUDA_CACHE_DISABLE", "1"), ("CUDA_MODULE_LOADING", "EAGER")];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("NVIDIA's driver ({LIBRARY}) is not installed")]
    NoDriver(#[from] libloading::Error),
    #[error("{0} failed with error {1}")]
    Call(&'static str, i32),
    #[error("this machine has no GPU of the architecture {0}")]
    NoDevice(String),
    #[error("the driver refused the PTX with error {0}: {1}")]
    Refused(i32, String),
}

/// Calls a function of the library, given each argument and its type, and yields its status.
macro_rules! call {
    ($jit:expr, $name:ident($($argument:expr => $type:ty),*)) => {
        $jit.0.get::<unsafe extern "C" fn($($type),*) -> i32>(stringify!($name))?($($argument),*)
    };
}

/// [`call`], returning from the caller if it fails.
macro_rules! check {
    ($jit:expr, $name:ident $arguments:tt) => {
        match call!($jit, $name $arguments) {
            0 => {}
            status => return Err(Error::Call(stringify!($name), status)),
        }
    };
}

pub struct Jit(&'static libloading::Library);

fn text(log: &[u8]) -> String {
    CStr::from_bytes_until_nul(log).unwrap_or_default().to_string_lossy().into_owned()
}

impl Jit {
    /// Loads the driver for good. The process must have been started with [`ENVIRONMENT`].
    pub fn open() -> Result<Self, Error> {
        // SAFETY: the library of this name is CUDA's driver, and `cuInit` takes flags of 0.
        unsafe {
            let jit = Self(Box::leak(Box::new(libloading::Library::new(LIBRARY)?)));
            check!(jit, cuInit(0 => u32));
            Ok(jit)
        }
    }

    /// Such as `580.65.06`. No function gives it, but the library's file is named after it.
    pub fn version(&self) -> Option<String> {
        let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
        let mut versions = maps.lines().filter_map(|line| line.rsplit_once("/libcuda.so."));
        versions.find(|(_, version)| version.len() > 3).map(|(_, version)| version.into())
    }

    /// Makes a GPU of `architecture`, such as `sm_90`, this thread's.
    fn select(&self, architecture: &str) -> Result<(), Error> {
        let (mut count, mut device, mut major, mut minor) = (0, 0, 0, 0);
        let mut context = null_mut();
        // SAFETY: the types are those of `cuda.h`, and each pointer is to a local of its type.
        unsafe {
            check!(self, cuDeviceGetCount(&raw mut count => *mut i32));
            for ordinal in 0..count {
                check!(self, cuDeviceGet(&raw mut device => *mut i32, ordinal => i32));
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

    /// Assembles `ptx`, runs none of it, and returns the assembler's log.
    pub fn log(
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
